//! Geometric queries on the objects of a scene graph, in their rest poses.

use rayon::prelude::*;

use super::{Node, ObjectGraph, Role};
use crate::math::{DAabb, DAffine3, DVec2, DVec3};
use crate::scene::ObjectId;
use crate::scene::navigation::compute_horizontal_hull;

impl Node {
    /// Collects the object's own triangles in world space. Front faces wind counterclockwise, even if it is mirrored.
    pub fn collect_triangles(&self) -> Vec<[DVec3; 3]> {
        let Some(geometry) = &self.geometry else { return Vec::new() };
        let (mut triangles, world_from_model) = (Vec::new(), geometry.world_from_model(&self.world_from_object));
        for (primitive, model_from_primitive) in &geometry.asset.primitives {
            let world_from_primitive = world_from_model * *model_from_primitive;
            let is_mirrored = world_from_primitive.matrix3.determinant() < 0.0;
            triangles.extend(primitive.mesh.triangle_positions().map(|[a, b, c]| {
                (if is_mirrored { [a, c, b] } else { [a, b, c] })
                    .map(|vertex| world_from_primitive.transform_point3(vertex.into()))
            }));
        }
        triangles
    }

    /// Computes the tight AABB of the object's own vertices, transformed by `local_from_world`.
    pub fn compute_bounds(&self, local_from_world: &DAffine3) -> DAabb {
        self.geometry.as_ref().map_or(DAabb::EMPTY, |geometry| {
            let local_from_model = *local_from_world * geometry.world_from_model(&self.world_from_object);
            geometry.asset.model.transformed_bounds(&local_from_model)
        })
    }
}

impl ObjectGraph {
    /// Whether the object in `slot` is part of the level: the static geometry that navmeshes are built from.
    pub fn is_level_geometry(&self, slot: u32) -> bool {
        self[slot].geometry.as_ref().is_some_and(|geometry| !geometry.is_animated)
            && !self[slot].inherited.is_decoration
            && self.get_owner(slot).is_none_or(|owner| owner.role == Role::Obstacle)
    }

    /// The level object that the object in `slot` is or belongs to: itself if it is level geometry, or its door.
    #[inline(always)]
    pub fn find_level_object(&self, slot: u32) -> Option<ObjectId> {
        let door = self.get_owner(slot).filter(|owner| owner.role == Role::Door);
        door.or(self.is_level_geometry(slot).then(|| &self[slot])).map(|node| node.id)
    }

    /// The objects that make up the level.
    pub fn level_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes().filter(|node| self.is_level_geometry(node.id.index))
    }

    /// The object at `root` and its descendants.
    pub fn subtree_nodes(&self, root: u32) -> impl Iterator<Item = &Node> {
        self.subtree(root).map(|slot| &self[slot])
    }

    /// Computes the tight AABB of the subtree at `root`, transformed by `local_from_world`.
    pub fn compute_bounds(&self, root: u32, local_from_world: &DAffine3) -> DAabb {
        self.subtree_nodes(root).map(|node| node.compute_bounds(local_from_world)).fold(DAabb::EMPTY, DAabb::union)
    }

    /// Computes the tight AABB of all objects.
    pub fn compute_total_bounds(&self) -> DAabb {
        let nodes = Vec::from_iter(self.nodes());
        let aabbs: Vec<_> = nodes.par_iter().map(|node| node.compute_bounds(&DAffine3::IDENTITY)).collect();
        aabbs.into_iter().fold(DAabb::EMPTY, DAabb::union)
    }

    /// Computes the origin of the object at `root`, lowered to the lowest vertex of its subtree.
    pub fn compute_foot_position(&self, root: u32) -> DVec3 {
        let origin = self.basis.to_upright(self[root].world_from_object.translation);
        self.basis.to_world(origin.with_y(origin.y.min(self.compute_upright_bounds(root).min.y)))
    }

    /// Computes the tight AABB of the subtree at `root` in upright space.
    pub fn compute_upright_bounds(&self, root: u32) -> DAabb {
        self.basis.to_upright(self.compute_bounds(root, &DAffine3::IDENTITY))
    }

    /// Computes the convex hull of the subtree at `root` in the upright XZ plane. The hull has two vertices for
    /// vertical planar geometry, and none if there is no geometry.
    pub fn compute_footprint(&self, root: u32) -> Vec<DVec2> {
        let vertices = self
            .subtree_nodes(root)
            .flat_map(Node::collect_triangles)
            .flatten()
            .map(|vertex| self.basis.to_upright(vertex));
        compute_horizontal_hull(vertices)
    }
}
