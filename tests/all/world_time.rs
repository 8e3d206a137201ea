//! Seeking and stepping a world with physics: the rendered frame depends only on the time.

use alberti::math::{SimdLevel, Vec3, vec3};
use alberti::render::{Frame, Renderer};
use alberti::scene::Scene;
use alberti::world::{Input, State, World};
use serde_json::json;

use crate::scene_bodies::assert_near;
use crate::support::cli_fixture::CliFixture;

const PHYSICS_SCENE_NAMES: [&str; 5] = ["throw", "tower", "floating", "smoke", "chain"];

fn load_scene(name: &str) -> Scene {
    Scene::load(format!("scenes/{name}.toml")).unwrap()
}

fn render_frame(world: &World) -> Frame {
    let mut frame = Frame::new(160, 90).unwrap();
    Renderer::new().render(&world.view(), &mut frame);
    frame
}

#[test]
fn simulation_is_deterministic_across_simd_levels_and_thread_counts() {
    for scene in PHYSICS_SCENE_NAMES.map(load_scene) {
        let compute_hash = |level| {
            let mut state = State::with_simd(&scene, level);
            assert_eq!(state.simulation().settings().simd.name(), level.name());
            (0..90).for_each(|_| state.step(&Input::default()));
            state.hash()
        };
        let expected = compute_hash(SimdLevel::default());
        assert_ne!(expected, State::new(&scene).hash());
        for (level, thread_count) in SimdLevel::available().into_iter().zip([1, 2, 3].into_iter().cycle()) {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
            assert_eq!(pool.install(|| compute_hash(level)), expected, "{level} on {thread_count} threads");
        }
    }
}

#[test]
fn frame_is_independent_of_seek_and_step_history() {
    for scene in PHYSICS_SCENE_NAMES.map(load_scene) {
        let (mut direct, mut seeked_repeatedly, mut stepped) =
            (World::new(&scene), World::new(&scene), World::new(&scene));
        let initial_frame = render_frame(&direct);
        direct.seek(1.207);
        for seconds in [0.3, 1.5, -1.0, 1.215, 1.207] {
            seeked_repeatedly.seek(seconds);
        }
        assert!(render_frame(&direct) == render_frame(&seeked_repeatedly) && render_frame(&direct) != initial_frame);

        (0..40).for_each(|_| stepped.step(&Input::default()));
        let mut cloned = stepped.clone();
        for world in [&mut stepped, &mut cloned] {
            (40..78).for_each(|_| world.step(&Input::default()));
        }
        direct.seek(1.3);
        assert_eq!([stepped.hash(), cloned.hash()], [direct.hash(); 2]);
        assert!(render_frame(&cloned) == render_frame(&direct));
        direct.seek(0.0);
        assert!(render_frame(&direct) == initial_frame);
    }
}

const CART_SCENE: &str = "physics.dt = 0.5
    object = [
        { name = 'cart', shape = 'box', body = { type = 'kinematic', velocity = [2, 0, 0] } },
        { parent = 'cart', shape = 'box', position = [0, 3, 0] },
        { shape = 'box', position = [0, 0, 7] },
    ]";

fn get_instance_positions(world: &World) -> Vec<Vec3> {
    world.instances().iter().map(|instance| instance.world_from_object.translation).collect()
}

#[test]
fn body_and_children_are_interpolated_between_steps() {
    let mut world = World::new(&Scene::parse(CART_SCENE, "test.toml").unwrap());
    world.seek(0.625);
    assert_eq!(get_instance_positions(&world), [vec3(1.25, 0.0, 0.0), vec3(1.25, 3.0, 0.0), vec3(0.0, 0.0, 7.0)]);
    world.step(&Input::default());
    assert_eq!((world.time(), world.state().step_count(), get_instance_positions(&world)[0].x), (1.125, 3, 2.25));
}

#[test]
fn set_velocity_and_remove_update_instances() {
    let mut world = World::new(&Scene::parse(CART_SCENE, "test.toml").unwrap());
    let cart = world.body("cart").unwrap();
    world.simulation_mut().set_velocity(cart, Vec3::Y);
    world.step(&Input::default());
    assert_eq!(get_instance_positions(&world)[0], Vec3::Y * 0.5);
    let frame_before_removal = render_frame(&world);
    world.simulation_mut().remove(cart);
    world.step(&Input::default());
    let count_foreground_pixels =
        |frame: &Frame| frame.pixels().iter().filter(|&&pixel| pixel != frame.pixel(159, 89)).count();
    assert!(
        (1..count_foreground_pixels(&frame_before_removal)).contains(&count_foreground_pixels(&render_frame(&world)))
    );
}

#[test]
fn clip_animation_composes_with_body_motion() {
    let fixture = CliFixture::new();
    let buffer: [f32; 17] = [0., 0., 0., 1., 0., 0., 0., 1., 0., 0., 2., 0., 0., 0., 0., 0., 8.];
    fixture.write_file("rise.bin", buffer.map(f32::to_le_bytes).as_flattened());
    let create_accessor = |offset, count, accessor_type| json!({ "bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": count, "type": accessor_type });
    let document = json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0, 1] }],
        "nodes": [{ "mesh": 0 }, { "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "animations": [{
            "samplers": [{ "input": 1, "output": 2 }],
            "channels": [{ "sampler": 0, "target": { "node": 1, "path": "translation" } }],
        }],
        "accessors": [create_accessor(0, 3, "VEC3"), create_accessor(36, 2, "SCALAR"), create_accessor(44, 2, "VEC3")],
        "bufferViews": [{ "buffer": 0, "byteLength": 68 }],
        "buffers": [{ "uri": "rise.bin", "byteLength": 68 }],
    });
    fixture.write_file("rise.gltf", document.to_string());
    let text = "object = [{ model = 'rise.gltf', clip = 0, clip_loop = false, body = { type = 'kinematic', velocity = [1, 0, 0] } }]";
    let mut world = World::new(&Scene::parse(text, fixture.get_path("test.toml")).unwrap());
    for seconds in [0.5, 1.0, 3.0, 4.0, 0.25] {
        world.seek(seconds.into());
        assert_near(get_instance_positions(&world)[0], Vec3::X * seconds, 1e-3);
        assert_near(get_instance_positions(&world)[1], vec3(seconds, 0.0, 4.0 * seconds.min(2.0)), 1e-3);
    }
}

#[test]
fn seek_time_is_limited_only_with_physics() {
    let mut world = World::new(&Scene::parse(CART_SCENE, "test.toml").unwrap());
    assert!(!world.seek(1e12) && world.time() == 0.0);
    let mut static_world =
        World::new(&Scene::parse("object = [{ shape = 'box', body.type = 'static' }]", "test.toml").unwrap());
    assert!(static_world.seek(1e12) && static_world.time() == 1e12);
}
