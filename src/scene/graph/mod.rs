//! The scene graph: a forest of objects in reusable slots, with the state that each inherits from its ancestors.
//!
//! Insertion, removal and reparenting take constant time per object. Traversal needs no stack, because a node stores
//! its index among its siblings, so a parent chain may be as long as the scene.

mod appearance;
mod geometry;
mod queries;

use std::collections::{BTreeMap, HashMap};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

pub use self::appearance::MaterialTemplate;
pub(crate) use self::appearance::{Appearance, MaterialResolver};
pub(crate) use self::geometry::{Geometry, ModelAsset, upright_from_model};
use super::build::collider::ColliderOptions;
use super::{ObjectId, Transform, UprightBasis};
use crate::archive::Archive;
use crate::math::DAffine3;
use crate::physics::BodyId;

/// The objects of a scene or a world. Indexing with an empty slot panics.
#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct ObjectGraph {
    slots: Vec<Option<Node>>,
    free_slots: Vec<u32>,
    slots_by_name: HashMap<Arc<str>, u32>,
    slots_by_generation: HashMap<u32, u32>,
    /// The objects whose model nodes have their own instance ids, by the first of those ids.
    slots_by_first_node_id: BTreeMap<u32, u32>,
    /// The highest instance id that has been issued.
    pub last_instance_id: u32,
    /// Determines which axis is vertical.
    pub basis: UprightBasis,
}

/// One object.
#[derive(Clone, Debug, Archive)]
// The fields that validate an edit come first, so that they share few cache lines.
#[repr(C)]
pub(crate) struct Node {
    pub id: ObjectId,
    pub parent: Option<u32>,
    /// The index of the driver that copies the simulation's pose to this object.
    pub driver: Option<u32>,
    /// In no particular order.
    pub children: Vec<u32>,
    pub body: Option<BodyId>,
    pub inherited: Inherited,
    pub role: Role,
    /// Whether a light, an emitter or a player has ever been attached, so that an edit must search for those.
    pub has_attachments: bool,
    /// Set only during an edit.
    pub pending_change: Option<Change>,
    /// Whether no root has been found among the ancestors. Set only during a spawn.
    pub is_unlinked: bool,
    /// The local transform. For a root that the simulation moves, only its scale is kept current.
    pub transform: Transform,
    /// The transform at the end of the last step.
    pub world_from_object: DAffine3,
    /// `None` for a group.
    pub geometry: Option<Geometry>,
    pub name: Option<Arc<str>>,
    index_in_parent: u32,
    pub is_visible: bool,
    pub is_decoration: Option<bool>,
    pub class_id: Option<u32>,
    pub collider_options: ColliderOptions,
}

/// The part that an object plays in the simulation. With any role but `Passive` it is an owner: its descendants follow
/// it, and it does not follow its parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub(crate) enum Role {
    #[default]
    Passive,
    /// A static body that is not a sensor.
    Obstacle,
    /// Any other body.
    Body,
    Door,
    Agent,
}

/// How an edit changes the world transform of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Archive)]
pub(crate) enum Change {
    Rigid,
    /// The scale or the shear may change, which invalidates colliders.
    Deforming,
}

/// The state that results from an object's own settings and those of its ancestors.
#[derive(Clone, Copy, Debug, Default, Archive)]
pub(crate) struct Inherited {
    /// The slot of the nearest owner among the object and its ancestors.
    pub owner: Option<u32>,
    pub is_decoration: bool,
    pub is_hidden: bool,
    pub class_id: u32,
}

impl Node {
    /// Creates a visible group without a parent or an id.
    pub fn new(transform: Transform) -> Self {
        Self {
            id: ObjectId { generation: 0, index: 0 },
            name: None,
            parent: None,
            index_in_parent: 0,
            children: Vec::new(),
            transform,
            world_from_object: DAffine3::IDENTITY,
            geometry: None,
            is_visible: true,
            is_decoration: None,
            class_id: None,
            role: Role::Passive,
            body: None,
            collider_options: ColliderOptions::default(),
            driver: None,
            has_attachments: false,
            pending_change: None,
            is_unlinked: false,
            inherited: Inherited::default(),
        }
    }

    /// The number of consecutive instance ids that the object uses.
    pub fn count_instance_ids(&self) -> u32 {
        let geometry = self.geometry.as_ref().filter(|geometry| geometry.has_node_ids);
        geometry.map_or(1, |geometry| (geometry.asset.mesh_nodes().count() as u32).max(1))
    }
}

impl ObjectGraph {
    pub fn reserve(&mut self, additional_count: usize) {
        self.slots.reserve(additional_count.saturating_sub(self.free_slots.len()));
        self.slots_by_generation.reserve(additional_count);
    }

    /// Adds `node` as a root and returns its slot. If its name is in use, the earlier object keeps it for lookups.
    pub fn insert(&mut self, node: Node) -> u32 {
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        if let Some(name) = &node.name {
            self.slots_by_name.entry(name.clone()).or_insert(slot);
        }
        let id = ObjectId { generation: 0, index: slot };
        self.slots[slot as usize] = Some(Node { id, parent: None, children: Vec::new(), ..node });
        slot
    }

    /// Gives the object in `slot` the next instance ids. Returns `None` if they are exhausted.
    pub fn assign_id(&mut self, slot: u32) -> Option<()> {
        let (id_count, generation) = (self[slot].count_instance_ids(), self.last_instance_id.checked_add(1)?);
        self.last_instance_id = self.last_instance_id.checked_add(id_count)?;
        self[slot].id.generation = generation;
        self.slots_by_generation.insert(generation, slot);
        if id_count > 1 {
            self.slots_by_first_node_id.insert(generation, slot);
        }
        Some(())
    }

    /// Removes the object in `slot`, whose children must have been removed or detached.
    pub fn remove(&mut self, slot: u32) -> Node {
        self.set_parent(slot, None);
        let node = self.slots[slot as usize].take().expect("the slot holds an object");
        if let Some(name) = node.name.as_ref().filter(|name| self.find_by_name(name) == Some(slot)) {
            self.slots_by_name.remove(name);
        }
        self.slots_by_generation.remove(&node.id.generation);
        self.slots_by_first_node_id.remove(&node.id.generation);
        self.free_slots.push(slot);
        node
    }

    /// Moves the object in `slot` to `parent`, without checking for a cycle or updating inherited state.
    pub fn set_parent(&mut self, slot: u32, parent: Option<u32>) {
        if let Some(old_parent) = std::mem::replace(&mut self[slot].parent, parent) {
            let index = self[slot].index_in_parent;
            self[old_parent].children.swap_remove(index as usize);
            if let Some(&moved_sibling) = self[old_parent].children.get(index as usize) {
                self[moved_sibling].index_in_parent = index;
            }
        }
        if let Some(parent) = parent {
            self[slot].index_in_parent = self[parent].children.len() as u32;
            self[parent].children.push(slot);
        }
    }

    /// Recomputes the world transform of the object in `slot` from its parent's.
    #[inline(always)]
    pub fn update_world_transform(&mut self, slot: u32) {
        let (parent, local) = (self[slot].parent, self[slot].transform.to_affine());
        self[slot].world_from_object = parent.map_or(local, |parent| self[parent].world_from_object * local);
    }

    /// Recomputes the local position and rotation of the object in `slot` from its world transform.
    pub fn update_local_transform(&mut self, slot: u32) {
        self[slot].transform = self.compute_local_transform(slot);
    }

    fn compute_local_transform(&self, slot: u32) -> Transform {
        let node = &self[slot];
        let parent_from_world = node.parent.map_or_default(|parent| self[parent].world_from_object.inverse());
        node.transform.with_pose_of(&(parent_from_world * node.world_from_object))
    }

    /// The current local transform of the object in `slot`.
    pub fn get_transform(&self, slot: u32) -> Transform {
        let node = &self[slot];
        let is_stale = node.parent.is_none() && node.world_from_object != node.transform.to_affine();
        if is_stale { self.compute_local_transform(slot) } else { node.transform }
    }

    /// Recomputes the inherited state of the object in `slot` from its parent's.
    pub fn update_inherited(&mut self, slot: u32) {
        let parent = self[slot].parent.map_or_default(|parent| self[parent].inherited);
        let node = &mut self[slot];
        node.inherited = Inherited {
            owner: (node.role != Role::Passive).then_some(slot).or(parent.owner),
            is_decoration: node.is_decoration.unwrap_or(parent.is_decoration),
            is_hidden: parent.is_hidden || !node.is_visible,
            class_id: node.class_id.unwrap_or(parent.class_id),
        };
    }

    /// The object with this `id`, or `None` if it has been removed.
    #[inline(always)]
    pub fn get(&self, id: ObjectId) -> Option<&Node> {
        self.slots.get(id.index as usize)?.as_ref().filter(|node| node.id == id)
    }

    pub fn len(&self) -> usize {
        self.slots.len() - self.free_slots.len()
    }

    /// Every object, in slot order.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> + Clone {
        self.slots.iter().flatten()
    }

    pub fn find_by_name(&self, name: &str) -> Option<u32> {
        self.slots_by_name.get(name).copied()
    }

    /// Finds the object that uses `instance_id`, for itself or for one of its model's nodes.
    pub fn find_by_instance_id(&self, instance_id: u32) -> Option<u32> {
        self.slots_by_generation.get(&instance_id).copied().or_else(|| {
            let (first_id, &slot) = self.slots_by_first_node_id.range(..instance_id).next_back()?;
            (instance_id - first_id < self[slot].count_instance_ids()).then_some(slot)
        })
    }

    /// Returns the slot after `slot` in a preorder traversal of the subtree at `root`. Unless `visits_children` is set,
    /// it skips the descendants of `slot`.
    #[inline(always)]
    pub fn find_next(&self, root: u32, mut slot: u32, visits_children: bool) -> Option<u32> {
        if let Some(&child) = self[slot].children.first().filter(|_| visits_children) {
            return Some(child);
        }
        while slot != root {
            let parent = self[slot].parent?;
            if let Some(&sibling) = self[parent].children.get(self[slot].index_in_parent as usize + 1) {
                return Some(sibling);
            }
            slot = parent;
        }
        None
    }

    /// The slots of the object at `root` and of its descendants, in preorder.
    pub fn subtree(&self, root: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(root), move |&slot| self.find_next(root, slot, true))
    }

    /// Like [`ObjectGraph::subtree`], without the subtrees of the owners below `root`.
    pub fn followers(&self, root: u32) -> impl Iterator<Item = u32> {
        let is_follower = move |slot: u32| slot == root || self[slot].role == Role::Passive;
        std::iter::successors(Some(root), move |&slot| self.find_next(root, slot, is_follower(slot)))
            .filter(move |&slot| is_follower(slot))
    }

    /// The slots of the object in `slot` and of its ancestors, from the object up.
    pub fn ancestors(&self, slot: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(slot), |&slot| self[slot].parent)
    }

    /// The nearest owner among the object in `slot` and its ancestors.
    #[inline(always)]
    pub fn get_owner(&self, slot: u32) -> Option<&Node> {
        self[slot].inherited.owner.map(|owner| &self[owner])
    }
}

impl Index<u32> for ObjectGraph {
    type Output = Node;

    #[inline(always)]
    fn index(&self, slot: u32) -> &Node {
        self.slots[slot as usize].as_ref().expect("the slot holds an object")
    }
}

impl IndexMut<u32> for ObjectGraph {
    #[inline(always)]
    fn index_mut(&mut self, slot: u32) -> &mut Node {
        self.slots[slot as usize].as_mut().expect("the slot holds an object")
    }
}
