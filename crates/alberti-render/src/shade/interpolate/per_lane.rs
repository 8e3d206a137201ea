//! Interpolation for packets in which each lane has its own triangle, line or point.
//!
//! For a pixel at `(x, y)` on the image plane, the shear `p′ = (p.x − x·w, p.y − y·w)`, with the clip-space `w` of `p`,
//! maps the view ray to the origin of a plane. With the first vertex `a` and the edges `b` and `c` to the other two,
//! the weights of the second and third vertices solve `a′ + β b′ + γ c′ = 0`:
//!
//! ```text
//! A = b′ × c′,    β = (c′ × a′) / A,    γ = (a′ × b′) / A
//!
//! ∂β/∂x =  c′.y · w / A      ∂β/∂y = −c′.x · w / A
//! ∂γ/∂x = −b′.y · w / A      ∂γ/∂y =  b′.x · w / A
//! ```
//!
//! Here `×` is the 2D cross product, and the derivatives use `w` at the intersection. A line uses its closest point,
//! `β = −(a′·b′) / (b′·b′)`.

use super::attribute::TriangleAttribute;
use super::inputs::InterpolationInputs;
use super::vertices::{TriangleSource, TriangleVertices};
use crate::shade::batch::Batch;
use crate::varyings::{BARYCENTRIC_SET, DifferentialPair, Varyings, VectorSource, load_pair};
use alberti_asset::{Float4, Topology};
use alberti_core::simd::*;

/// Bounds of a barycentric weight. After vertex snapping, a covered pixel's center can lie outside its triangle, and
/// outside a sliver by many times its width.
const MIN_WEIGHT: f32 = -1.0;
const MAX_WEIGHT: f32 = 2.0;

/// The intersections of a packet's view rays with their triangles.
#[derive(Clone, Copy, Default)]
pub struct Barycentrics {
    vertices: TriangleVertices,
    /// The weights β and γ of the second and third vertices.
    weights: DifferentialPair,
    /// -1 where a back face is visible, otherwise 1.
    face_sign: SimdArray<f32>,
}

impl Barycentrics {
    #[inline(always)]
    fn weights<S: Simd>(&self, simd: S) -> [Floats<S>; 2] {
        load_pair(simd, &self.weights.value)
    }

    #[inline(always)]
    fn store_tangent<S: Simd>(&self, tangent: Vec3s<S>, handedness: Floats<S>, packet_varyings: &mut Varyings) {
        for (row, values) in packet_varyings.tangent.iter_mut().zip([tangent.x, tangent.y, tangent.z, handedness]) {
            row.store(values * self.face_sign.load(handedness.simd));
        }
    }

    /// Returns the interpolated value and its derivatives per column and per row.
    #[inline(always)]
    fn interpolate_with_derivatives<S: Simd>(&self, simd: S, values: TriangleAttribute<Floats<S>>) -> [Floats<S>; 3] {
        let (dx, dy) = (load_pair(simd, &self.weights.dx), load_pair(simd, &self.weights.dy));
        [values.evaluate(self.weights(simd)), values.evaluate_delta(dx), values.evaluate_delta(dy)]
    }
}

pub fn interpolate<S: Simd>(
    simd: S,
    inputs: &InterpolationInputs,
    batch: &Batch,
    packet_barycentrics: &mut [Barycentrics],
    varyings: &mut [Varyings],
) {
    let InterpolationInputs { mesh, attributes, .. } = *inputs;
    gather_vertex_offsets(simd, inputs, batch, packet_barycentrics);
    compute_barycentrics(simd, inputs, batch, packet_barycentrics, varyings);
    if attributes.uvs[0] {
        interpolate_normals_and_v::<S, true>(simd, inputs, packet_barycentrics, varyings);
    } else if attributes.normal == Some(VectorSource::Vertex) {
        interpolate_normals_and_v::<S, false>(simd, inputs, packet_barycentrics, varyings);
    }
    if attributes.normal.is_some() {
        let varyings = &mut *varyings;
        kernel!(simd, {
            for packet_varyings in varyings {
                Vec3s::load(simd, &packet_varyings.normal).normalized().store(&mut packet_varyings.normal);
            }
        });
    }
    if attributes.uvs[1] {
        interpolate_second_uvs(simd, &mesh.second_uv, packet_barycentrics, varyings);
    }
    if attributes.uvs[BARYCENTRIC_SET] {
        varyings
            .iter_mut()
            .zip(&*packet_barycentrics)
            .for_each(|(packet_varyings, barycentrics)| packet_varyings.uvs[BARYCENTRIC_SET] = barycentrics.weights);
    }
    match attributes.tangent {
        Some((VectorSource::Vertex, _)) => interpolate_tangents(simd, inputs, packet_barycentrics, varyings),
        Some((VectorSource::Face, uv_set)) => {
            compute_face_tangents(simd, inputs, uv_set, packet_barycentrics, varyings)
        }
        None => {}
    }
    if attributes.vertex_color {
        interpolate_vertex_colors(simd, &mesh.colors, packet_barycentrics, varyings);
    }
}

#[inline(never)]
fn gather_vertex_offsets<S: Simd>(
    simd: S,
    inputs: &InterpolationInputs,
    batch: &Batch,
    packet_barycentrics: &mut [Barycentrics],
) {
    let InterpolationInputs { mesh, first_id, .. } = *inputs;
    let source = TriangleSource::new(mesh);
    kernel!(simd, {
        for (packet, barycentrics) in packet_barycentrics.iter_mut().enumerate() {
            barycentrics.vertices.set_triangles(source, batch.get_per_lane_ids(simd, packet) - first_id);
        }
        for (packet, barycentrics) in packet_barycentrics.iter_mut().enumerate() {
            barycentrics.vertices.gather_offsets(source, batch.get_per_lane_ids(simd, packet) - first_id);
        }
    });
}

/// Computes the barycentric weights, and the varyings that need only the positions and u.
#[inline(never)]
fn compute_barycentrics<S: Simd>(
    simd: S,
    inputs: &InterpolationInputs,
    batch: &Batch,
    packet_barycentrics: &mut [Barycentrics],
    varyings: &mut [Varyings],
) {
    let InterpolationInputs {
        mesh, attributes, camera_from_object, winding, origin, step, w_per_z, w_at_camera, ..
    } = *inputs;
    let (positions, is_lines_or_points) = (&mesh.position_u[..], mesh.topology() != Topology::Triangles);
    let two_sided = inputs.two_sided && !is_lines_or_points;
    let is_lit_points = mesh.topology() == Topology::Points && attributes.normal == Some(VectorSource::Vertex);
    kernel!(simd, {
        let (zero, one) = (splat_f32(simd, 0.0), splat_f32(simd, 1.0));
        for (packet, (barycentrics, packet_varyings)) in packet_barycentrics.iter_mut().zip(varyings).enumerate() {
            // Edges are computed before the translation, which would round away the shape of a small triangle.
            let ((TriangleAttribute([a, b, c]), u), matrix) =
                (barycentrics.vertices.gather(simd, positions), &camera_from_object.matrix3);
            let (a, b, c) =
                (a.transformed(matrix) + camera_from_object.translation, b.transformed(matrix), c.transformed(matrix));

            // After a shear that makes the view ray the Z axis, the intersection is a 2D problem.
            let [column, row] = batch.get_per_lane_pixels(simd, packet);
            let (x, y) = ((to_floats(column) + origin.x) * step.x, (to_floats(row) + origin.y) * step.y);
            let w = TriangleAttribute([a.z * w_per_z + w_at_camera, b.z * w_per_z, c.z * w_per_z]);
            let (a_x, a_y) = (a.x - x * w.0[0], a.y - y * w.0[0]);
            let (b_x, b_y, c_x, c_y) = (b.x - x * w.0[1], b.y - y * w.0[1], c.x - x * w.0[2], c.y - y * w.0[2]);
            let area = b_x * c_y - b_y * c_x;
            let (weights, area_recip) = if is_lines_or_points {
                let line_weight = -(a_x * b_x + a_y * b_y) / (b_x * b_x + b_y * b_y);
                ([line_weight.clamp_deterministic(0.0, 1.0), zero], zero)
            } else {
                let area_recip = one / area;
                let b_weight = ((a_y * c_x - a_x * c_y) * area_recip).clamp_deterministic(MIN_WEIGHT, MAX_WEIGHT);
                (
                    [b_weight, ((a_x * b_y - a_y * b_x) * area_recip).clamp_deterministic(MIN_WEIGHT, MAX_WEIGHT)],
                    area_recip,
                )
            };
            if attributes.uvs != [false; 3] {
                let derivative_scale = w.evaluate(weights) * area_recip;
                let (x_scale, y_scale) = (derivative_scale * step.x, derivative_scale * step.y);
                barycentrics.weights.set(0, [weights[0], c_y * x_scale, -c_x * y_scale]);
                barycentrics.weights.set(1, [weights[1], -b_y * x_scale, b_x * y_scale]);
                packet_varyings.uvs[0].set(0, barycentrics.interpolate_with_derivatives(simd, u));
            } else {
                barycentrics.weights.value[0].store(weights[0]);
                barycentrics.weights.value[1].store(weights[1]);
            }

            let face_sign = if two_sided {
                (area * winding).simd_lt(0.0).select(-one, one)
            } else if is_lit_points {
                // A point has no winding, so its normal is flipped to face the camera.
                let (TriangleAttribute([normal, ..]), _) = barycentrics.vertices.gather(simd, &mesh.normal_v);
                let normal = normal.transformed(&inputs.normal_matrix);
                ((normal.x * x + normal.y * y) * w_per_z + normal.z).simd_lt(0.0).select(-one, one)
            } else {
                one
            };
            barycentrics.face_sign.store(face_sign);
            if attributes.position {
                TriangleAttribute([a, b, c]).evaluate(weights).store(&mut packet_varyings.position);
            }
            if attributes.normal == Some(VectorSource::Face) {
                (b.cross(c) * (face_sign * winding)).store(&mut packet_varyings.normal);
            }
        }
    });
}

#[inline(never)]
fn interpolate_normals_and_v<S: Simd, const HAS_V: bool>(
    simd: S,
    inputs: &InterpolationInputs,
    packet_barycentrics: &[Barycentrics],
    varyings: &mut [Varyings],
) {
    let InterpolationInputs { mesh, attributes, normal_matrix, .. } = *inputs;
    let attribute = mesh.attribute_with_v();
    kernel!(simd, {
        for (barycentrics, packet_varyings) in packet_barycentrics.iter().zip(varyings) {
            let (normal, v) = barycentrics.vertices.interpolate(attribute, barycentrics.weights(simd));
            if attributes.normal == Some(VectorSource::Vertex) {
                let normal = Vec3s::from_float4(normal).transformed(&normal_matrix);
                (normal * barycentrics.face_sign.load(simd)).store(&mut packet_varyings.normal);
            }
            if HAS_V {
                packet_varyings.uvs[0].set(1, barycentrics.interpolate_with_derivatives(simd, v));
            }
        }
    });
}

#[inline(never)]
fn interpolate_second_uvs<S: Simd>(
    simd: S,
    attribute: &[Float4],
    packet_barycentrics: &[Barycentrics],
    varyings: &mut [Varyings],
) {
    kernel!(simd, {
        for (barycentrics, packet_varyings) in packet_barycentrics.iter().zip(varyings) {
            let (TriangleAttribute([a, b, c]), _) = barycentrics.vertices.gather(simd, attribute);
            packet_varyings.uvs[1]
                .set(0, barycentrics.interpolate_with_derivatives(simd, TriangleAttribute([a.x, b.x, c.x])));
            packet_varyings.uvs[1]
                .set(1, barycentrics.interpolate_with_derivatives(simd, TriangleAttribute([a.y, b.y, c.y])));
        }
    });
}

#[inline(never)]
fn interpolate_tangents<S: Simd>(
    simd: S,
    inputs: &InterpolationInputs,
    packet_barycentrics: &[Barycentrics],
    varyings: &mut [Varyings],
) {
    let (attribute, matrix, winding) = (&inputs.mesh.tangents[..], inputs.compute_tangent_matrix(), inputs.winding);
    kernel!(simd, {
        for (barycentrics, packet_varyings) in packet_barycentrics.iter().zip(varyings) {
            let (tangent, handedness) = barycentrics.vertices.interpolate(attribute, barycentrics.weights(simd));
            barycentrics.store_tangent(
                Vec3s::from_float4(tangent).transformed(&matrix),
                handedness.0[0] * winding,
                packet_varyings,
            );
        }
    });
}

#[inline(never)]
fn compute_face_tangents<S: Simd>(
    simd: S,
    inputs: &InterpolationInputs,
    uv_set: usize,
    packet_barycentrics: &[Barycentrics],
    varyings: &mut [Varyings],
) {
    let InterpolationInputs { mesh, camera_from_object, winding, .. } = *inputs;
    let uv_attribute = if uv_set == 0 { mesh.attribute_with_v() } else { &mesh.second_uv };
    kernel!(simd, {
        for (barycentrics, packet_varyings) in packet_barycentrics.iter().zip(varyings) {
            let ((TriangleAttribute([_, b, c]), TriangleAttribute(u)), (TriangleAttribute(uv), TriangleAttribute(v))) =
                (barycentrics.vertices.gather(simd, &mesh.position_u), barycentrics.vertices.gather(simd, uv_attribute));
            let (u, v) =
                if uv_set == 0 { ([u[1], u[2]], [v[1], v[2]]) } else { ([uv[1].x, uv[2].x], [uv[1].y, uv[2].y]) };
            let handedness = splat_f32(simd, 1.0).copysign(u[0] * v[1] - u[1] * v[0]);
            let tangent = (b * v[1] - c * v[0]).transformed(&camera_from_object.matrix3) * handedness;
            barycentrics.store_tangent(tangent, handedness * -winding, packet_varyings);
        }
    });
}

#[inline(never)]
fn interpolate_vertex_colors<S: Simd>(
    simd: S,
    attribute: &[Float4],
    packet_barycentrics: &[Barycentrics],
    varyings: &mut [Varyings],
) {
    kernel!(simd, {
        for (barycentrics, packet_varyings) in packet_barycentrics.iter().zip(varyings) {
            let (color, _) = barycentrics.vertices.interpolate(attribute, barycentrics.weights(simd));
            for (row, values) in packet_varyings.vertex_color.iter_mut().zip(&color) {
                row.store(*values);
            }
        }
    });
}
