//! A parser for the statements of an MTL file.

use std::collections::BTreeMap;
use std::path::Path;

use super::dialect::{BlenderVersion, Dialect};
use super::tokens::{normalize_keyword, read_finite, read_name, strip_quotes};
use crate::asset_resolver::ResolvedAsset;
use crate::text::{Scanner, quote_token};
use alberti_core::math::{Vec2, Vec3};
use alberti_core::{Error, Result};

/// The values of one `newmtl` block.
#[derive(Default)]
pub struct MtlMaterial {
    pub name: String,
    pub dialect: Dialect,
    /// `Ka`, which is read only where it holds the metalness.
    pub ambient: Option<Vec3>,
    /// `Kd`.
    pub diffuse: Option<Vec3>,
    /// `Ks`.
    pub specular: Option<Vec3>,
    /// `Ke`.
    pub emissive: Option<Vec3>,
    /// `Ns`, the Phong exponent.
    pub shininess: Option<f32>,
    /// `d`, where 1 is opaque.
    pub opacity: Option<f32>,
    /// `Tr`, nominally `1 - d`.
    pub transparency: Option<f32>,
    /// `Ni`, the index of refraction, which is read only where it sets the reflectance.
    pub ior: Option<f32>,
    /// `Pr`.
    pub roughness: Option<f32>,
    /// `Pm`.
    pub metallic: Option<f32>,
    /// `illum`, the illumination model. Models 0 and 1 have no specular term.
    pub illumination_model: Option<f32>,
    pub maps: BTreeMap<MapSlot, MapStatement>,
}

/// The material property that a texture map statement sets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum MapSlot {
    Diffuse,
    Opacity,
    Emissive,
    Roughness,
    Metallic,
    Normal,
    Bump,
}

/// A texture map statement, such as `map_Kd`, with its options.
pub struct MapStatement {
    pub file_name: String,
    /// The MTL file that contains the statement.
    pub library: ResolvedAsset,
    pub line: usize,
    pub offset: Vec2,
    pub scale: Vec2,
    pub clamp: bool,
    pub bump_scale: f32,
}

/// Parses every material in `text`, in order. Statements that do not affect rendering are skipped. `path` is the
/// display path of `library`, and `obj_version` is the Blender version in the header of the OBJ file.
pub fn parse(
    path: &Path,
    library: &ResolvedAsset,
    text: &str,
    obj_version: Option<BlenderVersion>,
) -> Result<Vec<MtlMaterial>> {
    let dialect = Dialect::detect(text, obj_version);
    let mut definitions = Vec::new();
    let mut scanner = Scanner::new_wavefront(text);
    while scanner.seek_token() {
        parse_statement(&mut scanner, library, dialect, &mut definitions)
            .map_err(|error| error.at(scanner.location()).in_file(path))?;
        scanner.next_line();
    }
    Ok(definitions)
}

fn parse_statement(
    scanner: &mut Scanner,
    library: &ResolvedAsset,
    dialect: Dialect,
    definitions: &mut Vec<MtlMaterial>,
) -> Result<()> {
    let keyword = normalize_keyword(scanner.read_token().unwrap_or_default())?;
    if keyword == "newmtl" {
        definitions.push(MtlMaterial { name: read_name(scanner).into(), dialect, ..MtlMaterial::default() });
        return Ok(());
    }
    let Some(definition) = definitions.last_mut() else { return Ok(()) };
    let slot = match &*keyword {
        "map_kd" => MapSlot::Diffuse,
        "map_d" | "map_opacity" => MapSlot::Opacity,
        "map_ke" => MapSlot::Emissive,
        "map_pr" => MapSlot::Roughness,
        "map_pm" => MapSlot::Metallic,
        "map_ns" if dialect.is_principled() && !definition.maps.contains_key(&MapSlot::Roughness) => MapSlot::Roughness,
        "map_refl" | "refl" if dialect.is_principled() && !definition.maps.contains_key(&MapSlot::Metallic) => {
            MapSlot::Metallic
        }
        "norm" | "map_kn" | "map_normal" => MapSlot::Normal,
        "bump" | "map_bump" => MapSlot::Bump,
        _ => return parse_property(&keyword, scanner, definition),
    };
    definition.maps.extend(read_map_statement(scanner, library)?.map(|map| (slot, map)));
    Ok(())
}

fn parse_property(keyword: &str, scanner: &mut Scanner, definition: &mut MtlMaterial) -> Result<()> {
    match keyword {
        "ka" if definition.dialect.is_principled() => definition.ambient = read_color(scanner)?,
        "kd" => definition.diffuse = read_color(scanner)?,
        "ks" => definition.specular = read_color(scanner)?,
        "ke" => definition.emissive = read_color(scanner)?,
        "ns" => definition.shininess = read_scalar(scanner)?,
        "d" => definition.opacity = read_scalar(scanner)?,
        "tr" => definition.transparency = read_scalar(scanner)?,
        "ni" if matches!(definition.dialect, Dialect::BlenderPrincipled { uses_ior: true, .. }) => {
            definition.ior = read_scalar(scanner)?
        }
        "pr" => definition.roughness = read_scalar(scanner)?,
        "pm" => definition.metallic = read_scalar(scanner)?,
        "illum" => definition.illumination_model = read_scalar(scanner)?,
        _ => {}
    }
    Ok(())
}

/// Consumes the next token if it equals `expected`, ignoring case, and returns whether it did.
fn consume_keyword(scanner: &mut Scanner, expected: &str) -> bool {
    let mut lookahead = *scanner;
    let is_match = lookahead.read_token().is_some_and(|token| token.eq_ignore_ascii_case(expected));
    if is_match {
        *scanner = lookahead;
    }
    is_match
}

fn read_scalar(scanner: &mut Scanner) -> Result<Option<f32>> {
    consume_keyword(scanner, "-halo");
    if scanner.at_line_end() { Ok(None) } else { read_finite(scanner).map(Some) }
}

/// Reads three components, or one for gray. Returns `None` for spectral and CIE XYZ colors, which keep the default.
fn read_color(scanner: &mut Scanner) -> Result<Option<Vec3>> {
    if scanner.at_line_end() || consume_keyword(scanner, "spectral") || consume_keyword(scanner, "xyz") {
        return Ok(None);
    }
    let red = read_finite(scanner)?;
    if scanner.at_line_end() {
        return Ok(Some(Vec3::splat(red)));
    }
    Ok(Some(Vec3::new(red, read_finite(scanner)?, read_finite(scanner)?)))
}

/// Reads options, a file name that may contain spaces, and further options. Returns `None` if there is no file name, as
/// some exporters write.
fn read_map_statement(scanner: &mut Scanner, library: &ResolvedAsset) -> Result<Option<MapStatement>> {
    let mut map = MapStatement {
        file_name: String::new(),
        library: library.clone(),
        line: scanner.line(),
        offset: Vec2::ZERO,
        scale: Vec2::ONE,
        clamp: false,
        bump_scale: 1.0,
    };
    while read_map_option(scanner, &mut map)? {}
    let arguments = read_name(scanner);
    let mut tokens = Scanner::new(arguments);
    let mut name_length = 0;
    while tokens.read_token().is_some() {
        name_length = arguments.len() - tokens.remaining_bytes().len();
        if read_map_option(&mut tokens, &mut map)? {
            while read_map_option(&mut tokens, &mut map)? {}
            break;
        }
    }
    map.file_name = strip_quotes(&arguments[..name_length]).into();
    Ok((!matches!(&*map.file_name, "" | ".")).then_some(map))
}

/// Reads one option into `map`, and returns whether there was one.
fn read_map_option(scanner: &mut Scanner, map: &mut MapStatement) -> Result<bool> {
    let mut lookahead = *scanner;
    match &*lookahead.read_token().unwrap_or_default().to_ascii_lowercase() {
        "-o" => map.offset = read_vector(&mut lookahead, 0.0)?,
        "-s" => map.scale = read_vector(&mut lookahead, 1.0)?,
        "-t" | "-mm" => _ = read_vector(&mut lookahead, 0.0)?,
        "-bm" => map.bump_scale = read_finite(&mut lookahead)?,
        "-clamp" => map.clamp = read_boolean(&mut lookahead)?,
        "-blendu" | "-blendv" | "-boost" | "-cc" | "-colorspace" | "-imfchan" | "-texres" | "-type" => {
            _ = lookahead.read_token()
        }
        _ => return Ok(false),
    }
    *scanner = lookahead;
    Ok(true)
}

/// Reads one to three components and returns the first two. The third applies only to 3D textures.
fn read_vector(scanner: &mut Scanner, default: f32) -> Result<Vec2> {
    let mut numbers = [read_finite(scanner)?, default, default];
    for number in &mut numbers[1..] {
        let mut lookahead = *scanner;
        // A token with a decimal comma is a malformed number, not the start of the file name.
        if lookahead.read_token().is_some_and(|token| token.replace(',', ".").parse::<f64>().is_ok()) {
            *number = read_finite(scanner)?;
        }
    }
    Ok(Vec2::new(numbers[0], numbers[1]))
}

fn read_boolean(scanner: &mut Scanner) -> Result<bool> {
    match &*scanner.read_token().unwrap_or_default().to_ascii_lowercase() {
        "on" | "1" | "true" => Ok(true),
        "off" | "0" | "false" => Ok(false),
        other => Err(Error::invalid_data(format!("expected `on` or `off`, found {}", quote_token(other)))),
    }
}
