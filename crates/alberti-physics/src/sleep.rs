//! Sleeping: islands at rest are skipped until something wakes them.

use super::rigid_body::State;
use super::solver::Constraint;
use super::{BodyKind, Simulation};

use super::island::IslandBuilder;

/// How long every body of an island must have been at rest before the island sleeps, in seconds.
const TIME_TO_SLEEP: f32 = 0.5;

impl Simulation {
    /// Wakes the body `index` and the rest of its sleeping island.
    #[inline]
    pub(super) fn wake_island(&mut self, mut index: u32) {
        self.bodies[index as usize].sleep_timer = 0.0;
        loop {
            let body = &mut self.bodies[index as usize];
            if body.state != State::Asleep || body.kind == BodyKind::Static {
                return;
            }
            (body.state, body.sleep_timer) = (State::Awake, 0.0);
            self.awake.push(index);
            self.monitored.push(index);
            self.newly_awake.push(index);
            self.has_new_islands = true;
            self.are_joints_dirty |= body.joint_count > 0;
            index = std::mem::replace(&mut body.next_in_island, index);
        }
    }

    /// Monitors the sleeping neighbors of newly awake bodies, since they may own the pairs between them.
    pub(super) fn monitor_neighbors(&mut self) {
        if self.awake.len() < self.non_static_count + self.removed.len() {
            let proxies = self.newly_awake.iter().map(|&index| &self.bodies[index as usize].proxy);
            for proxy in proxies.filter(|proxy| !proxy.bounds.swept.is_empty()) {
                self.broad_phase.dynamic_tree.overlapping(
                    self.settings.simd,
                    proxy.bounds.swept,
                    !proxy.ignores,
                    |other| {
                        self.monitored.extend(self.bodies[other as usize].is_asleep().then_some(other));
                    },
                );
            }
        }
        self.newly_awake.clear();
        for list in [&mut self.awake, &mut self.monitored] {
            if !list.is_sorted_by(|first, second| first < second) {
                list.sort();
                list.dedup();
            }
        }
    }

    /// Puts to sleep each island that has been at rest for long enough, and that no motor or kinematic body drives.
    pub(super) fn sleep_resting_islands<'a>(
        &mut self,
        islands: &mut IslandBuilder,
        constraints: impl Iterator<Item = &'a Constraint> + Clone,
    ) {
        let bodies = &mut self.bodies;
        if self.awake.iter().all(|&index| bodies[index as usize].sleep_timer < TIME_TO_SLEEP) {
            return;
        }
        islands.build(bodies.len(), &self.awake, constraints.clone());
        let moving_bodies =
            self.awake.iter().copied().filter(|&index| bodies[index as usize].sleep_timer < TIME_TO_SLEEP);
        let is_driven = |constraint: &&Constraint| {
            let is_moving =
                |side: usize| !constraint.is_dynamic[side] && !bodies[constraint.bodies[side] as usize].is_asleep();
            constraint.has_running_motor || is_moving(0) || is_moving(1)
        };
        moving_bodies
            .chain(constraints.filter(is_driven).map(Constraint::dynamic_body))
            .for_each(|index| islands.mark(index));
        self.awake.retain(|&index| {
            let (root_index, is_awake) = (islands.find_root(index), islands.is_marked(index));
            if !is_awake {
                let next = std::mem::replace(&mut bodies[root_index].next_in_island, index);
                let body = &mut bodies[index as usize];
                (body.state, body.next_in_island, body.angular_reach) = (State::Asleep, next, 0.0);
                self.are_joints_dirty |= body.joint_count > 0;
                [body.velocity, body.angular_velocity, body.displacement] = Default::default();
            }
            is_awake
        });
    }
}
