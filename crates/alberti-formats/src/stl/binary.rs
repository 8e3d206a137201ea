//! Binary STL: an 80-byte comment, a `u32` triangle count, and 50 bytes per triangle (a normal, three positions and a
//! 16-bit attribute). All values are little-endian.

use super::welder::{INVALID_POSITION, VertexWelder};
use crate::defects::{Attribute, Defects};
use crate::limits::MAX_TRIANGLES;
use crate::memory_guard::check_headroom;
use crate::mesh_builder::{Faces, Group, is_valid_position};
use alberti_core::math::{Color, DVec3};
use alberti_core::{Error, Result};
use alberti_core::{huge_pages, limits};

const COMMENT_BYTES: usize = 80;
const HEADER_BYTES: usize = COMMENT_BYTES + 4;
const FACET_BYTES: usize = 50;
/// The size of a facet's normal, which precedes its vertices.
const NORMAL_BYTES: usize = 12;
/// The approximate memory per facet for its indices and its welded vertices, in bytes.
const MEMORY_BYTES_PER_FACET: u64 = 32;

type Facet = [u8; FACET_BYTES];

fn read_declared_count(bytes: &[u8]) -> Option<u64> {
    Some(u32::from_le_bytes(*bytes.get(COMMENT_BYTES..)?.first_chunk()?).into())
}

/// Whether `file_size` is exactly the size that the header's triangle count implies.
pub(super) fn has_exact_size(prefix: &[u8], file_size: u64) -> bool {
    read_declared_count(prefix).is_some_and(|count| HEADER_BYTES as u64 + count * FACET_BYTES as u64 == file_size)
}

/// Returns the header's triangle count after checking it against `file_size` and [`MAX_TRIANGLES`].
pub(super) fn read_validated_count(prefix: &[u8], file_size: u64) -> Result<u64> {
    let count = read_declared_count(prefix)
        .ok_or_else(|| Error::invalid_data("the file ends inside its header").at(format_offset(prefix.len())))?;
    let stored_count = (file_size - HEADER_BYTES as u64) / FACET_BYTES as u64;
    if count > stored_count {
        return Err(count_mismatch_error(count, stored_count, ": it is truncated, or is not STL"));
    }
    let triangle_count = if count == 0 { stored_count } else { count };
    limits::check_count("triangles", triangle_count, MAX_TRIANGLES)
        .map_err(|error| error.at(format_offset(COMMENT_BYTES)))?;
    Ok(count)
}

fn format_offset(byte_offset: usize) -> String {
    format!("byte {byte_offset}")
}

fn count_mismatch_error(count: u64, stored_count: u64, note: &str) -> Error {
    Error::invalid_data(format!("the header declares {count} triangles, but the file contains {stored_count}{note}"))
        .at(format_offset(COMMENT_BYTES))
}

pub(super) fn read_groups(
    bytes: &[u8],
    welder: &mut VertexWelder,
    defects: &mut Defects,
    warnings: &mut Vec<Error>,
) -> Result<Vec<Group>> {
    let facets = split_facets(bytes, warnings)?;
    check_headroom(facets.len() as u64 * MEMORY_BYTES_PER_FACET)?;
    // By Euler's formula, a closed mesh of genus 0 with F triangles has F / 2 + 2 vertices.
    welder.reserve(facets.len() / 2 + 2);
    let mut indices = huge_pages::with_capacity(3 * facets.len());
    for (facet_index, facet) in facets.iter().enumerate() {
        for (vertex_index, xyz) in facet[NORMAL_BYTES..].as_chunks::<4>().0.as_chunks::<3>().0.iter().enumerate() {
            let mut position = DVec3::from_array(xyz.map(|bytes| f64::from(f32::from_le_bytes(bytes))));
            if !is_valid_position(position) {
                let byte_offset =
                    HEADER_BYTES + facet_index * FACET_BYTES + NORMAL_BYTES + vertex_index * size_of_val(xyz);
                defects.record(Attribute::Position, 1, format_offset(byte_offset));
                position = INVALID_POSITION;
            }
            indices.push(welder.get_or_insert(position)?);
        }
    }
    // The array of colors doubles as it grows.
    check_headroom(2 * (facets.len() * size_of::<Color>()) as u64)?;
    let mut faces = Faces::from_triangles(indices);
    apply_facet_colors(&mut faces, &bytes[..COMMENT_BYTES], facets);
    Ok(vec![Group { faces, ..Group::default() }])
}

/// Returns the facets to load, after checking the header's count against the file size.
fn split_facets<'a>(bytes: &'a [u8], warnings: &mut Vec<Error>) -> Result<&'a [Facet]> {
    let count = read_validated_count(bytes, bytes.len() as u64)?;
    let (stored_facets, trailing_bytes) = bytes[HEADER_BYTES..].as_chunks::<FACET_BYTES>();
    let mismatch_error = |note: &str| count_mismatch_error(count, stored_facets.len() as u64, note);
    match stored_facets.split_at(count as usize) {
        (declared_facets, extra_facets) if extra_facets.as_flattened().iter().all(|&byte| byte == 0) => {
            Ok(declared_facets)
        }
        // An exporter that writes to a pipe cannot seek back to fill in the count.
        ([], all) if trailing_bytes.is_empty() => {
            warnings.push(mismatch_error("; all are drawn"));
            Ok(all)
        }
        ([], _) => Err(mismatch_error(": it is corrupt, or is not STL")),
        (declared_facets, _) => {
            warnings.push(mismatch_error("; the remaining data is ignored"));
            Ok(declared_facets)
        }
    }
}

/// Decodes the 15-bit color in each facet's attribute field, in either of two conventions.
///
/// Materialise Magics stores an object color in the comment, puts red in the low bits, and clears the top bit of a
/// facet that has its own color. VisCAM puts blue in the low bits, and sets the top bit of a facet that has a color.
fn apply_facet_colors(faces: &mut Faces, comment: &[u8], facets: &[Facet]) {
    let object_color = comment.windows(9).find_map(|field| match *field {
        [b'C', b'O', b'L', b'O', b'R', b'=', red, green, blue] => Some(Color::rgb(red, green, blue)),
        _ => None,
    });
    let read_attribute = |facet: &Facet| u16::from_le_bytes([facet[48], facet[49]]);
    let is_unused = facets.iter().all(|facet| read_attribute(facet) == 0);
    for (face, bits) in facets.iter().map(read_attribute).enumerate() {
        let [low, middle, high] = [0, 5, 10].map(|shift| ((bits >> shift & 31) * 255 / 31) as u8);
        match (object_color, bits >> 15 == 1) {
            (Some(color), top_bit) if top_bit || is_unused => faces.set_color(face, color),
            (Some(_), _) => faces.set_color(face, Color::rgb(low, middle, high)),
            (None, true) => faces.set_color(face, Color::rgb(high, middle, low)),
            (None, false) => {}
        }
    }
}
