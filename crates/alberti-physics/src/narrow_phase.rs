//! The narrow phase: speculative contact generation and manifold reduction.
//!
//! Every pair of convex parts that may touch within the next step contributes contact points. Points that share a
//! normal are reduced to four, as in Gregorius, "Robust Contact Creation for Physics Simulations" (GDC 2015).

use super::collision::{
    FaceClipper, Separation, compute_first_contact, compute_separation, compute_time_of_impact, correct_internal_edge,
};
use super::manifold::{Anchor, Manifold, find_max_index};
use super::shape::{ConvexProxy, CoreShape, PairQuery};
use super::{RigidBody, Settings};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::Vec3;

/// The most manifolds of one pair. The deepest are kept.
const MAX_MANIFOLDS: usize = 8;
/// The cosine above which two normals belong to one manifold: about 3.6°.
const SAME_NORMAL_COSINE: f32 = 0.998;
/// The cosine above which a separating axis counts as a triangle's own normal: about 0.08°.
const FACE_NORMAL_COSINE: f32 = 0.999_999;
/// The cosine below which a normal is too far from vertical to be that of a floor: about 26°.
const SEAM_NORMAL_COSINE: f32 = 0.9;
/// The difference in separation below which two points count as equally deep, as a fraction of the slop.
const DEPTH_HYSTERESIS: f32 = 0.1;
/// The height above the deepest point at which a compound's contact point has half the weight in manifold reduction, as
/// a fraction of [`RelativeMotion::max_distance`].
const HALF_WEIGHT_FRACTION: f32 = 0.06;

/// The predicted motion of the first body relative to the second over the next step, in meters.
struct RelativeMotion {
    displacement: Vec3,
    /// The displacement without external forces, since a contact may well cancel them.
    inertial_displacement: Vec3,
    /// The largest separation, after `displacement`, at which a contact point is kept.
    max_distance: f32,
    slop: f32,
    /// Whether the second body is not dynamic, and so may be one of many flush tiles.
    is_against_terrain: bool,
    gravity: Vec3,
}

impl RelativeMotion {
    #[inline]
    fn new(a: &RigidBody, b: &RigidBody, settings: &Settings) -> Self {
        let (radius, dt) = (a.collider.bounding_radius, settings.dt);
        let (mut displacement, mut inertial_displacement, mut angular_reach) =
            (a.displacement - b.displacement, (a.velocity - b.velocity) * dt, b.angular_reach);
        if b.is_static_obstacle() {
            (displacement, inertial_displacement) =
                (displacement.clamp_length_max(radius), inertial_displacement.clamp_length_max(radius));
        } else if b.rotation_radius > 3.0 * radius {
            // For a much larger body, only the motion of the nearby surface matters.
            let surface_motion = (b.angular_velocity * dt).clamp_length_max(1.0).cross(a.center - b.center);
            (displacement, inertial_displacement, angular_reach) = (
                displacement - surface_motion,
                inertial_displacement - surface_motion,
                b.angular_reach * radius / b.rotation_radius,
            );
        }
        let (max_distance, slop) = (a.margin.min(b.margin) + a.angular_reach + angular_reach, a.slop());
        Self {
            displacement,
            inertial_displacement,
            max_distance,
            slop,
            is_against_terrain: !b.is_dynamic(),
            gravity: settings.gravity,
        }
    }

    /// Selects the offset along the motion at which to generate contacts, and the separation there. Returns `None` if
    /// `a` passes `b` without touching it.
    ///
    /// Using the current separation would create ghost collisions at corners that a body only passes, and at each seam
    /// of a floor.
    #[inline]
    fn select_separation(&self, a: &ConvexProxy, b: &ConvexProxy, current: Separation) -> Option<(Vec3, Separation)> {
        let is_flat = match b.core {
            CoreShape::Triangle { normal, .. } => normal.dot(current.normal).abs() > FACE_NORMAL_COSINE,
            core => matches!(core, CoreShape::HalfSpace),
        };
        if is_flat {
            return Some((Vec3::ZERO, current));
        }
        if self.is_against_terrain && a.radius == 0.0 && self.gravity != Vec3::ZERO {
            let vertical = Separation::along_axis(self.gravity.normalize(), a, b);
            if vertical.normal.dot(current.normal) < SEAM_NORMAL_COSINE && vertical.distance.abs() < self.slop {
                return Some((Vec3::ZERO, vertical));
            }
        }
        let (approach_distance, tolerance) = (self.inertial_displacement.dot(current.normal), 0.1 * self.slop);
        let is_oblique =
            self.inertial_displacement.length_squared() - approach_distance * approach_distance > tolerance * tolerance;
        let is_ahead = self.is_against_terrain || current.distance > self.slop;
        if !(is_oblique && is_ahead && approach_distance > current.distance.max(0.0) + tolerance) {
            return Some((Vec3::ZERO, current));
        }
        let depth = if self.is_against_terrain { self.slop } else { 0.0 };
        match compute_first_contact(a, b, self.inertial_displacement, 1.0, depth) {
            Some((time, gap)) => Some((self.inertial_displacement * time, gap)),
            None => Some((
                self.inertial_displacement,
                compute_separation(&a.translated(self.inertial_displacement), b, f32::MAX),
            ))
            .filter(|(displacement, gap)| displacement.dot(gap.normal) > 0.0),
        }
    }
}

/// A candidate contact point. Its anchors are in world space.
#[derive(Clone, Copy)]
struct Candidate {
    anchors: [Anchor; 2],
    distance: f32,
    patch: usize,
}

/// Scratch buffers for manifold generation, and its result.
#[derive(Default)]
pub struct ManifoldBuilder {
    clipper: FaceClipper,
    candidates: Vec<Candidate>,
    /// For each cluster of normals, the normal and separation of its deepest point.
    patches: Vec<(Vec3, f32)>,
    pub manifolds: Vec<Manifold>,
    /// A lower bound on the distance between the whole bodies, in meters.
    pub distance_bound: f32,
}

impl ManifoldBuilder {
    /// Builds the manifolds between the dynamic body `a` and `b`. Returns the minimum distance between the parts
    /// tested.
    pub fn build(&mut self, a: &RigidBody, b: &RigidBody, settings: &Settings) -> f32 {
        let relative = RelativeMotion::new(a, b, settings);
        let (search_distance, mut min_distance) = (relative.max_distance + relative.displacement.length(), f32::MAX);
        self.candidates.clear();
        self.patches.clear();
        self.manifolds.clear();
        let query = PairQuery {
            simd_level: settings.simd,
            world_from_first: a.world_from_body(),
            world_from_second: b.world_from_body(),
            displacement: relative.displacement,
            max_distance: relative.max_distance,
        };
        let skipped_distance = a.collider.query_proxy_pairs(&b.collider, &query, |first, second| {
            let gap = compute_separation(first, second, search_distance);
            min_distance = min_distance.min(gap.distance);
            if gap.distance <= relative.max_distance + relative.displacement.dot(gap.normal).max(0.0) {
                self.add_points(first, second, gap, &relative);
            }
        });
        self.distance_bound = min_distance.min(skipped_distance);
        if !self.patches.is_empty() {
            self.build_manifolds(a, b, relative.max_distance);
        }
        min_distance
    }

    fn add_points(&mut self, a: &ConvexProxy, b: &ConvexProxy, gap: Separation, relative: &RelativeMotion) {
        let (mut min_valid_distance, mut contact) = (f32::MIN, None);
        if let Some(face) = correct_internal_edge(a, b, &gap) {
            // The face's plane extends past its edges, where the penetration may appear far deeper than it is.
            min_valid_distance = 3.0 * gap.distance.min(0.0) - relative.slop;
            let approach_distance = relative.inertial_displacement.dot(face.normal);
            if approach_distance > 0.1 * relative.slop {
                contact = Some((
                    relative.inertial_displacement,
                    Separation { distance: face.distance - approach_distance, ..face },
                ));
            } else if !matches!(a.core, CoreShape::Point) {
                contact = Some((Vec3::ZERO, face));
            }
        } else {
            contact = relative.select_separation(a, b, gap);
        }
        let Some((shift, gap)) = contact else { return };
        let (normal, normal_shift) = (gap.normal, shift.dot(gap.normal));
        let max_distance = relative.max_distance + relative.displacement.dot(normal).max(0.0) - normal_shift;
        let (radii, mut nearest) = ([a.rolling_radius(normal), b.rolling_radius(normal)], f32::MAX);
        let patch = self
            .patches
            .iter()
            .position(|patch| patch.0.dot(normal) > SAME_NORMAL_COSINE)
            .unwrap_or(self.patches.len());
        self.clipper.for_each_contact_point(&a.translated(shift), b, &gap, max_distance, |contact_point| {
            let distance = contact_point.distance + normal_shift;
            if distance >= min_valid_distance {
                let anchor_a = Anchor { point: contact_point.point - shift - normal * radii[0], radius: radii[0] };
                let anchor_b = Anchor {
                    point: contact_point.point + normal * (contact_point.distance + radii[1]),
                    radius: radii[1],
                };
                self.candidates.push(Candidate { anchors: [anchor_a, anchor_b], distance, patch });
                nearest = nearest.min(distance);
            }
        });
        match self.patches.get_mut(patch) {
            Some(patch) if nearest < patch.1 => *patch = (normal, nearest),
            None if nearest < f32::MAX => self.patches.push((normal, nearest)),
            _ => {}
        }
    }

    fn build_manifolds(&mut self, a: &RigidBody, b: &RigidBody, max_distance: f32) {
        if self.patches.len() > 1 {
            self.candidates.sort_by_key(|candidate| candidate.patch);
        }
        let friction = (a.friction * b.friction).sqrt();
        let thickness = a.thickness().min(b.thickness());
        for points in self.candidates.chunk_by(|first, second| first.patch == second.patch) {
            let (normal, distance) = self.patches[points[0].patch];
            let mut manifold = Manifold { normal, friction, distance, thickness, ..Manifold::default() };
            let selection = if points.len() == 1 {
                [Some(0), None, None, None]
            } else if a.collider.is_compound() || b.collider.is_compound() {
                reduce_compound_manifold(points, (normal, distance), a.slop(), HALF_WEIGHT_FRACTION * max_distance)
            } else {
                reduce_manifold(points, find_deepest_point(points, a.slop()), normal, a.slop(), |_| 1.0)
            };
            for index in selection.into_iter().flatten() {
                let to_body_space = |anchor: Anchor, body: &RigidBody| Anchor {
                    point: body.axes.transpose() * (anchor.point - body.center),
                    ..anchor
                };
                manifold.anchors[manifold.point_count as usize] =
                    [to_body_space(points[index].anchors[0], a), to_body_space(points[index].anchors[1], b)];
                manifold.point_count += 1;
            }
            self.manifolds.push(manifold);
        }
        if self.manifolds.len() > MAX_MANIFOLDS {
            self.manifolds.sort_by(|first, second| (first.distance + 0.0).total_cmp(&(second.distance + 0.0)));
            self.manifolds.truncate(MAX_MANIFOLDS);
        }
    }
}

/// Returns the index of the deepest point. A later point must be clearly deeper, or the selection would flicker on a
/// resting body.
#[inline]
fn find_deepest_point(points: &[Candidate], slop: f32) -> usize {
    (1..points.len()).fold(0, |best, index| {
        if points[index].distance < points[best].distance - DEPTH_HYSTERESIS * slop { index } else { best }
    })
}

/// Manifold reduction for the points of several convex parts, whose least separation is `min_distance`.
///
/// These points are not coplanar, so those of the largest area may be separated while others penetrate. The solver
/// would add energy by resolving that penetration in a later step. Each point's extent is therefore divided by its
/// height plus `half_weight_height`, which selects the points that the least rotation brings into contact.
#[inline(never)]
fn reduce_compound_manifold(
    points: &[Candidate],
    (normal, min_distance): (Vec3, f32),
    slop: f32,
    half_weight_height: f32,
) -> [Option<usize>; 4] {
    let get_weight = |index: usize| half_weight_height / (points[index].distance - min_distance + half_weight_height);
    // The deepest point may be on a seam between parts, inside the support polygon. An equally deep corner replaces it.
    let deepest = find_deepest_point(points, slop);
    let corner = find_max_index(points.len(), |index| {
        let is_equally_deep = points[index].distance <= points[deepest].distance + DEPTH_HYSTERESIS * slop;
        let offset = points[index].anchors[0].point - points[deepest].anchors[0].point;
        if is_equally_deep { (offset * get_weight(index)).length_squared() } else { 0.0 }
    });
    reduce_manifold(points, corner.unwrap_or(deepest), normal, slop, get_weight)
}

/// Manifold reduction: selects the point `first`, and up to three more that each maximize their distance from the
/// selection times `get_weight`. Equal weights maximize the area. No two points are within `slop` of each other.
#[inline]
fn reduce_manifold(
    points: &[Candidate],
    first: usize,
    normal: Vec3,
    slop: f32,
    get_weight: impl Fn(usize) -> f32,
) -> [Option<usize>; 4] {
    let (count, point) = (points.len(), |index: usize| points[index].anchors[0].point);
    let Some(second) = find_max_index(count, |index| {
        (point(index).distance_squared(point(first)) - slop * slop) * get_weight(index) * get_weight(index)
    }) else {
        return [Some(first), None, None, None];
    };
    let outward = |from: usize, to: usize| (point(to) - point(from)).cross(normal).normalize_or_zero();
    let edge_normal = outward(first, second);
    let Some(third) = find_max_index(count, |index| {
        ((point(index) - point(first)).dot(edge_normal).abs() - slop) * get_weight(index)
    }) else {
        return [Some(first), Some(second), None, None];
    };
    let triangle = if (point(third) - point(first)).dot(edge_normal) < 0.0 {
        [first, second, third]
    } else {
        [second, first, third]
    };
    let edges = [0, 1, 2].map(|side| (point(triangle[side]), outward(triangle[side], triangle[(side + 1) % 3])));
    let distance_outside = |index: usize| {
        edges.iter().fold(0.0, |max, (vertex, edge_normal)| (point(index) - vertex).dot(*edge_normal).max(max))
    };
    [
        Some(first),
        Some(second),
        Some(third),
        find_max_index(count, |index| (distance_outside(index) - slop) * get_weight(index)),
    ]
}

/// Returns whether a body and a sensor overlap at any time in the next step, and the minimum distance between the parts
/// tested.
pub fn test_sensor_overlap(a: &RigidBody, b: &RigidBody, settings: &Settings) -> (bool, f32) {
    let (a, b) = if a.collider.has_volume() { (a, b) } else { (b, a) };
    let (displacement, mut is_inside, mut min_distance) = (a.displacement - b.displacement, false, f32::MAX);
    a.collider.for_each_proxy(&a.world_from_body(), |first| {
        b.collider.query_proxies(
            settings.simd,
            &b.world_from_body(),
            || SweptAabb::moving(first.bounds(), displacement, 1.0),
            |second| {
                min_distance = min_distance.min(compute_separation(first, second, f32::MAX).distance);
                is_inside = is_inside
                    || min_distance < 0.0
                    || compute_time_of_impact(first, second, displacement, 1.0, a.slop()).is_some();
                1.0
            },
        );
    });
    (is_inside, min_distance)
}
