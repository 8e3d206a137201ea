//! Builds water volumes.

use super::values::{get_f32_or, get_vec3_or};
use crate::math::{Aabb, Color, Vec3};
use crate::physics::Water;
use crate::scene::desc::{DescError, WaterDesc};

const DEFAULT_COLOR: Color = Color([0x1f, 0x7f, 0xb8, 0x80]);

impl WaterDesc {
    /// Returns the volume and its color.
    pub(crate) fn build_water(&self) -> (Water, Color) {
        let (center, half_size) = (get_vec3_or(self.position, Vec3::ZERO), self.size.as_vec3() / 2.0);
        let defaults = Water::new(Aabb { min: center - half_size, max: center + half_size });
        let water = Water {
            density: get_f32_or(self.density, defaults.density),
            drag: get_f32_or(self.drag, defaults.drag),
            current: get_vec3_or(self.current, defaults.current),
            ..defaults
        };
        (water, self.color.unwrap_or(DEFAULT_COLOR))
    }

    pub(in crate::scene) fn check_physical_ranges(&self) -> Result<(), DescError> {
        self.build_water().0.check().map_err(|invalid| match invalid.field {
            "bounds" => {
                DescError::new("size", format!("the bounds given by `position` and `size` {}", invalid.message))
            }
            _ => DescError::from_invalid(invalid),
        })
    }
}
