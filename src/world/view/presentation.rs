//! Builds a world's view: its render settings, its lights, and the instances that belong to no object.
//!
//! Those instances follow the objects' in the render list: water, the grid and the ground shadow, which persist, and
//! then projectiles, particles and lines, which each update rebuilds.

use std::sync::{Arc, OnceLock};

use super::camera::apply_parent;
use alberti_core::scratch::Scratch;

use super::ground_shadow::GroundShadow;
use super::particle_render::{BillboardBuffers, ParticleRenderer};
use super::studio_rig::StudioRig;
use super::{CameraTrack, grid, render_defaults, water};
use crate::Result;
use crate::archive::Archive;
use crate::math::Quat;
use crate::render::{Camera, Instance, Light, Settings, View};
use crate::scene::camera::CameraPlacement;
use crate::scene::{ModelLights, RenderOptions};
use crate::world::World;

/// A camera and the size of its image in pixels.
pub(super) type Viewport = (Camera, [u32; 2]);

#[derive(Clone, Debug, Default, Archive)]
pub(in crate::world) struct Presentation {
    pub(super) settings: Settings,
    pub(super) lights: Vec<Light>,
    /// The default camera at time zero.
    initial_camera: Camera,
    /// Generates `lights`, if the world has studio lighting.
    pub(super) studio_rig: Option<StudioRig>,
    /// The camera rotation that the studio rig is fixed to; `None` if the rig rotates with the camera.
    pub(super) studio_rotation: Option<Quat>,
    /// The number of instances of water, the grid and the ground shadow.
    persistent_instance_count: usize,
    /// The number of instances of lines, which are the last in the render list.
    pub(super) line_instance_count: usize,
    pub(super) particle_renderer: Option<ParticleRenderer>,
    billboard_buffers: Scratch<BillboardBuffers>,
    /// The viewport, and the number of emitters and players, that the billboards were last built for.
    billboard_key: Option<(Viewport, usize)>,
    pub(super) ground_shadow: Option<GroundShadow>,
    /// The viewport that the ground shadow's edge fade was last computed for.
    shadow_viewport: Option<Viewport>,
    /// Whether objects were moved outside a step, so that the ground shadow's occlusion is out of date.
    pub is_dirty: bool,
    /// Whether objects were edited, so that the ground shadow must be rebuilt.
    pub(super) is_edited: bool,
    /// The instances with a rebuilt ground shadow. The first view after an edit builds them, so that the edit itself
    /// renders nothing.
    edited_instances: OnceLock<Vec<Instance>>,
    /// The persistent instances as a camera other than the active one shows them, if they differ.
    pub(super) shared_instances: OnceLock<Vec<Instance>>,
}

impl World {
    /// The renderer's input for the current time.
    pub fn view(&self) -> View<'_> {
        let Presentation { lights, settings, .. } = &self.presentation;
        View { camera: self.sample_active_camera(), instances: self.get_view_instances(), lights, settings }
    }

    /// Overrides the render settings and the camera, as [`Scene::apply_options`](crate::scene::Scene::apply_options)
    /// does for a scene.
    pub fn apply_options(&mut self, options: &RenderOptions) -> Result<()> {
        self.remove_option_overrides();
        let camera_setup = options.camera.apply_overrides(&self.camera_setup, &self.scene.contents);
        self.scene.apply_options(options)?;
        if options.camera.cameras.is_empty() {
            self.camera_setup = camera_setup?;
        } else {
            self.camera_setup = self.scene.get_active_camera().clone();
            self.active_camera_id = self.scene.find_active_camera_id();
        }
        self.image_size = options.size.unwrap_or(self.image_size);
        self.update_hidden_player();
        self.rebuild_camera_track();
        self.rebuild_presentation();
        Ok(())
    }

    /// Derives the defaults that depend on the objects' bounds again, from the current objects: the framing of a camera
    /// without a position, the clip planes, fog, the ambient occlusion radius, the grid and the ground shadow. Edits
    /// leave these as they are, so that the view is steady.
    pub fn refit_view(&mut self) {
        let mut contents = self.scene.contents.refit(&self.entities);
        if self.camera_setup.frames_whole_scene()
            || self.entities.cameras.iter().skip(1).any(|camera| camera.setup.frames_whole_scene())
        {
            contents.include_animated_bounds(&self.entities);
        }
        let selected_cameras = self.scene.selected_cameras.iter_mut().map(|camera| &mut camera.setup);
        for camera in selected_cameras.chain([&mut self.camera_setup]) {
            if matches!(camera.placement, CameraPlacement::ModelCamera(index) if index >= contents.flattened.cameras.len())
            {
                camera.placement = CameraPlacement::three_quarter_view(camera.up);
            }
        }
        (self.scene.contents, self.has_unfitted_objects) = (Arc::new(contents), false);
        self.rebuild_camera_track();
        self.rebuild_presentation();
    }

    pub(super) fn get_view_instances(&self) -> &[Instance] {
        let (instances, cache) = (&self.entities.render_list.instances, &self.presentation.edited_instances);
        if !self.presentation.is_edited || self.presentation.ground_shadow.is_none() {
            return instances;
        }
        cache.get().unwrap_or_else(|| {
            // Built outside the lock: it uses rayon, which could steal a job that blocks on this lock and deadlock.
            let mut instances = instances.clone();
            if let Some(mut shadow) = self.build_ground_shadow() {
                shadow.update_instance(&mut instances[self.get_persistent_end() - 1], self.get_shadow_viewport());
            }
            cache.get_or_init(|| instances)
        })
    }

    /// The index in the render list after the last persistent instance.
    pub(super) fn get_persistent_end(&self) -> usize {
        self.entities.render_list.object_instance_count + self.presentation.persistent_instance_count
    }

    /// The viewport at whose edges the ground shadow fades: an image of the whole model should contain its whole
    /// shadow.
    pub(super) fn get_shadow_viewport(&self) -> Option<Viewport> {
        let is_auto_framed = self.camera_override.is_none() && self.camera_setup.frames_whole_scene();
        is_auto_framed.then(|| (self.sample_active_camera(), self.get_image_size(&self.camera_setup)))
    }

    pub(super) fn build_ground_shadow(&self) -> Option<GroundShadow> {
        GroundShadow::new(
            self.bounds(),
            self.entities.graph.basis,
            self.instances(),
            self.entities.find_dynamic_instances(),
        )
    }

    /// Resolves the scene's options for the current lights, and rebuilds all that follows from them.
    pub(in crate::world) fn rebuild_presentation(&mut self) {
        self.scene.has_lights = !self.entities.lights.is_empty();
        self.entities.set_texture_filter(self.scene.options().filter);
        let (scene, contents) = (&self.scene, &*self.scene.contents);
        let size = scene.get_image_size(&scene.camera);
        let is_track_initial = self.camera_setup == scene.camera
            && self.get_image_size(&scene.camera) == size
            && self.turntable_angle.is_none();
        let initial_track = (!is_track_initial).then(|| CameraTrack::new(&scene.camera, contents, size, false));
        let sample = initial_track.as_ref().unwrap_or(&self.camera_track).sample(0.0, &contents.flattened.cameras);
        let (initial_camera, _) = apply_parent(sample, &scene.camera, &scene.entities, contents);
        let mut settings = render_defaults::resolve_render_settings(scene, &initial_camera);
        let studio_rig = scene.has_studio_lighting().then(|| StudioRig::new(scene, &mut settings));
        let mut ground_shadow = render_defaults::has_ground_shadow(scene).then(|| self.build_ground_shadow()).flatten();

        let list = &mut self.entities.render_list;
        list.instances.truncate(list.object_instance_count);
        list.instances.extend(water::build_instances(&settings.water_volumes));
        if render_defaults::has_grid(scene) {
            let (bounds, origin) = (contents.framing_subject().bounds, contents.world_from_file.translation);
            list.instances.extend(grid::build_instance(bounds, origin, scene.upright_basis(), settings.background));
        }
        list.instances.extend(ground_shadow.as_mut().map(GroundShadow::build_instance));
        self.presentation = Presentation {
            settings,
            initial_camera,
            studio_rig,
            studio_rotation: (!scene.is_bare_model()).then_some(initial_camera.rotation),
            persistent_instance_count: list.instances.len() - list.object_instance_count,
            particle_renderer: ParticleRenderer::new(&self.entities.state),
            ground_shadow,
            ..Presentation::default()
        };
        self.fit_lighting_to_camera();
        self.entities.collect_model_items(&mut self.model_lights, &mut self.model_cameras);
        self.update_camera_dependents();
    }

    /// Fits the studio rig and the fog to the active camera if it is a model's, and otherwise to the default camera, so
    /// that all cameras of a scene show the same lighting.
    pub(super) fn fit_lighting_to_camera(&mut self) {
        let Self { presentation, scene, camera_setup, .. } = self;
        let camera = match camera_setup.placement {
            CameraPlacement::ModelCamera(index) => &scene.contents.flattened.cameras[index],
            _ => &presentation.initial_camera,
        };
        presentation.studio_rotation = presentation.studio_rotation.map(|_| camera.rotation);
        if presentation.settings.fog.is_some() {
            presentation.settings.fog = render_defaults::resolve_render_settings(scene, camera).fog;
        }
    }

    /// Updates the view after an edit of the objects. It takes constant time in their number, and linear time in
    /// the number of lines.
    pub(in crate::world) fn commit_edit(&mut self) {
        self.entities.settle_agents();
        self.replace_removed_camera();
        if std::mem::take(&mut self.entities.has_player_changed) {
            self.attach_player_camera();
        }
        if self.scene.has_lights == self.entities.lights.is_empty() {
            return self.rebuild_presentation();
        }
        if self.presentation.particle_renderer.is_none() {
            self.presentation.particle_renderer = ParticleRenderer::new(&self.entities.state);
        }
        self.presentation.is_edited = true;
        self.entities.collect_model_items(&mut self.model_lights, &mut self.model_cameras);
        self.update_camera_dependents();
    }

    /// Moves the camera to the rig of a player that was spawned or teleported, unless an option overrides that rig.
    fn attach_player_camera(&mut self) {
        let is_overridden =
            !self.camera_setup.is_controller_driven && self.scene.entities.state.find_camera_player().is_some();
        if let Some(viewpoint) = self.entities.state.compute_viewpoint() {
            self.viewpoints = Some([viewpoint; 2]);
            let is_default = self.active_camera_id == self.cameras().next() && self.camera_setup.accepts_rig();
            if is_default && !is_overridden && !std::mem::replace(&mut self.camera_setup.is_controller_driven, true) {
                self.rebuild_camera_track();
            }
        }
        self.update_hidden_player();
    }

    /// Updates the view after the time has changed.
    pub(in crate::world) fn update_presentation(&mut self, have_objects_moved: bool) {
        self.entities.collect_model_items(&mut self.model_lights, &mut self.model_cameras);
        let (is_edited, is_dirty) =
            (std::mem::take(&mut self.presentation.is_edited), std::mem::take(&mut self.presentation.is_dirty));
        if self.presentation.ground_shadow.is_some() && (is_edited || is_dirty || have_objects_moved) {
            let (rebuilt, viewport) =
                (is_edited.then(|| self.build_ground_shadow()).flatten(), self.get_shadow_viewport());
            let (end, list) = (self.get_persistent_end(), &mut self.entities.render_list);
            if let Some(shadow) = &mut self.presentation.ground_shadow {
                match rebuilt {
                    Some(rebuilt) => *shadow = rebuilt,
                    None => shadow.update_occlusion(&list.instances),
                }
                shadow.update_instance(&mut list.instances[end - 1], viewport);
                self.presentation.shadow_viewport = viewport;
            }
        }
        self.presentation.billboard_key = None;
        self.update_camera_dependents();
    }

    /// Adds the newest line to the view, in constant time.
    pub(in crate::world) fn present_last_line(&mut self) {
        self.presentation.edited_instances.take();
        self.presentation.line_instance_count += self.entities.append_line_instances(self.entities.lines.len() - 1);
    }

    /// Updates the lines, and for the current camera the lights, the projectiles, the particles and the ground shadow's
    /// fade.
    pub(in crate::world) fn update_camera_dependents(&mut self) {
        let (camera, size, step_fraction) =
            (self.sample_active_camera(), self.get_image_size(&self.camera_setup), self.get_step_fraction());
        let (persistent_end, shadow_viewport) = (self.get_persistent_end(), self.get_shadow_viewport());
        let Self { presentation, entities, model_lights, scene, .. } = self;
        presentation.edited_instances.take();
        presentation.shared_instances.take();
        if let Some(rig) = &presentation.studio_rig {
            let rotation = presentation.studio_rotation.unwrap_or(camera.rotation);
            rig.update_lights(rotation, model_lights, &mut presentation.lights, &mut presentation.settings);
        } else {
            let uses_model_lights = scene.options().model_lights == Some(ModelLights::Physical);
            presentation.lights.clear();
            presentation
                .lights
                .extend(entities.iter_lights().chain(model_lights.iter().copied().filter(|_| uses_model_lights)));
        }
        let (state, instances) = (&entities.state, &mut entities.render_list.instances);
        instances.truncate(instances.len() - presentation.line_instance_count);
        let billboard_key = ((camera, size), state.emitters.len() + state.players.len());
        if let Some(renderer) = &presentation.particle_renderer
            && presentation.billboard_key.replace(billboard_key) != Some(billboard_key)
        {
            instances.truncate(persistent_end);
            renderer.append_instances(
                state,
                step_fraction,
                (camera, size),
                presentation.billboard_buffers.get_mut(),
                instances,
            );
        }
        if let Some(shadow) = &mut presentation.ground_shadow
            && std::mem::replace(&mut presentation.shadow_viewport, shadow_viewport) != shadow_viewport
        {
            shadow.update_instance(&mut instances[persistent_end - 1], shadow_viewport);
        }
        presentation.line_instance_count = entities.append_line_instances(0);
    }
}
