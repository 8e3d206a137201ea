//! Images in memory and in files: frames, sprites, 2D drawing, and image and video codecs.

mod aov_file;
mod blend;
pub mod blur;
mod compare;
pub mod decode;
mod draw2d;
mod encode;
mod format;
mod frame;
mod image_file;
mod sprite;
mod video;

pub use aov_file::Aov;
pub use compare::FrameDifference;
pub use decode::load_sprite;
pub use encode::png::write_gray_png;
pub use format::{AovFormat, Format};
pub use frame::{Frame, FrameSizeError};
pub use image_file::DEFAULT_JPEG_QUALITY;
pub use sprite::Sprite;
pub use video::{DEFAULT_FPS, EncodedFrame, FPS_RANGE, Film, FrameEncoder, MAX_FRAMES};
