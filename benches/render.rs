//! Individual pipeline stages, full frames, outputs and batches. Run with `cargo bench --bench render`.

mod common;

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use alberti::math::{Affine3, Quat, Rng, Vec3, vec3};
use alberti::model::{ColorSpace, Material, Mesh, Shape, Texture, TextureBinding};
use alberti::render::{Camera, Instance, RenderTarget, Renderer, Settings, Stage, Stats, View};
use alberti::{scene::Scene, world::World};
use common::{SUN, create_full_hd_frame, make_instance, make_terrain};
use criterion::Criterion;
use rayon::{ThreadPool, ThreadPoolBuilder};

fn make_noise_pixels(side: u32) -> Vec<u8> {
    let mut rng = Rng::new(1);
    (0..3 * side * side).map(|_| rng.next_u64() as u8).collect()
}

/// Times each stage on a view that stresses it. The time is summed over all threads.
fn bench_stages(criterion: &mut Criterion) {
    let cube = make_instance(&Shape::Box { size: Vec3::splat(0.3) }.mesh_data(), Material::default());
    let grid =
        (0..40_000).map(|index| vec3((index % 200) as f32, 0.0, (index / 200) as f32) * 0.5 - vec3(50.0, 0.0, 50.0));
    let cubes = grid
        .map(|position| Instance { world_from_object: Affine3::from_translation(position), ..cube.clone() })
        .collect();
    let texture = Texture::new([512; 2], 3, &make_noise_pixels(512), ColorSpace::Srgb).expect("a valid texture");
    let textured = make_instance(
        &make_terrain(16),
        Material { base_color_map: Some(TextureBinding::new(Arc::new(texture))), ..Material::default() },
    );
    let cases: [(Stage, &str, Vec<Instance>); 4] = [
        (Stage::Cull, "40,000 instances", cubes),
        (Stage::Rasterize, "2 million triangles", vec![make_instance(&make_terrain(1000), Material::default())]),
        (Stage::Shade, "trilinear texture", vec![textured.clone()]),
        (Stage::Encode, "1920x1080", vec![textured]),
    ];
    let (mut renderer, mut frame, settings) = (Renderer::new(), create_full_hd_frame(), Settings::default());
    let camera = Camera::looking_at(vec3(0.0, 35.0, 25.0), Vec3::ZERO);
    for (stage, name, instances) in &cases {
        let view = View { camera, instances, lights: &SUN, settings: &settings };
        criterion.bench_function(&format!("stage/{}/{name}", stage.name()), |bencher| {
            bencher.iter_custom(|frame_count| {
                (0..frame_count).map(|_| renderer.render(&view, &mut frame).stage_time(*stage)).sum()
            });
        });
    }
}

fn bench_preprocessing(criterion: &mut Criterion) {
    let (data, pixels) = (make_terrain(500), make_noise_pixels(1024));
    criterion.bench_function("prepare/clusters of 500,000 triangles", |bencher| {
        bencher.iter(|| Mesh::new(black_box(&data)))
    });
    criterion.bench_function("prepare/mipmaps of 1024x1024", |bencher| {
        bencher.iter(|| Texture::new([1024; 2], 3, black_box(&pixels), ColorSpace::Srgb));
    });
}

fn bench_frames(criterion: &mut Criterion) {
    let (mut renderer, mut frame) = (Renderer::new(), create_full_hd_frame());
    for name in ["showcase", "shapes", "three-lights", "the-glass"] {
        let world = World::new(&Scene::load(format!("scenes/{name}.toml")).expect("a built-in scene"));
        criterion.bench_function(&format!("frame/{name}"), |bencher| {
            bencher.iter(|| renderer.render(&world.view(), &mut frame))
        });
    }
}

/// A floor with a 4×4 grid of boxes and spheres, each with its own object id.
fn make_tabletop() -> Vec<Instance> {
    let shapes = [Shape::Box { size: Vec3::splat(1.4) }, Shape::Sphere { radius: 0.8 }]
        .map(|shape| make_instance(&shape.mesh_data(), Material::default()));
    let floor = make_instance(&Shape::Box { size: vec3(40.0, 0.1, 40.0) }.mesh_data(), Material::default());
    let objects = (0..16).map(|index| {
        let position = vec3(2.0 * (index % 4) as f32 - 3.0, 0.75, 2.0 * (index / 4) as f32 - 3.0);
        let world_from_object = Affine3::from_translation(position);
        Instance { world_from_object, object_id: index + 2, ..shapes[index as usize % 2].clone() }
    });
    objects.chain([floor]).collect()
}

/// Returns a camera that faces the tabletop from an azimuth in radians.
fn make_orbit_camera(azimuth: f32) -> Camera {
    Camera::looking_at(Quat::from_rotation_y(azimuth) * vec3(3.0, 5.0, 7.0), Vec3::ZERO)
}

/// Times combinations of outputs with Lambert shading, on one thread. RGB with depth and ids should take at most 1.2
/// times as long as RGB alone.
fn bench_outputs(criterion: &mut Criterion) {
    let (mut renderer, instances, settings) = (Renderer::new(), make_tabletop(), Settings::default());
    let view = View { camera: make_orbit_camera(0.0), instances: &instances, lights: &SUN, settings: &settings };
    let pool = ThreadPoolBuilder::new().num_threads(1).build().expect("a thread pool");
    for [width, height] in [[128, 128], [640, 480]] {
        let pixel_count = (width * height) as usize;
        let (mut rgb, mut depth, mut ids) = (vec![0; 3 * pixel_count], vec![0.0; pixel_count], vec![0; pixel_count]);
        for (name, has_rgb, has_aovs) in
            [("rgb", true, false), ("rgb+depth+ids", true, true), ("depth+ids", false, true)]
        {
            let mut target = RenderTarget::new(width, height).expect("a valid size");
            if has_rgb {
                target = target.with_rgb(&mut rgb).expect("a valid length");
            }
            if has_aovs {
                target = target.with_depth(&mut depth).expect("a valid length");
                target = target.with_object_ids(&mut ids).expect("a valid length");
            }
            criterion.bench_function(&format!("outputs/{width}x{height}/{name}"), |bencher| {
                bencher.iter_custom(|count| time_in_pool(&pool, count, || renderer.render_into(&view, &mut target)));
            });
        }
    }
}

/// Times 64 views of 128×128 with shadows. The time should be inversely proportional to the thread count.
fn bench_batches(criterion: &mut Criterion) {
    let (instances, settings) = (make_tabletop(), Settings { shadows: true, ..Settings::default() });
    let mut images = vec![[0; 3 * 128 * 128]; 64];
    let mut batch = Vec::from_iter(images.iter_mut().enumerate().map(|(index, rgb)| {
        let camera = make_orbit_camera(0.1 * index as f32);
        let target = RenderTarget::new(128, 128).expect("a valid size").with_rgb(rgb).expect("a valid length");
        (View { camera, instances: &instances, lights: &SUN, settings: &settings }, target)
    }));
    for thread_count in (0..=rayon::current_num_threads().ilog2()).map(|exponent| 1 << exponent) {
        let pool = ThreadPoolBuilder::new().num_threads(thread_count).build().expect("a thread pool");
        let mut renderer = Renderer::new();
        criterion.bench_function(&format!("batch/64 views of 128x128/{thread_count} threads"), |bencher| {
            bencher.iter_custom(|count| time_in_pool(&pool, count, || renderer.render_batch(&mut batch)));
        });
    }
}

/// Returns the time of `call_count` calls of `render` inside `pool`, which excludes the latency of waking a thread.
fn time_in_pool(pool: &ThreadPool, call_count: u64, mut render: impl FnMut() -> Stats + Send) -> Duration {
    pool.install(|| {
        let start = Instant::now();
        for _ in 0..call_count {
            black_box(render());
        }
        start.elapsed()
    })
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    bench_stages(&mut criterion);
    bench_preprocessing(&mut criterion);
    bench_frames(&mut criterion);
    bench_outputs(&mut criterion);
    bench_batches(&mut criterion);
    criterion.final_summary();
}
