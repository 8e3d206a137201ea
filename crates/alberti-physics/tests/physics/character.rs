//! The character controller.

use alberti_core::math::{Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{
    Body, BodyId, Character, CharacterInput, CharacterSettings, Collider, EventKind, Filter, Joint, JointKind,
    Settings, Simulation,
};

use crate::support::{G, assert_near, dynamic_cube, dynamic_sphere, random_rotation, static_box, static_terrain};

/// The height of the center of a default character above its feet.
const HALF_HEIGHT: f32 = 0.9;
/// The speed of a jump of 1 m.
const JUMP_SPEED: f32 = 4.43;

struct Fixture {
    simulation: Simulation,
    character: Character,
    ids: Vec<BodyId>,
}

impl Fixture {
    fn new(bodies: impl IntoIterator<Item = Body>, feet: Vec3) -> Self {
        let mut simulation = Simulation::default();
        let ids = bodies.into_iter().map(|body| simulation.add(body).unwrap()).collect();
        let body = Body::kinematic(Collider::capsule(0.3, 1.2)).at(feet + Vec3::Y * HALF_HEIGHT);
        let character = Character::new(simulation.add(body).unwrap(), CharacterSettings::default()).unwrap();
        Self { simulation, character, ids }
    }

    fn on_floor(bodies: impl IntoIterator<Item = Body>, feet: Vec3) -> Self {
        Self::new(bodies.into_iter().chain([static_box(vec3(200.0, 1.0, 200.0), Vec3::Y * -0.5)]), feet)
    }

    fn get_feet(&self) -> Vec3 {
        self.simulation[self.character.body()].position() - Vec3::Y * HALF_HEIGHT
    }

    fn step(&mut self, velocity: Vec3, jump_speed: f32) -> Vec3 {
        let input = CharacterInput { velocity, jump_speed, ..CharacterInput::default() };
        assert!(self.character.step(&mut self.simulation, &input));
        self.simulation.step();
        self.get_feet()
    }

    fn walk(&mut self, velocity: Vec3, step_count: usize) -> Vec3 {
        (0..step_count).fold(self.get_feet(), |_, _| self.step(velocity, 0.0))
    }

    /// Whether the cylinder, shrunk by `margin`, overlaps another body.
    fn is_inside_solid(&self, margin: f32) -> bool {
        let (shape, body) = (Collider::cylinder(0.3 - margin, 1.8 - 2.0 * margin), self.character.body());
        !self
            .simulation
            .overlapping(&shape, self.simulation[body].position().into(), Filter::excluding(body))
            .is_empty()
    }
}

fn rotate_body(body: Body, rotation: Quat) -> Body {
    Body { rotation: rotation * body.rotation, position: rotation * body.position, ..body }
}

fn kinematic_box(size: Vec3, position: Vec3, velocity: Vec3) -> Body {
    Body::kinematic(Collider::cuboid(size)).at(position).moving(velocity)
}

fn static_mesh_box(size: Vec3, position: Vec3) -> Body {
    let faces = [Vec3::X, Vec3::Y, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y, Vec3::NEG_Z].into_iter().flat_map(|normal| {
        let right = vec3(normal.y, normal.z, normal.x);
        let up = normal.cross(right);
        let [a, b, c, d] = [right + up, up - right, -right - up, right - up].map(|v| (normal + v) * size * 0.5);
        [[a, b, c], [a, c, d]]
    });
    Body::fixed(Collider::mesh(faces).unwrap()).at(position)
}

#[test]
fn character_passes_openings_that_it_fits() {
    for create_box in [static_box, static_mesh_box] {
        for (threshold, speed) in [(0.0, 4.0), (0.15, 4.0), (0.39, 4.0), (0.2, 0.2)] {
            for (width, height, fits) in [(0.6, 1.8, true), (0.7, 2.0, true), (0.58, 2.0, false), (0.7, 1.78, false)] {
                let bodies = [
                    create_box(vec3(9.0, 1.0, 0.3), vec3(0.0, threshold - 0.5, -1.0)),
                    create_box(vec3(9.0, 1.0, 0.3), vec3(0.0, threshold + height + 0.5, -1.0)),
                    create_box(vec3(1.0, 9.0, 0.3), vec3(0.5 * width + 0.5, 0.0, -1.0)),
                    create_box(vec3(1.0, 9.0, 0.3), vec3(-0.5 * width - 0.5, 0.0, -1.0)),
                ];
                let feet = Fixture::on_floor(bodies, Vec3::ZERO).walk(Vec3::NEG_Z * speed, (120.0 / speed) as usize);
                assert_eq!(feet.z < -1.9, fits, "{threshold} {speed} {width} {height}: {feet}");
            }
        }
    }
}

#[test]
fn character_passes_sloped_tunnel_in_both_directions() {
    let (sine, cosine) = libm::sincosf(0.5);
    let clearance = 1.8 * cosine + 0.6 * sine + 0.01;
    let bodies = [(40.0, -0.5), (2.0, clearance + 0.5)]
        .map(|(length, y)| rotate_body(static_box(vec3(9.0, 1.0, length), Vec3::Y * y), Quat::from_rotation_x(0.5)));
    let mut fixture = Fixture::new(bodies, vec3(0.0, -2.0, 4.0));
    assert_near(fixture.walk(Vec3::NEG_Z * 4.0, 120).z, -4.0, 0.05);
    assert!(fixture.walk(Vec3::Z * 4.0, 140).z > 4.0);
}

#[test]
fn character_neither_climbs_nor_sticks_in_corners() {
    for degrees in [10.0_f32, 30.0, 60.0, 90.0, 120.0, 170.0] {
        let walls = [-1.0, 1.0].map(|side| {
            let wall = static_box(vec3(0.2, 20.0, 30.0), vec3(0.1 * side, 0.0, 14.0));
            rotate_body(wall, Quat::from_rotation_y(side * 0.5 * degrees.to_radians()))
        });
        let mut fixture = Fixture::on_floor(walls, Vec3::Z * 5.0);
        for _ in 0..200 {
            assert!(fixture.step(vec3(0.1, 0.0, -4.0), JUMP_SPEED).y < 1.01, "{degrees}");
        }
        let feet = fixture.walk(vec3(0.1, 0.0, -4.0), 70);
        assert_near(feet.y, 0.0, 1e-3);
        assert_near(feet.z, 0.3 / libm::sinf(0.5 * degrees.to_radians()), 0.04);
        assert_near(fixture.walk(Vec3::Z * 4.0, 15).z, feet.z + 1.0, 0.01);
    }
}

#[test]
fn character_stands_in_crease_of_steep_slopes() {
    let slopes = [-1.1, 1.1].map(|angle| rotate_body(Body::fixed(Collider::plane()), Quat::from_rotation_z(angle)));
    let mut fixture = Fixture::new(slopes, vec3(0.2, 2.0, 0.0));
    let feet = fixture.walk(Vec3::ZERO, 90);
    assert_near(feet.y, 0.3 * libm::tanf(1.1), 0.02);
    assert!(fixture.character.ground().is_some());
    assert_near(fixture.walk(Vec3::Z, 60).z, 1.0, 0.01);
}

#[test]
fn character_is_pushed_out_of_initial_overlap() {
    let floors = [
        Body::fixed(Collider::plane()),
        static_terrain(20, 0.1, |_, _| 0.0),
        static_terrain(1, 20.0, |_, _| 0.0),
        static_box(vec3(9.0, 0.02, 9.0), Vec3::Y * -0.01),
        static_mesh_box(vec3(9.0, 0.2, 9.0), Vec3::Y * -0.1),
    ];
    for (index, floor) in floors.into_iter().enumerate() {
        for depth in [0.1, 0.9, 1.2] {
            let feet = Fixture::new([floor.clone()], Vec3::Y * -depth).walk(Vec3::ZERO, 40);
            assert!(feet.length() < 0.01, "floor {index} at depth {depth}: {feet}");
        }
    }
    let walls = [
        vec![static_box(vec3(9.0, 3.0, 9.0), Vec3::Y * 1.5)],
        vec![static_mesh_box(vec3(0.1, 3.0, 9.0), Vec3::Y * 1.5)],
        [-0.6, 0.6].map(|x| static_box(vec3(1.0, 3.0, 2.0), vec3(x, 1.5, 0.0))).to_vec(),
    ];
    for bodies in walls {
        let mut fixture = Fixture::on_floor(bodies, Vec3::ZERO);
        let feet = fixture.walk(Vec3::ZERO, 60);
        assert!(feet.y > -0.01 && !fixture.is_inside_solid(0.01) && fixture.character.ground().is_some(), "{feet}");
    }
}

#[test]
fn character_keeps_platform_velocity_and_radius() {
    for velocity in [vec3(3.0, 0.0, 0.0), vec3(0.0, -6.0, 1.0), vec3(1.0, 5.0, 0.0)] {
        let mut fixture = Fixture::new([kinematic_box(vec3(3.0, 0.2, 3.0), Vec3::Y * -0.1, velocity)], Vec3::ZERO);
        let step_and_get_offset = |fixture: &mut Fixture, jump_speed: f32| {
            fixture.simulation.set_velocity(fixture.ids[0], velocity);
            fixture.step(Vec3::ZERO, jump_speed) - fixture.simulation[fixture.ids[0]].position() - Vec3::Y * 0.1
        };
        fixture.simulation.set_velocity(fixture.ids[0], Vec3::ZERO);
        fixture.walk(Vec3::ZERO, 2);
        let offsets = [0.0; 9].into_iter().chain([JUMP_SPEED]).chain([0.0; 70]);
        let offsets = Vec::from_iter(offsets.map(|jump_speed| step_and_get_offset(&mut fixture, jump_speed)));
        assert_near(offsets.iter().fold(0.0, |height, offset| offset.y.max(height)), 1.0, 0.01);
        assert!(offsets[8].length() < 1e-3 && offsets[79].length() < 0.01, "{velocity}: {}", offsets[79]);
    }
    let turntable = Body { spin: Vec3::Y * 2.0, ..kinematic_box(vec3(8.0, 0.2, 8.0), Vec3::Y * -0.1, Vec3::ZERO) };
    assert_near(Fixture::new([turntable], Vec3::X * 2.0).walk(Vec3::ZERO, 1200).length(), 2.0, 0.002);
}

#[test]
fn character_is_pushed_by_walls_and_crushed() {
    for speed in [1.0, 60.0] {
        let wall = kinematic_box(vec3(0.1, 3.0, 9.0), vec3(-1.0, 1.5, 0.0), Vec3::X * speed);
        let mut fixture = Fixture::on_floor([wall], Vec3::ZERO);
        assert_near(fixture.walk(Vec3::ZERO, (180.0 / speed) as usize).x, 2.35, 0.01);
        assert!(!fixture.character.is_crushed());
    }
    let slab = vec3(9.0, 0.2, 9.0);
    let presses = [
        vec![kinematic_box(slab, Vec3::Y * 2.2, Vec3::NEG_Y)],
        vec![kinematic_box(slab, Vec3::Y * -0.09, Vec3::Y), static_box(slab, Vec3::Y * 2.2)],
        vec![
            kinematic_box(vec3(0.2, 9.0, 9.0), Vec3::X * -0.5, Vec3::X),
            static_mesh_box(vec3(0.01, 9.0, 9.0), Vec3::X * 0.5),
        ],
    ];
    for (index, bodies) in presses.into_iter().enumerate() {
        let (mut fixture, mut crushed_count) = (Fixture::on_floor(bodies, Vec3::Y * 0.01), 0);
        for step in 0..150 {
            let feet = fixture.step(Vec3::ZERO, 0.0);
            let floor_height = if index == 1 { step as f32 / 60.0 } else { 0.0 };
            assert!(feet.y > floor_height - 0.01 && feet.x < 0.21, "press {index} at step {step}: {feet}");
            crushed_count += usize::from(fixture.character.is_crushed());
        }
        assert!(crushed_count > 10, "press {index}: {crushed_count}");
    }
}

#[test]
fn character_pushes_light_bodies_and_rests_on_them() {
    for body in [dynamic_sphere(0.15), dynamic_cube(0.3)] {
        let mut fixture = Fixture::on_floor([Body { mass: Some(0.4), ..body }.at(vec3(0.0, 0.15, -1.0))], Vec3::ZERO);
        for _ in 0..60 {
            assert!(fixture.step(Vec3::NEG_Z * 4.0, 0.0).y < 0.01);
        }
        assert!(fixture.simulation[fixture.ids[0]].position().z < -4.0);
    }
    for (mass, x) in [(0.05, 0.0), (1.0, 0.35), (30.0, 0.2)] {
        let body = Body { mass: Some(mass), ..dynamic_cube(0.5) }.at(Vec3::Y * 0.25);
        let mut fixture = Fixture::on_floor([body], vec3(x, 1.0, 0.0));
        let feet = fixture.walk(Vec3::ZERO, 300);
        assert!(feet.distance(vec3(x, 0.5, 0.0)) < 0.03, "{mass}: {feet}");
    }
}

#[test]
fn character_weight_balances_seesaw() {
    // The counterweight is a force at the other end of the plank.
    for (counterweight_mass, expected_sign) in [(0.0, -1.0), (65.0, -1.0), (95.0, 1.0)] {
        let plank = Body { mass: Some(15.0), ..Body::dynamic(Collider::cuboid(vec3(5.0, 0.1, 1.0))) }.at(Vec3::Y);
        let mut fixture = Fixture::on_floor([plank], vec3(2.0, 1.055, 0.0));
        let id = fixture.ids[0];
        let hinge = Joint::new(JointKind::Hinge { axis: Vec3::Z }, id, None, Vec3::Y);
        fixture.simulation.add_joint(hinge).unwrap();
        for _ in 0..180 {
            fixture.simulation.push(id, Vec3::ZERO, Vec3::Z * (2.0 * counterweight_mass * G));
            fixture.step(Vec3::ZERO, 0.0);
        }
        let feet = fixture.get_feet();
        assert!((feet.y - 1.05) * expected_sign > 0.5, "{counterweight_mass}: {feet}");
        assert_eq!(fixture.character.ground().map(|ground| ground.body), Some(id));
    }
}

#[test]
fn character_reports_one_contact_while_pushing() {
    let mut fixture =
        Fixture::on_floor([Body { mass: Some(15.0), ..dynamic_cube(0.8) }.at(vec3(0.0, 0.4, -1.0))], Vec3::ZERO);
    let mut events = Vec::new();
    for step in 0..90 {
        fixture.step(Vec3::Z * if step < 60 { -4.0 } else { 4.0 }, 0.0);
        let body = fixture.character.body();
        events.extend(fixture.simulation.events().iter().filter_map(|event| Some((event.kind, event.other(body)?))));
    }
    let [crate_id, floor] = fixture.ids[..] else { unreachable!() };
    assert_eq!(events, [(EventKind::Began, floor), (EventKind::Began, crate_id), (EventKind::Ended, crate_id)]);
}

#[test]
fn character_climbs_stair_along_any_up_axis() {
    let rotation = random_rotation(&mut Rng::new(3));
    let up = rotation * Vec3::Y;
    let mut simulation = Simulation::new(Settings { gravity: up * -G, ..Settings::default() }).unwrap();
    for body in [Body::fixed(Collider::plane()), static_box(vec3(4.0, 0.6, 4.0), Vec3::X * 3.0)] {
        simulation.add(rotate_body(body, rotation)).unwrap();
    }
    let body = simulation.add(Body::kinematic(Collider::sphere(0.3)).at(up)).unwrap();
    let mut character = Character::new(body, CharacterSettings { up, ..CharacterSettings::default() }).unwrap();
    for _ in 0..60 {
        character.step(&mut simulation, &CharacterInput { velocity: rotation * Vec3::X * 3.0, ..Default::default() });
        simulation.step();
    }
    assert!(simulation[body].position().distance(rotation * vec3(3.0, 1.2, 0.0)) < 0.02);
}

/// Creates a walled room of rotated boxes, low ceilings and wedges. The first `moving_count` bodies are kinematic.
fn create_random_level(rng: &mut Rng, moving_count: usize) -> Vec<Body> {
    let mut bodies = Vec::new();
    for index in 0..14 {
        let mut sample = || vec3(rng.next_f32(), rng.next_f32(), rng.next_f32());
        let (size, position) = (sample() * 2.8 + 0.1, (sample() - 0.5) * vec3(9.0, 0.0, 9.0));
        let (parameters, spin) = (sample(), sample() - 0.5);
        let yaw = Quat::from_rotation_y(6.3 * parameters.x);
        let (size, height, rotation) = match index % 4 {
            0 => (size, 0.5 * parameters.y, yaw),
            1 => (size, 2.0 * parameters.y, random_rotation(rng)),
            2 => (size.with_y(0.2), 1.7 + 0.8 * parameters.y, yaw * Quat::from_rotation_x(0.5 * spin.x)),
            _ => (size + 1.0, -0.5, yaw * Quat::from_rotation_x(1.5 * parameters.z)),
        };
        let create_box = if index % 3 == 2 && index % 4 == 2 { static_mesh_box } else { static_box };
        let body = match index < moving_count {
            true => {
                Body { spin: spin * parameters.z * 2.0, ..kinematic_box(size, position.with_y(height), spin * 4.0) }
            }
            false => create_box(size, position.with_y(height)),
        };
        bodies.push(Body { rotation, ..body });
    }
    let wall = static_box(vec3(12.0, 60.0, 1.0), Vec3::Z * 5.5);
    bodies
        .extend((0..4).map(|side| rotate_body(wall.clone(), Quat::from_rotation_y(side as f32 * 90_f32.to_radians()))));
    bodies
}

/// Returns a description of the first violated property in the level and input of `seed`.
fn find_violation(seed: u64) -> Option<String> {
    let (mut rng, moving_count) = (Rng::new(seed), (seed % 2) as usize * 4);
    let bodies = create_random_level(&mut rng, moving_count);
    let mut fixture = Fixture::on_floor(bodies, Vec3::Y * rng.next_f32());
    let (mut velocity, mut jump_speed, mut airborne_count) = (Vec3::ZERO, 0.0, 0);
    let mut previous_feet = fixture.get_feet();
    for step in 0..400 {
        if step % 20 == 0 {
            velocity = vec3(rng.next_f32() - 0.5, 0.0, rng.next_f32() - 0.5) * 12.0;
            jump_speed = if rng.next_f32() < 0.3 { JUMP_SPEED } else { 0.0 };
        }
        for &id in fixture.ids[..moving_count].iter().filter(|_| step % 100 == 99) {
            fixture.simulation.set_velocity(id, -fixture.simulation[id].velocity());
        }
        let feet = fixture.step(velocity, jump_speed);
        let (character, has_moved) = (&fixture.character, (feet.y - previous_feet.y).abs() > 1e-3);
        airborne_count = if character.ground().is_some() || has_moved { 0 } else { airborne_count + 1 };
        let violations = [
            (feet.y < -0.01, "below the floor"),
            (!character.is_crushed() && fixture.is_inside_solid(0.01), "inside a solid"),
            (airborne_count > 15 && !character.is_crushed(), "stuck in the air"),
            (moving_count == 0 && character.is_crushed(), "crushed by static bodies"),
            (moving_count == 0 && step > 0 && (feet - previous_feet).with_y(0.0).length() > 0.3, "ejected"),
            (feet.x.abs().max(feet.z.abs()) > 5.0 && step > 0 && previous_feet.abs().max_element() < 5.0, "outside"),
        ];
        if let Some((_, description)) = violations.iter().find(|(is_violated, _)| *is_violated) {
            return Some(format!("seed {seed}, step {step}: {description} at {feet}, from {previous_feet}"));
        }
        previous_feet = feet;
    }
    None
}

#[test]
fn character_stays_valid_in_random_levels() {
    let seed_count = std::env::var("ALBERTI_CHARACTER_SEEDS").map_or(24, |count| count.parse().unwrap());
    let violations = Vec::from_iter((0..seed_count).filter_map(find_violation));
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}
