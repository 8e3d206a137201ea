//! Makes a double-sided primitive single-sided if each of its triangles has a reversed copy, as in models converted
//! from SketchUp and ShapeNet. Only the copy that faces the camera is then drawn, so the two do not z-fight.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::face_keys::{FaceKey, compute_face_key, find_reversed_keys, hash_position};
use alberti_asset::{Material, ModelData, Primitive};
use alberti_core::math::Vec3;

pub fn cull_back_faces(data: &mut ModelData) {
    let batches = Vec::from_iter(group_primitives(data));
    let results: Vec<_> = batches.par_iter().map(|batch| find_covered_primitives(&data.primitives, batch)).collect();
    // A primitive that several nodes instance must be covered in every batch.
    let mut coverage = BTreeMap::new();
    for (&index, is_covered) in batches.iter().flatten().zip(results.into_iter().flatten()) {
        *coverage.entry(index).or_insert(true) &= is_covered;
    }
    let mut single_sided_materials = BTreeMap::new();
    for (index, _) in coverage.into_iter().filter(|&(_, is_covered)| is_covered) {
        let material = &mut data.primitives[index].material;
        let make_single_sided = || Arc::new(Material { two_sided: false, ..Material::clone(material) });
        *material = Arc::clone(single_sided_materials.entry(Arc::as_ptr(material)).or_insert_with(make_single_sided));
    }
}

/// Returns the distinct batches of indices of rigid, double-sided primitives that share a coordinate system: those of
/// one node, or in a model without clips, those of visible siblings with equal transforms.
fn group_primitives(data: &ModelData) -> BTreeSet<Vec<usize>> {
    let is_candidate = |&index: &usize| {
        let Primitive { mesh, material, .. } = &data.primitives[index];
        material.two_sided && mesh.joint_count() == 0 && mesh.morph_target_count() == 0
    };
    let mut batches = HashMap::<_, BTreeSet<usize>>::default();
    for (node_index, node) in data.nodes.iter().enumerate() {
        let mut indices = node.primitives.clone().filter(is_candidate).peekable();
        if indices.peek().is_some() {
            let parent = if data.clips.is_empty() && !node.is_hidden { node.parent } else { Some(node_index) };
            let transform_bits = node.parent_from_node.matrix().to_cols_array().map(f64::to_bits);
            batches.entry((parent, transform_bits)).or_default().extend(indices);
        }
    }
    batches.into_values().map(Vec::from_iter).collect()
}

/// Returns, for each primitive index in `batch`, whether `batch` has a reversed copy of each of its triangles.
fn find_covered_primitives(primitives: &[Primitive], batch: &[usize]) -> Vec<bool> {
    let batch: Vec<_> = batch.iter().map(|&index| &primitives[index]).collect();
    if batch.len() < 2 || !has_shared_first_triangle(&batch) {
        return vec![false; batch.len()];
    }
    let compute_keys = |primitive: &&Primitive| -> Vec<FaceKey> {
        let triangles = primitive.mesh.triangle_positions();
        triangles
            .map(|triangle| compute_face_key(triangle.map(|vertex| hash_vertex(primitive, vertex)).into_iter()))
            .collect()
    };
    let primitive_keys: Vec<_> = batch.par_iter().map(compute_keys).collect();
    let reversed_keys = find_reversed_keys(&primitive_keys);
    let is_covered =
        |keys: &Vec<FaceKey>| !keys.is_empty() && keys.iter().all(|key| *key == 0 || reversed_keys.contains(key));
    primitive_keys.iter().map(is_covered).collect()
}

/// Whether all the vertices of some primitive's first triangle also occur in other primitives. This rules out most
/// ordinary models with one lookup per vertex.
fn has_shared_first_triangle(batch: &[&Primitive]) -> bool {
    let hash_first_triangle = |primitive: &&Primitive| {
        Some(primitive.mesh.triangle_positions().next()?.map(|vertex| hash_vertex(primitive, vertex)))
    };
    let first_triangles: Vec<_> = batch.iter().filter_map(hash_first_triangle).collect();
    let mut primitive_counts: HashMap<u64, usize> = first_triangles.iter().flatten().map(|&hash| (hash, 0)).collect();
    let find_matches = |primitive: &&Primitive| -> HashSet<u64> {
        let hashes = primitive.mesh.positions().map(|vertex| hash_vertex(primitive, vertex));
        hashes.filter(|hash| primitive_counts.contains_key(hash)).collect()
    };
    let matches: Vec<_> = batch.par_iter().map(find_matches).collect();
    for hash in matches.into_iter().flatten() {
        *primitive_counts.entry(hash).or_default() += 1;
    }
    first_triangles.iter().any(|triangle| triangle.iter().all(|hash| primitive_counts[hash] > 1))
}

fn hash_vertex(primitive: &Primitive, position: Vec3) -> u64 {
    hash_position(primitive.origin + position.as_dvec3())
}
