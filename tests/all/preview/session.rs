//! Runs a window on a private Xvfb display, sends it input and reads its output.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use image::RgbaImage;
use serde_json::Value;

use crate::support::cli_fixture::{CliFixture, has_tools};

/// Maximum duration of one wait. Only a failing test reaches it.
const TIMEOUT: Duration = Duration::from_secs(60);

/// Terminates a child process on drop, including when the test panics.
pub struct ChildGuard(pub Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        // SIGTERM, unlike the SIGKILL of `Child::kill`, lets Xvfb remove its socket.
        if matches!(self.0.try_wait(), Ok(None)) {
            Command::new("sh").args(["-c", "kill $0", &self.0.id().to_string()]).status().ok();
            self.0.wait().ok();
        }
    }
}

/// A `preview` process for `{scene_stem}.toml` on a private display. It prints to the files `stdout` and `stderr`.
pub struct PreviewSession {
    pub preview: ChildGuard,
    _server: ChildGuard,
    pub fixture: CliFixture,
    pub display: String,
    window_id: String,
    scene_stem: &'static str,
}

/// Calls `poll` until it returns a value, and panics after [`TIMEOUT`].
#[track_caller]
pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = poll() {
            return result;
        }
        assert!(start.elapsed() < TIMEOUT, "timed out after {TIMEOUT:?} waiting for {description}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl PreviewSession {
    pub fn start(scene_stem: &'static str) -> Option<Self> {
        Self::start_in_fixture(CliFixture::new(), scene_stem, "")
    }

    /// Writes `scene_text` to `game.toml` and previews it.
    pub fn start_with_scene(scene_text: &str, flags: &str) -> Option<Self> {
        let fixture = CliFixture::new();
        fixture.write_file("game.toml", scene_text);
        Self::start_in_fixture(fixture, "game", flags)
    }

    fn start_in_fixture(fixture: CliFixture, scene_stem: &'static str, flags: &str) -> Option<Self> {
        let command = fixture.build_command(&format!("preview {scene_stem}.toml {flags}"));
        Self::start_command(fixture, scene_stem, command)
    }

    /// Returns `None` if Xvfb or xdotool is not installed.
    pub fn start_command(fixture: CliFixture, scene_stem: &'static str, mut preview: Command) -> Option<Self> {
        has_tools(&["Xvfb", "xdotool"]).then_some(())?;
        let mut server = Command::new("Xvfb");
        server
            .args("-displayfd 1 -nolisten tcp -noreset -screen 0 640x480x24 -fbdir".split(' '))
            .arg(fixture.get_path(""));
        let mut server = ChildGuard(server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let display_number =
            BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().expect("Xvfb did not start");
        let display = format!(":{}", display_number.unwrap());

        let [stdout, stderr] = ["stdout", "stderr"].map(|file_name| File::create(fixture.get_path(file_name)).unwrap());
        let preview = ChildGuard(preview.env("DISPLAY", &display).stdout(stdout).stderr(stderr).spawn().unwrap());
        let mut session = Self { preview, _server: server, fixture, display, window_id: String::new(), scene_stem };
        let find_window =
            || Some(session.run_xdotool("search --onlyvisible --name alberti")).filter(|id| !id.is_empty());
        session.window_id = wait_until("the window", find_window);
        // With no window manager, keys go to the window under the pointer.
        session.run_xdotool("windowmove WINDOW 0 0 mousemove 10 10");
        Some(session)
    }

    /// Runs xdotool, with `WINDOW` in `arguments` replaced by the window id, and returns its trimmed stdout.
    pub fn run_xdotool(&self, arguments: &str) -> String {
        let arguments = arguments.replace("WINDOW", &self.window_id);
        let output = Command::new("xdotool").args(arguments.split(' ')).env("DISPLAY", &self.display).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Presses the screenshot key. Once the file exists, the preview has processed all earlier events.
    pub fn take_screenshot(&self) -> RgbaImage {
        let mut file_names = (1..).map(|index| format!("{}-{index:03}.png", self.scene_stem));
        let file_name = file_names.find(|file_name| !self.fixture.get_path(file_name).exists()).unwrap();
        self.run_xdotool("key p");
        wait_until("a screenshot", || {
            self.fixture.get_path(&file_name).exists().then(|| self.fixture.read_image(&file_name))
        })
    }

    /// Drags `distance` pixels to the right from (10, 10). The pointer is polled, so each action waits for a frame.
    pub fn drag_right(&self, button: u32, distance: u32) -> RgbaImage {
        let press = format!("mousedown {button}");
        let (move_to_end, release) = (format!("mousemove {} 10", 10 + distance), format!("mouseup {button}"));
        for action in ["mousemove 10 10", &press, &move_to_end, &release] {
            self.run_xdotool(action);
            self.take_screenshot();
        }
        self.take_screenshot()
    }

    /// Returns whether the top left of the screen equals `image`. Xvfb maps its framebuffer to an XWD file.
    pub fn is_displayed(&self, image: &RgbaImage) -> bool {
        let xwd_bytes = self.fixture.read_file("Xvfb_screen0");
        let read_header_field = |index: usize| u32::from_be_bytes(xwd_bytes.as_chunks().0[index]) as usize;
        let (header_bytes, byte_order, row_bytes, color_count) =
            (read_header_field(0), read_header_field(7), read_header_field(12), read_header_field(19));
        let decode = if byte_order == 1 { u32::from_be_bytes } else { u32::from_le_bytes };
        let screen = &xwd_bytes[header_bytes + 12 * color_count..];
        image.enumerate_pixels().all(|(x, y, pixel)| {
            let packed_pixel = decode(screen[y as usize * row_bytes..].as_chunks().0[x as usize]);
            packed_pixel.to_be_bytes()[1..] == pixel.0[..3]
        })
    }

    /// Clicks the left button, and waits for a frame after each action.
    pub fn click_at(&self, [x, y]: [u32; 2]) {
        for action in [&format!("mousemove {x} {y}"), "mousedown 1", "mouseup 1"] {
            self.run_xdotool(action);
            self.take_screenshot();
        }
    }

    pub fn read_text(&self, file_name: &str) -> String {
        String::from_utf8(self.fixture.read_file(file_name)).unwrap()
    }

    /// Waits until the file `file_name` contains `substring`.
    #[track_caller]
    pub fn wait_for_text(&self, file_name: &str, substring: &str) {
        wait_until(substring, || {
            (self.fixture.get_path(file_name).exists() && self.read_text(file_name).contains(substring)).then_some(())
        });
    }

    /// Quits a preview that records to `run.txt`, asserts that `simulate` replays it to the same step count and hash,
    /// and returns the JSON report.
    pub fn quit_and_replay(&mut self) -> Value {
        self.quit();
        let report: Value =
            serde_json::from_str(&self.fixture.run_command("simulate game.toml --replay run.txt --json")).unwrap();
        let (step_count, hash) = (&report["steps"], report["hash"].as_str().unwrap());
        assert_eq!(self.read_text("stdout"), format!("steps     {step_count}\nhash      {hash}\n"));
        report
    }

    pub fn quit(&mut self) {
        self.run_xdotool("key Escape");
        assert!(wait_until("the process to exit", || self.preview.0.try_wait().unwrap()).success());
    }
}
