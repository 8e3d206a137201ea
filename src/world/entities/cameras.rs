//! The cameras of a world.

use std::sync::OnceLock;

use super::Entities;
use crate::archive::Archive;
use crate::math::DVec3;
use crate::scene::build::camera::CameraSpace;
use crate::scene::camera::CameraPlacement;
use crate::scene::desc::CameraDesc;
use crate::scene::{CameraId, CameraSetup, DescError, SceneContents};
use crate::world::{CameraTrack, EditError};

#[derive(Clone, Debug, Archive)]
pub(crate) struct SceneCamera {
    pub id: CameraId,
    pub desc: CameraDesc,
    pub setup: CameraSetup,
    /// `setup`, resolved on first use.
    pub track: OnceLock<CameraTrack>,
}

impl Entities {
    pub fn add_camera(&mut self, desc: &CameraDesc, contents: &SceneContents) -> Result<CameraId, DescError> {
        let camera = self.build_camera(desc, CameraId(self.last_serial_id + 1), contents)?;
        self.cameras.push(camera);
        Ok(CameraId(self.issue_serial_id()))
    }

    pub fn set_camera(&mut self, id: CameraId, desc: &CameraDesc, contents: &SceneContents) -> Result<(), EditError> {
        let index = self.find_camera_index(id)?;
        self.cameras[index] = self.build_camera(desc, id, contents)?;
        Ok(())
    }

    pub fn find_camera_index(&self, id: CameraId) -> Result<usize, EditError> {
        self.cameras.binary_search_by_key(&id, |camera| camera.id).map_err(|_| EditError::StaleCamera(id))
    }

    /// Validates `desc`, and resolves its parent and its default target.
    pub fn resolve_camera(&self, desc: &CameraDesc, contents: &SceneContents) -> Result<CameraSetup, DescError> {
        desc.validate()?;
        let parent = desc.parent.as_ref().map(|parent| self.resolve_object(parent, "parent")).transpose()?;
        let origin = self.render_list.origin;
        let (center, origin) = match parent {
            Some(_) => (DVec3::ZERO, DVec3::ZERO),
            None => (contents.framing_subject().center().as_dvec3() + origin, origin),
        };
        desc.build_camera(CameraSpace {
            parent: parent.map(|slot| self.graph[slot].id),
            up: self.state.setup.up,
            center,
            origin,
        })
    }

    /// Returns the setup of the camera at `index`, or the three-quarter view if there is none.
    pub fn build_camera_setup(&self, index: usize) -> CameraSetup {
        let up = self.state.setup.up;
        let build_default = || CameraSetup::new(CameraPlacement::three_quarter_view(up), up);
        let setup = self.cameras.get(index).map_or_else(build_default, |camera| camera.setup.clone());
        let is_controller_driven = index == 0 && setup.accepts_rig() && self.state.find_camera_player().is_some();
        CameraSetup { is_controller_driven, ..setup }
    }

    fn build_camera(
        &mut self,
        desc: &CameraDesc,
        id: CameraId,
        contents: &SceneContents,
    ) -> Result<SceneCamera, DescError> {
        let setup = self.resolve_camera(desc, contents)?;
        if let Some(name) = &desc.name
            && self.cameras.iter().any(|camera| camera.id != id && camera.desc.name == desc.name)
        {
            return Err(DescError::new("name", format!("another camera is already named `{name}`")));
        }
        if let Some(parent) = setup.parent {
            self.mark_attachment(parent.index);
        }
        Ok(SceneCamera { id, desc: desc.clone(), setup, track: OnceLock::new() })
    }
}
