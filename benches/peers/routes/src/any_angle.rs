//! Any-angle paths on tile maps, compared with `polyanya`.

use std::hint::black_box;
use std::path::Path;

use alberti::math::dvec3;
use alberti::pathfinding::{Ground, Prepare, Search, Tiles};
use glam::vec2;
use polyanya::{Mesh, Polygon, Vertex};
use spade::{ConstrainedDelaunayTriangulation, Point2, Triangulation};

use crate::measure::{Measurement, measure_queries};
use crate::{Result, grid};

pub fn run_comparison(scenario: &Path, max_queries: usize) -> Result<[Measurement; 2]> {
    let (tiles, queries) = grid::load_scenario(scenario, max_queries)?;
    let prepare = || {
        let mut navmesh = Ground::of_tiles(&tiles);
        navmesh.prepare(Prepare::Full);
        (navmesh, Search::default())
    };
    let alberti_result = measure_queries(prepare, &queries, |(navmesh, search), endpoints| {
        let [from, to] = endpoints.map(|[x, y]| dvec3(x.into(), 0.0, y.into()));
        Some(black_box(navmesh.route(from, to, search)).ok()?.cost)
    });
    Ok([alberti_result, measure_queries(|| build_polyanya_mesh(&tiles), &queries, find_path_cost)])
}

fn find_path_cost(mesh: &mut Mesh, endpoints: [[i32; 2]; 2]) -> Option<f64> {
    let [from, to] = endpoints.map(|[x, y]| vec2(x as f32, y as f32));
    // polyanya accumulates its path length in `f32`, so recompute it in `f64`.
    let waypoints = mesh.path(from, to)?.path;
    Some([&from].into_iter().chain(&waypoints).zip(&waypoints).map(|(a, b)| a.as_dvec2().distance(b.as_dvec2())).sum())
}

/// Builds a constrained Delaunay triangulation with one constraint per maximal straight boundary segment.
fn triangulate_obstacles(tiles: &Tiles) -> ConstrainedDelaunayTriangulation<Point2<f64>> {
    let (mut triangulation, [width, height]) =
        (ConstrainedDelaunayTriangulation::new(), tiles.size().map(|side| side as i32));
    for (line_count, length, is_column) in [(height, width, false), (width, height, true)] {
        let get_tile = |offset: i32, line: i32| if is_column { [line, offset] } else { [offset, line] };
        let is_passable = |offset: i32, line: i32| i32::from(tiles.cost(get_tile(offset, line)).is_finite());
        for line in 0..=line_count {
            let (mut start, mut side) = (0, 0);
            for offset in 0..=length {
                let current_side = is_passable(offset, line) - is_passable(offset, line - 1);
                if current_side != side && side != 0 {
                    let [from, to] = [start, offset].map(|offset| Point2::from(get_tile(offset, line).map(f64::from)));
                    triangulation.add_constraint_edge(from, to).expect("tile coordinates are finite");
                }
                (start, side) = if current_side == side { (start, side) } else { (offset, current_side) };
            }
        }
    }
    triangulation
}

fn build_polyanya_mesh(tiles: &Tiles) -> Mesh {
    let triangulation = triangulate_obstacles(tiles);
    let (mut polygon_indices, mut polygons) = (vec![u32::MAX; triangulation.num_all_faces()], Vec::new());
    for face in triangulation.inner_faces() {
        if tiles.cost([face.center().x as i32, face.center().y as i32]).is_finite() {
            polygon_indices[face.index()] = polygons.len() as u32;
            polygons.push(Polygon::new(face.vertices().map(|vertex| vertex.index() as u32).to_vec(), false));
        }
    }
    let vertices = triangulation.vertices().map(|vertex| {
        let mut adjacent_polygons: Vec<_> =
            vertex.out_edges().map(|edge| polygon_indices[edge.face().index()]).collect();
        adjacent_polygons.dedup();
        if adjacent_polygons.len() > 1 && adjacent_polygons.first() == adjacent_polygons.last() {
            adjacent_polygons.pop();
        }
        Vertex::new(vec2(vertex.position().x as f32, vertex.position().y as f32), adjacent_polygons)
    });
    let mut mesh = Mesh::new(vertices.collect(), polygons).expect("the map has a passable tile");
    while mesh.merge_polygons() {}
    mesh.bake();
    mesh
}
