//! The cameras that a scene offers by name or index, and the selection of those to render.

use std::collections::BTreeMap;

use super::camera::{CameraPlacement, CameraSetup};
use super::name_lookup::{find_by_name_or_index, format_name_list};
use super::{CameraId, CameraOptions, DEFAULT_IMAGE_SIZE, Scene};
use crate::archive::Archive;
use crate::render::Lens;
use crate::world::CameraTrack;
use crate::{Error, Result};

/// The `{camera}` of a default camera that [`Scene::cameras`] does not list.
const DEFAULT_FILE_NAME: &str = "default";
/// The maximum number of characters of a camera's name in a file name, which may have 255 bytes.
const MAX_FILE_NAME_LENGTH: usize = 48;

/// A camera that [`CameraOptions::cameras`] can select.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CameraInfo {
    /// The name, which may be empty.
    pub name: String,
    /// The projection at time zero.
    pub lens: Lens,
}

#[derive(Clone, Debug, Archive)]
pub(crate) struct SelectedCamera {
    /// The index in [`Scene::cameras`].
    index: usize,
    /// The value of `{camera}` in a path, which is unique in the scene.
    file_name: String,
    pub setup: CameraSetup,
}

impl Scene {
    /// The cameras of the scene file, then those of its models. If the models have any, a scene file's only camera is
    /// listed only if it has a name.
    pub fn cameras(&self) -> Vec<CameraInfo> {
        let own_lenses = (0..self.count_listed_cameras()).map(|index| {
            let setup = self.entities.build_camera_setup(index);
            CameraTrack::new(&setup, &self.contents, self.get_image_size(&setup), false).sample(0.0, &[]).0.lens
        });
        let lenses = own_lenses.chain(self.contents.flattened.node_cameras.iter().map(|camera| camera.lens));
        self.list_camera_names()
            .into_iter()
            .zip(lenses)
            .map(|(name, lens)| CameraInfo { name: name.into(), lens })
            .collect()
    }

    /// The index in [`Scene::cameras`] of the camera that a new world looks through, if it is listed.
    pub fn active_camera_index(&self) -> Option<usize> {
        self.selected_cameras.first().map(|camera| camera.index).or((self.count_listed_cameras() > 0).then_some(0))
    }

    /// The camera that a new world looks through.
    pub(crate) fn get_active_camera(&self) -> &CameraSetup {
        self.selected_cameras.first().map_or(&self.camera, |camera| &camera.setup)
    }

    /// The id of the camera that a new world looks through, unless that is automatic or a model's.
    pub(crate) fn find_active_camera_id(&self) -> Option<CameraId> {
        let is_model_camera = matches!(self.get_active_camera().placement, CameraPlacement::ModelCamera(_));
        let camera = self.entities.cameras.get(self.active_camera_index().unwrap_or(0));
        camera.filter(|_| !is_model_camera).map(|camera| camera.id)
    }

    /// The value of `{camera}` for the active camera.
    pub(crate) fn get_camera_file_name(&self) -> String {
        match self.selected_cameras.first() {
            Some(camera) => camera.file_name.clone(),
            None if self.count_listed_cameras() > 0 => make_file_names(&self.list_camera_names()).swap_remove(0),
            None => DEFAULT_FILE_NAME.into(),
        }
    }

    /// The image size of `camera`, in pixels.
    pub(crate) fn get_image_size(&self, camera: &CameraSetup) -> [u32; 2] {
        self.size_override.or(camera.size).unwrap_or(self.get_default_size())
    }

    /// The image size of a camera without its own, in pixels.
    pub(crate) fn get_default_size(&self) -> [u32; 2] {
        self.options.size.unwrap_or(DEFAULT_IMAGE_SIZE)
    }

    /// Returns a copy of the scene for each selected camera, in which only that one is selected.
    pub(crate) fn split_by_camera(mut self) -> Vec<Self> {
        match std::mem::take(&mut self.selected_cameras) {
            cameras if cameras.is_empty() => vec![self],
            cameras => {
                cameras.into_iter().map(|camera| Self { selected_cameras: vec![camera], ..self.clone() }).collect()
            }
        }
    }

    /// The time at which the last camera path ends, in seconds. It is the same for each camera of the scene file, so
    /// that their sequences have the same frames.
    pub(crate) fn find_camera_end_time(&self) -> f64 {
        let others = self.entities.cameras.iter().skip(usize::from(self.selected_cameras.is_empty()));
        others.map(|camera| *camera.setup.time_range().end()).fold(*self.camera_time_range().end(), f64::max)
    }

    /// Returns the default camera and the selected ones, after `options`. A selection leaves the default camera as it
    /// is, so that the lighting does not depend on which cameras are selected.
    pub(super) fn apply_camera_options(&self, options: &CameraOptions) -> Result<(CameraSetup, Vec<SelectedCamera>)> {
        let mut selected = if options.cameras.is_empty() {
            self.selected_cameras.clone()
        } else {
            self.select_cameras(&options.cameras)?
        };
        if selected.is_empty() {
            return Ok((options.apply_overrides(&self.camera, &self.contents)?, selected));
        }
        for camera in &mut selected {
            camera.setup = options.apply_overrides(&camera.setup, &self.contents)?;
        }
        Ok((self.camera.clone(), selected))
    }

    /// Each of `queries` is a name, an index, `all`, or a comma-separated list of those.
    fn select_cameras(&self, queries: &[String]) -> Result<Vec<SelectedCamera>> {
        let (names, mut indices) = (self.list_camera_names(), Vec::new());
        for query in queries {
            let is_name = find_by_name_or_index(query, &names).is_some();
            for item in query.split(|character| character == ',' && !is_name) {
                match find_by_name_or_index(item, &names) {
                    _ if item == "all" => indices.extend(0..names.len()),
                    Some(index) => indices.push(index),
                    None => {
                        let message = format!("there is no camera `{item}`: the file has {}", format_name_list(&names));
                        return Err(Error::invalid_argument(message));
                    }
                }
            }
        }
        let (file_names, own_count) = (make_file_names(&names), self.count_listed_cameras());
        let cameras = super::collect_distinct(&indices).into_iter().map(|index| {
            let setup = match index.checked_sub(own_count) {
                Some(model_index) => CameraSetup::new(CameraPlacement::ModelCamera(model_index), self.camera.up),
                None => self.entities.build_camera_setup(index),
            };
            SelectedCamera { index, file_name: file_names[index].clone(), setup }
        });
        Ok(cameras.collect())
    }

    /// Counts the scene file's cameras that [`Scene::cameras`] lists.
    fn count_listed_cameras(&self) -> usize {
        match &self.entities.cameras[..] {
            [camera] if camera.desc.name.is_none() && !self.contents.flattened.cameras.is_empty() => 0,
            cameras => cameras.len(),
        }
    }

    fn list_camera_names(&self) -> Vec<&str> {
        let own_cameras = self.entities.cameras[..self.count_listed_cameras()].iter();
        let model_names = self.contents.flattened.node_cameras.iter().map(|camera| camera.name.as_str());
        own_cameras.map(|camera| camera.desc.name.as_deref().unwrap_or_default()).chain(model_names).collect()
    }
}

/// Converts `names` to file names that differ on a case-insensitive file system too. An empty name becomes its index,
/// and one that is not unique gets the suffix `.INDEX`, which no other can have.
fn make_file_names(names: &[&str]) -> Vec<String> {
    let replace_character =
        |character: char| if character.is_alphanumeric() || character == '-' { character } else { '_' };
    let sanitize = |(index, &name): (usize, &&str)| match name {
        "" => index.to_string(),
        name => name.chars().take(MAX_FILE_NAME_LENGTH).map(replace_character).collect(),
    };
    let (stems, mut counts) = (Vec::from_iter(names.iter().enumerate().map(sanitize)), BTreeMap::new());
    stems.iter().for_each(|stem| *counts.entry(stem.to_lowercase()).or_insert(0) += 1);
    let stems = stems.into_iter().enumerate();
    stems.map(|(index, stem)| if counts[&stem.to_lowercase()] > 1 { format!("{stem}.{index}") } else { stem }).collect()
}
