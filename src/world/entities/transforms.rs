//! Edits of transforms and parents. They propagate to descendants, teleport bodies and agents, and rebuild the
//! colliders whose geometry they change.

use std::fmt::Display;

use super::Entities;
use crate::math::{DAffine3, DMat3, DVec3, Isometry};
use crate::physics::{BodyId, Collider, Invalid};
use crate::scene::build::collider::ColliderBuilder;
use crate::scene::graph::{Change, MaterialResolver, Node, Role};
use crate::scene::transform::{MAX_TRANSFORM_COMPONENT, compute_max_component, is_in_range};
use crate::scene::{DescError, ObjectId, Transform, TransformSource};
use crate::world::EditError;
use alberti_core::invalid::MAX_MAGNITUDE;

/// The relative error within which the axes of a matrix count as orthogonal and of equal length.
const SIMILARITY_TOLERANCE: f64 = 1e-6;
/// The error in a quaternion's squared length below which normalizing it would only change its last bits.
const UNIT_LENGTH_TOLERANCE: f64 = 1e-14;

/// Checked colliders, each with the body that is to get it.
pub(super) type NewColliders = Vec<(BodyId, Collider)>;

/// The undo log of one edit.
#[derive(Default)]
pub(super) struct TransformScratch {
    /// The slot and the previous local transform of each edited object.
    local_transforms: Vec<(u32, Transform)>,
    /// The slot and the previous world transform of each object that moved, parents first.
    world_transforms: Vec<(u32, DAffine3)>,
    /// The owners whose colliders must be rebuilt.
    deformed_owners: Vec<u32>,
}

impl Entities {
    /// Sets the local transform of each of `objects` to `get_transform(index, node)`.
    pub fn set_transforms(
        &mut self,
        objects: &[ObjectId],
        get_transform: impl Fn(usize, &Node) -> Transform,
    ) -> Result<(), EditError> {
        let mut are_all_isolated = true;
        for (index, &id) in objects.iter().enumerate() {
            let node = self.get_node(id)?;
            let transform = get_transform(index, node);
            check_transform(&transform, node).map_err(|error| error.in_item("transforms", index))?;
            are_all_isolated &= self.is_isolated(node, &transform);
        }
        if are_all_isolated {
            // Nothing else can fail, so no undo log is needed.
            for (index, &ObjectId { index: slot, .. }) in objects.iter().enumerate() {
                let node = &mut self.graph[slot];
                node.transform = normalize_rotation(get_transform(index, node));
                self.graph.update_world_transform(slot);
                self.commit_move(slot);
            }
            return Ok(());
        }
        let mut log = self.transform_scratch.take();
        for (index, &ObjectId { index: slot, .. }) in objects.iter().enumerate() {
            let parent_matrix = self.graph[slot].parent.map(|parent| self.graph[parent].world_from_object.matrix3);
            let node = &mut self.graph[slot];
            let (previous, transform) = (node.transform, normalize_rotation(get_transform(index, node)));
            log.local_transforms.push((slot, previous));
            let keeps_shape = transform.scale == previous.scale
                && (transform.rotation == previous.rotation || parent_matrix.is_none_or(is_similarity));
            let change = if keeps_shape { Change::Rigid } else { Change::Deforming };
            (node.transform, node.pending_change) = (transform, node.pending_change.max(Some(change)));
            if node.role == Role::Passive && transform != previous {
                log.deformed_owners.extend(node.inherited.owner);
            }
        }
        for &ObjectId { index: slot, .. } in objects {
            if self.graph[slot].pending_change.is_some() {
                let pending_ancestors = self.graph.ancestors(slot).filter(|&a| self.graph[a].pending_change.is_some());
                self.propagate_change(pending_ancestors.last().unwrap_or(slot), &mut log);
            }
        }
        let result = self.commit_changes(&mut log);
        self.finish_edit(log, result)
    }

    /// Whether giving `node` the valid local `transform` moves no other object, changes no collider and cannot overflow.
    #[inline(always)]
    fn is_isolated(&self, node: &Node, transform: &Transform) -> bool {
        let Some(parent) = node.parent else {
            return node.children.is_empty() && (node.body.is_none() || transform.scale == node.transform.scale);
        };
        // A component of the product is a sum of four products, and a rotation's components are at most 1.
        let local_max = transform.position.abs().max(transform.scale.abs()).max_element().max(1.0);
        let product_max = 4.0 * local_max * compute_max_component(&self.graph[parent].world_from_object);
        node.children.is_empty() && node.inherited.owner.is_none() && product_max <= MAX_TRANSFORM_COMPONENT
    }

    /// Attaches the object `id` to `parent`, keeping its local transform.
    pub fn set_parent(&mut self, id: ObjectId, parent: Option<ObjectId>) -> Result<(), EditError> {
        let (slot, old_parent) = (id.index, self.get_node(id)?.parent);
        if let Some(parent) = parent
            && self.graph.ancestors(self.get_node(parent)?.id.index).any(|ancestor| ancestor == slot)
        {
            return Err(EditError::ParentCycle { object: id, parent });
        }
        let new_parent = parent.map(|parent| parent.index);
        if new_parent == old_parent {
            return Ok(());
        }
        let mut log = self.transform_scratch.take();
        // If the edit fails, the level finds that these objects have not changed.
        self.for_each_in_subtree(slot, Self::invalidate_level);
        log.local_transforms.push((slot, self.graph[slot].transform));
        self.graph[slot].transform = self.graph.get_transform(slot);
        if self.graph[slot].role == Role::Passive {
            let owners = [old_parent, new_parent].into_iter().flatten();
            log.deformed_owners.extend(owners.filter_map(|parent| self.graph[parent].inherited.owner));
        }
        self.relink(slot, new_parent);
        self.graph[slot].pending_change = Some(Change::Deforming);
        self.propagate_change(slot, &mut log);
        let result = self.commit_changes(&mut log);
        if result.is_ok() {
            self.commit_inherited(slot);
        } else {
            self.relink(slot, old_parent);
        }
        self.finish_edit(log, result)
    }

    fn relink(&mut self, root: u32, parent: Option<u32>) {
        self.graph.set_parent(root, parent);
        self.for_each_in_subtree(root, |entities, slot| entities.graph.update_inherited(slot));
    }

    /// Calls `visit` on the subtree at `root` in preorder. It must not change the hierarchy.
    pub(super) fn for_each_in_subtree(&mut self, root: u32, mut visit: impl FnMut(&mut Self, u32)) {
        let mut next = Some(root);
        while let Some(slot) = next {
            visit(self, slot);
            next = self.graph.find_next(root, slot, true);
        }
    }

    /// Updates the inherited state of the subtree at `root`, and all that depends on it.
    pub fn commit_inherited(&mut self, root: u32) {
        self.for_each_in_subtree(root, |entities, slot| {
            entities.graph.update_inherited(slot);
            entities.write_transforms(slot, false);
            entities.write_class_ids(slot);
            entities.register_body_name(slot);
        });
    }

    /// Updates the materials of the object in `slot` after its appearance has changed.
    pub fn commit_appearance(&mut self, slot: u32) {
        self.write_materials(slot, &mut MaterialResolver::new(self.render_list.filter));
    }

    /// Recomputes the world transforms of the subtree at `root`, and clears its pending changes.
    fn propagate_change(&mut self, root: u32, log: &mut TransformScratch) {
        let first_entry = log.world_transforms.len();
        self.for_each_in_subtree(root, |Self { graph, .. }, slot| {
            let inherited_change = graph[slot].parent.filter(|_| slot != root).and_then(|p| graph[p].pending_change);
            let node = &mut graph[slot];
            node.pending_change = node.pending_change.max(inherited_change);
            if node.pending_change == Some(Change::Deforming) && node.body.is_some() {
                log.deformed_owners.push(slot);
            }
            log.world_transforms.push((slot, node.world_from_object));
            graph.update_world_transform(slot);
        });
        log.world_transforms[first_entry..].iter().for_each(|&(slot, _)| self.graph[slot].pending_change = None);
    }

    /// Checks the new world transforms and builds the new colliders. If that succeeds, it applies them.
    fn commit_changes(&mut self, log: &mut TransformScratch) -> Result<(), EditError> {
        for &(slot, _) in &log.world_transforms {
            check_world_transform(&self.graph[slot]).map_err(|error| error.in_field("transforms"))?;
        }
        log.deformed_owners.sort_unstable();
        log.deformed_owners.dedup();
        let colliders = self.rebuild_colliders(&log.deformed_owners)?;
        self.set_colliders(colliders);
        log.world_transforms.iter().for_each(|&(slot, _)| self.commit_move(slot));
        log.deformed_owners.iter().for_each(|&slot| self.rebind_attachments(slot));
        Ok(())
    }

    /// Undoes the logged changes if `result` is an error, and stores the empty log for reuse.
    fn finish_edit(&mut self, mut log: Box<TransformScratch>, result: Result<(), EditError>) -> Result<(), EditError> {
        if result.is_err() {
            log.local_transforms.iter().rev().for_each(|&(slot, old)| self.graph[slot].transform = old);
            log.world_transforms.iter().rev().for_each(|&(slot, old)| self.graph[slot].world_from_object = old);
        }
        log.local_transforms.clear();
        log.world_transforms.clear();
        log.deformed_owners.clear();
        self.transform_scratch.restore(log);
        result
    }

    /// Builds a collider from the current geometry of each of `owners` that has a body.
    pub(super) fn rebuild_colliders(&self, owners: &[u32]) -> Result<NewColliders, DescError> {
        let (mut builder, simulation) = (ColliderBuilder::default(), &self.state.simulation);
        let bodies = owners.iter().filter_map(|&slot| Some((slot, simulation.get(self.graph[slot].body?)?.id())));
        let build_collider = |(slot, body): (u32, BodyId)| {
            let to_error = |invalid: Invalid| {
                let message = format!("the body of {} would be invalid: {invalid}", self.graph[slot].id);
                DescError::new("", message)
            };
            let collider = builder.build_collider(&self.graph, slot).map_err(to_error)?;
            simulation.check_collider(body, &collider).map_err(to_error)?;
            Ok((body, collider))
        };
        bodies.map(build_collider).collect()
    }

    pub(super) fn set_colliders(&mut self, colliders: NewColliders) {
        for (body, collider) in colliders {
            self.state.simulation.set_collider(body, collider).expect("the collider was checked");
        }
    }

    /// Applies the new world transform of the object in `slot` to its body, agent, door, instances and attachments.
    /// Its ancestors must have been committed.
    #[inline(always)]
    fn commit_move(&mut self, slot: u32) {
        if let Some(driver) = self.graph[slot].driver {
            self.teleport_source(slot, driver);
        }
        self.write_transforms(slot, false);
        self.invalidate_level(slot);
        if self.graph[slot].has_attachments {
            self.rebind_attachments(slot);
        }
    }

    fn teleport_source(&mut self, slot: u32, driver: u32) {
        let (node, state) = (&self.graph[slot], &mut self.state);
        let pose = match node.parent.is_none() && node.transform.scale.min_element() > 0.0 {
            true => Isometry::new(node.transform.position.as_vec3(), node.transform.rotation.as_quat()),
            false => self.graph.basis.decompose_rigid(&node.world_from_object).1,
        };
        match self.drivers[driver as usize].source {
            TransformSource::Body(body) => {
                state.simulation.set_pose(body, pose);
                self.rebind_driver(driver, None);
                self.rebind_track(slot);
            }
            // The object follows the agent to the navmesh when the edit is complete.
            TransformSource::Agent(object) => {
                state.agents.teleport(object, pose, self.graph.compute_foot_position(slot), &mut state.simulation);
                self.rebind_driver(driver, Some(pose));
                self.unsettled_drivers.push(driver);
            }
            TransformSource::Door(object) => {
                if let Some(door) = state.agents.doors.states.get_mut(&object) {
                    door.body = door.body.map(|(body, _)| (body, pose));
                    door.sync_body(&mut state.simulation);
                }
            }
        }
    }

    /// Moves the objects of teleported agents to the points of the navmesh that the agents are at.
    pub fn settle_agents(&mut self) {
        while let Some(driver) = self.unsettled_drivers.pop() {
            self.snap_object(driver as usize);
        }
    }
}

#[inline(always)]
fn normalize_rotation(transform: Transform) -> Transform {
    let is_normalized = (transform.rotation.length_squared() - 1.0).abs() <= UNIT_LENGTH_TOLERANCE;
    if is_normalized { transform } else { Transform { rotation: transform.rotation.normalize(), ..transform } }
}

/// Whether `matrix` is a rotation or a reflection, times a uniform scale.
fn is_similarity(matrix: DMat3) -> bool {
    let gram = matrix.transpose() * matrix;
    gram.abs_diff_eq(DMat3::IDENTITY * gram.x_axis.x, SIMILARITY_TOLERANCE * gram.x_axis.x)
}

/// The largest magnitude of a coordinate of the position of `node`, in meters.
#[inline(always)]
fn get_max_coordinate(node: &Node) -> f64 {
    if node.role == Role::Passive { MAX_TRANSFORM_COMPONENT } else { MAX_MAGNITUDE.into() }
}

/// Checks the local `transform` of `node`.
#[inline(always)]
fn check_transform(transform: &Transform, node: &Node) -> Result<(), DescError> {
    #[cold]
    fn create_error(field: &str, requirement: &str, limit: f64, value: &dyn Display) -> Result<(), DescError> {
        Err(DescError::new(field, format!("`{field}` must be {requirement}within ±{limit:e}, got {value}")))
    }
    let Transform { position, rotation, scale } = transform;
    let (max_coordinate, max_scale) = (get_max_coordinate(node), MAX_TRANSFORM_COMPONENT);
    if !position.abs().cmple(DVec3::splat(max_coordinate)).all() {
        create_error("position", "", max_coordinate, position)
    } else if !rotation.length_squared().is_normal() {
        create_error("rotation", "a nonzero quaternion ", 1e150, rotation)
    } else if !(scale.abs().cmpge(DVec3::splat(f32::MIN_POSITIVE.into())) & scale.abs().cmple(DVec3::splat(max_scale)))
        .all()
    {
        create_error("scale", "nonzero and ", max_scale, scale)
    } else {
        Ok(())
    }
}

/// Checks the transform of `node` that results from its own and its ancestors'.
fn check_world_transform(node: &Node) -> Result<(), DescError> {
    let (transform, limit) = (&node.world_from_object, get_max_coordinate(node));
    (is_in_range(transform) && transform.translation.abs().max_element() <= limit).ok_or_else(|| {
        let message = format!("the position or scale of {}, with its parents' transforms, exceeds {limit:e}", node.id);
        DescError::new("", message)
    })
}
