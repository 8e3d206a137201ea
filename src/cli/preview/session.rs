//! One interactive session of a scene, from its start until a reset or a reload.

use crate::formats::{Recorder, Recording};
use crate::math::SimdLevel;
use crate::pathfinding::AgentStatus;
use crate::scene::{RenderOptions, Scene};
use crate::window::{Clock, Controls};
use crate::world::{Input, World};

use super::args::PreviewArgs;
use crate::cli::report;
use crate::cli::status::Result;

pub struct Session {
    pub scene: Scene,
    pub world: World,
    timestep: Clock,
    replay: Option<Recording>,
    recorder: Option<Recorder>,
    /// Scene time in seconds. A session starts at the first key of the camera path, whose time may be negative.
    time: f64,
    /// The interpolation weight between the last two steps, in [0, 1].
    interpolation_weight: f32,
    /// The hash of the state after the last step.
    state_hash: u64,
    /// Whether any body, agent or emitter can move.
    is_simulated: bool,
    /// Whether the last step changed anything.
    is_moving: bool,
    /// Whether the world's transforms are out of date for `time`.
    is_pose_dirty: bool,
}

impl Session {
    /// Starts a session. The file of `--record`, if any, is truncated.
    pub fn start(scene: Scene, args: &PreviewArgs, simd: SimdLevel) -> Result<Self> {
        let (world, time) = (World::with_simd(&scene, simd), *scene.camera_time_range().start());
        let mut session = Self {
            replay: args.source.input.replay.as_ref().map(Recording::load).transpose()?,
            recorder: args.record.as_ref().map(|path| Recorder::create(path, scene.fingerprint())).transpose()?,
            ..Self::new(scene, world, time)
        };
        if session.uses_fixed_steps() {
            (0..session.scene.count_steps_to(time)?).try_for_each(|_| session.step(Input::default()))?;
        }
        Ok(session)
    }

    /// Starts a session that continues a copy of `world`.
    pub fn resume(world: &World) -> Self {
        Self { is_simulated: world.is_simulated(), ..Self::new(world.capture_scene(), world.clone(), world.time()) }
    }

    fn new(scene: Scene, world: World, time: f64) -> Self {
        Self {
            timestep: Clock::new(scene.dt()),
            replay: None,
            recorder: None,
            time,
            interpolation_weight: 1.0,
            state_hash: world.hash(),
            is_simulated: scene.simulation_duration() > 0.0,
            is_moving: false,
            is_pose_dirty: true,
            scene,
            world,
        }
    }

    /// Advances by `seconds` of wall-clock time, and returns whether anything other than the camera moved. The
    /// simulation steps even while everything is at rest, because that is cheap and an event may be scheduled.
    pub fn advance(&mut self, seconds: f32, controls: &mut Controls) -> Result<bool> {
        let mut has_moved = self.is_moving || self.scene.animation_duration() > 0.0;
        if self.uses_fixed_steps() {
            for _ in 0..self.timestep.advance_time(seconds) {
                self.step(controls.take_step_input())?;
                has_moved |= self.is_moving;
            }
            self.interpolation_weight = self.timestep.interpolation_fraction();
            self.time =
                (self.world.state().time() - f64::from(1.0 - self.interpolation_weight) * self.scene.dt()).max(0.0);
        } else {
            self.time += f64::from(seconds);
        }
        self.is_pose_dirty = true;
        Ok(has_moved)
    }

    /// Takes exactly one step, and displays the resulting state without interpolation.
    pub fn step_once(&mut self, controls: &mut Controls) -> Result {
        if self.uses_fixed_steps() {
            self.step(controls.take_step_input())?;
            (self.time, self.interpolation_weight) = (self.world.state().time(), 1.0);
        } else {
            self.time += self.scene.dt();
        }
        self.is_pose_dirty = true;
        Ok(())
    }

    /// Updates the world's poses and the scene's camera for rendering.
    pub fn prepare_view(&mut self) {
        if std::mem::take(&mut self.is_pose_dirty) {
            if self.uses_fixed_steps() {
                self.world.update_view(self.interpolation_weight);
            } else {
                self.world.seek(self.time);
            }
        }
        // The camera path loops.
        let (start, end) = self.scene.camera_time_range().into_inner();
        let elapsed = (self.time - start).max(0.0);
        self.world.set_camera_time(Some(start + if end > start { elapsed % (end - start) } else { 0.0 }));
    }

    /// Activates the next of [`Scene::cameras`], or the first after the last.
    pub fn select_next_camera(&mut self) -> Result {
        let next_index = self.scene.active_camera_index().map_or(0, |index| index + 1);
        let Some(index) = next_index.checked_rem(self.scene.cameras().len()) else { return Ok(()) };
        let mut options = RenderOptions::default();
        options.camera.cameras.push(index.to_string());
        self.scene.apply_options(&options)?;
        Ok(self.world.apply_options(&options)?)
    }

    pub fn time(&self) -> f64 {
        self.time
    }

    pub fn has_camera_path(&self) -> bool {
        self.scene.camera_time_range().end() > self.scene.camera_time_range().start()
    }

    pub fn is_replaying(&self) -> bool {
        self.replay.as_ref().is_some_and(|replay| self.world.state().step_count() < replay.step_count())
    }

    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// Finalizes the recording, if any, so that it has exactly as many steps as the session.
    pub fn finish_recording(&mut self) -> Result {
        Ok(self.recorder.as_mut().map_or(Ok(()), Recorder::finish)?)
    }

    /// Whether time advances in fixed steps. Without physics, clips and cameras follow wall-clock time at any frame
    /// rate.
    fn uses_fixed_steps(&self) -> bool {
        self.is_simulated && self.time >= 0.0
    }

    fn step(&mut self, input: Input) -> Result {
        let (step_count, was_replaying) = (self.world.state().step_count(), self.is_replaying());
        let input = self.replay.as_ref().and_then(|replay| replay.input_at(step_count)).unwrap_or(input);
        if let Some(recorder) = &mut self.recorder {
            if step_count >= Scene::MAX_STEPS {
                report::print_warning(format_args!(
                    "the recording has reached the limit of {} steps, so the simulation stops",
                    Scene::MAX_STEPS
                ));
                self.is_moving = false;
                return Ok(());
            }
            recorder.record_input(&input)?;
        }
        let had_message = self.world.state().message().is_some();
        self.world.step_state(&input);
        let previous_hash = std::mem::replace(&mut self.state_hash, self.world.hash());
        self.is_moving = previous_hash != self.state_hash
            || input != Input::default()
            || was_replaying
            || had_message != self.world.state().message().is_some()
            || self.has_unhashed_motion();
        Ok(())
    }

    /// Detects the changes that the state hash omits: particles that only fade, and agents that only rotate.
    fn has_unhashed_motion(&self) -> bool {
        let state = self.world.state();
        state.particles().iter().any(|particles| !particles.is_empty())
            || state.crowd().members().iter().any(|agent| {
                matches!(agent.status(), AgentStatus::Walking | AgentStatus::Chasing)
                    || (agent.is_route_partial() && agent.velocity().length_squared() > 0.0)
            })
    }
}
