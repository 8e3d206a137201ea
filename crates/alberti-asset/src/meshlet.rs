//! Partitioning a mesh into meshlets: small, spatially compact groups of triangles that are culled as a unit.
//!
//! Triangles are sorted by the Morton code of their center. The sequence is split at the largest jump in the code among
//! the positions that leave a meshlet at least 5/8 full. This is fast enough for a mesh that is rendered only once.

use alberti_core::huge_pages;
use alberti_core::simd::LANES;
use rayon::prelude::*;

use crate::MeshData;
use crate::morton_sort::{SortKey, sort_by_morton_code};

/// The maximum vertex count of a meshlet, and the stride between meshlets in a vertex attribute array.
pub const MAX_MESHLET_VERTICES: usize = 64;
/// The maximum triangle count of a meshlet, and the stride between meshlets in the triangle array.
pub const MAX_MESHLET_TRIANGLES: usize = 128;
/// The triangles that one job partitions. It is fixed, so that the meshlets do not depend on the thread count.
const TRIANGLES_PER_JOB: usize = 16384;
/// The base-2 logarithm of the slot count of [`VertexRemap`]. At this size, about 2% of the lookups collide.
const REMAP_SLOT_BITS: u32 = 11;

/// The index buffers of one meshlet.
pub(crate) struct MeshletIndices {
    /// Indices into the vertex arrays of the source [`MeshData`].
    pub vertices: [u32; MAX_MESHLET_VERTICES],
    pub vertex_count: usize,
    /// Three indices into `vertices` per triangle. The fourth byte is padding.
    pub triangles: [[u8; 4]; MAX_MESHLET_TRIANGLES],
    pub triangle_count: usize,
}

/// The meshlets of a mesh, and the buffers that build them. Reusing them for a similar mesh allocates nothing.
#[derive(Default)]
pub struct MeshletBuilder {
    keys: Vec<SortKey>,
    scratch_keys: Vec<SortKey>,
    meshlets_by_job: Vec<Vec<MeshletIndices>>,
    /// The job and the index within it of each meshlet.
    locations: Vec<[u32; 2]>,
}

impl MeshletBuilder {
    /// Replaces the meshlets with a partition of `data`.
    pub(crate) fn partition(&mut self, data: &MeshData) {
        sort_by_morton_code(data, &mut self.keys, &mut self.scratch_keys);
        let jobs = self.keys.par_chunks(TRIANGLES_PER_JOB);
        self.meshlets_by_job.resize_with(jobs.len(), Vec::new);
        jobs.zip(&mut self.meshlets_by_job).for_each(|(mut keys, meshlets)| {
            meshlets.clear();
            meshlets.reserve(keys.len().div_ceil(MAX_MESHLET_VERTICES));
            while !keys.is_empty() {
                let meshlet = build_next_meshlet(keys, data);
                keys = &keys[meshlet.triangle_count..];
                meshlets.push(meshlet);
            }
        });
        self.locations.clear();
        for (job, meshlets) in (0..).zip(&self.meshlets_by_job) {
            self.locations.extend((0..meshlets.len() as u32).map(|index| [job, index]));
        }
    }

    /// Frees the sort keys, which only [`MeshletBuilder::partition`] needs.
    pub(crate) fn release_keys(&mut self) {
        (self.keys, self.scratch_keys) = Default::default();
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &MeshletIndices> + ExactSizeIterator {
        self.locations.iter().map(|&[job, index]| &self.meshlets_by_job[job as usize][index as usize])
    }

    fn par_iter(&self) -> impl IndexedParallelIterator<Item = &MeshletIndices> {
        self.locations.par_iter().map(|&[job, index]| &self.meshlets_by_job[job as usize][index as usize])
    }
}

/// Builds one meshlet from a prefix of `keys`.
fn build_next_meshlet(keys: &[SortKey], data: &MeshData) -> MeshletIndices {
    let mut meshlet = MeshletIndices {
        vertices: [0; MAX_MESHLET_VERTICES],
        vertex_count: 0,
        triangles: [[0; 4]; MAX_MESHLET_TRIANGLES],
        triangle_count: 0,
    };
    let mut remap = VertexRemap::new();
    // Element `n` is the vertex count of the first `n` triangles.
    let mut prefix_vertex_counts = [0; MAX_MESHLET_TRIANGLES + 1];
    for &key in keys.iter().take(MAX_MESHLET_TRIANGLES) {
        let [a, b, c] = data.get_primitive_indices(key as u32 as usize);
        let triangle = [remap.get_or_insert(a), remap.get_or_insert(b), remap.get_or_insert(c), 0];
        if remap.count > MAX_MESHLET_VERTICES {
            break;
        }
        meshlet.triangles[meshlet.triangle_count] = triangle;
        meshlet.triangle_count += 1;
        prefix_vertex_counts[meshlet.triangle_count] = remap.count;
    }
    let max_count = meshlet.triangle_count;
    if max_count < keys.len() {
        // Ranks each count by the highest bit in which the codes on its two sides differ, and then by its value.
        let rank =
            |count: usize| (32 - (((keys[count - 1] ^ keys[count]) >> 32) as u32).leading_zeros()) << 8 | count as u32;
        meshlet.triangle_count = usize::from((max_count * 5 / 8..max_count + 1).map(rank).fold(0, u32::max) as u8);
    }
    meshlet.vertex_count = prefix_vertex_counts[meshlet.triangle_count];
    meshlet.vertices[..meshlet.vertex_count].copy_from_slice(&remap.vertices[..meshlet.vertex_count]);
    meshlet
}

/// Maps mesh vertex indices to meshlet-local indices, which it assigns in order of first use.
struct VertexRemap {
    /// A hash table of local indices, with linear probing.
    slots: [u8; 1 << REMAP_SLOT_BITS],
    /// The mesh index of each local vertex, with capacity for the triangle that overflows the meshlet.
    vertices: [u32; MAX_MESHLET_VERTICES + 3],
    count: usize,
}

impl VertexRemap {
    const EMPTY_SLOT: u8 = u8::MAX;

    fn new() -> Self {
        Self { slots: [Self::EMPTY_SLOT; _], vertices: [0; MAX_MESHLET_VERTICES + 3], count: 0 }
    }

    #[inline(always)]
    fn get_or_insert(&mut self, vertex: u32) -> u8 {
        // Fibonacci hashing: the top bits of the product select the slot.
        let mut slot = (vertex.wrapping_mul(0x9e37_79b1) >> (32 - REMAP_SLOT_BITS)) as usize;
        // The vertex is appended speculatively, and an empty slot refers to it. That avoids an unpredictable branch on
        // whether it is new.
        self.vertices[self.count] = vertex;
        loop {
            let local_index = usize::from(self.slots[slot]).min(self.count);
            if self.vertices[local_index] == vertex {
                self.slots[slot] = local_index as u8;
                self.count += usize::from(local_index == self.count);
                return local_index as u8;
            }
            slot = (slot + 1) % self.slots.len();
        }
    }
}

/// The length of an array with `stride` elements per meshlet. The last meshlet takes only `get_count` elements, rounded
/// up to a whole SIMD load.
fn padded_length(meshlets: &MeshletBuilder, stride: usize, get_count: impl Fn(&MeshletIndices) -> usize) -> usize {
    meshlets
        .iter()
        .next_back()
        .map_or(0, |last| (meshlets.iter().len() - 1) * stride + get_count(last).next_multiple_of(LANES))
}

/// Replaces the contents of `values` with `length` zeros.
fn reset_to_zeros<T: Copy + bytemuck::Zeroable>(values: &mut Vec<T>, length: usize) {
    if values.capacity() == 0 {
        *values = huge_pages::zeroed(length);
    } else {
        values.clear();
        values.resize(length, T::zeroed());
    }
}

/// Replaces `values` with a vertex attribute array in meshlet order, by calling `get_value` with source vertex indices.
/// The array is empty unless `is_present`.
pub(crate) fn write_attribute<T: Copy + bytemuck::Zeroable + Send>(
    values: &mut Vec<T>,
    meshlets: &MeshletBuilder,
    is_present: bool,
    get_value: impl Fn(usize) -> T + Sync,
) {
    let length = padded_length(meshlets, MAX_MESHLET_VERTICES, |meshlet| meshlet.vertex_count);
    reset_to_zeros(values, if is_present { length } else { 0 });
    values.par_chunks_mut(MAX_MESHLET_VERTICES).zip(meshlets.par_iter()).with_min_len(128).for_each(
        |(values, meshlet)| {
            for (value, &vertex) in values.iter_mut().zip(&meshlet.vertices[..meshlet.vertex_count]) {
                *value = get_value(vertex as usize);
            }
        },
    );
}

/// Like [`write_attribute`], into a new array.
pub(crate) fn build_attribute<T: Copy + bytemuck::Zeroable + Send>(
    meshlets: &MeshletBuilder,
    is_present: bool,
    get_value: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = Vec::new();
    write_attribute(&mut values, meshlets, is_present, get_value);
    values
}

/// Replaces `triangles` with the triangle array in meshlet order.
pub(crate) fn write_triangles(triangles: &mut Vec<[u8; 4]>, meshlets: &MeshletBuilder) {
    // Gathering a triangle also loads the next three. Unused elements are degenerate triangles, which draw nothing.
    reset_to_zeros(triangles, padded_length(meshlets, MAX_MESHLET_TRIANGLES, |meshlet| meshlet.triangle_count) + 3);
    triangles.par_chunks_mut(MAX_MESHLET_TRIANGLES).zip(meshlets.par_iter()).with_min_len(512).for_each(
        |(triangles, meshlet)| {
            triangles[..meshlet.triangle_count].copy_from_slice(&meshlet.triangles[..meshlet.triangle_count]);
        },
    );
}
