//! Output failures: a full disk, a read-only directory, a closed pipe and a termination signal.
#![cfg(target_os = "linux")]

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use crate::support::cli_fixture::{CliFixture, has_tools};

const FORMATS: [&str; 6] = ["png", "jpeg", "webp", "gif", "apng", "mp4"];

/// The arguments of each headless command that writes files, and the first file that it writes.
const FILE_OUTPUT_COMMANDS: [(&str, &str); 12] = [
    ("render still.toml -o out.png", "out.png"),
    ("render still.toml --frames 2 -o out.gif", "out.gif"),
    ("render still.toml --frames 2 -o {frame}.jpg --threads 1", "0000.jpg"),
    ("render still.toml moving.toml -o {name}.webp", "still.webp"),
    ("render still.toml --format png -o /dev/null --depth out.exr", "out.exr"),
    ("render still.toml --format png -o /dev/null --metadata out.json", "out.json"),
    ("bench still.toml --frames 1 -o out.png", "out.png"),
    ("simulate throw --steps 2 --trace out.csv", "out.csv"),
    ("simulate throw --steps 2 --plot out.png", "out.png"),
    ("path gate --size 64x64 -o out.png", "out.png"),
    ("schema -o out.json", "out.json"),
    ("new", "scene.toml"),
];

/// Commands that write only to stdout.
const STDOUT_COMMANDS: [&str; 8] = [
    "--help",
    "scenes",
    "schema",
    "completions bash",
    "info still.toml",
    "bench still.toml --frames 1",
    "simulate throw --steps 2",
    "path gate",
];

/// Runs the binary in `sh` after `shell_prefix`. Asserts that it fails to write `file_name` and leaves the directory
/// unchanged.
#[track_caller]
fn assert_write_fails(fixture: &CliFixture, shell_prefix: &str, arguments: &str, file_name: &str) {
    let initial_contents = (fixture.list_file_names(), fs::read(fixture.get_path(file_name)).ok());
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{shell_prefix} \"$@\""), "sh", env!("CARGO_BIN_EXE_alberti")]);
    let output = command.args(arguments.split(' ')).current_dir(fixture.get_path("")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{arguments}: {stderr}");
    assert!(stderr.contains(&format!("{file_name}: cannot be written")), "{arguments}: {stderr}");
    assert_eq!(
        (fixture.list_file_names(), fs::read(fixture.get_path(file_name)).ok()),
        initial_contents,
        "{arguments}"
    );
}

fn create_fixture_with_existing_file(file_name: &str) -> CliFixture {
    let fixture = CliFixture::new();
    // `new` rejects an existing file before it attempts to write.
    if file_name != "scene.toml" {
        fixture.write_file(file_name, "existing contents");
    }
    fixture
}

#[test]
fn failed_write_leaves_directory_unchanged() {
    for (arguments, file_name) in FILE_OUTPUT_COMMANDS {
        assert_write_fails(&create_fixture_with_existing_file(file_name), "ulimit -f 0; exec", arguments, file_name);
    }
    assert_write_fails(&CliFixture::new(), "ulimit -f 8; exec", "new --from showcase", "textures/pavement.png");
}

#[test]
fn read_only_directory_reports_output_path() {
    for (arguments, file_name) in FILE_OUTPUT_COMMANDS {
        let fixture = create_fixture_with_existing_file(file_name);
        let set_mode = |mode| fs::set_permissions(fixture.get_path(""), Permissions::from_mode(mode)).unwrap();
        // Root ignores permission bits unless it drops its capabilities.
        let is_root = fixture.get_path("").metadata().unwrap().uid() == 0;
        set_mode(0o555);
        let shell_prefix = if is_root { "exec setpriv --inh-caps -all --bounding-set -all" } else { "exec" };
        assert_write_fails(&fixture, shell_prefix, arguments, file_name);
        set_mode(0o755);
    }
}

#[test]
fn stdout_write_error_fails_unless_pipe_is_closed() {
    let fixture = CliFixture::new();
    for arguments in STDOUT_COMMANDS {
        let full_device = File::options().write(true).open("/dev/full").unwrap();
        let output = fixture.build_command(arguments).stdout(full_device).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && stderr.contains("cannot print the result: No space"), "{arguments}");

        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = fixture.build_command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{arguments}");
    }
}

#[test]
fn full_disk_reports_no_space() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = CliFixture::new();
    for format in FORMATS {
        let render_arguments = format!("render still.toml --frames 1 --format {format} -o");
        fixture.assert_failure(&format!("{render_arguments} /dev/full"), 1, &["/dev/full", "No space left"]);
        let full_device = File::options().write(true).open("/dev/full").unwrap();
        let output = fixture.build_command(&format!("{render_arguments} -")).stdout(full_device).output().unwrap();
        assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("No space left"));
    }
}

#[test]
fn image_to_closed_pipe_exits_silently() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let fixture = CliFixture::new();
    for format in FORMATS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = fixture.build_command(&format!("render still.toml --frames 1 --format {format} -o -"));
        let output = command.stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{format}");
    }
}

#[test]
fn sighup_removes_temp_files_unless_ignored() {
    for (env_flag, frame_count, is_ignored) in
        [("--default-signal=HUP", 1_000_000, false), ("--ignore-signal=HUP", 50, true)]
    {
        let fixture = CliFixture::new();
        let initial_names = fixture.list_file_names();
        let mut command = Command::new("env");
        command.args([env_flag, env!("CARGO_BIN_EXE_alberti")]).current_dir(fixture.get_path(""));
        command.args(format!("render still.toml --turntable --frames {frame_count} -o out.gif").split(' '));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while fixture.list_file_names() == initial_names {
            assert_eq!(child.try_wait().unwrap(), None);
            sleep(Duration::from_millis(5));
        }
        Command::new("sh").arg("-c").arg(format!("kill -1 {}", child.id())).status().unwrap();
        assert_eq!(child.wait().unwrap().signal(), (!is_ignored).then_some(1));
        assert_eq!(fixture.get_path("out.gif").exists(), is_ignored);
        assert_eq!(fixture.list_file_names().len(), initial_names.len() + usize::from(is_ignored));
    }
}

#[test]
fn encoding_over_memory_limit_is_an_error() {
    // The color and the normals take 576 MB, and the uncompressed normals 432 MB.
    let fixture = CliFixture::new();
    fixture.write_file("box.toml", "[render]\nshading = 'unlit'\nantialias = 'off'\n[[object]]\nshape = 'box'");
    let arguments = "render box.toml --size 6000x6000 --zoom 0.01 --threads 1 --format gif -o /dev/null --frames 1 \
        --time 0 --normals {frame}.exr";
    assert_write_fails(&fixture, "ulimit -v 920000; exec", arguments, "0000.exr");
}

#[test]
fn signal_leaves_directory_unchanged() {
    if !has_tools(&["ffmpeg"]) {
        return;
    }
    let (video_arguments, trace_arguments) =
        ("render still.toml --turntable --frames 1000000 -o", "simulate tower --steps 1000000 --trace");
    for (arguments, file_name, signal, temp_file_count) in
        [(video_arguments, "out.gif", 2, 1), (video_arguments, "out.mp4", 15, 2), (trace_arguments, "out.csv", 2, 1)]
    {
        let fixture = CliFixture::new();
        fixture.write_file(file_name, "existing contents");
        let initial_contents = fixture.list_file_names();
        let mut command = fixture.build_command(&format!("{arguments} {file_name}"));
        let mut child = command.env("TMPDIR", fixture.get_path("")).spawn().unwrap();
        while fixture.list_file_names().len() < initial_contents.len() + temp_file_count {
            assert_eq!(child.try_wait().unwrap(), None);
            sleep(Duration::from_millis(5));
        }
        Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(
            (fixture.list_file_names(), fixture.read_file(file_name)),
            (initial_contents, b"existing contents".into())
        );
    }
}
