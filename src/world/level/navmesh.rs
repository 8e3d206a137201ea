//! The navmeshes of a level: one for each combination of agent size, region costs and collision filter.

use std::sync::Arc;

use super::LevelData;
use super::surface::{BuiltSurface, LevelSurface, ZoneOwner};
use crate::archive::Archive;
use crate::math::DAabb;
use crate::pathfinding::{Ground, Invalid, Walker};
use crate::scene::ObjectId;

/// The collision layer of a body, and the bit mask of the layers that it ignores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub(crate) struct CollisionFilter {
    pub layer: u32,
    pub ignores: u32,
}

impl CollisionFilter {
    fn collides_with(self, other: Self) -> bool {
        self.ignores >> other.layer & 1 == 0 && other.ignores >> self.layer & 1 == 0
    }
}

#[derive(Clone, Debug, Archive)]
pub(crate) struct LevelNavMesh {
    pub walker: Walker,
    /// The traversal cost of each region.
    pub costs: Vec<f32>,
    /// That of its agents' bodies. Bodies that it ignores are passable.
    pub filter: CollisionFilter,
    pub navmesh: Arc<Ground>,
    /// The index in the crowd, once it has been added there.
    pub crowd_index: Option<usize>,
    pub(super) surface_index: usize,
    /// The owner of each zone of `navmesh`.
    pub(super) zone_owners: Arc<[ZoneOwner]>,
    /// AABBs that contain the changes of the surface that the crowd has not received yet.
    pub(super) changed_bounds: Vec<DAabb>,
    /// Whether `navmesh` has been preprocessed.
    pub(super) is_prepared: bool,
}

impl LevelData {
    /// The number of distinct agent sizes, if a navmesh for `walker` were added.
    pub fn count_agent_sizes_with(&self, walker: Walker) -> usize {
        1 + self.surfaces.iter().filter(|surface| surface.walker != walker).count()
    }

    /// Adds a navmesh, and builds the surface for `walker` unless it exists.
    pub fn add_navmesh(
        &mut self,
        walker: Walker,
        costs: &[f32],
        filter: CollisionFilter,
        is_door_open: impl Fn(ObjectId) -> bool,
    ) -> Result<(), Invalid> {
        let surface_index = self.surfaces.iter().position(|surface| surface.walker == walker);
        let surface_index = surface_index.unwrap_or(self.surfaces.len());
        if surface_index == self.surfaces.len() {
            let mut surface = LevelSurface::new(walker, &self.navigation);
            self.objects.iter().for_each(|(&id, object)| surface.set_object(id, Some(object)));
            surface.build()?;
            self.surfaces.push(Arc::new(surface));
            self.carving.invalidate();
        }
        let BuiltSurface { surface, zone_owners } = self.surfaces[surface_index].built.clone().expect("it was built");
        let zone_costs = compute_zone_costs(&zone_owners, costs, filter, is_door_open);
        let navmesh = self.navigation.build_navmesh(surface, &zone_costs, self.basis)?;
        let Walker { radius, height, .. } = walker;
        Invalid::check(
            navmesh.polygons().next().is_some(),
            "level",
            format_args!(
                "has no floor that faces up and has clearance for `radius` = {radius} m and `height` = {height} m"
            ),
        )?;
        self.navmeshes.push(LevelNavMesh {
            walker,
            costs: costs.into(),
            filter,
            navmesh: Arc::new(navmesh),
            crowd_index: None,
            surface_index,
            zone_owners,
            changed_bounds: Vec::new(),
            is_prepared: false,
        });
        Ok(())
    }

    /// Rebuilds the surfaces whose parts have changed, and their navmeshes. One that can no longer be built is kept.
    pub(super) fn rebuild_navmeshes(&mut self, is_door_open: impl Fn(ObjectId) -> bool) {
        for (index, surface) in self.surfaces.iter_mut().enumerate().filter(|(_, surface)| surface.is_outdated()) {
            let Ok(changed_bounds) = Arc::make_mut(surface).build() else { continue };
            let Some(BuiltSurface { surface, zone_owners }) = &surface.built else { continue };
            for entry in self.navmeshes.iter_mut().filter(|entry| entry.surface_index == index) {
                entry.changed_bounds.extend(&changed_bounds);
                let zone_costs = compute_zone_costs(zone_owners, &entry.costs, entry.filter, &is_door_open);
                if let Ok(navmesh) = self.navigation.build_navmesh(surface.clone(), &zone_costs, self.basis) {
                    (entry.navmesh, entry.zone_owners, entry.is_prepared) =
                        (Arc::new(navmesh), zone_owners.clone(), false);
                }
            }
        }
    }

    /// Updates the costs of every navmesh for the doors' states.
    pub(super) fn update_door_costs(&mut self, is_door_open: impl Fn(ObjectId) -> bool) {
        for entry in &mut self.navmeshes {
            let zone_costs = compute_zone_costs(&entry.zone_owners, &entry.costs, entry.filter, &is_door_open);
            if let Ok(navmesh) = entry.navmesh.with_costs(&zone_costs) {
                (entry.navmesh, entry.is_prepared) = (Arc::new(navmesh), false);
            }
        }
    }
}

fn compute_zone_costs(
    owners: &[ZoneOwner],
    region_costs: &[f32],
    filter: CollisionFilter,
    is_door_open: impl Fn(ObjectId) -> bool,
) -> Vec<f32> {
    let compute_cost = |owner: &ZoneOwner| match *owner {
        ZoneOwner::Region(index) => region_costs[index],
        ZoneOwner::Door(door) if is_door_open(door) => 1.0,
        ZoneOwner::Body(_, body_filter) if !filter.collides_with(body_filter) => 1.0,
        _ => f32::INFINITY,
    };
    owners.iter().map(compute_cost).collect()
}
