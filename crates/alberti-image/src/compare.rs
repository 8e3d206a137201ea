//! Per-pixel comparison of a frame with a reference image.

use crate::Frame;

/// The result of [`Frame::compare`].
#[derive(Clone, Debug)]
pub struct FrameDifference {
    /// The number of differing pixels. A pixel that is out of bounds in either frame differs.
    #[doc(alias = "pixel_count")]
    pub pixels: u64,
    /// The maximum absolute difference in any channel, in [0, 255].
    #[doc(alias = "max_difference")]
    pub largest: u8,
    /// The diff image: a dimmed grayscale copy of the reference, with differing pixels marked from yellow (small
    /// difference) to red (large).
    #[doc(alias = "diff_image")]
    pub picture: Frame,
}

impl Frame {
    /// Finds the pixels in which any 8-bit channel differs from `reference` by more than `tolerance`. The color of a
    /// pixel that is fully transparent in both frames is ignored.
    ///
    /// # Panics
    /// If the diff image does not fit in memory. [`Frame::try_compare`] returns that error.
    pub fn compare(&self, reference: &Frame, tolerance: u8) -> FrameDifference {
        self.try_compare(reference, tolerance).expect("the diff image fits in memory")
    }

    /// Like [`Frame::compare`], but fails if the diff image does not fit in memory.
    pub fn try_compare(&self, reference: &Frame, tolerance: u8) -> Result<FrameDifference, crate::FrameSizeError> {
        let [width, height] = [0, 1].map(|axis| self.size()[axis].max(reference.size()[axis]));
        let mut diff_image = Frame::new(width, height)?;
        let (mut pixel_count, mut max_difference) = (0, 0);
        for (row, y) in diff_image.pixels_mut().chunks_mut(width as usize).zip(0..) {
            for (output, x) in row.iter_mut().zip(0..) {
                let get_pixel = |frame: &Frame| (x < frame.size()[0] && y < frame.size()[1]).then(|| frame.pixel(x, y));
                let pair = get_pixel(self).zip(get_pixel(reference));
                let difference = pair.map_or(u8::MAX, |(actual, expected)| max_channel_difference(actual, expected));
                max_difference = difference.max(max_difference);
                *output = match pair {
                    Some((_, expected)) if difference <= tolerance => to_dimmed_gray(expected),
                    _ => {
                        pixel_count += 1;
                        [255, 192_u8.saturating_sub(difference.saturating_mul(4)), 0, 255]
                    }
                };
            }
        }
        Ok(FrameDifference { pixels: pixel_count, largest: max_difference, picture: diff_image })
    }
}

fn max_channel_difference(a: [u8; 4], b: [u8; 4]) -> u8 {
    if a[3] == 0 && b[3] == 0 { 0 } else { (0..4).map(|channel| a[channel].abs_diff(b[channel])).fold(0, u8::max) }
}

/// Approximates luma as `(R + 2G + B) / 4`, multiplies it by alpha, and dims it to a third.
fn to_dimmed_gray(pixel: [u8; 4]) -> [u8; 4] {
    let [red, green, blue, alpha] = pixel.map(u32::from);
    let gray = ((red + 2 * green + blue) * alpha / (12 * 255)) as u8;
    [gray, gray, gray, 255]
}
