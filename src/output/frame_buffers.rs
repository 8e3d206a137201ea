//! The buffers that a job renders a frame into. Only those that the frame's files need are allocated and computed.

use alberti_core::limits::check_memory_with_headroom;
use alberti_image::{Aov, Format};

use super::job_plan::OutputKind;
use crate::Result;
use crate::render::{Frame, FrameSizeError, RenderTarget, Renderer, View};

/// Each buffer holds the last frame that requested it.
#[derive(Default)]
pub(super) struct FrameBuffers {
    size: [u32; 2],
    color: Option<Frame>,
    depths: Vec<f32>,
    normals: Vec<f32>,
    object_ids: Vec<u32>,
    class_ids: Vec<u32>,
}

impl FrameBuffers {
    /// Renders `view` at `size` into the buffers that outputs of `kinds` need. `format` is that of the color output.
    pub fn render(
        &mut self,
        renderer: &mut Renderer,
        view: &View,
        size: [u32; 2],
        format: Format,
        kinds: &[OutputKind],
    ) -> Result<()> {
        use OutputKind::{ClassIds, Depth, Difference, Ids, Image, Metadata, Normals, Video};

        if self.size != size {
            *self = Self { size, ..Self::default() };
        }
        let is_requested = |consumers: &[OutputKind]| consumers.iter().any(|kind| kinds.contains(kind));
        let mut target = RenderTarget::new(size[0], size[1])?;
        if is_requested(&[Image, Video, Difference]) {
            let frame = self.color.take().map_or_else(|| Frame::new(size[0], size[1]), Ok)?;
            let frame = self.color.insert(frame);
            if format == Format::Exr {
                frame.enable_linear_pixels()?;
            }
            renderer.reserve_buffers(view, frame)?;
            target = frame.into();
        }
        if is_requested(&[Depth]) {
            target = target.with_depth(allocate_once(&mut self.depths, size, 1)?)?;
        }
        if is_requested(&[Normals]) {
            target = target.with_normals(allocate_once(&mut self.normals, size, 3)?)?;
        }
        if is_requested(&[Ids, Metadata]) {
            target = target.with_object_ids(allocate_once(&mut self.object_ids, size, 1)?)?;
        }
        if is_requested(&[ClassIds]) {
            target = target.with_class_ids(allocate_once(&mut self.class_ids, size, 1)?)?;
        }
        renderer.render_into(view, &mut target);
        Ok(())
    }

    /// # Panics
    /// If no frame has requested color.
    pub fn color(&self) -> &Frame {
        self.color.as_ref().expect("a color output was requested")
    }

    pub fn object_ids(&self) -> &[u32] {
        &self.object_ids
    }

    /// Returns the AOV that a file of `kind` stores, if it stores one. `png_scale` is in depth units per meter.
    pub fn get_aov(&self, kind: OutputKind, png_scale: f64) -> Option<Aov<'_>> {
        match kind {
            OutputKind::Depth => Some(Aov::Depth { meters: &self.depths, png_scale }),
            OutputKind::Normals => Some(Aov::Normals(&self.normals)),
            OutputKind::Ids => Some(Aov::ObjectIds(&self.object_ids)),
            OutputKind::ClassIds => Some(Aov::ClassIds(&self.class_ids)),
            OutputKind::Image | OutputKind::Video | OutputKind::Metadata | OutputKind::Difference => None,
        }
    }
}

/// Returns `buffer`, after allocating `channel_count` elements for each pixel of `size` if it is empty.
fn allocate_once<T: Clone + Default>(
    buffer: &mut Vec<T>,
    size: [u32; 2],
    channel_count: usize,
) -> Result<&mut [T], FrameSizeError> {
    if buffer.is_empty() {
        let length = size[0] as usize * size[1] as usize * channel_count;
        if check_memory_with_headroom((length * size_of::<T>()) as u64).is_err()
            || buffer.try_reserve_exact(length).is_err()
        {
            return Err(FrameSizeError::out_of_memory(size));
        }
        buffer.resize(length, T::default());
    }
    Ok(buffer)
}
