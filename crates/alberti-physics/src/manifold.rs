//! Contact manifolds, and the forces that they carry between steps for warm starting.

use super::RigidBody;
use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

/// The cosine of the largest angle between the normals of an old and a new manifold that share forces: about 37°.
const MIN_WARM_START_COSINE: f32 = 0.8;

/// A contact point on one body: a point fixed in the body, offset by `radius` along the normal. On a round body the
/// point is the center of rolling, so that the anchor stays valid as the body rolls.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable, Archive)]
#[repr(C)]
pub struct Anchor {
    /// The position in body space, relative to the center of mass, in meters.
    pub point: Vec3,
    pub radius: f32,
}

/// The forces at a manifold in the last step, in newtons. They warm start the next step.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable, Archive)]
#[repr(C)]
pub struct ContactForces {
    /// The normal force at each point.
    pub normal_forces: [f32; 4],
    /// The friction force on the second body, in world space.
    pub friction_force: Vec3,
    /// The friction torque about the normal, in newton meters.
    pub twist_torque: f32,
}

/// Up to four contact points between two bodies, with a common normal.
#[derive(Clone, Copy, Debug, Default, Archive)]
#[repr(C, align(64))]
pub struct Manifold {
    /// The unit normal in world space, from the first body toward the second.
    pub normal: Vec3,
    pub friction: f32,
    pub forces: ContactForces,
    /// The approach speed in meters per second if the bodies bounced here in this step, and otherwise zero.
    pub bounce_speed: f32,
    /// The smallest separation of any point, in meters. At most zero if the last step applied a normal force.
    pub distance: f32,
    pub point_count: u16,
    /// The separation that the solver adds in this step so that it does not absorb a bounce, in micrometers.
    pub bounce_clearance: u16,
    /// The thickness of the thinner dynamic body, in meters. Tolerances are relative to it.
    pub thickness: f32,
    /// For each point, the anchor on the first body and on the second.
    pub anchors: [[Anchor; 2]; 4],
}

impl Manifold {
    /// Yields the lever arms of each point: the world-space vectors to it from the two centers of mass.
    #[inline]
    pub fn arms(&self, a: &RigidBody, b: &RigidBody) -> impl Iterator<Item = [Vec3; 2]> {
        self.anchors[..self.point_count as usize].iter().map(|[anchor_a, anchor_b]| {
            [
                a.axes * anchor_a.point + self.normal * anchor_a.radius,
                b.axes * anchor_b.point - self.normal * anchor_b.radius,
            ]
        })
    }

    /// Warm starting: copies the accumulated forces to the nearest contact points of the manifold in `new_manifolds`
    /// whose normal is closest to `self.normal`.
    #[inline]
    pub fn transfer_warm_start(&self, new_manifolds: &mut [Self]) {
        if self.forces.normal_forces == [0.0; 4] {
            return;
        }
        let Some(target) = find_max_index(new_manifolds.len(), |index| {
            new_manifolds[index].normal.dot(self.normal) - MIN_WARM_START_COSINE
        }) else {
            return;
        };
        let target = &mut new_manifolds[target];
        target.forces.friction_force += self.forces.friction_force;
        target.forces.twist_torque += self.forces.twist_torque;
        for (old, force) in self.anchors.iter().zip(self.forces.normal_forces).take(self.point_count as usize) {
            let inverse_distance =
                |index: usize| (1e-12 + target.anchors[index][0].point.distance_squared(old[0].point)).recip();
            let nearest = if target.point_count == 1 {
                0
            } else {
                find_max_index(target.point_count as usize, inverse_distance).unwrap_or(0)
            };
            target.forces.normal_forces[nearest] += force;
        }
    }
}

/// Returns the first index below `len` with the highest `score`, if that score is positive.
#[inline]
pub fn find_max_index(len: usize, score: impl Fn(usize) -> f32) -> Option<usize> {
    let mut best = (0.0, None);
    for index in 0..len {
        let score = score(index);
        if score > best.0 {
            best = (score, Some(index));
        }
    }
    best.1
}
