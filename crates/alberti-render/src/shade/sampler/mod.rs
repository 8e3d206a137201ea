//! Texture sampling: trilinear and anisotropic filtering in linear color.
//!
//! `coordinates` selects the mipmap level and the taps of each pixel, and `block_lod` those of whole blocks. For one tap
//! of a batch, `footprint` then locates the texels, and `trilinear` filters them.

mod block_lod;
mod coordinates;
mod footprint;
mod trilinear;

use super::batch::Batch;
use super::material::Texels;
use crate::heap::HeapBuffer;
use crate::lattice::Lattices;
use crate::varyings::{MAX_PACKETS, Varyings};
use alberti_asset::{FilterMode, Texture, TextureBinding, WrapMode};
use alberti_core::math::{Vec2, Vec4};
use alberti_core::simd::*;
use block_lod::BlockLods;
use coordinates::{AnisotropicTaps, LodSelector, SampleCoordinates};
use footprint::{Footprint, LevelTable};
pub use trilinear::TexelFilter;

/// Fixed-point 1. The weights of a pixel's texels sum to exactly this, so a constant color is reproduced exactly.
const WEIGHT_ONE: i32 = 1 << 14;

/// A texture, and a bit mask of the packets that sample it.
type TextureRequest<'a> = Option<(&'a Texture, u32)>;

/// The texture coordinates of a batch.
#[derive(Clone, Copy)]
pub struct TexturePackets<'a> {
    pub batch: &'a Batch,
    pub varyings: &'a [Varyings; MAX_PACKETS],
    /// The source of the derivatives, for the packets that have one.
    pub lattices: &'a Lattices,
    /// Bit mask of the packets with a lattice whose texels the caller fetches, if they have one tap.
    pub deferred_mask: u32,
}

/// The wrap modes and filters within one mipmap level.
#[derive(Clone, Copy, PartialEq)]
struct SamplerSettings {
    wrap: [WrapMode; 2],
    mag_filter: FilterMode,
    min_filter: FilterMode,
}

impl SamplerSettings {
    const LINEAR_REPEAT: Self =
        Self { wrap: [WrapMode::Repeat; 2], mag_filter: FilterMode::Linear, min_filter: FilterMode::Linear };

    fn new(map: &TextureBinding) -> Self {
        Self { wrap: map.wrap, mag_filter: map.mag_filter, min_filter: map.min_filter }
    }

    /// Returns `None` for [`SamplerSettings::LINEAR_REPEAT`], which needs no adjustment of positions.
    fn unless_default(self) -> Option<Self> {
        (self != Self::LINEAR_REPEAT).then_some(self)
    }
}

/// Returns whether two bindings have the same footprints for the same texture coordinates.
fn share_footprints(a: &TextureBinding, b: &TextureBinding) -> bool {
    let key = |map: &TextureBinding| {
        (
            map.texture.size(),
            map.texture.channel_count(),
            map.wrap,
            map.mag_filter,
            map.min_filter,
            map.mipmap_filter,
            map.texture_from_uv,
        )
    };
    std::ptr::eq(a, b) || key(a) == key(b)
}

/// The texture coordinates and footprints of a batch. Textures with the same layout and sampler settings share them.
#[derive(Default)]
pub struct SamplerState {
    /// The most taps per pixel in [`SamplerState::sample_maps`].
    pub max_anisotropy: u32,
    packet_coordinates: [SampleCoordinates; MAX_PACKETS],
    block_lods: HeapBuffer<BlockLods>,
    /// Bit mask of the packets whose pixels share a level of detail, which is in `block_lods`.
    uniform_mask: u32,
    levels: LevelTable,
    /// The finest mipmap level that any packet reads.
    finest_level: u32,
    /// For the finer and the coarser level.
    footprints: [[Footprint; 2]; MAX_PACKETS],
    /// For each packet, a bit mask of the pixels in which the texture is minified.
    minified: [u16; MAX_PACKETS],
    /// Bit mask of the packets in which the coarser level has a nonzero weight.
    two_level_mask: u32,
    /// Valid for the packets in `anisotropic_mask`.
    taps: HeapBuffer<[AnisotropicTaps; MAX_PACKETS]>,
    /// Bit mask of the packets in which some pixel has more than one tap.
    anisotropic_mask: u32,
}

impl SamplerState {
    /// Samples each of `maps` with its set of texture coordinates, for the packets in its element of `requested_masks`.
    /// Returns the index in `texels` of each result. The first map always uses index 0, and is multiplied by `factor`.
    pub fn sample_maps<S: Simd, const N: usize>(
        &mut self,
        simd: S,
        maps: &[Option<(&TextureBinding, usize)>; N],
        requested_masks: [u32; N],
        factor: Vec4,
        packets: TexturePackets,
        texels: &mut [HeapBuffer<Texels>; N],
    ) -> [Option<usize>; N] {
        let mut texel_indices = [None; N];
        for (first, map) in maps.iter().enumerate() {
            let Some((map, uv_set)) = map.filter(|_| texel_indices[first].is_none()) else { continue };
            // The distinct textures of the maps that share footprints with this one.
            let (mut requests, mut packet_mask): ([TextureRequest; N], _) = ([None; N], 0);
            for (index, other) in maps.iter().enumerate().skip(first) {
                if let Some((other, _)) =
                    other.filter(|&(other, other_uv_set)| other_uv_set == uv_set && share_footprints(map, other))
                {
                    let is_same = |&source: &usize| {
                        requests[source].is_some_and(|(texture, _)| std::ptr::eq(texture, &*other.texture))
                    };
                    let source = (1..index).find(is_same).unwrap_or(index);
                    requests[source].get_or_insert((&other.texture, 0)).1 |= requested_masks[index];
                    (texel_indices[index], packet_mask) = (Some(source), packet_mask | requested_masks[index]);
                }
            }
            self.sample_requests(simd, (map, uv_set), packets, (&requests, packet_mask), factor, texels);
        }
        texel_indices
    }

    /// A bit mask of the packets that took more than one tap of the last texture.
    pub fn anisotropic_mask(&self) -> u32 {
        self.anisotropic_mask
    }

    /// Prepares to select levels of `texture`, once for each block of the packets in `uniform_mask`.
    fn begin_texture<S: Simd>(&mut self, simd: S, texture: &Texture, uniform_mask: u32) {
        (self.uniform_mask, self.two_level_mask, self.anisotropic_mask) = (uniform_mask, 0, 0);
        self.finest_level = texture.layout.last_level;
        let levels = &mut self.levels;
        kernel!(simd, { levels.update(simd, texture) });
    }

    /// Samples `requests`, which share the footprints of `map`, for the packets in `packet_mask`.
    fn sample_requests<S: Simd>(
        &mut self,
        simd: S,
        map @ (binding, _): (&TextureBinding, usize),
        packets: TexturePackets,
        (requests, mut packet_mask): (&[TextureRequest], u32),
        factor: Vec4,
        texels: &mut [HeapBuffer<Texels>],
    ) {
        let (uniform_mask, settings) = (packets.lattices.packet_mask, SamplerSettings::new(binding));
        self.begin_texture(simd, &binding.texture, uniform_mask);
        if packet_mask & uniform_mask != 0 {
            self.select_block_lods(simd, map, packets);
        }
        if packet_mask & !uniform_mask != 0 {
            let selector = LodSelector::new(binding, self.max_anisotropy);
            self.compute_coordinates(simd, map, selector, (packets.varyings, packet_mask & !uniform_mask));
        }
        let mut tap_index = 0;
        while packet_mask != 0 {
            let mut next_mask = 0;
            if let per_pixel_mask @ 1.. = packet_mask & !uniform_mask {
                next_mask = match tap_index {
                    0 => per_pixel_mask & self.anisotropic_mask,
                    _ => self.move_to_tap(simd, binding.wrap, tap_index, per_pixel_mask),
                };
                self.compute_pixel_footprints(simd, &binding.texture, settings, per_pixel_mask);
            }
            if packet_mask & uniform_mask != 0 {
                next_mask |= self.compute_block_footprints(simd, map, packets, tap_index, packet_mask & uniform_mask);
            }
            for (index, (request, texels)) in requests.iter().zip(&mut *texels).enumerate() {
                if let Some((texture, requested_mask)) = *request {
                    let factor = if index == 0 { factor } else { Vec4::ONE };
                    let packet_mask = packet_mask & (self.anisotropic_mask | !packets.deferred_mask);
                    self.fetch_tap(simd, texture, factor, (requested_mask & packet_mask, tap_index > 0), texels);
                }
            }
            (tap_index, packet_mask) = (tap_index + 1, next_mask);
        }
    }

    /// Samples `map` with one tap at the center of each pixel. `forces_linear` overrides its nearest-neighbor filters.
    pub fn sample_centers<S: Simd>(
        &mut self,
        simd: S,
        (map, uv_set): (&TextureBinding, usize),
        varyings: &[Varyings],
        forces_linear: bool,
        texels: &mut Texels,
    ) {
        let settings = match forces_linear {
            true => SamplerSettings { wrap: map.wrap, ..SamplerSettings::LINEAR_REPEAT },
            false => SamplerSettings::new(map),
        };
        let packet_mask = low_bit_mask(varyings.len());
        self.begin_texture(simd, &map.texture, 0);
        self.compute_coordinates(simd, (map, uv_set), LodSelector::new(map, 1), (varyings, packet_mask));
        self.compute_pixel_footprints(simd, &map.texture, settings, packet_mask);
        self.fetch(simd, &map.texture, Vec4::ONE, packet_mask, texels);
    }

    /// After [`SamplerState::sample_centers`], samples the same levels at `offset` pixels from the centers.
    pub fn sample_at_offset<S: Simd>(
        &mut self,
        simd: S,
        (map, uv_set): (&TextureBinding, usize),
        varyings: &[Varyings],
        offset: Vec2,
        packet_mask: u32,
        texels: &mut Texels,
    ) {
        self.move_to_offset(simd, (map, uv_set), varyings, offset, packet_mask);
        self.compute_pixel_footprints(simd, &map.texture, SamplerSettings::new(map), packet_mask);
        self.fetch(simd, &map.texture, Vec4::ONE, packet_mask, texels);
    }

    /// Computes the footprints at the current coordinates, in the levels that the packets in `packet_mask` need.
    fn compute_pixel_footprints<S: Simd>(
        &mut self,
        simd: S,
        texture: &Texture,
        settings: SamplerSettings,
        packet_mask: u32,
    ) {
        self.compute_footprints::<S, 0>(simd, texture, settings, packet_mask);
        if self.two_level_mask & packet_mask != 0 {
            self.compute_footprints::<S, 1>(simd, texture, settings, self.two_level_mask & packet_mask);
        }
    }

    /// Sets the coordinates, in [0, 1], and the mipmap level of `packet`, before
    /// [`SamplerState::compute_equirectangular_footprints`].
    #[inline(always)]
    pub fn set_coordinates<S: Simd>(&mut self, packet: usize, [u, v]: [Floats<S>; 2], level: Floats<S>) {
        let (coordinates, lod) =
            (&mut self.packet_coordinates[packet % MAX_PACKETS], (level * WEIGHT_ONE as f32).to_ints());
        coordinates.uv[0].store(u.clamp_deterministic(0.0, 1.0));
        coordinates.uv[1].store(v.clamp_deterministic(0.0, 1.0));
        self.two_level_mask = self.two_level_mask & !(1 << packet) | u32::from(coordinates.set_lod(lod)) << packet;
    }

    /// Computes the footprints in a texture that repeats horizontally and is clamped vertically.
    pub fn compute_equirectangular_footprints<S: Simd>(&mut self, simd: S, texture: &Texture, packet_mask: u32) {
        let settings = SamplerSettings { wrap: [WrapMode::Repeat, WrapMode::Clamp], ..SamplerSettings::LINEAR_REPEAT };
        let two_level_mask = self.two_level_mask;
        self.begin_texture(simd, texture, 0);
        (self.two_level_mask, self.finest_level) = (two_level_mask, 0);
        self.compute_pixel_footprints(simd, texture, settings, packet_mask);
    }
}
