//! The simulation: its bodies, joints and water, and adding them.

use std::ops::Index;

use super::broad_phase::BroadPhase;
use super::contact_cache::ContactCache;
use super::dirty_bodies::DirtyBodies;
use super::impact::Impact;
use super::joint::JointSet;
use super::reported_contact::ReportedContacts;
use super::rigid_body::State;
use super::step_scratch::{RefreshScratch, StepScratch};
use super::water::WaterSet;
use super::{Body, BodyId, BodyKind, Collider, Event, Invalid, RigidBody, Settings, Water};
use alberti_core::archive::Archive;
use alberti_core::hash::hash_floats;
use alberti_core::scratch::Scratch;

/// A physics world of bodies, joints and water. A clone continues bit-identically, so it can serve as a snapshot.
///
/// Large steps run in parallel on the current rayon pool.
#[doc(alias = "PhysicsWorld")]
#[derive(Clone, Debug, Archive)]
pub struct Simulation {
    pub(super) settings: Settings,
    pub(super) steps: u64,
    /// Index 0 represents the fixed world in joints. It is never in the broad phase or in query results.
    pub(super) bodies: Vec<RigidBody>,
    /// Indexed like `bodies`.
    pub(super) contact_caches: Vec<ContactCache>,
    pub(super) joints: JointSet,
    pub(super) waters: WaterSet,
    pub(super) broad_phase: BroadPhase,
    /// The number of kinematic and dynamic bodies.
    pub(super) non_static_count: usize,
    /// The indices of the awake bodies. Like `monitored`, it is sorted once a step has begun.
    pub(super) awake: Vec<u32>,
    /// The bodies whose pairs the narrow phase visits: the awake ones and their sleeping neighbors.
    pub(super) monitored: Vec<u32>,
    pub(super) newly_awake: Vec<u32>,
    /// Whether a joint has changed, or a jointed body has woken or slept, since the active joints were listed.
    pub(super) are_joints_dirty: bool,
    /// Whether a body or a joint was added, or an island woken, since the last solve.
    pub(super) has_new_islands: bool,
    pub(super) dirty_bodies: DirtyBodies,
    /// The bodies whose `has_new_collider` is set.
    pub(super) new_colliders: Vec<u32>,
    /// The removed bodies whose indices are still reserved, and how many of them have never been in a step.
    pub(super) removed: Vec<u32>,
    pub(super) unstepped_removed_count: usize,
    pub(super) free_indices: Vec<u32>,
    /// The bodies whose `pair_limit` is not `None`.
    pub(super) pair_limited: Vec<u32>,
    /// The pairs of a swept and a static body that collided in the last step.
    pub(super) sweep_hits: Vec<[u32; 2]>,
    /// The recent impacts on resting dynamic bodies.
    pub(super) impacts: Vec<Impact>,
    pub(super) events: Vec<Event>,
    pub(super) reported_contacts: ReportedContacts,
    pub(super) refresh_scratch: Scratch<RefreshScratch>,
    pub(super) scratch: Scratch<StepScratch>,
}

impl Default for Simulation {
    fn default() -> Self {
        let world = RigidBody::new(Body::fixed(Collider::plane()), BodyId { index: 0, generation: 0 });
        Self {
            settings: Settings::default(),
            steps: 0,
            bodies: vec![world],
            contact_caches: vec![ContactCache::default()],
            joints: JointSet::default(),
            waters: WaterSet::default(),
            broad_phase: BroadPhase::default(),
            non_static_count: 0,
            awake: Vec::new(),
            monitored: Vec::new(),
            newly_awake: Vec::new(),
            are_joints_dirty: false,
            has_new_islands: false,
            dirty_bodies: DirtyBodies::default(),
            new_colliders: Vec::new(),
            unstepped_removed_count: 0,
            removed: Vec::new(),
            free_indices: Vec::new(),
            pair_limited: Vec::new(),
            sweep_hits: Vec::new(),
            impacts: Vec::new(),
            events: Vec::new(),
            reported_contacts: ReportedContacts::default(),
            refresh_scratch: Scratch::default(),
            scratch: Scratch::default(),
        }
    }
}

impl Simulation {
    /// Creates an empty simulation.
    pub fn new(settings: Settings) -> Result<Self, Invalid> {
        settings.check().map(|()| Self { settings, ..Self::default() })
    }

    /// The global parameters.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Changes the settings. Unless only the SIMD level differs, that wakes every body.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Invalid> {
        settings.check()?;
        let physical_values = |settings: Settings| (settings.gravity, settings.wind, settings.dt, settings.sleep);
        if physical_values(std::mem::replace(&mut self.settings, settings)) != physical_values(settings) {
            self.mark_all_dirty();
        }
        Ok(())
    }

    /// The number of steps taken.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Adds a body, which is awake unless it is static. It fails only if [`Body::check`] does.
    pub fn add(&mut self, body: Body) -> Result<BodyId, Invalid> {
        body.check()?;
        self.non_static_count += usize::from(body.kind != BodyKind::Static);
        let id = match self.free_indices.pop() {
            Some(index) => BodyId { index, generation: self.bodies[index as usize].id.generation.wrapping_add(1) },
            None => BodyId { index: self.bodies.len() as u32, generation: 0 },
        };
        match (RigidBody::new(body, id), self.bodies.get_mut(id.index as usize)) {
            (body, Some(entry)) => *entry = body,
            (body, None) => self.bodies.push(body),
        }
        self.contact_caches.resize_with(self.bodies.len(), ContactCache::default);
        self.mark_dirty(id.index);
        self.schedule_overlap_test(id.index);
        self.has_new_islands = true;
        Ok(id)
    }

    /// Returns a body, or `None` if it has been removed.
    pub fn get(&self, id: BodyId) -> Option<&RigidBody> {
        self.bodies.get(id.index as usize).filter(|body| body.id == id && body.state != State::Removed)
    }

    /// Iterates over the bodies, in order of creation until one is removed.
    pub fn bodies(&self) -> impl Iterator<Item = &RigidBody> {
        self.bodies[1..].iter().filter(|body| body.state != State::Removed)
    }

    /// Adds water, and wakes the dynamic bodies that it touches.
    pub fn add_water(&mut self, water: Water) -> Result<(), Invalid> {
        water.check()?;
        self.waters.push(water);
        // A body that is not in the broad phase yet is dirty already.
        let mut touched = Vec::new();
        self.broad_phase.dynamic_tree.overlapping(self.settings.simd, water.bounds, !0, |index| {
            touched.extend(self.bodies[index as usize].is_dynamic().then_some(index));
        });
        touched.into_iter().for_each(|index| self.mark_dirty(index));
        Ok(())
    }

    /// The water volumes. Where they overlap, the first applies.
    pub fn waters(&self) -> &[Water] {
        self.waters.as_slice()
    }

    /// The contact and sensor events of the last step.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// A hash of every body's pose and velocity, which is the same on every CPU and thread count.
    pub fn hash(&self) -> u64 {
        let values = self.bodies().flat_map(|body| {
            [body.center, body.velocity, body.angular_velocity]
                .into_iter()
                .flat_map(<[f32; 3]>::from)
                .chain(body.rotation.to_array())
        });
        hash_floats(values)
    }

    /// Wakes a body that the user has changed, and schedules a new prediction of its motion.
    #[inline]
    pub(super) fn mark_dirty(&mut self, index: u32) {
        self.wake_island(index);
        self.dirty_bodies.insert(index, &mut self.bodies[index as usize].is_dirty);
    }

    fn mark_all_dirty(&mut self) {
        for index in 1..self.bodies.len() {
            if self.bodies[index].kind != BodyKind::Static && self.bodies[index].state != State::Removed {
                self.mark_dirty(index as u32);
            }
        }
    }
}

/// Panics if the body has been removed.
impl Index<BodyId> for Simulation {
    type Output = RigidBody;

    fn index(&self, id: BodyId) -> &RigidBody {
        self.get(id).expect("the body has been removed")
    }
}
