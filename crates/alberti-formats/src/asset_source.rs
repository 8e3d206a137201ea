//! The interface through which the model and texture loaders access files.

use std::any::Any;
use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};

/// A read-only directory tree that holds a model and the files that it references.
///
/// An implementation only provides access. [`load_model_from`](crate::load_model_from) resolves the references and
/// confines them to the model's directory and [`LoadOptions::asset_root`](crate::LoadOptions::asset_root), in the same
/// way for every source. It calls these methods from multiple threads.
#[doc(alias = "VirtualFileSystem")]
pub trait AssetSource: Send + Sync {
    /// Reads the whole file at `path`. Static data can be returned without a copy.
    fn read_file(&self, path: &Path) -> io::Result<Cow<'static, [u8]>>;

    /// Returns the kind of the entry at `path`, or `None` if it does not exist. Does not follow a final symbolic link.
    fn get_entry_kind(&self, path: &Path) -> Option<EntryKind>;

    /// Returns the entry names of the directory `path`, in any order, for case-insensitive lookup. The list is empty if
    /// the directory cannot be read.
    fn list_directory(&self, path: &Path) -> Vec<OsString>;

    /// Returns the absolute form of `path` with every `.`, `..` and symbolic link resolved. Fails if `path` does not
    /// exist.
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf>;

    /// Returns the absolute form of `path` without resolving symbolic links. The default is correct for a source that
    /// has none.
    fn make_absolute(&self, path: &Path) -> io::Result<PathBuf> {
        self.canonicalize(path)
    }

    /// Returns the first bytes of the file at `path` and its total size in bytes, so that a loader can reject an
    /// invalid header before it reads a large file. `None`, the default, skips that check.
    fn read_prefix(&self, _path: &Path) -> Option<(Vec<u8>, u64)> {
        None
    }

    /// Returns the source for downcasting, if it is one of this crate's, which can be archived.
    #[doc(hidden)]
    fn as_any(&self) -> Option<&dyn Any> {
        None
    }
}

/// The kind of a directory entry in an [`AssetSource`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link, which [`AssetSource::canonicalize`] resolves.
    Symlink,
    /// A special file, such as a device or a pipe.
    Other,
}

/// Removes each `..` component, and the component before it, without accessing any source.
pub(crate) fn normalize_lexically(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
    }
    normalized
}
