//! Contact point generation: the incident face is clipped against the side planes of the reference face, by
//! Sutherland and Hodgman, "Reentrant Polygon Clipping", 1974.

use super::separation::Separation;
use crate::shape::{ConvexProxy, CoreShape, Polygon, SupportFace};
use alberti_core::math::{Segment, Vec3};

/// The witness point is added only if it is this much deeper than every clipped point, in meters.
const WITNESS_TOLERANCE: f32 = 2e-4;
/// Points within this distance of the deepest one, in meters, are averaged into the contact center.
const CONTACT_CENTER_MARGIN: f32 = 5e-4;
/// How much larger the cosine of A's face must be for it to become the reference face. Ties go to B.
const REFERENCE_FACE_BIAS: f32 = 1e-4;
/// Two edges give a line contact below this squared sine of their angle (about 6 degrees).
const PARALLEL_SINE_SQUARED: f32 = 0.01;
/// A reference face is used only if its cosine with the contact normal is at least this (60 degrees).
const MIN_REFERENCE_COSINE: f32 = 0.5;
/// Outward offset of a side plane, as a fraction of its edge's length, for edges up to 1 m. Nearly coincident edges,
/// as in a stack, would otherwise be split in the middle.
const SIDE_PLANE_TOLERANCE: f32 = 1e-3;

/// A contact point between proxies A and B.
#[derive(Clone, Copy, Debug, Default)]
pub struct ContactPoint {
    /// Position on A's surface.
    pub point: Vec3,
    /// Signed distance from `point` to B's surface along the contact normal, in meters.
    pub distance: f32,
}

/// Scratch buffers for face clipping.
#[derive(Default)]
pub struct FaceClipper {
    faces: [SupportFace; 2],
    scratch_polygon: Polygon,
}

impl FaceClipper {
    /// Calls `visit` for each contact point whose distance is at most `margin`. The witness point of `separation` is
    /// visited too, at any distance, unless clipping gives a point that is as deep.
    pub fn for_each_contact_point(
        &mut self,
        a: &ConvexProxy,
        b: &ConvexProxy,
        separation: &Separation,
        margin: f32,
        mut visit: impl FnMut(ContactPoint),
    ) {
        let witness = separation.witness_point.map(|point| ContactPoint { point, distance: separation.distance });
        let mut min_distance = f32::MAX;
        if witness.is_none() || !(matches!(a.core, CoreShape::Point) || matches!(b.core, CoreShape::Point)) {
            self.clip_faces(a, b, separation.normal, |contact| {
                if contact.distance <= margin {
                    min_distance = min_distance.min(contact.distance);
                    visit(contact);
                }
            });
        }
        witness.filter(|witness| witness.distance < min_distance - WITNESS_TOLERANCE).into_iter().for_each(visit);
    }

    /// Returns the mean of the deepest contact points on A's surface, or A's support point if there are none.
    pub fn compute_contact_center(&mut self, a: &ConvexProxy, b: &ConvexProxy, separation: &Separation) -> Vec3 {
        let (mut sum, mut count) = (Vec3::ZERO, 0.0);
        self.for_each_contact_point(a, b, separation, separation.distance + CONTACT_CENTER_MARGIN, |contact| {
            (sum, count) = (sum + contact.point, count + 1.0);
        });
        if count > 0.0 { sum / count } else { a.support(separation.normal) + separation.normal * a.radius }
    }

    fn clip_faces(&mut self, a: &ConvexProxy, b: &ConvexProxy, normal: Vec3, mut visit: impl FnMut(ContactPoint)) {
        let [face_a, face_b] = &mut self.faces;
        a.compute_support_face(normal, face_a);
        b.compute_support_face(-normal, face_b);
        // The reference face is the one whose normal is best aligned with the contact normal.
        let is_a_reference = face_a.normal.dot(normal) > -face_b.normal.dot(normal) + REFERENCE_FACE_BIAS;
        let (reference, incident, outward) =
            if is_a_reference { (&*face_a, face_b, normal) } else { (&*face_b, face_a, -normal) };
        let mut emit_contact = |incident_point: Vec3, distance: f32| {
            let point = if is_a_reference { incident_point - normal * distance } else { incident_point };
            visit(ContactPoint { point, distance });
        };
        if let (&[p, q], &[r, s]) = (&*reference.vertices, &*incident.vertices) {
            let (reference_edge, incident_edge) = (q - p, s - r);
            if reference_edge.cross(incident_edge).length_squared()
                < PARALLEL_SINE_SQUARED * reference_edge.length_squared() * incident_edge.length_squared()
            {
                let clipped = clip_segment(Segment(r, s), p, -reference_edge)
                    .and_then(|segment| clip_segment(segment, q, reference_edge));
                for endpoint in clipped.into_iter().flat_map(|segment| [segment.0, segment.1]) {
                    emit_contact(endpoint, (endpoint - Segment(p, q).closest_point(endpoint)).dot(outward));
                }
            }
            return;
        }
        let cosine = reference.normal.dot(outward);
        if cosine < MIN_REFERENCE_COSINE {
            return;
        }
        // Dividing by the cosine measures the distance to the reference plane along the contact normal.
        let (plane_point, scaled_normal) =
            (reference.vertices.first().copied().unwrap_or(b.center), reference.normal / cosine);
        let mut emit_point = |point: Vec3| emit_contact(point, (point - plane_point).dot(scaled_normal));
        let mut previous = reference.vertices.last().copied().unwrap_or_default();
        let mut side_planes = reference
            .vertices
            .iter()
            .map(|&vertex| (vertex, (vertex - std::mem::replace(&mut previous, vertex)).cross(outward)));
        if let [r, s] = *incident.vertices {
            if let Some(Segment(r, s)) = side_planes
                .try_fold(Segment(r, s), |segment, (point, side_normal)| clip_segment(segment, point, side_normal))
            {
                [r, s].into_iter().take(if r == s { 1 } else { 2 }).for_each(emit_point);
            }
            return;
        }
        let (mut polygon, mut clipped) = (&mut incident.vertices, &mut self.scratch_polygon);
        for (point, side_normal) in side_planes {
            if clip_polygon(polygon, point, side_normal, clipped) {
                std::mem::swap(&mut polygon, &mut clipped);
            }
        }
        polygon.iter().for_each(|&vertex| emit_point(vertex));
    }
}

/// Returns the part of a segment that is behind a plane.
#[inline]
fn clip_segment(Segment(start, end): Segment, plane_point: Vec3, plane_normal: Vec3) -> Option<Segment> {
    let (start_height, end_height) = ((start - plane_point).dot(plane_normal), (end - plane_point).dot(plane_normal));
    let intersect = || start + (end - start) * (start_height / (start_height - end_height));
    match (start_height <= 0.0, end_height <= 0.0) {
        (true, true) => Some(Segment(start, end)),
        (true, false) => Some(Segment(start, intersect())),
        (false, true) => Some(Segment(intersect(), end)),
        (false, false) => None,
    }
}

/// Writes the part of `polygon` that is behind a plane to `output`. Returns `false`, and leaves `output` unchanged,
/// if all of it is behind the plane.
#[inline]
fn clip_polygon(polygon: &[Vec3], plane_point: Vec3, plane_normal: Vec3, output: &mut Polygon) -> bool {
    let plane_offset = plane_point.dot(plane_normal) + SIDE_PLANE_TOLERANCE * plane_normal.length_squared().min(1.0);
    let height = |vertex: &Vec3| vertex.dot(plane_normal) - plane_offset;
    // Without short-circuiting, there is one unpredictable branch instead of one for each vertex.
    if polygon.iter().fold(true, |is_behind, vertex| is_behind & (height(vertex) <= 0.0)) {
        return false;
    }
    output.clear();
    let mut start = polygon[polygon.len() - 1];
    let mut start_height = height(&start);
    for &end in polygon {
        let end_height = height(&end);
        if (start_height <= 0.0) != (end_height <= 0.0) {
            output.push(start + (end - start) * (start_height / (start_height - end_height)));
        }
        if end_height <= 0.0 {
            output.push(end);
        }
        (start, start_height) = (end, end_height);
    }
    true
}
