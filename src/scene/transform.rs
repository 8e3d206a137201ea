//! An object's transform relative to its parent.

use crate::archive::Archive;
use crate::math::{DAffine3, DMat3, DQuat, DVec3, Isometry};

/// The largest magnitude of a component of an object's transform. Its square is well within the range of `f32`.
pub(crate) const MAX_TRANSFORM_COMPONENT: f64 = 1e15;

/// A scale, then a rotation, then a translation.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Transform {
    /// The translation, in meters.
    pub position: DVec3,
    /// The rotation. It is normalized when the transform is set.
    pub rotation: DQuat,
    /// The scale factor along each axis. A negative factor mirrors.
    pub scale: DVec3,
}

impl Default for Transform {
    fn default() -> Self {
        Self { position: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE }
    }
}

impl Transform {
    /// Creates a translation.
    pub fn from_position(position: impl Into<DVec3>) -> Self {
        Self { position: position.into(), ..Self::default() }
    }

    /// Converts the transform to a matrix. The rotation must be normalized.
    #[inline(always)]
    pub fn to_affine(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }

    /// Returns the transform with this scale, and with the translation and rotation of `matrix`.
    pub(crate) fn with_pose_of(self, matrix: &DAffine3) -> Self {
        let unscaled = matrix.matrix3 * DMat3::from_diagonal(self.scale.recip());
        let axes = decompose_rigid(&DAffine3::from_mat3(unscaled)).0.matrix3;
        Self { position: matrix.translation, rotation: DQuat::from_mat3(&axes).normalize(), ..self }
    }
}

impl From<Isometry> for Transform {
    fn from(pose: Isometry) -> Self {
        Self { position: pose.position.into(), rotation: pose.rotation.as_dquat(), scale: DVec3::ONE }
    }
}

/// Extracts the rotation and translation of `transform`, discarding scale, reflection and shear. Returns them as an
/// `f64` affine transform and as an `f32` pose. The Y axis is the normal of the transformed XZ plane, so that plane
/// stays perpendicular to Y under shear.
pub(crate) fn decompose_rigid(transform: &DAffine3) -> (DAffine3, Isometry) {
    let DMat3 { x_axis, y_axis, z_axis } = transform.matrix3;
    let x = x_axis.normalize_or(DVec3::X);
    let y = z_axis.cross(x).try_normalize().unwrap_or_else(|| x.any_orthonormal_vector());
    let y = if y.dot(y_axis) < 0.0 { -y } else { y };
    let axes = DMat3::from_cols(x, y, x.cross(y));
    let rotation = DQuat::from_mat3(&axes).normalize();
    let rotation = if rotation.w < 0.0 { -rotation } else { rotation };
    let pose = Isometry::new(transform.translation.as_vec3(), rotation.as_quat());
    (DAffine3::from_mat3_translation(axes, transform.translation), pose)
}

/// Converts `pose` to a double-precision matrix.
#[inline(always)]
pub(crate) fn to_f64_affine(pose: Isometry) -> DAffine3 {
    DAffine3::from_rotation_translation(pose.rotation.as_dquat(), pose.position.into())
}

/// Whether every component of `transform` is within ±[`MAX_TRANSFORM_COMPONENT`].
pub(crate) fn is_in_range(transform: &DAffine3) -> bool {
    transform.is_finite() && compute_max_component(transform) <= MAX_TRANSFORM_COMPONENT
}

/// Computes the largest magnitude among the components of `transform`.
#[inline(always)]
pub(crate) fn compute_max_component(DAffine3 { matrix3, translation }: &DAffine3) -> f64 {
    matrix3.x_axis.abs().max(matrix3.y_axis.abs()).max(matrix3.z_axis.abs()).max(translation.abs()).max_element()
}
