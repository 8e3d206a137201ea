//! The motion within a step of a mechanism: a connected component of dynamic bodies and their joints.
//!
//! The solver gives only the final poses, and the chords to them would pull the joints apart. Orientations are therefore
//! interpolated, and positions follow by forward kinematics over a spanning tree of the joints. The result is sampled
//! into short [`TrajectorySegment`]s.

use alberti_core::math::{Isometry, Quat, Vec3};

use super::trajectory::TrajectorySegment;
use crate::integrate::StepMotion;
use crate::rotation::integrate_rotation;
use crate::{RigidBody, Simulation};

/// The largest rotation within one segment, in radians. Its chord then misses the arc by 0.125% of the radius.
const MAX_SEGMENT_ANGLE: f32 = 0.1;
/// The most segments for each body in one step.
const MAX_SEGMENTS: usize = 128;

/// The motion of one body, interpolated without regard to its joints. Times are fractions of the step.
#[derive(Clone, Copy)]
struct PoseInterpolation {
    start: Isometry,
    displacement: Vec3,
    /// The integral of the angular velocity, and the rotation vector that remains to `end_rotation`.
    rotation_vectors: [Vec3; 2],
    end_rotation: Quat,
}

impl PoseInterpolation {
    fn new(body: &RigidBody, motion: &StepMotion) -> Self {
        let rotation = integrate_rotation(body.rotation, motion.rotation_vector);
        let end_rotation = motion.rotation.unwrap_or(rotation).normalize();
        Self {
            start: Isometry::new(body.center, body.rotation),
            displacement: motion.displacement,
            rotation_vectors: [motion.rotation_vector, compute_rotation_vector(rotation, end_rotation)],
            end_rotation,
        }
    }

    fn rotation_at(&self, time: f32) -> Quat {
        let rotate = |rotation, &vector: &Vec3| integrate_rotation(rotation, vector * time);
        self.rotation_vectors.iter().fold(self.start.rotation, rotate).normalize()
    }

    /// Returns the vector from the chord of the body-space `point` to its arc.
    fn compute_arc_offset(&self, point: Vec3, time: f32) -> Vec3 {
        self.rotation_at(time) * point - (self.start.rotation * point).lerp(self.end_rotation * point, time)
    }
}

/// Returns the shortest rotation vector from the orientation `start` to `end`, in world space.
fn compute_rotation_vector(start: Quat, end: Quat) -> Vec3 {
    let rotation = end * start.conjugate();
    let (axis, sine) = rotation.xyz().normalize_and_length();
    axis * (2.0 * libm::atan2f(sine, rotation.w.abs())).copysign(rotation.w)
}

/// A body of a mechanism.
pub struct Link {
    pub body_index: u32,
    /// The index of its parent link, and the anchors of their joint on the parent and on itself.
    parent: Option<(usize, [Vec3; 2])>,
    interpolation: PoseInterpolation,
    /// The vector from the chord of its center to its path, at the last sample.
    offset: Vec3,
    pub trajectory: Vec<TrajectorySegment>,
}

impl Link {
    /// The orientation in which the solver left it.
    pub fn end_rotation(&self) -> Quat {
        self.interpolation.end_rotation
    }
}

/// One mechanism at a time, and the joint graph in which it is found.
#[derive(Default)]
pub struct Mechanism {
    /// For each body, whether it is in `links`.
    is_link: Vec<bool>,
    /// In breadth-first order.
    pub links: Vec<Link>,
    /// A non-dynamic body that holds the first link, and the anchors of their joint on it and on the link.
    base: Option<(PoseInterpolation, [Vec3; 2])>,
    /// The total mass of the links, in kilograms.
    pub mass: f32,
}

impl Mechanism {
    /// Sizes the buffers for a simulation of `body_count` bodies.
    pub fn reserve_bodies(&mut self, body_count: usize) {
        self.is_link.resize(self.is_link.len().max(body_count), false);
    }

    pub fn contains(&self, body_index: u32) -> bool {
        self.is_link[body_index as usize]
    }

    pub fn has_base(&self) -> bool {
        self.base.is_some()
    }

    /// Selects the mechanism of the body `body_index`, and computes the trajectories of its links.
    pub fn load(&mut self, body_index: u32, simulation: &Simulation, get_motion: impl Fn(u32) -> StepMotion) {
        let interpolate = |index: u32| PoseInterpolation::new(&simulation.bodies[index as usize], &get_motion(index));
        let base_joint = self.build_spanning_tree(body_index, simulation, interpolate);
        self.base = base_joint.map(|([base, root], anchors)| {
            if root != body_index {
                self.build_spanning_tree(root, simulation, interpolate);
            }
            (interpolate(base), anchors)
        });
        self.mass = self.links.iter().map(|link| simulation.bodies[link.body_index as usize].mass).sum();
        self.sample_trajectories(&simulation.bodies);
    }

    /// Lists the links from `root`. Returns the bodies and anchors of the first joint to a non-dynamic body, which is
    /// the first of each pair.
    fn build_spanning_tree(
        &mut self,
        root: u32,
        simulation: &Simulation,
        interpolate: impl Fn(u32) -> PoseInterpolation,
    ) -> Option<([u32; 2], [Vec3; 2])> {
        let create_link = |body_index, parent| Link {
            body_index,
            parent,
            interpolation: interpolate(body_index),
            offset: Vec3::ZERO,
            trajectory: Vec::new(),
        };
        self.links.drain(..).for_each(|link| self.is_link[link.body_index as usize] = false);
        self.links.push(create_link(root, None));
        self.is_link[root as usize] = true;
        let (mut base_joint, mut link_index) = (None, 0);
        while let Some(&Link { body_index, .. }) = self.links.get(link_index) {
            for (_, joint_state) in simulation.joints.iter_attached(body_index) {
                let side = usize::from(joint_state.bodies[1] == body_index);
                let other = joint_state.bodies[1 - side];
                let [anchor, other_anchor] = [side, 1 - side].map(|side| joint_state.anchors[side]);
                if !simulation.bodies[other as usize].is_dynamic() {
                    base_joint.get_or_insert(([other, body_index], [other_anchor, anchor]));
                } else if !std::mem::replace(&mut self.is_link[other as usize], true) {
                    self.links.push(create_link(other, Some((link_index, [anchor, other_anchor]))));
                }
            }
            link_index += 1;
        }
        base_joint
    }

    fn sample_trajectories(&mut self, bodies: &[RigidBody]) {
        let get_angle = |link: &Link| link.interpolation.rotation_vectors.map(Vec3::length).iter().sum();
        let max_angle = self.links.iter().map(get_angle).fold(0.0, f32::max);
        let segment_count = ((max_angle / MAX_SEGMENT_ANGLE).ceil() as usize).clamp(1, MAX_SEGMENTS);
        let rate = segment_count as f32;
        for link in &mut self.links {
            link.trajectory.push(TrajectorySegment::stationary(0.0, link.interpolation.start));
        }
        for sample in 1..=segment_count {
            let time = sample as f32 / rate;
            self.compute_offsets(bodies, time);
            for Link { interpolation, offset, trajectory, .. } in &mut self.links {
                let position = interpolation.start.position + interpolation.displacement * time + *offset;
                let (rotation, segment) = (interpolation.rotation_at(time), &mut trajectory[sample - 1]);
                segment.velocity = (position - segment.start.position) * rate;
                segment.precession = compute_rotation_vector(segment.start.rotation, rotation) * rate;
                if sample < segment_count {
                    trajectory.push(TrajectorySegment::stationary(time, Isometry::new(position, rotation)));
                }
            }
        }
    }

    /// Sets the `offset` of each link so that the joints hold at `time`.
    fn compute_offsets(&mut self, bodies: &[RigidBody], time: f32) {
        for index in 0..self.links.len() {
            let link = &self.links[index];
            let parent = match link.parent {
                Some((parent, anchors)) => Some((self.links[parent].offset, self.links[parent].interpolation, anchors)),
                None => self.base.map(|(base, anchors)| (Vec3::ZERO, base, anchors)),
            };
            self.links[index].offset = parent.map_or(Vec3::ZERO, |(offset, parent, anchors)| {
                offset + parent.compute_arc_offset(anchors[0], time)
                    - link.interpolation.compute_arc_offset(anchors[1], time)
            });
        }
        // Without a base, the center of mass follows its chord.
        if !self.has_base() {
            let mean_offset = self.compute_mean(bodies, |link| link.offset);
            self.links.iter_mut().for_each(|link| link.offset -= mean_offset);
        }
    }

    /// Returns the mean of `get_value` over the links, weighted by mass.
    pub fn compute_mean(&self, bodies: &[RigidBody], get_value: impl Fn(&Link) -> Vec3) -> Vec3 {
        self.links.iter().map(|link| get_value(link) * (bodies[link.body_index as usize].mass / self.mass)).sum()
    }

    /// Returns the displacement over the step of the base's anchor, or else of the center of mass.
    pub fn compute_displacement(&self, bodies: &[RigidBody]) -> Vec3 {
        match self.base {
            Some((base, [anchor, _])) => base.displacement + base.end_rotation * anchor - base.start.rotation * anchor,
            None => self.compute_mean(bodies, |link| link.interpolation.displacement),
        }
    }

    /// Replaces the motion after `time` with a translation by `offset`, and then at `velocity` per step.
    pub fn translate_from(&mut self, time: f32, offset: Vec3, velocity: Vec3, bodies: &[RigidBody]) {
        for Link { body_index, trajectory, .. } in &mut self.links {
            trajectory.truncate(trajectory.partition_point(|segment| segment.start_time <= time).max(1));
            let mut segment = trajectory[trajectory.len() - 1].advanced_to(time);
            let mask = bodies[*body_index as usize].linear_mask;
            segment.start.position += offset * mask;
            trajectory.push(TrajectorySegment {
                velocity: velocity * mask,
                ..TrajectorySegment::stationary(time, segment.start)
            });
        }
    }
}
