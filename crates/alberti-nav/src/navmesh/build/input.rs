//! The inputs of a navmesh build: the level geometry and the agent's dimensions.

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::{DVec2, DVec3};

/// The maximum slope is 80°. The margin admits any rounding of that angle to radians.
const MAX_SLOPE_DEGREES: f32 = 80.001;
/// The largest magnitude of a vertex coordinate, in meters.
const MAX_COORDINATE: f64 = 1e12;
/// The agent's radius in cells.
pub const CELLS_PER_RADIUS: f64 = 4.0;
/// The grid-space X and Z of the world's origin. The half cell keeps walls at round coordinates off the column
/// boundaries, where rounding errors would decide their column.
pub const GRID_OFFSET: f64 = 0.5;
/// Heights that differ by less than this are equal, in meters. It makes a step of exactly the maximum height walkable.
pub const HEIGHT_TOLERANCE: f64 = 1e-4;

/// The dimensions and limits of the agent that a navmesh is built for.
#[doc(alias = "AgentDimensions", alias = "BuildConfig")]
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Walker {
    /// The minimum distance from the agent's center to walls and ledges, in meters. The default is 0.4.
    pub radius: f32,
    /// The vertical clearance that the agent needs, in meters. The default is 1.8.
    pub height: f32,
    /// The maximum step height, up or down, in meters. The default is 0.4.
    #[doc(alias = "max_climb")]
    pub step: f32,
    /// The maximum walkable slope, in radians. The default is 45°.
    #[doc(alias = "max_slope")]
    pub slope: f32,
}

impl Default for Walker {
    fn default() -> Self {
        Self { radius: 0.4, height: 1.8, step: 0.4, slope: 45_f32.to_radians() }
    }
}

impl Walker {
    /// The width of a cell, in meters.
    pub(super) fn cell_size(&self) -> f64 {
        f64::from(self.radius) / CELLS_PER_RADIUS
    }

    pub(super) fn grid_from_world(&self, position: DVec2) -> DVec2 {
        position / self.cell_size() + GRID_OFFSET
    }

    /// The largest height difference between connected adjacent cells, in meters. A walkable slope rises between them
    /// even if the maximum step is zero.
    pub(super) fn compute_max_climb(&self) -> f64 {
        1.001 * f64::from(self.step).max(self.cell_size() * libm::tan(self.slope.into())) + HEIGHT_TOLERANCE
    }

    /// Returns an error for the first field that is out of range.
    pub fn validate(&self) -> Result<(), Invalid> {
        Invalid::check_range(self.radius, 1e-3..=1e6, "radius")?;
        Invalid::check_range(self.height, 1e-3..=1e6, "height")?;
        Invalid::check(
            self.step >= 0.0 && self.step < self.height,
            "step",
            format_args!("must be at least 0 and less than the height of {} m, got {}", self.height, self.step),
        )?;
        Invalid::check(
            (0.0..=MAX_SLOPE_DEGREES.to_radians()).contains(&self.slope),
            "slope",
            format_args!("must be in [0, 80] degrees, got {:.2}", self.slope.to_degrees()),
        )
    }
}

/// A vertical prism that marks part of a level as having its own cost, such as a pit, a road, water or a doorway.
#[doc(alias = "AreaVolume")]
#[derive(Clone, Debug, PartialEq, Archive)]
pub struct Zone {
    /// The world X and Z of the polygon's vertices, in order. There must be at least three.
    pub outline: Vec<DVec2>,
    /// The minimum and maximum world Y of the floors that it covers. They may be infinite.
    pub heights: [f64; 2],
    /// Whether it is dilated by the agent's radius, as an obstacle such as a door must be.
    pub is_solid: bool,
}

/// The input geometry of a navmesh, in world space with +Y up.
#[doc(alias = "InputGeometry")]
#[derive(Clone, Debug, Default, Archive)]
pub struct Level {
    /// A triangle soup. Only triangles that are counterclockwise when seen from above can be walkable. A closed
    /// mesh in it is filled if it faces outward, and is a room if it faces inward.
    pub triangles: Vec<[DVec3; 3]>,
    /// The triangles of each convex solid. It is filled even if its mesh is not watertight.
    pub solids: Vec<Vec<[DVec3; 3]>>,
    /// The area volumes. A [`Ground`](crate::Ground) assigns a cost to each.
    pub zones: Vec<Zone>,
}

impl Level {
    pub(super) fn vertices(&self) -> impl Iterator<Item = DVec3> {
        self.triangles.iter().chain(self.solids.iter().flatten()).flatten().copied()
    }

    pub(super) fn validate(&self) -> Result<(), Invalid> {
        for (index, Zone { outline, heights, .. }) in self.zones.iter().enumerate() {
            let (vertex_count, finite_count) =
                (outline.len(), outline.iter().filter(|vertex| vertex.is_finite()).count());
            Invalid::check(
                vertex_count >= 3 && finite_count == vertex_count,
                "outline",
                format_args!(
                    "needs 3 or more vertices, all finite; zone {index} has {vertex_count}, {finite_count} finite"
                ),
            )?;
            Invalid::check(
                heights[0] <= heights[1],
                "heights",
                format_args!("must be [min, max] with min <= max, but zone {index} has {heights:?}"),
            )?;
        }
        match self.vertices().find(|vertex| !vertex.abs().cmple(DVec3::splat(MAX_COORDINATE)).all()) {
            Some(vertex) => Err(Invalid::new(
                "level",
                format!("has a vertex at {vertex}; coordinates must be finite and within ±{MAX_COORDINATE:e}"),
            )),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn validate_reversed_zone_heights_reports_heights_field() {
        let zone = Zone { outline: vec![DVec2::ZERO, DVec2::X, DVec2::Y], heights: [2.0, 1.0], is_solid: false };
        let level = Level { zones: vec![zone], ..Level::default() };
        assert_eq!(level.validate().unwrap_err().field, "heights");
    }
}
