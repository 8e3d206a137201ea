//! Clips that are selected by ground speed.

use alberti::math::{Vec2, Vec3};
use alberti::render::{Frame, Renderer};
use alberti::scene::{ObjectId, Scene};
use alberti::world::{ClipOptions, Input, World};

const FLOOR: &str = "shape = 'box', size = [60, 1, 60], position = [0, -0.5, 0]";

/// Parses a scene with a floor and a character called `a`, each with further keys.
fn parse_scene(floor_keys: &str, character_keys: &str) -> alberti::Result<Scene> {
    let character = format!("name = 'a', model = 'scenes/models/character.gltf', {character_keys}");
    Scene::parse(&format!("object = [{{ {FLOOR}, {floor_keys} }}, {{ {character} }}]"), "locomotion.toml")
}

fn create_world(floor_keys: &str, character_keys: &str) -> (World, ObjectId) {
    let world = World::new(&parse_scene(floor_keys, &format!("locomotion = {{}}, {character_keys}")).unwrap());
    let object = world.find_object("a").unwrap();
    (world, object)
}

fn step_world(world: &mut World, movement: Vec2, step_count: u32) {
    (0..step_count).for_each(|_| world.step(&Input { movement, ..Input::default() }));
}

fn get_clip_name(world: &World, object: ObjectId) -> &str {
    let object = world.object(object).unwrap();
    &object.model().unwrap().clips()[object.current_clips().next().unwrap()].name
}

/// The vertices of an object as it is drawn, relative to its origin.
fn collect_vertices(world: &World, object: ObjectId) -> Vec<Vec3> {
    let object = world.object(object).unwrap();
    let object_from_world = object.world_from_object().inverse().as_affine3();
    let vertices = object.instances().iter().flat_map(|instance| {
        instance
            .mesh
            .positions()
            .map(move |point| (object_from_world * instance.world_from_object).transform_point3(point))
    });
    vertices.collect()
}

fn compute_max_distance(a: &[Vec3], b: &[Vec3]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}

#[test]
fn gait_follows_speed_with_hysteresis() {
    let (mut world, object) = create_world("body = { type = 'static' }", "controller = { type = 'walker' }");
    for (speed, expected) in [(0.0, "idle"), (1.4, "walk"), (2.95, "walk"), (4.5, "run"), (2.95, "run"), (0.0, "idle")]
    {
        world.set_walker_speed(object, speed).unwrap();
        step_world(&mut world, Vec2::Y, 30);
        assert_eq!(get_clip_name(&world, object), expected, "at {speed} m/s");
    }
    assert!(world.set_walker_speed(object, f64::NAN).is_err());
}

#[test]
fn stride_length_is_independent_of_speed() {
    for speed in [0.7, 2.0] {
        let (mut world, object) =
            create_world("", &format!("body = {{ type = 'kinematic', velocity = [{speed}, 3, 0] }}"));
        let clips = world.object(object).unwrap().model().unwrap().clips();
        let period = clips.iter().find(|clip| clip.name == "walk").unwrap().duration() * 1.4 / speed;
        let [start, half, full] = [0.0, 0.5, 1.0].map(|cycles| {
            // Step ends, so that the drawn transform is the object's.
            world.seek(((2.0 + cycles * period) * 60.0).round() / 60.0);
            collect_vertices(&world, object)
        });
        assert!(compute_max_distance(&start, &full) < 0.05 && compute_max_distance(&start, &half) > 0.1);
    }
}

#[test]
fn character_on_a_moving_platform_idles() {
    let platform = "keyframes = [{ time = 0 }, { time = 5, position = [10, -0.5, 0] }]";
    let (mut world, object) = create_world(platform, "controller = { type = 'walker' }");
    step_world(&mut world, Vec2::ZERO, 60);
    assert!(world.object(object).unwrap().transform().position.x > 1.8);
    assert_eq!(get_clip_name(&world, object), "idle");
}

#[test]
fn played_clip_overrides_until_it_ends_or_stops() {
    let (mut world, object) = create_world("", "body = { type = 'kinematic', velocity = [1.4, 0, 0] }");
    for is_looping in [false, true] {
        world.play_clip(object, "run", ClipOptions { is_looping, ..ClipOptions::default() }).unwrap();
        step_world(&mut world, Vec2::ZERO, 10);
        assert_eq!(get_clip_name(&world, object), "run");
        step_world(&mut world, Vec2::ZERO, 120);
        assert_eq!(get_clip_name(&world, object), if is_looping { "run" } else { "walk" });
    }
    world.stop_clip(object, 0.1).unwrap();
    assert_eq!(get_clip_name(&world, object), "walk");
}

#[test]
fn crowd_is_out_of_phase_and_seeking_equals_stepping() {
    let (mut stepped, first) = create_world("", "agent = { count = 3, area = 4, go_to = [8, 0, 0], speed = 1.4 }");
    let mut sought = stepped.clone();
    step_world(&mut stepped, Vec2::ZERO, 120);
    sought.seek(2.5);
    sought.seek(2.0);
    let [stepped_frame, sought_frame] = [&stepped, &sought].map(|world| {
        let mut frame = Frame::new(64, 36).unwrap();
        Renderer::new().render(&world.view(), &mut frame);
        Vec::from_iter((0..64 * 36).map(|index| frame.pixel(index % 64, index / 64)))
    });
    assert!(stepped_frame == sought_frame);
    assert!(collect_vertices(&stepped, first) == collect_vertices(&sought, first));
    let second = stepped.find_object("a 2").unwrap();
    assert_eq!([get_clip_name(&stepped, first), get_clip_name(&stepped, second)], ["walk"; 2]);
    assert!(compute_max_distance(&collect_vertices(&stepped, first), &collect_vertices(&stepped, second)) > 0.05);
}

#[test]
fn invalid_locomotion_is_rejected() {
    for (keys, expected) in [
        ("walk = 'wlak'", "there is no clip `wlak`"),
        ("walk_speed = 2, run_speed = 1", "greater than `walk_speed`"),
        ("walk = 'none', run = 'none'", "set `walk` or `run`"),
    ] {
        let message = parse_scene("", &format!("locomotion = {{ {keys} }}")).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
