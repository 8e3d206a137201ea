//! Convex hull construction by Quickhull: Barber, Dobkin and Huhdanpaa, "The Quickhull Algorithm for Convex Hulls",
//! 1996. Points are quantized to an integer grid, where every orientation test is exact, so coplanar and duplicate
//! points are handled robustly.

use super::mass_properties::MassProperties;
use super::polygon::{MAX_POLYGON_VERTICES, Polygon};
use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::math::{Aabb, DVec3, Plane, Vec3};

/// The support function is a linear search over all vertices, so their count is limited.
const MAX_HULL_VERTICES: usize = 128;
/// Grid cells per axis. A product of three coordinate differences then fits the 53-bit significand of an `f64`.
const GRID_RESOLUTION: f64 = 65_536.0;
/// Lower bound on the grid's size along an axis, in meters, which prevents division by zero for coplanar input.
const MIN_GRID_SIZE: f64 = 1e-30;
/// Distance outside a face, in grid cells, below which a point is attributed to quantization error.
const MIN_EYE_DISTANCE: f64 = 2.0;
/// Distance within which points count as coplanar, as a fraction of the bounding radius.
const COPLANAR_TOLERANCE: f32 = 1e-4;

/// A convex polyhedron whose center of mass is at the origin.
#[derive(Debug, Archive)]
pub struct ConvexHull {
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<[Vec3; 3]>,
    /// Coplanar triangles merged into polygons, wound counterclockwise as seen from outside.
    pub faces: Vec<(Plane, Polygon)>,
    pub bounds: Aabb,
    /// Radii of the inscribed sphere and of the bounding sphere.
    pub radii: [f32; 2],
    pub mass_properties: MassProperties,
}

/// A triangle of the hull under construction.
struct QuickhullFace {
    indices: [usize; 3],
    /// Outward normal. It is not normalized, so that it is exact.
    normal: DVec3,
    /// Indices of the points that are outside this face and assigned to it.
    outside_set: Vec<usize>,
    /// Distance and index of the farthest point in `outside_set`.
    farthest: (f64, usize),
}

impl QuickhullFace {
    fn new(indices: [usize; 3], points: &[DVec3]) -> Self {
        let [a, b, c] = indices.map(|index| points[index]);
        Self { indices, normal: (b - a).cross(c - a), outside_set: Vec::new(), farthest: (0.0, 0) }
    }

    /// Returns the signed distance of `points[index]` from the face, times the length of `normal`.
    fn scaled_distance(&self, index: usize, points: &[DVec3]) -> f64 {
        self.normal.dot(points[index] - points[self.indices[0]])
    }
}

impl ConvexHull {
    /// Returns the hull, and its center of mass in the coordinates of `points`.
    pub fn from_points(points: &[Vec3]) -> Result<(Self, Vec3), Invalid> {
        Self::from_points_simplified(points, 0.0)
    }

    /// Like [`Self::from_points`], but omits the points that are within `tolerance` of every face plane that they are
    /// outside of. `tolerance` is in the units of `points`.
    pub fn from_points_simplified(points: &[Vec3], tolerance: f32) -> Result<(Self, Vec3), Invalid> {
        points.iter().try_for_each(|&point| Invalid::check_finite(point, "points"))?;
        let bounds = Aabb::from_points(points.iter().copied());
        // Distances on the grid are comparable with `tolerance` only if its cells are cubes.
        let grid_size = if tolerance > 0.0 { Vec3::splat(bounds.size().max_element()) } else { bounds.size() };
        let cell_size = grid_size.as_dvec3().max(DVec3::splat(MIN_GRID_SIZE)) / GRID_RESOLUTION;
        let min_eye_distance = (f64::from(tolerance) / cell_size.x).max(MIN_EYE_DISTANCE);
        let quantized: Vec<_> =
            points.iter().map(|&point| ((point - bounds.min).as_dvec3() / cell_size).round()).collect();
        let coplanar_error =
            || Invalid::new("collider", format_args!("has no volume: its {} points are coplanar", points.len()));
        let hull_faces = run_quickhull(&quantized, min_eye_distance).ok_or_else(coplanar_error)?;

        let bounds_center = bounds.center();
        let triangles_about =
            |origin: Vec3| hull_faces.iter().map(move |face| face.indices.map(|index| points[index] - origin));
        let (mass_properties, offset) = MassProperties::from_closed_mesh(triangles_about(bounds_center));
        let (center, triangles): (_, Vec<_>) =
            (bounds_center + offset, triangles_about(bounds_center + offset).collect());
        let mut indices: Vec<_> = hull_faces.iter().flat_map(|face| face.indices).collect();
        indices.sort_unstable();
        indices.dedup();
        let vertices: Vec<_> = indices.iter().map(|&index| points[index] - center).collect();
        let bounding_radius = vertices.iter().fold(0.0, |max_radius, vertex| vertex.length().max(max_radius));
        let faces = merge_coplanar_triangles(&triangles, &vertices, bounding_radius);
        let inner_radius = faces.iter().fold(bounding_radius, |min_radius, (plane, _)| plane.offset.min(min_radius));
        if !(mass_properties.volume > 0.0 && inner_radius > COPLANAR_TOLERANCE * bounding_radius) {
            return Err(coplanar_error());
        }
        let bounds = Aabb::from_points(vertices.iter().copied());
        Ok((
            Self { vertices, triangles, faces, bounds, radii: [inner_radius, bounding_radius], mass_properties },
            center,
        ))
    }
}

/// Returns the triangles of the hull of `points`, or `None` if the points are coplanar. A point becomes a
/// vertex only if it is at least `min_eye_distance` outside a face.
fn run_quickhull(points: &[DVec3], min_eye_distance: f64) -> Option<Vec<QuickhullFace>> {
    let find_farthest = |distance: &dyn Fn(DVec3) -> f64| {
        let best = (0..points.len()).max_by(|&a, &b| distance(points[a]).total_cmp(&distance(points[b])));
        best.filter(|&best| distance(points[best]) > 0.0)
    };
    let a = find_farthest(&|point| point.length_squared())?;
    let b = find_farthest(&|point| point.distance_squared(points[a]))?;
    let c = find_farthest(&|point| (point - points[a]).cross(points[b] - points[a]).length_squared())?;
    let base = QuickhullFace::new([a, b, c], points);
    let d = find_farthest(&|point| base.normal.dot(point - points[a]).abs())?;
    let (b, c) = if base.scaled_distance(d, points) > 0.0 { (c, b) } else { (b, c) };
    let mut faces =
        Vec::from([[a, b, c], [b, a, d], [c, b, d], [a, c, d]].map(|indices| QuickhullFace::new(indices, points)));
    assign_outside_points(0..points.len(), &mut faces, points);

    for _ in 4..MAX_HULL_VERTICES {
        // The eye point is the next vertex to add: the farthest one outside any face.
        let find_eye_point = |faces: &[QuickhullFace]| {
            let candidates = faces.iter().map(|face| face.farthest).filter(|eye| eye.0 >= min_eye_distance);
            candidates.max_by(|a, b| a.0.total_cmp(&b.0))
        };
        if find_eye_point(&faces).is_none() {
            // A point that is barely outside its own face may be far outside another.
            let unassigned: Vec<_> = faces.iter_mut().flat_map(|face| face.outside_set.drain(..)).collect();
            faces.iter_mut().for_each(|face| face.farthest.0 = 0.0);
            assign_outside_points(unassigned.into_iter(), &mut faces, points);
        }
        let Some((_, eye)) = find_eye_point(&faces) else { break };
        let visible_faces: Vec<_> = faces.extract_if(.., |face| face.scaled_distance(eye, points) > 0.0).collect();
        let first_new_face = faces.len();
        let horizon = find_horizon_edges(visible_faces.iter().map(|face| face.indices));
        faces.extend(horizon.map(|[start, end]| QuickhullFace::new([start, end, eye], points)));
        let unassigned = visible_faces.into_iter().flat_map(|face| face.outside_set);
        assign_outside_points(unassigned, &mut faces[first_new_face..], points);
    }
    Some(faces)
}

/// Returns the boundary of a set of triangles: the directed edges whose reverse is not in the set.
pub fn find_horizon_edges(triangles: impl Iterator<Item = [usize; 3]>) -> impl Iterator<Item = [usize; 2]> {
    let edges: Vec<_> = triangles.flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]).collect();
    (0..edges.len())
        .filter_map(move |index| (!edges.contains(&[edges[index][1], edges[index][0]])).then_some(edges[index]))
}

/// Adds each of `point_indices` to the outside set of the face that it is farthest outside of, if there is one.
fn assign_outside_points(point_indices: impl Iterator<Item = usize>, faces: &mut [QuickhullFace], points: &[DVec3]) {
    for index in point_indices {
        let visible_faces = faces
            .iter_mut()
            .map(|face| (face.scaled_distance(index, points), face))
            .filter(|candidate| candidate.0 > 0.0);
        let distances = visible_faces.map(|(scaled_distance, face)| (scaled_distance / face.normal.length(), face));
        if let Some((distance, face)) = distances.max_by(|a, b| a.0.total_cmp(&b.0)) {
            face.outside_set.push(index);
            if distance > face.farthest.0 {
                face.farthest = (distance, index);
            }
        }
    }
}

/// Merges coplanar triangles into convex polygons. The largest triangle comes first: its normal is the most accurate.
fn merge_coplanar_triangles(triangles: &[[Vec3; 3]], vertices: &[Vec3], bounding_radius: f32) -> Vec<(Plane, Polygon)> {
    let (mut faces, mut triangles) = (Vec::<(Plane, Polygon)>::new(), triangles.to_vec());
    let area_key = |[a, b, c]: &[Vec3; 3]| (b - a).cross(c - a).length_squared();
    triangles.sort_by(|first, second| area_key(second).total_cmp(&area_key(first)));
    let is_on_plane =
        |plane: &Plane, point: &Vec3| plane.distance_to(*point).abs() < COPLANAR_TOLERANCE * bounding_radius;
    for triangle in triangles {
        let is_new = !faces.iter().any(|(plane, _)| triangle.iter().all(|vertex| is_on_plane(plane, vertex)));
        let Some(plane) = Plane::through(triangle).filter(|_| is_new) else { continue };
        let mut polygon: Vec<_> = vertices.iter().copied().filter(|vertex| is_on_plane(&plane, vertex)).collect();
        let (centroid, tangent) = (triangle.iter().sum::<Vec3>() / 3.0, (triangle[1] - triangle[0]).normalize());
        let polar_angle = |point: &Vec3| {
            libm::atan2f((point - centroid).dot(plane.normal.cross(tangent)), (point - centroid).dot(tangent))
        };
        polygon.sort_by(|first, second| polar_angle(first).total_cmp(&polar_angle(second)));
        // Removes reflex vertices, and then those that add the least area, until two such faces fit one `Polygon`.
        while polygon.len() > 3 {
            let ear_area = |index: usize| {
                let [previous, vertex, next] =
                    [index + polygon.len() - 1, index, index + 1].map(|index| polygon[index % polygon.len()]);
                (vertex - previous).cross(next - vertex).dot(plane.normal)
            };
            match (0..polygon.len()).min_by(|&first, &second| ear_area(first).total_cmp(&ear_area(second))) {
                Some(index) if polygon.len() > MAX_POLYGON_VERTICES / 2 || ear_area(index) <= 0.0 => {
                    _ = polygon.remove(index);
                }
                _ => break,
            }
        }
        faces.push((plane, polygon.into_iter().collect()));
    }
    faces
}
