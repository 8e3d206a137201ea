//! Interpolation of vertex attributes at the pixels of a batch.
//!
//! Each pixel's view ray is intersected with its triangle in camera space. The resulting barycentric coordinates are
//! perspective-correct, need no clipping, and have exact derivatives for mipmap selection.
//!
//! In `per_lane` packets, each lane solves for its own triangle. A `uniform` block has one triangle, whose plane
//! equations are solved once for the whole tile, which halves the work per pixel.

mod attribute;
mod inputs;
mod per_lane;
mod uniform;
mod vertices;

pub use attribute::TriangleAttribute;
pub use inputs::InterpolationInputs;
pub use vertices::{TriangleSource, TriangleVertices};

use super::batch::Batch;
use crate::lattice::Lattices;
use crate::varyings::{AttributeMask, BARYCENTRIC_SET, MAX_PACKETS, Varyings};
use alberti_core::simd::Simd;

/// The interpolation buffers of one thread.
#[derive(Default)]
pub struct Interpolator {
    plane_cache: uniform::PlaneCache,
    packet_barycentrics: [per_lane::Barycentrics; MAX_PACKETS],
}

impl Interpolator {
    /// Clears the cached plane equations. It must be called before the first batch of each [`InterpolationInputs`].
    pub fn invalidate(&mut self) {
        self.plane_cache.invalidate();
    }

    /// Creates the lattices of `batch`, with the texture coordinates, positions and normals of `inputs`.
    pub fn interpolate_lattices<S: Simd>(
        &mut self,
        simd: S,
        inputs: &InterpolationInputs,
        batch: &Batch,
        lattices: &mut Lattices,
    ) {
        // A wireframe needs the derivatives of every pixel.
        if batch.runs().is_empty() || inputs.attributes.uvs[BARYCENTRIC_SET] {
            (lattices.run_mask, lattices.packet_mask) = (0, 0);
            return;
        }
        let attributes = AttributeMask { tangent: None, vertex_color: false, ..inputs.attributes };
        uniform::interpolate_lattices(simd, (inputs, attributes), batch.runs(), &mut self.plane_cache, lattices);
    }

    /// Writes one element of `varyings` for each packet of `batch`.
    pub fn interpolate<S: Simd>(
        &mut self,
        simd: S,
        inputs: &InterpolationInputs,
        batch: &Batch,
        varyings: &mut [Varyings; MAX_PACKETS],
    ) {
        self.interpolate_remainder(simd, inputs, (batch, 0, u32::MAX), varyings);
    }

    /// Like [`Interpolator::interpolate`], after [`Interpolator::interpolate_lattices`]. The packets in the bit mask
    /// `lattice_packets` get no derivatives, and need no position, normal or tangent unless they are in `geometry_packets`.
    pub fn interpolate_remainder<S: Simd>(
        &mut self,
        simd: S,
        inputs: &InterpolationInputs,
        (batch, lattice_packets, geometry_packets): (&Batch, u32, u32),
        varyings: &mut [Varyings; MAX_PACKETS],
    ) {
        if batch.uniform_count() > 0 {
            uniform::interpolate(
                simd,
                inputs,
                (batch, lattice_packets, geometry_packets),
                &mut self.plane_cache,
                varyings,
            );
        }
        if let varyings @ [_, ..] = &mut varyings[batch.uniform_count()..batch.packet_count()] {
            per_lane::interpolate(simd, inputs, batch, &mut self.packet_barycentrics[..varyings.len()], varyings);
        }
    }
}
