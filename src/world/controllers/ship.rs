//! The ship controller: applies body-space thrust to a dynamic body, and sets its yaw rate.

use crate::math::vec3;
use crate::model::Input;
use crate::physics::{BodyId, Simulation};
use crate::scene::{Ship, UprightBasis};

impl Ship {
    pub(super) fn apply_input(self, id: BodyId, basis: UprightBasis, input: &Input, simulation: &mut Simulation) {
        let (body, vertical_input) = (&simulation[id], f32::from(input.jump) - f32::from(input.dive));
        let thrust = vec3(0.0, vertical_input, -input.movement.y) * (self.thrust * body.mass());
        let angular_velocity = body.rotation() * basis.up() * (-input.movement.x * self.turn_rate);
        simulation.set_thrust(id, basis.to_world(thrust));
        simulation.set_spin(id, angular_velocity);
    }
}
