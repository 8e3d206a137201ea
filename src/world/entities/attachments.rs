//! Joints and emitters, and the upkeep of everything that is attached to an object.

use super::Entities;
use crate::math::{DVec3, Vec3};
use crate::physics::{BodyId, Emitter, JointId};
use crate::scene::desc::{EmitterDesc, JointDesc, ObjectRef};
use crate::scene::graph::Node;
use crate::scene::{DescError, EmitterId, ObjectId};
use crate::world::EditError;
use crate::world::emitters::{EmitterAttachment, EmitterInstance};

impl Entities {
    pub fn add_joint(&mut self, desc: &JointDesc) -> Result<JointId, DescError> {
        desc.validate()?;
        let bodies = desc.bodies.iter().enumerate();
        let bodies =
            bodies.map(|(index, object)| self.resolve_body(object).map_err(|error| error.in_item("bodies", index)));
        let bodies = bodies.map(|body| body.map(|body| (body, self.state.simulation[body].position())));
        let mut bodies = bodies.collect::<Result<Vec<_>, _>>()?;
        let last = bodies.pop().expect("a valid joint has a body");
        self.state.simulation.add_joint(desc.build_joint(bodies.pop(), last)).map_err(JointDesc::map_error)
    }

    /// Returns the body of the object that `reference` names, or of the ancestor that it follows.
    fn resolve_body(&self, reference: &ObjectRef) -> Result<BodyId, DescError> {
        let body = self.graph.get_owner(self.resolve_object(reference, "")?).and_then(|owner| owner.body);
        (body.filter(|&body| self.state.simulation.get(body).is_some()))
            .ok_or_else(|| DescError::new("", format!("the object `{reference}` has no `body`")))
    }

    /// The per-emitter limit on live particles also applies to their total.
    pub fn add_emitter(&mut self, desc: &EmitterDesc) -> Result<EmitterId, DescError> {
        desc.validate()?;
        let direction = desc.direction.unwrap_or(self.graph.basis.up().into());
        let desc = &EmitterDesc { direction: Some(direction), ..desc.clone() };
        let parent = desc.parent.as_ref().map(|parent| self.resolve_object(parent, "parent")).transpose()?;
        let world_from_parent = parent.map_or_default(|slot| self.graph[slot].world_from_object);
        let excluded_body = parent.and_then(|slot| self.graph.get_owner(slot)?.body);
        let mut layers = self.layers.clone();
        layers.reserve(&desc.ignores);
        let particles = desc.build_particles(&world_from_parent, excluded_body, self.emitter_count, &layers)?;
        let particle_count = self.particle_capacity + particles.emitter().peak_particle_count();
        if particle_count > Emitter::MAX_PARTICLES {
            let limit = Emitter::MAX_PARTICLES;
            let message =
                format!("this emitter brings the scene to {particle_count} live particles; the limit is {limit}");
            return Err(DescError::limit_exceeded("", message));
        }
        (self.layers, self.particle_capacity, self.emitter_count) = (layers, particle_count, self.emitter_count + 1);
        let id = EmitterId(self.issue_serial_id());
        let mut emitter = EmitterInstance {
            id,
            kind: desc.kind,
            colors: desc.resolve_colors(),
            parent: parent.map(|slot| self.mark_attachment(slot)),
            local_ray: [desc.position.unwrap_or(DVec3::ZERO), direction],
            attachment: None,
        };
        emitter.attachment = parent
            .and_then(|slot| self.build_attachment(slot, particles.emitter().position, particles.emitter().direction));
        self.state.emitters.push(emitter);
        self.state.particles.push(particles);
        Ok(id)
    }

    pub fn remove_emitter(&mut self, id: EmitterId) -> Result<(), EditError> {
        let index = self.state.emitters.binary_search_by_key(&id, |emitter| emitter.id);
        let index = index.map_err(|_| EditError::StaleEmitter(id))?;
        self.state.emitters.remove(index);
        self.particle_capacity -= self.state.particles.remove(index).emitter().peak_particle_count();
        Ok(())
    }

    /// Attaches an emitter, now at `position` with `direction`, to what moves the object in `slot`.
    fn build_attachment(&self, slot: u32, position: Vec3, direction: Vec3) -> Option<EmitterAttachment> {
        let (_, bind_pose) = self.graph.basis.decompose_rigid(&self.graph.get_owner(slot)?.world_from_object);
        Some(EmitterAttachment { source: self.find_source(slot)?, bind_pose, position, direction })
    }

    /// Records that something is attached to the object in `slot`, and returns its id.
    pub(super) fn mark_attachment(&mut self, slot: u32) -> ObjectId {
        self.graph[slot].has_attachments = true;
        self.graph[slot].id
    }

    /// Updates the emitters and the player of the object in `slot` after it was edited.
    pub(super) fn rebind_attachments(&mut self, slot: u32) {
        let Node { id, world_from_object, has_attachments: true, .. } = self.graph[slot] else { return };
        for index in 0..self.state.emitters.len() {
            let EmitterInstance { parent, local_ray: [position, direction], .. } = self.state.emitters[index];
            if parent == Some(id) {
                let position = world_from_object.transform_point3(position).as_vec3();
                let direction = world_from_object.transform_vector3(direction).normalize_or_zero().as_vec3();
                self.state.emitters[index].attachment = self.build_attachment(slot, position, direction);
                // If the position is out of range, the emitter keeps its previous one.
                self.state.particles[index].move_to(position).ok();
                self.state.particles[index].set_direction(direction).ok();
            }
        }
        if let Some(index) = self.state.players.iter().position(|player| player.object == id) {
            self.rebind_player(index);
        }
    }

    /// Removes the lights, the lines, the cameras, the emitters and the player of `object`.
    pub(super) fn remove_attachments(&mut self, object: ObjectId) {
        self.lights.retain(|light| light.parent != Some(object));
        self.lines.retain(|line| !line.depends_on(object));
        self.cameras.retain(|camera| camera.setup.parent != Some(object));
        while let Some(emitter) = self.state.emitters.iter().find(|emitter| emitter.parent == Some(object)) {
            self.remove_emitter(emitter.id).expect("the emitter exists");
        }
        if let Some(index) = self.state.players.iter().position(|player| player.object == object) {
            self.state.players.remove(index);
            self.state.player_states.remove(index);
        }
    }
}
