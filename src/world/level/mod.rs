//! The navmeshes and the line-of-sight geometry that are derived from a world's static objects, doors and resting
//! bodies.
//!
//! Each object is one part of a [`SurfaceBuilder`](crate::pathfinding::SurfaceBuilder), so an edit replaces only its
//! own part. Regions, doors and resting bodies are zones, so a door that opens or closes changes only costs.

mod carving;
mod edits;
mod navmesh;
mod objects;
mod surface;
mod updates;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::carving::Carving;
use self::edits::PendingEdits;
pub(crate) use self::navmesh::{CollisionFilter, LevelNavMesh};
use self::objects::LevelObject;
use self::surface::LevelSurface;
pub(crate) use self::updates::MIN_SEARCHES_FOR_PREPROCESSING;
use crate::archive::Archive;
use crate::math::Isometry;
use crate::scene::{LineOfSight, NavigationData, ObjectId, UprightBasis};

/// Everything that agents know about the level. A clone shares its data, so a spawn can extend a copy and discard it.
#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct LevelData {
    /// The regions, the links and the default agent dimensions.
    pub navigation: Arc<NavigationData>,
    basis: UprightBasis,
    /// The static objects and the doors, as they were last collected from the scene graph.
    objects: Arc<BTreeMap<ObjectId, LevelObject>>,
    /// One for each agent size.
    surfaces: Vec<Arc<LevelSurface>>,
    /// In the order of the crowd's navmeshes.
    pub navmeshes: Vec<LevelNavMesh>,
    /// `None` until an agent has a chase target or a click-to-move controller.
    pub line_of_sight: Option<Arc<LineOfSight>>,
    /// The pose of each keyframed door at its first keyframe, which is where it blocks agents.
    pub closed_door_poses: BTreeMap<ObjectId, Isometry>,
    /// Whether every object must be collected again. Edits are not tracked while it is set, as in a world without
    /// agents.
    pub is_stale: bool,
    pub edits: PendingEdits,
    carving: Carving,
}
