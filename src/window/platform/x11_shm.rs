//! Presentation through the MIT-SHM extension of X11.
//!
//! minifb clears and fills a buffer of its own, and sends that through the X socket. Here a frame is written once, to a
//! file in shared memory that the server has mapped.

use std::error::Error;
use std::fs::File;
use std::os::unix::fs::FileExt;

use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::Event;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, ImageFormat, ImageOrder};
use x11rb::rust_connection::RustConnection;

/// A directory whose files are in memory.
const SHARED_MEMORY_DIRECTORY: &str = "/dev/shm";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// After any error, it must be dropped. The server then frees its resources.
pub struct ShmPresenter {
    /// Separate from the connection for input, so that a failure loses no event.
    connection: RustConnection,
    window_id: u32,
    /// The window's depth in bits. minifb has checked that its pixels take 32 bits.
    depth: u8,
    graphics_context: u32,
    segment: Option<Segment>,
    /// Whether the server may still be reading the segment.
    is_transfer_pending: bool,
}

struct Segment {
    id: shm::Seg,
    file: File,
    byte_count: usize,
}

impl ShmPresenter {
    pub fn connect(window_id: u32) -> Result<Self> {
        let (connection, _) = RustConnection::connect(None)?;
        let version = connection.shm_query_version()?.reply()?;
        ((version.major_version, version.minor_version) >= (1, 2)).ok_or("MIT-SHM cannot attach a file descriptor")?;
        let is_little_endian = connection.setup().image_byte_order == ImageOrder::LSB_FIRST;
        (is_little_endian == cfg!(target_endian = "little")).ok_or("the X server has another byte order")?;
        let (depth, graphics_context) = (connection.get_geometry(window_id)?.reply()?.depth, connection.generate_id()?);
        connection.create_gc(graphics_context, window_id, &CreateGCAux::new().graphics_exposures(0))?.check()?;
        Ok(Self { connection, window_id, depth, graphics_context, segment: None, is_transfer_pending: false })
    }

    /// Displays 0RGB `pixels` at the top left of the window. It returns before the server has copied them.
    pub fn present_pixels(&mut self, pixels: &[u32], [width, height]: [u32; 2]) -> Result<()> {
        let (bytes, width, height) = (bytemuck::cast_slice(pixels), u16::try_from(width)?, u16::try_from(height)?);
        self.wait_for_transfer()?;
        let segment = self.reserve_segment(bytes.len())?;
        segment.file.write_all_at(bytes, 0)?;
        let request = shm::PutImageRequest {
            shmseg: segment.id,
            drawable: self.window_id,
            gc: self.graphics_context,
            total_width: width,
            total_height: height,
            src_width: width,
            src_height: height,
            depth: self.depth,
            format: ImageFormat::Z_PIXMAP.into(),
            send_event: true,
            ..shm::PutImageRequest::default()
        };
        self.connection.send_trait_request_without_reply(request)?;
        self.is_transfer_pending = true;
        Ok(self.connection.flush()?)
    }

    fn wait_for_transfer(&mut self) -> Result<()> {
        while self.is_transfer_pending {
            match self.connection.wait_for_event()? {
                Event::ShmCompletion(_) => self.is_transfer_pending = false,
                Event::Error(error) => return Err(format!("the X server rejected a request: {error:?}").into()),
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns a segment of at least `byte_count` bytes. It fails on a remote server, which receives no file descriptor.
    fn reserve_segment(&mut self, byte_count: usize) -> Result<&Segment> {
        if let Some(segment) = self.segment.take_if(|segment| segment.byte_count < byte_count) {
            self.connection.shm_detach(segment.id)?;
        }
        let segment = self.segment.take().map_or_else(|| self.create_segment(byte_count), Ok)?;
        Ok(self.segment.insert(segment))
    }

    fn create_segment(&self, byte_count: usize) -> Result<Segment> {
        let (id, file) = (self.connection.generate_id()?, tempfile::tempfile_in(SHARED_MEMORY_DIRECTORY)?);
        file.set_len(byte_count as u64)?;
        self.connection.shm_attach_fd(id, file.try_clone()?, true)?.check()?;
        Ok(Segment { id, file, byte_count })
    }
}
