//! A scene and its game logic, independent of a window: stepping, recording, replay and the HUD.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::crosshair::draw_crosshair;
use super::input_map::InputMap;
use crate::formats::{Recorder, Recording};
use crate::math::{Color, Vec2, vec2};
use crate::output::check_not_input;
use crate::render::{Frame, Renderer};
use crate::scene::Scene;
use crate::world::{Input, World};
use crate::{Invalid, Result};

const TEXT_COLOR: Color = Color::rgb(255, 255, 255);
const PANEL_COLOR: Color = Color([10, 14, 24, 170]);

/// Game logic callbacks for [`play`](super::play) and [`Game`]. The implementing type holds the state of one round, such as the score.
#[doc(alias = "GameLogic")]
pub trait Rules: Default {
    /// Adds the game's actions to `input_map`, which has the built-in ones, or rebinds those. It is called once.
    fn bind_actions(_input_map: &mut InputMap) -> Result<(), Invalid> {
        Ok(())
    }

    /// Called after each simulation step, with the input of that step.
    #[doc(alias = "fixed_update")]
    fn step(&mut self, world: &mut World, input: &Input);

    /// Returns the HUD text for the top left of the window, such as the score.
    #[doc(alias = "hud_text")]
    fn status(&self) -> String;

    /// Returns the game-over message once the round has ended. The simulation then pauses until the player restarts.
    #[doc(alias = "game_over_message")]
    fn ending(&self) -> Option<String> {
        None
    }

    /// Whether a first-person view has the built-in crosshair. It is never drawn once the round has ended.
    fn shows_crosshair(&self) -> bool {
        true
    }

    /// Draws a 2D overlay on the rendered frame.
    #[doc(alias = "draw_overlay")]
    fn draw(&self, _world: &World, _frame: &mut Frame) {}
}

/// One round of a game: a world and its [`Rules`]. Only [`Game::play`] needs a display.
///
/// If the scene has a recording ([`Scene::replay`]), the world and the rules receive its input until it ends.
pub struct Game<R: Rules> {
    /// The scene without its recording.
    pub(super) scene: Scene,
    pub(super) world: World,
    pub(super) input_map: InputMap,
    rules: R,
    /// The number of steps in this round. The world's count differs if the rules seek or replace the world.
    step_count: u64,
    recording: Option<Arc<Recording>>,
    recorder: Option<(PathBuf, Recorder)>,
}

impl<R: Rules> Game<R> {
    /// Starts a round with `R::default()`. Fails if [`Rules::bind_actions`] does.
    pub fn new(scene: &Scene) -> Result<Self> {
        let (mut scene, mut input_map) = (scene.clone(), InputMap::default());
        R::bind_actions(&mut input_map)?;
        let recording = scene.recording.take();
        let world = World::new(&scene);
        Ok(Self { scene, world, input_map, rules: R::default(), step_count: 0, recording, recorder: None })
    }

    /// Like [`Game::new`], and records the input of the first [`Scene::MAX_STEPS`] steps. The file at `path` is
    /// replaced, unless it is one of [`Scene::files`], which is an error.
    pub fn with_recorder(scene: &Scene, path: impl AsRef<Path>) -> Result<Self> {
        let (mut game, path) = (Self::new(scene)?, path.as_ref());
        check_not_input(path, scene.files())?;
        game.recorder = Some((path.into(), Recorder::create(path, scene.fingerprint())?));
        Ok(game)
    }

    /// Steps the world and then the rules, unless the round has ended. Fails only if `input` cannot be recorded.
    pub fn step(&mut self, input: &Input) -> Result<()> {
        if self.rules.ending().is_some() {
            return Ok(());
        }
        let recorded_input = self.recording.as_ref().and_then(|recording| recording.input_at(self.step_count));
        let input = recorded_input.as_ref().unwrap_or(input);
        if let Some((_, recorder)) = self.recorder.as_mut().filter(|_| self.step_count < Scene::MAX_STEPS) {
            recorder.record_input(input)?;
        }
        self.step_count += 1;
        self.world.step_state(input);
        // Otherwise the rules would see the time and the poses of the last frame, which a replay cannot reproduce.
        self.world.update_view(1.0);
        self.rules.step(&mut self.world, input);
        Ok(())
    }

    /// Steps to the end of the scene's recording, or of the round if that is earlier.
    pub fn run_replay(&mut self) -> Result<()> {
        let end_step = self.recording.as_ref().map_or(0, |recording| recording.step_count());
        (self.step_count..end_step).try_for_each(|_| self.step(&Input::default()))
    }

    /// Starts a new round. A replay starts again, and the file that is being recorded is truncated.
    pub fn restart(&mut self) -> Result<()> {
        if let Some((path, recorder)) = &mut self.recorder {
            *recorder = Recorder::create(path, self.scene.fingerprint())?;
        }
        (self.world, self.rules, self.step_count) = (World::new(&self.scene), R::default(), 0);
        Ok(())
    }

    /// Writes the last step to the file that is being recorded, if any. Dropping the game does the same, but cannot
    /// report an error.
    pub fn finish_recording(&mut self) -> Result<()> {
        self.recorder.as_mut().map_or(Ok(()), |(_, recorder)| recorder.finish())
    }

    /// Renders the state after the last step into `frame`, with the overlay, the status and the game-over message.
    pub fn render(&mut self, renderer: &mut Renderer, frame: &mut Frame) {
        self.world.set_size(frame.size());
        self.world.update_view(1.0);
        renderer.render(&self.world.view(), frame);
        self.draw_hud(frame);
    }

    /// The world of this round.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The rules of this round.
    pub fn rules(&self) -> &R {
        &self.rules
    }

    pub(super) fn draw_hud(&self, frame: &mut Frame) {
        if self.rules.shows_crosshair() && self.rules.ending().is_none() {
            draw_crosshair(&self.world, frame);
        }
        self.rules.draw(&self.world, frame);
        draw_label(frame, &self.rules.status(), 24.0, |_| Vec2::splat(20.0));
        if let Some(mut message) = self.rules.ending() {
            if let Some(binding) = self.input_map.bindings(InputMap::RESTART).next() {
                message += &format!("\nPress {binding} to play again");
            }
            let center = Vec2::from(frame.size().map(|side| side as f32 / 2.0));
            draw_label(frame, &message, 32.0, |size| center - size / 2.0);
        }
    }
}

impl<R: Rules> Drop for Game<R> {
    fn drop(&mut self) {
        self.finish_recording().ok();
    }
}

/// Draws `text`, `height` pixels per line, on a dark panel. `compute_position` maps the text's size to its top left
/// corner, both in pixels.
pub fn draw_label(frame: &mut Frame, text: &str, height: f32, compute_position: impl FnOnce(Vec2) -> Vec2) {
    let (size, padding) = (Frame::measure_text(text, height), vec2(0.45, 0.25) * height);
    if size.x > 0.0 {
        let top_left = compute_position(size);
        frame.rectangle(top_left - padding, size + 2.0 * padding, PANEL_COLOR);
        frame.text(text, top_left, height, TEXT_COLOR);
    }
}
