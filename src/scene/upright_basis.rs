//! The change of basis between a world and *upright space*, in which +Y is up and -Z is forward.
//!
//! Navigation, the controllers and the built-in geometry are written for upright space. In a Y-up world it is world
//! space. In a Z-up world, the upright point (x, y, z) is (x, -z, y), as in Blender and MuJoCo.

use std::f32::consts::FRAC_1_SQRT_2;

use super::transform::decompose_rigid;
use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{Aabb, DAabb, DAffine3, DMat3, DQuat, DVec2, DVec3, Isometry, Quat, Vec3};

/// A quarter turn about +X, which maps +Y to +Z.
const Z_UP_FROM_UPRIGHT: Quat = Quat::from_xyzw(FRAC_1_SQRT_2, 0.0, 0.0, FRAC_1_SQRT_2);

/// Converts between world space and upright space, the Y-up coordinates of navmeshes and crowds. The conversions only
/// swap and negate coordinates, so they are exact. The default is that of a Y-up world: the identity.
///
/// ```
/// use alberti::math::dvec3;
/// use alberti::scene::Scene;
///
/// let basis = Scene::parse("up = 'z'", "empty.toml")?.upright_basis();
/// assert_eq!(basis.to_upright(dvec3(1.0, 2.0, 3.0)), dvec3(1.0, 3.0, -2.0));
/// # Ok::<(), alberti::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub struct UprightBasis {
    is_z_up: bool,
}

/// A value that [`UprightBasis`] converts. For a rotation or a transform, both its source and its destination space
/// are converted, so the identity stays the identity.
pub trait ChangeBasis {
    /// Maps (x, y, z) to (x, -z, y), or to (x, z, -y) if `is_inverse`.
    fn swap_axes(self, is_inverse: bool) -> Self;
}

impl UprightBasis {
    /// Creates the basis of a world whose up axis is `up`: Y or Z.
    pub(crate) fn new(up: UpAxis) -> Self {
        Self { is_z_up: up == UpAxis::Z }
    }

    /// Converts `value` from upright space to world space.
    #[inline]
    pub fn to_world<T: ChangeBasis>(self, value: T) -> T {
        if self.is_z_up { value.swap_axes(false) } else { value }
    }

    /// Converts `value` from world space to upright space.
    #[inline]
    pub fn to_upright<T: ChangeBasis>(self, value: T) -> T {
        if self.is_z_up { value.swap_axes(true) } else { value }
    }

    /// Converts the two horizontal world coordinates, (x, z) or in a Z-up world (x, y), to upright (x, z).
    pub fn to_upright_horizontal(self, point: DVec2) -> DVec2 {
        if self.is_z_up { point.with_y(0.0 - point.y) } else { point }
    }

    /// The world's up direction.
    #[inline]
    pub fn up(self) -> Vec3 {
        self.to_world(Vec3::Y)
    }

    /// The rotation from upright space to world space.
    pub fn world_from_upright(self) -> DMat3 {
        self.orient_matrix(DMat3::IDENTITY)
    }

    /// Returns `world_from_local`. Unlike [`UprightBasis::to_world`], it keeps the local space, such as a camera's.
    pub(crate) fn orient_rotation(self, upright_from_local: Quat) -> Quat {
        if self.is_z_up { Z_UP_FROM_UPRIGHT * upright_from_local } else { upright_from_local }
    }

    /// The inverse of [`UprightBasis::orient_rotation`].
    pub(crate) fn unorient_rotation(self, world_from_local: Quat) -> Quat {
        if self.is_z_up { Z_UP_FROM_UPRIGHT.conjugate() * world_from_local } else { world_from_local }
    }

    /// Like [`UprightBasis::orient_rotation`], for a matrix.
    pub(crate) fn orient_matrix(self, DMat3 { x_axis, y_axis, z_axis }: DMat3) -> DMat3 {
        DMat3::from_cols(self.to_world(x_axis), self.to_world(y_axis), self.to_world(z_axis))
    }

    /// Like [`decompose_rigid`], but it is the world's up axis that keeps its direction under reflection and shear.
    pub(crate) fn decompose_rigid(self, transform: &DAffine3) -> (DAffine3, Isometry) {
        let (rigid, pose) = decompose_rigid(&self.to_upright(*transform));
        (self.to_world(rigid), self.to_world(pose))
    }
}

macro_rules! impl_change_basis {
    ($vector:ty, $quaternion:ty, $aabb:ty) => {
        impl ChangeBasis for $vector {
            #[inline]
            fn swap_axes(self, is_inverse: bool) -> Self {
                // Unlike negation, subtraction from zero never gives -0, which reports would print.
                if is_inverse {
                    Self::new(self.x, self.z, 0.0 - self.y)
                } else {
                    Self::new(self.x, 0.0 - self.z, self.y)
                }
            }
        }

        impl ChangeBasis for $quaternion {
            #[inline]
            fn swap_axes(self, is_inverse: bool) -> Self {
                let axis = self.xyz().swap_axes(is_inverse);
                Self::from_xyzw(axis.x, axis.y, axis.z, self.w)
            }
        }

        impl ChangeBasis for $aabb {
            fn swap_axes(self, is_inverse: bool) -> Self {
                let (mut min, mut max) = (self.min.swap_axes(is_inverse), self.max.swap_axes(is_inverse));
                let negated_axis = if is_inverse { 2 } else { 1 };
                std::mem::swap(&mut min[negated_axis], &mut max[negated_axis]);
                Self { min, max }
            }
        }
    };
}

impl_change_basis!(Vec3, Quat, Aabb);
impl_change_basis!(DVec3, DQuat, DAabb);

impl ChangeBasis for Isometry {
    #[inline]
    fn swap_axes(self, is_inverse: bool) -> Self {
        Self::new(self.position.swap_axes(is_inverse), self.rotation.swap_axes(is_inverse))
    }
}

impl ChangeBasis for DAffine3 {
    fn swap_axes(self, is_inverse: bool) -> Self {
        let Self { matrix3: DMat3 { x_axis, y_axis, z_axis }, translation } = self;
        let [x, y, z, translation] = [x_axis, y_axis, z_axis, translation].map(|column| column.swap_axes(is_inverse));
        if is_inverse { Self::from_cols(x, z, -y, translation) } else { Self::from_cols(x, -z, y, translation) }
    }
}
