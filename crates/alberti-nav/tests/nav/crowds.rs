//! Crowd simulation: path following, local avoidance, tasks and determinism.

use std::sync::Arc;

use alberti_core::math::{DVec3, Vec3, dvec3};
use alberti_nav::{AgentParams, AgentStatus, Crowd, Ground, Level, Link, Task, Tiles};

use crate::support::*;

const DT: f32 = 1.0 / 60.0;

/// Creates a crowd with one agent for each `(start, goal)` pair.
fn make_crowd(navmesh: Ground, endpoints: impl IntoIterator<Item = (DVec3, DVec3)>) -> Crowd {
    let mut crowd = Crowd::new(vec![Arc::new(navmesh)]);
    for (position, goal) in endpoints {
        crowd.add(AgentParams { position, task: Task::GoTo(goal), ..AgentParams::default() }).unwrap();
    }
    crowd
}

/// Steps until every agent is `Standing`, passing each agent's position to `check_position` every fifth step. Returns
/// the elapsed seconds and the minimum sampled distance between two agents.
fn run_until_standing(crowd: &mut Crowd, timeout_seconds: f32, mut check_position: impl FnMut(DVec3)) -> (f32, f64) {
    let mut min_distance = f64::MAX;
    for step in 0..(timeout_seconds / DT) as usize {
        crowd.step(DT);
        let agents = crowd.members();
        for (index, agent) in agents.iter().enumerate().filter(|_| step % 5 == 0) {
            assert!(crowd.navmeshes()[0].cost_at(agent.position()).is_some());
            check_position(agent.position());
            let distances = agents[..index].iter().map(|other| other.position().distance(agent.position()));
            min_distance = distances.fold(min_distance, f64::min);
        }
        if agents.iter().all(|agent| agent.status() == AgentStatus::Standing) {
            return (step as f32 * DT, min_distance);
        }
    }
    let pending_positions: Vec<_> = crowd
        .members()
        .iter()
        .filter(|agent| agent.status() != AgentStatus::Standing)
        .map(|agent| agent.position().as_vec3())
        .collect();
    panic!("{} agents did not arrive within {timeout_seconds} s: {pending_positions:.1?}", pending_positions.len());
}

/// Returns `count` positions 1 m apart, in rows of eight that start at `start_x` and extend away from the origin.
fn make_grid_positions(count: u8, start_x: f64) -> impl Iterator<Item = DVec3> + Clone {
    (0..count).map(move |index| point_xz(start_x + start_x.signum() * f64::from(index / 8), f64::from(index % 8) - 3.5))
}

/// Returns a level divided at x = 0 by a wall with a doorway `width` meters wide.
fn make_doorway_level(width: f64) -> Level {
    make_level([16.0, 8.0], &[[-0.3, -8.0, 0.3, -width / 2.0], [-0.3, width / 2.0, 0.3, 8.0]])
}

#[test]
fn single_agent_follows_path_at_speed_and_faces_travel_direction() {
    let navmesh = build_navmesh(&make_doorway_level(2.0), &[]);
    let path_length = navmesh.route(point_xz(-5.0, 6.0), point_xz(5.0, 6.0), &mut Default::default()).unwrap().cost;
    let mut crowd = make_crowd(navmesh, [(point_xz(-5.0, 6.0), point_xz(5.0, 6.0))]);
    assert!((f64::from(run_until_standing(&mut crowd, 20.0, |_| {}).0) - path_length / 1.4).abs() < 0.1);
    let agent = &crowd.members()[0];
    assert!(
        agent.position().distance(point_xz(5.0, 6.0)) < 1e-3
            && (agent.rotation() * Vec3::NEG_Z).dot(Vec3::new(0.64, 0.0, 0.77)) > 0.99
    );
}

#[test]
fn head_on_agent_avoids_agent_and_pillar() {
    let mut level = make_level([8.0, 4.0], &[]);
    let endpoints = (point_xz(-5.0, 0.0), point_xz(5.0, 0.0));
    for other_endpoints in [(endpoints.1, endpoints.0), (DVec3::ZERO, DVec3::ZERO)] {
        let (seconds, min_distance) =
            run_until_standing(&mut make_crowd(build_navmesh(&level, &[]), [endpoints, other_endpoints]), 20.0, |_| {});
        assert!(seconds < 8.0 && min_distance > 0.75, "{seconds} s, {min_distance} m");
    }
    level.solids.extend((0..8).map(|index| make_box([-1.0, 0.0, -1.0], [1.0, 3.0, 1.0], f64::from(index) * 0.196)));
    assert!(run_until_standing(&mut make_crowd(build_navmesh(&level, &[]), [endpoints]), 20.0, |_| {}).0 < 8.0);
}

#[test]
fn crowd_passes_doorway_with_separation() {
    for (width, timeout_seconds) in [(1.1, 80.0), (2.0, 60.0)] {
        let mut crowd = make_crowd(
            build_navmesh(&make_doorway_level(width), &[]),
            make_grid_positions(48, -3.0).map(|start| (start, point_xz(start.x + 16.0, 1.5 * start.z))),
        );
        let (seconds, min_distance) = run_until_standing(&mut crowd, timeout_seconds, |_| {});
        assert!(
            crowd.members().iter().all(|agent| agent.position().x > 3.0) && min_distance > 0.6,
            "{width}: {seconds} s, {min_distance} m"
        );
    }
}

#[test]
fn opposing_crowds_pass_doorway_with_separation() {
    for width in [1.1, 2.0, 3.0] {
        let endpoints = make_grid_positions(24, -8.0)
            .chain(make_grid_positions(24, 8.0))
            .map(|start| (start, point_xz(-start.x, 1.5 * start.z)));
        let mut crowd = make_crowd(build_navmesh(&make_doorway_level(width), &[]), endpoints.clone());
        let (seconds, min_distance) = run_until_standing(&mut crowd, 150.0, |_| {});
        assert!(
            crowd.members().iter().zip(endpoints).all(|(agent, pair)| agent.position().distance(pair.1) < 3.0)
                && min_distance > 0.6,
            "{width}: {seconds} s, {min_distance} m"
        );
    }
}

#[test]
fn shared_goal_agents_stop_nearby_with_separation() {
    let mut crowd = make_crowd(
        build_navmesh(&make_level([14.0, 8.0], &[]), &[]),
        [point_xz(-5.0, 0.0); 6]
            .into_iter()
            .chain(make_grid_positions(40, -7.0))
            .map(|start| (start, point_xz(6.0, 0.0))),
    );
    run_until_standing(&mut crowd, 40.0, |_| {});
    (0..120).for_each(|_| crowd.step(DT));
    assert!(
        crowd
            .members()
            .iter()
            .all(|agent| agent.position().distance(point_xz(6.0, 0.0)) < 6.5 && agent.velocity().length() < 0.02)
    );
    assert!(run_until_standing(&mut crowd, 1.0, |_| {}).1 > 0.75);
}

#[test]
fn congested_crowd_stays_out_of_high_cost_zone() {
    let level = Level { zones: vec![make_zone([-2.0, -8.0, 2.0, 6.4], false)], ..make_level([16.0, 8.0], &[]) };
    let endpoints = make_grid_positions(24, -4.0)
        .chain(make_grid_positions(16, 4.0))
        .map(|position| (position, point_xz(-2.0 * position.x, 1.5 * position.z)));
    run_until_standing(&mut make_crowd(build_navmesh(&level, &[50.0]), endpoints), 150.0, |position| {
        assert!(position.x.abs() > 1.9 || position.z > 6.3, "{position}")
    });
    let mut low_cost_crowd = make_crowd(build_navmesh(&level, &[1.5]), [(point_xz(-5.0, -5.0), point_xz(5.0, -2.0))]);
    assert!(run_until_standing(&mut low_cost_crowd, 20.0, |_| {}).0 < 7.7);
}

#[test]
fn closed_door_blocks_agent_until_reopened() {
    let surface =
        bake_surface(&Level { zones: vec![make_zone([-0.1, -1.0, 0.1, 1.0], true)], ..make_doorway_level(2.0) });
    let make_navmesh = |door_cost: f32| Ground::new(surface.clone(), &[door_cost], &[]).unwrap();
    let mut crowd = make_crowd(make_navmesh(1.0), [(point_xz(-1.5, 0.0), point_xz(5.0, 3.0))]);
    (0..55).for_each(|_| crowd.step(DT));
    crowd.set_ground(0, make_navmesh(f32::INFINITY).into());
    (0..300).for_each(|_| crowd.step(DT));
    assert!(crowd.members()[0].status() == AgentStatus::NoRoute && crowd.members()[0].position().x < -0.4);
    crowd.set_ground(0, make_navmesh(1.0).into());
    run_until_standing(&mut crowd, 10.0, |_| {});
    assert!(crowd.members()[0].position().distance(point_xz(5.0, 3.0)) < 1e-3);
}

#[test]
fn agents_traverse_off_mesh_link() {
    let mut level = make_level([9.0, 5.0], &[]);
    level.solids.push(make_box([3.0, 0.0, -5.0], [9.0, 2.5, 5.0], 0.0));
    let navmesh = Ground::new(
        bake_surface(&level),
        &[],
        &[Link { from: dvec3(3.0, 2.5, 0.0), to: point_xz(2.0, 0.0), cost: 3.0 }],
    )
    .unwrap();
    let mut crowd = make_crowd(navmesh, [-2.0, 0.0, 2.0].map(|z| (dvec3(7.0, 2.5, z), point_xz(-5.0, z))));
    (0..900).for_each(|_| crowd.step(DT));
    assert!(
        crowd
            .members()
            .iter()
            .zip([-2.0, 0.0, 2.0])
            .all(|(agent, z)| agent.position().distance(point_xz(-5.0, z)) < 0.1)
    );
}

#[test]
fn patrol_loops_and_resumes_after_chase() {
    let mut crowd = make_crowd(build_navmesh(&make_doorway_level(2.0), &[]), [(point_xz(-3.0, 3.0), DVec3::ZERO)]);
    let waypoints = [point_xz(-3.0, 3.0), point_xz(3.0, 3.0), point_xz(3.0, -3.0)];
    crowd.set_task(0, Task::Patrol(waypoints.into()));
    let record_visits = |crowd: &mut Crowd, step_count: usize| {
        let mut visited_indices = Vec::new();
        for _ in 0..step_count {
            crowd.step(DT);
            visited_indices.extend(
                waypoints
                    .iter()
                    .chain([&point_xz(-9.0, -6.0)])
                    .position(|waypoint| waypoint.distance(crowd.members()[0].position()) < 0.5),
            );
        }
        visited_indices.dedup();
        visited_indices
    };
    assert_eq!(record_visits(&mut crowd, 1400), [0, 1, 2, 0, 1]);
    crowd.chase(0, point_xz(-9.0, -6.0));
    crowd.step(DT);
    assert_eq!(crowd.members()[0].status(), AgentStatus::Chasing);
    assert_eq!(record_visits(&mut crowd, 1500)[..2], [3, 2]);
}

#[test]
fn state_hash_is_independent_of_thread_count_and_cloning() {
    let positions = (0..400).map(|index| point_xz(f64::from(index / 14) - 14.3, f64::from(index % 14) - 6.5));
    let initial_crowd =
        make_crowd(build_navmesh(&make_doorway_level(3.0), &[]), positions.map(|position| (position, -position)));
    let hashes = [1, 2, 3].map(|thread_count| {
        let mut crowd = initial_crowd.clone();
        for _ in 0..thread_count {
            rayon::ThreadPoolBuilder::new()
                .num_threads(thread_count)
                .build()
                .unwrap()
                .install(|| (0..120 / thread_count).for_each(|_| crowd.step(DT)));
            crowd = crowd.clone();
        }
        crowd.hash()
    });
    assert!(hashes == [hashes[0]; 3] && hashes[0] != initial_crowd.hash());
}

#[test]
fn swap_remove_moves_last_agent() {
    let endpoints = [-4.0, 0.0, 4.0].map(|z| (point_xz(-4.0, z), point_xz(4.0, z)));
    let mut crowd = make_crowd(build_navmesh(&make_level([6.0, 6.0], &[]), &[]), endpoints);
    (0..30).for_each(|_| crowd.step(DT));
    assert_eq!(crowd.swap_remove(0).params().task, Task::GoTo(endpoints[0].1));
    run_until_standing(&mut crowd, 10.0, |_| {});
    let [first, second] = crowd.members() else { panic!("expected 2 agents") };
    assert!(first.position().distance(endpoints[2].1) < 0.1 && second.position().distance(endpoints[1].1) < 0.1);
}

#[test]
fn check_predicts_add_on_added_navmesh() {
    let mut crowd = Crowd::default();
    for (navmesh_index, row, is_passable) in [(0, "@@", false), (1, "..", true)] {
        let navmesh = Arc::new(Ground::of_tiles(&Tiles::from_rows(&[row]).unwrap()));
        assert_eq!(crowd.add_navmesh(navmesh.clone()), navmesh_index);
        for (radius, position) in [(0.4, DVec3::ZERO), (0.0, DVec3::ZERO), (0.4, DVec3::NAN)] {
            let params = AgentParams { navmesh_index, radius, position, ..AgentParams::default() };
            let result = params.check(&navmesh);
            assert_eq!(result.is_ok(), is_passable && radius > 0.0 && position.is_finite());
            assert_eq!(crowd.add(params).map(drop), result);
        }
    }
    crowd.set_heading(0, std::f32::consts::FRAC_PI_2).unwrap();
    assert!(crowd.set_heading(0, f32::NAN).is_err());
    crowd.step(DT);
    assert!((crowd.members()[0].rotation() * Vec3::NEG_Z).abs_diff_eq(Vec3::NEG_X, 1e-6));
}

#[test]
fn agents_persist_through_empty_and_unrelated_navmeshes() {
    let level = make_level([8.0, 8.0], &[[-1.0, -3.0, 1.0, 3.0]]);
    let endpoints = [-0.3, 0.0, 0.3].map(|z| (point_xz(-6.0, z), point_xz(6.0, 15.0 * z)));
    let mut crowd = make_crowd(build_navmesh(&level, &[]), endpoints);
    let get_positions = |crowd: &Crowd| Vec::from_iter(crowd.members().iter().map(|agent| agent.position()));
    let mut replace_navmesh = |navmesh: Ground| {
        let before = get_positions(&crowd);
        crowd.set_ground(0, Arc::new(navmesh));
        (0..30).for_each(|_| crowd.step(DT));
        (before, crowd.clone())
    };
    replace_navmesh(build_navmesh(&level, &[]));
    let (before, empty) = replace_navmesh(Ground::of_tiles(&Tiles::from_rows(&["@"]).unwrap()));
    assert_eq!(get_positions(&empty), before);
    assert!(empty.members().iter().all(|agent| agent.status() == AgentStatus::NoRoute));
    let distant = Level { solids: vec![make_box([900.0, 49.0, 0.0], [904.0, 50.0, 4.0], 0.3)], ..Level::default() };
    let (_, moved) = replace_navmesh(build_navmesh(&distant, &[]));
    assert!(get_positions(&moved).into_iter().all(|position| moved.navmeshes()[0].cost_at(position).is_some()));
    crowd.set_ground(0, Arc::new(build_navmesh(&level, &[])));
    run_until_standing(&mut crowd, 30.0, |_| {});
    assert!(get_positions(&crowd).iter().zip(endpoints).all(|(position, (_, goal))| position.distance(goal) < 1.0));
}
