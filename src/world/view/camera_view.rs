//! Views of a world through any camera, which borrow the world immutably.
//!
//! A view borrows the world's instances, lights and settings, so that a batch of views shares its shadow maps. It copies
//! only a list whose contents depend on the camera.

use std::borrow::Cow;

use super::CameraTrack;
use super::presentation::{Presentation, Viewport};
use super::render_defaults::resolve_shadow_softness;
use crate::render::{Camera, Instance, Light, Settings, View};
use crate::scene::desc::CameraDesc;
use crate::scene::{CameraId, CameraSetup, ObjectId};
use crate::world::{EditError, World};

/// A world at its current time, as one camera shows it. Any number can exist at once, and render in parallel.
///
/// ```
/// use alberti::render::{Frame, Renderer};
/// use alberti::scene::{Scene, desc::CameraDesc};
/// use alberti::world::World;
///
/// let world = World::new(&Scene::load("scenes/showcase.toml")?);
/// let (mut views, mut frames) = (Vec::new(), Vec::new());
/// for azimuth in [0.0, 120.0, 240.0] {
///     views.push(world.view_from(&CameraDesc { size: Some([64, 64]), ..CameraDesc::from_angles(azimuth, 20.0) })?);
///     frames.push(Frame::new(64, 64)?);
/// }
/// let batch = views.iter().zip(&mut frames).map(|(view, frame)| (view.as_view(), frame.into()));
/// Renderer::new().render_batch(&mut Vec::from_iter(batch));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct CameraView<'a> {
    camera: Camera,
    size: [u32; 2],
    instances: Cow<'a, [Instance]>,
    lights: Cow<'a, [Light]>,
    settings: Cow<'a, Settings>,
}

impl CameraView<'_> {
    /// The renderer's input.
    pub fn as_view(&self) -> View<'_> {
        View { camera: self.camera, instances: &self.instances, lights: &self.lights, settings: &self.settings }
    }

    /// The pose and the projection, in the renderer's coordinates: see [`World::file_from_world`].
    pub fn camera(&self) -> Camera {
        self.camera
    }

    /// The image width and height in pixels that the camera is resolved for: its own `size`, or else the world's.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }
}

impl World {
    /// Returns the view through one of the world's cameras. [`World::set_camera`], the turntable and the camera options
    /// do not affect it.
    pub fn camera_view(&self, camera: CameraId) -> Result<CameraView<'_>, EditError> {
        let index = self.entities.find_camera_index(camera)?;
        let entry = &self.entities.cameras[index];
        // Built outside the lock: it uses rayon, which could steal a job that blocks on this lock and deadlock.
        let track = entry.track.get().unwrap_or_else(|| {
            let track = self.resolve_track(&entry.setup);
            entry.track.get_or_init(|| track)
        });
        if index == 0 && self.viewpoints.is_some() && entry.setup.accepts_rig() {
            let setup = CameraSetup { is_controller_driven: true, ..entry.setup.clone() };
            return Ok(self.build_camera_view(&setup, &self.resolve_track(&setup), self.get_image_size(&setup)));
        }
        Ok(self.build_camera_view(&entry.setup, track, self.get_image_size(&entry.setup)))
    }

    /// Returns [`World::view`] with the size of its image.
    pub fn active_camera_view(&self) -> CameraView<'_> {
        let (View { camera, instances, lights, settings }, size) =
            (self.view(), self.get_image_size(&self.camera_setup));
        CameraView {
            camera,
            size,
            instances: instances.into(),
            lights: lights.into(),
            settings: Cow::Borrowed(settings),
        }
    }

    /// The image width and height in pixels of one of the world's cameras, or with `None` of the active one.
    pub fn image_size(&self, camera: Option<CameraId>) -> Result<[u32; 2], EditError> {
        let index = camera.map(|camera| self.entities.find_camera_index(camera)).transpose()?;
        Ok(self.get_image_size(index.map_or(&self.camera_setup, |index| &self.entities.cameras[index].setup)))
    }

    /// Translates a view's `camera` to the coordinates of the objects' transforms. The two differ for a bare model, and
    /// for a scene that is far from the origin.
    pub fn to_object_space(&self, camera: Camera) -> Camera {
        Camera { position: (camera.position.as_dvec3() + self.entities.render_list.origin).as_vec3(), ..camera }
    }

    /// Returns the view through a camera that is not part of the world. Unless the camera is fitted to the scene,
    /// resolving it takes constant time.
    pub fn view_from(&self, desc: &CameraDesc) -> Result<CameraView<'_>, EditError> {
        self.check_references(&desc.parent)?;
        let setup = self.entities.resolve_camera(desc, &self.scene.contents)?;
        let size = desc.size.unwrap_or(self.image_size);
        let mut view =
            self.build_camera_view(&setup, &CameraTrack::new(&setup, &self.scene.contents, size, false), size);
        let shadow_softness = resolve_shadow_softness(&self.scene, size);
        if desc.size.is_some() && shadow_softness != view.settings.shadow_softness {
            view.settings.to_mut().shadow_softness = shadow_softness;
        }
        Ok(view)
    }

    fn resolve_track(&self, setup: &CameraSetup) -> CameraTrack {
        CameraTrack::new(setup, &self.scene.contents, self.get_image_size(setup), false)
    }

    fn build_camera_view(&self, setup: &CameraSetup, track: &CameraTrack, size: [u32; 2]) -> CameraView<'_> {
        let viewport @ (camera, _) = (self.sample_camera(setup, track).0, size);
        let Presentation { lights, settings, studio_rig, studio_rotation, .. } = &self.presentation;
        let (mut lights, mut settings) = (Cow::Borrowed(&lights[..]), Cow::Borrowed(settings));
        if let (Some(rig), None) = (studio_rig, studio_rotation) {
            rig.update_lights(camera.rotation, &self.model_lights, lights.to_mut(), settings.to_mut());
        }
        CameraView { camera, size, instances: self.collect_instances(setup, viewport), lights, settings }
    }

    /// Returns the instances that the camera of `setup` draws.
    fn collect_instances(&self, setup: &CameraSetup, viewport: Viewport) -> Cow<'_, [Instance]> {
        let hidden_owner = setup.is_controller_driven.then(|| self.find_first_person_owner()).flatten();
        let shadow_viewport = setup.frames_whole_scene().then_some(viewport);
        let mut instances = if self.has_same_instances(hidden_owner, shadow_viewport) {
            if self.presentation.particle_renderer.is_none() {
                return Cow::Borrowed(self.get_view_instances());
            }
            Cow::Borrowed(&self.get_view_instances()[..self.get_persistent_end()])
        } else if hidden_owner.is_some() || self.presentation.ground_shadow.is_some() && shadow_viewport.is_some() {
            Cow::Owned(self.copy_instances(hidden_owner, shadow_viewport))
        } else {
            let cache = &self.presentation.shared_instances;
            // Built outside the lock, because the ground shadow uses rayon.
            Cow::Borrowed(
                &cache.get().unwrap_or_else(|| {
                    let instances = self.copy_instances(None, None);
                    cache.get_or_init(|| instances)
                })[..],
            )
        };
        if let Some(renderer) = &self.presentation.particle_renderer {
            let mut particles = Vec::new();
            renderer.append_instances(
                self.state(),
                self.get_step_fraction(),
                viewport,
                &mut Default::default(),
                &mut particles,
            );
            if !particles.is_empty() {
                instances.to_mut().append(&mut particles);
            }
        }
        if self.presentation.line_instance_count > 0 {
            let list = &self.entities.render_list.instances;
            instances.to_mut().extend_from_slice(&list[list.len() - self.presentation.line_instance_count..]);
        }
        instances
    }

    /// Whether the active camera hides `hidden_owner`, and fades the ground shadow for `shadow_viewport`.
    fn has_same_instances(&self, hidden_owner: Option<ObjectId>, shadow_viewport: Option<Viewport>) -> bool {
        hidden_owner == self.entities.render_list.hidden_owner
            && (self.presentation.ground_shadow.is_none() || shadow_viewport == self.get_shadow_viewport())
    }

    /// Copies the persistent instances, with only `hidden_owner` hidden and the ground shadow faded for
    /// `shadow_viewport`.
    fn copy_instances(&self, hidden_owner: Option<ObjectId>, shadow_viewport: Option<Viewport>) -> Vec<Instance> {
        let (list, presentation) = (&self.entities.render_list, &self.presentation);
        let mut instances = list.instances[..self.get_persistent_end()].to_vec();
        let toggled_owner = list.hidden_owner.xor(hidden_owner);
        if let Some(owner) = toggled_owner {
            self.entities.write_owner_visibility(owner, hidden_owner.is_none(), &mut instances);
        }
        if let Some(shadow) = &presentation.ground_shadow {
            let rebuilt = presentation.is_edited.then(|| self.build_ground_shadow()).flatten();
            let mut shadow = rebuilt.unwrap_or_else(|| shadow.clone());
            if toggled_owner.is_some() {
                shadow.update_occlusion(&instances);
            }
            shadow.update_instance(&mut instances[self.get_persistent_end() - 1], shadow_viewport);
        }
        instances
    }
}
