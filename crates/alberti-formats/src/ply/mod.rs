//! The PLY (Polygon File Format) loader, for ASCII and for binary files in either byte order.

mod colors;
mod elements;
mod header;
mod records;

use std::borrow::Cow;
use std::collections::BTreeMap;

use std::sync::Arc;

use rayon::prelude::*;

use self::header::{Format, PlyHeader};
use self::records::{AsciiReader, BinaryReader};
use crate::asset_resolver::AssetResolver;
use crate::errors::{LineLocation, warn_skipped_file};
use crate::limits::MemoryBudget;
use crate::memory_guard::check_headroom;
use crate::mesh_builder::{PolygonSoup, default_material};
use crate::text::{Scanner, try_decode_text};
use crate::texture::decode_texture_cached;
use alberti_asset::{ColorSpace, Material, Model, TextureBinding};
use alberti_core::math::Vec4;
use alberti_core::{Error, Result};
use alberti_image::decode;

pub(crate) fn load(mut bytes: Cow<[u8]>, resolver: &AssetResolver, warnings: &mut Vec<Error>) -> Result<Model> {
    if encoding_rs::Encoding::for_bom(&bytes).is_some() {
        check_headroom(bytes.len() as u64)?;
        bytes = try_decode_text(&bytes)?.into_owned().into_bytes().into();
    }
    let header = PlyHeader::read(&bytes, bytes.len() as u64)?;
    let (remaining, file_size) = (&bytes[header.body_offset..], bytes.len());
    let mut soup = match header.format {
        Format::Ascii => {
            let text = try_decode_text(remaining)?;
            elements::read_body(
                &header,
                AsciiReader { scanner: Scanner::new(&text), header_line_count: header.line_count },
                warnings,
            )
        }
        Format::LittleEndian => elements::read_body(&header, BinaryReader::<false> { remaining, file_size }, warnings),
        Format::BigEndian => elements::read_body(&header, BinaryReader::<true> { remaining, file_size }, warnings),
    }?;
    drop(bytes);
    let budget = MemoryBudget::default();
    apply_textures(&header, resolver, &budget, &mut soup, warnings)?;
    soup.build_model(&budget, warnings)
}

/// Validates the header from the first bytes of a file and its size in bytes, before the whole file is read.
pub(crate) fn check_prefix(prefix: &[u8], file_size: u64) -> Result<()> {
    let has_complete_header =
        encoding_rs::Encoding::for_bom(prefix).is_none() && header::find_body_offset(prefix).is_some();
    if has_complete_header { PlyHeader::read(prefix, file_size).map(drop) } else { Ok(()) }
}

/// Loads the `TextureFile` images as materials. A texture replaces the vertex and face colors, which are either a
/// lower-resolution copy of it or an exporter's default.
fn apply_textures(
    header: &PlyHeader,
    resolver: &AssetResolver,
    budget: &MemoryBudget,
    soup: &mut PolygonSoup,
    warnings: &mut Vec<Error>,
) -> Result<()> {
    // Memory is reserved for every image before any is decoded.
    let (mut images, mut image_indices, mut textured_groups) = (Vec::new(), BTreeMap::new(), Vec::new());
    let groups = soup.groups.iter_mut().zip(&header.textures);
    for (group, &(ref name, line)) in groups.filter(|(group, _)| !group.faces.uvs.is_empty()) {
        let file = match resolver.resolve(name, None) {
            Ok(file) => file,
            Err(error) => {
                warnings.push(warn_skipped_file(error).at(LineLocation(line)));
                continue;
            }
        };
        if !image_indices.contains_key(&file) {
            let bytes = resolver.read_resolved(&file).map_err(|error| error.at(LineLocation(line)))?;
            let image_header =
                decode::ImageHeader::read(&bytes).map_err(|error| error.with_context(name).at(LineLocation(line)))?;
            let texture_bytes =
                resolver.texture_cache.estimate_memory(image_header.size, image_header.channel_count, ColorSpace::Srgb);
            budget.try_reserve(texture_bytes).map_err(|error| error.at(LineLocation(line)))?;
            image_indices.insert(file.clone(), images.len());
            images.push((name, line, bytes));
        }
        textured_groups.push((group, image_indices[&file]));
    }
    let materials = images.into_par_iter().map(|(name, line, bytes)| {
        let texture = decode_texture_cached(bytes, ColorSpace::Srgb, resolver.texture_cache)
            .map_err(|error| error.with_context(name).at(LineLocation(line)))?;
        let base_color_map = Some(TextureBinding::new(texture));
        Ok(Arc::new(Material { name: name.clone(), base_color: Vec4::ONE, base_color_map, ..default_material() }))
    });
    // All results are collected first, so that the reported error is the first in file order.
    let materials: Vec<_> = materials.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
    for (group, image_index) in textured_groups {
        group.material = Some(Arc::clone(&materials[image_index]));
        group.faces.clear_colors();
        soup.colors.clear();
    }
    Ok(())
}
