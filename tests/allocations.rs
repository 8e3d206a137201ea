//! Rendering allocates nothing in the steady state. This is a separate test binary because it replaces the global
//! allocator.

#![expect(unsafe_code, reason = "`GlobalAlloc` is an unsafe trait")]

#[path = "../benches/common/crowd.rs"]
mod crowd;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};

use alberti::math::{DQuat, Vec3, dvec3};
use alberti::render::{Camera, Frame, RenderTarget, Renderer, View};
use alberti::scene::Scene;
use alberti::world::{Input, World};
use rayon::{ThreadPool, ThreadPoolBuilder};

thread_local! {
    /// The counter of the [`CountingPool`] that owns this thread. It is `None` on the test harness's threads, which
    /// allocate at unpredictable times.
    static ALLOCATION_COUNTER: Cell<Option<&'static AtomicUsize>> = const { Cell::new(None) };
}

struct CountingAllocator;

// SAFETY: both methods forward their arguments unchanged to the system allocator. The default implementations of
// `realloc` and `alloc_zeroed` call them.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(counter) = ALLOCATION_COUNTER.get() {
            counter.fetch_add(1, Relaxed);
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

const RENDER_OPTIONS: &str = "size = '192x108'\nshading = 'pbr'\nshadows = 'on'\nantialias = '4x'\nocclusion = 'on'\n";

const SHAPES_SCENE: &str = "
    camera.path = [{ time = 0, position = [4, 3, 6] }, { time = 1, position = [-3, 2, 5] }]
    light = [
        { type = 'directional' }, { type = 'spot', position = [1, 4, 0] },
        { type = 'point', position = [2, 2, 2] },
    ]
    object = [
        { shape = 'plane', size = 12, position = [0, -1, 0], material.checker = ['white', 'gray'] },
        { shape = 'torus', position = [-1, 0, 0], material.metallic = 1 },
        { shape = 'sphere', radius = 1, position = [0, 0, 1], material.opacity = 0.5 },
    ]";

const EDITED_SCENE: &str = "
    camera.position = [4, 3, 6]
    light = [{ type = 'directional' }, { type = 'point', position = [0, 2, 0], parent = 'child', shadows = 'off' }]
    line = [{ from = 'child', to = { object = 'paddle', offset = [0, 1, 0] }, arrow = 'both' }, { from = 'child' }]
    emitter = [{ type = 'gas', position = [-2, 3, 0], speed = 0, gravity_scale = 0, radius = 0, variation = 0, lifetime = 0.5 }]
    object = [
        { shape = 'plane', size = 12, body.type = 'static' },
        { shape = 'box', position = [-3, 0.5, 0], body = {} },
        { name = 'group' }, { name = 'child', parent = 'group', shape = 'sphere' },
        { name = 'paddle', shape = 'box', position = [0, 1, 3], body.type = 'kinematic' },
    ]";

/// Every round renders the same frames, evenly spaced over one second.
const FRAMES_PER_ROUND: usize = 6;
/// Rounds that each thread renders alone. The set of cached shadow map pages is periodic from round 2, so their free
/// list reaches its maximum length by the end of round 3.
const WARM_UP_ROUND_COUNT: usize = 4;
const MEASURED_ROUND_COUNT: usize = 7;

/// A thread pool that counts the allocations made on its threads.
struct CountingPool {
    pool: ThreadPool,
    allocation_count: &'static AtomicUsize,
}

impl CountingPool {
    fn new(thread_count: usize) -> Self {
        let allocation_count: &AtomicUsize = Box::leak(Box::default());
        let builder = ThreadPoolBuilder::new()
            .num_threads(thread_count)
            .start_handler(move |_| ALLOCATION_COUNTER.set(Some(allocation_count)));
        Self { pool: builder.build().unwrap(), allocation_count }
    }

    /// Runs `task` once on each thread. The other threads are blocked meanwhile, so they cannot steal its jobs.
    fn run_alone_on_each_thread(&self, task: impl FnMut() + Send) {
        let (task, barrier) = (Mutex::new(task), Barrier::new(self.pool.current_num_threads()));
        self.pool.broadcast(|_| {
            barrier.wait();
            // A thread that panics must still reach the barrier, or the others would deadlock.
            let result = catch_unwind(AssertUnwindSafe(|| task.lock().unwrap()()));
            barrier.wait();
            result.unwrap_or_else(|payload| resume_unwind(payload));
        });
    }

    /// Returns the total number of allocations in [`MEASURED_ROUND_COUNT`] consecutive rounds after the warm-up.
    /// `render_frame` receives the frame's time in seconds.
    ///
    /// A thread's buffers grow until it has rendered the most demanding tile. Each thread renders every tile during the
    /// warm-up, so no growth remains afterward, however work stealing distributes the tiles.
    fn count_steady_state_allocations(
        &self,
        mut render_frame: impl FnMut(f64, &mut Renderer, &mut Frame) + Send,
    ) -> usize {
        let (mut renderer, mut frame) = (Renderer::new(), Frame::new(192, 108).unwrap());
        let mut render_rounds = |round_count: usize| {
            for frame_index in (0..round_count).flat_map(|_| 0..FRAMES_PER_ROUND) {
                render_frame(frame_index as f64 / FRAMES_PER_ROUND as f64, &mut renderer, &mut frame);
            }
        };
        let warm_up_count = self.count_allocations(|| {
            self.run_alone_on_each_thread(|| render_rounds(WARM_UP_ROUND_COUNT));
            // rayon allocates once per thread, on its first attempt to steal a job.
            self.pool.install(|| render_rounds(1));
        });
        assert!(warm_up_count > 0, "the warm-up allocates the renderer's buffers, but no allocation was counted");
        self.pool.install(|| self.count_allocations(|| render_rounds(MEASURED_ROUND_COUNT)))
    }

    fn count_allocations(&self, task: impl FnOnce()) -> usize {
        let initial_count = self.allocation_count.load(Relaxed);
        task();
        self.allocation_count.load(Relaxed) - initial_count
    }

    /// Counts the allocations while `world` advances at `time_scale` times real time.
    fn count_playback_allocations(&self, mut world: World, time_scale: f64) -> usize {
        self.count_steady_state_allocations(|seconds, renderer, frame| {
            world.seek(time_scale * seconds);
            renderer.render(&world.view(), frame);
        })
    }

    /// Counts the allocations of batches with RGB, depth and ids, from moving cameras that alternate between `worlds`.
    fn count_batch_allocations(&self, worlds: &[World]) -> usize {
        const VIEW_COUNT: usize = 10;
        const SIDE: usize = 40;
        let mut buffers = Box::new([([0; 3 * SIDE * SIDE], [0.0; SIDE * SIDE], [0; SIDE * SIDE]); VIEW_COUNT]);
        self.count_steady_state_allocations(|seconds, renderer, _| {
            let mut buffers = buffers.iter_mut();
            let mut batch: [_; VIEW_COUNT] = std::array::from_fn(|index| {
                let camera = Camera::looking_at(Vec3::new(index as f32 - seconds as f32, 3.0, 6.0), Vec3::ZERO);
                let (rgb, depth, ids) = buffers.next().unwrap();
                let target = RenderTarget::new(SIDE as u32, SIDE as u32).unwrap().with_rgb(rgb).unwrap();
                let view = View { camera, ..worlds[index % worlds.len()].view() };
                (view, target.with_depth(depth).unwrap().with_object_ids(ids).unwrap())
            });
            renderer.render_batch(&mut batch);
        })
    }

    /// Counts the allocations of a world with a resting body and particles, in which each frame sets poses and steps.
    fn count_edited_world_allocations(&self) -> usize {
        let mut world = create_world(Scene::parse(EDITED_SCENE, "edited.toml").unwrap(), "");
        let objects = ["group", "child", "paddle"].map(|name| world.find_object(name).unwrap());
        world.seek(5.0);
        self.count_steady_state_allocations(|seconds, renderer, frame| {
            let positions = [0.0, 1.0, 3.0].map(|z| dvec3(seconds, 1.0, z));
            world.set_poses(&objects, &positions, &[DQuat::IDENTITY; 3]).unwrap();
            world.step(&Input::default());
            renderer.render(&world.view(), frame);
        })
    }

    /// Counts the allocations while every instance of `world` but the first moves along +X.
    fn count_moving_instance_allocations(&self, world: &World) -> usize {
        let mut instances = world.instances().to_vec();
        self.count_steady_state_allocations(|seconds, renderer, frame| {
            for (instance, initial) in instances.iter_mut().zip(world.instances()).skip(1) {
                instance.world_from_object.translation =
                    initial.world_from_object.translation + Vec3::X * seconds as f32;
            }
            renderer.render(&View { instances: &instances, ..world.view() }, frame);
        })
    }
}

fn create_world(mut scene: Scene, extra_options: &str) -> World {
    scene.apply_options(&toml::from_str(&format!("{RENDER_OPTIONS}{extra_options}")).unwrap()).unwrap();
    World::new(&scene)
}

fn create_shapes_world() -> World {
    create_world(Scene::parse(SHAPES_SCENE, "shapes.toml").unwrap(), "environment = 'sky'")
}

fn assert_no_steady_state_allocations(thread_count: usize) {
    let (pool, shapes) = (CountingPool::new(thread_count), create_shapes_world());
    assert_eq!(pool.count_playback_allocations(shapes.clone(), 0.0), 0, "static scene");
    assert_eq!(pool.count_playback_allocations(shapes.clone(), 1.0), 0, "moving camera");
    assert_eq!(pool.count_moving_instance_allocations(&shapes), 0, "moving instances");
    let crowd = create_world(Scene::from_model(crowd::crowd(2)), "bloom = 0.3\nexposure = 20");
    assert_eq!(pool.count_batch_allocations(&[shapes, crowd]), 0, "batch of views");
    assert_eq!(pool.count_edited_world_allocations(), 0, "steps and edits");
    for (case_name, extra_options, time_scale) in [
        ("animation clip", "ground_shadow = 'off'", 1.0),
        ("static ground shadow", "", 0.0),
        ("bloom", "bloom = 0.3\nexposure = 20", 1.0),
        ("animation clip with ground shadow", "", 1.0),
    ] {
        let world = create_world(Scene::from_model(crowd::crowd(2)), extra_options);
        assert_eq!(pool.count_playback_allocations(world, time_scale), 0, "{case_name}");
    }
}

#[test]
fn steady_state_on_one_thread_does_not_allocate() {
    assert_no_steady_state_allocations(1);
}

#[test]
fn steady_state_on_two_threads_does_not_allocate() {
    assert_no_steady_state_allocations(2);
}

#[test]
fn harness_with_allocation_every_20th_frame_counts_each() {
    const PERIOD_FRAMES: usize = 20;
    let world = create_shapes_world();
    for thread_count in [1, 2] {
        let mut frame_count = 0_usize;
        let allocation_count = CountingPool::new(thread_count).count_steady_state_allocations(|_, renderer, frame| {
            renderer.render(&world.view(), frame);
            frame_count += 1;
            if frame_count.is_multiple_of(PERIOD_FRAMES) {
                drop(black_box(Box::new(frame_count)));
            }
        });
        assert_eq!(allocation_count, MEASURED_ROUND_COUNT * FRAMES_PER_ROUND / PERIOD_FRAMES, "{thread_count} threads");
    }
}
