//! `CameraController`, driven by synthetic input without a window.

use alberti::math::{Aabb, Vec3, vec2, vec3};
use alberti::render::{Camera, Lens};
use alberti::window::{CameraController, FrameInput, Key, MouseButton};

const VIEWPORT_HEIGHT: u32 = 100;

/// Creates a controller for a 90° camera at `position` that looks at the origin. The bounds span ±`position`.
fn create_controller(position: Vec3) -> CameraController {
    let lens = Lens::Perspective { fov: 90_f32.to_radians() };
    let camera = Camera { lens, ..Camera::looking_at(position, Vec3::ZERO) };
    CameraController::new(camera, Vec3::ZERO, Aabb::from_points([position, -position]))
}

fn apply_input(mut controller: CameraController, input: &FrameInput) -> Camera {
    assert!(CameraController::has_camera_input(input));
    controller.apply_input(input, VIEWPORT_HEIGHT);
    controller.camera()
}

fn drag_mouse(button: MouseButton, dx: f32, dy: f32) -> FrameInput {
    FrameInput { drag: Some((button, vec2(dx, dy))), ..FrameInput::default() }
}

fn hold_keys(keys: &[Key]) -> FrameInput {
    FrameInput { held_keys: keys.into(), delta_seconds: 0.1, ..FrameInput::default() }
}

fn scroll_wheel(scroll: f32) -> FrameInput {
    FrameInput { scroll, ..FrameInput::default() }
}

#[track_caller]
fn assert_pose(camera: Camera, expected_position: Vec3, expected_forward: Vec3) {
    let (position, forward) = (camera.position, camera.rotation * Vec3::NEG_Z);
    assert!(position.abs_diff_eq(expected_position, 1e-4 * expected_position.length()), "position is {position}");
    assert!(forward.abs_diff_eq(expected_forward.normalize(), 1e-3), "forward is {forward}");
}

#[test]
fn new_controller_preserves_camera_pose() {
    for position in [vec3(3.0, 2.0, 1.0), vec3(-1.0, -5.0, -2.0), Vec3::Y, Vec3::NEG_Y, Vec3::NEG_Z] {
        let camera = create_controller(position).camera();
        assert_pose(camera, position, -position);
        assert!((camera.rotation * Vec3::X).abs_diff_eq(Camera::look_rotation(-position) * Vec3::X, 1e-4));
    }
}

#[test]
fn unbound_keys_and_click_are_not_camera_input() {
    let input = FrameInput { held_buttons: vec![MouseButton::Left], ..hold_keys(&[Key::P, Key::LeftShift]) };
    assert!(!CameraController::has_camera_input(&input));
}

#[test]
fn mouse_and_keyboard_input_is_scale_invariant() {
    for scale in [1e-3, 1.0, 1e5] {
        let assert_pose_after = |input: FrameInput, position: Vec3, forward| {
            assert_pose(apply_input(create_controller(Vec3::Z * scale), &input), position * scale, forward);
        };
        assert_pose_after(drag_mouse(MouseButton::Left, 50.0, 0.0), Vec3::NEG_X, Vec3::X);
        assert_pose_after(drag_mouse(MouseButton::Left, 0.0, 900.0), Vec3::Y, Vec3::NEG_Y);
        assert_pose_after(drag_mouse(MouseButton::Right, 50.0, 25.0), vec3(-1.0, 0.5, 1.0), Vec3::NEG_Z);
        assert_pose_after(scroll_wheel(2.0), Vec3::Z * 0.85 * 0.85, Vec3::NEG_Z);
        assert_pose_after(hold_keys(&[Key::W]), Vec3::Z * 0.95, Vec3::NEG_Z);
        assert_pose_after(hold_keys(&[Key::D, Key::LeftShift]), vec3(0.2, 0.0, 1.0), Vec3::NEG_Z);
        let ascend_and_yaw =
            FrameInput { held_keys: vec![Key::E], delta_seconds: 0.1, ..drag_mouse(MouseButton::Left, 50.0, 0.0) };
        assert_pose_after(ascend_and_yaw, vec3(0.0, 0.05, 1.0), Vec3::X);
    }
}

#[test]
fn zoom_keeps_pivot_between_clip_planes() {
    let camera = Camera { near: 1.0, far: 10.0, ..Camera::looking_at(Vec3::Z * 5.0, Vec3::ZERO) };
    for scroll in [-1e6, -20.0, 20.0, 1e6] {
        let zoomed = apply_input(CameraController::new(camera, Vec3::ZERO, Aabb::EMPTY), &scroll_wheel(scroll));
        assert!(0.0 < zoomed.near && zoomed.near < zoomed.position.z && zoomed.position.z < zoomed.far, "{zoomed:?}");
    }
}

#[test]
fn zoom_orthographic_scales_lens_height() {
    let camera = Camera { lens: Lens::Orthographic { height: 2.0 }, ..Camera::looking_at(Vec3::Z, Vec3::ZERO) };
    let zoomed = apply_input(CameraController::new(camera, Vec3::ZERO, Aabb::EMPTY), &scroll_wheel(1.0));
    assert_eq!((zoomed.position, zoomed.lens), (Vec3::Z, Lens::Orthographic { height: 1.7 }));
}
