//! Alpha test cutoffs that keep a texture's coverage in every mipmap level.
//!
//! Filtering pulls alpha toward its mean, so a fixed cutoff erodes thin features. Each level therefore uses the quantile
//! of its filtered alpha that passes the same fraction as level 0 (Castaño, "Computing Alpha Mipmaps", 2010). A level
//! that has lost its contrast has no such quantile, so its threshold is dithered (Wyman and McGuire, "Hashed Alpha
//! Testing", 2017): a sample passes if `alpha ≥ cutoff × (1 − dither × noise)`, with `noise` uniform in [0, 1).

use alberti_core::math::{Vec2, Vec3};

use crate::MipLayout;

/// The most points at which each level is sampled, so that the time does not grow with the texture.
const MAX_POINT_COUNT: usize = 4096;
/// The points per texel of a texture too small to need [`MAX_POINT_COUNT`].
const POINTS_PER_TEXEL: usize = 16;

/// The relative error in coverage up to which a level keeps the material's cutoff. It exceeds the sampling error.
const COVERAGE_TOLERANCE: f32 = 0.02;

/// Dithering starts where the squared difference between adjacent texels falls below this fraction of the variance that
/// filtering removed. A resolved edge has a ratio above 1.
const MIN_UNDITHERED_CONTRAST: f32 = 0.1;
/// A removed variance below this, an alpha difference of 3%, is never dithered.
const MIN_DITHERED_VARIANCE: f32 = 1e-3;

/// The bounds of a level's cutoff. Above zero, transparent texels always fail. Only a dithered cutoff exceeds 1.
const MIN_CUTOFF: f32 = 1e-4;
const MAX_CUTOFF: f32 = 255.0;

/// The entry that leaves the material's cutoff unchanged.
const IDENTITY_ENTRY: [f32; 4] = [0.0, MAX_CUTOFF, 0.0, 0.0];

/// For each 8-bit cutoff and mipmap level of a texture, the entry `[min_cutoff, max_cutoff, dither, 0]`. The level's
/// cutoff is the material's, clamped to that range. A filtered alpha of 1 must pass regardless.
#[doc(hidden)]
pub struct AlphaCutoffTable {
    /// One row for each cutoff, with an entry for each step in the level of detail and one of padding.
    entries: Vec<[f32; 4]>,
    row_length: usize,
}

impl AlphaCutoffTable {
    /// Blending two levels lowers the contrast, so there are entries between the levels too.
    pub const STEPS_PER_LEVEL: usize = 2;

    /// `get_alpha` returns the alpha, in [0, 1], of the texel at an index in the mip chain.
    pub(crate) fn new(layout: MipLayout, get_alpha: &dyn Fn(usize) -> f32) -> Self {
        let ([width, height], last_level) = (layout.size, layout.last_level);
        let get_level = |level| MipLevel::new(layout, get_alpha, level);
        let point_count = (width as usize * height as usize).saturating_mul(POINTS_PER_TEXEL).min(MAX_POINT_COUNT);
        let points: Vec<_> = (0..point_count as u32).map(|index| SamplePoint::new(get_level(0), index)).collect();
        let mut histogram = [0; 256];
        points.iter().for_each(|point| histogram[(point.base_alpha * 255.0 + 0.5) as usize] += 1);

        let levels: Vec<_> = (0..=last_level).map(|level| get_level(level).sample_with_neighbors(&points)).collect();
        let last_step = last_level as usize * Self::STEPS_PER_LEVEL;
        let row_length = last_step + 2;
        let mut entries = vec![IDENTITY_ENTRY; histogram.len() * row_length];
        for step in 1..=last_step {
            let blended_levels =
                [step / Self::STEPS_PER_LEVEL, step.div_ceil(Self::STEPS_PER_LEVEL)].map(|level| &*levels[level]);
            let coarse_weight = (step % Self::STEPS_PER_LEVEL) as f32 / Self::STEPS_PER_LEVEL as f32;
            let (passing_cutoffs, dither) = compute_passing_cutoffs(&points, blended_levels, coarse_weight);
            let mut failing_count = 0;
            for (row, count) in entries.chunks_exact_mut(row_length).zip(histogram) {
                // If all texels pass or all fail, so does every filtered value.
                if (1..point_count).contains(&failing_count) {
                    let tolerance =
                        (failing_count.min(point_count - failing_count) as f32 * COVERAGE_TOLERANCE) as usize;
                    let (min, max) = (failing_count - tolerance - 1, failing_count + tolerance);
                    row[step] = [passing_cutoffs[min], passing_cutoffs[max], dither, 0.0];
                }
                failing_count += count;
            }
        }
        Self { entries, row_length }
    }

    /// The number of entries in a row. An entry's index is `⌈255 × cutoff⌉ × row_length + ⌊lod × STEPS_PER_LEVEL⌋`.
    pub fn row_length(&self) -> usize {
        self.row_length
    }

    /// Returns the entry at `index`, and that of the next coarser step.
    #[inline(always)]
    pub fn get_entry_pair(&self, index: usize) -> &[[f32; 4]; 2] {
        self.entries[index..].first_chunk().expect("each row ends with a padding entry")
    }
}

/// Returns the greatest cutoff at which each of `points` passes, ascending, and the dither, for a blend of two levels.
/// `fine` and `coarse` are from [`MipLevel::sample_with_neighbors`].
fn compute_passing_cutoffs(
    points: &[SamplePoint],
    [fine, coarse]: [&[Vec3]; 2],
    coarse_weight: f32,
) -> (Vec<f32>, f32) {
    let (mut alphas, mut contrast, mut removed_variance) = (Vec::with_capacity(points.len()), 0.0, 0.0);
    for (point, (&fine, &coarse)) in points.iter().zip(fine.iter().zip(coarse)) {
        let [alpha, right, below] = (fine + (coarse - fine) * coarse_weight).to_array();
        contrast += (Vec2::new(right, below) - alpha).length_squared();
        removed_variance += (point.base_alpha - alpha) * (point.base_alpha - alpha);
        alphas.push(alpha);
    }
    let variance_floor = MIN_DITHERED_VARIANCE * points.len() as f32;
    let dither = match removed_variance > variance_floor {
        true => (1.0 - contrast / (removed_variance * MIN_UNDITHERED_CONTRAST)).max(0.0),
        false => 0.0,
    };
    for (point, alpha) in points.iter().zip(&mut alphas) {
        let cutoff = if *alpha >= 1.0 { MAX_CUTOFF } else { *alpha / (1.0 - dither * point.noise) };
        *alpha = cutoff.clamp(MIN_CUTOFF, MAX_CUTOFF);
    }
    alphas.sort_unstable_by_key(|cutoff| cutoff.to_bits());
    (alphas, dither)
}

/// A point at which every level is sampled.
struct SamplePoint {
    uv: Vec2,
    /// In [0, 1).
    noise: f32,
    /// The alpha of the nearest texel of level 0.
    base_alpha: f32,
}

impl SamplePoint {
    /// The fixed-point steps of `u`, `v` and `noise`: Roberts' low-discrepancy R2 sequence, and the golden ratio.
    const STEPS: [u32; 3] = [0xc13f_a9a9, 0x91e1_0da5, 0x9e37_79b9];

    fn new(base_level: MipLevel, index: u32) -> Self {
        let [u, v, noise] = Self::STEPS.map(|step| (step.wrapping_mul(index + 1) >> 8) as f32 / (1 << 24) as f32);
        let uv = Vec2::new(u, v);
        let texel = uv * base_level.size + 1.0;
        Self { uv, noise, base_alpha: base_level.get_alpha(texel.x as usize, texel.y as usize) }
    }
}

/// The alpha channel of one mipmap level.
#[derive(Clone, Copy)]
struct MipLevel<'a> {
    get_chain_alpha: &'a dyn Fn(usize) -> f32,
    offset: usize,
    stride: usize,
    size: Vec2,
}

impl<'a> MipLevel<'a> {
    fn new(layout: MipLayout, get_chain_alpha: &'a dyn Fn(usize) -> f32, level: u32) -> Self {
        let ([width, height], offset) = (layout.level_size(level), layout.level_offset(level));
        Self { get_chain_alpha, offset, stride: width + 2, size: Vec2::new(width as f32, height as f32) }
    }

    /// `x` and `y` count from the top left texel of the border.
    fn get_alpha(self, x: usize, y: usize) -> f32 {
        (self.get_chain_alpha)(self.offset + y * self.stride + x)
    }

    /// Returns the alpha at each of `points`, one texel to its right, and one texel below it.
    fn sample_with_neighbors(self, points: &[SamplePoint]) -> Vec<Vec3> {
        let offsets = [Vec2::ZERO, Vec2::X / self.size, Vec2::Y / self.size];
        points
            .iter()
            .map(|point| offsets.map(|offset| self.sample_bilinear((point.uv + offset).fract())).into())
            .collect()
    }

    fn sample_bilinear(self, uv: Vec2) -> f32 {
        let position = uv * self.size + 0.5;
        let (x, y) = (position.x as usize, position.y as usize);
        let lerp = |a: f32, b: f32, fraction: f32| a + (b - a) * fraction;
        let [upper, lower] =
            [y, y + 1].map(|y| lerp(self.get_alpha(x, y), self.get_alpha(x + 1, y), position.x - x as f32));
        lerp(upper, lower, position.y - y as f32)
    }
}
