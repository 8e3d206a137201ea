//! A torus as a ring of capsules, which collide in closed form.

use std::f32::consts::{PI, TAU};

use super::collider::Collider;
use super::compound::{CompoundChild, CompoundShape};
use super::convex::ConvexShape;
use super::mass_properties::MassProperties;
use alberti_core::Invalid;
use alberti_core::math::{Affine3, Mat3, Vec3, vec3};

/// The capsule counts to choose from. Multiples of 4 give the ring equal extents along X and Z.
const SEGMENT_COUNTS: [u8; 6] = [12, 16, 20, 24, 28, 32];
/// The deviation of the capsules' axes from the center circle that is aimed for, as a fraction of the tube radius.
const MAX_DEVIATION: f32 = 0.05;

impl Collider {
    /// Creates a torus in the XZ plane. `radius` is the major radius, to the center of the tube. It collides as a ring
    /// of 12 to 32 capsules, within 2% of `radius` of the true surface, and has the exact mass properties of a torus.
    /// Fails if a size is out of range, or `tube_radius` exceeds `radius`.
    pub fn torus(radius: f32, tube_radius: f32) -> Result<Self, Invalid> {
        ConvexShape::Sphere { radius }.check()?;
        Invalid::check(
            tube_radius > 0.0 && tube_radius <= radius,
            "tube_radius",
            format_args!("must be positive and at most `radius` = {radius}, got {tube_radius}"),
        )?;
        // The polygon's vertices are as far outside the circle as the midpoints of its edges are inside.
        let compute_vertex_radius = |count: u8| 2.0 * radius / (1.0 + libm::cosf(PI / f32::from(count)));
        let [.., max_count] = SEGMENT_COUNTS;
        let count = SEGMENT_COUNTS
            .into_iter()
            .find(|&count| compute_vertex_radius(count) - radius <= MAX_DEVIATION * tube_radius)
            .unwrap_or(max_count);
        let (vertex_radius, (half_sin, half_cos)) =
            (compute_vertex_radius(count), libm::sincosf(PI / f32::from(count)));
        let capsule = ConvexShape::Capsule { radius: tube_radius, half_length: vertex_radius * half_sin };
        capsule.check()?;
        let children = (0..count).map(|index| {
            let (sin, cos) = libm::sincosf(TAU * f32::from(index) / f32::from(count));
            let (radial, tangent) = (vec3(cos, 0.0, sin), vec3(-sin, 0.0, cos));
            let axes = Mat3::from_cols(radial, tangent, Vec3::NEG_Y);
            CompoundChild::new(capsule.clone(), Affine3::from_mat3_translation(axes, radial * vertex_radius * half_cos))
        });

        let (major_squared, minor_squared) = (radius * radius, tube_radius * tube_radius);
        let volume = 2.0 * PI * PI * radius * minor_squared;
        let (axial, transverse) = (major_squared + 0.75 * minor_squared, 0.5 * major_squared + 0.625 * minor_squared);
        let inertia = Mat3::from_diagonal(vec3(transverse, axial, transverse) * volume);
        let ring = CompoundShape::approximate_solid(children.collect(), MassProperties { volume, inertia }, Vec3::ZERO);
        Ok(Self::from_compound(ring, Vec3::ZERO))
    }
}
