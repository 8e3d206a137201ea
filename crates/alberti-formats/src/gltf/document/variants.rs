//! The JSON schema of `KHR_materials_variants`.

use serde::Deserialize;

use super::integer::JsonInteger;

/// The extension object of the document.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VariantList {
    pub variants: Vec<Variant>,
}

#[derive(Deserialize)]
pub struct Variant {
    #[serde(default)]
    pub name: String,
}

/// The extension object of a primitive.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct VariantMappings {
    mappings: Vec<Mapping>,
}

#[derive(Deserialize)]
struct Mapping {
    material: JsonInteger,
    variants: Vec<JsonInteger>,
}

impl VariantMappings {
    /// Returns the material for the variant at index `variant`, or `None` if the primitive keeps its default material.
    pub fn find_material(&self, variant: usize) -> Option<JsonInteger> {
        let has_variant = |mapping: &&Mapping| mapping.variants.iter().any(|index| index.0 == variant);
        self.mappings.iter().find(has_variant).map(|mapping| mapping.material)
    }
}
