//! Joining the floors of all tiles into regions, and their contours across the seams.
//!
//! A region is a connected set of floors that are covered by the same zones, and that do not overlap vertically. The
//! seams inside it disappear, so tiles add no vertices to the mesh.

use std::collections::{BTreeMap, VecDeque};

use alberti_core::math::{DVec2, dvec2};

use super::disjoint_sets::DisjointSets;
use super::input::Walker;
use super::part::ZoneId;
use super::tile::{SUBCELLS_PER_CELL, Seam, Tile};
use crate::index::NULL_INDEX;
use crate::navmesh::heightfield::{Floor, FloorHeights, TILE_CELLS};

/// A tile's position in the mesh.
pub struct PlacedTile<'a> {
    pub tile: &'a Tile,
    /// Its minimum corner, in mesh space.
    pub origin: DVec2,
    /// The index of its first floor among those of all tiles.
    pub first_floor: u32,
}

/// A section of a region's boundary between two junctions, or a whole ring.
pub struct Contour {
    /// The regions on its left and right. The right one is [`NULL_INDEX`] at a wall.
    pub regions: [u32; 2],
    /// In mesh space.
    pub vertices: Vec<DVec2>,
    /// The ids of its two ends, which are the same in every contour that meets there. `None` for a ring.
    pub junctions: Option<[u32; 2]>,
}

pub struct Regions {
    /// The region of each floor.
    pub floor_regions: Vec<u32>,
    /// The area id of each region.
    pub areas: Vec<u32>,
    pub contours: Vec<Contour>,
    /// Every junction id is below this.
    pub junction_count: u32,
}

/// A seam in mesh space.
#[derive(Clone, Copy)]
struct PlacedSeam<'a> {
    tile: &'a PlacedTile<'a>,
    seam: &'a Seam,
    /// The axis of its normal, and its coordinate on that axis in subcells.
    line: (usize, i64),
    /// Its extent along the other axis, in subcells.
    range: [i64; 2],
}

impl<'a> PlacedSeam<'a> {
    fn new(tile: &'a PlacedTile<'a>, seam: &'a Seam) -> Self {
        let (axis, offset) = (seam.direction % 2, if seam.direction < 2 { tile.tile.width } else { 0.0 });
        let line = (axis, (tile.origin[axis] + offset) as i64 * SUBCELLS_PER_CELL);
        Self { tile, seam, line, range: seam.range.map(|end| end + tile.origin[1 - axis] as i64 * SUBCELLS_PER_CELL) }
    }

    fn floor(&self) -> u32 {
        self.tile.first_floor + self.seam.floor
    }

    /// The mesh-space point at `coordinate` along the seam and `depth` into its tile, both in subcells.
    fn compute_position(&self, coordinate: f64, depth: f64) -> DVec2 {
        let across = self.line.1 as f64 + if self.seam.direction < 2 { -depth } else { depth };
        (if self.line.0 == 0 { dvec2(across, coordinate) } else { dvec2(coordinate, across) })
            / SUBCELLS_PER_CELL as f64
    }

    /// The height of the subcell that starts at `coordinate`.
    fn sample_height(&self, coordinate: i64) -> Option<f64> {
        let position = self.compute_position(coordinate as f64 + 0.5, 0.5) - self.tile.origin;
        self.tile.tile.floors[self.seam.floor as usize].sample_height(position)
    }
}

/// The floors of all tiles, and how they connect.
pub struct FloorGraph<'a> {
    tiles: &'a [PlacedTile<'a>],
    /// The index of each floor's tile.
    floor_tiles: Vec<u32>,
    floor_areas: Vec<u32>,
    /// The zones of each area id.
    pub area_zones: Vec<&'a [ZoneId]>,
    /// The pairs of seams that face each other and connect.
    seam_pairs: Vec<[PlacedSeam<'a>; 2]>,
    adjacent_floors: Vec<Vec<u32>>,
    /// Floors that meet with a greater height difference than this, in meters, are different storeys.
    max_height_difference: f64,
}

impl<'a> FloorGraph<'a> {
    pub fn new(tiles: &'a [PlacedTile<'a>], walker: &Walker) -> Self {
        let floor_tiles: Vec<_> =
            (0..).zip(tiles).flat_map(|(index, tile)| std::iter::repeat_n(index, tile.tile.floors.len())).collect();
        let (mut area_ids, mut area_zones) = (BTreeMap::new(), Vec::new());
        let intern_area = |zones: &'a Vec<ZoneId>| {
            *area_ids.entry(zones).or_insert_with(|| {
                area_zones.push(&zones[..]);
                area_zones.len() as u32 - 1
            })
        };
        let floor_areas = tiles.iter().flat_map(|tile| &tile.tile.floor_zones).map(intern_area).collect();
        let max_rise = walker.compute_max_climb() + walker.cell_size() * libm::tan(walker.slope.into());
        let max_height_difference = max_rise.max(0.5 * f64::from(walker.height));
        let seam_pairs = match_seams(tiles, max_height_difference);
        let inner_pairs = tiles.iter().flat_map(|tile| {
            let portals = tile.tile.contours.iter().filter(|contour| contour.floors[1] != NULL_INDEX);
            portals.map(|contour| contour.floors.map(|floor| tile.first_floor + floor))
        });
        let mut adjacent_floors = vec![Vec::new(); floor_tiles.len()];
        for [first, second] in seam_pairs.iter().map(|pair| pair.map(|seam| seam.floor())).chain(inner_pairs) {
            adjacent_floors[first as usize].push(second);
            adjacent_floors[second as usize].push(first);
        }
        Self { tiles, floor_tiles, floor_areas, area_zones, seam_pairs, adjacent_floors, max_height_difference }
    }

    pub fn floor_count(&self) -> usize {
        self.floor_tiles.len()
    }

    pub fn get_floor(&self, floor: u32) -> &'a Floor {
        let tile = &self.tiles[self.floor_tiles[floor as usize] as usize];
        &tile.tile.floors[(floor - tile.first_floor) as usize]
    }

    /// Whether every floor is horizontal, and at the height of those that it connects to.
    pub fn is_level(&self) -> bool {
        (0..).zip(&self.adjacent_floors).all(|(floor, adjacent)| {
            let FloorHeights::Constant(height) = self.get_floor(floor).heights else { return false };
            adjacent
                .iter()
                .all(|&other| matches!(self.get_floor(other).heights, FloorHeights::Constant(y) if y == height))
        })
    }

    /// Whether two floors of one tile are over each other.
    fn are_overlapping(&self, first: u32, second: u32) -> bool {
        let (first, second) = (self.get_floor(first), self.get_floor(second));
        let (Some(first_mask), Some(second_mask)) = (&first.cell_mask, &second.cell_mask) else { return true };
        (0..TILE_CELLS).filter(|&z| first_mask[z] & second_mask[z] != 0).any(|z| {
            (0..TILE_CELLS).map(|x| dvec2(x as f64, z as f64)).any(|cell| {
                let heights = first.sample_height(cell).zip(second.sample_height(cell));
                heights.is_some_and(|(first, second)| (first - second).abs() > self.max_height_difference)
            })
        })
    }

    /// Grows regions breadth-first, and joins their contours. A floor that `is_isolated` is a region by itself.
    pub fn build_regions(&self, is_isolated: &[bool]) -> Regions {
        let (mut floor_regions, mut areas) = (vec![NULL_INDEX; self.floor_count()], Vec::new());
        // For each tile, a region and the floors there that are in it or next to it. It cannot overlap any of them.
        let mut tile_claims = vec![(NULL_INDEX, Vec::new()); self.tiles.len()];
        for seed in 0..self.floor_count() {
            if floor_regions[seed] != NULL_INDEX {
                continue;
            }
            let (region, area, mut queue) = (areas.len() as u32, self.floor_areas[seed], VecDeque::from([seed as u32]));
            areas.push(area);
            while let Some(floor) = queue.pop_front() {
                let (claim_region, claimed) = &tile_claims[self.floor_tiles[floor as usize] as usize];
                if floor_regions[floor as usize] != NULL_INDEX
                    || (*claim_region == region
                        && claimed.iter().any(|&other| other != floor && self.are_overlapping(floor, other)))
                {
                    continue;
                }
                floor_regions[floor as usize] = region;
                for &other in self.adjacent_floors[floor as usize].iter().chain([&floor]) {
                    let (claim_region, claimed) = &mut tile_claims[self.floor_tiles[other as usize] as usize];
                    if std::mem::replace(claim_region, region) != region {
                        claimed.clear();
                    }
                    if !claimed.contains(&other) {
                        claimed.push(other);
                        let is_mergeable = !is_isolated[seed] && !is_isolated[other as usize];
                        queue.extend((is_mergeable && self.floor_areas[other as usize] == area).then_some(other));
                    }
                }
            }
        }
        let sections = self.collect_sections(&floor_regions);
        Regions { floor_regions, areas, junction_count: 2 * sections.len() as u32, contours: join_sections(sections) }
    }

    /// Returns the tiles' contours and the seams that separate two regions, with the lower region on the left.
    fn collect_sections(&self, floor_regions: &[u32]) -> Vec<Contour> {
        let mut sections = Vec::new();
        let mut add_section = |floors: [u32; 2], vertices: &mut dyn Iterator<Item = DVec2>| {
            let mut regions = floors.map(|floor| floor_regions.get(floor as usize).copied().unwrap_or(NULL_INDEX));
            if regions[0] != regions[1] {
                let mut vertices: Vec<_> = vertices.collect();
                if regions[0] > regions[1] {
                    regions.reverse();
                    vertices.reverse();
                }
                sections.push(Contour { regions, vertices, junctions: None });
            }
        };
        for tile in self.tiles {
            for contour in &tile.tile.contours {
                let floors = contour.floors.map(|floor| floor.saturating_add(tile.first_floor));
                add_section(floors, &mut contour.vertices.iter().map(|vertex| tile.origin + vertex.as_dvec2()));
            }
        }
        for &[first, second] in &self.seam_pairs {
            // In ascending order, a seam has the floor on its left if that floor's side faces +X or -Z.
            let [left, right] = if matches!(first.seam.direction, 0 | 3) { [first, second] } else { [second, first] };
            let (start, end) = (left.range[0].max(right.range[0]), left.range[1].min(right.range[1]));
            let floors = [left.floor(), right.floor()];
            match [left, right].into_iter().find(|side| !side.seam.vertices.is_empty()) {
                Some(PlacedSeam { tile, seam, range, .. }) => {
                    let vertices = &seam.vertices[(start - range[0]) as usize..=(end - range[0]) as usize];
                    add_section(floors, &mut vertices.iter().map(|vertex| tile.origin + vertex.as_dvec2()));
                }
                None => {
                    add_section(floors, &mut [start, end].into_iter().map(|end| left.compute_position(end as f64, 0.0)))
                }
            }
        }
        sections
    }
}

/// Finds the pairs of seams that overlap and are at the same height, by a sweep along each line of the grid.
fn match_seams<'a>(tiles: &'a [PlacedTile<'a>], max_height_difference: f64) -> Vec<[PlacedSeam<'a>; 2]> {
    let mut seams: Vec<_> =
        tiles.iter().flat_map(|tile| tile.tile.seams.iter().map(move |seam| PlacedSeam::new(tile, seam))).collect();
    seams.sort_by_key(|seam| (seam.line, seam.range[0]));
    let (mut pairs, mut active_seams) = (Vec::new(), [Vec::<PlacedSeam>::new(), Vec::new()]);
    for seam in seams {
        let (side, start) = (seam.seam.direction / 2, seam.range[0]);
        let height = seam.sample_height(start);
        active_seams[1 - side].retain(|other| other.line == seam.line && other.range[1] > start);
        let is_connected = |other: &&PlacedSeam| {
            height.zip(other.sample_height(start)).is_some_and(|(a, b)| (a - b).abs() <= max_height_difference)
        };
        pairs.extend(active_seams[1 - side].iter().filter(is_connected).map(|&other| [seam, other]));
        active_seams[side].push(seam);
    }
    pairs
}

/// Concatenates the sections that continue each other, and gives ids to the junctions between the rest.
fn join_sections(sections: Vec<Contour>) -> Vec<Contour> {
    // End `2 * i` is the start of section `i`, and the next is its end. Ends coincide if they do so in some region.
    let (mut sets, mut first_ends) = (DisjointSets::new(2 * sections.len()), foldhash::HashMap::default());
    for (index, Contour { regions, vertices, .. }) in (0..).zip(&sections) {
        for (end, position) in [(2 * index, vertices[0]), (2 * index + 1, vertices[vertices.len() - 1])] {
            for &region in regions.iter().filter(|&&region| region != NULL_INDEX) {
                let key = (region, (position + 0.0).to_array().map(f64::to_bits));
                sets.merge_sets(end, *first_ends.entry(key).or_insert(end));
            }
        }
    }
    let ids: Vec<_> = (0..2 * sections.len() as u32).map(|end| sets.find_root(end)).collect();
    let (mut degrees, mut outgoing) = (vec![0_u32; ids.len()], vec![NULL_INDEX; ids.len()]);
    ids.iter().for_each(|&id| degrees[id as usize] += 1);
    (0..sections.len()).for_each(|index| outgoing[ids[2 * index] as usize] = index as u32);
    let (mut sections, mut contours) = (Vec::from_iter(sections.into_iter().map(Some)), Vec::new());
    // Contours that start at a junction come first, so that only rings remain.
    for is_ring in [false, true] {
        for first in (0..sections.len()).filter(|&index| is_ring || degrees[ids[2 * index] as usize] != 2) {
            let Some(mut contour) = sections[first].take() else { continue };
            let mut end = ids[2 * first + 1] as usize;
            while degrees[end] == 2
                && let Some(next) = sections.get_mut(outgoing[end] as usize).and_then(Option::take)
            {
                contour.vertices.extend(&next.vertices[1..]);
                end = ids[2 * outgoing[end] as usize + 1] as usize;
            }
            contours.push(Contour { junctions: (!is_ring).then_some([ids[2 * first], end as u32]), ..contour });
        }
    }
    contours
}
