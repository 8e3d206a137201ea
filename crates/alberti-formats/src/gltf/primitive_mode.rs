//! The seven glTF primitive modes, and their conversion to point, line and triangle lists.

use super::document::JsonInteger;
use alberti_asset::Topology;
use alberti_core::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum PrimitiveMode {
    Points,
    Lines,
    LineLoop,
    LineStrip,
    Triangles,
    TriangleStrip,
    TriangleFan,
}

use PrimitiveMode::*;

impl PrimitiveMode {
    pub fn from_code(code: Option<JsonInteger>) -> Result<Self> {
        let Some(JsonInteger(code)) = code else { return Ok(Triangles) };
        let modes = [Points, Lines, LineLoop, LineStrip, Triangles, TriangleStrip, TriangleFan];
        modes.get(code).copied().ok_or_else(|| Error::invalid_data(format!("invalid mode {code}: expected 0 to 6")))
    }

    pub fn topology(self) -> Topology {
        match self {
            Points => Topology::Points,
            Lines | LineLoop | LineStrip => Topology::Lines,
            Triangles | TriangleStrip | TriangleFan => Topology::Triangles,
        }
    }

    /// Returns the number of points, lines or triangles that `index_count` indices form.
    pub fn count_elements(self, index_count: usize) -> usize {
        match self {
            Points | Lines | Triangles => index_count / self.topology().vertices_per_primitive(),
            LineLoop if index_count > 1 => index_count,
            LineLoop | LineStrip => index_count.saturating_sub(1),
            TriangleStrip | TriangleFan => index_count.saturating_sub(2),
        }
    }

    /// Expands a strip, loop or fan to a list in which each point, line or triangle has its own indices.
    pub fn expand_to_list(self, indices: Vec<u32>) -> Result<Vec<u32>> {
        let (index_count, elements) = (indices.len(), 0..self.count_elements(indices.len()));
        Ok(match self {
            Lines if !index_count.is_multiple_of(2) => {
                return Err(Error::invalid_data(format!(
                    "the index count of a line list must be even, got {index_count}"
                )));
            }
            Triangles if !index_count.is_multiple_of(3) => {
                return Err(Error::invalid_data(format!(
                    "the index count of a triangle list must be a multiple of 3, got {index_count}"
                )));
            }
            Points | Lines | Triangles => indices,
            LineLoop | LineStrip => {
                elements.flat_map(|i| [i, (i + 1) % index_count].map(|offset| indices[offset])).collect()
            }
            TriangleStrip => {
                elements.flat_map(|i| [i, i + 1 + i % 2, i + 2 - i % 2].map(|offset| indices[offset])).collect()
            }
            TriangleFan => elements.flat_map(|i| [i + 1, i + 2, 0].map(|offset| indices[offset])).collect(),
        })
    }
}
