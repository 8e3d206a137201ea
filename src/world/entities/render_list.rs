//! The instances of the objects, in order of creation.
//!
//! The order decides depth ties, so removal must preserve it. A removed object leaves empty instances, which are
//! compacted when they are the majority: removal takes constant amortized time. An instance is hidden by setting its
//! transform to zero.

use std::sync::Arc;

use alberti_asset::to_f32_affine;

use super::Entities;
use super::animation::AnimatedObject;
use crate::archive::Archive;
use crate::math::{Affine3, DAffine3, DVec3};
use crate::model::{Material, Mesh, Topology};
use crate::render::Instance;
use crate::scene::graph::{Geometry, MaterialResolver, ObjectGraph};
use crate::scene::{AnimationPlayer, ObjectId, TextureFilter};

#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct RenderList {
    /// The objects' instances, followed by those that belong to no object, such as particles.
    pub instances: Vec<Instance>,
    /// The number of instances that belong to objects, including removed ones.
    pub object_instance_count: usize,
    /// Each object that has geometry, including removed ones, with its number of instances.
    entries: Vec<(ObjectId, u32)>,
    /// The number of removed entries, plus the number of their instances.
    garbage_count: usize,
    /// The objects that have played a clip, in the order of their instances.
    pub animated_objects: Vec<AnimatedObject>,
    /// The objects whose models have lights or cameras.
    pub rigged_objects: Vec<ObjectId>,
    /// The scene graph's coordinates of the renderer's origin.
    pub origin: DVec3,
    /// The owner whose followers are not drawn.
    pub hidden_owner: Option<ObjectId>,
    /// Overrides the magnification filter of every texture.
    pub filter: Option<TextureFilter>,
    /// The mesh and material of a removed instance.
    empty_instance: Option<(Arc<Mesh>, Arc<Material>)>,
}

impl RenderList {
    pub fn object_instances(&self) -> &[Instance] {
        &self.instances[..self.object_instance_count]
    }

    /// The objects that have geometry, in order of creation.
    pub fn objects(&self, graph: &ObjectGraph) -> impl Iterator<Item = ObjectId> + Clone {
        self.entries.iter().map(|entry| entry.0).filter(|&id| graph.get(id).is_some())
    }

    /// Drops the instances of removed objects, if they are the majority.
    pub(super) fn compact(&mut self, graph: &mut ObjectGraph) {
        if 2 * self.garbage_count <= self.object_instance_count + self.entries.len() {
            return;
        }
        let (mut read_index, mut write_index) = (0, 0);
        self.entries.retain(|&(id, count)| {
            let is_alive = graph.get(id).is_some();
            if is_alive && let Some(geometry) = &mut graph[id.index].geometry {
                geometry.first_instance = write_index as u32;
                (0..count as usize).for_each(|offset| self.instances.swap(write_index + offset, read_index + offset));
                write_index += count as usize;
            }
            read_index += count as usize;
            is_alive
        });
        self.instances.drain(write_index..self.object_instance_count);
        (self.object_instance_count, self.garbage_count) = (write_index, 0);
        self.animated_objects.iter_mut().for_each(|animated| animated.update_instance_range(graph));
    }
}

impl Entities {
    /// Appends the instances of the objects in `slots` that have geometry.
    pub(super) fn add_instances(&mut self, slots: &[u32]) {
        let mut resolver = MaterialResolver::new(self.render_list.filter);
        let trailing_instances = self.render_list.instances.split_off(self.render_list.object_instance_count);
        for &slot in slots {
            let (list, node) = (&mut self.render_list, &mut self.graph[slot]);
            let Some(geometry) = &mut node.geometry else { continue };
            geometry.first_instance = list.instances.len() as u32;
            let (asset, mut primitives) = (&geometry.asset, geometry.asset.primitives.iter());
            for (node_ordinal, node_index) in (0..).zip(asset.mesh_nodes()) {
                let object_id = node.id.generation + if geometry.has_node_ids { node_ordinal } else { 0 };
                for (primitive, _) in primitives.by_ref().take(asset.model.nodes()[node_index].primitives.len()) {
                    let mesh = match asset.rest_pose.is_visible(node_index) {
                        true => primitive.mesh.clone(),
                        false => Mesh::get_empty(primitive.mesh.topology()),
                    };
                    let instance = Instance::new(mesh, resolver.resolve(geometry, &primitive.material), Affine3::ZERO);
                    list.instances.push(Instance { object_id, class_id: node.inherited.class_id, ..instance });
                }
            }
            list.entries.push((node.id, asset.primitives.len() as u32));
            if !asset.model.lights().is_empty() || !asset.model.cameras().is_empty() {
                list.rigged_objects.push(node.id);
            }
            self.write_transforms(slot, false);
        }
        self.render_list.object_instance_count = self.render_list.instances.len();
        self.render_list.instances.extend(trailing_instances);
    }

    /// Empties the instances of the object in `slot`, which is about to be removed.
    pub(super) fn remove_instances(&mut self, slot: u32) {
        let (list, node) = (&mut self.render_list, &self.graph[slot]);
        let Some(geometry) = &node.geometry else { return };
        let (mesh, material) =
            list.empty_instance.get_or_insert_with(|| (Mesh::get_empty(Topology::Triangles), Arc::default()));
        let empty = Instance { object_id: 0, ..Instance::new(mesh.clone(), material.clone(), Affine3::ZERO) };
        list.instances[geometry.instance_range()].fill(empty);
        list.garbage_count += geometry.instance_range().len() + 1;
        if let Ok(index) = list.find_animated_object(node) {
            list.animated_objects.remove(index);
        }
        if !geometry.asset.model.lights().is_empty() || !geometry.asset.model.cameras().is_empty() {
            list.rigged_objects.retain(|&id| id != node.id);
        }
    }

    /// Updates the transforms of the instances of the object in `slot`, or of those that its clips move.
    #[inline]
    pub fn write_transforms(&mut self, slot: u32, only_animated: bool) {
        let node = &self.graph[slot];
        let Some(geometry) = &node.geometry else { return };
        let (world_from_object, is_shown) = self.compute_display_transform(slot);
        let (list, world_from_model) = (&mut self.render_list, geometry.world_from_model(&world_from_object));
        let is_hidden_follower = list.hidden_owner.is_some_and(|owner| node.inherited.owner == Some(owner.index));
        let animated_index = geometry.is_animated.then(|| list.find_animated_object(node).ok()).flatten();
        let instances = &mut list.instances[geometry.instance_range()];
        let player = animated_index.map(|index| &list.animated_objects[index].player);
        let world_from_model = (is_shown && !is_hidden_follower).then_some(&world_from_model);
        write_geometry_transforms(geometry, player, world_from_model, instances, only_animated);
    }

    /// Shows or hides the followers of `owner` in `instances`, which is a copy of the render list.
    pub fn write_owner_visibility(&self, owner: ObjectId, is_visible: bool, instances: &mut [Instance]) {
        let mut next = Some(owner.index);
        while let Some(slot) = next {
            let node = &self.graph[slot];
            let is_follower = node.inherited.owner == Some(owner.index);
            if is_follower && let Some(geometry) = &node.geometry {
                let (world_from_object, is_shown) = self.compute_display_transform(slot);
                let world_from_model = (is_shown && is_visible).then(|| geometry.world_from_model(&world_from_object));
                let (player, instances) =
                    (self.render_list.get_player(node), &mut instances[geometry.instance_range()]);
                write_geometry_transforms(geometry, player, world_from_model.as_ref(), instances, false);
            }
            next = self.graph.find_next(owner.index, slot, is_follower);
        }
    }

    /// Updates the class ids of the instances of the object in `slot`.
    pub(super) fn write_class_ids(&mut self, slot: u32) {
        let node = &self.graph[slot];
        let range = node.geometry.as_ref().map_or_default(|geometry| geometry.instance_range());
        self.render_list.instances[range].iter_mut().for_each(|instance| instance.class_id = node.inherited.class_id);
    }

    /// Updates the materials of the instances of the object in `slot`.
    pub(super) fn write_materials(&mut self, slot: u32, resolver: &mut MaterialResolver) {
        let (list, node) = (&mut self.render_list, &self.graph[slot]);
        let Some(geometry) = &node.geometry else { return };
        let animated_index = list.find_animated_object(node);
        let instances = &mut list.instances[geometry.instance_range()];
        for (instance, (primitive, _)) in instances.iter_mut().zip(&geometry.asset.primitives) {
            instance.material = resolver.resolve(geometry, &primitive.material);
        }
        if let Ok(index) = animated_index {
            let player = &mut list.animated_objects[index].player;
            player.set_material_lock(geometry.appearance.get_material_lock());
            player.update(self.display_time, instances);
        }
    }

    /// Overrides the magnification filter of every texture, or restores the materials' own with `None`.
    pub fn set_texture_filter(&mut self, filter: Option<TextureFilter>) {
        if std::mem::replace(&mut self.render_list.filter, filter) != filter {
            let mut resolver = MaterialResolver::new(filter);
            for id in Vec::from_iter(self.render_list.objects(&self.graph)) {
                self.write_materials(id.index, &mut resolver);
            }
        }
    }

    /// Moves the renderer's origin to `origin`.
    pub fn set_origin(&mut self, origin: DVec3) {
        self.render_list.origin = origin;
        for id in Vec::from_iter(self.render_list.objects(&self.graph)) {
            self.write_transforms(id.index, false);
        }
    }

    /// The sorted indices of the instances that a clip or the simulation can change.
    pub fn find_dynamic_instances(&self) -> Vec<usize> {
        let list = &self.render_list;
        let is_driven = |id: &ObjectId| self.graph[id.index].inherited.owner.is_some();
        let geometries = list.objects(&self.graph).filter(is_driven).flat_map(|id| &self.graph[id.index].geometry);
        let mut indices = Vec::from_iter(geometries.flat_map(|geometry| geometry.instance_range()));
        for animated in &list.animated_objects {
            indices.extend(animated.player.animated_indices().map(|index| animated.instance_range.start + index));
        }
        indices.sort_unstable();
        indices.dedup();
        indices
    }
}

/// Updates the transforms of the `instances` of `geometry`, which is hidden if `world_from_model` is `None`.
#[inline(always)]
fn write_geometry_transforms(
    geometry: &Geometry,
    player: Option<&AnimationPlayer>,
    world_from_model: Option<&DAffine3>,
    instances: &mut [Instance],
    only_animated: bool,
) {
    let Some(world_from_model) = world_from_model else {
        return instances.iter_mut().for_each(|instance| instance.world_from_object = Affine3::ZERO);
    };
    if let Some(player) = player {
        player.write_transforms(world_from_model, instances, only_animated);
    } else if geometry.asset.is_single_mesh {
        instances[0].world_from_object = to_f32_affine(*world_from_model);
    } else {
        for (instance, (_, model_from_primitive)) in instances.iter_mut().zip(&geometry.asset.primitives) {
            instance.world_from_object = to_f32_affine(*world_from_model * *model_from_primitive);
        }
    }
}
