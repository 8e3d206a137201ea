//! Finding what makes a goal unreachable.
//!
//! Dijkstra's algorithm runs on the polygons, and may enter impassable zones and follow links backward. It minimizes
//! the number of such violations and then the distance. The first violation on the resulting path is the blocker.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alberti_core::math::DVec3;

use super::ground::Ground;
use crate::route::Blocker;

impl Ground {
    /// Finds what blocks the way between two points. Returns `None` if nothing does, or if only the level's geometry
    /// separates them. It takes time in proportion to the size of the navmesh.
    pub fn find_blocker(&self, from: DVec3, to: DVec3) -> Option<Blocker> {
        let locate = |point| self.locate_point(point).or_else(|| self.locate_on_surface(point, self.agent_height()));
        let Some(start) = locate(from).map(|location| location.polygon) else { return Some(Blocker::StartOffSurface) };
        // Without another blocker, a goal that is off the surface is the cause.
        let (goal, default_blocker) = match locate(to) {
            Some(goal) => (Some(goal), None),
            None => (self.find_nearest_location(to, true), Some(Blocker::GoalOffSurface)),
        };
        goal.and_then(|goal| self.find_first_violation(start, goal.polygon)).or(default_blocker)
    }

    /// The first impassable zone that covers `polygon`.
    fn find_blocking_zone(&self, polygon: u32) -> Option<Blocker> {
        let mut zones = self.surface.area_zones[self.surface.polygons[polygon as usize].area as usize].iter();
        let zone = zones.find(|&&zone| self.zone_costs.get(zone as usize).is_some_and(|cost| cost.is_infinite()))?;
        Some(Blocker::Zone(*zone as usize))
    }

    fn find_first_violation(&self, start: u32, goal: u32) -> Option<Blocker> {
        let mut link_edges = Vec::new();
        for [from, to] in self.iter_link_locations() {
            let blocker = Blocker::OneWayLink { from: self.world_position(from), to: self.world_position(to) };
            link_edges.extend([(from.polygon, to.polygon, None), (to.polygon, from.polygon, Some(blocker))]);
        }
        link_edges.sort_by_key(|edge| edge.0);
        let get_position = |polygon: u32| self.surface.polygon_edges(polygon).next().map_or_default(|(.., end)| end);
        // For each polygon: the lowest violation count and distance so far, and the first violation on that path.
        // Distances are not negative, so their bits have the same order as their values.
        let mut records = vec![((u32::MAX, 0), None); self.area_costs.len()];
        records[start as usize] = ((0, 0), self.find_blocking_zone(start));
        let mut open_list = BinaryHeap::from([Reverse(((0, 0), start))]);
        while let Some(Reverse((key, polygon))) = open_list.pop() {
            let (best_key, blocker) = records[polygon as usize];
            if polygon == goal {
                return blocker;
            } else if key != best_key {
                continue;
            }
            let zone = self.find_blocking_zone(polygon);
            let adjacent =
                self.surface.polygon_edges(polygon).filter_map(|(edge, ..)| self.surface.adjacent_polygon(edge));
            let adjacent =
                adjacent.map(|next| (next, self.find_blocking_zone(next).filter(|&next| Some(next) != zone)));
            let links = link_edges[link_edges.partition_point(|edge| edge.0 < polygon)..].iter();
            let links = links.take_while(|edge| edge.0 == polygon).map(|&(_, next, violation)| (next, violation));
            for (next, violation) in adjacent.chain(links) {
                let distance = f64::from_bits(key.1) + get_position(polygon).distance(get_position(next));
                let next_key = (key.0 + u32::from(violation.is_some()), distance.to_bits());
                if next_key < records[next as usize].0 {
                    records[next as usize] = (next_key, blocker.or(violation));
                    open_list.push(Reverse((next_key, next)));
                }
            }
        }
        None
    }
}
