//! Mesh simplification under `Settings::lod_error`, checked against analytic surfaces and the full mesh.

use std::sync::Arc;

use alberti::math::{Affine3, Vec2, Vec3, Vec4, vec2, vec3};
use alberti::model::{Material, Mesh, MeshData, MorphTarget};
use alberti::render::{Camera, Frame, RenderTarget, Renderer, Shading, Wireframe};
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

use crate::support::cli_fixture::CliFixture;
use crate::support::render_fixture::{RenderFixture, create_directional_light, create_material, create_srgb_texture};

/// Creates a grid of `size` × `size` quads. `get_position` maps [-1, 1]² to object space.
fn create_grid(size: u32, get_position: impl Fn(Vec2) -> Vec3) -> MeshData {
    let get_point =
        |index: u32| vec2((index % (size + 1)) as f32, (index / (size + 1)) as f32) * 2.0 / size as f32 - 1.0;
    let quads = (0..size * size).map(|quad| quad + quad / size);
    MeshData {
        positions: (0..(size + 1) * (size + 1)).map(|index| get_position(get_point(index))).collect(),
        indices: quads.flat_map(|first| [0, 1, size + 2, 0, size + 2, size + 1].map(|offset| first + offset)).collect(),
        ..MeshData::default()
    }
}

/// A height field over the XY plane, with hills and a few narrow spikes, which a mean error underestimates.
fn compute_terrain_position(point: Vec2) -> Vec3 {
    let is_spike = ((point * 48.0).round().abs() % 29.0) == Vec2::splat(7.0);
    point.extend(0.1 * libm::sinf(7.0 * point.x) * libm::cosf(5.0 * point.y) + if is_spike { 0.08 } else { 0.0 })
}

fn create_terrain_fixture() -> RenderFixture {
    let mut fixture = RenderFixture::new(160, 160);
    fixture.add_instance(&create_grid(96, compute_terrain_position), create_material(Vec4::ONE));
    fixture.camera = Camera::looking_at(vec3(0.3, -2.5, 2.0), Vec3::ZERO);
    fixture
}

/// Renders with `lod_error`, and returns the frame and the number of triangles drawn.
fn render_with_error(fixture: &mut RenderFixture, lod_error: f32) -> (Frame, u64) {
    fixture.settings.lod_error = lod_error;
    let (frame, stats) = fixture.render_frame_with(&mut Renderer::new());
    (frame, stats.triangles_drawn)
}

fn compute_max_difference(fixture: &RenderFixture, first: &Frame, second: &Frame) -> u8 {
    let pairs =
        fixture.iter_pixel_coordinates().flat_map(|(x, y)| first.pixel(x, y).into_iter().zip(second.pixel(x, y)));
    pairs.map(|(first, second)| first.abs_diff(second)).max().unwrap()
}

#[test]
fn silhouette_stays_within_lod_error() {
    let mut fixture = create_terrain_fixture();
    for (position, scale) in [(vec3(0.2, -3.0, 0.1), 1.0), (vec3(1.0, -1.1, 0.2), 1.0), (vec3(60.0, 9.0, 9.0), 20.0)] {
        fixture.camera = Camera::looking_at(position, Vec3::ZERO);
        fixture.instances[0].world_from_object = Affine3::from_scale(vec3(1.0, -0.8, 1.5) * scale);
        let (full, full_count) = render_with_error(&mut fixture, 0.0);
        for max_error in [1, 3] {
            let (simplified, count) = render_with_error(&mut fixture, max_error as f32);
            assert!(count < full_count, "{count} of {full_count} triangles from {position}");
            // The margin of one pixel covers the sampling of both silhouettes.
            let radius = max_error + 1;
            let is_inside = |&(x, y): &(u32, u32)| [x, y].iter().all(|value| (radius..160 - radius).contains(value));
            for (x, y) in fixture.iter_pixel_coordinates().filter(is_inside) {
                for (frame, other) in [(&full, &simplified), (&simplified, &full)] {
                    let is_covered = |x, y| other.pixel(x, y)[3] > 0;
                    let is_near =
                        || (x - radius..=x + radius).any(|x| (y - radius..=y + radius).any(|y| is_covered(x, y)));
                    assert!(frame.pixel(x, y)[3] == 0 || is_near(), "({x}, {y}) from {position} at error {max_error}");
                }
            }
        }
    }
}

#[test]
fn depth_stays_within_lod_error() {
    // A pixel is 1/100 m wide. The slope is at most 0.7, so a height differs by at most 1.23 times the distance.
    let mut fixture = RenderFixture::new_orthographic(200, 200);
    let get_position = |point: Vec2| point.extend(0.1 * libm::sinf(7.0 * point.x) * libm::cosf(5.0 * point.y));
    fixture.add_instance(&create_grid(96, get_position), Material::default());
    let [full, simplified @ ..] = [0.0, 0.25, 1.0, 4.0].map(|lod_error| {
        fixture.settings.lod_error = lod_error;
        let mut depths = vec![0.0; 200 * 200];
        let mut target = RenderTarget::new(200, 200).unwrap().with_depth(&mut depths).unwrap();
        Renderer::new().render_into(&fixture.as_view(), &mut target);
        (lod_error, depths)
    });
    for (lod_error, depths) in simplified {
        let differences = depths.iter().zip(&full.1).map(|(depth, expected)| 100.0 * (depth - expected).abs());
        let max_difference = differences.fold(0.0, f32::max);
        assert!((0.1..=1.23).contains(&(max_difference / lod_error)), "{max_difference} pixels at error {lod_error}");
    }
}

#[test]
fn nearby_meshes_are_simplified_without_cracks_or_overlaps() {
    // Two translucent meshes that share a border fill the view. A crack or an overlap would change a pixel's alpha.
    let mut fixture = RenderFixture::new(200, 200);
    for side in [-1.0, 1.0] {
        let get_position = |point: Vec2| {
            let point = vec2(point.x + side, 2.0 * point.y);
            point.extend(0.01 * libm::sinf(9.0 * point.x + 1.0) * libm::cosf(11.0 * point.y))
        };
        let material =
            Material { alpha_mode: alberti::model::AlphaMode::Blend, ..create_material(Vec3::ONE.extend(0.4)) };
        fixture.add_instance(&create_grid(80, get_position), material);
    }
    fixture.camera = Camera::looking_at(vec3(0.1, -1.2, 0.9), vec3(0.0, -0.7, 0.0));
    let (full, full_count) = render_with_error(&mut fixture, 0.0);
    assert!(full.pixels().iter().all(|pixel| pixel[3] == 102));
    for lod_error in [0.3, 1.0, 2.0, 16.0] {
        let (simplified, count) = render_with_error(&mut fixture, lod_error);
        assert_eq!(compute_max_difference(&fixture, &full, &simplified), 0, "at error {lod_error}");
        assert!(lod_error < 2.0 || 2 * count < full_count, "{count} of {full_count} triangles at error {lod_error}");
    }
}

#[test]
fn flat_mesh_keeps_uv_seams_and_vertex_colors() {
    // The texture is a ramp. U is curved, and jumps at x = 0, so the triangles have separate vertices.
    let grid = create_grid(64, |point| point.extend(0.0));
    let mut textured = MeshData { indices: (0..grid.indices.len() as u32).collect(), ..MeshData::default() };
    for triangle in grid.indices.as_chunks::<3>().0 {
        let positions = triangle.map(|index| grid.positions[index as usize]);
        let offset = if positions.iter().any(|position| position.x < 0.0) { 0.1 } else { 0.6 };
        textured.positions.extend(positions);
        textured.uvs[0].extend(positions.map(|point| vec2(offset + 0.3 * point.x * point.x, 0.5 + 0.3 * point.y)));
    }
    let base_color_map = Some(create_srgb_texture([256, 1], 1, &Vec::from_iter(0..=255)));
    let get_color = |position: &Vec3| if position.length() < 0.4 { Vec4::ONE } else { Vec4::W };
    let colored = MeshData { colors: grid.positions.iter().map(get_color).collect(), ..grid };
    for (mesh, base_color_map) in [(textured, base_color_map), (colored, None)] {
        let mut fixture = RenderFixture::new_orthographic(256, 256);
        fixture.add_instance(&mesh, Material { base_color_map, ..create_material(Vec4::ONE) });
        let [(full, full_count), (simplified, count)] = [0.0, 1.0].map(|error| render_with_error(&mut fixture, error));
        let difference = compute_max_difference(&fixture, &full, &simplified);
        assert!(difference <= 2 && 2 * count <= full_count, "{difference} levels, {count} of {full_count} triangles");
    }
}

#[test]
fn simplified_surface_does_not_shadow_itself() {
    let mut fixture = create_terrain_fixture();
    let get_position = |point: Vec2| point.extend(0.1 * libm::sinf(7.0 * point.x) * libm::cosf(5.0 * point.y));
    fixture.instances[0].mesh = Arc::new(Mesh::new(&create_grid(96, get_position)).unwrap());
    fixture.lights.push(create_directional_light(vec3(0.3, 0.2, -1.0).normalize(), 3.0));
    fixture.settings.shading = Shading::Lambert;
    for lod_error in [1.0, 4.0, 16.0] {
        let [unshadowed, shadowed] = [false, true].map(|shadows| {
            fixture.settings.shadows = shadows;
            render_with_error(&mut fixture, lod_error).0
        });
        assert!(compute_max_difference(&fixture, &unshadowed, &shadowed) <= 1, "at error {lod_error}");
    }
}

#[test]
fn frames_depend_on_neither_history_nor_threads() {
    let create_fixture = |lod_error| {
        let mut fixture = create_terrain_fixture();
        fixture.lights.push(create_directional_light(vec3(1.0, 0.2, -0.2).normalize(), 3.0));
        let settings = &mut fixture.settings;
        (settings.shading, settings.shadows, settings.lod_error) = (Shading::Lambert, true, lod_error);
        (settings.ambient, settings.ambient_occlusion_radius) = (0.3, Some(0.2));
        fixture
    };
    let [one_thread, four_threads] = [1, 4].map(|count| ThreadPoolBuilder::new().num_threads(count).build().unwrap());
    let expected = [0.0, 2.0].map(|lod_error| one_thread.install(|| create_fixture(lod_error).render_frame()));
    assert!(expected[0].pixels() != expected[1].pixels());

    // Concurrent renderers all need the hierarchy that the first one builds.
    let mut fixture = create_fixture(2.0);
    let frames: Vec<_> = four_threads.install(|| (0..16).into_par_iter().map(|_| fixture.render_frame()).collect());
    assert!(frames.iter().all(|frame| frame.pixels() == expected[1].pixels()));

    let mut renderer = Renderer::new();
    for index in [1, 0, 1] {
        fixture.settings.lod_error = 2.0 * index as f32;
        assert!(fixture.render_frame_with(&mut renderer).0.pixels() == expected[index].pixels());
    }
}

#[test]
fn visible_triangles_and_changing_meshes_are_not_simplified() {
    let data = create_grid(32, compute_terrain_position);
    let target = MorphTarget { positions: vec![Vec3::Z; data.positions.len()], ..MorphTarget::default() };
    let morphed = MeshData { morph_targets: vec![target], ..data.clone() };
    for (mesh, shading, wireframe, is_simplified) in [
        (Mesh::new(&data), Shading::Unlit, Wireframe::Off, true),
        (Mesh::new(&data), Shading::Flat, Wireframe::Off, false),
        (Mesh::new(&data), Shading::Unlit, Wireframe::Over, false),
        (Mesh::new(&data).map(Mesh::with_full_detail), Shading::Unlit, Wireframe::Off, false),
        (Mesh::new(&morphed), Shading::Unlit, Wireframe::Off, false),
    ] {
        let mut fixture = create_terrain_fixture();
        fixture.instances[0].mesh = Arc::new(mesh.unwrap());
        (fixture.settings.shading, fixture.settings.wireframe) = (shading, wireframe);
        let full_count = render_with_error(&mut fixture, 0.0).1;
        assert!(fixture.instances[0].mesh.get_lod_hierarchy().is_none());
        assert_eq!(render_with_error(&mut fixture, 16.0).1 < full_count, is_simplified);
        assert_eq!(fixture.instances[0].mesh.get_lod_hierarchy().is_some(), is_simplified);
    }
}

#[test]
fn degenerate_and_extreme_meshes_keep_their_coverage() {
    let mut repeated = create_grid(1, |point| point.extend(0.0));
    repeated.indices = repeated.indices.repeat(1000);
    let collapsed = create_grid(24, |point| (point * 2.0).round().extend(0.0) / 2.0);
    let scale_grid = |scale: f32| (create_grid(24, |point| point.extend(0.0) * scale), scale);
    for (mesh, scale) in [(repeated, 1.0), (collapsed, 1.0), (create_grid(24, |_| Vec3::ZERO), 1.0)]
        .into_iter()
        .chain([1e-15, 1e15].map(scale_grid))
    {
        let mut fixture = RenderFixture::new_orthographic(32, 32);
        fixture.add_instance(&mesh, Material::default()).world_from_object =
            Affine3::from_scale(Vec3::splat(1.0 / scale));
        let full = render_with_error(&mut fixture, 0.0).0;
        for lod_error in [0.5, f32::NAN, -1.0] {
            assert!(render_with_error(&mut fixture, lod_error).0.pixels() == full.pixels(), "{mesh:?}");
        }
    }
}

#[test]
fn flag_and_scene_key_set_lod_error() {
    let fixture = CliFixture::new();
    let object = "[[object]]\nshape = \"sphere\"\n";
    fixture.write_file("off.toml", object);
    fixture.write_file("on.toml", format!("render = {{ lod_error = 4 }}\n{object}"));
    fixture.write_file("invalid.toml", format!("render = {{ lod_error = 17 }}\n{object}"));
    let [off, flag, key, overridden] =
        ["off.toml", "off.toml --lod-error 4", "on.toml", "on.toml --lod-error 0"].map(|arguments| {
            fixture.run_command(&format!("render {arguments} --size 64x64 --environment none -o out.png"));
            fixture.read_image("out.png")
        });
    assert!(off != flag && flag == key && overridden == off);
    fixture.assert_failure("render off.toml --lod-error -1", 2, &["--lod-error", "[0, 16]"]);
    fixture.assert_failure("render invalid.toml -o out.png", 1, &["render.lod_error", "[0, 16]"]);
}
