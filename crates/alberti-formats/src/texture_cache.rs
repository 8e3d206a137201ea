//! Shares textures among the models and materials of a scene.
//!
//! An image is identified by a hash of its encoded bytes, so copies of one file, and images that are embedded in
//! several models, are shared too. Each texture has its own mutex: the first thread that needs it builds it, and the
//! others wait. The code under that mutex must not use rayon, which could steal a job that blocks on the same mutex.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use foldhash::quality::RandomState;

use crate::obj::detect_alpha_mode;
use crate::texture::{build_texture, has_transparency};
use alberti_asset::{AlphaMode, ColorSpace, Texture};
use alberti_core::Result;
use alberti_core::parallel::lock;
use alberti_image::decode::DecodedImage;

/// The textures that have been built so far. Shared by all threads.
#[derive(Default)]
pub struct TextureCache {
    /// If set, this replaces every texture, and no image is decoded.
    placeholder: Option<BakedTexture>,
    hasher: RandomState,
    direct_textures: SlotMap<(ImageId, ColorSpace), Vec<DirectTexture>>,
    mtl_textures: SlotMap<([Option<ImageId>; 2], u8), Option<BakedTexture>>,
    spec_gloss_textures: SlotMap<SpecGlossKey, Vec<Arc<Texture>>>,
}

/// The images and the factors of a specular-glossiness material, and whether it uses alpha.
type SpecGlossKey = ([Option<ImageId>; 2], [u32; 8], bool);

/// The length and the hash of an encoded image.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ImageId(usize, u64);

/// A texture, and the alpha mode that the alpha channel of its image requires.
#[derive(Clone)]
pub(crate) struct BakedTexture {
    pub texture: Arc<Texture>,
    pub alpha_mode: AlphaMode,
}

/// Whether a texture keeps the alpha channel of its image.
#[derive(Clone, Copy)]
pub(crate) enum AlphaUsage {
    Discard,
    Keep,
    /// Keeps it unless [`detect_alpha_mode`] returns `Opaque`.
    Detect,
}

/// A texture that is built from one unmodified image.
struct DirectTexture {
    baked: BakedTexture,
    /// Whether the alpha channel was kept. `None` if every pixel is opaque, so that the texture serves both usages.
    keeps_alpha: Option<bool>,
}

/// A map whose values are locked individually.
struct SlotMap<K, V>(Mutex<BTreeMap<K, Arc<Mutex<V>>>>);

impl TextureCache {
    /// Creates a cache that decodes no image, and returns one white texel for every texture. The loaders still read
    /// each image file and validate its header.
    pub fn without_decoding() -> Self {
        let texture = Texture::new([1, 1], 1, &[u8::MAX], ColorSpace::Linear).expect("one texel is a valid texture");
        let placeholder = BakedTexture { texture: Arc::new(texture), alpha_mode: AlphaMode::Opaque };
        Self { placeholder: Some(placeholder), ..Self::default() }
    }

    /// Whether images are decoded, rather than replaced with a placeholder.
    pub fn decodes_images(&self) -> bool {
        self.placeholder.is_none()
    }

    /// Returns the memory that a texture needs at most, in bytes.
    pub(crate) fn estimate_memory(&self, size: [u32; 2], channel_count: usize, color_space: ColorSpace) -> u64 {
        if self.decodes_images() { Texture::required_bytes(size, channel_count, color_space) as u64 } else { 0 }
    }

    pub(crate) fn identify_image(&self, bytes: &[u8]) -> ImageId {
        ImageId(bytes.len(), self.hasher.hash_one(bytes))
    }

    /// Returns the texture of the unmodified image `id`. Calls `decode` if it is not cached.
    pub(crate) fn get_or_decode(
        &self,
        id: ImageId,
        color_space: ColorSpace,
        alpha_usage: AlphaUsage,
        decode: impl FnOnce() -> Result<DecodedImage>,
    ) -> Result<BakedTexture> {
        if let Some(placeholder) = &self.placeholder {
            return Ok(placeholder.clone());
        }
        let slot = self.direct_textures.get_slot((id, color_space));
        let mut variants = lock(&slot);
        let is_match = |variant: &&DirectTexture| {
            variant
                .keeps_alpha
                .is_none_or(|keeps_alpha| keeps_alpha == alpha_usage.keeps_alpha(variant.baked.alpha_mode))
        };
        if let Some(variant) = variants.iter().find(is_match) {
            return Ok(variant.baked.clone());
        }
        let image = decode()?;
        let is_opaque = !has_transparency(&image);
        let alpha_mode = if is_opaque { AlphaMode::Opaque } else { detect_alpha_mode(&image) };
        let keeps_alpha = (!is_opaque).then(|| alpha_usage.keeps_alpha(alpha_mode));
        let texture = Arc::new(build_texture(image, color_space, keeps_alpha == Some(true))?);
        let baked = BakedTexture { texture, alpha_mode };
        variants.push(DirectTexture { baked: baked.clone(), keeps_alpha });
        Ok(baked)
    }

    /// Returns the texture that the MTL conversion `conversion_id` produces from `images`. Calls `bake` if it is not
    /// cached.
    pub(crate) fn get_or_bake_mtl(
        &self,
        images: [Option<ImageId>; 2],
        conversion_id: u8,
        bake: impl FnOnce() -> Result<BakedTexture>,
    ) -> Result<BakedTexture> {
        if let Some(placeholder) = &self.placeholder {
            return Ok(placeholder.clone());
        }
        let slot = self.mtl_textures.get_slot((images, conversion_id));
        let mut cached = lock(&slot);
        let baked = cached.clone().map_or_else(bake, Ok)?;
        Ok(cached.insert(baked).clone())
    }

    /// Returns the two textures that are converted from a diffuse and a specular-glossiness image with the factors
    /// `factor_bits`. Calls `bake` if they are not cached.
    ///
    /// `bake` uses rayon, so it runs outside the mutex. If concurrent calls duplicate it, the first result is kept.
    pub(crate) fn get_or_bake_spec_gloss(
        &self,
        images: [Option<ImageId>; 2],
        factor_bits: [u32; 8],
        uses_alpha: bool,
        bake: impl FnOnce() -> Result<Vec<Arc<Texture>>>,
    ) -> Result<Vec<Arc<Texture>>> {
        if let Some(placeholder) = &self.placeholder {
            return Ok(vec![placeholder.texture.clone(); 2]);
        }
        let slot = self.spec_gloss_textures.get_slot((images, factor_bits, uses_alpha));
        let is_cached = !lock(&slot).is_empty();
        let textures = if is_cached { Vec::new() } else { bake()? };
        let mut cached = lock(&slot);
        if cached.is_empty() {
            *cached = textures;
        }
        Ok(cached.clone())
    }
}

impl AlphaUsage {
    fn keeps_alpha(self, detected_mode: AlphaMode) -> bool {
        match self {
            Self::Discard => false,
            Self::Keep => true,
            Self::Detect => detected_mode != AlphaMode::Opaque,
        }
    }
}

impl<K, V> Default for SlotMap<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Default> SlotMap<K, V> {
    fn get_slot(&self, key: K) -> Arc<Mutex<V>> {
        lock(&self.0).entry(key).or_default().clone()
    }
}
