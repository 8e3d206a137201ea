//! The geometry of a navmesh: convex polygons with adjacency, a BVH over them, and their heights.

use alberti_core::archive::Archive;
use alberti_core::bvh::{Bvh, BvhLeaf};
use alberti_core::math::{Aabb, DVec2, DVec3, Vec3, dvec2, dvec3};
use alberti_core::parallel;
use alberti_core::simd::SimdLevel;

use super::geometry::closest_point_on_segment;
use super::heightfield::Heightfield;
use super::poly_mesh::{HalfEdge, PolyMeshBuilder, Polygon};

const MIN_POLYGONS_PER_JOB: usize = 4096;

/// The polygon mesh that covers the walkable part of a [`Level`](crate::Level) for one [`Walker`](crate::Walker). A
/// [`Ground`](crate::Ground) adds costs and links to it, and answers path queries.
#[doc(alias = "PolyMesh")]
#[derive(Clone, Debug, Archive)]
pub struct Surface {
    pub(super) half_edges: Vec<HalfEdge>,
    pub(super) polygons: Vec<Polygon>,
    /// For each area id, the indices of the zones that cover it.
    pub(super) area_zones: Vec<Vec<u32>>,
    bvh: Bvh,
    simd_level: SimdLevel,
    /// `None` for a flat mesh at Y = 0 with a cell size of 1.
    pub(super) heightfield: Option<Heightfield>,
}

impl Surface {
    /// Creates a flat surface, which has no heightfield.
    pub(crate) fn from_polygons(mut builder: PolyMeshBuilder, area_zones: Vec<Vec<u32>>) -> Self {
        let mut leaves = parallel::map_indices(builder.polygons.len(), MIN_POLYGONS_PER_JOB, |polygon| {
            let [first, end] = builder.polygons[polygon].edge_range;
            let vertices = builder.half_edges[first as usize..end as usize].iter().map(|edge| edge.end.extend(0.0));
            BvhLeaf { id: polygon as u32, bounds: Aabb::from_points(vertices), group_mask: !0 }
        });
        let mut bvh = Bvh::default();
        parallel::join(|| builder.build_adjacency(), || bvh.build(&mut leaves));
        let PolyMeshBuilder { half_edges, polygons, .. } = builder;
        Self { half_edges, polygons, area_zones, bvh, simd_level: SimdLevel::default(), heightfield: None }
    }

    /// The width of a heightfield cell, in meters. It is a quarter of the agent's radius.
    pub fn cell_size(&self) -> f64 {
        self.heightfield.as_ref().map_or(1.0, |heightfield| heightfield.cell_size)
    }

    /// Whether it has no polygons, as when its level has no floor.
    pub fn is_empty(&self) -> bool {
        self.polygons.is_empty()
    }

    fn origin(&self) -> DVec3 {
        self.heightfield.as_ref().map_or(DVec3::ZERO, |heightfield| heightfield.origin)
    }

    /// The length of the diagonal of the mesh's AABB, in cells.
    pub(super) fn diagonal_length(&self) -> f64 {
        self.bvh.bounds().size().max(Vec3::ONE).length().into()
    }

    #[inline]
    pub(super) fn mesh_from_world(&self, point: DVec3) -> DVec2 {
        let offset = point - self.origin();
        dvec2(offset.x, offset.z) / self.cell_size()
    }

    /// The world-space point at the height of `polygon`, for a mesh-space `position` inside it.
    #[inline]
    pub(super) fn world_from_mesh(&self, position: DVec2, polygon: u32) -> DVec3 {
        match &self.heightfield {
            None => dvec3(position.x, 0.0, position.y),
            Some(heightfield) => {
                let height = heightfield.sample_height(position, self.polygons[polygon as usize].region);
                heightfield.world_from_mesh(position, height)
            }
        }
    }

    /// The index, start position and end position of each half-edge of `polygon`.
    #[inline]
    pub(super) fn polygon_edges(&self, polygon: u32) -> impl Iterator<Item = (u32, DVec2, DVec2)> {
        let [first, end] = self.polygons[polygon as usize].edge_range;
        let mut from = self.half_edges[end as usize - 1].end.as_dvec2();
        (first..end).map(move |edge| {
            let to = self.half_edges[edge as usize].end.as_dvec2();
            (edge, std::mem::replace(&mut from, to), to)
        })
    }

    /// Calls `visit` on each polygon whose AABB is within `half_extent` cells of `center` along both axes.
    #[inline]
    pub(super) fn query_polygons(&self, center: DVec2, half_extent: f64, visit: impl FnMut(u32)) {
        let bounds = Aabb::from_points([center.as_vec2().extend(0.0)]).expanded(half_extent as f32);
        self.bvh.query_aabb(self.simd_level, bounds, !0, visit);
    }

    /// The point of `polygon` that is closest to `point`, which is `point` itself if it is inside.
    #[inline]
    pub(super) fn closest_point_on_polygon(&self, polygon: u32, point: DVec2) -> DVec2 {
        let facing_edges =
            self.polygon_edges(polygon).filter(|&(_, from, to)| (to - from).perp_dot(point - from) < 0.0);
        let candidates = facing_edges.map(|(_, from, to)| closest_point_on_segment([from, to], point));
        candidates
            .min_by(|first, second| first.distance_squared(point).total_cmp(&second.distance_squared(point)))
            .unwrap_or(point)
    }

    /// The polygon across a half-edge, or `None` at a wall.
    #[inline]
    pub(super) fn adjacent_polygon(&self, edge: u32) -> Option<u32> {
        Some(self.half_edges.get(self.half_edges[edge as usize].twin as usize)?.polygon)
    }
}
