//! Animated GIF, with a local palette for each frame.

use std::io::{self, Write};

use gif::{DisposalMethod, Encoder, EncodingError, Frame, Repeat};

use super::memory::MemoryReservation;
use super::palette::{self, TRANSPARENT_INDEX};

/// The maximum frame rate. Browsers lengthen frame delays below 20 ms.
pub const MAX_FPS: f64 = 50.0;

/// The palette index, and its LZW code of up to 12 bits in a buffer that grows by doubling.
const PEAK_BYTES_PER_PIXEL: usize = 1 + 3;
/// A run of equal pixels takes 8 bytes in the quantizer's run list and in its histogram, which both grow by doubling.
const PEAK_BYTES_PER_RUN: usize = 2 * 2 * 8;

/// Writes an animation that loops indefinitely.
pub struct GifWriter<W: Write>(Encoder<W>);

impl<W: Write> GifWriter<W> {
    pub fn new(writer: W, [width, height]: [u32; 2]) -> io::Result<Self> {
        let mut encoder = Encoder::new(writer, width as u16, height as u16, &[]).map_err(to_io_error)?;
        encoder.set_repeat(Repeat::Infinite).map_err(to_io_error)?;
        Ok(Self(encoder))
    }

    pub fn write_frame(&mut self, frame: &Frame) -> io::Result<()> {
        self.0.write_lzw_pre_encoded_frame(frame).map_err(to_io_error)
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(to_io_error)
    }
}

/// Quantizes and LZW-compresses the frame at the zero-based `index`.
pub fn encode_frame([width, height]: [u32; 2], pixels: &[[u8; 4]], index: u32, fps: f64) -> io::Result<Frame<'static>> {
    let run_count = pixels.chunk_by(|a, b| a == b).count();
    let _reservation = MemoryReservation::new(PEAK_BYTES_PER_PIXEL * pixels.len() + PEAK_BYTES_PER_RUN * run_count)?;
    // Delays are integer centiseconds. Rounding start times instead of delays prevents drift.
    let start_time = |index: u32| (f64::from(index) * 100.0 / fps).round();
    let (colors, indices) = palette::quantize(pixels, width as usize);
    let mut frame = Frame {
        delay: (start_time(index + 1) - start_time(index)) as u16,
        dispose: DisposalMethod::Background,
        transparent: Some(TRANSPARENT_INDEX),
        width: width as u16,
        height: height as u16,
        palette: Some(colors.as_flattened().into()),
        buffer: indices.into(),
        ..Frame::default()
    };
    frame.make_lzw_pre_encoded();
    Ok(frame)
}

fn to_io_error(error: EncodingError) -> io::Error {
    match error {
        EncodingError::Io(source) => source,
        other => io::Error::other(other),
    }
}
