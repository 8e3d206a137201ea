//! Cluster LOD: a hierarchy of simplified meshlets, from which a view selects a level of detail for each region.
//!
//! Adjacent meshlets are merged into groups. Each group is simplified to half its triangles with its border locked, and
//! split into new meshlets, which the next round groups differently. A view draws the meshlets whose own error is
//! acceptable while that of their replacement is not. Errors and bounds never shrink from one round to the next, so
//! these meshlets cover the surface once and without cracks.
//!
//! Cignoni et al., "Batched Multi Triangulation", 2005. Karis, Stubbe and Wihlidal, "A Deep Dive into Nanite
//! Virtualized Geometry", 2021.

mod cache;
mod distance;
mod hierarchy;
mod simplify;
mod weld;

use alberti_core::archive::Archive;
use alberti_core::math::Aabb;

use crate::Mesh;
pub(crate) use cache::HierarchyCell;
pub use cache::build_lod_hierarchies;

/// The meshlets of every level of detail of a mesh.
#[derive(Archive)]
pub struct LodHierarchy {
    /// The meshlets, in order of decreasing `coarser.error`, so that a distant view needs only a prefix of them.
    pub mesh: Mesh,
    /// One element for each meshlet of `mesh`.
    pub meshlets: Vec<MeshletLod>,
}

/// Determines the views that draw a meshlet: those that accept `own` and reject `coarser`.
#[derive(Clone, Copy, Archive)]
pub struct MeshletLod {
    /// The simplification that produced the meshlet. Its error is zero for a meshlet of the full mesh.
    pub own: LodBounds,
    /// The simplification that replaces the meshlet. Its error is infinite if there is none.
    pub coarser: LodBounds,
}

/// The error of a simplified group of meshlets, and the region in which it applies, in object space.
#[derive(Clone, Copy, Archive)]
pub struct LodBounds {
    /// The distance between the simplified surface and the full mesh.
    pub error: f32,
    /// The AABB of the part of the full mesh that the group derives from.
    pub aabb: Aabb,
}

/// A meshlet of a hierarchy under construction.
struct Cluster {
    /// Indices into the vertex arrays of the full mesh.
    vertices: Vec<u32>,
    /// Three indices into `vertices` per triangle, and a padding byte.
    triangles: Vec<[u8; 4]>,
    lod: MeshletLod,
}

impl Cluster {
    fn new(vertices: Vec<u32>, triangles: Vec<[u8; 4]>, own: LodBounds) -> Self {
        Self { vertices, triangles, lod: MeshletLod { own, coarser: LodBounds { error: f32::INFINITY, ..own } } }
    }
}
