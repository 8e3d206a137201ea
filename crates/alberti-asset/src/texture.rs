//! The sampler-ready form of an image: linear values, with mipmaps and a wrapped border.
//!
//! An sRGB mip chain takes 2.7 times the memory of its 8-bit source pixels, and a distant surface samples only its coarse
//! levels. A large texture therefore keeps the pixels, and defers its finest levels until a sampler requests one.

mod archive;

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::{LazyLock, Mutex, OnceLock};

use alberti_core::archive::Archive;
use alberti_core::huge_pages;
use alberti_core::math::{Vec3, linear_from_srgb};
use alberti_core::parallel::lock;

use crate::TextureError;
use crate::alpha_coverage::AlphaCutoffTable;
use crate::mipmaps::{MipLayout, build_levels, fill_level};

/// The color space of a texture's source pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Archive)]
pub enum ColorSpace {
    /// sRGB color, which is decoded to linear before filtering.
    Srgb,
    /// Non-color data, which is filtered without decoding.
    Linear,
}

/// An image with its mip chain.
///
/// sRGB color is stored as 15-bit linear values, which round-trip every 8-bit sRGB value. Linear data keeps its 8 bits.
/// Each level has a one-texel border copied from its opposite edge, so that any bilinear footprint takes two loads.
pub struct Texture {
    /// The layout of the mip chain in [`Texture::get_mip_chain`].
    #[doc(hidden)]
    pub layout: MipLayout,
    color_space: ColorSpace,
    channel_count: usize,
    alpha_range: [u8; 2],
    alpha_cutoffs: OnceLock<AlphaCutoffTable>,
    /// The whole mip chain, unless it is still deferred. It is stored as 16-bit words in both color spaces, for
    /// alignment.
    chain: OnceLock<Vec<u16>>,
    /// The prefix of the chain without the deferred levels. It is empty if none were deferred.
    coarse_chain: Vec<u16>,
    /// The source pixels, until `chain` is built.
    deferred_pixels: Mutex<Vec<u8>>,
}

/// The number of finest levels that a large sRGB texture defers. They are 15/16 of the chain.
const DEFERRED_LEVEL_COUNT: u32 = 2;
/// The least texel count at which levels are deferred. A smaller texture saves little, and usually needs every level.
const MIN_DEFERRED_TEXEL_COUNT: u64 = 1 << 20;
/// The padding after a chain, which lets the sampler load 16 bytes from any texel.
const CHAIN_PADDING_BYTES: usize = 16;

/// The stored value of 1.0 in an sRGB texture: the largest operand of a signed 16-bit multiplication.
const UNORM15_MAX: u16 = i16::MAX as u16;

static UNORM15_FROM_SRGB: LazyLock<[u16; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| to_unorm15(linear_from_srgb(code as f32 / 255.0))));
static UNORM15_FROM_UNORM8: LazyLock<[u16; 256]> =
    LazyLock::new(|| std::array::from_fn(|code| to_unorm15(code as f32 / 255.0)));

fn to_unorm15(value: f32) -> u16 {
    (value * f32::from(UNORM15_MAX) + 0.5) as u16
}

impl Texture {
    /// The maximum width and height, in texels.
    pub const MAX_DIMENSION: u32 = 16384;

    /// Builds a texture from row-major 8-bit `pixels`, top row first. `channel_count` is 1 for gray, 2 for gray and
    /// alpha, 3 for RGB or 4 for RGBA.
    pub fn new(
        size: [u32; 2],
        channel_count: usize,
        pixels: &[u8],
        color_space: ColorSpace,
    ) -> Result<Self, TextureError> {
        Self::validate_size(size, channel_count, pixels.len())?;
        let mut texture = Self::without_levels(size, channel_count, color_space);
        texture.update_alpha_range(pixels);
        texture.chain = texture.build_chain(pixels, 0).into();
        Ok(texture)
    }

    /// Like [`Texture::new`], but a large sRGB texture keeps `pixels` and builds its two finest levels on first use.
    #[doc(hidden)]
    pub fn new_deferred(
        size: [u32; 2],
        channel_count: usize,
        mut pixels: Vec<u8>,
        color_space: ColorSpace,
    ) -> Result<Self, TextureError> {
        if !defers_levels(size, color_space) {
            return Self::new(size, channel_count, &pixels, color_space);
        }
        Self::validate_size(size, channel_count, pixels.len())?;
        pixels.shrink_to_fit();
        let mut texture = Self::without_levels(size, channel_count, color_space);
        texture.update_alpha_range(&pixels);
        texture.coarse_chain = texture.build_chain(&pixels, DEFERRED_LEVEL_COUNT);
        texture.deferred_pixels = pixels.into();
        Ok(texture)
    }

    /// Overwrites level 0 with `pixels` of the same size and format. Other levels are not updated. It does not allocate,
    /// unless level 0 is still deferred.
    #[doc(hidden)]
    pub fn update_base_level(&mut self, pixels: &[u8]) {
        self.get_or_build_chain();
        let mut chain = self.chain.take().expect("the chain is built");
        self.fill_levels(&mut chain, pixels, 0..=0);
        self.chain = chain.into();
        self.update_alpha_range(pixels);
        self.alpha_cutoffs.take();
    }

    /// Validates the size and `channel_count`, and that `value_count` matches them.
    pub fn validate_size(
        size @ [width, height]: [u32; 2],
        channel_count: usize,
        value_count: usize,
    ) -> Result<(), TextureError> {
        if !size.iter().all(|dimension| (1..=Self::MAX_DIMENSION).contains(dimension)) {
            let limit = Self::MAX_DIMENSION;
            return Err(TextureError(format!(
                "texture width and height must be in [1, {limit}], got {width}x{height}"
            )));
        }
        if !(1..=4).contains(&channel_count) {
            return Err(TextureError(format!("the channel count must be in [1, 4], got {channel_count}")));
        }
        let expected_count = width as usize * height as usize * channel_count;
        if value_count != expected_count {
            return Err(TextureError(format!(
                "{width}x{height} pixels of {channel_count} channels require {expected_count} values, got {value_count}"
            )));
        }
        Ok(())
    }

    fn without_levels(size: [u32; 2], channel_count: usize, color_space: ColorSpace) -> Self {
        Self {
            layout: MipLayout::new(size),
            color_space,
            channel_count,
            alpha_range: [u8::MAX; 2],
            alpha_cutoffs: OnceLock::new(),
            chain: OnceLock::new(),
            coarse_chain: Vec::new(),
            deferred_pixels: Mutex::default(),
        }
    }

    /// Builds a 15-bit RGB texture whose first `level_count` levels come from `get_texel(level, row_major_index)`, in
    /// [0, 1]. The remaining levels are black.
    pub(crate) fn from_levels(size: [u32; 2], level_count: usize, get_texel: impl Fn(usize, usize) -> Vec3) -> Self {
        let texture = Self::without_levels(size, 3, ColorSpace::Srgb);
        let mut chain = texture.allocate_chain(0);
        let (layout, texels) = (texture.layout, chain.as_chunks_mut::<3>().0);
        for level in 0..level_count {
            fill_level(&mut texels[layout.level_offset(level as u32)..], layout.level_size(level as u32), |y, row| {
                for (index, texel) in (y * row.len()..).zip(row) {
                    *texel = get_texel(level, index).to_array().map(to_unorm15);
                }
            });
        }
        Self { chain: chain.into(), ..texture }
    }

    /// The memory in bytes that a texture of this size and format requires once all of its levels are built.
    #[doc(hidden)]
    pub fn required_bytes(size: [u32; 2], channel_count: usize, color_space: ColorSpace) -> usize {
        let texture = Self::without_levels(size, channel_count, color_space);
        let coarse_bytes = defers_levels(size, color_space).then(|| texture.count_chain_bytes(DEFERRED_LEVEL_COUNT));
        texture.count_chain_bytes(0) + coarse_bytes.unwrap_or(0)
    }

    /// Width and height in texels.
    pub fn size(&self) -> [u32; 2] {
        self.layout.size
    }

    /// Whether it has an alpha channel. Without one, alpha is 1.
    pub fn has_alpha(&self) -> bool {
        self.channel_count.is_multiple_of(2)
    }

    /// The least and the greatest alpha of any texel, in [0, 1].
    pub fn alpha_range(&self) -> [f32; 2] {
        self.alpha_range.map(|alpha| f32::from(alpha) / 255.0)
    }

    /// Returns the cutoffs that preserve alpha test coverage in each mipmap level, and builds them on first use. The
    /// texture must have alpha.
    #[doc(hidden)]
    pub fn get_or_build_alpha_cutoffs(&self) -> &AlphaCutoffTable {
        self.alpha_cutoffs.get_or_init(|| {
            let alpha_chain = self.build_deferred_alpha_chain();
            AlphaCutoffTable::new(self.layout, &|texel_index| {
                let index = (texel_index + 1) * self.channel_count - 1;
                let value = match (&alpha_chain, self.color_space) {
                    (Some(alpha_chain), _) => alpha_chain[texel_index][0],
                    (None, ColorSpace::Srgb) => self.get_or_build_chain()[index],
                    (None, ColorSpace::Linear) => self.get_mip_chain(0)[index].into(),
                };
                f32::from(value) / self.max_channel_value()
            })
        })
    }

    /// Returns a mip chain of the alpha channel alone, if the finest levels are still deferred.
    fn build_deferred_alpha_chain(&self) -> Option<Vec<[u16; 1]>> {
        let (pixels, table) = (lock(&self.deferred_pixels), &*UNORM15_FROM_UNORM8);
        (!pixels.is_empty()).then(|| {
            let mut chain = huge_pages::zeroed(self.layout.texel_count());
            build_levels(self.layout, 0..=self.layout.last_level, &mut chain, &|y, row| {
                let pixels = pixels[y * row.len() * self.channel_count..].chunks_exact(self.channel_count);
                for (texel, pixel) in row.iter_mut().zip(pixels) {
                    *texel = [table[usize::from(pixel[self.channel_count - 1])]];
                }
            });
            chain
        })
    }

    /// Returns a prefix of the raw mip chain that holds at least `finest_level`, all coarser levels and 16 bytes of
    /// padding. The first request for a deferred level builds the whole chain, and concurrent requests wait for it.
    #[doc(hidden)]
    #[inline]
    pub fn get_mip_chain(&self, finest_level: u32) -> &[u8] {
        bytemuck::cast_slice(match self.chain.get() {
            Some(chain) => chain,
            None if finest_level >= DEFERRED_LEVEL_COUNT => &self.coarse_chain,
            None => self.get_or_build_chain(),
        })
    }

    /// Returns the whole chain. Building it must not use rayon, whose workers may be blocked waiting for the result.
    #[inline(never)]
    fn get_or_build_chain(&self) -> &Vec<u16> {
        self.chain.get_or_init(|| self.build_chain(&std::mem::take(&mut *lock(&self.deferred_pixels)), 0))
    }

    /// The number of channels per texel, in [1, 4].
    #[doc(hidden)]
    pub fn channel_count(&self) -> usize {
        self.channel_count
    }

    /// The size of one stored channel: 2 bytes for sRGB and 1 for linear data.
    #[doc(hidden)]
    pub fn bytes_per_channel(&self) -> usize {
        self.color_space.bytes_per_channel()
    }

    /// The stored value that represents 1.0.
    #[doc(hidden)]
    pub fn max_channel_value(&self) -> f32 {
        if self.color_space == ColorSpace::Srgb { UNORM15_MAX.into() } else { u8::MAX.into() }
    }

    /// The byte shuffle that converts two adjacent texels to the 16-bit values `R0 R1 G0 G1 B0 B1 A0 A1`. An index of
    /// 128 selects zero.
    #[doc(hidden)]
    pub fn texel_pair_shuffle(&self) -> [u8; 16] {
        let source_channels = if self.channel_count < 3 { [0, 0, 0, 1] } else { [0, 1, 2, 3] };
        let channel_size = self.color_space.bytes_per_channel();
        std::array::from_fn(|index| {
            let (channel, texel, byte) = (source_channels[index / 4], index / 2 % 2, index % 2);
            let is_stored = channel < self.channel_count && byte < channel_size;
            if is_stored { ((texel * self.channel_count + channel) * channel_size + byte) as u8 } else { 128 }
        })
    }

    /// The size of the prefix of the chain that ends with `finest_level`, with its padding.
    fn count_chain_bytes(&self, finest_level: u32) -> usize {
        self.layout.prefix_texel_count(finest_level) * self.channel_count * self.bytes_per_channel()
            + CHAIN_PADDING_BYTES
    }

    fn allocate_chain(&self, finest_level: u32) -> Vec<u16> {
        huge_pages::zeroed(self.count_chain_bytes(finest_level).div_ceil(2))
    }

    /// Builds `finest_level` and all coarser levels from the source `pixels`.
    fn build_chain(&self, pixels: &[u8], finest_level: u32) -> Vec<u16> {
        let mut chain = self.allocate_chain(finest_level);
        self.fill_levels(&mut chain, pixels, finest_level..=self.layout.last_level);
        chain
    }

    fn update_alpha_range(&mut self, pixels: &[u8]) {
        fn compute_range<const N: usize>(pixels: &[[u8; N]]) -> [u8; 2] {
            pixels.iter().fold([u8::MAX, 0], |[min, max], pixel| [min.min(pixel[N - 1]), max.max(pixel[N - 1])])
        }
        match self.channel_count {
            2 => self.alpha_range = compute_range::<2>(pixels.as_chunks().0),
            4 => self.alpha_range = compute_range::<4>(pixels.as_chunks().0),
            _ => {}
        }
    }

    fn fill_levels(&self, chain: &mut [u16], pixels: &[u8], levels: RangeInclusive<u32>) {
        match self.channel_count {
            1 => self.fill_channels::<1>(chain, pixels, levels),
            2 => self.fill_channels::<2>(chain, pixels, levels),
            3 => self.fill_channels::<3>(chain, pixels, levels),
            _ => self.fill_channels::<4>(chain, pixels, levels),
        }
    }

    fn fill_channels<const N: usize>(&self, chain: &mut [u16], pixels: &[u8], levels: RangeInclusive<u32>) {
        let (pixels, width) = (pixels.as_chunks::<N>().0, self.layout.size[0] as usize);
        let get_row = |y: usize| &pixels[y * width..][..width];
        match self.color_space {
            ColorSpace::Srgb => {
                let mut tables = [&*UNORM15_FROM_SRGB; N];
                if self.has_alpha() {
                    tables[N - 1] = &UNORM15_FROM_UNORM8;
                }
                build_levels(self.layout, levels, chain.as_chunks_mut::<N>().0, &move |y, row| {
                    for (texel, pixel) in row.iter_mut().zip(get_row(y)) {
                        for channel in 0..N {
                            texel[channel] = tables[channel][usize::from(pixel[channel])];
                        }
                    }
                });
            }
            ColorSpace::Linear => {
                let bytes: &mut [u8] = bytemuck::cast_slice_mut(chain);
                build_levels(self.layout, levels, bytes.as_chunks_mut().0, &|y, row| row.copy_from_slice(get_row(y)));
            }
        }
    }
}

/// Whether [`Texture::new_deferred`] defers the finest levels. A linear chain is only a third larger than its pixels.
fn defers_levels([width, height]: [u32; 2], color_space: ColorSpace) -> bool {
    color_space == ColorSpace::Srgb && u64::from(width) * u64::from(height) >= MIN_DEFERRED_TEXEL_COUNT
}

impl fmt::Debug for Texture {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Texture({:?}, {} channels, {:?})", self.size(), self.channel_count, self.color_space)
    }
}

impl ColorSpace {
    fn bytes_per_channel(self) -> usize {
        if self == Self::Srgb { 2 } else { 1 }
    }
}
