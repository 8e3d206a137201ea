//! Checks a file's extensions against those that are implemented.

use std::collections::BTreeSet;

use super::context::Context;
use alberti_core::{Error, Result};

pub const SUPPORTED_EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_anisotropy",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_dispersion",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_iridescence",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];

/// Rejects a file that requires an unsupported extension, and warns about unsupported optional extensions that affect
/// its appearance.
pub fn check_extensions(context: &Context, warnings: &mut Vec<Error>) -> Result<()> {
    let document = context.document;
    if let Some(names) = list_unsupported(&document.extensions_required, |_| true) {
        return Err(
            Error::unsupported(format!("the model requires unsupported extensions: {names}")).at("extensionsRequired")
        );
    }
    if let Some(names) = list_unsupported(&document.extensions_used, affects_appearance) {
        warnings.push(Error::unsupported(format!("the model is drawn without {names}")).at("extensionsUsed"));
    }
    Ok(())
}

/// Returns a comma-separated list of the unsupported `extensions` that satisfy `is_relevant`, or `None` if there are
/// none.
fn list_unsupported(extensions: &[String], is_relevant: fn(&str) -> bool) -> Option<String> {
    let names = extensions.iter().map(String::as_str);
    let names: BTreeSet<_> = names.filter(|name| is_relevant(name) && !SUPPORTED_EXTENSIONS.contains(name)).collect();
    (!names.is_empty()).then(|| Vec::from_iter(names).join(", "))
}

/// Whether `extension` affects the rendered image. Other optional extensions hold metadata, or a compressed copy of
/// data that the file also has uncompressed.
fn affects_appearance(extension: &str) -> bool {
    const VISUAL_PREFIXES: [&str; 6] =
        ["materials_", "lights_", "techniques_", "technique_", "animation_", "gaussian_splatting"];
    let name = extension.split_once('_').map_or(extension, |(_vendor, name)| name);
    VISUAL_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
