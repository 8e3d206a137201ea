//! Parametric shapes and their tessellation.

use std::f64::consts::TAU;

use alberti_core::archive::Archive;
use alberti_core::math::{Vec2, Vec3, vec2, vec3, vec4};

use crate::{Mesh, MeshData, MeshError};

/// The segments per revolution at full detail. The deviation from a true circle is 0.12% of the radius.
const SEGMENTS: u32 = 64;

/// The segments per revolution of each level of detail (LOD). Half of each is a multiple of 4, for the tube of a torus.
const LOD_SEGMENTS: [u32; 4] = [32, 24, 16, 8];

/// The length of the normal at the apex of a cone: negligible in interpolation, but long enough that [`Mesh::new`] does
/// not normalize it.
const APEX_NORMAL_LENGTH: f32 = 1e-3;

/// A parametric shape, centered on the origin with its axis along +Y. Dimensions are positive, in meters.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum Shape {
    /// A box. Each face maps the whole texture.
    Box {
        /// The extent along X, Y and Z.
        size: Vec3,
    },
    /// A UV sphere.
    Sphere {
        /// The distance from the center to the surface.
        radius: f32,
    },
    /// The points within `radius` of a segment along Y.
    Capsule {
        /// The distance from the segment to the surface.
        radius: f32,
        /// The length of the segment, excluding the hemispherical caps. It may be zero.
        length: f32,
    },
    /// A cylinder with flat caps.
    Cylinder {
        /// The distance from the axis to the side.
        radius: f32,
        /// The distance between the caps.
        length: f32,
    },
    /// A cone with its apex at the top, centered at half its height.
    Cone {
        /// The radius of the base.
        radius: f32,
        /// The distance from the base to the apex.
        length: f32,
    },
    /// A rectangle that faces +Y. It is the only shape that is not a closed surface.
    Plane {
        /// The extent along X and Z.
        size: Vec2,
    },
    /// A torus in the XZ plane.
    Torus {
        /// The major radius, from the origin to the center of the tube.
        radius: f32,
        /// The minor radius, from the center of the tube to its surface.
        tube_radius: f32,
    },
}

impl Shape {
    /// Tessellates the shape, with normals and texture coordinates. Triangles wind counterclockwise from outside.
    /// Duplicated vertices on a seam have identical positions, so the mesh is watertight.
    pub fn mesh_data(&self) -> MeshData {
        self.tessellate(SEGMENTS)
    }

    /// Tessellates the shape into a render-ready mesh. A sphere, capsule or torus also gets levels of detail (LODs),
    /// which are used while their screen-space error is within a fifth of a pixel.
    pub fn mesh(&self) -> Result<Mesh, MeshError> {
        let mut mesh = Mesh::new(&self.mesh_data())?;
        for segments in LOD_SEGMENTS {
            if let Some(error) = self.compute_lod_error(segments) {
                mesh.lods.push((error, Mesh::new(&self.tessellate(segments))?));
            }
        }
        Ok(mesh)
    }

    /// The geometric error of the LOD with `segments`, in meters, or `None` for a shape without LODs.
    ///
    /// LOD vertices lie on the true surface, so an LOD never hides a thin band around it. Cylinders and cones, from
    /// which such bands are modeled, have no LODs.
    fn compute_lod_error(&self, segments: u32) -> Option<f32> {
        let sagitta = |radius: f32, segments: u32| radius * (1.0 - libm::cos(TAU / f64::from(2 * segments))) as f32;
        match *self {
            Self::Sphere { radius } | Self::Capsule { radius, .. } => Some(2.0 * sagitta(radius, segments)),
            Self::Torus { radius, tube_radius } => {
                Some(sagitta(radius + tube_radius, segments) + sagitta(tube_radius, segments / 2))
            }
            _ => None,
        }
    }

    fn tessellate(&self, segments: u32) -> MeshData {
        let mut mesh = MeshData::default();
        match *self {
            Self::Box { size } => add_box(&mut mesh, size / 2.0),
            Self::Plane { size } => add_face(&mut mesh, Vec3::Y, Vec3::NEG_Z, vec3(size.x, 0.0, size.y) / 2.0),
            Self::Sphere { radius } => add_revolved(&mut mesh, &build_capsule_profile(radius, 0.0, segments), segments),
            Self::Capsule { radius, length } => {
                add_revolved(&mut mesh, &build_capsule_profile(radius, length, segments), segments)
            }
            Self::Cylinder { radius, length } => add_truncated_cone(&mut mesh, radius, radius, length, segments),
            Self::Cone { radius, length } => add_truncated_cone(&mut mesh, 0.0, radius, length, segments),
            Self::Torus { radius, tube_radius } => {
                // The tube is smaller than the ring, so it needs fewer segments.
                let (steps, inner_edge) = (segments / 2, segments * 3 / 8);
                let profile = sample_arc(vec2(radius, 0.0), tube_radius, inner_edge..=inner_edge + steps, steps);
                add_revolved(&mut mesh, &profile.collect::<Vec<_>>(), segments);
            }
        }
        mesh
    }
}

fn add_box(mesh: &mut MeshData, half_size: Vec3) {
    for side in [Vec3::Z, Vec3::X, Vec3::NEG_Z, Vec3::NEG_X] {
        add_face(mesh, side, Vec3::Y, half_size);
    }
    add_face(mesh, Vec3::Y, Vec3::NEG_Z, half_size);
    add_face(mesh, Vec3::NEG_Y, Vec3::Z, half_size);
}

/// Adds the face of a box that faces along the axis `normal`, with the top of its texture toward `up`.
fn add_face(mesh: &mut MeshData, normal: Vec3, up: Vec3, half_size: Vec3) {
    let (first_vertex, right) = (mesh.positions.len() as u32, up.cross(normal));
    for uv in [Vec2::ZERO, Vec2::Y, Vec2::ONE, Vec2::X] {
        mesh.positions.push((normal + right * (2.0 * uv.x - 1.0) + up * (1.0 - 2.0 * uv.y)) * half_size);
        mesh.normals.push(normal);
        mesh.uvs[0].push(uv);
    }
    mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|index| first_vertex + index));
}

/// A point on the profile of a surface of revolution about Y. X is the distance from the axis, and Y is the height.
#[derive(Clone, Copy)]
struct ProfilePoint {
    position: Vec2,
    normal: Vec2,
}

/// The sine and cosine of `step / steps` of a revolution. They are exact at multiples of 90°, so that seams and poles
/// close.
fn compute_sin_cos(step: u32, steps: u32) -> Vec2 {
    let quarter = steps / 4;
    let (sine, cosine) = libm::sincos(TAU * f64::from(step % quarter) / f64::from(steps));
    (0..step / quarter % 4).fold(vec2(sine as f32, cosine as f32), |point, _| vec2(point.y, -point.x))
}

/// Samples a circular arc. Step 0 is at the top, and later steps descend the outer side.
fn sample_arc(
    center: Vec2,
    radius: f32,
    range: impl Iterator<Item = u32>,
    steps: u32,
) -> impl Iterator<Item = ProfilePoint> {
    range
        .map(move |step| compute_sin_cos(step, steps))
        .map(move |normal| ProfilePoint { position: center + normal * radius, normal })
}

fn build_capsule_profile(radius: f32, length: f32, segments: u32) -> Vec<ProfilePoint> {
    let (top, equator) = (vec2(0.0, length / 2.0), segments / 4);
    let upper = sample_arc(top, radius, 0..=equator, segments);
    let mut profile: Vec<_> = upper.chain(sample_arc(-top, radius, equator..=2 * equator, segments)).collect();
    profile.dedup_by_key(|point| point.position);
    profile
}

/// Adds a cylinder or a cone, with its caps.
fn add_truncated_cone(mesh: &mut MeshData, top_radius: f32, bottom_radius: f32, length: f32, segments: u32) {
    let (top, bottom) = (vec2(top_radius, length / 2.0), vec2(bottom_radius, -length / 2.0));
    let normal = (bottom - top).perp().normalize_or(Vec2::X);
    // The normal at an apex is undefined. With a near-zero one, each triangle is shaded only by its base normals, like
    // a true cone. Any other choice shows facets.
    let top_normal = if top_radius == 0.0 { normal * APEX_NORMAL_LENGTH } else { normal };
    add_revolved(
        mesh,
        &[ProfilePoint { position: top, normal: top_normal }, ProfilePoint { position: bottom, normal }],
        segments,
    );

    for (profile, normal) in [([top.with_x(0.0), top], Vec2::Y), ([bottom, bottom.with_x(0.0)], Vec2::NEG_Y)] {
        if profile[0] != profile[1] {
            let first_vertex = mesh.positions.len();
            add_revolved(mesh, &profile.map(|position| ProfilePoint { position, normal }), segments);
            // A cap uses a planar projection of the texture.
            mesh.tangents[first_vertex..].fill(Vec3::X.extend(1.0));
            for (uv, position) in mesh.uvs[0][first_vertex..].iter_mut().zip(&mesh.positions[first_vertex..]) {
                *uv = 0.5 + vec2(position.x, position.z * normal.y) / (2.0 * bottom_radius);
            }
        }
    }
}

/// Revolves `profile`, which is ordered downward along the outside, about Y. U wraps around once with 0.5 toward +Z,
/// and V is proportional to the arc length along the profile.
fn add_revolved(mesh: &mut MeshData, profile: &[ProfilePoint], segments: u32) {
    let step_length = |row: usize| profile[row].position.distance(profile[row.saturating_sub(1)].position);
    let total_length = (0..profile.len()).map(step_length).sum::<f32>().max(f32::MIN_POSITIVE);
    let (first_vertex, mut arc_length) = (mesh.positions.len() as u32, 0.0);
    for (row, point) in profile.iter().enumerate() {
        arc_length += step_length(row);
        for column in 0..=segments {
            let outward = -compute_sin_cos(column, segments);
            // Adding zero converts -0 to +0, so that the vertices at a pole are bit-identical.
            let revolve = |planar: Vec2| vec3(outward.x * planar.x, planar.y, outward.y * planar.x) + 0.0;
            mesh.positions.push(revolve(point.position));
            mesh.normals.push(revolve(point.normal));
            mesh.tangents.push(vec4(outward.y, 0.0, -outward.x, 1.0));
            mesh.uvs[0].push(vec2(column as f32 / segments as f32, arc_length / total_length));
        }
    }
    for (row, [upper_point, lower_point]) in (0..).zip(profile.array_windows()) {
        for column in 0..segments {
            let upper = first_vertex + row * (segments + 1) + column;
            let lower = upper + segments + 1;
            if lower_point.position.x != 0.0 {
                mesh.indices.extend([upper, lower, lower + 1]);
            }
            if upper_point.position.x != 0.0 {
                mesh.indices.extend([upper, lower + 1, upper + 1]);
            }
        }
    }
}
