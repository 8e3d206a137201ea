//! Crowd steps, navmesh baking and grid path queries, on procedurally generated maps.

use std::hint::black_box;
use std::sync::Arc;

use alberti::math::{DAabb, DQuat, DVec3, Rng, dvec3};
use alberti::pathfinding::{AgentParams, Crowd, Ground, Level, Prepare, Search, Surface, Task, TileMap, Tiles, Walker};
use criterion::{Criterion, criterion_group, criterion_main};

fn make_box(center: DVec3, half_size: DVec3, angle: f64) -> Vec<[DVec3; 3]> {
    let vertices = DAabb { min: -half_size, max: half_size }
        .corners()
        .map(|vertex| center + DQuat::from_rotation_y(angle) * vertex);
    let faces = [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    faces
        .iter()
        .flat_map(|&[a, b, c, d]| [[a, b, c], [a, c, d]].map(|triangle| triangle.map(|index| vertices[index])))
        .collect()
}

/// A square grid of 12 m lots, each with one randomly rotated building.
fn make_town(lots_per_side: u8) -> Level {
    let (mut rng, half_width) = (Rng::new(1), 6.0 * f64::from(lots_per_side));
    let lot_centers = (0..lots_per_side).flat_map(|x| {
        (0..lots_per_side).map(move |z| dvec3(12.0 * f64::from(x) + 6.0, 2.0, 12.0 * f64::from(z) + 6.0))
    });
    let buildings = lot_centers.map(|center| {
        make_box(
            center,
            dvec3(rng.next_in_range(1.5..4.0).into(), 2.0, rng.next_in_range(1.5..3.0).into()),
            rng.next_f32().into(),
        )
    });
    Level {
        solids: buildings
            .chain([make_box(dvec3(half_width, -1.0, half_width), dvec3(half_width, 1.0, half_width), 0.0)])
            .collect(),
        ..Level::default()
    }
}

fn bench_crowds(criterion: &mut Criterion) {
    for (name, lots_per_side, agent_count) in
        [("1,000 in a town", 8, 1000), ("1,000 packed tight", 4, 1000), ("10,000 in a town", 25, 10_000)]
    {
        let mut navmesh =
            Ground::new(Arc::new(Surface::bake(&make_town(lots_per_side), &Walker::default()).unwrap()), &[], &[])
                .unwrap();
        navmesh.prepare(Prepare::Full);
        let (navmesh, mut rng) = (Arc::new(navmesh), Rng::new(2));
        let mut random_point = || loop {
            let [x, z] = [0; 2].map(|_| f64::from(rng.next_f32()) * 12.0 * f64::from(lots_per_side));
            if navmesh.cost_at(dvec3(x, 0.0, z)).is_some() {
                return dvec3(x, 0.0, z);
            }
        };
        // The agents patrol, so that they never stop moving and replanning.
        let mut crowd = Crowd::new(vec![navmesh.clone()]);
        for _ in 0..agent_count {
            let task = Task::Patrol((0..8).map(|_| random_point()).collect());
            crowd.add(AgentParams { position: random_point(), task, ..AgentParams::default() }).unwrap();
        }
        (0..300).for_each(|_| crowd.step(1.0 / 60.0));
        criterion.bench_function(&format!("agents/{name}"), |bencher| bencher.iter(|| crowd.step(1.0 / 60.0)));
    }
}

fn bench_baking(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("bake");
    for lots_per_side in [4, 13] {
        let level = make_town(lots_per_side);
        let name = format!("a town {} m wide", 12 * u32::from(lots_per_side));
        group
            .sample_size(10)
            .bench_function(name, |bencher| bencher.iter(|| Surface::bake(&level, &Walker::default())));
    }
}

fn bench_grids(criterion: &mut Criterion) {
    let (mut rng, mut characters) = (Rng::new(3), vec![b'.'; 512 * 512]);
    for _ in 0..500 {
        let (left, top, width) = (rng.next_index(490), rng.next_index(490), 1 + rng.next_index(20));
        (top..=top + rng.next_index(20)).for_each(|y| characters[512 * y + left..][..width].fill(b'@'));
    }
    let tiles = Tiles::new([512; 2], characters).unwrap();
    let endpoints: Vec<_> = (0..600)
        .map(|_| [0; 2].map(|_| rng.next_index(512) as i32))
        .filter(|&tile| tiles.cost(tile).is_finite())
        .collect();
    let (mut map, mut navmesh, mut search) = (TileMap::new(&tiles), Ground::of_tiles(&tiles), Search::default());
    for prepare in [Prepare::None, Prepare::Quick, Prepare::Full] {
        map.prepare(prepare);
        navmesh.prepare(prepare);
        let mut pairs = endpoints.array_windows::<2>().copied().cycle();
        criterion.bench_function(&format!("eight ways/{prepare:?}"), |bencher| {
            bencher.iter(|| pairs.next().map(|[from, to]| black_box(map.route(from, to, &mut search))));
        });
        let mut pairs = pairs.map(|endpoints| endpoints.map(|[x, y]| dvec3(x.into(), 0.0, y.into())));
        criterion.bench_function(&format!("any angle/{prepare:?}"), |bencher| {
            bencher.iter(|| pairs.next().map(|[from, to]| black_box(navmesh.route(from, to, &mut search))));
        });
    }
}

criterion_group!(benches, bench_crowds, bench_baking, bench_grids);
criterion_main!(benches);
