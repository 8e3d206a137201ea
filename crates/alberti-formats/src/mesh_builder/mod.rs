//! Builds a model from the polygon soup of an OBJ, STL or PLY file: triangulation, normal repair and vertex
//! deduplication. The glTF loader shares the repairs that apply to an indexed mesh.

mod arrays;
mod back_faces;
mod faces;
mod non_finite;
mod normals;
mod parallel;
mod point_normals;
mod smooth_normals;
mod soup;
mod tangents;
#[cfg(test)]
mod tests;
mod triangulate;
mod vertices;

pub use self::arrays::MeshArrays;
pub(crate) use self::faces::{ABSENT, BYTES_PER_FACE_VERTEX, FaceVertex, Faces};
pub(crate) use self::non_finite::repair_non_finite;
pub(crate) use self::point_normals::complete_point_normals;
pub use self::soup::default_material;
pub(crate) use self::soup::{Group, PolygonSoup, color_from_normalized, is_valid_position};
pub(crate) use self::tangents::generate_tangents;
