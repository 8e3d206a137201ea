//! The cost of editing a world. `cargo bench --bench edits -- memory` prints the peak memory of building one instead.

use std::hint::black_box;

use alberti::math::{Color, DQuat, DVec3, Vec3, dvec3};
use alberti::model::Shape;
use alberti::physics::BodyKind;
use alberti::scene::desc::{BodyDesc, LightDesc, ObjectDesc};
use alberti::scene::{Scene, SceneDesc};
use alberti::world::World;
use criterion::Criterion;

const MEMORY_OBJECT_COUNT: usize = 50_000;
const MOVED_OBJECT_COUNT: usize = 10_000;

/// A cube with its own color, at position `index` of a grid.
fn create_cube(index: usize, body: Option<BodyKind>) -> ObjectDesc {
    let [red, green, blue, ..] = index.to_le_bytes();
    ObjectDesc {
        name: Some(format!("cube {index}")),
        position: Some(2.0 * dvec3((index % 300) as f64, 0.0, (index / 300) as f64)),
        color: Some(Color::rgb(red, green, blue)),
        body: body.map(BodyDesc::new),
        ..ObjectDesc::from_shape(Shape::Box { size: Vec3::ONE })
    }
}

fn create_desc(object_count: usize, body: Option<BodyKind>) -> SceneDesc {
    let objects = (0..object_count).map(|index| create_cube(index, body)).collect();
    SceneDesc { objects, lights: vec![LightDesc::default()], ..SceneDesc::default() }
}

fn create_world(desc: &SceneDesc) -> World {
    World::new(&Scene::from_desc(desc).expect("a valid desc"))
}

/// Removes the oldest object and spawns it again, so that the removals are spread over the whole world.
fn bench_respawn(criterion: &mut Criterion) {
    for (label, body) in [("shapes", None), ("bodies", Some(BodyKind::Static))] {
        for object_count in [100, 100_000] {
            let desc = create_desc(object_count, body);
            let mut world = create_world(&desc);
            let (mut objects, mut indices) = (world.objects(), (0..object_count).cycle());
            criterion.bench_function(&format!("remove and spawn/{object_count} {label}"), |bencher| {
                bencher.iter(|| {
                    let index = indices.next().expect("a cycle is endless");
                    world.remove(objects[index]).expect("the object exists");
                    objects[index] = world.spawn(&desc.objects[index]).expect("a valid desc");
                });
            });
        }
    }
}

fn bench_set_poses(criterion: &mut Criterion) {
    for (label, body, has_parent) in
        [("shapes", None, false), ("children", None, true), ("bodies", Some(BodyKind::Kinematic), false)]
    {
        let mut world = create_world(&create_desc(MOVED_OBJECT_COUNT, body));
        let (objects, group) = (world.objects(), world.spawn(&ObjectDesc::default()).expect("a valid desc"));
        for &object in objects.iter().filter(|_| has_parent) {
            world.set_parent(object, Some(group)).expect("no cycle");
        }
        let positions = Vec::from_iter((0..objects.len()).map(|index| DVec3::splat(2.0 * index as f64)));
        let rotations = vec![DQuat::from_rotation_y(0.5); objects.len()];
        criterion.bench_function(&format!("set poses/{MOVED_OBJECT_COUNT} {label}"), |bencher| {
            bencher.iter(|| world.set_poses(&objects, black_box(&positions), &rotations).expect("valid poses"));
        });
    }
}

/// Prints the peak resident memory of building a description, its scene and a world. It requires Linux.
fn print_peak_memory() {
    let world = create_world(&create_desc(MEMORY_OBJECT_COUNT, None));
    let status = std::fs::read_to_string("/proc/self/status").expect("a Linux process");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).expect("the status has the peak");
    println!("{} objects: {}", world.object_count(), peak.trim());
}

fn main() {
    if std::env::args().any(|argument| argument == "memory") {
        return print_peak_memory();
    }
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    bench_respawn(&mut criterion);
    bench_set_poses(&mut criterion);
    criterion.final_summary();
}
