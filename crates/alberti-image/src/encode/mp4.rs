//! H.264 in MP4, encoded by piping raw frames to an `ffmpeg` child process.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::process::{Child, Command, Stdio};

use alberti_fs::TempFile;

use crate::blend::composite_over_white;

/// ffmpeg runs in a temporary directory with fixed file names, so no user-supplied text reaches its command line.
const OUTPUT_FILE_NAME: &str = "video.mp4";
const LOG_FILE_NAME: &str = "log";

/// BT.709 YUV 4:2:0, which every player supports. The thread count is fixed because it affects the output. The color
/// tags are set on the frames, because from ffmpeg 7.1 those override the encoder's options.
const OUTPUT_ARGUMENTS: &str = "-vf scale=out_color_matrix=bt709:flags=accurate_rnd+bitexact,format=yuv420p,\
    setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1 \
    -c:v libx264 -preset fast -crf 18 -threads 4 -movflags +faststart";

pub struct Mp4Writer {
    ffmpeg: Child,
    directory: TempFile,
}

impl Mp4Writer {
    pub fn spawn(size: [u32; 2], fps: f64) -> io::Result<Self> {
        let (directory, ()) = TempFile::create(&std::env::temp_dir(), |path| fs::create_dir(path))?;
        let [width, height] = size.map(|dimension| dimension.next_multiple_of(2));
        let input_arguments =
            format!("-v error -f rawvideo -pix_fmt rgb24 -s {width}x{height} -framerate {fps} -i pipe:0");
        let mut command = Command::new("ffmpeg");
        command
            .args(input_arguments.split(' '))
            .args(OUTPUT_ARGUMENTS.split(' '))
            .arg(OUTPUT_FILE_NAME)
            .current_dir(directory.path());
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(File::create(directory.path().join(LOG_FILE_NAME))?);
        let ffmpeg = command.spawn().map_err(|source| match source.kind() {
            ErrorKind::NotFound => {
                io::Error::other("MP4 output requires ffmpeg, which was not found: install it, or write .gif or .apng")
            }
            _ => io::Error::other(format!("ffmpeg cannot be started: {source}")),
        })?;
        Ok(Self { ffmpeg, directory })
    }

    /// Sends the output of [`encode_frame`] to ffmpeg.
    pub fn write_frame(&mut self, frame: &[u8]) -> io::Result<()> {
        let is_written = self.ffmpeg.stdin.as_mut().is_some_and(|pipe| pipe.write_all(frame).is_ok());
        if is_written {
            Ok(())
        } else {
            self.wait_for_exit().and(Err(io::Error::other("ffmpeg exited before reading every frame")))
        }
    }

    pub fn finish(mut self, writer: &mut dyn Write) -> io::Result<()> {
        self.wait_for_exit()?;
        io::copy(&mut File::open(self.directory.path().join(OUTPUT_FILE_NAME))?, writer).map(drop)
    }

    /// Closes ffmpeg's standard input and waits for it to exit. On failure, the error quotes the first line of its log.
    fn wait_for_exit(&mut self) -> io::Result<()> {
        let status = self.ffmpeg.wait()?;
        let log = fs::read(self.directory.path().join(LOG_FILE_NAME))?;
        let (log, directory) = (String::from_utf8_lossy(&log), self.directory.path().display());
        let empty_log_hint = format!("its log is empty, so the disk that contains {directory} may be full");
        let message = format!("ffmpeg failed ({status}): {}", log.lines().next().unwrap_or(&empty_log_hint));
        status.success().ok_or_else(|| io::Error::other(message))
    }
}

impl Drop for Mp4Writer {
    fn drop(&mut self) {
        self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait()).ok();
    }
}

/// Converts a frame to packed RGB. YUV 4:2:0 requires even dimensions, so an odd one repeats its last row or column.
pub fn encode_frame([width, height]: [u32; 2], pixels: &[[u8; 4]]) -> Vec<u8> {
    let rows = pixels.chunks(width as usize);
    let mut rgb_pixels = Vec::with_capacity((width as usize + 1) * (height as usize + 1));
    for row in rows.clone().chain(rows.rev().take(height as usize % 2)) {
        rgb_pixels.extend(row.iter().map(composite_over_white));
        rgb_pixels.extend(row.iter().rev().take(width as usize % 2).map(composite_over_white));
    }
    rgb_pixels.into_flattened()
}
