//! Moving obstacles: their description, distance queries, and a BVH over them.

use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::bvh::{Bvh, BvhLeaf};
use alberti_core::math::{Aabb, DAabb, DVec2, DVec3, dvec2, dvec3};
use alberti_core::simd::SimdLevel;

/// The maximum magnitude of an obstacle's coordinates, radius and velocity. It keeps its AABB finite in `f32`.
const MAX_MAGNITUDE: f64 = 1e15;

/// A vertical prism that agents steer around and cannot enter. It is not part of any navmesh, and may move.
#[derive(Clone, Debug, PartialEq, Archive)]
pub struct Obstacle {
    /// The `[x, z]` vertices of a convex polygon, in either winding order. One vertex makes a disc, and two a capsule.
    pub outline: Vec<DVec2>,
    /// The footprint is all points within this many meters of `outline`. The default is 0.
    pub radius: f64,
    /// The world Y of its bottom and top. The default is unbounded.
    pub heights: [f64; 2],
    /// Along X and Z, in meters per second.
    pub velocity: DVec2,
    /// In kilograms. Below 20 kg, it pushes agents only slowly. The default is infinite.
    pub mass: f32,
    /// A bit mask of its collision layers. The default is 1.
    pub layers: u32,
    /// A bit mask of the layers whose agents pass through it.
    pub ignored_layers: u32,
    /// Identifies it in an [`ObstacleContact`]. Obstacles with the same id, other than `None`, are parts of one object.
    pub id: Option<usize>,
}

impl Default for Obstacle {
    fn default() -> Self {
        Self {
            outline: Vec::new(),
            radius: 0.0,
            heights: [f64::NEG_INFINITY, f64::INFINITY],
            velocity: DVec2::ZERO,
            mass: f32::INFINITY,
            layers: 1,
            ignored_layers: 0,
            id: None,
        }
    }
}

/// The vertical cylinder with which an agent collides with obstacles.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct AgentCollider {
    /// In meters.
    pub radius: f32,
    /// Its bottom and top, in meters above the agent's feet. The agent steps over an obstacle below this range, and
    /// passes under one above it.
    pub heights: [f32; 2],
    /// A bit mask of its collision layers.
    pub layers: u32,
    /// A bit mask of the layers whose obstacles it passes through.
    pub ignored_layers: u32,
    /// Whether obstacles of finite mass are stopped by the agent, as by a kinematic body. They then push it at no more
    /// than its own speed.
    pub is_solid: bool,
}

/// An obstacle that an agent touches.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct ObstacleContact {
    /// The obstacle's [`id`](Obstacle::id).
    pub id: Option<usize>,
    /// On the obstacle's surface, in world space.
    pub point: DVec3,
    /// The horizontal unit normal, from the agent toward the obstacle.
    pub normal: DVec3,
    /// The approach speed along `normal`, in meters per second.
    pub speed: f32,
}

impl Obstacle {
    /// Returns an error for the first field that is out of range.
    pub fn check(&self) -> Result<(), Invalid> {
        let is_in_range = |vector: &DVec2| vector.abs().cmple(DVec2::splat(MAX_MAGNITUDE)).all();
        let Self { outline, radius, heights, velocity, mass, .. } = self;
        Invalid::check(
            !outline.is_empty() && outline.iter().all(is_in_range),
            "outline",
            format_args!("needs 1 or more vertices, all within ±{MAX_MAGNITUDE:e}, got {outline:?}"),
        )?;
        Invalid::check(
            (0.0..=MAX_MAGNITUDE).contains(radius),
            "radius",
            format_args!("must be in [0, {MAX_MAGNITUDE:e}], got {radius}"),
        )?;
        Invalid::check(
            heights[0] <= heights[1],
            "heights",
            format_args!("must be [min, max] with min <= max, got {heights:?}"),
        )?;
        Invalid::check(
            is_in_range(velocity),
            "velocity",
            format_args!("must be within ±{MAX_MAGNITUDE:e}, got {velocity}"),
        )?;
        Invalid::check(*mass >= 0.0, "mass", format_args!("must be at least 0, got {mass}"))
    }

    fn edges(&self) -> impl Iterator<Item = [DVec2; 2]> {
        let closing_edge = [self.outline[self.outline.len() - 1], self.outline[0]];
        self.outline.array_windows().copied().chain([closing_edge])
    }

    /// Returns the signed distance from the footprint to `point`, and the outward normal at the closest point.
    pub(super) fn compute_distance(&self, point: DVec2) -> (f64, DVec2) {
        let (mut offset, mut is_inside) = (DVec2::INFINITY, false);
        for [start, end] in self.edges() {
            let edge_offset = compute_offset_from_segment(point, [start, end]);
            offset = if edge_offset.length_squared() < offset.length_squared() { edge_offset } else { offset };
            // The crossing number test, with a ray along X.
            is_inside ^= (start.y > point.y) != (end.y > point.y)
                && ((end - start).perp_dot(point - start) > 0.0) == (end.y > start.y);
        }
        let sign = if is_inside { -1.0 } else { 1.0 };
        let normal =
            (sign * offset).try_normalize().unwrap_or_else(|| (point - self.compute_center()).normalize_or(DVec2::X));
        (sign * offset.length() - self.radius, normal)
    }

    /// Whether a point that moves from outside the outline at `from` to `to` comes closer than `distance` to the
    /// footprint.
    pub(super) fn is_near_segment(&self, [from, to]: [DVec2; 2], distance: f64) -> bool {
        let max_distance_squared = (distance + self.radius).max(0.0) * (distance + self.radius);
        let separates =
            |[a, b]: [DVec2; 2], [c, d]: [DVec2; 2]| (b - a).perp_dot(c - a) * (b - a).perp_dot(d - a) < 0.0;
        self.edges().any(|edge| {
            compute_offset_from_segment(edge[0], [from, to]).length_squared() < max_distance_squared
                || compute_offset_from_segment(to, edge).length_squared() < max_distance_squared
                || (separates(edge, [from, to]) && separates([from, to], edge))
        })
    }

    /// Returns the point `distance` outside the footprint that is farthest along the unit vector `direction`.
    pub(super) fn find_support_point(&self, direction: DVec2, distance: f64) -> DVec2 {
        let vertex = self.outline.iter().max_by(|a, b| a.dot(direction).total_cmp(&b.dot(direction)));
        *vertex.expect("the outline was checked") + direction * (self.radius + distance)
    }

    /// The mean of the vertices.
    pub(super) fn compute_center(&self) -> DVec2 {
        self.outline.iter().sum::<DVec2>() / self.outline.len() as f64
    }

    /// The AABB of its motion over the next `seconds`.
    fn compute_swept_bounds(&self, seconds: f64) -> Aabb {
        let min = self.outline.iter().copied().fold(DVec2::INFINITY, DVec2::min) - self.radius;
        let max = self.outline.iter().copied().fold(DVec2::NEG_INFINITY, DVec2::max) + self.radius;
        let (min, max) = (min.min(min + self.velocity * seconds), max.max(max + self.velocity * seconds));
        let [bottom, top] = self.heights.map(|height| height.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE));
        Aabb { min: dvec3(min.x, bottom, min.y).as_vec3(), max: dvec3(max.x, top, max.y).as_vec3() }
    }
}

/// The vector to `point` from the closest point of a segment.
fn compute_offset_from_segment(point: DVec2, [start, end]: [DVec2; 2]) -> DVec2 {
    let (offset, edge) = (point - start, end - start);
    offset - edge * (offset.dot(edge) / edge.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}

/// The X and Z of `vector`.
pub(super) fn to_horizontal(vector: DVec3) -> DVec2 {
    dvec2(vector.x, vector.z)
}

/// The obstacles of a crowd.
#[derive(Clone, Debug, Default, Archive)]
pub(super) struct ObstacleSet {
    pub obstacles: Vec<Obstacle>,
    bvh: Bvh,
    simd_level: SimdLevel,
}

impl ObstacleSet {
    /// Moves the obstacles by `dt` seconds of their velocities, and indexes their motion over the next `sweep_seconds`.
    pub fn advance(&mut self, dt: f64, sweep_seconds: f64) {
        let mut leaves = Vec::with_capacity(self.obstacles.len());
        for (id, obstacle) in (0..).zip(&mut self.obstacles) {
            obstacle.outline.iter_mut().for_each(|vertex| *vertex += obstacle.velocity * dt);
            leaves.push(BvhLeaf { id, bounds: obstacle.compute_swept_bounds(sweep_seconds), group_mask: !0 });
        }
        self.bvh.build(&mut leaves);
    }

    /// Sets `indices` to the obstacles that may enter `bounds` and that collide with `collider`, in ascending order.
    pub fn query(&self, bounds: DAabb, collider: &AgentCollider, indices: &mut Vec<u32>) {
        indices.clear();
        let query_bounds = Aabb { min: bounds.min.as_vec3(), max: bounds.max.as_vec3() };
        self.bvh.query_aabb(self.simd_level, query_bounds, !0, |index| {
            let Obstacle { heights: [bottom, top], layers, ignored_layers, .. } = self.obstacles[index as usize];
            let is_ignored = layers & collider.ignored_layers != 0 || ignored_layers & collider.layers != 0;
            indices.extend((!is_ignored && top > bounds.min.y && bottom < bounds.max.y).then_some(index));
        });
        indices.sort_unstable();
    }
}
