//! Writing arbitrary output variables (AOVs) to files: depth, normals, object ids and class ids.

use std::path::Path;

use alberti_core::{Error, Result};
use alberti_fs::StagedFile;

use crate::encode::exr::{self, PixelType};
use crate::encode::png::{self, PixelFormat};
use crate::{AovFormat, Frame, FrameSizeError};

/// A borrowed buffer of one arbitrary output variable, in the layout in which a `RenderTarget` receives it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Aov<'a> {
    /// Depth along the view axis: meters in EXR, or integers in a 16-bit PNG, which must round to [1, 65535].
    Depth {
        /// The depth of each pixel; infinite for the background.
        meters: &'a [f32],
        /// The units per meter of a PNG.
        png_scale: f64,
    },
    /// Unit normals, 3 elements per pixel, with X, Y and Z as red, green and blue: unchanged in EXR, or mapped from
    /// [-1, 1] to [0, 255] in PNG.
    Normals(&'a [f32]),
    /// Object ids: 32-bit in EXR, or 16-bit in PNG, for which an id above 65535 is an error.
    ObjectIds(&'a [u32]),
    /// Class ids, which are stored like object ids.
    ClassIds(&'a [u32]),
}

impl Aov<'_> {
    /// Atomically writes an `.exr` or `.png` file of `size` pixels. Every channel of a background pixel is 0.
    pub fn save(self, path: impl AsRef<Path>, size: [u32; 2]) -> Result<()> {
        self.stage(path.as_ref(), size)?.commit()
    }

    /// Like [`Aov::save`], but the caller commits the file.
    #[doc(hidden)]
    pub fn stage(self, path: &Path, size @ [width, height]: [u32; 2]) -> Result<StagedFile> {
        FrameSizeError::check(size).map_err(|error| Error::from(error).in_file(path))?;
        let (length, channel_count) = match self {
            Self::Depth { meters, .. } => (meters.len(), 1),
            Self::Normals(normals) => (normals.len(), 3),
            Self::ObjectIds(ids) | Self::ClassIds(ids) => (ids.len(), 1),
        };
        let expected = width as usize * height as usize * channel_count;
        if length != expected {
            let message = format!("cannot be written: {width}x{height} pixels need {expected} elements, got {length}");
            return Err(Error::invalid_argument(message).in_file(path));
        }
        let writer = AovWriter { size };
        match self {
            Self::Depth { meters, png_scale } => writer.stage_depth(path, meters, png_scale),
            Self::Normals(normals) => writer.stage_normals(path, normals.as_chunks().0),
            Self::ObjectIds(ids) => writer.stage_ids(path, ids, "object id"),
            Self::ClassIds(ids) => writer.stage_ids(path, ids, "class id"),
        }
    }
}

/// These methods require a frame created by [`Frame::with_aovs`], and call [`Aov::save`].
impl Frame {
    /// Writes the depth along the view axis: in meters to EXR, or in `png_scale` units per meter to a 16-bit PNG.
    /// For PNG, a scaled depth that rounds to a value outside [1, 65535] is an error.
    pub fn save_depth(&self, path: impl AsRef<Path>, png_scale: f64) -> Result<()> {
        Aov::Depth { meters: require_aov(self.depths(), path.as_ref())?, png_scale }.save(path, self.size())
    }

    /// Writes world-space unit normals, as [`Aov::Normals`].
    pub fn save_normals(&self, path: impl AsRef<Path>) -> Result<()> {
        Aov::Normals(require_aov(self.normals(), path.as_ref())?.as_flattened()).save(path, self.size())
    }

    /// Writes object ids: 32-bit to EXR, or 16-bit to PNG, for which an id above 65535 is an error.
    pub fn save_ids(&self, path: impl AsRef<Path>) -> Result<()> {
        Aov::ObjectIds(require_aov(self.object_ids(), path.as_ref())?).save(path, self.size())
    }
}

/// Encodes buffers that have one sample for each pixel of `size`.
struct AovWriter {
    size: [u32; 2],
}

impl AovWriter {
    fn stage_depth(&self, path: &Path, samples: &[f32], png_scale: f64) -> Result<StagedFile> {
        let finite_depth = |&depth: &f32| Some(depth).filter(|depth| depth.is_finite());
        if AovFormat::from_path(path)? == AovFormat::Exr {
            return self.stage_exr(path, (b"Y", PixelType::Float), samples, |sample, _| {
                finite_depth(sample).unwrap_or(0.0).to_bits()
            });
        }
        let to_png_units = |meters: f32| f64::from(meters) * png_scale + 0.5;
        if samples.iter().filter_map(finite_depth).any(|depth| !fits_png(depth.into(), png_scale)) {
            let [min_depth, max_depth] =
                [f32::min, f32::max].map(|select| samples.iter().filter_map(finite_depth).fold(f32::NAN, select));
            // Five significant digits, as many as 65535 has.
            let [min_storable, max_storable] = [1.0, 65535.0]
                .map(|units| units / png_scale)
                .map(|meters| format!("{meters:.4e}").parse().unwrap_or(meters));
            let help = find_depth_scale(min_depth.into(), max_depth.into()).map_or_else(
                || "no depth scale fits that range, so write .exr".into(),
                |scale| format!("use --depth-scale {scale} or write .exr"),
            );
            let message = format!(
                "depths range from {min_depth} to {max_depth} m, but a 16-bit PNG at {png_scale} units per meter \
                 stores {min_storable} to {max_storable} m: {help}"
            );
            return Err(Error::invalid_argument(message).in_file(path));
        }
        self.stage_png(path, PixelFormat::Gray16, samples, |sample| {
            (finite_depth(sample).map_or(0.0, to_png_units) as u16).to_be_bytes()
        })
    }

    fn stage_normals(&self, path: &Path, normals: &[[f32; 3]]) -> Result<StagedFile> {
        match AovFormat::from_path(path)? {
            AovFormat::Exr => self
                .stage_exr(path, (b"BGR", PixelType::Float), normals, |normal, channel| normal[2 - channel].to_bits()),
            AovFormat::Png => self.stage_png(path, PixelFormat::Rgb, normals, |&normal| {
                if normal == [0.0; 3] { [0; 3] } else { normal.map(|component| (component * 127.5 + 128.0) as u8) }
            }),
        }
    }

    /// `id_name` names the kind of id in an error.
    fn stage_ids(&self, path: &Path, ids: &[u32], id_name: &str) -> Result<StagedFile> {
        if AovFormat::from_path(path)? == AovFormat::Exr {
            return self.stage_exr(path, (b"Y", PixelType::Uint), ids, |&id, _| id);
        }
        if let Some(id) = ids.iter().find(|&&id| id > u16::MAX.into()) {
            let message = format!("{id_name} {id} exceeds 65535, the maximum of a 16-bit PNG: write .exr");
            return Err(Error::limit_exceeded(message).in_file(path));
        }
        self.stage_png(path, PixelFormat::Gray16, ids, |&id| (id as u16).to_be_bytes())
    }

    fn stage_exr<T: Sync>(
        &self,
        path: &Path,
        channels: (&[u8], PixelType),
        samples: &[T],
        get_bits: impl Fn(&T, usize) -> u32 + Sync,
    ) -> Result<StagedFile> {
        StagedFile::write(path, |writer| exr::write_image(writer, self.size, channels, samples, get_bits))
    }

    fn stage_png<T: Sync, const N: usize>(
        &self,
        path: &Path,
        pixel_format: PixelFormat,
        samples: &[T],
        to_bytes: impl Fn(&T) -> [u8; N] + Sync,
    ) -> Result<StagedFile> {
        let pack = |row: &[T], packed: &mut [u8]| {
            packed.as_chunks_mut().0.iter_mut().zip(row).for_each(|(packed, sample)| *packed = to_bytes(sample));
        };
        StagedFile::write(path, |writer| png::write_image(writer, self.size, pixel_format, samples, pack))
    }
}

/// Returns `samples`, or an error for the file at `path` if the frame has none.
fn require_aov<'a, T>(samples: &'a [T], path: &Path) -> Result<&'a [T]> {
    Some(samples).filter(|samples| !samples.is_empty()).ok_or_else(|| {
        Error::invalid_argument("cannot be written: the frame has no AOV buffer; use `Frame::with_aovs`").in_file(path)
    })
}

/// Whether a depth in meters, at `scale` units per meter, rounds to a value in [1, 65535].
fn fits_png(depth: f64, scale: f64) -> bool {
    (1.0..65536.0).contains(&(depth * scale + 0.5))
}

/// Finds a short decimal scale at which both depths fit a PNG. The first candidate is a power of ten, which leaves a
/// margin for the other frames of a sequence. The others are the maximum scale, truncated to more and more digits.
fn find_depth_scale(min_depth: f64, max_depth: f64) -> Option<f64> {
    let max_scale = format!("{:.6e}", 65535.0 / max_depth);
    let (mantissa, exponent) = max_scale.split_once('e')?;
    let mantissas = ["1"].into_iter().chain((1..=mantissa.len()).map(|length| &mantissa[..length]));
    mantissas
        .filter_map(|mantissa| format!("{mantissa}e{exponent}").parse().ok())
        .find(|&scale| fits_png(min_depth, scale) && fits_png(max_depth, scale))
}
