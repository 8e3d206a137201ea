//! Traversal costs, shared by grids and navmeshes.
//!
//! An *area cost* is the cost per unit of length of crossing a tile or a polygon. Searches run on *fixed-point* costs:
//! integers, whose sums are exact and do not depend on their order.

use alberti_core::Invalid;

const MIN_AREA_COST: f32 = 0.1;
const MAX_AREA_COST: f32 = 1000.0;

/// Added before truncating a cost to fixed point. It rounds up, so that distance remains an admissible heuristic, and
/// is below 1, so that exact integers do not change.
pub const ROUND_UP_BIAS: f64 = 0.999;

/// Fails unless `area_cost` is in [0.1, 1000] or is infinite, which means impassable.
pub fn validate_area_cost(area_cost: f32) -> Result<(), Invalid> {
    if area_cost == f32::INFINITY {
        Ok(())
    } else {
        Invalid::check_range(area_cost, MIN_AREA_COST..=MAX_AREA_COST, "cost")
    }
}
