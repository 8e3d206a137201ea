//! Scene cameras: keyframed paths, automatic framing, and the default view of a standalone model.

use std::path::Path;

use alberti::math::{Aabb, DVec3, Quat, Rng, Vec2, Vec3, dvec3, vec2, vec3};
use alberti::model::Shape;
use alberti::render::{Camera, Frame, Lens, Renderer};
use alberti::scene::Scene;
use alberti::world::{Input, World};

use crate::scene::{parse_scene, write_model};

/// Returns the maximum absolute x and y of all vertices in normalized device coordinates, where 1 is the image edge.
pub fn measure_ndc_extent(world: &World, [width, height]: [u32; 2]) -> Vec2 {
    let view = world.view();
    let mut extent = Vec2::ZERO;
    for instance in world.instances() {
        for vertex in instance.mesh.positions() {
            let point = instance.world_from_object.transform_point3(vertex);
            let view_position = view.camera.rotation.inverse() * (point - view.camera.position);
            assert!(view.camera.near < -view_position.z && -view_position.z < view.camera.far);
            let half_height = match view.camera.lens {
                Lens::Perspective { fov } => -view_position.z * libm::tanf(fov / 2.0),
                Lens::Orthographic { height } => height / 2.0,
            };
            extent = extent.max(view_position.truncate().abs() / vec2(width as f32 / height as f32, 1.0) / half_height);
        }
    }
    extent
}

fn assert_fills_frame(world: &World, size: [u32; 2]) {
    let extent = measure_ndc_extent(world, size).max_element();
    assert!((0.9..0.95).contains(&extent), "NDC extent is {extent} at size {size:?}");
}

fn create_model_world(directory: &Path, vertices: &[Vec3], translation: DVec3) -> World {
    World::new(&Scene::load(write_model(&directory.join("model.gltf"), vertices, translation)).unwrap())
}

fn generate_box_vertices(size: Vec3) -> Vec<Vec3> {
    let mesh = Shape::Box { size }.mesh_data();
    mesh.indices.iter().map(|&index| mesh.positions[index as usize]).collect()
}

fn render_frame(world: &World) -> Frame {
    let mut frame = Frame::new(160, 90).unwrap();
    Renderer::new().render(&world.view(), &mut frame);
    frame
}

#[test]
fn camera_path_interpolates_linearly_and_clamps() {
    let scene = parse_scene(
        "[camera]\nlook_at = [0, 0, -8]\npath = [{ time = 1, position = [0, 0, 0] },\n\
         { time = 3, position = [4, 2, 0], look_at = [0, 4, -8] }, { time = 4, position = [4, 2, 6] }]",
    );
    assert_eq!(scene.camera_time_range(), 1.0..=4.0);
    let mut world = World::new(&scene);
    for (time, position, target_height) in [
        (9.0, vec3(4.0, 2.0, 6.0), 0.0),
        (0.0, Vec3::ZERO, 0.0),
        (1.5, vec3(1.0, 0.5, 0.0), 1.0),
        (3.5, vec3(4.0, 2.0, 3.0), 2.0),
    ] {
        world.seek(time);
        let (camera, target) = (world.view().camera, vec3(0.0, target_height, -8.0));
        assert_eq!((camera.position, world.camera_target()), (position, target));
        assert!((camera.rotation * Vec3::NEG_Z).abs_diff_eq((target - position).normalize(), 1e-6));
    }
}

#[test]
fn step_and_seek_produce_same_camera() {
    let mut stepped = World::new(&Scene::load("scenes/showcase.toml").unwrap());
    let (mut seeked, initial_camera) = (stepped.clone(), stepped.view().camera);
    (0..90).for_each(|_| stepped.step(&Input::default()));
    seeked.seek(1.5);
    assert_eq!((stepped.time(), stepped.view().camera), (1.5, seeked.view().camera));
    assert_ne!(stepped.view().camera, initial_camera);
}

#[test]
fn camera_without_position_frames_scene() {
    let mut rng = Rng::new(2);
    for camera_keys in ["", "fov = 100", "look_at = [3, 0, 0]", "projection = 'orthographic'"].repeat(5) {
        let mut text = format!("[camera]\n{camera_keys}\n");
        for shape in ["box", "cone", "torus", "box", "capsule"] {
            let [position, rotation] = [3.0, 180.0].map(|length| rng.next_unit_vector() * length);
            text += &format!("[[object]]\nshape = '{shape}'\nposition = {position}\nrotation = {rotation}\n");
        }
        let mut world = World::new(&parse_scene(&text));
        for size in [[1280, 720], [100, 400]] {
            world.set_size(size);
            assert_fills_frame(&world, size);
        }
    }
}

#[test]
fn empty_scene_has_valid_camera() {
    for text in ["", "camera.projection = 'orthographic'", "camera.position = [1, 1, 1]", "camera.far = 1e-9"] {
        let camera = World::new(&parse_scene(text)).view().camera;
        assert!(camera.position.is_finite() && 0.0 < camera.near && camera.near < camera.far, "{camera:?}");
    }
}

#[test]
fn standalone_model_stays_framed_during_turntable() {
    let (directory, mut rng) = (tempfile::tempdir().unwrap(), Rng::new(3));
    for _ in 0..20 {
        let half_extent = rng.next_point_in(Aabb { min: Vec3::splat(0.1), max: Vec3::splat(5.0) });
        let vertices: Vec<_> =
            (0..30).map(|_| rng.next_point_in(Aabb { min: -half_extent, max: half_extent })).collect();
        let (mut world, size) =
            (create_model_world(directory.path(), &vertices, DVec3::ZERO), [100, 30 + rng.next_index(200) as u32]);
        world.set_size(size);
        assert_fills_frame(&world, size);
        let initial_camera = world.view().camera;
        for step in 1..=240 {
            world.seek(f64::from(step) / 20.0);
            assert!(measure_ndc_extent(&world, size).max_element() < 0.95);
            assert_eq!(world.view().camera == initial_camera, step == 240);
        }
    }
}

#[test]
fn default_lighting_distinguishes_box_faces_at_any_scale_and_offset() {
    let directory = tempfile::tempdir().unwrap();
    for (edge_length, translation) in
        [(1.0, DVec3::ZERO), (1e-9, DVec3::ZERO), (1e7, DVec3::ZERO), (1.0, dvec3(5e5, 40.0, 6e8))]
    {
        let world = create_model_world(directory.path(), &generate_box_vertices(Vec3::splat(edge_length)), translation);
        assert_fills_frame(&world, [160, 90]);
        let frame = render_frame(&world);
        let [top, left, right] = [(80, 14), (65, 50), (102, 50)].map(|(x, y)| frame.pixel(x, y)[0]);
        assert!(
            top < 255 && top > left + 30 && left > right + 30 && right > 120,
            "{edge_length}: {top}, {left}, {right}"
        );
    }
}

#[test]
fn standalone_model_bounds_use_file_coordinates() {
    let directory = tempfile::tempdir().unwrap();
    let translation = dvec3(6e8, 0.0, -3.0);
    let scene =
        Scene::load(write_model(&directory.path().join("a.gltf"), &generate_box_vertices(Vec3::ONE), translation))
            .unwrap();
    assert_eq!((scene.bounds().min, scene.bounds().max), (translation - 0.5, translation + 0.5));
    assert_eq!(World::new(&scene).bounds(), Aabb { min: Vec3::splat(-0.5), max: Vec3::splat(0.5) });
}

#[test]
fn planar_model_is_viewed_from_front() {
    let directory = tempfile::tempdir().unwrap();
    let oblique_normals = [vec3(1.0, 2.0, 2.0) / 3.0, vec3(-2.0, 1.0, -2.0) / 3.0];
    for normal in [Vec3::Z, Vec3::NEG_Z, Vec3::Y, Vec3::NEG_Y, Vec3::NEG_X].into_iter().chain(oblique_normals) {
        let vertices = [Vec3::ZERO, Vec3::X, Vec3::Y].map(|vertex| Quat::from_rotation_arc(Vec3::Z, normal) * vertex);
        let world = create_model_world(directory.path(), &vertices, DVec3::ZERO);
        assert!((world.view().camera.rotation * Vec3::Z).abs_diff_eq(normal, 1e-4), "{normal}");
        assert_fills_frame(&world, [1280, 720]);
    }
}

#[test]
fn default_lights_rotate_with_camera_override() {
    let directory = tempfile::tempdir().unwrap();
    let mut world = create_model_world(directory.path(), &generate_box_vertices(Vec3::ONE), DVec3::ZERO);
    let [front, back] = [3.0, -3.0].map(|z| {
        world.set_camera(Some(Camera::looking_at(vec3(0.0, 0.0, z), Vec3::ZERO)));
        render_frame(&world).pixel(80, 45)
    });
    assert_eq!(front, back);
    assert!(front[0] > 170);
}
