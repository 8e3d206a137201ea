//! The real-time loop that runs a [`Game`] in a window.

use super::app_window::Window;
use super::controls::Controls;
use super::error::WindowError;
use super::fixed_timestep::Clock;
use super::game::{Game, Rules};
use super::input_map::InputMap;
use crate::render::{Antialias, Renderer, Settings, View};
use crate::scene::Scene;

/// Runs the game loop for `scene` in a window until the window is closed. The `restart` action, R by default, starts
/// again with a new world and `R::default()`. [`Game`] can also record a game, and run it without a window.
#[doc(alias = "run_game")]
pub fn play<R: Rules>(title: &str, scene: &Scene) -> Result<(), WindowError> {
    Game::<R>::new(scene).map_err(WindowError::from_source)?.play(title)
}

impl<R: Rules> Game<R> {
    /// Runs the game in a window until the window is closed or the `quit` action is pressed.
    pub fn play(&mut self, title: &str) -> Result<(), WindowError> {
        let (mut window, mut renderer) = (Window::open(title, self.scene.size())?, Renderer::new());
        window.set_exit_key(None);
        let (mut controls, mut clock) = (Controls::new(self.input_map.clone()), Clock::new(self.scene.dt()));
        while let Some(input) = window.next_frame().filter(|input| !self.input_map.was_pressed(InputMap::QUIT, input)) {
            if self.input_map.was_pressed(InputMap::RESTART, &input) {
                self.restart().map_err(WindowError::from_source)?;
                controls.reset();
            }
            let size = window.frame().size();
            self.world.set_size(size);
            controls.accumulate_input(&input, &self.world.view().camera, size);
            for _ in 0..clock.advance_time(input.delta_seconds) {
                self.step(&controls.take_step_input()).map_err(WindowError::from_source)?;
            }
            let step_fraction = if self.rules().ending().is_none() { clock.interpolation_fraction() } else { 1.0 };
            self.world.update_view(step_fraction);
            // Antialiasing is off by default here, because frame rate matters more than edge quality in motion.
            let (view, antialias) = (self.world.view(), self.scene.options().antialias.unwrap_or(Antialias::Off));
            let settings = Settings { antialias, ..view.settings.clone() };
            window.render(&mut renderer, &View { settings: &settings, ..view })?;
            self.draw_hud(window.frame_mut());
            window.present()?;
        }
        self.finish_recording().map_err(WindowError::from_source)
    }
}
