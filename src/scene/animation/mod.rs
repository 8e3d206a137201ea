//! Plays and cross-fades the animation clips of an object's model.
//!
//! An update samples each [`layer`] into an array of property values, blends the arrays, and applies the result to the
//! pose, to the meshes ([`mesh_player`]) and to the materials ([`material_player`]).

mod layer;
mod locomotion;
mod material_player;
mod mesh_player;
mod playback;
mod player;
mod targets;
#[cfg(test)]
mod tests;

pub(crate) use locomotion::Locomotion;
pub use playback::ClipChoice;
pub(crate) use playback::{ClipTiming, MaterialLock};
pub(crate) use player::{AnimationPlayer, PlaybackSnapshot};
