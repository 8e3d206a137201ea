//! Stamps, which record how a file was produced and detect later changes to it.
//!
//! A stamp holds a fingerprint that the producer chooses, and the size and CRC-32 of the contents. It is stored in an
//! extended attribute, so it changes neither the bytes of the file nor the directory listing, and concurrent processes
//! share no index. On a file system without extended attributes, it is stored in a sidecar file. A lost or outdated
//! stamp only fails to match.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use crate::StagedFile;
use crate::atomic_write::resolve_symlinks;
use crate::read::parent_directory;

const ATTRIBUTE_NAME: &str = "user.alberti.stamp";
/// The directory of sidecar files, each of which has the name of its file plus `.stamp`.
const SIDECAR_DIRECTORY: &str = ".alberti";
/// Small enough to stay in the L2 cache between the read and the checksum.
const READ_BUFFER_BYTES: usize = 64 << 10;

/// Stamps `file` with `fingerprint`. If the extended attribute cannot be set, writes a sidecar file if
/// `allows_sidecar`. A device or a pipe gets no stamp.
pub fn write_stamp(file: &StagedFile, fingerprint: u64, allows_sidecar: bool) -> io::Result<()> {
    let Some((temp_file, target)) = &file.pending_rename else { return Ok(()) };
    let stamp = compute_stamp(temp_file.path(), fingerprint)?;
    match xattr::set(temp_file.path(), ATTRIBUTE_NAME, &stamp) {
        Err(_) if allows_sidecar => write_sidecar(target, &stamp),
        result => result,
    }
}

/// Whether `path` is a regular file that was stamped with `fingerprint`, and has not changed since.
pub fn has_matching_stamp(path: &Path, fingerprint: u64) -> bool {
    let compare_stamps = || -> io::Result<bool> {
        let target = resolve_symlinks(path)?;
        let attribute = xattr::get(&target, ATTRIBUTE_NAME).ok().flatten();
        let stamp = attribute.map_or_else(|| crate::read_regular_file(&get_sidecar_path(&target)), Ok)?;
        Ok(stamp == compute_stamp(&target, fingerprint)?)
    };
    path.is_file() && compare_stamps().unwrap_or(false)
}

/// Returns the size in bytes and the CRC-32 of a file, in constant memory.
pub fn compute_checksum(path: &Path) -> io::Result<(u64, u32)> {
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, File::open(path)?);
    let (mut byte_count, mut hasher) = (0, crc32fast::Hasher::new());
    while let bytes @ [_, ..] = reader.fill_buf()? {
        let length = bytes.len();
        hasher.update(bytes);
        byte_count += length as u64;
        reader.consume(length);
    }
    Ok((byte_count, hasher.finalize()))
}

fn compute_stamp(path: &Path, fingerprint: u64) -> io::Result<Vec<u8>> {
    let (byte_count, crc) = compute_checksum(path)?;
    Ok(format!("{fingerprint:016x} {byte_count} {crc:08x}").into_bytes())
}

fn write_sidecar(target: &Path, stamp: &[u8]) -> io::Result<()> {
    let path = get_sidecar_path(target);
    fs::create_dir_all(parent_directory(&path))?;
    fs::write(path, stamp)
}

fn get_sidecar_path(target: &Path) -> PathBuf {
    let directory = parent_directory(target).join(SIDECAR_DIRECTORY);
    directory.join(target.file_name().unwrap_or_default()).with_added_extension("stamp")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sidecar_stamp_matches_only_same_fingerprint_and_contents() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.png");
        fs::write(&path, "123456789").unwrap();
        assert!(!has_matching_stamp(&path, 7));
        // The standard check value of CRC-32.
        write_sidecar(&path, b"0000000000000007 9 cbf43926").unwrap();
        assert!(has_matching_stamp(&path, 7) && !has_matching_stamp(&path, 8));
        fs::write(&path, "123456780").unwrap();
        assert!(!has_matching_stamp(&path, 7));
    }
}
