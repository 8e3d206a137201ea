//! A kinematic character controller, after `CharacterVirtual` in Jolt Physics.
//!
//! An upright cylinder is moved by queries, and a kinematic body follows it. Kinematic bodies are queried at the poses
//! that they have after the step, so a step ends clear of them. All positions are those of the cylinder's center.

mod interaction;
mod movement;
mod plane_solver;
mod query;
mod recovery;
mod settings;

use self::movement::{MoveResult, Mover};
use self::plane_solver::PlaneConstraint;
use self::query::{CharacterQuery, StepTime};
use self::recovery::RecoverySolver;
pub use self::settings::{CharacterInput, CharacterSettings, VerticalDrive};
use crate::{BodyId, BodyKind, Invalid, Simulation};
use alberti_core::archive::Archive;
use alberti_core::hash::hash_floats;
use alberti_core::math::{Isometry, Vec3};
use alberti_core::scratch::Scratch;

/// The rate at which a knockback decays on the ground, and any horizontal momentum under a vertical drive, in 1/s.
const MOMENTUM_DECAY_RATE: f32 = 5.0;
/// The speed below which decaying momentum is dropped, in meters per second.
const MIN_MOMENTUM_SPEED: f32 = 0.01;
/// The distance from the core within which a body is a contact, in skin widths.
const CONTACT_DISTANCE: f32 = 2.0;

/// A body that a [`Character`] touches.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct CharacterContact {
    /// The other body.
    pub body: BodyId,
    /// The world-space position on its surface.
    pub point: Vec3,
    /// The unit normal, which points toward the character.
    pub normal: Vec3,
}

/// A controller that walks a kinematic body through a [`Simulation`] as an upright cylinder.
///
/// It climbs slopes and stairs, slides along walls, rides platforms, and pushes and loads dynamic bodies. The body's
/// collider is what other bodies and queries hit, and should fit in the cylinder. A clone of a character continues
/// identically in a clone of its simulation.
///
/// ```
/// use alberti_core::math::Vec3;
/// use alberti_physics::{Body, Character, CharacterInput, CharacterSettings, Collider, Simulation};
///
/// let mut simulation = Simulation::default();
/// let floor = simulation.add(Body::fixed(Collider::plane()))?;
/// let body = simulation.add(Body::kinematic(Collider::capsule(0.3, 1.2)).at(Vec3::Y * 0.9))?;
/// let mut character = Character::new(body, CharacterSettings::default())?;
/// for _ in 0..60 {
///     character.step(&mut simulation, &CharacterInput { velocity: Vec3::X, ..CharacterInput::default() });
///     simulation.step();
/// }
/// assert!((simulation[body].position().x - 1.0).abs() < 0.001);
/// assert_eq!(character.ground().map(|ground| ground.body), Some(floor));
/// # Ok::<(), alberti_physics::Invalid>(())
/// ```
#[doc(alias = "CharacterVirtual", alias = "CharacterController")]
#[derive(Clone, Debug, Archive)]
pub struct Character {
    body: BodyId,
    settings: CharacterSettings,
    /// The body's position after the last step. Any other position means that it was teleported.
    expected_position: Option<Vec3>,
    ground: Option<CharacterContact>,
    contacts: Vec<CharacterContact>,
    is_crushed: bool,
    /// The upward speed, in meters per second; zero on the ground.
    vertical_speed: f32,
    /// The horizontal velocity of the last ground, while the character is in the air.
    inherited_velocity: Vec3,
    /// The horizontal velocity that remains of knockbacks.
    knockback_velocity: Vec3,
    /// The upward speed of the mass that loads the ground. See [`Character::apply_weight`].
    load_speed: f32,
    carried_velocity: Vec3,
    climbed_height: f32,
    scratch: Scratch<CharacterScratch>,
}

#[derive(Default)]
struct CharacterScratch {
    planes: Vec<PlaneConstraint>,
    hits: Vec<CharacterContact>,
    recovery_solver: RecoverySolver,
}

impl Character {
    /// Creates a controller for the kinematic body `body`. It fails if a setting is out of range.
    pub fn new(body: BodyId, settings: CharacterSettings) -> Result<Self, Invalid> {
        settings.check().map(|()| Self::from_checked(body, settings))
    }

    fn from_checked(body: BodyId, settings: CharacterSettings) -> Self {
        Self {
            body,
            settings,
            expected_position: None,
            ground: None,
            contacts: Vec::new(),
            is_crushed: false,
            vertical_speed: 0.0,
            inherited_velocity: Vec3::ZERO,
            knockback_velocity: Vec3::ZERO,
            load_speed: 0.0,
            carried_velocity: Vec3::ZERO,
            climbed_height: 0.0,
            scratch: Scratch::default(),
        }
    }

    /// The body that it moves, which reports its pose and its true velocity.
    pub fn body(&self) -> BodyId {
        self.body
    }

    /// Its dimensions and limits.
    pub fn settings(&self) -> &CharacterSettings {
        &self.settings
    }

    /// Changes the settings, such as the height for crouching. An error changes nothing.
    pub fn set_settings(&mut self, settings: CharacterSettings) -> Result<(), Invalid> {
        settings.check().map(|()| self.settings = settings)
    }

    /// What it stands on; `None` in the air, on a steep slope, and before its first step.
    pub fn ground(&self) -> Option<CharacterContact> {
        self.ground
    }

    /// One contact for each body that it touched in the last step, starting with its ground.
    pub fn contacts(&self) -> &[CharacterContact] {
        &self.contacts
    }

    /// Whether static or kinematic bodies left no room for it in the last step.
    pub fn is_crushed(&self) -> bool {
        self.is_crushed
    }

    /// Its upward speed in meters per second; zero on the ground.
    pub fn vertical_speed(&self) -> f32 {
        self.vertical_speed
    }

    /// The part of its velocity in the last step that came from platforms, moving walls and knockbacks.
    pub fn carried_velocity(&self) -> Vec3 {
        self.carried_velocity
    }

    /// The height that it gained on stairs and slopes in the last step, in meters; negative for a descent.
    pub fn climbed_height(&self) -> f32 {
        self.climbed_height
    }

    /// Adds `velocity`, in meters per second. An upward component lifts it off the ground. The horizontal component
    /// persists in the air, and on the ground decays over the distance that it would cover in 0.2 s.
    pub fn knock_back(&mut self, velocity: Vec3) -> Result<(), Invalid> {
        Invalid::check_finite(velocity, "velocity")?;
        self.knockback_velocity += self.settings.project_horizontally(velocity);
        self.vertical_speed += velocity.dot(self.settings.up);
        Ok(())
    }

    /// Clears its momentum and its contacts. To teleport it, also call [`Simulation::set_pose`].
    pub fn reset(&mut self) {
        *self = Self::from_checked(self.body, self.settings);
    }

    /// A hash of the state that its body does not hold, which is the same on every CPU.
    pub fn hash(&self) -> u64 {
        let velocities = [self.inherited_velocity, self.knockback_velocity].into_iter().flat_map(<[f32; 3]>::from);
        hash_floats(velocities.chain([self.vertical_speed, self.load_speed, u8::from(self.ground.is_some()).into()]))
    }

    /// Sets the motion of its body for the next [`Simulation::step`]. Call it after setting that of other kinematic
    /// bodies. Returns false and does nothing if the body is removed or not kinematic, or if `input` is not finite.
    pub fn step(&mut self, simulation: &mut Simulation, input: &CharacterInput) -> bool {
        if !input.is_valid() || simulation.get(self.body).is_none_or(|body| body.kind != BodyKind::Kinematic) {
            return false;
        }
        simulation.refresh();
        let (settings, pose, mut scratch) = (self.settings, simulation[self.body].pose(), self.scratch.take());
        let CharacterScratch { planes, hits, recovery_solver } = &mut *scratch;
        let is_teleported =
            self.expected_position.is_none_or(|position| position.distance(pose.position) > 0.5 * settings.radius);
        self.ground = self.ground.filter(|ground| !is_teleported && simulation.get(ground.body).is_some());
        let query = CharacterQuery::new(simulation, &settings, &simulation[self.body], self.get_ground_body());
        let (start, dt) = (pose.position + settings.up * settings.center_height, simulation.settings.dt);

        let feet = start - settings.up * (0.5 * settings.height);
        let platform_motion =
            self.ground.map_or_default(|ground| query.predict_displacement(&simulation[ground.body], feet));
        let recovery = recovery_solver.recover(&query, start, platform_motion, is_teleported);
        self.is_crushed = recovery.is_crushed;

        let ground_velocity = platform_motion / dt;
        let horizontal_velocity =
            settings.project_horizontally(input.velocity) + self.inherited_velocity + self.knockback_velocity;
        let requested_velocity = horizontal_velocity + settings.up * self.vertical_speed + ground_velocity;
        // A platform that the character jumped off catches up with it, which must not add to the inherited motion.
        let (push_direction, push_distance) = (recovery.position - start).normalize_and_length();
        let flight_distance = (self.inherited_velocity + settings.up * self.vertical_speed).dot(push_direction) * dt;
        let covered_distance = if self.ground.is_none() { flight_distance.max(0.0).min(push_distance) } else { 0.0 };
        let displacement = horizontal_velocity * dt - push_direction * covered_distance;
        hits.clear();
        let mut mover = Mover { query, planes, contacts: hits };
        let end = self.move_by_input(&mut mover, recovery.position, displacement, input, ground_velocity);
        self.update_momentum(
            &query,
            hits,
            input,
            ground_velocity,
            push_direction * ((push_distance - covered_distance) / dt),
        );
        self.collect_contacts(&query, hits, end);
        self.scratch.restore(scratch);

        let position = pose.position + (end - start);
        self.expected_position = Some(position);
        self.apply_weight(simulation);
        self.apply_contacts(requested_velocity, simulation);
        simulation.set_ground_body(self.body, self.get_ground_body());
        simulation.move_to(self.body, Isometry::new(position, input.rotation.unwrap_or(pose.rotation)))
    }

    fn get_ground_body(&self) -> Option<BodyId> {
        self.ground.map(|ground| ground.body)
    }

    /// Walks, jumps, falls or swims from `start`, and returns the new position. `displacement` is the motion other
    /// than that of the vertical speed.
    fn move_by_input(
        &mut self,
        mover: &mut Mover,
        start: Vec3,
        displacement: Vec3,
        input: &CharacterInput,
        ground_velocity: Vec3,
    ) -> Vec3 {
        let (query, settings) = (mover.query, self.settings);
        let (dt, gravity) = (query.simulation.settings.dt, query.simulation.settings.gravity.dot(settings.up));
        let (height_offset, displacement) =
            (displacement.dot(settings.up), settings.project_horizontally(displacement));
        let was_grounded = self.ground.is_some();
        if let Some(drive) = input.vertical_drive {
            self.vertical_speed = drive.speed;
        } else if was_grounded {
            self.vertical_speed = self.vertical_speed.max(0.0) + input.jump_speed.max(0.0);
        }
        let slide_end = mover.slide(start, displacement);
        let on_ground = match input.vertical_drive {
            Some(drive) => mover.climb_stair(start, displacement, slide_end, drive.ledge_height),
            None if was_grounded && self.vertical_speed == 0.0 => {
                let slope_tangent = (1.0 - query.cos_max_slope * query.cos_max_slope).sqrt() / query.cos_max_slope;
                let max_drop = settings.step_height.max(displacement.length() * slope_tangent);
                (mover.climb_stair(start, displacement, slide_end, settings.step_height))
                    .or_else(|| mover.stick_to_floor(slide_end, max_drop))
            }
            None => None,
        };
        self.climbed_height = on_ground.map_or(0.0, |result| (result.position - start).dot(settings.up));
        let MoveResult { position, support } = on_ground.unwrap_or_else(|| {
            // Exact for constant acceleration: Δh = v·dt + a·dt²/2.
            let speed_change = if input.vertical_drive.is_some() { 0.0 } else { gravity * dt };
            let distance = (self.vertical_speed + 0.5 * speed_change) * dt + height_offset;
            self.vertical_speed += speed_change;
            // A shorter cast would not reach the ground that the character already touches.
            let is_settling = input.vertical_drive.is_none() && (-query.skin_width..=0.0).contains(&distance);
            let settled = is_settling.then(|| mover.stick_to_floor(slide_end, 0.0)).flatten();
            let result = settled.unwrap_or_else(|| mover.move_vertically(slide_end, distance));
            self.load_speed = self.vertical_speed - speed_change + ground_velocity.dot(settings.up);
            self.vertical_speed = if result.support.is_some() { 0.0 } else { self.vertical_speed };
            MoveResult { support: result.support.filter(|_| distance <= 0.0), ..result }
        });
        self.ground = support;
        if support.is_some() {
            self.vertical_speed = 0.0;
        } else if was_grounded {
            self.vertical_speed += ground_velocity.dot(settings.up);
        }
        position
    }

    /// Updates the horizontal momentum after a move that hit `hits`. `imposed_velocity` is that of the recovery.
    fn update_momentum(
        &mut self,
        query: &CharacterQuery,
        hits: &[CharacterContact],
        input: &CharacterInput,
        ground_velocity: Vec3,
        imposed_velocity: Vec3,
    ) {
        for hit in hits.iter().filter(|hit| !query.is_walkable(hit.normal)) {
            let normal = self.settings.project_horizontally(hit.normal).normalize_or_zero();
            for velocity in [&mut self.inherited_velocity, &mut self.knockback_velocity] {
                *velocity -= normal * velocity.dot(normal).min(0.0);
            }
        }
        self.carried_velocity = imposed_velocity + self.inherited_velocity + self.knockback_velocity;
        let decay = |velocity: Vec3| {
            let factor = libm::expf(-MOMENTUM_DECAY_RATE * query.simulation.settings.dt);
            if velocity.length() < MIN_MOMENTUM_SPEED { Vec3::ZERO } else { velocity * factor }
        };
        self.inherited_velocity = match self.ground {
            Some(_) => Vec3::ZERO,
            None => self.inherited_velocity + self.settings.project_horizontally(ground_velocity),
        };
        if self.ground.is_some() || input.vertical_drive.is_some() {
            (self.inherited_velocity, self.knockback_velocity) =
                (decay(self.inherited_velocity), decay(self.knockback_velocity));
        }
    }

    /// Lists the ground, the `hits` of the move, and the bodies that the character touches at `center`.
    fn collect_contacts(&mut self, query: &CharacterQuery, hits: &[CharacterContact], center: Vec3) {
        let contacts = &mut self.contacts;
        let is_new = |contacts: &[CharacterContact], body: BodyId| contacts.iter().all(|other| other.body != body);
        contacts.clear();
        for &contact in self.ground.iter().chain(hits) {
            if is_new(contacts, contact.body) {
                contacts.push(contact);
            }
        }
        query.for_each_obstacle(center, Vec3::ZERO, StepTime::End, |obstacle| {
            if is_new(contacts, obstacle.body.id) {
                let separation = query.compute_separation(center, &obstacle);
                let is_touching = separation.distance < CONTACT_DISTANCE * query.skin_width;
                contacts.extend(is_touching.then(|| query.create_contact(center, &obstacle, separation)));
            }
        });
    }
}
