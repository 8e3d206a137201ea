//! The memory layout of a mip chain, and its generation with a box filter. See Williams, "Pyramidal Parametrics"
//! (1983).

use std::ops::RangeInclusive;

use bytemuck::Pod;

use alberti_core::archive::Archive;

/// The layout of a mip chain, with the smallest level first. Each level has a border of one texel.
///
/// The offset of a level is a formula instead of a table, so that each SIMD lane computes its own with three shifts:
/// `(interior_texels >> (2 * level)) + (border_texels >> level) + LEVEL_PADDING * (last_level - level)`.
#[derive(Clone, Copy, Archive)]
pub struct MipLayout {
    /// The width and height of level 0, in texels.
    pub size: [u32; 2],
    /// The index of the smallest level, which is 1×1.
    pub last_level: u32,
    /// An upper bound on the interior texels of all levels after level 0.
    pub interior_texels: u32,
    /// An upper bound on the border texels of all levels after level 0.
    pub border_texels: u32,
}

impl MipLayout {
    /// Extra texels per level, for the border corners and for what the shifts truncate.
    pub const LEVEL_PADDING: u32 = 16;

    pub(crate) fn new(size: [u32; 2]) -> Self {
        let [width, height] = size;
        let last_level = width.max(height).max(1).ilog2();
        Self {
            size,
            last_level,
            interior_texels: width.saturating_mul(height).div_ceil(3),
            border_texels: 3 * (width + height),
        }
    }

    /// The offset of `level` in texels, at the top left of its border.
    #[inline]
    pub(crate) fn level_offset(self, level: u32) -> usize {
        ((self.interior_texels >> (2 * level))
            + (self.border_texels >> level)
            + Self::LEVEL_PADDING * (self.last_level - level)) as usize
    }

    /// The width and height of `level`, without its border.
    #[inline]
    pub(crate) fn level_size(self, level: u32) -> [usize; 2] {
        self.size.map(|dimension| (dimension >> level).max(1) as usize)
    }

    /// The length of the whole chain in texels, including borders and padding.
    pub fn texel_count(self) -> usize {
        self.prefix_texel_count(0)
    }

    /// The length in texels of the prefix of the chain that holds `finest_level` and all coarser levels.
    #[inline]
    pub fn prefix_texel_count(self, finest_level: u32) -> usize {
        let level = finest_level.min(self.last_level);
        let [width, height] = self.level_size(level);
        self.level_offset(level) + (width + 2) * (height + 2)
    }
}

/// The storage type of one channel of a texel.
pub(crate) trait TexelChannel: Pod + Into<u32> {
    fn from_u32(value: u32) -> Self;
}

impl TexelChannel for u8 {
    fn from_u32(value: u32) -> Self {
        value as Self
    }
}

impl TexelChannel for u16 {
    fn from_u32(value: u32) -> Self {
        value as Self
    }
}

/// Writes `levels` of the chain in `texels`. `decode_row(y, row)` produces the rows of level 0. Levels that are finer
/// than `levels` are computed row by row, and are not stored.
pub(crate) fn build_levels<T: TexelChannel, const N: usize>(
    layout: MipLayout,
    levels: RangeInclusive<u32>,
    texels: &mut [[T; N]],
    decode_row: &dyn Fn(usize, &mut [[T; N]]),
) {
    let (first_level, mut filter) = (*levels.start(), BoxFilter { sums: Vec::new(), means: Vec::new() });
    let mut windows: Vec<_> = (0..first_level).map(|level| RowWindow::new(layout.level_size(level))).collect();
    fill_level(&mut texels[layout.level_offset(first_level)..], layout.level_size(first_level), |y, row| {
        stream_row(&mut windows, &mut filter, decode_row, y, row);
    });
    for level in levels.skip(1) {
        let (destination, source) = texels.split_at_mut(layout.level_offset(level - 1));
        let source_size @ [source_width, _] = layout.level_size(level - 1);
        let get_source_row = |y: usize| &source[(y + 1) * (source_width + 2) + 1..][..source_width];
        fill_level(&mut destination[layout.level_offset(level)..], layout.level_size(level), |y, row| {
            filter.downsample(source_size, get_source_row, y, row);
        });
    }
}

/// The most recent rows of a level that is not stored.
struct RowWindow<T, const N: usize> {
    level_size: [usize; 2],
    /// Row `y` is at index `y % MAX_TAP_COUNT`.
    rows: [Vec<[T; N]>; MAX_TAP_COUNT],
    /// The number of rows that have been computed.
    row_count: usize,
}

impl<T: TexelChannel, const N: usize> RowWindow<T, N> {
    fn new(level_size: [usize; 2]) -> Self {
        Self { level_size, rows: std::array::from_fn(|_| vec![[T::zeroed(); N]; level_size[0]]), row_count: 0 }
    }
}

/// Computes row `y` of the level that follows those of `windows`. `y` must increase from call to call.
fn stream_row<T: TexelChannel, const N: usize>(
    windows: &mut [RowWindow<T, N>],
    filter: &mut BoxFilter<T>,
    decode_row: &dyn Fn(usize, &mut [[T; N]]),
    y: usize,
    row: &mut [[T; N]],
) {
    let Some((source, finer_windows)) = windows.split_last_mut() else { return decode_row(y, row) };
    while source.row_count < (2 * y + MAX_TAP_COUNT).min(source.level_size[1]) {
        let source_row = &mut source.rows[source.row_count % MAX_TAP_COUNT];
        stream_row(finer_windows, filter, decode_row, source.row_count, source_row);
        source.row_count += 1;
    }
    filter.downsample(source.level_size, |y| &source.rows[y % MAX_TAP_COUNT], y, row);
}

/// The scratch rows of the box filter.
struct BoxFilter<T> {
    sums: Vec<u32>,
    means: Vec<T>,
}

impl<T: TexelChannel> BoxFilter<T> {
    /// Computes row `y` of a level from the rows of the next finer level.
    fn downsample<'a, const N: usize>(
        &mut self,
        [source_width, source_height]: [usize; 2],
        get_source_row: impl Fn(usize) -> &'a [[T; N]],
        y: usize,
        row: &mut [[T; N]],
    ) {
        let get_channels = |y| get_source_row(y).as_flattened();
        if source_width.is_multiple_of(2) && source_height.is_multiple_of(2) {
            return downsample_2x2([get_channels(2 * y), get_channels(2 * y + 1)], &mut self.means, row);
        }
        let [(a, a_weight), (b, b_weight), (c, c_weight)] =
            compute_taps(y, source_height).map(|(y, weight)| (get_channels(y), weight));
        self.sums.clear();
        let columns = a.iter().zip(b).zip(c);
        self.sums.extend(columns.map(|((&a, &b), &c)| a.into() * a_weight + b.into() * b_weight + c.into() * c_weight));
        downsample_row(self.sums.as_chunks().0, row);
    }
}

/// Averages the 2×2 blocks of two rows of even width. It computes a mean at every column and keeps every second one,
/// because that vectorizes for any `N`.
fn downsample_2x2<T: TexelChannel, const N: usize>([upper, lower]: [&[T]; 2], means: &mut Vec<T>, row: &mut [[T; N]]) {
    // The sum of two 15-bit values fits in 16 bits.
    let column_sums =
        |start: usize| upper[start..].iter().zip(&lower[start..]).map(|(&a, &b)| (a.into() + b.into()) as u16);
    means.clear();
    means.extend(
        column_sums(0).zip(column_sums(N)).map(|(left, right)| T::from_u32(left.midpoint(right).div_ceil(2).into())),
    );
    means.extend([T::zeroed(); N]);
    for (texel, [mean, _]) in row.iter_mut().zip(means.as_chunks::<N>().0.as_chunks::<2>().0) {
        *texel = *mean;
    }
}

/// The most source texels on one axis that a destination texel covers.
const MAX_TAP_COUNT: usize = 3;
/// The fixed-point sum of the weights from [`compute_taps`].
const TAP_WEIGHT_SUM: u32 = 256;

/// The box filter taps on one axis: the source texels that destination texel `index` covers, with their weights. An odd
/// `source_size` needs three taps.
fn compute_taps(index: usize, source_size: usize) -> [(usize, u32); MAX_TAP_COUNT] {
    if source_size.is_multiple_of(2) || source_size == 1 {
        return [
            (2 * index, TAP_WEIGHT_SUM / 2),
            ((2 * index + 1).min(source_size - 1), TAP_WEIGHT_SUM / 2),
            (2 * index, 0),
        ];
    }
    let to_weight = |coverage: usize| ((coverage * TAP_WEIGHT_SUM as usize + source_size / 2) / source_size) as u32;
    let (first, last) = (to_weight(source_size / 2 - index), to_weight(index + 1));
    [(2 * index, first), (2 * index + 1, TAP_WEIGHT_SUM - first - last), (2 * index + 2, last)]
}

/// Filters horizontally a row of `sums` that are already filtered vertically.
fn downsample_row<T: TexelChannel, const N: usize>(sums: &[[u32; N]], row: &mut [[T; N]]) {
    const WEIGHT_SUM_2D: u32 = TAP_WEIGHT_SUM * TAP_WEIGHT_SUM;
    let normalize = |sum: u32| T::from_u32((sum + WEIGHT_SUM_2D / 2) / WEIGHT_SUM_2D);
    if let (pairs, []) = sums.as_chunks::<2>() {
        for (texel, [left, right]) in row.iter_mut().zip(pairs) {
            *texel = std::array::from_fn(|channel| normalize((left[channel] + right[channel]) * (TAP_WEIGHT_SUM / 2)));
        }
        return;
    }
    for (x, texel) in row.iter_mut().enumerate() {
        let taps = compute_taps(x, sums.len());
        *texel =
            std::array::from_fn(|channel| normalize(taps.iter().map(|&(x, weight)| sums[x][channel] * weight).sum()));
    }
}

/// Calls `fill_row` for each interior row of `level`, and fills the border by wrapping around.
pub(crate) fn fill_level<T: Copy>(
    level: &mut [T],
    [width, height]: [usize; 2],
    mut fill_row: impl FnMut(usize, &mut [T]),
) {
    let stride = width + 2;
    for (y, row) in level[stride..].chunks_exact_mut(stride).take(height).enumerate() {
        fill_row(y, &mut row[1..=width]);
        (row[0], row[width + 1]) = (row[width], row[1]);
    }
    level.copy_within(height * stride..(height + 1) * stride, 0);
    level.copy_within(stride..2 * stride, (height + 1) * stride);
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAX_VALUE: u16 = i16::MAX as u16;

    #[test]
    fn downsample_2x2_block_gives_rounded_mean() {
        let mut rng = alberti_core::rng::Rng::new(1);
        let rows =
            [(); 2].map(|()| [(); 60].map(|()| [MAX_VALUE, rng.next_u64() as u16 & MAX_VALUE][rng.next_index(2)]));
        let mut downsampled = [[0; 3]; 10];
        downsample_2x2([&rows[0], &rows[1]], &mut Vec::new(), &mut downsampled);
        for (index, &mean) in downsampled.as_flattened().iter().enumerate() {
            let left = index / 3 * 6 + index % 3;
            let sum: u32 = rows.iter().map(|row| u32::from(row[left]) + u32::from(row[left + 3])).sum();
            assert_eq!(u32::from(mean), (sum + 2) / 4);
        }
    }

    #[test]
    fn layout_any_size_has_disjoint_levels() {
        let dimensions = (1..70).chain([255, 1000, 4097, 16383, 16384]);
        for size in dimensions.clone().flat_map(|width| dimensions.clone().map(move |height| [width, height])) {
            let layout = MipLayout::new(size);
            for level in 1..=layout.last_level {
                let [width, height] = layout.level_size(level);
                assert!(
                    layout.level_offset(level) + (width + 2) * (height + 2) <= layout.level_offset(level - 1),
                    "{size:?}"
                );
            }
        }
    }
}
