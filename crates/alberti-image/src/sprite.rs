//! Images for 2D drawing.

/// An RGBA image to draw with [`Frame::sprite`](crate::Frame::sprite).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sprite {
    size: [u32; 2],
    pixels: Vec<[u8; 4]>,
}

impl Sprite {
    /// Creates a sprite from row-major sRGB pixels with straight alpha, top row first. Returns `None` unless
    /// `pixels.len()` is `size[0] * size[1]`.
    pub fn new(size: [u32; 2], pixels: Vec<[u8; 4]>) -> Option<Self> {
        (u64::from(size[0]) * u64::from(size[1]) == pixels.len() as u64).then_some(Self { size, pixels })
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The pixels in row-major order, top row first.
    pub fn pixels(&self) -> &[[u8; 4]] {
        &self.pixels
    }
}
