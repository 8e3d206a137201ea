//! Render options. Each field defines a key of the `[render]` table, its JSON Schema and the flag of the same name.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use alberti_core::keyword::Keyword;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use super::toml::deserialize_f32;
use super::{CameraOptions, DescError, EnvironmentChoice, ModelLights};
use crate::archive::Archive;
#[cfg(feature = "cli")]
use crate::keyword_parser::{parse_keyword, parse_keyword_without_descriptions};
use crate::math::Color;
use crate::model::{FilterMode, Material};
use crate::render::{Antialias, Frame, OutputEncoding, Shading, Tonemap, Wireframe};
use crate::{Error, Result};

/// Overrides for a scene's render settings. `None` leaves a setting unchanged.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema, Archive)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "cli", command(about = None, long_about = None))]
pub struct RenderOptions {
    /// Image width and height in pixels [default: the scene's, or 1280x720]
    #[cfg_attr(feature = "cli", arg(long, value_name = "WxH", value_parser = RenderOptions::parse_size))]
    #[serde(deserialize_with = "deserialize_size")]
    #[schemars(with = "Option<String>")]
    pub size: Option<[u32; 2]>,

    /// Shading model [default: pbr]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, value_parser = parse_keyword::<Shading>()))]
    #[schemars(with = "Option<KeywordSchema<Shading>>")]
    pub shading: Option<Shading>,

    /// Whether lights cast shadows [default: on]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_keyword_without_descriptions::<Switch>()))]
    pub shadows: Option<Switch>,

    /// Approximate width of a shadow's penumbra, in [2, 64]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PIXELS", value_parser = softness::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub shadow_softness: Option<f32>,

    /// Antialiasing mode [default: 4x, but off while a preview is in motion]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, value_parser = parse_keyword::<Antialias>()))]
    #[schemars(with = "Option<KeywordSchema<Antialias>>")]
    pub antialias: Option<Antialias>,

    /// Tone mapping operator [default: neutral with pbr shading, otherwise none]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, value_parser = parse_keyword::<Tonemap>()))]
    #[schemars(with = "Option<KeywordSchema<Tonemap>>")]
    pub tonemap: Option<Tonemap>,

    /// Transfer function of 8-bit color [default: srgb]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, value_parser = parse_keyword::<OutputEncoding>()))]
    #[schemars(with = "Option<KeywordSchema<OutputEncoding>>")]
    pub output_encoding: Option<OutputEncoding>,

    /// Multiplier for all light, applied before tone mapping [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FACTOR", value_parser = positive::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub exposure: Option<f32>,

    /// Strength of the glow around surfaces that are brighter than white, such as 0.3 [default: 0, which is off]
    #[cfg_attr(feature = "cli", arg(long, value_name = "STRENGTH", value_parser = non_negative::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub bloom: Option<f32>,

    /// Background: a color such as '#87a9cf' or skyblue, none for transparent, or the environment map
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLOR|none|environment"))]
    #[serde(deserialize_with = "deserialize_from_str")]
    #[schemars(with = "Option<String>")]
    pub background: Option<Background>,

    /// Constant ambient light, as the fraction of its base color that a surface shows with no other light
    #[cfg_attr(feature = "cli", arg(long, value_name = "FRACTION", value_parser = non_negative::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub ambient: Option<f32>,

    /// Environment map for image-based lighting [default: studio, unless the scene lists lights]
    #[cfg_attr(feature = "cli", arg(long, value_name = "studio|sky|none|FILE.hdr"))]
    #[serde(deserialize_with = "deserialize_from_str")]
    #[schemars(with = "Option<String>")]
    pub environment: Option<EnvironmentChoice>,

    /// Multiplier for environment light [default: 1]
    #[cfg_attr(feature = "cli", arg(long, value_name = "FACTOR", value_parser = non_negative::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub environment_intensity: Option<f32>,

    /// Rotation of the environment map about +Y, counterclockwise from above
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEGREES", value_parser = degrees::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub environment_rotation: Option<f32>,

    /// Intensity of the lights that models define [default: auto]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, value_parser = parse_keyword::<ModelLights>()))]
    #[schemars(with = "Option<KeywordSchema<ModelLights>>")]
    pub model_lights: Option<ModelLights>,

    /// Screen-space ambient occlusion (SSAO) [default: on, unless the scene lists lights]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_keyword_without_descriptions::<Switch>()))]
    pub occlusion: Option<Switch>,

    /// Ambient occlusion radius; implies occlusion on [default: proportional to the scene's size]
    #[cfg_attr(feature = "cli", arg(long, value_name = "METERS", value_parser = positive::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub occlusion_radius: Option<f32>,

    /// Soft shadow on an invisible ground plane below the scene [default: on, unless the scene lists lights]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_keyword_without_descriptions::<Switch>()))]
    pub ground_shadow: Option<Switch>,

    /// Reference grid below the scene [default: off]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_keyword_without_descriptions::<Switch>()))]
    pub grid: Option<Switch>,

    /// Distance fog [default: off]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = parse_keyword_without_descriptions::<Switch>()))]
    pub fog: Option<Switch>,

    /// Distance from the camera at which fog begins; implies fog on
    #[cfg_attr(feature = "cli", arg(long, value_name = "METERS", value_parser = non_negative::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub fog_start: Option<f32>,

    /// Distance from the camera at which fog is opaque; implies fog on
    #[cfg_attr(feature = "cli", arg(long, value_name = "METERS", value_parser = positive::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    pub fog_end: Option<f32>,

    /// Fog color; implies fog on [default: the background]
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLOR"))]
    #[serde(deserialize_with = "deserialize_from_str")]
    #[schemars(with = "Option<String>")]
    pub fog_color: Option<Color>,

    /// Wireframe mode for triangle edges [default: off]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, value_parser = parse_keyword::<Wireframe>()))]
    #[schemars(with = "Option<KeywordSchema<Wireframe>>")]
    pub wireframe: Option<Wireframe>,

    /// Wireframe line color
    #[cfg_attr(feature = "cli", arg(long, value_name = "COLOR"))]
    #[serde(deserialize_with = "deserialize_from_str")]
    #[schemars(with = "Option<String>")]
    pub wireframe_color: Option<Color>,

    /// Magnification filter for all textures [default: each material's own]
    #[cfg_attr(feature = "cli", arg(long, ignore_case = true, value_parser = parse_keyword::<TextureFilter>()))]
    pub filter: Option<TextureFilter>,

    /// Most taps per pixel of anisotropic texture filtering, in [1, 16]; 1 is trilinear [default: 4]
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", value_parser = anisotropy::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_anisotropy")]
    #[schemars(range(min = 1, max = 16))]
    pub max_anisotropy: Option<u32>,

    /// Simplify meshes up to this error in pixels (LOD), in [0, 16]; 0 is off [default: 0]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PIXELS", value_parser = lod_error::parse))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    #[serde(deserialize_with = "deserialize_f32")]
    #[schemars(range(min = 0, max = 16))]
    pub lod_error: Option<f32>,

    /// Camera overrides. A scene file uses its `[camera]` tables instead.
    #[cfg_attr(feature = "cli", command(flatten, next_help_heading = "Camera"))]
    #[serde(skip)]
    pub camera: CameraOptions,
}

alberti_core::keyword_enum! {
    /// A boolean option, written `on` or `off`. A scene file also accepts `true` and `false`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Switch {
        /// Disabled
        Off = "off",
        /// Enabled
        On = "on",
    }
}

/// The contents of pixels that no geometry covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum Background {
    /// A solid color; [`Color::NONE`] is transparent.
    Color(Color),
    /// The environment map that lights the scene.
    Environment,
}

alberti_core::keyword_enum! {
    /// The texture magnification filter.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
    #[serde(rename_all = "lowercase")]
    pub enum TextureFilter {
        /// Bilinear interpolation
        Linear = "linear",
        /// Nearest neighbor, for pixel art
        Nearest = "nearest",
    }
}

impl TextureFilter {
    /// Sets the magnification filter of every texture of `material`. Minification is unchanged, to avoid aliasing.
    pub(crate) fn apply_to_material(self, mut material: Material) -> Material {
        let Material {
            base_color_map,
            metallic_roughness_map,
            normal_map,
            occlusion_map,
            emissive_map,
            extensions,
            ..
        } = &mut material;
        let core_maps = [base_color_map, metallic_roughness_map, normal_map, occlusion_map, emissive_map];
        let extension_maps = extensions.iter_mut().flat_map(|extensions| &mut extensions.maps);
        for binding in core_maps.into_iter().chain(extension_maps).flatten() {
            binding.mag_filter = if self == Self::Nearest { FilterMode::Nearest } else { FilterMode::Linear };
        }
        material
    }
}

impl RenderOptions {
    /// Parses a value of [`size`](Self::size), such as `1280x720`.
    ///
    /// # Errors
    ///
    /// Returns an error if `text` is not a width and a height within the size limits.
    pub fn parse_size(text: &str) -> Result<[u32; 2]> {
        parse_sides(text).filter(is_valid_size).ok_or_else(|| Error::invalid_argument(format_size_error()))
    }

    /// Checks that each number is in the range of its flag, and that the options do not conflict with each other.
    pub fn validate(&self) -> Result<(), DescError> {
        if let Some([width, height]) = self.size.filter(|size| !is_valid_size(size)) {
            return Err(DescError::new("size", format_args!("{}, got {width}x{height}", format_size_error())));
        }
        softness::check_range(self.shadow_softness, "shadow_softness")?;
        positive::check_range(self.exposure, "exposure")?;
        non_negative::check_range(self.bloom, "bloom")?;
        non_negative::check_range(self.ambient, "ambient")?;
        non_negative::check_range(self.environment_intensity, "environment_intensity")?;
        degrees::check_range(self.environment_rotation, "environment_rotation")?;
        positive::check_range(self.occlusion_radius, "occlusion_radius")?;
        non_negative::check_range(self.fog_start, "fog_start")?;
        positive::check_range(self.fog_end, "fog_end")?;
        anisotropy::check_range(self.max_anisotropy, "max_anisotropy")?;
        lod_error::check_range(self.lod_error, "lod_error")?;
        self.find_conflict().map_or(Ok(()), |conflict| Err(DescError::from_error("", conflict)))
    }

    /// Returns these options, with unset fields taken from `base`. The result has no camera overrides.
    pub(super) fn merge_over(&self, base: &Self) -> Self {
        // Setting a parameter of an effect enables that effect, even if `base` disables it.
        let enable_if = |has_parameter: bool| has_parameter.then_some(Switch::On);
        let has_fog_parameter = self.fog_start.is_some() || self.fog_end.is_some() || self.fog_color.is_some();
        Self {
            size: self.size.or(base.size),
            shading: self.shading.or(base.shading),
            shadows: self.shadows.or(base.shadows),
            shadow_softness: self.shadow_softness.or(base.shadow_softness),
            antialias: self.antialias.or(base.antialias),
            tonemap: self.tonemap.or(base.tonemap),
            output_encoding: self.output_encoding.or(base.output_encoding),
            exposure: self.exposure.or(base.exposure),
            bloom: self.bloom.or(base.bloom),
            background: self.background.or(base.background),
            ambient: self.ambient.or(base.ambient),
            environment: self.environment.as_ref().or(base.environment.as_ref()).cloned(),
            environment_intensity: self.environment_intensity.or(base.environment_intensity),
            environment_rotation: self.environment_rotation.or(base.environment_rotation),
            model_lights: self.model_lights.or(base.model_lights),
            occlusion: self.occlusion.or(enable_if(self.occlusion_radius.is_some())).or(base.occlusion),
            occlusion_radius: self.occlusion_radius.or(base.occlusion_radius),
            ground_shadow: self.ground_shadow.or(base.ground_shadow),
            grid: self.grid.or(base.grid),
            fog: self.fog.or(enable_if(has_fog_parameter)).or(base.fog),
            fog_start: self.fog_start.or(base.fog_start),
            fog_end: self.fog_end.or(base.fog_end),
            fog_color: self.fog_color.or(base.fog_color),
            wireframe: self.wireframe.or(base.wireframe),
            wireframe_color: self.wireframe_color.or(base.wireframe_color),
            filter: self.filter.or(base.filter),
            max_anisotropy: self.max_anisotropy.or(base.max_anisotropy),
            lod_error: self.lod_error.or(base.lod_error),
            camera: CameraOptions::default(),
        }
    }

    /// Returns an error if the options conflict with each other, independently of any scene.
    pub fn find_conflict(&self) -> Option<Error> {
        match self.fog_start.zip(self.fog_end) {
            Some((start, end)) if end <= start => Some(Error::invalid_argument(format!(
                "`fog_end` must be greater than `fog_start` ({start}), got {end}"
            ))),
            _ => self.camera.find_conflict(),
        }
    }
}

impl Switch {
    /// Whether `switch` is on, or `default` if it is `None`.
    pub(crate) fn is_on(switch: Option<Self>, default: bool) -> bool {
        switch.map_or(default, |switch| switch == Self::On)
    }
}

impl<'de> Deserialize<'de> for Switch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct SwitchVisitor;

        impl de::Visitor<'_> for SwitchVisitor {
            type Value = Switch;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("\"on\" or \"off\"")
            }

            fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<Switch, E> {
                Ok(if is_on { Switch::On } else { Switch::Off })
            }

            fn visit_str<E: de::Error>(self, keyword: &str) -> Result<Switch, E> {
                match keyword {
                    "off" => Ok(Switch::Off),
                    "on" => Ok(Switch::On),
                    _ => Err(E::unknown_variant(keyword, &["off", "on"])),
                }
            }
        }

        deserializer.deserialize_any(SwitchVisitor)
    }
}

impl JsonSchema for Switch {
    fn schema_name() -> Cow<'static, str> {
        "Switch".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [KeywordSchema::<Self>::json_schema(generator), bool::json_schema(generator)] })
    }
}

impl JsonSchema for TextureFilter {
    fn schema_name() -> Cow<'static, str> {
        "TextureFilter".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        KeywordSchema::<Self>::json_schema(generator)
    }
}

/// Provides the JSON Schema of a keyword enum, including one from a crate that does not depend on schemars.
pub(super) struct KeywordSchema<T>(PhantomData<T>);

impl<T: Keyword> JsonSchema for KeywordSchema<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let keywords: Vec<_> = T::VARIANTS.iter().map(|variant| variant.name).collect();
        json_schema!({ "type": "string", "enum": keywords })
    }
}

impl FromStr for Background {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("environment") {
            return Ok(Self::Environment);
        }
        text.parse().map(Self::Color).map_err(|_| {
            Error::invalid_argument("expected a color such as \"#708090\", a CSS name, \"none\" or \"environment\"")
        })
    }
}

/// Defines a module with a flag parser and a validator for a number in `$range`, by default an `f32`. clap adds the
/// name and the value to `$message`.
macro_rules! ranged_number {
    ($name:ident, $range:expr, $message:literal) => {
        ranged_number!($name: f32, $range, $message);
    };
    ($name:ident: $number:ty, $range:expr, $message:literal) => {
        mod $name {
            use crate::scene::DescError;

            pub const MESSAGE: &str = $message;

            pub fn check_range(number: Option<$number>, key: &str) -> Result<(), DescError> {
                let Some(number) = number.filter(|number| !$range.contains(number)) else { return Ok(()) };
                Err(DescError::new(key, format_args!("{MESSAGE}, got {number:?}")))
            }

            #[cfg(feature = "cli")]
            pub fn parse(text: &str) -> crate::Result<$number> {
                let number = text.trim().parse().ok().filter(|&number| check_range(Some(number), "").is_ok());
                number.ok_or_else(|| crate::Error::invalid_argument(MESSAGE))
            }
        }
    };
}

ranged_number!(non_negative, 0.0..=1e15, "expected a number in [0, 1e15]");
ranged_number!(positive, f32::MIN_POSITIVE..=1e15, "expected a number in (0, 1e15]");
ranged_number!(anisotropy: u32, 1..=crate::render::Settings::MAX_ANISOTROPY, "expected an integer in [1, 16]");
ranged_number!(lod_error, 0.0..=crate::render::Settings::MAX_LOD_ERROR, "expected pixels in [0, 16]");
ranged_number!(degrees, -1e6..=1e6, "expected degrees in [-1e6, 1e6]");
ranged_number!(softness, 2.0..=64.0, "expected pixels in [2, 64]");

fn deserialize_anisotropy<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    u32::deserialize(deserializer).map(Some).map_err(|_| de::Error::custom(anisotropy::MESSAGE))
}

fn format_size_error() -> String {
    format!("expected a size such as \"1280x720\", with each side in [1, {}]", Frame::MAX_DIMENSION)
}

fn is_valid_size(size: &[u32; 2]) -> bool {
    size.iter().all(|side| (1..=Frame::MAX_DIMENSION).contains(side))
}

/// Parses `WxH` without checking the range.
fn parse_sides(text: &str) -> Option<[u32; 2]> {
    let (width, height) = text.split_once(['x', 'X', '×'])?;
    Some([width.trim().parse().ok()?, height.trim().parse().ok()?])
}

pub(super) fn deserialize_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<[u32; 2]>, D::Error> {
    let size = parse_sides(&String::deserialize(deserializer).unwrap_or_default());
    size.map(Some).ok_or_else(|| de::Error::custom(format_size_error()))
}

/// Deserializes a string with `FromStr`. A value of any other type is parsed as an empty string, so that its error
/// message also describes the expected format.
pub(super) fn deserialize_from_str<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    String::deserialize(deserializer).unwrap_or_default().parse().map(Some).map_err(de::Error::custom)
}
