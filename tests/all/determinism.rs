//! A frame is bit-identical at every SIMD level and thread count, and independent of earlier frames.

use alberti::math::SimdLevel;
use alberti::model::AlphaMode;
use alberti::render::{Antialias, Frame, Renderer, Settings, View, Wireframe};
use alberti::scene::Scene;
use alberti::world::World;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// The renderer uses its largest tiles, 128×64, from 500,000 pixels. Neither side is a multiple of the tile size, so
/// there are partial tiles too.
const LARGE_FRAME_SIZE: [u32; 2] = [931, 541];
const _: () = assert!(LARGE_FRAME_SIZE[0] * LARGE_FRAME_SIZE[1] > 500_000);

fn render_frame(renderer: &mut Renderer, world: &World, [width, height]: [u32; 2], wireframe: Wireframe) -> Frame {
    let mut frame = Frame::with_aovs(width, height).unwrap();
    let settings = Settings { wireframe, ..world.view().settings.clone() };
    renderer.render(&View { settings: &settings, ..world.view() }, &mut frame);
    frame
}

/// Renderers and thread pools that together use every available SIMD level and 1, 2, 3 and 7 threads.
struct Configurations(Vec<(Renderer, ThreadPool)>);

impl Configurations {
    fn new() -> Self {
        // The first levels and the first thread counts are paired, and the shorter list repeats.
        let (levels, thread_counts) = (SimdLevel::available(), [1, 2, 3, 7]);
        let create_configuration = |index: usize| {
            let builder = ThreadPoolBuilder::new().num_threads(thread_counts[index % thread_counts.len()]);
            (Renderer::with_simd(levels[index % levels.len()]), builder.build().unwrap())
        };
        Self((0..levels.len().max(thread_counts.len())).map(create_configuration).collect())
    }

    /// Asserts that every configuration renders the same pixels and AOVs as a new default renderer.
    #[track_caller]
    fn assert_identical_frames(&mut self, scene_name: &str, world: &World, size: [u32; 2], wireframe: Wireframe) {
        let expected = render_frame(&mut Renderer::new(), world, size, wireframe);
        assert!(expected.pixels().iter().any(|&pixel| pixel != expected.pixel(0, 0)), "{scene_name} is blank");
        for (renderer, pool) in &mut self.0 {
            let actual = pool.install(|| render_frame(renderer, world, size, wireframe));
            let (time, level, thread_count) = (world.time(), renderer.simd(), pool.current_num_threads());
            assert!(actual == expected, "{scene_name} at {time} s differs at {level} on {thread_count} threads");
        }
    }
}

#[test]
fn builtin_scenes_are_identical_across_simd_levels_and_thread_counts() {
    let mut scene_paths: Vec<_> = std::fs::read_dir("scenes").unwrap().map(|entry| entry.unwrap().path()).collect();
    scene_paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    assert!(scene_paths.len() >= 5);
    let mut configurations = Configurations::new();
    for path in scene_paths {
        let mut world = World::new(&Scene::load(&path).unwrap());
        for (time, size, wireframe) in
            [(0.0, [333, 187], Wireframe::Off), (2.5, [97, 120], Wireframe::Over), (1.0, [64, 40], Wireframe::Only)]
        {
            world.seek(time);
            configurations.assert_identical_frames(&path.to_string_lossy(), &world, size, wireframe);
        }
    }
}

#[test]
fn full_size_tiles_are_identical_across_simd_levels_and_thread_counts() {
    let mut configurations = Configurations::new();
    let (mut has_shadows, mut has_blending, mut has_textures) = (false, false, false);
    for (path, time) in [("scenes/showcase.toml", 0.0), ("scenes/smoke.toml", 1.3)] {
        let mut world = World::new(&Scene::load(path).unwrap());
        world.seek(time);
        let view = world.view();
        assert_eq!(view.settings.antialias, Antialias::Msaa4x, "{path}");
        has_shadows |= view.settings.shadows && view.lights.iter().any(|light| light.casts_shadows);
        has_blending |= view.instances.iter().any(|instance| instance.material.alpha_mode == AlphaMode::Blend);
        has_textures |= view.instances.iter().any(|instance| instance.material.base_color_map.is_some());
        configurations.assert_identical_frames(path, &world, LARGE_FRAME_SIZE, Wireframe::Off);
    }
    assert_eq!([has_shadows, has_blending, has_textures], [true; 3], "scenes must use shadows, blending and textures");
}
