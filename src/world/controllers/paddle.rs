//! The paddle controller: a kinematic body that moves along X, and deflects balls at an angle set by the contact point.

use crate::math::Vec3;
use crate::model::Input;
use crate::physics::{BodyId, BodyKind, EventKind, Simulation};
use crate::scene::{Paddle, Player};

/// The angle from the face normal at which a ball leaves the end of a stationary paddle, in radians.
const END_DEFLECTION_ANGLE: f32 = 60_f32.to_radians();
/// The maximum angle from the face normal at which any ball leaves, in radians.
const MAX_DEFLECTION_ANGLE: f32 = 65_f32.to_radians();
/// The fraction of the paddle's velocity that is added to a ball's, before that is rescaled to its incoming speed.
const VELOCITY_TRANSFER_FRACTION: f32 = 0.3;
/// The maximum |X| of a contact normal on the paddle's face. Contacts with a larger one are on an end.
const MAX_FACE_NORMAL_X: f32 = 0.8;

impl Paddle {
    /// Sets the kinematic target for the next step, and returns the paddle's X velocity.
    pub(super) fn apply_input(self, id: BodyId, input: &Input, simulation: &mut Simulation) -> f32 {
        let mut pose = simulation[id].pose();
        let x = pose.position.x + input.movement.x * self.speed * simulation.settings().dt;
        pose.position.x = x.clamp(self.range[0], self.range[1]);
        simulation.move_to(id, pose);
        simulation[id].velocity().x
    }
}

/// Replaces the contents of `speeds` with the speed of each dynamic body.
pub(super) fn store_dynamic_speeds(simulation: &Simulation, speeds: &mut Vec<(BodyId, f32)>) {
    let dynamic_bodies = simulation.bodies().filter(|body| body.kind() == BodyKind::Dynamic);
    speeds.clear();
    speeds.extend(dynamic_bodies.map(|body| (body.id(), body.velocity().length())));
}

/// Sets the outgoing velocity of each dynamic body that began contact with the paddle's face in the last step. Each
/// keeps its speed from `incoming_speeds`. `paddle_velocity` is along X.
pub(super) fn deflect_balls(
    player: &Player,
    (id, paddle_velocity): (BodyId, f32),
    incoming_speeds: &[(BodyId, f32)],
    simulation: &mut Simulation,
) {
    let Some(paddle) = simulation.get(id) else { return };
    let center_x = (paddle.pose() * player.source_from_player).point(player.bounds.center()).x;
    let deflections = simulation.events().iter().filter_map(|event| {
        let ball = simulation.get(event.other(id)?).filter(|ball| ball.kind() == BodyKind::Dynamic)?;
        let normal = if event.bodies[0] == id { event.normal } else { -event.normal };
        (event.kind == EventKind::Began && !event.is_sensor && normal.x.abs() <= MAX_FACE_NORMAL_X).then_some(())?;
        let &(_, speed) = incoming_speeds.iter().find(|(other, _)| *other == ball.id())?;
        let offset = ((event.point.x - center_x) / (0.5 * player.bounds.size().x)).clamp(-1.0, 1.0);
        let (sine, cosine) = libm::sincosf(offset * END_DEFLECTION_ANGLE);
        let angle = libm::atan2f(speed * sine + VELOCITY_TRANSFER_FRACTION * paddle_velocity, speed * cosine);
        let (sine, cosine) = libm::sincosf(angle.clamp(-MAX_DEFLECTION_ANGLE, MAX_DEFLECTION_ANGLE));
        Some((ball.id(), (Vec3::X * sine + normal.with_x(0.0).try_normalize()? * cosine) * speed))
    });
    for (ball, velocity) in deflections.collect::<Vec<_>>() {
        simulation.set_velocity(ball, velocity);
    }
}
