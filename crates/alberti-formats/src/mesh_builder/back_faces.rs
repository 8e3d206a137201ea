//! Separates the faces that a file stores twice, once for each side, as SketchUp and ShapeNet do. Both copies become
//! single-sided, so that only the one that faces the camera is drawn and they do not z-fight.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::faces::{ABSENT, FaceVertex, Faces, get_or_absent, push_sparse};
use super::parallel::MIN_TASK_SIZE;
use super::soup::{Group, PolygonSoup, default_material};
use crate::face_keys::{FaceKey, compute_face_key, find_reversed_keys, hash_position};
use alberti_asset::Material;
use alberti_core::math::{DVec3, Vec3, Vec4};

/// Moves each face that has a reversed copy to a single-sided group, which follows its original group. All position
/// indices must be in range.
pub(super) fn separate_back_faces(soup: &mut PolygonSoup) {
    let has_colors = |soup: &PolygonSoup, group: &Group| !soup.colors.is_empty() || !group.faces.colors.is_empty();
    if let [group] = &soup.groups[..]
        && (group.faces.count == 0 || (group.material.is_none() && !has_colors(soup, group)))
    {
        // Both sides of every face look the same.
        return;
    }
    let hashes: Vec<_> = soup.positions.par_iter().with_min_len(MIN_TASK_SIZE).copied().map(hash_position).collect();
    let group_keys: Vec<_> = soup.groups.par_iter().map(|group| compute_keys(&group.faces, &hashes)).collect();
    let reversed_keys = find_reversed_keys(&group_keys);
    if reversed_keys.is_empty() {
        return;
    }
    let mut single_sided_materials = BTreeMap::new();
    for (mut group, keys) in std::mem::take(&mut soup.groups).into_iter().zip(group_keys) {
        if !keys.iter().any(|key| reversed_keys.contains(key)) {
            soup.groups.push(group);
            continue;
        }
        let has_colors = has_colors(soup, &group);
        let material = single_sided_materials
            .entry((group.material.as_ref().map(Arc::as_ptr), has_colors))
            .or_insert_with(|| make_single_sided(group.material.as_deref(), has_colors));
        let mut single_sided =
            Group { name: group.name.clone(), material: Some(Arc::clone(material)), ..Group::default() };
        [group.faces, single_sided.faces] = partition_faces(
            &group.faces,
            |face| reversed_keys.contains(&keys[face]),
            &soup.positions,
            &mut soup.normals,
        );
        soup.groups.extend([group, single_sided]);
    }
}

/// Returns the range of face vertices of each face.
fn get_face_ranges(faces: &Faces) -> impl Iterator<Item = Range<usize>> {
    (0..faces.count).scan(0, |end, face| {
        let start = *end;
        *end += faces.vertex_counts.get(face).map_or(3, |&vertex_count| vertex_count as usize);
        Some(start..*end)
    })
}

fn compute_keys(faces: &Faces, position_hashes: &[u64]) -> Vec<FaceKey> {
    let compute_key = |face: &[u32]| compute_face_key(face.iter().map(|&index| position_hashes[index as usize]));
    if faces.vertex_counts.is_empty() {
        faces.positions.par_chunks_exact(3).with_min_len(MIN_TASK_SIZE).map(compute_key).collect()
    } else {
        get_face_ranges(faces).map(|range| compute_key(&faces.positions[range])).collect()
    }
}

fn make_single_sided(material: Option<&Material>, has_colors: bool) -> Arc<Material> {
    let material = match material {
        Some(material) => material.clone(),
        None if has_colors => Material { base_color: Vec4::ONE, ..default_material() },
        None => default_material(),
    };
    Arc::new(Material { two_sided: false, ..material })
}

/// Returns the faces for which `is_single_sided` is false, and then the others.
fn partition_faces(
    faces: &Faces,
    is_single_sided: impl Fn(usize) -> bool,
    positions: &[DVec3],
    normals: &mut Vec<Vec3>,
) -> [Faces; 2] {
    let (mut partitions, mut face_vertices) = (<[Faces; 2]>::default(), Vec::new());
    for (face, range) in get_face_ranges(faces).enumerate() {
        face_vertices.clear();
        face_vertices.extend(range.map(|index| faces.get_face_vertex(index)));
        let is_single_sided = is_single_sided(face);
        if is_single_sided {
            orient_normals(&mut face_vertices, positions, normals);
        }
        let partition = &mut partitions[usize::from(is_single_sided)];
        push_sparse(&mut partition.colors, partition.count, get_or_absent(&faces.colors, face), ABSENT);
        partition.push(&face_vertices, get_or_absent(&faces.smoothing_groups, face));
    }
    partitions
}

/// Negates the normals that oppose the face's winding. Where both copies of a face share normals, normal repair would
/// otherwise flip one copy, and neither would be visible from behind.
fn orient_normals(face_vertices: &mut [FaceVertex], positions: &[DVec3], normals: &mut Vec<Vec3>) {
    let origin = positions[face_vertices[0].position as usize];
    let get_offset = |face_vertex: &FaceVertex| positions[face_vertex.position as usize] - origin;
    let face_normal: DVec3 = face_vertices.array_windows().map(|[a, b]| get_offset(a).cross(get_offset(b))).sum();
    for face_vertex in face_vertices {
        if let Some(&normal) = normals.get(face_vertex.normal as usize)
            && normal.as_dvec3().dot(face_normal) < 0.0
        {
            face_vertex.normal = normals.len() as u32;
            normals.push(-normal);
        }
    }
}
