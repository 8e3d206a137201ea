//! Exponentials, logarithms and cosines for shading, accurate to about 1e-5. They use only exactly rounded operations,
//! so they give the same bits on every CPU.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use fearless_simd::prelude::*;

use super::lanes::{Floats, FloatsExt, Ints, splat_f32, to_floats};

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// Evaluates the polynomial with `coefficients`, highest degree first, by Horner's rule.
#[inline(always)]
pub fn eval_polynomial<S: Simd>(x: Floats<S>, coefficients: &[f32]) -> Floats<S> {
    let mut sum = splat_f32(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// Approximates `2ˣ`, with `x` clamped to [-60, 60] so that products of results stay normal and finite.
#[inline(always)]
pub fn exp2<S: Simd>(x: Floats<S>) -> Floats<S> {
    let x = x.clamp_deterministic(-60.0, 60.0);
    let exponent = x.round_ties_even();
    let power: Floats<S> = ((exponent.to_ints() << MANTISSA_BITS) + 1_f32.to_bits() as i32).bitcast();
    power * eval_polynomial((x - exponent) * LN_2, &[1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0])
}

/// Approximates `log₂ x`, by the series of `2 atanh((m − 1) / (m + 1))` for a mantissa `m` near 1. Values that are not
/// positive give -126.
#[inline(always)]
pub fn log2<S: Simd>(x: Floats<S>) -> Floats<S> {
    let bits: Ints<S> = x.max_deterministic(f32::MIN_POSITIVE).bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
    let mantissa: Floats<S> = (bits - (exponent << MANTISSA_BITS)).bitcast();
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    to_floats(exponent) + eval_polynomial(ratio * ratio, &[0.4, 2.0 / 3.0, 2.0]) * ratio * LOG2_E
}

/// Approximates the cosine of `x` radians, as the Taylor series of the sine of its complement.
#[inline(always)]
pub fn cos<S: Simd>(x: Floats<S>) -> Floats<S> {
    let turns = x * TAU.recip();
    let angle = (-(turns - turns.round_ties_even()).abs() + 0.25) * TAU;
    eval_polynomial(angle * angle, &[1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0]) * angle
}
