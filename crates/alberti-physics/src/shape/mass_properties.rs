//! Volume, center of mass and inertia tensor of compounds and closed meshes.

use alberti_core::archive::Archive;
use alberti_core::math::{Affine3, DMat3, DVec3, Mat3, Vec3};

/// The volume and inertia of a shape at unit density.
#[derive(Clone, Copy, Debug, Archive)]
pub struct MassProperties {
    /// Volume in m³.
    pub volume: f32,
    /// Inertia tensor about the center of mass, divided by the density, in m⁵.
    pub inertia: Mat3,
}

/// Volume integrals about the origin. They are `f64` because the shift to the center of mass cancels most digits.
struct MassAccumulator {
    volume: f64,
    first_moment: DVec3,
    inertia: DMat3,
}

/// Returns the inertia tensor about the origin of a unit mass at `p`: `|p|² I − p pᵀ`.
fn point_inertia(p: DVec3) -> DMat3 {
    DMat3::IDENTITY * p.length_squared() - DMat3::from_cols(p * p.x, p * p.y, p * p.z)
}

impl MassAccumulator {
    const ZERO: Self = Self { volume: 0.0, first_moment: DVec3::ZERO, inertia: DMat3::ZERO };

    /// Adds a part whose `inertia` is about the origin.
    fn add(self, volume: f64, center: DVec3, inertia: DMat3) -> Self {
        Self {
            volume: self.volume + volume,
            first_moment: self.first_moment + center * volume,
            inertia: self.inertia + inertia,
        }
    }

    /// Shifts the inertia to the center of mass by the parallel axis theorem. Also returns that center.
    fn finish(self) -> (MassProperties, Vec3) {
        let center = self.first_moment / self.volume;
        let inertia = (self.inertia - point_inertia(center) * self.volume).as_mat3();
        (MassProperties { volume: self.volume as f32, inertia }, center.as_vec3())
    }
}

impl MassProperties {
    /// Combines transformed child shapes. Also returns their common center of mass.
    pub fn from_children<'a>(children: impl Iterator<Item = (Self, &'a Affine3)>) -> (Self, Vec3) {
        let add_child = |sum: MassAccumulator, (child, transform): (Self, &Affine3)| {
            let (volume, center) = (f64::from(child.volume), transform.translation.as_dvec3());
            let rotated_inertia = (transform.matrix3 * child.inertia * transform.matrix3.transpose()).as_dmat3();
            sum.add(volume, center, rotated_inertia + point_inertia(center) * volume)
        };
        children.fold(MassAccumulator::ZERO, add_child).finish()
    }

    /// Integrates over the interior of a closed mesh, as a sum of the signed tetrahedra that the triangles form with
    /// the origin. Also returns the center of mass.
    pub fn from_closed_mesh(triangles: impl Iterator<Item = [Vec3; 3]>) -> (Self, Vec3) {
        let add_tetrahedron = |sum: MassAccumulator, vertices: [Vec3; 3]| {
            let [a, b, c] = vertices.map(|vertex| vertex.as_dvec3());
            let (volume, vertex_sum) = (a.dot(b.cross(c)) / 6.0, a + b + c);
            sum.add(
                volume,
                vertex_sum / 4.0,
                (point_inertia(a) + point_inertia(b) + point_inertia(c) + point_inertia(vertex_sum)) * (volume / 20.0),
            )
        };
        triangles.fold(MassAccumulator::ZERO, add_tetrahedron).finish()
    }
}
