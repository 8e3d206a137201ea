//! Adding, changing and removing lights, joints and emitters.

use super::EditError;
use crate::physics::JointId;
use crate::scene::desc::{EmitterDesc, JointDesc, LightDesc};
use crate::scene::{EmitterId, LightId};
use crate::world::World;

impl World {
    /// Adds a light. As in a scene file, the studio lighting applies only while the world has no lights.
    pub fn add_light(&mut self, desc: &LightDesc) -> Result<LightId, EditError> {
        self.check_references(&desc.parent)?;
        let id = self.entities.add_light(desc)?;
        self.commit_edit();
        Ok(id)
    }

    /// The current description of a light.
    pub fn light(&self, light: LightId) -> Result<&LightDesc, EditError> {
        Ok(&self.entities.lights[self.entities.find_light_index(light)?].desc)
    }

    /// Every light, in order of creation. Those that models define are not included.
    pub fn lights(&self) -> impl ExactSizeIterator<Item = LightId> {
        self.entities.lights.iter().map(|light| light.id)
    }

    /// Finds the light with this `name`.
    pub fn find_light(&self, name: &str) -> Option<LightId> {
        self.entities.lights.iter().find(|light| light.desc.name.as_deref() == Some(name)).map(|light| light.id)
    }

    /// Replaces all parameters of a light, including its parent.
    pub fn set_light(&mut self, light: LightId, desc: &LightDesc) -> Result<(), EditError> {
        self.check_references(&desc.parent)?;
        self.entities.set_light(light, desc).map(|()| self.commit_edit())
    }

    /// Removes a light.
    pub fn remove_light(&mut self, light: LightId) -> Result<(), EditError> {
        self.entities.lights.remove(self.entities.find_light_index(light)?);
        self.commit_edit();
        Ok(())
    }

    /// Adds a joint between the bodies of objects in their current poses. [`World::simulation_mut`] can drive it.
    pub fn add_joint(&mut self, desc: &JointDesc) -> Result<JointId, EditError> {
        self.check_references(&desc.bodies)?;
        Ok(self.entities.add_joint(desc)?)
    }

    /// Removes a joint.
    pub fn remove_joint(&mut self, joint: JointId) -> Result<(), EditError> {
        self.entities.state.simulation.remove_joint(joint).ok_or(EditError::StaleJoint(joint))
    }

    /// Adds a particle emitter. Its `time` counts from now.
    pub fn add_emitter(&mut self, desc: &EmitterDesc) -> Result<EmitterId, EditError> {
        self.check_references(&desc.parent)?;
        let id = self.entities.add_emitter(desc)?;
        self.is_simulated = true;
        self.commit_edit();
        Ok(id)
    }

    /// Every emitter, in the order of [`State::particles`](crate::world::State::particles).
    pub fn emitters(&self) -> impl ExactSizeIterator<Item = EmitterId> {
        self.entities.state.emitters.iter().map(|emitter| emitter.id)
    }

    /// Removes an emitter and its particles.
    pub fn remove_emitter(&mut self, emitter: EmitterId) -> Result<(), EditError> {
        self.entities.remove_emitter(emitter).map(|()| self.commit_edit())
    }
}
