//! The transforms from camera space to the shadow maps of a light, the bias, and the choice of a map for each point.

use super::light_cameras::{MAX_MAPS, MAX_TEXEL_ELONGATION};
use super::map::{MAX_LEVEL, ShadowMap};
use crate::varyings::Varyings;
use crate::view_transform::ViewTransform;
use alberti_core::math::{DAffine3, DMat4, Vec3, Vec4};
use alberti_core::simd::*;

/// Minimum filter width on screen, in pixels.
const MIN_SOFTNESS: f32 = 2.0;
/// Minimum filter width, in texels of the finest level, where no finer level can be selected.
const MIN_FILTER_WIDTH: f32 = 1.6;
/// Maximum filter width of a point light, in radians: about 3 texels of level 0. It keeps the bias well below the
/// distance to the light.
const MAX_CUBE_FILTER_ANGLE: f32 = 0.1;
/// The normal offset is `NORMAL_BIAS + NORMAL_BIAS_SLOPE * cos²θ` filter widths, for the angle θ between the normal and
/// the light's axis. It is largest at grazing angles, where depth varies most across the filter.
const NORMAL_BIAS: f32 = 1.3;
const NORMAL_BIAS_SLOPE: f32 = -0.85;
/// Offset toward the light, in filter widths.
const DEPTH_BIAS: f32 = 1.5;

/// The transforms to the shadow maps of one light.
pub struct LightTransforms {
    /// The first `map_count` elements are valid.
    pub maps: [ShadowTransform; MAX_MAPS],
    pub map_count: usize,
    pub is_perspective: bool,
}

impl LightTransforms {
    /// Returns `None` if the first of `maps` has no view. `softness` is the filter width on screen, in pixels.
    pub fn new(maps: &[ShadowMap; MAX_MAPS], camera: &ViewTransform, softness: f32) -> Option<Self> {
        let views = maps.iter().map_while(|map| map.view_transform.as_ref());
        let last_view = views.clone().last()?;
        let mut transforms = [ShadowTransform::default(); MAX_MAPS];
        for (transform, view) in transforms.iter_mut().zip(views.clone()) {
            *transform = ShadowTransform::new(view, camera, softness, compute_texel_aspect(last_view));
        }
        Some(Self { maps: transforms, map_count: views.count(), is_perspective: last_view.is_perspective })
    }

    /// Returns the index of the map that each point reads. For a point light, it is the cube face that contains the
    /// biased point. For a directional light, it is the first map whose rows are dense enough for the point's normal.
    #[inline(always)]
    pub fn select_map<S: Simd, const IS_PERSPECTIVE: bool>(&self, simd: S, varyings: &Varyings) -> Ints<S> {
        let (first, maps, mut map_index) = (&self.maps[0], &self.maps[..self.map_count], splat_i32(simd, 0));
        if IS_PERSPECTIVE {
            let offset = Vec3s::splat(simd, first.position) - first.apply_bias::<S, true, true>(simd, varyings).0;
            let mut max_depth = splat_f32(simd, 0.0);
            // Each face is followed by the opposite one.
            for (index, map) in (0..).zip(maps).step_by(2) {
                let depth = offset.dot_uniform(map.axis);
                let face = -(depth.bitcast::<Ints<S>>() >> 31) + index;
                map_index = depth.abs().simd_gt(max_depth).select(face, map_index);
                max_depth = depth.abs().max_deterministic(max_depth);
            }
        } else {
            let max_aspect = first.compute_max_texel_aspect(Vec3s::load(simd, &varyings.normal));
            for (index, map) in (1..).zip(maps) {
                map_index = max_aspect.simd_lt(map.texel_aspect).select(splat_i32(simd, index), map_index);
            }
        }
        map_index
    }
}

/// The transform from camera space to a light's shadow map.
#[derive(Clone, Copy, Default)]
pub struct ShadowTransform {
    /// After division by `w`, these rows give the texel column and row at level 0, and the inverse depth.
    pub rows: [Vec4; 3],
    pub w: Vec4,
    /// The unit vector opposite to the light's view direction, in camera space.
    axis: Vec3,
    /// The unit vector toward the first row of the map, in camera space.
    up: Vec3,
    /// The position of the light, in camera space.
    position: Vec3,
    /// Ratio of the height of a texel to its width.
    texel_aspect: f32,
    /// The least `texel_aspect` of the light's maps.
    min_texel_aspect: f32,
    /// Width of a texel of level 0 where `w` is 1, in camera-space units.
    pub texel_size: f32,
    /// The matrix row that gives the filter width at a point, in camera-space units.
    filter_width: Vec4,
}

impl ShadowTransform {
    fn new(light: &ViewTransform, camera: &ViewTransform, softness: f32, min_texel_aspect: f32) -> Self {
        let from_world = |view: &ViewTransform| {
            DAffine3::from_mat3(view.view_rotation.as_dmat3() * f64::from(view.units_per_meter))
                * DAffine3::from_translation(-view.camera_position.as_dvec3())
        };
        let transposed = DMat4::from(from_world(light) * from_world(camera).inverse()).transpose();
        let row = |row: Vec4| (transposed * row.as_dvec4()).as_vec4();
        let (z, w) = (light.clip_from_camera.z, light.clip_from_camera.w);
        Self {
            rows: [
                Vec4::X * light.focal_length.x + w * light.principal_point.x,
                Vec4::NEG_Y * light.focal_length.y + w * light.principal_point.y,
                z,
            ]
            .map(row),
            w: if light.is_perspective { row(w) } else { Vec4::W },
            axis: camera.view_rotation * light.view_rotation.row(2),
            up: camera.view_rotation * light.view_rotation.row(1),
            position: camera.transform_to_camera(light.camera_position),
            texel_aspect: compute_texel_aspect(light),
            min_texel_aspect,
            texel_size: camera.units_per_meter / light.units_per_meter / light.focal_length.x,
            filter_width: camera.clip_from_camera.w * (softness.max(MIN_SOFTNESS) / camera.focal_length.y),
        }
    }

    /// Returns the biased position at which each point is looked up, and the filter width there in camera-space units.
    /// `IS_PERSPECTIVE` and `HAS_MANY_MAPS` describe the light's maps.
    #[inline(always)]
    pub fn apply_bias<S: Simd, const IS_PERSPECTIVE: bool, const HAS_MANY_MAPS: bool>(
        &self,
        simd: S,
        varyings: &Varyings,
    ) -> (Vec3s<S>, Floats<S>) {
        let (point, normal) = (Vec3s::load(simd, &varyings.position), Vec3s::load(simd, &varyings.normal));
        let (mut axis, mut distance) = (Vec3s::splat(simd, self.axis), splat_f32(simd, 1.0));
        let mut filter_width = point.z * self.filter_width.z + self.filter_width.w;
        if IS_PERSPECTIVE && HAS_MANY_MAPS {
            // The bias does not depend on the cube face, so it is continuous across their edges.
            let offset = Vec3s::splat(simd, self.position) - point;
            let distance_recip = offset.length_recip();
            (axis, distance) = (offset * distance_recip, offset.dot(offset) * distance_recip);
            filter_width = filter_width.min_deterministic(distance * MAX_CUBE_FILTER_ANGLE);
        } else if IS_PERSPECTIVE {
            distance = point.dot_affine_row(self.w);
        }
        let filter_width =
            filter_width.max_deterministic(distance * (self.texel_size * MIN_FILTER_WIDTH / (1 << MAX_LEVEL) as f32));
        // Offset along the normal until the whole filter clears the surface's own slope, and toward the light until it
        // clears an adjacent face in a crease. Either would cause shadow acne.
        let cosine = normal.dot(axis);
        let mut normal_bias = cosine * cosine * NORMAL_BIAS_SLOPE + NORMAL_BIAS;
        if !IS_PERSPECTIVE && HAS_MANY_MAPS {
            // The filter's extent along the normal shrinks with its height.
            let (up_cosine, aspect) = (normal.dot_uniform(self.up), self.compute_max_texel_aspect(normal));
            normal_bias *= (up_cosine * up_cosine * (aspect * aspect - 1.0) + 1.0).max_deterministic(0.0).sqrt();
        }
        (point + (normal * normal_bias + axis * DEPTH_BIAS) * filter_width, filter_width)
    }

    /// Returns the greatest texel aspect at which a texel's elongation on a receiver with `normal` is at most
    /// [`MAX_TEXEL_ELONGATION`], within the range that the light's maps provide.
    #[inline(always)]
    fn compute_max_texel_aspect<S: Simd>(&self, normal: Vec3s<S>) -> Floats<S> {
        let up_cosine = normal.dot_uniform(self.up);
        ((-up_cosine * up_cosine + 1.0).max_deterministic(0.0).sqrt() * MAX_TEXEL_ELONGATION)
            .clamp_deterministic(self.min_texel_aspect, 1.0)
    }
}

fn compute_texel_aspect(light: &ViewTransform) -> f32 {
    light.focal_length.x / light.focal_length.y
}
