//! Filling each region's contours with a constrained Delaunay triangulation (Chew, "Constrained Delaunay
//! Triangulations", 1989), which the `spade` crate computes.

use alberti_core::math::DVec2;
use alberti_core::parallel;
use spade::{ConstrainedDelaunayTriangulation, HasPosition, Point2, Triangulation};

use super::memory::{OutOfMemory, check_memory};
use super::simplify::{Detail, simplify_contour};
use super::stitch::{Contour, Regions};
use super::tile::quantize_position;
use crate::index::NULL_INDEX;
use crate::navmesh::poly_mesh::PolyMeshBuilder;

/// The approximate spacing of vertices along a zone boundary, in cells. Paths cross the boundary at these vertices.
const BOUNDARY_VERTEX_SPACING: f64 = 4.0;
/// The maximum number of parts per boundary edge.
const MAX_EDGE_SUBDIVISIONS: u32 = 128;
/// The peak memory in bytes per polyline vertex: the triangulation, and the half-edges, BVH and visibility nodes that
/// are built from it.
const BYTES_PER_VERTEX: usize = 1024;
const MIN_CONTOURS_PER_JOB: usize = 16;

#[derive(Clone, Copy)]
struct ContourVertex {
    /// In mesh space.
    position: DVec2,
    /// The same in every region that shares the vertex.
    id: u32,
}

impl HasPosition for ContourVertex {
    type Scalar = f64;

    fn position(&self) -> Point2<f64> {
        Point2::new(self.position.x, self.position.y)
    }
}

/// Triangulates every region. Also returns the regions whose contours intersect even unsimplified, which it omits.
pub fn triangulate_regions(regions: &Regions) -> Result<(PolyMeshBuilder, Vec<usize>), OutOfMemory> {
    let Regions { contours, areas, .. } = regions;
    let adjacent_regions = |contour: &Contour| {
        contour.regions.into_iter().filter(|&region| region != NULL_INDEX).map(|region| region as usize)
    };
    let mut region_contours = vec![Vec::new(); areas.len()];
    for (index, contour) in contours.iter().enumerate() {
        adjacent_regions(contour).for_each(|region| region_contours[region].push(index));
    }
    let create_polyline = |contour: &Contour, detail: Detail| {
        let positions = simplify_contour(contour, detail);
        match areas.get(contour.regions[1] as usize) {
            Some(&area) if area != areas[contour.regions[0] as usize] => subdivide_edges(&positions),
            _ => positions,
        }
    };
    let mut next_vertex_id = regions.junction_count;
    let mut assign_ids = |contour: &Contour, positions: Vec<DVec2>| {
        let mut vertices: Vec<_> =
            positions.into_iter().zip(next_vertex_id..).map(|(position, id)| ContourVertex { position, id }).collect();
        next_vertex_id += vertices.len() as u32;
        let ([first_id, last_id], last) = (contour.junctions.unwrap_or([vertices[0].id; 2]), vertices.len() - 1);
        (vertices[0].id, vertices[last].id) = (first_id, last_id);
        vertices
    };
    let simplified = parallel::map_indices(contours.len(), MIN_CONTOURS_PER_JOB, |index| {
        create_polyline(&contours[index], Detail::Coarse)
    });
    let mut polylines: Vec<_> =
        contours.iter().zip(simplified).map(|(contour, positions)| assign_ids(contour, positions)).collect();
    let mut details = vec![Detail::Coarse; contours.len()];
    let (mut region_triangles, mut pending_regions) = (vec![None; areas.len()], Vec::from_iter(0..areas.len()));
    while !pending_regions.is_empty() {
        check_memory(polylines.iter().map(Vec::len).sum(), BYTES_PER_VERTEX)?;
        let results = parallel::map_indices(pending_regions.len(), 1, |job| {
            let region = pending_regions[job];
            let boundaries: Vec<_> = region_contours[region]
                .iter()
                .map(|&index| (&polylines[index][..], contours[index].regions[0] as usize == region))
                .collect();
            (region, triangulate_interior(&boundaries))
        });
        pending_regions.clear();
        // Simplified contours may intersect. Those that do get more detail.
        let mut contours_to_refine = Vec::new();
        for (region, result) in results {
            if let Err(boundaries) = &result {
                let mut indices: Vec<_> = boundaries.iter().map(|&index| region_contours[region][index]).collect();
                indices.retain(|&index| details[index] != Detail::Raw);
                contours_to_refine.extend(if indices.is_empty() { &region_contours[region] } else { &indices });
            }
            region_triangles[region] = result.ok();
        }
        contours_to_refine.sort_unstable();
        contours_to_refine.dedup();
        contours_to_refine.retain(|&index: &usize| details[index] != Detail::Raw);
        for index in contours_to_refine {
            details[index] = if details[index] == Detail::Coarse { Detail::Fine } else { Detail::Raw };
            polylines[index] = assign_ids(&contours[index], create_polyline(&contours[index], details[index]));
            pending_regions.extend(adjacent_regions(&contours[index]));
        }
        pending_regions.sort_unstable();
        pending_regions.dedup();
    }
    let mut builder = PolyMeshBuilder::default();
    for ((region, triangles), &area) in (0..).zip(&region_triangles).zip(areas) {
        triangles.iter().flatten().for_each(|vertices| {
            builder.add_polygon(vertices.iter().map(|vertex| (vertex.id, vertex.position.as_vec2())), area, region)
        });
    }
    Ok((builder, (0..areas.len()).filter(|&region| region_triangles[region].is_none()).collect()))
}

/// Splits each edge into parts of about [`BOUNDARY_VERTEX_SPACING`].
fn subdivide_edges(positions: &[DVec2]) -> Vec<DVec2> {
    let mut subdivided = vec![positions[0]];
    for &[from, to] in positions.array_windows() {
        let count =
            ((from.distance(to) / BOUNDARY_VERTEX_SPACING) as u32).next_power_of_two().min(MAX_EDGE_SUBDIVISIONS);
        subdivided
            .extend((1..=count).map(|index| quantize_position(from.lerp(to, f64::from(index) / f64::from(count)))));
    }
    subdivided
}

/// Triangulates the area enclosed by `boundaries`. Each is a polyline and whether the interior is on its left.
///
/// It fails if they do not enclose a consistent interior. The error has the indices of the boundaries that caused the
/// failure, as far as they are known.
fn triangulate_interior(boundaries: &[(&[ContourVertex], bool)]) -> Result<Vec<[ContourVertex; 3]>, Vec<usize>> {
    let mut cdt = ConstrainedDelaunayTriangulation::<ContourVertex>::new();
    // Every boundary edge, directed so that the interior is on its left.
    let mut edges = Vec::new();
    for (boundary, &(vertices, is_interior_left)) in boundaries.iter().enumerate() {
        let handles: Vec<_> =
            vertices.iter().map(|&vertex| cdt.insert(vertex).map_err(|_| vec![boundary])).collect::<Result<_, _>>()?;
        let pairs = handles.array_windows();
        edges.extend(pairs.map(|&[from, to]| (boundary, if is_interior_left { [from, to] } else { [to, from] })));
    }
    let mut invalid_boundaries = Vec::new();
    let mut edge_boundaries = foldhash::HashMap::default();
    for &(boundary, [from, to]) in &edges {
        if from != to && !cdt.exists_constraint(from, to) && cdt.try_add_constraint(from, to).len() == 1 {
            edge_boundaries.insert([from.min(to), from.max(to)], boundary);
            continue;
        }
        invalid_boundaries.push(boundary);
        if from != to {
            let crossed = cdt.get_conflicting_edges_between_vertices(from, to).map(|edge| [edge.from(), edge.to()]);
            let keys = crossed.map(|[from, to]| [from.fix().min(to.fix()), from.fix().max(to.fix())]);
            invalid_boundaries.extend(keys.filter_map(|key| edge_boundaries.get(&key)));
        }
    }
    if !invalid_boundaries.is_empty() {
        return Err(invalid_boundaries);
    }
    // Flood fill from the left side of each constraint, without crossing any constraint.
    let (mut is_inside, mut stack, mut triangles) = (vec![false; cdt.num_all_faces()], Vec::new(), Vec::new());
    let constraints: Vec<_> = (edges.iter())
        .map(|&(boundary, [from, to])| cdt.get_edge_from_neighbors(from, to).ok_or_else(|| vec![boundary]))
        .collect::<Result<_, _>>()?;
    stack.extend(constraints.iter().map(|edge| edge.face()));
    while let Some(face) = stack.pop() {
        let face = face.as_inner().ok_or_else(Vec::new)?;
        if !std::mem::replace(&mut is_inside[face.fix().index()], true) {
            triangles.push(face.vertices().map(|vertex| *vertex.data()));
            stack.extend(
                face.adjacent_edges().iter().filter(|edge| !edge.is_constraint_edge()).map(|edge| edge.rev().face()),
            );
        }
    }
    if constraints.iter().any(|edge| is_inside[edge.rev().face().fix().index()]) {
        Err(Vec::new())
    } else {
        Ok(triangles)
    }
}
