//! An agent's motion over its navmesh, in world units.

use alberti_core::math::DVec2;

use super::obstacle::to_horizontal;
use crate::navmesh::{Ground, NavLocation};

/// The distance ahead and behind at which heights are sampled for a slope, in cells. It spans several cells, and a
/// step of a staircase, because heights are discontinuous.
const SLOPE_SAMPLE_CELLS: f64 = 3.0;

/// The part of a navmesh that one agent may enter.
#[derive(Clone, Copy)]
pub(super) struct WalkableArea<'a> {
    pub navmesh: &'a Ground,
    pub max_area_cost: f32,
}

impl WalkableArea<'_> {
    /// Moves `location` by `motion`, in meters along X and Z, sliding along boundaries.
    #[inline]
    pub fn move_by(self, location: NavLocation, motion: DVec2) -> NavLocation {
        self.navmesh.move_along_surface(location, motion / self.navmesh.surface().cell_size(), self.max_area_cost)
    }

    /// The world X and Z of `location`.
    pub fn get_position(self, location: NavLocation) -> DVec2 {
        to_horizontal(self.navmesh.world_position(location))
    }

    /// Returns the rise per horizontal meter at `location` along the unit vector `direction`, by central difference.
    pub fn compute_slope(self, location: NavLocation, direction: DVec2) -> f64 {
        let distance = SLOPE_SAMPLE_CELLS * self.navmesh.surface().cell_size();
        let [behind, ahead] =
            [-distance, distance].map(|offset| self.navmesh.world_position(self.move_by(location, direction * offset)));
        (ahead.y - behind.y) / to_horizontal(ahead - behind).length().max(distance)
    }
}
