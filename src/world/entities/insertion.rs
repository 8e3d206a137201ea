//! The first stage of a spawn: inserts the objects of a batch into the scene graph.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::Entities;
use crate::math::{DMat3, DQuat, DVec3};
use crate::model::Shape;
use crate::scene::build::character_shape::CharacterShape;
use crate::scene::build::collider::ColliderOptions;
use crate::scene::build::shape::UnitShape;
use crate::scene::desc::{AgentDesc, ModelSource, ObjectDesc, Rotation};
use crate::scene::graph::{Appearance, Geometry, Node, Role, upright_from_model};
use crate::scene::transform::{MAX_TRANSFORM_COMPONENT, is_in_range};
use crate::scene::{DescError, Locomotion, ObjectId, Transform};

/// The limit and the description of each of [`ModelAsset::load`](crate::scene::graph::ModelAsset::load).
const GEOMETRY_LIMITS: [(u64, &str); 2] = [
    (alberti_formats::MAX_SCENE_PRIMITIVE_INSTANCES, "meshes"),
    (alberti_formats::MAX_SCENE_TRIANGLES, "triangles, lines and points"),
];
pub(super) const MAX_AGENT_COUNT: usize = 100_000;

/// An error, with the index of the desc that caused it.
pub(crate) type SpawnError = (usize, DescError);

/// Objects that are in the scene graph, but have no instances, bodies or agents yet.
pub(crate) struct SpawnBatch<'a> {
    pub descs: &'a [ObjectDesc],
    /// The slot of each desc, followed by the slots of the copies for the further agents of crowds.
    pub slots: Vec<u32>,
    /// For each object that belongs to a crowd: the index of its desc, and the range of its copies in `slots`.
    pub copies: Vec<(usize, Range<usize>)>,
    /// The slots that have geometry, in the order of their ids.
    pub(super) drawn_slots: Vec<u32>,
    pub(super) geometry_totals: [u64; 2],
    previous_instance_id: u32,
    /// Whether an unnamed object is displayed with its position in `descs` instead of its id.
    is_scene: bool,
}

impl SpawnBatch<'_> {
    /// The default random seed of the desc at `index`, whose object is `id`.
    pub(super) fn get_default_seed(&self, index: usize, id: ObjectId) -> u64 {
        if self.is_scene { index as u64 } else { id.generation.into() }
    }

    /// The slots of the copies of the desc at `index`.
    pub fn get_copies(&self, index: usize) -> &[u32] {
        let position = self.copies.binary_search_by_key(&index, |entry| entry.0);
        position.map_or(&[], |position| &self.slots[self.copies[position].1.clone()])
    }
}

impl Entities {
    /// Validates `descs`, loads their assets and inserts them. The batch must then be committed or rolled back.
    pub fn insert_objects<'a>(
        &mut self,
        descs: &'a [ObjectDesc],
        is_scene: bool,
    ) -> Result<SpawnBatch<'a>, SpawnError> {
        let mut batch = SpawnBatch {
            descs,
            slots: Vec::with_capacity(descs.len()),
            copies: Vec::new(),
            drawn_slots: Vec::new(),
            geometry_totals: self.geometry_totals,
            previous_instance_id: self.graph.last_instance_id,
            is_scene,
        };
        descs.iter().enumerate().try_for_each(|(index, desc)| desc.validate().map_err(|error| (index, error)))?;
        self.assets.preload(descs, std::iter::empty());
        self.graph.reserve(descs.len());
        let result = (self.insert_nodes(&mut batch))
            .and_then(|()| self.link_parents(&batch))
            .and_then(|()| self.insert_crowd_copies(&mut batch))
            .and_then(|()| self.assign_ids(&mut batch));
        result.inspect_err(|_| self.roll_back(&batch)).map(|()| batch)
    }

    /// Removes the objects of `batch` from the scene graph, and takes back their ids.
    pub(super) fn roll_back(&mut self, batch: &SpawnBatch) {
        batch.slots.iter().rev().for_each(|&slot| self.graph.set_parent(slot, None));
        batch.slots.iter().rev().for_each(|&slot| _ = self.graph.remove(slot));
        self.graph.last_instance_id = batch.previous_instance_id;
    }

    /// The name in reports of the object of the desc at `index`.
    pub(super) fn get_display_name(&self, batch: &SpawnBatch, index: usize) -> Arc<str> {
        let node = &self.graph[batch.slots[index]];
        let format_default = || if batch.is_scene { format!("object {}", index + 1) } else { node.id.to_string() };
        node.name.clone().unwrap_or_else(|| format_default().into())
    }

    fn insert_nodes(&mut self, batch: &mut SpawnBatch) -> Result<(), SpawnError> {
        for (index, desc) in batch.descs.iter().enumerate() {
            let node = self.build_node(desc).map_err(|error| (index, error))?;
            batch.slots.push(self.graph.insert(node));
        }
        Ok(())
    }

    fn build_node(&mut self, desc: &ObjectDesc) -> Result<Node, DescError> {
        if let Some(name) = desc.name.as_ref().filter(|name| self.graph.find_by_name(name).is_some()) {
            return Err(DescError::new("name", format!("an earlier object is already named `{name}`")));
        }
        let body = desc.resolve_body();
        let role = match &body {
            _ if desc.agent.is_some() => Role::Agent,
            _ if desc.door.is_some() => Role::Door,
            Some(body) if body.is_static_obstacle() => Role::Obstacle,
            Some(_) => Role::Body,
            None => Role::Passive,
        };
        let (position, rotation) = desc.resolve_pose(desc.keyframes.as_ref().and_then(|keyframes| keyframes.first()));
        let mut node = Node::new(Transform {
            position,
            rotation: rotation.map_or(DQuat::IDENTITY, Rotation::to_quaternion),
            scale: desc.scale.unwrap_or(DVec3::ONE),
        });
        (node.name, node.geometry, node.role) = (desc.name.as_deref().map(Arc::from), self.build_geometry(desc)?, role);
        (node.is_visible, node.is_decoration, node.class_id) =
            (desc.visible != Some(false), desc.decoration, desc.class_id);
        node.collider_options = body.map_or_default(|body| ColliderOptions {
            kind: body.collider,
            needs_volume: body.needs_volume(),
            allows_empty: desc.keyframes.is_some(),
            character_shape: desc.controller.as_deref().and_then(CharacterShape::from_desc),
        });
        Ok(node)
    }

    fn build_geometry(&mut self, desc: &ObjectDesc) -> Result<Option<Geometry>, DescError> {
        let basis = self.graph.basis;
        let shape = desc.resolve_shape().map(|shape| match shape {
            Shape::Box { size } => Shape::Box { size: basis.to_upright(size).abs() },
            _ => shape,
        });
        let (asset, upright_from_model) = match (shape.map(UnitShape::from_shape), &desc.model) {
            (Some((unit_shape, scale)), _) => (self.assets.load_shape(unit_shape), DMat3::from_diagonal(scale.into())),
            (None, Some(source)) => {
                let asset = self.assets.load_model(source, desc.variant.as_deref())?;
                let default_up = if matches!(source, ModelSource::Memory(_)) { self.state.setup.up } else { asset.up };
                let up = self.assets.options.models.up.or(desc.up).unwrap_or(default_up);
                (asset, upright_from_model(up))
            }
            (None, None) => return Ok(None),
        };
        let material = desc.material.as_ref().map(|choice| self.assets.load_material(choice)).transpose();
        let material = material.map_err(|error| error.in_field("material"))?;
        if let Some(locomotion) = &desc.locomotion {
            Locomotion::new(locomotion, asset.model.clips(), 0).map_err(|error| error.in_field("locomotion"))?;
        }
        Ok(Some(Geometry {
            is_animated: !desc.resolve_clips(asset.model.clips(), self.assets.options.clip.as_ref())?.is_empty()
                || desc.locomotion.is_some(),
            asset,
            shape,
            object_from_model: basis.orient_matrix(upright_from_model),
            appearance: Appearance { material, color: desc.color },
            has_node_ids: desc.node_ids == Some(true),
            first_instance: 0,
        }))
    }

    /// Attaches each object to its parent, and computes its inherited state.
    fn link_parents(&mut self, batch: &SpawnBatch) -> Result<(), SpawnError> {
        let mut roots = Vec::new();
        for (index, (desc, &slot)) in batch.descs.iter().zip(&batch.slots).enumerate() {
            let parent = desc.parent.as_ref().map(|parent| self.resolve_object(parent, "parent"));
            let parent = parent.transpose().map_err(|error| (index, error))?;
            self.graph.set_parent(slot, parent);
            self.graph[slot].is_unlinked = true;
            // Only the objects of earlier batches have ids.
            roots.extend(parent.is_none_or(|parent| self.graph[parent].id.generation != 0).then_some(slot));
        }
        for root in roots {
            self.for_each_in_subtree(root, |Self { graph, .. }, slot| {
                graph.update_world_transform(slot);
                graph.update_inherited(slot);
                graph[slot].is_unlinked = false;
            });
        }
        for (index, &slot) in batch.slots.iter().enumerate() {
            if self.graph[slot].is_unlinked {
                // No root reaches this object, so a walk through as many ancestors as there are objects ends in a cycle.
                let member = self.graph.ancestors(slot).nth(batch.slots.len()).unwrap_or(slot);
                let index = batch.slots.iter().position(|&slot| slot == member).unwrap_or(index);
                let parent = batch.descs[index].parent.as_ref().map_or_default(ToString::to_string);
                return Err((
                    index,
                    DescError::new("parent", format!("the `parent` chain of `{parent}` contains a cycle")),
                ));
            } else if !is_in_range(&self.graph[slot].world_from_object) {
                let message = format!(
                    "this object's position or scale, including its parents' transforms, exceeds {MAX_TRANSFORM_COMPONENT:e}"
                );
                return Err((index, DescError::new("", message)));
            }
        }
        Ok(())
    }

    /// Checks the scene's limits, and then copies each object that follows an agent with a `count` for the other agents.
    fn insert_crowd_copies(&mut self, batch: &mut SpawnBatch) -> Result<(), SpawnError> {
        let (mut agent_counts, mut total_agent_count) = (HashMap::new(), self.state.crowd().members().len());
        for (index, count) in
            batch.descs.iter().map(|desc| desc.agent.as_deref().map(AgentDesc::agent_count)).enumerate()
        {
            let Some(count) = count else { continue };
            agent_counts.insert(batch.slots[index], count);
            total_agent_count += count;
            if total_agent_count > MAX_AGENT_COUNT {
                let message = format!("this `agent` exceeds the scene's limit of {MAX_AGENT_COUNT} agents");
                return Err((index, DescError::limit_exceeded("agent", message)));
            }
        }
        let mut slot_count = batch.slots.len();
        for (index, &slot) in batch.slots.iter().enumerate() {
            let node = &self.graph[slot];
            let count = node.inherited.owner.and_then(|owner| agent_counts.get(&owner)).map_or(1, |&count| count);
            if count > 1 {
                batch.copies.push((index, slot_count..slot_count + count - 1));
                slot_count += count - 1;
            }
            let load = node.geometry.as_ref().map_or([1, 0], |geometry| geometry.asset.load);
            // A scene of one model is subject only to the limits of its loader.
            let is_counted = count > 1 || node.geometry.is_some() && !(batch.is_scene && batch.descs.len() == 1);
            for ((total, load), (limit, items)) in batch.geometry_totals.iter_mut().zip(load).zip(GEOMETRY_LIMITS) {
                let new_total = *total + load * count as u64;
                if is_counted && new_total > limit {
                    let message = format!("this object brings the scene to {new_total} {items}; the limit is {limit}");
                    return Err((index, DescError::limit_exceeded("", message)));
                }
                *total = if node.geometry.is_some() { new_total } else { *total };
            }
        }
        let mut first_copies = HashMap::new();
        for (index, range) in &batch.copies {
            let original = self.graph[batch.slots[*index]].clone();
            first_copies.insert(batch.slots[*index], range.start);
            for ordinal in 2..range.len() + 2 {
                let mut copy = original.clone();
                copy.name = original.name.as_ref().map(|name| format!("{name} {ordinal}").into());
                batch.slots.push(self.graph.insert(copy));
            }
        }
        for (index, range) in &batch.copies {
            let (original, is_agent) = (batch.slots[*index], batch.descs[*index].agent.is_some());
            let Node { parent, inherited, .. } = self.graph[original];
            for (offset, &slot) in batch.slots[range.clone()].iter().enumerate() {
                let find_copy = |slot: u32| batch.slots[first_copies[&slot] + offset];
                self.graph.set_parent(slot, if is_agent { parent } else { parent.map(find_copy) });
                self.graph[slot].inherited.owner = inherited.owner.map(find_copy);
            }
        }
        Ok(())
    }

    /// Numbers the objects that have geometry, and then the groups, which have no pixels.
    fn assign_ids(&mut self, batch: &mut SpawnBatch) -> Result<(), SpawnError> {
        let group_slots: Vec<u32>;
        (batch.drawn_slots, group_slots) = batch.slots.iter().partition(|&&slot| self.graph[slot].geometry.is_some());
        let assigned = batch.drawn_slots.iter().chain(&group_slots).try_for_each(|&slot| self.graph.assign_id(slot));
        assigned.ok_or_else(|| (0, DescError::limit_exceeded("", format!("the world has used all {} ids", u32::MAX))))
    }
}
