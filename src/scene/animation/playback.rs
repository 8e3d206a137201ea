//! Clip selection, and the mapping from world time to clip time.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use crate::archive::Archive;
use crate::model::{AnimationClip, MaterialProperty};
use crate::scene::name_lookup::{find_by_name_or_index, format_name_list};

/// The fraction of a clip's duration after the end of a loop that still maps to the last frame. Durations are rounded
/// to `f32`, but the times that users specify are not.
const LOOP_END_TOLERANCE: f64 = 1e-6;

/// Selects which of a model's clips play. It parses from `none`, `all`, a name or an index.
#[derive(Clone, Debug, PartialEq, Eq, Archive)]
pub enum ClipChoice {
    /// No clip: the model keeps its rest pose.
    None,
    /// All clips at once, each looping independently.
    All,
    /// The clip with this exact name, else at this decimal index, else with this name ignoring case.
    Named(String),
    /// The clip at this zero-based index.
    Index(usize),
}

/// The material properties that an object overrides, which clips therefore leave unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Archive)]
pub(crate) enum MaterialLock {
    #[default]
    None,
    BaseColor,
    All,
}

impl MaterialLock {
    pub fn contains(self, property: MaterialProperty) -> bool {
        self == Self::All || self == Self::BaseColor && property == MaterialProperty::BaseColor
    }
}

/// The mapping from elapsed time to clip time: `offset + speed * elapsed`, wrapped or clamped to the clip's duration.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct ClipTiming {
    pub speed: f64,
    /// The clip time at the start of playback, in seconds.
    pub offset: f64,
    pub is_looping: bool,
}

impl Default for ClipTiming {
    fn default() -> Self {
        Self { speed: 1.0, offset: 0.0, is_looping: true }
    }
}

impl ClipTiming {
    /// The clip time after `elapsed` seconds of playback, before it is wrapped or clamped.
    pub fn to_unwrapped_time(self, elapsed: f64) -> f64 {
        self.offset + self.speed * elapsed
    }

    /// The clip time after `elapsed` seconds of playback. A positive multiple of `duration` maps to the last frame
    /// rather than the first.
    pub fn to_clip_time(self, elapsed: f64, duration: f64) -> f32 {
        let unwrapped = self.to_unwrapped_time(elapsed);
        if !self.is_looping || duration == 0.0 || !unwrapped.is_finite() {
            return unwrapped.clamp(0.0, duration) as f32;
        }
        let wrapped = unwrapped.rem_euclid(duration);
        (if unwrapped >= duration && wrapped <= duration * LOOP_END_TOLERANCE { duration } else { wrapped }) as f32
    }
}

impl ClipChoice {
    /// Finds the indices of the selected clips; `None` if the requested clip does not exist.
    pub(crate) fn find_indices(&self, clips: &[AnimationClip]) -> Option<Vec<usize>> {
        let index = match self {
            Self::None => return Some(Vec::new()),
            Self::All => return Some((0..clips.len()).collect()),
            Self::Index(index) => *index,
            Self::Named(name) => find_by_name_or_index(name, &collect_clip_names(clips))?,
        };
        (index < clips.len()).then(|| vec![index])
    }

    /// Formats the error message for a failed [`ClipChoice::find_indices`], which lists the available clips.
    pub(crate) fn format_not_found(&self, clips: &[AnimationClip]) -> String {
        format!("there is no clip `{self}`: the model has {}", format_name_list(&collect_clip_names(clips)))
    }
}

fn collect_clip_names(clips: &[AnimationClip]) -> Vec<&str> {
    clips.iter().map(|clip| clip.name.as_str()).collect()
}

/// The clip with this name.
impl From<&str> for ClipChoice {
    fn from(name: &str) -> Self {
        Self::Named(name.into())
    }
}

/// The clip at this index.
impl From<usize> for ClipChoice {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl FromStr for ClipChoice {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text {
            "none" => Self::None,
            "all" => Self::All,
            name => Self::Named(name.into()),
        })
    }
}

impl fmt::Display for ClipChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => formatter.write_str("none"),
            Self::All => formatter.write_str("all"),
            Self::Named(name) => name.fmt(formatter),
            Self::Index(index) => index.fmt(formatter),
        }
    }
}

impl<'de> Deserialize<'de> for ClipChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a clip's name in quotes, its index from 0, \"all\" or \"none\"")]
        enum IndexOrText {
            Index(usize),
            Text(String),
        }

        match IndexOrText::deserialize(deserializer)? {
            IndexOrText::Index(index) => Ok(Self::Index(index)),
            IndexOrText::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}
