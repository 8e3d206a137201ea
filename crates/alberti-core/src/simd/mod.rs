//! Portable SIMD with 16 lanes on every instruction set, so that all of them give bit-identical results.
//!
//! A kernel is generic over [`Simd`], and wraps its body in [`kernel!`]. Everything that it calls must be
//! `#[inline(always)]`, including closures: code that is not inlined is compiled without the target features, and runs
//! 40 times slower with no warning. Kernels therefore use `for` loops instead of `map` or `from_fn`.

mod fixed_point;
mod gather;
mod lanes;
mod level;
mod prefetch;
mod shuffle;
mod transcendental;
mod vector;

pub use fearless_simd::prelude::*;
#[doc(hidden)]
pub use fearless_simd::{Fallback, Level};
pub use fixed_point::{Pairs, mul_q15, pack_pairs, splat_pair, swizzle_pairs, unpack_pairs};
pub use gather::{
    Gather, GatherIndices, gather_float4_with, gather_float8_with, load_blocks, load_scalar, scatter_float4_with,
    scatter_float8_with,
};
pub use lanes::{
    Floats, FloatsExt, Ints, LANE_INDICES, LANES, Mask, SimdArray, iter_set_bits, low_bit_mask, mask_from_bits,
    mask_to_bits, splat_f32, splat_i32, to_floats,
};
pub use level::SimdLevel;
pub use prefetch::{prefetch, prefetch_slice, prefetch_value};
pub use shuffle::{broadcast_in_blocks, shuffle_bytes, transpose_in_blocks};
pub use transcendental::{cos, eval_polynomial, exp2, log2};
pub use vector::{Quats, Vec3s};

/// Evaluates `$call` with `$simd` bound to the instruction set token of the [`SimdLevel`] `$level`.
#[macro_export]
macro_rules! dispatch {
    ($level:expr, $simd:ident => $call:expr) => {
        match $level.0 {
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx512($simd) => $call,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Avx2($simd) => $call,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Level::Sse4_2($simd) => $call,
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Level::Neon($simd) => $call,
            _ => {
                let $simd = $crate::simd::Fallback::new();
                $call
            }
        }
    };
}
pub use dispatch;

/// Compiles `$body` with the target features of the token `$simd`. The body is a `move` closure, which keeps captured
/// values in registers: `return` exits only the body, and assignments to captured `Copy` variables are local to it.
#[macro_export]
macro_rules! kernel {
    ($simd:expr, $body:block) => {
        $simd.vectorize(
            #[inline(always)]
            move || $body,
        )
    };
}
pub use kernel;
