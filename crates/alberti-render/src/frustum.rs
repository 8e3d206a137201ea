//! The renderer's tests of bounding boxes against a view. All are conservative.
//!
//! Instances need only a Boolean result, and are tested against the planes of a [`Frustum`]. Meshlets and shadow
//! casters need screen-space bounds, for binning and for page invalidation, so their boxes are projected instead: a box
//! is outside the frustum if its bounds miss the image.

use crate::view_transform::{ClipRows, SUBPIXELS_PER_PIXEL, ViewTransform};
use alberti_asset::MeshletGroup;
use alberti_core::math::{Aabb, Frustum, Plane, Vec2, Vec3, Vec4};
use alberti_core::simd::*;

/// Padding of the frustum's sides, in pixels. It covers sample offsets, odd frame sizes and rounding.
const FRUSTUM_MARGIN: i32 = 2;
/// Padding of a world-space box before projection, relative to the largest coordinate. It covers rounding.
const RELATIVE_BOX_MARGIN: f32 = 1e-5;
/// The indices of the near and the far plane in [`Frustum::planes`].
pub const NEAR_PLANE_INDEX: usize = 4;
pub const FAR_PLANE_INDEX: usize = 5;

/// Returns the view frustum in object space, widened for lines and points of `half_width` subpixels.
///
/// The planes are sums of matrix rows: Gribb and Hartmann, "Fast Extraction of Viewing Frustum Planes from the
/// World-View-Projection Matrix", 2001. They are not normalized, so they are valid for box tests, which are
/// scale-invariant, but not for sphere tests.
#[inline]
pub fn compute_object_frustum(clip_from_object: &ClipRows, view_transform: &ViewTransform, half_width: i32) -> Frustum {
    let (ClipRows { x, y, z, w }, ViewTransform { size, near, far, .. }) = (*clip_from_object, *view_transform);
    let [max_x, max_y] =
        size.map(|side| w * ((side / 2 + FRUSTUM_MARGIN) * SUBPIXELS_PER_PIXEL + 2 * half_width) as f32);
    let to_plane = |row: Vec4| Plane { normal: row.truncate(), offset: -row.w };
    Frustum { planes: [max_x + x, max_x - x, max_y - y, max_y + y, w * near - z, z - w * far].map(to_plane) }
}

/// Returns whether [`Frustum::classify_aabb`] would return `Containment::Outside`. Unlike that method, it stops at the
/// first separating plane, which matters in shadow passes, where most instances are outside.
#[inline]
pub fn is_box_outside(frustum: &Frustum, bounds: Aabb) -> bool {
    bounds.is_empty() || frustum.planes.iter().any(|plane| is_box_behind(plane, bounds))
}

/// Returns whether `bounds` lies entirely in the negative half-space of `plane`.
#[inline(always)]
pub fn is_box_behind(plane: &Plane, bounds: Aabb) -> bool {
    plane.distance_to(bounds.center()) + plane.normal.abs().dot(bounds.half_size()) < 0.0
}

/// The screen-space bounds of 16 AABBs after clipping at the near plane, in subpixels from the origin of clip space.
pub struct ScreenBounds<S: Simd> {
    pub min: [Floats<S>; 2],
    pub max: [Floats<S>; 2],
    pub max_inverse_depth: Floats<S>,
    pub crosses_near: Mask<S>,
}

impl<S: Simd> ScreenBounds<S> {
    /// Projects the AABBs of `group` by `rows`. `near` is the inverse depth of the near plane.
    #[inline(always)]
    pub fn from_boxes(simd: S, group: &MeshletGroup, rows: &ClipRows, near: f32) -> Self {
        let (center, half_size) = (Vec3s::load(simd, &group.center), Vec3s::load(simd, &group.half_size));
        let mut screen_bounds = Self::empty(simd);
        for corner_index in 0..8 {
            screen_bounds.extend_to_corner(
                ClipCorner::new(center + half_size * get_corner_signs(corner_index), rows, near),
                near,
            );
        }
        if screen_bounds.crosses_near.any_true() {
            for (from, to) in BOX_EDGES {
                let from = ClipCorner::new(center + half_size * get_corner_signs(from), rows, near);
                let to = ClipCorner::new(center + half_size * get_corner_signs(to), rows, near);
                let mut intersection = from.xyw + (to.xyw - from.xyw) * (from.distance / (from.distance - to.distance));
                // w is known exactly on the near plane. Interpolating this small value from two large ones would lose
                // its precision.
                intersection.z = splat_f32(simd, if rows.w.truncate() == Vec3::ZERO { 1.0 } else { near.recip() });
                screen_bounds.extend(intersection, from.distance.simd_ge(0.0) ^ to.distance.simd_ge(0.0));
            }
        }
        screen_bounds
    }

    /// Like [`ScreenBounds::from_boxes`] for the AABB in lane 0 alone, with one corner per lane. Returns `None` if it
    /// crosses the near plane.
    #[inline(always)]
    pub fn from_first_box(simd: S, group: &MeshletGroup, rows: &ClipRows, near: f32) -> Option<Self> {
        let mut point = [splat_f32(simd, 0.0); 3];
        for (axis, values) in point.iter_mut().enumerate() {
            let signs = to_floats((LANE_INDICES.load(simd) >> axis as u32 & 1) * 2 - 1);
            *values = signs * group.half_size[axis].0[0] + group.center[axis].0[0];
        }
        let mut bounds = Self::empty(simd);
        bounds.extend_to_corner(ClipCorner::new(Vec3s::new(point[0], point[1], point[2]), rows, near), near);
        if bounds.crosses_near.any_true() {
            return None;
        }
        for axis in 0..2 {
            bounds.min[axis] = splat_f32(simd, bounds.min[axis].reduce_min());
            bounds.max[axis] = splat_f32(simd, bounds.max[axis].reduce_max());
        }
        Some(Self { max_inverse_depth: splat_f32(simd, bounds.max_inverse_depth.reduce_max()), ..bounds })
    }

    #[inline(always)]
    fn empty(simd: S) -> Self {
        let infinity = splat_f32(simd, f32::INFINITY);
        Self {
            min: [infinity; 2],
            max: [-infinity; 2],
            max_inverse_depth: -infinity,
            crosses_near: mask_from_bits(simd, 0),
        }
    }

    #[inline(always)]
    fn extend_to_corner(&mut self, ClipCorner { xyw, z, distance }: ClipCorner<S>, near: f32) {
        let is_beyond_near = distance.simd_ge(0.0);
        let inverse_depth = is_beyond_near.select(z * self.extend(xyw, is_beyond_near), splat_f32(z.simd, near));
        self.max_inverse_depth = inverse_depth.max_deterministic(self.max_inverse_depth);
        self.crosses_near |= !is_beyond_near;
    }

    /// Extends the bounds of the `active` lanes to the point with x, y and w in `clip`, and returns `1 / w`.
    #[inline(always)]
    fn extend(&mut self, clip: Vec3s<S>, active: Mask<S>) -> Floats<S> {
        let w_recip = splat_f32(clip.z.simd, 1.0) / clip.z;
        for (axis, value) in [clip.x * w_recip, clip.y * w_recip].into_iter().enumerate() {
            self.min[axis] = active.select(value.min_deterministic(self.min[axis]), self.min[axis]);
            self.max[axis] = active.select(value.max_deterministic(self.max[axis]), self.max[axis]);
        }
        w_recip
    }
}

/// One corner of 16 boxes, in clip space.
struct ClipCorner<S: Simd> {
    xyw: Vec3s<S>,
    z: Floats<S>,
    /// The signed distance beyond the near plane.
    distance: Floats<S>,
}

impl<S: Simd> ClipCorner<S> {
    #[inline(always)]
    fn new(point: Vec3s<S>, rows: &ClipRows, near: f32) -> Self {
        let xyw = Vec3s::new(point.dot_affine_row(rows.x), point.dot_affine_row(rows.y), point.dot_affine_row(rows.w));
        let z = point.dot_affine_row(rows.z);
        Self { xyw, z, distance: xyw.z * near - z }
    }
}

/// Returns the direction from the center of a box to its corner at `index`.
#[inline(always)]
fn get_corner_signs(index: usize) -> Vec3 {
    Vec3::from([0, 1, 2].map(|axis| if index >> axis & 1 == 0 { -1.0 } else { 1.0 }))
}

/// The corner indices of the 12 edges of a box. Bit `i` of an index selects the maximum along axis `i`.
const BOX_EDGES: [(usize, usize); 12] =
    [(0, 1), (2, 3), (4, 5), (6, 7), (0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)];

/// Returns the minimum and maximum pixel coordinates of the world-space `bounds`, or `None` if a corner is closer than
/// the near plane or does not project to a finite position.
pub fn project_box(bounds: Aabb, view_transform: &ViewTransform) -> Option<[Vec2; 2]> {
    let margin = RELATIVE_BOX_MARGIN
        * bounds.min.abs().max(bounds.max.abs()).max(view_transform.camera_position.abs()).max_element();
    bounds.expanded(margin).corners().into_iter().try_fold(
        [Vec2::INFINITY, Vec2::NEG_INFINITY],
        |[min, max], corner| {
            let pixel = view_transform
                .project_to_pixel(view_transform.transform_to_camera(corner))
                .filter(|pixel| pixel.is_finite())?;
            Some([min.min(pixel), max.max(pixel)])
        },
    )
}
