//! Fills an empty world with the entities of a scene, by the operations that also edit a running world.

use std::collections::HashSet;
use std::sync::Arc;

use super::assets::AssetCache;
use super::map_items;
use super::navigation_setup::build_navigation;
use crate::formats::UpAxis;
use crate::physics::Simulation;
use crate::scene::desc::{DescError, SceneDesc};
use crate::scene::{SimulationSetup, UprightBasis};
use crate::world::{Entities, State};

/// The default time simulated after the last scheduled event.
const DEFAULT_TAIL_SECONDS: f64 = 5.0;

/// The default time simulated after the last scheduled event in a scene with agents.
const DEFAULT_AGENT_TAIL_SECONDS: f64 = 30.0;

/// Builds the entities of a valid `desc`. Also returns the slot of each of its objects.
pub(super) fn build_entities(
    desc: &SceneDesc,
    link_lines: &[usize],
    mut assets: AssetCache,
) -> Result<(Entities, Vec<u32>), DescError> {
    assets.preload(&desc.objects, desc.materials.values());
    for (name, material) in &desc.materials {
        assets.add_named_material(name, material).map_err(|error| error.in_entry("material", name))?;
    }
    let up = desc.up.unwrap_or(UpAxis::Y);
    let simulation = Simulation::new(desc.physics.build_settings(UprightBasis::new(up)));
    let simulation = simulation.map_err(|invalid| DescError::from_invalid(invalid).in_field("physics"))?;
    let mut entities =
        Entities::new(State::from_setup(SimulationSetup::new(desc.physics.resolve_dt(), up), simulation), assets);

    let locate_error = |(index, error): (usize, DescError)| error.in_item("object", index);
    let batch = entities.insert_objects(&desc.objects, true).map_err(locate_error)?;
    entities.state.agents.level.navigation = Arc::new(build_navigation(desc, link_lines, &entities)?);
    entities.state.agents.level.is_stale = true;
    let mut components = entities.prepare_components(&batch).map_err(locate_error)?;
    entities.commit_bodies(&batch, &mut components);
    // Joints take the poses in the desc, before agents and doors move their bodies.
    map_items("joint", &desc.joints, |_, joint| entities.add_joint(joint))?;
    add_water_and_events(desc, &mut entities)?;
    entities.commit_objects(&batch, components, 0.0);
    map_items("emitter", &desc.emitters, |_, emitter| entities.add_emitter(emitter))?;
    map_items("light", &desc.lights, |_, light| entities.add_light(light))?;
    map_items("line", &desc.lines, |_, line| entities.add_line(line))?;
    Arc::make_mut(&mut entities.state.setup).duration = compute_duration(desc, &entities.state);
    Ok((entities, batch.slots))
}

/// Adds the water, and schedules the explosions and the projectiles.
fn add_water_and_events(desc: &SceneDesc, entities: &mut Entities) -> Result<(), DescError> {
    let Entities { state: State { setup, simulation, .. }, layers, graph, .. } = entities;
    let (dt, setup) = (setup.dt, Arc::make_mut(setup));
    setup.water_volumes = map_items("water", &desc.waters, |_, water| {
        let (water, color) = water.build_water();
        simulation.add_water(water).map_err(DescError::from_invalid)?;
        Ok((water.bounds, color))
    })?;
    setup.explosions = desc.explosions.iter().map(|explosion| explosion.build_explosion(dt)).collect();
    let mut used_names = HashSet::new();
    setup.projectiles = map_items("projectile", &desc.projectiles, |index, projectile| {
        // The rows of a trace are identified by name only.
        if let Some(name) = &projectile.name
            && (graph.find_by_name(name).is_some() || !used_names.insert(name))
        {
            return Err(DescError::new("name", format!("an object or another projectile is already named `{name}`")));
        }
        layers.reserve(&projectile.ignores);
        let (step, projectile) = projectile.build_projectile(index, simulation.settings(), dt, layers)?;
        setup.launches.push((step, index));
        Ok(projectile)
    })?;
    setup.explosions.sort_by_key(|&(step, _)| step);
    setup.launches.sort_unstable();
    Ok(())
}

/// Returns the scene's duration in seconds, or 0 if nothing in it can move.
fn compute_duration(desc: &SceneDesc, state: &State) -> f64 {
    let tail_seconds =
        if state.crowd().members().is_empty() { DEFAULT_TAIL_SECONDS } else { DEFAULT_AGENT_TAIL_SECONDS };
    let duration = desc.physics.duration.map_or(state.find_last_event_time() + tail_seconds, |d| d.max(state.setup.dt));
    if state.can_move() { duration } else { 0.0 }
}
