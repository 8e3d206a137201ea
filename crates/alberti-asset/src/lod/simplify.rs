//! Simplifying one group of meshlets, by meshoptimizer's edge collapses with attribute-aware quadrics.
//!
//! Garland and Heckbert, "Surface Simplification Using Quadric Error Metrics", 1997. Hoppe, "New Quadric Metric for
//! Simplifying Meshes with Appearance Attributes", 1999.

use alberti_core::math::{Aabb, Vec2};
use meshoptimizer_rs::{
    Attributes, MeshletSettings, Positions, SimplifyOptions, SimplifySettings, VertexFlags, Workspace, build_meshlets,
    simplify_with_attributes,
};

use super::distance::{SurfacePoint, measure_deviation};
use super::weld::Vertex;
use super::{Cluster, LodBounds};
use crate::{MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES, Mesh};

/// A simplification that keeps more than this fraction of the triangles does not repay its memory.
const MAX_KEPT_FRACTION: f32 = 0.85;
/// The most simplifications of one group. Each locks the outliers of those before it.
const MAX_ATTEMPTS: usize = 4;
/// A sample is an outlier if its distance exceeds this multiple of the simplifier's estimate.
const OUTLIER_RATIO: f32 = 1.5;
/// The least distance of an outlier, as a fraction of the group's extent. It is well above rounding errors.
const MIN_OUTLIER_DISTANCE: f32 = 1e-4;
// The simplifier's error for an attribute is about its change, times its weight, times the width of the changed area.
const NORMAL_WEIGHT: f32 = 0.5;
const TANGENT_WEIGHT: f32 = 0.125;
const COLOR_WEIGHT: f32 = 4.0;
/// The typical width of the area that a collapse changes, in edge lengths. It converts a UV shift into a distance.
const COLLAPSE_WIDTH: f32 = 3.0;
/// The limit of a weighted UV range, above which rounding would dominate the simplifier's `f32` quadrics.
const MAX_WEIGHTED_UV_RANGE: f32 = 32.0;
/// The preference for meshlets with a narrow normal cone over compact ones, in [0, 1].
const CONE_WEIGHT: f32 = 0.25;

/// Returns the bounds and the meshlets of a version of `group` with about half its triangles, or `None` if it cannot
/// be simplified. `flags` has an element for each vertex of `mesh`.
pub fn simplify_group(mesh: &Mesh, flags: &[VertexFlags], group: &[Cluster]) -> Option<(LodBounds, Vec<Cluster>)> {
    let (source_indices, indices) = merge_clusters(mesh, group);
    let vertices: Vec<_> = source_indices.iter().map(|&index| Vertex::read(mesh, index)).collect();
    let mut flags: Vec<_> = source_indices.iter().map(|&index| flags[index as usize]).collect();
    let positions: Vec<_> = vertices.iter().map(|vertex| vertex.position.to_array()).collect();
    let (positions, mut workspace) = (Positions::from_packed(&positions), Workspace::default());

    let aabb = group.iter().map(|cluster| cluster.lod.own.aabb).fold(Aabb::EMPTY, Aabb::union);
    let extent = aabb.size().max_element();
    let uv_metrics = [0, 1].map(|uv_set| UvMetric::new(&vertices, &indices, uv_set, extent));
    let (attributes, weights) = weigh_attributes(mesh, &vertices, &uv_metrics);
    let attributes = Attributes::from_interleaved(&attributes, vertices.len(), weights.len(), weights.len(), 0).ok()?;
    // Open borders are locked because another mesh, such as one with a different material, may continue the surface.
    let options = SimplifyOptions::LOCK_BORDER | SimplifyOptions::PERMISSIVE | SimplifyOptions::ERROR_ABSOLUTE;
    let settings = SimplifySettings { target_index_count: indices.len() / 2, target_error: extent, options };
    let points: Vec<_> = vertices.iter().map(|vertex| to_surface_point(vertex, &uv_metrics, aabb)).collect();
    let input_error = group.iter().map(|cluster| cluster.lod.own.error).fold(0.0, f32::max);

    // The simplifier's estimate is a mean over an area, so it misses thin features, such as a spike or a wire. Their
    // error would apply to the whole group and all its coarser levels, so they are locked for another attempt.
    let (mut error, mut simplified) = (f32::INFINITY, Vec::new());
    for _ in 0..MAX_ATTEMPTS {
        let attempt =
            simplify_with_attributes(&indices, positions, attributes, &weights, Some(&flags), settings, &mut workspace)
                .ok()?;
        if attempt.indices.is_empty() || attempt.indices.len() as f32 > MAX_KEPT_FRACTION * indices.len() as f32 {
            break;
        }
        let outlier_distance = (OUTLIER_RATIO * attempt.error / extent).max(MIN_OUTLIER_DISTANCE);
        let deviation = measure_deviation(&points, &indices, &attempt.indices, outlier_distance);
        // Only the estimate accounts for normals and colors.
        let attempt_error = (input_error + extent * deviation.max_distance).max(attempt.error);
        if attempt_error < error {
            (error, simplified) = (attempt_error, attempt.indices);
        }
        if deviation.outliers.is_empty() {
            break;
        }
        deviation.outliers.iter().for_each(|&vertex| flags[vertex as usize] = VertexFlags::LOCK);
    }
    let bounds = error.is_finite().then_some(LodBounds { error, aabb })?;
    Some((bounds, split_into_clusters(&simplified, positions, &source_indices, bounds)?))
}

/// Converts `vertex` to the space in which distances are measured, whose unit is the longest side of `aabb`.
fn to_surface_point(vertex: &Vertex, uv_metrics: &[UvMetric; 2], aabb: Aabb) -> SurfacePoint {
    let [first_uv, second_uv] = uv_metrics.each_ref().map(|metric| metric.get_offset(vertex) * metric.scale);
    let [x, y, z] = ((vertex.position - aabb.min) / aabb.size().max_element()).to_array();
    SurfacePoint([x, y, z, first_uv.x, first_uv.y, second_uv.x, second_uv.y, 0.0])
}

/// Partitions the triangle list `indices` into meshlets. `source_indices` maps its vertices to those of the full mesh.
fn split_into_clusters(
    indices: &[u32],
    positions: Positions,
    source_indices: &[u32],
    bounds: LodBounds,
) -> Option<Vec<Cluster>> {
    let settings = MeshletSettings { max_vertices: MAX_MESHLET_VERTICES, max_triangles: MAX_MESHLET_TRIANGLES };
    let split = build_meshlets(indices, positions, settings, CONE_WEIGHT, &mut Workspace::default()).ok()?;
    let clusters = split.meshlets.iter().map(|meshlet| {
        let vertices = &split.vertices[meshlet.vertex_offset as usize..][..meshlet.vertex_count as usize];
        let triangles = split.triangles[meshlet.triangle_offset as usize..].as_chunks().0;
        Cluster::new(
            vertices.iter().map(|&vertex| source_indices[vertex as usize]).collect(),
            triangles[..meshlet.triangle_count as usize].iter().map(|&[a, b, c]| [a, b, c, 0]).collect(),
            bounds,
        )
    });
    Some(clusters.collect())
}

/// Returns the distinct vertices of `group`, and its triangle list as indices into them. It omits triangles
/// with coincident vertices: they draw nothing, so their removal must not count as an error.
fn merge_clusters(mesh: &Mesh, group: &[Cluster]) -> (Vec<u32>, Vec<u32>) {
    let mut vertices: Vec<u32> = group.iter().flat_map(|cluster| &cluster.vertices).copied().collect();
    vertices.sort_unstable();
    vertices.dedup();
    let mut indices = Vec::new();
    for cluster in group {
        let find_index = |vertex| vertices.partition_point(|other| other < vertex) as u32;
        let remap: Vec<u32> = cluster.vertices.iter().map(find_index).collect();
        for &[a, b, c, _] in &cluster.triangles {
            let triangle = [a, b, c].map(usize::from);
            let [a, b, c] = triangle.map(|index| &mesh.position_u[cluster.vertices[index] as usize][..3]);
            if a != b && b != c && c != a {
                indices.extend(triangle.map(|index| remap[index]));
            }
        }
    }
    (vertices, indices)
}

/// The conversion of one UV set of a group into distances.
struct UvMetric {
    uv_set: usize,
    origin: Vec2,
    /// The mean distance on the surface per unit of UV, as a fraction of the group's extent.
    scale: f32,
    /// The simplifier's weight. It is zero if the UVs are constant or missing.
    weight: f32,
}

impl UvMetric {
    fn new(vertices: &[Vertex], indices: &[u32], uv_set: usize, extent: f32) -> Self {
        let get_uv = |vertex: &Vertex| Vec2::from(vertex.uvs[uv_set]);
        let (mut length_sum, mut uv_length_sum) = (0.0, 0.0);
        for &[a, b, c] in indices.as_chunks().0 {
            for [from, to] in [[a, b], [b, c], [c, a]].map(|edge| edge.map(|index| &vertices[index as usize])) {
                length_sum += ((to.position - from.position) / extent).length();
                uv_length_sum += get_uv(from).distance(get_uv(to));
            }
        }
        let origin = vertices.first().map_or(Vec2::ZERO, get_uv);
        if !f32::is_normal(uv_length_sum) {
            return Self { uv_set, origin, scale: 0.0, weight: 0.0 };
        }
        let range = vertices.iter().map(|vertex| get_uv(vertex).distance(origin)).fold(0.0, f32::max);
        let weight = (indices.len() as f32 / (COLLAPSE_WIDTH * uv_length_sum)).min(MAX_WEIGHTED_UV_RANGE / range);
        Self { uv_set, origin, scale: length_sum / uv_length_sum, weight }
    }

    fn get_offset(&self, vertex: &Vertex) -> Vec2 {
        Vec2::from(vertex.uvs[self.uv_set]) - self.origin
    }
}

/// Returns the interleaved attributes of `vertices`, and the weight of each component, which is zero if `mesh` lacks it.
fn weigh_attributes(mesh: &Mesh, vertices: &[Vertex], uv_metrics: &[UvMetric; 2]) -> (Vec<f32>, Vec<f32>) {
    let mut attributes = Vec::new();
    for vertex in vertices {
        attributes.extend(vertex.normal.iter().chain(&vertex.tangent[..3]).chain(&vertex.color));
        attributes.extend(uv_metrics.iter().flat_map(|metric| metric.get_offset(vertex).to_array()));
    }
    let get_weight = |is_present: bool, weight: f32| if is_present { weight } else { 0.0 };
    let weights = [
        &[get_weight(mesh.has_normals, NORMAL_WEIGHT); 3][..],
        &[get_weight(!mesh.tangents.is_empty(), TANGENT_WEIGHT); 3],
        &[get_weight(!mesh.colors.is_empty(), COLOR_WEIGHT); 4],
        &[uv_metrics[0].weight; 2],
        &[uv_metrics[1].weight; 2],
    ];
    (attributes, weights.concat())
}
