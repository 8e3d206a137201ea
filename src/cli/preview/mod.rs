//! `alberti preview`: an interactive window on a scene, with hot reloading.

mod args;
mod file_watcher;
mod frozen_frustum;
mod gizmos;
mod hud;
mod input_routing;
mod joint_gizmos;
mod key_help;
mod message;
mod overlays;
mod pick;
mod redraw;
mod screenshot;
mod session;

use std::time::Instant;

use crate::escape_control_characters;
use crate::math::SimdLevel;
use crate::output::check_writable;
use crate::render::{Antialias, Renderer, Settings, View};
use crate::scene::Scene;
use crate::window::{FrameInput, Key, Window, draw_crosshair};
use crate::world::World;

pub use self::args::PreviewArgs;
use self::file_watcher::FileWatcher;
use self::frozen_frustum::FrozenFrustum;
use self::hud::Hud;
use self::input_routing::InputRouter;
use self::overlays::Overlays;
use self::pick::PickedObject;
use self::redraw::{Change, Quality, RedrawPolicy};
use self::session::Session;
use super::report;
use super::status::Result;

/// What is previewed, and what a reset returns to.
enum Source<'a> {
    File(&'a PreviewArgs, FileWatcher),
    World(&'a World),
}

/// The state that persists across frames.
struct Preview<'a> {
    source: Source<'a>,
    renderer: Renderer,
    session: Session,
    is_paused: bool,
    input_router: InputRouter,
    picked_object: Option<PickedObject>,
    frozen_frustum: Option<FrozenFrustum>,
    overlays: Overlays,
    hud: Hud,
    redraw_policy: RedrawPolicy,
    /// Width and height of the previous frame, in pixels.
    previous_size: Option<[u32; 2]>,
}

pub fn run(args: &PreviewArgs, simd: SimdLevel) -> Result {
    let path = &args.source.input.path;
    args.record.as_deref().map(check_writable).transpose()?;
    let mut watcher = FileWatcher::new(path);
    let scene = args.load_scene()?;
    watcher.set_files(scene.files());
    let title = format!("{} - alberti", path.file_name().unwrap_or_default().display());
    let mut window = Window::open(&title, scene.size()).map_err(|error| {
        format!("{error}\nTo render an image without a window, use: alberti render INPUT -o image.png")
    })?;
    let session = Session::start(scene, args, simd)?;
    let mut preview = Preview::new(Source::File(args, watcher), session, Renderer::with_simd(simd));
    // The recording is finished even if the loop fails.
    let loop_result = preview.run_event_loop(&mut window, &mut || true);
    preview.session.finish_recording()?;
    loop_result?;
    if args.record.is_some() {
        let state = preview.session.world.state();
        report::print_result(format!("steps     {}\nhash      {:016x}\n", state.step_count(), state.hash()))?;
    }
    Ok(())
}

/// Runs the window of `alberti preview` on a copy of `world`, until it is closed or `should_continue` returns `false`.
pub fn preview_world(
    world: &World,
    title: &str,
    renderer: Renderer,
    mut should_continue: impl FnMut() -> bool,
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let mut window = Window::open(title, world.image_size(None)?)?;
    Preview::new(Source::World(world), Session::resume(world), renderer)
        .run_event_loop(&mut window, &mut should_continue)
}

impl<'a> Preview<'a> {
    fn new(source: Source<'a>, session: Session, renderer: Renderer) -> Self {
        let has_controller = session.scene.has_controller();
        report::print_note(key_help::format_active_bindings(has_controller, has_controller));
        Self {
            source,
            renderer,
            session,
            is_paused: false,
            input_router: InputRouter::default(),
            picked_object: None,
            frozen_frustum: None,
            overlays: Overlays::default(),
            hud: Hud::default(),
            redraw_policy: RedrawPolicy::default(),
            previous_size: None,
        }
    }

    fn run_event_loop(&mut self, window: &mut Window, should_continue: &mut dyn FnMut() -> bool) -> Result {
        while let Some(input) = window.next_frame().filter(|_| should_continue()) {
            let (has_reloaded, frame_start) = (self.reload_if_changed()?, Instant::now());
            let size = window.frame().size();
            let is_resized = self.previous_size.replace(size).map(|previous_size| previous_size != size);
            let change = self.update(&input, size)?.max(match is_resized {
                Some(true) => Change::Motion,
                Some(false) if !has_reloaded => Change::None,
                _ => Change::Discrete,
            });
            let Some(quality) = self.redraw_policy.select_quality(change) else {
                window.idle()?;
                continue;
            };
            let takes_screenshot = input.was_pressed(Key::P);
            self.render(window, if takes_screenshot { Quality::Full } else { quality }, frame_start)?;
            if takes_screenshot {
                let stem = match self.source {
                    Source::File(args, _) => args.source.input.path.file_stem().unwrap_or_default(),
                    Source::World(_) => "world".as_ref(),
                };
                match screenshot::save_screenshot(window.frame(), stem) {
                    Ok(path) => report::print_note(escape_control_characters(&format!("saved {}", path.display()))),
                    Err(error) => report::print_warning(escape_control_characters(&format!(
                        "the screenshot was not saved: {error}"
                    ))),
                }
            }
            window.present()?;
            if change == Change::Motion {
                self.redraw_policy.record_motion();
            }
        }
        Ok(())
    }

    /// Reloads the scene if one of its files has changed. Returns whether the window needs redrawing.
    fn reload_if_changed(&mut self) -> Result<bool> {
        let Source::File(args, ref mut watcher) = self.source else { return Ok(false) };
        if !watcher.should_reload() {
            return Ok(false);
        }
        let start = Instant::now();
        match args.load_scene() {
            Ok(scene) => {
                watcher.set_files(scene.files());
                self.restart(scene)?;
                (self.hud.load_error, self.picked_object) = (None, None);
                self.overlays.invalidate_cache();
                report::print_note(escape_control_characters(&format!(
                    "reloaded {}",
                    args.source.input.path.display()
                )));
            }
            Err(error) => {
                watcher.schedule_retry(start.elapsed());
                if self.hud.load_error.replace(error.to_string()) == Some(error.to_string()) {
                    return Ok(false);
                }
                report::print_error(error);
            }
        }
        Ok(true)
    }

    fn restart(&mut self, scene: Scene) -> Result {
        self.session = match self.source {
            Source::File(args, _) => Session::start(scene, args, self.renderer.simd())?,
            Source::World(world) => Session::resume(world),
        };
        Ok(())
    }

    /// Returns to the scene's camera.
    fn reset_camera(&mut self) {
        (self.input_router, self.frozen_frustum) = (InputRouter::default(), None);
        self.session.world.set_camera(None);
    }

    fn toggle_frozen_frustum(&mut self, size: [u32; 2]) -> Result {
        if self.frozen_frustum.take().is_some() {
            self.input_router.restore_camera();
            return Ok(());
        }
        let world = &mut self.session.world;
        let frustum = self.frozen_frustum.insert(FrozenFrustum::new(world, size, self.renderer.simd())?);
        self.input_router.switch_to_observer(frustum.create_observer(world));
        Ok(())
    }

    /// Handles the input of one frame, and advances time.
    fn update(&mut self, input: &FrameInput, size: [u32; 2]) -> Result<Change> {
        if input.was_pressed(Key::R) {
            self.restart(self.session.scene.clone())?;
            self.reset_camera();
        }
        if input.was_pressed(Key::V) {
            self.session.select_next_camera()?;
            self.reset_camera();
        }
        self.session.world.set_size(size);
        if input.was_pressed(Key::Z) {
            self.toggle_frozen_frustum(size)?;
        }
        self.overlays.handle_keys(input);
        self.hud.handle_keys(input);
        let is_single_step = input.was_pressed(Key::N);
        self.is_paused = is_single_step || self.is_paused != input.was_pressed(Key::Enter);

        let is_picking = self.input_router.is_pick_click(input, &self.session.scene);
        if is_picking {
            self.picked_object =
                PickedObject::pick(input.pointer_position, size, &self.session.world, &mut self.renderer);
        }
        let has_camera_moved =
            self.input_router.route_input(input, &self.session, size, is_single_step || !self.is_paused);
        let has_world_moved = match (is_single_step, self.is_paused) {
            (true, _) => self.session.step_once(&mut self.input_router.controls).map(|()| false)?,
            (false, true) => false,
            (false, false) => self.session.advance(input.delta_seconds, &mut self.input_router.controls)?,
        };
        let is_camera_animated =
            !self.is_paused && self.session.has_camera_path() && !self.input_router.has_free_camera();
        Ok(if has_world_moved || has_camera_moved || is_camera_animated {
            Change::Motion
        } else if is_picking || !input.pressed_keys.is_empty() || self.hud.is_stale(&self.session) {
            Change::Discrete
        } else {
            Change::None
        })
    }

    /// Renders the scene, the overlays and the HUD. The frame time in the HUD is measured from `frame_start`.
    fn render(&mut self, window: &mut Window, quality: Quality, frame_start: Instant) -> Result {
        // A flag or a scene key applies to every frame.
        let antialias = self.session.scene.options().antialias.unwrap_or(match quality {
            Quality::Fast => Antialias::Off,
            Quality::Full => self.session.world.view().settings.antialias,
        });
        self.session.prepare_view();
        if let Some(frustum) = &mut self.frozen_frustum {
            frustum.update(&mut self.session.world, antialias);
        }
        self.session.world.set_camera(self.input_router.free_camera());
        let mut view = self.session.world.view();
        let mut settings = Settings { antialias, ..self.overlays.apply_wireframe(view.settings) };
        if let Some(frustum) = &mut self.frozen_frustum {
            // Fog would hide the objects that are culled as too far.
            (view.instances, settings.fog) = (frustum.append_image_plane(view.instances), None);
        }
        let stats = window.render(&mut self.renderer, &View { settings: &settings, ..view })?;
        let frame = window.frame_mut();
        self.overlays.draw(&self.session, frame);
        if let Some(frustum) = &self.frozen_frustum {
            frustum.draw(&self.session.world, frame);
        }
        draw_crosshair(&self.session.world, frame);
        if let Some(object) = &self.picked_object {
            object.draw(&self.session.world, frame);
        }
        let scene = &self.session.scene;
        let modes = [
            (self.is_paused, "paused"),
            (self.input_router.has_free_camera() && scene.has_controller(), "free camera"),
            (self.frozen_frustum.is_some(), "frozen frustum"),
            (self.session.is_replaying(), "replaying"),
            (self.session.is_recording(), "recording"),
        ];
        let modes = modes.into_iter().filter_map(|(is_active, name)| is_active.then_some(name));
        self.hud.draw_modes(modes.chain(self.overlays.enabled_names()), frame);
        self.hud.draw_stats(&self.session, &stats, frame_start.elapsed(), frame);
        self.hud.draw_help(self.input_router.is_controller_active(scene), scene.has_controller(), frame);
        message::draw_message(self.session.world.state(), frame);
        self.hud.draw_load_error(frame);
        Ok(())
    }
}
