//! Vertex deduplication: converts separately indexed attributes to one index buffer, in which face vertices share a
//! vertex if all their attribute indices are equal.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::faces::{ABSENT, Faces, get_or_absent};
use super::non_finite::interpolate_non_finite;
use super::parallel::MIN_TASK_SIZE;
use crate::memory_guard::{GrowthGuard, MIN_CHECKED_BYTES, check_headroom};
use alberti_asset::{MeshData, Topology};
use alberti_core::math::{Color, Vec2, Vec3, Vec4, linear_from_srgb, vec2, vec4};
use alberti_core::{Result, huge_pages};

/// The memory of a vertex with every attribute, and of the scratch data that repairs them, in bytes.
const BYTES_PER_VERTEX: usize = 64;

/// The identity of a vertex: its position index, normal index, texture coordinate index and face color.
type VertexKey = [u32; 4];

/// The attribute arrays of a polygon soup, from which its meshes are built one at a time.
pub(super) struct VertexIndexer {
    positions: Vec<Vec3>,
    colors: Vec<Color>,
    normals: Vec<Vec3>,
    uvs: Vec<Vec2>,
    /// For each position, the first vertex that uses it in the current mesh. Most positions have no other vertex, and
    /// so need no hash lookup.
    first_vertex_indices: Vec<u32>,
    /// The linear value of each 8-bit sRGB code.
    linear_table: [f32; 256],
    /// Accounts for the meshes that are too small to be checked individually.
    guard: GrowthGuard,
}

impl VertexIndexer {
    pub fn new(positions: Vec<Vec3>, colors: Vec<Color>, normals: Vec<Vec3>, uvs: Vec<Vec2>) -> Self {
        let linear_table = std::array::from_fn(|value| linear_from_srgb(value as f32 / 255.0));
        Self {
            first_vertex_indices: vec![ABSENT; positions.len()],
            positions,
            colors,
            normals,
            uvs,
            linear_table,
            guard: GrowthGuard::default(),
        }
    }

    /// Builds the triangles in `triangle_range`. If those are all of them, it may take their normal indices.
    pub fn build_triangle_mesh(&mut self, triangles: &mut Faces, triangle_range: Range<usize>) -> Result<MeshData> {
        if triangle_range.len() == triangles.count()
            && let Some(keys) = self.try_index_by_normal(triangles)
        {
            return self.build_mesh(keys, std::mem::take(&mut triangles.normals), Topology::Triangles);
        }
        let face_vertices = (3 * triangle_range.start..3 * triangle_range.end).map(|index| {
            let face_vertex = triangles.get_face_vertex(index);
            [face_vertex.position, face_vertex.normal, face_vertex.uv, get_or_absent(&triangles.colors, index / 3)]
        });
        let (keys, indices) = self.deduplicate(face_vertices)?;
        self.build_mesh(keys, indices, Topology::Triangles)
    }

    /// Builds lines or points. With `use_normals`, they have normals if there is one for each position.
    pub fn build_position_mesh(
        &mut self,
        positions: &[u32],
        topology: Topology,
        use_normals: bool,
    ) -> Result<MeshData> {
        let has_normals = use_normals && self.normals.len() == self.positions.len();
        let make_key = |&position: &u32| [position, if has_normals { position } else { ABSENT }, ABSENT, ABSENT];
        let (keys, indices) = self.deduplicate(positions.iter().map(make_key))?;
        self.build_mesh(keys, indices, topology)
    }

    /// Returns one vertex per normal if the normal index alone identifies each vertex. That holds for generated
    /// normals, so large scans skip [`Self::deduplicate`], which is single-threaded.
    fn try_index_by_normal(&self, triangles: &Faces) -> Option<Vec<VertexKey>> {
        let Faces { positions, normals, uvs, colors, .. } = triangles;
        if normals.len() != positions.len() || !uvs.is_empty() || !colors.is_empty() {
            return None;
        }
        // An unreferenced normal gets a referenced position, because other positions may not be finite.
        let mut position_indices = vec![*positions.first()?; self.normals.len()];
        for (&normal, &position) in normals.iter().zip(positions) {
            *position_indices.get_mut(normal as usize)? = position;
        }
        let is_consistent = |(normals, positions): (&[u32], &[u32])| {
            normals.iter().zip(positions).all(|(&normal, &position)| position_indices[normal as usize] == position)
        };
        normals.par_chunks(MIN_TASK_SIZE).zip(positions.par_chunks(MIN_TASK_SIZE)).all(is_consistent).then(|| {
            let vertices = position_indices.par_iter().enumerate().with_min_len(MIN_TASK_SIZE);
            huge_pages::collect(vertices.map(|(normal, &position)| [position, normal as u32, ABSENT, ABSENT]))
        })
    }

    fn build_mesh(&mut self, keys: Vec<VertexKey>, indices: Vec<u32>, topology: Topology) -> Result<MeshData> {
        let byte_count = keys.len() * BYTES_PER_VERTEX;
        check_headroom(byte_count as u64)?;
        self.guard.add_bytes((byte_count + size_of_val(&indices[..])).min(MIN_CHECKED_BYTES as usize))?;
        let has_attribute = |attribute: usize| keys.iter().any(|key| key[attribute] != ABSENT);
        let get_uv = |index: u32| self.uvs.get(index as usize).copied().unwrap_or_default();
        let get_normal = |index: u32| {
            self.normals.get(index as usize).copied().filter(|normal| normal.is_finite()).unwrap_or_default()
        };
        let mut data = MeshData {
            topology,
            positions: gather_attribute(&keys, true, |key| self.positions[key[0] as usize]),
            normals: gather_attribute(&keys, has_attribute(1), |key| get_normal(key[1])),
            uvs: [
                gather_attribute(&keys, has_attribute(2), |key| vec2(get_uv(key[2]).x, 1.0 - get_uv(key[2]).y)),
                Vec::new(),
            ],
            colors: gather_attribute(&keys, !self.colors.is_empty() || has_attribute(3), |key| {
                self.get_linear_color(key)
            }),
            indices,
            ..MeshData::default()
        };
        let primitives = data.indices.chunks_exact(topology.vertices_per_primitive());
        interpolate_non_finite(&mut data.uvs[0], primitives, Vec2::ZERO);
        Ok(data)
    }

    /// Returns the distinct vertices in order of first use, and the vertex index of each face vertex.
    fn deduplicate(
        &mut self,
        face_vertices: impl ExactSizeIterator<Item = VertexKey>,
    ) -> Result<(Vec<VertexKey>, Vec<u32>)> {
        /// The memory of a vertex in `keys` and in `extra_vertices`, in bytes.
        const BYTES_PER_EXTRA_VERTEX: usize = 48;
        let (mut guard, key_capacity) = (GrowthGuard::default(), face_vertices.len().min(self.positions.len() * 5 / 4));
        guard.add_bytes(key_capacity * size_of::<VertexKey>() + face_vertices.len() * size_of::<u32>())?;
        let mut keys: Vec<VertexKey> = huge_pages::with_capacity(key_capacity);
        let mut extra_vertices = HashMap::new();
        let mut indices = huge_pages::with_capacity(face_vertices.len());
        for key in face_vertices {
            let (first_index, next_index) = (&mut self.first_vertex_indices[key[0] as usize], keys.len() as u32);
            let vertex = match keys.get(*first_index as usize) {
                Some(existing_key) if *existing_key == key => *first_index,
                Some(_) => {
                    let vertex = *extra_vertices.entry(key).or_insert(next_index);
                    guard.add_bytes(if vertex == next_index { BYTES_PER_EXTRA_VERTEX } else { 0 })?;
                    vertex
                }
                None => {
                    *first_index = next_index;
                    next_index
                }
            };
            if vertex == next_index {
                keys.push(key);
            }
            indices.push(vertex);
        }
        for key in &keys {
            self.first_vertex_indices[key[0] as usize] = ABSENT;
        }
        Ok((keys, indices))
    }

    fn get_linear_color(&self, &[position, .., face_color]: &VertexKey) -> Vec4 {
        let vertex_color = self.colors.get(position as usize).filter(|_| face_color == ABSENT);
        // The bytes of `ABSENT` are those of white.
        let channels = vertex_color.map_or(face_color.to_le_bytes(), |color| color.0);
        let [red, green, blue, _] = channels.map(|channel| self.linear_table[usize::from(channel)]);
        vec4(red, green, blue, 1.0)
    }
}

/// Maps every vertex to an attribute value, or returns an empty vector unless `is_present`.
fn gather_attribute<T: Send>(
    keys: &[VertexKey],
    is_present: bool,
    value: impl Fn(&VertexKey) -> T + Send + Sync,
) -> Vec<T> {
    if is_present { huge_pages::collect(keys.par_iter().with_min_len(MIN_TASK_SIZE).map(value)) } else { Vec::new() }
}
