//! The walkable surface for one agent size, and what each of its zones stands for.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::navmesh::CollisionFilter;
use super::objects::LevelObject;
use crate::archive::Archive;
use crate::math::DAabb;
use crate::pathfinding::{Invalid, Level, Surface, SurfaceBuilder, Walker, Zone};
use crate::physics::BodyId;
use crate::scene::{NavigationData, ObjectId};

/// The kinds of parts, as the high bits of their keys. The low 32 bits identify the object or the body.
const REGIONS_KEY: u64 = 0;
const OBJECT_KEY_BASE: u64 = 1 << 32;
const BODY_KEY_BASE: u64 = 2 << 32;

#[derive(Clone, Copy, Debug, Archive)]
pub(super) enum ZoneOwner {
    Region(usize),
    Door(ObjectId),
    Body(BodyId, CollisionFilter),
}

/// A surface, with the owner of each of its zones.
#[derive(Clone, Debug, Archive)]
pub(super) struct BuiltSurface {
    pub surface: Arc<Surface>,
    pub zone_owners: Arc<[ZoneOwner]>,
}

#[derive(Clone, Debug, Archive)]
pub(super) struct LevelSurface {
    pub walker: Walker,
    builder: SurfaceBuilder,
    /// The owners of the zones of each part that has any, by the part's key.
    zone_owners: BTreeMap<u64, Vec<ZoneOwner>>,

    is_outdated: bool,
    /// The last successful build.
    pub built: Option<BuiltSurface>,
}

impl LevelSurface {
    /// Creates a surface that has only the regions of `navigation`.
    pub fn new(walker: Walker, navigation: &NavigationData) -> Self {
        let builder = SurfaceBuilder::new(walker);
        let mut surface = Self { walker, builder, zone_owners: BTreeMap::new(), is_outdated: true, built: None };
        surface.set_zones(REGIONS_KEY, navigation.build_region_zones(&walker), ZoneOwner::Region);
        surface
    }

    /// Adds, replaces or removes the part of the object `id`.
    pub fn set_object(&mut self, id: ObjectId, object: Option<&LevelObject>) {
        let key = OBJECT_KEY_BASE | u64::from(id.generation);
        match object {
            Some(LevelObject::Door(door)) => {
                self.set_zones(key, vec![door.to_zone(&self.walker)], |_| ZoneOwner::Door(id))
            }
            Some(LevelObject::Static(level)) => self.set_part(key, Some(level.clone()), Vec::new()),
            None => self.set_part(key, None, Vec::new()),
        }
    }

    /// Replaces the zones of `body`, which may be none.
    pub fn set_body(&mut self, body: BodyId, filter: CollisionFilter, zones: Vec<Zone>) {
        self.set_zones(BODY_KEY_BASE | body.index() as u64, zones, |_| ZoneOwner::Body(body, filter));
    }

    /// Whether a part has changed since the last build.
    pub fn is_outdated(&self) -> bool {
        self.is_outdated
    }

    /// Builds the surface, and returns AABBs that contain its changes. On failure, the previous build remains.
    pub fn build(&mut self) -> Result<Vec<DAabb>, Invalid> {
        self.is_outdated = false;
        let (surface, changed_bounds) = self.builder.build()?;
        let zone_owners = self.zone_owners.values().flatten().copied().collect();
        self.built = Some(BuiltSurface { surface: Arc::new(surface), zone_owners });
        Ok(changed_bounds)
    }

    fn set_zones(&mut self, key: u64, zones: Vec<Zone>, get_owner: impl Fn(usize) -> ZoneOwner) {
        if !zones.is_empty() || self.zone_owners.contains_key(&key) {
            let owners = (0..zones.len()).map(get_owner).collect();
            self.set_part(key, (!zones.is_empty()).then(|| Arc::new(Level { zones, ..Level::default() })), owners);
        }
    }

    fn set_part(&mut self, key: u64, part: Option<Arc<Level>>, zone_owners: Vec<ZoneOwner>) {
        self.builder.set_part(key, part);
        match zone_owners.is_empty() {
            true => self.zone_owners.remove(&key),
            false => self.zone_owners.insert(key, zone_owners),
        };
        self.is_outdated = true;
    }
}
