//! The header of an archive, which identifies the build and the type, and detects corruption.
//!
//! | Bytes | Content |
//! | --- | --- |
//! | 8 | [`MAGIC`] |
//! | 8 | The length of the body, little-endian |
//! | 4 | The CRC-32 of the body, little-endian |
//! | The rest | The body: the crate version after a length byte, the fingerprint of the layout, and the value |

use super::{Archive, Layout, Reader, Writer};
use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"ALBERTI\x01";
const HEADER_BYTES: usize = 20;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes `value` and everything that it references. A value that several `Arc`s share is written once.
///
/// It fails with [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if a part of `value` cannot be archived.
pub fn to_bytes<T: Archive>(value: &T) -> Result<Vec<u8>> {
    let mut writer = start_archive(Layout::compute_fingerprint(T::describe_layout));
    value.write_archive(&mut writer);
    finish_archive(writer)
}

/// Restores the value that [`to_bytes`] wrote.
///
/// It fails with [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported) if `bytes` is from another version, and with
/// [`ErrorKind::InvalidData`](crate::ErrorKind::InvalidData) if it is truncated, is corrupted, or holds another type.
/// The checksum does not detect deliberate changes and the invariants of `T` are not validated, so a forged archive can
/// give a value that panics when it is used.
pub fn from_bytes<T: Archive>(bytes: &[u8]) -> Result<T> {
    let mut reader = open_archive(bytes, Layout::compute_fingerprint(T::describe_layout), std::any::type_name::<T>())?;
    let value = T::read_archive(&mut reader)?;
    match reader.remaining_byte_count() {
        0 => Ok(value),
        count => Err(Error::invalid_data(format!("the archive has {count} bytes after its value"))),
    }
}

fn start_archive(fingerprint: u64) -> Writer {
    let mut writer = Writer::new();
    writer.write_bytes(&[0; HEADER_BYTES]);
    writer.write_tag(VERSION.len() as u8);
    writer.write_bytes(VERSION.as_bytes());
    fingerprint.write_archive(&mut writer);
    writer
}

fn finish_archive(writer: Writer) -> Result<Vec<u8>> {
    let mut bytes = writer.into_bytes()?;
    let (header, body) = bytes.split_at_mut(HEADER_BYTES);
    let (length, checksum) = (body.len() as u64, crc32fast::hash(body));
    header.copy_from_slice(&[&MAGIC[..], &length.to_le_bytes(), &checksum.to_le_bytes()].concat());
    Ok(bytes)
}

/// Validates `bytes`, and returns a reader at the start of the value.
fn open_archive<'a>(bytes: &'a [u8], expected_fingerprint: u64, type_name: &str) -> Result<Reader<'a>> {
    let Some(bytes) = bytes.strip_prefix(MAGIC) else {
        return Err(Error::invalid_data("the data does not start with the magic number of an alberti archive"));
    };
    let mut reader = Reader::new(bytes);
    let expected_length = u64::from_le_bytes(Archive::read_archive(&mut reader)?);
    let expected_checksum = u32::from_le_bytes(Archive::read_archive(&mut reader)?);
    let length = reader.remaining_byte_count();
    if length as u64 != expected_length {
        let message = format!("the archive's header declares {expected_length} bytes of data, but it has {length}");
        return Err(Error::invalid_data(message));
    }
    if crc32fast::hash(&bytes[bytes.len() - length..]) != expected_checksum {
        return Err(Error::invalid_data("the archive is corrupted: its checksum does not match"));
    }
    let version_length = reader.read_tag()?;
    let version = String::from_utf8_lossy(reader.read_bytes(version_length.into())?);
    if version != VERSION {
        return Err(Error::unsupported(format!("the archive is from alberti {version}, but this is {VERSION}")));
    }
    if u64::read_archive(&mut reader)? != expected_fingerprint {
        let message = format!("the archive holds a type other than `{type_name}`, or is from another build of alberti");
        return Err(Error::invalid_data(message));
    }
    Ok(reader)
}
