//! Distance and penetration depth of any two convex shapes, from their support functions.
//!
//! The distance between cores A and B is that from the origin to their Minkowski difference `A − B`.
//!
//! - GJK finds it when the origin is outside: Gilbert, Johnson and Keerthi, "A Fast Procedure for Computing the
//!   Distance Between Complex Objects in Three-Dimensional Space", 1988.
//! - The expanding polytope algorithm (EPA) finds it when the origin is inside: Gino van den Bergen, "Proximity
//!   Queries and Penetration Depth Computation on 3D Game Objects", 2001.
//!
//! Both use `f64`, because a small body on a wide floor produces very thin triangles.

use super::separation::Separation;
use crate::shape::{ConvexProxy, find_horizon_edges};
use alberti_core::math::{DVec3, Vec3};

/// Convergence tolerance on distances, in meters.
const DISTANCE_TOLERANCE: f64 = 1e-6;
/// Iteration limit of GJK, and separately of EPA. Curved shapes converge only asymptotically.
const MAX_ITERATIONS: usize = 48;
/// A simplex is degenerate if its unnormalized barycentric weights sum to no more than this.
const DEGENERATE_WEIGHT_SUM: f64 = 1e-18;
/// A polytope face is visible from a point that is more than this far in front of it, in meters.
const VISIBILITY_TOLERANCE: f64 = 1e-9;
/// Polytope faces whose normals have a larger cosine are treated as coplanar.
const COPLANAR_COSINE: f64 = 0.999_999;
/// How negative a barycentric weight may be for a point to count as inside a face.
const BARYCENTRIC_TOLERANCE: f64 = 1e-3;

/// A point of the Minkowski difference, and the point of A's core that produced it.
#[derive(Clone, Copy, Default)]
struct MinkowskiVertex {
    point: DVec3,
    point_a: DVec3,
}

impl MinkowskiVertex {
    /// Evaluates the support function of the Minkowski difference.
    fn support(a: &ConvexProxy, b: &ConvexProxy, direction: DVec3) -> Self {
        let direction = direction.normalize_or(DVec3::X).as_vec3();
        let point_a = a.support(direction).as_dvec3();
        Self { point: point_a - b.support(-direction).as_dvec3(), point_a }
    }

    fn interpolate(vertices: &[Self], weights: &[f64]) -> Self {
        vertices.iter().zip(weights).fold(Self::default(), |sum, (vertex, &weight)| Self {
            point: sum.point + vertex.point * weight,
            point_a: sum.point_a + vertex.point_a * weight,
        })
    }
}

/// Up to four vertices, and the point of their convex hull that is closest to the origin.
#[derive(Clone, Copy, Default)]
struct Simplex {
    vertices: [MinkowskiVertex; 4],
    vertex_count: usize,
    closest: MinkowskiVertex,
}

/// Returns the barycentric coordinates of the origin's projection onto the affine hull of `vertices`. They are NaN if
/// the simplex is degenerate.
fn compute_barycentrics(vertices: &[MinkowskiVertex]) -> [f64; 4] {
    let weights = match *vertices {
        [a, b] => [b.point.dot(b.point - a.point), a.point.dot(a.point - b.point), 0.0, 0.0],
        [a, b, c] => {
            let normal = (b.point - a.point).cross(c.point - a.point);
            let signed_area = |start: MinkowskiVertex, end: MinkowskiVertex| start.point.cross(end.point).dot(normal);
            [signed_area(b, c), signed_area(c, a), signed_area(a, b), 0.0]
        }
        [a, b, c, d] => {
            [(b, c, d), (a, d, c), (a, b, d), (a, c, b)].map(|(p, q, r)| p.point.cross(q.point).dot(r.point))
        }
        _ => [1.0, 0.0, 0.0, 0.0],
    };
    let sum: f64 = weights.iter().sum();
    weights.map(|weight| if sum.abs() > DEGENERATE_WEIGHT_SUM { weight / sum } else { f64::NAN })
}

impl Simplex {
    /// Returns the smallest sub-simplex that contains the point closest to the origin. The last vertex is the newest,
    /// and is always kept.
    fn reduce(vertices: &[MinkowskiVertex]) -> Self {
        let (weights, count) = (compute_barycentrics(vertices), vertices.len());
        let mut best = Self::default();
        for removed in (0..count - 1).filter(|&index| weights[index] < 0.0 || weights[index].is_nan()) {
            let mut subset = [MinkowskiVertex::default(); 3];
            (0..count)
                .filter(|&index| index != removed)
                .zip(&mut subset)
                .for_each(|(index, slot)| *slot = vertices[index]);
            let candidate = Self::reduce(&subset[..count - 1]);
            if best.vertex_count == 0 || candidate.closest.point.length_squared() < best.closest.point.length_squared()
            {
                best = candidate;
            }
        }
        if best.vertex_count == 0 && weights[count - 1] < 0.0 {
            return Self::reduce(&vertices[count - 1..]);
        }
        if best.vertex_count == 0 {
            best.vertices[..count].copy_from_slice(vertices);
            (best.vertex_count, best.closest) = (count, MinkowskiVertex::interpolate(vertices, &weights));
        }
        best
    }
}

/// Runs GJK, and then EPA if the cores intersect.
pub fn collide_convex(a: &ConvexProxy, b: &ConvexProxy) -> Separation {
    collide_convex_within(a, b, f32::MAX)
}

/// Like [`collide_convex`], but stops at the first axis that separates the proxies by more than `max_distance`.
pub fn collide_convex_within(a: &ConvexProxy, b: &ConvexProxy, max_distance: f32) -> Separation {
    let max_core_distance = f64::from(max_distance) + f64::from(a.radius + b.radius) + DISTANCE_TOLERANCE;
    let mut simplex = Simplex::reduce(&[MinkowskiVertex::support(a, b, (b.center - a.center).as_dvec3())]);
    for _ in 0..MAX_ITERATIONS {
        let distance = simplex.closest.point.length();
        if simplex.vertex_count == 4 || distance < DISTANCE_TOLERANCE {
            break;
        }
        let support = MinkowskiVertex::support(a, b, -simplex.closest.point);
        let lower_bound = support.point.dot(simplex.closest.point) / distance;
        if lower_bound > max_core_distance || distance - lower_bound < DISTANCE_TOLERANCE * (1.0 + distance) {
            break;
        }
        let mut vertices = simplex.vertices;
        vertices[simplex.vertex_count] = support;
        match Simplex::reduce(&vertices[..=simplex.vertex_count]) {
            reduced if reduced.closest.point.length() < distance => simplex = reduced,
            _ => break,
        }
    }
    let MinkowskiVertex { point, point_a } = simplex.closest;
    let (normal, point_a) = match simplex.vertex_count == 4 || point.length() < DISTANCE_TOLERANCE {
        true => run_epa(a, b, &simplex),
        false => (-point.normalize(), point_a),
    };
    let normal: Vec3 = normal.as_vec3();
    Separation { witness_point: Some(point_a.as_vec3() + normal * a.radius), ..Separation::along_axis(normal, a, b) }
}

/// A triangle of the EPA polytope.
struct PolytopeFace {
    indices: [usize; 3],
    /// Unit outward normal; zero for a degenerate face.
    normal: DVec3,
    /// Distance from the origin to the face's plane; `f64::MAX` for a degenerate face.
    distance: f64,
}

/// Expands a `simplex` that contains the origin. Returns the axis of minimum penetration and the deepest point of A's
/// core.
fn run_epa(a: &ConvexProxy, b: &ConvexProxy, simplex: &Simplex) -> (DVec3, DVec3) {
    let mut vertices = Vec::with_capacity(MAX_ITERATIONS + 4);
    vertices.extend_from_slice(&simplex.vertices[..simplex.vertex_count]);
    // If the cores only touch, GJK ends with fewer than four vertices. Complete the tetrahedron first.
    while vertices.len() < 4 {
        let edge_to = |index: usize| vertices[index].point - vertices[0].point;
        let direction = match vertices.len() {
            1 => DVec3::Y,
            2 => edge_to(1).normalize_or(DVec3::X).any_orthonormal_vector(),
            _ => edge_to(1).cross(edge_to(2)).normalize_or(DVec3::Y),
        };
        let [front, back] = [direction, -direction].map(|direction| MinkowskiVertex::support(a, b, direction));
        if front.point.dot(direction).min(-back.point.dot(direction)) < DISTANCE_TOLERANCE {
            let normal = if front.point.dot(direction) < DISTANCE_TOLERANCE { direction } else { -direction };
            return (normal, simplex.closest.point_a);
        }
        vertices.push(front);
    }
    let build_face = |indices: [usize; 3], vertices: &[MinkowskiVertex]| {
        let [p, q, r] = indices.map(|index| vertices[index].point);
        let normal = (q - p).cross(r - p).normalize_or_zero();
        PolytopeFace { indices, normal, distance: if normal == DVec3::ZERO { f64::MAX } else { normal.dot(p) } }
    };
    if build_face([0, 1, 2], &vertices).normal.dot(vertices[3].point - vertices[0].point) > 0.0 {
        vertices.swap(1, 2);
    }
    let mut faces =
        Vec::from([[0, 1, 2], [1, 0, 3], [2, 1, 3], [0, 2, 3]].map(|indices| build_face(indices, &vertices)));
    let (mut best_depth, mut best_normal, mut best_point) = (f64::MAX, DVec3::Y, simplex.closest.point_a);
    for _ in 0..MAX_ITERATIONS {
        let Some(closest_face) = faces.iter().min_by(|first, second| first.distance.total_cmp(&second.distance)) else {
            break;
        };
        let support = MinkowskiVertex::support(a, b, closest_face.normal);
        let depth = support.point.dot(closest_face.normal);
        if depth < best_depth && closest_face.normal != DVec3::ZERO {
            (best_depth, best_normal) = (depth, closest_face.normal);
            best_point = find_witness_point(&faces, closest_face, &vertices).unwrap_or(support.point_a);
        }
        if best_depth - closest_face.distance < 10.0 * DISTANCE_TOLERANCE {
            break;
        }
        let visible_faces =
            faces.extract_if(.., |face| face.normal.dot(support.point) > face.distance + VISIBILITY_TOLERANCE);
        let horizon = find_horizon_edges(visible_faces.map(|face| face.indices).collect::<Vec<_>>().into_iter());
        vertices.push(support);
        faces.extend(horizon.map(|[start, end]| build_face([start, end, vertices.len() - 1], &vertices)));
    }
    (best_normal, best_point)
}

/// Returns the point of A's core that corresponds to the origin's projection onto `closest_face`, or onto the coplanar
/// face that contains the projection.
fn find_witness_point(
    faces: &[PolytopeFace],
    closest_face: &PolytopeFace,
    vertices: &[MinkowskiVertex],
) -> Option<DVec3> {
    faces.iter().filter(|face| face.normal.dot(closest_face.normal) > COPLANAR_COSINE).find_map(|face| {
        let triangle = face.indices.map(|index| vertices[index]);
        let weights = compute_barycentrics(&triangle);
        let is_inside = weights.iter().all(|&weight| weight > -BARYCENTRIC_TOLERANCE);
        is_inside.then(|| MinkowskiVertex::interpolate(&triangle, &weights).point_a)
    })
}
