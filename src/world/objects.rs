//! Lookup of a world's objects, and read access to them.

use super::{EditError, World};
use crate::math::{Aabb, Affine3, DAffine3, Vec3};
use crate::model::Model;
use crate::physics::BodyId;
use crate::render::Instance;
use crate::scene::graph::Node;
use crate::scene::{ObjectId, Transform, TransformSource};

/// Read access to one object of a world. Its pose is the one at the end of the last step.
#[derive(Clone, Copy)]
pub struct ObjectView<'a> {
    world: &'a World,
    node: &'a Node,
}

/// What one value of the instance id output shows: an object, or one node of its model.
#[derive(Clone, Copy, Debug)]
pub struct Segment<'a> {
    /// The value in the instance id output.
    pub instance_id: u32,
    /// The object.
    pub object: ObjectView<'a>,
    /// The index among the model's nodes, if the object has `node_ids` or is a bare model.
    pub node: Option<usize>,
}

impl World {
    /// Returns the object with this id.
    pub fn object(&self, id: ObjectId) -> Result<ObjectView<'_>, EditError> {
        self.entities.get_node(id).map(|node| ObjectView { world: self, node })
    }

    /// The ids of all objects, in ascending order.
    pub fn objects(&self) -> Vec<ObjectId> {
        let mut ids = Vec::from_iter(self.entities.graph.nodes().map(|node| node.id));
        ids.sort_unstable();
        ids
    }

    /// The number of objects, including groups.
    pub fn object_count(&self) -> usize {
        self.entities.graph.len()
    }

    /// Finds the object called `name`.
    pub fn find_object(&self, name: &str) -> Option<ObjectId> {
        self.entities.graph.find_by_name(name).map(|slot| self.entities.graph[slot].id)
    }

    /// Finds the object whose pixels have `instance_id` in the instance id output.
    pub fn find_object_by_instance_id(&self, instance_id: u32) -> Option<ObjectId> {
        self.entities.graph.find_by_instance_id(instance_id).map(|slot| self.entities.graph[slot].id)
    }

    /// Finds the object that has `body`, such as one from a contact event or a ray cast.
    pub fn find_object_by_body(&self, body: BodyId) -> Option<ObjectId> {
        Some(self.entities.state.body_names.get(body)?.object).filter(|&id| self.entities.graph.get(id).is_some())
    }

    /// Finds what a value of the instance id output shows. A group has such an id too, but no pixels.
    pub fn find_segment(&self, instance_id: u32) -> Option<Segment<'_>> {
        let node = &self.entities.graph[self.entities.graph.find_by_instance_id(instance_id)?];
        let (object, ordinal) = (ObjectView { world: self, node }, (instance_id - node.id.generation) as usize);
        Some(object.segments().nth(ordinal).unwrap_or(Segment { instance_id, object, node: None }))
    }

    /// Everything that the instance id output can show, in ascending order of id.
    pub fn segments(&self) -> impl Iterator<Item = Segment<'_>> {
        let graph = &self.entities.graph;
        (self.entities.render_list.objects(graph))
            .flat_map(|id| ObjectView { world: self, node: &graph[id.index] }.segments())
    }
}

impl<'a> ObjectView<'a> {
    /// The object's id.
    pub fn id(self) -> ObjectId {
        self.node.id
    }

    /// The object's name, if it has one.
    pub fn name(self) -> Option<&'a str> {
        self.node.name.as_deref()
    }

    /// The object's parent.
    pub fn parent(self) -> Option<ObjectId> {
        self.node.parent.map(|slot| self.world.entities.graph[slot].id)
    }

    /// The object's children, in no particular order.
    pub fn children(self) -> impl ExactSizeIterator<Item = ObjectId> {
        self.node.children.iter().map(|&slot| self.world.entities.graph[slot].id)
    }

    /// The transform relative to the parent.
    pub fn transform(self) -> Transform {
        self.world.entities.graph.get_transform(self.node.id.index)
    }

    /// The transform that results from the object's own and its ancestors'.
    pub fn world_from_object(self) -> DAffine3 {
        self.node.world_from_object
    }

    /// The velocity of the body or agent that the object belongs to, in meters per second.
    pub fn velocity(self) -> Vec3 {
        let state = &self.world.entities.state;
        match self.world.entities.find_source(self.node.id.index) {
            Some(TransformSource::Body(body)) => state.simulation.get(body).map_or_default(|body| body.velocity()),
            Some(TransformSource::Agent(object)) => {
                state.agents.get(object).map_or_default(|(binding, member)| binding.object_velocity(member))
            }
            Some(TransformSource::Door(_)) | None => Vec3::ZERO,
        }
    }

    /// Whether neither the object nor an ancestor is hidden.
    pub fn is_visible(self) -> bool {
        !self.node.inherited.is_hidden
    }

    /// The value of the object's pixels in the class id output.
    pub fn class_id(self) -> u32 {
        self.node.inherited.class_id
    }

    /// The body that the object belongs to: its own, or that of the ancestor that it follows.
    pub fn body(self) -> Option<BodyId> {
        self.world.entities.graph.get_owner(self.node.id.index)?.body
    }

    /// The index of the object's agent in the [crowd](super::State::crowd). Removing another agent can change it.
    pub fn agent_index(self) -> Option<usize> {
        self.world.entities.state.agents.find_index(self.node.id)
    }

    /// The object's model, with the materials that it was loaded with; `None` for a group. That of a shape has unit
    /// size.
    pub fn model(self) -> Option<&'a Model> {
        Some(&self.node.geometry.as_ref()?.asset.model)
    }

    /// The indices among the model's clips of those that the object plays, without any that are fading out.
    pub fn current_clips(self) -> impl Iterator<Item = usize> {
        self.world.entities.render_list.get_player(self.node).into_iter().flat_map(|player| player.current_clips())
    }

    /// Whether the object plays no clip, or one that does not loop and has reached its end.
    pub fn is_clip_finished(self) -> bool {
        self.world.entities.render_list.get_player(self.node).is_none_or(|player| player.is_finished(self.world.time()))
    }

    /// The instances that draw the object, without its descendants.
    pub fn instances(self) -> &'a [Instance] {
        let range = self.node.geometry.as_ref().map_or_default(|geometry| geometry.instance_range());
        &self.world.entities.render_list.instances[range]
    }

    /// The object's segments: one, or one for each mesh node if it has `node_ids`. A group has none.
    pub fn segments(self) -> impl Iterator<Item = Segment<'a>> + use<'a> {
        let geometry = self.node.geometry.as_ref();
        let nodes = geometry.filter(|geometry| geometry.has_node_ids).into_iter().flat_map(|g| g.asset.mesh_nodes());
        let whole = geometry.filter(|geometry| !geometry.has_node_ids).map(|_| None);
        (whole.into_iter().chain(nodes.map(Some)).zip(self.node.id.generation..))
            .map(move |(node, instance_id)| Segment { instance_id, object: self, node })
    }
}

impl std::fmt::Debug for ObjectView<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("ObjectView").field("id", &self.id()).field("name", &self.name()).finish_non_exhaustive()
    }
}

impl<'a> Segment<'a> {
    /// The name of the node or else of the object. It may be empty, and the names of nodes may repeat.
    pub fn name(self) -> &'a str {
        match self.node.zip(self.object.model()) {
            Some((node, model)) => &model.nodes()[node].name,
            None => self.object.name().unwrap_or_default(),
        }
    }

    /// The transform with which the object or the node is drawn, in the coordinates of the view, including its scale.
    /// It is that at the world's time: interpolated between steps, and animated for a node. A hidden object has one too.
    #[doc(alias = "pose")]
    pub fn compute_drawn_transform(self) -> DAffine3 {
        let (entities, object) = (&self.object.world.entities, self.object.node);
        let (world_from_object, _) = entities.compute_display_transform(object.id.index);
        let Some((node, geometry)) = self.node.zip(object.geometry.as_ref()) else { return world_from_object };
        let pose = entities.render_list.get_player(object).map_or(&geometry.asset.rest_pose, |player| player.pose());
        geometry.world_from_model(&world_from_object) * pose.model_from_node(node)
    }

    /// A conservative AABB of what is drawn, in the coordinates of the view; empty if it is hidden.
    pub fn compute_bounds(self) -> Aabb {
        let instances = self.object.instances();
        // An object's instances are sorted by id.
        let first_index = instances.partition_point(|instance| instance.object_id < self.instance_id);
        (instances[first_index..].iter().take_while(|instance| instance.object_id == self.instance_id))
            .filter(|instance| instance.world_from_object != Affine3::ZERO)
            .map(|instance| instance.mesh.bounds().transformed(&instance.world_from_object))
            .fold(Aabb::EMPTY, Aabb::union)
    }
}
