//! Debug drawing of joints: their anchors, the links to their bodies, their axes and their springs.

use crate::math::{Color, Vec3};
use crate::output::debug_draw::{DebugDraw, ImmediateDebugDraw};
use crate::physics::{JointKind, Simulation};

const ANCHOR_COLOR: Color = Color::rgb(255, 70, 255);
const LINK_COLOR: Color = Color::rgb(255, 170, 255);
const AXIS_COLOR: Color = Color::rgb(0, 230, 255);
const SPRING_COLOR: Color = Color::rgb(255, 235, 60);
/// The extent of an axis on each side of its anchors, when it is parallel to the image plane.
const AXIS_EXTENT_PIXELS: f32 = 28.0;
/// The radius of a spring's helix, and of the ring that distinguishes a hinge from a slider.
const RADIUS_PIXELS: f32 = 8.0;
const SPRING_TURN_COUNT: u32 = 8;
const SEGMENTS_PER_TURN: u32 = 12;

pub fn draw_joints(draw: &mut ImmediateDebugDraw, simulation: &Simulation) {
    for (id, kind, anchors @ [first, second]) in simulation.joints() {
        for (body, anchor) in simulation.joint_bodies(id).into_iter().flatten().zip(anchors) {
            if let Some(body) = body {
                draw.draw_line(simulation[body].center().into(), anchor.into(), 1.5, LINK_COLOR);
            }
        }
        let pixel_size = draw.compute_pixel_size(first).max(draw.compute_pixel_size(second)).max(0.0);
        let radius = RADIUS_PIXELS * pixel_size;
        if let Some(axis) = simulation.joint_axis(id) {
            // A slider's anchors separate along the axis, and the line covers both.
            let extent = axis * (AXIS_EXTENT_PIXELS * pixel_size).copysign((second - first).dot(axis));
            draw.draw_line((first - extent).into(), (second + extent).into(), 2.0, AXIS_COLOR);
            if matches!(kind, JointKind::Hinge { .. }) {
                draw_helix(draw, [first; 2], axis, radius, 1, AXIS_COLOR);
            }
        }
        match kind {
            // Without stiffness, a spring is a rope, a rod or a damper.
            JointKind::Spring { stiffness: 0.0, .. } => draw.draw_line(first.into(), second.into(), 2.0, SPRING_COLOR),
            JointKind::Spring { .. } => draw_helix(
                draw,
                anchors,
                (second - first).normalize_or(Vec3::Y),
                radius,
                SPRING_TURN_COUNT,
                SPRING_COLOR,
            ),
            _ => {}
        }
        anchors.into_iter().for_each(|anchor| draw.draw_point(anchor.into(), 7.0, ANCHOR_COLOR));
    }
}

/// Draws a helix about the unit vector `axis`, from `start` to `end`. `radius` is in meters.
fn draw_helix(
    draw: &mut impl DebugDraw,
    [start, end]: [Vec3; 2],
    axis: Vec3,
    radius: f32,
    turn_count: u32,
    color: Color,
) {
    let ((tangent, bitangent), segment_count) = (axis.any_orthonormal_pair(), turn_count * SEGMENTS_PER_TURN);
    let compute_vertex = |index: u32| {
        let (sine, cosine) = libm::sincosf(std::f32::consts::TAU * index as f32 / SEGMENTS_PER_TURN as f32);
        (start.lerp(end, index as f32 / segment_count as f32) + (tangent * cosine + bitangent * sine) * radius).into()
    };
    (0..segment_count).for_each(|index| draw.draw_line(compute_vertex(index), compute_vertex(index + 1), 1.5, color));
}
