//! Environment maps, preprocessed for image-based lighting (IBL).
//!
//! Specular light is prefiltered with GGX into one mip level per roughness, as in Karis, "Real Shading in Unreal
//! Engine 4" (2013). Diffuse light is projected onto nine spherical harmonics (SH), as in Ramamoorthi and Hanrahan, "An
//! Efficient Representation for Irradiance Environment Maps" (2001).

pub(crate) mod archive;

use std::f32::consts::{PI, TAU};
use std::fmt;
use std::sync::{Arc, LazyLock};

use alberti_core::archive::Archive;
use alberti_core::math::{Vec2, Vec3, vec2, vec3};
use rayon::prelude::*;

use crate::{Texture, TextureError};

/// The width in texels of level 0 of the specular map. Each further level is half as wide, for a higher roughness.
const SPECULAR_MAP_WIDTH: u32 = 256;
/// The mip level of the specular map for a roughness of 1.
pub const MAX_ROUGHNESS_LEVEL: u32 = 4;
/// The minimum width in texels of the image that a level is convolved from.
const MIN_SOURCE_WIDTH: u32 = 32;
/// The texels that are convolved at once. Their sums fit in SIMD registers. It divides [`MIN_SOURCE_WIDTH`].
const BLOCK_WIDTH: usize = 16;
/// The limit on input radiance, which keeps sums over the image finite.
const MAX_RADIANCE: f32 = 1e12;
/// The maximum ratio of peak to mean radiance in the background. A low ratio leaves more precision for visible values.
const BACKGROUND_PEAK_RATIO: f32 = 64.0;
/// The maximum ratio of peak to mean radiance in the specular map, which must preserve bright light sources.
const SPECULAR_PEAK_RATIO: f32 = 4096.0;
/// The value of the GGX falloff, which is 1 at the peak of the lobe, below which a texel is skipped.
const MIN_FALLOFF: f32 = 0.04;
/// The least ratio of a texel's radiance to the mean at which it belongs to a sun.
const MIN_SUN_RATIO: f32 = 50.0;
/// The cosine of the largest angle between a texel of a sun and its brightest one: 15°.
const MIN_SUN_COSINE: f32 = 0.966;

static STUDIO: LazyLock<Arc<Environment>> = LazyLock::new(|| Environment::from_fn(eval_studio_radiance));
static SKY: LazyLock<Arc<Environment>> = LazyLock::new(|| Environment::from_fn(eval_sky_radiance));

/// An environment map: the radiance that arrives from each direction, from infinitely far away.
///
/// Its textures are equirectangular, with +Y at the top and -Z at the center. They store `sqrt(radiance / peak)`, which
/// gives 15 bits the dynamic range of a sunlit sky.
#[derive(Archive)]
pub struct Environment {
    /// The full-resolution texture and its peak radiance, if the source is wider than the specular map.
    background: Option<(Texture, f32)>,
    /// The prefiltered specular map, with one mip level per roughness, and its peak radiance.
    #[doc(hidden)]
    pub specular_map: (Texture, f32),
    /// The radiance that a white Lambertian surface reflects, as coefficients of the SH basis of its normal:
    /// `1, x, y, z, xy, yz, zx, 3y² - 1, x² - z²`.
    #[doc(hidden)]
    pub diffuse_sh: [Vec3; 9],
    /// The direction to a sun that `diffuse_sh` excludes, and the radiance that a white surface facing it reflects.
    #[doc(hidden)]
    pub diffuse_sun: Option<(Vec3, Vec3)>,
}

impl Environment {
    /// A neutral white photo studio: softboxes above a gray floor. An upward-facing diffuse surface reflects about two
    /// thirds of its base color.
    pub fn studio() -> Arc<Self> {
        STUDIO.clone()
    }

    /// A clear sky above uniform ground. It has no sun: add one as a directional light.
    pub fn sky() -> Arc<Self> {
        SKY.clone()
    }

    /// Creates an environment from an equirectangular image of linear radiance, top row first, such as an `.hdr` file
    /// holds. Negative and non-finite values are treated as zero.
    pub fn new(size: [u32; 2], mut pixels: Vec<Vec3>) -> Result<Self, TextureError> {
        Texture::validate_size(size, 1, pixels.len())?;
        let sanitize = |radiance: f32| if radiance.is_finite() { radiance.clamp(0.0, MAX_RADIANCE) } else { 0.0 };
        pixels.par_iter_mut().for_each(|radiance| *radiance = radiance.map(sanitize));
        let panorama = Panorama { size, pixels };
        let mut environment = Self::prefilter(panorama.resized(SPECULAR_MAP_WIDTH));
        environment.background =
            (size[0] > SPECULAR_MAP_WIDTH).then(|| encode_levels(&[panorama], BACKGROUND_PEAK_RATIO));
        Ok(environment)
    }

    /// The texture to draw as the background, and its peak radiance.
    #[doc(hidden)]
    pub fn background_map(&self) -> &(Texture, f32) {
        self.background.as_ref().unwrap_or(&self.specular_map)
    }

    /// Builds a procedural environment. It must not use rayon, whose workers may be blocked waiting for the result.
    fn from_fn(get_radiance: fn(Vec3) -> Vec3) -> Arc<Self> {
        Arc::new(Self::prefilter(Panorama::from_fn(SPECULAR_MAP_WIDTH, get_radiance)))
    }

    fn prefilter(base_level: Panorama) -> Self {
        let (diffuse_sun, sky) = base_level.split_sun().unzip();
        let mut levels = vec![base_level];
        let mut unfiltered = levels[0].resized(SPECULAR_MAP_WIDTH / 2);
        for level in 1..=MAX_ROUGHNESS_LEVEL {
            let roughness = level as f32 / MAX_ROUGHNESS_LEVEL as f32;
            unfiltered = unfiltered.resized((SPECULAR_MAP_WIDTH >> level).max(MIN_SOURCE_WIDTH));
            levels.push(unfiltered.convolve_ggx(SPECULAR_MAP_WIDTH >> level, roughness * roughness));
        }
        Self {
            background: None,
            diffuse_sh: sky.as_ref().unwrap_or(&unfiltered).project_diffuse_sh(),
            diffuse_sun,
            specular_map: encode_levels(&levels, SPECULAR_PEAK_RATIO),
        }
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Environment({:?})", self.background_map().0.size())
    }
}

/// The real SH basis of bands 0 to 2, without normalization constants.
fn eval_sh_basis(Vec3 { x, y, z }: Vec3) -> [f32; 9] {
    [1.0, x, y, z, x * y, y * z, z * x, 3.0 * y * y - 1.0, x * x - z * z]
}

/// Encodes `levels` as a texture, and returns it with its peak: the maximum radiance, limited to `max_peak_ratio` times
/// the mean.
fn encode_levels(levels: &[Panorama], max_peak_ratio: f32) -> (Texture, f32) {
    let brightness = levels[0].pixels.iter().map(|radiance| radiance.max_element());
    let mean = brightness.clone().map(f64::from).sum::<f64>() / levels[0].pixels.len() as f64;
    let peak = brightness.fold(0.0, f32::max).min(max_peak_ratio * mean as f32).max(f32::MIN_POSITIVE);
    let get_texel = |level: usize, index: usize| (levels[level].pixels[index] / peak).min(Vec3::ONE).map(f32::sqrt);
    (Texture::from_levels(levels[0].size, levels.len(), get_texel), peak)
}

/// An equirectangular image of linear radiance.
struct Panorama {
    size: [u32; 2],
    pixels: Vec<Vec3>,
}

impl Panorama {
    /// The sine and cosine of the angle at the center of each of `count` equal steps of `total_angle` radians.
    fn sample_angles(count: u32, total_angle: f32) -> Vec<Vec2> {
        (0..count).map(|step| Vec2::from(libm::sincosf((step as f32 + 0.5) / count as f32 * total_angle))).collect()
    }

    /// The direction of each texel, with a weight proportional to its solid angle.
    fn texel_directions([width, height]: [u32; 2]) -> Vec<(Vec3, f32)> {
        let (azimuths, polar_angles) = (Self::sample_angles(width, TAU), Self::sample_angles(height, PI));
        let row_directions = |polar: Vec2| {
            azimuths.iter().map(move |azimuth| (vec3(-azimuth.x * polar.x, polar.y, azimuth.y * polar.x), polar.x))
        };
        polar_angles.into_iter().flat_map(row_directions).collect()
    }

    fn from_fn(width: u32, get_radiance: impl Fn(Vec3) -> Vec3) -> Self {
        let size = [width, width / 2];
        Self {
            size,
            pixels: Self::texel_directions(size).into_iter().map(|(direction, _)| get_radiance(direction)).collect(),
        }
    }

    /// Resamples with a box filter: each texel is the mean of the source texels that it covers.
    fn resized(&self, width: u32) -> Self {
        let size = [width, width / 2];
        let source_range = |index: u32, axis: usize| {
            let first = index * self.size[axis] / size[axis];
            first as usize..((index + 1) * self.size[axis] / size[axis]).max(first + 1) as usize
        };
        let mean = |x: u32, y: u32| {
            let (columns, rows) = (source_range(x, 0), source_range(y, 1));
            let count = (columns.len() * rows.len()) as f32;
            rows.flat_map(|row| &self.pixels[row * self.size[0] as usize..][columns.clone()]).sum::<Vec3>() / count
        };
        Self { size, pixels: (0..size[1]).flat_map(|y| (0..width).map(move |x| mean(x, y))).collect() }
    }

    /// Convolves with the GGX lobe of width `alpha`, assuming that the view direction equals the normal.
    ///
    /// A texel in direction `l` has weight `falloff² (n·l)` times its solid angle. `falloff²` is proportional to the
    /// GGX distribution: `falloff = α² / ((n·h)² (α² - 1) + 1)`, with `(n·h)² = (1 + n·l) / 2`.
    ///
    /// All texels of a row have the same kernel, shifted in azimuth, so each weight is computed once and applied to a
    /// whole row. `width` must divide the source width.
    fn convolve_ggx(&self, width: u32, alpha: f32) -> Self {
        let (source_width, stride) = (self.size[0] as usize, (self.size[0] / width) as usize);
        let (sources, size) = (Self::texel_directions(self.size), [width, width / 2]);
        // Each row is stored twice, so that every rotation of it is contiguous.
        let rows = Vec::from_iter(self.pixels.chunks(source_width).flat_map(|row| [row, row]).flatten().copied());
        let (mut pixels, mut taps) = (Vec::new(), Vec::new());
        for &(normal, _) in Self::texel_directions(size).iter().step_by(width as usize) {
            let compute_weight = |&(direction, solid_angle): &(Vec3, f32)| {
                let cosine = normal.dot(direction);
                let falloff = alpha * alpha / (0.5 * (1.0 + cosine) * (alpha * alpha - 1.0) + 1.0);
                (cosine > 0.0 && falloff > MIN_FALLOFF).then_some(falloff * falloff * cosine * solid_angle)
            };
            taps.clear();
            // The first texel of a row is the nearest to `normal`.
            for (y, row) in
                sources.chunks(source_width).enumerate().filter(|(_, row)| compute_weight(&row[0]).is_some())
            {
                let indices = (2 * y * source_width..).zip(row);
                taps.extend(indices.filter_map(|(index, source)| Some((index, compute_weight(source)?))));
            }
            let total_weight: f32 = taps.iter().map(|&(_, weight)| weight).sum();
            let sums = (0..source_width).step_by(BLOCK_WIDTH).flat_map(|x| sum_taps(&rows[x..], &taps));
            pixels.extend(sums.step_by(stride).map(|sum| sum / total_weight));
        }
        Self { size, pixels }
    }

    /// Separates the brightest source, if it is as concentrated as a sun, whose SH would ring and blacken the shade.
    /// Returns its direction and its irradiance divided by π, and the rest of the panorama.
    fn split_sun(&self) -> Option<((Vec3, Vec3), Self)> {
        let mean = self.pixels.iter().map(|radiance| radiance.max_element()).sum::<f32>() / self.pixels.len() as f32;
        let threshold = MIN_SUN_RATIO * mean;
        let bright_texels =
            self.pixels.iter().map(|radiance| radiance.max_element()).enumerate().filter(|&(_, peak)| peak > threshold);
        let (brightest_index, _) = bright_texels.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let directions = Self::texel_directions(self.size);
        let (mut pixels, mut centroid, mut sum) = (self.pixels.clone(), Vec3::ZERO, Vec3::ZERO);
        for (radiance, &(direction, solid_angle)) in pixels.iter_mut().zip(&directions) {
            if radiance.max_element() > threshold && direction.dot(directions[brightest_index].0) > MIN_SUN_COSINE {
                let weighted = std::mem::take(radiance) * solid_angle;
                (centroid, sum) = (centroid + direction * weighted.max_element(), sum + weighted);
            }
        }
        let total_weight: f32 = directions.iter().map(|&(_, solid_angle)| solid_angle).sum();
        Some(((centroid.try_normalize()?, sum * (4.0 / total_weight)), Self { size: self.size, pixels }))
    }

    /// Projects the radiance onto the SH basis, and convolves it with the clamped cosine lobe divided by π.
    fn project_diffuse_sh(&self) -> [Vec3; 9] {
        /// The reciprocal of each basis function's mean square, times the cosine lobe's factor for its band:
        /// 1, 2/3 or 1/4.
        const SCALES: [f32; 9] = [1.0, 2.0, 2.0, 2.0, 3.75, 3.75, 3.75, 0.3125, 0.9375];
        let (mut coefficients, mut total_weight) = ([Vec3::ZERO; 9], 0.0);
        for ((direction, solid_angle), &radiance) in Self::texel_directions(self.size).into_iter().zip(&self.pixels) {
            coefficients
                .iter_mut()
                .zip(eval_sh_basis(direction))
                .for_each(|(coefficient, basis)| *coefficient += radiance * basis * solid_angle);
            total_weight += solid_angle;
        }
        std::array::from_fn(|index| coefficients[index] * SCALES[index] / total_weight)
    }
}

/// Returns `Σ weight · radiances[index + x]` over the `(index, weight)` of `taps`, for each `x` in a block.
fn sum_taps(radiances: &[Vec3], taps: &[(usize, f32)]) -> [Vec3; BLOCK_WIDTH] {
    let mut sums = [0.0; 3 * BLOCK_WIDTH];
    for &(index, weight) in taps {
        let channels: &[f32] = bytemuck::cast_slice(&radiances[index..index + BLOCK_WIDTH]);
        sums.iter_mut().zip(channels).for_each(|(sum, channel)| *sum += channel * weight);
    }
    bytemuck::cast(sums)
}

fn smoothstep(edge0: f32, edge1: f32, value: f32) -> f32 {
    let fraction = ((value - edge0) / (edge1 - edge0)).clamp(0.0, 1.0);
    fraction * fraction * (3.0 - 2.0 * fraction)
}

fn eval_studio_radiance(direction: Vec3) -> Vec3 {
    /// The direction of each softbox, its half width and half height at one meter, and its radiance.
    const SOFTBOXES: [(Vec3, Vec2, f32); 6] = [
        (vec3(-0.55, 0.62, 0.56), vec2(0.22, 0.17), 3.4),
        (vec3(0.45, 0.45, -0.77), vec2(0.45, 0.14), 3.6),
        (vec3(0.05, 0.99, -0.13), vec2(0.3, 0.3), 0.9),
        // A vertical metal surface seen from above reflects directions below the horizon, so these three extend there.
        (vec3(0.94, -0.1, 0.33), vec2(0.09, 0.65), 1.8),
        (vec3(-0.97, -0.12, 0.2), vec2(0.07, 0.65), 2.2),
        (vec3(0.0, -0.42, 0.91), vec2(0.3, 0.16), 0.45),
    ];
    let floor = 0.07 + 0.23 * smoothstep(0.0, -0.7, direction.y);
    let mut radiance = floor + (0.16 + 0.06 * direction.y) * smoothstep(-0.08, 0.05, direction.y);
    for (axis, half_size, brightness) in SOFTBOXES {
        let depth = direction.dot(axis);
        if depth > 0.6 {
            let right = Vec3::Y.cross(axis).normalize();
            let edge_distance =
                half_size - (vec2(direction.dot(right), direction.dot(axis.cross(right))) / depth).abs();
            radiance +=
                brightness * smoothstep(-0.04, 0.04, edge_distance.x) * smoothstep(-0.04, 0.04, edge_distance.y);
        }
    }
    Vec3::splat(radiance)
}

fn eval_sky_radiance(direction: Vec3) -> Vec3 {
    let (zenith, horizon, ground) = (vec3(0.16, 0.33, 0.75), vec3(0.72, 0.8, 0.9), vec3(0.2, 0.18, 0.15));
    let haze = (1.0 - direction.y.abs()) * (1.0 - direction.y.abs());
    let sky = zenith.lerp(horizon, haze * haze);
    sky.lerp(ground.lerp(horizon, 0.25 * haze * haze), smoothstep(0.0, -0.15, direction.y))
}
