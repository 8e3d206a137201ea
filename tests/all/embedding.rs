//! The parts of the library that a language binding is built on.

use alberti::formats::MeshArrays;
use alberti::math::{Color, Vec3, dvec3, vec3};
use alberti::model::{Shape, Topology};
use alberti::pathfinding::Tiles;
use alberti::physics::{Body, Collider, Simulation};
use alberti::render::{Frame, OutputEncoding, Renderer, Shading};
use alberti::scene::desc::ObjectDesc;
use alberti::scene::{RenderOptions, Scene};
use alberti::world::World;

#[test]
fn color_round_trips_through_linear_and_text() {
    for code in 0..=255 {
        let color = Color([code, 255 - code, code / 2, code]);
        assert_eq!((Color::from_linear(color.to_linear()), color.to_string().parse().ok()), (color, Some(color)));
    }
}

#[test]
fn prepare_view_replaces_previous_options_and_fits_new_objects() {
    let mut world = World::new(&Scene::parse("[render]\nexposure = 2\nsize = '30x20'", "empty.toml").unwrap());
    let options = RenderOptions { exposure: Some(3.0), size: Some([8, 8]), ..RenderOptions::default() };
    world.prepare_view(&options).unwrap();
    assert_eq!((world.view().settings.exposure, world.image_size(None).unwrap()), (3.0, [8, 8]));
    assert!(world.is_view_prepared(&options));

    world.spawn(&ObjectDesc::from_shape(Shape::Box { size: Vec3::splat(4.0) })).unwrap();
    assert!(!world.is_view_prepared(&options));
    world.prepare_view(&RenderOptions { shading: Some(Shading::Flat), ..RenderOptions::default() }).unwrap();
    assert_eq!((world.view().settings.exposure, world.image_size(None).unwrap()), (2.0, [30, 20]));
    assert!(world.bounds().max.abs_diff_eq(Vec3::splat(2.0), 1e-3));
}

#[test]
fn linear_output_encoding_applies_to_surfaces_background_and_bloom() {
    let text = "render = { background = '#bcbcbc', tonemap = 'none', bloom = 0.2 }
        camera = { position = [0, 0, 5], look_at = [0, 0, 0] }
        light = [{ type = 'directional', intensity = 0 }]
        object = [{ shape = 'box', material = { color = 'black', emissive = '#ff8040', emissive_intensity = 4 } }]";
    let mut world = World::new(&Scene::parse(text, "glow.toml").unwrap());
    let [srgb, linear] = [OutputEncoding::Srgb, OutputEncoding::Linear].map(|encoding| {
        world.prepare_view(&RenderOptions { output_encoding: Some(encoding), ..RenderOptions::default() }).unwrap();
        let mut frame = Frame::new(64, 64).unwrap();
        Renderer::new().render(&world.view(), &mut frame);
        frame
    });
    for (&srgb, linear) in srgb.pixels().iter().zip(linear.pixels()) {
        let actual = linear.map(f32::from).into();
        assert!((Color(srgb).to_linear() * 255.0).abs_diff_eq(actual, 2.5), "{srgb:?} became {linear:?}");
    }
    assert_ne!(srgb.pixel(24, 32), srgb.pixel(0, 0));
}

#[test]
fn contact_forces_on_stack_equal_weights_above() {
    let mut simulation = Simulation::default();
    let floor = simulation.add(Body::fixed(Collider::plane())).unwrap();
    let [lower, upper] = [0.5, 1.5]
        .map(|height| simulation.add(Body::dynamic(Collider::cuboid(Vec3::ONE)).at(vec3(0.0, height, 0.0))).unwrap());
    (0..120).for_each(|_| simulation.step());
    let weight = 9.81 * simulation[upper].mass();
    for (body, expected) in [(floor, -2.0 * weight), (lower, weight), (upper, weight)] {
        let force: Vec3 = simulation.contacts().filter_map(|contact| Some(contact.seen_from(body)?.force)).sum();
        assert!(force.abs_diff_eq(Vec3::Y * expected, 0.02 * weight), "{force} instead of {expected}");
    }
}

#[test]
fn mesh_arrays_keep_large_coordinates_and_reject_invalid_indices() {
    let positions = vec![dvec3(5e6, 0.0, 0.0), dvec3(5e6 + 0.001, 0.0, 0.0), dvec3(5e6, 0.001, 0.0)];
    let arrays =
        MeshArrays { topology: Topology::Triangles, positions, indices: vec![0, 1, 2], ..MeshArrays::default() };
    assert!((arrays.clone().build_model().unwrap().bounds().size().x - 0.001).abs() < 1e-8);
    for indices in [vec![], vec![0, 1], vec![0, 1, 3]] {
        let error = MeshArrays { indices, ..arrays.clone() }.build_model().unwrap_err();
        assert!(error.to_string().contains("indices"), "{error}");
    }
}

#[test]
fn tiles_from_costs_hold_256_distinct_costs() {
    let create_tiles = |count: u16| Tiles::from_costs([count.into(), 1], (1..=count).map(f32::from));
    assert_eq!([0, 255].map(|x| create_tiles(256).unwrap().cost([x, 0])), [1.0, 256.0]);
    assert!(create_tiles(257).is_err());
}
