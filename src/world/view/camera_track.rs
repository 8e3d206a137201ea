//! Resolves a scene's camera description for an image size, and samples the result over time.

use std::f64::consts::TAU;

use super::framing::{compute_calibrated_slopes, fit_orbit_distance, fit_orbit_height, fit_orthographic};
use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{DVec3, Quat, Vec2, Vec3};
use crate::render::{Camera, Lens};
use crate::scene::SceneContents;
use crate::scene::camera::{CameraKeyframe, CameraPlacement, CameraSetup, ORBIT_PERIOD_SECONDS, ProjectionSetup};
use crate::scene::camera_axes::compute_yaw_rotation;
use crate::scene::framing::{CameraFit, FRAMING_FOV, FramingSubject, compute_frustum_slopes};

/// The default vertical field of view of a camera with an explicit position, in radians.
const DEFAULT_FOV: f32 = 60_f32.to_radians();
/// The maximum ratio of the default near distance to the far distance.
const MAX_NEAR_FAR_RATIO: f32 = 1e-3;
/// The minimum zoom that fits the stored width of a model's camera. It keeps an orthographic height finite.
const MIN_FIT_ZOOM: f32 = 1e-6;
/// The maximum field of view after zooming, in radians. Closer to π, the tangent of half of it can change sign.
const MAX_ZOOMED_FOV: f32 = 179.999_f32.to_radians();

/// A camera as a function of time.
#[derive(Clone, Debug, Archive)]
pub(crate) struct CameraTrack {
    /// The lens, and the pose from which an orbit starts.
    initial_camera: Camera,
    motion: CameraMotion,
    zoom: f32,
    up: UpAxis,
}

#[derive(Clone, Debug, Archive)]
enum CameraMotion {
    Static {
        target: Vec3,
    },
    Path(Vec<CameraKeyframe>),
    Orbit(Orbit),
    /// Follows a model's camera. The look-at point is as far from the camera as the subject's `center`.
    ModelCamera {
        index: usize,
        center: Vec3,
        /// Whether the lens follows the model's camera, because no option overrides it.
        follows_lens: bool,
        /// Whether the near and the far distance follow the model's camera.
        follows_clip_planes: [bool; 2],
    },
}

/// An orbit that starts tightly framed, then dollies out to where the subject fits at every angle.
#[derive(Clone, Copy, Debug, Archive)]
struct Orbit {
    initial_fit: CameraFit,
    /// The total increase of the distance, or of the height of an orthographic view, in meters.
    dolly_distance: f32,
    /// The orbit angle over which the dolly eases out after the start and back in before the end, in radians.
    easing_angle: f32,
}

impl CameraTrack {
    /// Resolves the unspecified values of `setup` for an image of `image_size` pixels. If `is_turntable` is set, an
    /// auto-framed camera is static, at a distance where `contents` fits at every angle.
    pub fn new(setup: &CameraSetup, contents: &SceneContents, image_size: [u32; 2], is_turntable: bool) -> Self {
        let (subject, image_size) = (contents.framing_subject(), image_size.map(|side| side.max(1)));
        let builder = TrackBuilder { setup, subject, image_size };
        let mut track = builder.build_track(&contents.flattened.cameras, is_turntable);
        track.zoom *= builder.fit_model_camera_width(&track.motion, contents).unwrap_or(1.0);
        track
    }

    /// Returns the camera and its look-at point at `time` in seconds. `model_cameras` must be posed for that time.
    pub fn sample(&self, time: f64, model_cameras: &[Camera]) -> (Camera, Vec3) {
        let (camera, target) = match self.motion {
            CameraMotion::Static { target } => (self.initial_camera, target),
            CameraMotion::Path(ref keyframes) => {
                let keyframe = interpolate_keyframes(keyframes, time);
                let position = keyframe.position.as_vec3();
                (
                    Camera { position, rotation: keyframe.rotation(self.up), ..self.initial_camera },
                    keyframe.look_at.as_vec3(),
                )
            }
            CameraMotion::Orbit(orbit) => {
                let revolutions = time / ORBIT_PERIOD_SECONDS;
                let angle = ((revolutions - revolutions.round()) * TAU) as f32;
                let camera = Camera {
                    rotation: compute_yaw_rotation(self.up, angle) * self.initial_camera.rotation,
                    ..self.initial_camera
                };
                let remaining = 1.0 - (angle.abs() / orbit.easing_angle).min(1.0);
                (orbit.apply_dolly(camera, 1.0 - remaining * remaining), orbit.initial_fit.target)
            }
            CameraMotion::ModelCamera { index, center, follows_lens, follows_clip_planes } => {
                let Camera { position, rotation, lens, near, far, .. } =
                    *model_cameras.get(index).unwrap_or(&self.initial_camera);
                let target = position + rotation * Vec3::NEG_Z * position.distance(center);
                let initial = self.initial_camera;
                let lens = if follows_lens { lens } else { initial.lens };
                let near = if follows_clip_planes[0] { near } else { initial.near };
                let far = if follows_clip_planes[1] { far } else { initial.far };
                // An animated clip plane may cross one that an option overrides.
                let (near, far) = if near < far { (near, far) } else { (initial.near, initial.far) };
                (Camera { position, rotation, lens, near, far, ..initial }, target)
            }
        };
        (Camera { lens: apply_zoom(camera.lens, self.zoom), ..camera }, target)
    }
}

impl Orbit {
    /// Positions `camera` on the orbit, with `fraction` in [0, 1] of the dolly applied.
    fn apply_dolly(self, camera: Camera, fraction: f32) -> Camera {
        let (distance, lens) = match camera.lens {
            Lens::Perspective { .. } => (self.initial_fit.distance + self.dolly_distance * fraction, camera.lens),
            Lens::Orthographic { height } => {
                (self.initial_fit.distance, Lens::Orthographic { height: height + self.dolly_distance * fraction })
            }
        };
        Camera { position: CameraFit { distance, ..self.initial_fit }.camera_position(camera.rotation), lens, ..camera }
    }
}

fn apply_zoom(lens: Lens, zoom: f32) -> Lens {
    match lens {
        // The round trip through `tan` and `atan` would change the low bits of `fov`.
        _ if zoom == 1.0 => lens,
        Lens::Perspective { fov } => {
            Lens::Perspective { fov: (2.0 * libm::atanf(libm::tanf(0.5 * fov) / zoom)).min(MAX_ZOOMED_FOV) }
        }
        Lens::Orthographic { height } => Lens::Orthographic { height: height / zoom },
    }
}

/// Interpolates linearly, and clamps to the first and last keyframes.
fn interpolate_keyframes(keyframes: &[CameraKeyframe], time: f64) -> CameraKeyframe {
    let next_index = keyframes.partition_point(|keyframe| keyframe.time <= time);
    let previous = keyframes[next_index.saturating_sub(1)];
    let Some(next) = keyframes.get(next_index).filter(|_| next_index > 0) else { return previous };
    let fraction = (time - previous.time) / (next.time - previous.time);
    CameraKeyframe {
        time,
        position: previous.position.lerp(next.position, fraction),
        look_at: previous.look_at.lerp(next.look_at, fraction),
    }
}

/// The inputs from which a camera's unspecified values are derived.
struct TrackBuilder<'a> {
    setup: &'a CameraSetup,
    subject: FramingSubject<'a>,
    /// Width and height in pixels, both at least 1.
    image_size: [u32; 2],
}

impl TrackBuilder<'_> {
    fn build_track(&self, model_cameras: &[Camera], is_turntable: bool) -> CameraTrack {
        let (mut camera, motion) = match self.setup.placement {
            _ if self.setup.is_controller_driven => {
                let look_at = self.subject.center().as_dvec3();
                let overhead = CameraKeyframe { time: 0.0, position: look_at + DVec3::Y, look_at };
                (self.build_keyframe_camera(overhead), CameraMotion::Static { target: self.subject.center() })
            }
            CameraPlacement::Path(ref keyframes) => {
                let motion = match keyframes[..] {
                    [keyframe] => CameraMotion::Static { target: keyframe.look_at.as_vec3() },
                    _ => CameraMotion::Path(keyframes.clone()),
                };
                (self.build_keyframe_camera(keyframes[0]), motion)
            }
            CameraPlacement::Pose { position, rotation } => {
                let position = position.as_vec3();
                let target = position + rotation * Vec3::NEG_Z * self.subject.compute_target_distance(position);
                (self.build_posed_camera(position, rotation, target), CameraMotion::Static { target })
            }
            CameraPlacement::AutoFramed { rotation, look_at, orbits } => {
                // Rotating about any point other than the center would move the subject sideways in the image.
                let look_at = look_at.or(is_turntable.then(|| self.subject.center()));
                let (camera, fit) = self.fit_camera(rotation, look_at);
                let fit_orbit = || self.fit_orbit(&camera, fit);
                match (is_turntable, orbits) {
                    (true, _) => (fit_orbit().apply_dolly(camera, 1.0), CameraMotion::Static { target: fit.target }),
                    (false, true) => (camera, CameraMotion::Orbit(fit_orbit())),
                    (false, false) => (camera, CameraMotion::Static { target: fit.target }),
                }
            }
            CameraPlacement::ModelCamera(index) => {
                let lens = match self.setup.projection {
                    ProjectionSetup::Perspective { fov: Some(fov) } => Lens::Perspective { fov },
                    _ => model_cameras[index].lens,
                };
                (
                    Camera { lens, ..model_cameras[index] },
                    CameraMotion::ModelCamera {
                        index,
                        center: self.subject.center(),
                        follows_lens: !matches!(
                            self.setup.projection,
                            ProjectionSetup::Perspective { fov: Some(_) } | ProjectionSetup::Calibrated(..)
                        ),
                        follows_clip_planes: [self.setup.near.is_none(), self.setup.far.is_none()],
                    },
                )
            }
        };
        if let ProjectionSetup::Calibrated(intrinsics, size) = self.setup.projection {
            camera = camera.with_intrinsics(intrinsics, size.unwrap_or(self.image_size));
        }
        let default_far = match (camera.lens, &motion) {
            (_, CameraMotion::ModelCamera { .. }) if self.setup.near.is_none_or(|near| near < camera.far) => camera.far,
            (Lens::Perspective { .. }, _) => f32::INFINITY,
            (Lens::Orthographic { .. }, _) => {
                self.setup.near.unwrap_or(0.0).max(0.0) + 4.0 * self.compute_max_depth(camera.position)
            }
        };
        let keeps_near =
            matches!(motion, CameraMotion::ModelCamera { .. }) && self.setup.far.is_none_or(|far| far > camera.near);
        camera.far = self.setup.far.unwrap_or(default_far);
        camera.near = self.setup.near.unwrap_or(if keeps_near {
            camera.near
        } else {
            camera.near.min(camera.far * MAX_NEAR_FAR_RATIO)
        });
        CameraTrack { initial_camera: camera, motion, zoom: self.setup.zoom, up: self.setup.up }
    }

    /// Returns the zoom, at most 1, at which the image contains the stored width of a model's camera. Returns `None` if
    /// the camera stores no width, or if an option overrides its projection.
    fn fit_model_camera_width(&self, motion: &CameraMotion, contents: &SceneContents) -> Option<f32> {
        let (&CameraMotion::ModelCamera { index, .. }, ProjectionSetup::Perspective { fov: None }) =
            (motion, self.setup.projection)
        else {
            return None;
        };
        let camera = contents.flattened.node_cameras.get(index)?;
        Some((self.aspect_ratio() / camera.aspect_ratio?).clamp(MIN_FIT_ZOOM, 1.0))
    }

    /// Builds the camera for an explicit position and look-at point.
    fn build_keyframe_camera(&self, keyframe: CameraKeyframe) -> Camera {
        self.build_posed_camera(
            keyframe.position.as_vec3(),
            keyframe.rotation(self.setup.up),
            keyframe.look_at.as_vec3(),
        )
    }

    /// Builds the camera for an explicit pose. `target` is on its view axis.
    fn build_posed_camera(&self, position: Vec3, rotation: Quat, target: Vec3) -> Camera {
        let lens = match self.setup.projection {
            ProjectionSetup::Perspective { fov } => Lens::Perspective { fov: fov.unwrap_or(DEFAULT_FOV) },
            ProjectionSetup::Calibrated(..) => Lens::Perspective { fov: DEFAULT_FOV },
            ProjectionSetup::Orthographic { height } => {
                let fit_height = || fit_orthographic(self.subject, rotation, self.aspect_ratio(), Some(target)).1;
                Lens::Orthographic { height: height.unwrap_or_else(fit_height) }
            }
        };
        // 1 cm, or 1% of the radius of a subject smaller than 1 m.
        let near = (self.subject.radius() * 0.01).min(0.01);
        Camera { position, rotation, lens, near, ..Camera::default() }
    }

    /// Builds the camera that frames the whole subject with `rotation`.
    fn fit_camera(&self, rotation: Quat, look_at: Option<Vec3>) -> (Camera, CameraFit) {
        let (fit, lens) = match self.setup.projection {
            ProjectionSetup::Orthographic { height } => {
                let (fit, fitted_height) = fit_orthographic(self.subject, rotation, self.aspect_ratio(), look_at);
                (fit, Lens::Orthographic { height: height.unwrap_or(fitted_height) })
            }
            _ => (
                self.subject.fit_perspective(rotation, self.frustum_slopes(), look_at),
                Lens::Perspective { fov: self.framing_fov() },
            ),
        };
        (fit.to_camera(rotation, lens), fit)
    }

    /// Builds the orbit that starts at a `camera` from [`Self::fit_camera`].
    fn fit_orbit(&self, camera: &Camera, initial_fit: CameraFit) -> Orbit {
        // The distance or height that a vertex requires is sinusoidal in the orbit angle. `max_rate` bounds its
        // derivative, in meters per radian.
        let radius = self.subject.radius() + (initial_fit.target - self.subject.center()).abs().element_sum();
        let (initial, required, max_rate) = match (camera.lens, self.setup.projection) {
            (Lens::Orthographic { height }, ProjectionSetup::Orthographic { height: Some(_) }) => {
                (height, height, radius)
            }
            (Lens::Orthographic { height }, _) => {
                let required = fit_orbit_height(
                    self.subject,
                    camera.rotation,
                    self.aspect_ratio(),
                    initial_fit.target,
                    self.setup.up,
                );
                (height, required, 2.2 * radius / self.aspect_ratio().min(1.0))
            }
            (Lens::Perspective { .. }, _) => {
                let slopes = self.frustum_slopes();
                let required =
                    fit_orbit_distance(self.subject, camera.rotation, slopes, initial_fit.target, self.setup.up);
                (initial_fit.distance, required, radius * (1.0 + slopes.min_element().recip()))
            }
        };
        let dolly_distance = (required - initial).max(0.0);
        Orbit { initial_fit, dolly_distance, easing_angle: (dolly_distance / max_rate).max(f32::EPSILON) }
    }

    /// The vertical field of view of an auto-framed perspective camera, in radians.
    fn framing_fov(&self) -> f32 {
        if let ProjectionSetup::Perspective { fov: Some(fov) } = self.setup.projection { fov } else { FRAMING_FOV }
    }

    /// The [`compute_frustum_slopes`] of an auto-framed perspective camera.
    fn frustum_slopes(&self) -> Vec2 {
        match self.setup.projection {
            ProjectionSetup::Calibrated(intrinsics, size) => {
                compute_calibrated_slopes(intrinsics, size.unwrap_or(self.image_size))
            }
            _ => compute_frustum_slopes(self.framing_fov(), self.aspect_ratio()),
        }
    }

    /// Computes an upper bound of the distance to any point of the subject, from `initial_position` or from the path.
    fn compute_max_depth(&self, initial_position: Vec3) -> f32 {
        let keyframes =
            if let CameraPlacement::Path(keyframes) = &self.setup.placement { keyframes.as_slice() } else { &[] };
        let positions = keyframes.iter().map(|keyframe| keyframe.position).chain([initial_position.as_dvec3()]);
        positions.map(|position| position.distance(self.subject.center().as_dvec3())).fold(0.0, f64::max) as f32
            + self.subject.radius()
    }

    fn aspect_ratio(&self) -> f32 {
        self.image_size[0] as f32 / self.image_size[1] as f32
    }
}
