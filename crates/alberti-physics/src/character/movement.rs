//! A character's own motion: sliding along walls, climbing slopes and stairs, falling and landing.
//!
//! Each move casts toward its goal. A hit adds a plane constraint, and the goal becomes the point closest to the target
//! that satisfies all constraints so far, which follows a wall or a crease and stops in a corner of any angle.

use super::CharacterContact;
use super::plane_solver::{PlaneConstraint, solve_planes};
use super::query::{CastHit, CharacterQuery};
use alberti_core::math::Vec3;

/// The maximum number of casts in one move.
const MAX_ITERATIONS: usize = 8;
/// The distance by which constraints may lengthen a move, in skin widths. More means that they are nearly opposite.
const MAX_PUSHBACK: f32 = 4.0;
/// The minimum distance that a character moves onto a stair, in skin widths. With less, its core would miss the tread.
const MIN_STAIR_ADVANCE: f32 = 2.0;
/// The sine of the angle from vertical below which a normal has no usable horizontal direction.
const MIN_HORIZONTAL_SINE: f32 = 1e-3;

/// The end of a move.
#[derive(Clone, Copy)]
pub(super) struct MoveResult {
    pub position: Vec3,
    /// What ended a vertical move: the ground or a ceiling.
    pub support: Option<CharacterContact>,
}

/// Moves the center of a character's cylinder.
pub(super) struct Mover<'a> {
    pub query: CharacterQuery<'a>,
    /// The constraints of the current move, relative to its start.
    pub planes: &'a mut Vec<PlaneConstraint>,
    /// Receives the hits of horizontal moves.
    pub contacts: &'a mut Vec<CharacterContact>,
}

impl Mover<'_> {
    /// Moves by the horizontal `displacement`, up walkable slopes and along walls.
    pub fn slide(&mut self, start: Vec3, displacement: Vec3) -> Vec3 {
        let (query, up) = (self.query, self.query.settings.up);
        let (mut offset, mut target, mut goal) = (Vec3::ZERO, displacement, displacement);
        self.planes.clear();
        for _ in 0..MAX_ITERATIONS {
            let Some(CastHit { contact, fraction, pushback }) = query.cast(start + offset, goal - offset) else {
                return start + goal;
            };
            offset += (goal - offset) * fraction;
            self.contacts.push(contact);
            let (normal, cosine) = (contact.normal, contact.normal.dot(up));
            let (wall_normal, sine) = query.settings.project_horizontally(normal).normalize_and_length();
            let mut plane = PlaneConstraint { normal, offset: normal.dot(offset) + pushback };
            let is_floor = query.is_walkable(normal) && !query.is_pushable(&query.simulation[contact.body]);
            if cosine > 0.0 && (is_floor || sine < MIN_HORIZONTAL_SINE) {
                // Raising the target keeps the horizontal speed on a slope.
                target += up * ((plane.offset - normal.dot(target)) / cosine).max(0.0);
            } else if cosine > 0.0 {
                // A steep slope acts as a vertical wall, or sliding along it would climb it.
                let distance = (pushback / sine).min(2.0 * pushback);
                plane = PlaneConstraint { normal: wall_normal, offset: wall_normal.dot(offset) + distance };
            }
            self.planes.push(plane);
            match self.solve_within(target, target.length()) {
                Some(solution) => goal = solution,
                None => break,
            }
        }
        start + offset
    }

    /// Moves up by `distance`, or down if it is negative. It slides along steep surfaces, and stops at a floor or a
    /// ceiling, or in a crease that is as level as one.
    pub fn move_vertically(&mut self, start: Vec3, distance: f32) -> MoveResult {
        let (query, direction) = (self.query, self.query.settings.up * distance.signum());
        let target = direction * distance.abs();
        let (mut offset, mut goal, mut support) = (Vec3::ZERO, target, None);
        self.planes.clear();
        for _ in 0..MAX_ITERATIONS {
            let Some(CastHit { contact, fraction, pushback }) = query.cast(start + offset, goal - offset) else {
                return MoveResult { position: start + goal, support: None };
            };
            offset += (goal - offset) * fraction;
            let cosine = -contact.normal.dot(direction);
            if cosine >= query.cos_max_slope {
                // Moving back along the normal would make the character creep down a slope.
                let retreat = (pushback / cosine).min(offset.dot(direction).max(0.0) + pushback);
                return MoveResult { position: start + offset - direction * retreat, support: Some(contact) };
            }
            support = if cosine > 0.0 { Some(contact) } else { support };
            self.planes.push(PlaneConstraint { normal: contact.normal, offset: contact.normal.dot(offset) + pushback });
            let Some(solution) = self.solve_within(target, distance.abs()) else { break };
            let reaction = (solution - target).normalize_or_zero();
            if self.planes.len() > 1 && -reaction.dot(direction) >= query.cos_max_slope {
                let rest_offset = solve_planes(self.planes, offset)
                    .filter(|rest_offset| rest_offset.distance(offset) < MAX_PUSHBACK * query.skin_width);
                let support = support.map(|contact| CharacterContact { normal: reaction, ..contact });
                return MoveResult { position: start + rest_offset.unwrap_or(offset), support };
            }
            goal = solution;
        }
        // The character is wedged unless it made progress.
        let support = support.filter(|_| offset.dot(direction) < query.skin_width);
        MoveResult {
            position: start + offset,
            support: support.map(|contact| CharacterContact { normal: -direction, ..contact }),
        }
    }

    /// Moves down onto the ground, if there is any within `max_drop` below `start`.
    pub fn stick_to_floor(&mut self, start: Vec3, max_drop: f32) -> Option<MoveResult> {
        let skin_width = self.query.skin_width;
        let result = self.move_vertically(start, -(max_drop + 2.0 * skin_width));
        let deviation = self.query.settings.project_horizontally(result.position - start).length();
        (result.support.is_some() && deviation < MAX_PUSHBACK * skin_width).then_some(result)
    }

    /// Moves up, forward by `displacement` and down, if that ends on ground that is at most `max_height` higher, and
    /// further than `slide_end`, the result of [`Self::slide`].
    pub fn climb_stair(
        &mut self,
        start: Vec3,
        displacement: Vec3,
        slide_end: Vec3,
        max_height: f32,
    ) -> Option<MoveResult> {
        let (query, contact_count) = (self.query, self.contacts.len());
        let shortfall = displacement - query.settings.project_horizontally(slide_end - start);
        let (direction, length) = shortfall.normalize_and_length();
        if max_height <= 0.0 || length < 0.01 * displacement.length() || contact_count == 0 {
            return None;
        }
        let displacement = displacement + direction * (MIN_STAIR_ADVANCE * query.skin_width - length).max(0.0);
        let climb = |mover: &mut Self, offset: Vec3, height: f32| {
            let raised = mover.move_vertically(start + offset, height).position;
            let advanced = mover.slide(raised, displacement);
            let is_further = |position: Vec3| (position - offset - slide_end).dot(direction) > 0.5 * query.skin_width;
            is_further(advanced).then_some(())?;
            let result = mover.stick_to_floor(advanced, (advanced - offset - start).dot(query.settings.up).max(0.0))?;
            let ground = &query.simulation[result.support?.body];
            (is_further(result.position) && !query.is_pushable(ground)).then_some(result)
        };
        // A disc measures the stair first. Raising the whole cylinder any higher could make it hit a lintel.
        let disc_offset;
        (self.query, disc_offset) = query.to_foot_disc();
        let tread = climb(self, disc_offset, max_height);
        self.query = query;
        let height = tread.map(|tread| (tread.position - disc_offset - start).dot(query.settings.up));
        let result = height.filter(|&height| height > 0.0).and_then(|height| climb(self, Vec3::ZERO, height));
        self.contacts.truncate(contact_count);
        result
    }

    /// Solves the constraints for `target`, unless the solution is much further than `max_distance` from the start.
    fn solve_within(&self, target: Vec3, max_distance: f32) -> Option<Vec3> {
        solve_planes(self.planes, target)
            .filter(|solution| solution.length() <= max_distance + MAX_PUSHBACK * self.query.skin_width)
    }
}
