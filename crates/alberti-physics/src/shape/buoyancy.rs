//! Submerged volume and center of buoyancy of a convex shape. The water surface is y = 0.
//!
//! Polyhedra are clipped and summed as tetrahedra: Erin Catto, "Exact Buoyancy for Polyhedra", Game Programming
//! Gems 6, 2006.

use std::f32::consts::PI;

use super::convex::ConvexShape;
use alberti_core::math::{Affine3, Vec2, Vec3, vec2, vec3};

const COS_30: f32 = 0.866_025_4;
/// Cosines of the 12 multiples of 30 degrees.
const COSINES: [f32; 12] = [1.0, COS_30, 0.5, 0.0, -0.5, -COS_30, -1.0, -COS_30, -0.5, 0.0, 0.5, COS_30];

impl ConvexShape {
    /// Returns the submerged volume and its centroid. The result is exact, except that capsules and cylinders are
    /// tessellated with 12 segments.
    pub fn compute_submerged_volume(&self, water_from_local: &Affine3) -> (f32, Vec3) {
        let (center, bounds) = (water_from_local.translation, self.to_proxy(water_from_local).bounds());
        if bounds.min.y >= 0.0 || bounds.max.y <= 0.0 {
            return (if bounds.max.y <= 0.0 { self.mass_properties().volume } else { 0.0 }, center);
        }
        if let Self::Sphere { radius } = *self {
            // A spherical cap of height h has volume π h² (r − h/3). Its centroid is 3 (2r − h)² / (4 (3r − h)) from
            // the sphere's center.
            let depth = radius - center.y;
            let centroid_offset = 0.75 * (2.0 * radius - depth) * (2.0 * radius - depth) / (3.0 * radius - depth);
            return (PI * depth * depth * (radius - depth / 3.0), center - Vec3::Y * centroid_offset);
        }
        // The tetrahedra share an apex on the water surface, so the cap polygon contributes nothing. Volumes are
        // scaled by 6, and moments by 24.
        let (mut total_volume, mut volume, mut moment) = (0.0, 0.0, Vec3::ZERO);
        self.for_each_triangle(|vertices| {
            let vertices = vertices.map(|vertex| water_from_local.matrix3 * vertex + Vec3::Y * center.y);
            total_volume += vertices[0].dot(vertices[1].cross(vertices[2]));
            let (mut clipped, mut clipped_count) = ([Vec3::ZERO; 4], 0);
            for (start, end) in [0, 1, 2].map(|index| (vertices[index], vertices[(index + 1) % 3])) {
                let intersection =
                    ((start.y < 0.0) != (end.y < 0.0)).then(|| start.lerp(end, start.y / (start.y - end.y)));
                for vertex in (start.y < 0.0).then_some(start).into_iter().chain(intersection) {
                    (clipped[clipped_count], clipped_count) = (vertex, clipped_count + 1);
                }
            }
            for last in 2..clipped_count {
                let tetrahedron_volume = clipped[0].dot(clipped[last - 1].cross(clipped[last]));
                volume += tetrahedron_volume;
                moment += (clipped[0] + clipped[last - 1] + clipped[last]) * tetrahedron_volume;
            }
        });
        match volume > 0.0 && total_volume > 0.0 {
            true => {
                (self.mass_properties().volume * volume / total_volume, center.with_y(0.0) + moment / (4.0 * volume))
            }
            false => (0.0, center),
        }
    }

    /// Tessellates the shape as a closed surface, wound counterclockwise as seen from outside. A sphere gives nothing.
    fn for_each_triangle(&self, mut visit: impl FnMut([Vec3; 3])) {
        // Revolves `profile`, whose (radius, y) points run from bottom to top, about Y through the (x, z) `directions`.
        let mut revolve = |profile: &[Vec2], directions: &[Vec2]| {
            let vertex = |point: Vec2, direction: Vec2| vec3(point.x * direction.x, point.y, point.x * direction.y);
            for (&direction, &next) in directions.iter().zip(directions.iter().cycle().skip(1)) {
                for &[lower, upper] in profile.array_windows() {
                    visit([vertex(lower, direction), vertex(upper, direction), vertex(upper, next)]);
                    visit([vertex(lower, direction), vertex(upper, next), vertex(lower, next)]);
                }
            }
        };
        let circle: [Vec2; 12] = std::array::from_fn(|step| vec2(COSINES[step], COSINES[(step + 9) % 12]));
        let prism_profile = |radius: f32, half_height: f32| {
            [vec2(0.0, -half_height), vec2(radius, -half_height), vec2(radius, half_height), vec2(0.0, half_height)]
        };
        match *self {
            Self::Sphere { .. } => {}
            Self::Box { half_size: Vec3 { x, y, z } } => {
                revolve(&prism_profile(1.0, y), &[vec2(x, z), vec2(-x, z), vec2(-x, -z), vec2(x, -z)]);
            }
            Self::Cylinder { radius, half_length } => revolve(&prism_profile(radius, half_length), &circle),
            Self::Capsule { radius, half_length } => {
                let cap_profile = |steps: [usize; 4], y: f32| steps.map(|step| circle[step] * radius + Vec2::Y * y);
                let profile = [cap_profile([9, 10, 11, 0], -half_length), cap_profile([0, 1, 2, 3], half_length)];
                revolve(profile.as_flattened(), &circle);
            }
            Self::Hull(ref hull) => hull.triangles.iter().copied().for_each(visit),
        }
    }
}
