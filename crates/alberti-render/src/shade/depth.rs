//! The depth output: the intersection of each pixel center's view ray with the plane of its triangle.
//!
//! The visibility buffer's depth is interpolated between snapped vertices, which shifts it by up to 1/512 pixel of its
//! slope. Here the plane comes from the mesh. For a triangle with the object-space vertex `a` and normal `n`, and the
//! transform `p ↦ M p + t` to camera space with the cofactor matrix `C`, the plane is
//!
//! ```text
//! (C n)·p = n·(det(M) a + Cᵀ t)
//! ```
//!
//! No vertex is transformed, so the rounding error of a vertex that is kilometers away does not move a plane that is
//! close to the camera. `M` may be singular.

use super::interpolate::{TriangleAttribute, TriangleSource, TriangleVertices};
use super::pixel_binning::BinEntry;
use crate::pass::Tile;
use crate::raster::{INVALID_TRIANGLE_ID, MIXED_TRIANGLE_IDS, VisibilityBuffer};
use crate::tiling::{BLOCK_COUNT, BLOCK_ORIGINS, LANE_COLUMNS, LANE_ROWS};
use crate::view_transform::{LINE_DEPTH_BIAS, floor_to_power_of_two};
use alberti_asset::{Float4, Topology};
use alberti_core::math::{DMat3, DVec3, Mat3, Vec2, Vec3};
use alberti_core::simd::*;

/// The number of blocks whose gathers overlap in time.
const CHUNK_SIZE: usize = 32;
/// Upper bound of the relative rounding error of the rasterized depth, for a triangle of constant depth.
const ROUNDING_TOLERANCE: f32 = 1e-4;
/// With a perspective lens, the largest relative correction of the rasterized depth. It keeps depth positive.
const MAX_RELATIVE_CORRECTION: f32 = 0.5;

/// The buffers that one thread needs to compute depth.
#[derive(Default)]
pub struct DepthSolver {
    slots: [SimdArray<i32>; CHUNK_SIZE],
    vertices: [TriangleVertices; CHUNK_SIZE],
}

/// The constants that transform the planes of an instance to camera space. The first three share an arbitrary scale.
struct PlaneTransform {
    cofactors: Mat3,
    determinant: f32,
    /// `Cᵀ t`.
    translation: Vec3,
    /// Scales one edge, so that the cross product of two edges neither overflows nor underflows.
    edge_scale: f32,
    /// The camera-space z per unit along each object-space axis.
    z_row: Vec3,
}

/// One camera-space plane `normal·p = offset` per lane.
#[derive(Clone, Copy)]
struct TrianglePlanes<S: Simd> {
    normal: Vec3s<S>,
    offset: Floats<S>,
    /// Upper bound of the difference in depth between two points of the triangle.
    depth_range: Floats<S>,
}

impl PlaneTransform {
    fn new(tile: &Tile, instance_index: u32) -> Self {
        let ((instance, view_data), view_transform) = (tile.pass.instance(instance_index), &tile.pass.view_transform);
        let scale = f64::from(view_transform.units_per_meter);
        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = instance.world_from_object.matrix3.as_dmat3() * scale;
        let translation = instance.world_from_object.translation.as_dvec3() - view_transform.camera_position.as_dvec3();
        let cofactors = [y.cross(z), z.cross(x), x.cross(y)];
        let normalization = cofactors.iter().fold(DVec3::ZERO, |max, axis| max.max(axis.abs())).max_element().recip();
        let cofactors = DMat3::from_cols(cofactors[0], cofactors[1], cofactors[2]) * normalization;
        Self {
            cofactors: (view_transform.view_rotation.as_dmat3() * cofactors).as_mat3(),
            determinant: x.dot(cofactors.x_axis) as f32,
            translation: (cofactors.transpose() * translation * scale).as_vec3(),
            edge_scale: floor_to_power_of_two(instance.mesh.bounds().half_size().max_element()).recip(),
            z_row: view_data.camera_from_object.matrix3.row(2),
        }
    }

    #[inline(always)]
    fn compute_planes<S: Simd>(&self, simd: S, vertices: &TriangleVertices, positions: &[Float4]) -> TrianglePlanes<S> {
        let (TriangleAttribute([a, b, c]), _) = vertices.gather(simd, positions);
        let normal = (b * self.edge_scale).cross(c);
        TrianglePlanes {
            normal: normal.transformed(&self.cofactors),
            offset: normal.dot(a * self.determinant + self.translation),
            depth_range: b.dot_uniform(self.z_row).abs() + c.dot_uniform(self.z_row).abs(),
        }
    }
}

impl DepthSolver {
    /// Writes the bits of the depth in meters to `depths`, for the pixels in `entries`, which show the instance at
    /// `instance_index`. `visibility` must have one sample per pixel.
    #[inline(never)]
    pub fn compute_depth<S: Simd>(
        &mut self,
        simd: S,
        tile: &Tile,
        instance_index: u32,
        entries: &[BinEntry],
        visibility: &VisibilityBuffer,
        depths: &mut [SimdArray<i32>; BLOCK_COUNT],
    ) {
        let (mesh, view_transform) = (tile.pass.mesh(instance_index), &tile.pass.view_transform);
        let (transform, source) = (PlaneTransform::new(tile, instance_index), TriangleSource::new(mesh));
        let first_id = tile.pass.instance_setup.first_id(instance_index) as i32;
        let (is_perspective, meters_per_unit) = (view_transform.is_perspective, view_transform.units_per_meter.recip());
        let is_triangles = mesh.topology() == Topology::Triangles;
        let origin = Vec2::new(tile.origin[0] as f32, tile.origin[1] as f32) + 0.5 - view_transform.principal_point;
        let step = Vec2::new(1.0, -1.0) / view_transform.focal_length;
        kernel!(simd, {
            let (nan, mut cached_ids) = (splat_f32(simd, f32::NAN), splat_i32(simd, INVALID_TRIANGLE_ID));
            let mut cached_uniform_id = INVALID_TRIANGLE_ID;
            // Lines and points have no plane, and NaN selects their rasterized depth.
            let mut planes = TrianglePlanes { normal: Vec3s::from_scalar(nan), offset: nan, depth_range: nan };
            for entries in entries.chunks(CHUNK_SIZE) {
                // A block that shows the same triangles as the previous one reuses its planes.
                let (mut gather_mask, mut gather_count) = (0_u32, 0);
                for (index, entry) in entries.iter().enumerate().filter(|_| is_triangles) {
                    let ids = &visibility.layers::<1>(entry.first_block())[0].ids;
                    if entry.id != MIXED_TRIANGLE_IDS && entry.id == cached_uniform_id {
                        continue;
                    }
                    cached_uniform_id = entry.id;
                    let first = splat_i32(simd, ids.0[entry.pixel_mask().trailing_zeros() as usize % LANES]);
                    let ids = mask_from_bits(simd, entry.pixel_mask()).select(ids.load(simd), first);
                    let needs_gather = !ids.simd_eq(cached_ids).all_true();
                    self.slots[gather_count % CHUNK_SIZE].store(ids - first_id);
                    self.vertices[gather_count % CHUNK_SIZE].set_triangles(source, ids - first_id);
                    gather_mask |= u32::from(needs_gather) << index;
                    (cached_ids, gather_count) = (ids, gather_count + usize::from(needs_gather));
                }
                for (vertices, slots) in self.vertices.iter_mut().zip(&self.slots).take(gather_count) {
                    vertices.gather_offsets(source, slots.load(simd));
                }
                let mut next = 0;
                for (index, entry) in entries.iter().enumerate() {
                    if gather_mask >> index & 1 != 0 {
                        planes = transform.compute_planes(simd, &self.vertices[next % CHUNK_SIZE], &mesh.position_u);
                        next += 1;
                    }
                    for block in entry.iter_blocks() {
                        let mut inverse_depth = visibility.layers::<1>(block)[0].inverse_depth.load(simd);
                        if !is_triangles {
                            inverse_depth -= inverse_depth.abs() * LINE_DEPTH_BIAS;
                        }
                        let [left, top] = BLOCK_ORIGINS[block];
                        let x = (to_floats(LANE_COLUMNS.load(simd) + left) + origin.x) * step.x;
                        let y = (to_floats(LANE_ROWS.load(simd) + top) + origin.y) * step.y;
                        let depth = planes.intersect([x, y], inverse_depth, is_perspective) * meters_per_unit;
                        entry.write_pixels(depth.bitcast(), &mut depths[block]);
                    }
                }
            }
        });
    }
}

impl<S: Simd> TrianglePlanes<S> {
    /// Returns the camera-space depth at the image plane points `[x, y]`, whose rasterized inverse depth is
    /// `inverse_depth`. After vertex snapping, a covered pixel's center can lie outside a sliver by many times its
    /// width. Where the intersection is that far from the triangle, the rasterized depth is returned.
    #[inline(always)]
    fn intersect(&self, [x, y]: [Floats<S>; 2], inverse_depth: Floats<S>, is_perspective: bool) -> Floats<S> {
        let Self { normal, offset, mut depth_range } = *self;
        let lateral_term = normal.x * x + normal.y * y;
        let (exact, rasterized) = match is_perspective {
            true => (offset / (lateral_term - normal.z), splat_f32(x.simd, 1.0) / inverse_depth),
            false => ((lateral_term - offset) / normal.z, -inverse_depth),
        };
        if is_perspective {
            depth_range = depth_range.min_deterministic(rasterized * MAX_RELATIVE_CORRECTION);
        }
        let max_correction = depth_range + rasterized.abs() * ROUNDING_TOLERANCE;
        (exact - rasterized).abs().simd_le(max_correction).select(exact, rasterized)
    }
}
