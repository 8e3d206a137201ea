//! Prepares and commits the agents of a batch, with the navmeshes that they need.

use std::collections::HashMap;

use super::Entities;
use super::agent_radius::round_up_to_octave;
use super::insertion::{SpawnBatch, SpawnError};
use crate::math::{DVec3, Isometry, Vec3};
use crate::pathfinding::{AgentParams, Ground, Walker};
use crate::physics::{Body, BodyKind};
use crate::scene::desc::{AgentDesc, ObjectRef};
use crate::scene::graph::Role;
use crate::scene::transform::decompose_rigid;
use crate::scene::{AgentBinding, ChaseTarget, DescError, ObjectId, TransformSource};
use crate::world::level::{CollisionFilter, LevelData, MIN_SEARCHES_FOR_PREPROCESSING};

/// The maximum number of distinct agent dimensions. Each needs its own navmesh build.
const MAX_AGENT_SIZE_COUNT: usize = 8;
/// The maximum number of distinct combinations of agent dimensions, region costs and collision layers.
const MAX_NAVMESH_COUNT: usize = 64;
/// The maximum number of crowd substeps per step. An agent moves at most its radius in one substep.
const MAX_SUBSTEP_COUNT: f32 = 100.0;
/// An agent's eye height, for line-of-sight tests, as a fraction of its `height`.
const EYE_HEIGHT_FRACTION: f64 = 0.9;
const NAVMESH_ERROR_CONTEXT: &str = "cannot build this agent's navmesh";

#[derive(Default)]
pub(super) struct PreparedAgents {
    agents: Vec<PreparedAgent>,
    substep_count: u32,
}

struct PreparedAgent {
    binding: AgentBinding,
    /// `navmesh_index` is an index among the level's navmeshes.
    params: AgentParams,
    /// The pose of the agent's object before it is projected onto the navmesh.
    pose: Isometry,
    /// The translation from the first agent of its crowd.
    offset: Vec3,
    /// The object that it chases. Its body may not exist yet.
    chase_target: Option<u32>,
}

/// A desc with an `agent`.
struct AgentGroup<'a> {
    index: usize,
    desc: &'a AgentDesc,
    walker: Walker,
    /// The index among the level's navmeshes.
    navmesh_index: usize,
}

impl Entities {
    /// Returns a copy of the level that includes the objects of `batch`, if that has an agent.
    pub(super) fn prepare_level(&self, batch: &SpawnBatch) -> Result<Option<LevelData>, SpawnError> {
        let Some(index) = batch.descs.iter().position(|desc| desc.agent.is_some()) else { return Ok(None) };
        let mut level = self.state.agents.level.clone();
        batch.slots.iter().filter_map(|&slot| self.graph.find_level_object(slot)).for_each(|id| level.edits.insert(id));
        (level.refresh(&self.graph, self.create_door_lookup(batch)))
            .map_err(|invalid| (index, DescError::from_invalid_in("agent", NAVMESH_ERROR_CONTEXT, invalid)))?;
        Ok(Some(level))
    }

    /// Returns a function that tells whether a door of the world or of `batch` is open.
    pub fn create_door_lookup(&self, batch: &SpawnBatch) -> impl Fn(ObjectId) -> bool {
        let new_doors = batch.descs.iter().zip(&batch.slots);
        let new_doors = new_doors.filter_map(|(desc, &slot)| Some((slot, desc.door.as_ref()?.open == Some(true))));
        let new_doors = HashMap::<_, _>::from_iter(new_doors);
        move |door| new_doors.get(&door.index).copied().unwrap_or_else(|| self.state.agents.is_door_open(door))
    }

    /// Prepares the agents with the radii of their shapes. If those are too many or do not fit the level, it falls back
    /// to coarser radii, and then to the level's.
    pub(super) fn prepare_agents(
        &self,
        batch: &SpawnBatch,
        bodies: &[(usize, Body)],
        level: &mut LevelData,
    ) -> Result<PreparedAgents, SpawnError> {
        let level_radius = level.navigation.walker.radius;
        let shape_radii =
            if level.navigation.has_explicit_radius { Vec::new() } else { self.compute_shape_radii(batch) };
        let convert_radii = |convert: fn(f32, f32) -> f32| {
            Vec::from_iter(shape_radii.iter().map(|radius| radius.map(|radius| convert(radius, level_radius))))
        };
        let mut candidates = vec![shape_radii.clone(), convert_radii(round_up_to_octave), convert_radii(f32::min)];
        candidates.dedup();
        for radii in candidates.iter().filter(|radii| radii.iter().flatten().any(|&radius| radius != level_radius)) {
            let mut extended_level = level.clone();
            if let Ok(prepared) = self.prepare_agents_with_radii(batch, radii, bodies, &mut extended_level) {
                *level = extended_level;
                return Ok(prepared);
            }
        }
        self.prepare_agents_with_radii(batch, &[], bodies, level)
    }

    /// `default_radii` overrides the level's radius, by the index of the desc.
    fn prepare_agents_with_radii(
        &self,
        batch: &SpawnBatch,
        default_radii: &[Option<f32>],
        bodies: &[(usize, Body)],
        level: &mut LevelData,
    ) -> Result<PreparedAgents, SpawnError> {
        let mut prepared = PreparedAgents::default();
        let objects = batch.descs.iter().zip(&batch.slots);
        let is_static = HashMap::from_iter(
            objects.filter_map(|(desc, &slot)| Some((slot, desc.resolve_body()?.kind == Some(BodyKind::Static)))),
        );
        for group in self.assign_navmeshes(batch, default_radii, bodies, level)? {
            let first_agent = prepared.agents.len();
            let locate_error = |error: DescError| (group.index, error.in_field("agent"));
            self.prepare_group(batch, &group, level, &mut prepared).map_err(locate_error)?;
            let Some(reference) = &group.desc.chase else { continue };
            let target = self.resolve_chase_target(batch, &group, reference, &is_static).map_err(locate_error)?;
            level.require_line_of_sight().map_err(|invalid| {
                locate_error(DescError::from_invalid_in("chase", "cannot build the line-of-sight geometry", invalid))
            })?;
            for agent in &mut prepared.agents[first_agent..] {
                agent.binding.chase = Some(group.desc.build_chase(ChaseTarget::Agent(self.graph[target].id)));
                agent.chase_target = Some(target);
            }
        }
        Ok(prepared)
    }

    /// Collects the agent groups, and adds a navmesh to `level` for each new combination of size, costs and layers.
    fn assign_navmeshes<'a>(
        &self,
        batch: &SpawnBatch<'a>,
        default_radii: &[Option<f32>],
        bodies: &[(usize, Body)],
        level: &mut LevelData,
    ) -> Result<Vec<AgentGroup<'a>>, SpawnError> {
        let mut requests = Vec::new();
        for (index, desc) in
            batch.descs.iter().enumerate().filter_map(|(index, desc)| Some((index, desc.agent.as_deref()?)))
        {
            let locate_error = |error: DescError| (index, error.in_field("agent"));
            let radius = default_radii.get(index).copied().flatten().unwrap_or(level.navigation.walker.radius);
            let walker = desc.resolve_walker(Walker { radius, ..level.navigation.walker }).map_err(locate_error)?;
            requests.push((index, desc, walker, desc.resolve_costs(&level.navigation).map_err(locate_error)?));
        }
        let (mut groups, is_door_open) = (Vec::new(), self.create_door_lookup(batch));
        for &(index, desc, walker, ref costs) in &requests {
            let body = bodies.binary_search_by_key(&index, |body| body.0).ok().map(|position| &bodies[position].1);
            let filter = body.map_or_default(|body| CollisionFilter { layer: body.layer, ignores: body.ignores });
            let existing = (level.navmeshes.iter())
                .position(|entry| entry.walker == walker && entry.costs == *costs && entry.filter == filter);
            if existing.is_none() {
                add_navmesh(level, walker, costs, filter, &is_door_open).map_err(|error| (index, error))?;
            }
            let navmesh_index = existing.unwrap_or(level.navmeshes.len() - 1);
            groups.push(AgentGroup { index, desc, walker, navmesh_index });
        }
        Ok(groups)
    }

    /// Appends the agents of `group`, at their spawn positions.
    fn prepare_group(
        &self,
        batch: &SpawnBatch,
        &AgentGroup { index, desc, ref walker, navmesh_index }: &AgentGroup,
        level: &LevelData,
        prepared: &mut PreparedAgents,
    ) -> Result<(), DescError> {
        let (slot, navmesh) = (batch.slots[index], &*level.navmeshes[navmesh_index].navmesh);
        let basis = self.graph.basis;
        let base = basis.to_upright(self.graph.compute_foot_position(slot));
        let transform = basis.to_upright(self.graph[slot].world_from_object);
        let (_, pose) = decompose_rigid(&transform);
        let (heading, feet_from_object) = AgentBinding::decompose_pose(pose, (transform.translation.y - base.y) as f32);
        let defaults = AgentParams { heading, navmesh_index, radius: walker.radius, ..AgentParams::default() };
        let params = desc.build_agent(defaults, basis, |goal| {
            self.resolve_object(goal, "").map(|goal| self.compute_approach_point(goal, base, walker, navmesh))
        })?;
        let (display_name, slots) =
            (self.get_display_name(batch, index), [&slot].into_iter().chain(batch.get_copies(index)));
        let positions = desc.compute_spawn_positions(
            base,
            batch.get_default_seed(index, self.graph[slot].id),
            walker,
            navmesh,
            basis,
        )?;
        for ((&slot, position), ordinal) in slots.zip(positions).zip(1..) {
            let params = AgentParams { position, ..params.clone() };
            params.check(navmesh).map_err(DescError::from_invalid)?;
            let name =
                if desc.count.is_some() { format!("{display_name} {ordinal}").into() } else { display_name.clone() };
            if self.graph.find_by_name(&name).is_some_and(|other| other != slot) {
                return Err(DescError::new(
                    "",
                    format!("the generated agent name `{name}` conflicts with an object's name"),
                ));
            }
            let (object, eye_height) = (self.graph[slot].id, EYE_HEIGHT_FRACTION * f64::from(walker.height));
            let binding = AgentBinding {
                object,
                name,
                basis,
                feet_from_object,
                body: None,
                eye_height,
                step_height: walker.step,
                fitted_volume: None,
                chase: None,
            };
            let offset =
                if ordinal == 1 { Vec3::ZERO } else { position.as_vec3() + feet_from_object.position - pose.position };
            let (pose, offset) = (basis.to_world(pose), basis.to_world(offset));
            prepared.agents.push(PreparedAgent { binding, params, pose, offset, chase_target: None });
        }
        let substep_count = (params.speed * self.state.setup.dt as f32 / params.radius).ceil();
        if substep_count > MAX_SUBSTEP_COUNT {
            let message = format!(
                "this agent's `speed` * `dt` / `radius` must be at most {MAX_SUBSTEP_COUNT}, got {substep_count}"
            );
            return Err(DescError::new("", message).with_help("reduce its `speed` or the scene's `dt`"));
        }
        prepared.substep_count = prepared.substep_count.max(substep_count as u32);
        Ok(())
    }

    /// Returns the slot of the agent or non-static body that `reference` names. `is_static` covers the batch's bodies.
    fn resolve_chase_target(
        &self,
        batch: &SpawnBatch,
        group: &AgentGroup,
        reference: &ObjectRef,
        is_static: &HashMap<u32, bool>,
    ) -> Result<u32, DescError> {
        let create_error = |reason: &str| DescError::new("chase", format!("the `chase` target `{reference}` {reason}"));
        let owner = self.graph.get_owner(self.resolve_object(reference, "chase")?);
        let is_movable = |slot: u32| match self.graph[slot].body.and_then(|body| self.state.simulation.get(body)) {
            Some(body) => body.kind() != BodyKind::Static,
            None => is_static.get(&slot) == Some(&false),
        };
        match owner.map(|owner| (owner.id.index, owner.role)) {
            Some((slot, Role::Agent)) if slot == batch.slots[group.index] => Err(create_error("is this agent itself")),
            Some((slot, Role::Agent)) if batch.copies.iter().any(|(index, _)| batch.slots[*index] == slot) => {
                Err(create_error("is a crowd; it must be a single agent or body"))
            }
            Some((slot, role)) if role == Role::Agent || is_movable(slot) => Ok(slot),
            _ => Err(create_error("is neither an agent nor a non-static body").with_help("use `go_to`")),
        }
    }

    /// Returns the destination for walking from `from` to the object in `slot`: its base, or the closest point on its
    /// inflated AABB if the navmesh point nearest to the base is on top of the object. Points are in upright space.
    fn compute_approach_point(&self, slot: u32, from: DVec3, walker: &Walker, navmesh: &Ground) -> DVec3 {
        let (base, bounds) = (
            self.graph.basis.to_upright(self.graph.compute_foot_position(slot)),
            self.graph.compute_upright_bounds(slot),
        );
        let is_on_top = navmesh.find_nearest_point(base).is_some_and(|nearest| nearest.y - base.y > walker.step.into());
        if is_on_top && !bounds.is_empty() {
            bounds.expanded(walker.radius.into()).closest_point(from).with_y(base.y)
        } else {
            base
        }
    }

    /// Adds the agents to the crowd. Their objects keep their poses until the next synchronization.
    pub(super) fn commit_agents(&mut self, prepared: PreparedAgents) {
        self.state.agents.publish_navmeshes();
        let agent_count = prepared.agents.len();
        self.state.agents.substep_count = self.state.agents.substep_count.max(prepared.substep_count);
        for PreparedAgent { mut binding, mut params, pose, offset, chase_target } in prepared.agents {
            let (object, agents) = (binding.object, &mut self.state.agents);
            let target = chase_target.map(|slot| &self.graph[slot]).filter(|target| target.role != Role::Agent);
            if let Some((chase, body)) = binding.chase.as_mut().zip(target.and_then(|target| target.body)) {
                chase.target = ChaseTarget::Body(body);
            }
            binding.body = self.graph[object.index].body;
            params.navmesh_index = agents.level.navmeshes[params.navmesh_index].crowd_index.expect("it was published");
            agents.add(binding, params, &mut self.state.simulation);
            if offset != Vec3::ZERO {
                self.for_each_in_subtree(object.index, |Self { graph, .. }, slot| {
                    graph[slot].world_from_object.translation += offset.as_dvec3();
                });
                self.graph.update_local_transform(object.index);
            }
            self.add_driver(object.index, TransformSource::Agent(object), Some(Isometry::from(offset) * pose));
        }
        if agent_count >= MIN_SEARCHES_FOR_PREPROCESSING {
            self.state.agents.preprocess_navmeshes();
        }
    }
}

/// Adds the navmesh for `walker`, the region `costs` and the collision `filter` to `level`.
fn add_navmesh(
    level: &mut LevelData,
    walker: Walker,
    costs: &[f32],
    filter: CollisionFilter,
    is_door_open: impl Fn(ObjectId) -> bool,
) -> Result<(), DescError> {
    let create_limit_error = |limit: usize, items: &str| {
        DescError::limit_exceeded("agent", format!("this `agent` exceeds the scene's limit of {limit} {items}"))
    };
    if level.count_agent_sizes_with(walker) > MAX_AGENT_SIZE_COUNT {
        let items = "distinct combinations of `radius`, `height`, `step` and `slope`";
        return Err(create_limit_error(MAX_AGENT_SIZE_COUNT, items));
    }
    if level.navmeshes.len() == MAX_NAVMESH_COUNT {
        return Err(create_limit_error(MAX_NAVMESH_COUNT, "distinct combinations of agent size and `costs`"));
    }
    (level.add_navmesh(walker, costs, filter, is_door_open))
        .map_err(|invalid| DescError::from_invalid_in("agent", NAVMESH_ERROR_CONTEXT, invalid))
}
