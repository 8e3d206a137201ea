//! Render targets: the outputs that a caller requests, as planar buffers that it owns.

use std::fmt;

use crate::planes::OutputPlanes;
use alberti_core::Error;
use alberti_image::{Frame, FrameSizeError};

/// A frame size, and a borrowed buffer for each requested output. Only these outputs are computed: a target without
/// color skips shading, shadows and post-processing. Depth, normals and ids do not depend on the other outputs.
///
/// Each buffer is row-major with the top row first, with interleaved channels and no padding, like a C-contiguous
/// array of shape `(height, width, channels)`. A render overwrites every element.
///
/// Depth, normals and ids are arbitrary output variables (AOVs). They come from the closest surface at the pixel center
/// that is glass or has an alpha of at least 0.5, and are never averaged, even with antialiasing. Blended instances
/// with object id 0 are ignored.
///
/// ```
/// use alberti_asset::{Material, Shape};
/// use alberti_core::math::{Affine3, Vec3};
/// use alberti_render::{Camera, Instance, RenderTarget, Renderer, Settings, View};
///
/// let cube = Shape::Box { size: Vec3::splat(2.0) }.mesh()?;
/// let instances = &[Instance::new(cube.into(), Material::default().into(), Affine3::IDENTITY)];
/// let camera = Camera::looking_at(Vec3::Z * 4.0, Vec3::ZERO);
/// let view = View { camera, instances, lights: &[], settings: &Settings::default() };
///
/// let (mut rgb, mut depth, mut ids) = (vec![0; 64 * 48 * 3], vec![0.0; 64 * 48], vec![0; 64 * 48]);
/// let mut target = RenderTarget::new(64, 48)?.with_rgb(&mut rgb)?.with_depth(&mut depth)?.with_object_ids(&mut ids)?;
/// Renderer::new().render_into(&view, &mut target);
///
/// let center = 24 * 64 + 32;
/// assert!((depth[center] - 3.0).abs() < 1e-5);
/// assert_eq!((ids[center], ids[0], depth[0]), (1, 0, f32::INFINITY));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RenderTarget<'a> {
    size: [u32; 2],
    pub(crate) planes: OutputPlanes<'a>,
}

impl<'a> RenderTarget<'a> {
    /// Creates a target without outputs. `width` and `height` must be in [1, [`Frame::MAX_DIMENSION`]].
    pub fn new(width: u32, height: u32) -> Result<Self, FrameSizeError> {
        FrameSizeError::check([width, height])?;
        Ok(Self { size: [width, height], planes: OutputPlanes::default() })
    }

    /// Requests 8-bit sRGB color, 3 elements per pixel: the output of [`RenderTarget::with_rgba`] without its alpha.
    pub fn with_rgb(mut self, rgb: &'a mut [u8]) -> Result<Self, BufferLengthError> {
        self.planes.rgb = split_into_pixels("rgb", rgb, self.size)?;
        Ok(self)
    }

    /// Requests 8-bit sRGB color with straight alpha, 4 elements per pixel.
    pub fn with_rgba(mut self, rgba: &'a mut [u8]) -> Result<Self, BufferLengthError> {
        self.planes.rgba = split_into_pixels("rgba", rgba, self.size)?;
        Ok(self)
    }

    /// Requests linear RGBA with premultiplied alpha, 4 elements per pixel: after exposure and bloom, without tone
    /// mapping.
    #[doc(alias = "hdr")]
    pub fn with_linear_color(mut self, linear_color: &'a mut [f32]) -> Result<Self, BufferLengthError> {
        self.planes.linear_color = split_into_pixels("linear_color", linear_color, self.size)?;
        Ok(self)
    }

    /// Requests the depth along the camera's view axis, in meters. It is infinite for the background. As on a GPU, it
    /// is that of triangles whose vertices are snapped to 1/256 pixel.
    pub fn with_depth(mut self, depth: &'a mut [f32]) -> Result<Self, BufferLengthError> {
        self.planes.depth = split_into_pixels::<_, 1>("depth", depth, self.size)?.as_flattened_mut();
        Ok(self)
    }

    /// Requests the world-space unit normal of the visible side of each surface, before normal mapping, 3 elements per
    /// pixel. It is zero for the background.
    pub fn with_normals(mut self, normals: &'a mut [f32]) -> Result<Self, BufferLengthError> {
        self.planes.normals = split_into_pixels("normals", normals, self.size)?;
        Ok(self)
    }

    /// Requests the [`object_id`](crate::Instance::object_id) of the visible instance. It is 0 for the background.
    #[doc(alias = "instance_ids", alias = "instance_segmentation")]
    pub fn with_object_ids(mut self, object_ids: &'a mut [u32]) -> Result<Self, BufferLengthError> {
        self.planes.object_ids = split_into_pixels::<_, 1>("object_ids", object_ids, self.size)?.as_flattened_mut();
        Ok(self)
    }

    /// Requests the [`class_id`](crate::Instance::class_id) of the visible instance. It is 0 for the background.
    #[doc(alias = "semantic_segmentation")]
    pub fn with_class_ids(mut self, class_ids: &'a mut [u32]) -> Result<Self, BufferLengthError> {
        self.planes.class_ids = split_into_pixels::<_, 1>("class_ids", class_ids, self.size)?.as_flattened_mut();
        Ok(self)
    }

    /// Width and height in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub(crate) fn pixel_count(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize
    }

    pub(crate) fn reborrow(&mut self) -> RenderTarget<'_> {
        RenderTarget { size: self.size, planes: self.planes.reborrow() }
    }
}

/// Requests every output for which the frame has a buffer.
impl<'a> From<&'a mut Frame> for RenderTarget<'a> {
    fn from(frame: &'a mut Frame) -> Self {
        let size = frame.size();
        let (rgba, linear_color, depth, normals, object_ids) = frame.buffers_mut();
        Self {
            size,
            planes: OutputPlanes { rgba, linear_color, depth, normals, object_ids, ..OutputPlanes::default() },
        }
    }
}

impl fmt::Debug for RenderTarget<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "RenderTarget({}x{})", self.size[0], self.size[1])
    }
}

/// Views `buffer` as the pixels of an image of `size`. `name` identifies it in the error.
pub(crate) fn split_into_pixels<'a, T, const CHANNELS: usize>(
    name: &'static str,
    buffer: &'a mut [T],
    size: [u32; 2],
) -> Result<&'a mut [[T; CHANNELS]], BufferLengthError> {
    BufferLengthError::check(name, buffer.len(), size, CHANNELS)?;
    Ok(buffer.as_chunks_mut().0)
}

/// The error for a buffer whose length does not match the size of its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BufferLengthError {
    /// The name of the argument, such as `depth`.
    pub name: &'static str,
    /// The number of elements in the buffer.
    pub length: usize,
    /// The width and height of the image, in pixels.
    pub size: [u32; 2],
    /// The number of elements that each pixel needs.
    pub channel_count: usize,
}

impl BufferLengthError {
    pub(crate) fn check(name: &'static str, length: usize, size: [u32; 2], channel_count: usize) -> Result<(), Self> {
        let error = Self { name, length, size, channel_count };
        if error.compute_expected_length() == length as u128 { Ok(()) } else { Err(error) }
    }

    fn compute_expected_length(&self) -> u128 {
        u128::from(self.size[0]) * u128::from(self.size[1]) * self.channel_count as u128
    }
}

impl fmt::Display for BufferLengthError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let (Self { name, length, size: [width, height], channel_count }, expected) =
            (self, self.compute_expected_length());
        write!(
            formatter,
            "`{name}` must have {expected} elements, {channel_count} for each of {width}x{height} pixels, got {length}"
        )
    }
}

impl std::error::Error for BufferLengthError {}

impl From<BufferLengthError> for Error {
    fn from(error: BufferLengthError) -> Self {
        Self::invalid_argument(error).with_source(error)
    }
}
