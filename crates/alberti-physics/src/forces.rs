//! External forces, and the motion that they predict: gravity, wind, drag, thrust and buoyancy.

use super::ballistics::DragFactors;
use super::water::WaterSet;
use super::{RigidBody, Settings};
use alberti_core::math::Vec3;

/// Predicts the velocity change and displacement of `body` over the next step, without contacts or joints.
#[inline(always)]
pub(super) fn predict_motion(body: &mut RigidBody, settings: &Settings, waters: &WaterSet) {
    let (dt, external) = (settings.dt, &body.external);
    body.displacement = body.velocity * dt;
    if body.is_dynamic() {
        let (mut force, mut torque) = (body.axes * external.thrust + external.force, external.torque);
        let (mut damping_acceleration, mut drag, mut spin_drag) =
            (body.velocity * external.drag, external.drag, external.spin_drag);
        let submersion = waters.find_submersion(settings, body);
        if let Some((water, (volume, arm))) = submersion {
            let buoyancy = settings.gravity * (-external.gravity_scale * water.density * volume);
            (force, torque) = (force + buoyancy, torque + arm.cross(buoyancy));
            let (total_volume, density_per_mass) = (body.collider.volume(), water.density / body.mass);
            // Buoyancy at the surface is a spring, too stiff for one step if the body is light. This damping prevents
            // overshoot.
            let stiffness =
                settings.gravity.length() * density_per_mass * total_volume / (2.0 * body.collider.inner_radius);
            let damping =
                water.drag * density_per_mass * volume + if volume < total_volume { stiffness * dt } else { 0.0 };
            damping_acceleration += (body.velocity - water.current) * damping;
            (drag, spin_drag) = (drag + damping, spin_drag + damping);
        }
        let external_acceleration =
            settings.gravity * external.gravity_scale + settings.wind * external.wind_scale + force * body.mass.recip();
        let (acceleration, decay) =
            ((external_acceleration - damping_acceleration) * body.linear_mask, DragFactors::new(dt, drag));
        let angular_acceleration = if torque == Vec3::ZERO { torque } else { body.inverse_inertia() * torque };
        body.angular_velocity_delta = (angular_acceleration - body.angular_velocity * spin_drag)
            * DragFactors::new(dt, spin_drag).velocity_factor;
        (body.velocity_delta, body.is_wet) = (acceleration * decay.velocity_factor, submersion.is_some());
        body.displacement += acceleration * decay.position_factor;
    }
    let spin = body.angular_velocity + body.angular_velocity_delta;
    let spin = if body.collider.is_symmetric_about_y() { spin.cross(body.axes.y_axis) } else { spin };
    body.angular_reach =
        if body.rotation_radius == 0.0 { 0.0 } else { body.rotation_radius * (spin.length() * dt).min(2.0) };
}
