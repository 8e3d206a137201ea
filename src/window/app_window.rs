//! The window and its frame loop: resizing, pipelined presentation, frame limiting and idling.

use std::time::{Duration, Instant};

use super::backend::Backend;
use super::error::WindowError;
use super::fps_counter::FpsCounter;
use super::input::FrameInput;
use super::keys::Key;
use crate::render::{Frame, Renderer, Stats, View};

/// Limits the frame rate to 144 Hz. Few displays refresh faster, and an unlimited rate would saturate every core.
const MIN_FRAME_TIME: Duration = Duration::from_nanos(1_000_000_000 / 144);

/// The interval at which an idle window presents its frame again, because the backend reports no expose events.
const IDLE_REFRESH_INTERVAL: Duration = Duration::from_millis(500);

/// The input polling interval while idle backs off from the minimum, so that a frame between two pointer events does
/// not stall a drag, to the maximum, which is shorter than any mouse click.
const MIN_IDLE_POLL_INTERVAL: Duration = Duration::from_millis(1);
const MAX_IDLE_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A window and its framebuffer. The title bar shows the frame rate.
///
/// Some platforms allow windows on the main thread only.
pub struct Window {
    backend: Backend,
    title: String,
    frame: Frame,
    /// Whether [`Window::render`] produced the current frame, in which case its presentation is deferred.
    is_rendered: bool,
    fps_counter: FpsCounter,
    frame_start: Instant,
    exit_key: Option<Key>,
}

impl Window {
    /// Opens a window whose client area is `width` × `height` pixels.
    pub fn open(title: &str, [width, height]: [u32; 2]) -> Result<Self, WindowError> {
        let frame = Frame::new(width, height).map_err(WindowError::from_source)?;
        let title = title.replace(char::is_control, " ");
        let (backend, now) = (Backend::open(&title, frame.size())?, Instant::now());
        Ok(Self {
            backend,
            title,
            frame,
            is_rendered: false,
            fps_counter: FpsCounter::new(now),
            frame_start: now,
            exit_key: Some(Key::Escape),
        })
    }

    /// Sets the key that ends [`Window::next_frame`]'s loop. It is Escape by default.
    pub fn set_exit_key(&mut self, key: Option<Key>) {
        self.exit_key = key;
    }

    /// Begins a frame: resizes the framebuffer to the window, and returns the input collected up to the last
    /// [`Window::present`]. Returns `None` once the window is closed or the exit key is pressed.
    pub fn next_frame(&mut self) -> Option<FrameInput> {
        let previous_start = std::mem::replace(&mut self.frame_start, Instant::now());
        let input = self.backend.input_collector.collect_input(&self.backend.native, self.frame_start - previous_start);
        self.resize_frame();
        let is_closed = !self.backend.native.is_open() || self.backend.input_collector.take_close_request();
        (!is_closed && !self.exit_key.is_some_and(|key| input.was_pressed(key))).then_some(input)
    }

    /// The framebuffer that [`Window::present`] displays.
    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    /// The framebuffer that [`Window::present`] displays, for drawing. It is cleared when the window is resized.
    pub fn frame_mut(&mut self) -> &mut Frame {
        &mut self.frame
    }

    /// Renders `view` into the framebuffer.
    ///
    /// Presentation is pipelined: after [`Window::present`], the frame is copied to the display during the next call to
    /// this method or to [`Window::idle`], so that the copy overlaps with rendering.
    pub fn render(&mut self, renderer: &mut Renderer, view: &View) -> Result<Stats, WindowError> {
        let (frame, mut stats) = (&mut self.frame, Stats::default());
        renderer.reserve_buffers(view, frame).map_err(WindowError::from_source)?;
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| stats = renderer.render(view, frame));
            if self.backend.has_pending_frame { self.backend.present_frame() } else { Ok(()) }
        })?;
        self.is_rendered = true;
        Ok(stats)
    }

    /// Displays the frame, compositing transparent pixels over a checkerboard, and polls input. Sleeps as needed to
    /// limit the rate to 144 frames per second.
    pub fn present(&mut self) -> Result<(), WindowError> {
        if let Some(report) = self.fps_counter.record_frame(self.frame_start, Instant::now()) {
            self.backend.native.set_title(&format!("{} - {report}", self.title));
        }
        self.backend.stage_frame(&self.frame)?;
        if !std::mem::take(&mut self.is_rendered) {
            self.backend.present_frame()?;
        }
        self.backend.poll_events_after(MIN_FRAME_TIME.saturating_sub(self.frame_start.elapsed()));
        Ok(())
    }

    /// Replaces [`Window::present`] when the frame is unchanged. It sleeps and polls input, using almost no CPU time.
    pub fn idle(&mut self) -> Result<(), WindowError> {
        if self.backend.frame_size != self.frame.size() {
            return self.present();
        }
        if !self.backend.has_pending_frame {
            let idle_time = self.backend.last_present_time.elapsed();
            if idle_time < IDLE_REFRESH_INTERVAL {
                self.backend.poll_events_after(idle_time.clamp(MIN_IDLE_POLL_INTERVAL, MAX_IDLE_POLL_INTERVAL));
                self.fps_counter.exclude_time(self.frame_start.elapsed());
                return Ok(());
            }
            self.fps_counter = FpsCounter::new(Instant::now());
            self.backend.native.set_title(&format!("{} - 0 fps, idle", self.title));
        }
        self.backend.present_frame()
    }

    /// Displays a frame whose presentation was deferred, for a caller that may not render again soon.
    pub(super) fn flush(&mut self) -> Result<(), WindowError> {
        if self.backend.has_pending_frame { self.backend.present_frame() } else { Ok(()) }
    }

    fn resize_frame(&mut self) {
        // A minimized window may report a size of zero.
        let size = <[usize; 2]>::from(self.backend.native.get_size())
            .map(|side| side.clamp(1, Frame::MAX_DIMENSION as usize) as u32);
        // If a frame of the new size does not fit in memory, the current one stays in use.
        if size != self.frame.size()
            && let Ok(frame) = Frame::new(size[0], size[1])
        {
            self.frame = frame;
        }
    }
}
