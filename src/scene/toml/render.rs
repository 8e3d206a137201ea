//! The TOML form of the `[render]` table. Its deserializer and schema are derived, along with its flags.

use schemars::JsonSchema;
use serde::Deserialize;

use super::keyword::get_keyword;
use super::value::impl_toml_value;
use super::writer::{Layout, TableWriter};
use crate::math::Color;
use crate::scene::desc::rules::Number;
use crate::scene::{Background, CameraOptions, DescError, EnvironmentChoice, RenderOptions};

impl_toml_value! {
    impl[] RenderOptions as () {
        read: |deserializer| deserializer.deserialize_map(OptionsVisitor),
        write: |options, writer| TableWriter::write_inline(writer, |table| write_keys(options, table)),
        write_section: |options, header, writer| {
            writer.append_header(header);
            write_keys(options, &mut TableWriter::new(writer, Layout::Lines))
        },
        schema: |generator| Self::json_schema(generator),
    }
}

/// Accepts only a table. The derived deserializer would also accept a list of the field values in order.
struct OptionsVisitor;

impl<'de> serde::de::Visitor<'de> for OptionsVisitor {
    type Value = RenderOptions;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(super::table::EXPECTED_TABLE)
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(self, map: A) -> Result<RenderOptions, A::Error> {
        RenderOptions::deserialize(serde::de::value::MapAccessDeserializer::new(map))
    }
}

fn write_keys(options: &RenderOptions, table: &mut TableWriter) -> Result<(), DescError> {
    /// Writes each key that is set, as `$rule`, after converting it with `$convert`.
    macro_rules! write_fields {
        ($($($key:ident),+ as $rule:ty => $convert:expr;)+) => {
            // The pattern is exhaustive, so a new field cannot be omitted.
            let RenderOptions { $($($key,)+)+ environment, camera: _ } = options;
            $($(if let Some(value) = *$key {
                table.write_key::<$rule, _>(stringify!($key), &$convert(value))?;
            })+)+
            match environment.as_ref().map(format_environment) {
                Some(Some(text)) => table.write_key::<(), _>("environment", &text)?,
                Some(None) => table.write_unsupported("environment", "a path that is not a UTF-8 name ending in .hdr")?,
                None => {}
            }
        };
    }
    write_fields! {
        size as () => |[width, height]: [u32; 2]| format!("{width}x{height}");
        shading, shadows, antialias, tonemap, output_encoding, model_lights, occlusion, ground_shadow, grid, fog, wireframe, filter
            as () => |value| String::from(get_keyword(value));
        shadow_softness, exposure, bloom, ambient, environment_intensity, environment_rotation, occlusion_radius,
            fog_start, fog_end, lod_error as Number => widen_to_decimal;
        background as () => format_background;
        fog_color, wireframe_color as () => |color: Color| color.to_string();
        max_anisotropy as () => std::convert::identity;
    }
    if options.camera != CameraOptions::default() {
        table.write_unsupported("camera", "camera overrides")?;
    }
    Ok(())
}

/// Returns an `f64` that rounds to `number`, and if possible has the same short decimal form.
pub(super) fn widen_to_decimal(number: f32) -> f64 {
    number.to_string().parse().ok().filter(|&decimal: &f64| decimal as f32 == number).unwrap_or(number.into())
}

fn format_background(background: Background) -> String {
    match background {
        Background::Color(color) => color.to_string(),
        Background::Environment => "environment".into(),
    }
}

/// Returns the text that parses to `choice`, if there is one.
fn format_environment(choice: &EnvironmentChoice) -> Option<String> {
    let text = match choice {
        EnvironmentChoice::None => "none",
        EnvironmentChoice::Studio => "studio",
        EnvironmentChoice::Sky => "sky",
        EnvironmentChoice::File(file) => file.path.to_str()?,
    };
    (text.parse().as_ref() == Ok(choice)).then(|| text.into())
}
