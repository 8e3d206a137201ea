//! Water volumes, and their spatial index.
//!
//! A BVH cannot grow, so the index is a sequence of BVHs whose sizes are decreasing powers of two, which are merged like
//! the digits of a binary counter: Bentley and Saxe, "Decomposable Searching Problems" (1980).

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::bvh::{Bvh, SweptAabb};
use alberti_core::math::{Aabb, Affine3, Vec3};
use alberti_core::simd::SimdLevel;

use super::up_axis::UpAxis;
use super::{RigidBody, Settings};

/// The volumes in the smallest BVH. Fewer are faster to test one by one.
const MIN_TREE_LEN: usize = 16;

/// An axis-aligned volume of water. Its surface is the face opposite to the largest component of gravity, or the +Y
/// face with zero gravity.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Water {
    /// The volume. It affects a body whose center of mass is inside or directly above it.
    pub bounds: Aabb,
    /// The density in kg/m³. Bodies of lower density float.
    pub density: f32,
    /// The linear damping, per second, of a submerged body as dense as the water. Lighter bodies slow faster.
    pub drag: f32,
    /// The flow velocity toward which drag pulls bodies, in meters per second.
    pub current: Vec3,
}

impl Water {
    /// Creates still fresh water with a drag of 2.
    pub fn new(bounds: Aabb) -> Self {
        Self { bounds, density: 1000.0, drag: 2.0, current: Vec3::ZERO }
    }

    /// Validates the water, and returns the first field that is out of range.
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::check_finite(self.bounds.min, "bounds").and(Invalid::check_finite(self.bounds.max, "bounds"))?;
        let size = self.bounds.size();
        Invalid::check(
            size.min_element() > 0.0,
            "bounds",
            format_args!("must have a positive size along each axis, got {size}"),
        )?;
        Invalid::check_range(self.density, 1e-3..=1e6, "density")?;
        Invalid::check_range(self.drag, 0.0..=1e6, "drag")?;
        Invalid::check_finite(self.current, "current")
    }

    /// Returns the submerged volume of `body` in m³, and the vector from its center of mass to the center of buoyancy.
    fn compute_submerged_volume(&self, body: &RigidBody, up: UpAxis) -> Option<(f32, Vec3)> {
        let (bounds, center) = (up.to_upright_bounds(self.bounds), up.to_upright(body.center));
        let extended_bounds = Aabb { max: bounds.max + Vec3::Y * body.collider.bounding_radius, ..bounds };
        extended_bounds.contains(center).then_some(())?;
        let height = Vec3::Y * (center.y - bounds.max.y);
        let water_from_local = Affine3::from_mat3_translation(up.to_upright_axes(body.axes), height);
        let (volume, moment) = body.collider.compute_submerged_volume(&water_from_local);
        (volume > 0.0).then(|| (volume, up.to_world(moment / volume - height)))
    }
}

/// The water volumes of a simulation, in the order in which they were added.
#[derive(Clone, Debug, Default, Archive)]
pub struct WaterSet {
    volumes: Vec<Water>,
    /// The index of each BVH's first volume, and the BVH. The last `len % MIN_TREE_LEN` volumes are in none.
    trees: Vec<(usize, Bvh)>,
}

impl WaterSet {
    pub fn as_slice(&self) -> &[Water] {
        &self.volumes
    }

    /// Appends a volume, in amortized `O(log² n)` time.
    pub fn push(&mut self, water: Water) {
        self.volumes.push(water);
        let len = self.volumes.len();
        if len.is_multiple_of(MIN_TREE_LEN) {
            let start = len - (1 << len.trailing_zeros());
            self.trees.retain(|&(tree_start, _)| tree_start < start);
            self.trees.push((start, Bvh::from_aabbs(self.volumes[start..].iter().map(|water| water.bounds))));
        }
    }

    /// Calls `visit` with the index of each volume that `sweep` may intersect, and the volume, in no particular order.
    #[inline]
    pub fn query(&self, level: SimdLevel, sweep: &SweptAabb, mut visit: impl FnMut(usize, &Water)) {
        for (start, tree) in &self.trees {
            tree.cast_aabb(level, sweep, !0, &mut |offset| {
                visit(start + offset as usize, &self.volumes[start + offset as usize]);
                sweep.max_time
            });
        }
        let len = self.volumes.len();
        (len - len % MIN_TREE_LEN..len).for_each(|index| visit(index, &self.volumes[index]));
    }

    /// Returns the first volume that overlaps `region` and for which `evaluate` returns a value, and that value.
    #[inline]
    pub fn find_first<T>(
        &self,
        level: SimdLevel,
        region: Aabb,
        evaluate: impl Fn(&Water) -> Option<T>,
    ) -> Option<(&Water, T)> {
        let mut min_index = 0;
        // Each query finds the next candidate, so that `evaluate` does not run for every one of many nested volumes.
        while min_index < self.volumes.len() {
            let mut first_index = usize::MAX;
            self.query(level, &SweptAabb::stationary(region), |index, water| {
                if (min_index..first_index).contains(&index) && water.bounds.overlaps(region) {
                    first_index = index;
                }
            });
            let water = self.volumes.get(first_index)?;
            if let Some(value) = evaluate(water) {
                return Some((water, value));
            }
            min_index = first_index + 1;
        }
        None
    }

    /// Returns the first volume in which `body` is submerged, and the result of [`Water::compute_submerged_volume`].
    #[inline(always)]
    pub fn find_submersion(&self, settings: &Settings, body: &RigidBody) -> Option<(&Water, (f32, Vec3))> {
        if self.volumes.is_empty() {
            return None;
        }
        let up = UpAxis::from_gravity(settings.gravity);
        let region = Aabb::from_points([body.center - up.to_vector() * body.collider.bounding_radius, body.center]);
        self.find_first(settings.simd, region, |water| water.compute_submerged_volume(body, up))
    }
}
