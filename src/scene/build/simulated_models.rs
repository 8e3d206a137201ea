//! Finds the models whose geometry affects the simulation, which a recording's fingerprint covers.

use std::collections::HashSet;

use crate::scene::desc::{ModelSource, SceneDesc};
use crate::scene::replay::SimulatedModel;
use crate::world::Entities;

/// Returns the models of bodies, doors and agents. In a scene with agents, it also returns those of the level, of
/// regions and of goals. `slots` has the slot of each object of `desc`.
pub(super) fn find_simulated_models(desc: &SceneDesc, entities: &Entities, slots: &[u32]) -> Vec<SimulatedModel> {
    let (graph, agents) = (&entities.graph, || desc.objects.iter().filter_map(|object| object.agent.as_ref()));
    let has_agents = agents().next().is_some();
    let goals = agents().flat_map(|agent| agent.iter_goal_objects());
    let references = goals.chain(desc.regions.iter().filter_map(|region| region.object.as_ref()));
    let mut stack = Vec::from_iter(references.filter_map(|reference| entities.resolve_object(reference, "").ok()));
    let mut referenced_slots = HashSet::new();
    while let Some(slot) = stack.pop() {
        if referenced_slots.insert(slot) {
            stack.extend(&graph[slot].children);
        }
    }
    let models = desc.objects.iter().zip(slots).filter_map(|(object, &slot)| {
        let affects_agents = || graph.is_level_geometry(slot) || referenced_slots.contains(&slot);
        let source =
            object.model.as_ref().filter(|_| graph.get_owner(slot).is_some() || has_agents && affects_agents())?;
        let path = if let ModelSource::Path(path) = source { path } else { "a model in memory" };
        Some(SimulatedModel { slot, path: path.into() })
    });
    models.collect()
}
