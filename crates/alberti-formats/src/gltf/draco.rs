//! Decodes primitives compressed with `KHR_draco_mesh_compression`.

use std::collections::BTreeMap;

use draco_core::{DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder, PointIndex};

use super::accessor::{ComponentType, DecodedAttribute};
use super::document::{Attributes, JsonInteger};
use crate::errors::wrap_invalid_data;
use alberti_core::{Error, Result};

/// The indices and attributes of a decoded primitive.
#[derive(Default)]
pub struct DecodedPrimitive<'a> {
    /// Three indices per triangle, or empty for a point cloud.
    pub indices: Vec<u32>,
    pub attributes: BTreeMap<&'a str, DecodedAttribute>,
}

/// Decodes the attributes listed in `ids`, for a primitive that declares `index_count` indices and `vertex_count`
/// vertices.
pub fn decode_primitive<'a>(
    bytes: &[u8],
    ids: &'a Attributes,
    index_count: usize,
    vertex_count: usize,
) -> Result<DecodedPrimitive<'a>> {
    // Memory was reserved from the declared counts. Draco may split a vertex for every index, and an attribute takes at
    // most 16 bytes (four floats).
    let max_point_count = index_count.max(vertex_count) as u64;
    let limits = DecodeLimits::default()
        .with_max_faces(index_count as u64)
        .with_max_points(max_point_count)
        .with_max_decoded_bytes(max_point_count.saturating_mul(16 * (ids.len() as u64 + MAX_EXTRA_ATTRIBUTES)));
    let mut mesh = Mesh::new();
    let mut input = DecoderBuffer::new(bytes).with_limits(limits);
    MeshDecoder::new().decode(&mut input, &mut mesh).map_err(wrap_invalid_data)?;
    if mesh.num_points() as u64 > max_point_count {
        return Err(Error::invalid_data(format!(
            "it decodes to {} vertices, but the primitive declares {vertex_count}",
            mesh.num_points()
        )));
    }
    // Names that start with an underscore are application-specific.
    let standard_ids = ids.iter().filter(|(name, _)| !name.starts_with('_'));
    let attributes = standard_ids.map(|(name, &id)| Ok((name.as_str(), extract_attribute(&mesh, name, id)?)));
    Ok(DecodedPrimitive {
        indices: mesh.faces().as_flattened().iter().map(|point| point.0).collect(),
        attributes: attributes.collect::<Result<_>>()?,
    })
}

/// The number of attributes that the data may contain in addition to those that the primitive lists.
const MAX_EXTRA_ATTRIBUTES: u64 = 4;

fn extract_attribute(mesh: &Mesh, name: &str, JsonInteger(id): JsonInteger) -> Result<DecodedAttribute> {
    let attribute = u32::try_from(id).ok().and_then(|id| mesh.attribute_by_unique_id(id));
    let attribute =
        attribute.ok_or_else(|| Error::invalid_data(format!("attribute id {id} for {name} does not exist")))?;
    let component_type = match attribute.data_type() {
        DataType::Int8 => ComponentType::I8,
        DataType::Uint8 => ComponentType::U8,
        DataType::Int16 => ComponentType::I16,
        DataType::Uint16 => ComponentType::U16,
        DataType::Uint32 => ComponentType::U32,
        DataType::Float32 => ComponentType::F32,
        other => return Err(Error::invalid_data(format!("{name} has the type {other:?}, which glTF does not allow"))),
    };
    let component_count = usize::from(attribute.num_components());
    let (element_size, stride) = (component_count * component_type.size(), attribute.byte_stride() as usize);
    let mut bytes = Vec::new();
    for point in 0..mesh.num_points() as u32 {
        let start = (attribute.mapped_index(PointIndex(point)).0 as usize).saturating_mul(stride);
        let value = attribute.buffer().data().get(start..start.saturating_add(element_size));
        bytes.extend_from_slice(value.ok_or_else(|| Error::invalid_data(format!("vertex {point} has no {name}")))?);
    }
    Ok(DecodedAttribute { bytes, component_type, component_count })
}
