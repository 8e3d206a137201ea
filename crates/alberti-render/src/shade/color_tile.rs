//! The color buffer of a tile: its storage, the background behind it, and its output as sRGB or linear pixels.

use super::batch::{Batch, ColorEncoding};
use super::compositor::{BatchSpans, BlockSource, BlockState, Compositor, TileBuffers};
use super::layer_tile::LayerTile;
use super::tonemap::ToneMapper;
use crate::raster::{SampleLayer, VisibilityBuffer};
use crate::rgb::pack_channels;
use crate::settings::{OutputEncoding, Settings};
use crate::srgb::{UnencodedPixels, encode_pixels};
use crate::tiling::*;
use alberti_asset::Float4;
use alberti_core::math::{Color, Vec3};
use alberti_core::simd::*;

/// The accumulated linear color of each pixel of a tile.
pub struct ColorTile {
    colors: Box<[[SimdArray<f32>; 3]; BLOCK_COUNT]>,
    /// For each sample and block, the fraction of light that passes through the blended surfaces drawn so far.
    transmittance: Box<[[SimdArray<f32>; BLOCK_COUNT]; MAX_SAMPLES]>,
    states: [BlockState; BLOCK_COUNT],
    sample_count: usize,
    layers: LayerTile,
    tone_mapper: ToneMapper,
    /// Whether [`ColorTile::write_linear`] will be called.
    has_linear_output: bool,
}

impl Default for ColorTile {
    fn default() -> Self {
        Self {
            colors: bytemuck::zeroed_box(),
            transmittance: bytemuck::zeroed_box(),
            states: [BlockState::Empty; _],
            sample_count: 1,
            layers: LayerTile::default(),
            tone_mapper: ToneMapper::new(&Settings::default()),
            has_linear_output: false,
        }
    }
}

impl ColorTile {
    pub fn clear(&mut self, samples: SamplePattern, settings: &Settings, has_linear_output: bool) {
        (self.states, self.sample_count) = ([BlockState::Empty; _], samples.count());
        (self.tone_mapper, self.has_linear_output) = (ToneMapper::new(settings), has_linear_output);
        self.layers.clear();
    }

    /// Returns whether opaque surfaces must keep their radiance, instead of being tone-mapped as they are shaded.
    pub fn needs_radiance(&self) -> bool {
        self.has_linear_output || !self.layers.is_empty()
    }

    #[inline(always)]
    pub fn is_opaque(&self, block: usize) -> bool {
        self.states[block % BLOCK_COUNT] == BlockState::Opaque
    }

    /// Returns a bit mask of the blocks of `cell` that blended surfaces have made opaque.
    #[inline(always)]
    pub fn find_opaque_blocks(&self, cell: usize) -> u16 {
        let states = &self.states[cell % CELL_COUNT * LANES..][..LANES];
        // Few cells have one, and this test is a single vector comparison.
        if !states.iter().fold(false, |any, &state| any | (state == BlockState::Opaque)) {
            return 0;
        }
        (0..LANES).fold(0, |blocks, lane| blocks | u16::from(states[lane] == BlockState::Opaque) << lane)
    }

    /// Composites the spans of a shaded `batch` behind the blended surfaces drawn so far, except for the uniform blocks in
    /// the bit mask `excluded_packets`.
    pub fn accumulate<S: Simd>(&mut self, simd: S, batch: &Batch, excluded_packets: u32, is_blended: bool) {
        self.draw(simd, &BatchSpans { batch, excluded_packets }, batch.encoding, is_blended);
    }

    /// Composites the blocks of `source`, whose colors have `encoding`, behind the blended surfaces drawn so far.
    pub fn draw<S: Simd>(&mut self, simd: S, source: &impl BlockSource<S>, encoding: ColorEncoding, is_blended: bool) {
        match (self.sample_count, is_blended) {
            (1, false) => self.draw_encoded::<S, 1, false>(simd, source, encoding),
            (1, true) => self.draw_encoded::<S, 1, true>(simd, source, encoding),
            (_, false) => self.draw_encoded::<S, MAX_SAMPLES, false>(simd, source, encoding),
            (_, true) => self.draw_encoded::<S, MAX_SAMPLES, true>(simd, source, encoding),
        }
    }

    fn draw_encoded<S: Simd, const SAMPLES: usize, const BLENDED: bool>(
        &mut self,
        simd: S,
        source: &impl BlockSource<S>,
        encoding: ColorEncoding,
    ) {
        if encoding != ColorEncoding::Display {
            self.layers.allocate();
        }
        let Self { colors, transmittance, states, layers, tone_mapper, .. } = self;
        let buffers = TileBuffers { colors, transmittance, states, layers, tone_mapper: *tone_mapper };
        match encoding {
            ColorEncoding::Display => source.draw(simd, Compositor::<SAMPLES, BLENDED, false>(buffers)),
            _ => source.draw(simd, Compositor::<SAMPLES, BLENDED, true>(buffers)),
        }
    }

    /// Tone-maps the blended surfaces. It must be called after the last [`ColorTile::accumulate`].
    pub fn resolve_layers<S: Simd>(&mut self, simd: S) {
        if !self.layers.is_empty() {
            self.layers.resolve(simd, self.tone_mapper, &mut self.colors);
        }
    }

    /// Returns the fraction of the background that each pixel of a nonempty `block` shows.
    #[inline(always)]
    fn compute_background_weight<S: Simd>(&self, simd: S, block: usize, layers: &[SampleLayer]) -> Floats<S> {
        let mut weight = splat_f32(simd, 0.0);
        for (layer, transmittance) in layers.iter().zip(&*self.transmittance) {
            let transmittance = self.states[block].transmittance(simd, &transmittance[block]);
            weight += layer.find_covered(simd).select(splat_f32(simd, 0.0), transmittance);
        }
        weight *= (layers.len() as f32).recip();
        let Some(layer_block) = self.layers.get(block) else { return weight };
        // A reflection on glass hides the background, as it must for the color to stay within its alpha.
        let max_weight = -Vec3s::load(simd, &self.colors[block]).max_element() + 1.0;
        (weight + layer_block.background_weight.load(simd)).min_deterministic(max_weight)
    }

    /// Composites `background` behind `block`.
    #[inline(always)]
    fn composite_block<S: Simd, const SAMPLES: usize>(
        &self,
        simd: S,
        block: usize,
        visibility: &VisibilityBuffer,
        background: &Background,
    ) -> UnencodedPixels<S> {
        let (state, color) = (self.states[block % BLOCK_COUNT], &self.colors[block % BLOCK_COUNT]);
        let weight = match state {
            BlockState::Covered => return UnencodedPixels::new(Vec3s::load(simd, color), splat_i32(simd, 255)),
            BlockState::Empty => splat_f32(simd, 1.0),
            _ => self.compute_background_weight(simd, block % BLOCK_COUNT, visibility.layers::<SAMPLES>(block)),
        };
        background.composite(state.color(simd, color), weight)
    }

    /// Composites `background` behind the tile, and writes it to `rows` as premultiplied linear RGBA that is not
    /// tone-mapped.
    #[inline(never)]
    pub fn write_linear<S: Simd>(
        &self,
        simd: S,
        visibility: &VisibilityBuffer,
        background: &Background,
        rows: &mut [&mut [Float4]],
    ) {
        kernel!(simd, {
            for (top, rows) in (0..).step_by(BLOCK_SIZE as usize).zip(rows.chunks_mut(BLOCK_SIZE as usize)) {
                for left in (0..rows[0].len()).step_by(BLOCK_SIZE as usize) {
                    let block = get_block_index(left, top) % BLOCK_COUNT;
                    let mut color = self.states[block].color(simd, &self.colors[block]);
                    let weight = match self.states[block] {
                        BlockState::Empty => splat_f32(simd, 1.0),
                        _ => self.compute_background_weight(simd, block, visibility.block(block)),
                    };
                    if let Some(layer_block) = self.layers.get(block) {
                        color = color + Vec3s::load(simd, &layer_block.excess);
                    }
                    let color = (color + Vec3s::splat(simd, background.premultiplied) * weight)
                        .clamp_deterministic(0.0, f32::MAX);
                    let mut pixels = [[0.0; 4]; LANES];
                    scatter_float4_with(
                        [color.x, color.y, color.z, weight * -background.transmittance + 1.0],
                        #[inline(always)]
                        |lane, pixel| pixels[lane] = pixel,
                    );
                    for (row, pixels) in rows.iter_mut().zip(pixels.as_chunks::<4>().0) {
                        write_pixels(&mut row[left..], pixels);
                    }
                }
            }
        });
    }

    /// Composites `background` behind the tile, encodes the result as sRGB and writes it to `rows` as RGB or RGBA.
    pub fn resolve<S: Simd, const CHANNELS: usize>(
        &self,
        simd: S,
        visibility: &VisibilityBuffer,
        background: &Background,
        rows: &mut [&mut [[u8; CHANNELS]]],
    ) {
        match self.sample_count {
            1 => self.resolve_rows::<S, 1, CHANNELS>(simd, visibility, *background, rows),
            _ => self.resolve_rows::<S, MAX_SAMPLES, CHANNELS>(simd, visibility, *background, rows),
        }
    }

    #[inline(never)]
    fn resolve_rows<S: Simd, const SAMPLES: usize, const CHANNELS: usize>(
        &self,
        simd: S,
        visibility: &VisibilityBuffer,
        background: Background,
        rows: &mut [&mut [[u8; CHANNELS]]],
    ) {
        let states = &self.states;
        let background_row = [std::array::from_fn(|channel| background.encoded[channel]); LANES];
        kernel!(simd, {
            // The destination for blocks that cross the right or bottom edge of the frame.
            let mut scratch_rows = [background_row; BLOCK_SIZE as usize];
            for (top, rows) in (0..).step_by(BLOCK_SIZE as usize).zip(rows.chunks_mut(BLOCK_SIZE as usize)) {
                for left in (0..rows[0].len()).step_by(LANES) {
                    // The next tile's pixels. Stores that miss the cache are slower than prefetches.
                    rows.iter().for_each(|row| prefetch(row, left + row.len()));
                    let first = get_block_index(left, top) % BLOCK_COUNT;
                    if states[first..first + 4] == [BlockState::Empty; 4] {
                        rows.iter_mut().for_each(|row| write_pixels(&mut row[left..], &background_row));
                        continue;
                    }
                    let fits = rows.len() == scratch_rows.len() && left + LANES <= rows[0].len();
                    let mut output_rows = match &mut *rows {
                        [a, b, c, d] if fits => [
                            &mut a[left..][..LANES],
                            &mut b[left..][..LANES],
                            &mut c[left..][..LANES],
                            &mut d[left..][..LANES],
                        ],
                        _ => scratch_rows.each_mut().map(|output_row| &mut output_row[..]),
                    };
                    for pair in 0..2 {
                        let block = (first + 2 * pair) % BLOCK_COUNT;
                        let pixels = encode_pixels(
                            [
                                self.composite_block::<S, SAMPLES>(simd, block, visibility, &background),
                                self.composite_block::<S, SAMPLES>(simd, block + 1, visibility, &background),
                            ],
                            background.encoding,
                        );
                        for (column, pixels) in [(2 * pair, pixels[0]), (2 * pair + 1, pixels[1])] {
                            for (output_row, pixels) in
                                output_rows.iter_mut().zip(&pack_channels::<S, CHANNELS>(pixels))
                            {
                                output_row[4 * column..][..4]
                                    .as_flattened_mut()
                                    .copy_from_slice(&pixels[..4 * CHANNELS]);
                            }
                        }
                    }
                    if !fits {
                        rows.iter_mut()
                            .zip(&scratch_rows)
                            .for_each(|(row, output_row)| write_pixels(&mut row[left..], output_row));
                    }
                }
            }
        });
    }
}

/// A constant background color.
#[derive(Clone, Copy)]
pub struct Background {
    /// The 8-bit color and alpha, in `encoding`.
    encoded: [u8; 4],
    encoding: OutputEncoding,
    /// Linear color, premultiplied by alpha.
    premultiplied: Vec3,
    /// One minus alpha.
    transmittance: f32,
}

impl Background {
    pub const TRANSPARENT: Self =
        Self { encoded: [0; 4], encoding: OutputEncoding::Srgb, premultiplied: Vec3::ZERO, transmittance: 1.0 };

    pub fn new(settings: &Settings) -> Self {
        Self::unless_environment(settings, settings.background)
    }

    /// The background of a backdrop, whose alpha marks where the frame's background color shows.
    pub fn for_backdrop(settings: &Settings) -> Self {
        Self::unless_environment(settings, Color::NONE)
    }

    /// The linear color of the background in front of middle gray. One alpha cannot express a tint, so that of glass over
    /// a transparent background is exact for this color, which favors neither dark nor light pages.
    pub(super) fn over_gray(&self) -> Vec3 {
        const MIDDLE_GRAY: f32 = 0.214;
        self.premultiplied + self.transmittance * MIDDLE_GRAY
    }

    fn unless_environment(settings: &Settings, color: Color) -> Self {
        // A visible environment is shaded into the color tile, so the background must add nothing to it.
        let is_environment_visible = settings.environment_light.as_ref().is_some_and(|light| light.visible);
        let color = if is_environment_visible { Color::rgb(0, 0, 0) } else { color };
        let linear = color.to_linear();
        let encoded = match settings.output_encoding {
            _ if color.0[3] == 0 => [0; 4],
            OutputEncoding::Srgb => color.0,
            OutputEncoding::Linear => linear.to_array().map(|channel| (channel * 255.0 + 0.5) as u8),
        };
        Self {
            encoded,
            encoding: settings.output_encoding,
            premultiplied: linear.truncate() * linear.w,
            transmittance: 1.0 - linear.w,
        }
    }

    /// Adds the background to `color` with `background_weight`, and converts the result to straight alpha.
    #[inline(always)]
    pub fn composite<S: Simd>(&self, color: Vec3s<S>, background_weight: Floats<S>) -> UnencodedPixels<S> {
        let simd = background_weight.simd;
        let (mut color, mut alpha) =
            (color + Vec3s::splat(simd, self.premultiplied) * background_weight, splat_i32(simd, 255));
        if self.transmittance > 0.0 {
            let coverage = splat_f32(simd, 1.0) - background_weight * self.transmittance;
            alpha = (coverage * 255.0 + 0.5).clamp_deterministic(0.0, 255.0).to_ints();
            color = (color * alpha.simd_gt(0).select(splat_f32(simd, 1.0) / coverage, splat_f32(simd, 0.0)))
                .clamp_deterministic(0.0, 1.0);
        }
        UnencodedPixels::new(color, alpha)
    }
}
