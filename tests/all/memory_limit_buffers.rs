//! A frame or a navmesh that exceeds the address-space limit gives an error message, not an abort.

use std::process::Command;

use crate::support::cli_fixture::CliFixture;

/// Asserts that `arguments` fail with `expected` under a limit of `limit_mebibytes`, and write no file.
#[track_caller]
fn assert_out_of_memory(limit_mebibytes: u32, arguments: &str, expected: &str) {
    assert_scene_out_of_memory("[[object]]\nshape = 'plane'\nsize = 300\n", limit_mebibytes, arguments, expected);
}

#[track_caller]
fn assert_scene_out_of_memory(scene: &str, limit_mebibytes: u32, arguments: &str, expected: &str) {
    let fixture = CliFixture::new();
    fixture.write_file("a.toml", scene);
    let file_names = fixture.list_file_names();
    let script = format!(r#"ulimit -v {} && exec "$0" {arguments} --threads 1"#, limit_mebibytes * 1024);
    let mut command = Command::new("sh");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_alberti")]).current_dir(fixture.get_path(""));
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(expected), "{arguments}: {message}");
    assert_eq!(fixture.list_file_names(), file_names);
}

#[test]
fn oversized_frame_is_rejected() {
    // In the second case only the AOVs exceed the limit, and in the last two only the SSAO buffers do.
    for arguments in [
        "render a.toml -o a.png --size 16384x16384",
        "render a.toml -o a.png --size 8000x8000 --normals a.exr",
        "path a.toml -o a.png --size 8000x8000 --radius 4",
        "render a.toml -o a.png --size 12000x12000 --occlusion on",
        "bench a.toml --size 12000x12000 --occlusion on",
    ] {
        assert_out_of_memory(1024, arguments, "frame requires more memory than is available");
    }
}

#[test]
fn oversized_linear_buffers_are_rejected() {
    for arguments in ["-o a.exr", "-o a.png --bloom 1"] {
        let arguments = format!("render a.toml --size 8000x8000 --occlusion off {arguments}");
        assert_out_of_memory(1024, &arguments, "frame requires more memory than is available");
    }
}

#[test]
fn oversized_navmesh_is_rejected() {
    // Every storey has a span in each column along the edges.
    let format_storey = |index| format!("[[object]]\nshape = 'plane'\nsize = 20\nposition = [0, {}, 0]\n", 3 * index);
    let scene: String = (0..2000).map(format_storey).collect();
    for limit_mebibytes in [192, 256, 384] {
        assert_scene_out_of_memory(
            &scene,
            limit_mebibytes,
            "path a.toml --from 0,0 --to 8,0",
            "more memory for its navmesh",
        );
    }
}
