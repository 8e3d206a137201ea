//! Morph targets and linear blend skinning, as in glTF 2.0.
//!
//! A vertex `v` with morph deltas `d_t`, morph weights `m_t`, joint matrices `M_j` and joint weights `w_j` becomes
//! `(Σ w_j M_j / Σ w_j) (v + Σ m_t d_t)`. Its tangent is transformed by the same matrix, and its normal by the inverse
//! transpose.

use alberti_core::archive::Archive;
use alberti_core::math::{Affine3, Mat3, Vec3, Vec4};

use crate::meshlet::{MeshletBuilder, build_attribute};
use crate::{JointInfluence, MeshData};

/// The skinning and morph data of a mesh, in the order of its vertex arrays.
#[derive(Archive)]
pub(crate) struct Rig {
    influences: Vec<Vec<JointInfluence>>,
    /// The position, normal and tangent deltas of each target.
    morph_targets: Vec<[Vec<Vec3>; 3]>,
    /// The color deltas of each target, or nothing if no target has any.
    color_targets: Vec<Vec<[f32; 4]>>,
    joint_count: usize,
}

impl Rig {
    /// Returns `None` if `data` has neither joint influences nor morph targets.
    pub fn new(data: &MeshData, meshlets: &MeshletBuilder) -> Option<Self> {
        let influences =
            data.influences.iter().map(|set| build_attribute(meshlets, !set.is_empty(), |vertex| set[vertex]));
        let morph_targets = data.morph_targets.iter().map(|target| {
            [&target.positions, &target.normals, &target.tangents]
                .map(|deltas| build_attribute(meshlets, !deltas.is_empty(), |vertex| deltas[vertex]))
        });
        let has_color_deltas = data.morph_targets.iter().any(|target| !target.colors.is_empty());
        let color_targets = (data.morph_targets.iter().filter(|_| has_color_deltas && !data.colors.is_empty()))
            .map(|target| build_attribute(meshlets, !target.colors.is_empty(), |vertex| target.colors[vertex].into()));
        let active_joints = data.influences.iter().flatten().flat_map(JointInfluence::active_joints);
        let rig = Self {
            influences: influences.filter(|set| !set.is_empty()).collect(),
            morph_targets: morph_targets.collect(),
            color_targets: color_targets.collect(),
            joint_count: active_joints.map(|(joint, _)| joint + 1).max().unwrap_or(0),
        };
        (rig.joint_count > 0 || !rig.morph_targets.is_empty()).then_some(rig)
    }

    pub fn joint_count(&self) -> usize {
        self.joint_count
    }

    pub fn morph_target_count(&self) -> usize {
        self.morph_targets.len()
    }

    /// Adds the weighted deltas to `values`. `attribute_index` is 0 for positions, 1 for normals and 2 for tangents.
    #[inline]
    pub fn apply_morph_targets(&self, attribute_index: usize, weights: &[f32], values: &mut [[f32; 4]]) {
        for (target, &weight) in self.morph_targets.iter().zip(weights).filter(|&(_, &weight)| weight != 0.0) {
            for (value, &delta) in values.iter_mut().zip(&target[attribute_index]) {
                update_xyz(value, |vector| vector + delta * weight);
            }
        }
    }

    pub fn has_color_targets(&self) -> bool {
        !self.color_targets.is_empty()
    }

    /// Adds the weighted color deltas to `colors`, and clamps the results to [0, 1].
    pub fn apply_color_targets(&self, weights: &[f32], colors: &mut [[f32; 4]]) {
        for (deltas, &weight) in self.color_targets.iter().zip(weights).filter(|&(_, &weight)| weight != 0.0) {
            for (color, &delta) in colors.iter_mut().zip(deltas) {
                *color = (Vec4::from(*color) + Vec4::from(delta) * weight).into();
            }
        }
        // The comparison also replaces NaN.
        colors.as_flattened_mut().iter_mut().for_each(|value| *value = if *value > 0.0 { value.min(1.0) } else { 0.0 });
    }

    /// The weighted mean of the joint matrices of `vertex`, whose weights need not sum to 1. Returns `None` if it has
    /// no active joint, or one that is missing from `posed_from_rest`.
    #[inline]
    pub fn blend_joint_matrices(&self, vertex: usize, posed_from_rest: &[Affine3]) -> Option<Affine3> {
        let (mut sum, mut total_weight) = ([0.0; 12], 0.0);
        for set in &self.influences {
            for (joint, weight) in set[vertex].active_joints() {
                let matrix = posed_from_rest.get(joint)?.to_cols_array();
                sum.iter_mut().zip(matrix).for_each(|(sum, value)| *sum += value * weight);
                total_weight += weight;
            }
        }
        let scale = f32::recip(total_weight);
        (total_weight > 0.0).then(|| Affine3::from_cols_array(&sum.map(|value| value * scale)))
    }
}

/// Transforms `normal` by the inverse transpose of `matrix`, and keeps its length.
///
/// The cofactor matrix is the inverse transpose times the determinant, and is also defined for a singular matrix.
#[inline]
pub(crate) fn transform_normal(matrix: Mat3, normal: Vec3) -> Vec3 {
    let Mat3 { x_axis, y_axis, z_axis } = matrix;
    let cofactors = Mat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
    let direction = cofactors * normal;
    let scale = (normal.length_squared() / direction.length_squared()).sqrt();
    if scale.is_normal() { direction * scale.copysign(x_axis.dot(cofactors.x_axis)) } else { matrix * normal }
}

/// Applies `transform` to the first three components of `value`.
#[inline]
pub(crate) fn update_xyz(value: &mut [f32; 4], transform: impl Fn(Vec3) -> Vec3) {
    transform(Vec3::from_slice(value)).write_to_slice(value);
}
