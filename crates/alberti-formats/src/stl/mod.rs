//! The STL loader, for ASCII and binary files. Facet normals are ignored because they are often wrong.

mod ascii;
mod binary;
mod welder;

use std::borrow::Cow;

use self::welder::VertexWelder;
use crate::defects::Defects;
use crate::limits::MemoryBudget;
use crate::mesh_builder::PolygonSoup;
use alberti_asset::Model;
use alberti_core::{Error, Result};

/// The number of leading bytes that are examined to distinguish ASCII from binary.
const DETECTION_BYTES: usize = 1024;

pub(crate) fn load(bytes: Cow<[u8]>, warnings: &mut Vec<Error>) -> Result<Model> {
    let (mut welder, mut defects) = (VertexWelder::default(), Defects::default());
    let read_groups = if is_ascii_stl(&bytes, bytes.len() as u64) { ascii::read_groups } else { binary::read_groups };
    let groups = read_groups(&bytes, &mut welder, &mut defects, warnings)?;
    drop(bytes);
    let soup = PolygonSoup { positions: welder.into_positions(), groups, defects, ..PolygonSoup::default() };
    soup.build_model(&MemoryBudget::default(), warnings)
}

/// Validates a binary header from the first bytes of a file and its size in bytes, before the whole file is read.
pub(crate) fn check_prefix(prefix: &[u8], file_size: u64) -> Result<()> {
    if is_ascii_stl(prefix, file_size) { Ok(()) } else { binary::read_validated_count(prefix, file_size).map(drop) }
}

/// Detects the encoding. The leading keyword `solid` is not used, because many binary files also start with it.
fn is_ascii_stl(bytes: &[u8], file_size: u64) -> bool {
    let prefix = &bytes[..bytes.len().min(DETECTION_BYTES)];
    let is_utf16 = matches!(prefix, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let has_keyword = prefix.windows(10).any(|window| window.eq_ignore_ascii_case(b"outer loop"));
    !binary::has_exact_size(prefix, file_size) && (is_utf16 || has_keyword || !prefix.contains(&0))
}
