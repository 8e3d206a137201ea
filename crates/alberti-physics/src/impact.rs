//! Finding the islands in which a dynamic body has just hit a resting one. The solver keeps those from rebounding.

use std::num::NonZeroU16;

use alberti_core::archive::Archive;

use super::RigidBody;
use super::contact_update::NarrowPhaseOutput;
use super::island::IslandBuilder;
use super::manifold::Manifold;
use super::solver::Constraint;

/// How long an impact lasts, in seconds. It includes the recovery from its penetration.
pub const IMPACT_DURATION: f32 = 0.3;
/// The least approach speed of an impact, in speculative margins per second.
const MIN_IMPACT_SPEED: f32 = 2.0;
/// That speed is raised by what external forces add in this many steps. The solver leaves such speeds in a stack.
const MIN_IMPACT_STEP_COUNT: f32 = 1.0;
/// The highest speed of the slower body, as a fraction of the approach speed. A faster one is not resting on a support.
const MAX_SUPPORT_SPEED_FRACTION: f32 = 0.05;
/// The most steps until an impact. The prediction lets both bodies fall, so it can be one step late.
const MAX_STEPS_TO_IMPACT: f32 = 2.0;
/// The most contacts of an island with an impact. One scale factor does not fit the many impacts of a larger one.
const MAX_CONTACT_COUNT: u32 = 64;

/// A dynamic body that hits another, and the number of the step in which that was detected.
#[derive(Clone, Copy, Debug, Archive)]
pub struct Impact {
    pub body: u32,
    pub step: u64,
}

/// Whether one of the dynamic bodies `a` and `b` is at rest, and the other is about to hit it at the new `manifold`.
/// Pairs with restitution are left to the `restitution` module.
#[inline]
pub fn is_impact(manifold: &Manifold, a: &RigidBody, b: &RigidBody, dt: f32) -> bool {
    let approach_speed = (a.velocity - b.velocity).dot(manifold.normal);
    let min_speed = MIN_IMPACT_SPEED * a.margin.min(b.margin) + MIN_IMPACT_STEP_COUNT * a.velocity_delta.length();
    !(a.has_restitution || b.has_restitution)
        && approach_speed > min_speed
        && manifold.distance < MAX_STEPS_TO_IMPACT * approach_speed * dt
        && a.velocity.length().min(b.velocity.length()) < MAX_SUPPORT_SPEED_FRACTION * approach_speed
}

#[derive(Clone, Copy, Default)]
struct IslandSummary {
    contact_count: u32,
    /// Whether it has a contact with a non-dynamic body.
    is_anchored: bool,
    /// Whether it has a joint, or a contact with a moving kinematic body.
    is_excluded: bool,
    number: Option<NonZeroU16>,
}

/// Scratch buffers for numbering the islands that have an impact.
#[derive(Default)]
pub struct ImpactIslands {
    islands: IslandBuilder,
    /// Indexed by each island's root body.
    summaries: Vec<IslandSummary>,
}

impl ImpactIslands {
    /// Sets [`Constraint::impact_island`] in the islands of `impacts`, and returns the number of those islands.
    /// Removes the impacts of islands with more than [`MAX_CONTACT_COUNT`] contacts.
    pub fn assign_numbers(
        &mut self,
        (body_count, awake): (usize, &[u32]),
        impacts: &mut Vec<Impact>,
        contacts: &mut [NarrowPhaseOutput],
        joints: &[Constraint],
    ) -> usize {
        if impacts.is_empty() {
            return 0;
        }
        let constraints = contacts.iter().flat_map(|output| &output.constraints).chain(joints);
        self.islands.build(body_count, awake, constraints.clone());
        self.summaries.resize(body_count, IslandSummary::default());
        awake.iter().for_each(|&index| self.summaries[index as usize] = IslandSummary::default());
        for constraint in constraints {
            let summary = &mut self.summaries[self.islands.find_root(constraint.dynamic_body())];
            summary.contact_count += 1;
            summary.is_anchored |= constraint.is_dynamic != [true; 2];
            summary.is_excluded |= constraint.is_joint() || constraint.is_driven;
        }
        let mut island_count = 0;
        impacts.retain(|impact| {
            let summary = &mut self.summaries[self.islands.find_root(impact.body)];
            let is_eligible =
                summary.is_anchored && !summary.is_excluded && (2..=MAX_CONTACT_COUNT).contains(&summary.contact_count);
            if is_eligible && summary.number.is_none() && island_count < u16::MAX {
                island_count += 1;
                summary.number = NonZeroU16::new(island_count);
            }
            summary.contact_count <= MAX_CONTACT_COUNT
        });
        if island_count > 0 {
            for constraint in contacts.iter_mut().flat_map(|output| &mut output.constraints) {
                constraint.impact_island = self.summaries[self.islands.find_root(constraint.dynamic_body())].number;
            }
        }
        usize::from(island_count)
    }
}
