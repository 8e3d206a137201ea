//! Normal repair: keeps a file's normals where they are usable, and generates the rest.

use rayon::prelude::*;

use super::faces::{ABSENT, Faces};
use super::parallel::MIN_TASK_SIZE;
use super::smooth_normals::{self, WeightedNormal};
use alberti_core::math::Vec3;

/// How the mean of a triangle's vertex normals in the file compares with its geometric normal.
#[derive(Clone, Copy, PartialEq)]
enum NormalAlignment {
    Missing,
    Aligned,
    Opposed,
    /// More than 60° from both the geometric normal and its opposite.
    Misaligned,
}

/// Gives every face vertex a normal on the front side of its triangle, or removes all normals from `triangles` if the
/// whole mesh is flat shaded. `model_extent` is the model's approximate size.
pub(super) fn repair_normals(positions: &[Vec3], model_extent: f64, normals: &mut Vec<Vec3>, triangles: &mut Faces) {
    // Scaling the model to about unit size keeps products of edge lengths within the range of `f32` for any unit.
    let scale = model_extent.recip() as f32;
    let compute_face_normal =
        |triangle: &[u32; 3]| WeightedNormal::new(triangle.map(|index| positions[index as usize]), scale);
    let alignments = orient_triangles(normals, triangles, compute_face_normal);
    if !alignments.is_empty() && !alignments.contains(&NormalAlignment::Missing) {
        return;
    }
    let Some(generated) =
        smooth_normals::generate_normals(triangles, positions.len(), compute_face_normal, !alignments.is_empty())
    else {
        triangles.normals = Vec::new();
        return;
    };
    if alignments.is_empty() {
        (*normals, triangles.normals) = (generated.normals, generated.normal_indices);
        return;
    }
    for (index, (normal, generated_index)) in triangles.normals.iter_mut().zip(generated.normal_indices).enumerate() {
        if alignments[index / 3] == NormalAlignment::Missing {
            *normal = normals.len() as u32 + generated_index;
        }
    }
    normals.extend(generated.normals);
}

/// Flips the winding of triangles to agree with the file's normals. Returns each triangle's alignment, or an empty
/// vector if the file has no usable normals.
fn orient_triangles(
    normals: &mut [Vec3],
    triangles: &mut Faces,
    compute_face_normal: impl Fn(&[u32; 3]) -> WeightedNormal + Sync,
) -> Vec<NormalAlignment> {
    if triangles.normals.is_empty() {
        return Vec::new();
    }
    triangles.normals.resize(triangles.positions.len(), ABSENT);
    (normals.par_iter_mut().with_min_len(MIN_TASK_SIZE))
        .for_each(|normal| *normal = normal.as_dvec3().normalize_or_zero().as_vec3());
    let (position_indices, normal_indices) =
        (triangles.positions.as_chunks::<3>().0, triangles.normals.as_chunks::<3>().0);
    let (alignments, is_reversed): (Vec<_>, Vec<_>) =
        (position_indices.par_iter().zip(normal_indices).with_min_len(MIN_TASK_SIZE))
            .map(|(triangle, file_normals)| {
                let file_normals = file_normals.map(|index| normals.get(index as usize).copied().unwrap_or_default());
                let cosine =
                    file_normals.iter().sum::<Vec3>().normalize_or_zero().dot(compute_face_normal(triangle).normal);
                let alignment = match cosine {
                    _ if file_normals.contains(&Vec3::ZERO) => NormalAlignment::Missing,
                    0.5.. => NormalAlignment::Aligned,
                    ..=-0.5 => NormalAlignment::Opposed,
                    _ => NormalAlignment::Misaligned,
                };
                (alignment, cosine < 0.0)
            })
            .unzip();
    let count_matching = |kind| alignments.iter().filter(|&&alignment| alignment == kind).count();
    // Some exporters write one normal everywhere, or rotate the positions but not the normals. The normals are
    // discarded if a third or more of them are misaligned.
    if 2 * count_matching(NormalAlignment::Misaligned)
        >= count_matching(NormalAlignment::Aligned) + count_matching(NormalAlignment::Opposed)
    {
        return Vec::new();
    }
    if !triangles.uvs.is_empty() {
        triangles.uvs.resize(triangles.positions.len(), ABSENT);
    }
    for indices in [&mut triangles.positions, &mut triangles.normals, &mut triangles.uvs] {
        for (triangle, _) in
            indices.as_chunks_mut::<3>().0.iter_mut().zip(&is_reversed).filter(|(_, is_reversed)| **is_reversed)
        {
            triangle.swap(1, 2);
        }
    }
    alignments
}
