//! Generates MikkTSpace tangents (Mikkelsen, "Simulation of Wrinkled Surfaces Revisited", 2008), which glTF prescribes
//! and with which Blender bakes normal maps.
//!
//! Around each vertex, triangles that share an edge and have the same orientation in UV space form a group. A group's
//! tangent is the sum of its triangles' unit tangents, projected onto the vertex's plane and weighted by their angles
//! there. Vertices are independent, so they run in parallel, several times as fast as the reference algorithm's
//! global passes. The tests compare the two.

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use super::faces::ABSENT;
use crate::memory_guard::check_headroom;
use alberti_asset::{MeshData, MorphTarget, Topology};
use alberti_core::Result;
use alberti_core::math::{Vec2, Vec3, Vec4, vec2};

/// The number of welded vertices in a parallel task.
const TASK_VERTEX_COUNT: usize = 2048;
/// The approximate peak memory per vertex and per index, in bytes.
const BYTES_PER_VERTEX: usize = 128;
const BYTES_PER_INDEX: usize = 48;

/// Sets the tangents of `data` from UV set `uv_set`, and splits each vertex that has several, as on a mirror seam.
///
/// It does nothing unless `data` has triangles, normals and UVs, but no tangents. The renderer derives missing tangents
/// per triangle.
pub fn generate_tangents(data: &mut MeshData, uv_set: usize) -> Result<()> {
    // As in the renderer, the first UV set replaces a missing second one.
    let uvs = if data.uvs[uv_set].is_empty() { &data.uvs[0] } else { &data.uvs[uv_set] };
    if data.topology != Topology::Triangles || data.normals.is_empty() || uvs.is_empty() || !data.tangents.is_empty() {
        return Ok(());
    }
    check_headroom((data.positions.len() * BYTES_PER_VERTEX + data.indices.len() * BYTES_PER_INDEX) as u64)?;
    let mesh = WeldedMesh::new(data, uvs);
    let (starts, offsets) = mesh.list_vertex_uses();
    let tangents: Vec<Vec<_>> = (starts.par_windows(2).with_min_len(TASK_VERTEX_COUNT))
        .fold(Default::default, |(mut fan, mut tangents): (Vec<_>, Vec<_>), range| {
            fan.clear();
            fan.extend(
                offsets[range[0] as usize..range[1] as usize].iter().filter_map(|&offset| mesh.create_wedge(offset)),
            );
            append_fan_tangents(&mut fan, &mut tangents);
            (fan, tangents)
        })
        .map(|(_, tangents)| tangents)
        .collect();
    let split_sources = assign_tangents(data, tangents.iter().flatten());
    append_vertex_copies(data, &split_sources);
    Ok(())
}

/// The attributes that MikkTSpace reads.
#[derive(Clone, Copy)]
struct Vertex {
    position: Vec3,
    /// Of unit length, or zero.
    normal: Vec3,
    /// With V pointing to the top of the image, as the bitangent does.
    uv: Vec2,
}

/// A mesh in which equal vertices are merged.
struct WeldedMesh {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
}

impl WeldedMesh {
    fn new(data: &MeshData, uvs: &[Vec2]) -> Self {
        let (mut vertices, mut welded_indices) = (Vec::new(), vec![ABSENT; data.positions.len()]);
        let mut index_by_bits = HashMap::with_capacity(data.positions.len());
        let weld_vertex = |&index: &u32| {
            let index = index as usize;
            if welded_indices[index] == ABSENT {
                // Adding zero turns -0 into +0, so that equal values have equal bits.
                let position = data.positions[index] + 0.0;
                let normal = data.normals[index].as_dvec3().normalize_or_zero().as_vec3() + 0.0;
                let uv = vec2(uvs[index].x, -uvs[index].y) + 0.0;
                let bits = [position.x, position.y, position.z, normal.x, normal.y, normal.z, uv.x, uv.y];
                welded_indices[index] = *index_by_bits.entry(bits.map(f32::to_bits)).or_insert_with(|| {
                    vertices.push(Vertex { position, normal, uv });
                    vertices.len() as u32 - 1
                });
            }
            welded_indices[index]
        };
        let indices = data.indices.iter().map(weld_vertex).collect();
        Self { vertices, indices }
    }

    /// Returns the offsets in the index buffer, sorted by vertex, and the start of each vertex's range of them.
    fn list_vertex_uses(&self) -> (Vec<u32>, Vec<u32>) {
        let mut starts = vec![0; self.vertices.len() + 1];
        self.indices.iter().for_each(|&index| starts[index as usize] += 1);
        starts.iter_mut().fold(0, |sum, end| {
            *end += sum;
            *end
        });
        let mut offsets = vec![0; self.indices.len()];
        for (offset, &index) in self.indices.iter().enumerate().rev() {
            starts[index as usize] -= 1;
            offsets[starts[index as usize] as usize] = offset as u32;
        }
        (starts, offsets)
    }

    /// Returns the wedge at `offset` in the index buffer, or `None` if its triangle has two coincident vertices.
    fn create_wedge(&self, offset: u32) -> Option<Wedge> {
        let indices = [0, 1, 2].map(|step| self.indices[(offset / 3 * 3 + (offset + step) % 3) as usize]);
        let [a, b, c] = indices.map(|index| &self.vertices[index as usize]);
        if a.position == b.position || b.position == c.position || c.position == a.position {
            return None;
        }
        let (edges, uv_edges) = ([b.position - a.position, c.position - a.position], [b.uv - a.uv, c.uv - a.uv]);
        let (uv_area, tangent) =
            (uv_edges[0].perp_dot(uv_edges[1]), edges[0] * uv_edges[1].y - edges[1] * uv_edges[0].y);
        let handedness =
            if uv_area.abs() > f32::MIN_POSITIVE && tangent != Vec3::ZERO { uv_area.signum() } else { 0.0 };
        let project = |vector: Vec3| vector.reject_from_normalized(a.normal).normalize_or_zero();
        let angle = libm::acosf(project(edges[0]).dot(project(edges[1])).clamp(-1.0, 1.0));
        let [_, next, previous] = indices;
        Some(Wedge { offset, next, previous, parent: 0, tangent: project(tangent) * (angle * handedness), handedness })
    }
}

/// One triangle at one of its vertices, as a node of a union-find forest of groups.
#[derive(Clone, Copy)]
struct Wedge {
    /// Its offset in the index buffer.
    offset: u32,
    /// The triangle's other two vertices.
    next: u32,
    previous: u32,
    parent: usize,
    /// In a root, the weighted sum over its group.
    tangent: Vec3,
    /// 1, or -1 if the UVs are mirrored, or 0 if they have no area, so that it can join any group.
    handedness: f32,
}

fn find_root(fan: &mut [Wedge], mut index: usize) -> usize {
    while fan[index].parent != index {
        fan[index].parent = fan[fan[index].parent].parent;
        index = fan[index].parent;
    }
    index
}

/// Groups the wedges around one vertex, and appends the offset and the tangent of each one that has a tangent.
fn append_fan_tangents(fan: &mut [Wedge], tangents: &mut Vec<(u32, Vec4)>) {
    fan.sort_unstable_by_key(|wedge| (wedge.next, wedge.offset));
    fan.iter_mut().zip(0..).for_each(|(wedge, index)| wedge.parent = index);
    for index in 0..fan.len() {
        let shared_vertex = fan[index].previous;
        let neighbor = fan.partition_point(|wedge| wedge.next < shared_vertex);
        if fan.get(neighbor).is_some_and(|wedge| wedge.next == shared_vertex) {
            let (root, other_root) = (find_root(fan, index), find_root(fan, neighbor));
            let other = fan[other_root];
            if root != other_root && fan[root].handedness * other.handedness >= 0.0 {
                fan[other_root].parent = root;
                fan[root].tangent += other.tangent;
                fan[root].handedness = (fan[root].handedness + other.handedness).clamp(-1.0, 1.0);
            }
        }
    }
    for index in 0..fan.len() {
        let root = fan[find_root(fan, index)];
        tangents
            .extend(root.tangent.try_normalize().map(|tangent| (fan[index].offset, tangent.extend(root.handedness))));
    }
}

/// Stores `tangents`, each of which has an offset in the index buffer. A vertex keeps its first tangent, and each
/// other one gets a new vertex. Returns the source vertex of each new vertex.
fn assign_tangents<'a>(data: &mut MeshData, tangents: impl Iterator<Item = &'a (u32, Vec4)>) -> Vec<u32> {
    // A vertex whose triangles have no area in UV space keeps a zero tangent, and so its normal is not perturbed.
    data.tangents = vec![Vec4::ZERO; data.positions.len()];
    let (mut split_sources, mut split_indices) = (Vec::new(), HashMap::new());
    for &(offset, tangent) in tangents {
        let index = &mut data.indices[offset as usize];
        let first_tangent = &mut data.tangents[*index as usize];
        if *first_tangent == Vec4::ZERO {
            *first_tangent = tangent;
        } else if *first_tangent != tangent {
            *index = *split_indices.entry((*index, tangent.to_array().map(f32::to_bits))).or_insert_with(|| {
                split_sources.push(*index);
                data.tangents.push(tangent);
                data.tangents.len() as u32 - 1
            });
        }
    }
    split_sources
}

/// Appends a copy of each vertex in `sources` to every attribute but the tangents.
fn append_vertex_copies(data: &mut MeshData, sources: &[u32]) {
    fn append_copies<T: Copy>(values: &mut Vec<T>, sources: &[u32]) {
        if !values.is_empty() {
            values.reserve_exact(sources.len());
            sources.iter().for_each(|&source| values.push(values[source as usize]));
        }
    }
    // The patterns are exhaustive, so that a new attribute cannot be missed.
    let MeshData { positions, normals, uvs, colors, influences, morph_targets, tangents: _, topology: _, indices: _ } =
        data;
    append_copies(positions, sources);
    append_copies(normals, sources);
    append_copies(colors, sources);
    uvs.iter_mut().for_each(|set| append_copies(set, sources));
    influences.iter_mut().for_each(|set| append_copies(set, sources));
    for MorphTarget { positions, normals, colors, tangents: _ } in morph_targets {
        append_copies(colors, sources);
        append_copies(positions, sources);
        append_copies(normals, sources);
    }
}

#[cfg(test)]
mod tests {
    use alberti_asset::Shape;
    use alberti_core::rng::Rng;
    use bevy_mikktspace::{Geometry, Ops, TangentSpace};

    use super::*;

    /// A mesh, and the tangent of each offset in its index buffer.
    struct Reference<'a>(&'a MeshData, Vec<Vec4>);

    impl Reference<'_> {
        fn get_index(&self, face: usize, vertex: usize) -> usize {
            self.0.indices[3 * face + vertex] as usize
        }
    }

    impl Ops for Reference<'_> {
        fn sqrt(value: f32) -> f32 {
            value.sqrt()
        }

        fn acos(value: f32) -> f32 {
            libm::acosf(value)
        }
    }

    impl Geometry<Self> for Reference<'_> {
        fn num_faces(&self) -> usize {
            self.0.indices.len() / 3
        }

        fn num_vertices_of_face(&self, _: usize) -> usize {
            3
        }

        fn position(&self, face: usize, vertex: usize) -> [f32; 3] {
            self.0.positions[self.get_index(face, vertex)].into()
        }

        fn normal(&self, face: usize, vertex: usize) -> [f32; 3] {
            self.0.normals[self.get_index(face, vertex)].into()
        }

        fn tex_coord(&self, face: usize, vertex: usize) -> [f32; 2] {
            (self.0.uvs[0][self.get_index(face, vertex)] * vec2(1.0, -1.0)).into()
        }

        fn set_tangent(&mut self, tangent_space: Option<TangentSpace>, face: usize, vertex: usize) {
            self.1[3 * face + vertex] = tangent_space.unwrap().tangent_encoded().into();
        }
    }

    #[test]
    fn tangents_match_reference_on_seams_and_folds() {
        let shapes = [Shape::Sphere { radius: 1.0 }, Shape::Torus { radius: 1.0, tube_radius: 0.4 }];
        for (seed, shape) in (0..6).zip(shapes.iter().cycle()) {
            let (mut data, mut rng) = (MeshData { tangents: Vec::new(), ..shape.mesh_data() }, Rng::new(seed));
            // The greater noise folds many triangles in UV space.
            let noise = 0.01 * seed as f32;
            data.uvs[0].iter_mut().for_each(|uv| *uv += vec2(rng.next_f32(), rng.next_f32()) * noise);
            let mut reference = Reference(&data, vec![Vec4::ZERO; data.indices.len()]);
            bevy_mikktspace::generate_tangents(&mut reference).unwrap();
            let expected_tangents = reference.1;
            generate_tangents(&mut data, 0).unwrap();
            for (&index, expected) in data.indices.iter().zip(expected_tangents) {
                let actual = data.tangents[index as usize];
                assert!(actual.distance(expected) < 2e-3, "seed {seed}: expected {expected}, got {actual}");
            }
        }
    }
}
