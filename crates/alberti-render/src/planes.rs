//! The output images of a pass, and their division into bands and tiles that threads write independently.

use crate::tiling::MAX_TILE_SIZE;
use alberti_asset::Float4;

/// One or more row-major images of the same size.
pub trait Planes: Send {
    /// The rows of a rectangle that is no taller than a tile.
    type Rows: Send;

    /// Removes and returns the first `pixel_count` pixels of each image.
    fn split_off_pixels(&mut self, pixel_count: usize) -> Self;

    /// Splits a band into its rows of `width` pixels.
    fn into_rows(self, width: usize) -> Self::Rows;

    /// Removes and returns the first `column_count` columns of `rows`.
    fn split_off_columns(rows: &mut Self::Rows, column_count: usize) -> Self::Rows;
}

/// The same range of columns from each row of a band of one image.
pub struct Rows<'a, T> {
    /// `None` for an empty image, which then costs nothing to split.
    rows: Option<[&'a mut [T]; MAX_TILE_SIZE[1] as usize]>,
    row_count: usize,
}

impl<'a, T> Rows<'a, T> {
    /// Returns the rows, or `None` if the image is empty.
    pub fn get_mut(&mut self) -> Option<&mut [&'a mut [T]]> {
        self.rows.as_mut().map(|rows| &mut rows[..self.row_count])
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_none()
    }
}

impl<'a, T: Send> Planes for &'a mut [T] {
    type Rows = Rows<'a, T>;

    #[inline(always)]
    fn split_off_pixels(&mut self, pixel_count: usize) -> Self {
        self.split_off_mut(..pixel_count.min(self.len())).unwrap_or_default()
    }

    #[inline(always)]
    fn into_rows(self, width: usize) -> Self::Rows {
        let mut rows = self.chunks_mut(width);
        let row_count = rows.len();
        Rows { rows: (row_count > 0).then(|| std::array::from_fn(|_| rows.next().unwrap_or_default())), row_count }
    }

    #[inline(always)]
    fn split_off_columns(Rows { rows, row_count }: &mut Self::Rows, column_count: usize) -> Self::Rows {
        let rows = rows.as_mut().map(|rows| std::array::from_fn(|row| rows[row].split_off_pixels(column_count)));
        Rows { rows, row_count: *row_count }
    }
}

/// Defines [`OutputPlanes`] and [`OutputRows`] from one list of outputs and their pixel types.
macro_rules! define_outputs {
    ($($name:ident: $pixel:ty),*) => {
        /// An image for each output. Those that were not requested are empty.
        #[derive(Default)]
        pub struct OutputPlanes<'a> {
            $(pub $name: &'a mut [$pixel]),*
        }

        /// The rows of each output in a band or a tile.
        pub struct OutputRows<'a> {
            $(pub $name: Rows<'a, $pixel>),*
        }

        impl OutputPlanes<'_> {
            pub fn reborrow(&mut self) -> OutputPlanes<'_> {
                OutputPlanes { $($name: self.$name),* }
            }
        }

        impl<'a> Planes for OutputPlanes<'a> {
            type Rows = OutputRows<'a>;

            fn split_off_pixels(&mut self, pixel_count: usize) -> Self {
                Self { $($name: self.$name.split_off_pixels(pixel_count)),* }
            }

            #[inline(always)]
            fn into_rows(self, width: usize) -> Self::Rows {
                OutputRows { $($name: self.$name.into_rows(width)),* }
            }

            #[inline(always)]
            fn split_off_columns(rows: &mut Self::Rows, column_count: usize) -> Self::Rows {
                OutputRows { $($name: <&mut [$pixel]>::split_off_columns(&mut rows.$name, column_count)),* }
            }
        }
    };
}

define_outputs!(
    rgb: [u8; 3], rgba: [u8; 4], linear_color: Float4, depth: f32, normals: [f32; 3], object_ids: u32, class_ids: u32
);

impl OutputPlanes<'_> {
    pub fn has_color(&self) -> bool {
        !(self.rgb.is_empty() && self.rgba.is_empty() && self.linear_color.is_empty())
    }

    pub fn has_aovs(&self) -> bool {
        !(self.depth.is_empty() && self.normals.is_empty() && self.object_ids.is_empty() && self.class_ids.is_empty())
    }
}

impl OutputRows<'_> {
    pub fn has_aovs(&self) -> bool {
        !(self.depth.is_empty() && self.normals.is_empty() && self.object_ids.is_empty() && self.class_ids.is_empty())
    }
}
