//! Copies the poses of bodies and agents, and the states of doors, to the objects that own them.
//!
//! The scene graph holds the poses at the end of the last step, so an edit never depends on the frame rate. The
//! interpolation between two steps applies only to what is drawn.

use super::Entities;
use crate::archive::Archive;
use crate::math::{DAffine3, Isometry};
use crate::scene::graph::Role;
use crate::scene::transform::to_f64_affine;
use crate::scene::{ObjectId, TransformSource};
use crate::world::State;

/// The link from a simulated entity to its object.
#[derive(Clone, Debug, Archive)]
pub(crate) struct Driver {
    slot: u32,
    pub source: TransformSource,
    /// The source's pose that the object's world transform corresponds to.
    pose: Isometry,
    /// The source's pose one step earlier.
    previous_pose: Isometry,
    /// Computed when the source first moves, so that an object at rest keeps its exact transform.
    source_from_object: Option<DAffine3>,
    /// The transform from `pose` to the pose that is drawn, unless they are equal.
    displayed_from_current: Option<Isometry>,
    /// Whether the source is a removed body or an open door.
    is_absent: bool,
    /// Whether the instances have not been updated since the source changed.
    is_dirty: bool,
}

/// Returns the current pose of `source`; `None` for a removed body or an open door.
pub(super) fn get_source_pose(source: TransformSource, state: &State) -> Option<Isometry> {
    match source {
        // Interpolate the center of mass, because it moves linearly while the body rotates.
        TransformSource::Body(id) => state.simulation.get(id).map(|body| Isometry::new(body.center(), body.rotation())),
        TransformSource::Agent(object) => state.agents.get_object_pose(object),
        TransformSource::Door(object) => (!state.agents.is_door_open(object)).then(Isometry::default),
    }
}

impl Entities {
    /// Makes the object in `slot` follow `source`. Its transform corresponds to `pose`, or else to the current pose.
    pub(super) fn add_driver(&mut self, slot: u32, source: TransformSource, pose: Option<Isometry>) {
        let pose = pose.or(get_source_pose(source, &self.state)).unwrap_or_default();
        self.graph[slot].driver = Some(self.drivers.len() as u32);
        self.drivers.push(Driver {
            slot,
            source,
            pose,
            previous_pose: pose,
            source_from_object: None,
            displayed_from_current: None,
            is_absent: false,
            is_dirty: false,
        });
    }

    pub(super) fn remove_driver(&mut self, index: u32) {
        self.drivers.swap_remove(index as usize);
        if let Some(moved) = self.drivers.get(index as usize) {
            self.graph[moved.slot].driver = Some(index);
        }
    }

    /// Records that the object of a driver was teleported, and corresponds to `pose`, or else to the source's pose.
    pub(super) fn rebind_driver(&mut self, index: u32, pose: Option<Isometry>) {
        let driver = &mut self.drivers[index as usize];
        driver.pose = pose.or_else(|| get_source_pose(driver.source, &self.state)).unwrap_or(driver.pose);
        (driver.previous_pose, driver.source_from_object, driver.displayed_from_current) = (driver.pose, None, None);
    }

    /// The source that moves the object in `slot`.
    pub fn find_source(&self, slot: u32) -> Option<TransformSource> {
        Some(self.drivers[self.graph.get_owner(slot)?.driver? as usize].source)
    }

    /// Moves every object to its source's pose. The poses before this call become the start of the interpolation.
    pub fn sync_objects(&mut self) {
        (0..self.drivers.len()).for_each(|index| self.sync_object(index));
    }

    /// Returns the poses at which the interpolation of the objects starts.
    pub fn save_previous_poses(&self) -> Vec<Isometry> {
        self.drivers.iter().map(|driver| driver.previous_pose).collect()
    }

    /// Like [`Entities::sync_objects`], with an interpolation that starts at `previous_poses`.
    pub fn sync_objects_from(&mut self, previous_poses: &[Isometry]) {
        self.sync_objects();
        for (driver, &pose) in self.drivers.iter_mut().zip(previous_poses).filter(|(driver, _)| !driver.is_absent) {
            driver.previous_pose = pose;
        }
    }

    /// Moves each object whose source has changed since the last synchronization, without interpolation.
    pub fn snap_changed_objects(&mut self) {
        for index in 0..self.drivers.len() {
            let Driver { source, pose, is_absent, .. } = self.drivers[index];
            if get_source_pose(source, &self.state) != (!is_absent).then_some(pose) {
                self.snap_object(index);
            }
        }
    }

    /// Moves the objects of the drivers from `first_index` on to their sources' poses, without interpolation.
    pub fn snap_objects(&mut self, first_index: usize) {
        (first_index..self.drivers.len()).for_each(|index| self.snap_object(index));
    }

    pub(super) fn snap_object(&mut self, index: usize) {
        self.sync_object(index);
        self.drivers[index].previous_pose = self.drivers[index].pose;
        self.display_object(index, 1.0);
    }

    fn sync_object(&mut self, index: usize) {
        let (driver, graph) = (&mut self.drivers[index], &mut self.graph);
        let pose = get_source_pose(driver.source, &self.state);
        driver.is_dirty |= std::mem::replace(&mut driver.is_absent, pose.is_none()) != pose.is_none();
        driver.previous_pose = driver.pose;
        let Some(pose) = pose.filter(|&pose| pose != driver.pose) else { return };
        let root = driver.slot;
        let source_from_object = (driver.source_from_object)
            .get_or_insert_with(|| to_f64_affine(driver.pose).inverse() * graph[root].world_from_object);
        graph[root].world_from_object = to_f64_affine(pose) * *source_from_object;
        (driver.pose, driver.is_dirty) = (pose, true);
        if graph[root].parent.is_some() {
            graph.update_local_transform(root);
        }
        let mut next = graph.find_next(root, root, true);
        while let Some(slot) = next {
            let is_follower = graph[slot].role == Role::Passive;
            if is_follower {
                graph.update_world_transform(slot)
            } else {
                graph.update_local_transform(slot)
            }
            next = graph.find_next(root, slot, is_follower);
        }
    }

    /// Moves the instances to their sources' poses at `step_fraction` of the last step. Returns whether any changed.
    pub fn display_objects(&mut self, step_fraction: f32) -> bool {
        (0..self.drivers.len())
            .fold(false, |has_changed, index| self.display_object(index, step_fraction) | has_changed)
    }

    fn display_object(&mut self, index: usize, step_fraction: f32) -> bool {
        let driver @ &mut Driver { pose, previous_pose, slot, .. } = &mut self.drivers[index];
        let displayed_from_current = (step_fraction < 1.0 && pose != previous_pose).then(|| {
            let position = previous_pose.position.lerp(pose.position, step_fraction);
            Isometry::new(position, previous_pose.rotation.lerp(pose.rotation, step_fraction)) * pose.inverse()
        });
        let has_changed =
            std::mem::take(&mut driver.is_dirty) || displayed_from_current != driver.displayed_from_current;
        if has_changed {
            driver.displayed_from_current = displayed_from_current;
            self.write_follower_transforms(slot);
        }
        has_changed
    }

    /// Hides the instances that follow `owner`, such as a first-person player's, and shows those hidden before.
    pub fn set_hidden_owner(&mut self, owner: Option<ObjectId>) {
        let previous_owner = std::mem::replace(&mut self.render_list.hidden_owner, owner);
        for owner in [previous_owner, owner].into_iter().flatten().filter(|_| previous_owner != owner) {
            if self.graph.get(owner).is_some() {
                self.write_follower_transforms(owner.index);
            }
        }
    }

    fn write_follower_transforms(&mut self, root: u32) {
        let mut next = Some(root);
        while let Some(slot) = next {
            let is_follower = slot == root || self.graph[slot].role == Role::Passive;
            if is_follower {
                self.write_transforms(slot, false);
            }
            next = self.graph.find_next(root, slot, is_follower);
        }
    }

    /// Computes the transform with which the object in `slot` is drawn, in the renderer's coordinates, and whether it
    /// is shown.
    #[inline(always)]
    pub fn compute_display_transform(&self, slot: u32) -> (DAffine3, bool) {
        let node = &self.graph[slot];
        let (mut transform, mut is_shown) = (node.world_from_object, !node.inherited.is_hidden);
        if let Some(index) = self.graph.get_owner(slot).and_then(|owner| owner.driver) {
            let driver = &self.drivers[index as usize];
            is_shown &= !driver.is_absent;
            if let Some(displayed_from_current) = driver.displayed_from_current {
                transform = to_f64_affine(displayed_from_current) * transform;
            }
        }
        transform.translation -= self.render_list.origin;
        (transform, is_shown)
    }
}
