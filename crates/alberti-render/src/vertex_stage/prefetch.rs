//! Prefetching of mesh data. It is spread over the loops of the vertex stage, because a burst of dozens of prefetches
//! exceeds the cache misses that a core can have in flight.

use crate::cull::VisibleMeshlet;
use crate::pass::Tile;
use alberti_asset::MAX_MESHLET_TRIANGLES;
use alberti_core::simd::prefetch;

const CACHE_LINE_BYTES: usize = 64;
/// The cache lines of each array that one step prefetches.
const LINES_PER_STEP: usize = 2;
/// A meshlet whose bounds cover fewer pixels than this reads few of its vertices' attributes.
const MIN_PIXELS_FOR_ATTRIBUTES: i32 = 16;

/// The data to prefetch while one meshlet is processed.
#[derive(Default)]
pub struct MeshletPrefetcher<'a> {
    arrays: [&'a [u8]; 5],
}

impl<'a> MeshletPrefetcher<'a> {
    /// The number of steps that cover the largest array.
    pub const STEP_COUNT: usize = 8;

    /// Selects the attributes of `meshlet`, which shading will probably read, and the positions and indices of `next`.
    pub fn new(tile: &'a Tile, meshlet: &VisibleMeshlet, next: Option<&VisibleMeshlet>) -> Self {
        let mut arrays: [&[u8]; 5] = Default::default();
        if let Some(next) = next.filter(|next| next.meshlet_index != VisibleMeshlet::DEFERRED_INSTANCE) {
            let (mesh, index) = (tile.pass.mesh(next.instance_index), next.meshlet_index as usize);
            arrays[0] = bytemuck::cast_slice(mesh.meshlet_attribute(&mesh.position_u, index));
            arrays[1] = mesh.triangles[index * MAX_MESHLET_TRIANGLES..][..mesh.meshlets[index].triangle_count.into()]
                .as_flattened();
        }
        let (mesh, [width, height]) = (tile.pass.mesh(meshlet.instance_index), meshlet.rect().size());
        if tile.pass.reads_attributes && width * height >= MIN_PIXELS_FOR_ATTRIBUTES {
            for (array, attribute) in arrays[2..].iter_mut().zip([&mesh.normal_v, &mesh.colors, &mesh.tangents]) {
                *array = bytemuck::cast_slice(mesh.meshlet_attribute(attribute, meshlet.meshlet_index as usize));
            }
        }
        Self { arrays }
    }

    /// Prefetches the part of each array that belongs to `step`.
    #[inline(always)]
    pub fn run_step(&self, step: usize) {
        let offset = step * LINES_PER_STEP * CACHE_LINE_BYTES;
        for array in self.arrays.iter().filter(|array| offset < array.len()) {
            (0..LINES_PER_STEP).for_each(|line| prefetch(array, offset + line * CACHE_LINE_BYTES));
        }
    }
}
