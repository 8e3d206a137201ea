//! Adding, changing, selecting and removing cameras.

use super::EditError;
use crate::scene::CameraId;
use crate::scene::desc::CameraDesc;
use crate::world::World;

impl World {
    /// Adds a camera. As in a scene file, the first camera is the default one.
    pub fn add_camera(&mut self, desc: &CameraDesc) -> Result<CameraId, EditError> {
        self.check_references(&desc.parent)?;
        let id = self.entities.add_camera(desc, &self.scene.contents)?;
        if self.entities.cameras.len() == 1 {
            self.activate_camera_at(0);
        }
        Ok(id)
    }

    /// The current description of a camera.
    pub fn camera_desc(&self, camera: CameraId) -> Result<&CameraDesc, EditError> {
        Ok(&self.entities.cameras[self.entities.find_camera_index(camera)?].desc)
    }

    /// Every camera, in order of creation. Those that models define are in [`World::model_cameras`].
    pub fn cameras(&self) -> impl ExactSizeIterator<Item = CameraId> {
        self.entities.cameras.iter().map(|camera| camera.id)
    }

    /// Finds the camera with this `name`.
    pub fn find_camera(&self, name: &str) -> Option<CameraId> {
        self.entities.cameras.iter().find(|camera| camera.desc.name.as_deref() == Some(name)).map(|camera| camera.id)
    }

    /// Replaces all parameters of a camera, including its parent.
    pub fn set_camera_desc(&mut self, camera: CameraId, desc: &CameraDesc) -> Result<(), EditError> {
        self.check_references(&desc.parent)?;
        self.entities.set_camera(camera, desc, &self.scene.contents)?;
        if self.active_camera_id == Some(camera) { self.set_active_camera(camera) } else { Ok(()) }
    }

    /// Removes a camera. If it was active, the default camera becomes active.
    pub fn remove_camera(&mut self, camera: CameraId) -> Result<(), EditError> {
        self.entities.cameras.remove(self.entities.find_camera_index(camera)?);
        self.replace_removed_camera();
        Ok(())
    }

    /// The camera of [`World::view`]. It is `None` if the world has no cameras, or if an option selects a model's.
    pub fn active_camera(&self) -> Option<CameraId> {
        self.active_camera_id
    }

    /// Selects the camera of [`World::view`]. An override from [`World::set_camera`] still takes precedence.
    pub fn set_active_camera(&mut self, camera: CameraId) -> Result<(), EditError> {
        self.entities.find_camera_index(camera).map(|index| self.activate_camera_at(index))
    }

    /// Activates the default camera if the active one has been removed.
    pub(in crate::world) fn replace_removed_camera(&mut self) {
        if self.active_camera_id.is_some_and(|id| self.entities.find_camera_index(id).is_err()) {
            self.activate_camera_at(0);
        }
    }

    fn activate_camera_at(&mut self, index: usize) {
        self.active_camera_id = self.entities.cameras.get(index).map(|camera| camera.id);
        self.activate_camera_setup(&self.entities.build_camera_setup(index));
    }
}
