//! Replacing the collider of a body.

use super::rigid_body::State;
use super::{BodyId, Collider, Invalid, Simulation};

impl Simulation {
    /// Returns the error that [`Self::set_collider`] would return, without changing anything.
    pub fn check_collider(&self, id: BodyId, collider: &Collider) -> Result<(), Invalid> {
        let body = self.get(id).ok_or_else(|| Invalid::new("id", "names a body that is not in the simulation"))?;
        body.kind.check_collider(collider)
    }

    /// Replaces a body's collider, and wakes the body and its neighbors. An error changes nothing.
    ///
    /// The body keeps its id, the pose of its origin, its velocity field and its joints' anchors. It keeps its
    /// [`mass`](crate::Body::mass) if it was defined with one, and otherwise its density. Its center of mass and its
    /// inertia are recomputed. A contact that persists with the new collider causes no event.
    #[doc(alias = "set_shape")]
    pub fn set_collider(&mut self, id: BodyId, collider: Collider) -> Result<(), Invalid> {
        self.check_collider(id, &collider)?;
        self.mark_dirty(id.index);
        let body = &mut self.bodies[id.index as usize];
        let center_offset = collider.center_of_mass - body.collider.center_of_mass;
        body.set_collider(collider);
        if !std::mem::replace(&mut body.has_new_collider, true) {
            self.new_colliders.push(id.index);
        }
        self.translate_anchors(id.index, -center_offset);
        self.schedule_overlap_test(id.index);
        self.has_new_islands = true;
        Ok(())
    }

    /// Discards the manifolds of the bodies whose colliders were replaced, and wakes the other body of each pair. The
    /// broad phase must be up to date: a pair that it does not find is about to be removed.
    pub(super) fn discard_stale_manifolds(&mut self) {
        let mut neighbors = Vec::new();
        while let Some(index) = self.new_colliders.pop() {
            let body = &mut self.bodies[index as usize];
            body.has_new_collider = false;
            if body.state == State::Removed {
                continue;
            }
            let (bounds, layers) = (body.proxy.bounds.swept, !body.proxy.ignores);
            self.broad_phase.dynamic_tree.overlapping(self.settings.simd, bounds, layers, |other| {
                let has_pair = self.contact_caches[other as usize].discard_manifolds(|paired| paired == index);
                neighbors.extend(has_pair.then_some(other));
            });
            let cache = &mut self.contact_caches[index as usize];
            cache.discard_manifolds(|_| true);
            neighbors.extend(cache.pairs.iter().map(|pair| pair.other));
        }
        neighbors.into_iter().for_each(|index| self.wake_island(index));
    }
}
