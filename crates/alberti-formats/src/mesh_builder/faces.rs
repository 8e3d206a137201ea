//! Polygons as flat index arrays.
//!
//! A *face vertex* is one use of a position by one polygon, with its own normal and texture coordinate. Face vertices
//! are numbered consecutively, so in a triangle list those of triangle `t` are `3 * t..3 * t + 3`.

/// The sentinel for an index, a color or a smoothing group that the file does not specify.
pub const ABSENT: u32 = u32::MAX;

/// The maximum memory of a face vertex in [`Faces`], with its fraction of the per-face arrays, in bytes.
pub const BYTES_PER_FACE_VERTEX: usize = 16;

/// Indices into the attribute arrays of a polygon soup. `normal` and `uv` may be [`ABSENT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaceVertex {
    pub position: u32,
    pub normal: u32,
    pub uv: u32,
}

impl FaceVertex {
    /// Creates a face vertex with no normal or texture coordinate.
    pub fn from_position(position: u32) -> Self {
        Self { position, normal: ABSENT, uv: ABSENT }
    }
}

/// Polygons with at least three vertices. Every array but `positions` omits trailing default values, so an attribute
/// that the file lacks takes no memory.
#[derive(Default)]
pub struct Faces {
    /// The position index of each face vertex.
    pub positions: Vec<u32>,
    /// The normal index of each face vertex.
    pub normals: Vec<u32>,
    /// The texture coordinate index of each face vertex.
    pub uvs: Vec<u32>,
    /// The vertex count of each face. The default is 3.
    pub(super) vertex_counts: Vec<u32>,
    /// The sRGB color of each face, with red in the lowest byte and zero in the highest.
    pub(super) colors: Vec<u32>,
    /// The smoothing group of each face. Group 0 is flat shaded.
    pub(super) smoothing_groups: Vec<u32>,
    pub(super) count: usize,
}

impl Faces {
    /// Creates a triangle list from three position indices per triangle.
    pub fn from_triangles(positions: Vec<u32>) -> Self {
        Self { count: positions.len() / 3, positions, ..Self::default() }
    }

    /// Adds a polygon, unless it has fewer than three vertices. Smoothing group 0 is flat shaded, and [`ABSENT`]
    /// smooths by the default crease angle.
    #[inline(always)]
    pub fn push(&mut self, face_vertices: &[FaceVertex], smoothing_group: u32) {
        if face_vertices.len() < 3 {
            return;
        }
        for face_vertex in face_vertices {
            push_sparse(&mut self.normals, self.positions.len(), face_vertex.normal, ABSENT);
            push_sparse(&mut self.uvs, self.positions.len(), face_vertex.uv, ABSENT);
            self.positions.push(face_vertex.position);
        }
        push_sparse(&mut self.vertex_counts, self.count, face_vertices.len() as u32, 3);
        push_sparse(&mut self.smoothing_groups, self.count, smoothing_group, ABSENT);
        self.count += 1;
    }

    /// Adds triangles with no normals or texture coordinates, whose position indices `append` appends.
    pub fn append_triangles(&mut self, append: impl FnOnce(&mut Vec<u32>)) {
        let start = self.positions.len();
        append(&mut self.positions);
        self.count += (self.positions.len() - start) / 3;
    }

    /// Sets a face color, which overrides the vertex colors. `face` must increase from call to call.
    pub fn set_color(&mut self, face: usize, color: alberti_core::math::Color) {
        push_sparse(&mut self.colors, face, u32::from_le_bytes(color.0) & 0x00ff_ffff, ABSENT);
    }

    /// Removes all face colors.
    pub fn clear_colors(&mut self) {
        self.colors = Vec::new();
    }

    /// The number of polygons.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of triangles after triangulation.
    pub fn triangle_count(&self) -> usize {
        self.positions.len() - 2 * self.count
    }

    #[inline]
    pub(super) fn get_face_vertex(&self, index: usize) -> FaceVertex {
        FaceVertex {
            position: self.positions[index],
            normal: get_or_absent(&self.normals, index),
            uv: get_or_absent(&self.uvs, index),
        }
    }

    /// Removes the polygons that use a position index for which `is_valid` returns `false`.
    pub(super) fn retain_by_position(&mut self, is_valid: impl Fn(u32) -> bool) {
        let (faces, mut face_vertices, mut start) = (std::mem::take(self), Vec::new(), 0);
        for face in 0..faces.count {
            let end = start + faces.vertex_counts.get(face).map_or(3, |&vertex_count| vertex_count as usize);
            if faces.positions[start..end].iter().all(|&position| is_valid(position)) {
                face_vertices.clear();
                face_vertices.extend((start..end).map(|index| faces.get_face_vertex(index)));
                push_sparse(&mut self.colors, self.count, get_or_absent(&faces.colors, face), ABSENT);
                self.push(&face_vertices, get_or_absent(&faces.smoothing_groups, face));
            }
            start = end;
        }
    }

    /// Appends the polygons of `other`.
    pub fn append(&mut self, mut other: Self) {
        if self.count == 0 {
            *self = other;
            return;
        }
        let (face_vertex_count, face_count) = (self.positions.len(), self.count);
        for (array, other_array, start, default) in [
            (&mut self.positions, &mut other.positions, face_vertex_count, ABSENT),
            (&mut self.normals, &mut other.normals, face_vertex_count, ABSENT),
            (&mut self.uvs, &mut other.uvs, face_vertex_count, ABSENT),
            (&mut self.vertex_counts, &mut other.vertex_counts, face_count, 3),
            (&mut self.colors, &mut other.colors, face_count, ABSENT),
            (&mut self.smoothing_groups, &mut other.smoothing_groups, face_count, ABSENT),
        ] {
            if !other_array.is_empty() {
                array.resize(start, default);
                array.append(other_array);
            }
        }
        self.count += other.count;
    }
}

/// Returns `array[index]`, or [`ABSENT`] past the end of `array`.
#[inline]
pub(super) fn get_or_absent(array: &[u32], index: usize) -> u32 {
    array.get(index).copied().unwrap_or(ABSENT)
}

/// Stores `value` at `index` as the last entry of an array that omits trailing `default` values.
#[inline]
pub(super) fn push_sparse(array: &mut Vec<u32>, index: usize, value: u32, default: u32) {
    if value != default {
        if array.len() != index {
            array.resize(index, default);
        }
        array.push(value);
    }
}
