//! Interpolation for blocks in which every pixel shows the same triangle.
//!
//! Olano and Greer, "Triangle Scan Conversion using 2D Homogeneous Coordinates", 1997. With points as `(x, y, w)`, the
//! first vertex `a`, the edges `b` and `c` to the other two, and the view ray `r = (x, y, 1)`, Cramer's rule gives the
//! weights of the second and third vertices:
//!
//! ```text
//! β = r·(c × a) / r·(b × c),    γ = r·(a × b) / r·(b × c)
//! ```
//!
//! An attribute `f = f₀ + β Δf₁ + γ Δf₂` is therefore a ratio `N / D` of two linear functions of the pixel, and
//! `∂f/∂x = (∂N/∂x − f ∂D/∂x) / D`.

use super::attribute::TriangleAttribute;
use super::inputs::InterpolationInputs;
use crate::lattice::{LATTICE_SPACING, Lattices, Run, UniformBlock};
use crate::raster::INVALID_TRIANGLE_ID;
use crate::shade::batch::Batch;
use crate::tiling::{BLOCK_COUNT, BLOCK_ORIGINS, BLOCK_SIZE, CELL_SIZE, LANE_COLUMNS, LANE_ROWS};
use crate::varyings::{AttributeMask, MAX_PACKETS, Varyings, VectorSource};
use alberti_asset::{Float4, MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES};
use alberti_core::math::{Vec3, Vec4};
use alberti_core::simd::*;

/// A run with fewer blocks gets no lattice, which would cost more than it saves.
const MIN_LATTICE_BLOCKS: u32 = 2;
/// The least distance from a cell with a lattice to the horizon of its triangle's plane, in pixels. It keeps the level of
/// detail within a quarter of a level across a block.
const MIN_HORIZON_DISTANCE: f32 = 42.0;

/// A linear function of a pixel's tile coordinates: the slopes per column and per row, and a constant.
type PlaneEquation = Vec3;

/// The attributes of one triangle as functions of the pixel. Each is its numerator divided by `denominator`.
#[derive(Clone, Copy, Default)]
struct AttributePlanes {
    denominator: PlaneEquation,
    position: [PlaneEquation; 3],
    /// Needs no division, because it is normalized afterward.
    normal: [PlaneEquation; 3],
    /// The unit normal, if it is constant over the triangle.
    flat_normal: Option<Vec3>,
    uvs: [[PlaneEquation; 2]; 3],
    /// Needs no division, because its length is irrelevant.
    tangent: [PlaneEquation; 4],
    vertex_color: [PlaneEquation; 4],
}

/// A direct-mapped cache of plane equations by triangle id, because neighboring blocks show the same triangles.
#[derive(Default)]
pub struct PlaneCache {
    ids: [i32; 32],
    planes: [AttributePlanes; 32],
}

impl PlaneCache {
    pub fn invalidate(&mut self) {
        self.ids.fill(INVALID_TRIANGLE_ID);
    }

    #[inline(always)]
    fn get_or_compute(&mut self, inputs: &InterpolationInputs, id: i32) -> &AttributePlanes {
        let slot = id as usize % self.ids.len();
        if self.ids[slot] != id {
            self.ids[slot] = id;
            self.planes[slot].compute(inputs, id.wrapping_sub(inputs.first_id) as u32 as usize);
        }
        &self.planes[slot]
    }
}

impl AttributePlanes {
    /// Writes the values and derivatives of `uvs[uv_set]`, given the reciprocal of the denominator at each pixel.
    #[inline(always)]
    fn interpolate_uvs<S: Simd>(
        &self,
        uv_set: usize,
        pixel: [Floats<S>; 2],
        denominator_recip: Floats<S>,
        packet_varyings: &mut Varyings,
    ) {
        for (axis, plane) in self.uvs[uv_set].iter().enumerate() {
            let value = evaluate_plane(plane, pixel) * denominator_recip;
            let (dx, dy) = (value * -self.denominator.x + plane.x, value * -self.denominator.y + plane.y);
            packet_varyings.uvs[uv_set].set(axis, [value, dx * denominator_recip, dy * denominator_recip]);
        }
    }

    /// Computes the plane equations of the triangle at index `slot` in the mesh.
    #[inline(never)]
    fn compute(&mut self, inputs: &InterpolationInputs, slot: usize) {
        let InterpolationInputs { mesh, attributes, camera_from_object, .. } = *inputs;
        let first_vertex = slot / MAX_MESHLET_TRIANGLES * MAX_MESHLET_VERTICES;
        let gather_attribute = |attribute: &[Float4]| {
            let get_vertex = |vertex: usize| attribute.get(first_vertex + usize::from(mesh.triangles[slot][vertex]));
            let [a, b, c] = [0, 1, 2].map(|vertex| get_vertex(vertex).map_or(Vec4::ZERO, |&value| value.into()));
            TriangleAttribute::new(a, b, c).0
        };
        let position_u = gather_attribute(&mesh.position_u);
        let [a, b, c] = position_u.map(|value| camera_from_object.matrix3 * value.truncate());
        let a = a + camera_from_object.translation;

        // The three triple products of Cramer's rule, as linear functions of the tile coordinates.
        let to_homogeneous = |point: Vec3, w: f32| point.with_z(point.z * inputs.w_per_z + w);
        let [homogeneous_a, homogeneous_b, homogeneous_c] =
            [to_homogeneous(a, inputs.w_at_camera), to_homogeneous(b, 0.0), to_homogeneous(c, 0.0)];
        let basis = [
            homogeneous_b.cross(homogeneous_c),
            homogeneous_c.cross(homogeneous_a),
            homogeneous_a.cross(homogeneous_b),
        ]
        .map(|image_plane| {
            let slopes = image_plane.truncate() * inputs.step;
            slopes.extend(image_plane.z + slopes.dot(inputs.origin))
        });
        // Scaled so that the denominator is positive where the triangle is visible, and small enough to square.
        let determinant = homogeneous_a.dot(homogeneous_b.cross(homogeneous_c));
        let normalization = basis[0].abs().max_element().recip().copysign(determinant);
        let basis = basis.map(|basis_plane| basis_plane * normalization);
        let plane = |values: [f32; 3]| basis[0] * values[0] + basis[1] * values[1] + basis[2] * values[2];

        self.denominator = basis[0];
        if attributes.position {
            self.position = [0, 1, 2].map(|axis| plane([a[axis], b[axis], c[axis]]));
        }
        let normal_v = gather_attribute(&mesh.normal_v);
        let face_sign = if inputs.two_sided { determinant.signum() * inputs.winding } else { 1.0 };
        if let Some(source) = attributes.normal {
            let normals = match source {
                VectorSource::Vertex => normal_v.map(|value| inputs.normal_matrix * value.truncate()),
                VectorSource::Face => [b.cross(c) * inputs.winding, Vec3::ZERO, Vec3::ZERO],
            };

            self.flat_normal = (normals[1..] == [Vec3::ZERO; 2]).then(|| (normals[0] * face_sign).normalize_or_zero());
            self.normal = [0, 1, 2].map(|axis| plane(normals.map(|normal| normal[axis] * face_sign)));
        }
        let uvs = |uv_set: usize| match uv_set {
            0 => [position_u, normal_v].map(|attribute| attribute.map(|value| value.w)),
            1 => [0, 1].map(|axis| gather_attribute(&mesh.second_uv).map(|value| value[axis])),
            _ => [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        };
        for uv_set in (0..3).filter(|&uv_set| attributes.uvs[uv_set]) {
            self.uvs[uv_set] = uvs(uv_set).map(plane);
        }
        if let Some((source, uv_set)) = attributes.tangent {
            let tangents = match source {
                VectorSource::Vertex => gather_attribute(&mesh.tangents)
                    .map(|value| (inputs.compute_tangent_matrix() * value.truncate()).extend(value.w)),
                VectorSource::Face => {
                    let [u, v] = uvs(uv_set);
                    let handedness = (u[1] * v[2] - u[2] * v[1]).signum();
                    [((b * v[2] - c * v[1]) * handedness).extend(-handedness), Vec4::ZERO, Vec4::ZERO]
                }
            };
            let signs = Vec3::splat(face_sign).extend(face_sign * inputs.winding);
            self.tangent = [0, 1, 2, 3].map(|axis| plane(tangents.map(|tangent| tangent[axis] * signs[axis])));
        }
        if attributes.vertex_color {
            let colors = gather_attribute(&mesh.colors);
            self.vertex_color = [0, 1, 2, 3].map(|channel| plane(colors.map(|value| value[channel])));
        }
    }
}

#[inline(always)]
fn evaluate_plane<S: Simd>(plane: &PlaneEquation, [x, y]: [Floats<S>; 2]) -> Floats<S> {
    x * plane.x + plane.z + y * plane.y
}

/// Returns the tile coordinates of 4×4 pixels that are `spacing` apart, from the top left pixel of `block`.
#[inline(always)]
fn get_pixels<S: Simd>(simd: S, block: usize, spacing: i32) -> [Floats<S>; 2] {
    let [left, top] = BLOCK_ORIGINS[block % BLOCK_COUNT];
    [to_floats(LANE_COLUMNS.load(simd) * spacing + left), to_floats(LANE_ROWS.load(simd) * spacing + top)]
}

/// Selects the runs that get a lattice, and interpolates `attributes` there.
#[inline(never)]
pub fn interpolate_lattices<S: Simd>(
    simd: S,
    (inputs, attributes): (&InterpolationInputs, AttributeMask),
    runs: &[Run],
    plane_cache: &mut PlaneCache,
    lattices: &mut Lattices,
) {
    let varyings = &mut *lattices.varyings;
    (lattices.run_mask, lattices.packet_mask) = kernel!(simd, {
        let (mut run_mask, mut packet_mask) = (0, 0);
        for (run_index, (run, varyings)) in runs.iter().zip(varyings).enumerate() {
            if run.packet_mask.count_ones() < MIN_LATTICE_BLOCKS {
                continue;
            }
            let (planes, block) = (plane_cache.get_or_compute(inputs, run.id), usize::from(run.cell) * LANES);
            let center = BLOCK_ORIGINS[block % BLOCK_COUNT].map(|origin| (origin + CELL_SIZE / 2) as f32);
            let slopes = planes.denominator.truncate();
            if slopes.dot(center.into()) + planes.denominator.z > slopes.abs().element_sum() * MIN_HORIZON_DISTANCE {
                planes.interpolate(attributes, get_pixels(simd, block, LATTICE_SPACING), varyings);
                (run_mask, packet_mask) = (run_mask | 1 << run_index, packet_mask | run.packet_mask);
            }
        }
        (run_mask, packet_mask)
    });
}

/// Interpolates the attributes at each pixel of the uniform blocks of `batch`. Those in the bit mask `lattice_packets`
/// get no derivatives of the first texture coordinates, and those outside `geometry_packets` no position, normal or
/// tangent.
#[inline(never)]
pub fn interpolate<S: Simd>(
    simd: S,
    inputs: &InterpolationInputs,
    (batch, lattice_packets, geometry_packets): (&Batch, u32, u32),
    plane_cache: &mut PlaneCache,
    varyings: &mut [Varyings; MAX_PACKETS],
) {
    let (attributes, blocks) = (inputs.attributes, batch.uniform_blocks());
    let has_other_attributes = attributes.uvs[1] || attributes.vertex_color;
    let general_packets = if has_other_attributes { u32::MAX } else { geometry_packets | !lattice_packets };
    kernel!(simd, {
        for run in batch.runs() {
            let (planes, first_block) = (plane_cache.get_or_compute(inputs, run.id), usize::from(run.cell) * LANES);
            let mut attributes = attributes;
            if attributes.uvs[0] && run.packet_mask & lattice_packets != 0 {
                planes.interpolate_run_uvs(simd, run, blocks, varyings);
                attributes.uvs[0] = false;
            }
            for packet in iter_set_bits(run.packet_mask & general_packets) {
                let block = first_block + blocks[packet % MAX_PACKETS].lane();
                planes.interpolate(attributes, get_pixels(simd, block, 1), &mut varyings[packet % MAX_PACKETS]);
            }
        }
    });
}

impl AttributePlanes {
    /// Writes the values of the first texture coordinates in the blocks of `run`. Each plane is the sum of its value at
    /// a block's origin and of increments that all blocks share.
    #[inline(always)]
    fn interpolate_run_uvs<S: Simd>(
        &self,
        simd: S,
        run: &Run,
        blocks: &[UniformBlock; MAX_PACKETS],
        varyings: &mut [Varyings; MAX_PACKETS],
    ) {
        let (origins, [columns, rows]) =
            (get_pixels(simd, usize::from(run.cell) * LANES, BLOCK_SIZE), get_pixels(simd, 0, 1));
        let (mut starts, mut increments) = ([SimdArray::<f32>::default(); 3], [columns; 3]);
        for (index, plane) in [&self.uvs[0][0], &self.uvs[0][1], &self.denominator].into_iter().enumerate() {
            starts[index].store(evaluate_plane(plane, origins));
            increments[index] = columns * plane.x + rows * plane.y;
        }
        for packet in iter_set_bits(run.packet_mask) {
            let lane = blocks[packet % MAX_PACKETS].lane();
            let denominator_recip = splat_f32(simd, 1.0) / (increments[2] + starts[2].0[lane]);
            for (axis, value) in varyings[packet % MAX_PACKETS].uvs[0].value.iter_mut().enumerate() {
                value.store((increments[axis] + starts[axis].0[lane]) * denominator_recip);
            }
        }
    }

    /// Writes `attributes` at the tile coordinates `pixel`.
    #[inline(always)]
    fn interpolate<S: Simd>(&self, attributes: AttributeMask, pixel: [Floats<S>; 2], packet_varyings: &mut Varyings) {
        let simd = pixel[0].simd;
        let denominator_recip = splat_f32(simd, 1.0) / evaluate_plane(&self.denominator, pixel);
        if attributes.normal.is_some() {
            let [x, y, z] = &self.normal;
            let normal = match self.flat_normal {
                Some(normal) => Vec3s::splat(simd, normal),
                None => Vec3s::new(evaluate_plane(x, pixel), evaluate_plane(y, pixel), evaluate_plane(z, pixel))
                    .normalized(),
            };
            normal.store(&mut packet_varyings.normal);
        }
        if attributes.position {
            for (row, plane) in packet_varyings.position.iter_mut().zip(&self.position) {
                row.store(evaluate_plane(plane, pixel) * denominator_recip);
            }
        }
        if attributes.tangent.is_some() {
            for (row, plane) in packet_varyings.tangent.iter_mut().zip(&self.tangent) {
                row.store(evaluate_plane(plane, pixel));
            }
        }
        if attributes.uvs[0] {
            self.interpolate_uvs(0, pixel, denominator_recip, packet_varyings);
        }
        if attributes.uvs[1] || attributes.uvs[2] {
            self.interpolate_uvs(1, pixel, denominator_recip, packet_varyings);
            self.interpolate_uvs(2, pixel, denominator_recip, packet_varyings);
        }
        if attributes.vertex_color {
            for (row, plane) in packet_varyings.vertex_color.iter_mut().zip(&self.vertex_color) {
                row.store(evaluate_plane(plane, pixel) * denominator_recip);
            }
        }
    }
}
