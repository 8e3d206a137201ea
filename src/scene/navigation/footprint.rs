//! The horizontal extent of an obstacle.

use crate::archive::Archive;
use crate::math::{DAabb, DVec2, DVec3, dvec2};

/// The convex hull in the XZ plane and the AABB of a set of points in upright space.
#[derive(Clone, Debug, Archive)]
pub(crate) struct Footprint {
    /// At least three vertices.
    pub outline: Vec<DVec2>,
    pub bounds: DAabb,
}

impl Footprint {
    /// Returns `None` if `points` have no horizontal extent.
    pub fn new(points: impl Iterator<Item = DVec3> + Clone) -> Option<Self> {
        let mut outline = compute_horizontal_hull(points.clone());
        match outline[..] {
            [_, _, _, ..] => {}
            // A vertical plane has a line segment as its hull. A third vertex makes it a degenerate polygon.
            [first, second] if first != second => outline.push(first.midpoint(second)),
            _ => return None,
        }
        Some(Self { outline, bounds: DAabb::from_points(points) })
    }
}

/// Computes the convex hull of `vertices` in the XZ plane, with the monotone chain algorithm (A. M. Andrew, "Another
/// Efficient Algorithm for Convex Hulls in Two Dimensions", 1979).
pub(crate) fn compute_horizontal_hull(vertices: impl Iterator<Item = DVec3>) -> Vec<DVec2> {
    // Adding zero maps -0 to +0, which `total_cmp` would order differently.
    let mut points: Vec<_> = vertices.map(|vertex| dvec2(vertex.x, vertex.z) + 0.0).collect();
    points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    let build_chain = |points: &mut dyn Iterator<Item = &DVec2>| {
        let mut chain: Vec<DVec2> = Vec::new();
        for &point in points {
            while matches!(chain[..], [.., a, b] if (b - a).perp_dot(point - a) <= 0.0) {
                chain.pop();
            }
            chain.push(point);
        }
        chain.pop();
        chain
    };
    [build_chain(&mut points.iter()), build_chain(&mut points.iter().rev())].concat()
}
