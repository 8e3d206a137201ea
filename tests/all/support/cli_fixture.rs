//! A temporary directory in which a test runs the `alberti` binary.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use image::RgbaImage;
use tempfile::TempDir;

pub const RED: [u8; 4] = [255, 0, 0, 255];
pub const BLUE: [u8; 4] = [0, 0, 255, 255];
/// The background color of [`TWO_BOXES_SCENE`].
pub const BACKGROUND_COLOR: [u8; 4] = [0x20, 0x60, 0xa0, 255];

/// A red box that occludes a blue box from a camera on +Z.
pub const TWO_BOXES_SCENE: &str = r##"
[render]
size = "160x120"
shading = "unlit"
background = "#2060a0"

[[object]]
shape = "box"
size = 1
position = [0, 0, 1]
color = "red"

[[object]]
shape = "box"
size = 1
position = [0, 0, -1]
color = "blue"
"##;

/// In [`TWO_BOXES_SCENE`], the nearest face is 2.5 m from this camera, so it spans a fifth of the image height.
pub const STATIC_CAMERA: &str = "
[camera]
fov = 90
position = [0, 0, 4]
look_at = [0, 0, 0]
";

/// Orbits [`TWO_BOXES_SCENE`] from the red side to the blue side.
const MOVING_CAMERA: &str = "
[camera]
path = [
    { time = 0.5, position = [0, 0, 4], look_at = [0, 0, 0] },
    { time = 1, position = [4, 1, 0], look_at = [0, 0, 0] },
    { time = 1.7, position = [0.3, 0.2, -4], look_at = [0, 0, 0] },
]
";

/// A temporary directory that initially contains the scenes `still.toml` and `moving.toml`.
pub struct CliFixture(TempDir);

impl CliFixture {
    pub fn new() -> Self {
        let fixture = Self(TempDir::new().unwrap());
        fixture.write_file("still.toml", [TWO_BOXES_SCENE, STATIC_CAMERA].concat());
        fixture.write_file("moving.toml", [TWO_BOXES_SCENE, MOVING_CAMERA].concat());
        fixture
    }

    pub fn get_path(&self, file_name: &str) -> PathBuf {
        self.0.path().join(file_name)
    }

    pub fn write_file(&self, file_name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.get_path(file_name), contents).unwrap();
    }

    pub fn read_file(&self, file_name: &str) -> Vec<u8> {
        fs::read(self.get_path(file_name)).unwrap()
    }

    pub fn read_image(&self, file_name: &str) -> RgbaImage {
        image::open(self.get_path(file_name)).unwrap().into_rgba8()
    }

    /// Decodes an image or a video with ffmpeg, and returns its frames concatenated, in ffmpeg's `pixel_format`.
    pub fn decode_with_ffmpeg(&self, file_name: &str, pixel_format: &str) -> Vec<u8> {
        let mut command = Command::new("ffmpeg");
        command.args(["-v", "error", "-i"]).arg(self.get_path(file_name));
        command.args(["-vsync", "0", "-f", "rawvideo", "-pix_fmt", pixel_format, "-"]);
        let output = command.output().expect("cannot start ffmpeg");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// Returns the sorted names of the directory's entries.
    pub fn list_file_names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Builds a command that runs the binary in the directory, with whitespace-separated `arguments` and no `DISPLAY`.
    pub fn build_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_alberti"));
        command.args(arguments.split_whitespace()).current_dir(&self.0).env_remove("DISPLAY");
        command
    }

    /// Runs the binary, asserts exit code 0 and an empty stderr, and returns its stdout.
    #[track_caller]
    pub fn run_command(&self, arguments: &str) -> String {
        let output = self.build_command(arguments).output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""), "{arguments}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs the binary, and asserts `exit_code`, an empty stdout, and that stderr contains each of `substrings` exactly
    /// once.
    #[track_caller]
    pub fn assert_failure(&self, arguments: &str, exit_code: i32, substrings: &[&str]) {
        let output = self.build_command(arguments).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(exit_code), 0), "{arguments}: {stderr}");
        for substring in substrings {
            assert_eq!(stderr.matches(substring).count(), 1, "{arguments}: expected {substring:?} once in: {stderr}");
        }
    }
}

pub fn get_center_pixel(image: &RgbaImage) -> [u8; 4] {
    image.get_pixel(image.width() / 2, image.height() / 2).0
}

/// Returns the bounding rectangle of the pixels that equal `color`, as left, top, right and bottom. Right and bottom
/// are exclusive.
pub fn find_color_bounds(image: &RgbaImage, color: [u8; 4]) -> Option<[u32; 4]> {
    let pixels = image.enumerate_pixels().filter(|(_, _, pixel)| pixel.0 == color);
    pixels
        .map(|(x, y, _)| [x, y, x + 1, y + 1])
        .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

/// Returns whether all `tools` are installed, and prints a notice that the test is skipped if not.
///
/// # Panics
/// If a tool is missing in CI on Linux, which must run every test.
pub fn has_tools(tools: &[&str]) -> bool {
    let missing_tool = tools.iter().find(|tool| Command::new(tool).arg("--version").output().is_err());
    if let Some(tool) = missing_tool {
        assert!(!cfg!(target_os = "linux") || std::env::var_os("CI").is_none(), "{tool} is not installed");
        // Unlike `eprintln!`, this is not captured by the test harness.
        writeln!(std::io::stderr(), "skipping a test: {tool} is not installed").ok();
    }
    missing_tool.is_none()
}
