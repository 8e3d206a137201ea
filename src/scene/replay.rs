//! Scene fingerprints, which tie a recording to the scene that it was made in.
//!
//! A fingerprint is the 64-bit hash of the scene file, with a 32-bit hash of the simulated models XORed into its low
//! half. The high half of a mismatch therefore tells which of the two has changed. Format 1 stores only the first.
//!
//! Recordings store the fingerprint, so the constants and the encodings in this file must never change.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use toml::{Table, Value};

use super::recording::Recording;
use super::{Scene, ShippedScene};
use crate::archive::Archive;
use crate::math::Vec3;
use crate::model::{Model, Topology};
use crate::{Error, Result};

/// The keys that affect only rendering, and are excluded from the fingerprint at any depth.
const RENDER_ONLY_KEYS: [&str; 4] = ["render", "light", "material", "color"];

// The parameters of the 64-bit FNV-1a hash (Fowler, Noll and Vo).
const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

/// The fingerprints that built-in scenes had in earlier releases. A recording with one of them plays in the current scene
/// of that name, which has the same controllers.
const RELEASED_FINGERPRINTS: [(&str, u64); 6] = [
    ("lines-of-sight", 0x8097_a5cc_55c0_3dda),
    ("materials", 0xc555_7c1d_f61c_ed28),
    ("ship", 0x23c5_3cd1_f656_c2d9),
    ("showcase", 0x0293_d5aa_4405_66ae),
    ("smoke", 0x584e_b3e9_5249_1151),
    ("tower", 0xfa11_ed39_e1c0_db9a),
];

/// The maximum number of model paths that an error message lists.
const MAX_LISTED_PATHS: usize = 5;

/// An object whose model affects the simulation.
#[derive(Debug, Archive)]
pub(super) struct SimulatedModel {
    /// The object's slot in the scene graph.
    pub slot: u32,
    /// The object's `model` key.
    pub path: String,
}

impl Scene {
    /// A hash of the scene file's data, and of the geometry of the models that affect the simulation. Recordings store
    /// it. It ignores comments, formatting, key order, lights, materials, textures, colors and render settings.
    pub fn fingerprint(&self) -> u64 {
        hash_scene_text(&self.text) ^ u64::from(self.hash_simulated_models())
    }

    /// Makes every run of the scene take its input from `recording` until that ends, and sets the scene's duration to
    /// the recording's. Fails if the recording was made in a different scene or with different models, or
    /// exceeds [`Scene::MAX_STEPS`].
    #[doc(alias = "set_recording")]
    pub fn replay(&mut self, recording: Recording) -> Result<()> {
        self.check_fingerprint(&recording).map_err(|error| error.in_file(&recording.path))?;
        if recording.step_count() > Self::MAX_STEPS {
            let message =
                format!("the recording has {} steps; the limit is {}", recording.step_count(), Self::MAX_STEPS);
            return Err(Error::limit_exceeded(message).in_file(&recording.path));
        }
        self.files.push(recording.path.clone());
        self.recording = Some(Arc::new(recording));
        Ok(())
    }

    fn check_fingerprint(&self, recording: &Recording) -> Result<()> {
        let Some(fingerprint) = recording.scene_fingerprint else { return Ok(()) };
        let (model_hash, scene_path) = (u32::try_from(fingerprint ^ hash_scene_text(&self.text)), self.path.display());
        let cause = match model_hash {
            Ok(0) if !recording.covers_models => return Ok(()),
            Ok(hash) if hash == self.hash_simulated_models() => return Ok(()),
            _ if self.had_fingerprint(fingerprint) => return Ok(()),
            Ok(_) if !self.simulated_models.is_empty() => {
                let paths = BTreeSet::from_iter(self.simulated_models.iter().map(|model| model.path.as_str()));
                let ellipsis = (paths.len() > MAX_LISTED_PATHS).then_some("...");
                let paths = Vec::from_iter(paths.into_iter().take(MAX_LISTED_PATHS).chain(ellipsis)).join(", ");
                format!("a model that affects the simulation of {scene_path} has changed ({paths})")
            }
            _ => format!("not recorded in {scene_path}, or that scene has changed"),
        };
        Err(Error::invalid_data(format!("fingerprint mismatch: {cause}")))
    }

    /// Whether this is a built-in scene that had `fingerprint` in an earlier release.
    fn had_fingerprint(&self, fingerprint: u64) -> bool {
        (RELEASED_FINGERPRINTS.iter().filter(|entry| entry.1 == fingerprint))
            .filter_map(|entry| ShippedScene::find_by_name(entry.0))
            .any(|builtin| hash_scene_text(builtin.text) == hash_scene_text(&self.text))
    }

    /// Hashes the geometry and the transform of each simulated model. Returns 0 if there are none.
    fn hash_simulated_models(&self) -> u32 {
        if self.simulated_models.is_empty() {
            return 0;
        }
        let mut geometry_hashes = HashMap::new();
        let nodes = self.simulated_models.iter().map(|model| &self.entities.graph[model.slot]);
        let words =
            nodes.filter_map(|node| Some((node, &node.geometry.as_ref()?.asset.model))).flat_map(|(node, model)| {
                let geometry_hash = *geometry_hashes.entry(Arc::as_ptr(model)).or_insert_with(|| hash_geometry(model));
                // The transform includes the up axis, which an option can override.
                [geometry_hash, hash_coordinates(self.compute_file_from_model(node).to_cols_array())]
            });
        (hash_bytes(words.flat_map(u64::to_le_bytes)) >> 32) as u32
    }
}

fn hash_scene_text(text: &str) -> u64 {
    let mut tokens = Vec::new();
    append_canonical_tokens(&Value::Table(text.parse::<Table>().unwrap_or_default()), &mut tokens);
    hash_bytes(tokens.join("\n").bytes())
}

fn hash_bytes(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(FNV_OFFSET_BASIS, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME))
}

/// Hashes the bit patterns of `coordinates`, treating -0 as +0.
fn hash_coordinates(coordinates: impl IntoIterator<Item = f64>) -> u64 {
    hash_bytes(coordinates.into_iter().flat_map(|coordinate| (coordinate + 0.0).to_le_bytes()))
}

/// Hashes the rest pose of `model` as the sum of the hashes of its triangles, and of the vertices of its lines and
/// points. The sum does not depend on their order, or on their grouping by material.
fn hash_geometry(model: &Model) -> u64 {
    let mesh_hashes = model.rest_pose_primitives().map(|(primitive, model_from_primitive)| {
        let hash_vertices = |vertices: &[Vec3]| {
            hash_coordinates(
                vertices.iter().flat_map(|&vertex| model_from_primitive.transform_point3(vertex.into()).to_array()),
            )
        };
        let mesh = &primitive.mesh;
        match mesh.topology() {
            Topology::Triangles => {
                mesh.triangle_positions().map(|triangle| hash_vertices(&triangle)).fold(0, u64::wrapping_add)
            }
            _ => mesh.positions().map(|position| hash_vertices(&[position])).fold(0, u64::wrapping_add),
        }
    });
    mesh_hashes.fold(0, u64::wrapping_add)
}

/// Serializes `value` with sorted keys, length-prefixed containers, and every number as the bits of an `f64`.
fn append_canonical_tokens(value: &Value, tokens: &mut Vec<String>) {
    match value {
        Value::Table(table) => {
            let mut entries: Vec<_> =
                table.iter().filter(|(key, _)| !RENDER_ONLY_KEYS.contains(&key.as_str())).collect();
            entries.sort_by_key(|entry| entry.0);
            tokens.push(format!("{{{}", entries.len()));
            for (key, value) in entries {
                tokens.push(key.clone());
                append_canonical_tokens(value, tokens);
            }
        }
        Value::Array(values) => {
            tokens.push(format!("[{}", values.len()));
            values.iter().for_each(|value| append_canonical_tokens(value, tokens));
        }
        Value::String(text) => tokens.push(text.replace('\r', "")),
        Value::Integer(integer) => tokens.push((*integer as f64).to_bits().to_string()),
        Value::Float(float) => tokens.push(float.to_bits().to_string()),
        Value::Boolean(boolean) => tokens.push(boolean.to_string()),
        Value::Datetime(datetime) => tokens.push(datetime.to_string()),
    }
}
