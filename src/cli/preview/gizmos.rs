//! Debug drawing of colliders, velocities, the navigation graph and agents' routes.

use crate::math::{Color, DVec3, Vec3};
use crate::output::debug_draw::{
    DebugDraw, ImmediateDebugDraw, NavigationGraph, RouteStyle, draw_edges, draw_nodes, draw_routes,
};
use crate::physics::{BodyKind, RigidBody};
use crate::world::State;

/// Above this count, edges are subsampled uniformly, because they would cover the scene.
const MAX_DRAWN_EDGES: usize = 600;
/// A velocity is drawn as its displacement over this duration.
const VELOCITY_SECONDS: f32 = 0.25;
/// Connected lines of a collider's outline are merged while they span less than this.
const MIN_LINE_PIXELS: f32 = 4.0;

const AWAKE_COLOR: Color = Color::rgb(60, 255, 90);
const ASLEEP_COLOR: Color = Color::rgb(90, 150, 255);
const STATIC_COLOR: Color = Color([235, 235, 235, 170]);
const SENSOR_COLOR: Color = Color::rgb(255, 170, 40);
const VELOCITY_COLOR: Color = Color::rgb(255, 60, 60);
const EDGE_COLOR: Color = Color([0, 210, 255, 80]);
const NODE_COLOR: Color = Color::rgb(0, 210, 255);
const ROUTE_STYLE: RouteStyle =
    RouteStyle { line_width: 2.0, waypoint_diameter: Some(6.0), color: Color::rgb(255, 60, 220) };

pub fn draw_graph(draw: &mut impl DebugDraw, graph: &NavigationGraph) {
    let stride = graph.edges().len().div_ceil(MAX_DRAWN_EDGES).max(1);
    draw_edges(draw, graph.edges().step_by(stride), 1.0, EDGE_COLOR);
    draw_nodes(draw, graph.nodes(), 5.0, NODE_COLOR);
}

pub fn draw_colliders(draw: &mut ImmediateDebugDraw, state: &State) {
    for body in state.simulation().bodies() {
        let color = match body.kind() {
            _ if body.is_sensor() => SENSOR_COLOR,
            BodyKind::Static => STATIC_COLOR,
            _ if body.is_asleep() => ASLEEP_COLOR,
            _ => AWAKE_COLOR,
        };
        draw_collider(draw, body, color);
    }
}

/// Draws the outline of the collider of `body`, with fewer lines the smaller it appears.
fn draw_collider(draw: &mut ImmediateDebugDraw, body: &RigidBody, color: Color) {
    let min_length = MIN_LINE_PIXELS * draw.compute_pixel_size(body.center());
    let mut flush = |line: Option<[Vec3; 2]>| {
        if let Some([start, end]) = line {
            draw.draw_line(start.into(), end.into(), 1.0, color);
        }
    };
    let mut pending_line: Option<[Vec3; 2]> = None;
    body.collider().for_each_wireframe_line(body.pose(), |next_start, next_end| match &mut pending_line {
        Some([start, end]) if *end == next_start && start.distance(next_end) < min_length => *end = next_end,
        _ => flush(pending_line.replace([next_start, next_end])),
    });
    flush(pending_line);
}

pub fn draw_velocities(draw: &mut impl DebugDraw, state: &State) {
    for object in state.movers().filter(|object| object.velocity != Vec3::ZERO) {
        let start = object.body.map_or(object.position, |body| state.simulation()[body].center());
        draw.draw_line(start.into(), (start + object.velocity * VELOCITY_SECONDS).into(), 2.0, VELOCITY_COLOR);
        draw.draw_point(start.into(), 5.0, VELOCITY_COLOR);
    }
}

/// Draws the remaining route of each agent, from its current position.
pub fn draw_agent_routes(draw: &mut impl DebugDraw, state: &State) {
    let with_key = |point: DVec3| (point, point.as_vec3().to_array().map(f32::to_bits));
    let routes = state.crowd().members().iter().map(|agent| {
        let waypoints = agent.remaining_path(&state.crowd().navmeshes()[agent.params().navmesh_index]);
        std::iter::once(agent.position())
            .chain(waypoints)
            .map(|point| state.upright_basis().to_world(point))
            .map(with_key)
    });
    draw_routes(draw, routes, ROUTE_STYLE);
}
