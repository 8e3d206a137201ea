//! The polygon soup that the OBJ, STL and PLY loaders produce, and its conversion to a model.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::faces::Faces;
use super::parallel::MIN_TASK_SIZE;
use super::vertices::VertexIndexer;
use super::{back_faces, normals, point_normals, tangents, triangulate};
use crate::defects::{Attribute, Defects};
use crate::errors::wrap_invalid_data;
use crate::limits::{MAX_TRIANGLES, MemoryBudget};
use crate::memory_guard::check_headroom;
use alberti_asset::{Material, Mesh, MeshData, Model, Node, Primitive, Topology};
use alberti_core::math::{Color, DAabb, DVec3, Vec2, Vec3, Vec4, vec4};
use alberti_core::{Error, Result};
use alberti_core::{huge_pages, limits};

/// The maximum magnitude of a coordinate. Beyond it, the distance between two points may overflow an `f32`.
const MAX_COORDINATE: f64 = 1e37;
/// The approximate peak memory per triangle while a mesh is built, in bytes.
const BYTES_PER_TRIANGLE: u64 = 128;
/// The approximate peak memory per position until the vertices are deduplicated, in bytes.
const BYTES_PER_POSITION: u64 = 48;
/// The approximate memory of a mesh with one meshlet, in bytes.
const MIN_MESH_BYTES: usize = 8192;

/// Polygons, lines and points with separately indexed attributes, as stored in a file. All indices are 0-based.
#[derive(Default)]
pub struct PolygonSoup {
    /// Positions in file coordinates. Geometry that uses one that fails [`is_valid_position`] is dropped.
    pub positions: Vec<DVec3>,
    /// One sRGB color per position, or empty. Positions past the end of a non-empty list are white.
    pub colors: Vec<Color>,
    /// Normals of any length. Those that are zero or not finite are regenerated. A point cloud uses them if it has one
    /// per position.
    pub normals: Vec<Vec3>,
    /// Texture coordinates with the origin at the image's bottom left, the convention of these formats.
    pub uvs: Vec<Vec2>,
    /// The geometry. If every group is empty, the model is a point cloud of all positions.
    pub groups: Vec<Group>,
    /// The attribute values that the parser found not to be finite.
    pub defects: Defects,
}

/// Geometry that shares a name and a material. Consecutive groups with the same name become one node.
#[derive(Default)]
pub struct Group {
    pub name: String,
    /// The material, normally derived from [`default_material`]. With `None`, the group uses its vertex or face colors
    /// if it has any, and otherwise the default material.
    pub material: Option<Arc<Material>>,
    pub faces: Faces,
    /// The two position indices of each line segment.
    pub lines: Vec<[u32; 2]>,
    pub points: Vec<u32>,
}

/// The material of geometry that has none: a light gray dielectric. It is double-sided because OBJ, STL and PLY files
/// have no reliable winding order.
pub fn default_material() -> Material {
    Material {
        base_color: vec4(0.6, 0.6, 0.6, 1.0),
        roughness: 0.6,
        metallic: 0.0,
        two_sided: true,
        ..Material::default()
    }
}

/// Whether every coordinate is within ±[`MAX_COORDINATE`], which excludes NaN.
#[inline]
pub fn is_valid_position(position: DVec3) -> bool {
    position.abs().cmple(DVec3::splat(MAX_COORDINATE)).all()
}

/// Quantizes sRGB channels in [0, 1] to an opaque 8-bit color. NaN maps to 255.
#[inline]
pub fn color_from_normalized(channels: [f64; 3]) -> Color {
    let [red, green, blue] = channels.map(|value| if value.is_nan() { u8::MAX } else { (value * 255.0 + 0.5) as u8 });
    Color::rgb(red, green, blue)
}

impl PolygonSoup {
    /// Triangulates the faces, repairs the normals and builds the meshes.
    pub fn build_model(mut self, budget: &MemoryBudget, warnings: &mut Vec<Error>) -> Result<Model> {
        self.groups.retain(|group| group.element_count() > 0);
        if self.groups.is_empty() {
            check_headroom(self.positions.len() as u64 * BYTES_PER_TRIANGLE)?;
            self.groups.push(Group { points: (0..self.positions.len() as u32).collect(), ..Group::default() });
        }
        let element_count = self.groups.iter().map(Group::element_count).sum();
        limits::check_count("triangles, lines and points", element_count, MAX_TRIANGLES)?;
        budget.try_reserve(element_count * BYTES_PER_TRIANGLE)?;
        check_headroom(element_count * BYTES_PER_TRIANGLE + self.positions.len() as u64 * BYTES_PER_POSITION)?;
        if self.defects.contains(Attribute::Position) {
            self.drop_non_finite_geometry();
            self.defects.dropped_count = element_count - self.groups.iter().map(Group::element_count).sum::<u64>();
        }
        self.defects.report(element_count, warnings)?;

        let bounds = self.compute_bounds()?;
        back_faces::separate_back_faces(&mut self);
        let (mut triangles, triangle_ranges) = self.triangulate()?;
        let origin = choose_origin(bounds);
        let Self { positions, colors, mut normals, uvs, groups, .. } = self;
        let positions = rebase_positions(origin, positions);
        check_headroom(triangles.count() as u64 * BYTES_PER_TRIANGLE + positions.len() as u64 * BYTES_PER_POSITION)?;
        normals::repair_normals(&positions, bounds.size().max_element(), &mut normals, &mut triangles);
        let indexer = VertexIndexer::new(positions, colors, normals, uvs);
        let group_meshes = build_mesh_data(indexer, triangles, &triangle_ranges, &groups)?;
        check_headroom(group_meshes.iter().map(|(_, data)| estimate_mesh_memory(data)).sum())?;
        assemble_model(group_meshes, &groups, origin)
    }

    fn drop_non_finite_geometry(&mut self) {
        // An index that is out of range is kept, for `compute_bounds` to reject.
        let is_valid = |index: u32| self.positions.get(index as usize).copied().is_none_or(is_valid_position);
        for group in &mut self.groups {
            group.faces.retain_by_position(is_valid);
            group.lines.retain(|line| line.iter().copied().all(is_valid));
            group.points.retain(|&point| is_valid(point));
        }
    }

    /// Validates every position index, and returns the AABB of the referenced positions.
    fn compute_bounds(&self) -> Result<DAabb> {
        let mut is_referenced = vec![false; self.positions.len()];
        for group in &self.groups {
            for indices in [&group.faces.positions, group.lines.as_flattened(), &group.points] {
                for &index in indices {
                    let out_of_range_error = || {
                        Error::invalid_data(format!(
                            "index {index} is out of range: there are {} vertices",
                            self.positions.len()
                        ))
                    };
                    *is_referenced.get_mut(index as usize).ok_or_else(out_of_range_error)? = true;
                }
            }
        }
        let mut bounds = DAabb::EMPTY;
        for (&position, _) in self.positions.iter().zip(is_referenced).filter(|&(_, is_referenced)| is_referenced) {
            bounds = bounds.union(DAabb { min: position, max: position });
        }
        Ok(bounds)
    }

    /// Triangulates the faces of all groups into one list, so that normals are smooth across material boundaries. Also
    /// returns each group's triangle range.
    fn triangulate(&mut self) -> Result<(Faces, Vec<Range<usize>>)> {
        let (mut triangles, mut triangle_ranges) = (Faces::default(), Vec::new());
        for group in &mut self.groups {
            let start = triangles.triangle_count();
            triangles.append(triangulate::triangulate(std::mem::take(&mut group.faces), &self.positions)?);
            triangle_ranges.push(start..triangles.triangle_count());
        }
        Ok((triangles, triangle_ranges))
    }
}

impl Group {
    /// The number of triangles, lines and points.
    fn element_count(&self) -> u64 {
        (self.faces.triangle_count() + self.lines.len() + self.points.len()) as u64
    }
}

/// Chooses the origin for `f32` positions: zero for a model near it, whose `f32` coordinates then stay exact, and
/// otherwise the center of `bounds`, to preserve precision.
fn choose_origin(bounds: DAabb) -> DVec3 {
    let is_far = !bounds.is_empty() && bounds.center().abs().max_element() > 2.0 * bounds.size().max_element();
    if is_far { bounds.center() } else { DVec3::ZERO }
}

/// Converts `positions` to `f32` offsets from `origin`, and frees the input.
pub(super) fn rebase_positions(origin: DVec3, positions: Vec<DVec3>) -> Vec<Vec3> {
    huge_pages::collect(positions.par_iter().with_min_len(MIN_TASK_SIZE).map(|&position| (position - origin).as_vec3()))
}

/// Builds one mesh for each topology in each group, and returns it with the group's index.
fn build_mesh_data(
    mut indexer: VertexIndexer,
    mut triangles: Faces,
    triangle_ranges: &[Range<usize>],
    groups: &[Group],
) -> Result<Vec<(usize, MeshData)>> {
    let is_point_cloud = triangles.count() == 0;
    let mut group_meshes = Vec::new();
    check_headroom((groups.len() * MIN_MESH_BYTES) as u64)?;
    for (group_index, (group, triangle_range)) in groups.iter().zip(triangle_ranges).enumerate() {
        let mut points = indexer.build_position_mesh(&group.points, Topology::Points, is_point_cloud)?;
        if is_point_cloud {
            point_normals::complete_point_normals(&mut points);
        }
        let meshes = [
            indexer.build_triangle_mesh(&mut triangles, triangle_range.clone())?,
            indexer.build_position_mesh(group.lines.as_flattened(), Topology::Lines, false)?,
            points,
        ];
        group_meshes.extend(meshes.into_iter().filter(|data| !data.indices.is_empty()).map(|data| (group_index, data)));
    }
    Ok(group_meshes)
}

/// Returns the peak memory of [`Mesh::new`] in bytes, if no two primitives of a meshlet share a vertex.
fn estimate_mesh_memory(data: &MeshData) -> u64 {
    /// The meshlet indices and sort keys, per index.
    const BYTES_PER_INDEX: usize = 20;
    let has_normal_v = !data.normals.is_empty() || !data.uvs[0].is_empty();
    let array_count = 1 + usize::from(has_normal_v) + usize::from(!data.colors.is_empty());
    (MIN_MESH_BYTES + data.indices.len() * (BYTES_PER_INDEX + array_count * size_of::<Vec4>())) as u64
}

fn assemble_model(group_meshes: Vec<(usize, MeshData)>, groups: &[Group], origin: DVec3) -> Result<Model> {
    let mut nodes: Vec<Node> = Vec::new();
    for (primitive_index, &(group, _)) in group_meshes.iter().enumerate() {
        let name = &groups[group].name;
        match nodes.last_mut() {
            Some(node) if node.name == *name => node.primitives.end += 1,
            _ => nodes.push(Node {
                name: name.clone(),
                primitives: primitive_index..primitive_index + 1,
                ..Node::default()
            }),
        }
    }
    let (gray_material, white_material) =
        (Arc::new(default_material()), Arc::new(Material { base_color: Vec4::ONE, ..default_material() }));
    let primitives = group_meshes.into_par_iter().map(|(group, mut data)| {
        let material = groups[group].material.as_ref().unwrap_or(if data.colors.is_empty() {
            &gray_material
        } else {
            &white_material
        });
        if material.normal_map.is_some() {
            tangents::generate_tangents(&mut data, 0)?;
        }
        let mesh = Mesh::new(&data).map_err(wrap_invalid_data)?;
        Ok(Primitive { mesh: Arc::new(mesh), material: Arc::clone(material), origin })
    });
    Ok(Model::new(nodes, primitives.collect::<Result<_>>()?))
}
