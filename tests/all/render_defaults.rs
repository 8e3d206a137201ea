//! Render defaults and options of a scene, the ground shadow and the grid.

use alberti::math::{Color, Vec3, vec3};
use alberti::model::{FilterMode, Topology};
use alberti::render::{Antialias, Frame, Renderer, Shading, Tonemap};
use alberti::scene::Scene;
use alberti::world::World;

use crate::support::cli_fixture::{CliFixture, get_center_pixel};

const DIRECTIONAL_LIGHT: &str = "\n[[light]]\ntype = 'directional'";

/// Parses `scene_text` as a file in `scenes`, so that it can use the built-in textures.
fn create_world(scene_text: &str) -> World {
    World::new(&Scene::parse(scene_text, "scenes/test.toml").unwrap())
}

fn render_frame(world: &World, [width, height]: [u32; 2]) -> Frame {
    let mut frame = Frame::with_aovs(width, height).unwrap();
    Renderer::new().render(&world.view(), &mut frame);
    frame
}

#[test]
fn scene_with_lights_disables_studio_defaults() {
    for (lights, is_studio) in [("", true), (DIRECTIONAL_LIGHT, false)] {
        let world = create_world(&format!("[[object]]\nshape = 'box'{lights}"));
        let (view, settings) = (world.view(), world.view().settings);
        assert_eq!((settings.shading, settings.tonemap), (Shading::Pbr, Tonemap::Neutral));
        assert_eq!((settings.shadows, settings.antialias), (true, Antialias::Msaa4x));
        assert_eq!([settings.environment_light.is_some(), settings.ambient_occlusion_radius.is_some()], [is_studio; 2]);
        assert_eq!(view.instances.len(), 1 + usize::from(is_studio));
    }
}

#[test]
fn default_lights_cast_shadows_from_key_light_only() {
    let world = create_world("render.environment = 'none'");
    assert_eq!(world.view().lights.iter().map(|light| light.casts_shadows).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn effect_parameter_enables_effect_unless_disabled() {
    let enabled =
        create_world(&format!("[render]\nbackground = 'red'\nfog_end = 9\nocclusion_radius = 2{DIRECTIONAL_LIGHT}"));
    let fog = enabled.view().settings.fog.unwrap();
    assert_eq!((fog.color, fog.start, fog.end), (Color::rgb(255, 0, 0), 0.0, 9.0));
    assert_eq!(enabled.view().settings.ambient_occlusion_radius, Some(2.0));
    assert_eq!(create_world("[render]\nfog = false\nfog_end = 9").view().settings.fog, None);
}

#[test]
fn ground_shadow_is_under_objects_and_absent_from_aovs() {
    let scene_text = "render = { size = '200x200', background = 'none' }\n\
                      camera = { position = [0, 12, 9], look_at = [0, 0, 0], fov = 40 }\n\
                      object = [{ shape = 'box', position = [-2, 0.5, -2] }, \
                      { shape = 'box', position = [2, 0.5, 2] }]";
    let world = create_world(scene_text);
    let frame = render_frame(&world, [200, 200]);
    let sample_at = |point: Vec3| {
        let pixel = world.view().camera.project(point, [200, 200]).unwrap().as_uvec2();
        (frame.pixel(pixel.x, pixel.y), frame.object_ids()[(pixel.y * 200 + pixel.x) as usize])
    };
    for shadowed_point in [vec3(-2.0, 0.0, -1.42), vec3(2.0, 0.0, 2.58)] {
        let ([red, green, blue, alpha], object_id) = sample_at(shadowed_point);
        assert_eq!(([red, green, blue], object_id), ([0; 3], 0));
        assert!((10..200).contains(&alpha), "{alpha}");
    }
    for unshadowed_point in [vec3(2.0, 0.0, -1.42), vec3(-2.0, 0.0, 2.58)] {
        assert_eq!(sample_at(unshadowed_point).0[3], 0);
    }
    assert_eq!(world.bounds().max, vec3(2.5, 1.0, 2.5));
}

#[test]
fn ground_shadow_fits_default_framing_and_skips_flat_scenes() {
    let frame = render_frame(
        &create_world("render = { size = '300x200', background = 'none' }\n[[object]]\nshape = 'box'"),
        [300, 200],
    );
    assert!((0..300).all(|x| frame.pixel(x, 199)[3] <= 1));
    assert!((0..300).any(|x| (10..200).contains(&frame.pixel(x, 180)[3])));
    assert_eq!(create_world("[[object]]\nshape = 'plane'").view().instances.len(), 1);
}

#[test]
fn grid_is_at_round_coordinates_below_objects() {
    let world = create_world(&format!(
        "render.grid = 'on'\n[[object]]\nshape = 'box'\nsize = 4\nposition = [7.3, 5, 0]{DIRECTIONAL_LIGHT}"
    ));
    let [_, grid] = world.view().instances else { panic!("expected two instances: the box and the grid") };
    assert_eq!(grid.mesh.topology(), Topology::Lines);
    let mut points = grid.mesh.positions().map(|point| grid.world_from_object.transform_point3(point));
    assert!(points.all(|point| point.y == 3.0 && point.x % 0.5 == 0.0 && point.z % 0.5 == 0.0));
}

#[test]
fn material_keys_set_factors_textures_and_filters() {
    let objects = "object = [
        { shape = 'box', material = { metallic = 1, roughness = 0.25, emissive = 'red', emissive_intensity = 3 } },
        { shape = 'box', material = { normal_texture = 'textures/grid.png', filter = 'nearest' } },
        { shape = 'box', material = { metallic_roughness_texture = 'textures/grid.png' } },
    ]";
    let default_filter_world = create_world(objects);
    let [metallic, normal_mapped, roughness_mapped] =
        [0, 1, 2].map(|index| &default_filter_world.instances()[index].material);
    assert_eq!((metallic.metallic, metallic.roughness, metallic.emissive), (1.0, 0.25, Vec3::X * 3.0));
    assert_eq!(normal_mapped.normal_map.as_ref().unwrap().mag_filter, FilterMode::Nearest);
    assert_eq!(
        (roughness_mapped.metallic, roughness_mapped.texture_bindings().next().unwrap().mag_filter),
        (1.0, FilterMode::Linear)
    );
    let nearest_filter_world = create_world(&format!("render.filter = 'nearest'\n{objects}"));
    assert_eq!(
        nearest_filter_world.instances()[2].material.texture_bindings().next().unwrap().mag_filter,
        FilterMode::Nearest
    );
}

#[test]
fn checker_alternates_colors() {
    let scene_text = "render.shading = 'unlit'\n\
                      camera = { projection = 'orthographic', height = 1, position = [0, 5, 0] }\n\
                      [[object]]\nshape = 'plane'\nmaterial = { checker = ['red', 'blue'], repeat = 2 }";
    let frame = render_frame(&create_world(scene_text), [64, 64]);
    for (x, y) in (0..4).flat_map(|x| (0..4).map(move |y| (x, y))) {
        let expected = if (x + y) % 2 == 0 { [255, 0, 0, 255] } else { [0, 0, 255, 255] };
        assert_eq!(frame.pixel(8 + 16 * x, 8 + 16 * y), expected);
    }
}

#[test]
fn hdr_environment_lights_scene_and_background() {
    let fixture = CliFixture::new();
    // Every texel is linear (0, 0.5, 0), and 0.5 is 188 in sRGB.
    let hdr_bytes =
        [b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n".as_slice(), &[0, 128, 0, 128].repeat(8)].concat();
    fixture.write_file("green.hdr", &hdr_bytes);
    fixture.write_file("truncated.hdr", &hdr_bytes[..hdr_bytes.len() - 9]);
    fixture
        .write_file("sphere.toml", "render.environment = 'green.hdr'\n[[object]]\nshape = 'sphere'\ncolor = 'white'");
    fixture.run_command(
        "render sphere.toml -o a.png --size 64x32 --shading lambert --occlusion off --background environment",
    );
    let image = fixture.read_image("a.png");
    for [red, green, blue, _] in [get_center_pixel(&image), image.get_pixel(0, 0).0] {
        assert!(red == 0 && green.abs_diff(188) <= 2 && blue == 0, "{red} {green} {blue}");
    }
    fixture.assert_failure(
        "render sphere.toml -o a.png --environment truncated.hdr",
        1,
        &["truncated.hdr", "invalid image data"],
    );
    fixture.assert_failure("render sphere.toml -o a.png --environment stdio", 2, &["an .hdr file"]);
}

#[test]
fn glass_has_faint_ground_shadow() {
    let sum_shadow_alpha = |material: &str| {
        let scene =
            format!("render = {{ size = '90x60', background = 'none' }}\n[[object]]\nshape = 'box'\n{material}");
        let frame = render_frame(&create_world(&scene), [90, 60]);
        let ground_pixels = frame.pixels().iter().zip(frame.object_ids()).filter(|&(_, &id)| id == 0);
        ground_pixels.filter(|(pixel, _)| pixel[..3] == [0; 3]).map(|(pixel, _)| f32::from(pixel[3])).sum::<f32>()
    };
    let ratio = sum_shadow_alpha("material = { transmission = 1 }") / sum_shadow_alpha("");
    assert!((0.2..0.5).contains(&ratio), "{ratio}");
}
