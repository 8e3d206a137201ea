//! Selects levels of detail (LODs) under [`Settings::lod_error`], by projecting their errors to the screen.
//!
//! A point at depth `w` and at an angle `θ` from the optical axis that moves by `e` moves on screen by at most
//! `e f / (w cos θ)` pixels, for a focal length `f`. The selection uses the greatest `θ` in the frame, and the least
//! `w` in the AABB of the simplified region.

use std::ops::Range;

use crate::instance_setup::InstanceViewData;
use crate::settings::{Settings, Shading, Wireframe};
use crate::view::View;
use crate::view_transform::ViewTransform;
use alberti_asset::{LodBounds, LodHierarchy, build_lod_hierarchies};
use alberti_core::math::{Aabb, Mat3, Vec3, Vec4, vec2};

/// The greatest error in a shadow map, in texels. It is small enough for the shadow bias to cover.
const MAX_SHADOW_LOD_ERROR: f32 = 0.5;
/// The least width of the shadow filter per pixel of error. The shadow bias is proportional to this width, and must
/// exceed the depth of a simplified surface below the one in the shadow map.
const SHADOW_SOFTNESS_PER_LOD_ERROR: f32 = 1.5;

impl Settings {
    /// Returns the error limit in effect, in pixels. It is zero if individual triangles are visible.
    pub(crate) fn get_lod_error(&self) -> f32 {
        let is_enabled = self.lod_error > 0.0 && self.wireframe == Wireframe::Off && self.shading != Shading::Flat;
        if is_enabled { self.lod_error.min(Self::MAX_LOD_ERROR) } else { 0.0 }
    }

    /// Returns the error limit in shadow maps, in texels.
    pub(crate) fn get_shadow_lod_error(&self) -> f32 {
        self.get_lod_error().min(MAX_SHADOW_LOD_ERROR)
    }

    /// Returns the width of the shadow filter in effect, in pixels.
    pub(crate) fn get_shadow_softness(&self) -> f32 {
        self.shadow_softness.max(SHADOW_SOFTNESS_PER_LOD_ERROR * self.get_lod_error())
    }
}

/// Builds the hierarchies that `views` need and their meshes lack.
pub fn prepare_hierarchies<'a>(views: impl Iterator<Item = &'a View<'a>>) {
    let mut previous_instances = None;
    let views = views.filter(|view| {
        let instances = std::ptr::from_ref(view.instances);
        view.settings.get_lod_error() > 0.0 && previous_instances.replace(instances) != Some(instances)
    });
    build_lod_hierarchies(views.flat_map(|view| view.instances).map(|instance| &*instance.mesh));
}

impl ViewTransform {
    /// Sets [`ViewTransform::lod_tolerance`] for an error of at most `max_error` pixels anywhere in the frame.
    pub fn with_lod_error(self, max_error: f32) -> Self {
        let size = vec2(self.size[0] as f32, self.size[1] as f32);
        let max_tangent = self.principal_point.max(size - self.principal_point) / self.focal_length;
        let max_secant = if self.is_perspective { max_tangent.extend(1.0).length() } else { 1.0 };
        Self { lod_tolerance: max_error / (self.focal_length.max_element() * max_secant), ..self }
    }
}

/// Returns an upper bound of the factor by which `matrix` lengthens a vector. It is exact unless `matrix` has shear.
pub fn compute_max_scale(matrix: Mat3) -> f32 {
    // The largest absolute row sum of MᵀM bounds its largest eigenvalue.
    ((matrix.transpose() * matrix).abs() * Vec3::ONE).max_element().sqrt()
}

/// Decides which errors are acceptable for one instance in one view.
pub struct LodSelector {
    /// The matrix row that gives the clip-space `w` of an object-space point.
    w_from_object: Vec4,
    max_scale: f32,
    tolerance: f32,
}

impl LodSelector {
    pub fn new(view_data: &InstanceViewData, view_transform: &ViewTransform) -> Self {
        Self {
            w_from_object: view_data.clip_from_object.w,
            max_scale: compute_max_scale(view_data.camera_from_object.matrix3),
            tolerance: view_transform.lod_tolerance,
        }
    }

    /// Returns whether the error of `bounds` is within the tolerance everywhere in its AABB. Every operation is
    /// monotonic even with rounding, so a smaller error in a contained AABB is accepted too. Otherwise cracks
    /// would appear.
    #[inline]
    pub fn accepts(&self, LodBounds { error, aabb }: LodBounds) -> bool {
        let row = self.w_from_object.truncate();
        let min_w = (row * aabb.min).min(row * aabb.max).element_sum() + self.w_from_object.w;
        error * self.max_scale <= self.tolerance * min_w.max(0.0)
    }

    /// Returns the length of the prefix of the meshlets of `hierarchy` that contains all selected ones. `aabb` is that
    /// of the full mesh.
    pub fn count_candidates(&self, hierarchy: &LodHierarchy, aabb: Aabb) -> usize {
        hierarchy.meshlets.partition_point(|meshlet| !self.accepts(LodBounds { aabb, ..meshlet.coarser }))
    }

    /// Returns one bit for each of up to 16 `meshlets` of `hierarchy`, which is set if the meshlet is selected.
    pub fn select_meshlets(&self, hierarchy: &LodHierarchy, meshlets: Range<usize>) -> u16 {
        let meshlets = hierarchy.meshlets[meshlets.start..].iter().take(meshlets.len());
        meshlets.rfold(0, |bits, meshlet| {
            bits << 1 | u16::from(self.accepts(meshlet.own) && !self.accepts(meshlet.coarser))
        })
    }
}
