//! Encoding of linear colors as 8-bit sRGB: a polynomial in their square roots, evaluated in 16-bit fixed point.

use crate::settings::OutputEncoding;
use alberti_core::simd::*;

/// The fixed-point value of a square root of 1.
const ROOT_ONE: f32 = (1 << 14) as f32;
/// The fractional bits of an sRGB code before it is rounded.
const CODE_FRACTION_BITS: u32 = 4;
/// Coefficients of `255 * srgb(x) + 0.5` as a polynomial in `√x`, highest degree first. A minimax fit, with an error of
/// at most a fifth of a step.
const CURVE: [f32; 5] = [-78.953_52, 214.942_5, -240.964_4, 369.222, -8.936_877];
/// The square root of the end of the linear segment of the sRGB transfer function, and the slope of that segment.
const LINEAR_LIMIT_ROOT: f32 = 0.055_953_55;
const LINEAR_SLOPE: f32 = 12.92;

/// The square roots of 16 linear colors, and their 8-bit alpha.
#[derive(Clone, Copy)]
pub struct UnencodedPixels<S: Simd> {
    red_green: Pairs<S>,
    /// In the low 16 bits.
    blue: Ints<S>,
    alpha: Ints<S>,
}

impl<S: Simd> UnencodedPixels<S> {
    /// `color` must be in [0, 1], apart from rounding errors above 1.
    #[inline(always)]
    pub fn new(color: Vec3s<S>, alpha: Ints<S>) -> Self {
        // After adding this, the low bits of a float are its fixed-point value.
        const BIAS: f32 = (1 << (f32::MANTISSA_DIGITS - 1)) as f32 / ROOT_ONE;
        let [red, green, blue] = [color.x.sqrt() + BIAS, color.y.sqrt() + BIAS, color.z.sqrt() + BIAS];
        Self { red_green: pack_pairs(red.bitcast(), green.bitcast()), blue: blue.bitcast(), alpha }
    }
}

/// Returns the packed 8-bit RGBA of two packets, whose blue channels share a vector.
#[inline(always)]
pub fn encode_pixels<S: Simd>([first, second]: [UnencodedPixels<S>; 2], encoding: OutputEncoding) -> [Ints<S>; 2] {
    let roots = [first.red_green, second.red_green, pack_pairs(first.blue, second.blue)];
    let [first_codes, second_codes, blue] = match encoding {
        OutputEncoding::Srgb => [encode_roots(roots[0]), encode_roots(roots[1]), encode_roots(roots[2])],
        OutputEncoding::Linear => [quantize_squares(roots[0]), quantize_squares(roots[1]), quantize_squares(roots[2])],
    };
    [pack_pixels(first_codes, blue << 16, first.alpha), pack_pixels(second_codes, blue & !0xffff, second.alpha)]
}

/// Like [`encode_roots`], without the transfer function.
#[inline(always)]
fn quantize_squares<S: Simd>(roots: Pairs<S>) -> Ints<S> {
    // The square has 13 fractional bits, and a Q15 product removes 15.
    let scale = Pairs::splat(roots.simd, 255 << (CODE_FRACTION_BITS + 2));
    ((mul_q15(mul_q15(roots, roots), scale) + (1_i16 << (CODE_FRACTION_BITS - 1))) >> CODE_FRACTION_BITS).bitcast()
}

#[inline(always)]
fn pack_pixels<S: Simd>(red_green: Ints<S>, shifted_blue: Ints<S>, alpha: Ints<S>) -> Ints<S> {
    (red_green | red_green >> 8) & 0xffff | shifted_blue | alpha << 24
}

/// Returns the pairs of 8-bit codes for the fixed-point square roots `roots`.
#[inline(always)]
fn encode_roots<S: Simd>(roots: Pairs<S>) -> Ints<S> {
    let to_fixed =
        |value: f32, fraction_bits: u32| (value * (1 << fraction_bits) as f32 + 0.5_f32.copysign(value)) as i16;
    // A Q15 product with a root has one fractional bit less than the other factor.
    let mut curve = Pairs::splat(roots.simd, to_fixed(CURVE[0], CODE_FRACTION_BITS + 4));
    for degree in (0..4).rev() {
        curve = mul_q15(curve, roots) + to_fixed(CURVE[4 - degree as usize], CODE_FRACTION_BITS + degree);
    }
    // Within the linear segment, the roots can be scaled by 32 to keep their precision. Their square has 23 fractional bits.
    let slope = Pairs::splat(roots.simd, to_fixed(LINEAR_SLOPE * 255.0 / (1 << 8) as f32, CODE_FRACTION_BITS));
    let line = mul_q15(mul_q15(roots << 5, roots << 5), slope) + to_fixed(0.5, CODE_FRACTION_BITS);
    let is_linear = roots.simd_lt((LINEAR_LIMIT_ROOT * ROOT_ONE) as i16);
    (is_linear.select(line, curve) >> CODE_FRACTION_BITS).bitcast()
}

#[cfg(test)]
mod tests {
    use super::*;
    use alberti_core::math::linear_from_srgb;

    /// Each 8-bit code must survive decoding and encoding, with a margin of a fifth of a step on both sides.
    #[test]
    fn encode_srgb_round_trips_every_code() {
        let simd = Fallback::new();
        for (code, offset) in (0..=255).flat_map(|code| [-0.2, 0.0, 0.2].map(|offset| (code, offset))) {
            let linear = splat_f32(simd, linear_from_srgb(((code as f32 + offset) / 255.0).clamp(0.0, 1.0)));
            let (black, alpha) = (splat_f32(simd, 0.0), splat_i32(simd, 7));
            let colors = [Vec3s::new(linear, black, linear), Vec3s::new(black, linear, linear)];
            let pixels = encode_pixels(colors.map(|color| UnencodedPixels::new(color, alpha)), OutputEncoding::Srgb);
            assert_eq!(pixels.map(|pixels| pixels[0].to_le_bytes()), [[code, 0, code, 7], [0, code, code, 7]]);
        }
    }
}
