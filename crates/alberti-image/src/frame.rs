//! The framebuffer: a color buffer, and optional buffers of linear color and of arbitrary output variables (AOVs).

use std::fmt;

use alberti_core::Error;

/// An image of 8-bit sRGB pixels with straight alpha, in row-major order with the top row first.
#[doc(alias = "Framebuffer")]
#[derive(Clone, PartialEq)]
pub struct Frame {
    size: [u32; 2],
    pixels: Vec<[u8; 4]>,
    linear_pixels: Vec<[f32; 4]>,
    depths: Vec<f32>,
    normals: Vec<[f32; 3]>,
    object_ids: Vec<u32>,
}

/// The buffers of a [`Frame`]: 8-bit color, linear color, depths, normals and object ids.
type BuffersMut<'a> = (&'a mut [[u8; 4]], &'a mut [[f32; 4]], &'a mut [f32], &'a mut [[f32; 3]], &'a mut [u32]);

/// The error for a width or height of zero, or above [`Frame::MAX_DIMENSION`], or for a frame whose buffers do not fit
/// in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameSizeError {
    size: [u32; 2],
    is_out_of_memory: bool,
}

impl FrameSizeError {
    /// Fails unless the width and the height in `size` are in [1, [`Frame::MAX_DIMENSION`]].
    #[doc(hidden)]
    pub fn check(size: [u32; 2]) -> Result<(), Self> {
        let is_valid = size.iter().all(|dimension| (1..=Frame::MAX_DIMENSION).contains(dimension));
        if is_valid { Ok(()) } else { Err(Self { size, is_out_of_memory: false }) }
    }

    /// Creates the error for a failed allocation of a buffer that a frame of `size` needs.
    #[doc(hidden)]
    pub fn out_of_memory(size: [u32; 2]) -> Self {
        Self { size, is_out_of_memory: true }
    }
}

impl fmt::Display for FrameSizeError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [width, height] = self.size;
        if self.is_out_of_memory {
            write!(formatter, "a {width}x{height} frame requires more memory than is available: reduce its size")
        } else {
            write!(formatter, "frame width and height must be in [1, {}], got {width}x{height}", Frame::MAX_DIMENSION)
        }
    }
}

impl std::error::Error for FrameSizeError {}

impl From<FrameSizeError> for Error {
    fn from(error: FrameSizeError) -> Self {
        if error.is_out_of_memory { Self::limit_exceeded(error) } else { Self::invalid_argument(error) }
            .with_source(error)
    }
}

impl Frame {
    /// The maximum width and height, in pixels.
    pub const MAX_DIMENSION: u32 = 16384;

    /// Creates a transparent frame with no AOV buffer.
    pub fn new(width: u32, height: u32) -> Result<Self, FrameSizeError> {
        let size = [width, height];
        FrameSizeError::check(size)?;
        Ok(Self {
            size,
            pixels: allocate_plane(size)?,
            linear_pixels: Vec::new(),
            depths: Vec::new(),
            normals: Vec::new(),
            object_ids: Vec::new(),
        })
    }

    /// Creates a transparent frame that also stores arbitrary output variables (AOVs): a depth, a normal and an object
    /// id per pixel. They come from the closest surface at the pixel center that is glass or has an alpha of at least
    /// 0.5, and are never averaged, even with anti-aliasing.
    pub fn with_aovs(width: u32, height: u32) -> Result<Self, FrameSizeError> {
        let mut frame = Self::new(width, height)?;
        frame.depths = allocate_plane(frame.size)?;
        frame.normals = allocate_plane(frame.size)?;
        frame.object_ids = allocate_plane(frame.size)?;
        frame.depths.fill(f32::INFINITY);
        Ok(frame)
    }

    /// The depth along the camera's view axis in meters, in row-major order, and infinity for the background. It is
    /// empty unless [`Frame::with_aovs`] created the frame.
    pub fn depths(&self) -> &[f32] {
        &self.depths
    }

    /// The world-space unit normal of the visible side of each surface before normal mapping, in row-major order, and
    /// zero for the background. It is empty unless [`Frame::with_aovs`] created the frame.
    pub fn normals(&self) -> &[[f32; 3]] {
        &self.normals
    }

    /// The object id of the visible `Instance`, in row-major order, and 0 for the background. It is empty unless
    /// [`Frame::with_aovs`] created the frame.
    pub fn object_ids(&self) -> &[u32] {
        &self.object_ids
    }

    /// Allocates the buffer of [linear HDR color](Frame::linear_pixels), which later renders fill. An `.exr` file
    /// requires it.
    pub fn enable_linear_pixels(&mut self) -> Result<(), FrameSizeError> {
        if self.linear_pixels.is_empty() {
            self.linear_pixels = allocate_plane(self.size)?;
        }
        Ok(())
    }

    /// Linear RGBA with premultiplied alpha, in row-major order: after exposure and bloom, without tone mapping. It is
    /// empty until [`Frame::enable_linear_pixels`] is called. Only the renderer writes it: 2D drawing and
    /// [`Frame::compare`] use the 8-bit pixels.
    #[doc(alias = "hdr")]
    pub fn linear_pixels(&self) -> &[[f32; 4]] {
        &self.linear_pixels
    }

    /// Borrows all buffers at the same time.
    #[doc(hidden)]
    pub fn buffers_mut(&mut self) -> BuffersMut<'_> {
        (&mut self.pixels, &mut self.linear_pixels, &mut self.depths, &mut self.normals, &mut self.object_ids)
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The RGBA value of the pixel in column `x` and row `y`, counted from the top left.
    ///
    /// # Panics
    /// If `x` or `y` is out of bounds.
    pub fn pixel(&self, x: u32, y: u32) -> [u8; 4] {
        assert!(x < self.size[0] && y < self.size[1], "pixel ({x}, {y}) is out of bounds for {self:?}");
        self.pixels[y as usize * self.size[0] as usize + x as usize]
    }

    /// The color buffer, in row-major order.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }

    /// The mutable color buffer, in row-major order.
    pub fn pixels_mut(&mut self) -> &mut [[u8; 4]] {
        &mut self.pixels
    }
}

fn allocate_plane<T: bytemuck::Zeroable>(size: [u32; 2]) -> Result<Vec<T>, FrameSizeError> {
    bytemuck::try_zeroed_vec(size[0] as usize * size[1] as usize).map_err(|()| FrameSizeError::out_of_memory(size))
}

impl fmt::Debug for Frame {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Frame({}x{})", self.size[0], self.size[1])
    }
}
