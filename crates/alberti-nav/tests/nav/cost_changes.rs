//! Changing zone costs, partial routes, and finding what blocks a route.

use std::assert_matches;

use alberti_core::math::dvec3;
use alberti_core::rng::Rng;
use alberti_nav::{Blocker, Ground, Level, Link, Search};

use crate::support::{bake_surface, build_navmesh, make_box, make_level, make_zone, point_xz};

#[test]
fn with_costs_matches_new_navmesh() {
    let zones = [[-0.1, -1.0, 0.1, 1.0], [-0.1, 4.0, 0.1, 6.0], [-4.0, -3.0, -1.0, 2.0], [-2.0, 1.0, 3.0, 3.0]];
    let zones = (0..).zip(zones).map(|(index, bounds)| make_zone(bounds, index < 2)).collect();
    let walls = [[-0.2, -6.0, 0.2, -1.0], [-0.2, 1.0, 0.2, 4.0]];
    let surface = bake_surface(&Level { zones, ..make_level([6.0, 6.0], &walls) });
    let links = [Link { from: point_xz(-3.0, 0.0), to: point_xz(4.0, -4.0), cost: 9.0 }];
    let (mut navmesh, mut rng) = (Ground::new(surface.clone(), &[], &links).unwrap(), Rng::new(1));
    let list_nodes = |navmesh: &Ground| {
        let mut nodes = Vec::from_iter(navmesh.nodes().map(|node| node.to_array().map(f64::to_bits)));
        nodes.sort_unstable();
        nodes
    };
    for _ in 0..30 {
        let costs = [(); 4].map(|()| [1.0, 1.0, 3.0, f32::INFINITY][rng.next_index(4)]);
        navmesh = navmesh.with_costs(&costs).unwrap();
        let expected = Ground::new(surface.clone(), &costs, &links).unwrap();
        assert_eq!(list_nodes(&navmesh), list_nodes(&expected), "{costs:?}");
        let [cost, expected_cost] = [&navmesh, &expected].map(|navmesh| {
            navmesh
                .route(point_xz(-5.0, 5.0), point_xz(5.0, 0.0), &mut Search::default())
                .map_or(-1.0, |route| route.cost)
        });
        assert!((cost - expected_cost).abs() < 0.05, "{cost} != {expected_cost} for {costs:?}");
    }
}

#[test]
fn partial_route_ends_at_nearest_reachable_point() {
    let level = Level { zones: vec![make_zone([0.0, -9.0, 1.0, 9.0], false)], ..make_level([6.0, 6.0], &[]) };
    let (from, to) = (point_xz(-4.0, 0.0), point_xz(4.0, 3.0));
    let (closed, open) = (build_navmesh(&level, &[f32::INFINITY]), build_navmesh(&level, &[]));
    let result = closed.route_toward(from, to, &mut Search::default()).unwrap();
    assert!(result.is_partial && (result.route.cost - 5.0).abs() < 0.15, "{result:?}");
    assert!(!open.route_toward(from, to, &mut Search::default()).unwrap().is_partial);
    assert_eq!([closed.find_blocker(from, to), open.find_blocker(from, to)], [Some(Blocker::Zone(0)), None]);
    assert_eq!(open.find_blocker(from, point_xz(9.0, 0.0)), Some(Blocker::GoalOffSurface));
}

#[test]
fn one_way_link_is_reported_as_blocker() {
    let mut level = make_level([6.0, 6.0], &[]);
    level.solids.push(make_box([2.0, 0.0, -6.0], [6.0, 2.5, 6.0], 0.0));
    let (top, bottom) = (dvec3(3.0, 2.5, 0.0), point_xz(0.0, 0.0));
    let navmesh = Ground::new(bake_surface(&level), &[], &[Link { from: top, to: bottom, cost: 4.0 }]).unwrap();
    assert_matches!(navmesh.find_blocker(bottom, top), Some(Blocker::OneWayLink { .. }));
    let is_partial = |from, to| navmesh.route_toward(from, to, &mut Search::default()).unwrap().is_partial;
    assert!(is_partial(bottom, top) && !is_partial(top, bottom));
}
