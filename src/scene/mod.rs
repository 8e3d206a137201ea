//! Immutable scene data: a validated scene file or bare model, with all of its assets loaded.
//!
//! A bare model is a model file that is opened without a scene file. `docs/scene-files.md` describes the scene format.

mod agent_binding;
mod animated_bounds;
mod animation;
pub(crate) mod build;
mod builtin;
pub(crate) mod camera;
pub(crate) mod camera_axes;
mod camera_options;
mod camera_selection;
mod contents;
mod default_view;
pub mod desc;
mod environment;
mod fingerprint;
pub(crate) mod framing;
pub(crate) mod graph;
mod ids;
mod keyframe_curve;
mod lighting;
mod name_lookup;
pub(crate) mod navigation;
pub(crate) mod node_transform;
mod object;
mod parallel_instances;
mod player;
pub(crate) mod player_input;
pub(crate) mod recording;
mod render_options;
mod replay;
mod simulation_setup;
mod toml;
pub(crate) mod transform;
mod transform_source;
mod upright_basis;
mod world_origin;

use std::collections::HashSet;
use std::hash::Hash;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub(crate) use agent_binding::{AgentBinding, ChaseSettings, ChaseTarget};
pub use alberti_formats::find_closest_match;
use alberti_formats::{TextureCache, VariantChoice, load_model_cached};
pub use animation::ClipChoice;
pub(crate) use animation::{AnimationPlayer, ClipTiming, Locomotion, MaterialLock, PlaybackSnapshot};
pub use builtin::ShippedScene;
pub(crate) use camera::CameraSetup;
pub use camera_options::CameraOptions;
pub use camera_selection::CameraInfo;
use camera_selection::SelectedCamera;
pub(crate) use contents::SceneContents;
pub(crate) use default_view::find_plane_normal;
pub(crate) use desc::ParticleKind;
pub use desc::{DescError, SceneDesc};
pub use environment::{EnvironmentChoice, EnvironmentFile};
pub use graph::MaterialTemplate;
pub use ids::{CameraId, EmitterId, LightId, LineId, ObjectId};
pub(crate) use keyframe_curve::KeyframeCurve;
pub use lighting::ModelLights;
pub use navigation::{LineOfSight, NamedGraph, NavigationData, RouteBlocker};
pub use object::Object;
pub(crate) use parallel_instances::for_each_with_instances;
pub(crate) use player::{
    CameraRig, CameraRigKind, Car, Controller, Flipper, FlipperSide, Launcher, Paddle, Player, ProjectileShape, Ship,
    Swing, WalkerSettings,
};
pub use render_options::{Background, RenderOptions, Switch, TextureFilter};
use replay::SimulatedModel;
pub(crate) use simulation_setup::{ProjectileSetup, SimulationSetup};
pub use transform::Transform;
pub(crate) use transform_source::TransformSource;
pub use upright_basis::{ChangeBasis, UprightBasis};

use crate::archive::Archive;
use crate::formats::{self, FileSystemSource, LoadOptions, LoadedModel, Recording, UpAxis};
use crate::math::DAabb;
use crate::model::{GeometryCounts, Model};
use crate::world::Entities;
use crate::{Error, Result};

/// The image width and height, in pixels, if no option sets them.
const DEFAULT_IMAGE_SIZE: [u32; 2] = [1280, 720];

/// Options for loading a scene file or a bare model.
#[derive(Clone, Debug, Default, Archive)]
pub struct SceneOptions {
    /// The options for loading models. Their `up` overrides the `up` key of every object, and their `variant`
    /// overrides the `variant` key of each object whose model has that variant.
    pub models: LoadOptions,
    /// The clips to play. This overrides a bare model's first clip, or the `clip` key of each object whose model has
    /// these clips.
    pub clip: Option<ClipChoice>,
}

/// Objects, lights, a camera and render settings. A [`World`](crate::world::World) animates and simulates them.
///
/// ```
/// use alberti::scene::Scene;
///
/// let scene = Scene::parse("[[object]]\nshape = 'box'\nsize = 3", "box.toml")?;
/// assert_eq!(scene.counts().triangles, 12);
/// assert_eq!(scene.bounds().max.y, 1.5);
/// # Ok::<(), alberti::Error>(())
/// ```
#[derive(Clone, Debug, Archive)]
pub struct Scene {
    /// What a world starts as. The objects of agents are at their poses in the desc.
    pub(crate) entities: Arc<Entities>,
    pub(crate) contents: Arc<SceneContents>,
    pub(crate) simulation_setup: Arc<SimulationSetup>,
    /// Built on first use, like `objects`.
    navigation: Arc<OnceLock<NavigationData>>,
    objects: Arc<OnceLock<Vec<Object>>>,
    /// The default camera, to which the studio lighting and the fog are fitted.
    pub(crate) camera: CameraSetup,
    /// The cameras that an option selects instead of `camera`.
    pub(crate) selected_cameras: Vec<SelectedCamera>,
    /// The image size from an option, which overrides those of the cameras.
    pub(crate) size_override: Option<[u32; 2]>,
    /// Whether the scene lists lights, which replace the studio lighting.
    pub(crate) has_lights: bool,
    pub(crate) recording: Option<Arc<Recording>>,
    /// The source text of the scene file, or the TOML form of a desc; empty for a bare model.
    text: Arc<str>,
    /// Whether the scene depends on data that is neither in `text` nor in the file system.
    has_memory_assets: bool,
    simulated_models: Arc<[SimulatedModel]>,
    pub(crate) options: RenderOptions,
    /// The options that were passed to [`Scene::load_with`].
    load_options: SceneOptions,
    /// The path that error messages show.
    path: PathBuf,
    pub(crate) files: Vec<PathBuf>,
    warnings: Vec<String>,
    variants: Vec<String>,
}

impl Scene {
    /// The maximum number of steps that are simulated to reach one time: over four hours at 60 Hz.
    pub const MAX_STEPS: u64 = 1_000_000;

    /// Loads a scene file if `path` ends in `.toml`, or else a bare model.
    ///
    /// The name of a [`ShippedScene`], such as `showcase`, loads that built-in scene, unless the current directory has
    /// a file of that name, with or without `.toml`.
    ///
    /// A bare model is rotated so that its up axis is +Y, and centered at the origin. It plays its first clip, and
    /// gets default lights and an orbiting camera.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &SceneOptions::default())
    }

    /// Like [`Scene::load`], with options for model loading and clip selection.
    pub fn load_with(path: impl AsRef<Path>, options: &SceneOptions) -> Result<Self> {
        Self::load_source(path.as_ref(), options, true)
    }

    /// Like [`Scene::load_with`], but decodes no image, which saves time and memory if the scene is not rendered. Every
    /// texture is one white texel, and the studio environment replaces an environment file. The simulation and the
    /// navigation data are unaffected.
    pub fn load_without_textures(path: impl AsRef<Path>, options: &SceneOptions) -> Result<Self> {
        Self::load_source(path.as_ref(), options, false)
    }

    fn load_source(path: &Path, options: &SceneOptions, decodes_images: bool) -> Result<Self> {
        Ok(Self { load_options: options.clone(), ..Self::read_source(path, options, decodes_images)? })
    }

    fn read_source(path: &Path, options: &SceneOptions, decodes_images: bool) -> Result<Self> {
        if !path.is_file() {
            match path.to_str().and_then(ShippedScene::find_by_name) {
                Some(builtin) if !path.with_extension("toml").is_file() => {
                    return builtin.load_with(options, decodes_images);
                }
                Some(_) => return Self::load_source(&path.with_extension("toml"), options, decodes_images),
                None => ShippedScene::reject_misspelled_name(path)?,
            }
        }
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            let variant = VariantChoice { required: options.models.variant.as_deref(), preferred: None };
            let texture_cache = if decodes_images { TextureCache::default() } else { TextureCache::without_decoding() };
            let LoadedModel { model, up, variants, warnings, files } =
                load_model_cached(&FileSystemSource, path, &options.models, variant, &texture_cache)?;
            let clip = options.clip.clone().unwrap_or_else(|| select_default_clip(&model));
            if clip.find_indices(model.clips()).is_none() {
                return Err(Error::invalid_argument(clip.format_not_found(model.clips())).in_file(path));
            }
            let scene = build::build_bare_model(model, up, clip, path.parent().unwrap_or(Path::new("")));
            return Ok(Self { path: path.into(), files, warnings, variants, ..scene });
        }
        let mut scene =
            build::parse_scene(&formats::read_text(path)?, path, Arc::new(FileSystemSource), options, decodes_images)?;
        scene.files.insert(0, path.into());
        Ok(scene)
    }

    /// Parses the text of a scene file. `path` is not opened: error messages show it, and paths in `text` are relative
    /// to its directory.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        build::parse_scene(text, path.as_ref(), Arc::new(FileSystemSource), &SceneOptions::default(), true)
    }

    /// Creates a scene from an in-memory, Y-up model, as [`Scene::load`] does from a bare model.
    pub fn from_model(model: Model) -> Self {
        let clip = select_default_clip(&model);
        build::build_bare_model(model, UpAxis::Y, clip, Path::new(""))
    }

    /// Overrides the render settings and the camera with each field of `options` that is set.
    ///
    /// Fails without changing the scene if the environment file cannot be read, the requested camera does not
    /// exist, an option is out of range, or the options conflict with each other or with the scene's.
    pub fn apply_options(&mut self, options: &RenderOptions) -> Result<()> {
        options.validate().map_err(|error| Error::from(error).in_file(&self.path))?;
        let merged = options.merge_over(&self.options);
        if let Some(conflict) = merged.find_conflict() {
            return Err(conflict.in_file(&self.path));
        }
        let (camera, selected_cameras) =
            self.apply_camera_options(&options.camera).map_err(|error| error.in_file(&self.path))?;
        let has_environment = !matches!(self.resolve_environment(&merged), EnvironmentChoice::None);
        if options.background == Some(Background::Environment) && !has_environment {
            let message = "`background` is \"environment\", but `environment` is \"none\"";
            return Err(Error::invalid_argument(message).in_file(&self.path));
        }
        if let Some(EnvironmentChoice::File(file)) = &options.environment {
            file.load(&FileSystemSource)?;
            self.files.push(file.path.clone());
        }
        (self.options, self.camera, self.selected_cameras) = (merged, camera, selected_cameras);
        self.size_override = options.size.or(self.size_override);
        Ok(())
    }

    /// The render options set by the scene file and by [`Scene::apply_options`], without the camera options.
    pub fn options(&self) -> &RenderOptions {
        &self.options
    }

    /// The width and height of the active camera's image in pixels; 1280 by 720 by default.
    pub fn size(&self) -> [u32; 2] {
        self.get_image_size(self.get_active_camera())
    }

    /// The warnings about data that was skipped or replaced during loading. Each is one line with control characters
    /// escaped.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Every file that was read, starting with the one passed to [`Scene::load`]. Empty for a built-in scene.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The distinct names of the material variants of the scene's models, for [`LoadOptions::variant`].
    pub fn variants(&self) -> &[String] {
        &self.variants
    }

    /// The conversion between the scene's coordinates and the Y-up coordinates of its navmeshes.
    pub fn upright_basis(&self) -> UprightBasis {
        self.entities.graph.basis
    }

    /// The pathfinding data: the graph, the tile map and the level geometry.
    pub fn navigation(&self) -> &NavigationData {
        self.navigation.get().unwrap_or_else(|| {
            // Built outside the lock: it uses rayon, which could steal a job that blocks on this lock and deadlock.
            let navigation = self.entities.collect_navigation();
            self.navigation.get_or_init(|| navigation)
        })
    }

    /// Whether the scene responds to input: some object has a `controller`, a `launcher` or a `swing`.
    pub fn has_controller(&self) -> bool {
        !self.entities.state.players.is_empty()
    }

    /// Whether the scene was created from a model rather than from a scene file.
    pub fn is_bare_model(&self) -> bool {
        self.contents.is_bare_model
    }

    /// The geometry counts, summed over all instances.
    pub fn counts(&self) -> GeometryCounts {
        let geometries = self.entities.graph.nodes().flat_map(|node| &node.geometry);
        geometries.fold(GeometryCounts::default(), |sum, geometry| sum + geometry.asset.counts)
    }

    /// The tight AABB of all vertices in the rest pose, in file coordinates; empty if there are no vertices.
    pub fn bounds(&self) -> DAabb {
        let graph = &self.entities.graph;
        let bare_geometry = graph.nodes().flat_map(|node| &node.geometry).next().filter(|_| self.is_bare_model());
        bare_geometry.map_or_else(|| graph.compute_total_bounds(), |geometry| geometry.asset.model.bounds())
    }

    /// The time range of the camera's motion, in seconds: from the first keyframe of its path to the last, or one
    /// orbit of a bare model. It is `0.0..=0.0` for a static camera.
    pub fn camera_time_range(&self) -> RangeInclusive<f64> {
        self.get_active_camera().time_range()
    }

    /// The duration of the longest playing clip, in seconds; zero if no clip plays.
    pub fn animation_duration(&self) -> f64 {
        let players = self.entities.render_list.animated_objects.iter().map(|animated| &animated.player);
        players.fold(0.0, |max_duration, player| player.duration().max(max_duration))
    }

    /// The default duration of a simulation run, in seconds; zero if no body, agent or emitter can move.
    pub fn simulation_duration(&self) -> f64 {
        let recording_duration = self.recording.as_ref().map(|recording| recording.step_count() as f64 * self.dt());
        recording_duration
            .filter(|&seconds| seconds > 0.0 && self.simulation_setup.is_dynamic())
            .unwrap_or(self.simulation_setup.duration)
    }

    /// The fixed timestep, in seconds.
    pub fn dt(&self) -> f64 {
        self.simulation_setup.dt
    }

    /// Returns the minimum number of steps that reach `seconds`. Fails if that exceeds [`Scene::MAX_STEPS`].
    pub fn count_steps_to(&self, seconds: f64) -> Result<u64> {
        let (max_steps, dt) = (Self::MAX_STEPS, self.simulation_setup.dt);
        Some(self.simulation_setup.count_steps_to(seconds).0).filter(|&step_count| step_count <= max_steps).ok_or_else(
            || {
                let max_seconds = max_steps as f64 * dt;
                let message = format!("time {seconds:?} s exceeds the limit of {max_steps} steps ({max_seconds:.0} s)");
                Error::limit_exceeded(message)
            },
        )
    }

    /// Fails if the scene is simulated and reaching `seconds` needs more than [`Scene::MAX_STEPS`] steps.
    pub fn check_time(&self, seconds: f64) -> Result<()> {
        if self.simulation_setup.is_dynamic() { self.count_steps_to(seconds).map(drop) } else { Ok(()) }
    }

    /// Returns this scene with the objects of `entities`, for queries about them.
    #[cfg(all(feature = "cli", feature = "window"))]
    pub(crate) fn with_entities(&self, entities: Entities) -> Self {
        Self { entities: Arc::new(entities), navigation: Arc::default(), objects: Arc::default(), ..self.clone() }
    }

    fn new(entities: Entities, contents: SceneContents, camera: CameraSetup) -> Self {
        Self {
            contents: Arc::new(contents),
            simulation_setup: entities.state.setup.clone(),
            navigation: Arc::default(),
            objects: Arc::default(),
            camera,
            selected_cameras: Vec::new(),
            size_override: None,
            has_lights: !entities.lights.is_empty(),
            recording: None,
            text: Arc::default(),
            has_memory_assets: false,
            simulated_models: Arc::default(),
            options: RenderOptions::default(),
            load_options: SceneOptions::default(),
            path: "the model".into(),
            files: collect_distinct(&entities.assets.files),
            warnings: collect_distinct(&entities.assets.warnings),
            variants: collect_distinct(&entities.assets.variants),
            entities: Arc::new(entities),
        }
    }
}

/// Selects the clip that a bare model plays by default: its first, if it has any.
fn select_default_clip(model: &Model) -> ClipChoice {
    if model.clips().is_empty() { ClipChoice::None } else { ClipChoice::Index(0) }
}

/// Returns the first occurrence of each item.
fn collect_distinct<T: Clone + Eq + Hash>(items: &[T]) -> Vec<T> {
    let mut seen = HashSet::new();
    items.iter().filter(|&item| seen.insert(item)).cloned().collect()
}
