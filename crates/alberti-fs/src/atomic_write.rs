//! Atomic file writes: the data goes to a hidden temporary file, which is renamed to the target once it is complete.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use alberti_core::parallel::lock;
use alberti_core::{Error, Result};
use tempfile::TempPath;

use crate::read::parent_directory;

/// The maximum number of symbolic links followed to resolve an output path. It matches the Linux limit.
const MAX_SYMLINK_DEPTH: usize = 40;

/// A hidden temporary file or directory, which is removed on drop or by [`remove_temp_files`].
pub struct TempFile(PathBuf);

impl TempFile {
    /// Calls `create_entry` with an unused path in `directory`, and registers that path for removal.
    pub fn create<T>(directory: &Path, create_entry: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut registry = lock_registry();
        let (entry, path) = tempfile::Builder::new()
            .prefix(".alberti-")
            .disable_cleanup(true)
            .make_in(directory, create_entry)?
            .into_parts();
        registry.push(path.to_path_buf());
        Ok((Self(path.to_path_buf()), entry))
    }

    /// Creates a file in the directory of `target`, so that the rename stays within one file system.
    fn create_sibling(target: &Path) -> io::Result<(Self, File)> {
        let directory = parent_directory(target);
        // `tempfile` would create the file with owner-only permissions.
        Self::create(directory, |path| File::create_new(path)).map_err(|source| match source.kind() {
            ErrorKind::NotFound => io::Error::other(format!("directory {} does not exist", directory.display())),
            _ => source,
        })
    }

    /// The path of the temporary file or directory.
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempFile {
    fn drop(&mut self) {
        let mut registry = lock_registry();
        remove_entry(&self.0);
        registry.retain(|path| *path != self.0);
    }
}

/// Removes the temporary file of every write in progress. Call it only before exiting on an interrupt: it never
/// releases the registry's lock, so threads that later start or commit a write block until the process exits.
pub fn remove_temp_files() {
    let registry = lock_registry();
    registry.iter().for_each(|path| remove_entry(path));
    std::mem::forget(registry);
}

/// Locks the list of live temporary paths. Holding the lock excludes [`remove_temp_files`].
fn lock_registry() -> MutexGuard<'static, Vec<PathBuf>> {
    static REGISTRY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    lock(&REGISTRY)
}

fn remove_entry(path: &Path) {
    // Errors are ignored, because a committed file has already been renamed.
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

/// Writes a file atomically: if `write` fails or the process is terminated, the previous contents of `path` remain.
///
/// A replaced file keeps its permissions. A symbolic link is preserved, and its target is replaced. A device or a pipe
/// cannot be replaced, so it is written directly.
pub fn write_atomically(path: impl AsRef<Path>, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    StagedFile::write(path.as_ref(), write)?.commit()
}

/// The complete contents of a file, in a temporary file. The target is unchanged unless this is committed.
#[must_use]
pub struct StagedFile {
    path: PathBuf,
    /// The temporary file and its target, with symbolic links resolved; `None` for a device or a pipe.
    pub(crate) pending_rename: Option<(TempFile, PathBuf)>,
}

impl StagedFile {
    /// Does the work of [`write_atomically`], up to the rename.
    pub fn write(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Self> {
        let pending_rename = write_replacement(path, write).map_err(|source| make_write_error(path, source))?;
        Ok(Self { path: path.into(), pending_rename })
    }

    /// Renames the temporary file to its target.
    pub fn commit(self) -> Result<()> {
        Self::commit_all(&[self])
    }

    /// Commits all of `files`, with no interruption by [`remove_temp_files`]. If one rename fails, the files that were
    /// already renamed are removed.
    pub fn commit_all(files: &[Self]) -> Result<()> {
        let _registry_guard = lock_registry();
        for (index, file) in files.iter().enumerate() {
            if let Some((temp_file, target)) = &file.pending_rename
                && let Err(source) = fs::rename(temp_file.path(), target)
            {
                for (_, committed_path) in files[..index].iter().flat_map(|file| &file.pending_rename) {
                    fs::remove_file(committed_path).ok();
                }
                return Err(make_write_error(&file.path, source));
            }
        }
        Ok(())
    }
}

/// Writes a file atomically, unless `path` already exists. Returns whether the file was written.
pub fn write_if_absent(path: impl AsRef<Path>, bytes: &[u8]) -> Result<bool> {
    let path = path.as_ref();
    match create_file(path, bytes) {
        Err(source) if source.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created.map(|()| true).map_err(|source| make_write_error(path, source)),
    }
}

/// Creates the error for a failed write to `path`. If `source` wraps an [`Error`], that keeps its kind and its file.
pub fn make_write_error(path: &Path, source: io::Error) -> Error {
    const CONTEXT: &str = "cannot be written";
    match source.downcast::<Error>() {
        Ok(error) if error.path().is_some() => error,
        Ok(error) => error.with_context(CONTEXT).in_file(path),
        Err(source) => Error::io(CONTEXT, source).in_file(path),
    }
}

fn create_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.symlink_metadata().is_ok() {
        return Err(ErrorKind::AlreadyExists.into());
    }
    let (temp_file, mut file) = TempFile::create_sibling(path)?;
    file.write_all(bytes)?;
    drop(file);
    let _registry_guard = lock_registry();
    // An atomic rename that fails if another process has created `path` since the check above.
    Ok(TempPath::try_from_path(temp_file.path())?.persist_noclobber(path)?)
}

fn write_replacement(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Option<(TempFile, PathBuf)>> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return write_buffered(&File::options().write(true).open(path)?, write).map(|()| None);
    }
    if existing.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(io::Error::other("the file is read-only"));
    }

    let target = resolve_symlinks(path)?;
    let (temp_file, file) = TempFile::create_sibling(&target)?;
    if let Some(metadata) = existing {
        file.set_permissions(metadata.permissions())?;
    }
    write_buffered(&file, write)?;
    Ok(Some((temp_file, target)))
}

fn write_buffered(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut writer = BufWriter::new(file);
    write(&mut writer)?;
    writer.flush()
}

/// Follows a chain of symbolic links to its final target, which need not exist.
pub(crate) fn resolve_symlinks(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMLINK_DEPTH {
        match fs::read_link(&path) {
            Ok(target) => path = parent_directory(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    Err(io::Error::other(format!("symbolic link loop, or a chain of {MAX_SYMLINK_DEPTH} or more links")))
}
