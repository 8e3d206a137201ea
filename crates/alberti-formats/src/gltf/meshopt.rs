//! Decodes buffer views compressed with `EXT_meshopt_compression` or `KHR_meshopt_compression`.

use meshoptimizer_rs::{Error, Limits, Workspace, codec};

use super::document::{Meshopt, MeshoptFilter, MeshoptMode};

/// Decodes a view whose memory has already been reserved. The decoder checks the count against the data before it
/// allocates.
pub fn decode_view(compression: &Meshopt, bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let (count, stride) = (compression.count.0, compression.byte_stride.0);
    let workspace = &mut Workspace::new(Limits { max_bytes: count.saturating_mul(stride), ..Limits::default() });
    let mut decoded = match compression.mode {
        MeshoptMode::Attributes => codec::decode_vertex_buffer(count, stride, bytes, workspace),
        MeshoptMode::Triangles => codec::decode_index_buffer(count, stride, bytes, workspace),
        MeshoptMode::Indices => codec::decode_index_sequence(count, stride, bytes, workspace),
    }?;
    match compression.filter {
        None | Some(MeshoptFilter::None) => Ok(()),
        Some(MeshoptFilter::Octahedral) => codec::decode_filter_oct(&mut decoded, count, stride, workspace),
        Some(MeshoptFilter::Quaternion) => codec::decode_filter_quat(&mut decoded, count, stride, workspace),
        Some(MeshoptFilter::Exponential) => codec::decode_filter_exp(&mut decoded, count, stride, workspace),
        Some(MeshoptFilter::Color) => codec::decode_filter_color(&mut decoded, count, stride, workspace),
    }?;
    Ok(decoded)
}
