//! Vertical projection of a navmesh's polygons and edges onto its uneven walkable surface.

use crate::math::{DAabb, DVec3};
use crate::pathfinding::Ground;

/// Triangulates a convex polygon as a fan around its first vertex.
pub fn triangulate_fan(vertices: &[DVec3]) -> impl Iterator<Item = [DVec3; 3]> {
    (2..vertices.len()).map(|last| [vertices[0], vertices[last - 1], vertices[last]])
}

pub struct SurfaceProjector<'a> {
    pub navmesh: &'a Ground,
    /// The distance between height samples along X and Z, in meters.
    pub sample_spacing: f64,
}

impl SurfaceProjector<'_> {
    /// Moves `point` vertically to the nearest walkable surface, or returns it unchanged if there is none.
    fn project_point(&self, point: DVec3) -> DVec3 {
        let heights = self.navmesh.surface_points_at(point.x, point.z).into_iter().map(|floor| floor.y);
        point.with_y(heights.min_by(|a, b| (a - point.y).abs().total_cmp(&(b - point.y).abs())).unwrap_or(point.y))
    }

    /// Returns a polyline that follows the surface from `start` to `end`. Each sample takes the surface that is
    /// nearest to the previous sample's height.
    pub fn project_segment(&self, [start, end]: [DVec3; 2]) -> Vec<DVec3> {
        let step_count = (start.distance(end) / self.sample_spacing).ceil().max(1.0);
        let mut points = vec![start];
        for step in 1..step_count as usize {
            points.push(self.project_point(start.lerp(end, step as f64 / step_count).with_y(points[step - 1].y)));
        }
        points.push(end);
        points
    }

    /// Recursively splits a convex polygon along grid lines, projects the new vertices, and appends the result to
    /// `triangles`. All polygons use the same grid, so neighbors share their new vertices.
    ///
    /// Each split keeps both sides of a Sutherland-Hodgman clip (Sutherland and Hodgman, "Reentrant Polygon Clipping",
    /// 1974).
    pub fn project_polygon(&self, vertices: &[DVec3], triangles: &mut Vec<[DVec3; 3]>) {
        let bounds = DAabb::from_points(vertices.iter().copied());
        let axes = if bounds.size().x > bounds.size().z { [0, 2] } else { [2, 0] };
        let planes =
            axes.map(|axis| (axis, (bounds.center()[axis] / self.sample_spacing).round() * self.sample_spacing));
        let Some((axis, split)) =
            planes.into_iter().find(|&(axis, split)| bounds.min[axis] < split && split < bounds.max[axis])
        else {
            return triangles.extend(triangulate_fan(vertices));
        };
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        for (&start, &end) in vertices.iter().zip(vertices.iter().cycle().skip(1)) {
            lower.extend((start[axis] <= split).then_some(start));
            upper.extend((start[axis] >= split).then_some(start));
            if start[axis].min(end[axis]) < split && split < start[axis].max(end[axis]) {
                // Follows the surface to the intersection, because the straight edge may pass nearer to another floor.
                let path =
                    self.project_segment([start, start.lerp(end, (split - start[axis]) / (end[axis] - start[axis]))]);
                let mut intersection = self.project_point(path[path.len() - 1].with_y(path[path.len() - 2].y));
                intersection[axis] = split;
                lower.push(intersection);
                upper.push(intersection);
            }
        }
        self.project_polygon(&lower, triangles);
        self.project_polygon(&upper, triangles);
    }
}
