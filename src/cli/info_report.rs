//! The report of `alberti info`: primitive counts, bounds, nodes, materials, variants, textures, cameras and clips.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use crate::escape_control_characters;
use crate::model::{AlphaMode, ExtensionMap, Lens, Material, MaterialExtensions, Model, Texture};
use crate::scene::Scene;
use serde::Serialize;

use super::report::{MAX_LIST_ROWS, format_count};

/// The text report truncates names to this many characters.
const MAX_NAME_LENGTH: usize = 60;
/// The text report indents nodes by at most this many levels.
const MAX_INDENT_DEPTH: usize = 12;

#[derive(Serialize)]
pub struct InfoReport {
    triangles: u64,
    points: u64,
    lines: u64,
    /// `None` if the scene has no geometry.
    bounds: Option<BoundsEntry>,
    #[serde(flatten)]
    inventory: Inventory,
}

#[derive(Serialize)]
struct BoundsEntry {
    min: [f64; 3],
    max: [f64; 3],
}

#[derive(Default, Serialize)]
struct Inventory {
    nodes: Vec<NodeEntry>,
    materials: Vec<MaterialEntry>,
    variants: Vec<String>,
    textures: Vec<TextureEntry>,
    cameras: Vec<CameraEntry>,
    clips: Vec<ClipEntry>,
}

#[derive(Serialize)]
struct NodeEntry {
    name: String,
    parent: Option<usize>,
    meshes: usize,
    #[serde(skip)]
    depth: usize,
}

#[derive(Serialize)]
struct MaterialEntry {
    name: String,
    alpha: &'static str,
    two_sided: bool,
    extensions: Vec<&'static str>,
    /// Indices into [`Inventory::textures`].
    textures: Vec<usize>,
}

#[derive(Serialize)]
struct TextureEntry {
    size: [u32; 2],
    alpha: bool,
}

#[derive(Serialize)]
struct CameraEntry {
    name: String,
    #[serde(flatten)]
    lens: LensEntry,
}

#[derive(Serialize)]
#[serde(tag = "projection", rename_all = "lowercase")]
enum LensEntry {
    Perspective { fov: f32 },
    Orthographic { height: f32 },
}

#[derive(Serialize)]
struct ClipEntry {
    /// The index within its model, as `--clip` accepts it.
    index: usize,
    name: String,
    /// In seconds. It is `f32` like the keyframe times, so that it prints as the file wrote it.
    duration: f32,
}

impl InfoReport {
    pub fn new(scene: &Scene) -> Self {
        let (counts, bounds) = (scene.counts(), scene.bounds());
        Self {
            triangles: counts.triangles,
            points: counts.points,
            lines: counts.lines,
            bounds: (!bounds.is_empty()).then(|| BoundsEntry { min: bounds.min.into(), max: bounds.max.into() }),
            inventory: Inventory::new(scene),
        }
    }
}

impl Inventory {
    fn new(scene: &Scene) -> Self {
        let mut inventory = Self { variants: scene.variants().to_vec(), ..Self::default() };
        inventory.add_cameras(scene);
        let (mut seen_models, mut seen_clips) = (HashSet::new(), HashSet::new());
        let (mut seen_materials, mut texture_indices) = (HashSet::new(), HashMap::new());
        for object in scene.objects() {
            let model = &object.model;
            if scene.is_bare_model() {
                inventory.add_nodes(model);
            } else {
                let meshes = model.nodes().iter().map(|node| node.primitives.len()).sum();
                inventory.nodes.push(NodeEntry { name: object.name.clone(), parent: None, meshes, depth: 0 });
            }
            if !seen_models.insert(Arc::as_ptr(model)) {
                continue;
            }
            for primitive in
                model.primitives().iter().filter(|primitive| seen_materials.insert(Arc::as_ptr(&primitive.material)))
            {
                inventory.add_material(&primitive.material, &mut texture_indices);
            }
            // A file that is instanced with two colors loads as two models with the same clips.
            for (index, clip) in model.clips().iter().enumerate() {
                let duration = clip.duration() as f32;
                if seen_clips.insert((index, &clip.name, duration.to_bits())) {
                    inventory.clips.push(ClipEntry { index, name: clip.name.clone(), duration });
                }
            }
        }
        inventory
    }

    fn add_nodes(&mut self, model: &Model) {
        for node in model.nodes() {
            let depth = node.parent.map_or(0, |parent| self.nodes[parent].depth + 1);
            self.nodes.push(NodeEntry {
                name: node.name.clone(),
                parent: node.parent,
                meshes: node.primitives.len(),
                depth,
            });
        }
    }

    fn add_cameras(&mut self, scene: &Scene) {
        self.cameras.extend(scene.cameras().iter().map(|camera| CameraEntry {
            name: camera.name.clone(),
            lens: match camera.lens {
                Lens::Perspective { fov } => LensEntry::Perspective { fov: fov.to_degrees() },
                Lens::Orthographic { height } => LensEntry::Orthographic { height },
            },
        }));
    }

    fn add_material(&mut self, material: &Material, texture_indices: &mut HashMap<*const Texture, usize>) {
        let textures = material.texture_bindings().map(|binding| {
            *texture_indices.entry(Arc::as_ptr(&binding.texture)).or_insert_with(|| {
                self.textures.push(TextureEntry { size: binding.texture.size(), alpha: binding.texture.has_alpha() });
                self.textures.len() - 1
            })
        });
        self.materials.push(MaterialEntry {
            name: material.name.clone(),
            alpha: match material.alpha_mode {
                AlphaMode::Opaque => "opaque",
                AlphaMode::Mask { .. } => "mask",
                AlphaMode::Blend => "blend",
            },
            two_sided: material.two_sided,
            extensions: list_extensions(material),
            textures: textures.collect(),
        });
    }
}

/// Lists the `KHR_materials_*` extensions, without that prefix, whose parameters affect the appearance of `material`.
fn list_extensions(material: &Material) -> Vec<&'static str> {
    if material.unlit {
        return vec!["unlit"];
    }
    let Some(lobes) = material.extensions.as_deref() else { return Vec::new() };
    let default = MaterialExtensions::default();
    let has_specular = (lobes.specular, lobes.specular_color) != (default.specular, default.specular_color)
        || lobes[ExtensionMap::Specular].is_some()
        || lobes[ExtensionMap::SpecularColor].is_some();
    let has_volume = lobes.thickness > 0.0 && (lobes.transmission > 0.0 || lobes.diffuse_transmission > 0.0);
    let extensions = [
        ("transmission", lobes.transmission > 0.0),
        ("diffuse_transmission", lobes.diffuse_transmission > 0.0),
        ("volume", has_volume),
        ("dispersion", has_volume && lobes.dispersion > 0.0),
        ("ior", lobes.ior != default.ior),
        ("specular", has_specular),
        ("clearcoat", lobes.clearcoat > 0.0),
        ("sheen", lobes.sheen_color != default.sheen_color),
        ("iridescence", lobes.iridescence > 0.0),
        ("anisotropy", lobes.anisotropy > 0.0),
    ];
    extensions.into_iter().filter_map(|(name, is_active)| is_active.then_some(name)).collect()
}

impl fmt::Display for InfoReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for (name, count) in [("triangles", self.triangles), ("points", self.points), ("lines", self.lines)] {
            writeln!(formatter, "{name:11}{}", format_count(count))?;
        }
        match &self.bounds {
            Some(bounds) => bounds.fmt(formatter)?,
            None => writeln!(formatter, "bounds     none")?,
        }
        self.inventory.fmt(formatter)
    }
}

impl fmt::Display for BoundsEntry {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { min, max } = *self;
        let size: [f64; 3] = std::array::from_fn(|axis| max[axis] - min[axis]);
        // Shows six significant digits of the largest extent, at any scale and any distance from the origin.
        let max_extent = size.into_iter().fold(0.0, f64::max);
        let decimals =
            if max_extent > 0.0 { (5.0 - libm::log10(max_extent).floor()).clamp(0.0, 50.0) as usize } else { 5 };
        for (name, [x, y, z]) in [("min", min), ("max", max), ("size", size)] {
            writeln!(formatter, "{name:11}{x:.decimals$}, {y:.decimals$}, {z:.decimals$}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Inventory {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write_indexed_list(formatter, "nodes", &self.nodes, |index, node| {
            let meshes = match node.meshes {
                0 => String::new(),
                1 => ": 1 mesh".into(),
                count => format!(": {count} meshes"),
            };
            (index, format!("{}{}{meshes}", "  ".repeat(node.depth.min(MAX_INDENT_DEPTH)), format_name(&node.name)))
        })?;
        write_indexed_list(formatter, "materials", &self.materials, |index, material| {
            let sides = if material.two_sided { ", two-sided" } else { "" };
            let extensions: String = material.extensions.iter().map(|name| format!(", {name}")).collect();
            let textures: String = material.textures.iter().map(|texture| format!(", texture {texture}")).collect();
            (index, format!("{}: {}{sides}{extensions}{textures}", format_name(&material.name), material.alpha))
        })?;
        write_indexed_list(formatter, "variants", &self.variants, |index, name| (index, format_name(name)))?;
        write_indexed_list(
            formatter,
            "textures",
            &self.textures,
            |index, &TextureEntry { size: [width, height], alpha }| {
                (index, format!("{width}x{height}{}", if alpha { ", with alpha" } else { "" }))
            },
        )?;
        write_indexed_list(formatter, "cameras", &self.cameras, |index, camera| match camera.lens {
            LensEntry::Perspective { fov } => (index, format!("{}: perspective, {fov:.1}°", format_name(&camera.name))),
            LensEntry::Orthographic { height } => {
                (index, format!("{}: orthographic, {height} high", format_name(&camera.name)))
            }
        })?;
        write_indexed_list(formatter, "clips", &self.clips, |_, clip| {
            (clip.index, format!("{}: {} s", format_name(&clip.name), clip.duration))
        })
    }
}

/// Writes the item count and up to [`MAX_LIST_ROWS`] rows. `format_item` returns the index and text of a row.
fn write_indexed_list<T>(
    formatter: &mut fmt::Formatter,
    title: &str,
    items: &[T],
    format_item: impl Fn(usize, &T) -> (usize, String),
) -> fmt::Result {
    writeln!(formatter, "{title:11}{}", format_count(items.len() as u64))?;
    for (index, text) in items.iter().enumerate().take(MAX_LIST_ROWS).map(|(index, item)| format_item(index, item)) {
        writeln!(formatter, "{index:4}  {text}")?;
    }
    match items.len().saturating_sub(MAX_LIST_ROWS) {
        0 => Ok(()),
        omitted_count => {
            writeln!(formatter, "      and {} more, which --json lists", format_count(omitted_count as u64))
        }
    }
}

fn format_name(name: &str) -> String {
    match name.char_indices().nth(MAX_NAME_LENGTH) {
        Some((end, _)) => escape_control_characters(&name[..end]) + "...",
        None if name.is_empty() => "(unnamed)".into(),
        None => escape_control_characters(name),
    }
}
