//! A walker's size and mass in scenes, and its control from code.

use alberti::math::{DVec3, Vec3, dvec3, vec2, vec3};
use alberti::scene::{ObjectId, Scene};
use alberti::world::{Input, World};

use crate::scene_bodies::assert_near;

const FLOOR: &str =
    "{ name = 'floor', shape = 'box', size = [99, 1, 99], position = [0, -0.5, 0], body = { type = 'static' } }";
const CAPSULE: &str = "shape = 'capsule', radius = 0.3, length = 1.2";

fn parse_scene(player_keys: &str, other_objects: &str) -> Result<Scene, alberti::Error> {
    let player = format!("{{ name = 'player', position = [0, 0.9, 0], {player_keys} }}");
    Scene::parse(&format!("object = [{FLOOR}, {player}, {other_objects}]"), "x.toml")
}

fn create_world(player_keys: &str, other_objects: &str) -> (World, ObjectId) {
    let world = World::new(&parse_scene(player_keys, other_objects).unwrap());
    let player = world.find_object("player").unwrap();
    (world, player)
}

fn walk_forward(world: &mut World, player: ObjectId, amount: f32, step_count: usize) -> Vec3 {
    (0..step_count).for_each(|_| world.step(&Input { movement: vec2(0.0, amount), ..Input::default() }));
    world.object(player).unwrap().transform().position.as_vec3()
}

#[test]
fn walker_size_comes_from_keys_or_own_geometry() {
    let wall = "{ shape = 'box', size = [9, 9, 1], position = [0, 0, -2.5], body = { type = 'static' } }";
    let sword = "{ parent = 'player', shape = 'box', size = [0.05, 0.05, 1], position = [0.35, 0, -0.7] }";
    let torso = format!("{{ parent = 'player', {CAPSULE} }}");
    for (geometry, children, keys, radius, height) in [
        (format!("{CAPSULE},"), sword.to_string(), "", 0.3, 1.8),
        (String::new(), format!("{sword}, {torso}"), "", 0.3, 1.8),
        (format!("{CAPSULE},"), sword.to_string(), ", radius = 0.45, height = 1.2", 0.45, 1.2),
        (String::new(), String::new(), ", radius = 0.2, height = 1.5", 0.2, 1.5),
    ] {
        let player_keys = format!("{geometry} controller = {{ type = 'walker' {keys} }}");
        let (mut world, player) = create_world(&player_keys, &format!("{wall}, {children}"));
        walk_forward(&mut world, player, 1.0, 60);
        let bounds = world.simulation()[world.body("player").unwrap()].bounds();
        assert_near(bounds.min, vec3(-radius, 0.0, -2.0), 0.01);
        assert_near(bounds.max, vec3(radius, height, 2.0 * radius - 2.0), 0.01);
    }
}

#[test]
fn walker_mass_has_one_source() {
    let parse_with = |keys: &str, body_keys: &str| {
        parse_scene(&format!("{CAPSULE}, controller = {{ type = 'walker' {keys} }}, body = {{ {body_keys} }}"), "")
    };
    assert!(parse_with(", mass = 60", "").is_ok() && parse_with("", "type = 'kinematic', mass = 60").is_ok());
    assert!(parse_with(", mass = 60", "mass = 60").is_err() && parse_with(", radius = 0", "").is_err());
    assert!(parse_scene("shape = 'box', body = { type = 'kinematic', mass = 60 }", "").is_err());
}

#[test]
fn walker_is_read_teleported_and_knocked_back_from_code() {
    let (mut world, player) =
        create_world(&format!("{CAPSULE}, controller = {{ type = 'walker', camera = 'first-person' }}"), "");
    walk_forward(&mut world, player, 1.0, 1);
    assert_eq!(world.met_by("player", "floor").len(), 1);
    assert_near(world.object(player).unwrap().velocity(), vec3(0.0, 0.0, -4.0), 0.01);
    let (floor, ground) = (world.find_object("floor").unwrap(), world.walker_status(player).unwrap().ground.unwrap());
    assert_eq!((ground.object, ground.contact.normal), (Some(floor), Vec3::Y));
    assert!(world.walker_status(floor).is_err());

    assert!(world.teleport_walker(player, DVec3::ZERO, Some(DVec3::Y)).is_err());
    world.teleport_walker(player, dvec3(5.0, 0.9, 5.0), Some(DVec3::X)).unwrap();
    assert!(!world.walker_status(player).unwrap().is_grounded());
    assert_near(world.view().camera.rotation * Vec3::NEG_Z, Vec3::X, 1e-4);
    assert_near(walk_forward(&mut world, player, 1.0, 30), vec3(7.0, 0.9, 5.0), 0.01);

    // The flight takes 2·v/g = 1 s.
    world.knock_back_walker(player, vec3(0.0, 4.905, 2.0)).unwrap();
    assert_near(walk_forward(&mut world, player, 0.0, 30), vec3(7.0, 0.9 + 9.81 / 8.0, 6.0), 0.01);
    assert_near(walk_forward(&mut world, player, 0.0, 150), vec3(7.0, 0.9, 7.4), 0.05);
    assert!(world.knock_back_walker(player, Vec3::NAN).is_err());
}
