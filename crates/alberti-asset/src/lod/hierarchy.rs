//! The rounds of grouping and simplification that build a hierarchy.

use alberti_core::math::{Aabb, Vec3};
use alberti_core::simd::LANES;
use meshoptimizer_rs::{Limits, Positions, VertexFlags, Workspace, partition_clusters};
use rayon::prelude::*;

use super::simplify::simplify_group;
use super::weld::{WeldedVertex, weld_vertices};
use super::{Cluster, LodBounds, LodHierarchy};
use crate::mesh::Meshlet;
use crate::{Float4, MAX_MESHLET_TRIANGLES, MAX_MESHLET_VERTICES, Mesh, MeshData};

/// The target meshlet count of a group. A larger group has a smaller fraction of locked vertices, but its level of
/// detail is selected for a larger region.
const MESHLETS_PER_GROUP: usize = 16;
/// A round that removes less than this fraction of the triangles is the last, which keeps the total time linear.
const MIN_ROUND_REDUCTION: f32 = 0.1;

/// Returns `None` if no part of `mesh` can be simplified.
pub fn build_hierarchy(mesh: &Mesh) -> Option<LodHierarchy> {
    let welded = weld_vertices(mesh);
    let mut coarsest: Vec<_> = (0..mesh.meshlets.len()).map(|index| read_cluster(mesh, &welded, index)).collect();
    let mut replaced = Vec::new();
    while coarsest.len() > 1
        && let Some(assignments) = assign_groups(mesh, &welded, &coarsest)
    {
        let (triangle_count, flags) = (count_triangles(&coarsest), flag_vertices(&welded, &coarsest, &assignments));
        let mut groups: Vec<Vec<Cluster>> = Vec::new();
        for (cluster, group_index) in coarsest.drain(..).zip(assignments) {
            groups.resize_with(groups.len().max(group_index as usize + 1), Vec::new);
            groups[group_index as usize].push(cluster);
        }
        let results: Vec<_> = groups.par_iter().map(|group| simplify_group(mesh, &flags, group)).collect();
        for (mut group, result) in groups.into_iter().zip(results) {
            if let Some((bounds, simplified)) = result {
                group.iter_mut().for_each(|cluster| cluster.lod.coarser = bounds);
                replaced.extend(std::mem::replace(&mut group, simplified));
            }
            coarsest.extend(group);
        }
        if count_triangles(&coarsest) as f32 > (1.0 - MIN_ROUND_REDUCTION) * triangle_count as f32 {
            break;
        }
    }
    if replaced.is_empty() {
        return None;
    }
    let mut clusters = replaced;
    clusters.append(&mut coarsest);
    clusters.sort_by(|first, second| second.lod.coarser.error.total_cmp(&first.lod.coarser.error));
    let meshlets = clusters.iter().map(|cluster| cluster.lod).collect();
    Some(LodHierarchy { mesh: write_mesh(mesh, &clusters), meshlets })
}

fn count_triangles(clusters: &[Cluster]) -> usize {
    clusters.iter().map(|cluster| cluster.triangles.len()).sum()
}

/// Converts the meshlet at `meshlet_index` of the full mesh.
fn read_cluster(mesh: &Mesh, welded: &[WeldedVertex], meshlet_index: usize) -> Cluster {
    let positions = mesh.meshlet_attribute(&mesh.position_u, meshlet_index);
    let vertices = &welded[meshlet_index * MAX_MESHLET_VERTICES..][..positions.len()];
    let triangle_count = usize::from(mesh.meshlets[meshlet_index].triangle_count);
    Cluster::new(
        vertices.iter().map(|vertex| vertex.vertex_index).collect(),
        mesh.triangles[meshlet_index * MAX_MESHLET_TRIANGLES..][..triangle_count].to_vec(),
        LodBounds { error: 0.0, aabb: Aabb::from_points(positions.iter().map(|position| Vec3::from_slice(position))) },
    )
}

/// Returns the group index of each of `clusters`, or `None` if the coordinates overflow the partitioner's arithmetic.
fn assign_groups(mesh: &Mesh, welded: &[WeldedVertex], clusters: &[Cluster]) -> Option<Vec<u32>> {
    let vertices = clusters.iter().flat_map(|cluster| &cluster.vertices);
    let indices: Vec<u32> = vertices.map(|&vertex| welded[vertex as usize].position_index).collect();
    let counts: Vec<u32> = clusters.iter().map(|cluster| cluster.vertices.len() as u32).collect();
    let positions = Positions::from_interleaved(mesh.position_u.as_flattened(), welded.len(), 4, 0).ok()?;
    let mut workspace = Workspace::new(Limits { max_bytes: usize::MAX, max_work: u64::MAX });
    let groups =
        partition_clusters(&indices, &counts, welded.len(), Some(positions), MESHLETS_PER_GROUP, &mut workspace);
    Some(groups.ok()?.assignments)
}

/// Returns the simplifier's flags for each vertex: it locks positions that several groups share, and protects seams.
fn flag_vertices(welded: &[WeldedVertex], clusters: &[Cluster], assignments: &[u32]) -> Vec<VertexFlags> {
    const NO_GROUP: u32 = u32::MAX;
    const SEVERAL_GROUPS: u32 = u32::MAX - 1;
    let mut position_groups = vec![NO_GROUP; welded.len()];
    for (cluster, &group_index) in clusters.iter().zip(assignments) {
        for &vertex in &cluster.vertices {
            let group = &mut position_groups[welded[vertex as usize].position_index as usize];
            *group = if *group == NO_GROUP || *group == group_index { group_index } else { SEVERAL_GROUPS };
        }
    }
    let get_flags = |vertex: &WeldedVertex| match position_groups[vertex.position_index as usize] {
        SEVERAL_GROUPS => VertexFlags::LOCK,
        _ if vertex.is_on_seam => VertexFlags::PROTECT,
        _ => VertexFlags::EMPTY,
    };
    welded.iter().map(get_flags).collect()
}

/// Returns a mesh with one meshlet for each of `clusters`, whose vertices are copied from `source`.
fn write_mesh(source: &Mesh, clusters: &[Cluster]) -> Mesh {
    let copy_attribute = |attribute: &[Float4]| {
        let mut values = vec![[0.0; 4]; if attribute.is_empty() { 0 } else { clusters.len() * MAX_MESHLET_VERTICES }];
        values.par_chunks_mut(MAX_MESHLET_VERTICES).zip(clusters).for_each(|(values, cluster)| {
            values.iter_mut().zip(&cluster.vertices).for_each(|(value, &vertex)| *value = attribute[vertex as usize]);
        });
        values
    };
    let mut mesh = Mesh::new(&MeshData::default()).expect("an empty mesh is valid");
    [mesh.position_u, mesh.normal_v, mesh.second_uv, mesh.colors, mesh.tangents] =
        [&source.position_u, &source.normal_v, &source.second_uv, &source.colors, &source.tangents]
            .map(|attribute| copy_attribute(attribute));
    (mesh.has_normals, mesh.alpha_range) = (source.has_normals, source.alpha_range);
    // Gathering a triangle also loads the next three.
    mesh.triangles = vec![[0; 4]; clusters.len() * MAX_MESHLET_TRIANGLES + 3];
    for (triangles, cluster) in mesh.triangles.chunks_mut(MAX_MESHLET_TRIANGLES).zip(clusters) {
        let (vertex_count, triangle_count) = (cluster.vertices.len(), cluster.triangles.len());
        triangles[..triangle_count].copy_from_slice(&cluster.triangles);
        mesh.meshlets.push(Meshlet { vertex_count: vertex_count as u8, triangle_count: triangle_count as u8 });
    }
    mesh.meshlet_groups.resize(clusters.len().div_ceil(LANES), Default::default());
    mesh.update_bounds(true);
    mesh
}
