//! Converts materials, with their texture bindings and samplers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::context::{Context, Entry};
use super::document::{self, JsonInteger, Sampler, SpecularGlossiness, TextureInfo};
use super::lobes::{LobeFilter, convert_lobes, iter_lobe_textures};
use super::spec_gloss::SpecGlossParams;
use super::textures::{BuiltTextures, EncodedImages, TextureRequest, TextureRequests};
use alberti_asset::{AlphaMode, ColorSpace, ExtensionMap, FilterMode, Material, Texture, TextureBinding, WrapMode};
use alberti_core::math::{Affine2, Vec2, Vec3, Vec4};
use alberti_core::{Error, Result};

/// The material input to which a texture is bound.
#[derive(Clone, Copy, PartialEq)]
enum TextureSlot {
    BaseColor,
    /// The metallic-roughness or specular-glossiness texture.
    MetallicRoughness,
    Normal,
    Occlusion,
    Emissive,
    Extension(ExtensionMap),
}

impl TextureSlot {
    fn color_space(self) -> ColorSpace {
        match self {
            Self::BaseColor | Self::Emissive => ColorSpace::Srgb,
            Self::MetallicRoughness | Self::Normal | Self::Occlusion => ColorSpace::Linear,
            Self::Extension(map) => map.color_space(),
        }
    }

    /// Whether `material` reads the alpha channel of the texture in this slot.
    fn uses_alpha(self, material: &document::Material) -> bool {
        match self {
            Self::BaseColor => material.alpha_mode != document::AlphaMode::Opaque,
            Self::Extension(map) => map.uses_alpha(),
            _ => false,
        }
    }
}

/// A texture binding whose texture has not been built.
struct PlannedBinding<'a> {
    slot: TextureSlot,
    info: &'a TextureInfo,
    request: TextureRequest,
    /// The index of the texture among those that `request` produces.
    output_index: usize,
}

/// The materials that a model uses, with their image files read but not yet decoded.
pub struct MaterialPlan<'a> {
    context: &'a Context<'a>,
    images: EncodedImages<'a>,
    requests: TextureRequests,
    lobe_filter: LobeFilter,
    bindings: BTreeMap<usize, Vec<PlannedBinding<'a>>>,
}

impl<'a> MaterialPlan<'a> {
    pub fn new(
        context: &'a Context<'a>,
        material_indices: &BTreeSet<usize>,
        warnings: &mut Vec<Error>,
    ) -> Result<Self> {
        let lobe_filter = LobeFilter::for_document(context.document);
        let materials = || material_indices.iter().map(|&index| context.get_entry::<document::Material>(index));
        let textures = materials()
            .flat_map(|entry| iter_textures(entry.item, lobe_filter).map(move |(_, info)| (entry.index, info)));
        let images = EncodedImages::read(context, textures, warnings)?;
        let (mut requests, mut bindings) = (TextureRequests::default(), BTreeMap::new());
        for material in materials() {
            let planned = plan_bindings(&material, lobe_filter, &images, warnings);
            for binding in &planned {
                requests.add(binding.request, binding.slot.uses_alpha(&material));
            }
            bindings.insert(material.index, planned);
        }
        Ok(Self { context, images, requests, lobe_filter, bindings })
    }

    /// Returns an upper bound on the memory of the textures, in bytes.
    pub fn estimate_memory(&self) -> u64 {
        self.requests.estimate_memory(&self.images)
    }

    /// Builds every material, keyed by document index. The key `None` is glTF's default material.
    pub fn build(self) -> Result<BTreeMap<Option<usize>, Arc<Material>>> {
        let textures = self.requests.build_textures(self.images)?;
        let mut materials = BTreeMap::from([(None, Arc::new(convert_factors(&document::Material::default())))]);
        for (&index, bindings) in &self.bindings {
            let material =
                build_material(self.context, &self.context.get_entry(index), self.lobe_filter, bindings, &textures)?;
            materials.insert(Some(index), Arc::new(material));
        }
        Ok(materials)
    }
}

/// Returns the `n` of the `TEXCOORD_n` attribute that `material` requires as a mesh's second UV set.
pub fn find_second_uv_set(material: &document::Material) -> Option<usize> {
    iter_textures(material, LobeFilter::Declared).map(|(_, info)| info.uv_set()).find(|&uv_set| uv_set != 0)
}

/// Whether `material` has a normal map, a clearcoat normal map or anisotropy.
pub fn uses_tangents(material: &document::Material) -> bool {
    let is_normal_map =
        |slot| matches!(slot, TextureSlot::Normal | TextureSlot::Extension(ExtensionMap::ClearcoatNormal));
    iter_textures(material, LobeFilter::Declared).any(|(slot, _)| is_normal_map(slot))
        || (material.extensions.anisotropy.is_some() && material.extensions.unlit.is_none())
}

/// Returns the index among a mesh's two UV sets of the one that defines the tangent space of `material`.
pub fn get_tangent_uv_set(material: &document::Material) -> usize {
    let find_texture = |slot| iter_textures(material, LobeFilter::Declared).find(|&(other, _)| other == slot);
    let texture = (find_texture(TextureSlot::Normal))
        .or_else(|| find_texture(TextureSlot::Extension(ExtensionMap::ClearcoatNormal)))
        .or_else(|| find_texture(TextureSlot::Extension(ExtensionMap::Anisotropy)));
    usize::from(texture.is_some_and(|(_, info)| info.uv_set() != 0))
}

/// Returns the specular-glossiness extension, unless the material is unlit: an unlit material always takes its color
/// from `pbrMetallicRoughness`.
fn get_specular_glossiness(material: &document::Material) -> Option<&SpecularGlossiness> {
    material.extensions.specular_glossiness.as_deref().filter(|_| material.extensions.unlit.is_none())
}

/// Iterates over the textures that affect the rendering of `material`.
fn iter_textures(
    material: &document::Material,
    lobe_filter: LobeFilter,
) -> impl Iterator<Item = (TextureSlot, &TextureInfo)> {
    let pbr = &material.pbr_metallic_roughness;
    let (color, metal_rough) = match get_specular_glossiness(material) {
        Some(desc) => (&desc.diffuse_texture, &desc.specular_glossiness_texture),
        None => (&pbr.base_color_texture, &pbr.metallic_roughness_texture),
    };
    let slots = [
        (TextureSlot::BaseColor, color),
        (TextureSlot::MetallicRoughness, metal_rough),
        (TextureSlot::Normal, &material.normal_texture),
        (TextureSlot::Occlusion, &material.occlusion_texture),
        (TextureSlot::Emissive, &material.emissive_texture),
    ];
    let used =
        slots.into_iter().filter(|(slot, _)| *slot == TextureSlot::BaseColor || material.extensions.unlit.is_none());
    let lobe_textures =
        iter_lobe_textures(material, lobe_filter).map(|(map, info)| (TextureSlot::Extension(map), info));
    used.filter_map(|(slot, info)| Some((slot, info.as_ref()?))).chain(lobe_textures)
}

fn plan_bindings<'a>(
    material: &Entry<'a, document::Material>,
    lobe_filter: LobeFilter,
    images: &EncodedImages,
    warnings: &mut Vec<Error>,
) -> Vec<PlannedBinding<'a>> {
    let mut bindings = Vec::new();
    for (slot, info) in iter_textures(material.item, lobe_filter) {
        let (Some(image), uv_set) = (images.find_image(info), info.uv_set()) else { continue };
        if uv_set != 0 && Some(uv_set) != find_second_uv_set(material) {
            let message =
                format!("the texture on TEXCOORD_{uv_set} is skipped because a material can use only two UV sets");
            warnings.push(Error::unsupported(message).at(material));
            continue;
        }
        bindings.push(PlannedBinding {
            slot,
            info,
            request: TextureRequest::Direct(image, slot.color_space()),
            output_index: 0,
        });
    }
    let Some(params) = get_specular_glossiness(material).map(SpecGlossParams::new) else { return bindings };

    let find_info = |slot| bindings.iter().find(|binding| binding.slot == slot).map(|binding| binding.info);
    let (diffuse, mut specular) = (find_info(TextureSlot::BaseColor), find_info(TextureSlot::MetallicRoughness));
    if diffuse
        .zip(specular)
        .is_some_and(|(a, b)| a.uv_set() != b.uv_set() || a.extensions.transform != b.extensions.transform)
    {
        warnings.push(
            Error::unsupported(
                "the specular texture is skipped because its UV set or transform differs from the diffuse texture's",
            )
            .at(material),
        );
        specular = None;
    }
    bindings.retain(|binding| binding.slot != TextureSlot::MetallicRoughness);
    if let Some(info) = diffuse.or(specular).filter(|_| specular.is_some() || !params.is_dielectric()) {
        let request = TextureRequest::SpecGloss([diffuse, specular].map(|info| images.find_image(info?)), params);
        bindings.retain(|binding| binding.slot != TextureSlot::BaseColor);
        bindings.push(PlannedBinding { slot: TextureSlot::BaseColor, info, request, output_index: 0 });
        bindings.push(PlannedBinding { slot: TextureSlot::MetallicRoughness, info, request, output_index: 1 });
    }
    bindings
}

/// Converts the constant factors and flags of a material, without its textures.
fn convert_factors(desc: &document::Material) -> Material {
    let clamp_factor = |factor: Option<f32>| factor.unwrap_or(1.0).clamp(0.0, 1.0);
    let pbr = &desc.pbr_metallic_roughness;
    let (base_color, metallic, roughness) =
        match get_specular_glossiness(desc).map(|extension| SpecGlossParams::new(extension).convert()) {
            Some(converted) => (converted.base_color, converted.metallic, converted.roughness),
            None => (
                pbr.base_color_factor.map_or(Vec4::ONE, |factor| Vec4::from(factor).clamp(Vec4::ZERO, Vec4::ONE)),
                clamp_factor(pbr.metallic_factor),
                clamp_factor(pbr.roughness_factor),
            ),
        };
    let strength = desc.extensions.emissive_strength.as_ref().and_then(|extension| extension.emissive_strength);
    Material {
        name: desc.name.clone().unwrap_or_default(),
        base_color,
        metallic,
        roughness,
        normal_scale: desc.normal_texture.as_ref().and_then(|info| info.scale).unwrap_or(1.0),
        occlusion_strength: clamp_factor(desc.occlusion_texture.as_ref().and_then(|info| info.strength)),
        emissive: Vec3::from(desc.emissive_factor).max(Vec3::ZERO) * strength.unwrap_or(1.0).max(0.0),
        alpha_mode: match desc.alpha_mode {
            document::AlphaMode::Opaque => AlphaMode::Opaque,
            document::AlphaMode::Mask => AlphaMode::Mask { cutoff: desc.alpha_cutoff.unwrap_or(0.5) },
            document::AlphaMode::Blend => AlphaMode::Blend,
        },
        two_sided: desc.double_sided,
        unlit: desc.extensions.unlit.is_some(),
        ..Material::default()
    }
}

fn build_material(
    context: &Context,
    desc: &Entry<document::Material>,
    lobe_filter: LobeFilter,
    bindings: &[PlannedBinding],
    textures: &BuiltTextures,
) -> Result<Material> {
    let mut material = Material { extensions: convert_lobes(desc, lobe_filter), ..convert_factors(desc) };
    if !(material.emissive.is_finite() && material.normal_scale.is_finite()) {
        return Err(Error::invalid_data("the emissive factor or the normal scale overflows a 32-bit float").at(desc));
    }
    for planned in bindings {
        if let TextureRequest::SpecGloss(..) = planned.request {
            // The factors are baked into the converted textures.
            (material.base_color, material.metallic, material.roughness) = (Vec4::ONE, 1.0, 1.0);
        }
        let binding = match planned.slot {
            TextureSlot::BaseColor => &mut material.base_color_map,
            TextureSlot::MetallicRoughness => &mut material.metallic_roughness_map,
            TextureSlot::Normal => &mut material.normal_map,
            TextureSlot::Occlusion => &mut material.occlusion_map,
            TextureSlot::Emissive => &mut material.emissive_map,
            TextureSlot::Extension(map) => &mut material.extensions.get_or_insert_default()[map],
        };
        *binding =
            Some(build_binding(context, desc, planned.info, &textures.get(planned.request)[planned.output_index])?);
    }
    // If the emissive texture is missing, the factor alone would make the whole surface emit light.
    if desc.emissive_texture.is_some() && material.emissive_map.is_none() {
        material.emissive = Vec3::ZERO;
    }
    Ok(material)
}

fn build_binding(
    context: &Context,
    material: &Entry<document::Material>,
    info: &TextureInfo,
    built_texture: &Arc<Texture>,
) -> Result<TextureBinding> {
    let texture = context.get::<document::Texture>(info.index, material)?;
    let transform = &info.extensions.transform;
    // `KHR_texture_transform` rotates counterclockwise as seen in the image, where V points down.
    let (scale, angle) = (transform.scale.map_or(Vec2::ONE, Vec2::from), -transform.rotation);
    let texture_from_uv = Affine2::from_scale_angle_translation(scale, angle, transform.offset.into());
    if !texture_from_uv.is_finite() {
        return Err(Error::invalid_data("the texture transform overflows a 32-bit float").at(material));
    }
    let mut binding =
        TextureBinding { uv_set: info.uv_set().min(1), texture_from_uv, ..TextureBinding::new(built_texture.clone()) };
    if let Some(sampler) = texture.sampler {
        let sampler = context.get::<Sampler>(sampler, &texture)?;
        apply_sampler(&sampler, &mut binding).map_err(|error| error.at(&sampler))?;
    }
    Ok(binding)
}

/// Applies the filters and wrap modes that `sampler` specifies. The codes are OpenGL enum values.
fn apply_sampler(sampler: &Sampler, binding: &mut TextureBinding) -> Result<()> {
    use FilterMode::{Linear, Nearest};
    if let Some(JsonInteger(code)) = sampler.mag_filter {
        binding.mag_filter = match code {
            9728 => Nearest,
            9729 => Linear,
            _ => return Err(Error::invalid_data(format!("invalid magFilter {code}: expected 9728 or 9729"))),
        };
    }
    if let Some(JsonInteger(code)) = sampler.min_filter {
        (binding.min_filter, binding.mipmap_filter) = match code {
            9728 => (Nearest, None),
            9729 => (Linear, None),
            9984 => (Nearest, Some(Nearest)),
            9985 => (Linear, Some(Nearest)),
            9986 => (Nearest, Some(Linear)),
            9987 => (Linear, Some(Linear)),
            _ => {
                return Err(Error::invalid_data(format!(
                    "invalid minFilter {code}: expected 9728, 9729 or 9984 to 9987"
                )));
            }
        };
    }
    for (wrap, code) in binding.wrap.iter_mut().zip([sampler.wrap_s, sampler.wrap_t]) {
        *wrap = match code.map(|code| code.0) {
            None | Some(10497) => WrapMode::Repeat,
            Some(33071) => WrapMode::Clamp,
            Some(33648) => WrapMode::Mirror,
            Some(code) => {
                return Err(Error::invalid_data(format!("invalid wrap mode {code}: expected 10497, 33071 or 33648")));
            }
        };
    }
    Ok(())
}
