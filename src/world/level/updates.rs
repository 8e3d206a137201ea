//! Keeping the crowd's navmeshes up to date with edits, doors and resting bodies.

use std::sync::Arc;

use super::surface::ZoneOwner;
use crate::pathfinding::{Ground, Prepare};
use crate::physics::Simulation;
use crate::scene::graph::ObjectGraph;
use crate::scene::{Player, RouteBlocker};
use crate::world::State;
use crate::world::agents::AgentSystem;

/// The number of searches that take about as long as preprocessing a navmesh. Waiting for that many before
/// preprocessing costs at most twice as much as the best choice in hindsight.
pub(crate) const MIN_SEARCHES_FOR_PREPROCESSING: usize = 32;

impl AgentSystem {
    /// Updates the navmeshes for the doors' current states.
    pub fn apply_door_changes(&mut self) {
        self.level.update_door_costs(|door| self.doors.is_open(door));
        self.publish_navmeshes();
    }

    /// Applies the edits of `graph` that are due before the step that starts at `time`, in seconds.
    pub fn refresh_level(&mut self, graph: &ObjectGraph, time: f64) {
        if self.bound_agents().next().is_none() {
            self.level.is_stale = true;
        } else if self.level.edits.poll(time) || self.level.is_stale {
            // An object that does not fit in memory stays out of the level.
            _ = self.level.refresh(graph, |door| self.doors.is_open(door));
            self.publish_navmeshes();
        }
    }

    /// Carves and restores bodies and preprocesses navmeshes, before the step that starts at `time`, in seconds.
    pub fn maintain_navmeshes(&mut self, time: f64, players: &[Player], simulation: &Simulation) {
        if self.level.navmeshes.is_empty() || self.crowd.members().is_empty() {
            return;
        }
        if self.level.carving.is_poll_due(time) {
            let agent_bodies = self.bound_agents().filter_map(|(_, binding, _)| binding.body);
            let player_bodies = players.iter().filter_map(|player| player.body);
            let door_bodies = self.doors.states.values().filter_map(|door| door.body_id);
            let mut excluded_bodies = Vec::from_iter(agent_bodies.chain(player_bodies).chain(door_bodies));
            excluded_bodies.sort_unstable();
            let level = &mut self.level;
            level.carving.update(time, (simulation, &excluded_bodies), (&self.crowd, level.basis), &mut level.surfaces);
            if level.surfaces.iter().any(|surface| surface.is_outdated()) {
                level.rebuild_navmeshes(|door| self.doors.is_open(door));
                self.publish_navmeshes();
            }
        }
        self.preprocess_navmeshes();
    }

    /// Preprocesses each navmesh on which enough searches have run, or are pending, since it last changed.
    pub fn preprocess_navmeshes(&mut self) {
        for entry in self.level.navmeshes.iter_mut().filter(|entry| !entry.is_prepared) {
            // A navmesh that was replaced through `State::crowd_mut` is left as it is.
            let index = entry.crowd_index.filter(|&index| Arc::ptr_eq(&self.crowd.navmeshes()[index], &entry.navmesh));
            if let Some(index) =
                index.filter(|&index| self.crowd.count_searches(index) >= MIN_SEARCHES_FOR_PREPROCESSING)
            {
                let mut navmesh = Ground::clone(&entry.navmesh);
                navmesh.prepare(Prepare::Quick);
                (entry.navmesh, entry.is_prepared) = (Arc::new(navmesh), true);
                self.crowd.set_ground(index, entry.navmesh.clone());
            }
        }
    }

    /// Gives the crowd each navmesh of the level that it does not have yet.
    pub fn publish_navmeshes(&mut self) {
        for entry in &mut self.level.navmeshes {
            let index = *entry.crowd_index.get_or_insert_with(|| self.crowd.add_navmesh(entry.navmesh.clone()));
            let current = &self.crowd.navmeshes()[index];
            if !Arc::ptr_eq(current.surface(), entry.navmesh.surface()) && !entry.changed_bounds.is_empty() {
                self.crowd.update_ground(index, entry.navmesh.clone(), &std::mem::take(&mut entry.changed_bounds));
            } else if !Arc::ptr_eq(current, &entry.navmesh) {
                self.crowd.set_ground(index, entry.navmesh.clone());
            }
        }
    }
}

impl State {
    /// Finds what keeps the agent at `agent_index` in the [crowd](State::crowd) from its destination. Returns `None`
    /// unless its route is partial and the cause is known. It takes time in proportion to the size of the navmesh.
    pub fn find_route_blocker(&self, agent_index: usize) -> Option<RouteBlocker> {
        let AgentSystem { crowd, level, doors, .. } = &self.agents;
        let agent = crowd.members().get(agent_index).filter(|agent| agent.is_route_partial())?;
        let entry = level.navmeshes.iter().find(|entry| entry.crowd_index == Some(agent.params().navmesh_index))?;
        let blocker = entry.navmesh.find_blocker(agent.position(), agent.planned_destination()?)?;
        RouteBlocker::new(blocker, level.basis, |index| {
            Some(match *entry.zone_owners.get(index)? {
                ZoneOwner::Region(region) => level.navigation.describe_region(region),
                ZoneOwner::Door(door) => RouteBlocker::Door(doors.states.get(&door)?.name.clone()),
                ZoneOwner::Body(body, _) => RouteBlocker::Body(self.name_of(body).map(Arc::from)),
            })
        })
    }
}
