//! Loading and saving the color buffer of a frame.

use std::io::{self, Write};
use std::path::Path;

use alberti_core::{Error, Result};
use alberti_fs::write_atomically;

use crate::decode::load_rgba;
use crate::encode::exr::{self, PixelType};
use crate::encode::{jpeg, png, webp};
use crate::{DEFAULT_FPS, Film, Format, Frame};

/// The JPEG quality that [`Frame::save`] uses, in [1, 100].
pub const DEFAULT_JPEG_QUALITY: u8 = 90;

const NO_LINEAR_PIXELS: &str = "the frame has no linear color; call `Frame::enable_linear_pixels` before rendering";

impl Frame {
    /// Reads a PNG, JPEG or WebP file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let ([width, height], pixels) = load_rgba(path.as_ref())?;
        let mut frame =
            Self::new(width, height).map_err(|source| Error::invalid_data(source).with_source(source).in_file(path))?;
        frame.pixels_mut().copy_from_slice(&pixels);
        Ok(frame)
    }

    /// Writes the frame atomically, in the [`Format`] that the extension of `path` selects. An `.exr` file holds
    /// [`Frame::linear_pixels`], and is an error if the frame has none.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let format = Format::from_path(&path)?;
        if format == Format::Exr && self.linear_pixels().is_empty() {
            return Err(Error::invalid_argument(format!("cannot be written: {NO_LINEAR_PIXELS}")).in_file(path));
        }
        write_atomically(path, |writer| self.write(writer, format, DEFAULT_JPEG_QUALITY))
    }

    /// Encodes the frame to `writer`. `quality` is in [1, 100], and applies only to JPEG. A video has one frame.
    pub fn write(&self, writer: &mut dyn Write, format: Format, quality: u8) -> io::Result<()> {
        match format {
            Format::Png => png::write_color_image(writer, self.size(), self.pixels()),
            Format::Jpeg => jpeg::write_image(writer, self.size(), self.pixels(), quality),
            Format::Webp => webp::write_image(writer, self.size(), self.pixels()),
            Format::Exr if self.linear_pixels().is_empty() => {
                Err(io::Error::new(io::ErrorKind::InvalidInput, NO_LINEAR_PIXELS))
            }
            Format::Exr => {
                let get_bits = |pixel: &[f32; 4], channel: usize| pixel[3 - channel].to_bits();
                exr::write_image(writer, self.size(), (b"ABGR", PixelType::Float), self.linear_pixels(), get_bits)
            }
            Format::Gif | Format::Apng | Format::Mp4 => {
                let mut video = Film::start(writer, format, self.size(), 1, DEFAULT_FPS)?;
                video.add_frame(self)?;
                video.finish()
            }
        }
    }
}
