//! Image sequences, batches and shards.

use std::fs;
use std::process::Command;

use alberti::output::{Time, Timeline, TimingOptions};
use alberti::scene::Scene;

use crate::support::cli_fixture::{BLUE, CliFixture, RED, get_center_pixel, has_tools};

const TRIANGLE_VERTICES: &str = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\n";

/// Returns the name and contents of each file in `directory`, sorted by name.
fn read_directory_files(fixture: &CliFixture, directory: &str) -> Vec<(std::ffi::OsString, Vec<u8>)> {
    let entries = fs::read_dir(fixture.get_path(directory)).unwrap().map(Result::unwrap);
    let mut files: Vec<_> = entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect();
    files.sort();
    files
}

#[test]
fn time_range_excludes_end() {
    let scene = Scene::load(CliFixture::new().get_path("moving.toml")).unwrap();
    let compute_frame_times = |time: &str, fps, frames| {
        let options = TimingOptions { time: Some(time.parse().unwrap()), fps, frames, turntable: false };
        Timeline::new(&scene, &options)
            .map(|timeline| (0..timeline.frame_count()).map(|frame| timeline.frame_time(frame)).collect::<Vec<_>>())
    };
    assert_eq!(compute_frame_times("-1..0", Some(4.0), None).unwrap(), [-1.0, -0.75, -0.5, -0.25]);
    assert_eq!(compute_frame_times("..8", None, Some(2)).unwrap(), [0.0, 4.0]);
    assert_eq!(compute_frame_times("3", Some(2.0), Some(3)).unwrap(), [3.0, 3.5, 4.0]);
    assert_eq!(compute_frame_times("0..", Some(10.0), None).unwrap().len(), 17);
    assert!(compute_frame_times("0..1e9", None, None).is_err() && compute_frame_times("5..", None, None).is_err());
    assert!(["2..1", "1...5", "a..b", "0..inf", ""].iter().all(|text| text.parse::<Time>().is_err()));
}

#[test]
fn sequence_frame_matches_single_image_at_same_time() {
    let fixture = CliFixture::new();
    assert_eq!(
        fixture.run_command("render moving.toml --time 0.5..1.5 --fps 4 -o a/{frame}.png"),
        "wrote 4 files (160x120)\n"
    );
    fixture.run_command("render moving.toml --time 1.25 -o still.png");
    assert!(fixture.read_file("a/0003.png") == fixture.read_file("still.png"));
    fixture.assert_failure("render moving.toml --time 0..1 -o out.png", 2, &["{frame}"]);
    fixture.assert_failure("render moving.toml --time 0..1 -o out.gif --depth depth.exr", 2, &["{frame}", "depth.exr"]);
}

#[test]
fn turntable_completes_one_revolution() {
    let fixture = CliFixture::new();
    fixture.run_command("render still.toml --turntable --frames 4 -o {frame}.png");
    let center_pixels = [0, 1, 2, 3].map(|index| get_center_pixel(&fixture.read_image(&format!("000{index}.png"))));
    assert!(
        center_pixels[0] == RED
            && center_pixels[2] == BLUE
            && center_pixels[1] == center_pixels[3]
            && ![RED, BLUE].contains(&center_pixels[1])
    );
}

#[test]
fn batch_with_invalid_input_continues() {
    let fixture = CliFixture::new();
    fixture.write_file("broken.glb", "glTF");
    let output = fixture.build_command("render still.toml broken.glb moving.toml -o out/{name}.png").output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"wrote 2 files; 1 input failed\n"[..]));
    assert!(output.stderr.starts_with(b"error: broken.glb"));
    for name in ["still", "moving"] {
        fixture.run_command(&format!("render {name}.toml -o single.png"));
        assert!(fixture.read_file("single.png") == fixture.read_file(&format!("out/{name}.png")));
    }
}

#[test]
fn duplicate_output_paths_are_rejected() {
    let fixture = CliFixture::new();
    fixture.write_file("STILL.obj", [TRIANGLE_VERTICES, "f 1 2 3"].concat());
    fixture.assert_failure("render still.toml moving.toml -o out.png", 2, &["{name}"]);
    fixture.assert_failure("render still.toml STILL.obj -o {name}.png --shard 1/2", 1, &["still.toml", "STILL.obj"]);
    fixture.assert_failure("render still.toml moving.toml -o {name}/../a.png", 1, &["for both"]);
    fixture.assert_failure("render still.toml -o out.png --ids ./OUT.png", 1, &["twice"]);
    assert_eq!(fixture.list_file_names().len(), 3);
    fixture.run_command("render still.toml STILL.obj -o {name}-{ext}.png");
    assert!(fixture.get_path("STILL-obj.png").exists());
}

#[test]
fn batch_preserves_textures_of_all_inputs() {
    let fixture = CliFixture::new();
    fixture.write_file("model.obj", [TRIANGLE_VERTICES, "mtllib model.mtl\nusemtl a\nf 1/1 2/1 3/1"].concat());
    fixture.write_file("model.mtl", "newmtl a\nmap_Kd still.png");
    image::RgbaImage::from_pixel(2, 2, RED.into()).save(fixture.get_path("still.png")).unwrap();
    for flags in ["", "--shard 1/2", "--skip-existing"] {
        let output =
            fixture.build_command(&format!("render still.toml model.obj -o {{name}}.png {flags}")).output().unwrap();
        assert_eq!((output.status.code(), fixture.read_image("still.png").dimensions()), (Some(1), (2, 2)));
    }
    assert!(fixture.get_path("model.png").exists());
}

#[test]
fn shards_under_gnu_parallel_match_unsharded_job() {
    if !has_tools(&["parallel"]) {
        return;
    }
    let fixture = CliFixture::new();
    // `@` is a placeholder for the output directory.
    let jobs = [
        ("moving.toml --time 0..2 --frames 8 -o @/{frame}.png --depth @/{frame}.exr --metadata @/{name}.json", 17),
        ("moving.toml still.toml --turntable --frames 3 -o @/{name}.gif", 2),
    ];
    for (index, (job, file_count)) in jobs.into_iter().enumerate() {
        let [unsharded_directory, sharded_directory] = ["unsharded", "sharded"].map(|name| format!("{name}{index}"));
        fixture.run_command(&format!("render {}", job.replace('@', &unsharded_directory)));
        let mut command = Command::new("parallel");
        command.args([env!("CARGO_BIN_EXE_alberti"), "render"]).args(job.replace('@', &sharded_directory).split(' '));
        command.args("--threads 1 --shard {}/3 ::: 1 2 3".split(' ')).current_dir(fixture.get_path(""));
        let output = command.output().expect("cannot start GNU parallel");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(read_directory_files(&fixture, &unsharded_directory).len(), file_count);
        assert!(
            read_directory_files(&fixture, &unsharded_directory) == read_directory_files(&fixture, &sharded_directory),
            "{job}"
        );
    }
    assert_eq!(
        fixture.run_command("render moving.toml --frames 8 -o {frame}.png --shard 3/3"),
        "wrote 2 files (160x120)\n"
    );
    assert!(fixture.get_path("0002.png").exists() && fixture.get_path("0005.png").exists());
    fixture.assert_failure("render still.toml -o out.png --shard 0/3", 2, &["from 1 to N"]);
    fixture.assert_failure("render still.toml -o out.gif --shard 1/3", 2, &["{frame}"]);
}
