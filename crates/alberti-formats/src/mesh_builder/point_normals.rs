//! Normal estimation for point clouds, in O(n log n) time.
//!
//! The normal of a point is the direction of least variance of its neighborhood (Hoppe et al., "Surface Reconstruction
//! from Unorganized Points", 1992). The neighborhood is the point's leaf in a median-split k-d tree, weighted by
//! distance, so no nearest-neighbor search is needed. The sign is arbitrary: points are lit from both sides.

use super::parallel::MIN_TASK_SIZE;
use alberti_asset::MeshData;
use alberti_core::math::{Aabb, Mat3, Vec3};

/// The maximum number of points in a leaf. A cloud that fits in one leaf is too sparse to describe a surface.
const MAX_LEAF_SIZE: usize = 40;
/// The squared distance at which a neighbor has a quarter of the full weight, in squared leaf extents.
const KERNEL_RADIUS_SQUARED: f32 = 0.1;
/// The variance added on every axis, as a fraction of the total. It gives collinear points a normal.
const REGULARIZATION: f32 = 1e-4;
/// The number of matrix squarings in the power iteration, which equal 16 multiplications.
const SQUARING_COUNT: usize = 4;

/// A point's position, which is later replaced by its normal, and its vertex index.
type IndexedPoint = (Vec3, u32);

/// Estimates the normals that a point cloud needs for its shape to be visible: those that are zero, or all of them if
/// it has neither normals nor colors. `data` must have finite attributes.
pub fn complete_point_normals(data: &mut MeshData) {
    if data.normals.iter().all(|&normal| normal == Vec3::ZERO) {
        data.normals = Vec::new();
        if !data.colors.is_empty() || data.positions.len() <= MAX_LEAF_SIZE {
            return;
        }
        data.normals = vec![Vec3::ZERO; data.positions.len()];
    } else if !data.normals.contains(&Vec3::ZERO) {
        return;
    }
    let mut points: Vec<IndexedPoint> = data.positions.iter().copied().zip(0..).collect();
    estimate_subtree_normals(&mut points);
    for (estimate, vertex) in points {
        let normal = &mut data.normals[vertex as usize];
        if *normal == Vec3::ZERO {
            *normal = estimate;
        }
    }
}

/// Reorders `points`, and replaces each position with a normal.
fn estimate_subtree_normals(points: &mut [IndexedPoint]) {
    let size = Aabb::from_points(points.iter().map(|point| point.0)).size();
    if points.len() <= MAX_LEAF_SIZE {
        return estimate_leaf_normals(points, size.max_element());
    }
    let (axis, median) = (size.max_position(), points.len() / 2);
    // Ties are broken by index, so the partition does not depend on the selection algorithm.
    points.select_nth_unstable_by(median, |a, b| a.0[axis].total_cmp(&b.0[axis]).then(a.1.cmp(&b.1)));
    let (left, right) = points.split_at_mut(median);
    if median < MIN_TASK_SIZE {
        estimate_subtree_normals(left);
        estimate_subtree_normals(right);
    } else {
        rayon::join(|| estimate_subtree_normals(left), || estimate_subtree_normals(right));
    }
}

/// `extent` is the longest side of the AABB of `points`.
fn estimate_leaf_normals(points: &mut [IndexedPoint], extent: f32) {
    // The order of summation determines the rounding.
    points.sort_unstable_by_key(|point| point.1);
    let mut positions = [Vec3::ZERO; MAX_LEAF_SIZE];
    for (position, point) in positions.iter_mut().zip(&*points) {
        *position = (point.0 - points[0].0) / extent;
    }
    let positions = &positions[..points.len()];
    for (point, &center) in points.iter_mut().zip(positions) {
        point.0 = find_least_variance_axis(compute_covariance(positions, center));
    }
}

/// Returns a multiple of the covariance of `positions`, weighted by their proximity to `center`.
fn compute_covariance(positions: &[Vec3], center: Vec3) -> Mat3 {
    let outer_product = |a: Vec3, b: Vec3| Mat3::from_cols(a * b.x, a * b.y, a * b.z);
    let (mut total_weight, mut first_moment, mut second_moment) = (0.0, Vec3::ZERO, Mat3::ZERO);
    for &position in positions {
        let offset = position - center;
        let falloff = offset.length_squared() + KERNEL_RADIUS_SQUARED;
        let weight = (falloff * falloff).recip();
        total_weight += weight;
        first_moment += offset * weight;
        second_moment += outer_product(offset * weight, offset);
    }
    second_moment - outer_product(first_moment / total_weight, first_moment)
}

/// Returns the eigenvector of the smallest eigenvalue, by power iteration on the inverse, or +Y for coincident points.
fn find_least_variance_axis(covariance: Mat3) -> Vec3 {
    let get_diagonal = |matrix: Mat3| Vec3::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.z);
    let normalize_trace = |matrix: Mat3| matrix * get_diagonal(matrix).element_sum().recip();
    let Mat3 { x_axis, y_axis, z_axis } = normalize_trace(covariance) + Mat3::IDENTITY * REGULARIZATION;
    // The adjugate is a multiple of the inverse.
    let adjugate = Mat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
    let power = (0..SQUARING_COUNT).fold(normalize_trace(adjugate), |power, _| power * power);
    power.col(get_diagonal(power).max_position()).normalize_or(Vec3::Y)
}
