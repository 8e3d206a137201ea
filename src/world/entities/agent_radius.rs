//! The default radius of an agent, from its geometry.

use super::Entities;
use super::insertion::SpawnBatch;
use crate::math::{DAabb, DAffine3, Quat};
use crate::scene::AgentBinding;
use crate::scene::transform::decompose_rigid;

/// The radius of an upright figure, as a fraction of its height: 0.3 m for a person of 1.8 m.
const FIGURE_RADIUS_FRACTION: f64 = 1.0 / 6.0;
/// Radii are rounded up to a multiple of the inverse of this, in meters, so that similar agents share a navmesh.
const RADIUS_STEPS_PER_METER: f64 = 20.0;
/// The fraction of a step by which a radius may exceed a multiple without being rounded up.
const ROUNDING_TOLERANCE: f64 = 0.05;
/// In meters. A navmesh's resolution, and so its build time, grows as the radius shrinks.
const MIN_RADIUS: f64 = 0.1;

impl Entities {
    /// Returns the radius of the geometry of each desc of `batch` that is an agent with no `radius`.
    pub(super) fn compute_shape_radii(&self, batch: &SpawnBatch) -> Vec<Option<f32>> {
        let objects = batch.descs.iter().zip(&batch.slots);
        let radii = objects.map(|(desc, &slot)| {
            desc.agent.as_ref().filter(|agent| agent.radius.is_none()).and_then(|_| self.compute_shape_radius(slot))
        });
        radii.collect()
    }

    /// Returns half of the smaller horizontal extent of the agent in `slot`, which ignores the length of a vehicle and
    /// the span of outstretched arms. A figure that is thinner than it is wide gets a radius in proportion to its height.
    fn compute_shape_radius(&self, slot: u32) -> Option<f32> {
        let basis = self.graph.basis;
        let (_, pose) = decompose_rigid(&basis.to_upright(self.graph[slot].world_from_object));
        let (heading, _) = AgentBinding::decompose_pose(pose, 0.0);
        let agent_from_world = basis.to_world(DAffine3::from_quat(Quat::from_rotation_y(-heading).as_dquat()));
        let nodes = self.graph.followers(slot).map(|slot| &self.graph[slot]);
        let bounds =
            nodes.filter(|node| !node.inherited.is_decoration).map(|node| node.compute_bounds(&agent_from_world));
        let bounds = Some(bounds.fold(DAabb::EMPTY, DAabb::union)).filter(|bounds| !bounds.is_empty())?;
        let size = basis.to_upright(bounds).size();
        let radius = (FIGURE_RADIUS_FRACTION * size.y).min(0.5 * size.x.max(size.z)).max(0.5 * size.x.min(size.z));
        let step_count = (radius * RADIUS_STEPS_PER_METER - ROUNDING_TOLERANCE).ceil();
        Some((step_count / RADIUS_STEPS_PER_METER).max(MIN_RADIUS) as f32)
    }
}

/// Rounds `radius` up to `base` times a power of two.
pub(super) fn round_up_to_octave(radius: f32, base: f32) -> f32 {
    base * libm::exp2f(libm::log2f(radius / base).ceil())
}
