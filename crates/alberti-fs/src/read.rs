//! Reading whole files into memory, with size limits.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use alberti_core::{Error, Result, huge_pages, limits};

/// The maximum size of an input file. It fits a binary STL file with the maximum triangle count.
const MAX_FILE_BYTES: u64 = 16 << 30;

/// Reads a text file as UTF-8, or as UTF-16 if it starts with a UTF-16 byte order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<String> {
    Ok(encoding_rs::UTF_8.decode(&read_bytes(path.as_ref())?).0.into_owned())
}

/// Like [`read_regular_file`], but returns an [`Error`] that names `path`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    const CONTEXT: &str = "cannot be read";
    read_regular_file(path).map_err(|source| match source.downcast::<Error>() {
        Ok(limit_error) => limit_error.with_context(CONTEXT).in_file(path),
        Err(source) => Error::io(CONTEXT, source).in_file(path),
    })
}

/// Returns the first 64 KiB and the size in bytes of a file larger than 16 MiB, so that its header can be validated
/// before the rest is read. Returns `None` for a smaller file, and on any error, which [`read_bytes`] then reports.
pub fn read_large_file_prefix(path: &Path) -> Option<(Vec<u8>, u64)> {
    const LARGE_FILE_BYTES: u64 = 16 << 20;
    const PREFIX_BYTES: usize = 64 << 10;
    let metadata =
        fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() > LARGE_FILE_BYTES)?;
    let mut prefix = vec![0; PREFIX_BYTES];
    File::open(path).ok()?.read_exact(&mut prefix).ok()?;
    Some((prefix, metadata.len()))
}

/// Reads a file of up to 16 GiB, if there is enough memory. It rejects devices and pipes, whose length is unbounded.
pub fn read_regular_file(path: &Path) -> io::Result<Vec<u8>> {
    match fs::metadata(path)? {
        metadata if metadata.is_file() => {
            limits::check_count("bytes", metadata.len(), MAX_FILE_BYTES).map_err(io::Error::other)?;
            limits::check_available_memory(metadata.len()).map_err(io::Error::other)?;
            // The check above skips small sizes, so this allocation must be fallible too.
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(metadata.len() as usize)?;
            huge_pages::reserve(&mut bytes, metadata.len() as usize);
            File::open(path)?.read_to_end(&mut bytes)?;
            Ok(bytes)
        }
        metadata if metadata.is_dir() => Err(io::Error::other("the path is a directory")),
        _ => Err(io::Error::other("the path is not a regular file")),
    }
}

/// The directory that contains `path`, or `.` if `path` has no directory component.
pub fn parent_directory(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
