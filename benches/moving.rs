//! Full frames of dynamic scenes, and of workloads that could scale badly, at 1920×1080 with physically based
//! shading. Run with `cargo bench --bench moving`; add `-- --quick` for a fast estimate.

mod common;
#[path = "common/crowd.rs"]
mod crowd;

use alberti::math::{Aabb, Affine3, Quat, Rng, Vec3, vec2, vec3};
use alberti::model::{Material, MeshData, Shape, Topology};
use alberti::render::{Camera, Instance, Light, LightKind, Renderer, Settings, Shading, View};
use alberti::scene::Scene;
use alberti::world::{Input, World};
use common::{SUN, create_full_hd_frame, make_instance, make_terrain};
use criterion::Criterion;

fn make_settings() -> Settings {
    Settings { shading: Shading::Pbr, shadows: true, ..Settings::default() }
}

fn make_shape_instance(shape: Shape) -> Instance {
    make_instance(&shape.mesh_data(), Material::default())
}

fn translate_instance(instance: &Instance, position: Vec3) -> Instance {
    Instance { world_from_object: Affine3::from_translation(position), ..instance.clone() }
}

/// Times frames from a camera that oscillates around `camera_position` and faces the origin. `animate` receives each
/// frame's time in seconds.
fn bench_frames(
    criterion: &mut Criterion,
    name: &str,
    camera_position: Vec3,
    (mut instances, lights): (Vec<Instance>, &[Light]),
    animate: impl Fn(&mut [Instance], f32),
) {
    let (mut renderer, mut frame, settings, mut seconds) =
        (Renderer::new(), create_full_hd_frame(), make_settings(), 0.0);
    criterion.bench_function(name, |bencher| {
        bencher.iter(|| {
            seconds += 1.0 / 60.0;
            animate(&mut instances, seconds);
            let camera = Camera::looking_at(camera_position + Vec3::X * libm::sinf(seconds), Vec3::ZERO);
            renderer.render(&View { camera, instances: &instances, lights, settings: &settings }, &mut frame)
        })
    });
}

fn bench_boxes(criterion: &mut Criterion) {
    let (mut rng, bounds) = (Rng::new(1), Aabb { min: vec3(-25.0, 1.5, -25.0), max: vec3(25.0, 6.0, 15.0) });
    let anchors: Vec<_> = (0..5000).map(|_| (rng.next_point_in(bounds), rng.next_unit_vector())).collect();
    let mut instances = vec![make_shape_instance(Shape::Box { size: Vec3::splat(0.6) }); anchors.len()];
    instances.push(make_shape_instance(Shape::Plane { size: vec2(200.0, 200.0) }));
    let animate_boxes = |instances: &mut [Instance], seconds: f32| {
        for (instance, &(anchor, axis)) in instances.iter_mut().zip(&anchors) {
            let (rotation, position) = (Quat::from_axis_angle(axis, seconds), anchor + axis * libm::sinf(seconds));
            instance.world_from_object = Affine3::from_rotation_translation(rotation, position);
        }
    };
    animate_boxes(&mut instances, 1.0);
    let camera_position = vec3(0.0, 22.0, 28.0);
    bench_frames(criterion, "boxes/5,000 still", camera_position, (instances.clone(), &SUN), |_, _| ());
    bench_frames(criterion, "boxes/5,000 moving", camera_position, (instances, &SUN), animate_boxes);
}

fn bench_characters(criterion: &mut Criterion) {
    let mut scene = Scene::from_model(crowd::crowd(10));
    let (mut renderer, mut frame, settings) = (Renderer::new(), create_full_hd_frame(), make_settings());
    let mut world = World::new(&scene);
    criterion.bench_function("characters/100 posed over a ground shadow", |bencher| {
        bencher.iter(|| world.step(&Input::default()))
    });
    let options = toml::from_str("ground_shadow = 'off'").expect("valid options");
    scene.apply_options(&options).expect("compatible options");
    let (mut world, camera) = (World::new(&scene), Camera::looking_at(vec3(0.0, 7.0, 12.0), Vec3::ZERO));
    criterion.bench_function("characters/100 posed", |bencher| bencher.iter(|| world.step(&Input::default())));
    criterion.bench_function("characters/100 posed and drawn", |bencher| {
        bencher.iter(|| {
            world.step(&Input::default());
            let view = View { camera, instances: world.instances(), lights: &SUN, settings: &settings };
            renderer.render(&view, &mut frame)
        })
    });
}

fn bench_points(criterion: &mut Criterion) {
    let mut rng = Rng::new(1);
    let shell_points: Vec<_> = (0..1_000_000).map(|_| rng.next_unit_vector() * rng.next_in_range(6.0..10.0)).collect();
    let colors = shell_points.iter().map(|point| (point.abs() / 10.0).extend(1.0)).collect();
    let (topology, indices) = (Topology::Points, (0..shell_points.len() as u32).collect());
    let cloud = make_instance(
        &MeshData { topology, positions: shell_points, colors, indices, ..MeshData::default() },
        Material::default(),
    );
    bench_frames(criterion, "points/a million", vec3(0.0, 5.0, 20.0), (vec![cloud], &SUN), |_, _| ());
}

fn bench_lights(criterion: &mut Criterion) {
    let terrain = make_instance(&make_terrain(64), Material::default());
    for (name, count, range) in [("1", 1, f32::INFINITY), ("32", 32, f32::INFINITY), ("32 of 12 m range", 32, 12.0)] {
        let (mut rng, bounds) = (Rng::new(1), Aabb { min: vec3(-35.0, 3.0, -30.0), max: vec3(35.0, 5.0, 15.0) });
        let make_light = |_| Light {
            kind: LightKind::Point { position: rng.next_point_in(bounds), range },
            color: rng.next_unit_vector().abs(),
            intensity: 30.0,
            attenuation: Light::INVERSE_SQUARE,
            casts_shadows: false,
        };
        let point_lights: Vec<_> = (0..count).map(make_light).collect();
        let (name, camera_position) = (format!("point lights/{name}"), vec3(0.0, 30.0, 20.0));
        bench_frames(criterion, &name, camera_position, (vec![terrain.clone()], &point_lights), |_, _| ());
    }
}

/// Renders the same image of an occluder, with increasing amounts of geometry behind it.
fn bench_occlusion(criterion: &mut Criterion) {
    let occluder =
        translate_instance(&make_shape_instance(Shape::Box { size: vec3(200.0, 100.0, 1.0) }), Vec3::Z * 55.0);
    let (sphere, bounds) =
        (make_shape_instance(Shape::Sphere { radius: 1.0 }), Aabb { min: Vec3::splat(-30.0), max: Vec3::splat(30.0) });
    let make_spheres = |count| {
        let mut rng = Rng::new(1);
        (0..count).map(|_| translate_instance(&sphere, rng.next_point_in(bounds))).collect()
    };
    let cases: [(_, Vec<_>); 5] = [
        ("nothing", Vec::new()),
        ("500 balls", make_spheres(500)),
        ("5,000 balls", make_spheres(5000)),
        ("a mesh of 200,000 triangles", vec![make_instance(&make_terrain(316), Material::default())]),
        ("a mesh of 2,000,000 triangles", vec![make_instance(&make_terrain(1000), Material::default())]),
    ];
    for (name, mut instances) in cases {
        instances.push(occluder.clone());
        bench_frames(criterion, &format!("hidden/{name}"), vec3(0.0, 25.0, 80.0), (instances, &SUN), |_, _| ());
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for group in [bench_boxes, bench_characters, bench_points, bench_lights, bench_occlusion] {
        group(&mut criterion);
    }
    criterion.final_summary();
}
