//! The Wavefront OBJ loader, with MTL materials and their textures.

mod attributes;
mod bake;
mod dialect;
mod libraries;
mod materials;
mod mtl;
mod statements;
mod textures;
mod tokens;

use std::borrow::Cow;
use std::sync::Arc;

pub(crate) use self::bake::detect_alpha_mode;
use self::dialect::{BlenderVersion, find_blender_version};
use self::libraries::MaterialLibrary;
use self::statements::ObjDocument;
use self::textures::BakedTextures;
use crate::asset_resolver::AssetResolver;
use crate::limits::MemoryBudget;
use crate::text::try_decode_text;
use alberti_asset::{Material, Model};
use alberti_core::{Error, Result};

pub(crate) fn load(bytes: Cow<[u8]>, resolver: &AssetResolver, warnings: &mut Vec<Error>) -> Result<Model> {
    let (text, budget) = (try_decode_text(&bytes)?, MemoryBudget::default());
    let mut document = statements::parse(&text, warnings)?;
    if document.soup.positions.is_empty() {
        warnings.push(Error::invalid_data("the file has no vertices, so there is nothing to draw"));
    }
    let materials = load_materials(&document, find_blender_version(&text), resolver, &budget, warnings)?;
    for (group, material) in document.soup.groups.iter_mut().zip(document.group_materials) {
        group.material = material.and_then(|index| materials[index].clone());
    }
    let soup = document.soup;
    drop(text);
    drop(bytes);
    soup.build_model(&budget, warnings)
}

/// Builds each material that `document` uses, in order. An undefined material is `None`.
fn load_materials(
    document: &ObjDocument,
    blender_version: Option<BlenderVersion>,
    resolver: &AssetResolver,
    budget: &MemoryBudget,
    warnings: &mut Vec<Error>,
) -> Result<Vec<Option<Arc<Material>>>> {
    let library = MaterialLibrary::read(&document.libraries, blender_version, resolver, warnings)?;
    let lookups: Vec<_> =
        document.materials.iter().map(|&reference| library.find_material(reference, warnings)).collect();
    let definitions: Vec<_> = lookups.iter().flatten().copied().collect();
    let textures = BakedTextures::load(&definitions, resolver, budget, warnings)?;
    if !lookups.is_empty()
        && lookups.iter().all(|definition| definition.is_some_and(|definition| definition.opacity == Some(0.0)))
    {
        warnings.push(Error::invalid_data("every material has `d 0`, which makes it invisible: `d 1` is opaque"));
    }
    Ok(lookups
        .into_iter()
        .map(|definition| Some(Arc::new(materials::convert_material(definition?, &textures))))
        .collect())
}
