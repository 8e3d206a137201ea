//! Replacing a crowd's navmeshes while its agents move.

use std::sync::Arc;

use alberti_core::math::DAabb;

use super::Crowd;
use crate::navmesh::{ChangedArea, Ground};
use crate::search::Search;

impl Crowd {
    /// Replaces a navmesh, such as when a door opens or closes. If only zone costs differ, the agents whose paths that
    /// can affect replan, and otherwise all do. Any that are now inside an obstacle move to the nearest passable point.
    /// If `navmesh` is empty, they stay where they are until it is replaced.
    #[doc(alias = "set_navmesh")]
    pub fn set_ground(&mut self, navmesh_index: usize, navmesh: Arc<Ground>) {
        let changes = self.navmeshes[navmesh_index].find_cost_changes(&navmesh);
        self.replace_navmesh(navmesh_index, navmesh, changes.as_deref(), false);
    }

    /// Replaces a navmesh with one that differs from it only inside `changed_bounds`, which
    /// [`SurfaceBuilder::build`](crate::SurfaceBuilder::build) returns. Only the agents whose paths that can affect
    /// replan. One that an impassable zone now covers walks out of it.
    pub fn update_ground(&mut self, navmesh_index: usize, navmesh: Arc<Ground>, changed_bounds: &[DAabb]) {
        let changed_bounds = changed_bounds.iter().filter(|bounds| !bounds.is_empty());
        let changes =
            Vec::from_iter(changed_bounds.map(|&bounds| ChangedArea { bounds, may_block: true, may_open: true }));
        self.replace_navmesh(navmesh_index, navmesh, Some(&changes), true);
    }

    /// The number of graph searches that agents have run on a navmesh since it was replaced, or will run in the next
    /// step. It tells whether [`Ground::prepare`] is worth its cost.
    pub fn count_searches(&self, navmesh_index: usize) -> usize {
        let agents = self.agents.iter().filter(|agent| agent.params.navmesh_index == navmesh_index);
        agents.map(|agent| agent.count_searches()).sum()
    }

    /// `changes` is `None` if anything may have changed.
    fn replace_navmesh(
        &mut self,
        index: usize,
        navmesh: Arc<Ground>,
        changes: Option<&[ChangedArea]>,
        walks_out: bool,
    ) {
        let previous = std::mem::replace(&mut self.navmeshes[index], navmesh);
        let (navmesh, mut search) = (&*self.navmeshes[index], Search::default());
        for agent in self.agents.iter_mut().filter(|agent| agent.params.navmesh_index == index) {
            match changes {
                Some(changes) => agent.change_navmesh([&previous, navmesh], changes, walks_out, &mut search),
                None => agent.teleport(navmesh, agent.position),
            }
        }
    }
}
