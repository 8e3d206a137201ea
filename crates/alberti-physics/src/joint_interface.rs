//! Adding, removing, driving and measuring joints.

use super::joint::{JointState, compute_length_scale, sort_pair};
use super::{Invalid, Joint, JointId, JointKind, Motor, Simulation};
use alberti_core::math::{Quat, Vec3};

impl Simulation {
    /// Adds a joint between two bodies in their current poses.
    pub fn add_joint(&mut self, mut joint: Joint) -> Result<JointId, Invalid> {
        joint.check()?;
        let [Some(a), Some(b)] = joint.bodies.map(|id| id.map_or(self.bodies.first(), |id| self.get(id))) else {
            return Err(Invalid::new("bodies", "names a body that is not in the simulation"));
        };
        Invalid::check(a.is_dynamic() || b.is_dynamic(), "bodies", "must include a dynamic body")?;
        Invalid::check(a.id != b.id, "bodies", "must be two different bodies")?;
        let (mut second_anchor, mut frame) = (joint.anchor, Quat::IDENTITY);
        match &mut joint.kind {
            JointKind::Hinge { axis } | JointKind::Slider { axis } => {
                frame = Quat::from_rotation_arc(Vec3::X, axis.normalize())
            }
            JointKind::Spring { end, length, .. } => {
                (second_anchor, *length) = (*end, length.or(Some(end.distance(joint.anchor))))
            }
            JointKind::Ball | JointKind::Fixed => {}
        }
        let joint_state = JointState {
            bodies: [a.id.index, b.id.index],
            anchors: [(a, joint.anchor), (b, second_anchor)]
                .map(|(body, point)| body.axes.transpose() * (point - body.center)),
            frames: [a, b].map(|body| body.rotation.conjugate() * frame),
            forces: [0.0; 8],
            length_scale: compute_length_scale([(a, joint.anchor), (b, second_anchor)]),
            joint,
        };
        self.update_joint_counts(&joint_state, 1);
        let joints = &mut self.joints;
        let index = joints.free_indices.pop().unwrap_or(joints.joint_states.len() as u32);
        if index as usize == joints.joint_states.len() {
            joints.joint_states.push(None);
            joints.generations.push(0);
        }
        joints.attachments.extend(joint_state.bodies.map(|body_index| [body_index, index]));
        joints.joint_states[index as usize] = Some(joint_state);
        Ok(JointId { index, generation: joints.generations[index as usize] })
    }

    /// Removes a joint. Returns whether it existed.
    pub fn remove_joint(&mut self, id: JointId) -> bool {
        self.joints.get(id).is_some() && self.remove_joint_at(id.index as usize)
    }

    /// Whether a joint exists. Removing a body removes its joints.
    pub fn contains_joint(&self, id: JointId) -> bool {
        self.joints.get(id).is_some()
    }

    /// Iterates over the joints, in order of creation until one is removed. Each item is an id, the kind as it was
    /// added, and the current world positions of the anchors on the first and second body.
    pub fn joints(&self) -> impl Iterator<Item = (JointId, JointKind, [Vec3; 2])> {
        (0..).zip(&self.joints.joint_states).filter_map(|(index, joint_state)| {
            let id = JointId { index, generation: self.joints.generations[index as usize] };
            joint_state.as_ref().map(|state| (id, state.joint.kind, state.compute_world_anchors(&self.bodies)))
        })
    }

    /// The first and second body of a joint, where `None` is the fixed world. Returns `None` if it has been removed.
    pub fn joint_bodies(&self, id: JointId) -> Option<[Option<super::BodyId>; 2]> {
        Some(self.joints.get(id)?.joint.bodies)
    }

    /// The current unit axis of a hinge or a slider, in world space. Returns `None` for any other joint.
    pub fn joint_axis(&self, id: JointId) -> Option<Vec3> {
        let state = self.joints.get(id)?;
        matches!(state.joint.kind, JointKind::Hinge { .. } | JointKind::Slider { .. })
            .then(|| self.bodies[state.bodies[0] as usize].rotation * state.frames[0] * Vec3::X)
    }

    pub(super) fn remove_attached_joints(&mut self, body_index: u32) {
        while self.bodies[body_index as usize].joint_count > 0 {
            let (index, _) = self.joints.iter_attached(body_index).next().expect("`joint_count` is positive");
            self.remove_joint_at(index as usize);
        }
    }

    /// Adds the body-space `offset` to the anchors on the body `body_index`, whose collider has changed.
    pub(super) fn translate_anchors(&mut self, body_index: u32, offset: Vec3) {
        for index in Vec::from_iter(self.joints.iter_attached(body_index).map(|(index, _)| index)) {
            let Some(joint_state) = &mut self.joints.joint_states[index as usize] else { continue };
            joint_state.anchors[usize::from(joint_state.bodies[1] == body_index)] += offset;
            let anchors = joint_state.compute_world_anchors(&self.bodies);
            joint_state.length_scale = compute_length_scale(
                [0, 1].map(|side| (&self.bodies[joint_state.bodies[side] as usize], anchors[side])),
            );
            self.are_joints_dirty = true;
        }
    }

    fn remove_joint_at(&mut self, index: usize) -> bool {
        let Some(joint_state) = self.joints.joint_states[index].take() else { return false };
        self.update_joint_counts(&joint_state, -1);
        for body_index in joint_state.bodies {
            self.joints.attachments.remove(&[body_index, index as u32]);
        }
        self.joints.generations[index] = self.joints.generations[index].wrapping_add(1);
        self.joints.free_indices.push(index as u32);
        true
    }

    fn update_joint_counts(&mut self, joint_state: &JointState, delta: i32) {
        (self.are_joints_dirty, self.has_new_islands) = (true, true);
        for [body_index, other] in [joint_state.bodies, [joint_state.bodies[1], joint_state.bodies[0]]] {
            self.bodies[body_index as usize].joint_count =
                self.bodies[body_index as usize].joint_count.wrapping_add_signed(delta);
            self.contact_caches[body_index as usize]
                .pairs
                .iter_mut()
                .filter(|pair| pair.other == other)
                .for_each(|pair| pair.recycle_distance = -1.0);
            self.wake_island(body_index);
        }
        if !joint_state.joint.collide {
            let count = self.joints.disabled_pairs.entry(sort_pair(joint_state.bodies)).or_default();
            *count = count.wrapping_add_signed(delta);
            if *count == 0 {
                self.joints.disabled_pairs.remove(&sort_pair(joint_state.bodies));
            }
        }
    }

    /// Sets or removes the motor of a hinge or a slider. Returns whether the joint exists and `motor` is valid for it.
    pub fn set_motor(&mut self, id: JointId, motor: Option<Motor>) -> bool {
        let Some(joint_state) =
            self.joints.get(id).filter(|joint_state| Joint { motor, ..joint_state.joint }.check().is_ok())
        else {
            return false;
        };
        if joint_state.joint.motor != motor {
            joint_state.bodies.into_iter().for_each(|index| self.wake_island(index));
            self.joints.joint_states[id.index as usize]
                .iter_mut()
                .for_each(|joint_state| joint_state.joint.motor = motor);
            self.are_joints_dirty = true;
        }
        true
    }

    /// Returns a hinge's angle in radians or a slider's distance, relative to the initial pose; a spring's length; or
    /// the distance between the anchors of any other joint.
    pub fn joint_position(&self, id: JointId) -> Option<f32> {
        Some(self.joints.get(id)?.position(&self.bodies))
    }

    /// Returns the current world positions of a joint's anchors on its first and second body.
    pub fn joint_ends(&self, id: JointId) -> Option<[Vec3; 2]> {
        Some(self.joints.get(id)?.compute_world_anchors(&self.bodies))
    }
}
