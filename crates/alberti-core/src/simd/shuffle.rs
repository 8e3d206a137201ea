//! Shuffles of 128-bit blocks of four lanes. Within a block, a shuffle is one instruction on every supported CPU.

use fearless_simd::i32x4;

use fearless_simd::prelude::*;

use super::lanes::Ints;

/// Transposes the 4×4 matrix that each block forms across four vectors.
#[inline(always)]
pub fn transpose_in_blocks<S: Simd>([a, b, c, d]: [Ints<S>; 4]) -> [Ints<S>; 4] {
    const LOW: i32 = 0b01_00_01_00;
    const HIGH: i32 = 0b11_10_11_10;
    const EVEN: i32 = 0b10_00_10_00;
    const ODD: i32 = 0b11_01_11_01;
    let (ab_low, ab_high) = (shuffle::<S, LOW>(a, b), shuffle::<S, HIGH>(a, b));
    let (cd_low, cd_high) = (shuffle::<S, LOW>(c, d), shuffle::<S, HIGH>(c, d));
    [
        shuffle::<S, EVEN>(ab_low, cd_low),
        shuffle::<S, ODD>(ab_low, cd_low),
        shuffle::<S, EVEN>(ab_high, cd_high),
        shuffle::<S, ODD>(ab_high, cd_high),
    ]
}

/// Splits a vector into its four blocks.
#[inline(always)]
fn split_blocks<S: Simd>(values: Ints<S>) -> [i32x4<S>; 4] {
    let (low, high) = values.split();
    let (low, high) = (low.split(), high.split());
    [low.0, low.1, high.0, high.1]
}

/// Deinterleaves the eight blocks of `first` and `second` into `[even_blocks, odd_blocks]`.
#[inline(always)]
pub(super) fn unzip_blocks<S: Simd>(first: Ints<S>, second: Ints<S>) -> [Ints<S>; 2] {
    let ([a, b, c, d], [e, f, g, h]) = (split_blocks(first), split_blocks(second));
    [a.combine(c).combine(e.combine(g)), b.combine(d).combine(f.combine(h))]
}

/// Interleaves blocks: the inverse of [`unzip_blocks`].
#[inline(always)]
pub(super) fn zip_blocks<S: Simd>(even: Ints<S>, odd: Ints<S>) -> [Ints<S>; 2] {
    let ([a, c, e, g], [b, d, f, h]) = (split_blocks(even), split_blocks(odd));
    [a.combine(b).combine(c.combine(d)), e.combine(f).combine(g.combine(h))]
}

/// Broadcasts element `i` of each block across that block, in result `i`. This converts one value per lane to the
/// layout of [`load_blocks`](super::load_blocks).
#[inline(always)]
pub fn broadcast_in_blocks<S: Simd>(values: Ints<S>) -> [Ints<S>; 4] {
    [
        shuffle::<S, 0x00>(values, values),
        shuffle::<S, 0x55>(values, values),
        shuffle::<S, 0xaa>(values, values),
        shuffle::<S, 0xff>(values, values),
    ]
}

/// `shufps`: in each block, selects two elements of `a` and then two of `b` by the 2-bit fields of `CONTROL`, least
/// significant first. x86 uses the intrinsic, because the compiler does not derive it from the portable code.
#[inline(always)]
fn shuffle<S: Simd, const CONTROL: i32>(a: Ints<S>, b: Ints<S>) -> Ints<S> {
    let simd = a.simd;
    #[cfg(target_arch = "x86_64")]
    {
        use fearless_simd::{f32x4, f32x8};

        use super::lanes::Floats;

        let (a, b) = (a.bitcast::<Floats<S>>(), b.bitcast::<Floats<S>>());
        if let Some(token) = simd.level().as_avx512() {
            return Floats::simd_from(simd, x86::shuffle_512::<CONTROL>(token, a.into(), b.into())).bitcast();
        }
        if let Some(token) = simd.level().as_sse4_2() {
            let mut halves: [f32x8<S>; 2] = a.split().into();
            for (a, b) in halves.iter_mut().zip(<[f32x8<S>; 2]>::from(b.split())) {
                *a = if let Some(token) = simd.level().as_avx2() {
                    f32x8::simd_from(simd, x86::shuffle_256::<CONTROL>(token, (*a).into(), b.into()))
                } else {
                    let (a, b) = (a.split(), b.split());
                    let low = f32x4::simd_from(simd, x86::shuffle_128::<CONTROL>(token, a.0.into(), b.0.into()));
                    low.combine(f32x4::simd_from(simd, x86::shuffle_128::<CONTROL>(token, a.1.into(), b.1.into())))
                };
            }
            return halves[0].combine(halves[1]).bitcast();
        }
    }
    Ints::from_fn(
        simd,
        #[inline(always)]
        |lane| (if lane & 2 == 0 { &a } else { &b })[(lane & !3) + (CONTROL as usize >> (2 * (lane & 3)) & 3)],
    )
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn shuffle_512<const CONTROL: i32>(_token: Avx512, a: __m512, b: __m512) -> __m512 {
            _mm512_shuffle_ps::<CONTROL>(a, b)
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn shuffle_256<const CONTROL: i32>(_token: Avx2, a: __m256, b: __m256) -> __m256 {
            _mm256_shuffle_ps::<CONTROL>(a, b)
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn shuffle_128<const CONTROL: i32>(_token: Sse4_2, a: __m128, b: __m128) -> __m128 {
            _mm_shuffle_ps::<CONTROL>(a, b)
        }
    );
}

/// Shuffles the bytes within each 16-byte block by `indices`. An index of 128 gives zero.
#[inline(always)]
pub fn shuffle_bytes<S: Simd>(values: Ints<S>, indices: fearless_simd::u8x64<S>) -> Ints<S> {
    let shuffled = values.swizzle_dyn_within_blocks(indices);
    // `pshufb` and `tbl` give zero for index 128. The scalar fallback needs a mask.
    if values.simd.level().is_fallback() {
        shuffled & !(indices.bitcast::<fearless_simd::i8x64<S>>() >> 7).bitcast::<Ints<S>>()
    } else {
        shuffled
    }
}
