//! Every command and library call runs in a stack of 512 KiB, half that of the main thread on Windows.

use alberti::math::SimdLevel;
use alberti::render::{Frame, Renderer};
use alberti::scene::{Scene, ShippedScene};
use alberti::world::{Input, World};

const STACK_BYTES: usize = 512 * 1024;

#[test]
fn library_loads_steps_and_renders_in_small_stack() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(STACK_BYTES).build().unwrap();
    pool.install(|| {
        let levels = SimdLevel::available().into_iter().cycle();
        for (builtin, simd) in ShippedScene::all().iter().zip(levels) {
            let mut world = World::with_simd(&Scene::load(builtin.name).unwrap(), simd);
            world.step(&Input::default());
            let mut frame = Frame::with_aovs(48, 27).unwrap();
            Renderer::with_simd(simd).render(&world.view(), &mut frame);
            assert!(frame.pixels().iter().any(|&pixel| pixel != frame.pixel(0, 0)), "{}", builtin.name);
        }
    });
}

#[cfg(unix)]
#[test]
fn commands_run_in_small_stack() {
    let fixture = crate::support::cli_fixture::CliFixture::new();
    fixture.write_file("a.obj", "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n");
    fixture.write_file("a.mtl", "newmtl a\nmap_Kd a.jpg\n");
    for arguments in [
        "render showcase --size 64x36 -o a.jpg --depth depth.exr --ids ids.png",
        "render a.obj --size 64x36 -o a.webp",
        "render moving.toml --size 64x36 --frames 2 -o a.gif",
        "bench still.toml --size 64x36 --frames 2",
        "info a.obj",
        "simulate chain --steps 3 --trace a.csv --plot plot.png",
        "path two-floors --from 0,0,0 --to 0,0,0",
        "new game.toml",
        "schema",
    ] {
        let script = format!("ulimit -s {} && exec \"$0\" {arguments}", STACK_BYTES / 1024);
        let mut command = std::process::Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_alberti")]).current_dir(fixture.get_path(""));
        let output = command.env("RUST_MIN_STACK", STACK_BYTES.to_string()).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
