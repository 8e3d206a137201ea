//! Removes ghost collisions: contacts with an edge that lies inside the surface of a triangle mesh.

use super::separation::{Separation, orient_toward};
use crate::shape::{ConvexProxy, CoreShape};

/// A contact normal whose cosine with the triangle's normal exceeds this (about 0.08 degrees) is a face contact.
const FACE_CONTACT_COSINE: f32 = 0.999_999;
/// A vertex belongs to the contact feature if it is this close to the support plane, as a fraction of the triangle's
/// extent along the contact normal.
const FEATURE_TOLERANCE: f32 = 0.01;
/// How far an adjacent triangle must cross the support plane to occlude the edge, as a fraction of the same extent.
const OCCLUSION_TOLERANCE: f32 = 1e-3;

/// If `b` is a triangle and an adjacent triangle occludes `separation.normal`, the contact is with an internal edge:
/// returns the separation along the face normal instead. Otherwise returns `None`.
pub fn correct_internal_edge(a: &ConvexProxy, b: &ConvexProxy, separation: &Separation) -> Option<Separation> {
    let CoreShape::Triangle { vertices, normal, adjacent_offsets } = b.core else { return None };
    if normal.dot(separation.normal).abs() > FACE_CONTACT_COSINE {
        return None;
    }
    // Heights are measured from the centroid, toward `a`.
    let compute_height = |index: usize| (b.center - vertices[index]).dot(separation.normal);
    let heights = [compute_height(0), compute_height(1), compute_height(2)];
    let max_height = heights[0].max(heights[1]).max(heights[2]);
    let min_height = heights[0].min(heights[1]).min(heights[2]);
    let feature_height = max_height - FEATURE_TOLERANCE * (max_height - min_height);
    let local_outward = b.axes.transpose() * -separation.normal;
    // The contact feature is one edge, or a vertex and therefore both of its edges.
    let count_feature_vertices =
        |edge: usize| u8::from(heights[edge] >= feature_height) + u8::from(heights[(edge + 1) % 3] >= feature_height);
    let max_count = count_feature_vertices(0).max(count_feature_vertices(1)).max(count_feature_vertices(2));
    let is_occluded = (0..3).any(|edge| {
        count_feature_vertices(edge) == max_count
            && adjacent_offsets[edge].dot(local_outward) > max_height + OCCLUSION_TOLERANCE * (max_height - min_height)
    });
    is_occluded.then(|| Separation::along_axis(orient_toward(normal, b.center - a.center), a, b))
}
