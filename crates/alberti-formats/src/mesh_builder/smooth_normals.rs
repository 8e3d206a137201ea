//! Vertex normal generation with a crease angle.
//!
//! The triangles around each vertex are merged into clusters, by union-find, across every edge whose dihedral angle is
//! below the crease angle. The normal of a cluster is `normalize(Σ areaᵢ · angleᵢ · nᵢ)` over its face normals `nᵢ`.
//! The area weight keeps a wide face flat beside a narrow fillet. The angle weight (Thürmer and Wüthrich, "Computing
//! Vertex Normals from Polygonal Facets", 1998) makes the result independent of how a quad was triangulated.

use rayon::prelude::*;

use super::faces::{ABSENT, Faces, get_or_absent};
use super::parallel::MIN_TASK_SIZE;
use alberti_core::huge_pages;
use alberti_core::math::Vec3;

/// cos 40°, the default crease angle: a ten-sided cylinder is smooth, while a chamfer and an icosahedron keep hard
/// edges.
const COS_CREASE_ANGLE: f32 = 0.766;
/// cos 20°. Face normals within this angle of one direction have no crease between them.
const COS_HALF_CREASE_ANGLE: f32 = 0.94;
/// cos 80°, the crease angle within a smoothing group, which keeps only edges such as those of a box hard.
const COS_GROUP_CREASE_ANGLE: f32 = 0.174;
/// cos 55°. A triangle whose normal deviates more than this from its cluster's, as at the apex of a cone, keeps its
/// face normal.
const COS_MAX_DEVIATION: f32 = 0.574;
/// About cos 84°: the counterpart of [`COS_MAX_DEVIATION`] within a smoothing group.
const COS_MAX_GROUP_DEVIATION: f32 = 0.1;
/// cos 0.25°. A smaller difference between a vertex normal and a face normal is invisible in shading.
const COS_FLAT_TOLERANCE: f32 = 0.99999;

/// A triangle's face normal, and its weight at each of the three vertices.
#[derive(Clone, Copy)]
pub(super) struct WeightedNormal {
    /// The unit face normal, or zero for a degenerate triangle.
    pub normal: Vec3,
    weights: [f32; 3],
}

impl WeightedNormal {
    #[inline]
    pub fn new([a, b, c]: [Vec3; 3], scale: f32) -> Self {
        let edges = [b - a, c - b, a - c].map(|edge| edge * scale);
        let cross = edges[0].cross(edges[1]);
        let area = cross.length();
        if !area.is_normal() {
            return Self { normal: Vec3::ZERO, weights: [0.0; 3] };
        }
        // The pseudo-angle 1 - cos θ / (|cos θ| + sin θ) is cheaper than θ, and the two parts of a right or a straight
        // angle still sum to the whole. `area` is twice the triangle's area.
        let compute_weight = |dot: f32| area * (1.0 + dot / (dot.abs() + area));
        let dots = [edges[2].dot(edges[0]), edges[0].dot(edges[1]), edges[1].dot(edges[2])];
        Self { normal: cross * area.recip(), weights: dots.map(compute_weight) }
    }
}

pub(super) struct GeneratedNormals {
    pub normals: Vec<Vec3>,
    /// The index into `normals` of each face vertex.
    pub normal_indices: Vec<u32>,
}

/// Generates a normal for every face vertex. Returns `None` if there are no triangles, or if all are flat shaded and
/// `keep_flat_normals` is false.
pub(super) fn generate_normals(
    triangles: &Faces,
    vertex_count: usize,
    compute_face_normal: impl Fn(&[u32; 3]) -> WeightedNormal + Send + Sync,
    keep_flat_normals: bool,
) -> Option<GeneratedNormals> {
    if triangles.count == 0 {
        return None;
    }
    let position_indices = &triangles.positions;
    let (adjacency, face_normals): (_, Vec<_>) = rayon::join(
        || VertexAdjacency::new(position_indices, vertex_count),
        || {
            huge_pages::collect(
                position_indices.as_chunks::<3>().0.par_iter().with_min_len(MIN_TASK_SIZE).map(compute_face_normal),
            )
        },
    );
    // The first normal of a vertex has the same index as the vertex. Additional normals follow all of those.
    let mut normals = huge_pages::zeroed::<Vec3>(vertex_count);
    let task_outputs: Vec<_> = (normals.par_chunks_mut(MIN_TASK_SIZE).enumerate())
        .map(|(chunk_index, normals)| {
            let mut task = SmoothingTask {
                position_indices,
                smoothing_groups: &triangles.smoothing_groups,
                face_normals: &face_normals,
                ..SmoothingTask::default()
            };
            // Separate passes let the CPU overlap the square roots of consecutive vertices.
            let fans = (chunk_index * MIN_TASK_SIZE..).map(|vertex| adjacency.get_fan(vertex));
            normals.iter_mut().zip(fans.clone()).for_each(|(normal, fan)| *normal = task.sum_weighted_normals(fan));
            normals.iter_mut().for_each(|normal| *normal = normalize_precise(*normal));
            normals.iter_mut().zip(fans).for_each(|(normal, fan)| *normal = task.smooth_vertex(fan, *normal));
            (task.is_curved, task.extra_normals, task.remapped_face_vertices)
        })
        .collect();
    drop((adjacency, face_normals));
    if !keep_flat_normals && !task_outputs.iter().any(|&(is_curved, ..)| is_curved) {
        return None;
    }
    let mut normal_indices = huge_pages::collect(position_indices.par_iter().with_min_len(MIN_TASK_SIZE).copied());
    for (_, extra_normals, remapped_face_vertices) in task_outputs {
        for (face_vertex, normal) in remapped_face_vertices {
            normal_indices[face_vertex as usize] = normals.len() as u32 + normal;
        }
        normals.extend(extra_normals);
    }
    Some(GeneratedNormals { normals, normal_indices })
}

/// The face vertices at each vertex, in compressed sparse row (CSR) form, built by counting sort.
struct VertexAdjacency {
    offsets: Vec<u32>,
    face_vertices: Vec<u32>,
}

impl VertexAdjacency {
    fn new(vertices: &[u32], vertex_count: usize) -> Self {
        let mut offsets = vec![0; vertex_count + 1];
        for &vertex in vertices {
            offsets[vertex as usize] += 1;
        }
        for vertex in 0..vertex_count {
            offsets[vertex + 1] += offsets[vertex];
        }
        // Each offset is now the end of its range, and is decremented to the start as the range is filled.
        let mut face_vertices = huge_pages::zeroed(vertices.len());
        for (face_vertex, &vertex) in vertices.iter().enumerate().rev() {
            offsets[vertex as usize] -= 1;
            face_vertices[offsets[vertex as usize] as usize] = face_vertex as u32;
        }
        Self { offsets, face_vertices }
    }

    #[inline]
    fn get_fan(&self, vertex: usize) -> &[u32] {
        &self.face_vertices[self.offsets[vertex] as usize..self.offsets[vertex + 1] as usize]
    }
}

/// One triangle in the fan around the current vertex.
#[derive(Clone, Copy)]
struct FanTriangle {
    face_vertex: u32,
    normal: Vec3,
    weight: f32,
    /// The union-find parent. The root is the first triangle of the cluster.
    parent: usize,
    /// On a root: the weighted sum of the cluster's face normals.
    sum: Vec3,
    /// On a root: the index of the cluster's normal in `extra_normals`, for each of the two windings.
    extra_normal_indices: [Option<u32>; 2],
}

/// The inputs, outputs and scratch buffers for one chunk of vertices.
#[derive(Default)]
struct SmoothingTask<'a> {
    position_indices: &'a [u32],
    smoothing_groups: &'a [u32],
    face_normals: &'a [WeightedNormal],
    is_curved: bool,
    extra_normals: Vec<Vec3>,
    /// The face vertices that do not use their vertex's first normal, each with its index into `extra_normals`.
    remapped_face_vertices: Vec<(u32, u32)>,
    fan_triangles: Vec<FanTriangle>,
    /// One sort key per half-edge at the current vertex. Bits 32 to 63 are the opposite vertex, bit 31 is set if the
    /// half-edge is outgoing, and bits 0 to 30 are the index into `fan_triangles`.
    half_edges: Vec<u64>,
}

impl SmoothingTask<'_> {
    #[inline]
    fn sum_weighted_normals(&self, fan: &[u32]) -> Vec3 {
        let get_weighted_normal = |&face_vertex: &u32| {
            let face = &self.face_normals[face_vertex as usize / 3];
            face.normal * face.weights[face_vertex as usize % 3]
        };
        fan.iter().map(get_weighted_normal).sum()
    }

    /// Returns the first normal of the vertex whose face vertices are `fan`, and records any additional normals. `mean`
    /// is the normal of the whole fan as one cluster.
    fn smooth_vertex(&mut self, fan: &[u32], mean: Vec3) -> Vec3 {
        let cosines = fan.iter().map(|&face_vertex| {
            // A degenerate triangle is never visible, so it counts as parallel to the mean.
            let normal = self.face_normals[face_vertex as usize / 3].normal;
            normal.dot(mean) + f32::from(normal.length_squared() == 0.0)
        });
        let min_cosine = cosines.fold(1.0, |min_cosine, cosine| if cosine < min_cosine { cosine } else { min_cosine });
        let is_one_group = || fan.iter().all(|&face_vertex| self.is_same_smoothing_group(fan[0], face_vertex));
        if (min_cosine >= COS_HALF_CREASE_ANGLE || (min_cosine >= COS_MAX_DEVIATION && self.is_smooth_strip(fan)))
            && (self.smoothing_groups.is_empty() || is_one_group())
        {
            self.is_curved |= min_cosine < COS_FLAT_TOLERANCE;
            return mean;
        }
        self.collect_fan(fan);
        let has_mixed_winding = self.merge_clusters();
        self.assign_normals(has_mixed_winding)
    }

    /// Whether the triangles of a small `fan` form one consistently wound strip, open or closed, without a crease. This
    /// is the common case of a single cluster, and needs neither a sort nor union-find.
    fn is_smooth_strip(&self, fan: &[u32]) -> bool {
        const CAPACITY: usize = 12;
        if fan.len() > CAPACITY {
            return false;
        }
        let get_normal = |index: usize| self.face_normals[fan[index] as usize / 3].normal;
        // `full_mask` has a bit for each triangle that is not degenerate.
        let (mut next_vertices, mut previous_vertices, mut full_mask) = ([ABSENT; CAPACITY], [ABSENT; CAPACITY], 0_u32);
        for (index, &face_vertex) in fan.iter().enumerate() {
            let get_vertex =
                |step: u32| self.position_indices[(face_vertex / 3 * 3 + (face_vertex + step) % 3) as usize];
            (next_vertices[index], previous_vertices[index]) = (get_vertex(1), get_vertex(2));
            full_mask |= u32::from(get_normal(index).length_squared() != 0.0) << index;
        }
        // The successor of a triangle is its neighbor across the outgoing edge if that edge is smooth, or else itself.
        let (mut successors, mut predecessor_mask) = ([0; CAPACITY], 0);
        for index in 0..fan.len() {
            let mut neighbor_mask = 0_u32;
            for (other, &vertex) in previous_vertices.iter().enumerate() {
                neighbor_mask |= u32::from(vertex == next_vertices[index]) << other;
            }
            let neighbor = (neighbor_mask.trailing_zeros() as usize).min(fan.len() - 1);
            let is_smooth = (neighbor_mask != 0) & (get_normal(neighbor).dot(get_normal(index)) >= COS_CREASE_ANGLE);
            successors[index] = if is_smooth { neighbor } else { index };
            predecessor_mask |= u32::from(is_smooth) << neighbor;
        }
        // An open strip starts at the triangle without a predecessor.
        let start_mask = if predecessor_mask == full_mask { full_mask } else { full_mask & !predecessor_mask };
        let (mut index, mut visited_mask) = (start_mask.trailing_zeros() as usize, 0);
        for _ in fan {
            visited_mask |= 1 << index;
            index = successors[index];
        }
        visited_mask == full_mask
    }

    fn is_same_smoothing_group(&self, face_vertex: u32, other: u32) -> bool {
        let [group, other] =
            [face_vertex, other].map(|face_vertex| get_or_absent(self.smoothing_groups, face_vertex as usize / 3));
        group == other && group != 0
    }

    /// Collects the triangles of `fan` and their half-edges. Degenerate triangles are never visible, so they are
    /// skipped and use the first normal.
    fn collect_fan(&mut self, fan: &[u32]) {
        self.fan_triangles.clear();
        self.half_edges.clear();
        for &face_vertex in fan {
            let (triangle, local_index, fan_index) =
                (face_vertex as usize / 3, face_vertex as usize % 3, self.fan_triangles.len());
            let WeightedNormal { normal, weights } = self.face_normals[triangle];
            if normal != Vec3::ZERO {
                let weight = weights[local_index];
                self.fan_triangles.push(FanTriangle {
                    face_vertex,
                    normal,
                    weight,
                    parent: fan_index,
                    sum: Vec3::ZERO,
                    extra_normal_indices: [None; 2],
                });
                let opposite_vertex_bits =
                    |step: usize| u64::from(self.position_indices[3 * triangle + (local_index + step) % 3]) << 32;
                self.half_edges.extend([
                    opposite_vertex_bits(1) | 1 << 31 | fan_index as u64,
                    opposite_vertex_bits(2) | fan_index as u64,
                ]);
            }
        }
        self.half_edges.sort_unstable();
    }

    /// Merges clusters across smooth edges. Returns whether any merged triangles have opposite windings.
    fn merge_clusters(&mut self) -> bool {
        let mut has_mixed_winding = false;
        for index in 1..self.half_edges.len() {
            let pair = [self.half_edges[index - 1], self.half_edges[index]];
            if pair[0] >> 32 != pair[1] >> 32 {
                continue;
            }
            // Triangles with consistent winding traverse their shared edge in opposite directions.
            let is_reversed = pair[0] >> 31 == pair[1] >> 31;
            let (current_index, other_index) = ((pair[0] & 0x7fff_ffff) as usize, (pair[1] & 0x7fff_ffff) as usize);
            let (current, other) = (&self.fan_triangles[current_index], &self.fan_triangles[other_index]);
            let cosine = current.normal.dot(if is_reversed { -other.normal } else { other.normal });
            let cos_crease = if get_or_absent(self.smoothing_groups, current.face_vertex as usize / 3) == ABSENT {
                COS_CREASE_ANGLE
            } else {
                COS_GROUP_CREASE_ANGLE
            };
            if cosine >= cos_crease && self.is_same_smoothing_group(current.face_vertex, other.face_vertex) {
                let (current, other) = (self.find_root(current_index), self.find_root(other_index));
                self.fan_triangles[current.max(other)].parent = current.min(other);
                has_mixed_winding |= is_reversed;
            }
        }
        has_mixed_winding
    }

    /// Returns the root of a triangle's cluster, with path halving.
    fn find_root(&mut self, mut fan_index: usize) -> usize {
        while self.fan_triangles[fan_index].parent != fan_index {
            self.fan_triangles[fan_index].parent = self.fan_triangles[self.fan_triangles[fan_index].parent].parent;
            fan_index = self.fan_triangles[fan_index].parent;
        }
        fan_index
    }

    /// Computes each cluster's normal, assigns it to the cluster's face vertices, and returns the vertex's first
    /// normal.
    fn assign_normals(&mut self, has_mixed_winding: bool) -> Vec3 {
        let is_reversed = |normal: Vec3, sum: Vec3| has_mixed_winding && normal.dot(sum) < 0.0;
        for fan_index in 0..self.fan_triangles.len() {
            let (FanTriangle { normal, weight, .. }, root) = (self.fan_triangles[fan_index], self.find_root(fan_index));
            let sum = &mut self.fan_triangles[root].sum;
            *sum += normal * if is_reversed(normal, *sum) { -weight } else { weight };
        }
        let (mut first_normal, mut cached_mean) = (Vec3::ZERO, (usize::MAX, Vec3::ZERO));
        for fan_index in 0..self.fan_triangles.len() {
            let (FanTriangle { face_vertex, normal: face_normal, .. }, root) =
                (self.fan_triangles[fan_index], self.find_root(fan_index));
            if cached_mean.0 != root {
                cached_mean = (root, normalize_precise(self.fan_triangles[root].sum));
            }
            let is_flipped = is_reversed(face_normal, cached_mean.1);
            let cluster_normal = if is_flipped { -cached_mean.1 } else { cached_mean.1 };
            let is_outlier = face_normal.dot(cluster_normal)
                < if get_or_absent(self.smoothing_groups, face_vertex as usize / 3) == ABSENT {
                    COS_MAX_DEVIATION
                } else {
                    COS_MAX_GROUP_DEVIATION
                };
            let normal = if is_outlier { face_normal } else { cluster_normal };
            self.is_curved |= face_normal.dot(normal) < COS_FLAT_TOLERANCE;
            if fan_index == 0 {
                first_normal = normal;
            } else if normal != first_normal {
                let mut push_normal = || {
                    self.extra_normals.push(normal);
                    self.extra_normals.len() as u32 - 1
                };
                let cached_index = &mut self.fan_triangles[root].extra_normal_indices[usize::from(is_flipped)];
                self.remapped_face_vertices.push((
                    face_vertex,
                    if is_outlier { push_normal() } else { *cached_index.get_or_insert_with(push_normal) },
                ));
            }
        }
        first_normal
    }
}

/// Normalizes in `f64`, because the square of a tiny area underflows in `f32`.
#[inline]
fn normalize_precise(sum: Vec3) -> Vec3 {
    sum.as_dvec3().normalize_or_zero().as_vec3()
}
