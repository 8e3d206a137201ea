//! The distance to the solid that a triangle mesh bounds, sampled at integer coordinates. It is Euclidean within a cell
//! of the surface, and a city-block estimate beyond. The interior is found by flood fill.

use std::collections::VecDeque;

use super::triangle::Triangle;
use alberti_core::math::{Vec3, vec3};

/// The margin between the mesh and the border of the grid, in cells.
pub const PADDING: f32 = 2.0;
/// The spacing of the surface samples that distances are measured to, in cells.
const SAMPLE_SPACING: f32 = 0.5;
/// Nodes within this distance of the surface block the flood fill, in cells. An edge of the grid that crosses the
/// surface has a node within half a cell of it, and the remainder covers the spacing of the samples.
const BARRIER_DISTANCE: f32 = 0.65;
/// Holes of an open mesh up to this radius, in cells, do not connect its interior to the exterior.
const MAX_HOLE_RADIUS: f32 = 4.0;

pub struct DistanceField {
    /// The node count along each axis.
    size: [usize; 3],
    /// The index offset between neighbors along each axis.
    strides: [usize; 3],
    /// Zero in the interior.
    distances: Vec<f32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Region {
    Unknown,
    Exterior,
    Interior,
}

impl DistanceField {
    /// Every coordinate of `triangles` must be at least [`PADDING`].
    pub fn new(triangles: &[Triangle], is_closed: bool) -> Self {
        let max = triangles.as_flattened().iter().fold(Vec3::ZERO, |max, &vertex| max.max(vertex));
        let size = (max + PADDING).to_array().map(|extent| extent as usize + 2);
        let distances = vec![f32::MAX; size.iter().product()];
        let mut field = Self { size, strides: [1, size[0], size[0] * size[1]], distances };
        field.measure_near_surface(triangles);
        field.propagate_distances();
        field.clear_interior(if is_closed { BARRIER_DISTANCE } else { MAX_HOLE_RADIUS });
        field
    }

    /// Returns the distance from `point` to the solid, by trilinear interpolation.
    pub fn sample(&self, point: Vec3) -> f32 {
        let (index, fraction) = self.locate_cell(point);
        let lerp = |start: f32, end: f32, t: f32| start + (end - start) * t;
        let along_x = |index: usize| lerp(self.distances[index], self.distances[index + 1], fraction.x);
        let along_y = |index: usize| lerp(along_x(index), along_x(index + self.strides[1]), fraction.y);
        lerp(along_y(index), along_y(index + self.strides[2]), fraction.z)
    }

    /// Whether the node nearest to `point` is in the interior.
    pub fn is_interior(&self, point: Vec3) -> bool {
        let (index, fraction) = self.locate_cell(point);
        let nearest_offset: usize = (0..3).map(|axis| usize::from(fraction[axis] > 0.5) * self.strides[axis]).sum();
        self.distances[index + nearest_offset] == 0.0
    }

    /// Returns the index of the lowest node of the cell nearest to `point`, and the position within that cell.
    fn locate_cell(&self, point: Vec3) -> (usize, Vec3) {
        let [x, y, z] = [0, 1, 2].map(|axis| (point[axis] as u32).min(self.size[axis] as u32 - 2));
        let index = x as usize + y as usize * self.strides[1] + z as usize * self.strides[2];
        (index, (point - vec3(x as f32, y as f32, z as f32)).clamp(Vec3::ZERO, Vec3::ONE))
    }

    /// Sets the distance of the nodes of each cell that the surface passes through.
    fn measure_near_surface(&mut self, triangles: &[Triangle]) {
        for triangle in triangles {
            for_each_sample(triangle, SAMPLE_SPACING, |point| {
                let (index, fraction) = self.locate_cell(point);
                for corner in 0..8 {
                    let [x, y, z] = [corner & 1, corner >> 1 & 1, corner >> 2];
                    let squared = &mut self.distances[index + x + y * self.strides[1] + z * self.strides[2]];
                    *squared = squared.min(fraction.distance_squared(vec3(x as f32, y as f32, z as f32)));
                }
            });
        }
        // A distance of exactly zero marks the interior.
        self.distances.iter_mut().for_each(|distance| *distance = distance.sqrt().max(f32::EPSILON));
    }

    /// City-block distance transform: one forward and one backward pass along each axis.
    fn propagate_distances(&mut self) {
        for (stride, count) in self.strides.into_iter().zip(self.size) {
            for block in self.distances.chunks_mut(stride * count) {
                (stride..block.len()).for_each(|index| block[index] = block[index].min(block[index - stride] + 1.0));
                for index in (stride..block.len()).rev() {
                    block[index - stride] = block[index - stride].min(block[index] + 1.0);
                }
            }
        }
    }

    /// Zeroes the nodes that are enclosed by the surface, apart from holes of up to `hole_radius`.
    fn clear_interior(&mut self, hole_radius: f32) {
        let node_count = self.distances.len();
        let is_border = |index: usize| {
            (0..3).any(|axis| [0, self.size[axis] - 1].contains(&(index / self.strides[axis] % self.size[axis])))
        };
        let mut regions: Vec<_> =
            (0..node_count).map(|index| if is_border(index) { Region::Exterior } else { Region::Unknown }).collect();
        self.grow_regions(&mut regions, hole_radius);
        for (region, &distance) in regions.iter_mut().zip(&self.distances) {
            if *region == Region::Unknown && distance > hole_radius {
                *region = Region::Interior;
            }
        }
        // The exterior and the interior meet in the holes.
        self.grow_regions(&mut regions, BARRIER_DISTANCE);
        for (distance, region) in self.distances.iter_mut().zip(regions) {
            if region != Region::Exterior && *distance > BARRIER_DISTANCE {
                *distance = 0.0;
            }
        }
    }

    /// Extends the known regions, breadth first, to the unknown nodes that are beyond `min_distance` from the surface.
    fn grow_regions(&self, regions: &mut [Region], min_distance: f32) {
        let mut queue: VecDeque<_> = (0..regions.len()).filter(|&index| regions[index] != Region::Unknown).collect();
        while let Some(index) = queue.pop_front() {
            // An offset that wraps around a row leads from a border node to another, whose region is known.
            for neighbor in self.strides.map(|stride| [index + stride, index.wrapping_sub(stride)]).as_flattened() {
                if regions.get(*neighbor) == Some(&Region::Unknown) && self.distances[*neighbor] > min_distance {
                    regions[*neighbor] = regions[index];
                    queue.push_back(*neighbor);
                }
            }
        }
    }
}

/// Calls `visit` with points that cover `triangle`, about `spacing` apart. Rows run parallel to the longest edge, so
/// that a sliver needs few.
pub fn for_each_sample(triangle: &Triangle, spacing: f32, mut visit: impl FnMut(Vec3)) {
    let [a, b, c] = *triangle;
    let lengths = vec3(a.distance(b), b.distance(c), c.distance(a));
    let [start, end, apex] = [0, 1, 2].map(|offset| triangle[(lengths.max_position() + offset) % 3]);
    let height = (end - start).cross(apex - start).length() / lengths.max_element();
    let row_count = (height / spacing) as u32 + 1;
    for row in 0..row_count {
        let t = row as f32 / row_count as f32;
        let (row_start, row_end) = (start.lerp(apex, t), end.lerp(apex, t));
        let step_count = (lengths.max_element() * (1.0 - t) / spacing) as u32 + 1;
        (0..=step_count).for_each(|step| visit(row_start.lerp(row_end, step as f32 / step_count as f32)));
    }
    visit(apex);
}
