//! The JSON schema of skins and animations.

use serde::Deserialize;

use super::integer::JsonInteger;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Skin {
    pub joints: Vec<JsonInteger>,
    pub inverse_bind_matrices: Option<JsonInteger>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Animation {
    pub name: Option<String>,
    pub channels: Vec<Channel>,
    pub samplers: Vec<AnimationSampler>,
}

#[derive(Deserialize)]
pub struct Channel {
    pub sampler: JsonInteger,
    pub target: Target,
}

#[derive(Deserialize)]
pub struct Target {
    pub node: Option<JsonInteger>,
    pub path: TargetPath,
    #[serde(default)]
    pub extensions: TargetExtensions,
}

#[derive(Default, Deserialize)]
pub struct TargetExtensions {
    #[serde(rename = "KHR_animation_pointer")]
    pub pointer: Option<AnimationPointer>,
}

#[derive(Deserialize)]
pub struct AnimationPointer {
    pub pointer: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TargetPath {
    Translation,
    Rotation,
    Scale,
    Weights,
    Pointer,
    /// A path that another extension defines.
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct AnimationSampler {
    pub input: JsonInteger,
    pub output: JsonInteger,
    #[serde(default)]
    pub interpolation: Interpolation,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Interpolation {
    Step,
    #[default]
    Linear,
    CubicSpline,
}
