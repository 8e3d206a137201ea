//! Removal of objects, with their descendants and everything that is attached to them.

use super::Entities;
use crate::scene::graph::Role;
use crate::scene::{ObjectId, TransformSource};
use crate::world::EditError;

impl Entities {
    pub fn remove_object(&mut self, id: ObjectId) -> Result<(), EditError> {
        let (node, root) = (self.get_node(id)?, id.index);
        let outer_owner = node.inherited.owner.filter(|_| node.role == Role::Passive);
        if let Some(owner) = outer_owner {
            let parent = node.parent;
            self.graph.set_parent(root, None);
            let colliders = self.rebuild_colliders(&[owner]).inspect_err(|_| self.graph.set_parent(root, parent))?;
            self.set_colliders(colliders);
            self.rebind_attachments(owner);
        }
        // Descend to a leaf, remove it, and continue from its parent.
        let mut slot = root;
        loop {
            while let Some(&child) = self.graph[slot].children.last() {
                slot = child;
            }
            let parent = self.graph[slot].parent.filter(|_| slot != root);
            self.remove_leaf(slot);
            let Some(parent) = parent else { break };
            slot = parent;
        }
        self.render_list.compact(&mut self.graph);
        Ok(())
    }

    fn remove_leaf(&mut self, slot: u32) {
        self.invalidate_level(slot);
        self.remove_instances(slot);
        if let Some(driver) = self.graph[slot].driver {
            match self.drivers[driver as usize].source {
                TransformSource::Body(_) => {}
                TransformSource::Agent(object) => self.state.agents.remove(object),
                TransformSource::Door(object) => _ = self.state.agents.doors.states.remove(&object),
            }
            self.remove_driver(driver);
        }
        let node = self.graph.remove(slot);
        self.remove_track(node.id);
        self.locomoting_objects.remove(&node.id);
        node.body.map(|body| self.state.simulation.remove(body));
        node.name.as_ref().map(|name| self.state.body_names.bodies_by_object_name.remove(name));
        if let Some(geometry) = &node.geometry {
            self.geometry_totals = [0, 1].map(|index| self.geometry_totals[index] - geometry.asset.load[index]);
        }
        if node.has_attachments {
            self.remove_attachments(node.id);
        }
        self.render_list.hidden_owner.take_if(|owner| *owner == node.id);
    }
}
