//! The input form of a mesh, as vertex and index arrays, and its validation.

use alberti_core::archive::Archive;
use alberti_core::math::{Vec2, Vec3, Vec4};

use crate::MeshError;

/// Indexed triangles, lines or points. Each attribute is either empty or as long as `positions`.
#[derive(Clone, Debug, Default, Archive)]
pub struct MeshData {
    /// How `indices` is grouped into triangles, lines or points.
    pub topology: Topology,
    /// The vertex positions, in object space.
    pub positions: Vec<Vec3>,
    /// The vertex normals, which need not be normalized. If there are none, triangles are flat-shaded.
    pub normals: Vec<Vec3>,
    /// The tangents: XYZ is the direction of increasing U, and W is ±1, such that the bitangent `W (normal × tangent)`
    /// points to the top of the normal map. If there are none, they are derived per triangle from the UVs.
    pub tangents: Vec<Vec4>,
    /// Two sets of texture coordinates, with (0, 0) at the top left of the image.
    pub uvs: [Vec<Vec2>; 2],
    /// The vertex colors, in linear RGBA.
    pub colors: Vec<Vec4>,
    /// The skinning attributes. Each set gives up to four joints per vertex.
    pub influences: Vec<Vec<JointInfluence>>,
    /// The morph targets, also known as blend shapes.
    pub morph_targets: Vec<MorphTarget>,
    /// The vertex indices: three per triangle, counterclockwise from the front; two per line; or one per point.
    pub indices: Vec<u32>,
}

/// The primitive topology of a mesh. Lines and points are a few pixels wide at any distance, and are lit only if
/// they have normals. Points are lit from both sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub enum Topology {
    /// A triangle list.
    #[default]
    Triangles,
    /// A line list.
    Lines,
    /// A point list.
    Points,
}

impl Topology {
    /// The number of indices per triangle, line or point.
    pub fn vertices_per_primitive(self) -> usize {
        match self {
            Self::Triangles => 3,
            Self::Lines => 2,
            Self::Points => 1,
        }
    }
}

/// Up to four joints that influence a vertex, with their skinning weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Zeroable, Archive)]
pub struct JointInfluence {
    /// Indices into the joints of the skin.
    pub joints: [u16; 4],
    /// The weight of each joint, or zero for an unused entry.
    pub weights: [f32; 4],
}

impl JointInfluence {
    /// The index and weight of each joint whose weight is positive.
    pub(crate) fn active_joints(&self) -> impl Iterator<Item = (usize, f32)> {
        self.joints.into_iter().map(usize::from).zip(self.weights).filter(|&(_, weight)| weight > 0.0)
    }
}

/// The per-vertex deltas that a morph target adds at weight 1. Each array may be empty.
#[derive(Clone, Debug, Default, Archive)]
pub struct MorphTarget {
    /// The position deltas.
    pub positions: Vec<Vec3>,
    /// The normal deltas.
    pub normals: Vec<Vec3>,
    /// The tangent deltas.
    pub tangents: Vec<Vec3>,
    /// The deltas of the vertex colors, in linear RGBA. Morphed colors are clamped to [0, 1].
    pub colors: Vec<Vec4>,
}

impl MeshData {
    pub(crate) fn primitive_count(&self) -> usize {
        self.indices.len() / self.topology.vertices_per_primitive()
    }

    /// The vertex indices of the triangle at `index`. A line or a point repeats its last vertex.
    #[inline]
    pub(crate) fn get_primitive_indices(&self, index: usize) -> [u32; 3] {
        match self.topology {
            Topology::Triangles => self.indices.as_chunks().0[index],
            Topology::Lines => [0, 1, 1].map(|endpoint| self.indices[2 * index + endpoint]),
            Topology::Points => [self.indices[index]; 3],
        }
    }

    pub(crate) fn validate(&self) -> Result<(), MeshError> {
        let vertex_count = self.positions.len();
        validate_attribute("position", bytemuck::cast_slice(&self.positions), 3, vertex_count)?;
        validate_attribute("normal", bytemuck::cast_slice(&self.normals), 3, vertex_count)?;
        validate_attribute("color", bytemuck::cast_slice(&self.colors), 4, vertex_count)?;
        for set in &self.uvs {
            validate_attribute("texture coordinate", bytemuck::cast_slice(set), 2, vertex_count)?;
        }
        validate_attribute("tangent", bytemuck::cast_slice(&self.tangents), 4, vertex_count)?;
        for deltas in
            self.morph_targets.iter().flat_map(|target| [&target.positions, &target.normals, &target.tangents])
        {
            validate_attribute("morph delta", bytemuck::cast_slice(deltas), 3, vertex_count)?;
        }
        for target in &self.morph_targets {
            validate_attribute("morph delta", bytemuck::cast_slice(&target.colors), 4, vertex_count)?;
        }
        for set in &self.influences {
            let weight_sums: Vec<f32> = set.iter().map(|influence| influence.weights.iter().sum()).collect();
            validate_attribute("joint weight", &weight_sums, 1, vertex_count)?;
        }
        let (index_count, group_size) = (self.indices.len(), self.topology.vertices_per_primitive());
        if !index_count.is_multiple_of(group_size) {
            return Err(MeshError(format!("the index count must be a multiple of {group_size}, got {index_count}")));
        }
        match self.indices.iter().copied().reduce(u32::max) {
            Some(index) if index as usize >= vertex_count => {
                Err(MeshError(format!("index {index} is out of range: there are {vertex_count} vertices")))
            }
            _ => Ok(()),
        }
    }
}

fn validate_attribute(
    name: &str,
    values: &[f32],
    component_count: usize,
    vertex_count: usize,
) -> Result<(), MeshError> {
    let count = values.len() / component_count;
    if count != 0 && count != vertex_count {
        return Err(MeshError(format!("the {name} count must be 0 or the vertex count {vertex_count}, got {count}")));
    }
    // Unlike the search below, a reduction vectorizes.
    if values.iter().fold(true, |is_finite, value| is_finite & value.is_finite()) {
        return Ok(());
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(offset) => Err(MeshError(format!("the {name} of vertex {} is not finite", offset / component_count))),
        None => Ok(()),
    }
}
