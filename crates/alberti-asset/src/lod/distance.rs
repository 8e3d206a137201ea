//! The Hausdorff distance between a surface and its simplification, sampled at vertices, edge midpoints and centroids.
//!
//! Cignoni, Rocchini and Scopigno, "Metro: Measuring Error on Simplified Surfaces", 1998. The search for a sample's
//! nearest triangle ends at the first that is within the greatest distance so far: Taha and Hanbury, "An Efficient
//! Algorithm for Calculating the Exact Hausdorff Distance", 2015.

use std::array;

use alberti_core::math::{Aabb, Vec3};

/// A position followed by UVs that are scaled to distances, so that a texture that slides along the surface counts as
/// an error too.
#[derive(Clone, Copy)]
pub struct SurfacePoint(pub [f32; 8]);

impl SurfacePoint {
    fn position(&self) -> Vec3 {
        Vec3::from_slice(&self.0)
    }

    fn add_scaled(self, other: Self, factor: f32) -> Self {
        Self(array::from_fn(|axis| self.0[axis] + other.0[axis] * factor))
    }

    fn subtract(self, other: Self) -> Self {
        self.add_scaled(other, -1.0)
    }

    fn lerp(self, other: Self, fraction: f32) -> Self {
        self.add_scaled(other.subtract(self), fraction)
    }

    fn dot(self, other: Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(first, second)| first * second).sum()
    }

    fn length_squared(self) -> f32 {
        self.dot(self)
    }
}

/// How far a simplified surface is from the original.
pub struct Deviation {
    /// The greatest distance from a sample of either surface to the other.
    pub max_distance: f32,
    /// The vertices of the original surface at or next to the samples that exceed the outlier distance.
    pub outliers: Vec<u32>,
}

/// Compares two triangle lists that index `points`. `simplified` uses a subset of the vertices of `original`.
pub fn measure_deviation(
    points: &[SurfacePoint],
    original: &[u32],
    simplified: &[u32],
    outlier_distance: f32,
) -> Deviation {
    let (mut max_squared, outlier_squared) = (0.0_f32, outlier_distance * outlier_distance);
    // Returns the nearest triangle if `sample` is an outlier.
    let mut measure_sample = |surface: &mut Surface, sample: SurfacePoint| {
        let (distance_squared, triangle) = surface.find_nearest_beyond(sample, max_squared.min(outlier_squared))?;
        max_squared = max_squared.max(distance_squared);
        (distance_squared > outlier_squared).then_some(triangle)
    };
    let (mut is_measured, mut outliers) = (vec![false; points.len()], Vec::new());
    simplified.iter().for_each(|&index| is_measured[index as usize] = true);
    let mut surface = Surface::new(points, simplified);
    for &index in original {
        if !std::mem::replace(&mut is_measured[index as usize], true) {
            outliers.extend(measure_sample(&mut surface, points[index as usize]).map(|_| index));
        }
    }
    let mut surface = Surface::new(points, original);
    for triangle in simplified.as_chunks::<3>().0 {
        let [a, b, c] = triangle.map(|index| points[index as usize]);
        for sample in [a.lerp(b, 0.5), b.lerp(c, 0.5), c.lerp(a, 0.5), a.lerp(b, 0.5).lerp(c, 1.0 / 3.0)] {
            outliers.extend(measure_sample(&mut surface, sample).into_iter().flatten());
        }
    }
    Deviation { max_distance: max_squared.sqrt(), outliers }
}

/// A triangle list that is prepared for distance queries.
struct Surface<'a> {
    points: &'a [SurfacePoint],
    triangles: &'a [[u32; 3]],
    aabbs: Vec<Aabb>,
    /// The triangle that ended the last search. Consecutive samples are close together, so the next one starts there.
    last_index: usize,
}

impl<'a> Surface<'a> {
    fn new(points: &'a [SurfacePoint], indices: &'a [u32]) -> Self {
        let triangles = indices.as_chunks().0;
        let get_aabb = |triangle: &[u32; 3]| Aabb::from_points(triangle.map(|index| points[index as usize].position()));
        Self { points, triangles, aabbs: triangles.iter().map(get_aabb).collect(), last_index: 0 }
    }

    /// Returns the squared distance to the triangle nearest to `sample`, and its vertices, unless that squared distance
    /// is at most `max_squared`.
    fn find_nearest_beyond(&mut self, sample: SurfacePoint, max_squared: f32) -> Option<(f32, [u32; 3])> {
        let (position, count) = (sample.position(), self.triangles.len());
        let get_lower_bound = |index: usize| self.aabbs[index].closest_point(position).distance_squared(position);
        let get_distance = |index: usize| {
            compute_distance_squared(sample, self.triangles[index].map(|vertex| self.points[vertex as usize]))
        };
        // Alternates between the triangles after and before `last_index`.
        let mut search_order = (0..count).map(|step| {
            let index = self.last_index + if step % 2 == 0 { step / 2 } else { count - 1 - step / 2 };
            if index < count { index } else { index - count }
        });
        let is_near = |&index: &usize| get_lower_bound(index) <= max_squared && get_distance(index) <= max_squared;
        if let Some(index) = search_order.find(is_near) {
            self.last_index = index;
            return None;
        }
        let (mut min_squared, mut nearest_index) = (f32::INFINITY, self.last_index);
        for index in 0..count {
            if get_lower_bound(index) < min_squared
                && let distance_squared = get_distance(index)
                && distance_squared < min_squared
            {
                (min_squared, nearest_index) = (distance_squared, index);
            }
        }
        Some((min_squared, self.triangles[nearest_index]))
    }
}

/// Returns the squared distance from `point` to a triangle, which may be degenerate.
fn compute_distance_squared(point: SurfacePoint, [a, b, c]: [SurfacePoint; 3]) -> f32 {
    let (first_edge, second_edge, offset) = (b.subtract(a), c.subtract(a), point.subtract(a));
    // The normal equations of the barycentric coordinates (u, v) of the projection onto the triangle's plane.
    let (uu, uv, vv) = (first_edge.length_squared(), first_edge.dot(second_edge), second_edge.length_squared());
    let (along_u, along_v, determinant) = (offset.dot(first_edge), offset.dot(second_edge), uu * vv - uv * uv);
    let (u, v) = ((vv * along_u - uv * along_v) / determinant, (uu * along_v - uv * along_u) / determinant);
    if u >= 0.0 && v >= 0.0 && u + v <= 1.0 {
        return offset.add_scaled(first_edge, -u).add_scaled(second_edge, -v).length_squared();
    }
    let edge_distances = [(a, b), (b, c), (c, a)].map(|(from, to)| {
        let (edge, offset) = (to.subtract(from), point.subtract(from));
        let fraction = offset.dot(edge) / edge.length_squared().max(f32::MIN_POSITIVE);
        offset.add_scaled(edge, -fraction.clamp(0.0, 1.0)).length_squared()
    });
    edge_distances.into_iter().fold(f32::INFINITY, f32::min)
}
