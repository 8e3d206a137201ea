//! Decodes KTX2 files that hold Basis Universal data: ETC1S, or UASTC with or without Zstandard (Khronos, "KTX File
//! Format Specification", version 2). Only the first image of mip level 0 is read.
//!
//! `basisu` parses the header and decodes the blocks. Its `Transcoder` is not used, because it trusts the offsets and
//! sizes in the file, and links the lookup tables of every GPU format.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use alberti_core::limits::check_available_memory;
use alberti_core::{Error, Result, huge_pages};
use basisu::basislz::etc1s::Etc1sTranscoder;
use basisu::ktx2::{BasisFormat, Ktx2Header};
use basisu::uastc::unpack::unpack_uastc;
use ruzstd::decoding::FrameDecoder;

use super::{DecodedImage, ImageHeader, check_image_size, make_corrupt_image_error};

/// The first bytes of every KTX2 file.
pub const SIGNATURE: &[u8] = b"\xabKTX 20\xbb\r\n\x1a\n";
/// The width and height of a block, in pixels.
const BLOCK_SIDE: usize = 4;
const UASTC_BLOCK_BYTES: usize = 16;
/// Blocks are decoded to RGBA, even if the file has no alpha.
const CHANNEL_COUNT: usize = 4;
/// The values of `supercompressionScheme`.
const SCHEME_NONE: u32 = 0;
const SCHEME_BASIS_LZ: u32 = 1;
const SCHEME_ZSTANDARD: u32 = 2;

/// A KTX2 file whose header is valid.
pub struct Ktx2File<'a> {
    bytes: &'a [u8],
    header: Ktx2Header,
    /// Mip level 0, as stored.
    level: &'a [u8],
}

impl<'a> Ktx2File<'a> {
    /// Parses and validates the header of `bytes`, which starts with [`SIGNATURE`].
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let make_unsupported_error =
            |format| Error::unsupported(format!("a KTX2 image must be ETC1S or UASTC LDR, got {format}"));
        if let Some([vk_format @ (1..)]) = read_words(&bytes[SIGNATURE.len()..]) {
            return Err(make_unsupported_error(format!("vkFormat {vk_format}")));
        }
        let header = Ktx2Header::parse(bytes)
            .ok_or_else(|| make_corrupt_image_error("the KTX2 header is truncated, or is not that of a 2D texture"))?;
        check_image_size([header.width, header.height])?;
        match (header.format, header.supercompression) {
            (BasisFormat::Etc1s, SCHEME_BASIS_LZ) | (BasisFormat::Uastc, SCHEME_NONE | SCHEME_ZSTANDARD) => {}
            (format, scheme) => {
                return Err(make_unsupported_error(format!("{format:?} with supercompressionScheme {scheme}")));
            }
        }
        let level = get_range(bytes, header.levels[0].byte_offset, header.levels[0].byte_length, "mip level 0")?;
        Ok(Self { bytes, header, level })
    }

    pub fn image_header(&self) -> ImageHeader {
        ImageHeader { size: [self.header.width, self.header.height], channel_count: CHANNEL_COUNT }
    }

    pub fn decode(&self) -> Result<DecodedImage> {
        let ImageHeader { size, channel_count } = self.image_header();
        let byte_count = size[0] as usize * size[1] as usize * channel_count;
        // Decompressed blocks, the Zstandard window and the smallest mipmapped texture take less than the pixels.
        check_available_memory(2 * byte_count as u64)?;
        let mut pixels = huge_pages::zeroed(byte_count);
        if self.header.is_uastc() {
            self.decode_uastc(&mut pixels)?;
        } else {
            // `basisu` indexes out of bounds if a Huffman table has only one code, and that is over 10 bits long.
            catch_unwind(AssertUnwindSafe(|| self.decode_etc1s(&mut pixels)))
                .unwrap_or_else(|_| Err(make_corrupt_image_error("an ETC1S Huffman table is invalid")))?;
        }
        Ok(DecodedImage { size, channel_count, pixels })
    }

    /// The number of block columns and rows.
    fn count_blocks(&self) -> [u32; 2] {
        [self.header.width, self.header.height].map(|side| side.div_ceil(BLOCK_SIDE as u32))
    }

    /// The number of images in each mip level: one for each face of each array layer.
    fn count_images(&self) -> u64 {
        u64::from(self.header.layer_count.max(1)) * u64::from(self.header.face_count)
    }

    /// It runs on one thread, because callers decode under a mutex that a stolen rayon job could wait for.
    fn decode_uastc(&self, pixels: &mut [u8]) -> Result<()> {
        let (level, width) = (self.decompress_uastc_level()?, self.header.width as usize);
        let block_rows = level.as_chunks::<UASTC_BLOCK_BYTES>().0.chunks(width.div_ceil(BLOCK_SIDE));
        let bands = pixels.as_chunks_mut::<CHANNEL_COUNT>().0.chunks_mut(width * BLOCK_SIDE);
        let result = bands.zip(block_rows).try_for_each(|(band, blocks)| {
            for (column, block) in blocks.iter().enumerate() {
                let texels = unpack_uastc(block, false)?;
                for (row, texels) in band.chunks_exact_mut(width).zip(texels.as_chunks::<BLOCK_SIDE>().0) {
                    for (pixel, texel) in row[column * BLOCK_SIDE..].iter_mut().zip(texels) {
                        *pixel = [texel.r(), texel.g(), texel.b(), texel.a()];
                    }
                }
            }
            Some(())
        });
        result.ok_or_else(|| make_corrupt_image_error("mip level 0 has an invalid UASTC block"))
    }

    /// Returns the blocks of every image in mip level 0.
    fn decompress_uastc_level(&self) -> Result<Cow<'a, [u8]>> {
        let [column_count, row_count] = self.count_blocks().map(u64::from);
        let expected = (column_count * row_count * UASTC_BLOCK_BYTES as u64).saturating_mul(self.count_images());
        let check_length = |length: u64| {
            if length == expected {
                return Ok(());
            }
            Err(make_corrupt_image_error(format!("mip level 0 must have {expected} bytes of UASTC, got {length}")))
        };
        if self.header.supercompression == SCHEME_NONE {
            return check_length(self.level.len() as u64).map(|()| self.level.into());
        }
        check_length(self.header.levels[0].uncompressed_byte_length)?;
        // A Zstandard block of at least 4 bytes decompresses to at most 128 KiB (RFC 8878, section 3.1.1.2).
        const MAX_ZSTANDARD_RATIO: u64 = 1 << 15;
        if expected / MAX_ZSTANDARD_RATIO > self.level.len() as u64 {
            let message = format!("{} bytes of Zstandard data cannot hold {expected} bytes", self.level.len());
            return Err(make_corrupt_image_error(message));
        }
        check_available_memory(expected)?;
        let mut blocks = huge_pages::zeroed(expected as usize);
        let length = FrameDecoder::new()
            .decode_all(self.level, &mut blocks)
            .map_err(|source| make_corrupt_image_error("mip level 0 has invalid Zstandard data").with_source(source))?;
        check_length(length as u64).map(|()| blocks.into())
    }

    fn decode_etc1s(&self, pixels: &mut [u8]) -> Result<()> {
        /// The size of the header of the BasisLZ global data, and of each image descriptor after it.
        const RECORD_BYTES: u64 = 20;
        let Ktx2Header { width, height, sgd_byte_offset, sgd_byte_length, .. } = self.header;
        let global_data = get_range(self.bytes, sgd_byte_offset, sgd_byte_length, "the BasisLZ global data")?;
        let [
            counts,
            endpoint_bytes,
            selector_bytes,
            table_bytes,
            _,
            _,
            rgb_offset,
            rgb_bytes,
            alpha_offset,
            alpha_bytes,
        ] = read_words(global_data).ok_or_else(|| make_corrupt_image_error("the BasisLZ global data is truncated"))?;

        let mut offset = RECORD_BYTES * (1 + self.count_images() * u64::from(self.header.level_count));
        let mut read_section = |length: u32, name| {
            offset += u64::from(length);
            get_range(global_data, offset - u64::from(length), length.into(), name)
        };
        let endpoints = read_section(endpoint_bytes, "the endpoint codebook")?;
        let selectors = read_section(selector_bytes, "the selector codebook")?;
        let tables = read_section(table_bytes, "the Huffman table data")?;
        let mut transcoder = Etc1sTranscoder::new();
        if !transcoder.decode_palettes(counts & 0xffff, endpoints, counts >> 16, selectors)
            || !transcoder.decode_tables(tables)
        {
            return Err(make_corrupt_image_error("the ETC1S codebooks are invalid"));
        }

        let [column_count, row_count] = self.count_blocks();
        let rgb = get_range(self.level, rgb_offset.into(), rgb_bytes.into(), "the RGB slice")?;
        let result = if self.header.has_alpha {
            let alpha = get_range(self.level, alpha_offset.into(), alpha_bytes.into(), "the alpha slice")?;
            transcoder.transcode_image_rgba32(rgb, alpha, column_count, row_count, width, height, None, pixels)
        } else {
            transcoder.transcode_slice_rgba32(rgb, column_count, row_count, width, height, None, pixels)
        };
        result.ok_or_else(|| make_corrupt_image_error("mip level 0 has an invalid ETC1S block"))
    }
}

/// Reads `N` little-endian 32-bit words from the start of `bytes`.
fn read_words<const N: usize>(bytes: &[u8]) -> Option<[u32; N]> {
    Some(bytes.as_chunks().0.first_chunk()?.map(u32::from_le_bytes))
}

/// Returns `length` bytes from `offset`. `name` identifies them in the error.
fn get_range<'a>(bytes: &'a [u8], offset: u64, length: u64, name: &str) -> Result<&'a [u8]> {
    let get = || bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(length).ok()?);
    get().ok_or_else(|| {
        let available = bytes.len();
        make_corrupt_image_error(format!(
            "{name} has {length} bytes at offset {offset}, but the data ends at {available}"
        ))
    })
}
