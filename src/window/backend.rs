//! The minifb backend: the native window and its staging buffer.

use std::time::{Duration, Instant};

use minifb::{ScaleMode, WindowOptions};

use super::error::WindowError;
use super::input::InputCollector;
use super::pixel_format::convert_frame;
use super::platform::{NativePlatform, Platform};
use crate::render::{Frame, FrameSizeError};

pub(super) struct Backend {
    /// Declared before the pixel buffers, so that it is dropped first.
    pub native: minifb::Window,
    pub input_collector: InputCollector,
    /// The staged frame, as 0RGB pixels.
    pixels: Vec<u32>,
    /// The last presented buffer, from the time that `pixels` replaces it until the next presentation. On Windows,
    /// minifb keeps a pointer to that buffer and repaints from it during any update.
    retired_pixels: Option<Vec<u32>>,
    /// The size of the staged frame in pixels; zero before the first frame.
    pub frame_size: [u32; 2],
    /// Whether the staged frame has not been presented yet.
    pub has_pending_frame: bool,
    pub last_present_time: Instant,
}

impl Backend {
    pub fn open(title: &str, [width, height]: [u32; 2]) -> Result<Self, WindowError> {
        // The framebuffer always matches the window size, so no scaling is needed, and `UpperLeft` is a direct copy.
        let options = WindowOptions { resize: true, scale_mode: ScaleMode::UpperLeft, ..WindowOptions::default() };
        NativePlatform::prepare_process();
        let mut native = minifb::Window::new(title, width as usize, height as usize, options)?;
        // minifb's rate limiter would sleep in every update, and each frame has two updates.
        native.set_target_fps(0);
        let input_collector = InputCollector::attach(&mut native);
        Ok(Self {
            native,
            input_collector,
            pixels: Vec::new(),
            retired_pixels: None,
            frame_size: [0; 2],
            has_pending_frame: false,
            last_present_time: Instant::now(),
        })
    }

    /// Converts `frame` into the staging buffer for the next [`Backend::present_frame`].
    pub fn stage_frame(&mut self, frame: &Frame) -> Result<(), WindowError> {
        if frame.size() != self.frame_size {
            let (mut pixels, pixel_count) = (Vec::new(), frame.pixels().len());
            pixels
                .try_reserve_exact(pixel_count)
                .map_err(|_| WindowError::from_source(FrameSizeError::out_of_memory(frame.size())))?;
            pixels.resize(pixel_count, 0);
            // If a buffer is already retired, the one that is replaced here was never presented.
            self.retired_pixels.get_or_insert(std::mem::replace(&mut self.pixels, pixels));
        }
        convert_frame(frame, &mut self.pixels);
        (self.frame_size, self.has_pending_frame) = (frame.size(), true);
        Ok(())
    }

    pub fn present_frame(&mut self) -> Result<(), WindowError> {
        (self.has_pending_frame, self.last_present_time) = (false, Instant::now());
        let [width, height] = self.frame_size.map(|side| side as usize);
        if !self.input_collector.platform.present_pixels(&self.pixels, self.frame_size) {
            self.input_collector
                .record_events(&mut self.native, |native| native.update_with_buffer(&self.pixels, width, height))?;
        }
        self.retired_pixels = None;
        Ok(())
    }

    /// Sleeps for `delay`, then processes window events.
    pub fn poll_events_after(&mut self, delay: Duration) {
        std::thread::sleep(delay);
        self.input_collector.record_events(&mut self.native, minifb::Window::update);
    }
}
