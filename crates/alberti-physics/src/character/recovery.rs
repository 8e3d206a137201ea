//! The motion that other bodies impose on a character: carrying, pushing, and recovery from penetration.
//!
//! Each obstacle that the character overlaps, or would hit in their relative motion, contributes a plane constraint at
//! the position that the obstacle has after the step. If the constraints conflict, the character is crushed, and they
//! are applied in the order of [`Priority`].

use std::f32::consts::TAU;

use super::plane_solver::{PlaneConstraint, solve_planes};
use super::query::{CharacterQuery, Obstacle, StepTime};
use crate::BodyKind;
use crate::collision::{Separation, correct_internal_edge};
use crate::shape::CoreShape;
use alberti_core::math::Vec3;

/// The maximum number of times that constraints are collected and solved.
const MAX_ITERATIONS: usize = 8;
/// The distance from a stationary obstacle below which the character is moved away, in skin widths. It is less than
/// the distance at which casts stop.
const MIN_CLEARANCE: f32 = 0.4;
/// How far conflicting constraints are relaxed before they crush the character, in skin widths.
const RELAXATION: f32 = 0.55;
/// The cosine above which two constraints have the same normal: about 0.8°.
const SAME_NORMAL_COSINE: f32 = 0.9999;
/// The component of a normal along the up axis below which its surface is an overhang.
const MAX_OVERHANG_COSINE: f32 = -0.1;
/// How many times deeper than the shortest way out of an obstacle the way up, or to a triangle's front, may be and
/// still be preferred.
const PREFERRED_DEPTH_RATIO: f32 = 3.0;
/// The number of horizontal directions, and of distances, in which a free position is searched for.
const SEARCH_DIRECTION_COUNT: u32 = 8;
const SEARCH_DISTANCE_COUNT: usize = 32;
/// The first distance searched, in radii, and the ratio of each distance to the one before.
const FIRST_SEARCH_DISTANCE: f32 = 0.25;
const SEARCH_DISTANCE_RATIO: f32 = 1.25;

/// The order in which conflicting constraints are kept. A crushed character never passes through a static floor or
/// wall, or through the platform that it stands on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    StaticSupport,
    Platform,
    StaticOverhang,
    Kinematic,
    Dynamic,
}

/// Collects and solves the constraints. It holds only buffers.
#[derive(Default)]
pub(super) struct RecoverySolver {
    /// Relative to the start of the move, and sorted by priority.
    constraints: Vec<(Priority, PlaneConstraint)>,
    accepted_planes: Vec<PlaneConstraint>,
    has_moving_obstacles: bool,
}

/// A character's position after the motion that is imposed on it.
#[derive(Clone, Copy)]
pub(super) struct Recovery {
    pub position: Vec3,
    pub is_crushed: bool,
}

impl RecoverySolver {
    /// Moves from `start` by about `displacement`, to a position that is clear of all obstacles after the step.
    /// `is_teleported` tells whether `start` did not result from the last step.
    pub fn recover(
        &mut self,
        query: &CharacterQuery,
        start: Vec3,
        displacement: Vec3,
        is_teleported: bool,
    ) -> Recovery {
        let mut recovery = self.resolve(query, start, displacement, StepTime::Start);
        if self.has_moving_obstacles && !recovery.is_crushed {
            // Planes describe a rotating obstacle only to first order.
            recovery = self.resolve(query, recovery.position, Vec3::ZERO, StepTime::End);
        }
        let is_kinematic =
            |&(priority, _): &(Priority, _)| matches!(priority, Priority::Platform | Priority::Kinematic);
        if recovery.is_crushed
            && (is_teleported || !self.constraints.iter().any(is_kinematic))
            && let Some(position) = find_free_position(query, start)
        {
            return Recovery { position, is_crushed: false };
        }
        recovery
    }

    fn resolve(&mut self, query: &CharacterQuery, start: Vec3, target: Vec3, time: StepTime) -> Recovery {
        self.constraints.clear();
        self.has_moving_obstacles = false;
        let (mut displacement, mut is_crushed) = (target, false);
        for _ in 0..MAX_ITERATIONS {
            if !self.collect_constraints(query, start, displacement, time) {
                break;
            }
            (displacement, is_crushed) = self.solve_constraints(query, target);
        }
        Recovery { position: start + displacement, is_crushed }
    }

    /// Adds the constraints that a move by `displacement` meets. Returns whether any is new.
    fn collect_constraints(&mut self, query: &CharacterQuery, start: Vec3, displacement: Vec3, time: StepTime) -> bool {
        let (skin_width, mut has_new_constraint) = (query.skin_width, false);
        query.for_each_obstacle(start, displacement, time, |obstacle| {
            let (body, is_moving) = (obstacle.body, query.is_moving(obstacle.body));
            if query.is_pushable(body) {
                return;
            }
            self.has_moving_obstacles |= is_moving;
            let separation = query.compute_separation(start, &obstacle);
            let point = separation.witness_point.unwrap_or(start) + separation.normal * separation.distance;
            let motion = if time == StepTime::Start { query.predict_displacement(body, point) } else { Vec3::ZERO };
            let is_loose = body.is_dynamic() && query.ground_body != Some(body.id);
            let clearance = match (is_loose, is_moving) {
                (true, _) => -query.get_padding(body),
                (false, true) => skin_width,
                (false, false) => MIN_CLEARANCE * skin_width,
            };
            let relative_motion = displacement - motion;
            let hit = if separation.distance < clearance {
                Some((0.0, select_exit(query, start, &obstacle, separation)))
            } else {
                query.advance_to_obstacle((start, relative_motion), &obstacle, separation, clearance)
            };
            let Some((fraction, separation)) = hit else { return };
            let normal = -separation.normal;
            let offset = normal.dot(relative_motion * fraction + motion) + skin_width - separation.distance;
            let priority = match body.kind {
                BodyKind::Static if normal.dot(query.settings.up) > MAX_OVERHANG_COSINE => Priority::StaticSupport,
                BodyKind::Static => Priority::StaticOverhang,
                BodyKind::Dynamic => Priority::Dynamic,
                _ if query.ground_body == Some(body.id) && query.is_walkable(normal) => Priority::Platform,
                BodyKind::Kinematic => Priority::Kinematic,
            };
            let is_redundant = self.constraints.iter().any(|(other_priority, other)| {
                *other_priority <= priority
                    && other.normal.dot(normal) > SAME_NORMAL_COSINE
                    && other.offset > offset - 0.1 * skin_width
            });
            if !is_redundant {
                let index = self.constraints.partition_point(|&(other_priority, _)| other_priority <= priority);
                self.constraints.insert(index, (priority, PlaneConstraint { normal, offset }));
                has_new_constraint = true;
            }
        });
        has_new_constraint
    }

    /// Returns the displacement closest to `target` that the constraints allow, and whether they crush the character.
    fn solve_constraints(&mut self, query: &CharacterQuery, target: Vec3) -> (Vec3, bool) {
        // Nearly opposite planes meet far away, where they no longer describe their obstacles.
        let violations = self.constraints.iter().map(|(_, plane)| plane.compute_violation(target.as_dvec3()) as f32);
        let max_distance = 2.0 * violations.fold(0.0, f32::max) + query.settings.radius;
        let solve = |planes: &[PlaneConstraint]| {
            solve_planes(planes, target).filter(|solution| solution.distance(target) <= max_distance)
        };
        self.accepted_planes.clear();
        self.accepted_planes.extend(self.constraints.iter().map(|&(_, plane)| plane));
        if let Some(solution) = solve(&self.accepted_planes) {
            return (solution, false);
        }
        self.accepted_planes.clear();
        let (mut displacement, mut is_crushed) = (target, false);
        for &(priority, plane) in &self.constraints {
            self.accepted_planes
                .push(PlaneConstraint { offset: plane.offset - RELAXATION * query.skin_width, ..plane });
            if let Some(solution) = solve(&self.accepted_planes) {
                displacement = solution;
            } else {
                self.accepted_planes.pop();
                is_crushed |= priority != Priority::Dynamic;
            }
        }
        (displacement, is_crushed)
    }
}

/// Selects the axis along which the core at `center` leaves `obstacle`. `separation` is along the shortest one.
fn select_exit(query: &CharacterQuery, center: Vec3, obstacle: &Obstacle, separation: Separation) -> Separation {
    let (core, up) = (query.get_core_at(center), query.settings.up);
    if separation.distance >= -query.get_padding(obstacle.body) {
        return separation;
    }
    let exit_along = |direction: Vec3| Separation::along_axis(-direction, &core, &obstacle.proxy);
    let (preferred, other) = match obstacle.proxy.core {
        // A triangle has no interior, so the shortest way out of one may lead into its neighbor.
        CoreShape::Triangle { normal, .. }
            if separation.distance < -0.5 * query.settings.radius
                || correct_internal_edge(&core, &obstacle.proxy, &separation).is_some() =>
        {
            let front = if query.is_walkable(-normal) { -normal } else { normal };
            (exit_along(front), exit_along(-front))
        }
        _ if obstacle.body.kind == BodyKind::Static && query.is_walkable(separation.normal) => {
            (exit_along(up), separation)
        }
        _ => return separation,
    };
    let is_preferred = preferred.distance > PREFERRED_DEPTH_RATIO * other.distance;
    // A half-space has no exit other than along its normal.
    if is_preferred && !matches!(obstacle.proxy.core, CoreShape::HalfSpace) { preferred } else { other }
}

/// Searches upward and sideways from `start` for the nearest position at which the core overlaps nothing.
fn find_free_position(query: &CharacterQuery, start: Vec3) -> Option<Vec3> {
    let (settings, axes) = (query.settings, query.get_core_at(start).axes);
    let horizontal_directions = (0..SEARCH_DIRECTION_COUNT).map(|index| {
        let (sine, cosine) = libm::sincosf(TAU * index as f32 / SEARCH_DIRECTION_COUNT as f32);
        axes.x_axis * cosine + axes.z_axis * sine
    });
    let directions = [settings.up].into_iter().chain(horizontal_directions);
    let first_distance = FIRST_SEARCH_DISTANCE * settings.radius;
    let distances = std::iter::successors(Some(first_distance), |distance| Some(distance * SEARCH_DISTANCE_RATIO));
    let mut candidates = (distances.take(SEARCH_DISTANCE_COUNT))
        .flat_map(|distance| directions.clone().map(move |direction| start + direction * distance));
    candidates.find(|&position| {
        let mut is_free = true;
        query.for_each_obstacle(position, Vec3::ZERO, StepTime::End, |obstacle| {
            is_free =
                is_free && (obstacle.body.is_dynamic() || query.compute_separation(position, &obstacle).distance > 0.0);
        });
        is_free
    })
}
