//! Streaming video output.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use crate::encode::gif::{self, GifWriter};
use crate::encode::memory::MemoryReservation;
use crate::encode::mp4::{self, Mp4Writer};
use crate::encode::png;
use crate::{Format, Frame};

/// The default frame rate, in frames per second.
pub const DEFAULT_FPS: f64 = 30.0;
/// The supported frame rates, in frames per second. GIF has a lower maximum.
pub const FPS_RANGE: RangeInclusive<f64> = 0.01..=1000.0;
/// The maximum frame count of a video: over nine hours at [`DEFAULT_FPS`].
pub const MAX_FRAMES: u32 = 1_000_000;

/// A streaming video writer for GIF, APNG or MP4. It buffers no frames.
///
/// ```
/// use alberti_image::{Film, Format, Frame};
///
/// let (mut file, mut frame) = (Vec::new(), Frame::new(64, 48)?);
/// let mut video = Film::start(&mut file, Format::Gif, frame.size(), 10, 25.0)?;
/// for index in 0..10 {
///     frame.pixels_mut().fill([25 * index, 0, 0, 255]);
///     video.add_frame(&frame)?;
/// }
/// video.finish()?;
/// assert!(file.starts_with(b"GIF89a"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "VideoWriter")]
pub struct Film<'a> {
    sink: Sink<'a>,
    encoder: FrameEncoder,
    expected_frame_count: u32,
    added_frame_count: u32,
}

enum Sink<'a> {
    Gif(GifWriter<&'a mut dyn Write>),
    Apng(::png::Writer<&'a mut dyn Write>),
    Mp4(Mp4Writer, &'a mut dyn Write),
}

/// Prepares frames for one video, on any thread and in any order. For GIF, this is the expensive stage.
#[derive(Clone, Copy)]
pub struct FrameEncoder {
    format: Format,
    size: [u32; 2],
    fps: f64,
}

/// The output of [`FrameEncoder::encode`].
pub enum EncodedFrame {
    /// A quantized and LZW-compressed GIF frame.
    Gif(::gif::Frame<'static>),
    /// Raw pixels: RGBA for APNG, or RGB for ffmpeg.
    Bytes(Vec<u8>),
}

impl<'a> Film<'a> {
    /// Starts a video of exactly `frame_count` frames of `size` pixels, at `fps` frames per second.
    pub fn start(
        writer: &'a mut dyn Write,
        format: Format,
        size: [u32; 2],
        frame_count: u32,
        fps: f64,
    ) -> io::Result<Self> {
        let max_fps = if format == Format::Gif { gif::MAX_FPS } else { *FPS_RANGE.end() };
        if !(*FPS_RANGE.start()..=max_fps).contains(&fps) {
            return Err(io::Error::other(format!(
                "`fps` must be in [{}, {max_fps}] for this format, got {fps}",
                FPS_RANGE.start()
            )));
        }
        if !(1..=MAX_FRAMES).contains(&frame_count) {
            return Err(io::Error::other(format!("the frame count must be in [1, {MAX_FRAMES}], got {frame_count}")));
        }
        let sink = match format {
            Format::Gif => Sink::Gif(GifWriter::new(writer, size)?),
            Format::Apng => Sink::Apng(png::start_animation(writer, size, frame_count, fps)?),
            Format::Mp4 => Sink::Mp4(Mp4Writer::spawn(size, fps)?, writer),
            Format::Png | Format::Jpeg | Format::Webp | Format::Exr => {
                return Err(io::Error::other(format!("a video must be GIF, APNG or MP4, got {format:?}")));
            }
        };
        Ok(Self {
            sink,
            encoder: FrameEncoder { format, size, fps },
            expected_frame_count: frame_count,
            added_frame_count: 0,
        })
    }

    /// Encodes and appends the next frame.
    pub fn add_frame(&mut self, frame: &Frame) -> io::Result<()> {
        self.add_encoded_frame(self.encoder.encode(frame, self.added_frame_count)?)
    }

    /// Finalizes the file. It fails unless exactly the `frame_count` given to [`Film::start`] was added.
    pub fn finish(self) -> io::Result<()> {
        if self.added_frame_count != self.expected_frame_count {
            return Err(io::Error::other(format!(
                "expected {} video frames, got {}",
                self.expected_frame_count, self.added_frame_count
            )));
        }
        match self.sink {
            Sink::Gif(gif) => gif.finish().map(drop),
            Sink::Apng(writer) => Ok(writer.finish()?),
            Sink::Mp4(mp4, writer) => mp4.finish(writer),
        }
    }

    /// An encoder for compressing this video's frames in parallel.
    #[doc(hidden)]
    pub fn encoder(&self) -> FrameEncoder {
        self.encoder
    }

    /// Appends the next frame, which must come from [`Film::encoder`].
    #[doc(hidden)]
    pub fn add_encoded_frame(&mut self, frame: EncodedFrame) -> io::Result<()> {
        self.added_frame_count += 1;
        match (&mut self.sink, frame) {
            (Sink::Gif(gif), EncodedFrame::Gif(frame)) => gif.write_frame(&frame),
            (Sink::Apng(writer), EncodedFrame::Bytes(bytes)) => png::write_frame(writer, &bytes),
            (Sink::Mp4(mp4, _), EncodedFrame::Bytes(bytes)) => mp4.write_frame(&bytes),
            _ => unreachable!("`frame` was encoded for a different format"),
        }
    }
}

impl FrameEncoder {
    /// Compresses `frame` as the frame at the zero-based `index`.
    pub fn encode(self, frame: &Frame, index: u32) -> io::Result<EncodedFrame> {
        let Self { format, size, fps } = self;
        if frame.size() != size {
            let ([width, height], [frame_width, frame_height]) = (size, frame.size());
            return Err(io::Error::other(format!(
                "every video frame must be {width}x{height}, got {frame_width}x{frame_height}"
            )));
        }
        if format == Format::Gif {
            return gif::encode_frame(size, frame.pixels(), index, fps).map(EncodedFrame::Gif);
        }
        let _reservation = MemoryReservation::new(size_of_val(frame.pixels()))?;
        Ok(EncodedFrame::Bytes(match format {
            Format::Mp4 => mp4::encode_frame(size, frame.pixels()),
            _ => frame.pixels().as_flattened().to_vec(),
        }))
    }
}
