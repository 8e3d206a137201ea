//! Wireframes of colliders, for debug drawing.

use std::f32::consts::TAU;

use super::collider::{Collider, ColliderGeometry};
use super::convex::ConvexShape;
use alberti_core::math::{Isometry, Vec3, vec3};

const CIRCLE_SEGMENT_COUNT: u8 = 24;
/// The wireframe of a larger mesh would be too dense to read, and slow to draw.
const MAX_WIREFRAME_TRIANGLES: usize = 5000;
/// Half size of the grid that represents a plane, in meters.
const PLANE_GRID_EXTENT: i8 = 10;

impl Collider {
    /// Calls `visit` with the world-space endpoints of each wireframe line, for a body at `pose`. A plane is drawn as
    /// a 1 m grid about its origin, and a mesh of more than 5,000 triangles as its bounding box.
    #[doc(alias = "debug_draw", alias = "wireframe")]
    pub fn for_each_wireframe_line(&self, pose: Isometry, mut visit: impl FnMut(Vec3, Vec3)) {
        let mut draw_line = |start: Vec3, end: Vec3| {
            visit(pose.point(start + self.center_of_mass), pose.point(end + self.center_of_mass))
        };
        self.for_each_convex(|shape, transform| {
            shape.draw_wireframe(&mut |start, end| {
                draw_line(transform.transform_point3(start), transform.transform_point3(end));
            });
        });
        match &self.geometry {
            ColliderGeometry::Mesh(mesh) if mesh.triangles.len() > MAX_WIREFRAME_TRIANGLES => {
                let center = mesh.bounds.center();
                draw_box(mesh.bounds.half_size(), &mut |start, end| draw_line(center + start, center + end));
            }
            ColliderGeometry::Mesh(mesh) => {
                mesh.triangles.iter().for_each(|triangle| draw_polygon(&triangle[..3], &mut draw_line));
            }
            ColliderGeometry::Plane(normal) => {
                let axes = normal.to_plane_transform(&Default::default()).matrix3;
                let mut draw_line = |start: Vec3, end: Vec3| draw_line(axes * start, axes * end);
                let extent = f32::from(PLANE_GRID_EXTENT);
                for offset in (-PLANE_GRID_EXTENT..=PLANE_GRID_EXTENT).map(f32::from) {
                    draw_line(vec3(offset, 0.0, -extent), vec3(offset, 0.0, extent));
                    draw_line(vec3(-extent, 0.0, offset), vec3(extent, 0.0, offset));
                }
            }
            ColliderGeometry::Convex(_) | ColliderGeometry::Compound(_) => {}
        }
    }
}

impl ConvexShape {
    pub(super) fn draw_wireframe(&self, draw_line: &mut dyn FnMut(Vec3, Vec3)) {
        match *self {
            Self::Sphere { radius } => draw_capped_cylinder(radius, 0.0, radius, draw_line),
            Self::Capsule { radius, half_length } => draw_capped_cylinder(radius, half_length, radius, draw_line),
            Self::Cylinder { radius, half_length } => draw_capped_cylinder(radius, half_length, 0.0, draw_line),
            Self::Box { half_size } => draw_box(half_size, draw_line),
            Self::Hull(ref hull) => hull.faces.iter().for_each(|(_, vertices)| draw_polygon(vertices, draw_line)),
        }
    }
}

fn draw_polygon(vertices: &[Vec3], draw_line: &mut dyn FnMut(Vec3, Vec3)) {
    vertices.iter().zip(vertices.iter().cycle().skip(1)).for_each(|(&start, &end)| draw_line(start, end));
}

fn draw_box(half_size: Vec3, draw_line: &mut dyn FnMut(Vec3, Vec3)) {
    let top_face = [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)].map(|(x, z)| half_size * vec3(x, 1.0, z));
    draw_polygon(&top_face, draw_line);
    draw_polygon(&top_face.map(|vertex| -vertex), draw_line);
    top_face.iter().for_each(|&vertex| draw_line(vertex, vertex.with_y(-vertex.y)));
}

/// Draws a cylinder along Y whose caps extend `cap_height` meters beyond its ends.
fn draw_capped_cylinder(radius: f32, half_length: f32, cap_height: f32, draw_line: &mut dyn FnMut(Vec3, Vec3)) {
    let circle: [_; CIRCLE_SEGMENT_COUNT as usize] =
        std::array::from_fn(|index| libm::sincosf(TAU * index as f32 / f32::from(CIRCLE_SEGMENT_COUNT)));
    for sign in [1.0, -1.0] {
        if sign > 0.0 || half_length > 0.0 {
            draw_polygon(&circle.map(|(sin, cos)| vec3(radius * cos, sign * half_length, radius * sin)), draw_line);
        }
        for radial in [Vec3::X, Vec3::Z].map(|axis| axis * sign * radius) {
            let arc = circle.map(|(sin, cos)| radial * cos + Vec3::Y * sign * (half_length + cap_height * sin));
            arc[..=usize::from(CIRCLE_SEGMENT_COUNT / 2)]
                .array_windows()
                .for_each(|&[start, end]| draw_line(start, end));
            draw_line(radial.with_y(half_length), radial.with_y(-half_length));
        }
    }
}
