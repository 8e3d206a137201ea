//! An approximate Gaussian blur: three box blurs along each axis. William Wells, "Efficient Synthesis of Gaussian
//! Filters by Cascaded Uniform Filters", 1986.

/// Blurs a row-major `image` of `side` × `side` values, with a standard deviation of `sigma` texels. Values outside the
/// image are zero.
pub fn apply_gaussian_blur(image: &mut [f32], scratch: &mut Vec<f32>, side: usize, sigma: f32) {
    let radius = (sigma as usize).min(side / 4).max(1);
    scratch.resize(image.len(), 0.0);
    for _ in 0..2 {
        box_blur_columns(image, scratch, side, radius);
        box_blur_columns(scratch, image, side, radius);
        box_blur_columns(image, scratch, side, radius);
        // Transpose, so that the next iteration blurs the other axis.
        for (column, row) in image.chunks_exact_mut(side).enumerate() {
            row.iter_mut().zip(scratch.chunks_exact(side)).for_each(|(value, source)| *value = source[column]);
        }
    }
}

/// Writes the mean of the values within `radius` rows of each value to `output`, using a running sum.
fn box_blur_columns(input: &[f32], output: &mut [f32], side: usize, radius: usize) {
    let (weight, get_row) = (1.0 / (2 * radius + 1) as f32, |y: usize| input.get(y * side..(y + 1) * side));
    output[..side].fill(0.0);
    for leading_row in 0..side + radius {
        let start = leading_row.saturating_sub(radius) * side;
        if start > 0 {
            output.copy_within(start - side..start, start);
        }
        let means = output[start..start + side].iter_mut();
        match (get_row(leading_row), leading_row.checked_sub(2 * radius + 1).and_then(get_row)) {
            (Some(entering), Some(leaving)) => {
                means.zip(entering).zip(leaving).for_each(|((mean, a), b)| *mean += (a - b) * weight);
            }
            (Some(entering), None) => means.zip(entering).for_each(|(mean, value)| *mean += value * weight),
            (None, Some(leaving)) => means.zip(leaving).for_each(|(mean, value)| *mean -= value * weight),
            (None, None) => {}
        }
    }
}
