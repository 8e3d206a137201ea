//! Decides whether a frame is rendered, and whether it is antialiased: not in motion, and once more at rest.

use std::time::{Duration, Instant};

/// The time without motion after which the view is at rest. It exceeds the interval between the pointer events of a
/// drag and between two simulation steps, so that edges do not flicker during one motion.
const REST_DELAY: Duration = Duration::from_millis(50);

/// What has changed since the previous frame, in increasing order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    None,
    /// A single change, such as a toggled overlay or a reload.
    Discrete,
    /// A change that is likely to continue: of the camera, the world or the window size.
    Motion,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quality {
    /// Without antialiasing.
    Fast,
    /// With the scene's settings, as in `alberti render`.
    Full,
}

#[derive(Default)]
pub struct RedrawPolicy {
    /// When the last motion was rendered; `None` once the view is at rest.
    last_motion_time: Option<Instant>,
}

impl RedrawPolicy {
    /// Returns the quality at which to render this frame, or `None` if the displayed frame stays.
    pub fn select_quality(&mut self, change: Change) -> Option<Quality> {
        if change == Change::Motion {
            return Some(Quality::Fast);
        }
        let has_come_to_rest = self.last_motion_time.take_if(|time| time.elapsed() >= REST_DELAY).is_some();
        let quality = if self.last_motion_time.is_some() { Quality::Fast } else { Quality::Full };
        (has_come_to_rest || change == Change::Discrete).then_some(quality)
    }

    /// Call this after a frame with motion is rendered, so that its render time does not count as rest.
    pub fn record_motion(&mut self) {
        self.last_motion_time = Some(Instant::now());
    }
}
