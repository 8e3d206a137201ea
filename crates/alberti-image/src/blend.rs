//! Alpha blending of 8-bit sRGB values, with the source-over operator of Porter and Duff, "Compositing Digital Images"
//! (1984). For premultiplied colors it is `result = source + destination * (1 - source.alpha)`.

use std::sync::LazyLock;

use alberti_core::math::{Vec4, linear_from_srgb};

/// Converts a straight-alpha pixel to premultiplied RGB in [0, 255] and alpha in [0, 1].
#[inline]
pub fn premultiply([red, green, blue, alpha]: [u8; 4]) -> Vec4 {
    Vec4::new(red.into(), green.into(), blue.into(), 1.0) * (f32::from(alpha) / 255.0)
}

/// Composites `source`, in the form that [`premultiply`] returns, over the straight-alpha pixel `destination`.
#[inline]
pub fn blend_source_over(destination: &mut [u8; 4], source: Vec4) {
    if source.w > 0.0 {
        let sum = source + premultiply(*destination) * (1.0 - source.w);
        *destination =
            ((sum.truncate() * sum.w.recip()).extend(255.0 * sum.w) + 0.5).to_array().map(|value| value as u8);
    }
}

/// Composites a straight-alpha pixel over opaque white, for formats without alpha. Like the renderer, it blends in
/// linear space.
#[inline]
pub fn composite_over_white(&[red, green, blue, alpha]: &[u8; 4]) -> [u8; 3] {
    /// The linear value of every half step: entry `2 * n` is that of `n`, and entry `2 * n + 1` is a rounding threshold.
    static LINEAR_VALUES: LazyLock<[f32; 512]> =
        LazyLock::new(|| std::array::from_fn(|index| linear_from_srgb(index as f32 / 510.0)));
    match alpha {
        0 => [255; 3],
        255 => [red, green, blue],
        _ => [red, green, blue].map(|value| {
            let linear = 1.0 - (1.0 - LINEAR_VALUES[2 * usize::from(value)]) * (f32::from(alpha) / 255.0);
            (LINEAR_VALUES.partition_point(|&entry| entry <= linear) / 2) as u8
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blend_over_opaque_pixel_matches_integer_rounding() {
        for [source, destination, alpha, _] in (0..1_u32 << 24).map(u32::to_le_bytes) {
            let mut pixel = [destination, destination, destination, 255];
            blend_source_over(&mut pixel, premultiply([source, source, source, alpha]));
            let sum = u32::from(source) * u32::from(alpha) + u32::from(destination) * u32::from(255 - alpha);
            let expected = ((sum + 127) / 255) as u8;
            assert_eq!(pixel, [expected, expected, expected, 255], "{source} at alpha {alpha} over {destination}");
        }
    }
}
