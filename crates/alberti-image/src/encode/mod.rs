//! Image and video encoders. Their input is row-major 8-bit sRGB with straight alpha, top row first.

pub mod exr;
pub mod gif;
pub mod jpeg;
pub mod memory;
pub mod mp4;
mod palette;
pub mod png;
mod png_bands;
pub mod webp;
