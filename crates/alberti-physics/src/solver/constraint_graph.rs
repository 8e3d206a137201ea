//! Greedy coloring of the constraint graph, and packing each color into batches, as in Box2D v3 (Catto, "SIMD Matters",
//! 2024).

use std::num::NonZeroU16;
use std::ops::Range;

use crate::RigidBody;
use crate::substep_level::SubstepLevel;
use alberti_core::simd::LANES;

/// The number of colors that a body may use before its further constraints go into hub batches.
const HUB_DEGREE: u32 = 20;
/// The lowest class of a joint. A contact's class is its point count minus one.
pub const FIRST_JOINT_CLASS: u8 = MAX_CLASSES as u8;
/// The most classes of contact, or of joint.
const MAX_CLASSES: usize = 8;

/// An edge of the constraint graph: a manifold or a joint.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    pub bodies: [u32; 2],
    /// The manifold's index in its first body's contact cache, or the joint's index.
    pub item: u32,
    /// `LANES` times the index of its batch plan, plus its lane.
    location: u32,
    /// The point count or joint type. Only constraints of one class share a batch.
    class: u8,
    /// Whether each body is dynamic.
    pub is_dynamic: [bool; 2],
    /// The level of its island, which selects its solver.
    pub level: SubstepLevel,
    /// Whether a motor, a spring or a moving kinematic body can load it with a force of any size.
    pub is_driven: bool,
    /// Whether it has a motor with nonzero speed.
    pub has_running_motor: bool,
    /// The number of its island among those that have an impact.
    pub impact_island: Option<NonZeroU16>,
}

impl Constraint {
    /// Whether it does more than hold a free body off a static one.
    #[inline]
    pub fn is_coupling(&self) -> bool {
        self.is_dynamic == [true; 2] || self.is_driven || self.is_joint()
    }

    #[inline]
    pub fn new(bodies: [u32; 2], [a, b]: [&RigidBody; 2], item: u32, class: u8) -> Self {
        let is_dynamic = [a.is_dynamic(), b.is_dynamic()];
        let level = if is_dynamic[0] { a.substep_level } else { b.substep_level };
        let is_driven = [a, b].iter().any(|body| !body.is_dynamic() && !body.is_asleep());
        Self {
            bodies,
            item,
            location: 0,
            class,
            is_dynamic,
            level,
            is_driven,
            has_running_motor: false,
            impact_island: None,
        }
    }

    pub fn is_joint(&self) -> bool {
        self.class >= FIRST_JOINT_CLASS
    }

    /// The index of one of its dynamic bodies.
    pub fn dynamic_body(&self) -> u32 {
        self.bodies[usize::from(!self.is_dynamic[0])]
    }
}

/// Maps between simulation and solver body indices, in order of first use. Solver body 0 is the fixed world.
#[derive(Default)]
pub struct BodyMap {
    pub bodies: Vec<u32>,
    /// For each body of the simulation, its solver index, or zero if it has none.
    solver_indices: Vec<u32>,
}

impl BodyMap {
    /// Keeps the first `kept_count` solver bodies, for a simulation of `body_count` bodies.
    pub fn truncate(&mut self, kept_count: usize, body_count: usize) {
        self.bodies.drain(kept_count..).for_each(|body| self.solver_indices[body as usize] = 0);
        self.bodies.resize(kept_count.max(1), 0);
        self.solver_indices.resize(body_count, 0);
    }

    #[inline]
    fn get_or_insert(&mut self, body: u32) -> u32 {
        let solver_index = &mut self.solver_indices[body as usize];
        if *solver_index == 0 && body != 0 {
            *solver_index = self.bodies.len() as u32;
            self.bodies.push(body);
        }
        *solver_index
    }

    #[inline]
    pub fn solver_index_of(&self, body: u32) -> Option<usize> {
        Some(self.solver_indices[body as usize] as usize).filter(|&solver_index| solver_index != 0)
    }
}

/// One lane of a batch.
#[derive(Clone, Copy, Default)]
pub struct LanePlan {
    /// The solver index of each body, with [`LanePlan::DYNAMIC_FLAG`] set if it is dynamic.
    pub solver_indices: [u32; 2],
    pub first_body: u32,
    pub item: u32,
}

impl LanePlan {
    pub const DYNAMIC_FLAG: u32 = 1 << 31;
}

/// The constraints of one batch. Lanes from `len` on refer to the fixed world.
#[derive(Clone, Default)]
pub struct BatchPlan {
    pub lanes: [LanePlan; LANES],
    pub len: usize,
    pub class: usize,
    /// The solver body that receives this batch's writes to bodies that are not dynamic.
    pub dummy_body: u32,
    /// Whether all its constraints have the same second body.
    pub is_hub: bool,
    color: u32,
}

impl BatchPlan {
    /// Puts `constraint` in the next lane. `plan_index` is the plan's own.
    #[inline]
    fn push(&mut self, plan_index: u32, constraint: &mut Constraint, solver_indices: [u32; 2]) {
        let solver_indices =
            [0, 1].map(|side| solver_indices[side] | (LanePlan::DYNAMIC_FLAG * u32::from(constraint.is_dynamic[side])));
        self.lanes[self.len % LANES] =
            LanePlan { solver_indices, first_body: constraint.bodies[0], item: constraint.item };
        constraint.location = plan_index * LANES as u32 + self.len as u32;
        self.len += 1;
    }
}

#[derive(Default)]
pub struct ConstraintGraph {
    plans: Vec<BatchPlan>,
    /// The plan index of each batch, and the batch index of each plan.
    plan_indices: Vec<u32>,
    batch_indices: Vec<u32>,
    /// The end of each color's range of batches.
    color_ends: Vec<usize>,
    /// For each color and class: one plus the index of the plan that is being filled, or zero.
    open_plans: Vec<[u32; MAX_CLASSES]>,
    /// For each solver body, a bit for each color that writes it.
    used_colors: Vec<u64>,
}

impl ConstraintGraph {
    /// Assigns each constraint the first color that writes neither of its bodies yet. Constraints arrive roughly in
    /// body order, and so do the batches of a color, which keeps each thread in its own part of the world.
    pub fn build_graph<'a>(
        &mut self,
        chunks: impl Iterator<Item = &'a mut [Constraint]>,
        level: SubstepLevel,
        body_map: &mut BodyMap,
    ) {
        self.plans.clear();
        self.open_plans.clear();
        self.used_colors.clear();
        let mut overflow = Vec::new();
        for constraints in chunks {
            self.used_colors.resize(self.used_colors.len().max(body_map.bodies.len() + 2 * constraints.len()), 0);
            for constraint in constraints.iter_mut().filter(|constraint| constraint.level == level) {
                let solver_indices = constraint.bodies.map(|body| body_map.get_or_insert(body));
                let Some(color) = self.assign_color(solver_indices, constraint.is_dynamic) else {
                    overflow.push(constraint);
                    continue;
                };
                if color >= self.open_plans.len() {
                    self.open_plans.resize(color + 1, [0; MAX_CLASSES]);
                }
                let class = usize::from(constraint.class) % MAX_CLASSES;
                let open_plan = &mut self.open_plans[color][class];
                if *open_plan == 0 {
                    self.plans.push(BatchPlan { class, color: color as u32, ..BatchPlan::default() });
                    *open_plan = self.plans.len() as u32;
                }
                let plan = &mut self.plans[*open_plan as usize - 1];
                plan.push(*open_plan - 1, constraint, solver_indices);
                *open_plan = if plan.len == LANES { 0 } else { *open_plan };
            }
        }
        self.add_hub_batches(overflow, body_map);
        self.sort_by_color();
    }

    /// Returns `None` if the second body is a hub, or if no color is free.
    #[inline]
    fn assign_color(&mut self, solver_indices: [u32; 2], is_dynamic: [bool; 2]) -> Option<usize> {
        let [a, b] = solver_indices.map(|index| index as usize);
        let color = (self.used_colors[a] | self.used_colors[b]).trailing_ones();
        if color >= HUB_DEGREE && (color == u64::BITS || self.used_colors[b].count_ones() >= HUB_DEGREE) {
            return None;
        }
        self.used_colors[a] |= u64::from(is_dynamic[0]) << color;
        self.used_colors[b] |= u64::from(is_dynamic[1]) << color;
        Some(color as usize)
    }

    /// Packs constraints that share their second body, such as those of crates on a barge, into batches with a color
    /// each. Every lane moves its own copy of that body, with a share of its mass, and the copies are then averaged:
    /// Tonge et al., "Mass Splitting for Jitter-Free Parallel Rigid Body Simulation" (2012).
    fn add_hub_batches(&mut self, mut constraints: Vec<&mut Constraint>, body_map: &mut BodyMap) {
        constraints.sort_by_key(|constraint| (constraint.bodies[1], constraint.class, constraint.bodies[0]));
        for group in constraints.chunk_by_mut(|a, b| (a.bodies[1], a.class) == (b.bodies[1], b.class)) {
            // Dealing them in turn keeps those with the same first body in different batches.
            let max_repeats = group.chunk_by(|a, b| a.bodies[0] == b.bodies[0]).map(<[_]>::len).max().unwrap_or(0);
            let (first_plan, plan_count) = (self.plans.len(), group.len().div_ceil(LANES).max(max_repeats));
            for _ in 0..plan_count {
                let (class, color) = (usize::from(group[0].class) % MAX_CLASSES, self.open_plans.len() as u32);
                self.plans.push(BatchPlan { class, color, is_hub: group[0].is_dynamic[1], ..BatchPlan::default() });
                self.open_plans.push([0; MAX_CLASSES]);
            }
            for (constraint, plan_index) in group.iter_mut().zip((first_plan..first_plan + plan_count).cycle()) {
                let solver_indices = constraint.bodies.map(|body| body_map.get_or_insert(body));
                self.plans[plan_index].push(plan_index as u32, constraint, solver_indices);
            }
        }
    }

    fn sort_by_color(&mut self) {
        self.color_ends.clear();
        self.color_ends.resize(self.open_plans.len() + 1, 0);
        self.plans.iter().for_each(|plan| self.color_ends[plan.color as usize + 1] += 1);
        (1..self.color_ends.len()).for_each(|color| self.color_ends[color] += self.color_ends[color - 1]);
        self.plan_indices.resize(self.plans.len(), 0);
        self.batch_indices.clear();
        for (index, plan) in (0..).zip(&self.plans) {
            let batch = &mut self.color_ends[plan.color as usize];
            self.plan_indices[*batch] = index;
            self.batch_indices.push(*batch as u32);
            *batch += 1;
        }
    }

    /// Assigns each batch a dummy body, starting at solver index `first`.
    pub fn assign_dummy_bodies(&mut self, first: usize) {
        self.plans.iter_mut().zip(&self.batch_indices).for_each(|(plan, batch)| plan.dummy_body = first as u32 + batch);
    }

    /// Checks what the solver's unsafe code relies on: within a color, a dynamic body is in only one lane, and every
    /// batch has its own dummy body.
    pub fn is_valid_coloring(&self) -> bool {
        self.colors().all(|batch_range| {
            let mut written = Vec::new();
            let mut read_only = Vec::new();
            for plan in batch_range.map(|batch| self.plan(batch)) {
                written.push(plan.dummy_body);
                let (firsts, seconds) = (
                    plan.lanes.iter().map(|lane| lane.solver_indices[0]),
                    plan.lanes.iter().map(|lane| lane.solver_indices[1]),
                );
                let hub = plan.is_hub.then_some(plan.lanes[0].solver_indices[1]);
                for index in firsts.chain(seconds.filter(|&index| Some(index) != hub)).chain(hub) {
                    let list = if index & LanePlan::DYNAMIC_FLAG != 0 { &mut written } else { &mut read_only };
                    list.push(index & !LanePlan::DYNAMIC_FLAG);
                }
            }
            written.sort_unstable();
            written.is_sorted_by(|a, b| a < b) && read_only.iter().all(|index| written.binary_search(index).is_err())
        })
    }

    /// The number of batches.
    pub fn len(&self) -> usize {
        self.plans.len()
    }

    /// Yields the range of batches of each color.
    pub fn colors(&self) -> impl Iterator<Item = Range<usize>> {
        self.color_ends
            .iter()
            .scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
            .filter(|batch_indices| !batch_indices.is_empty())
    }

    pub fn plan(&self, batch: usize) -> &BatchPlan {
        &self.plans[self.plan_indices[batch] as usize]
    }

    /// Returns the batch index and lane of `constraint`.
    #[inline]
    pub fn locate(&self, constraint: &Constraint) -> (usize, usize) {
        (self.batch_indices[constraint.location as usize / LANES] as usize, constraint.location as usize % LANES)
    }
}

#[cfg(test)]
mod tests {
    use alberti_core::rng::Rng;

    use super::*;

    /// Builds a random graph in which every fifth body is static, and a few bodies are hubs.
    fn build_random_graph(seed: u64) -> (ConstraintGraph, BodyMap, Vec<Constraint>) {
        let mut rng = Rng::new(seed);
        let body_count = 20 + rng.next_index(300);
        let mut constraints = Vec::new();
        for item in 0..1500 {
            let bodies = [rng.next_index(body_count), rng.next_index(if item % 3 == 0 { 4 } else { body_count })]
                .map(|body| body as u32);
            let is_dynamic = bodies.map(|body| body % 5 != 0);
            if bodies[0] != bodies[1] && is_dynamic != [false; 2] {
                let class = rng.next_index(4) as u8;
                constraints.push(Constraint {
                    impact_island: None,
                    bodies,
                    item,
                    location: 0,
                    class,
                    is_dynamic,
                    level: SubstepLevel::default(),
                    is_driven: false,
                    has_running_motor: false,
                });
            }
        }
        let (mut graph, mut body_map) = (ConstraintGraph::default(), BodyMap::default());
        body_map.truncate(0, body_count);
        graph.build_graph(constraints.chunks_mut(100), SubstepLevel::default(), &mut body_map);
        graph.assign_dummy_bodies(body_map.bodies.len());
        (graph, body_map, constraints)
    }

    #[test]
    fn coloring_never_shares_dynamic_body() {
        for seed in 0..40 {
            let (graph, body_map, constraints) = build_random_graph(seed);
            let colors: Vec<_> = graph.colors().collect();
            assert!(graph.plans.iter().any(|plan| plan.is_hub && plan.len > 1) && graph.is_valid_coloring());
            let mut written = std::collections::BTreeSet::new();
            for constraint in &constraints {
                let (batch, lane) = graph.locate(constraint);
                let (plan, color) = (graph.plan(batch), colors.iter().position(|color| color.contains(&batch)));
                assert_eq!((plan.lanes[lane].item, plan.class), (constraint.item, constraint.class.into()));
                for side in 0..2 {
                    let solver_index = plan.lanes[lane].solver_indices[side] & !LanePlan::DYNAMIC_FLAG;
                    assert_eq!(body_map.bodies[solver_index as usize], constraint.bodies[side]);
                    let is_split = plan.is_hub && side == 1 && lane > 0;
                    assert!(
                        !constraint.is_dynamic[side] || is_split || written.insert((color, constraint.bodies[side]))
                    );
                }
            }
        }
    }

    #[test]
    fn validation_rejects_shared_dynamic_body() {
        let (mut graph, ..) = build_random_graph(1);
        let plan = graph.plans.iter_mut().find(|plan| plan.len > 1).unwrap();
        plan.lanes[1] = plan.lanes[0];
        assert!(!graph.is_valid_coloring());
    }
}
