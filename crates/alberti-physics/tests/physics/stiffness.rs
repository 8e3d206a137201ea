//! Stacks, grippers and jointed structures are rigid at every size and mass ratio, under default settings.

use std::f32::consts::FRAC_PI_2;

use alberti_core::math::{Quat, Vec3, vec3};
use alberti_core::rng::Rng;
use alberti_physics::{Body, BodyId, Collider, Joint, JointKind, Motor, Settings, Simulation};

const GRAVITY: f32 = 9.81;

/// Calls `check` with a seeded generator and an empty simulation, `case_count` times with sleep on and off.
fn for_each_case(case_count: u64, check: impl Fn(u64, &mut Rng, Simulation)) {
    for (case, sleep) in (0..case_count).flat_map(|case| [(case, true), (case, false)]) {
        check(case, &mut Rng::new(case + 101), Simulation::new(Settings { sleep, ..Settings::default() }).unwrap());
    }
}

/// The first two cases are the ends of the range, and the others are uniform in its logarithm.
fn sample_range(case: u64, rng: &mut Rng, [min, max]: [f32; 2]) -> f32 {
    [min, max].get(case as usize).copied().unwrap_or_else(|| min * libm::powf(max / min, rng.next_f32()))
}

#[track_caller]
fn assert_below(value: f32, limit: f32, description: String) {
    assert!(value < limit, "{description} is {value}; the limit is {limit}");
}

fn add_floor(simulation: &mut Simulation, case: u64) {
    let slab = Body::fixed(Collider::cuboid(vec3(200.0, 1.0, 200.0))).at(Vec3::Y * -0.5);
    simulation.add(if case.is_multiple_of(2) { slab } else { Body::fixed(Collider::plane()) }).unwrap();
}

fn define_box(size: Vec3, position: Vec3) -> Body {
    Body::dynamic(Collider::cuboid(size)).at(position)
}

fn run_seconds(simulation: &mut Simulation, seconds: f32) {
    (0..(seconds * 60.0).round() as usize).for_each(|_| simulation.step());
}

/// Adds `boxes`, each a size and a position, with a random heading, and checks that the top box stays within 1% of the height.
fn assert_stack_stands(mut simulation: Simulation, case: u64, rng: &mut Rng, boxes: &[(Vec3, Vec3)]) {
    add_floor(&mut simulation, case);
    let (rotation, origin) = (
        Quat::from_rotation_y(rng.next_in_range(0.0..6.0)),
        vec3(rng.next_in_range(-2.0..2.0), 0.0, rng.next_in_range(-2.0..2.0)),
    );
    let mut add_box = |&(size, position): &(Vec3, Vec3)| {
        simulation.add(Body { rotation, ..define_box(size, origin + rotation * position) }).unwrap()
    };
    let top = *Vec::from_iter(boxes.iter().map(&mut add_box)).last().unwrap();
    let start = simulation[top].position();
    run_seconds(&mut simulation, 30.0);
    assert_below(
        simulation[top].position().distance(start),
        0.01 * start.y,
        format!("the drift of a stack of {}", boxes[0].0),
    );
}

fn list_column(size: Vec3) -> Vec<(Vec3, Vec3)> {
    (0..20).map(|layer| (size, Vec3::Y * size.y * (layer as f32 + 0.5))).collect()
}

#[test]
fn twenty_cubes_stand_at_any_size() {
    for_each_case(4, |case, rng, simulation| {
        let boxes = list_column(Vec3::splat(sample_range(case, rng, [0.01, 10.0])));
        assert_stack_stands(simulation, case, rng, &boxes);
    });
}

#[test]
fn stack_stands_beside_thousands_of_awake_bodies() {
    for (case, gap) in [(0, 0.0), (2, 0.0002)] {
        let mut simulation = Simulation::new(Settings { sleep: false, ..Settings::default() }).unwrap();
        add_floor(&mut simulation, case);
        for index in 0..4000 {
            let position = vec3(200.0 + (index % 64) as f32, 0.0, (index / 64) as f32);
            simulation.add(Body::dynamic(Collider::sphere(0.2)).at(position)).unwrap();
        }
        run_seconds(&mut simulation, 0.1);
        let mut add_die =
            |(size, position): (Vec3, Vec3)| simulation.add(define_box(size, position * (1.0 + gap / 0.016))).unwrap();
        let top = Vec::from_iter(list_column(Vec3::splat(0.016)).into_iter().map(&mut add_die))[19];
        run_seconds(&mut simulation, 2.0);
        let error = simulation[top].position().distance(Vec3::Y * 0.016 * 19.5);
        assert_below(error, 0.01 * 0.32, format!("the drift of dice that start {gap} m apart"));
    }
}

#[test]
fn boards_and_cards_keep_their_height() {
    let sizes = [vec3(1.2, 0.018, 0.6), vec3(0.088, 0.001, 0.063)];
    for_each_case(2, |case, rng, simulation| {
        assert_stack_stands(simulation, case, rng, &list_column(sizes[case as usize]))
    });
}

#[test]
fn toy_tower_stands() {
    let place_block = |index: u32| {
        let (layer, offset) = (index / 3, 0.025 * ((index % 3) as f32 - 1.0));
        let (size, position) = (vec3(0.075, 0.015, 0.025), vec3(0.0, 0.015 * (layer as f32 + 0.5), offset));
        let transpose = |vector: Vec3| if layer % 2 == 0 { vector } else { vec3(vector.z, vector.y, vector.x) };
        (transpose(size), transpose(position))
    };
    for_each_case(1, |case, rng, simulation| {
        assert_stack_stands(simulation, case, rng, &Vec::from_iter((0..54).map(place_block)))
    });
}

#[test]
fn heavy_body_rests_on_light_body() {
    for_each_case(9, |case, rng, mut simulation| {
        add_floor(&mut simulation, case);
        let thickness = sample_range(case, rng, [0.002, 0.5]);
        let (width, ratio) =
            (thickness * rng.next_in_range(1.0..30.0), if case < 6 { 1000.0 } else { rng.next_in_range(5.0..500.0) });
        let drop_height = if case % 3 == 2 { width } else { 0.0 };
        let light = simulation
            .add(Body { mass: Some(1.0), ..define_box(vec3(width, thickness, width), Vec3::Y * 0.5 * thickness) })
            .unwrap();
        let heavy = define_box(Vec3::splat(width), Vec3::Y * (thickness + 0.5 * width + drop_height));
        let heavy = simulation.add(Body { mass: Some(ratio), ..heavy }).unwrap();
        let (mut lowest, mut rebound) = (f32::MAX, 0.0_f32);
        for _ in 0..240 {
            simulation.step();
            lowest = lowest.min(simulation[heavy].position().y);
            rebound = rebound.max(simulation[heavy].position().y - lowest);
        }
        let light_bottom = simulation[light].position().y - 0.5 * thickness;
        let gap = simulation[heavy].position().y - 0.5 * width - (light_bottom + thickness);
        let description = format!("at ratio {ratio} on a plate of {thickness} m by {width} m");
        assert_below(rebound, 0.02 * drop_height + 0.1 * thickness, format!("the rebound {description}"));
        assert_below(
            light_bottom.abs().max(gap.abs()),
            (0.02 * thickness).max(1e-4),
            format!("the penetration {description}"),
        );
    });
}

#[test]
fn gripper_lifts_cube() {
    for_each_case(3, |case, rng, mut simulation| {
        add_floor(&mut simulation, case);
        let (force, finger_mass) =
            (sample_range(case, rng, [5.0, 100.0]), if case < 3 { 0.015 } else { rng.next_in_range(0.015..0.2) });
        let cube = simulation.add(Body { friction: 0.7, ..define_box(Vec3::splat(0.04), Vec3::Y * 0.02) }).unwrap();
        let palm = simulation.add(define_box(vec3(0.1, 0.02, 0.04), Vec3::Y * 0.09)).unwrap();
        let create_slider =
            |parent: Option<BodyId>, child: BodyId, axis: Vec3, anchor: Vec3, speed: f32, strength: f32| Joint {
                motor: Some(Motor { speed, strength }),
                ..Joint::new(JointKind::Slider { axis }, parent, child, anchor)
            };
        let lift = simulation.add_joint(create_slider(None, palm, Vec3::Y, Vec3::Y * 0.09, 0.0, 500.0)).unwrap();
        let fingers = [-1.0, 1.0].map(|side| {
            let position = vec3(side * rng.next_in_range(0.03..0.04), 0.04, 0.0);
            let finger =
                Body { mass: Some(finger_mass), friction: 0.7, ..define_box(vec3(0.01, 0.06, 0.025), position) };
            let finger = simulation.add(finger).unwrap();
            simulation
                .add_joint(create_slider(Some(palm), finger, Vec3::X * -side, position.with_y(0.08), 0.05, force))
                .unwrap();
            finger
        });
        let mut penetration = 0.0_f32;
        for step in 0..300 {
            if step == 60 || step == 180 {
                simulation.set_motor(lift, Some(Motor { speed: if step == 60 { 0.1 } else { 0.0 }, strength: 500.0 }));
            }
            simulation.step();
            let distances =
                fingers.map(|finger| (simulation[finger].position().x - simulation[cube].position().x).abs());
            penetration = penetration.max(0.025 - distances[0].min(distances[1]));
        }
        assert_below(penetration, 5e-4, format!("penetration at {force} N"));
        assert_below((simulation[cube].position().y - 0.22).abs(), 0.002, format!("height at {force} N"));
    });
}

/// Joins `link_count` boxes along X from the origin, and returns them.
fn add_cantilever(
    simulation: &mut Simulation,
    size: Vec3,
    link_count: usize,
    create_joint: impl Fn(usize, Joint) -> Joint,
) -> Vec<BodyId> {
    let mut links = Vec::new();
    for index in 0..link_count {
        let anchor = Vec3::X * size.x * index as f32;
        let link = simulation.add(define_box(size, anchor + Vec3::X * 0.5 * size.x)).unwrap();
        simulation
            .add_joint(create_joint(index, Joint::new(JointKind::Fixed, links.last().copied(), link, anchor)))
            .unwrap();
        links.push(link);
    }
    links
}

fn measure_max_sag(simulation: &mut Simulation, tip: BodyId) -> f32 {
    let start = simulation[tip].position();
    (0..600).fold(0.0, |sag, _| {
        simulation.step();
        simulation[tip].position().distance(start).max(sag)
    })
}

#[test]
fn welded_beam_stays_straight() {
    for_each_case(3, |case, rng, mut simulation| {
        let length = sample_range(case, rng, [0.02, 1.0]);
        let links = add_cantilever(&mut simulation, vec3(1.0, 0.2, 0.2) * length, 10, |_, joint| joint);
        assert_below(
            measure_max_sag(&mut simulation, links[9]),
            0.005 * 10.0 * length,
            format!("sag with links of {length} m"),
        );
    });
}

#[test]
fn braked_arm_holds_its_pose() {
    for_each_case(3, |case, rng, mut simulation| {
        let length = sample_range(case, rng, [0.04, 0.5]);
        let links = add_cantilever(&mut simulation, vec3(1.0, 0.4, 0.4) * length, 7, |index, joint| Joint {
            kind: JointKind::Hinge { axis: [Vec3::Z, Vec3::X, Vec3::Z, Vec3::Y][index % 4] },
            motor: Some(Motor { speed: 0.0, strength: 1e6 }),
            ..joint
        });
        assert_below(
            measure_max_sag(&mut simulation, links[6]),
            0.005 * 7.0 * length,
            format!("sag with links of {length} m"),
        );
    });
}

#[test]
fn chain_with_heavy_end_keeps_its_length() {
    for_each_case(5, |case, rng, mut simulation| {
        let (ratio, scale) = (sample_range(case, rng, [1.0, 1000.0]), rng.next_in_range(0.1..1.5));
        let (mut previous, mut joints) = (None, Vec::new());
        for index in 0..16 {
            let anchor = Vec3::X * 0.2 * scale * index as f32;
            let link = Body {
                mass: Some(1.0),
                rotation: Quat::from_rotation_z(FRAC_PI_2),
                ..Body::dynamic(Collider::capsule(0.03 * scale, 0.14 * scale))
            };
            let ball = Body { mass: Some(ratio), ..Body::dynamic(Collider::sphere(0.3 * scale)) };
            let body = if index < 15 {
                link.at(anchor + Vec3::X * 0.1 * scale)
            } else {
                ball.at(anchor + Vec3::X * 0.3 * scale)
            };
            let body = simulation.add(body).unwrap();
            joints
                .push(simulation.add_joint(Joint::new(JointKind::Ball, previous.replace(body), body, anchor)).unwrap());
        }
        let max_stretch = (0..480).fold(0.0, |max: f32, _| {
            simulation.step();
            let s: f32 = joints.iter().map(|&joint| simulation.joint_position(joint).unwrap()).sum();
            max.max(s)
        });
        assert_below(max_stretch, 0.01 * 3.3 * scale, format!("stretch at ratio {ratio} and scale {scale}"));
    });
}

#[test]
fn undamped_spring_keeps_its_amplitude() {
    for_each_case(6, |case, rng, mut simulation| {
        let (frequency, mass, amplitude) = (
            sample_range(case, rng, [1.5, 300.0]),
            rng.next_in_range(0.1..50.0),
            if case == 0 { 0.01 } else { rng.next_in_range(0.005..0.3) },
        );
        let rest_height = -(1.0 + GRAVITY / (frequency * frequency));
        let bob = simulation
            .add(Body {
                mass: Some(mass),
                ..Body::dynamic(Collider::sphere(0.2)).at(Vec3::Y * (rest_height - amplitude))
            })
            .unwrap();
        let spring = JointKind::Spring {
            end: simulation[bob].position(),
            length: Some(1.0),
            stiffness: mass * frequency * frequency,
            damping: 0.0,
        };
        simulation.add_joint(Joint::new(spring, None, bob, Vec3::ZERO)).unwrap();
        run_seconds(&mut simulation, 10.0);
        let actual = libm::hypotf(simulation[bob].position().y - rest_height, simulation[bob].velocity().y / frequency);
        assert_below((actual / amplitude - 1.0).abs(), 0.05, format!("amplitude error at {frequency} rad/s"));
    });
}

#[test]
fn ball_rolls_down_shallow_slope() {
    for_each_case(4, |case, rng, mut simulation| {
        let (radius, rotation) = (sample_range(case, rng, [0.005, 2.0]), Quat::from_rotation_z(0.5_f32.to_radians()));
        simulation.add(Body { rotation, ..Body::fixed(Collider::plane()) }).unwrap();
        let start = rotation * Vec3::Y * radius;
        let ball = simulation.add(Body::dynamic(Collider::sphere(radius)).at(start)).unwrap();
        run_seconds(&mut simulation, 10.0);
        let expected = 0.5 * (5.0 / 7.0) * GRAVITY * libm::sinf(0.5_f32.to_radians()) * 100.0;
        assert_below(
            (simulation[ball].position().distance(start) / expected - 1.0).abs(),
            0.05,
            format!("distance error at radius {radius}"),
        );
    });
}

/// Drops 15 parts of 2 to 8 cm into a bin 30 cm wide, and returns them.
fn add_bin_of_parts(simulation: &mut Simulation, rng: &mut Rng) -> Vec<BodyId> {
    for direction in [Vec3::X, -Vec3::X, Vec3::Z, -Vec3::Z] {
        let size = vec3(0.34, 1.0, 0.34) - direction.abs() * 0.32;
        simulation.add(Body::fixed(Collider::cuboid(size)).at(direction * 0.16 + Vec3::Y * 0.5)).unwrap();
    }
    let gem = [Vec3::X, -Vec3::X, Vec3::Y * 0.8, Vec3::Y * -0.6, Vec3::Z, -Vec3::Z, Vec3::splat(0.55)];
    let add_part = |index: u32| {
        let size = rng.next_in_range(0.02..0.08);
        let collider = match rng.next_index(5) {
            0 => Collider::cuboid(vec3(1.0, rng.next_in_range(0.3..1.0), rng.next_in_range(0.5..1.0)) * size),
            1 => Collider::sphere(0.5 * size),
            2 => Collider::capsule(0.25 * size, 0.5 * size),
            3 => Collider::cylinder(0.4 * size, 0.7 * size),
            _ => Collider::hull(&gem.map(|vertex| vertex * 0.5 * size)).unwrap(),
        };
        let cell = vec3((index % 2) as f32, (index / 4) as f32, (index / 2 % 2) as f32);
        let position = cell * 0.14 + vec3(-0.07, 0.15, -0.07) + rng.next_unit_vector() * 0.005;
        let rotation = Quat::from_axis_angle(rng.next_unit_vector(), rng.next_in_range(0.0..3.0));
        simulation.add(Body { rotation, ..Body::dynamic(collider).at(position) }).unwrap()
    };
    (0..15).map(add_part).collect()
}

#[test]
fn bins_of_small_parts_fall_asleep() {
    let is_asleep_in_time = |&seed: &u64| {
        let mut simulation = Simulation::default();
        add_floor(&mut simulation, seed);
        let parts = add_bin_of_parts(&mut simulation, &mut Rng::new(seed));
        // The highest part lands after a third of a second.
        run_seconds(&mut simulation, 4.3);
        for center in parts.iter().map(|&part| simulation[part].center()) {
            assert!(center.y > 0.0 && center.x.abs().max(center.z.abs()) < 0.15, "a part of bin {seed} is at {center}");
        }
        parts.iter().all(|&part| simulation[part].is_asleep())
    };
    let asleep_count = (0..100).filter(is_asleep_in_time).count();
    assert!(asleep_count >= 95, "only {asleep_count} bins are asleep");
}

#[test]
fn crates_on_free_deck_share_its_momentum() {
    let mut simulation = Simulation::new(Settings { sleep: false, ..Settings::default() }).unwrap();
    simulation.add(Body { friction: 0.0, ..Body::fixed(Collider::plane()) }).unwrap();
    let deck = Body { mass: Some(50_000.0), ..define_box(vec3(20.0, 0.2, 20.0), Vec3::Y * 0.1).moving(Vec3::X * 1.5) };
    let deck = simulation.add(deck).unwrap();
    let crates = Vec::from_iter((0..100).map(|index| {
        let position = vec3((index % 10) as f32 - 4.5, 0.0, (index / 10) as f32 - 4.5) * 1.5 + Vec3::Y * 0.7;
        simulation.add(define_box(Vec3::ONE, position)).unwrap()
    }));
    run_seconds(&mut simulation, 2.0);
    // Friction brings 50 t at 1.5 m/s and 100 t at rest to one velocity.
    for &id in crates.iter().chain([&deck]) {
        assert_below(simulation[id].velocity().distance(Vec3::X * 0.5), 0.005, "the velocity error".into());
    }
    for &id in &crates {
        assert_below(
            (simulation[id].position().y - simulation[deck].position().y - 0.6).abs(),
            0.004,
            "the penetration".into(),
        );
    }
}
