//! Particle emitters, which follow the bodies and agents that they are attached to.

use super::State;
use crate::archive::Archive;
use crate::math::{Color, DVec3, Isometry, Vec3};
use crate::scene::{EmitterId, ObjectId, ParticleKind, TransformSource};

/// An emitter's appearance and attachment. Its particles are stored apart.
#[derive(Clone, Debug, Archive)]
pub(crate) struct EmitterInstance {
    pub id: EmitterId,
    pub kind: ParticleKind,
    /// The particle color at the start and at the end of its lifetime.
    pub colors: [Color; 2],
    pub parent: Option<ObjectId>,
    /// The position and the direction, relative to `parent`.
    pub local_ray: [DVec3; 2],
    pub attachment: Option<EmitterAttachment>,
}

/// The body or agent that moves an emitter, with the emitter's position and direction at one of its poses.
#[derive(Clone, Copy, Debug, Archive)]
pub(crate) struct EmitterAttachment {
    pub source: TransformSource,
    pub bind_pose: Isometry,
    pub position: Vec3,
    pub direction: Vec3,
}

impl State {
    /// Steps each emitter, moving it to the position that its body or agent will have after the next physics step.
    pub(super) fn step_emitters(&mut self) {
        for (emitter, particles) in self.emitters.iter().zip(&mut self.particles) {
            if let Some(EmitterAttachment { source, bind_pose, position, direction }) = emitter.attachment
                && let Some(pose) = source.find_pose(&self.simulation, &self.agents)
            {
                let current_from_bind = pose * bind_pose.inverse();
                let mut position = current_from_bind.point(position);
                if let TransformSource::Body(body) = source {
                    position += self.simulation[body].velocity_at(position) * self.setup.dt as f32;
                }
                // If the position is out of range, the emitter keeps its previous one.
                particles.move_to(position).ok();
                particles.set_direction(current_from_bind.rotation * direction).ok();
            }
            particles.step(&mut self.simulation);
        }
    }
}
