//! The crosshair of a first-person camera.

use crate::math::{Color, Vec2, Vec3};
use crate::render::{Camera, Frame};
use crate::world::World;

/// The distances from the center at which each arm starts and ends, in pixels.
const ARM_RANGE_PIXELS: [f32; 2] = [5.0, 11.0];
/// The width in pixels and the color of each layer. White with a black outline is visible on any background.
const LAYERS: [(f32, Color); 2] = [(4.0, Color::rgb(0, 0, 0)), (2.0, Color::rgb(255, 255, 255))];

/// Draws a crosshair in the [aim direction](World::aim_direction), or nothing unless the view is in first person.
pub fn draw_crosshair(world: &World, frame: &mut Frame) {
    let Some(direction) = world.aim_direction() else { return };
    // A direction projects like a point at any depth, so the camera's position and near distance do not apply.
    let camera = Camera { position: Vec3::ZERO, near: 0.01, ..world.view().camera };
    let Some(center) = camera.project(direction, frame.size()).map(Vec2::round) else { return };
    for (width, color) in LAYERS {
        frame.circle(center, 0.5 * width + 0.5, color);
        for axis in [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y] {
            let [start, end] = ARM_RANGE_PIXELS.map(|distance| center + axis * distance);
            frame.line(start, end, width, color);
        }
    }
}
