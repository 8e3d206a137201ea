//! An object's `material` and `color`, and their effect on the materials of its model.

use std::collections::HashMap;
use std::sync::Arc;

use super::Geometry;
use crate::archive::Archive;
use crate::math::Color;
use crate::model::{AlphaMode, Material};
use crate::scene::{MaterialLock, TextureFilter};

/// The changes that an object makes to each material of its model.
#[derive(Clone, Debug, Default, Archive)]
pub(crate) struct Appearance {
    pub material: Option<Arc<MaterialTemplate>>,
    pub color: Option<Color>,
}

/// A material, with the parts of its description that decide how it combines with an object.
#[derive(Debug, Archive)]
pub struct MaterialTemplate {
    /// The material, before an object's `color` and its model's sidedness apply.
    pub material: Arc<Material>,
    /// The factor on the alpha of an object's `color`.
    pub(crate) opacity: f32,
    /// Whether the alpha mode is explicit. If not, it follows the alpha of the base color.
    pub(crate) has_alpha_mode: bool,
    /// Whether `two_sided` is explicit. If not, the model decides, because its winding order may be unreliable.
    pub(crate) has_sidedness: bool,
}

impl From<Arc<Material>> for MaterialTemplate {
    fn from(material: Arc<Material>) -> Self {
        let (has_alpha_mode, has_sidedness) = (material.alpha_mode != AlphaMode::Opaque, material.two_sided);
        Self { material, opacity: 1.0, has_alpha_mode, has_sidedness }
    }
}

impl Appearance {
    /// The material properties that clips must leave unchanged.
    pub fn get_material_lock(&self) -> MaterialLock {
        match (&self.material, self.color) {
            (Some(_), _) => MaterialLock::All,
            (None, Some(_)) => MaterialLock::BaseColor,
            (None, None) => MaterialLock::None,
        }
    }
}

/// The address of the template or else of the model's material, the color, whether the result is two-sided, and the
/// bits of the mesh's scale.
type MaterialKey = (usize, Option<[u8; 4]>, bool, u64);

/// Applies appearances, and shares the results between objects. It must not outlive the objects that it has seen,
/// because it identifies materials by address.
#[derive(Default)]
pub(crate) struct MaterialResolver {
    filter: Option<TextureFilter>,
    materials: HashMap<MaterialKey, Arc<Material>>,
}

impl MaterialResolver {
    /// `filter` overrides the magnification filter of every texture.
    pub fn new(filter: Option<TextureFilter>) -> Self {
        Self { filter, materials: HashMap::new() }
    }

    /// Returns the material with which `geometry` draws a primitive whose own material is `original`.
    pub fn resolve(&mut self, geometry: &Geometry, original: &Arc<Material>) -> Arc<Material> {
        let (template, color) = (geometry.appearance.material.as_ref(), geometry.appearance.color);
        let base = template.map_or(original, |template| &template.material);
        let two_sided = if template.is_some_and(|t| t.has_sidedness) { base.two_sided } else { original.two_sided };
        // The renderer multiplies a volume's thickness by the instance's scale, which includes the size of a shape.
        let mesh_scale =
            match geometry.shape.is_some() && base.extensions.as_ref().is_some_and(|lobes| lobes.thickness > 0.0) {
                true => (0..3).map(|axis| geometry.object_from_model.col(axis).length()).sum::<f64>() / 3.0,
                false => 1.0,
            };
        if color.is_none() && two_sided == base.two_sided && mesh_scale == 1.0 && self.filter.is_none() {
            return base.clone();
        }
        let address = template.map_or(Arc::as_ptr(original).addr(), |template| Arc::as_ptr(template).addr());
        let build_material = || {
            let mut material = Material { two_sided, ..Material::clone(base) };
            if let Some(color) = color {
                apply_color(&mut material, color, template.map(Arc::as_ref));
            }
            if let Some(extensions) = &mut material.extensions {
                extensions.thickness = ((f64::from(extensions.thickness) / mesh_scale) as f32).min(f32::MAX);
            }
            Arc::new(match self.filter {
                Some(filter) => filter.apply_to_material(material),
                None => material,
            })
        };
        let key = (address, color.map(|color| color.0), two_sided, mesh_scale.to_bits());
        self.materials.entry(key).or_insert_with(build_material).clone()
    }
}

/// Replaces the base color of `material`, which comes from `template` or else from a model.
fn apply_color(material: &mut Material, color: Color, template: Option<&MaterialTemplate>) {
    let color = color.to_linear();
    let (opacity, has_alpha_mode) = match template {
        Some(template) => (template.opacity, template.has_alpha_mode),
        // An opaque material's alpha has no meaning.
        None if material.alpha_mode == AlphaMode::Opaque => (1.0, false),
        None => (material.base_color.w, true),
    };
    material.base_color = color.with_w(color.w * opacity);
    if !has_alpha_mode {
        material.alpha_mode = if material.base_color.w < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
    }
}
