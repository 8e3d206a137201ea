//! Builds agent dimensions, cost regions, off-mesh links and doors.

use super::values::get_f32_or;
use crate::math::{DAabb, DVec2};
use crate::pathfinding::{Link, Walker};
use crate::scene::UprightBasis;
use crate::scene::desc::{DescError, LinkDesc, RegionDesc, WalkingDesc};
use crate::scene::navigation::{Region, VerticalExtent};

impl WalkingDesc {
    /// Returns `defaults` with this desc's overrides.
    pub(crate) fn build_walker(&self, defaults: Walker) -> Result<Walker, DescError> {
        let Self { radius, height, step, slope } = *self;
        let height = get_f32_or(height, defaults.height);
        let walker = Walker {
            radius: get_f32_or(radius, defaults.radius),
            height,
            step: get_f32_or(step, if defaults.step < height { defaults.step } else { height / 2.0 }),
            slope: slope.map_or(defaults.slope, |slope| (slope as f32).to_radians()),
        };
        walker.validate().map(|()| walker).map_err(DescError::from_invalid)
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        self.build_walker(Walker::default()).map(drop)
    }
}

impl RegionDesc {
    /// `footprint` is the outline and the bounds of `object` in upright space, if that is set.
    pub(in crate::scene) fn build_region(
        &self,
        footprint: Option<(Vec<DVec2>, DAabb)>,
        basis: UprightBasis,
    ) -> Result<Region, DescError> {
        let (outline, vertical_extent) = match self.object.as_ref().zip(footprint) {
            Some((object, (outline, _))) if outline.len() < 3 => {
                return Err(DescError::new(
                    "object",
                    format!("the object `{object}` has no footprint in the horizontal plane"),
                ));
            }
            Some((_, (outline, bounds))) => (outline, VerticalExtent::Object([bounds.min.y, bounds.max.y])),
            None => (
                self.outline.iter().flatten().map(|&vertex| basis.to_upright_horizontal(vertex)).collect(),
                VerticalExtent::HeightRange([f64::NEG_INFINITY, f64::INFINITY]),
            ),
        };
        // Heights are rounded like the level's geometry, so that a floor exactly at a bound is included.
        let heights = self.heights.map(|heights| heights.map(|height| f64::from(height as f32)));
        Ok(Region {
            name: self.name.clone().or_else(|| self.object.as_ref()?.as_name().map(String::from)),
            cost: self.cost as f32,
            outline,
            vertical_extent: heights.map_or(vertical_extent, VerticalExtent::HeightRange),
        })
    }
}

impl LinkDesc {
    pub(crate) fn build_link(&self, basis: UprightBasis) -> Link {
        Link { from: basis.to_upright(self.from), to: basis.to_upright(self.to), cost: self.resolve_cost() }
    }
}
