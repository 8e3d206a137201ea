//! Tracing the boundaries of a tile's floors along subcell edges.
//!
//! Each vertex then moves from its subcell corner to the mean of the points at which the true boundary passes between
//! the four subcells around it, as in surface nets (Gibson, "Constrained Elastic Surface Nets", 1998). It stays between
//! their centers, so contours never cross.

use alberti_core::math::{DVec2, Vec2};

use super::clearance::MIN_CLEARANCE;
use super::floors::{FloorPartition, OUTSIDE_TILE};
use super::tile::{SUBCELLS_PER_CELL, Seam, TileContour, TileInput, quantize_position};
use super::voxelize::{DIRECTIONS, Voxels};
use crate::index::NULL_INDEX;

/// The minimum distance of a boundary from a subcell's center, in subcells. It keeps quantized vertices distinct.
const MIN_CROSSING_FRACTION: f64 = 0.0625;
/// Bisection steps that locate a zone's boundary between two subcells.
const BISECTION_STEPS: usize = 6;
const SUBCELL_WIDTH: f64 = 1.0 / SUBCELLS_PER_CELL as f64;

/// A subcell edge on the boundary of a floor.
#[derive(Clone, Copy)]
struct RawEdge {
    /// The subcell corner at its end, and the vertex there, in cells from the tile's origin.
    corner: DVec2,
    end: Vec2,
    /// Whether more than two boundaries meet at `end`.
    is_junction: bool,
    adjacent_floor: u32,
    /// The outward normal.
    direction: usize,
}

struct Tracer<'a> {
    input: &'a TileInput<'a>,
    voxels: &'a Voxels,
    clearances: &'a [f32],
    partition: &'a FloorPartition,
}

/// Returns the contours inside the tile, and its seams. A contour that two floors share appears only once.
pub fn trace_contours(
    input: &TileInput,
    voxels: &Voxels,
    clearances: &[f32],
    partition: &FloorPartition,
) -> (Vec<TileContour>, Vec<Seam>) {
    let tracer = Tracer { input, voxels, clearances, partition };
    // Each subcell has a bit for each direction whose edge has been traced.
    let (mut traced_masks, mut contours, mut seams) = (vec![0_u8; clearances.len()], Vec::new(), Vec::new());
    for (subcell, &floor) in (0..).zip(&partition.subcell_floors).filter(|pair| *pair.1 < OUTSIDE_TILE) {
        // Every ring has an edge that faces +X.
        if tracer.get_floor(voxels.find_adjacent_subcell(subcell, 0)) != floor {
            split_ring(&tracer.trace_ring(subcell, &mut traced_masks), floor, &mut contours, &mut seams);
        }
    }
    (contours, seams)
}

impl Tracer<'_> {
    #[inline]
    fn get_floor(&self, subcell: u32) -> u32 {
        self.partition.subcell_floors.get(subcell as usize).copied().unwrap_or(NULL_INDEX)
    }

    /// Follows the boundary from the +X edge of `subcell`, with the floor on its left, unless it has been traced.
    fn trace_ring(&self, mut subcell: u32, traced_masks: &mut [u8]) -> Vec<RawEdge> {
        let (floor, mut direction, mut ring) = (self.get_floor(subcell), 0, Vec::new());
        let step = |subcell: u32, direction: usize| match subcell {
            NULL_INDEX => NULL_INDEX,
            _ => self.voxels.find_adjacent_subcell(subcell, direction),
        };
        while traced_masks[subcell as usize] >> direction & 1 == 0 {
            traced_masks[subcell as usize] |= 1 << direction;
            let left = (direction + 1) % 4;
            let [outward, forward] = [direction, left].map(|index| DVec2::from(DIRECTIONS[index].map(f64::from)));
            // The four subcells around the edge's end, in counterclockwise order.
            let quad = [subcell, step(subcell, direction), step(step(subcell, left), direction), step(subcell, left)];
            let offsets = [-outward - forward, outward - forward, outward + forward, forward - outward]
                .map(|offset| 0.5 * SUBCELL_WIDTH * offset);
            let (floors, corner) =
                (quad.map(|subcell| self.get_floor(subcell)), self.voxels.get_subcell_center(subcell).0 - offsets[0]);
            let displacement = quantize_position(self.compute_displacement(corner, quad, offsets));
            let corner = corner - self.input.square.origin;
            ring.push(RawEdge {
                corner,
                end: (corner + displacement).as_vec2(),
                is_junction: (0..4).filter(|&index| floors[index] != floors[(index + 1) % 4]).count() > 2,
                adjacent_floor: floors[1],
                direction,
            });
            match (floors[3] == floor, floors[2] == floor) {
                (false, _) => direction = left,
                (true, false) => subcell = quad[3],
                (true, true) => (subcell, direction) = (quad[2], (direction + 3) % 4),
            }
        }
        ring
    }

    /// The offset of a vertex from its grid-space `corner`. `offsets` are the centers of the subcells in `quad`.
    fn compute_displacement(&self, corner: DVec2, quad: [u32; 4], offsets: [DVec2; 4]) -> DVec2 {
        let is_walkable = quad.map(|subcell| self.get_floor(subcell) != NULL_INDEX);
        let has_wall = is_walkable.contains(&false);
        let (mut sum, mut count) = (DVec2::ZERO, 0.0_f64);
        for (first, second) in [(0, 1), (0, 3), (1, 2), (3, 2)] {
            // A subcell between two walls has its own vertex, whether or not the opposite one is walkable.
            if first != 0 && !is_walkable[1] && !is_walkable[3] {
                break;
            }
            // A fixed order makes the result the same from whichever floor or tile the corner is reached.
            let is_ordered = offsets[first].element_sum() < offsets[second].element_sum();
            let [from, to] = if is_ordered { [first, second] } else { [second, first] };
            let fraction = if is_walkable[from] != is_walkable[to] {
                let [start, end] = [from, to]
                    .map(|index| self.clearances.get(quad[index] as usize).map_or(0.0, |value| value.min(1e3)));
                f64::from((MIN_CLEARANCE - start) / (end - start))
            } else if !has_wall
                && self.partition.subcell_areas[quad[from] as usize] != self.partition.subcell_areas[quad[to] as usize]
            {
                self.find_zone_crossing([from, to].map(|index| corner + offsets[index]), quad[from])
            } else {
                continue;
            };
            let fraction = fraction.clamp(MIN_CROSSING_FRACTION, 1.0 - MIN_CROSSING_FRACTION);
            // The sum of quantized values is exact, and so does not depend on their order.
            (sum, count) = (sum + quantize_position(offsets[from].lerp(offsets[to], fraction)), count + 1.0);
        }
        sum / count.max(1.0)
    }

    /// The fraction of the segment `[from, to]` at which the zones change. `subcell` is the one at `from`.
    fn find_zone_crossing(&self, [from, to]: [DVec2; 2], subcell: u32) -> f64 {
        let height = self.voxels.get_subcell_center(subcell).1;
        let mut zones = self.input.zones.iter().filter(|zone| zone.contains_height(height));
        let Some(zone) = zones.find(|zone| zone.contains_position(from) != zone.contains_position(to)) else {
            return 0.5;
        };
        let contains_start = zone.contains_position(from);
        let bisect = |(fraction, step): (f64, f64), _| {
            let is_before = zone.contains_position(from + (to - from) * fraction) == contains_start;
            (if is_before { fraction + step } else { fraction - step }, step / 2.0)
        };
        (0..BISECTION_STEPS).fold((0.5, 0.25), bisect).0
    }
}

/// Splits a closed boundary of `floor` at its junctions. It appends the seams, and the contours whose other side has a
/// higher index.
fn split_ring(ring: &[RawEdge], floor: u32, contours: &mut Vec<TileContour>, seams: &mut Vec<Seam>) {
    let ends_section = |index: usize| {
        let (edge, next) = (ring[index % ring.len()], ring[(index + 1) % ring.len()]);
        edge.is_junction
            || edge.adjacent_floor != next.adjacent_floor
            || (edge.adjacent_floor == OUTSIDE_TILE && edge.direction != next.direction)
    };
    let start = (0..ring.len()).position(ends_section).unwrap_or(0);
    let mut first = start;
    for last in (start + 1..=start + ring.len()).filter(|&last| last == start + ring.len() || ends_section(last)) {
        let mut vertices: Vec<_> = (first..=last).map(|index| ring[index % ring.len()].end).collect();
        let RawEdge { adjacent_floor, direction, .. } = ring[last % ring.len()];
        if adjacent_floor == OUTSIDE_TILE {
            let mut range =
                [first, last].map(|index| (ring[index % ring.len()].corner[1 - direction % 2] / SUBCELL_WIDTH) as i64);
            if range[0] > range[1] {
                range.reverse();
                vertices.reverse();
            }
            seams.push(Seam { floor, direction, range, vertices });
        } else if floor < adjacent_floor {
            contours.push(TileContour { floors: [floor, adjacent_floor], vertices });
        }
        first = last;
    }
}
