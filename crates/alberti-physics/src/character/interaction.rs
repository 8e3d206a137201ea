//! A character's effects on the simulation: its weight, its pushes and its contact events.

use super::{Character, CharacterContact};
use crate::restitution::ImpulseResponse;
use crate::{BodyId, Simulation};
use alberti_core::math::Vec3;

/// The maximum mass with which a character loads a body, in masses of that body. More would press a light body into
/// its support.
const MAX_LOAD_RATIO: f32 = 20.0;

impl Character {
    /// Reports each contact, and pushes the dynamic bodies that block `requested_velocity`.
    pub(super) fn apply_contacts(&self, requested_velocity: Vec3, simulation: &mut Simulation) {
        let horizontal_velocity = self.settings.project_horizontally(requested_velocity);
        for &CharacterContact { body: id, point, normal } in &self.contacts {
            let body = &simulation[id];
            let speed = (body.predict_velocity_at(point) - requested_velocity).dot(normal).max(0.0);
            let direction = -self.settings.project_horizontally(normal).normalize_or_zero();
            if body.is_dynamic() && self.get_ground_body() != Some(id) && direction.dot(normal).abs() > 0.1 {
                // A loose body is pushed at its center of mass, so that it neither topples nor turns aside.
                let point = if body.joint_count > 0 { point } else { body.center };
                let inverse_mass = ImpulseResponse::new(body, point - body.center).point_velocity_change(direction);
                let closing_speed = (horizontal_velocity - body.predict_velocity_at(point)).dot(direction);
                let impulse = closing_speed / inverse_mass.dot(direction);
                if impulse > 0.0 && horizontal_velocity.dot(direction) > 0.0 {
                    let max_impulse = self.settings.max_push_force * simulation.settings.dt;
                    simulation.kick_at(id, direction * impulse.min(max_impulse), point);
                }
            }
            simulation.report_contact([self.body, id], point, -normal, speed);
        }
    }

    /// Loads a dynamic ground body, by an inelastic collision along the up axis in each step. The character keeps the
    /// momentum that the body does not take, so the force converges to its weight, and yet never makes the body fall
    /// faster than the character would.
    pub(super) fn apply_weight(&mut self, simulation: &mut Simulation) {
        let Some(CharacterContact { body: id, point, .. }) = self.ground else { return };
        let (body, up, dt) = (&simulation[id], self.settings.up, simulation.settings.dt);
        if !body.is_dynamic() {
            self.load_speed = body.predict_velocity_at(point).dot(up);
            return;
        }
        let (arm, mass) =
            (point - body.center - body.velocity * dt, self.settings.mass.min(MAX_LOAD_RATIO * body.mass));
        let inverse_mass = ImpulseResponse::new(body, arm).point_velocity_change(up).dot(up);
        let body_speed = (body.velocity + body.velocity_delta + body.angular_velocity.cross(arm)).dot(up);
        self.load_speed += simulation.settings.gravity.dot(up) * dt;
        let impulse = ((body_speed - self.load_speed) / (inverse_mass + mass.recip())).max(0.0);
        self.load_speed += impulse / mass;
        let force = up * (-impulse / dt);
        simulation.push(id, force, arm.cross(force));
    }
}

impl Simulation {
    /// Disables the solver's contacts between a character's body and the body that it stands on, which its infinite
    /// mass would otherwise pin. The previous such body collides with it again.
    pub(super) fn set_ground_body(&mut self, character: BodyId, ground: Option<BodyId>) {
        let ground_index = ground.filter(|&id| self[id].is_dynamic()).map_or(0, |id| id.index);
        let previous_index = std::mem::replace(&mut self.bodies[character.index as usize].ground_index, ground_index);
        for index in [previous_index, ground_index].into_iter().filter(|_| previous_index != ground_index) {
            let pairs = self.contact_caches[index as usize].pairs.iter_mut();
            pairs.filter(|pair| pair.other == character.index).for_each(|pair| pair.recycle_distance = -1.0);
        }
    }
}
