//! Punctual lights in camera space, with the attenuation that glTF's `KHR_lights_punctual` recommends.
//!
//! For a point at distance `d` with normal `n` and direction `l` to the light:
//!
//! ```text
//! irradiance = intensity · max(1 − (d / range)⁴, 0) / d² · cone² · max(n·l, 0)
//! cone       = clamp((cos θ − cos outer) / (cos inner − cos outer), 0, 1)
//! ```
//!
//! `θ` is the angle from a spot light's axis. A directional light has only the factors `intensity` and `max(n·l, 0)`.
//! A light's `attenuation` may replace `d²` with another quadratic in `d`.

use super::material::ShadingInputs;
use crate::lattice::measure_diagonal;
use crate::varyings::{MAX_PACKETS, Varyings};
use crate::view_transform::ViewTransform;
use alberti_asset::{Light, LightKind};
use alberti_core::math::{Aabb, Vec3, Vec4};
use alberti_core::simd::*;

/// Minimum difference between the cosines of a spot light's inner and outer angles, to avoid division by zero.
const MIN_CONE_COSINE_RANGE: f32 = 0.001;

/// A lattice resolves a point light that is at least this many times as far away as its points are apart.
const MIN_DISTANCE_PER_SPACING: f32 = 3.0;

/// A light transformed to the camera space of one view.
#[derive(Clone, Copy)]
pub struct ViewLight {
    /// Color times intensity. For a point or spot light, the value at a distance of one camera-space unit.
    pub intensity: Vec3,
    /// The unit vector opposite to a directional light's rays or a spot light's axis. Zero for a point light.
    reverse_direction: Vec3,
    local: Option<LocalLight>,
}

/// The position and attenuation of a point or spot light.
#[derive(Clone, Copy)]
struct LocalLight {
    position: Vec3,
    /// In camera-space units. It may be infinite.
    range: f32,
    /// `1 / range²`, in camera-space units.
    range_squared_recip: f32,
    /// Scale and offset that map the cosine from the axis to 0 at the outer angle and to 1 at the inner angle.
    cone: [f32; 2],
    /// The divisor of the inverse-square law, as a polynomial in `1 / d` with the highest degree first, unless it is 1.
    attenuation: Option<[f32; 3]>,
}

impl ViewLight {
    pub fn new(light: &Light, view_transform: &ViewTransform) -> Self {
        let (intensity, units_per_meter) = (light.color * light.intensity, view_transform.units_per_meter);
        let reverse_direction = |direction: Vec3| -(view_transform.view_rotation * direction).normalize_or_zero();
        let create_local = |position: Vec3, range: f32, reverse_direction: Vec3, cone: [f32; 2]| {
            let range_squared_recip = (range * units_per_meter * range * units_per_meter).recip();
            let local = LocalLight {
                position: view_transform.transform_to_camera(position),
                range: range * units_per_meter,
                range_squared_recip,
                cone,
                attenuation: (light.attenuation != Light::INVERSE_SQUARE).then(|| {
                    (light.attenuation * Vec3::new(units_per_meter * units_per_meter, units_per_meter, 1.0)).into()
                }),
            };
            Self { intensity: intensity * units_per_meter * units_per_meter, reverse_direction, local: Some(local) }
        };
        match light.kind {
            LightKind::Directional { direction } => {
                Self { intensity, reverse_direction: reverse_direction(direction), local: None }
            }
            LightKind::Point { position, range } => create_local(position, range, Vec3::ZERO, [0.0, 1.0]),
            LightKind::Spot { position, direction, range, inner_angle, outer_angle } => {
                let scale = (libm::cosf(inner_angle) - libm::cosf(outer_angle)).max(MIN_CONE_COSINE_RANGE).recip();
                create_local(position, range, reverse_direction(direction), [scale, -libm::cosf(outer_angle) * scale])
            }
        }
    }

    /// Returns whether the light is a point or spot light, whose irradiance depends on the shaded position.
    pub fn has_position(&self) -> bool {
        self.local.is_some()
    }

    /// Returns whether the light's range may intersect the volume inside `planes`, which have unit normals.
    pub fn may_reach_frustum(&self, planes: &[Vec4]) -> bool {
        self.local.is_none_or(|local| !planes.iter().any(|plane| plane.dot(local.position.extend(1.0)) < -local.range))
    }

    /// Returns whether the light's range may intersect `bounds`.
    pub fn may_reach_box(&self, bounds: Aabb) -> bool {
        self.local.is_none_or(|LocalLight { position, range_squared_recip, .. }| {
            position.distance_squared(position.max(bounds.min).min(bounds.max)) * range_squared_recip < 1.0
        })
    }

    /// Returns those of the `lattices` in `run_mask` whose points are close enough together that no bright spot of the
    /// light can fall between them.
    #[inline(always)]
    pub fn find_resolving_lattices<S: Simd>(&self, simd: S, run_mask: u32, lattices: &[Varyings; MAX_PACKETS]) -> u32 {
        let Some(LocalLight { position, range, cone, .. }) = self.local else { return run_mask };
        // For a narrow spot light, `2 (1 − cos outer)` is its squared half angle.
        let angle_squared = if cone[0] > 0.0 { (2.0 + 2.0 * cone[1] / cone[0]).min(1.0) } else { 1.0 };
        kernel!(simd, {
            let mut resolving_mask = run_mask;
            for run_index in iter_set_bits(run_mask) {
                let rows = &lattices[run_index % MAX_PACKETS].position;
                let spacing = measure_diagonal(rows) / 3.0;
                let min_distance = (MIN_DISTANCE_PER_SPACING * spacing / angle_squared.sqrt()).min(range + spacing);
                let offset = Vec3s::load(simd, rows) - position;
                resolving_mask &=
                    !(u32::from(offset.dot(offset).simd_lt(min_distance * min_distance).any_true()) << run_index);
            }
            resolving_mask
        })
    }

    /// Computes `light_samples` for the packets of `inputs`, and returns a mask of those that the light reaches.
    #[inline(never)]
    pub fn sample<S: Simd>(
        self,
        simd: S,
        inputs: ShadingInputs,
        mode: CosineMode,
        light_samples: &mut LightSamples,
    ) -> u32 {
        light_samples.uniform_direction = self.local.is_none().then_some(self.reverse_direction);
        kernel!(simd, {
            let (mut lit_mask, one) = (0, splat_f32(simd, 1.0));
            for packet in iter_set_bits(inputs.packet_mask) {
                let (mut direction, mut weight) = (Vec3s::splat(simd, self.reverse_direction), one);
                if let Some(local) = self.local {
                    let offset = Vec3s::splat(simd, local.position)
                        - Vec3s::load(simd, &inputs.varyings[packet % MAX_PACKETS].position);
                    // The inverse-square law, windowed to zero at the range.
                    let relative_distance_squared = offset.dot(offset) * local.range_squared_recip;
                    if !relative_distance_squared.simd_lt(1.0).any_true() {
                        continue;
                    }
                    let distance_recip = offset.length_recip();
                    direction = offset * distance_recip;
                    direction.store(&mut light_samples.directions[packet % MAX_PACKETS]);
                    let cone = (direction.dot_uniform(self.reverse_direction) * local.cone[0] + local.cone[1])
                        .clamp_deterministic(0.0, 1.0);
                    weight = (one - relative_distance_squared * relative_distance_squared).max_deterministic(0.0)
                        * (cone * distance_recip)
                        * (cone * distance_recip);
                    if let Some(coefficients) = &local.attenuation {
                        weight /= eval_polynomial(distance_recip, coefficients);
                    }
                }
                if mode == CosineMode::WithShadow {
                    weight *= light_samples.weights[packet % MAX_PACKETS].load(simd);
                }
                if mode != CosineMode::Excluded {
                    weight *= inputs.normal(simd, packet).dot(direction);
                }
                let weight = weight.max_deterministic(0.0);
                light_samples.weights[packet % MAX_PACKETS].store(weight);
                lit_mask |= u32::from(weight.simd_gt(0.0).any_true()) << packet;
            }
            lit_mask
        })
    }
}

/// The factors of [`LightSamples::weights`] besides the attenuation.
#[derive(Clone, Copy, PartialEq)]
pub enum CosineMode {
    /// The cosine of incidence.
    Included,
    /// The cosine, and the shadow factor that the weights already hold.
    WithShadow,
    /// None, for a material whose lobes have different normals.
    Excluded,
}

/// The incident light from one source at each pixel of a batch.
#[derive(Default)]
pub struct LightSamples {
    /// The fraction of the intensity that arrives, times the cosine of the angle of incidence.
    pub weights: [SimdArray<f32>; MAX_PACKETS],
    /// The unit direction to a directional light. For other lights it is `None`, and `directions` is used.
    uniform_direction: Option<Vec3>,
    directions: [[SimdArray<f32>; 3]; MAX_PACKETS],
}

impl LightSamples {
    /// Negates the interpolated normals that face away from the light.
    #[inline(never)]
    pub fn turn_normals_to_light<S: Simd>(&self, simd: S, packet_mask: u32, varyings: &mut [Varyings; MAX_PACKETS]) {
        kernel!(simd, {
            for packet in iter_set_bits(packet_mask) {
                let rows = &mut varyings[packet % MAX_PACKETS].normal;
                let normal = Vec3s::load(simd, rows);
                (normal * splat_f32(simd, 1.0).copysign(normal.dot(self.direction(simd, packet)))).store(rows);
            }
        });
    }

    #[inline(always)]
    pub fn direction<S: Simd>(&self, simd: S, packet: usize) -> Vec3s<S> {
        match self.uniform_direction {
            Some(direction) => Vec3s::splat(simd, direction),
            None => Vec3s::load(simd, &self.directions[packet % MAX_PACKETS]),
        }
    }
}
