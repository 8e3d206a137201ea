//! A fixed-capacity polygon, for hull faces and face clipping.

use std::ops::Deref;

use alberti_core::archive::Archive;
use alberti_core::math::Vec3;

/// Capacity for the result of clipping one face against another.
pub const MAX_POLYGON_VERTICES: usize = 24;

/// A vertex list that does not allocate. Vertices beyond [`MAX_POLYGON_VERTICES`] are discarded.
#[derive(Clone, Copy, Debug, Default, Archive)]
pub struct Polygon {
    vertex_count: usize,
    vertices: [Vec3; MAX_POLYGON_VERTICES],
}

impl Polygon {
    #[inline]
    pub fn push(&mut self, vertex: Vec3) {
        if let Some(slot) = self.vertices.get_mut(self.vertex_count) {
            (*slot, self.vertex_count) = (vertex, self.vertex_count + 1);
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.vertex_count = 0;
    }
}

impl Deref for Polygon {
    type Target = [Vec3];

    #[inline]
    fn deref(&self) -> &[Vec3] {
        &self.vertices[..self.vertex_count]
    }
}

impl FromIterator<Vec3> for Polygon {
    fn from_iter<T: IntoIterator<Item = Vec3>>(vertices: T) -> Self {
        let mut polygon = Self::default();
        vertices.into_iter().for_each(|vertex| polygon.push(vertex));
        polygon
    }
}
