//! Temporary storage on disk for the metadata of a sequence, whose frames finish in any order.
//!
//! The file starts with a table that has the offset and the length of each frame's record. The records follow in order
//! of arrival, so memory use does not depend on the number of frames.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use alberti_core::parallel::lock;
use alberti_fs::{make_write_error, parent_directory};

use crate::Result;

/// An offset and a length in bytes, as little-endian `u64` values.
type TableEntry = [[u8; 8]; 2];

pub(super) struct MetadataSpool {
    /// The metadata file that the records are for.
    pub path: PathBuf,
    /// It has no name, so the operating system removes it however the process ends.
    file: Mutex<File>,
}

impl MetadataSpool {
    /// Creates a spool next to `path` if possible, because the system's temporary directory may be in memory.
    pub fn new(path: PathBuf, frame_count: u32) -> Result<Self> {
        let file = tempfile::tempfile_in(parent_directory(&path)).or_else(|_| tempfile::tempfile());
        let file = file.and_then(|file| file.set_len(compute_entry_offset(frame_count)).map(|()| file));
        Ok(Self { file: Mutex::new(file.map_err(|source| make_write_error(&path, source))?), path })
    }

    pub fn write_record(&self, frame_index: u32, record: &[u8]) -> io::Result<()> {
        let mut file = lock(&self.file);
        let entry: TableEntry = [file.seek(SeekFrom::End(0))?, record.len() as u64].map(u64::to_le_bytes);
        file.write_all(record)?;
        file.seek(SeekFrom::Start(compute_entry_offset(frame_index)))?;
        file.write_all(entry.as_flattened())
    }

    /// Reads the record that was written for `frame_index`.
    pub fn read_record(&self, frame_index: u32) -> io::Result<Vec<u8>> {
        let (mut file, mut entry) = (lock(&self.file), TableEntry::default());
        file.seek(SeekFrom::Start(compute_entry_offset(frame_index)))?;
        file.read_exact(entry.as_flattened_mut())?;
        let [offset, length] = entry.map(u64::from_le_bytes);
        let mut record = vec![0; length as usize];
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut record)?;
        Ok(record)
    }
}

fn compute_entry_offset(frame_index: u32) -> u64 {
    u64::from(frame_index) * size_of::<TableEntry>() as u64
}
