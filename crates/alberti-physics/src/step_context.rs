//! The state that the parallel stages of a step read.

use super::broad_phase::BroadPhase;
use super::joint::JointSet;
use super::{RigidBody, Settings};

/// The read-only state that the parallel stages of a step share.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub bodies: &'a [RigidBody],
    pub joints: &'a JointSet,
    pub broad_phase: &'a BroadPhase,
    pub settings: &'a Settings,
}
