//! The sweep of bodies with joints, by motion clamping of their whole mechanism.
//!
//! Deflecting one body would pull its joints apart. At the first impact the mechanism instead becomes rigid, and slides
//! along what it hits for the rest of the step. It keeps its velocities, so that the solver resolves the impact in the
//! next step, together with the joints.

use alberti_core::math::Vec3;

use super::advancement::MovingBody;
use super::mechanism::Mechanism;
use super::rotational::{Impact, can_deflect};
use super::scratch::RotationalSweeper;
use crate::integrate::StepMotion;
use crate::{RigidBody, Simulation};

/// The most impacts of a mechanism in one step. After that it stays where it is until the next step.
const MAX_IMPACTS: usize = 8;

impl RotationalSweeper {
    /// Sweeps the mechanisms of the bodies in `jointed_bodies`, and records their final trajectories.
    pub(super) fn sweep_mechanisms(&mut self, simulation: &Simulation, motions: &mut [StepMotion]) {
        let mut mechanism = std::mem::take(&mut self.mechanism);
        mechanism.reserve_bodies(simulation.bodies.len());
        while let Some(index) = self.jointed_bodies.pop() {
            if !self.records[index as usize].segments.is_empty() {
                continue;
            }
            mechanism.load(index, simulation, |index| self.get_motion(index, motions));
            if self.clamp_mechanism(&mut mechanism, simulation, motions) {
                self.correct_motions(&mechanism, simulation, motions);
            }
            for link in &mut mechanism.links {
                let first = self.segments.len() as u32;
                self.segments.append(&mut link.trajectory);
                self.records[link.body_index as usize].segments = first..self.segments.len() as u32;
            }
        }
        self.mechanism = mechanism;
    }

    /// Changes the trajectories of `mechanism` at each impact. Returns whether there was any.
    fn clamp_mechanism(&mut self, mechanism: &mut Mechanism, simulation: &Simulation, motions: &[StepMotion]) -> bool {
        let bodies = &simulation.bodies;
        let mut velocity = mechanism.compute_displacement(bodies);
        for impact_count in 1..=MAX_IMPACTS {
            let Some(impact) = self.find_mechanism_impact(mechanism, simulation, motions, impact_count > 1) else {
                return impact_count > 1;
            };
            let Impact { other, other_segment, point, normal, push_distance, .. } = impact;
            if impact_count == MAX_IMPACTS {
                velocity = Vec3::ZERO;
            } else if can_push(&bodies[other as usize], mechanism) {
                velocity -= normal * (velocity - other_segment.velocity_at(point)).dot(normal).max(0.0);
            }
            mechanism.translate_from(other_segment.start_time, normal * -push_distance, velocity, bodies);
        }
        true
    }

    /// Finds the first impact of any link, and queues the bodies that must yield to the mechanism. If `is_clamped`, only
    /// the last segment of each trajectory is swept.
    fn find_mechanism_impact(
        &mut self,
        mechanism: &Mechanism,
        simulation: &Simulation,
        motions: &[StepMotion],
        is_clamped: bool,
    ) -> Option<Impact> {
        let must_yield = |other: &RigidBody| {
            can_deflect(other) && (other.mass < mechanism.mass || is_clamped && !can_push(other, mechanism))
        };
        let (mut first, mut end_time) = (None, 1.0_f32);
        for link in &mechanism.links {
            let (body, trajectory) = (&simulation.bodies[link.body_index as usize], &link.trajectory);
            if body.is_sensor {
                continue;
            }
            let first_segment = if is_clamped { trajectory.len() - 1 } else { 0 };
            for (index, segment) in trajectory.iter().enumerate().skip(first_segment) {
                if segment.start_time >= end_time {
                    break;
                }
                let segment_end = trajectory.get(index + 1).map_or(end_time, |next| next.start_time.min(end_time));
                self.find_candidates(body, segment, segment_end, simulation);
                self.candidates.retain(|&index| {
                    let other = &simulation.bodies[index as usize];
                    !mechanism.contains(index) && (!is_clamped || can_push(other, mechanism) || must_yield(other))
                });
                let moving = MovingBody { body, segment, initial_pose: trajectory[0].start };
                if let Some(impact) = self.find_candidate_impact(simulation, motions, moving, segment_end, must_yield) {
                    (end_time, first) = (impact.other_segment.start_time, Some(impact));
                }
            }
        }
        first
    }

    /// Makes the motion of each link end where its trajectory does. Linear velocities relative to the whole
    /// mechanism rotate with their link, which keeps the kinetic energy.
    fn correct_motions(&self, mechanism: &Mechanism, simulation: &Simulation, motions: &mut [StepMotion]) {
        let bodies = &simulation.bodies;
        let compute_mean_velocity = |motions: &[StepMotion]| match mechanism.has_base() {
            true => mechanism.compute_displacement(bodies) / simulation.settings.dt,
            false => mechanism.compute_mean(bodies, |link| self.get_motion(link.body_index, motions).velocity),
        };
        let get_motion_index = |body_index: u32| self.records[body_index as usize].motion_index;
        let mean_velocity = compute_mean_velocity(motions);
        for link in &mechanism.links {
            let Some(motion_index) = get_motion_index(link.body_index) else { continue };
            let (body, motion) = (&bodies[link.body_index as usize], &mut motions[motion_index as usize]);
            let end = link.trajectory[link.trajectory.len() - 1].pose_at(1.0);
            let rotation = end.rotation * link.end_rotation().conjugate();
            motion.velocity = (mean_velocity + rotation * (motion.velocity - mean_velocity)) * body.linear_mask;
            (motion.displacement, motion.rotation) = (end.position - body.center, Some(end.rotation));
        }
        let drift = compute_mean_velocity(motions) - mean_velocity;
        for link in &mechanism.links {
            if let Some(motion_index) = get_motion_index(link.body_index) {
                motions[motion_index as usize].velocity -= drift * bodies[link.body_index as usize].linear_mask;
            }
        }
    }
}

/// Whether `body` displaces a clamped `mechanism`. Only a non-dynamic body can force one away from its base.
fn can_push(body: &RigidBody, mechanism: &Mechanism) -> bool {
    !body.is_dynamic() || !mechanism.has_base()
}
