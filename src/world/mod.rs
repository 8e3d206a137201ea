//! The mutable state of a running scene, advanced with a fixed timestep.
//!
//! A [`State`] holds everything that is simulated. A [`World`] owns one, with the objects that it moves, and builds the
//! renderer's view of them.
//!
//! ```
//! use alberti::scene::Scene;
//! use alberti::world::{Input, State};
//!
//! let mut state = State::new(&Scene::parse("[[object]]\nname = 'ball'\nshape = 'sphere'\nbody = {}", "fall.toml")?);
//! for _ in 0..60 {
//!     state.step(&Input::default());
//! }
//! let ball = &state.simulation()[state.body("ball").unwrap()];
//! assert!((ball.velocity().y + 9.81).abs() < 0.001);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent_obstacles;
mod agents;
mod body_names;
mod contacts;
mod controllers;
mod doors;
mod edit;
mod emitters;
mod entities;
mod extent;
mod interpolation;
mod keyframes;
mod level;
mod objects;
mod projectiles;
mod replication;
mod schedule;
mod snapshot;
mod state;
mod triggers;
mod view;

use self::controllers::Viewpoint;
pub use self::controllers::{Weapon, WeaponHit};
pub use self::edit::{ClipOptions, EditError, WalkerGround, WalkerStatus};
pub(crate) use self::entities::Entities;
pub use self::objects::{ObjectView, Segment};
pub use self::snapshot::WorldSnapshot;
pub use self::state::{MovingObject, State};
pub(crate) use self::view::CameraTrack;
pub use self::view::CameraView;
pub(crate) use self::view::grid::round_up_to_nice_number;
use self::view::{OptionOverrides, Presentation};
use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{Aabb, DAffine3, SimdLevel};
use crate::physics::{BodyId, Simulation};
use crate::render::{Camera, Instance, Light};
pub use crate::scene::player_input::{Actions, Input};
use crate::scene::{CameraId, CameraRigKind, CameraSetup, NavigationData, ObjectId, Scene, SceneDesc};

/// A scene at one point in time. It shares the scene's meshes and textures, and does not borrow from the scene.
/// Between any two steps it can be edited, starting with [`World::spawn`]. A clone evolves identically to the original.
///
/// ```
/// use alberti::render::{Frame, Renderer};
/// use alberti::scene::Scene;
/// use alberti::world::{Input, World};
///
/// let scene = Scene::load("scenes/showcase.toml")?;
/// let mut world = World::new(&scene);
/// for _ in 0..120 {
///     world.step(&Input::default());
/// }
/// assert_eq!(world.time(), 2.0);
/// let mut frame = Frame::new(320, 180)?;
/// Renderer::new().render(&world.view(), &mut frame);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Archive)]
pub struct World {
    /// The initial state, and the options and framing from which `presentation` is derived.
    scene: Scene,
    /// Its simulation state is the one at the end of the step that contains the world's time.
    entities: Entities,
    /// Whether anything in the simulation can move. If not, steps are only counted.
    is_simulated: bool,
    /// Whether the simulation may have been changed directly since the objects last followed it.
    is_state_borrowed: bool,
    presentation: Presentation,
    /// The options of the last [`World::prepare_view`].
    option_overrides: Option<Box<OptionOverrides>>,
    /// Whether objects were added or removed since the view was last fitted to them.
    has_unfitted_objects: bool,
    /// The lights of the objects' models in their current poses, in lux and candela.
    model_lights: Vec<Light>,
    /// The cameras of the objects' models in their current poses.
    model_cameras: Vec<Camera>,
    active_camera_id: Option<CameraId>,
    /// The active camera, with the options applied.
    camera_setup: CameraSetup,
    /// `camera_setup`, resolved for its image size.
    camera_track: CameraTrack,
    /// Width and height in pixels, for a camera without its own size.
    image_size: [u32; 2],
    /// The viewpoint of the controller's camera before and after the last step.
    viewpoints: Option<[Viewpoint; 2]>,
    /// Replaces the camera of `camera_track`.
    camera_override: Option<Camera>,
    /// Replaces the world's time when `camera_track` is sampled, in seconds.
    camera_time: Option<f64>,
    /// Rotation of the scene's camera about its target, in radians.
    turntable_angle: Option<f32>,
    /// The target of the last seek, in seconds. Time is counted in integer steps from here, so that rounding errors do
    /// not accumulate.
    seek_time: f64,
    steps_since_seek: u64,
}

/// An empty world with the default settings.
impl Default for World {
    fn default() -> Self {
        Self::new(&Scene::from_desc(&SceneDesc::default()).expect("the default description is valid"))
    }
}

impl World {
    /// Creates the world at time zero, framed for the scene's image size.
    pub fn new(scene: &Scene) -> Self {
        Self::with_simd(scene, SimdLevel::default())
    }

    /// Like [`World::new`], with physics on the instruction set `simd`, which affects only performance.
    pub fn with_simd(scene: &Scene, simd: SimdLevel) -> Self {
        let mut world = Self {
            scene: scene.clone(),
            entities: Entities::clone(&scene.entities),
            is_simulated: scene.simulation_setup.is_dynamic(),
            is_state_borrowed: false,
            presentation: Presentation::default(),
            option_overrides: None,
            has_unfitted_objects: false,
            model_lights: Vec::new(),
            model_cameras: Vec::new(),
            active_camera_id: scene.find_active_camera_id(),
            camera_setup: scene.get_active_camera().clone(),
            camera_track: CameraTrack::new(scene.get_active_camera(), &scene.contents, scene.size(), false),
            image_size: scene.get_default_size(),
            viewpoints: None,
            camera_override: None,
            camera_time: None,
            turntable_angle: None,
            seek_time: 0.0,
            steps_since_seek: 0,
        };
        world.start(simd);
        world
    }

    /// Prepares a copy of the scene's entities for the first step.
    fn start(&mut self, simd: SimdLevel) {
        self.entities.state.start(&self.scene, simd);
        self.entities.snap_objects(0);
        self.viewpoints = self.entities.state.compute_viewpoint().map(|initial| [initial; 2]);
        self.update_hidden_player();
        self.rebuild_presentation();
    }

    /// Advances by one step of the scene's `dt`, which defaults to 1/60 s.
    pub fn step(&mut self, input: &Input) {
        self.steps_since_seek += 1;
        self.update_to_current_time(input);
    }

    /// Sets the time in seconds, forward or backward. A non-finite time is treated as zero.
    ///
    /// The simulation steps forward to that time, restarting from the scene if the time is earlier, which
    /// discards every edit. Between two steps, poses are interpolated.
    /// If more than [`Scene::MAX_STEPS`] steps are needed, this does nothing and returns `false`.
    pub fn seek(&mut self, seconds: f64) -> bool {
        let (previous_time, seconds) = (self.time(), if seconds.is_finite() { seconds } else { 0.0 });
        let (step_count, _) = self.entities.state.setup.count_steps_to(seconds);
        if self.is_simulated
            && step_count.checked_sub(self.entities.state.step_count).unwrap_or(step_count) > Scene::MAX_STEPS
        {
            return false;
        }
        (self.seek_time, self.steps_since_seek) = (seconds, 0);
        if self.time() != previous_time {
            self.update_to_current_time(&Input::default());
        }
        true
    }

    /// The world's up axis, from the scene's `up`.
    pub fn up_axis(&self) -> UpAxis {
        self.entities.state.setup.up
    }

    /// Seconds since the start.
    pub fn time(&self) -> f64 {
        self.seek_time + self.steps_since_seek as f64 * self.entities.state.setup.dt
    }

    /// The fixed timestep, in seconds.
    pub fn dt(&self) -> f64 {
        self.entities.state.setup.dt
    }

    /// The pathfinding data of the current objects and doors, from which a navmesh can be baked. It copies the scene graph.
    pub fn navigation(&self) -> NavigationData {
        self.entities.collect_navigation()
    }

    /// Whether a step can move anything.
    pub fn is_simulated(&self) -> bool {
        self.is_simulated
    }

    /// Returns the world's scene with the current objects, for queries about them.
    #[cfg(all(feature = "cli", feature = "window"))]
    pub(crate) fn capture_scene(&self) -> Scene {
        self.scene.with_entities(self.entities.clone())
    }

    /// The simulation state at the end of the step that contains the world's time.
    pub fn state(&self) -> &State {
        &self.entities.state
    }

    /// The mutable simulation state, for directing agents or opening and closing doors. Objects reflect a change from
    /// the next step on. Seeking to an earlier step discards every change.
    pub fn state_mut(&mut self) -> &mut State {
        (self.is_simulated, self.is_state_borrowed) = (true, true);
        &mut self.entities.state
    }

    /// The physics simulation of [`World::state`]: bodies, joints and water.
    pub fn simulation(&self) -> &Simulation {
        self.entities.state.simulation()
    }

    /// The mutable physics simulation, for applying forces and adding or removing bodies. Objects follow their
    /// bodies from the next step on. Seeking to an earlier step discards every change.
    pub fn simulation_mut(&mut self) -> &mut Simulation {
        self.state_mut().simulation_mut()
    }

    /// Finds the body that the object called `name` belongs to.
    #[doc(alias = "find_body")]
    pub fn body(&self, name: &str) -> Option<BodyId> {
        self.entities.state.body(name)
    }

    /// The [`State::hash`] of the simulation state.
    pub fn hash(&self) -> u64 {
        self.entities.state.hash()
    }

    /// The objects' instances in their current poses: those of the view, without water, projectiles, particles, lines, the
    /// grid and the ground shadow. That of a hidden or a removed object has a zero transform.
    pub fn instances(&self) -> &[Instance] {
        self.entities.render_list.object_instances()
    }

    /// The transform from world space to the coordinates of the loaded file.
    ///
    /// For a scene file it is the identity, or a translation if the scene is far from the origin and is not simulated.
    /// A bare model is translated and rotated but never scaled, so depths are already in the file's units.
    /// Apply this to cameras and normals before reporting them to a user:
    /// `file_from_camera = file_from_world * world_from_camera`.
    pub fn file_from_world(&self) -> DAffine3 {
        self.scene.contents.world_from_file.inverse()
    }

    /// A conservative world-space AABB of the scene at time zero or at the last [`World::refit_view`];
    /// empty if the scene is empty.
    pub fn bounds(&self) -> Aabb {
        self.scene.contents.framing_subject().bounds
    }

    /// Steps the state until it has taken `step_count` steps, restarting the world if it has taken more.
    fn simulate_to(&mut self, step_count: u64, input: &Input) {
        if !self.is_simulated {
            self.entities.state.step_count = step_count;
        } else if step_count < self.entities.state.step_count {
            let simd = self.simulation().settings().simd;
            (self.entities, self.camera_setup) =
                (Entities::clone(&self.scene.entities), self.scene.get_active_camera().clone());
            self.active_camera_id = self.scene.find_active_camera_id();
            self.rebuild_camera_track();
            self.start(simd);
        }
        if std::mem::take(&mut self.is_state_borrowed) {
            self.entities.snap_changed_objects();
            self.presentation.is_dirty = true;
        }
        let pending_count = step_count - self.entities.state.step_count;
        if pending_count > 0 {
            (1..pending_count).for_each(|_| self.entities.step_state(input));
            if pending_count > 1 {
                self.entities.sync_objects();
            }
            self.store_viewpoint(0);
            self.entities.step_state(input);
            self.entities.sync_objects();
        }
        self.store_viewpoint(1);
    }

    /// Hides the player whose first-person camera is active, and shows it again once that camera is not.
    fn update_hidden_player(&mut self) {
        let uses_player_camera = self.camera_setup.is_controller_driven && self.camera_override.is_none();
        self.entities.set_hidden_owner(self.find_first_person_owner().filter(|_| uses_player_camera));
    }

    /// Finds the owner of the objects that a first-person camera rig must not draw.
    fn find_first_person_owner(&self) -> Option<ObjectId> {
        let Entities { state, graph, .. } = &self.entities;
        let player = state.players.iter().find(|player| player.has_camera_rig(CameraRigKind::FirstPerson));
        Some(graph.get_owner(player?.object.index)?.id)
    }

    /// The fraction of the last step that precedes the world's time.
    fn get_step_fraction(&self) -> f32 {
        self.entities.state.setup.count_steps_to(self.time()).1
    }

    /// Brings the simulation, the animations and the view up to [`World::time`].
    fn update_to_current_time(&mut self, input: &Input) {
        let time = self.time();
        let (step_count, step_fraction) = self.entities.state.setup.count_steps_to(time);
        self.simulate_to(step_count, input);
        let have_objects_moved = self.entities.display_objects(step_fraction) | self.entities.update_animations(time);
        self.update_presentation(have_objects_moved);
    }
}
