//! Converts the dynamic and kinematic bodies near agents to the crowd's obstacles.
//!
//! Each convex part of a body becomes a prism over its horizontal projection. The projection is found from the part's
//! support function by Quickhull (Barber, Dobkin and Huhdanpaa, "The Quickhull Algorithm for Convex Hulls", 1996).

use crate::math::{Aabb, DVec2, DVec3, Vec3, dvec2, vec3};
use crate::pathfinding::{AgentCollider, Crowd, CrowdAgent, Obstacle};
use crate::physics::{BodyId, BodyKind, ConvexPart, Filter, RigidBody, Simulation};
use crate::scene::{Controller, Player, TransformSource, UprightBasis};

/// The maximum distance between a footprint and the exact projection, in meters.
const FOOTPRINT_TOLERANCE: f64 = 0.005;
/// The maximum depth of Quickhull's recursion, which limits a footprint to 64 vertices.
const MAX_SUBDIVISION_DEPTH: u32 = 4;
/// The gap that an agent keeps between its body and others, in meters, so that the contact solver does not push them.
const BODY_MARGIN: f32 = 0.02;
/// The fraction of its body's height below which an agent collides. A body that rests on top of it is no obstacle.
const BODY_HEIGHT_FRACTION: f32 = 0.9;

/// Returns the bodies that may be obstacles to an agent of `crowd`, sorted by id, each with the world-space AABB in which
/// it may be one. It omits the bodies of agents, which avoid each other as members of the crowd.
pub(super) fn find_nearby_bodies(
    crowd: &Crowd,
    is_agent_body: impl Fn(BodyId) -> bool,
    simulation: &Simulation,
    basis: UprightBasis,
) -> Vec<(BodyId, Aabb)> {
    let is_obstacle =
        |body: &RigidBody| body.kind() != BodyKind::Static && !body.is_sensor() && !is_agent_body(body.id());
    let agent_bounds = crowd.members().iter().map(|agent| {
        let bounds = basis.to_world(agent.compute_obstacle_bounds());
        Aabb { min: bounds.min.as_vec3(), max: bounds.max.as_vec3() }
    });
    let mut bodies = Vec::new();
    let mut query = |bounds: Aabb| {
        simulation.for_each_body_near(bounds, Filter::default(), |body| {
            bodies.extend(is_obstacle(body).then_some((body.id(), bounds)));
        });
    };
    // With no more bodies than agents, one query for the whole crowd costs less than one for each agent.
    if simulation.bodies().nth(crowd.members().len()).is_some() {
        agent_bounds.for_each(query);
    } else if simulation.bodies().any(is_obstacle) {
        query(agent_bounds.fold(Aabb::EMPTY, Aabb::union));
    }
    bodies.sort_unstable_by_key(|&(body, _)| body);
    let groups = bodies.chunk_by(|a, b| a.0 == b.0);
    groups.map(|group| (group[0].0, group.iter().map(|entry| entry.1).fold(Aabb::EMPTY, Aabb::union))).collect()
}

/// Creates the obstacles for the result of [`find_nearby_bodies`]. An obstacle's id is the index of its body there.
pub(super) fn create_obstacles(
    bodies: &[(BodyId, Aabb)],
    players: &[Player],
    simulation: &Simulation,
    basis: UprightBasis,
) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    for (index, &(id, bounds)) in bodies.iter().enumerate() {
        let (body, source) = (&simulation[id], Some(TransformSource::Body(id)));
        // A character's mass is finite, although its body is kinematic, because an agent's body stops it.
        let character_mass = players.iter().find_map(|player| match player.controller {
            Some(Controller::Character(settings)) if player.transform_source == source => Some(settings.mass),
            _ => None,
        });
        simulation.for_each_convex_part(body, bounds, |part| {
            let obstacle = Obstacle {
                velocity: to_horizontal(basis.to_upright(body.velocity())),
                mass: character_mass.unwrap_or(body.mass()),
                layers: 1 << body.layer(),
                ignored_layers: body.ignores(),
                id: Some(index),
                ..compute_prism(part, basis)
            };
            obstacles.extend(obstacle.check().is_ok().then_some(obstacle));
        });
    }
    obstacles
}

/// Returns the collider of `agent`, which steps over `step_height` meters, such that it contains `body` at any heading.
/// A sensor does not widen the collider, so that it can overlap the bodies that it detects.
pub(super) fn fit_collider(
    agent: &CrowdAgent,
    step_height: f32,
    body: &RigidBody,
    simulation: &Simulation,
    basis: UprightBasis,
) -> AgentCollider {
    let (DVec3 { x, y, z }, mut radius, mut height) = (agent.position(), 0.0_f32, 0.0_f32);
    simulation.for_each_convex_part(body, body.bounds(), |part| {
        let prism = compute_prism(part, basis);
        let distances = prism.outline.iter().map(|vertex| (vertex.distance(dvec2(x, z)) + prism.radius) as f32);
        (radius, height) = (distances.fold(radius, f32::max), height.max((prism.heights[1] - y) as f32));
    });
    AgentCollider {
        radius: agent.params().radius.max(if body.is_sensor() { 0.0 } else { radius + BODY_MARGIN }),
        heights: [step_height.min(0.5 * height), BODY_HEIGHT_FRACTION * height],
        layers: 1 << body.layer(),
        ignored_layers: body.ignores(),
        is_solid: !body.is_sensor(),
    }
}

/// Returns the stationary obstacle that bounds `part`, in upright space.
fn compute_prism(part: ConvexPart, basis: UprightBasis) -> Obstacle {
    let find_point = |direction: Vec3| basis.to_upright(part.find_support_point(basis.to_world(direction)));
    let find_vertex = |direction: DVec2| to_horizontal(find_point(vec3(direction.x as f32, 0.0, direction.y as f32)));
    let extremes = [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y].map(find_vertex);
    let mut outline = Vec::new();
    for (index, &start) in extremes.iter().enumerate() {
        subdivide_edge([start, extremes[(index + 1) % 4]], MAX_SUBDIVISION_DEPTH, &find_vertex, &mut outline);
    }
    outline.dedup();
    let heights = [-1.0, 1.0].map(|sign| f64::from(find_point(Vec3::Y * sign).y + sign * part.radius()));
    Obstacle { outline, radius: part.radius().into(), heights, ..Obstacle::default() }
}

/// Appends the vertices of a counterclockwise hull from `start` up to, but excluding, `end`.
fn subdivide_edge(
    [start, end]: [DVec2; 2],
    depth: u32,
    find_vertex: &impl Fn(DVec2) -> DVec2,
    outline: &mut Vec<DVec2>,
) {
    let normal = (start - end).perp().try_normalize().filter(|_| depth > 0);
    let farthest = normal.map(|normal| (find_vertex(normal), normal));
    match farthest.filter(|&(vertex, normal)| (vertex - start).dot(normal) > FOOTPRINT_TOLERANCE) {
        Some((vertex, _)) => {
            subdivide_edge([start, vertex], depth - 1, find_vertex, outline);
            subdivide_edge([vertex, end], depth - 1, find_vertex, outline);
        }
        None => outline.push(start),
    }
}

fn to_horizontal(vector: Vec3) -> DVec2 {
    dvec2(vector.x.into(), vector.z.into())
}
