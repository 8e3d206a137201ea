//! Crowds among moving obstacles, and on slopes.

use std::sync::Arc;

use alberti_core::math::{DVec2, DVec3, dvec2, dvec3};
use alberti_core::rng::Rng;
use alberti_nav::{AgentParams, AgentStatus, Crowd, Level, Obstacle, Task};

use crate::support::*;

const DT: f32 = 1.0 / 60.0;
const RADIUS: f64 = 0.4;

/// An oriented box that moves at a constant velocity.
#[derive(Clone, Copy)]
struct MovingBox {
    center: DVec2,
    half_size: DVec2,
    x_axis: DVec2,
    velocity: DVec2,
}

impl MovingBox {
    fn new(center: DVec2, half_size: DVec2) -> Self {
        Self { center, half_size, x_axis: DVec2::X, velocity: DVec2::ZERO }
    }

    fn to_obstacle(self) -> Obstacle {
        let signs = [dvec2(1.0, 1.0), dvec2(-1.0, 1.0), dvec2(-1.0, -1.0), dvec2(1.0, -1.0)];
        let outline = signs.map(|sign| self.center + self.x_axis.rotate(sign * self.half_size)).into();
        Obstacle { outline, velocity: self.velocity, ..Obstacle::default() }
    }

    fn compute_distance(self, point: DVec3, seconds: f64) -> f64 {
        let offset = dvec2(point.x, point.z) - self.center - self.velocity * seconds;
        let excess = dvec2(self.x_axis.dot(offset), self.x_axis.perp_dot(offset)).abs() - self.half_size;
        excess.max(DVec2::ZERO).length() + excess.max_element().min(0.0)
    }
}

fn create_disc(center: DVec2, radius: f64) -> Obstacle {
    Obstacle { outline: vec![center], radius, ..Obstacle::default() }
}

/// Creates a crowd of one agent at x = -6 whose goal is at x = 6.
fn create_crowd(level: &Level, obstacles: Vec<Obstacle>) -> Crowd {
    let mut crowd = Crowd::new(vec![Arc::new(build_navmesh(level, &[]))]);
    let task = Task::GoTo(point_xz(6.0, 0.0));
    crowd.add(AgentParams { position: point_xz(-6.0, 0.0), task, ..AgentParams::default() }).unwrap();
    crowd.set_obstacles(obstacles).unwrap();
    crowd
}

/// Returns the positions of the first agent until it stands, for at most `timeout_seconds`.
fn trace_agent(crowd: &mut Crowd, timeout_seconds: f32) -> Vec<DVec3> {
    let positions = (0..(timeout_seconds / DT) as usize).map_while(|_| {
        crowd.step(DT);
        let agent = &crowd.members()[0];
        (agent.status() != AgentStatus::Standing).then(|| agent.position())
    });
    positions.collect()
}

/// The sum of the absolute changes of direction, in radians.
fn compute_total_turn(positions: &[DVec3]) -> f64 {
    let directions = Vec::from_iter(positions.array_windows().filter_map(|[a, b]| (b - a).try_normalize()));
    directions.array_windows().map(|[a, b]| a.angle_between(*b)).sum()
}

#[test]
fn agent_passes_head_on_obstacles_without_jitter() {
    let level = make_level([12.0, 12.0], &[]);
    let create_box = |z: f64, half_size: DVec2| MovingBox::new(dvec2(0.0, z), half_size).to_obstacle();
    let cases = [
        (vec![create_disc(DVec2::ZERO, 0.3)], 9.0),
        (vec![create_disc(DVec2::ZERO, 2.0)], 10.0),
        (vec![Obstacle { velocity: dvec2(-2.0, 0.0), ..create_disc(dvec2(4.0, 0.0), 0.5) }], 9.5),
        (vec![create_box(0.0, dvec2(0.1, 4.0))], 13.0),
        (Vec::from_iter((-2..=2).map(|index| create_box(1.2 * f64::from(index), DVec2::splat(0.5)))), 13.0),
    ];
    for (index, (obstacles, timeout_seconds)) in cases.into_iter().enumerate() {
        let mut crowd = create_crowd(&level, obstacles);
        let total_turn = compute_total_turn(&trace_agent(&mut crowd, timeout_seconds));
        let position = crowd.members()[0].position();
        assert!(position.distance(point_xz(6.0, 0.0)) < 0.01 && total_turn < 4.0, "{index}: {position}, {total_turn}");
    }
}

#[test]
fn agent_takes_the_open_side_of_a_corridor() {
    // The shorter way around leads into a gap of 0.5 m.
    let obstacle = MovingBox::new(dvec2(0.0, 0.7), dvec2(0.5, 1.8)).to_obstacle();
    let mut crowd = create_crowd(&make_level([12.0, 8.0], &[[-12.0, -2.0, 12.0, -1.6]]), vec![obstacle]);
    trace_agent(&mut crowd, 12.0);
    assert!(crowd.members()[0].position().distance(point_xz(6.0, 0.0)) < 0.01);
}

#[test]
fn agent_stops_at_blocked_corridor_until_it_clears() {
    let level = make_level([12.0, 1.0], &[]);
    for obstacle in [MovingBox::new(DVec2::ZERO, dvec2(0.5, 0.8)).to_obstacle(), create_disc(dvec2(0.0, 0.1), 0.5)] {
        let mut crowd = create_crowd(&level, vec![obstacle]);
        let positions = trace_agent(&mut crowd, 10.0);
        let late_distance: f64 = positions[400..].array_windows().map(|[a, b]| a.distance(*b)).sum();
        assert!(
            (-0.91..-0.4).contains(&positions[500].x) && late_distance < 0.01,
            "{} {late_distance}",
            positions[500]
        );
        assert_eq!(crowd.members()[0].contacts().len(), 1);
        crowd.set_obstacles(Vec::new()).unwrap();
        trace_agent(&mut crowd, 6.0);
        assert!(crowd.members()[0].position().x > 5.99 && crowd.members()[0].contacts().is_empty());
    }
}

#[test]
fn moving_obstacle_pushes_standing_agent_aside() {
    let obstacle = Obstacle { velocity: dvec2(2.0, 0.0), ..create_disc(dvec2(-9.0, 0.0), 1.0) };
    let mut crowd = create_crowd(&make_level([12.0, 12.0], &[]), vec![obstacle]);
    crowd.set_task(0, Task::Stand);
    (0..300).for_each(|_| crowd.step(DT));
    let position = crowd.members()[0].position();
    assert!(position.z.abs() > 1.35 && position.x < -4.0, "{position}");
}

#[test]
fn agents_never_penetrate_random_boxes() {
    let navmesh = Arc::new(build_navmesh(&make_level([40.0, 40.0], &[]), &[]));
    for seed in 0..12 {
        let mut rng = Rng::new(seed);
        let mut sample = |min: f32, max: f32| f64::from(rng.next_in_range(min..max));
        // Each box keeps to its own lane, so that no two can crush an agent.
        let boxes = Vec::from_iter((-2..=2).map(|lane| MovingBox {
            center: dvec2(sample(-5.0, 5.0), 4.5 * f64::from(lane)),
            half_size: dvec2(sample(0.1, 1.2), sample(0.1, 1.2)),
            x_axis: DVec2::from_angle(sample(0.0, 6.3)),
            velocity: if sample(0.0, 1.0) < 0.4 { DVec2::ZERO } else { dvec2(sample(-3.0, 3.0), 0.0) },
        }));
        let mut crowd = Crowd::new(vec![navmesh.clone()]);
        crowd.set_obstacles(boxes.iter().map(|moving_box| moving_box.to_obstacle()).collect()).unwrap();
        while crowd.members().len() < 24 {
            let [position, goal] = [(); 2].map(|()| point_xz(sample(-8.0, 8.0), sample(-11.0, 11.0)));
            if boxes.iter().all(|moving_box| moving_box.compute_distance(position, 0.0) > RADIUS) {
                let params = AgentParams { position, speed: sample(0.5, 4.0) as f32, ..AgentParams::default() };
                crowd.add(AgentParams { task: Task::Patrol(vec![goal, position]), ..params }).unwrap();
            }
        }
        for step in 1..=480 {
            crowd.step(DT);
            for (agent, moving_box) in crowd.members().iter().flat_map(|agent| boxes.iter().map(move |b| (agent, b))) {
                let distance = moving_box.compute_distance(agent.position(), f64::from(step) * f64::from(DT));
                assert!(distance > 0.95 * RADIUS, "seed {seed}, step {step}: {distance}");
            }
        }
    }
}

#[test]
fn set_obstacles_rejects_invalid_fields() {
    let disc = create_disc(DVec2::ZERO, 1.0);
    for (obstacle, field) in [
        (Obstacle::default(), "outline"),
        (create_disc(DVec2::NAN, 1.0), "outline"),
        (create_disc(DVec2::ZERO, -1.0), "radius"),
        (Obstacle { heights: [1.0, 0.0], ..disc.clone() }, "heights"),
        (Obstacle { velocity: DVec2::INFINITY, ..disc }, "velocity"),
    ] {
        assert_eq!(Crowd::default().set_obstacles(vec![obstacle]).unwrap_err().field, field);
    }
}

#[test]
fn agent_speed_is_measured_along_slope() {
    let slope = 0.8;
    let tilt = |point: DVec3| dvec3(point.x, point.y + slope * point.x, point.z);
    let ramp = make_box([-9.0, -1.0, -3.0], [9.0, 0.0, 3.0], 0.0).into_iter().map(|triangle| triangle.map(tilt));
    let level = Level { solids: vec![ramp.collect()], ..Level::default() };
    let mut crowd = Crowd::new(vec![Arc::new(build_navmesh(&level, &[]))]);
    let [position, goal] = [-6.0, 6.0].map(|x| tilt(point_xz(x, 0.0)));
    crowd.add(AgentParams { position, task: Task::GoTo(goal), ..AgentParams::default() }).unwrap();
    let positions = trace_agent(&mut crowd, 8.0);
    let speed = positions[0].distance(positions[450]) / 7.5;
    let (velocity, expected) = (crowd.members()[0].velocity(), 1.4 * tilt(DVec3::X).normalize());
    assert!((speed - 1.4).abs() < 0.03 && velocity.distance(expected) < 0.05, "{speed}, {velocity}");
}
