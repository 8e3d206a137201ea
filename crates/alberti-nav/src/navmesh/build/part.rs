//! A part of a level in grid space, with the connectivity of its triangles: smooth patches, and closed shells.

use alberti_core::archive::Archive;
use alberti_core::math::{DAabb, DVec2, DVec3, dvec2, dvec3};
use alberti_core::{Invalid, parallel};

use super::clip::Rectangle;
use super::disjoint_sets::DisjointSets;
use super::input::{CELLS_PER_RADIUS, Level, Walker, Zone};
use super::memory::{OutOfMemory, check_memory};
use crate::index::NULL_INDEX;
use crate::navmesh::geometry::{compute_segment_distance, interpolate_height, project_point};

/// Subtracted from the cosine of the maximum slope, so that a slope of exactly that angle is walkable.
const SLOPE_COSINE_TOLERANCE: f64 = 1e-6;
/// A triangle is vertical if the Y of its unit normal is smaller than this.
const MIN_NORMAL_Y: f64 = 1e-6;
/// Vertices that round to the same multiple of this many cells are welded.
const WELD_CELLS: f64 = 1.0 / 1024.0;
/// The peak memory of welding and of sorting edges, in bytes per triangle.
const ANALYSIS_BYTES_PER_TRIANGLE: usize = 192;
const MIN_MESHES_PER_JOB: usize = 8;
/// Added to both ends of a zone's height range, in meters.
const ZONE_HEIGHT_TOLERANCE: f64 = 1e-3;
/// The point of a cell, from its minimum corner, at which vertical lines are cast. No edge of a model is likely to pass
/// exactly through it.
pub const PROBE_OFFSET: DVec2 = dvec2(0.501_732_050_8, 0.497_763_932_1);

#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum Facing {
    Walkable,
    Steep,
    Vertical,
    Down,
}

/// A convex solid, or a closed mesh of a triangle soup.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Shell {
    /// The index of its first triangle in the part, or [`NULL_INDEX`] for the triangles of open meshes.
    pub id: u32,
    /// The signed volume, which is negative if it faces inward. It is zero for a convex solid, which nothing hollows.
    pub volume: f32,
    pub height_range: [f64; 2],
}

#[derive(Clone, Debug, Archive)]
pub struct Triangle {
    /// In grid space.
    pub vertices: [DVec3; 3],
    pub facing: Facing,
    /// Bit `i` is set if the patch ends at the edge from vertex `i` to the next.
    pub border_edges: u8,
    pub part_key: u64,
    /// Identifies, within the part, a connected set of triangles with the same `facing`.
    pub patch: u32,
    pub shell: Shell,
}

/// The key of a zone's part, and its index there.
pub type ZoneId = (u64, u32);

#[derive(Debug, Archive)]
pub struct GridZone {
    pub id: ZoneId,
    pub outline: Vec<DVec2>,
    pub heights: [f64; 2],
    /// The distance by which it is dilated, in cells.
    pub margin: f64,
    pub bounds: Rectangle,
}

impl GridZone {
    pub fn edges(&self) -> impl Iterator<Item = [DVec2; 2]> {
        self.outline.iter().zip(self.outline.iter().cycle().skip(1)).map(|(&from, &to)| [from, to])
    }

    pub fn contains_height(&self, height: f64) -> bool {
        self.heights[0] <= height && height <= self.heights[1]
    }

    /// The even-odd rule, with a ray along +X.
    pub fn contains_position(&self, point: DVec2) -> bool {
        let crosses_ray = |&[from, to]: &[DVec2; 2]| {
            (from.y <= point.y) != (to.y <= point.y) && ((to - from).perp_dot(point - from) > 0.0) == (from.y < to.y)
        };
        self.bounds.overlaps(Rectangle { min: point, max: point })
            && (self.edges().filter(crosses_ray).count() % 2 == 1
                || (self.margin > 0.0 && self.edges().any(|edge| compute_segment_distance(edge, point) < self.margin)))
    }
}

#[derive(Debug, Archive)]
pub struct Part {
    /// The triangles of each solid, and then those of the triangle soup. Those of each shell are consecutive.
    pub meshes: Vec<Vec<Triangle>>,
    pub zones: Vec<GridZone>,
    /// The world-space bounds of the triangles and the zones.
    pub world_bounds: DAabb,
    /// The grid-space bounds of the walkable triangles.
    pub floor_bounds: Rectangle,
}

impl Part {
    pub fn new(key: u64, level: &Level, walker: &Walker) -> Result<Self, Invalid> {
        level.validate()?;
        let mut triangle_count = 0;
        let inputs = Vec::from_iter(level.solids.iter().chain([&level.triangles]).map(|mesh| {
            triangle_count += mesh.len();
            (mesh, (triangle_count - mesh.len()) as u32)
        }));
        check_memory(triangle_count, size_of::<Triangle>())?;
        let meshes = parallel::map_indices(inputs.len(), MIN_MESHES_PER_JOB, |index| {
            let (mesh, first) = inputs[index];
            analyze_mesh(key, mesh, first, index < level.solids.len(), walker)
        });
        let meshes: Vec<_> = meshes.into_iter().collect::<Result<_, _>>()?;
        let to_grid_zone = |(index, zone): (u32, &Zone)| {
            let outline: Vec<_> = zone.outline.iter().map(|&vertex| walker.grid_from_world(vertex)).collect();
            let margin = if zone.is_solid { CELLS_PER_RADIUS } else { 0.0 };
            let bounds = Rectangle::from_points(outline.iter().copied()).expanded(margin);
            let heights = [zone.heights[0] - ZONE_HEIGHT_TOLERANCE, zone.heights[1] + ZONE_HEIGHT_TOLERANCE];
            GridZone { id: (key, index), outline, heights, margin, bounds }
        };
        let zone_vertices = level.zones.iter().flat_map(|zone| {
            zone.outline.iter().flat_map(|vertex| zone.heights.map(|height| dvec3(vertex.x, height, vertex.y)))
        });
        let floors = meshes.iter().flatten().filter(|triangle| triangle.facing == Facing::Walkable);
        Ok(Self {
            floor_bounds: Rectangle::from_points(floors.flat_map(|triangle| triangle.vertices.map(project_point))),
            meshes,
            zones: (0..).zip(&level.zones).map(to_grid_zone).collect(),
            world_bounds: DAabb::from_points(level.vertices().chain(zone_vertices)),
        })
    }
}

/// One triangle's use of an edge between two welded vertices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct EdgeUse {
    /// In ascending order.
    vertex_ids: [u32; 2],
    triangle: u32,
    edge_index: u8,
    /// 1 if the triangle runs from the first vertex to the second, and otherwise -1.
    direction: i8,
}

/// Returns the sorted edges of the triangles that welding does not collapse.
fn collect_edges(mesh: &[[DVec3; 3]], weld_distance: f64) -> Vec<EdgeUse> {
    let (mut vertex_ids, mut edges) = (foldhash::HashMap::default(), Vec::with_capacity(3 * mesh.len()));
    for (triangle, vertices) in (0..).zip(mesh) {
        let [a, b, c] = vertices.map(|vertex| {
            let next_id = vertex_ids.len() as u32;
            *vertex_ids.entry((vertex / weld_distance).round().to_array().map(|value| value as i64)).or_insert(next_id)
        });
        if a != b && b != c && c != a {
            edges.extend((0..).zip([[a, b], [b, c], [c, a]]).map(|(edge_index, [from, to])| {
                let direction = if from < to { 1 } else { -1 };
                EdgeUse { vertex_ids: [from.min(to), from.max(to)], triangle, edge_index, direction }
            }));
        }
    }
    edges.sort_unstable();
    edges
}

/// Classifies the triangles of `mesh`, of which the first has the index `first` in its part.
fn analyze_mesh(
    part_key: u64,
    mesh: &[[DVec3; 3]],
    first: u32,
    is_convex: bool,
    walker: &Walker,
) -> Result<Vec<Triangle>, OutOfMemory> {
    let (mut triangles, min_walkable_y) = (Vec::new(), libm::cos(walker.slope.into()) - SLOPE_COSINE_TOLERANCE);
    triangles.try_reserve_exact(mesh.len())?;
    if mesh.len() > u16::MAX.into() {
        check_memory(mesh.len(), ANALYSIS_BYTES_PER_TRIANGLE)?;
    }
    triangles.extend(mesh.iter().map(|&[a, b, c]| {
        let facing = match (b - a).cross(c - a).normalize_or_zero().y {
            normal_y if normal_y >= min_walkable_y => Facing::Walkable,
            normal_y if normal_y > MIN_NORMAL_Y => Facing::Steep,
            normal_y if normal_y < -MIN_NORMAL_Y => Facing::Down,
            _ => Facing::Vertical,
        };
        let vertices = [a, b, c].map(|vertex| {
            let position = walker.grid_from_world(project_point(vertex));
            dvec3(position.x, vertex.y, position.y)
        });
        let shell = Shell { id: NULL_INDEX, volume: 0.0, height_range: [f64::MAX, f64::MIN] };
        Triangle { vertices, facing, border_edges: 0b111, part_key, patch: 0, shell }
    }));
    let edges = collect_edges(mesh, WELD_CELLS * walker.cell_size());
    let mut patches = DisjointSets::new(mesh.len());
    for uses in edges.chunk_by(|a, b| a.vertex_ids == b.vertex_ids) {
        // Two triangles that face the same way continue each other, whatever else shares their edge.
        for facing in [Facing::Walkable, Facing::Steep, Facing::Down] {
            let mut matching = uses.iter().filter(|edge| triangles[edge.triangle as usize].facing == facing);
            if let (Some(a), Some(b), None) = (matching.next(), matching.next(), matching.next())
                && a.direction != b.direction
            {
                patches.merge_sets(a.triangle, b.triangle);
                [a, b]
                    .iter()
                    .for_each(|edge| triangles[edge.triangle as usize].border_edges &= !(1 << edge.edge_index));
            }
        }
    }
    let roots = if is_convex { vec![0; mesh.len()] } else { find_closed_meshes(&edges, mesh.len()) };
    // Each shell accumulates in its first triangle.
    for (index, (&root, vertices)) in roots.iter().zip(mesh).enumerate() {
        triangles[index].patch = first + patches.find_root(index as u32);
        if let Some(Triangle { shell, .. }) = triangles.get_mut(root as usize) {
            let [a, b, c] = vertices.map(|vertex| vertex - mesh[root as usize][0]);
            let ([min_y, max_y], heights) = (shell.height_range, DVec3::from(vertices.map(|vertex| vertex.y)));
            shell.id = first + root;
            shell.volume += if is_convex { 0.0 } else { (a.dot(b.cross(c)) / 6.0) as f32 };
            shell.height_range = [min_y.min(heights.min_element()), max_y.max(heights.max_element())];
        }
    }
    for (index, &root) in roots.iter().enumerate().filter(|&(_, &root)| root != NULL_INDEX) {
        let shell = triangles[root as usize].shell;
        triangles[index].shell =
            if is_convex || shell.volume != 0.0 { shell } else { Shell { id: NULL_INDEX, ..shell } };
    }
    triangles.sort_by_key(|triangle| triangle.shell.id);
    Ok(triangles)
}

/// For each triangle, returns the first triangle of the closed mesh that it belongs to, or [`NULL_INDEX`].
///
/// A mesh is closed if it uses each edge equally often in both directions. The first pass connects triangles across
/// manifold edges only, which separates a solid from the floor that it is welded to. The second connects the rest
/// across all balanced edges, which joins solids that share faces.
fn find_closed_meshes(edges: &[EdgeUse], triangle_count: usize) -> Vec<u32> {
    let (mut sets, mut roots) = (DisjointSets::new(triangle_count), vec![NULL_INDEX; triangle_count]);
    let is_balanced = |uses: &[(u32, i8)]| uses.iter().map(|&(_, direction)| i32::from(direction)).sum::<i32>() == 0;
    let mut uses = Vec::new();
    for max_use_count in [2, usize::MAX] {
        let groups = || edges.chunk_by(|a, b| a.vertex_ids == b.vertex_ids);
        for group in groups() {
            let remaining = group.iter().filter(|edge| roots[edge.triangle as usize] == NULL_INDEX);
            uses.clear();
            uses.extend(remaining.map(|edge| (edge.triangle, edge.direction)));
            if uses.len() <= max_use_count && is_balanced(&uses) {
                uses.array_windows().for_each(|[a, b]| sets.merge_sets(a.0, b.0));
            }
        }
        let mut is_open = vec![false; triangle_count];
        for group in groups() {
            uses.clear();
            uses.extend(group.iter().map(|edge| (sets.find_root(edge.triangle), edge.direction)));
            uses.sort_unstable();
            uses.chunk_by(|a, b| a.0 == b.0).for_each(|uses| is_open[uses[0].0 as usize] |= !is_balanced(uses));
        }
        for edge in edges {
            let root = sets.find_root(edge.triangle);
            roots[edge.triangle as usize] = if is_open[root as usize] { NULL_INDEX } else { root };
        }
    }
    roots
}

/// Finds which points of a vertical line are inside solids.
#[derive(Default)]
pub struct SolidTest {
    /// The height of each intersection with one shell, and the change of the winding number there.
    crossings: Vec<(f64, i32)>,
    /// For each point, the signed volume of the smallest shell around it.
    volumes: Vec<f32>,
}

impl SolidTest {
    /// Returns whether each of the ascending `heights` at `position` is in a solid: whether the smallest shell around
    /// it faces outward. `triangles` must include all that the line intersects, with those of each shell consecutive.
    pub fn classify_points<'a>(
        &mut self,
        triangles: impl Iterator<Item = &'a Triangle>,
        position: DVec2,
        heights: &[f64],
    ) -> impl Iterator<Item = bool> {
        let find_range = |[min, max]: [f64; 2]| {
            heights.partition_point(|&height| height < min)..heights.partition_point(|&height| height < max)
        };
        self.volumes.clear();
        self.volumes.resize(heights.len(), f32::NEG_INFINITY);
        let is_relevant = |&&Triangle { shell, facing, .. }: &&Triangle| {
            shell.id != NULL_INDEX && facing != Facing::Vertical && !find_range(shell.height_range).is_empty()
        };
        let mut triangles = triangles.filter(is_relevant).peekable();
        while let Some(&&Triangle { part_key, shell, .. }) = triangles.peek() {
            self.crossings.clear();
            while let Some(triangle) = triangles.next_if(|next| (next.part_key, next.shell.id) == (part_key, shell.id))
            {
                let change = if triangle.facing == Facing::Down { 1 } else { -1 };
                self.crossings.extend(interpolate_height(&triangle.vertices, position).map(|height| (height, change)));
            }
            self.crossings.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let mut winding_number = 0;
            for &[(min, change), (max, _)] in self.crossings.array_windows() {
                winding_number += change;
                if shell.volume == 0.0 || winding_number as f32 * shell.volume > 0.0 {
                    let volumes = self.volumes[find_range([min, max])].iter_mut();
                    volumes
                        .filter(|volume| shell.volume.abs() < volume.abs())
                        .for_each(|volume| *volume = shell.volume);
                }
            }
        }
        self.volumes.iter().map(|&volume| volume >= 0.0)
    }
}
