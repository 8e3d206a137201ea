//! Varyings: the interpolated vertex attributes of a packet of 16 pixels, which the shading stages read.

use alberti_core::simd::*;

/// Maximum number of 16-pixel packets in a batch, which pass through each shading stage together. Several short loops
/// over the packets expose more instruction-level parallelism than one long loop. Sets of packets are 32-bit masks, so
/// it cannot be larger.
pub const MAX_PACKETS: usize = 32;

/// Two values per lane.
pub type Pair<S> = [Floats<S>; 2];

/// Loads two SIMD arrays into registers.
#[inline(always)]
pub fn load_pair<S: Simd>(simd: S, rows: &[SimdArray<f32>; 2]) -> Pair<S> {
    [rows[0].load(simd), rows[1].load(simd)]
}

/// Two values per pixel, and their screen-space derivatives per column (`dx`) and per row (`dy`).
#[derive(Clone, Copy, Default)]
pub struct DifferentialPair {
    pub value: [SimdArray<f32>; 2],
    pub dx: [SimdArray<f32>; 2],
    pub dy: [SimdArray<f32>; 2],
}

impl DifferentialPair {
    /// Sets component `axis` and its derivatives.
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, axis: usize, [value, dx, dy]: [Floats<S>; 3]) {
        self.value[axis].store(value);
        self.dx[axis].store(dx);
        self.dy[axis].store(dy);
    }
}

/// The index in [`Varyings::uvs`] of the barycentric coordinates, from which wireframes are drawn.
pub const BARYCENTRIC_SET: usize = 2;

/// The interpolated vertex attributes of 16 pixels.
#[derive(Clone, Copy, Default)]
pub struct Varyings {
    /// Position in camera space.
    pub position: [SimdArray<f32>; 3],
    /// Unit normal in camera space, on the visible side of the surface.
    pub normal: [SimdArray<f32>; 3],
    /// The two sets of texture coordinates, and at [`BARYCENTRIC_SET`] the weights of the second and third vertices.
    pub uvs: [DifferentialPair; 3],
    /// The direction of increasing u, not normalized, and a value whose sign orients the bitangent, normal × tangent,
    /// toward the top of the normal map.
    pub tangent: [SimdArray<f32>; 4],
    /// Linear RGBA vertex color.
    pub vertex_color: [SimdArray<f32>; 4],
    /// Unit normal after normal mapping.
    pub mapped_normal: [SimdArray<f32>; 3],
}

/// The fields of [`Varyings`] to interpolate. The mesh must have each attribute, except for the first set of texture
/// coordinates.
#[derive(Clone, Copy, Default)]
pub struct AttributeMask {
    pub position: bool,
    pub normal: Option<VectorSource>,
    pub uvs: [bool; 3],
    /// The source of the tangent, and the set of texture coordinates from which a face tangent is derived.
    pub tangent: Option<(VectorSource, usize)>,
    pub vertex_color: bool,
}

/// The source of normals or tangents: computed per face, or interpolated from vertex attributes.
#[derive(Clone, Copy, PartialEq)]
pub enum VectorSource {
    Face,
    Vertex,
}
