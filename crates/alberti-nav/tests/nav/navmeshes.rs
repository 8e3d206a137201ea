//! Navmesh baking and path queries, including failure cases that are common in navmesh libraries.

use std::assert_matches;
use std::sync::Arc;

use alberti_core::math::{DQuat, DVec2, DVec3, dvec2, dvec3};
use alberti_core::rng::Rng;
use alberti_nav::{Ground, Level, Link, NoRoute, Route, Search, Surface, Walker, Zone};

use crate::support::*;

fn find_path(navmesh: &Ground, from: DVec3, to: DVec3) -> Result<Route<DVec3>, NoRoute<DVec3>> {
    navmesh.route(from, to, &mut Search::default())
}

#[test]
fn open_area_route_is_straight_for_any_triangulation() {
    // One large triangle adjacent to a fan of slivers. The second case is rotated and far from the origin.
    for (yaw, origin) in [(0.0, DVec3::ZERO), (0.3, dvec3(5e6, 100.0, -3e6))] {
        let to_world = |x: f64, z: f64| origin + DQuat::from_rotation_y(yaw) * point_xz(x, z);
        let slivers = (0..300).map(|index| {
            [
                to_world(20.0, 20.0),
                to_world(20.0 - f64::from(index) / 15.0, f64::from(index) / 15.0),
                to_world(20.0 - f64::from(index + 1) / 15.0, f64::from(index + 1) / 15.0),
            ]
        });
        let triangles = slivers.chain([[to_world(0.0, 0.0), to_world(0.0, 20.0), to_world(20.0, 0.0)]]).collect();
        let (navmesh, mut rng) = (build_navmesh(&Level { triangles, ..Level::default() }, &[]), Rng::new(1));
        assert_eq!(navmesh.nodes().len(), 0, "{:?}", navmesh.nodes().map(|node| node - origin).collect::<Vec<_>>());
        for _ in 0..100 {
            let [from, to] =
                [0, 1].map(|_| to_world(rng.next_in_range(0.7..19.3).into(), rng.next_in_range(0.7..19.3).into()));
            let route = find_path(&navmesh, from, to).unwrap();
            assert!(route.points.len() == 2 && (route.cost - from.distance(to)).abs() < 1e-6);
        }
    }
}

#[test]
fn route_around_wall_is_shortest_with_radius_clearance() {
    let navmesh = build_navmesh(&make_level([10.0, 10.0], &[[-1.0, -10.0, 1.0, 4.0]]), &[]);
    let route = find_path(&navmesh, point_xz(-5.0, 0.0), point_xz(5.0, 0.0)).unwrap();
    // The optimal path is two tangents, two arcs around the wall's vertices, and the wall's 2 m thickness.
    let (vertex_distance, radius) = (32_f64.sqrt(), 0.4);
    let expected_cost = 2.0
        * ((vertex_distance * vertex_distance - radius * radius).sqrt()
            + radius * (std::f64::consts::FRAC_PI_4 + libm::asin(radius / vertex_distance)))
        + 2.0;
    assert!(
        (route.cost - expected_cost).abs() < 0.2 && route.points.len() <= 6 && navmesh.nodes().len() <= 6,
        "{route:?}, expected cost {expected_cost}"
    );
}

#[test]
fn routes_among_random_obstacles_keep_clearance() {
    let mut rng = Rng::new(2);
    for case_index in 0..6 {
        let (mut level, mut boxes) = (make_level([10.0, 10.0], &[]), Vec::new());
        for _ in 0..8 + 6 * case_index {
            let [x, z, yaw] = [0; 3].map(|_| f64::from(rng.next_in_range(-10.0..10.0)));
            let [half_x, half_z] = [0; 2].map(|_| f64::from(rng.next_in_range(0.01..1.5)));
            level.solids.push(make_box([x - half_x, 0.0, z - half_z], [x + half_x, 3.0, z + half_z], yaw));
            boxes.push((point_xz(x, z), DQuat::from_rotation_y(-yaw), point_xz(half_x, half_z)));
        }
        let compute_clearance = |point: DVec3| {
            boxes
                .iter()
                .map(|(center, inverse_rotation, half_extents)| {
                    ((*inverse_rotation * (point - *center)).abs() - *half_extents).max(DVec3::ZERO).length()
                })
                .fold(9.0, f64::min)
        };
        let mut navmesh = build_navmesh(&level, &[]);
        // Endpoints on navmesh vertices and edges are the degenerate cases.
        let mut endpoints: Vec<_> = navmesh
            .polygons()
            .flat_map(|(vertices, _)| [vertices[0], vertices[0].lerp(vertices[1], 0.3)])
            .filter(|point| point.y < 1.0)
            .collect();
        endpoints.extend(
            (0..200)
                .map(|_| point_xz(rng.next_in_range(-9.3..9.3).into(), rng.next_in_range(-9.3..9.3).into()))
                .filter(|&point| compute_clearance(point) > 0.65),
        );
        let pairs: Vec<_> = (0..150).map(|_| [0, 1].map(|_| endpoints[rng.next_index(endpoints.len())])).collect();
        let routes: Vec<_> = pairs.iter().map(|&[from, to]| find_path(&navmesh, from, to)).collect();
        navmesh.prepare(PREPARE_MODES[1 + case_index % 2]);
        for (&[from, to], result) in pairs.iter().zip(routes) {
            let get_cost = |route: Result<Route<DVec3>, _>| route.map_or(-1.0, |route| route.cost);
            assert!(
                (get_cost(result.clone()) - get_cost(find_path(&navmesh, to, from))).abs() < 1e-3,
                "case {case_index}: {from} to {to}"
            );
            let is_unobstructed = sample_polyline(&[from, to], 0.05)
                .all(|point| compute_clearance(point) > 0.65 && point.abs().max_element() < 9.3);
            match result {
                Ok(route) => {
                    assert!(
                        sample_polyline(&route.points, 0.05)
                            .all(|point| compute_clearance(point) > 0.39 && navmesh.cost_at(point).is_some()),
                        "case {case_index}: {route:?}"
                    );
                    assert!(!is_unobstructed || route.points.len() <= 2);
                }
                Err(error) => {
                    assert!(
                        error == NoRoute::Unreachable && !is_unobstructed,
                        "case {case_index}: {from} to {to}: {error:?}"
                    )
                }
            }
        }
    }
}

#[test]
fn wall_gap_narrower_than_agent_is_impassable() {
    for (gap_width, is_passable) in [(0.0, false), (0.6, false), (1.1, true)] {
        let navmesh =
            build_navmesh(&make_level([6.0, 4.0], &[[-0.5, -4.0, 0.5, 1.0], [-0.5, 1.0 + gap_width, 0.5, 4.0]]), &[]);
        assert_eq!(
            find_path(&navmesh, point_xz(-4.0, 0.0), point_xz(4.0, 0.0)).err(),
            (!is_passable).then_some(NoRoute::Unreachable),
            "{gap_width}"
        );
    }
}

#[test]
fn invalid_endpoint_reports_nearest_valid_point() {
    let navmesh = build_navmesh(&make_level([8.0, 8.0], &[[0.0, -3.0, 6.0, 3.0]]), &[]);
    let Err(NoRoute::InvalidGoal { nearest: Some(nearest) }) =
        find_path(&navmesh, point_xz(-5.0, 0.0), point_xz(1.0, 0.5))
    else {
        panic!("expected `InvalidGoal` with a nearest point")
    };
    assert!(nearest.distance(point_xz(-0.4, 0.5)) < 0.15 && find_path(&navmesh, point_xz(-5.0, 0.0), nearest).is_ok());
    for start in [point_xz(1e9, 0.0), dvec3(-5.0, 30.0, 0.0), dvec3(-5.0, -3.0, 0.0)] {
        assert_matches!(find_path(&navmesh, start, nearest), Err(NoRoute::InvalidStart { nearest: Some(_) }));
    }
    assert_eq!(find_path(&navmesh, DVec3::NAN, nearest), Err(NoRoute::InvalidStart { nearest: None }));
}

/// Returns a level of `floor_count` floors 3 m apart, connected by stairs on alternating sides.
fn make_multistory_level(floor_count: u8) -> Level {
    let mut level = make_level([8.0, 5.0], &[]);
    for floor in 1..floor_count {
        let (floor_y, sign) = (3.0 * f64::from(floor), if floor % 2 == 0 { -1.0_f64 } else { 1.0 });
        let mut add_box = |x_range: [f64; 2], [min_y, max_y]: [f64; 2], z_range: [f64; 2]| {
            let (x, z) = (x_range.map(|x| x * sign), z_range.map(|z| z * sign));
            level.solids.push(make_box(
                [x[0].min(x[1]), min_y, z[0].min(z[1])],
                [x[0].max(x[1]), max_y, z[0].max(z[1])],
                0.0,
            ));
        };
        add_box([-8.0, 8.0], [floor_y - 0.2, floor_y], [-5.0, 2.5]);
        add_box([3.0, 8.0], [floor_y - 0.2, floor_y], [2.5, 5.0]);
        (0..12).map(f64::from).for_each(|step| {
            add_box([step * 0.4 - 1.8, step * 0.4 - 1.4], [floor_y - 3.0, floor_y - 2.75 + step * 0.25], [2.5, 5.0])
        });
    }
    level
}

#[test]
fn stairs_connect_overlapping_floors() {
    let navmesh = build_navmesh(&make_multistory_level(4), &[]);
    assert_eq!(Vec::from_iter(navmesh.surface_points_at(0.0, 0.0).iter().map(|point| point.y)), [0.0, 3.0, 6.0, 9.0]);
    let route = find_path(&navmesh, DVec3::ZERO, DVec3::Y * 9.0).unwrap();
    assert!(
        (30.0..48.0).contains(&route.cost) && route.points.is_sorted_by(|below, above| below.y <= above.y + 0.01),
        "{route:?}"
    );
    assert!(
        sample_polyline(&route.points, 0.1).all(|point| navmesh
            .surface_points_at(point.x, point.z)
            .iter()
            .any(|floor| (floor.y - point.y).abs() < 0.35))
    );
}

#[test]
fn spiral_ramp_route_follows_inner_edge() {
    let get_ramp_point = |index: u8, radius: f64| {
        DQuat::from_rotation_y(f64::from(index) * 0.1) * dvec3(radius, f64::from(index) * 0.05, 0.0)
    };
    let triangles = (0..190).flat_map(|index| {
        [
            [get_ramp_point(index, 2.0), get_ramp_point(index, 5.0), get_ramp_point(index + 1, 5.0)],
            [get_ramp_point(index, 2.0), get_ramp_point(index + 1, 5.0), get_ramp_point(index + 1, 2.0)],
        ]
    });
    let route = find_path(
        &build_navmesh(&Level { triangles: triangles.collect(), ..Level::default() }, &[]),
        get_ramp_point(3, 2.6),
        get_ramp_point(187, 2.6),
    )
    .unwrap();
    assert!((route.cost / dvec2(18.4 * 2.4, 9.2).length() - 1.0).abs() < 0.03, "{}", route.cost);
}

#[test]
fn walker_parameters_limit_traversal() {
    let make_ramp = |height: f64| {
        vec![
            [point_xz(-1.0, -3.0), point_xz(-1.0, 3.0), dvec3(1.0, height, 3.0)],
            [point_xz(-1.0, -3.0), dvec3(1.0, height, 3.0), dvec3(1.0, height, -3.0)],
        ]
    };
    let (make_platform, beam) = (
        |height: f64| make_box([1.0, 0.0, -3.0], [6.0, height, 3.0], 0.0),
        make_box([-0.2, 1.5, -3.0], [0.2, 1.7, 3.0], 0.0),
    );
    let default_walker = Walker::default();
    for (solid, triangles, height, capable_walker) in [
        (make_platform(0.5), vec![], 0.5, Walker { step: 0.5, ..default_walker }),
        (beam, vec![], 0.0, Walker { height: 1.4, ..default_walker }),
        (make_platform(2.4), make_ramp(2.4), 2.4, Walker { slope: 55_f32.to_radians(), ..default_walker }),
        (make_box([-0.2, 0.0, -2.5], [0.2, 3.0, 3.0], 0.0), vec![], 0.0, Walker { radius: 0.15, ..default_walker }),
    ] {
        let mut level = Level { triangles, ..make_level([6.0, 3.0], &[]) };
        level.solids.push(solid);
        for (walker, is_passable) in [(default_walker, false), (capable_walker, true)] {
            let navmesh = Ground::new(Arc::new(Surface::bake(&level, &walker).unwrap()), &[], &[]).unwrap();
            assert_eq!(
                find_path(&navmesh, point_xz(-4.0, 0.0), dvec3(4.0, height, 0.0)).is_ok(),
                is_passable,
                "{walker:?}"
            );
        }
    }
    assert_eq!(Surface::bake(&Level::default(), &default_walker).unwrap_err().field, "level");
    assert_eq!(Surface::bake(&make_level([0.2, 9.0], &[]), &default_walker).unwrap_err().field, "level");
}

#[test]
fn high_cost_zone_is_crossed_only_if_detour_costs_more() {
    let surface = bake_surface(&Level {
        zones: vec![make_zone([-1.0, -12.0, 1.0, 12.0], false)],
        ..make_level([10.0, 15.0], &[])
    });
    // The detour costs 2 × 13 + 2; the direct path costs 10 + 2 × `zone_cost`.
    for (zone_cost, expected_cost) in
        [(1.0, 12.0), (3.0, 16.0), (8.5, 27.0), (9.5, 28.0), (1000.0, 28.0), (f32::INFINITY, 28.0)]
    {
        let route = find_path(
            &Ground::new(surface.clone(), &[zone_cost], &[]).unwrap(),
            point_xz(-6.0, 0.03),
            point_xz(6.0, 0.03),
        )
        .unwrap();
        assert!(
            (route.cost / expected_cost - 1.0).abs() < 0.01
                && route.points.iter().any(|point| point.z.abs() > 11.0) == (expected_cost == 28.0),
            "{zone_cost}: {route:?}"
        );
    }
}

#[test]
fn route_across_cost_boundary_follows_snells_law() {
    let level = Level { zones: vec![make_zone([0.05, -99.0, 99.0, 99.0], false)], ..make_level([12.0, 12.0], &[]) };
    let mut rng = Rng::new(3);
    let navmesh = build_navmesh(&level, &[2.5]);
    for _ in 0..100 {
        let extent = [0.3, 2.0, 11.0][rng.next_index(3)];
        let [from, to] = [-1.0, 1.0].map(|sign| {
            point_xz(
                0.05 + sign * f64::from(rng.next_in_range(0.02..extent)),
                rng.next_in_range(-extent..extent).into(),
            )
        });
        let get_crossing_point = |index: i32| point_xz(0.05, f64::from(index) / 200.0);
        let expected_cost = (-2400..2400)
            .map(|index| from.distance(get_crossing_point(index)) + 2.5 * get_crossing_point(index).distance(to))
            .fold(f64::MAX, f64::min);
        let route = find_path(&navmesh, from, to).unwrap();
        assert!((route.cost / expected_cost - 1.0).abs() < 0.01, "{route:?}, expected cost {expected_cost}");
    }
}

#[test]
fn circular_overlapping_zones_keep_navmesh_connected() {
    let make_disc_zone = |x: f64, radius: f64| {
        let outline = (0..40)
            .map(|index| dvec2(x, 0.0) + dvec2(radius, 0.0).rotate(DVec2::from_angle(f64::from(index) * 0.157)))
            .collect();
        Zone { outline, heights: [-1.0, 1.0], is_solid: false }
    };
    let zones = vec![
        make_disc_zone(0.0, 3.0),
        make_disc_zone(2.0, 2.0),
        make_disc_zone(0.05, 3.05),
        make_disc_zone(5.0, 2.2),
        make_disc_zone(-4.0, 0.06),
    ];
    let level = Level { zones, ..make_level([7.0, 5.0], &[[-0.3, 2.0, 0.3, 3.0]]) };
    let (navmesh, mut rng) = (build_navmesh(&level, &[2.0, 5.0, 3.0, 0.5, 9.0]), Rng::new(4));
    assert_eq!([-2.0, 1.0, 6.0, -6.0].map(|x| navmesh.cost_at(point_xz(x, 0.0))), [3.0, 5.0, 0.5, 1.0].map(Some));
    for _ in 0..60 {
        let [from, to] =
            [0, 1].map(|_| point_xz(rng.next_in_range(-6.4..6.4).into(), rng.next_in_range(-4.4..1.4).into()));
        let (forward_cost, reverse_cost) =
            (find_path(&navmesh, from, to).unwrap().cost, find_path(&navmesh, to, from).unwrap().cost);
        let straight_cost = sample_polyline(&[from, to], 0.01)
            .map(|point| 0.01 * f64::from(navmesh.cost_at(point).unwrap()))
            .sum::<f64>();
        assert!((forward_cost / reverse_cost - 1.0).abs() < 0.01 && forward_cost < 1.01 * straight_cost + 0.1);
    }
}

#[test]
fn closed_door_blocks_route_and_link_is_directed() {
    let mut level = Level {
        zones: vec![make_zone([-0.1, -1.0, 0.1, 1.0], true)],
        ..make_level([9.0, 5.0], &[[-0.2, -5.0, 0.2, -1.0], [-0.2, 1.0, 0.2, 5.0]])
    };
    level.solids.push(make_box([5.0, 0.0, -5.0], [9.0, 2.5, 5.0], 0.0));
    let (surface, ledge_point) = (bake_surface(&level), dvec3(8.0, 2.5, 0.0));
    let links = [Link { from: dvec3(5.0, 2.5, 0.0), to: point_xz(4.0, 0.0), cost: 0.5 }];
    for prepare_mode in PREPARE_MODES {
        let [mut open_navmesh, closed_navmesh] =
            [1.0, f32::INFINITY].map(|door_cost| Ground::new(surface.clone(), &[door_cost], &links).unwrap());
        open_navmesh.prepare(prepare_mode);
        let route = find_path(&open_navmesh, ledge_point, point_xz(-5.0, 0.0)).unwrap();
        assert!((route.cost - 12.1).abs() < 0.1 && route.points.len() == 4, "{route:?}");
        assert_eq!(find_path(&open_navmesh, point_xz(-5.0, 0.0), ledge_point), Err(NoRoute::Unreachable));
        assert!(
            find_path(&closed_navmesh, ledge_point, point_xz(-5.0, 0.0)) == Err(NoRoute::Unreachable)
                && find_path(&closed_navmesh, ledge_point, point_xz(1.0, 0.0)).is_ok()
        );
    }
    assert_eq!(Ground::new(surface, &[], &[Link { to: point_xz(90.0, 0.0), ..links[0] }]).unwrap_err().field, "to");
}

#[test]
fn zero_cost_link_is_used_despite_line_of_sight() {
    let links = [Link { from: point_xz(-8.0, 1.0), to: point_xz(8.0, 1.0), cost: 0.0 }];
    let navmesh = Ground::new(bake_surface(&make_level([10.0, 3.0], &[])), &[], &links).unwrap();
    let get_cost = |from: f64, to: f64| find_path(&navmesh, point_xz(from, 0.0), point_xz(to, 0.0)).unwrap().cost;
    assert!(
        (get_cost(-8.0, 8.0) - 2.0).abs() + (get_cost(8.0, -8.0) - 16.0).abs() + (get_cost(-2.0, 2.0) - 4.0).abs()
            < 1e-6
    );
}
