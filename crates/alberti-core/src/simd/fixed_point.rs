//! 16-bit fixed-point arithmetic, on two values per lane.

use fearless_simd::prelude::*;

use super::lanes::{Ints, splat_i32};

/// A SIMD vector of 16 pairs of `i16`, with wrapping arithmetic. It has the bits of an [`Ints`], whose low 16 bits are
/// the first element of a pair.
pub type Pairs<S> = fearless_simd::i16x32<S>;

/// Broadcasts the low 16 bits of each of the two `values` to every lane.
#[inline(always)]
pub fn splat_pair<S: Simd>(simd: S, [first, second]: [i32; 2]) -> Pairs<S> {
    splat_i32(simd, first & 0xffff | second << 16).bitcast()
}

/// Packs the low 16 bits of `first` and of `second`.
#[inline(always)]
pub fn pack_pairs<S: Simd>(first: Ints<S>, second: Ints<S>) -> Pairs<S> {
    (first & 0xffff | second << 16).bitcast()
}

/// Sign-extends both elements of each pair.
#[inline(always)]
pub fn unpack_pairs<S: Simd>(pairs: Pairs<S>) -> [Ints<S>; 2] {
    let bits: Ints<S> = pairs.bitcast();
    [bits << 16 >> 16, bits >> 16]
}

/// Returns, for each pair, its elements at the two `indices`.
#[inline(always)]
pub fn swizzle_pairs<S: Simd>(pairs: Pairs<S>, indices: [u8; 2]) -> Pairs<S> {
    let mut bytes = [0; 16];
    for (byte, source) in (0..).zip(&mut bytes) {
        *source = byte / 4 * 4 + indices[usize::from(byte / 2 % 2)] * 2 + byte % 2;
    }
    let bytes = fearless_simd::u8x16::load_array(pairs.simd, bytes);
    pairs.swizzle_dyn_within_blocks(fearless_simd::u8x64::block_splat(bytes))
}

/// Multiplies Q15 numbers: `(a * b + 2¹⁴) >> 15`. x86 uses `pmulhrsw`, which the compiler does not derive from the
/// portable code.
#[inline(always)]
pub fn mul_q15<S: Simd>(a: Pairs<S>, b: Pairs<S>) -> Pairs<S> {
    let simd = a.simd;
    #[cfg(target_arch = "x86_64")]
    {
        use fearless_simd::{i16x8, i16x16};

        if let Some(token) = simd.level().as_avx512() {
            return Pairs::simd_from(simd, x86::mul_512(token, a.into(), b.into()));
        }
        if let Some(token) = simd.level().as_sse4_2() {
            let mut halves: [i16x16<S>; 2] = a.split().into();
            for (a, b) in halves.iter_mut().zip(<[i16x16<S>; 2]>::from(b.split())) {
                *a = if let Some(token) = simd.level().as_avx2() {
                    i16x16::simd_from(simd, x86::mul_256(token, (*a).into(), b.into()))
                } else {
                    let (a, b) = (a.split(), b.split());
                    let low = i16x8::simd_from(simd, x86::mul_128(token, a.0.into(), b.0.into()));
                    low.combine(i16x8::simd_from(simd, x86::mul_128(token, a.1.into(), b.1.into())))
                };
            }
            return halves[0].combine(halves[1]);
        }
    }
    Pairs::from_fn(
        simd,
        #[inline(always)]
        |index| ((i32::from(a[index]) * i32::from(b[index]) + (1 << 14)) >> 15) as i16,
    )
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn mul_512(_token: Avx512, a: __m512i, b: __m512i) -> __m512i {
            _mm512_mulhrs_epi16(a, b)
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn mul_256(_token: Avx2, a: __m256i, b: __m256i) -> __m256i {
            _mm256_mulhrs_epi16(a, b)
        }
    );
    fearless_simd::kernel!(
        #[inline(always)]
        pub fn mul_128(_token: Sse4_2, a: __m128i, b: __m128i) -> __m128i {
            _mm_mulhrs_epi16(a, b)
        }
    );
}
