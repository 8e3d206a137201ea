//! Models from arrays in memory, with the same repairs as those from OBJ, STL and PLY files.

use super::{Faces, Group, PolygonSoup, is_valid_position};
use crate::limits::MemoryBudget;
use alberti_asset::{Model, Topology};
use alberti_core::math::{Color, DVec3, Vec2, Vec3, vec2};
use alberti_core::{Invalid, Result};

/// Indexed geometry as a program holds it. Each attribute is either empty or as long as `positions`.
///
/// Unlike [`MeshData`](alberti_asset::MeshData), it keeps large coordinates precise, and generates smooth normals.
#[derive(Clone, Debug, Default)]
pub struct MeshArrays {
    /// How `indices` is grouped. Points need no indices.
    pub topology: Topology,
    /// The vertex positions.
    pub positions: Vec<DVec3>,
    /// The vertex normals. By default they are smoothed up to sharp edges.
    pub normals: Vec<Vec3>,
    /// The texture coordinates, with (0, 0) at the top left of the image.
    pub uvs: Vec<Vec2>,
    /// The vertex colors.
    pub colors: Vec<Color>,
    /// The vertex indices: three per triangle, counterclockwise from the front; two per line; or one per point.
    pub indices: Vec<u32>,
}

impl MeshArrays {
    /// Builds a model with a gray, two-sided material, or a white one if there are colors.
    pub fn build_model(self) -> Result<Model> {
        self.validate()?;
        let Self { topology, positions, normals, mut uvs, colors, indices } = self;
        let group = match topology {
            Topology::Triangles => {
                let index_attribute = |is_absent: bool| if is_absent { Vec::new() } else { indices.clone() };
                let (normals, uvs) = (index_attribute(normals.is_empty()), index_attribute(uvs.is_empty()));
                Group { faces: Faces { normals, uvs, ..Faces::from_triangles(indices) }, ..Group::default() }
            }
            Topology::Lines => Group { lines: indices.as_chunks().0.into(), ..Group::default() },
            Topology::Points => Group { points: indices, ..Group::default() },
        };
        uvs.iter_mut().for_each(|uv| *uv = vec2(uv.x, 1.0 - uv.y));
        let soup = PolygonSoup { positions, colors, normals, uvs, groups: vec![group], ..PolygonSoup::default() };
        soup.build_model(&MemoryBudget::default(), &mut Vec::new())
    }

    fn validate(&self) -> Result<(), Invalid> {
        let (count, index_count) = (self.positions.len(), self.indices.len());
        Invalid::check(count > 0, "positions", "must not be empty")?;
        let are_valid = self.positions.iter().all(|&position| is_valid_position(position));
        Invalid::check(are_valid, "positions", "must be finite, and at most 1e37")?;
        Invalid::check(self.uvs.iter().all(|uv| uv.is_finite()), "uvs", "must be finite")?;
        for (field, length) in [("normals", self.normals.len()), ("uvs", self.uvs.len()), ("colors", self.colors.len())]
        {
            Invalid::check(
                length == 0 || length == count,
                field,
                format_args!("must have {count} items, got {length}"),
            )?;
        }
        let is_whole = index_count.is_multiple_of(self.topology.vertices_per_primitive());
        Invalid::check(is_whole, "indices", format_args!("must form whole primitives, got {index_count}"))?;
        Invalid::check(index_count > 0 || self.topology == Topology::Points, "indices", "must not be empty")?;
        let are_in_range = self.indices.iter().all(|&index| (index as usize) < count);
        Invalid::check(are_in_range, "indices", format_args!("must be less than {count}"))
    }
}
