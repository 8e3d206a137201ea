//! Loads the textures of MTL materials in parallel. Each image is decoded once, and each distinct texture is built
//! once.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use std::sync::{Arc, OnceLock};

use image::ImageFormat;
use rayon::prelude::*;

use super::bake;
use super::mtl::{MapSlot, MapStatement, MtlMaterial};
use super::tokens::strip_comment;
use crate::asset_resolver::{AssetResolver, ResolvedAsset};
use crate::errors::{LineLocation, warn_skipped_file};
use crate::limits::MemoryBudget;
use crate::texture::build_texture;
pub(super) use crate::texture_cache::BakedTexture;
use crate::texture_cache::{AlphaUsage, ImageId};
use alberti_asset::{AlphaMode, ColorSpace};
use alberti_core::limits::check_available_memory;
use alberti_core::{Error, ErrorKind, Result};
use alberti_image::decode::{DecodedImage, ImageHeader};

/// The input of the metallic-roughness material that a texture provides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextureRole {
    Color,
    Emissive,
    MetallicRoughness,
    Normal,
}

impl TextureRole {
    const ALL: [Self; 4] = [Self::Color, Self::Emissive, Self::MetallicRoughness, Self::Normal];

    /// The MTL slots that the texture is built from.
    fn slots(self) -> [Option<MapSlot>; 2] {
        match self {
            Self::Color => [Some(MapSlot::Diffuse), Some(MapSlot::Opacity)],
            Self::Emissive => [Some(MapSlot::Emissive), None],
            Self::MetallicRoughness => [Some(MapSlot::Roughness), Some(MapSlot::Metallic)],
            Self::Normal => [Some(MapSlot::Normal), Some(MapSlot::Bump)],
        }
    }
}

/// The identity of a texture: its role, and the image index for each of the role's slots.
type TextureKey = (TextureRole, [Option<usize>; 2]);

#[derive(Default)]
pub struct BakedTextures<'a> {
    /// The image index for each pair of an MTL file and a file name in it, or `None` if the image cannot be used.
    images: BTreeMap<(&'a ResolvedAsset, &'a str), Option<usize>>,
    baked: BTreeMap<TextureKey, BakedTexture>,
}

impl<'a> BakedTextures<'a> {
    pub fn load(
        definitions: &[&'a MtlMaterial],
        resolver: &AssetResolver,
        budget: &MemoryBudget,
        warnings: &mut Vec<Error>,
    ) -> Result<Self> {
        let mut textures = Self::default();
        let files = textures.resolve_files(definitions, resolver, warnings);
        let results: Vec<_> =
            files.par_iter().map(|(file, statement)| EncodedImage::read(file, statement, resolver)).collect();
        let results = results.into_iter().map(|encoded| Ok(encoded?.map_err(|warning| warnings.push(warning)).ok()));
        let encoded: Vec<Option<EncodedImage>> = results.collect::<Result<_>>()?;
        for index in textures.images.values_mut() {
            index.take_if(|index| encoded[*index].is_none());
        }

        let keys =
            definitions.iter().flat_map(|definition| TextureRole::ALL.map(|role| textures.get_key(definition, role)));
        let keys: BTreeSet<TextureKey> = keys.filter(|(_, sources)| *sources != [None; 2]).collect();
        let sizes: Vec<_> = encoded.iter().map(|encoded| Some(encoded.as_ref()?.size)).collect();
        let estimate_memory = |(_, indices): &TextureKey| {
            let sizes = indices.iter().filter_map(|&index| sizes[index?]);
            resolver.texture_cache.estimate_memory(bake::find_largest_size(sizes), 4, ColorSpace::Srgb)
        };
        budget.try_reserve(keys.iter().map(estimate_memory).sum())?;
        check_available_memory(keys.iter().map(estimate_memory).max().unwrap_or(0))?;

        let baked = keys.par_iter().map(|key| {
            let sources = key.1.map(|index| encoded[index?].as_ref());
            Ok((*key, get_or_bake_texture(key.0, sources, estimate_memory(key), resolver)?))
        });
        // All results are collected first, so that the reported error does not depend on thread timing.
        textures.baked = baked.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        Ok(textures)
    }

    /// Whether `definition` has a readable image in `slot`.
    pub fn has_image(&self, definition: &MtlMaterial, slot: MapSlot) -> bool {
        self.get_image_index(definition, slot).is_some()
    }

    /// Returns the texture for `role`, with the statement whose options define its mapping.
    pub fn get<'b>(&self, definition: &'b MtlMaterial, role: TextureRole) -> Option<(&'b MapStatement, &BakedTexture)> {
        let slot = role.slots().into_iter().flatten().find(|&slot| self.has_image(definition, slot))?;
        Some((&definition.maps[&slot], &self.baked[&self.get_key(definition, role)]))
    }

    /// Assigns an image index to each distinct file, and returns each file with the first statement that references it.
    fn resolve_files(
        &mut self,
        definitions: &[&'a MtlMaterial],
        resolver: &AssetResolver,
        warnings: &mut Vec<Error>,
    ) -> Vec<(ResolvedAsset, &'a MapStatement)> {
        let (mut files, mut indices) = (Vec::new(), BTreeMap::new());
        for statement in definitions.iter().flat_map(|definition| definition.maps.values()) {
            self.images.entry((&statement.library, &statement.file_name)).or_insert_with(|| {
                let resolve = |name| resolver.resolve(name, Some(&statement.library));
                let resolved = resolve(&statement.file_name).or_else(|_| resolve(strip_comment(&statement.file_name)));
                let file =
                    resolved.map_err(|error| warnings.push(warn_skipped_image(statement, resolver, error))).ok()?;
                Some(*indices.entry(file.clone()).or_insert_with(|| {
                    files.push((file, statement));
                    files.len() - 1
                }))
            });
        }
        files
    }

    fn get_image_index(&self, definition: &MtlMaterial, slot: MapSlot) -> Option<usize> {
        let statement = definition.maps.get(&slot)?;
        *self.images.get(&(&statement.library, &*statement.file_name))?
    }

    fn get_key(&self, definition: &MtlMaterial, role: TextureRole) -> TextureKey {
        let [first, second] = role.slots().map(|slot| self.get_image_index(definition, slot?));
        // A `map_d` that names the image of `map_Kd` selects the alpha channel that the image already has.
        (role, [first, second.filter(|_| role != TextureRole::Color || second != first)])
    }
}

/// The contents of an image file whose header has been validated.
struct EncodedImage<'a> {
    bytes: Cow<'static, [u8]>,
    size: [u32; 2],
    id: ImageId,
    /// The result of decoding `bytes`, on first use.
    decoded: OnceLock<Result<DecodedImage>>,
    statement: &'a MapStatement,
}

impl<'a> EncodedImage<'a> {
    /// Reads `file` and its header. The inner error is a warning: the file is unreadable or has an unsupported format.
    /// The outer error means that it is corrupt.
    fn read(
        file: &ResolvedAsset,
        statement: &'a MapStatement,
        resolver: &AssetResolver,
    ) -> Result<Result<Self, Error>> {
        let bytes = match resolver.read_resolved(file) {
            Ok(bytes) => bytes,
            Err(error) => return Ok(Err(warn_skipped_image(statement, resolver, error))),
        };
        let extension_format =
            ImageFormat::from_path(resolver.get_display_path(file)).ok().filter(ImageFormat::reading_enabled);
        // A valid file may use a variant of its format that has no decoder, such as a TIFF with a palette.
        let is_unsupported =
            |error: &Error| error.kind() == ErrorKind::Unsupported && image::guess_format(&bytes).is_ok();
        match ImageHeader::read(&bytes) {
            Ok(header) => Ok(Ok(Self {
                id: resolver.texture_cache.identify_image(&bytes),
                decoded: OnceLock::new(),
                bytes,
                size: header.size,
                statement,
            })),
            Err(error) if extension_format.is_some() && !is_unsupported(&error) => {
                Err(locate_error(statement, resolver, error.with_context(&statement.file_name)))
            }
            Err(error) => Ok(Err(warn_skipped_image(statement, resolver, error.with_context(&statement.file_name)))),
        }
    }

    fn decode(&self, resolver: &AssetResolver) -> Result<&DecodedImage> {
        let decode = || DecodedImage::decode(&self.bytes);
        let image = self.decoded.get_or_init(decode).as_ref().map_err(Error::clone);
        image.map_err(|error| locate_error(self.statement, resolver, error.with_context(&self.statement.file_name)))
    }
}

/// Returns the texture for `role` from the cache, or builds it. Building needs at most `required_bytes`.
fn get_or_bake_texture(
    role: TextureRole,
    sources: [Option<&EncodedImage>; 2],
    required_bytes: u64,
    resolver: &AssetResolver,
) -> Result<BakedTexture> {
    let cache = resolver.texture_cache;
    let (source, color_space, alpha_usage) = match (role, sources) {
        (TextureRole::Color, [Some(source), None]) => (source, ColorSpace::Srgb, AlphaUsage::Detect),
        (TextureRole::Emissive, [Some(source), None]) => (source, ColorSpace::Srgb, AlphaUsage::Discard),
        (TextureRole::Normal, [Some(source), _]) => (source, ColorSpace::Linear, AlphaUsage::Discard),
        _ => {
            return cache.get_or_bake_mtl(sources.map(|source| Some(source?.id)), role as u8, || {
                let [first, second] = sources.map(|source| source.map(|source| source.decode(resolver)).transpose());
                check_available_memory(required_bytes)?;
                bake_texture(role, [first?, second?])
            });
        }
    };
    cache.get_or_decode(source.id, color_space, alpha_usage, || {
        let image = source.decode(resolver)?;
        check_available_memory(required_bytes)?;
        Ok(DecodedImage { pixels: image.pixels.clone(), ..*image })
    })
}

fn bake_texture(role: TextureRole, sources: bake::SourceImages) -> Result<BakedTexture> {
    let clone_image = |image: &DecodedImage| DecodedImage { pixels: image.pixels.clone(), ..*image };
    let (image, color_space) = match (role, sources) {
        (TextureRole::Color | TextureRole::Emissive, _) => (bake::pack_base_color(sources), ColorSpace::Srgb),
        (TextureRole::Normal, [None, Some(bump)]) if !bake::is_normal_map(bump) => {
            (bake::convert_heights_to_normals(bump), ColorSpace::Linear)
        }
        (TextureRole::Normal, [_, Some(normals)]) => (clone_image(normals), ColorSpace::Linear),
        _ => (bake::pack_metallic_roughness(sources), ColorSpace::Linear),
    };
    let alpha_mode = if role == TextureRole::Color { bake::detect_alpha_mode(&image) } else { AlphaMode::Opaque };
    Ok(BakedTexture {
        texture: Arc::new(build_texture(image, color_space, alpha_mode != AlphaMode::Opaque)?),
        alpha_mode,
    })
}

/// Converts `error` to the warning that the image of `statement` is skipped.
fn warn_skipped_image(statement: &MapStatement, resolver: &AssetResolver, error: Error) -> Error {
    locate_error(statement, resolver, warn_skipped_file(error))
}

/// Sets the file and the location of `error` to those of `statement`.
fn locate_error(statement: &MapStatement, resolver: &AssetResolver, error: Error) -> Error {
    error.at(LineLocation(statement.line)).in_file(resolver.get_display_path(&statement.library))
}
