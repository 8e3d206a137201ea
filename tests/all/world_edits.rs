//! Editing a running world: spawning, removing, moving, snapshots and rejected edits.

use alberti::math::{Color, DQuat, DVec3, Ray, Vec3, dvec3, vec3};
use alberti::model::Shape;
use alberti::physics::{BodyKind, Filter};
use alberti::render::{Frame, LightKind, Renderer};
use alberti::scene::desc::{AgentDesc, BodyDesc, EmitterDesc, JointDesc, JointKind, LightDesc, ObjectDesc};
use alberti::scene::{ObjectId, Scene, SceneDesc, Transform};
use alberti::world::{ClipOptions, EditError, Input, World};

fn create_box(position: DVec3, size: Vec3, kind: Option<BodyKind>) -> ObjectDesc {
    ObjectDesc {
        position: Some(position),
        body: kind.map(BodyDesc::new),
        ..ObjectDesc::from_shape(Shape::Box { size })
    }
}

fn create_cube(position: DVec3, kind: BodyKind) -> ObjectDesc {
    create_box(position, Vec3::ONE, Some(kind))
}

/// A world with a floor whose top is at y = 0.
fn create_world() -> World {
    let mut world = World::default();
    world.spawn(&create_box(dvec3(0.0, -0.5, 0.0), vec3(20.0, 1.0, 20.0), Some(BodyKind::Static))).unwrap();
    world
}

fn run_steps(world: &mut World, step_count: usize) {
    (0..step_count).for_each(|_| world.step(&Input::default()));
}

fn get_position(world: &World, object: ObjectId) -> DVec3 {
    world.object(object).unwrap().world_from_object().translation
}

fn render_frame(world: &World) -> Frame {
    let mut frame = Frame::new(64, 48).unwrap();
    Renderer::new().render(&world.view(), &mut frame);
    frame
}

/// The height of the highest collider at `x` on the X axis.
fn measure_height(world: &World, x: f32) -> f32 {
    let ray = Ray::new(vec3(x, 10.0, 0.0), Vec3::NEG_Y);
    10.0 - world.simulation().cast_ray(ray, 100.0, Filter::default()).unwrap().distance
}

#[track_caller]
fn assert_near(actual: DVec3, expected: DVec3, tolerance: f64) {
    assert!(actual.distance(expected) < tolerance, "expected {expected}, got {actual}");
}

#[test]
fn spawned_body_rests_on_another_and_falls_when_that_is_removed() {
    let mut world = create_world();
    let support = world.spawn(&create_cube(dvec3(0.0, 0.5, 0.0), BodyKind::Static)).unwrap();
    let cube = world.spawn(&create_cube(dvec3(0.0, 1.6, 0.0), BodyKind::Dynamic)).unwrap();
    assert_eq!([support, cube].map(ObjectId::instance_id), [2, 3]);
    run_steps(&mut world, 180);
    assert_near(get_position(&world, cube), dvec3(0.0, 1.5, 0.0), 0.02);
    world.remove(support).unwrap();
    run_steps(&mut world, 120);
    assert_near(get_position(&world, cube), dvec3(0.0, 0.5, 0.0), 0.05);
    assert_near(world.object(cube).unwrap().instances()[0].world_from_object.translation.into(), DVec3::Y * 0.5, 0.05);
    assert_eq!(world.find_object_by_body(world.object(cube).unwrap().body().unwrap()), Some(cube));
}

#[test]
fn id_is_stale_after_its_slot_is_reused() {
    let mut world = World::default();
    let first = world.spawn(&ObjectDesc::default()).unwrap();
    world.remove(first).unwrap();
    let second = world.spawn(&ObjectDesc::default()).unwrap();
    let results = [
        world.remove(first),
        world.set_visible(first, false),
        world.set_color(first, None),
        world.set_parent(second, Some(first)),
        world.set_transform(first, Transform::default()),
        world.stop_clip(first, 0.0),
        world.spawn(&ObjectDesc { parent: Some(first.into()), ..ObjectDesc::default() }).map(drop),
        world.add_light(&LightDesc { parent: Some(first.into()), ..LightDesc::default() }).map(drop),
    ];
    assert!(
        results.iter().all(|result| matches!(result, Err(EditError::StaleObject(id)) if *id == first)),
        "{results:?}"
    );
    assert_eq!(world.objects(), [second]);
}

#[test]
fn rejected_edits_leave_the_world_unchanged() {
    let mut world = create_world();
    let parent = world.spawn(&create_cube(dvec3(0.0, 2.0, 0.0), BodyKind::Dynamic)).unwrap();
    let child =
        world.spawn(&ObjectDesc { parent: Some(parent.into()), ..create_box(DVec3::X, Vec3::ONE, None) }).unwrap();
    run_steps(&mut world, 10);
    let mut untouched = world.clone();

    let valid = create_cube(DVec3::Y * 5.0, BodyKind::Dynamic);
    let bodiless_group = ObjectDesc { body: Some(BodyDesc::default()), ..ObjectDesc::default() };
    let error = world.spawn_all(&[valid.clone(), bodiless_group]).unwrap_err();
    assert!(matches!(&error, EditError::InvalidValue(error) if error.path().starts_with("object[1].body")), "{error}");
    let error = world.spawn(&ObjectDesc { position: Some(DVec3::NAN), ..valid.clone() }).unwrap_err();
    assert!(matches!(&error, EditError::InvalidValue(error) if error.path() == "position"), "{error}");
    assert!(matches!(world.set_parent(parent, Some(child)), Err(EditError::ParentCycle { .. })));
    assert!(matches!(
        world.set_poses(&[parent], &[], &[]),
        Err(EditError::LengthMismatch { expected: 1, actual: 0, .. })
    ));
    for transform in [
        Transform { scale: DVec3::splat(1e12), ..Transform::default() },
        Transform { scale: DVec3::ZERO, ..Transform::default() },
        Transform { rotation: DQuat::from_xyzw(0.0, 0.0, 0.0, 0.0), ..Transform::default() },
        Transform::from_position(DVec3::INFINITY),
    ] {
        let result = world.set_transforms(&[child, parent], &[Transform::default(), transform]);
        assert!(matches!(result, Err(EditError::InvalidValue(_))), "{transform:?}");
    }
    assert!(world.set_material(child, Some(&"absent".into())).is_err());
    assert!(world.play_clip(child, 0, ClipOptions::default()).is_err());

    assert_eq!(world.spawn(&valid).unwrap().instance_id(), untouched.spawn(&valid).unwrap().instance_id());
    [&mut world, &mut untouched].into_iter().for_each(|world| run_steps(world, 60));
    assert_eq!(world.hash(), untouched.hash());
    assert_eq!(render_frame(&world), render_frame(&untouched));
}

#[test]
fn collider_follows_the_parts_and_the_scale_of_its_body() {
    let mut world = create_world();
    let body = world.spawn(&create_cube(dvec3(0.0, 0.5, 0.0), BodyKind::Static)).unwrap();
    let part = ObjectDesc { parent: Some(body.into()), ..create_box(dvec3(2.0, 1.0, 0.0), Vec3::ONE, None) };
    let part = world.spawn(&part).unwrap();
    let measure_heights = |world: &World| [0.0, 2.0, 4.0].map(|x| (measure_height(world, x) * 100.0).round() / 100.0);
    assert_eq!(measure_heights(&world), [1.0, 2.0, 0.0]);
    world.set_transform(body, Transform { scale: DVec3::splat(2.0), ..Transform::from_position(DVec3::Y) }).unwrap();
    assert_eq!(measure_heights(&world), [2.0, 0.0, 4.0]);
    world.set_transform(part, Transform::from_position(DVec3::X)).unwrap();
    assert_eq!(measure_heights(&world), [2.0, 2.0, 0.0]);
    world.remove(part).unwrap();
    assert_eq!(measure_heights(&world), [2.0, 0.0, 0.0]);
}

#[test]
fn lights_joints_and_emitters_follow_their_object_and_are_removed_with_it() {
    let mut world = create_world();
    let bob = world.spawn(&create_cube(dvec3(2.0, 5.0, 0.0), BodyKind::Dynamic)).unwrap();
    let anchor = dvec3(0.0, 5.0, 0.0);
    let joint =
        JointDesc { kind: JointKind::Ball, bodies: vec![bob.into()], anchor: Some(anchor), ..Default::default() };
    let joint = world.add_joint(&joint).unwrap();
    let light = world.add_light(&LightDesc { parent: Some(bob.into()), ..LightDesc::point(DVec3::ZERO) }).unwrap();
    let emitter = world.add_emitter(&EmitterDesc { parent: Some(bob.into()), ..EmitterDesc::default() }).unwrap();
    run_steps(&mut world, 30);
    let position = get_position(&world, bob);
    assert!((position.distance(anchor) - 2.0).abs() < 0.01 && position.y < 4.5, "{position}");
    let LightKind::Point { position: light_position, .. } = world.view().lights[0].kind else {
        panic!("a point light")
    };
    assert_near(light_position.into(), position, 1e-5);
    assert_near(world.state().particles()[0].emitter().position.into(), position, 0.01);
    assert_eq!(world.view().instances.len(), 3);

    world.remove(bob).unwrap();
    assert!(matches!(world.remove_joint(joint), Err(EditError::StaleJoint(_))));
    assert!(matches!(world.remove_light(light), Err(EditError::StaleLight(_))));
    assert!(matches!(world.remove_emitter(emitter), Err(EditError::StaleEmitter(_))));
    assert_eq!(world.view().instances.len(), world.instances().len());
}

#[test]
fn spawned_agents_use_the_edited_level() {
    let mut world = create_world();
    let create_agent = |z: f64| ObjectDesc {
        agent: Some(Box::new(AgentDesc { go_to: Some([6.0, 0.0, z].into()), speed: Some(4.0), ..Default::default() })),
        ..create_box(dvec3(-6.0, 0.5, z), Vec3::splat(1.0), None)
    };
    let [removed, agent] = [5.0, 0.0].map(|z| world.spawn(&create_agent(z)).unwrap());
    let wall = world.spawn(&create_box(dvec3(0.0, 1.5, 0.0), vec3(1.0, 3.0, 8.0), None)).unwrap();
    world.remove(removed).unwrap();
    assert_eq!(world.object(agent).unwrap().agent_index(), Some(0));
    let measure_detour = |world: &mut World| {
        world.set_transform(agent, Transform::from_position([-6.0, 0.5, 0.0])).unwrap();
        let offsets = (0..360).map(|_| {
            run_steps(world, 1);
            get_position(world, agent).z.abs()
        });
        let detour = offsets.fold(0.0, f64::max);
        assert_near(get_position(world, agent), dvec3(6.0, 0.5, 0.0), 0.2);
        detour
    };
    assert!(measure_detour(&mut world) > 4.3);
    world.remove(wall).unwrap();
    assert!(measure_detour(&mut world) < 0.1);
}

#[test]
fn restored_state_continues_with_the_same_bits_and_ids() {
    let mut world = World::new(&Scene::load("tower").unwrap());
    run_steps(&mut world, 20);
    let snapshot = world.save_state();
    let continue_run = |world: &mut World| {
        let cube = world.spawn(&create_cube(dvec3(0.2, 3.0, 0.1), BodyKind::Dynamic)).unwrap();
        world.set_color(cube, Some(Color::rgb(255, 0, 0))).unwrap();
        run_steps(world, 20);
        (cube, world.time(), world.hash(), render_frame(world))
    };
    let expected = continue_run(&mut world);
    world.remove(world.objects()[1]).unwrap();
    world.restore_state(&snapshot);
    assert_eq!(continue_run(&mut world), expected);
}

#[test]
fn ground_shadow_follows_edits_without_a_step() {
    let create_desc = |xs: &[f64]| SceneDesc {
        objects: xs.iter().map(|&x| create_box(DVec3::X * x, Vec3::ONE, None)).collect(),
        ..SceneDesc::default()
    };
    let mut world = World::new(&Scene::from_desc(&create_desc(&[-3.0, 3.0, 0.0])).unwrap());
    world.remove(world.objects()[2]).unwrap();
    let expected = render_frame(&World::new(&Scene::from_desc(&create_desc(&[-3.0, 3.0])).unwrap()));
    assert_eq!(render_frame(&world), expected);
    run_steps(&mut world, 1);
    assert_eq!(render_frame(&world), expected);
}

#[test]
fn clip_starts_now_and_stops_at_the_rest_pose() {
    let mut world = World::default();
    let desc = ObjectDesc { node_ids: Some(true), ..ObjectDesc::from_model("scenes/models/character.gltf") };
    let character = world.spawn(&desc).unwrap();
    let get_transforms = |world: &World| Vec::from_iter(world.instances().iter().map(|i| i.world_from_object));
    let (rest_transforms, mut late_world) = (get_transforms(&world), world.clone());
    run_steps(&mut late_world, 30);
    for world in [&mut world, &mut late_world] {
        world.play_clip(character, "walk", ClipOptions::default()).unwrap();
        run_steps(world, 15);
    }
    assert_ne!(get_transforms(&world), rest_transforms);
    assert_eq!(get_transforms(&world), get_transforms(&late_world));
    world.stop_clip(character, 0.2).unwrap();
    run_steps(&mut world, 6);
    assert_ne!(get_transforms(&world), rest_transforms);
    run_steps(&mut world, 7);
    assert_eq!(get_transforms(&world), rest_transforms);

    let segment_count = world.segments().count() as u32;
    assert!(segment_count > 5 && world.find_segment(segment_count).unwrap().object.id() == character);
    assert_eq!(world.spawn(&ObjectDesc::default()).unwrap().instance_id(), segment_count + 1);
}

#[test]
fn instance_list_stays_bounded_under_spawns_and_removals() {
    let mut world = create_world();
    for _ in 0..1000 {
        let cube = world.spawn(&create_cube(DVec3::Y, BodyKind::Dynamic)).unwrap();
        world.remove(cube).unwrap();
    }
    assert!(world.instances().len() <= 3, "{} instances", world.instances().len());
}
