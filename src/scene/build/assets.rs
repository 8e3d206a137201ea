//! Loads the models, textures and materials that descs refer to, each once.

mod archive;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use alberti_formats::{TextureCache, VariantChoice, load_model_cached, load_texture_cached};
use rayon::prelude::*;

use super::material::generate_checker;
use super::shape::UnitShape;
use crate::archive::Archive;
use crate::formats::{AssetSource, LoadedModel, UpAxis};
use crate::math::Color;
use crate::model::{ColorSpace, Model, Texture};
use crate::scene::desc::{MaterialChoice, MaterialDesc, ModelSource, ObjectDesc, TextureSource};
use crate::scene::graph::{MaterialTemplate, ModelAsset};
use crate::scene::{DescError, SceneOptions};
use crate::{ErrorKind, Result};

/// The maximum number of distinct checker color pairs in use. Each pair allocates a texture.
const MAX_CHECKER_COUNT: usize = 1000;
/// The number of recent inline materials that a new one is compared with, so that equal ones are shared.
const RECENT_MATERIAL_COUNT: usize = 8;

/// A canonical path and a material variant.
type ModelKey = (PathBuf, Option<String>);
type TextureKey = (PathBuf, ColorSpace);

/// The assets of a scene or a world. A clone shares them. Files stay loaded, and data from memory does not.
#[derive(Clone, Archive)]
pub(crate) struct AssetCache {
    #[archive(with = alberti_formats::SourceCodec)]
    pub source: Arc<dyn AssetSource>,
    directory: PathBuf,
    pub options: SceneOptions,
    pub decodes_images: bool,
    /// The path and the canonical path for each reference, as it is written.
    paths: HashMap<String, [PathBuf; 2]>,
    models: HashMap<ModelKey, Arc<ModelAsset>>,
    textures: HashMap<TextureKey, Arc<Texture>>,
    unit_shapes: HashMap<UnitShape, Arc<ModelAsset>>,
    /// By the model's address, which is not reused while the asset is alive.
    #[archive(with = archive::MemoryModelsCodec)]
    memory_models: HashMap<usize, Weak<ModelAsset>>,
    checkers: HashMap<[[u8; 4]; 2], Weak<Texture>>,
    named_materials: BTreeMap<String, Arc<MaterialTemplate>>,
    /// The most recent first.
    recent_materials: Vec<(Arc<MaterialDesc>, Arc<MaterialTemplate>)>,
    /// The files that were read, the warnings about them and the names of their material variants, with duplicates.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
    pub variants: Vec<String>,
}

impl AssetCache {
    /// Creates an empty cache for paths that are relative to `directory` in `source`.
    pub fn new(source: Arc<dyn AssetSource>, directory: &Path, options: &SceneOptions, decodes_images: bool) -> Self {
        Self {
            source,
            directory: directory.into(),
            options: options.clone(),
            decodes_images,
            paths: HashMap::new(),
            models: HashMap::new(),
            textures: HashMap::new(),
            unit_shapes: HashMap::new(),
            memory_models: HashMap::new(),
            checkers: HashMap::new(),
            named_materials: BTreeMap::new(),
            recent_materials: Vec::new(),
            files: Vec::new(),
            warnings: Vec::new(),
            variants: Vec::new(),
        }
    }

    /// Loads the files and generates the shapes of `objects` and `materials` in parallel. It ignores failures, which
    /// recur when the asset is requested, where their field is known.
    pub fn preload<'a>(&mut self, objects: &'a [ObjectDesc], materials: impl Iterator<Item = &'a MaterialDesc>) {
        let (mut models, mut textures, mut shapes) = (Vec::new(), Vec::new(), HashSet::new());
        let (mut model_keys, mut texture_keys) = (HashSet::new(), HashSet::new());
        for object in objects {
            if let Some(ModelSource::Path(reference)) = &object.model {
                let [path, canonical_path] = self.resolve_paths(reference);
                let key = (canonical_path, object.variant.clone());
                models
                    .extend((!self.models.contains_key(&key) && model_keys.insert(key.clone())).then_some((path, key)));
            }
            let shape = object.resolve_shape().map(|shape| UnitShape::from_shape(shape).0);
            shapes.extend(shape.filter(|shape| !self.unit_shapes.contains_key(shape)));
        }
        let inline_materials = objects.iter().filter_map(|object| match &object.material {
            Some(MaterialChoice::Inline(desc)) => Some(&**desc),
            _ => None,
        });
        for (_, source, color_space) in materials.chain(inline_materials).flat_map(MaterialDesc::texture_sources) {
            let TextureSource::Path(reference) = source else { continue };
            let [path, canonical_path] = self.resolve_paths(reference);
            let key = (canonical_path, color_space);
            textures
                .extend((!self.textures.contains_key(&key) && texture_keys.insert(key.clone())).then_some((path, key)));
        }
        if models.is_empty() && textures.is_empty() && shapes.is_empty() {
            return;
        }
        let cache = self.create_texture_cache();
        let (loaded_models, loaded_textures): (Vec<_>, Vec<_>) = rayon::join(
            || models.par_iter().map(|(path, key)| self.read_model(path, key.1.as_deref(), &cache)).collect(),
            || textures.par_iter().map(|(path, key)| load_texture_cached(&*self.source, path, key.1, &cache)).collect(),
        );
        for ((_, key), loaded) in models.into_iter().zip(loaded_models) {
            loaded.map(|loaded| self.insert_model(key, loaded)).ok();
        }
        for ((path, key), texture) in textures.into_iter().zip(loaded_textures) {
            texture.map(|texture| self.insert_texture(path, key, texture)).ok();
        }
        self.unit_shapes.par_extend(shapes.into_par_iter().map(|shape| (shape, build_unit_model(shape))));
    }

    pub fn load_shape(&mut self, shape: UnitShape) -> Arc<ModelAsset> {
        self.unit_shapes.entry(shape).or_insert_with(|| build_unit_model(shape)).clone()
    }

    /// Loads an object's `model` with its `variant`.
    pub fn load_model(&mut self, source: &ModelSource, variant: Option<&str>) -> Result<Arc<ModelAsset>, DescError> {
        let reference = match (source, variant) {
            (ModelSource::Path(reference), _) => reference,
            (ModelSource::Memory(model), None) => return Ok(self.load_memory_model(model)),
            (ModelSource::Memory(_), Some(_)) => {
                return Err(DescError::new("variant", "`variant` does not apply to a model in memory"));
            }
        };
        let [path, canonical_path] = self.resolve_paths(reference);
        let key = (canonical_path, variant.map(String::from));
        if let Some(asset) = self.models.get(&key) {
            return Ok(asset.clone());
        }
        let loaded = self.read_model(&path, variant, &self.create_texture_cache()).map_err(|error| {
            let is_variant_invalid = variant.is_some() && error.kind() == ErrorKind::InvalidArgument;
            DescError::from_error(if is_variant_invalid { "variant" } else { "model" }, error)
        })?;
        Ok(self.insert_model(key, loaded))
    }

    fn load_memory_model(&mut self, model: &Arc<Model>) -> Arc<ModelAsset> {
        let address = Arc::as_ptr(model).addr();
        self.memory_models.get(&address).and_then(Weak::upgrade).unwrap_or_else(|| {
            // Purging only when the map is about to grow takes constant amortized time.
            if self.memory_models.len() == self.memory_models.capacity() {
                self.memory_models.retain(|_, asset| asset.strong_count() > 0);
                self.memory_models.reserve(self.memory_models.len());
            }
            let asset = Arc::new(ModelAsset::new(model.clone(), UpAxis::Y));
            self.memory_models.insert(address, Arc::downgrade(&asset));
            asset
        })
    }

    /// Builds the material `desc`, which objects can then refer to by `name`.
    pub fn add_named_material(&mut self, name: &str, desc: &MaterialDesc) -> Result<(), DescError> {
        let template = self.build_template(desc)?;
        self.named_materials.insert(name.into(), template);
        Ok(())
    }

    /// Resolves an object's `material`.
    pub fn load_material(&mut self, choice: &MaterialChoice) -> Result<Arc<MaterialTemplate>, DescError> {
        match choice {
            MaterialChoice::Named(name) => self.named_materials.get(name).cloned().ok_or_else(|| {
                DescError::new("", format!("no material is named `{name}`"))
                    .with_help(format!("add a [material.{name}] table"))
                    .with_suggestion(name, self.named_materials.keys().map(String::as_str))
            }),
            MaterialChoice::Inline(desc) => {
                if let Some((_, template)) = self.recent_materials.iter().find(|(recent, _)| **recent == **desc) {
                    return Ok(template.clone());
                }
                let template = self.build_template(desc)?;
                self.recent_materials.truncate(RECENT_MATERIAL_COUNT - 1);
                self.recent_materials.insert(0, (Arc::new(MaterialDesc::clone(desc)), template.clone()));
                Ok(template)
            }
            MaterialChoice::Template(template) => {
                template.material.validate().map(|()| template.clone()).map_err(DescError::from_invalid)
            }
            MaterialChoice::Memory(material) => {
                material.validate().map_err(DescError::from_invalid)?;
                Ok(Arc::new(material.clone().into()))
            }
        }
    }

    fn build_template(&mut self, desc: &MaterialDesc) -> Result<Arc<MaterialTemplate>, DescError> {
        desc.validate()?;
        let checker = desc.checker.map(|colors| self.load_checker(colors)).transpose()?;
        desc.load_material(|_, source, color_space| self.load_texture(source, color_space), checker).map(Arc::new)
    }

    fn load_texture(&mut self, source: &TextureSource, color_space: ColorSpace) -> Result<Arc<Texture>> {
        let [path, canonical_path] = match source {
            TextureSource::Path(reference) => self.resolve_paths(reference),
            TextureSource::Memory(texture) => return Ok(texture.clone()),
        };
        let key = (canonical_path, color_space);
        if let Some(texture) = self.textures.get(&key) {
            return Ok(texture.clone());
        }
        let texture = load_texture_cached(&*self.source, &path, color_space, &self.create_texture_cache())?;
        Ok(self.insert_texture(path, key, texture))
    }

    fn load_checker(&mut self, colors: [Color; 2]) -> Result<Arc<Texture>, DescError> {
        let colors = colors.map(|color| color.0);
        if let Some(texture) = self.checkers.get(&colors).and_then(Weak::upgrade) {
            return Ok(texture);
        }
        self.checkers.retain(|_, texture| texture.strong_count() > 0);
        if self.checkers.len() == MAX_CHECKER_COUNT {
            let message = format!("`checker` exceeds the scene's limit of {MAX_CHECKER_COUNT} distinct color pairs");
            return Err(DescError::limit_exceeded("checker", message));
        }
        let texture = generate_checker(colors);
        self.checkers.insert(colors, Arc::downgrade(&texture));
        Ok(texture)
    }

    /// Returns the path and the canonical path of `reference`.
    fn resolve_paths(&mut self, reference: &str) -> [PathBuf; 2] {
        let resolve = || {
            let path = resolve_path(&self.directory, reference);
            [path.clone(), self.source.canonicalize(&path).unwrap_or(path)]
        };
        self.paths.entry(reference.into()).or_insert_with(resolve).clone()
    }

    fn create_texture_cache(&self) -> TextureCache {
        if self.decodes_images { TextureCache::default() } else { TextureCache::without_decoding() }
    }

    fn read_model(&self, path: &Path, required: Option<&str>, cache: &TextureCache) -> Result<LoadedModel> {
        let variant = VariantChoice { required, preferred: self.options.models.variant.as_deref() };
        load_model_cached(&*self.source, path, &self.options.models, variant, cache)
    }

    fn insert_model(&mut self, key: ModelKey, loaded: LoadedModel) -> Arc<ModelAsset> {
        self.files.extend(loaded.files);
        self.warnings.extend(loaded.warnings);
        self.variants.extend(loaded.variants);
        let asset = Arc::new(ModelAsset::new(Arc::new(loaded.model), loaded.up));
        self.models.insert(key, asset.clone());
        asset
    }

    fn insert_texture(&mut self, path: PathBuf, key: TextureKey, texture: Arc<Texture>) -> Arc<Texture> {
        self.files.push(path);
        self.textures.insert(key, texture.clone());
        texture
    }
}

impl fmt::Debug for AssetCache {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("AssetCache").field("files", &self.files).finish_non_exhaustive()
    }
}

/// Resolves the path `reference` against `directory`. Backslashes are separators on every platform, so that scenes
/// written on Windows are portable.
pub(super) fn resolve_path(directory: &Path, reference: &str) -> PathBuf {
    directory.join(reference.replace('\\', "/"))
}

/// Builds the model of `shape`, with the material of an empty material table.
fn build_unit_model(shape: UnitShape) -> Arc<ModelAsset> {
    let material = MaterialDesc::default().build_material(|_, _| unreachable!("the material has no texture"), None);
    Arc::new(ModelAsset::new(Arc::new(Model::from_part(shape.build_mesh(), material)), UpAxis::Y))
}
