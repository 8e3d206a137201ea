//! Sharing one tile among the squares that have the same contents, such as those along the edge of a ground plane.

use std::sync::{Arc, Mutex};

use alberti_core::parallel;

use super::clip::{Rectangle, RectangleClipper};
use super::memory::OutOfMemory;
use super::tile::{Tile, TileInput};
use crate::navmesh::geometry::project_point;

/// For each triangle, its address and the bits of the corners of the rectangle that it covers in the square.
type TileKey = Vec<(usize, [[u64; 2]; 2])>;

/// The tiles of one build that can be shared.
#[derive(Default)]
pub struct TileCache {
    tiles: Mutex<foldhash::HashMap<TileKey, Arc<Tile>>>,
}

impl TileCache {
    /// Returns an earlier tile with the same contents as `input`, or else calls `build`.
    pub fn get_or_build(
        &self,
        input: &TileInput,
        build: impl FnOnce() -> Result<Tile, OutOfMemory>,
    ) -> Result<Arc<Tile>, OutOfMemory> {
        let Some(key) = compute_key(input) else { return build().map(Arc::new) };
        if let Some(tile) = parallel::lock(&self.tiles).get(&key) {
            return Ok(tile.clone());
        }
        let tile = Arc::new(build()?);
        parallel::lock(&self.tiles).insert(key, tile.clone());
        Ok(tile)
    }
}

/// Returns a key if there is no zone, and each triangle clips to a horizontal, axis-aligned rectangle. Voxelization then
/// has no rounding errors, so the tile does not depend on which square built it.
fn compute_key(input: &TileInput) -> Option<TileKey> {
    input.zones.is_empty().then_some(())?;
    let mut clipper = RectangleClipper::default();
    let entries = input.triangles.iter().map(|&triangle| {
        let vertices = clipper.clip_triangle(&triangle.vertices, input.square.bounds_with_border());
        let mut edges = vertices.iter().zip(vertices.iter().cycle().skip(1));
        edges.all(|(from, to)| from.y == to.y && (from.x == to.x || from.z == to.z)).then(|| {
            let Rectangle { min, max } =
                Rectangle::from_points(vertices.iter().map(|&vertex| project_point(vertex) - input.square.origin));
            (std::ptr::from_ref(triangle).addr(), [min, max].map(|corner| corner.to_array().map(f64::to_bits)))
        })
    });
    entries.collect()
}
