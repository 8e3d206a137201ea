//! The [`AssetSource`] for the operating system's file system.

use std::any::Any;
use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use crate::asset_source::{AssetSource, EntryKind};

/// The maximum number of entries listed from one directory, which bounds the cost of a case-insensitive lookup.
const MAX_DIRECTORY_ENTRIES: usize = 1_000_000;

/// The operating system's file system, with relative paths resolved against the working directory. It reads only
/// regular files. [`load_model`](crate::load_model) uses this source.
#[derive(Clone, Copy, Debug, Default)]
pub struct FileSystemSource;

impl AssetSource for FileSystemSource {
    fn read_file(&self, path: &Path) -> io::Result<Cow<'static, [u8]>> {
        alberti_fs::read_regular_file(path).map(Cow::Owned)
    }

    fn get_entry_kind(&self, path: &Path) -> Option<EntryKind> {
        Some(match path.symlink_metadata().ok()? {
            metadata if metadata.is_file() => EntryKind::File,
            metadata if metadata.is_dir() => EntryKind::Directory,
            metadata if metadata.is_symlink() => EntryKind::Symlink,
            _ => EntryKind::Other,
        })
    }

    fn list_directory(&self, path: &Path) -> Vec<OsString> {
        let entries = fs::read_dir(path).into_iter().flatten().take(MAX_DIRECTORY_ENTRIES).flatten();
        entries.map(|entry| entry.file_name()).collect()
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn make_absolute(&self, path: &Path) -> io::Result<PathBuf> {
        path::absolute(path)
    }

    fn read_prefix(&self, path: &Path) -> Option<(Vec<u8>, u64)> {
        alberti_fs::read_large_file_prefix(path)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}
