//! The tiled navmesh build: exact clearances, closed meshes, seams and incremental rebuilds.

use std::sync::Arc;

use alberti_core::math::{DQuat, DVec3};
use alberti_core::rng::Rng;
use alberti_nav::{Ground, Level, Search, Surface, SurfaceBuilder, Walker};

use crate::support::*;

fn make_plane(half_width: f64) -> Vec<[DVec3; 3]> {
    let [a, b, c, d] = [[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0], [1.0, -1.0]].map(|[x, z]| half_width * point_xz(x, z));
    vec![[a, b, c], [a, c, d]]
}

#[test]
fn doorway_is_passable_only_if_wider_than_agent() {
    let mut rng = Rng::new(1);
    for case_index in 0..24 {
        let mut sample = |min: f32, max: f32| f64::from(rng.next_in_range(min..max));
        let (radius, thickness) = (sample(0.2, 0.6), sample(0.01, 1.0));
        let yaw = if case_index % 4 == 0 { f64::from(case_index / 4 * 45).to_radians() } else { sample(0.0, 6.3) };
        let (rotation, center) = (DQuat::from_rotation_y(yaw), point_xz(sample(-2.0, 2.0), sample(-2.0, 2.0)));
        let half_ground = if case_index == 1 { 200.0 } else { sample(9.0, 14.0) };
        for (width_in_diameters, is_passable) in [(1.1, true), (0.99, false)] {
            // A room with a doorway at the origin.
            let jamb = width_in_diameters * radius;
            let walls = [
                [0.0, jamb, thickness, 3.0],
                [0.0, -3.0, thickness, -jamb],
                [0.0, 2.8, 4.0, 3.0],
                [0.0, -3.0, 4.0, -2.8],
                [3.8, -3.0, 4.0, 3.0],
            ];
            let walls = walls.iter().flat_map(|&[x0, z0, x1, z1]| make_box([x0, 0.0, z0], [x1, 3.0, z1], 0.0));
            let triangles = walls.map(|triangle| triangle.map(|vertex| center + rotation * vertex));
            let level = Level { triangles: triangles.chain(make_plane(half_ground)).collect(), ..Level::default() };
            let surface = Surface::bake(&level, &Walker { radius: radius as f32, ..Walker::default() }).unwrap();
            let [from, to] = [point_xz(-2.0, 1.5), point_xz(2.5, 1.5)].map(|point| center + rotation * point);
            let route = Ground::new(Arc::new(surface), &[], &[]).unwrap().route(from, to, &mut Search::default());
            assert_eq!(route.is_ok(), is_passable, "case {case_index}: {route:?}");
            for point in sample_polyline(&route.map_or(Vec::new(), |route| route.points), 0.02) {
                let local = rotation.inverse() * (point - center);
                let offset = point_xz((-local.x).max(local.x - thickness), jamb - local.z.abs());
                let clearance = offset.max(DVec3::ZERO).length();
                assert!(clearance > 0.99 * radius, "case {case_index}: {clearance} m at radius {radius}");
            }
        }
    }
}

#[test]
fn bare_plane_has_two_triangles() {
    let navmesh = build_navmesh(&Level { triangles: make_plane(500.0), ..Level::default() }, &[]);
    assert_eq!((navmesh.polygons().count(), navmesh.nodes().len()), (2, 0));
}

#[test]
fn only_outward_facing_closed_meshes_are_filled() {
    let make_cube = |half_width: f64, min_y: f64| {
        make_box([-half_width, min_y, -half_width], [half_width, half_width, half_width], 0.3)
    };
    let invert = |mesh: Vec<[DVec3; 3]>| Vec::from_iter(mesh.into_iter().map(|[a, b, c]| [a, c, b]));
    for (name, meshes, has_floor) in [
        ("solid", vec![make_cube(3.0, 0.0), make_plane(12.0)], false),
        ("large sunken solid", vec![make_cube(9.0, -1.0), make_plane(14.0)], false),
        ("open shell", vec![make_cube(3.0, -1.0).split_off(2), make_plane(12.0)], true),
        ("room", vec![invert(make_cube(3.0, 0.0))], true),
        ("room in a solid", vec![make_cube(4.0, -1.0), invert(make_cube(3.0, 0.0))], true),
        ("solid in a room", vec![invert(make_cube(6.0, 0.0)), make_cube(3.0, -0.5)], false),
    ] {
        let navmesh = build_navmesh(&Level { triangles: meshes.concat(), ..Level::default() }, &[]);
        assert_eq!(navmesh.cost_at(point_xz(0.2, 0.1)).is_some(), has_floor, "{name}");
    }
}

#[test]
fn incremental_build_equals_fresh_build() {
    let collect_polygons =
        |surface: Surface| Vec::from_iter(Ground::new(Arc::new(surface), &[2.0, 3.0, 4.0], &[]).unwrap().polygons());
    let (mut rng, mut builder) = (Rng::new(2), SurfaceBuilder::new(Walker::default()));
    let mut parts: [Option<Arc<Level>>; 8] = Default::default();
    for edit_index in 0..30 {
        let key = if edit_index % 13 == 0 { 0 } else { 1 + rng.next_index(7) };
        let [x, z, yaw] = [0; 3].map(|_| f64::from(rng.next_in_range(-9.0..9.0)));
        let height = [0.3, 1.0, 3.0][rng.next_index(3)];
        let level = match key {
            0 => Level { triangles: make_plane(12.0 + 0.2 * x), ..Level::default() },
            1..3 => Level { zones: vec![make_zone([x, z, x + 4.0, z + 2.0], key == 1)], ..Level::default() },
            _ => Level { solids: vec![make_box([x, 0.0, z], [x + 3.0, height, z + 1.5], yaw)], ..Level::default() },
        };
        parts[key] = (key == 0 || rng.next_index(4) > 0).then(|| Arc::new(level));
        builder.set_part(key as u64, parts[key].clone());
        let mut fresh_builder = SurfaceBuilder::new(Walker::default());
        (0..).zip(&parts).for_each(|(key, part)| fresh_builder.set_part(key, part.clone()));
        let [actual, expected] =
            [&mut builder, &mut fresh_builder].map(|builder| collect_polygons(builder.build().unwrap().0));
        assert!(actual == expected && actual.len() >= 2, "edit {edit_index}");
    }
    (0..8).for_each(|key| builder.set_part(key, None));
    let (surface, changed_bounds) = builder.build().unwrap();
    assert!(surface.is_empty() && !changed_bounds.is_empty());
    assert_eq!(Ground::new(Arc::new(surface), &[], &[]).unwrap().find_nearest_point(DVec3::ZERO), None);
}

#[test]
fn cluttered_storeys_cover_every_clear_point() {
    let mut rng = Rng::new(3);
    for case_index in 0..12 {
        let (mut level, mut boxes) = (make_level([9.0, 9.0], &[]), Vec::new());
        for _ in 0..25 {
            let [x, z, yaw] = [0; 3].map(|_| f64::from(rng.next_in_range(-8.0..8.0)));
            let ([half_x, half_z], top) = ([0; 2].map(|_| f64::from(rng.next_in_range(0.05..1.5))), rng.next_index(8));
            let [min_y, max_y] =
                [[0.0, 0.3], [0.0, 0.6], [0.0, 0.9], [2.2, 2.4]].get(top).copied().unwrap_or([0.0, 3.0]);
            level.solids.push(make_box([x - half_x, min_y, z - half_z], [x + half_x, max_y, z + half_z], yaw));
            boxes.push((point_xz(x, z), DQuat::from_rotation_y(-yaw), point_xz(half_x, half_z)));
            level.zones.extend((top < 2).then(|| make_zone([z, x, z + 3.0 * half_x, x + half_z], top == 0)));
        }
        let navmesh = build_navmesh(&level, &[2.0, 3.0]);
        for _ in 0..1000 {
            let point = point_xz(rng.next_in_range(-8.5..8.5).into(), rng.next_in_range(-8.5..8.5).into());
            let is_clear = boxes.iter().all(|(center, inverse_rotation, half_extents)| {
                ((*inverse_rotation * (point - *center)).abs() - *half_extents).max(DVec3::ZERO).length() > 0.55
            });
            assert!(!is_clear || navmesh.cost_at(point).is_some(), "case {case_index}: {point}");
        }
    }
}
