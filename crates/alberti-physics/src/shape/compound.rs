//! Compound shapes: convex children with a BVH.

use super::convex::ConvexShape;
use super::convex_proxy::ConvexProxy;
use super::mass_properties::MassProperties;
use alberti_core::archive::Archive;
use alberti_core::bvh::Bvh;
use alberti_core::math::{Aabb, Affine3, Vec3};

#[derive(Clone, Debug, Archive)]
pub struct CompoundChild {
    pub shape: ConvexShape,
    /// In a [`CompoundShape`], this is relative to the compound's center of mass.
    pub transform: Affine3,
    /// Radius of the bounding sphere about the child's own center of mass, in meters.
    pub bounding_radius: f32,
    /// The volume that the child displaces, divided by that of `shape`. It is 1 unless the child approximates a solid.
    pub volume_scale: f32,
}

impl CompoundChild {
    pub fn new(shape: ConvexShape, transform: Affine3) -> Self {
        Self { bounding_radius: shape.radii()[1], shape, transform, volume_scale: 1.0 }
    }

    #[inline]
    pub fn to_proxy(&self, world_from_compound: &Affine3) -> ConvexProxy<'_> {
        self.shape.to_proxy(&(*world_from_compound * self.transform))
    }
}

#[derive(Debug, Archive)]
pub struct CompoundShape {
    pub children: Vec<CompoundChild>,
    pub bvh: Bvh,
    pub bounds: Aabb,
    pub mass_properties: MassProperties,
}

impl CompoundShape {
    /// `center` is the center of mass, in the space of the children's transforms. It becomes the origin.
    pub fn new(mut children: Vec<CompoundChild>, mass_properties: MassProperties, center: Vec3) -> Self {
        children.iter_mut().for_each(|child| child.transform.translation -= center);
        let bvh = Bvh::from_aabbs(children.iter().map(|child| child.shape.to_proxy(&child.transform).bounds()));
        Self { children, bounds: bvh.bounds(), bvh, mass_properties }
    }

    /// Like [`Self::new`], for `children` that approximate a solid with the given `mass_properties`. Their buoyancy is
    /// scaled to its volume.
    pub fn approximate_solid(mut children: Vec<CompoundChild>, mass_properties: MassProperties, center: Vec3) -> Self {
        let child_volume: f32 = children.iter().map(|child| child.shape.mass_properties().volume).sum();
        children.iter_mut().for_each(|child| child.volume_scale = mass_properties.volume / child_volume);
        Self::new(children, mass_properties, center)
    }

    /// Returns the smallest inscribed radius of any child, and the radius of the compound's bounding sphere.
    pub fn compute_radii(&self) -> [f32; 2] {
        self.children.iter().fold([f32::MAX, 0.0], |[inner_radius, bounding_radius], child| {
            let extent = match child.shape {
                ConvexShape::Capsule { radius, .. } => {
                    let segment = child.shape.to_proxy(&child.transform).segment();
                    segment.0.length().max(segment.1.length()) + radius
                }
                _ => child.transform.translation.length() + child.bounding_radius,
            };
            [child.shape.radii()[0].min(inner_radius), extent.max(bounding_radius)]
        })
    }

    /// Returns the volume below y = 0 of water space, and its first moment.
    pub fn compute_submerged_volume(&self, water_from_local: &Affine3) -> (f32, Vec3) {
        self.children.iter().fold((0.0, Vec3::ZERO), |(total_volume, moment), child| {
            let (shape_volume, center) = child.shape.compute_submerged_volume(&(*water_from_local * child.transform));
            let volume = shape_volume * child.volume_scale;
            (total_volume + volume, moment + center * volume)
        })
    }
}
