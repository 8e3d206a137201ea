//! The HUD: statistics, active modes, key bindings and load errors.

use std::time::Duration;

use crate::math::{Color, Vec2, vec2};
use crate::physics::BodyKind;
use crate::render::{Frame, Stats};
use crate::window::{FrameInput, Key, draw_label};

use super::key_help;
use super::session::Session;
use crate::cli::report::format_count;

pub const TEXT_HEIGHT_PIXELS: f32 = 16.0;
/// The distance from text to the window's edge.
pub const MARGIN_PIXELS: f32 = 14.0;
/// The weight of each new frame in the exponential moving average of the frame time, which would otherwise flicker.
const FRAME_TIME_SMOOTHING: f64 = 0.1;
const ERROR_PANEL_COLOR: Color = Color::rgb(130, 16, 16);

#[derive(Default)]
pub struct Hud {
    /// The error from the last reload, if it failed.
    pub load_error: Option<String>,
    is_stats_visible: bool,
    is_help_visible: bool,
    /// The smoothed frame time in milliseconds, or `None` while the statistics are hidden.
    frame_ms: Option<f64>,
    /// The scene time at which the statistics were last drawn, in seconds.
    last_draw_time: f64,
}

fn get_frame_size(frame: &Frame) -> Vec2 {
    frame.size().map(|length| length as f32).into()
}

impl Hud {
    pub fn handle_keys(&mut self, input: &FrameInput) {
        self.is_stats_visible ^= input.was_pressed(Key::I);
        self.is_help_visible ^= input.was_pressed(Key::H) || input.was_pressed(Key::F1);
    }

    /// Whether the displayed time is at least one second old, which happens while nothing else causes a redraw.
    pub fn is_stale(&self, session: &Session) -> bool {
        self.is_stats_visible && session.time() - self.last_draw_time >= 1.0
    }

    pub fn draw_modes<'a>(&self, modes: impl Iterator<Item = &'a str>, frame: &mut Frame) {
        let bottom = get_frame_size(frame).y;
        draw_label(frame, &modes.collect::<Vec<_>>().join(", "), TEXT_HEIGHT_PIXELS, |size| {
            vec2(MARGIN_PIXELS, bottom - MARGIN_PIXELS - size.y)
        });
    }

    /// `frame_duration` is the wall-clock time of this frame's simulation steps and rendering.
    pub fn draw_stats(&mut self, session: &Session, stats: &Stats, frame_duration: Duration, frame: &mut Frame) {
        let (latest_ms, state) = (frame_duration.as_secs_f64() * 1e3, session.world.state());
        let frame_ms = self.frame_ms.map_or(latest_ms, |mean| mean + FRAME_TIME_SMOOTHING * (latest_ms - mean));
        (self.frame_ms, self.last_draw_time) = (self.is_stats_visible.then_some(frame_ms), session.time());
        if !self.is_stats_visible {
            return;
        }
        let bodies = || state.simulation().bodies().filter(|body| body.kind() != BodyKind::Static);
        let format_usize = |count: usize| format_count(count as u64);
        let lines = [
            format!("frame      {frame_ms:.1} ms"),
            format!("time       {:.2} s, step {}", session.time(), format_count(state.step_count())),
            format!("triangles  {} of {} drawn", format_count(stats.triangles_drawn), format_count(stats.triangles_in)),
            format!(
                "bodies     {} of {} awake",
                format_usize(bodies().filter(|body| !body.is_asleep()).count()),
                format_usize(bodies().count())
            ),
            format!("agents     {}", format_usize(state.crowd().members().len())),
            format!("particles  {}", format_usize(state.particles().iter().map(|particles| particles.len()).sum())),
        ];
        draw_label(frame, &lines.join("\n"), TEXT_HEIGHT_PIXELS, |_| Vec2::splat(MARGIN_PIXELS));
    }

    pub fn draw_help(&self, is_controller_active: bool, has_controller: bool, frame: &mut Frame) {
        if self.is_help_visible {
            let (text, frame_size) =
                (key_help::format_active_bindings(is_controller_active, has_controller), get_frame_size(frame));
            let max_height = ((frame_size - 2.0 * MARGIN_PIXELS) / Frame::measure_text(&text, 1.0)).min_element();
            let height = if max_height >= 24.0 { 20.0 } else { max_height.clamp(8.0, TEXT_HEIGHT_PIXELS) };
            draw_label(frame, &text, height, |size| ((frame_size - size) / 2.0).max(Vec2::ZERO));
        }
    }

    pub fn draw_load_error(&self, frame: &mut Frame) {
        let Some(error) = &self.load_error else { return };
        let width = get_frame_size(frame).x;
        let column_count =
            ((width - 2.0 * MARGIN_PIXELS) / Frame::measure_text("m", TEXT_HEIGHT_PIXELS).x).max(1.0) as usize;
        let mut lines = Vec::new();
        for line in format!("error: {error}\n\nThis is the last scene that loaded. Save again to reload.").lines() {
            let characters: Vec<_> = line.chars().chain(line.is_empty().then_some(' ')).collect();
            lines.extend(characters.chunks(column_count).map(String::from_iter));
        }
        frame.rectangle(
            Vec2::ZERO,
            vec2(width, lines.len() as f32 * TEXT_HEIGHT_PIXELS + 2.0 * MARGIN_PIXELS),
            ERROR_PANEL_COLOR,
        );
        frame.text(&lines.join("\n"), Vec2::splat(MARGIN_PIXELS), TEXT_HEIGHT_PIXELS, Color::rgb(255, 255, 255));
    }
}
