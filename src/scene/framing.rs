//! Auto-framing: fits a camera's position so that the scene fills the image.
//!
//! Each side plane of the frustum has a known normal `n`. Its tightest offset is the support function
//! `h(n) = max(n · p)` over all vertices `p`. The four offsets give the closest camera position that contains every
//! vertex, in one pass over the vertices.

use alberti_core::simd::LANES;
use rayon::prelude::*;

use crate::archive::Archive;
use crate::math::{Aabb, Affine3, Quat, Vec2, Vec3, Vec4, vec2, vec3};
use crate::model::Mesh;
use crate::render::{Camera, Instance, Lens};

/// The fraction of the image width or height that a framed subject spans.
pub(crate) const FILL_FRACTION: f32 = 0.92;

/// The minimum camera distance or orthographic height, as a fraction of the subject's radius.
pub(crate) const MIN_FIT_FRACTION: f32 = 0.1;

/// The near distance of a fitted camera, as a fraction of its distance to the target.
const NEAR_FRACTION: f32 = 1e-3;

/// The default vertical field of view of an auto-framed camera, in radians.
pub(crate) const FRAMING_FOV: f32 = 30_f32.to_radians();

/// The azimuth of the three-quarter view, from +Z toward +X, in radians.
const DEFAULT_AZIMUTH: f32 = 35_f32.to_radians();

/// The elevation of the three-quarter view above the horizon, in radians.
pub(crate) const DEFAULT_ELEVATION: f32 = 25_f32.to_radians();

/// The default camera rotation: from the front, to the right and above.
pub(super) fn three_quarter_rotation() -> Quat {
    Quat::from_rotation_y(DEFAULT_AZIMUTH) * Quat::from_rotation_x(-DEFAULT_ELEVATION)
}

/// The geometry to frame.
#[derive(Clone, Copy)]
pub(crate) struct FramingSubject<'a> {
    pub instances: &'a [Instance],
    /// Further volumes to frame, such as those that animations sweep.
    pub extra_bounds: &'a [Aabb],
    /// The AABB of `instances` and `extra_bounds`.
    pub bounds: Aabb,
}

/// A fitted camera position, as a look-at point and a distance from it in meters.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct CameraFit {
    pub target: Vec3,
    pub distance: f32,
}

impl FramingSubject<'_> {
    /// The center of `bounds`, or the origin if it is empty.
    pub fn center(self) -> Vec3 {
        if self.bounds.is_empty() { Vec3::ZERO } else { self.bounds.center() }
    }

    /// Half the diagonal of `bounds`, or 1 m if it is empty or degenerate.
    pub fn radius(self) -> f32 {
        let radius = self.bounds.half_size().as_dvec3().length() as f32;
        if radius.is_normal() { radius } else { 1.0 }
    }

    /// The distance in meters from a camera at `position` to its target, if it has no look-at point. It is positive.
    pub fn compute_target_distance(self, position: Vec3) -> f32 {
        position.distance(self.center()).max(self.radius() * MIN_FIT_FRACTION)
    }

    /// Fits the closest perspective camera whose frustum contains the subject. It faces `target` if one is given.
    /// `slopes` comes from [`compute_frustum_slopes`].
    pub fn fit_perspective(self, rotation: Quat, slopes: Vec2, target: Option<Vec3>) -> CameraFit {
        let (target, half_size) = self.fit_cross_section(rotation, slopes, target);
        CameraFit { target, distance: (half_size / slopes).max_element().max(self.radius() * MIN_FIT_FRACTION) }
    }

    /// Returns the center and half size of the tightest frustum's cross section, at the depth of `target` or else of
    /// the subject's center. With a `target`, the cross section is enlarged to be centered on it.
    pub fn fit_cross_section(self, rotation: Quat, slopes: Vec2, target: Option<Vec3>) -> (Vec3, Vec2) {
        let origin = target.unwrap_or(self.center());
        let normals = compute_side_normals(slopes).map(|normal| rotation * normal);
        let [x, y, z] = [0, 1, 2].map(|axis| Vec4::from(normals.map(|normal| normal[axis])));
        let support = self.compute_support(origin, |point| x * point.x + y * point.y + z * point.z);
        let (right_top, left_bottom) = (vec2(support.x, support.z), vec2(support.y, support.w));
        match target {
            Some(target) => (target, right_top.max(left_bottom)),
            None => {
                (origin + rotation * ((right_top - left_bottom) * 0.5).extend(0.0), (right_top + left_bottom) * 0.5)
            }
        }
    }

    /// Computes the componentwise maximum of `evaluate` over all vertices, taken relative to `origin`. Each component
    /// must be convex and positively homogeneous.
    pub fn compute_support(self, origin: Vec3, evaluate: impl Fn(Vec3) -> Vec4 + Sync) -> Vec4 {
        // Normalizing by the radius keeps squared lengths within the range of `f32` at any scale.
        let radius = self.radius();
        let unit_from_world = Affine3::from_scale(Vec3::splat(radius.recip())) * Affine3::from_translation(-origin);
        let bind_instance = |instance: &Instance| {
            let (unit_from_object, evaluate) = (unit_from_world * instance.world_from_object, &evaluate);
            move |point: Vec3| evaluate(unit_from_object.transform_point3(point))
        };
        let instances = self.instances.par_iter().with_min_len(self.instances.len() / 64);

        // One vertex of each instance gives a lower bound, which lets most instances be rejected by their AABB.
        let lower_bound = (instances.clone())
            .map(|instance| reduce_max(instance.mesh.positions().take(1).map(bind_instance(instance))))
            .reduce(|| Vec4::NEG_INFINITY, Vec4::max);
        let has_only_extra_bounds =
            !self.extra_bounds.is_empty() && self.instances.iter().all(|instance| instance.mesh.bounds().is_empty());
        if !lower_bound.is_finite() && !has_only_extra_bounds {
            return Vec4::ZERO;
        }
        let support = instances
            .filter(|instance| {
                reduce_max(instance.mesh.bounds().corners().map(bind_instance(instance))).cmpgt(lower_bound).any()
            })
            .map(|instance| {
                compute_mesh_support(&instance.mesh, unit_from_world * instance.world_from_object, &evaluate)
            })
            .reduce(|| lower_bound, Vec4::max);
        let corners = self.extra_bounds.iter().flat_map(|aabb| aabb.corners());
        let support = support.max(reduce_max(corners.map(|corner| evaluate(unit_from_world.transform_point3(corner)))));
        // Adding zero maps -0 to +0, so that the result does not depend on the order of the parallel reduction.
        (support + 0.0) * radius
    }
}

/// Computes the componentwise maximum of `evaluate` over the vertices of `mesh`, after `unit_from_object`.
///
/// A convex, positively homogeneous `f` is subadditive, so within an AABB `f(p) ≤ f(center) + Σ half_sizeᵢ · f(±axisᵢ)`.
/// That bound rejects nearly all meshlets.
fn compute_mesh_support(mesh: &Mesh, unit_from_object: Affine3, evaluate: &impl Fn(Vec3) -> Vec4) -> Vec4 {
    /// Covers the rounding of the bound, as a fraction of the subject's radius.
    const BOUND_MARGIN: f32 = 1e-4;
    let evaluate_point = |point| evaluate(unit_from_object.transform_point3(point));
    let [x, y, z] =
        Vec3::AXES.map(|axis| unit_from_object.matrix3 * axis).map(|axis| evaluate(axis).max(evaluate(-axis)));
    let mut support = Vec4::NEG_INFINITY;
    // One vertex of each group of meshlets gives a lower bound.
    for index in (0..mesh.meshlets.len()).step_by(LANES) {
        support = support.max(reduce_max(mesh.meshlet_positions(index).take(1).map(evaluate_point)));
    }
    for index in 0..mesh.meshlets.len() {
        let (center, half_size) = mesh.get_meshlet_bounds(index);
        let bound = evaluate_point(center) + x * half_size.x + y * half_size.y + z * half_size.z + BOUND_MARGIN;
        if !bound.cmple(support).all() {
            support = support.max(reduce_max(mesh.meshlet_positions(index).map(evaluate_point)));
        }
    }
    support
}

fn reduce_max(values: impl IntoIterator<Item = Vec4>) -> Vec4 {
    values.into_iter().fold(Vec4::NEG_INFINITY, Vec4::max)
}

/// Computes the tangents of the horizontal and vertical half angles of the part of the frustum that the subject fills.
pub(crate) fn compute_frustum_slopes(fov: f32, aspect: f32) -> Vec2 {
    vec2(aspect, 1.0) * libm::tanf(fov * 0.5) * FILL_FRACTION
}

/// Computes the unnormalized outward normals of the right, left, top and bottom frustum planes, in camera space.
pub(crate) fn compute_side_normals(slopes: Vec2) -> [Vec3; 4] {
    [vec3(1.0, 0.0, slopes.x), vec3(-1.0, 0.0, slopes.x), vec3(0.0, 1.0, slopes.y), vec3(0.0, -1.0, slopes.y)]
}

impl CameraFit {
    pub fn camera_position(self, rotation: Quat) -> Vec3 {
        self.target + rotation * Vec3::Z * self.distance
    }

    pub fn to_camera(self, rotation: Quat, lens: Lens) -> Camera {
        Camera {
            position: self.camera_position(rotation),
            rotation,
            lens,
            near: self.distance * NEAR_FRACTION,
            ..Camera::default()
        }
    }
}
