//! The output file formats, and their detection by extension.

use std::path::Path;

use alberti_core::keyword::Keyword;
use alberti_core::{Error, Result};

alberti_core::keyword_enum! {
    /// An image or video file format.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub enum Format {
        /// Lossless image, and the fastest to encode
        Png = "png",
        /// Lossy image; transparent pixels are composited over white
        Jpeg = "jpeg",
        /// Lossless image, smaller than PNG
        Webp = "webp",
        /// Video with 255 colors per frame and 1-bit alpha
        Gif = "gif",
        /// Lossless video: animated PNG
        Apng = "apng",
        /// Lossy video, encoded by ffmpeg; transparent pixels are composited over white
        Mp4 = "mp4",
        /// Linear HDR image: OpenEXR, with 32-bit floats and premultiplied alpha
        Exr = "exr",
    }
}

impl Format {
    /// Selects the format by the extension of `path`.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let extension = path.as_ref().extension().unwrap_or_default().to_string_lossy();
        Self::from_name(&extension)
            .ok_or_else(|| make_extension_error(path.as_ref(), ".png, .jpg, .webp, .exr, .gif, .apng or .mp4"))
    }

    /// Like [`Format::from_path`], for an image that has only 8-bit color, such as a plot. It rejects `.exr`.
    pub fn from_8_bit_path(path: impl AsRef<Path>) -> Result<Self> {
        let format = Self::from_path(&path).ok().filter(|&format| format != Self::Exr);
        format.ok_or_else(|| make_extension_error(path.as_ref(), ".png, .jpg, .webp, .gif, .apng or .mp4"))
    }

    /// Finds the format named `png`, `jpeg` or `jpg`, `webp`, `exr`, `gif`, `apng` or `mp4`, ignoring ASCII case.
    pub fn from_name(name: &str) -> Option<Self> {
        if name.eq_ignore_ascii_case("jpg") { Some(Self::Jpeg) } else { Self::from_keyword(name) }
    }

    /// Whether one file holds a sequence of frames.
    pub fn is_video(self) -> bool {
        matches!(self, Self::Gif | Self::Apng | Self::Mp4)
    }
}

/// A file format for an arbitrary output variable (AOV): depth, normals or ids.
#[derive(PartialEq)]
pub enum AovFormat {
    /// OpenEXR, with 32 bits per channel.
    Exr,
    /// PNG, with 8 or 16 bits per channel.
    Png,
}

impl AovFormat {
    /// Selects the format by the extension of `path`.
    pub fn from_path(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("exr") => Ok(Self::Exr),
            Some("png") => Ok(Self::Png),
            _ => Err(make_extension_error(path, ".exr or .png")),
        }
    }
}

fn make_extension_error(path: &Path, allowed_extensions: &str) -> Error {
    Error::invalid_argument(format!("cannot be written: the file name must end in {allowed_extensions}")).in_file(path)
}
