//! Resolves a model's `mtllib` statements, and looks up its materials by name.

use std::collections::{BTreeMap, BTreeSet};

use super::dialect::BlenderVersion;
use super::mtl::{self, MtlMaterial};
use super::tokens::{strip_comment, strip_quotes};
use crate::asset_resolver::{AssetResolver, ResolvedAsset};
use crate::errors::{LineLocation, warn_skipped_file};
use crate::text::{decode_text, quote_token};
use alberti_core::{Error, Result};

/// The argument of `mtllib` or `usemtl`, and the line of the OBJ file where it first occurs.
#[derive(Clone, Copy)]
pub struct NameReference<'a> {
    pub name: &'a str,
    pub line: usize,
}

/// The material definitions from all of a model's MTL files.
#[derive(Default)]
pub struct MaterialLibrary {
    definitions: Vec<MtlMaterial>,
    /// Indices into `definitions`, by exact name.
    exact_indices: BTreeMap<String, usize>,
    /// Indices into `definitions`, by the result of [`normalize_name`].
    normalized_indices: BTreeMap<String, usize>,
    /// Whether at least one MTL file was referenced and all were read. Otherwise an undefined material gets no warning
    /// of its own.
    is_complete: bool,
}

impl MaterialLibrary {
    /// Reads the files in `references`. `blender_version` is the version in the header of the OBJ file.
    pub fn read(
        references: &[NameReference],
        blender_version: Option<BlenderVersion>,
        resolver: &AssetResolver,
        warnings: &mut Vec<Error>,
    ) -> Result<Self> {
        let mut library = Self { is_complete: !references.is_empty(), ..Self::default() };
        let (mut names, mut files) = (BTreeSet::new(), BTreeSet::new());
        for reference in references.iter().filter(|reference| names.insert(reference.name)) {
            for resolved in resolve_libraries(reference.name, resolver) {
                if resolved.as_ref().is_ok_and(|file| !files.insert(file.clone())) {
                    continue;
                }
                match resolved.and_then(|file| Ok((resolver.read_resolved(&file)?, file))) {
                    Ok((bytes, file)) => library.add_definitions(mtl::parse(
                        &resolver.get_display_path(&file),
                        &file,
                        &decode_text(&bytes),
                        blender_version,
                    )?),
                    Err(error) => {
                        library.is_complete = false;
                        warnings.push(warn_skipped_file(error).at(LineLocation(reference.line)));
                    }
                }
            }
        }
        Ok(library)
    }

    /// Adds `definitions`. The first definition of a name takes precedence.
    fn add_definitions(&mut self, definitions: Vec<MtlMaterial>) {
        for definition in definitions {
            self.exact_indices.entry(definition.name.clone()).or_insert(self.definitions.len());
            self.normalized_indices.entry(normalize_name(&definition.name)).or_insert(self.definitions.len());
            self.definitions.push(definition);
        }
    }

    pub fn find_material(&self, reference: NameReference, warnings: &mut Vec<Error>) -> Option<&MtlMaterial> {
        let index = self
            .exact_indices
            .get(reference.name)
            .or_else(|| self.normalized_indices.get(&normalize_name(reference.name)));
        // Exporters write these placeholder names for faces that have no material.
        let is_placeholder = matches!(&*normalize_name(reference.name), "" | "(null)" | "none" | "default");
        if index.is_none() && self.is_complete && !is_placeholder {
            let message = format!(
                "no MTL file defines the material {}; the default material is used",
                quote_token(reference.name)
            );
            warnings.push(Error::invalid_data(message).at(LineLocation(reference.line)));
        }
        index.map(|&index| &self.definitions[index])
    }
}

/// Removes the comment and quotes from a material name, collapses its whitespace and converts it to lowercase.
fn normalize_name(name: &str) -> String {
    strip_quotes(strip_comment(name)).split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Resolves the files of one `mtllib` line, which may be one name that contains spaces or several names.
fn resolve_libraries(line: &str, resolver: &AssetResolver) -> Vec<Result<ResolvedAsset>> {
    let names = split_names(strip_comment(line));
    if names != [line]
        && !line.to_ascii_lowercase().contains(".mtl ")
        && let Ok(file) = resolver.resolve(line, None)
    {
        return vec![Ok(file)];
    }
    // A model and its MTL file are often renamed together, or have spaces replaced in the file name but not in the
    // reference.
    let default_name = resolver.model_path().with_extension("mtl");
    let default_name = default_name.file_name().filter(|_| names.len() == 1).map(|name| name.to_string_lossy());
    let resolve_name = |name: &String| {
        resolver.resolve(name, None).or_else(|error| resolver.resolve_alternative(error, default_name.as_deref()))
    };
    names.iter().map(resolve_name).collect()
}

/// Splits `line` after each token that ends in `.mtl`. Removes quotes, and backslashes that escape spaces.
fn split_names(line: &str) -> Vec<String> {
    let (mut names, mut name) = (Vec::new(), String::new());
    let mut flush_name = |name: &mut String| {
        names.extend((!name.trim().is_empty()).then(|| strip_quotes(name.trim()).to_owned()));
        name.clear();
    };
    for token in line.replace("\\ ", " ").split_inclusive([' ', '\t']) {
        name.push_str(token);
        if token.trim_end().trim_end_matches('"').to_ascii_lowercase().ends_with(".mtl") {
            flush_name(&mut name);
        }
    }
    flush_name(&mut name);
    names
}
