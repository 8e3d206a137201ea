//! Outputs on request, batches of views, and the functions that analyze depth and id images.

use std::sync::Arc;

use alberti::math::{Affine3, Color, Quat, Rng, Vec3, Vec4, vec3};
use alberti::model::{AlphaMode, Material, MaterialExtensions, Mesh, MeshData, Shape, Topology};
use alberti::render::{
    Antialias, Camera, Frame, Instance, Intrinsics, Lens, RenderTarget, Renderer, Segment, Shading, Stage, View,
    measure_segments,
};
use rayon::ThreadPoolBuilder;

use crate::support::render_fixture::*;

/// The bits of an output mask.
const RGB: u32 = 1;
const RGBA: u32 = 2;
const LINEAR_COLOR: u32 = 4;
const DEPTH: u32 = 8;
const NORMALS: u32 = 16;
const OBJECT_IDS: u32 = 32;
const CLASS_IDS: u32 = 64;
const ALL_OUTPUTS: u32 = 127;

/// A buffer for each output in a mask. The others are empty.
#[derive(Clone, PartialEq)]
struct Buffers {
    size: [u32; 2],
    rgb: Vec<u8>,
    rgba: Vec<u8>,
    linear_color: Vec<f32>,
    depth: Vec<f32>,
    normals: Vec<f32>,
    object_ids: Vec<u32>,
    class_ids: Vec<u32>,
}

impl Buffers {
    /// Fills the buffers with `initial_value`, which a render must overwrite.
    fn new(size: [u32; 2], output_mask: u32, initial_value: u8) -> Self {
        let get_length = |output: u32| usize::from(output_mask & output != 0) * (size[0] * size[1]) as usize;
        Self {
            size,
            rgb: vec![initial_value; 3 * get_length(RGB)],
            rgba: vec![initial_value; 4 * get_length(RGBA)],
            linear_color: vec![initial_value.into(); 4 * get_length(LINEAR_COLOR)],
            depth: vec![initial_value.into(); get_length(DEPTH)],
            normals: vec![initial_value.into(); 3 * get_length(NORMALS)],
            object_ids: vec![initial_value.into(); get_length(OBJECT_IDS)],
            class_ids: vec![initial_value.into(); get_length(CLASS_IDS)],
        }
    }

    fn render(view: &View, size: [u32; 2], output_mask: u32) -> Self {
        let mut buffers = Self::new(size, output_mask, output_mask as u8);
        Renderer::new().render_into(view, &mut buffers.as_target());
        buffers
    }

    fn as_target(&mut self) -> RenderTarget<'_> {
        let mut target = RenderTarget::new(self.size[0], self.size[1]).unwrap();
        macro_rules! request {
            ($($field:ident => $method:ident),*) => {
                $(if !self.$field.is_empty() {
                    target = target.$method(&mut self.$field).unwrap();
                })*
            };
        }
        request!(rgb => with_rgb, rgba => with_rgba, linear_color => with_linear_color, depth => with_depth);
        request!(normals => with_normals, object_ids => with_object_ids, class_ids => with_class_ids);
        target
    }
}

/// Creates a lit floor with an opaque, an alpha-tested, a blended and a glass box. Object `id` has class `id + 100`.
fn create_scene(width: u32, height: u32) -> RenderFixture {
    let mut fixture = RenderFixture::new(width, height);
    fixture.camera = Camera::looking_at(vec3(1.0, 3.0, 5.0), Vec3::ZERO);
    fixture.lights.push(create_directional_light(vec3(-0.4, -0.8, -0.3), 9.0));
    let settings = &mut fixture.settings;
    (settings.shading, settings.shadows, settings.ambient) = (Shading::Pbr, true, 0.2);
    (settings.ambient_occlusion_radius, settings.background) = (Some(0.5), Color([10, 70, 130, 200]));
    let checker = create_srgb_texture([2, 2], 4, [255, 0, 0, 255].map(|alpha| [200, 90, 30, alpha]).as_flattened());
    let glass = MaterialExtensions { transmission: 1.0, ..MaterialExtensions::default() };
    let materials = [
        create_material(Vec4::new(0.9, 0.4, 0.1, 1.0)),
        Material { alpha_mode: AlphaMode::Mask { cutoff: 0.5 }, base_color_map: Some(checker), ..Material::default() },
        Material { alpha_mode: AlphaMode::Blend, ..create_material(Vec4::splat(0.7)) },
        Material { extensions: Some(glass.into()), metallic: 0.0, ..Material::default() },
    ];
    fixture.add_instance(&Shape::Box { size: vec3(8.0, 0.1, 5.0) }.mesh_data(), create_material(Vec4::splat(0.2)));
    for (index, material) in materials.into_iter().enumerate() {
        fixture.add_instance(&Shape::Box { size: Vec3::ONE }.mesh_data(), material).world_from_object =
            Affine3::from_translation(vec3(1.3 * index as f32 - 2.0, 0.6, 0.0));
    }
    for (instance, id) in fixture.instances.iter_mut().zip(1..) {
        (instance.object_id, instance.class_id) = (id, id + 100);
    }
    fixture
}

#[test]
fn every_output_subset_matches_full_render() {
    let mut fixture = create_scene(71, 45);
    for (antialias, bloom) in [(Antialias::Off, 0.0), (Antialias::Msaa4x, 0.5)] {
        (fixture.settings.antialias, fixture.settings.bloom) = (antialias, bloom);
        let full = Buffers::render(&fixture.as_view(), fixture.size, ALL_OUTPUTS);
        assert!((0..=5).all(|id| full.object_ids.contains(&id)));
        assert!(full.object_ids.iter().zip(&full.class_ids).all(|(&id, &class)| class == id + 100 * id.min(1)));
        let frame = fixture.render_frame();
        for output_mask in 0..ALL_OUTPUTS {
            let subset = Buffers::render(&fixture.as_view(), fixture.size, output_mask);
            // Linear color moves tone mapping after the weighting of samples, which changes the rounding.
            let rgba = if output_mask & LINEAR_COLOR == 0 { frame.pixels() } else { full.rgba.as_chunks().0 };
            let rgb = Vec::from_iter(rgba.iter().flat_map(|pixel| &pixel[..3]).copied());
            let matches = [
                subset.rgb == rgb,
                subset.rgba == rgba.as_flattened(),
                subset.linear_color == full.linear_color,
                subset.depth == full.depth,
                subset.normals == full.normals,
                subset.object_ids == full.object_ids,
                subset.class_ids == full.class_ids,
            ];
            assert_eq!(matches, std::array::from_fn(|bit| output_mask >> bit & 1 != 0), "{antialias:?}");
        }
    }
}

#[test]
fn target_without_color_does_not_shade() {
    let (fixture, mut renderer) = (create_scene(40, 30), Renderer::new());
    renderer.set_profiling(true);
    let mut buffers = Buffers::new(fixture.size, DEPTH | OBJECT_IDS, 0);
    let stats = renderer.render_into(&fixture.as_view(), &mut buffers.as_target());
    assert!(stats.triangles_drawn > 0 && stats.stage_time(Stage::Shade).is_zero());
}

#[test]
fn wrong_size_or_buffer_length_is_rejected() {
    assert!(RenderTarget::new(0, 4).is_err() && RenderTarget::new(4, Frame::MAX_DIMENSION + 1).is_err());
    let create_target = || RenderTarget::new(4, 2).unwrap();
    assert_eq!(
        create_target().with_rgb(&mut [0; 25]).unwrap_err().to_string(),
        "`rgb` must have 24 elements, 3 for each of 4x2 pixels, got 25"
    );
    assert_eq!(create_target().with_depth(&mut []).unwrap_err().name, "depth");
    assert_eq!(measure_segments(&[1], [u32::MAX; 2]).unwrap_err().name, "ids");
    assert_eq!(Camera::default().unproject_depth(&[1.0], [1, 1], &mut [0.0; 4]).unwrap_err().name, "points");
}

#[test]
fn line_depth_excludes_rasterizer_bias() {
    for mut fixture in [RenderFixture::new(33, 33), RenderFixture::new_orthographic(33, 33)] {
        let z = fixture.camera.position.z - 4.0;
        let line = create_triangles(&[vec3(-1.0, 0.0, z), vec3(1.0, 0.0, z)]);
        fixture.add_instance(&MeshData { topology: Topology::Lines, ..line }, Material::default());
        fixture.add_instance(&create_quad(9.0, z), Material::default()).object_id = 2;
        let buffers = Buffers::render(&fixture.as_view(), fixture.size, DEPTH | OBJECT_IDS);
        assert_eq!(buffers.object_ids[33 * 16 + 16], 1);
        assert!(buffers.depth.iter().all(|depth| (depth - 4.0).abs() < 1e-5));
    }
}

#[test]
fn segments_match_known_rectangles() {
    let mut fixture = RenderFixture::new_orthographic(40, 40);
    fixture.add_instance(&create_quad(0.5, 0.0), Material::default()).object_id = u32::MAX;
    fixture.add_instance(&create_quad(0.25, 0.0), Material::default()).world_from_object =
        Affine3::from_translation(vec3(0.5, 0.5, 1.0));
    let ids = Buffers::render(&fixture.as_view(), fixture.size, OBJECT_IDS).object_ids;
    let expected = [
        Segment { id: 1, pixel_count: 100, min: [25, 5], max: [35, 15] },
        Segment { id: u32::MAX, pixel_count: 375, min: [10, 10], max: [30, 30] },
    ];
    assert_eq!(measure_segments(&ids, fixture.size).unwrap(), expected);
}

#[test]
fn unprojected_depth_lies_on_surface_and_in_its_pixel() {
    let mut fixture = RenderFixture::new(90, 61);
    fixture.add_instance(&create_quad(1.0, 0.25), Material::default());
    let camera = Camera::looking_at(vec3(1.0, 2.0, 3.0), Vec3::ZERO);
    let intrinsics = Intrinsics { focal_length: [80.0, 65.0].into(), principal_point: [40.0, 33.0].into() };
    let cameras = [
        camera.with_intrinsics(intrinsics, fixture.size),
        Camera { lens: Lens::Orthographic { height: 3.0 }, ..camera },
    ];
    for camera in cameras {
        let depth = Buffers::render(&View { camera, ..fixture.as_view() }, fixture.size, DEPTH).depth;
        let mut points = vec![Vec3::ZERO; depth.len()];
        camera.unproject_depth(&depth, fixture.size, bytemuck::cast_slice_mut(&mut points)).unwrap();
        assert!(points[0].is_nan() && points.iter().filter(|point| point.is_finite()).count() > 500);
        for ((x, y), point) in fixture.iter_pixel_coordinates().zip(points).filter(|(_, point)| point.is_finite()) {
            assert!((point.z - 0.25).abs() < 5e-6, "{point}");
            assert!(
                camera.project(point, fixture.size).unwrap().distance([x as f32 + 0.5, y as f32 + 0.5].into()) < 1e-3
            );
        }
    }
}

#[test]
fn batch_of_several_scenes_matches_single_views() {
    let mut scenes = [(); 3].map(|()| create_scene(1, 1));
    scenes[1].instances.swap_remove(1);
    scenes[2].lights[0] = create_directional_light(vec3(0.5, -0.3, 0.1), 3.0);
    (scenes[2].settings.bloom, scenes[2].settings.antialias) = (0.4, Antialias::Msaa4x);
    let mut cases = Vec::from_iter((0..23).map(|index| {
        let camera = Camera::looking_at(Quat::from_rotation_y(index as f32) * vec3(1.0, 3.0, 5.0), Vec3::ZERO);
        let view = View { camera, lights: &scenes[index % 5 % 3].lights, ..scenes[index % 3].as_view() };
        let (size, output_mask) =
            ([30 + 5 * index as u32, 70], [ALL_OUTPUTS, RGB, DEPTH, RGBA | OBJECT_IDS][index % 4]);
        (view, output_mask, Buffers::render(&view, size, output_mask))
    }));
    let mut renderer = Renderer::new();
    assert_eq!(renderer.render_batch(&mut []).triangles_in, 0);
    for thread_count in [1, 2, 7] {
        let mut actual = Vec::from_iter(cases.iter().map(|(_, mask, expected)| Buffers::new(expected.size, *mask, 9)));
        let mut batch =
            Vec::from_iter(cases.iter().zip(&mut actual).map(|(case, buffers)| (case.0, buffers.as_target())));
        let pool = ThreadPoolBuilder::new().num_threads(thread_count).stack_size(512 << 10).build().unwrap();
        pool.install(|| renderer.render_batch(&mut batch));
        assert!(actual.iter().eq(cases.iter().map(|case| &case.2)), "{thread_count} threads");
        // Each cached shadow map then receives another scene.
        cases.rotate_left(1);
    }
}

#[test]
fn instance_edits_between_frames_match_new_renderer() {
    let (mut fixture, mut renderer, mut rng) = (create_scene(64, 48), Renderer::new(), Rng::new(18));
    let (templates, empty_mesh) = (fixture.instances.clone(), Arc::new(Mesh::new(&MeshData::default()).unwrap()));
    let mut pick_index = |count: usize| rng.next_u64() as usize % count;
    for step in 0..150 {
        let (instances, template) = (&mut fixture.instances, &templates[1 + pick_index(4)]);
        let (index, position) =
            (pick_index(instances.len()), vec3(pick_index(7) as f32 - 3.0, 1.0, 0.01 * step as f32));
        match pick_index(6) {
            1 if index > 0 => instances[index].mesh = empty_mesh.clone(),
            2 if index > 0 => drop(instances.swap_remove(index)),
            3 => instances.retain(|instance| instance.mesh.primitive_count() > 0),
            4 => instances[index].material = template.material.clone(),
            5 => Arc::make_mut(&mut instances[index].material).base_color.w = [0.2, 1.0][pick_index(2)],
            _ => {
                instances.push(Instance { world_from_object: Affine3::from_translation(position), ..template.clone() })
            }
        }
        // A frame without color does not update the shadow maps, so the next one sees several edits.
        let output_mask = if step % 5 == 4 { OBJECT_IDS } else { RGB | DEPTH | OBJECT_IDS };
        let mut actual = Buffers::new(fixture.size, output_mask, 0);
        renderer.render_into(&fixture.as_view(), &mut actual.as_target());
        let mut instances = fixture.instances.clone();
        instances.retain(|instance| instance.mesh.primitive_count() > 0);
        let expected = Buffers::render(&View { instances: &instances, ..fixture.as_view() }, fixture.size, output_mask);
        assert!(actual == expected, "step {step}");
    }
}
