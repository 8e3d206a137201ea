//! Z-up worlds, compared with the Y-up worlds that they are rotated from.

use std::f32::consts::FRAC_PI_2;

use alberti::formats::UpAxis;
use alberti::math::{DQuat, DVec3, Quat, Ray, Vec3, dvec3, vec2, vec3};
use alberti::pathfinding::Task;
use alberti::render::{Camera, Frame, Renderer};
use alberti::scene::desc::{Goal, ObjectDesc, Rotation, ShapeSize};
use alberti::scene::{Scene, SceneDesc};
use alberti::world::{Input, World};

use crate::support::cli_fixture::CliFixture;

const FLOOR: &str = "{ shape = 'box', size = [30, 1, 24], position = [0, -0.5, 0], body = { type = 'static' } }";

fn rotate(vector: DVec3) -> DVec3 {
    dvec3(vector.x, -vector.z, vector.y)
}

fn rotate_f32(vector: Vec3) -> Vec3 {
    rotate(vector.into()).as_vec3()
}

fn convert_object(object: &mut ObjectDesc) {
    object.position = object.position.map(rotate);
    object.scale = object.scale.map(|scale| dvec3(scale.x, scale.z, scale.y));
    object.rotation = object.rotation.map(|rotation| {
        let turn = DQuat::from_rotation_x(std::f64::consts::FRAC_PI_2);
        Rotation::Quaternion(turn * rotation.to_quaternion() * turn.inverse())
    });
    if let Some(ShapeSize::Box(size)) = &mut object.size {
        *size = rotate(*size).abs();
    }
    for agent in object.agent.iter_mut() {
        for goal in agent.go_to.iter_mut().chain(agent.patrol.iter_mut().flatten()) {
            if let Goal::Point(point) = goal {
                *point = rotate(*point);
            }
        }
    }
}

/// Creates the Y-up world of a scene, and the world of its conversion to Z-up.
fn create_worlds(objects: &str, tables: &str) -> [World; 2] {
    let original = SceneDesc::parse(&format!("object = [{objects}]\n{tables}"), "x.toml").unwrap();
    let mut desc = SceneDesc { up: Some(UpAxis::Z), ..original.clone() };
    desc.objects.iter_mut().for_each(convert_object);
    for light in &mut desc.lights {
        (light.position, light.direction) = (light.position.map(rotate), light.direction.map(rotate));
    }
    for water in &mut desc.waters {
        (water.position, water.current) = (water.position.map(rotate), water.current.map(rotate));
        water.size = rotate(water.size).abs();
    }
    desc.links.iter_mut().for_each(|link| (link.from, link.to) = (rotate(link.from), rotate(link.to)));
    desc.regions.iter_mut().flat_map(|region| region.outline.iter_mut().flatten()).for_each(|point| point.y *= -1.0);
    [original, desc].map(|desc| World::new(&Scene::from_desc(&desc).unwrap()))
}

/// Steps both worlds with `input`, and compares all objects and projectiles. `tolerance` is in meters.
#[track_caller]
fn assert_same_motion([y_up, z_up]: &mut [World; 2], input: Input, step_count: usize, tolerance: f64) {
    let click = input.click.map(|ray| Ray::new(rotate_f32(ray.origin), rotate_f32(ray.direction)));
    for _ in 0..step_count {
        y_up.step(&input);
        z_up.step(&Input { click, ..input });
    }
    for id in y_up.objects() {
        let [expected, actual] = [&*y_up, &*z_up].map(|world| world.object(id).unwrap());
        for point in [DVec3::ZERO, 0.3 * DVec3::Y, 0.3 * DVec3::Z] {
            let expected = rotate(expected.world_from_object().transform_point3(point));
            let actual = actual.world_from_object().transform_point3(rotate(point));
            assert!(expected.distance(actual) < tolerance, "{id}: expected {expected}, got {actual}");
        }
        assert!(f64::from(rotate_f32(expected.velocity()).distance(actual.velocity())) < 10.0 * tolerance, "{id}");
    }
    assert_eq!(y_up.state().launched().count(), z_up.state().launched().count());
    for (expected, actual) in y_up.state().launched().zip(z_up.state().launched()) {
        assert!(f64::from(rotate_f32(expected.position).distance(actual.position)) < tolerance);
    }
}

#[test]
fn z_up_image_matches_rotated_y_up() {
    let objects = "{ shape = 'box', size = [1, 2, 0.5], position = [-2, 1, 0], rotation = [0, 30, 0], color = 'red' },
        { shape = 'cone', length = 2, position = [0, 1, 0], material = { checker = ['white', 'blue'] } },
        { shape = 'capsule', position = [2, 1, 0], material = { metallic = 1, roughness = 0.1 } },
        { shape = 'torus', position = [0, 0.2, 2] }, { shape = 'cylinder', position = [2, 0.5, 2] },
        { shape = 'plane', size = [1, 2], position = [-2, 0.5, 2], material = { checker = ['white', 'green'] } }";
    let tables = "water = [{ size = [1, 0.5, 2], position = [3.5, 0.25, 0] }]
        light = [{ type = 'directional', intensity = 1 }]
        [render]\nenvironment = 'sky'\nenvironment_rotation = 70\nbackground = 'environment'
        grid = 'on'\nground_shadow = 'on'";
    let camera = Camera::looking_at(vec3(3.0, 4.0, 7.0), Vec3::Y);
    let rotation = Quat::from_rotation_x(FRAC_PI_2) * camera.rotation;
    let cameras = [camera, Camera { position: rotate_f32(camera.position), rotation, ..camera }];
    let frames = create_worlds(objects, tables).into_iter().zip(cameras).map(|(mut world, camera)| {
        let mut frame = Frame::new(320, 200).unwrap();
        world.set_camera(Some(camera));
        Renderer::new().render(&world.view(), &mut frame);
        frame.pixels().as_flattened().to_vec()
    });
    let frames = Vec::from_iter(frames);
    let mismatch_count = frames[0].iter().zip(&frames[1]).filter(|(a, b)| a.abs_diff(**b) > 8).count();
    assert!(mismatch_count < frames[0].len() / 200, "{mismatch_count} channels differ");
}

#[test]
fn z_up_bodies_rest_at_their_half_heights() {
    let objects = "{ scale = [-1, 1, 1], body = { type = 'static', collider = 'plane' } },
        { shape = 'box', size = [1, 0.4, 2], position = [0, 1, 0], body = {} },
        { shape = 'cylinder', length = 0.6, scale = [2, 1, 2], position = [3, 1, 0], body = {} },
        { shape = 'capsule', position = [6, 1.5, 0], body = { lock = 'spin' } },
        { shape = 'torus', tube_radius = 0.1, position = [9, 1, 0], body = {} },
        { shape = 'cone', length = 0.8, position = [12, 1, 0], body = {} },
        { shape = 'box', size = [1, 3, 1], position = [15, 2, 0], body = { collider = 'capsule', lock = 'spin' } },
        { shape = 'box', size = [2, 0.5, 2], position = [18, 1, 0], body = { collider = 'cylinder' } }";
    let [_, mut world] = create_worlds(objects, "");
    (0..120).for_each(|_| world.step(&Input::default()));
    let heights = Vec::from_iter(world.state().movers().map(|object| object.position.z));
    let expected = [0.2, 0.3, 1.0, 0.1, 0.4, 1.5, 0.25];
    assert!(heights.len() == 7 && heights.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02), "{heights:?}");
}

#[test]
fn z_up_agents_match_rotated_y_up() {
    let objects = format!(
        "{FLOOR}, {{ shape = 'box', size = [6, 2, 1], position = [0, 1, -2] }},
        {{ name = 'goal', shape = 'box', position = [1, 0.5, -8] }},
        {{ shape = 'box', size = [3, 2, 0.4], position = [4.5, 1, -2], door = {{ times = [1] }} }},
        {{ name = 'a', shape = 'capsule', position = [1, 1, 2], rotation = [0, 40, 0], agent = {{ go_to = 'goal' }} }},
        {{ shape = 'capsule', position = [-1, 1, 6], agent = {{ chase = 'a' }} }},
        {{ shape = 'capsule', position = [9, 1, 9], agent = {{}}, controller = {{ type = 'send' }} }},
        {{ shape = 'cone', position = [-9, 0.5, 6], agent = {{ count = 3, area = [3, 4], go_to = [-9, 0, -9] }} }}"
    );
    let tables = "region = [{ cost = 9, outline = [[-11, 0], [-8, 0], [-8, 2], [-11, 2]] }]
        water = [{ size = [2, 1, 2], position = [9, 0, 6] }]
        link = [{ from = [-6, 0, 1], to = [-8, 0, -7], cost = 1 }]";
    let mut worlds = create_worlds(&objects, tables);
    let click = Some(Ray::new(vec3(8.0, 5.0, 3.0), vec3(0.1, -1.0, -0.2)));
    assert_same_motion(&mut worlds, Input { click, ..Input::default() }, 1, 1e-3);
    assert_same_motion(&mut worlds, Input::default(), 240, 1e-2);

    let world = &mut worlds[1];
    let (agent, goal) = (world.find_object("a").unwrap(), dvec3(7.0, 5.0, 0.0));
    assert!(world.chase_point(agent, DVec3::NAN).is_err());
    assert!(world.set_agent_task(world.find_object("goal").unwrap(), Task::Stand).is_err());
    world.set_agent_task(agent, Task::GoTo(goal)).unwrap();
    (0..600).for_each(|_| world.step(&Input::default()));
    assert!(world.object(agent).unwrap().transform().position.distance(goal + DVec3::Z) < 0.5);
}

#[test]
fn z_up_controllers_match_rotated_y_up() {
    let controllers = [
        "shape = 'capsule', controller = { type = 'walker', camera = 'first-person' }, launcher = {}, swing = {}",
        "shape = 'capsule', controller = { type = 'walker', camera = 'following' }",
        "shape = 'box', size = [1, 2, 3], controller = { type = 'car', speed = 3, camera = 'top-down' }",
        "shape = 'box', size = [1, 0.5, 3], controller = { type = 'ship', camera = 'first-person' }, launcher = {}",
        "shape = 'box', size = [2, 0.5, 1], controller = { type = 'paddle', camera = 'top-down' }",
        "shape = 'box', size = [2, 0.5, 1], controller = { type = 'flipper', side = 'left', camera = 'following' }",
    ];
    for controller in controllers {
        println!("{controller}");
        let objects = format!("{FLOOR}, {{ position = [1, 1.01, 2], rotation = [0, 20, 0], {controller} }}");
        let mut worlds = create_worlds(&objects, "water = [{ size = [20, 3, 4], position = [0, 1, -3], drag = 0 }]");
        let input = Input { movement: vec2(0.3, 1.0), look: vec2(0.004, 0.003), fire: true, ..Input::default() };
        assert_same_motion(&mut worlds, input, 30, 0.02);
        assert_same_motion(&mut worlds, Input { jump: true, left_flipper: true, ..input }, 30, 0.02);
        let [expected, actual] = worlds.each_ref().map(|world| world.view().camera);
        assert!(rotate_f32(expected.position).distance(actual.position) < 0.02);
        assert!((Quat::from_rotation_x(FRAC_PI_2) * expected.rotation).angle_between(actual.rotation) < 0.01);
    }
}

#[test]
fn z_up_path_command_reports_world_points() {
    let fixture = CliFixture::new();
    fixture.write_file(
        "level.toml",
        "up = 'z'\nobject = [{ shape = 'plane', size = [4, 10], position = [0, 5, 2] },
            { name = 'flag', position = [0, 9, 2] }]",
    );
    let output = fixture.run_command("path level.toml --from 0,1 --to flag --json");
    let report: serde_json::Value = serde_json::from_str(&output).unwrap();
    let points: Vec<[f64; 3]> = serde_json::from_value(report["points"].clone()).unwrap();
    assert!(DVec3::from(points[0]).distance(dvec3(0.0, 1.0, 2.0)) < 0.01, "{output}");
    assert!(DVec3::from(points[points.len() - 1]).distance(dvec3(0.0, 9.0, 2.0)) < 0.01, "{output}");
}
