//! The lights of a world, and those and the cameras of its objects' models.

use super::Entities;
use crate::archive::Archive;
use crate::math::{DAffine3, DVec3, Vec3};
use crate::model::{Light, LightKind, NodeCamera};
use crate::render::Camera;
use crate::scene::desc::LightDesc;
use crate::scene::node_transform::{transform_node_camera, transform_node_light};
use crate::scene::{DescError, LightId, ObjectId};
use crate::world::EditError;

#[derive(Clone, Debug, Archive)]
pub(crate) struct SceneLight {
    pub id: LightId,
    pub desc: LightDesc,
    pub parent: Option<ObjectId>,
    /// The light relative to `parent`. Its position is rounded, so that of `desc` is used instead.
    local_light: Light,
}

impl Entities {
    pub fn add_light(&mut self, desc: &LightDesc) -> Result<LightId, DescError> {
        let light = self.build_light(desc, LightId(self.last_serial_id + 1))?;
        self.lights.push(light);
        Ok(LightId(self.issue_serial_id()))
    }

    pub fn set_light(&mut self, id: LightId, desc: &LightDesc) -> Result<(), EditError> {
        let index = self.find_light_index(id)?;
        self.lights[index] = self.build_light(desc, id)?;
        Ok(())
    }

    pub fn find_light_index(&self, id: LightId) -> Result<usize, EditError> {
        self.lights.binary_search_by_key(&id, |light| light.id).map_err(|_| EditError::StaleLight(id))
    }

    fn build_light(&mut self, desc: &LightDesc, id: LightId) -> Result<SceneLight, DescError> {
        desc.validate()?;
        if let Some(name) = &desc.name
            && self.lights.iter().any(|light| light.id != id && light.desc.name == desc.name)
        {
            return Err(DescError::new("name", format!("another light is already named `{name}`")));
        }
        let parent = desc.parent.as_ref().map(|parent| self.resolve_object(parent, "parent")).transpose()?;
        let local_light = desc.build_light(self.graph.basis);
        let parent = parent.map(|slot| self.mark_attachment(slot));
        Ok(SceneLight { id, desc: desc.clone(), parent, local_light })
    }

    /// The lights in the renderer's coordinates. That of a hidden parent is skipped.
    pub fn iter_lights(&self) -> impl Iterator<Item = Light> {
        self.lights.iter().filter_map(|SceneLight { desc, parent, local_light, .. }| {
            let (world_from_parent, is_shown) = match parent {
                Some(parent) => self.compute_display_transform(parent.index),
                None => (DAffine3::from_translation(-self.render_list.origin), true),
            };
            let mut light = *local_light;
            if let LightKind::Point { position, .. } | LightKind::Spot { position, .. } = &mut light.kind {
                *position = world_from_parent.transform_point3(desc.position.unwrap_or_default()).as_vec3();
            }
            if let LightKind::Directional { direction } | LightKind::Spot { direction, .. } = &mut light.kind
                && parent.is_some()
            {
                let transformed = world_from_parent.transform_vector3(direction.as_dvec3());
                *direction = transformed.try_normalize().map_or(Vec3::NEG_Y, DVec3::as_vec3);
            }
            is_shown.then_some(light)
        })
    }

    /// Replaces the contents of `lights` and `cameras` with those of the objects' models, in their current poses.
    /// A light of a hidden object has zero intensity.
    pub fn collect_model_items(&self, lights: &mut Vec<Light>, cameras: &mut Vec<Camera>) {
        lights.clear();
        cameras.clear();
        for node in self.render_list.rigged_objects.iter().map(|id| &self.graph[id.index]) {
            let Some((geometry, pose)) = node.geometry.as_ref().zip(self.render_list.get_pose(node)) else { continue };
            let (world_from_object, is_shown) = self.compute_display_transform(node.id.index);
            let world_from_model = geometry.world_from_model(&world_from_object);
            lights.extend(pose.lights().map(|node_light| {
                let light = transform_node_light(&node_light, pose, &world_from_model);
                if is_shown { light } else { Light { intensity: 0.0, casts_shadows: false, ..light } }
            }));
            cameras.extend(pose.cameras().iter().map(|camera| transform_node_camera(camera, pose, &world_from_model)));
        }
    }

    /// The cameras that the objects' models store, in the order of [`Entities::collect_model_items`].
    pub fn iter_model_cameras(&self) -> impl Iterator<Item = &NodeCamera> {
        let geometries = self.render_list.rigged_objects.iter().flat_map(|id| &self.graph[id.index].geometry);
        geometries.flat_map(|geometry| geometry.asset.model.cameras())
    }

    /// Gives each of the models' `lights`, from [`Entities::collect_model_items`], the greatest intensity that the
    /// clips give it.
    pub fn raise_lights_to_peak(&self, mut lights: &mut [Light]) {
        for node in self.render_list.rigged_objects.iter().map(|id| &self.graph[id.index]) {
            let Some(geometry) = &node.geometry else { continue };
            let own_lights;
            (own_lights, lights) = lights.split_at_mut(geometry.asset.model.lights().len());
            if let Some(player) = self.render_list.get_player(node) {
                let (world_from_object, _) = self.compute_display_transform(node.id.index);
                player.raise_lights_to_peak(&geometry.world_from_model(&world_from_object), own_lights);
            }
        }
    }
}
