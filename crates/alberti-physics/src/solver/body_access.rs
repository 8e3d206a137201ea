//! Gathering and scattering the solver bodies of one batch, while other batches of its color run concurrently.
#![expect(unsafe_code, reason = "the batches of a color write their bodies concurrently, without bounds checks")]

use alberti_core::math::Vec4;
use alberti_core::parallel::UnsafeSlice;
use alberti_core::simd::*;

use super::constraint_graph::{BatchPlan, LanePlan};
use super::solver_body::{BodyFrames, Float4, SolverBody, Velocities};

/// The unit of an offset in bytes. An x86 address scales an index by eight at no cost.
const OFFSET_UNIT: usize = 8;
const BODY_STRIDE: u32 = (size_of::<SolverBody>() / OFFSET_UNIT) as u32;

/// The offsets of the bodies that a batch reads and writes, for each side and lane, in [`OFFSET_UNIT`]s.
#[derive(Default)]
#[repr(C, align(64))]
pub struct BodyIndices {
    reads: [[u32; LANES]; 2],
    /// A body that is not dynamic is written to the batch's dummy body instead.
    writes: [[u32; LANES]; 2],
    /// In a hub batch, the number of lanes that share the second body; otherwise zero.
    split_count: usize,
}

impl BodyIndices {
    /// Takes the indices from `plan`, and panics unless all are below `body_count`.
    #[inline(always)]
    pub fn assign(&mut self, plan: &BatchPlan, body_count: usize) {
        let mut max_index = plan.dummy_body;
        self.split_count = if plan.is_hub { plan.len } else { 0 };
        for side in 0..2 {
            for (lane, LanePlan { solver_indices, .. }) in plan.lanes.iter().enumerate() {
                let index = solver_indices[side] & !LanePlan::DYNAMIC_FLAG;
                let is_dynamic = solver_indices[side] & LanePlan::DYNAMIC_FLAG != 0;
                self.reads[side][lane] = index.wrapping_mul(BODY_STRIDE);
                self.writes[side][lane] = if is_dynamic { index } else { plan.dummy_body }.wrapping_mul(BODY_STRIDE);
                max_index = max_index.max(index);
            }
        }
        assert!((max_index as usize) < body_count && max_index < u32::MAX / BODY_STRIDE);
    }
}

/// The inverse masses of one side of a batch.
#[derive(Default)]
pub struct InverseMasses {
    /// The multiplier of the inverse inertia: 0 unless the body is dynamic, the split count for a hub, and otherwise 1.
    pub inertia_scale: SimdArray<f32>,
    /// The inverse mass along each world axis.
    pub inverse_mass: [SimdArray<f32>; 3],
}

/// Access to the bodies of one batch. `side` is 0 for each constraint's first body, and 1 for its second.
pub struct BatchBodies<'a> {
    first: *mut SolverBody,
    indices: &'a BodyIndices,
}

impl<'a> BatchBodies<'a> {
    /// # Safety
    /// `indices` must have been assigned with a `body_count` of at most the length of `bodies`. While the result lives,
    /// no other thread may write a body that the batch reads, or access one that it writes. A valid coloring
    /// (`ConstraintGraph::is_valid_coloring`) guarantees that among the batches of one color.
    #[inline(always)]
    pub unsafe fn new(bodies: &'a UnsafeSlice<SolverBody>, indices: &'a BodyIndices) -> Self {
        Self { first: bodies.as_mut_ptr(), indices }
    }

    #[inline(always)]
    fn get_pointer(&self, offset: &u32) -> *mut SolverBody {
        self.first.wrapping_byte_add(OFFSET_UNIT * load_scalar(offset) as usize)
    }

    #[inline(always)]
    fn get_body(&self, side: usize, lane: usize) -> &SolverBody {
        // SAFETY: by the contract of `new`, the body is in bounds and no other thread writes it.
        unsafe { &*self.get_pointer(&self.indices.reads[side][lane]) }
    }

    /// Loads the poses and mass properties of one side, and stores its inverse masses in `masses`.
    #[inline(always)]
    pub fn load_frames<S: Simd>(
        &self,
        simd: S,
        plan: &BatchPlan,
        side: usize,
        masses: &mut InverseMasses,
    ) -> BodyFrames<S> {
        let scale = if side == 1 { self.indices.split_count.max(1) as f32 } else { 1.0 };
        for (inertia_scale, lane) in masses.inertia_scale.0.iter_mut().zip(&plan.lanes) {
            *inertia_scale = if lane.solver_indices[side] & LanePlan::DYNAMIC_FLAG != 0 { scale } else { 0.0 };
        }
        let mut frames = BodyFrames::load(
            simd,
            #[inline(always)]
            |lane| self.get_body(side, lane),
        );
        frames.inverse_mass = frames.inverse_mass * scale;
        frames.inverse_mass.store(&mut masses.inverse_mass);
        frames
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, side: usize, field: impl Fn(&SolverBody) -> &[Float4; 2]) -> Velocities<S> {
        let [linear, angular] = gather_float8_with(
            simd,
            #[inline(always)]
            |lane| field(self.get_body(side, lane)),
        );
        Velocities { linear: Vec3s::from_float4(linear), angular: Vec3s::from_float4(angular), contact_flag: linear[3] }
    }

    #[inline(always)]
    pub fn load_velocities<S: Simd>(&self, simd: S, side: usize) -> Velocities<S> {
        self.gather(
            simd,
            side,
            #[inline(always)]
            |body| &body.velocity,
        )
    }

    #[inline(always)]
    pub fn load_displacements<S: Simd>(&self, simd: S, side: usize) -> Velocities<S> {
        self.gather(
            simd,
            side,
            #[inline(always)]
            |body| &body.displacement,
        )
    }

    /// Loads the translation since the start of the step, and the current orientation.
    #[inline(always)]
    pub fn load_poses<S: Simd>(&self, simd: S, side: usize) -> (Vec3s<S>, Quats<S>) {
        let translation = gather_float4_with(
            simd,
            #[inline(always)]
            |lane| self.get_body(side, lane).displacement[0],
        );
        let rotation = gather_float4_with(
            simd,
            #[inline(always)]
            |lane| self.get_body(side, lane).rotation,
        );
        (Vec3s::from_float4(translation), Quats::from_float4(rotation))
    }

    #[inline(always)]
    pub fn store_velocities<S: Simd>(
        &mut self,
        side: usize,
        Velocities { linear, angular, contact_flag }: Velocities<S>,
    ) {
        let values = [[linear.x, linear.y, linear.z, contact_flag], [angular.x, angular.y, angular.z, contact_flag]];
        if side == 1 && self.indices.split_count > 0 {
            let mut copies = [[[0.0; 4]; 2]; LANES];
            scatter_float8_with(
                values,
                #[inline(always)]
                |lane, velocity| copies[lane] = velocity,
            );
            // SAFETY: by the contract of `new`, the body is in bounds and no other thread accesses it.
            return unsafe {
                (*self.get_pointer(&self.indices.writes[1][0])).velocity = average(&copies[..self.indices.split_count])
            };
        }
        // SAFETY: by the contract of `new`, the body is in bounds and no other thread accesses it.
        scatter_float8_with(
            values,
            #[inline(always)]
            |lane, velocity| unsafe { (*self.get_pointer(&self.indices.writes[side][lane])).velocity = velocity },
        );
    }
}

/// Averages the velocities of a hub's copies. Summing differences keeps a velocity that no lane changed exact.
#[inline(never)]
fn average(copies: &[[Float4; 2]]) -> [Float4; 2] {
    [0, 1].map(|half| {
        let first = Vec4::from(copies[0][half]);
        let difference_sum: Vec4 = copies.iter().map(|copy| Vec4::from(copy[half]) - first).sum();
        (first + difference_sum / copies.len() as f32).into()
    })
}
