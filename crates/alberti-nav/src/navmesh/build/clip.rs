//! Axis-aligned rectangles in grid space, and clipping triangles to them (Sutherland and Hodgman, "Reentrant Polygon
//! Clipping", 1974).

use alberti_core::archive::Archive;
use alberti_core::math::{DVec2, DVec3};

use crate::navmesh::geometry::project_point;

#[derive(Clone, Copy, Debug, Archive)]
pub struct Rectangle {
    pub min: DVec2,
    pub max: DVec2,
}

impl Rectangle {
    pub fn from_points(points: impl IntoIterator<Item = DVec2>) -> Self {
        let empty = Self { min: DVec2::MAX, max: DVec2::MIN };
        points.into_iter().fold(empty, |Self { min, max }, point| Self { min: min.min(point), max: max.max(point) })
    }

    pub fn expanded(self, margin: f64) -> Self {
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn corners(self) -> [DVec2; 4] {
        [self.min, self.max.with_y(self.min.y), self.min.with_y(self.max.y), self.max]
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
    }

    /// The separating axis test against a triangle, which may be degenerate.
    #[inline(always)]
    pub fn overlaps_triangle(self, triangle @ [a, b, c]: [DVec2; 3]) -> bool {
        self.overlaps(Self { min: a.min(b).min(c), max: a.max(b).max(c) })
            && (self.overlaps(Self { min: a, max: a }) || self.overlaps_along_edge_normals(triangle))
    }

    fn overlaps_along_edge_normals(self, [a, b, c]: [DVec2; 3]) -> bool {
        let (center, half_size) = (0.5 * (self.min + self.max), 0.5 * (self.max - self.min));
        [[a, b, c], [b, c, a], [c, a, b]].into_iter().all(|[from, to, opposite]| {
            let normal = (to - from).perp();
            let (offset, width, radius) =
                (normal.dot(center - from), normal.dot(opposite - from), normal.abs().dot(half_size));
            offset + radius >= width.min(0.0) && offset - radius <= width.max(0.0)
        })
    }
}

/// The vertices of a convex polygon. Clipping a triangle to a rectangle leaves at most seven.
#[derive(Default)]
struct VertexBuffer([DVec3; 8]);

impl VertexBuffer {
    /// Returns the part of `polygon` in which `sign` times the coordinate `AXIS` is at least `sign` times `offset`.
    #[inline(always)]
    fn clip_to_half_space<'a, const AXIS: usize>(
        &'a mut self,
        polygon: &'a [DVec3],
        sign: f64,
        offset: f64,
    ) -> &'a [DVec3] {
        let is_inside = |vertex: DVec3| sign * vertex[AXIS] >= sign * offset;
        if polygon.iter().copied().all(is_inside) {
            return polygon;
        }
        let (mut from, mut count) = (polygon[polygon.len() - 1], 0);
        let mut push_vertex = |vertex| (self.0[count % 8], count) = (vertex, (count + 1).min(8));
        for &to in polygon {
            if is_inside(from) != is_inside(to) {
                let mut intersection = from + (to - from) * ((offset - from[AXIS]) / (to[AXIS] - from[AXIS]));
                intersection[AXIS] = offset;
                push_vertex(intersection);
            }
            if is_inside(to) {
                push_vertex(to);
            }
            from = to;
        }
        &self.0[..count]
    }
}

/// The buffers for clipping a polygon to an interval of the coordinate `AXIS`.
#[derive(Default)]
pub struct SlabClipper<const AXIS: usize>([VertexBuffer; 2]);

impl<const AXIS: usize> SlabClipper<AXIS> {
    #[inline(always)]
    pub fn clip_polygon<'a>(&'a mut self, polygon: &'a [DVec3], min: f64, max: f64) -> &'a [DVec3] {
        let [first, second] = &mut self.0;
        second.clip_to_half_space::<AXIS>(first.clip_to_half_space::<AXIS>(polygon, 1.0, min), -1.0, max)
    }
}

/// The buffers for clipping a triangle to a rectangle.
#[derive(Default)]
pub struct RectangleClipper {
    pub x: SlabClipper<0>,
    pub z: SlabClipper<2>,
}

impl RectangleClipper {
    pub fn clip_triangle<'a>(&'a mut self, triangle: &'a [DVec3; 3], Rectangle { min, max }: Rectangle) -> &'a [DVec3] {
        self.x.clip_polygon(self.z.clip_polygon(triangle, min.y, max.y), min.x, max.x)
    }
}

/// Returns the minimum and maximum of the coordinate `AXIS`. They are reversed if `polygon` is empty.
#[inline]
pub fn compute_range<const AXIS: usize>(polygon: &[DVec3]) -> [f64; 2] {
    let coordinates = polygon.iter().map(|vertex| vertex[AXIS]);
    // Coordinates are never NaN, and `f64::min` is slower than a comparison.
    coordinates.fold([f64::MAX, f64::MIN], |[min, max], value| {
        [if value < min { value } else { min }, if value > max { value } else { max }]
    })
}

/// The X and Z of each vertex.
#[inline]
pub fn project_triangle(triangle: &[DVec3; 3]) -> [DVec2; 3] {
    [project_point(triangle[0]), project_point(triangle[1]), project_point(triangle[2])]
}
