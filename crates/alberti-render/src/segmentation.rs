//! The pixel count and the 2D bounding box of each id in an id image.

use std::collections::BTreeMap;

use crate::target::BufferLengthError;

/// The pixels of an image that have one id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The object id or class id, which is never 0.
    pub id: u32,
    /// The number of pixels, at least 1.
    pub pixel_count: usize,
    /// The first column and the first row of the bounding box, counted from the top left.
    pub min: [u32; 2],
    /// One more than the last column and the last row, so `max - min` is the size of the box.
    pub max: [u32; 2],
}

/// Returns the visible pixel count and the 2D bounding box of each id in `ids`, a row-major image of `size` pixels, in
/// ascending order of id. The background, id 0, is omitted.
///
/// ```
/// use alberti_render::{Segment, measure_segments};
///
/// let segments = measure_segments(&[0, 7, 7, 0, 0, 7], [3, 2])?;
/// assert_eq!(segments, [Segment { id: 7, pixel_count: 3, min: [1, 0], max: [3, 2] }]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "bounding_boxes")]
pub fn measure_segments(ids: &[u32], size: [u32; 2]) -> Result<Vec<Segment>, BufferLengthError> {
    BufferLengthError::check("ids", ids.len(), size, 1)?;
    let mut segments = BTreeMap::new();
    for (row_ids, row) in ids.chunks(size[0].max(1) as usize).zip(0..) {
        let mut end = 0;
        for run in row_ids.chunk_by(u32::eq) {
            let (id, start) = (run[0], end);
            end += run.len() as u32;
            if id != 0 {
                let segment =
                    segments.entry(id).or_insert(Segment { id, pixel_count: 0, min: [start, row], max: [end, row] });
                segment.pixel_count += run.len();
                segment.min[0] = segment.min[0].min(start);
                segment.max = [segment.max[0].max(end), row + 1];
            }
        }
    }
    Ok(segments.into_values().collect())
}
