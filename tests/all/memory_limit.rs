//! Oversized input gives an error message, not an abort, in a process whose address space is limited to 1 GiB.

use std::fs::File;
use std::process::Command;

use crate::support::cli_fixture::CliFixture;

/// Asserts that `alberti info` fails with `expected` on a sparse file of `prefix`, zero-padded to `file_size` bytes.
#[track_caller]
fn assert_rejected(fixture: &CliFixture, name: &str, prefix: impl AsRef<[u8]>, file_size: u64, expected: &str) {
    fixture.write_file(name, &prefix);
    let file = File::options().write(true).open(fixture.get_path(name)).unwrap();
    file.set_len(file_size.max(prefix.as_ref().len() as u64)).unwrap();
    let shell_arguments =
        ["-c", r#"ulimit -v 1048576 && exec "$0" info --threads 2 "$1""#, env!("CARGO_BIN_EXE_alberti")];
    let output = Command::new("sh").args(shell_arguments).arg(fixture.get_path(name)).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains(name) && message.contains(expected), "{message}");
}

#[test]
fn oversized_stl_is_rejected_from_header() {
    for (declared_count, stored_count, expected) in [
        (300_000_000_u32, 300_000_000, "300000000 triangles exceed the limit of"),
        (0, 300_000_000, "300000000 triangles exceed the limit of"),
        (u32::MAX, 100_000_000, "it is truncated"),
        (100_000_000, 100_000_000, "more than is available"),
    ] {
        let header = [&[0; 80][..], &declared_count.to_le_bytes()].concat();
        assert_rejected(&CliFixture::new(), "a.stl", header, 84 + 50 * stored_count, expected);
    }
}

#[test]
fn oversized_ply_is_rejected_from_header() {
    let make_header = |vertex_count: u64, face_count: u64| {
        format!(
            "ply\nformat binary_little_endian 1.0\nelement vertex {vertex_count}\nproperty uchar x\nproperty uchar y\n\
            property uchar z\nelement face {face_count}\nproperty list uint uchar vertex_indices\nend_header\n"
        )
    };
    let fixture = CliFixture::new();
    for (vertex_count, face_count, file_size, expected) in [
        (300_000_000, 0, 2 << 30, "line 3: 300000000 points exceed the limit"),
        (3, 300_000_000, 2 << 30, "line 7: 300000000 faces exceed the limit"),
        (3, 3_000_000_000, 2 << 30, "line 7: the file is truncated"),
        (50_000_000, 0, 160_000_000, "more than is available"),
    ] {
        assert_rejected(&fixture, "a.ply", make_header(vertex_count, face_count), file_size, expected);
    }
    for (list_length, expected) in [(u32::MAX, "it cannot hold a list"), (90_000_000, "more than is available")] {
        let prefix = [make_header(1, 1).as_bytes(), &[0; 3], &list_length.to_le_bytes()].concat();
        assert_rejected(&fixture, "a.ply", prefix, 100_000_000, expected);
    }
}

#[test]
fn obj_whose_arrays_outgrow_memory_is_rejected() {
    // The file takes most of the address space, so its first statements exhaust the rest.
    let prefix = "v 0 0 0\np".to_owned() + &" 1".repeat(20_000_000);
    assert_rejected(&CliFixture::new(), "a.obj", prefix, 700 << 20, "more than is available");
}

#[test]
fn oversized_file_is_rejected_before_reading() {
    for name in ["a.obj", "a.glb", "a.gltf"] {
        assert_rejected(&CliFixture::new(), name, "", 17 << 30, "bytes exceed the limit of");
        assert_rejected(&CliFixture::new(), name, "", 2 << 30, "more than is available");
    }
}

#[test]
fn scene_over_triangle_limit_is_rejected() {
    let fixture = CliFixture::new();
    fixture.write_file("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\n".to_owned() + &"f 1 2 3\n".repeat(100_000));
    let scene = "[[object]]\nmodel = 'a.obj'\n".repeat(2501);
    assert_rejected(&fixture, "a.toml", scene, 0, "triangles, lines and points; the limit is 250000000");
}
