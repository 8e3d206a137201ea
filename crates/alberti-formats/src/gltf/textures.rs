//! Converts images to textures. All headers are read first, so that the memory cost is known before any image is
//! decoded.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use super::context::{Context, Entry, UriError, strip_data_scheme};
use super::document::{self, Image, TextureInfo};
use super::parallel::map_in_parallel;
use super::spec_gloss::SpecGlossParams;
use crate::errors::warn_skipped_file;
use crate::texture::build_texture;
use crate::texture_cache::{AlphaUsage, ImageId};
use alberti_asset::{ColorSpace, Texture};
use alberti_core::parallel::lock;
use alberti_core::{Error, Result};
use alberti_image::decode::{DecodedImage, ImageHeader};

/// A request to build textures from images, which are given by index.
#[derive(Clone, Copy)]
pub enum TextureRequest {
    /// One texture directly from one image.
    Direct(usize, ColorSpace),
    /// A base color and a metallic-roughness texture, converted from a diffuse and a specular-glossiness image.
    SpecGloss([Option<usize>; 2], SpecGlossParams),
}

impl TextureRequest {
    fn key(self) -> RequestKey {
        match self {
            Self::Direct(image, color_space) => ([Some(image), None], Some(color_space), [0; 8]),
            Self::SpecGloss(images, params) => (images, None, params.to_bits()),
        }
    }
}

#[derive(Clone)]
struct ImageFile<'a> {
    bytes: Arc<Cow<'a, [u8]>>,
    header: ImageHeader,
    id: ImageId,
}

/// The image files that a model uses, not yet decoded.
pub struct EncodedImages<'a> {
    context: &'a Context<'a>,
    /// For each image that was read, the index of the first image with the same URI or buffer view.
    canonical_indices: BTreeMap<usize, usize>,
    files: BTreeMap<usize, ImageFile<'a>>,
}

/// Returns the image index of the texture that `info` references. `location` is the JSON path of the reference.
fn get_image_index(context: &Context, info: &TextureInfo, location: impl Display) -> Result<Option<usize>> {
    let texture = context.get::<document::Texture>(info.index, location)?;
    // The core `source` beside a WebP or KTX2 source is a fallback, often of lower quality.
    let extensions = [&texture.extensions.webp, &texture.extensions.basisu];
    let image = extensions.into_iter().flatten().find_map(|extension| extension.source).or(texture.source);
    image.map(|image| Ok(context.get::<Image>(image, &texture)?.index)).transpose()
}

impl<'a> EncodedImages<'a> {
    /// Reads the image files of `textures`, each of which is paired with its material's index. A missing file produces
    /// a warning.
    pub fn read<'b>(
        context: &'a Context<'a>,
        textures: impl Iterator<Item = (usize, &'b TextureInfo)>,
        warnings: &mut Vec<Error>,
    ) -> Result<Self> {
        let (mut index_by_file, mut canonical_indices, mut textures_without_image) =
            (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
        for (material, info) in textures {
            match get_image_index(context, info, context.get_entry::<document::Material>(material))? {
                Some(index) => {
                    let image = &context.document.images[index];
                    let file = (image.uri.as_deref(), image.buffer_view.map(|view| view.0));
                    canonical_indices.entry(index).or_insert_with(|| *index_by_file.entry(file).or_insert(index));
                }
                None => textures_without_image.extend([info.index.0]),
            }
        }
        for texture in textures_without_image.into_iter().map(|index| context.get_entry::<document::Texture>(index)) {
            warnings.push(
                warn_skipped_file(Error::unsupported("the texture has no PNG, JPEG, WebP or KTX2 image")).at(texture),
            );
        }

        let unique_indices = Vec::from_iter(BTreeSet::from_iter(index_by_file.into_values()));
        let results = map_in_parallel(&unique_indices, |&index| read_image_file(context, &context.get_entry(index)))?;
        let mut files = BTreeMap::new();
        for (index, file) in unique_indices.into_iter().zip(results) {
            match file {
                Ok(file) => files.extend([(index, file)]),
                Err(warning) => warnings.push(warning),
            }
        }
        canonical_indices.retain(|_, canonical_index| files.contains_key(canonical_index));
        Ok(Self { context, canonical_indices, files })
    }

    /// Returns the image index of a texture that was passed to [`EncodedImages::read`], if its file was read.
    pub fn find_image(&self, info: &TextureInfo) -> Option<usize> {
        self.canonical_indices.get(&get_image_index(self.context, info, "").ok()??).copied()
    }

    /// Returns the subset of the files that `request` reads.
    fn select_files(&self, request: TextureRequest) -> Self {
        let files = request.key().0.into_iter().flatten().map(|image| (image, self.files[&image].clone())).collect();
        Self { context: self.context, canonical_indices: BTreeMap::new(), files }
    }

    /// Returns the size, channel count and color space of each texture that `request` produces.
    fn describe_outputs(&self, request: TextureRequest) -> Vec<(ImageHeader, ColorSpace)> {
        match request {
            TextureRequest::Direct(image, color_space) => vec![(self.files[&image].header, color_space)],
            TextureRequest::SpecGloss(images, _) => {
                let sizes = images.into_iter().flatten().map(|image| self.files[&image].header.size);
                let size = sizes.fold([1, 1], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);
                vec![
                    (ImageHeader { size, channel_count: 4 }, ColorSpace::Srgb),
                    (ImageHeader { size, channel_count: 3 }, ColorSpace::Linear),
                ]
            }
        }
    }

    fn estimate_memory(&self, request: TextureRequest) -> u64 {
        let outputs = self.describe_outputs(request).into_iter();
        outputs
            .map(|(header, color_space)| {
                self.context.resolver.texture_cache.estimate_memory(header.size, header.channel_count, color_space)
            })
            .sum()
    }

    fn build_textures(&self, request: TextureRequest, uses_alpha: bool) -> Result<Vec<Arc<Texture>>> {
        let locate_error = |image, error| locate_image_error(&self.context.get_entry(image), error);
        let decode = |image: usize| DecodedImage::decode(&self.files[&image].bytes);
        let cache = self.context.resolver.texture_cache;
        match request {
            TextureRequest::Direct(image, color_space) => {
                let alpha_usage = if uses_alpha { AlphaUsage::Keep } else { AlphaUsage::Discard };
                let baked = cache.get_or_decode(self.files[&image].id, color_space, alpha_usage, || decode(image));
                Ok(vec![baked.map_err(|error| locate_error(image, error))?.texture])
            }
            TextureRequest::SpecGloss(images @ [diffuse, specular], params) => {
                let ids = images.map(|image| Some(self.files[&image?].id));
                cache.get_or_bake_spec_gloss(ids, params.to_bits(), uses_alpha, || {
                    let decode = |image| decode(image).map_err(|error| locate_error(image, error));
                    let inputs = rayon::join(|| diffuse.map(decode).transpose(), || specular.map(decode).transpose());
                    let outputs = self.describe_outputs(request);
                    let baked = params.bake(outputs[0].0.size, inputs.0?.as_ref(), inputs.1?.as_ref());
                    let textures = baked
                        .into_iter()
                        .zip(outputs)
                        .map(|(image, (_, color_space))| build_texture(image, color_space, uses_alpha).map(Arc::new));
                    textures
                        .collect::<Result<_>>()
                        .map_err(|error| locate_error(diffuse.or(specular).unwrap_or_default(), error))
                })
            }
        }
    }
}

/// Reads an image file and its header. The inner error is a warning that the file is unavailable.
fn read_image_file<'a>(context: &'a Context, image: &Entry<Image>) -> Result<Result<ImageFile<'a>>> {
    let bytes: Cow<[u8]> = match (&image.uri, image.buffer_view) {
        (Some(uri), _) => match context.read_uri(uri) {
            Ok(bytes) => bytes,
            Err(UriError::Unavailable(error)) => {
                return Ok(Err(warn_skipped_file(error).at(image)));
            }
            Err(UriError::Fatal(error)) => return Err(error.at(image)),
        },
        (None, Some(view)) => context.read_view(&context.get(view, image)?)?.into(),
        (None, None) => return Err(Error::invalid_data("the image has neither a uri nor a bufferView").at(image)),
    };
    let header = ImageHeader::read(&bytes).map_err(|error| locate_image_error(image, error))?;
    Ok(Ok(ImageFile { id: context.resolver.texture_cache.identify_image(&bytes), bytes: Arc::new(bytes), header }))
}

/// Sets the location of `error` to `image`, and adds the file name if the image has one.
fn locate_image_error(image: &Entry<Image>, error: Error) -> Error {
    match &image.uri {
        Some(name) if strip_data_scheme(name).is_none() => error.with_context(name).at(image),
        _ => error.at(image),
    }
}

/// The distinct texture requests, each with whether any material uses its alpha channel.
#[derive(Default)]
pub struct TextureRequests(BTreeMap<RequestKey, (TextureRequest, bool)>);

/// The textures that each request produced.
pub struct BuiltTextures(BTreeMap<RequestKey, Vec<Arc<Texture>>>);

type RequestKey = ([Option<usize>; 2], Option<ColorSpace>, [u32; 8]);

impl TextureRequests {
    pub fn add(&mut self, request: TextureRequest, uses_alpha: bool) {
        self.0.entry(request.key()).or_insert((request, false)).1 |= uses_alpha;
    }

    /// Returns an upper bound on the memory of the textures, in bytes.
    pub fn estimate_memory(&self, images: &EncodedImages) -> u64 {
        self.0.values().map(|&(request, _)| images.estimate_memory(request)).sum()
    }

    pub fn build_textures(self, images: EncodedImages) -> Result<BuiltTextures> {
        let mut requests = Vec::from_iter(self.0.into_values());
        // The largest textures start first, so that no thread is still building one after the others have finished.
        // Those of equal size keep the order in which their files were read, so that the freed files are contiguous.
        requests.sort_by_cached_key(|&(request, _)| {
            let pixel_counts =
                images.describe_outputs(request).into_iter().map(|(header, _)| header.size[0] * header.size[1]);
            std::cmp::Reverse(pixel_counts.sum::<u32>())
        });
        // Each task owns its files, so that a file is freed as soon as its last texture is built.
        let create_task =
            |&(request, uses_alpha)| (request, uses_alpha, Mutex::new(Some(images.select_files(request))));
        let tasks = Vec::from_iter(requests.iter().map(create_task));
        drop(images);
        let textures = map_in_parallel(&tasks, |(request, uses_alpha, images)| {
            let images = lock(images).take().expect("each task runs once");
            images.build_textures(*request, *uses_alpha)
        })?;
        Ok(BuiltTextures(requests.iter().map(|(request, _)| request.key()).zip(textures).collect()))
    }
}

impl BuiltTextures {
    /// Returns the textures of a request that was passed to [`TextureRequests::add`].
    pub fn get(&self, request: TextureRequest) -> &[Arc<Texture>] {
        &self.0[&request.key()]
    }
}
