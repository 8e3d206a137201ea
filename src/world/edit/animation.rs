//! Playing, cross-fading and stopping the clips of an object's model.

use super::EditError;
use crate::scene::transform::MAX_TRANSFORM_COMPONENT;
use crate::scene::{ClipChoice, ClipTiming, DescError, ObjectId};
use crate::world::World;

/// How [`World::play_clip`] plays a clip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClipOptions {
    /// The duration of the cross-fade from the current pose, in seconds. The default is 0.
    pub fade_seconds: f64,
    /// The playback speed, in clip seconds per second. The default is 1.
    pub speed: f64,
    /// The clip time at which playback starts, in seconds. The default is 0.
    pub offset: f64,
    /// Whether the clip loops, which is the default. If not, it holds its last pose.
    pub is_looping: bool,
}

impl Default for ClipOptions {
    fn default() -> Self {
        Self { fade_seconds: 0.0, speed: 1.0, offset: 0.0, is_looping: true }
    }
}

impl World {
    /// Starts a clip of an object's model, which is a name, an index or a [`ClipChoice`], and fades out what it played
    /// before. This suspends the object's `locomotion` until the clip ends or is stopped.
    pub fn play_clip(
        &mut self,
        object: ObjectId,
        clip: impl Into<ClipChoice>,
        options: ClipOptions,
    ) -> Result<(), EditError> {
        let (ClipOptions { fade_seconds, speed, offset, is_looping }, clip) = (options, clip.into());
        let geometry = self.entities.get_node(object)?.geometry.as_ref();
        let clips = geometry.map_or(&[][..], |geometry| geometry.asset.model.clips());
        let indices = clip.find_indices(clips).ok_or_else(|| DescError::new("clip", clip.format_not_found(clips)))?;
        let is_animated = geometry.is_some_and(|geometry| geometry.is_animated);
        check_range("fade_seconds", fade_seconds, 0.0)?;
        check_range("speed", speed, -MAX_TRANSFORM_COMPONENT)?;
        check_range("offset", offset, -MAX_TRANSFORM_COMPONENT)?;
        if indices.is_empty() && self.entities.resume_locomotion(object, self.time(), fade_seconds) {
            self.commit_edit();
        } else if !indices.is_empty() || is_animated {
            self.is_simulated |= self.entities.override_locomotion(object);
            let timing = ClipTiming { speed, offset, is_looping };
            self.entities.play_clips(object.index, &indices, timing, self.time(), fade_seconds);
            self.commit_edit();
        }
        Ok(())
    }

    /// Fades an object to its rest pose, or back to its `locomotion`, over `fade_seconds`.
    pub fn stop_clip(&mut self, object: ObjectId, fade_seconds: f64) -> Result<(), EditError> {
        self.play_clip(object, ClipChoice::None, ClipOptions { fade_seconds, ..ClipOptions::default() })
    }

    /// Changes the speed of the clip that an object plays, without a jump. A speed of 0 pauses it.
    pub fn set_clip_speed(&mut self, object: ObjectId, speed: f64) -> Result<(), EditError> {
        let (node, time) = (self.entities.get_node(object)?, self.time());
        check_range("speed", speed, -MAX_TRANSFORM_COMPONENT)?;
        if self.entities.render_list.get_player(node).is_some() {
            self.entities.modify_player(object.index, |player| player.set_speed(speed, time));
        }
        Ok(())
    }
}

fn check_range(field: &'static str, value: f64, min: f64) -> Result<(), DescError> {
    (min..=MAX_TRANSFORM_COMPONENT).contains(&value).ok_or_else(|| {
        DescError::new(field, format!("`{field}` must be in [{min:e}, {MAX_TRANSFORM_COMPONENT:e}], got {value}"))
    })
}
