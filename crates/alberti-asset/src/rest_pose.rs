//! The geometry and bounds of a model in its rest pose, with no animation clip applied.

use std::sync::Arc;

use alberti_core::math::{DAabb, DAffine3, DVec3, Vec3};
use rayon::prelude::*;

use crate::{Mesh, Model, Pose, Primitive};

impl Model {
    /// Every primitive instance in the rest pose, with its double-precision `model_from_primitive` transform. Meshes
    /// are deformed by their nodes' default morph weights and by the stored joint transforms.
    pub fn rest_pose_primitives(&self) -> impl Iterator<Item = (Primitive, DAffine3)> {
        let (pose, mut posed_from_rest) = (Pose::at_rest(self), Vec::new());
        self.primitive_instances().map(move |instance| {
            let mut primitive = instance.primitive.clone();
            if pose.is_deformed(instance) {
                pose.deform_mesh(instance, Arc::make_mut(&mut primitive.mesh), &mut posed_from_rest);
            }
            (primitive, pose.model_from_primitive(instance))
        })
    }

    /// The tight model-space AABB of the referenced vertices in the rest pose. It is empty if there are none.
    pub fn bounds(&self) -> DAabb {
        self.transformed_bounds(&DAffine3::IDENTITY)
    }

    /// Like [`Model::bounds`], but of the vertices transformed by `world_from_model`.
    #[doc(hidden)]
    pub fn transformed_bounds(&self, world_from_model: &DAffine3) -> DAabb {
        let primitives: Vec<_> = self.rest_pose_primitives().collect();
        let aabbs: Vec<_> = primitives
            .into_par_iter()
            .map(|(primitive, model_from_primitive)| {
                compute_tight_bounds(&primitive.mesh, &(*world_from_model * model_from_primitive))
            })
            .collect();
        aabbs.into_iter().fold(DAabb::EMPTY, DAabb::union)
    }
}

/// The AABB of the transformed vertices. If `transform` maps axes to axes, two corners of the mesh's AABB suffice.
fn compute_tight_bounds(mesh: &Mesh, transform: &DAffine3) -> DAabb {
    let transform_point = |point: Vec3| transform.transform_point3(point.as_dvec3());
    let is_axis_aligned = (0..3).all(|row| transform.matrix3.row(row).cmpne(DVec3::ZERO).bitmask().count_ones() <= 1);
    let bounds = mesh.bounds();
    if is_axis_aligned && !bounds.is_empty() {
        DAabb::from_points([bounds.min, bounds.max].map(transform_point))
    } else {
        DAabb::from_points(mesh.positions().map(transform_point))
    }
}
