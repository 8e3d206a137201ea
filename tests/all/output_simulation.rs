//! Sequences of a simulated scene: each step is taken once, and each frame equals a single image of its time.

use std::fs;
use std::path::Path;

use alberti::output::{Job, JobSummary, OutputOptions, Time};
use alberti::render::{Frame, Renderer};
use alberti::scene::Scene;
use alberti::world::World;
use image::AnimationDecoder;
use image::codecs::png::PngDecoder;

/// Has each kind of state that a step changes: bodies, particles, an agent, its gait, and a controller's camera.
const SCENE: &str = r#"
render = { size = "64x48", shading = "lambert" }

[[object]]
shape = "box"
size = [8, 1, 8]
position = [0, -0.5, 0]
body = { type = "static" }

[[object]]
shape = "capsule"
radius = 0.3
length = 1
position = [0, 2, 3]
controller = { type = "walker", camera = "first-person" }

[[object]]
name = "crate"
shape = "box"
size = 0.6
position = [1, 2, 0]
color = "red"
body = { spin = [90, 0, 200] }

[[object]]
model = "scenes/models/character.gltf"
position = [-1, 0, 0]
locomotion = {}
agent = { speed = 2, patrol = [[-1, 0, 0], [1, 0, -2]] }

[[emitter]]
type = "sparks"
parent = "crate"
rate = 100
"#;

const FRAME_COUNT: u32 = 14;
/// The last frame, at 13/14 s, lies in this step of 1/60 s.
const LAST_STEP: u64 = 56;

fn load_scene() -> Scene {
    Scene::parse(SCENE, "simulation.toml").unwrap()
}

/// Returns the options for the first second of [`SCENE`].
fn create_options(output: &Path) -> OutputOptions {
    let mut options = OutputOptions { output: Some(output.into()), ..OutputOptions::default() };
    (options.timing.time, options.timing.frames) = (Some(Time::Range(0.0, Some(1.0))), Some(FRAME_COUNT));
    options
}

fn run_job(scene: &Scene, options: OutputOptions, thread_count: usize) -> JobSummary {
    let job = Job::new(vec!["simulation.toml".into()], options).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
    let summary = pool.install(|| job.run(Default::default(), |_| Ok(scene.clone()), |_| {}));
    assert_eq!(summary.failed, 0);
    summary
}

/// Renders each frame from a new world, as RGBA bytes.
fn render_expected_frames(scene: &Scene, frame_rate: f64) -> Vec<Vec<u8>> {
    let render_frame = |index| {
        let (mut world, mut frame) = (World::new(scene), Frame::new(64, 48).unwrap());
        world.seek(f64::from(index) / frame_rate);
        Renderer::new().render(&world.view(), &mut frame);
        frame.pixels().as_flattened().to_vec()
    };
    let frames = Vec::from_iter((0..FRAME_COUNT).map(render_frame));
    assert!(frames[0] != frames[FRAME_COUNT as usize - 1]);
    frames
}

fn read_frames(directory: &Path) -> Vec<Vec<u8>> {
    let read_frame = |index| image::open(directory.join(format!("{index:04}.png"))).unwrap().to_rgba8().into_raw();
    (0..FRAME_COUNT).map(read_frame).collect()
}

#[test]
fn sequence_and_video_take_each_step_once() {
    let scene = load_scene();
    // At the second rate, several frames lie in one step.
    for (duration, step_count) in [(1.0, LAST_STEP), (0.0625, 4)] {
        let expected = render_expected_frames(&scene, f64::from(FRAME_COUNT) / duration);
        for thread_count in [1, 2, 5] {
            let directory = tempfile::tempdir().unwrap();
            for file_name in ["{frame}.png", "video.apng"] {
                let mut options = create_options(&directory.path().join(file_name));
                options.timing.time = Some(Time::Range(0.0, Some(duration)));
                assert_eq!(run_job(&scene, options, thread_count).step_count, step_count, "{thread_count} threads");
            }
            assert!(read_frames(directory.path()) == expected, "{thread_count} threads");
            let video = std::io::Cursor::new(fs::read(directory.path().join("video.apng")).unwrap());
            let frames = PngDecoder::new(video).unwrap().apng().unwrap().into_frames();
            assert!(frames.map(|frame| frame.unwrap().into_buffer().into_raw()).eq(expected.iter().cloned()));
        }
    }
}

#[test]
fn shards_and_resumed_jobs_step_only_to_their_last_frame() {
    let (scene, directory) = (load_scene(), tempfile::tempdir().unwrap());
    let resume = |shard: Option<&str>| {
        let options = create_options(&directory.path().join("{frame}.png"));
        let shard = shard.map(|shard| shard.parse().unwrap());
        let summary = run_job(&scene, OutputOptions { shard, skip_existing: true, ..options }, 3);
        (summary.written, summary.step_count)
    };
    // The first shard ends with frame 12, at 51.4 steps.
    assert_eq!(resume(Some("1/2")), (7, 52));
    assert_eq!(resume(None), (7, LAST_STEP));
    assert_eq!(resume(None), (0, 0));
    // Frame 3 is at 12.9 steps.
    fs::remove_file(directory.path().join("0003.png")).unwrap();
    assert_eq!(resume(None), (1, 13));
    assert!(read_frames(directory.path()) == render_expected_frames(&scene, FRAME_COUNT.into()));
}
