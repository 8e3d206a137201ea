//! A world's active camera, and the poses of its cameras at the current time.

use super::CameraTrack;
use crate::math::Vec3;
use crate::physics::BodyKind;
use crate::render::Camera;
use crate::scene::camera_axes::compute_yaw_rotation;
use crate::scene::transform::decompose_rigid;
use crate::scene::{CameraRigKind, CameraSetup, SceneContents};
use crate::world::controllers::Viewpoint;
use crate::world::{Entities, World};

impl World {
    /// Sets the image width and height, in pixels, that an auto-framed camera fits the scene into, and that a model's
    /// camera fits its stored view into. A camera with its own `size` keeps that.
    #[doc(alias = "set_image_size")]
    pub fn set_size(&mut self, size: [u32; 2]) {
        if size != self.image_size {
            self.image_size = size;
            self.rebuild_camera_track();
            self.update_camera_dependents();
        }
    }

    /// Overrides the scene's camera, or restores it with `None`. The lights of a bare model rotate with the camera.
    pub fn set_camera(&mut self, camera: Option<Camera>) {
        let is_override_toggled = std::mem::replace(&mut self.camera_override, camera).is_some() != camera.is_some();
        if is_override_toggled && self.viewpoints.is_some() {
            self.update_hidden_player();
        }
        self.update_camera_dependents();
    }

    /// Fixes the scene's camera at a time on its path or orbit, independent of the world's time.
    ///
    /// With `None`, the default, the camera follows the world's time, except that it does not orbit a bare model that
    /// plays a clip.
    pub fn set_camera_time(&mut self, seconds: Option<f64>) {
        self.camera_time = seconds.filter(|seconds| seconds.is_finite());
        self.update_camera_dependents();
    }

    /// Rotates the scene's camera about the vertical axis through its target, counterclockwise seen from above. After
    /// the first call, a bare model's camera no longer orbits with time, and an auto-framed camera keeps a constant
    /// distance at which the scene fits at every angle.
    pub fn set_turntable_angle(&mut self, radians: f32) {
        if self.turntable_angle.replace(if radians.is_finite() { radians } else { 0.0 }).is_none() {
            self.rebuild_camera_track();
        }
        self.update_camera_dependents();
    }

    /// The cameras stored in the objects' models, in their current poses: in the order of
    /// [`Scene::objects`](crate::scene::Scene::objects), and then of [`Model::cameras`](crate::model::Model::cameras).
    pub fn model_cameras(&self) -> &[Camera] {
        &self.model_cameras
    }

    /// The current world-space look-at point of the scene's camera.
    pub fn camera_target(&self) -> Vec3 {
        self.sample_scene_camera().1
    }

    /// The world-space unit direction in which the player aims, or `None` unless the view is through its first-person
    /// camera. Projectiles start at the camera in this direction, which includes the velocity that they inherit from
    /// a dynamic body.
    pub fn aim_direction(&self) -> Option<Vec3> {
        let state = &self.entities.state;
        let player = &state.players[state.find_camera_player()?];
        let uses_player_camera = self.camera_setup.is_controller_driven && self.camera_override.is_none();
        (uses_player_camera && player.has_camera_rig(CameraRigKind::FirstPerson)).then_some(())?;
        let forward = self.sample_active_camera().rotation * Vec3::NEG_Z;
        let body = player.body.and_then(|id| self.simulation().get(id)).filter(|body| body.kind() == BodyKind::Dynamic);
        let velocity =
            player.launcher.as_ref().zip(body).map(|(launcher, body)| forward * launcher.speed + body.velocity());
        Some(velocity.and_then(Vec3::try_normalize).unwrap_or(forward))
    }

    /// Makes `setup` the active camera.
    pub(crate) fn activate_camera_setup(&mut self, setup: &CameraSetup) {
        if self.camera_setup == *setup {
            return;
        }
        self.camera_setup.clone_from(setup);
        self.camera_track = self.build_camera_track(setup);
        let hidden_owner = self.entities.render_list.hidden_owner;
        self.update_hidden_player();
        self.fit_lighting_to_camera();
        if self.entities.render_list.hidden_owner == hidden_owner {
            self.update_camera_dependents();
        } else {
            self.update_presentation(true);
        }
    }

    /// Returns the camera of [`World::view`].
    pub(super) fn sample_active_camera(&self) -> Camera {
        self.camera_override.unwrap_or_else(|| self.sample_scene_camera().0)
    }

    /// Returns the scene's camera and its look-at point at the current time.
    fn sample_scene_camera(&self) -> (Camera, Vec3) {
        let (camera, target) = self.sample_camera(&self.camera_setup, &self.camera_track);
        let Some(angle) = self.turntable_angle else { return (camera, target) };
        let turntable = compute_yaw_rotation(self.camera_setup.up, angle);
        let position = target + turntable * (camera.position - target);
        (Camera { position, rotation: turntable * camera.rotation, ..camera }, target)
    }

    /// Returns a camera and its look-at point at the current time. `track` is built from `setup`.
    pub(super) fn sample_camera(&self, setup: &CameraSetup, track: &CameraTrack) -> (Camera, Vec3) {
        let is_orbit_paused = setup.is_orbiting() && !self.entities.render_list.animated_objects.is_empty();
        let time = self.camera_time.unwrap_or(if is_orbit_paused { 0.0 } else { self.time() });
        let (mut camera, mut target) =
            apply_parent(track.sample(time, &self.model_cameras), setup, &self.entities, &self.scene.contents);
        if let Some([previous, current]) = self.viewpoints.filter(|_| setup.is_controller_driven) {
            let Viewpoint { pose, target_distance } = previous.lerp(current, self.get_step_fraction());
            (camera.position, camera.rotation) = (pose.position, pose.rotation);
            target = pose.point(Vec3::NEG_Z * target_distance);
        }
        (camera, target)
    }

    /// The image width and height of a camera, in pixels.
    pub(super) fn get_image_size(&self, setup: &CameraSetup) -> [u32; 2] {
        let is_overridden = self.scene.size_override.is_some();
        setup.size.filter(|_| !is_overridden).unwrap_or(self.image_size)
    }

    fn build_camera_track(&self, setup: &CameraSetup) -> CameraTrack {
        CameraTrack::new(setup, &self.scene.contents, self.get_image_size(setup), self.turntable_angle.is_some())
    }

    /// Resolves the active camera again, and the others on their next use.
    pub(in crate::world) fn rebuild_camera_track(&mut self) {
        self.camera_track = self.build_camera_track(&self.camera_setup);
        self.entities.cameras.iter_mut().for_each(|camera| _ = camera.track.take());
    }

    /// Stores the controller's viewpoint as the one before (`index` 0) or after (`index` 1) the last step. If the
    /// player has been removed, its camera keeps its last pose.
    pub(in crate::world) fn store_viewpoint(&mut self, index: usize) {
        if let Some(viewpoints) = &mut self.viewpoints {
            viewpoints[index] = self.entities.state.compute_viewpoint().unwrap_or(viewpoints[1]);
        }
    }
}

/// Transforms a camera and its look-at point from the space of the parent of `setup`, if it has one, to world space.
/// The parent's scale applies to the position, but not to the projection.
pub(super) fn apply_parent(
    (mut camera, target): (Camera, Vec3),
    setup: &CameraSetup,
    entities: &Entities,
    contents: &SceneContents,
) -> (Camera, Vec3) {
    let Some(parent) = setup.parent.filter(|&parent| entities.graph.get(parent).is_some()) else {
        return (camera, target);
    };
    let (world_from_parent, _) = entities.compute_display_transform(parent.index);
    let [position, world_target] =
        [camera.position, target].map(|point| world_from_parent.transform_point3(point.as_dvec3()));
    camera.position = position.as_vec3();
    camera.rotation = decompose_rigid(&world_from_parent).1.rotation * camera.rotation;
    if setup.placement.look_at().is_some() {
        // A non-uniform scale changes the direction to the target.
        let direction = (world_target - position).as_vec3();
        camera.rotation *= Camera::look_rotation(camera.rotation.conjugate() * direction);
    }
    if setup.far.is_none() {
        let subject = contents.framing_subject();
        camera.far += camera.position.distance(subject.center()) + subject.radius();
    }
    (camera, camera.position + camera.rotation * Vec3::NEG_Z * position.distance(world_target) as f32)
}
