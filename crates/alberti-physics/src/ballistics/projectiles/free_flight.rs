//! SIMD integration of 16 projectiles at a time, and conservative selection of those that may collide.

use super::occupancy_grid::OccupancyGrid;
use super::time_of_impact::compute_skin_width;
use super::trace::ProjectileStep;
use crate::RigidBody;
use crate::shape::CoreShape;
use alberti_core::archive::Archive;
use alberti_core::bvh::SweptAabb;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Aabb, Vec3};
use alberti_core::simd::*;

/// With more AABBs than this, an occupancy grid is faster than testing each.
const MAX_LISTED_AABBS: usize = 24;
/// Cell budget of the occupancy grid for each projectile, so that its construction cost scales with its benefit.
const GRID_CELLS_PER_PROJECTILE: usize = 32;

/// The positions and velocities of 16 projectiles, as a structure of arrays.
#[derive(Clone, Debug, Default, Archive)]
pub struct ProjectileBlock {
    position: [SimdArray<f32>; 3],
    velocity: [SimdArray<f32>; 3],
}

impl ProjectileBlock {
    /// Returns the position and velocity in `lane`.
    #[inline]
    pub fn get(&self, lane: usize) -> (Vec3, Vec3) {
        let extract_lane = |[x, y, z]: &[SimdArray<f32>; 3]| Vec3::new(x.0[lane], y.0[lane], z.0[lane]);
        (extract_lane(&self.position), extract_lane(&self.velocity))
    }

    #[inline]
    pub fn set(&mut self, lane: usize, (position, velocity): (Vec3, Vec3)) {
        for axis in 0..3 {
            (self.position[axis].0[lane], self.velocity[axis].0[lane]) = (position[axis], velocity[axis]);
        }
    }
}

/// Bounds on the unobstructed paths of a group of projectiles over one step.
#[derive(Clone, Copy, Debug, Archive)]
pub struct PathBounds {
    aabb: Aabb,
    /// The largest extent of any single path along any axis, in meters.
    max_path_extent: f32,
    path_count: usize,
}

impl PathBounds {
    pub fn union(self, other: Self) -> Self {
        let (aabb, max_path_extent) = (self.aabb.union(other.aabb), self.max_path_extent.max(other.max_path_extent));
        Self { aabb, max_path_extent, path_count: self.path_count + other.path_count }
    }

    /// Returns the largest absolute coordinate in the bounds.
    fn max_coordinate(&self) -> f32 {
        self.aabb.min.abs().max(self.aabb.max.abs()).max_element()
    }
}

/// Conservative volumes that a projectile's center must enter before it can hit a body or reach water.
#[derive(Clone, Debug, Default, Archive)]
pub struct Obstacles {
    aabbs: Vec<Aabb>,
    /// Replaces `aabbs` when there are many.
    grid: Option<OccupancyGrid>,
    /// Each is `(normal, offset)`, for the points with `point · normal <= offset`. No AABB bounds a tilted half-space.
    half_spaces: Vec<(Vec3, f32)>,
}

impl Obstacles {
    /// Collects the obstacles within `bounds`. Returns `false` if they need more than [`MAX_LISTED_AABBS`] AABBs.
    pub fn collect_as_list(&mut self, step: &ProjectileStep, bounds: PathBounds) -> bool {
        self.collect(step, bounds, MAX_LISTED_AABBS, false)
    }

    /// Collects the obstacles within `bounds` in an occupancy grid. Returns `None` if there are so many that a
    /// broad-phase query for each projectile is faster.
    pub fn collect_as_grid(step: &ProjectileStep, bounds: PathBounds) -> Option<Self> {
        let mut obstacles = Self::default();
        obstacles.collect(step, bounds, bounds.path_count / 2, true).then_some(())?;
        let chord_deviation = step.air.constant_acceleration.abs().max_element() * step.air_factors.position_factor
            + compute_skin_width(bounds.max_coordinate());
        let cell_budget = GRID_CELLS_PER_PROJECTILE * bounds.path_count;
        let grid =
            OccupancyGrid::new(&obstacles.aabbs, bounds.aabb, cell_budget, bounds.max_path_extent, chord_deviation);
        Some(Self { aabbs: Vec::new(), grid: Some(grid), ..obstacles })
    }

    /// Returns `false` if there are more than `max_aabb_count` AABBs, or `bounds` exceeds the valid coordinates. With
    /// `merges_meshes`, a mesh that would add too many AABBs is represented by a single one.
    fn collect(
        &mut self,
        step: &ProjectileStep,
        bounds: PathBounds,
        max_aabb_count: usize,
        merges_meshes: bool,
    ) -> bool {
        self.aabbs.clear();
        self.half_spaces.clear();
        // The skin width is doubled because it grows with the body's size, which may be as large as the region.
        let (region, margin) = (bounds.aabb, step.kind.radius + 2.0 * compute_skin_width(bounds.max_coordinate()));
        if let Some(waters) = step.water_volumes() {
            waters.query(step.simulation.settings.simd, &SweptAabb::stationary(region), |_, water| {
                self.aabbs.extend(water.bounds.overlaps(region).then_some(water.bounds));
            });
        }
        let sweep = SweptAabb::stationary(region.expanded(margin));
        step.simulation.query_bodies(&sweep, step.kind.filter, |body| {
            let previous_count = self.aabbs.len();
            if body.collider.has_volume() || !body.is_asleep() {
                self.aabbs.push(body.proxy.bounds.swept.expanded(margin));
            } else {
                self.add_surfaces(step, body, sweep, margin, max_aabb_count);
                if merges_meshes && self.aabbs.len() > (max_aabb_count / 2).max(previous_count) {
                    self.aabbs.truncate(previous_count);
                    self.aabbs.push(body.proxy.bounds.swept.expanded(margin));
                }
            }
            // A negative time ends the query.
            if self.aabbs.len() > max_aabb_count { -1.0 } else { 0.0 }
        });
        self.aabbs.len() <= max_aabb_count && bounds.max_coordinate() <= MAX_MAGNITUDE
    }

    /// Adds a plane, or each triangle of a mesh separately, because the AABB of a whole mesh is mostly empty.
    fn add_surfaces(
        &mut self,
        step: &ProjectileStep,
        body: &RigidBody,
        sweep: SweptAabb,
        margin: f32,
        max_aabb_count: usize,
    ) {
        let body_radius = if body.is_plane() { 0.0 } else { body.collider.bounding_radius };
        let margin = margin + compute_skin_width(body.center.abs().max_element() + body_radius);
        let get_sweep = || SweptAabb { half_size: sweep.half_size + margin, ..sweep };
        body.collider.query_proxies(step.simulation.settings.simd, &body.world_from_body(), get_sweep, |proxy| {
            match proxy.core {
                CoreShape::Triangle { vertices, .. } => self.aabbs.push(Aabb::from_points(vertices).expanded(margin)),
                _ => self.half_spaces.push((proxy.axes.y_axis, proxy.center.dot(proxy.axes.y_axis) + margin)),
            }
            if self.aabbs.len() > max_aabb_count { -1.0 } else { 0.0 }
        });
    }
}

/// The unobstructed paths of one block over one step.
struct BlockPaths<S: Simd> {
    /// Position and velocity at the start of the step.
    start: [Vec3s<S>; 2],
    /// Position and velocity at the end of the step.
    end: [Vec3s<S>; 2],
    /// The AABB of each path, by axis.
    min: [Floats<S>; 3],
    max: [Floats<S>; 3],
}

impl<S: Simd> BlockPaths<S> {
    #[inline(always)]
    fn new(simd: S, block: &ProjectileBlock, step: &ProjectileStep) -> Self {
        let (start, velocity) = (Vec3s::load(simd, &block.position), Vec3s::load(simd, &block.velocity));
        let (end, end_velocity) = step.air_factors.integrate(
            start,
            velocity,
            Vec3s::splat(simd, step.air.constant_acceleration),
            step.air.drag,
        );
        // A path lies in the triangle of its endpoints and the point that it would reach under drag alone.
        let control = start + velocity * step.air_factors.velocity_factor;
        let (mut min, mut max) = ([start.x, start.y, start.z], [start.x, start.y, start.z]);
        for (axis, [end, control]) in
            [[end.x, control.x], [end.y, control.y], [end.z, control.z]].into_iter().enumerate()
        {
            (min[axis], max[axis]) = (
                min[axis].min_deterministic(end).min_deterministic(control),
                max[axis].max_deterministic(end).max_deterministic(control),
            );
        }
        Self { start: [start, velocity], end: [end, end_velocity], min, max }
    }

    /// Returns the lane mask of the paths that may intersect an obstacle.
    #[inline(always)]
    fn test_obstacles(&self, obstacles: &Obstacles) -> u16 {
        let (Self { min: path_min, max: path_max, .. }, mut overlap_mask) = (self, 0);
        for Aabb { min, max } in &obstacles.aabbs {
            let reaches_min = path_max[0].simd_ge(min.x) & path_max[1].simd_ge(min.y) & path_max[2].simd_ge(min.z);
            overlap_mask |= mask_to_bits(
                reaches_min & path_min[0].simd_le(max.x) & path_min[1].simd_le(max.y) & path_min[2].simd_le(max.z),
            );
        }
        if let Some(grid) = &obstacles.grid {
            overlap_mask |= grid.test_paths(self.start[0], self.end[0]);
        }
        for &(normal, offset) in &obstacles.half_spaces {
            let mut min_projection = splat_f32(path_min[0].simd, 0.0);
            for axis in 0..3 {
                min_projection += (path_min[axis] * normal[axis]).min_deterministic(path_max[axis] * normal[axis]);
            }
            overlap_mask |= mask_to_bits(min_projection.simd_le(offset));
        }
        overlap_mask
    }
}

impl ProjectileStep<'_> {
    /// Bounds the unobstructed paths of the `count` projectiles in `blocks`.
    pub fn compute_path_bounds(&self, blocks: &[ProjectileBlock], count: usize) -> PathBounds {
        dispatch!(self.simulation.settings.simd, simd => self.compute_path_bounds_simd(simd, blocks, count))
    }

    /// Advances those of the `count` projectiles in `blocks` that are near no obstacle, and have no bit set in
    /// `trace_masks`. The others keep their state and get their bit set. Without `obstacles`, all bits are set.
    pub fn advance_free_flight(
        &self,
        blocks: &mut [ProjectileBlock],
        count: usize,
        obstacles: Option<&Obstacles>,
        trace_masks: &mut [u16],
    ) {
        let simd_level = self.simulation.settings.simd;
        match obstacles {
            Some(obstacles) => {
                dispatch!(simd_level, simd => self.advance_simd(simd, blocks, obstacles, trace_masks))
            }
            None => trace_masks.fill(!0),
        }
        trace_masks[blocks.len() - 1] &= active_lane_mask(blocks.len() - 1, count);
    }

    #[inline(never)]
    fn compute_path_bounds_simd<S: Simd>(&self, simd: S, blocks: &[ProjectileBlock], count: usize) -> PathBounds {
        kernel!(simd, {
            let (mut min, mut max) = ([splat_f32(simd, f32::INFINITY); 3], [splat_f32(simd, f32::NEG_INFINITY); 3]);
            let (mut max_extent, mut lane_extents) = (splat_f32(simd, 0.0), SimdArray::<f32>::default());
            for (block_index, block) in blocks.iter().enumerate() {
                let (paths, active) =
                    (BlockPaths::new(simd, block, self), mask_from_bits(simd, active_lane_mask(block_index, count)));
                for axis in 0..3 {
                    min[axis] = active.select(min[axis].min_deterministic(paths.min[axis]), min[axis]);
                    max[axis] = active.select(max[axis].max_deterministic(paths.max[axis]), max[axis]);
                    max_extent =
                        active.select(max_extent.max_deterministic(paths.max[axis] - paths.min[axis]), max_extent);
                }
            }
            // A block serves as storage for two vectors per lane, which are then reduced across lanes.
            let mut lane_bounds = ProjectileBlock::default();
            Vec3s::new(min[0], min[1], min[2]).store(&mut lane_bounds.position);
            Vec3s::new(max[0], max[1], max[2]).store(&mut lane_bounds.velocity);
            lane_extents.store(max_extent);
            let aabb =
                Aabb::from_points((0..count.min(LANES)).flat_map(|lane| <[Vec3; 2]>::from(lane_bounds.get(lane))));
            PathBounds { aabb, max_path_extent: lane_extents.0.into_iter().fold(0.0, f32::max), path_count: count }
        })
    }

    #[inline(never)]
    fn advance_simd<S: Simd>(
        &self,
        simd: S,
        blocks: &mut [ProjectileBlock],
        obstacles: &Obstacles,
        trace_masks: &mut [u16],
    ) {
        kernel!(simd, {
            for (block, trace_mask) in blocks.iter_mut().zip(trace_masks) {
                let paths = BlockPaths::new(simd, block, self);
                *trace_mask |= paths.test_obstacles(obstacles);
                let needs_trace = mask_from_bits(simd, *trace_mask);
                select_vec3(needs_trace, paths.start[0], paths.end[0]).store(&mut block.position);
                select_vec3(needs_trace, paths.start[1], paths.end[1]).store(&mut block.velocity);
            }
        });
    }
}

#[inline(always)]
fn select_vec3<S: Simd>(mask: Mask<S>, if_true: Vec3s<S>, if_false: Vec3s<S>) -> Vec3s<S> {
    Vec3s::new(
        mask.select(if_true.x, if_false.x),
        mask.select(if_true.y, if_false.y),
        mask.select(if_true.z, if_false.z),
    )
}

/// Returns the mask of the lanes of block `block_index` that hold one of `count` projectiles.
#[inline(always)]
fn active_lane_mask(block_index: usize, count: usize) -> u16 {
    low_bit_mask((count - block_index * LANES).min(LANES)) as u16
}
