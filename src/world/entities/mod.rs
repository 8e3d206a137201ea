//! Everything that a world contains: its objects, their instances, its lights and its simulation state.
//!
//! Loading a scene and editing a running world use the same operations. Each validates and prepares all that can fail
//! before it changes anything but the scene graph, whose changes it can undo exactly.

mod agent_radius;
mod animation;
mod attachments;
mod cameras;
mod drivers;
mod insertion;
mod keyframes;
mod lights;
mod lines;
mod locomotion;
mod removal;
mod render_list;
mod spawn;
mod spawn_agents;
mod spawn_players;
mod spawn_triggers;
mod transforms;

use std::collections::BTreeMap;
use std::sync::Arc;

use alberti_core::scratch::Scratch;

use self::cameras::SceneCamera;
use self::drivers::Driver;
use self::lights::SceneLight;
use self::lines::SceneLine;
use self::locomotion::LocomotingObject;
use self::render_list::RenderList;
use self::transforms::TransformScratch;
use super::{EditError, State};
use crate::archive::Archive;
use crate::scene::build::assets::AssetCache;
use crate::scene::build::layers::Layers;
use crate::scene::desc::ObjectRef;
use crate::scene::graph::{Node, ObjectGraph};
use crate::scene::{DescError, NavigationData, ObjectId};

#[derive(Clone, Debug, Archive)]
pub(crate) struct Entities {
    pub graph: ObjectGraph,
    pub render_list: RenderList,
    drivers: Vec<Driver>,
    locomoting_objects: BTreeMap<ObjectId, LocomotingObject>,
    /// The drivers of the agents that the current edit has teleported.
    unsettled_drivers: Vec<u32>,
    /// In order of creation.
    pub lights: Vec<SceneLight>,
    /// In order of creation.
    pub lines: Vec<SceneLine>,
    /// In order of creation. The first is the default.
    pub cameras: Vec<SceneCamera>,
    pub state: State,
    pub assets: AssetCache,
    pub layers: Layers,
    /// The number of meshes, and that of triangles, lines and points, over all objects.
    geometry_totals: [u64; 2],
    /// The greatest number of particles that the emitters can have alive at once.
    particle_capacity: usize,
    /// The number of emitters that were ever added, which is the next one's default seed.
    emitter_count: u64,
    /// The last id of a light, a line, a camera or an emitter.
    last_serial_id: u64,
    /// The time at which the clips were last sampled, in seconds.
    display_time: f64,
    /// Whether an edit has added or moved a player since this was last reset.
    pub has_player_changed: bool,
    transform_scratch: Scratch<TransformScratch>,
}

impl Entities {
    pub fn new(state: State, assets: AssetCache) -> Self {
        let mut graph = ObjectGraph::default();
        graph.basis = state.upright_basis();
        Self {
            graph,
            render_list: RenderList::default(),
            drivers: Vec::new(),
            locomoting_objects: BTreeMap::new(),
            unsettled_drivers: Vec::new(),
            lights: Vec::new(),
            lines: Vec::new(),
            cameras: Vec::new(),
            state,
            assets,
            layers: Layers::default(),
            geometry_totals: [0; 2],
            particle_capacity: 0,
            emitter_count: 0,
            last_serial_id: 0,
            display_time: 0.0,
            has_player_changed: false,
            transform_scratch: Scratch::default(),
        }
    }

    /// Returns the pathfinding data with the current objects and doors.
    pub fn collect_navigation(&self) -> NavigationData {
        let agents = &self.state.agents;
        agents.level.navigation.with_objects(Arc::new(self.graph.clone()), |door| agents.is_door_open(door))
    }

    #[inline(always)]
    pub fn get_node(&self, id: ObjectId) -> Result<&Node, EditError> {
        self.graph.get(id).ok_or(EditError::StaleObject(id))
    }

    /// Returns the slot of the object that the value of `field` refers to.
    pub fn resolve_object(&self, reference: &ObjectRef, field: &'static str) -> Result<u32, DescError> {
        match reference {
            ObjectRef::Id(id) => match self.graph.get(*id) {
                Some(_) => Ok(id.index),
                None => Err(DescError::new(field, EditError::StaleObject(*id).to_string())),
            },
            ObjectRef::Name(name) => self.graph.find_by_name(name).ok_or_else(|| {
                let names = self.graph.nodes().filter_map(|node| node.name.as_deref());
                DescError::new(field, format!("no object is named `{name}`")).with_suggestion(name, names)
            }),
        }
    }

    /// Marks the part of the level that depends on the object in `slot` for a rebuild.
    #[inline(always)]
    fn invalidate_level(&mut self, slot: u32) {
        let level = &mut self.state.agents.level;
        if !level.is_stale
            && let Some(object) = self.graph.find_level_object(slot)
        {
            level.edits.insert(object);
        }
    }

    fn issue_serial_id(&mut self) -> u64 {
        self.last_serial_id += 1;
        self.last_serial_id
    }
}
