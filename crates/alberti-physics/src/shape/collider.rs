//! The public shape type: a convex shape, a compound, a triangle mesh or a plane.

use std::sync::Arc;

use super::compound::{CompoundChild, CompoundShape};
use super::convex::ConvexShape;
use super::convex_hull::ConvexHull;
use super::convex_proxy::ConvexProxy;
use super::mass_properties::MassProperties;
use super::triangle_mesh::TriangleMesh;
use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::{Aabb, Affine3, Isometry, Mat3, Vec3};

/// Half size of a plane's AABB, in meters. It exceeds every valid coordinate, and its square is finite.
const PLANE_EXTENT: f32 = 1e12;
/// The finite lever arm, in meters, that bounds the surface motion of a rotating plane.
const PLANE_ANGULAR_MOTION_RADIUS: f32 = 1000.0;

/// The collision shape of a body. Cloning is cheap: clones share their triangles.
///
/// Primitive shapes are centered on the origin, with their axis along Y. Sizes are in meters, from 0.0001 to
/// 1,000,000, and are validated when a body is added.
#[doc(alias = "Shape")]
#[derive(Clone, Debug, Archive)]
pub struct Collider {
    /// The geometry, relative to the center of mass.
    pub(super) geometry: ColliderGeometry,
    /// Center of mass, in the coordinates that the shape was defined in.
    pub(crate) center_of_mass: Vec3,
    /// Radius of a sphere that fits inside every convex part, in meters.
    pub(crate) inner_radius: f32,
    /// Radius of the bounding sphere about the center of mass, in meters.
    pub(crate) bounding_radius: f32,
    /// Upper bound on the displacement of the surface per radian of rotation, in meters. Zero for a sphere.
    pub(crate) angular_motion_radius: f32,
}

#[derive(Clone, Debug, Archive)]
pub(super) enum ColliderGeometry {
    Convex(ConvexShape),
    Compound(Arc<CompoundShape>),
    Mesh(Arc<TriangleMesh>),
    Plane(PlaneNormal),
}

/// The local axis that a plane faces.
#[derive(Clone, Copy, Debug, Archive)]
pub(super) enum PlaneNormal {
    Y,
    Z,
}

impl PlaneNormal {
    /// Returns the transform of the space in which the plane faces +Y.
    #[inline]
    pub fn to_plane_transform(self, world_from_local: &Affine3) -> Affine3 {
        let Mat3 { x_axis, y_axis, z_axis } = world_from_local.matrix3;
        match self {
            Self::Y => *world_from_local,
            Self::Z => Affine3::from_cols(x_axis, z_axis, -y_axis, world_from_local.translation),
        }
    }
}

impl Collider {
    /// Creates a sphere.
    pub fn sphere(radius: f32) -> Self {
        Self::from_convex(ConvexShape::Sphere { radius }, Vec3::ZERO)
    }

    /// Creates a box whose full edge lengths are `size`.
    #[doc(alias = "box")]
    pub fn cuboid(size: Vec3) -> Self {
        Self::from_convex(ConvexShape::Box { half_size: size / 2.0 }, Vec3::ZERO)
    }

    /// Creates a capsule: all points within `radius` of a segment. The segment's `length` may be zero.
    pub fn capsule(radius: f32, length: f32) -> Self {
        match length == 0.0 {
            true => Self::sphere(radius),
            false => Self::from_convex(ConvexShape::Capsule { radius, half_length: length / 2.0 }, Vec3::ZERO),
        }
    }

    /// Creates a cylinder with flat caps. Its side is exact, not faceted.
    pub fn cylinder(radius: f32, length: f32) -> Self {
        Self::from_convex(ConvexShape::Cylinder { radius, half_length: length / 2.0 }, Vec3::ZERO)
    }

    /// Creates the convex hull of `points`, simplified to the 128 most prominent vertices. Fails if the points are
    /// not finite, or are coplanar.
    #[doc(alias = "convex_hull")]
    pub fn hull(points: &[Vec3]) -> Result<Self, Invalid> {
        let (hull, center) = ConvexHull::from_points(points)?;
        Ok(Self::from_convex(ConvexShape::Hull(Arc::new(hull)), center))
    }

    /// Creates a compound of child shapes, each at its own pose. A child cannot be a mesh or a plane. Where children
    /// overlap, the mass of each is counted.
    pub fn compound(colliders: &[(Collider, Isometry)]) -> Result<Self, Invalid> {
        let (mut children, mut masses) = (Vec::new(), Vec::new());
        for (collider, pose) in colliders {
            collider.check()?;
            Invalid::check_finite(pose.position, "position")?;
            Invalid::check(
                pose.rotation.is_normalized(),
                "rotation",
                format_args!("must be a unit quaternion, got {}", pose.rotation),
            )?;
            Invalid::check(collider.has_volume(), "collider", "cannot have a mesh or a plane as a child shape")?;
            let transform = Affine3::from(*pose * Isometry::from(collider.center_of_mass));
            match &collider.geometry {
                ColliderGeometry::Convex(shape) => children.push(CompoundChild::new(shape.clone(), transform)),
                ColliderGeometry::Compound(compound) => children.extend(
                    compound
                        .children
                        .iter()
                        .map(|child| CompoundChild { transform: transform * child.transform, ..child.clone() }),
                ),
                ColliderGeometry::Mesh(_) | ColliderGeometry::Plane(_) => {}
            }
            masses.push((collider.mass_properties(), transform));
        }
        Invalid::check(!children.is_empty(), "collider", "must have at least 1 child shape, got 0")?;
        let (mass_properties, center) =
            MassProperties::from_children(masses.iter().map(|(properties, transform)| (*properties, transform)));
        Ok(Self::from_compound(CompoundShape::new(children, mass_properties, center), center))
    }

    /// Creates a double-sided triangle mesh, for a static or kinematic body. Shared edges cause no ghost collisions.
    /// Fails if a vertex is not finite, or every triangle is degenerate.
    #[doc(alias = "trimesh")]
    pub fn mesh(triangles: impl IntoIterator<Item = [Vec3; 3]>) -> Result<Self, Invalid> {
        let mesh = TriangleMesh::new(triangles)?;
        let radius = mesh.bounds.min.abs().max(mesh.bounds.max.abs()).length();
        let geometry = ColliderGeometry::Mesh(Arc::new(mesh));
        Ok(Self {
            geometry,
            center_of_mass: Vec3::ZERO,
            inner_radius: radius,
            bounding_radius: radius,
            angular_motion_radius: radius,
        })
    }

    /// Creates the half-space below y = 0, for a static or kinematic body.
    #[doc(alias = "half_space")]
    pub fn plane() -> Self {
        Self {
            geometry: ColliderGeometry::Plane(PlaneNormal::Y),
            center_of_mass: Vec3::ZERO,
            inner_radius: PLANE_EXTENT,
            bounding_radius: PLANE_EXTENT,
            angular_motion_radius: PLANE_ANGULAR_MOTION_RADIUS,
        }
    }

    /// Creates the half-space below z = 0: the ground of a Z-up world.
    pub fn plane_z() -> Self {
        Self { geometry: ColliderGeometry::Plane(PlaneNormal::Z), ..Self::plane() }
    }

    /// Returns the volume in cubic meters; zero for a mesh or a plane.
    pub fn volume(&self) -> f32 {
        self.mass_properties().volume
    }

    fn from_convex(shape: ConvexShape, center: Vec3) -> Self {
        let ([inner_radius, bounding_radius], convex_radius) =
            (shape.radii(), shape.to_proxy(&Affine3::IDENTITY).radius);
        Self {
            geometry: ColliderGeometry::Convex(shape),
            center_of_mass: center,
            inner_radius,
            bounding_radius,
            angular_motion_radius: bounding_radius - convex_radius,
        }
    }

    /// `center` is the center of mass that `compound` was built with.
    pub(super) fn from_compound(compound: CompoundShape, center: Vec3) -> Self {
        let [inner_radius, bounding_radius] = compound.compute_radii();
        Self {
            geometry: ColliderGeometry::Compound(Arc::new(compound)),
            center_of_mass: center,
            inner_radius,
            bounding_radius,
            angular_motion_radius: bounding_radius,
        }
    }

    /// Validates the sizes of a convex shape. Other geometry is validated on construction.
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        if let ColliderGeometry::Convex(shape) = &self.geometry { shape.check() } else { Ok(()) }
    }

    /// Whether the shape encloses a finite volume, and so can have a mass.
    pub(crate) fn has_volume(&self) -> bool {
        matches!(self.geometry, ColliderGeometry::Convex(_) | ColliderGeometry::Compound(_))
    }

    /// Returns the volume and inertia at unit density; zero for a mesh or a plane.
    pub(crate) fn mass_properties(&self) -> MassProperties {
        match &self.geometry {
            ColliderGeometry::Convex(shape) => shape.mass_properties(),
            ColliderGeometry::Compound(compound) => compound.mass_properties,
            ColliderGeometry::Mesh(_) | ColliderGeometry::Plane(_) => {
                MassProperties { volume: 0.0, inertia: Mat3::ZERO }
            }
        }
    }

    /// Returns the world-space AABB. The origin of local space is the center of mass.
    #[inline(always)]
    pub(crate) fn bounds(&self, world_from_local: &Affine3) -> Aabb {
        match &self.geometry {
            ColliderGeometry::Convex(shape) => shape.to_proxy(world_from_local).bounds(),
            ColliderGeometry::Compound(compound) => compound.bounds.transformed(world_from_local),
            ColliderGeometry::Mesh(mesh) => mesh.bounds.transformed(world_from_local),
            ColliderGeometry::Plane(normal) => {
                let (normal, extent) =
                    (normal.to_plane_transform(world_from_local).matrix3.y_axis, Vec3::splat(PLANE_EXTENT));
                let is_axis_aligned = normal.abs().element_sum() == normal.abs().max_element();
                let compute_bound = |sign: f32| {
                    Vec3::select((normal * sign).cmpgt(Vec3::ZERO), world_from_local.translation, extent * sign)
                };
                if is_axis_aligned {
                    Aabb { min: compute_bound(-1.0), max: compute_bound(1.0) }
                } else {
                    Aabb { min: -extent, max: extent }
                }
            }
        }
    }

    /// Calls `visit` with each convex part and its local transform. A mesh or a plane has none.
    pub(super) fn for_each_convex<'a>(&'a self, mut visit: impl FnMut(&'a ConvexShape, &Affine3)) {
        match &self.geometry {
            ColliderGeometry::Convex(shape) => visit(shape, &Affine3::IDENTITY),
            ColliderGeometry::Compound(compound) => {
                compound.children.iter().for_each(|child| visit(&child.shape, &child.transform));
            }
            ColliderGeometry::Mesh(_) | ColliderGeometry::Plane(_) => {}
        }
    }

    /// Calls `visit` with the world-space proxy of each convex part. A mesh or a plane has none.
    #[inline]
    pub(crate) fn for_each_proxy<'a>(&'a self, world_from_local: &Affine3, mut visit: impl FnMut(&ConvexProxy<'a>)) {
        match &self.geometry {
            ColliderGeometry::Convex(shape) => visit(&shape.to_proxy(world_from_local)),
            _ => self.for_each_convex(|shape, local_from_child| {
                visit(&shape.to_proxy(&(*world_from_local * *local_from_child)));
            }),
        }
    }

    /// Whether the shape is a capsule or a cylinder, which a rotation about local Y leaves unchanged.
    #[inline]
    pub(crate) fn is_symmetric_about_y(&self) -> bool {
        matches!(self.geometry, ColliderGeometry::Convex(ConvexShape::Capsule { .. } | ConvexShape::Cylinder { .. }))
    }

    /// Whether the shape is a single convex proxy. A plane is one.
    pub(crate) fn is_convex(&self) -> bool {
        matches!(self.geometry, ColliderGeometry::Convex(_) | ColliderGeometry::Plane(_))
    }

    #[inline]
    pub(crate) fn is_compound(&self) -> bool {
        matches!(self.geometry, ColliderGeometry::Compound(_))
    }

    /// Returns the volume below y = 0 of water space, and its first moment: the volume times the center of buoyancy.
    pub(crate) fn compute_submerged_volume(&self, water_from_local: &Affine3) -> (f32, Vec3) {
        match &self.geometry {
            ColliderGeometry::Convex(shape) => {
                let (volume, center) = shape.compute_submerged_volume(water_from_local);
                (volume, center * volume)
            }
            ColliderGeometry::Compound(compound) => compound.compute_submerged_volume(water_from_local),
            ColliderGeometry::Mesh(_) | ColliderGeometry::Plane(_) => (0.0, Vec3::ZERO),
        }
    }
}
