//! Builds a [`Scene`] from a [`SceneDesc`]: loads its assets, resolves its names and creates its simulation.
//!
//! Most modules add pure methods to one desc, which assume that it is valid and whose errors have paths relative to
//! it. `check_physical_ranges` applies the ranges that physics and pathfinding define, as part of validation. `entities`
//! applies them to an empty world.

mod agent;
pub(crate) mod assets;
mod ballistics;
mod body;
pub(crate) mod camera;
pub(crate) mod character_shape;
mod clip;
pub(crate) mod collider;
mod controller;
mod emitter;
mod entities;
mod graph;
mod joint;
pub(crate) mod layers;
mod level;
mod light;
mod material;
mod navigation_setup;
mod physics;
mod projectile;
pub(crate) mod shape;
mod simulated_models;
mod tiles;
mod values;
mod water;
mod weapon;

use std::path::Path;
use std::sync::Arc;

use alberti_formats::VariantChoice;

use self::assets::AssetCache;
use super::camera::CameraPlacement;
use super::desc::{CameraDesc, ObjectDesc, locate_camera_error};
use super::graph::upright_from_model;
use super::toml::{find_link_lines, format_desc_error};
use super::world_origin::{check_simulation_distance, select_world_origin};
use super::{
    CameraSetup, ClipChoice, DescError, EnvironmentChoice, EnvironmentFile, Scene, SceneContents, SceneDesc,
    SceneOptions, default_view,
};
use crate::formats::{AssetSource, EntryKind, FileSystemSource, UpAxis};
use crate::math::{Aabb, DAffine3, DVec3};
use crate::model::Model;
use crate::pathfinding::CrowdAgent;
use crate::world::Entities;
use crate::{Error, Result};

/// The name that messages show for a scene that has no file.
const DESC_PATH: &str = "the scene";

impl Scene {
    /// Validates `desc` and builds its scene, reading models and textures from the file system. The source of an error
    /// in the desc is a [`DescError`].
    pub fn from_desc(desc: &SceneDesc) -> Result<Self> {
        build_from_code(desc, Arc::new(FileSystemSource), &SceneOptions::default())
    }

    /// Like [`Scene::from_desc`], but reads models, textures and the environment from `source`, with `options`.
    pub fn from_desc_with(desc: &SceneDesc, source: Arc<dyn AssetSource>, options: &SceneOptions) -> Result<Self> {
        let scene = build_from_code(desc, source, options)?;
        Ok(Self { has_memory_assets: true, load_options: options.clone(), ..scene })
    }
}

fn build_from_code(desc: &SceneDesc, source: Arc<dyn AssetSource>, options: &SceneOptions) -> Result<Scene> {
    desc.validate()?;
    let mut scene =
        build_scene(desc, DESC_PATH.as_ref(), &[], AssetCache::new(source, &desc.directory, options, true))?;
    let writer = desc.to_lossy_toml();
    (scene.text, scene.has_memory_assets) = (writer.text.into(), writer.has_placeholders);
    check_scene(scene, None, options)
}

/// Builds a scene from `text`, the contents of the scene file at `path`. Models and textures are read from `source`,
/// relative to that file's directory.
pub(super) fn parse_scene(
    text: &str,
    path: &Path,
    source: Arc<dyn AssetSource>,
    options: &SceneOptions,
    decodes_images: bool,
) -> Result<Scene> {
    let desc = SceneDesc::parse(text, path)?;
    let link_lines = if desc.links.is_empty() { Vec::new() } else { find_link_lines(text) };
    let scene =
        build_scene(&desc, path, &link_lines, AssetCache::new(source, &desc.directory, options, decodes_images));
    let scene = Scene { text: text.into(), ..scene.map_err(|error| format_desc_error(error, text, path))? };
    check_scene(scene, text.trim().is_empty().then(|| Error::invalid_data("the file is empty")), options)
}

/// Checks that `options` apply to `scene`, and adds the warnings about the scene as a whole.
fn check_scene(mut scene: Scene, empty_warning: Option<Error>, options: &SceneOptions) -> Result<Scene> {
    let path = &scene.path;
    let simulated_bounds = scene.simulation_setup.is_dynamic().then(|| scene.contents.framing_subject().bounds);
    if let Some(warning) = empty_warning.or(simulated_bounds.and_then(check_simulation_distance)) {
        let warning = warning.in_file(path);
        if options.models.strict {
            return Err(warning);
        }
        scene.warnings.push(warning.to_string());
    }
    if let Some(choice) = &options.clip {
        clip::validate_clip_override(choice, &scene.entities.graph).map_err(|error| error.in_file(path))?;
    }
    let variant = VariantChoice { required: options.models.variant.as_deref(), preferred: None };
    variant.find_index(&scene.variants).map_err(|error| error.in_file(path))?;
    Ok(scene)
}

/// Applies `convert` to the index and the value of each item of the list `key`, and prefixes the path of an error.
fn map_items<'a, T, U>(
    key: &str,
    items: &'a [T],
    mut convert: impl FnMut(usize, &'a T) -> Result<U, DescError>,
) -> Result<Vec<U>, DescError> {
    items
        .iter()
        .enumerate()
        .map(|(index, item)| convert(index, item).map_err(|error| error.in_item(key, index)))
        .collect()
}

/// Builds the scene of a valid `desc`. `path` is its name in messages.
fn build_scene(desc: &SceneDesc, path: &Path, link_lines: &[usize], assets: AssetCache) -> Result<Scene, DescError> {
    let (mut entities, slots) = entities::build_entities(desc, link_lines, assets)?;
    let mut contents = frame_entities(desc, &mut entities);
    for (index, camera) in desc.cameras.iter().enumerate() {
        let result = entities.add_camera(camera, &contents);
        result.map_err(|error| locate_camera_error(error, index, desc.cameras.len()).in_field("camera"))?;
    }
    let camera = entities.build_camera_setup(0);
    if camera.frames_whole_scene() || entities.cameras.iter().skip(1).any(|camera| camera.setup.frames_whole_scene()) {
        contents.include_animated_bounds(&entities);
    }
    let simulated_models = simulated_models::find_simulated_models(desc, &entities, &slots).into();
    let mut scene = Scene { path: path.into(), simulated_models, ..Scene::new(entities, contents, camera) };

    let mut options = desc.render.clone();
    if let Some(EnvironmentChoice::File(file)) = &mut options.environment {
        *file = EnvironmentFile::new(assets::resolve_path(&desc.directory, &file.path.to_string_lossy()));
        let AssetCache { source, decodes_images, .. } = &scene.entities.assets;
        let entry_kind = source.canonicalize(&file.path).ok().and_then(|path| source.get_entry_kind(&path));
        if !decodes_images && entry_kind == Some(EntryKind::File) {
            scene.files.push(file.path.clone());
            options.environment = Some(EnvironmentChoice::Studio);
        } else {
            file.load(&**source).map_err(|error| DescError::from_error("render", error))?;
        }
    }
    scene.apply_options(&options).map_err(|error| DescError::from_error("render", error))?;
    // Unlike an option, the `size` of `[render]` does not override that of a camera.
    scene.size_override = None;
    Ok(scene)
}

/// Selects the renderer's origin, and captures what the default camera frames. A simulated scene is never translated,
/// because the simulation's poses are in file coordinates.
fn frame_entities(desc: &SceneDesc, entities: &mut Entities) -> SceneContents {
    let mut contents = SceneContents::new(entities);
    let (bounds, camera_point) =
        (contents.framing_subject().bounds, desc.cameras.first().and_then(CameraDesc::find_reference_point));
    if !contents.is_dynamic
        && let Some(origin) = select_world_origin(bounds, camera_point, || entities.graph.compute_total_bounds())
    {
        entities.set_origin(origin);
        contents = SceneContents::new(entities);
    }
    // The object of a crowd's first agent is still at the center of the crowd's area.
    let crowds = desc.objects.iter().filter_map(|object| object.agent.as_ref());
    let first_agents = crowds.scan(0, |first_index, agent| {
        let index = std::mem::replace(first_index, *first_index + agent.agent_count());
        Some(agent.area.map(|_| &entities.state.crowd().members()[index]))
    });
    let compute_bounds = |agent: &CrowdAgent| {
        Aabb::from_points([entities.graph.basis.to_world(agent.position()).as_vec3()]).expanded(agent.params().radius)
    };
    contents.extend_bounds(first_agents.flatten().map(compute_bounds));
    contents
}

/// Builds the scene of a bare model that plays `clip`. The model is upright, and the renderer's origin is at its center.
pub(super) fn build_bare_model(model: Model, up: UpAxis, clip: ClipChoice, directory: &Path) -> Scene {
    let bounds = model.bounds();
    let center = if bounds.is_empty() { DVec3::ZERO } else { bounds.center() };
    let object = ObjectDesc { up: Some(up), clip: Some(clip), node_ids: Some(true), ..ObjectDesc::from_model(model) };
    let desc = SceneDesc { objects: vec![object], ..SceneDesc::default() };
    let assets = AssetCache::new(Arc::new(FileSystemSource), directory, &SceneOptions::default(), true);
    let (mut entities, _) = entities::build_entities(&desc, &[], assets).expect("the model has the clip");
    entities.set_origin(upright_from_model(up) * center);
    let mut contents = SceneContents::new(&entities);
    contents.is_bare_model = true;
    contents.world_from_file = DAffine3::from_mat3(upright_from_model(up)) * DAffine3::from_translation(-center);
    contents.include_animated_bounds(&entities);
    let rotation = default_view::select_default_rotation(contents.framing_subject());
    Scene::new(
        entities,
        contents,
        CameraSetup::new(CameraPlacement::AutoFramed { rotation, look_at: None, orbits: true }, UpAxis::Y),
    )
}
