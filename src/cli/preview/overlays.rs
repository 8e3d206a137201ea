//! The debug overlays that the number keys toggle.

use std::sync::Arc;

use crate::output::debug_draw::{ImmediateDebugDraw, NavigationGraph};
use crate::pathfinding::Ground;
use crate::render::{Frame, Settings, Wireframe};
use crate::window::{FrameInput, Key};

use super::session::Session;
use super::{gizmos, joint_gizmos};

#[derive(Clone, Copy, PartialEq)]
enum Overlay {
    Wireframe,
    Colliders,
    Velocities,
    Graph,
    Routes,
}

/// The key and the display name of each overlay.
const BINDINGS: [(Key, Overlay, &str); 5] = [
    (Key::Key1, Overlay::Wireframe, "wireframe"),
    (Key::Key2, Overlay::Colliders, "colliders"),
    (Key::Key3, Overlay::Velocities, "velocities"),
    (Key::Key4, Overlay::Graph, "route graph"),
    (Key::Key5, Overlay::Routes, "routes"),
];

#[derive(Default)]
pub struct Overlays {
    /// Indexed by [`Overlay`].
    enabled: [bool; BINDINGS.len()],
    graph_cache: Option<GraphCache>,
}

/// The scene's `[graph]` and the visibility graphs of its agents' navmeshes, whose edges are slow to enumerate.
struct GraphCache {
    /// The cache key, compared by pointer. Opening or closing a door replaces a navmesh.
    navmeshes: Vec<Arc<Ground>>,
    graph: NavigationGraph,
}

impl Overlays {
    pub fn handle_keys(&mut self, input: &FrameInput) {
        BINDINGS.iter().for_each(|&(key, overlay, _)| self.enabled[overlay as usize] ^= input.was_pressed(key));
    }

    /// Must be called when the scene is reloaded.
    pub fn invalidate_cache(&mut self) {
        self.graph_cache = None;
    }

    pub fn enabled_names(&self) -> impl Iterator<Item = &'static str> {
        BINDINGS.into_iter().filter(|&(_, overlay, _)| self.is_enabled(overlay)).map(|(.., name)| name)
    }

    /// Returns `settings`, with a wireframe if that overlay is enabled and the scene has none of its own.
    pub fn apply_wireframe(&self, settings: &Settings) -> Settings {
        let adds_wireframe = self.is_enabled(Overlay::Wireframe) && settings.wireframe == Wireframe::Off;
        Settings { wireframe: if adds_wireframe { Wireframe::Over } else { settings.wireframe }, ..settings.clone() }
    }

    pub fn draw(&mut self, session: &Session, frame: &mut Frame) {
        // Colliders and graphs are in file coordinates.
        let mut camera = session.world.view().camera;
        camera.position += session.world.file_from_world().translation.as_vec3();
        let (state, draw) = (session.world.state(), &mut ImmediateDebugDraw::new(frame, camera));
        if self.is_enabled(Overlay::Graph) {
            self.graph_cache.take_if(|cache| {
                !cache.navmeshes.iter().map(Arc::as_ptr).eq(state.crowd().navmeshes().iter().map(Arc::as_ptr))
            });
            gizmos::draw_graph(draw, &self.graph_cache.get_or_insert_with(|| GraphCache::new(session)).graph);
        }
        if self.is_enabled(Overlay::Colliders) {
            gizmos::draw_colliders(draw, state);
            joint_gizmos::draw_joints(draw, state.simulation());
        }
        if self.is_enabled(Overlay::Routes) {
            gizmos::draw_agent_routes(draw, state);
        }
        if self.is_enabled(Overlay::Velocities) {
            gizmos::draw_velocities(draw, state);
        }
    }

    fn is_enabled(&self, overlay: Overlay) -> bool {
        self.enabled[overlay as usize]
    }
}

impl GraphCache {
    fn new(session: &Session) -> Self {
        let (navmeshes, mut graph) = (session.world.state().crowd().navmeshes().to_vec(), NavigationGraph::default());
        if let Some(waypoints) = &session.scene.navigation().graph {
            graph.add_waypoint_graph(&waypoints.map);
        }
        navmeshes.iter().for_each(|navmesh| graph.add_navmesh(navmesh, session.scene.upright_basis()));
        Self { navmeshes, graph }
    }
}
