//! A part of a decomposition: the solid within a convex region, and its hull.

use super::distance_field::{DistanceField, for_each_sample};
use super::triangle::{Triangle, collect_unique_vertices, compute_area_vector};
use crate::shape::convex_hull::ConvexHull;
use alberti_core::math::{Aabb, Plane, Vec3};

/// The concavity up to which a part counts as convex, in cells. The distance field resolves no less.
pub const MAX_CONCAVITY: f32 = 1.0;

/// The simplification error of a hull, in cells. Fewer vertices make the support function faster.
const HULL_TOLERANCE: f32 = 0.08;
/// The inscribed radius that thinner hulls are extruded to, in cells. The thinnest part of a compound sets its
/// speculative margin, and the speed at which it needs continuous collision detection.
const MIN_INNER_RADIUS: f32 = 0.25;
/// An inscribed radius within this many cells of [`MIN_INNER_RADIUS`] needs no further extrusion.
const INNER_RADIUS_TOLERANCE: f32 = 0.05;
/// The spacing of the points at which concavity is measured, in cells.
const CONCAVITY_SPACING: f32 = 1.0;
/// The distance outside a split plane, in cells, within which a corner still belongs to the region.
const CORNER_TOLERANCE: f32 = 1e-2;
/// Three planes have no reliable intersection if the determinant of their normals is below this.
const MIN_CORNER_DETERMINANT: f32 = 1e-3;

pub struct Part {
    /// The surface of the mesh, clipped to the region.
    pub triangles: Vec<Triangle>,
    /// The region is behind all of these.
    planes: Vec<Plane>,
    pub hull: PartHull,
    /// The largest distance from the surface of `hull` to the solid, in cells.
    pub concavity: f32,
}

pub struct PartHull {
    pub vertices: Vec<Vec3>,
    triangles: Vec<Triangle>,
    center: Vec3,
    bounds: Aabb,
}

impl Part {
    /// Returns `None` if no triangle has an area.
    pub fn new(triangles: Vec<Triangle>, planes: Vec<Plane>, field: &DistanceField) -> Option<Self> {
        let area_vectors = triangles.iter().map(compute_area_vector);
        let normal = area_vectors.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?.try_normalize()?;
        let mut points = collect_unique_vertices(&triangles);
        // Where split planes meet inside the solid, the part has a vertex that is on no triangle.
        points.extend(find_corners(&planes).into_iter().filter(|&corner| field.is_interior(corner)));
        let hull = PartHull::with_min_thickness(points, normal)?;
        Some(Self { concavity: hull.compute_concavity(field), triangles, planes, hull })
    }

    /// Returns the parts on both sides of `plane`, or `None` if either is empty.
    pub fn split(&self, plane: Plane, field: &DistanceField) -> Option<[Self; 2]> {
        let build_half = |plane: Plane| {
            Self::new(clip_triangles(&self.triangles, plane), [&self.planes[..], &[plane]].concat(), field)
        };
        Some([build_half(plane)?, build_half(Plane { normal: -plane.normal, offset: -plane.offset })?])
    }
}

impl PartHull {
    fn new(hull: &ConvexHull, center: Vec3) -> Self {
        let vertices: Vec<_> = hull.vertices.iter().map(|&vertex| vertex + center).collect();
        let triangles = hull.triangles.iter().map(|triangle| triangle.map(|vertex| vertex + center)).collect();
        Self { bounds: Aabb::from_points(vertices.iter().copied()), vertices, triangles, center }
    }

    /// Builds the hull of `points`, extruded both ways along each direction in which it is too thin. `normal` is the
    /// direction to use if the points are coplanar.
    fn with_min_thickness(mut points: Vec<Vec3>, normal: Vec3) -> Option<Self> {
        let (tangent, bitangent) = normal.any_orthonormal_pair();
        let mut fallback_directions = [normal, tangent, bitangent].into_iter();
        loop {
            let hull = ConvexHull::from_points_simplified(&points, HULL_TOLERANCE).ok();
            let fallback_direction = fallback_directions.next();
            let offset = match hull {
                Some((hull, center)) => {
                    let deficit = MIN_INNER_RADIUS - hull.radii[0];
                    if deficit < INNER_RADIUS_TOLERANCE || fallback_direction.is_none() {
                        return Some(Self::new(&hull, center));
                    }
                    hull.faces.iter().min_by(|a, b| a.0.offset.total_cmp(&b.0.offset))?.0.normal * deficit
                }
                None => fallback_direction? * MIN_INNER_RADIUS,
            };
            points = points.iter().flat_map(|&point| [point - offset, point + offset]).collect();
        }
    }

    fn compute_concavity(&self, field: &DistanceField) -> f32 {
        let mut concavity = 0.0_f32;
        for triangle in &self.triangles {
            for_each_sample(triangle, CONCAVITY_SPACING, |point| concavity = concavity.max(field.sample(point)));
        }
        concavity
    }

    /// Returns the hull of `self` and `other`, if they are adjacent and it is within [`MAX_CONCAVITY`] of the solid.
    pub fn merge(&self, other: &Self, field: &DistanceField) -> Option<Self> {
        let gap = (self.bounds.min - other.bounds.max).max(other.bounds.min - self.bounds.max).max_element();
        let is_far_from_solid = |&vertex: &Vec3| field.sample(vertex.midpoint(other.center)) > MAX_CONCAVITY;
        if gap > MAX_CONCAVITY || self.vertices.iter().any(is_far_from_solid) {
            return None;
        }
        let points = [&self.vertices[..], &other.vertices].concat();
        let (hull, center) = ConvexHull::from_points_simplified(&points, HULL_TOLERANCE).ok()?;
        Some(Self::new(&hull, center)).filter(|union| union.compute_concavity(field) <= MAX_CONCAVITY)
    }
}

/// Returns the vertices of the convex region behind `planes`.
fn find_corners(planes: &[Plane]) -> Vec<Vec3> {
    let mut corners = Vec::new();
    for (first, a) in planes.iter().enumerate() {
        for (second, b) in planes[..first].iter().enumerate() {
            for c in &planes[..second] {
                let determinant = a.normal.dot(b.normal.cross(c.normal));
                let corner = (b.normal.cross(c.normal) * a.offset
                    + c.normal.cross(a.normal) * b.offset
                    + a.normal.cross(b.normal) * c.offset)
                    / determinant;
                if determinant.abs() > MIN_CORNER_DETERMINANT
                    && planes.iter().all(|plane| plane.distance_to(corner) < CORNER_TOLERANCE)
                {
                    corners.push(corner);
                }
            }
        }
    }
    corners
}

/// Returns the portions of `triangles` that are behind `plane`.
fn clip_triangles(triangles: &[Triangle], plane: Plane) -> Vec<Triangle> {
    let mut clipped = Vec::new();
    for triangle in triangles {
        let heights = triangle.map(|vertex| plane.distance_to(vertex));
        let intersect = |inside: usize, outside: usize| {
            triangle[inside].lerp(triangle[outside], heights[inside] / (heights[inside] - heights[outside]))
        };
        let Some(a) = (0..3).find(|&index| heights[index] < 0.0 && heights[(index + 2) % 3] >= 0.0) else {
            clipped.extend((heights[0] < 0.0).then_some(*triangle));
            continue;
        };
        let (b, c) = ((a + 1) % 3, (a + 2) % 3);
        if heights[b] < 0.0 {
            let crossing = intersect(b, c);
            clipped.extend([[triangle[a], triangle[b], crossing], [triangle[a], crossing, intersect(a, c)]]);
        } else {
            clipped.push([triangle[a], intersect(a, b), intersect(a, c)]);
        }
    }
    clipped
}
