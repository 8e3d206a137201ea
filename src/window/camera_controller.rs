//! An interactive orbit and fly camera controller.

use std::f32::consts::{FRAC_PI_2, PI};

use super::input::FrameInput;
use super::keys::{Key, MouseButton};
use crate::formats::UpAxis;
use crate::math::{Aabb, Quat, Vec2, Vec3, vec2, vec3};
use crate::render::{Camera, Lens};
use crate::scene::camera_axes::{compute_orbit_angles, compute_orbit_rotation};

/// The rotation for a drag of one viewport height, in radians.
const DRAG_RADIANS_PER_HEIGHT: f32 = PI;
/// The rotation rate for the arrow keys, in radians per second.
const KEY_TURN_RATE: f32 = 1.5;
/// The factor by which one wheel notch scales the distance to the pivot.
const ZOOM_PER_NOTCH: f32 = 0.85;
/// The minimum and maximum pivot distance, as multiples of the initial distance.
const ZOOM_LIMITS: (f32, f32) = (1e-4, 1e4);
/// The flight speed multiplier while Shift is held.
const SPRINT_FACTOR: f32 = 4.0;
/// The maximum frame time applied to motion, in seconds, so that a stalled frame does not make the camera jump.
const MAX_FRAME_SECONDS: f32 = 0.25;

/// Orbits, pans, zooms and flies a camera, without roll.
///
/// | Input | Motion |
/// | --- | --- |
/// | left drag | orbit the pivot; while flying, look around |
/// | right or middle drag, Shift and left drag | pan |
/// | wheel | zoom |
/// | W, A, S, D; Q, E | fly; down and up; Shift is faster |
/// | arrow keys | look around |
#[derive(Clone, Debug)]
pub struct CameraController {
    initial_camera: Camera,
    /// The initial distance from the camera to the pivot, in meters.
    initial_distance: f32,
    /// Half the diagonal of the scene's AABB, in meters.
    scene_radius: f32,
    position: Vec3,
    up: UpAxis,
    /// Rotation about the up axis in radians, positive to the left.
    yaw: f32,
    /// Elevation of the view direction above the horizon, in radians.
    pitch: f32,
    /// The view height at the pivot, relative to its initial value.
    zoom: f32,
}

impl CameraController {
    /// Creates a controller at the pose of `camera`. The pivot is on the view axis, at the distance of `target`. The
    /// scene's `bounds` determine the flight speed.
    pub fn new(camera: Camera, target: Vec3, bounds: Aabb) -> Self {
        let length_or_one = |length: f32| if length.is_normal() { length } else { 1.0 };
        Self {
            initial_camera: camera,
            initial_distance: length_or_one(camera.position.distance(target)),
            scene_radius: length_or_one(bounds.half_size().length()),
            position: camera.position,
            up: UpAxis::Y,
            yaw: 0.0,
            pitch: 0.0,
            zoom: 1.0,
        }
        .with_up_axis(UpAxis::Y)
    }

    /// Returns a new controller for a world whose up axis is `up`, which is +Y by default.
    pub fn with_up_axis(self, up: UpAxis) -> Self {
        let [yaw, elevation] = compute_orbit_angles(up, self.initial_camera.rotation);
        Self { up, yaw, pitch: -elevation, ..self }
    }

    /// Whether `input` contains anything that [`CameraController::apply_input`] responds to.
    pub fn has_camera_input(input: &FrameInput) -> bool {
        input.drag.is_some()
            || input.scroll != 0.0
            || get_flight_direction(input) != Vec3::ZERO
            || get_key_rotation(input) != Vec2::ZERO
    }

    /// Moves the camera by one frame's `input`. `height` is the viewport height in pixels.
    pub fn apply_input(&mut self, input: &FrameInput, height: u32) {
        let delta_seconds = input.delta_seconds.min(MAX_FRAME_SECONDS);
        let is_shift_held = input.is_held(Key::LeftShift) || input.is_held(Key::RightShift);
        if let Some((button, pixels)) = input.drag {
            let delta = pixels / height as f32;
            match button {
                MouseButton::Left if get_flight_direction(input) != Vec3::ZERO => {
                    self.rotate_view(delta * DRAG_RADIANS_PER_HEIGHT)
                }
                MouseButton::Left if !is_shift_held => self.orbit(delta * DRAG_RADIANS_PER_HEIGHT),
                _ => self.pan(delta),
            }
        }
        self.rotate_view(get_key_rotation(input) * KEY_TURN_RATE * delta_seconds);
        self.zoom_by(libm::powf(ZOOM_PER_NOTCH, input.scroll));
        self.fly(get_flight_direction(input) * delta_seconds * if is_shift_held { SPRINT_FACTOR } else { 1.0 });
    }

    /// The camera with the current pose and zoom.
    pub fn camera(&self) -> Camera {
        let camera = Camera { position: self.position, rotation: self.rotation(), ..self.initial_camera };
        match camera.lens {
            Lens::Orthographic { height } => {
                Camera { lens: Lens::Orthographic { height: height * self.zoom }, ..camera }
            }
            // The clip range widens with the zoom, so that the pivot stays inside it.
            Lens::Perspective { .. } => {
                Camera { near: camera.near * self.zoom.min(1.0), far: camera.far * self.zoom.max(1.0), ..camera }
            }
        }
    }

    fn rotation(&self) -> Quat {
        compute_orbit_rotation(self.up, [self.yaw, -self.pitch])
    }

    /// The vector from the camera to the pivot. An orthographic camera zooms without moving.
    fn pivot_offset(&self) -> Vec3 {
        let zoom = if matches!(self.initial_camera.lens, Lens::Perspective { .. }) { self.zoom } else { 1.0 };
        self.rotation() * Vec3::NEG_Z * (self.initial_distance * zoom)
    }

    /// Applies `change`, then translates the camera so that the pivot stays fixed.
    fn with_fixed_pivot(&mut self, change: impl FnOnce(&mut Self)) {
        let old_offset = self.pivot_offset();
        change(self);
        self.position += old_offset - self.pivot_offset();
    }

    /// Rotates the camera in place by `angles`, in radians to the right and down.
    fn rotate_view(&mut self, angles: Vec2) {
        self.yaw -= angles.x;
        self.pitch = (self.pitch - angles.y).clamp(-FRAC_PI_2, FRAC_PI_2);
    }

    fn orbit(&mut self, angles: Vec2) {
        self.with_fixed_pivot(|controller| controller.rotate_view(angles));
    }

    fn zoom_by(&mut self, factor: f32) {
        self.with_fixed_pivot(|controller| {
            controller.zoom = (controller.zoom * factor).clamp(ZOOM_LIMITS.0, ZOOM_LIMITS.1)
        });
    }

    /// Pans by `delta`, in viewport heights, so that points at the pivot's depth stay under the pointer.
    fn pan(&mut self, delta: Vec2) {
        let initial_view_height = match self.initial_camera.lens {
            Lens::Perspective { fov } => 2.0 * self.initial_distance * libm::tanf(fov / 2.0),
            Lens::Orthographic { height } => height,
        };
        self.position += self.rotation() * vec3(-delta.x, delta.y, 0.0) * (initial_view_height * self.zoom);
    }

    /// Translates the camera. `seconds` is the flight time along camera right, world up and camera back.
    fn fly(&mut self, seconds: Vec3) {
        // Speed is proportional to the pivot distance, for precision up close. The lower bound keeps the time to cross
        // the scene at about one minute.
        let speed = 0.5 * (self.initial_distance * self.zoom).clamp(self.scene_radius / 16.0, self.scene_radius * 2.0);
        let up = if self.up == UpAxis::Z { Vec3::Z } else { Vec3::Y };
        self.position += (self.rotation() * seconds.with_y(0.0) + up * seconds.y) * speed;
    }
}

/// Returns the unit flight direction (right, up, back) from the keys, or zero.
fn get_flight_direction(input: &FrameInput) -> Vec3 {
    vec3(input.axis(Key::A, Key::D), input.axis(Key::Q, Key::E), input.axis(Key::W, Key::S)).normalize_or_zero()
}

/// Returns the rotation direction (right, down) from the arrow keys.
fn get_key_rotation(input: &FrameInput) -> Vec2 {
    vec2(input.axis(Key::Left, Key::Right), input.axis(Key::Up, Key::Down))
}
