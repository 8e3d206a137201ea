//! Selection of the animation clips that an object plays.

use crate::Error;
use crate::model::AnimationClip;
use crate::scene::desc::{DescError, ObjectDesc};
use crate::scene::graph::ObjectGraph;
use crate::scene::{ClipChoice, ClipTiming};

impl ClipChoice {
    /// Like [`ClipChoice::find_indices`], with an error at `key` that suggests a name.
    pub(crate) fn resolve_indices(&self, key: &'static str, clips: &[AnimationClip]) -> Result<Vec<usize>, DescError> {
        self.find_indices(clips).ok_or_else(|| {
            let names = clips.iter().map(|clip| clip.name.as_str());
            DescError::new(key, self.format_not_found(clips)).with_suggestion(&self.to_string(), names)
        })
    }
}

impl ObjectDesc {
    /// Resolves the object's `clip` keys against its model's `clips`. `clip_override` replaces `clip` if the model has
    /// that clip.
    pub(crate) fn resolve_clips(
        &self,
        clips: &[AnimationClip],
        clip_override: Option<&ClipChoice>,
    ) -> Result<Vec<usize>, DescError> {
        let clip_indices = self.clip.as_ref().map_or(Ok(Vec::new()), |choice| choice.resolve_indices("clip", clips))?;
        Ok(clip_override.and_then(|clip_override| clip_override.find_indices(clips)).unwrap_or(clip_indices))
    }

    pub(crate) fn resolve_clip_timing(&self) -> ClipTiming {
        let defaults = ClipTiming::default();
        ClipTiming {
            speed: self.clip_speed.unwrap_or(defaults.speed),
            offset: self.clip_offset.unwrap_or(defaults.offset),
            is_looping: self.clip_loop.unwrap_or(defaults.is_looping),
        }
    }
}

/// Fails if `choice`, a scene-wide clip override, matches no clip of any object's model.
pub(super) fn validate_clip_override(choice: &ClipChoice, graph: &ObjectGraph) -> crate::Result<()> {
    let mut clip_lists = graph.nodes().flat_map(|node| &node.geometry).map(|geometry| geometry.asset.model.clips());
    if clip_lists.clone().chain([&[][..]]).any(|clips| choice.find_indices(clips).is_some()) {
        return Ok(());
    }
    Err(match clip_lists.find(|clips| !clips.is_empty()) {
        Some(clips) => Error::invalid_argument(choice.format_not_found(clips)),
        None => Error::invalid_argument(format!("there is no clip `{choice}`: no model in the scene has clips")),
    })
}
