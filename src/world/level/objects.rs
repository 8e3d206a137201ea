//! Collecting the geometry of edited objects from the scene graph.

use std::sync::Arc;

use super::LevelData;
use crate::archive::Archive;
use crate::math::{DAffine3, DVec3};
use crate::pathfinding::{Invalid, Level};
use crate::scene::graph::{ObjectGraph, Role};
use crate::scene::navigation::{Door, OccluderKind, add_level_geometry, check_level_memory};
use crate::scene::transform::to_f64_affine;
use crate::scene::{LineOfSight, ObjectId, UprightBasis};

/// The geometry of an object in upright space.
#[derive(Clone, Debug, Archive)]
pub(super) enum LevelObject {
    Static(Arc<Level>),
    Door(Arc<Door>),
}

impl PartialEq for LevelObject {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Static(a), Self::Static(b)) => a.triangles == b.triangles && a.solids == b.solids,
            (Self::Door(a), Self::Door(b)) => a.triangles == b.triangles,
            _ => false,
        }
    }
}

impl LevelObject {
    /// Returns the kind of occluder that it is, and its triangles in world space.
    fn to_occluder(&self, basis: UprightBasis) -> (OccluderKind, Vec<[DVec3; 3]>) {
        let to_world = |triangle: &[DVec3; 3]| triangle.map(|vertex| basis.to_world(vertex));
        match self {
            Self::Static(level) => {
                (OccluderKind::Static, level.solids.iter().flatten().chain(&level.triangles).map(to_world).collect())
            }
            Self::Door(door) => {
                (OccluderKind::Door { starts_open: false }, door.triangles.iter().map(to_world).collect())
            }
        }
    }
}

impl LevelData {
    /// Collects the edited objects from `graph`, or all if the level is stale, and rebuilds what depends on them. If
    /// they do not fit in memory, it fails and they are skipped.
    pub fn refresh(&mut self, graph: &ObjectGraph, is_door_open: impl Fn(ObjectId) -> bool) -> Result<(), Invalid> {
        let mut ids = self.edits.take_objects();
        if std::mem::take(&mut self.is_stale) {
            ids.extend(graph.nodes().map(|node| node.id).chain(self.objects.keys().copied()));
        }
        self.basis = graph.basis;
        let nodes = ids.iter().filter_map(|&id| graph.get(id));
        check_level_memory(nodes.filter(|node| graph.is_level_geometry(node.id.index)))?;
        let objects = ids.into_iter().map(|id| (id, self.collect_object(graph, id)));
        let changes = Vec::from_iter(objects.filter(|(id, object)| self.objects.get(id) != object.as_ref()));
        if changes.is_empty() {
            return Ok(());
        }
        for (id, object) in &changes {
            for surface in &mut self.surfaces {
                Arc::make_mut(surface).set_object(*id, object.as_ref());
            }
            match object {
                Some(object) => Arc::make_mut(&mut self.objects).insert(*id, object.clone()),
                None => Arc::make_mut(&mut self.objects).remove(id),
            };
        }
        self.rebuild_navmeshes(is_door_open);
        self.carving.reconsider_uncarved();
        if let Some(line_of_sight) = &mut self.line_of_sight {
            let occluders = changes.iter().map(|(id, object)| {
                (
                    *id,
                    object.as_ref().map_or((OccluderKind::Static, Vec::new()), |object| object.to_occluder(self.basis)),
                )
            });
            Arc::make_mut(line_of_sight).set_occluders(occluders);
        }
        Ok(())
    }

    /// Builds the line-of-sight geometry, unless it exists.
    pub fn require_line_of_sight(&mut self) -> Result<(), Invalid> {
        if self.line_of_sight.is_none() {
            let occluders = self.objects.iter().map(|(&id, object)| (id, object.to_occluder(self.basis)));
            let walk_ray_offset = self.navigation.compute_walk_ray_offset(self.basis);
            self.line_of_sight = Some(Arc::new(LineOfSight::new(occluders, walk_ray_offset)?));
        }
        Ok(())
    }

    /// Returns `None` unless `id` is level geometry or a door.
    fn collect_object(&self, graph: &ObjectGraph, id: ObjectId) -> Option<LevelObject> {
        let node = graph.get(id)?;
        if node.role == Role::Door {
            let closed_from_current = self.closed_door_poses.get(&id).map_or(DAffine3::IDENTITY, |&pose| {
                to_f64_affine(pose) * graph.basis.decompose_rigid(&node.world_from_object).0.inverse()
            });
            return Some(LevelObject::Door(Arc::new(Door::new(graph, id, &closed_from_current)?)));
        }
        graph.is_level_geometry(id.index).then(|| {
            let mut level = Level::default();
            add_level_geometry(&mut level, node, graph.basis);
            LevelObject::Static(Arc::new(level))
        })
    }
}
