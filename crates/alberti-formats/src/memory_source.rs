//! The [`AssetSource`] for files held in memory.

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use alberti_core::archive::Archive;

use crate::asset_source::{AssetSource, EntryKind, normalize_lexically};

/// An in-memory map from paths to file contents. It never accesses the file system.
///
/// Paths are relative to a virtual root, so `a/b.obj`, `./a/b.obj` and `/a/b.obj` name the same file. A directory
/// exists if it contains a file.
#[derive(Clone, Default, Archive)]
pub struct MemorySource {
    /// File contents by normalized absolute path.
    files: BTreeMap<PathBuf, Cow<'static, [u8]>>,
}

impl MemorySource {
    /// Creates an empty source.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds or replaces the file at `path`. A `&'static [u8]`, as from `include_bytes!`, is stored and read without a
    /// copy. A `Vec<u8>` is cloned on each read.
    pub fn insert(&mut self, path: impl AsRef<Path>, contents: impl Into<Cow<'static, [u8]>>) {
        self.files.insert(make_key(path.as_ref()), contents.into());
    }

    /// Iterates over the files below `directory`, in order, as paths relative to it.
    fn iter_descendants<'a>(&'a self, directory: &'a Path) -> impl Iterator<Item = &'a Path> {
        // Paths are ordered by component, so the descendants of a directory are contiguous and directly follow it.
        let successors = self.files.range::<Path, _>((Bound::Excluded(directory), Bound::Unbounded));
        successors.map_while(move |(path, _)| path.strip_prefix(directory).ok())
    }
}

impl AssetSource for MemorySource {
    fn read_file(&self, path: &Path) -> io::Result<Cow<'static, [u8]>> {
        self.files.get(&make_key(path)).cloned().ok_or_else(not_found_error)
    }

    fn get_entry_kind(&self, path: &Path) -> Option<EntryKind> {
        let key = make_key(path);
        if self.files.contains_key(&key) {
            return Some(EntryKind::File);
        }
        self.iter_descendants(&key).next().map(|_| EntryKind::Directory)
    }

    fn list_directory(&self, path: &Path) -> Vec<OsString> {
        let key = make_key(path);
        let mut names: Vec<_> = self.iter_descendants(&key).filter_map(|relative| relative.iter().next()).collect();
        names.dedup();
        names.into_iter().map(OsString::from).collect()
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.get_entry_kind(path).map(|_| make_key(path)).ok_or_else(not_found_error)
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

/// Prints the paths without the contents.
impl fmt::Debug for MemorySource {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("MemorySource").field(&self.files.keys()).finish()
    }
}

fn make_key(path: &Path) -> PathBuf {
    normalize_lexically(&Path::new("/").join(path))
}

fn not_found_error() -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, "no such file or directory in the memory source")
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use alberti_core::ErrorKind;
    use alberti_core::math::vec4;

    use super::*;
    use crate::{LoadOptions, load_model_from};

    const RED_MTL: &[u8] = b"newmtl red\nKd 1 0 0\n";

    /// Creates a source with a triangle at `model/a.obj` that references `mtl_name`, and an MTL file at `mtl_path`.
    fn create_source(mtl_name: &str, mtl_path: &str) -> MemorySource {
        let obj = format!("mtllib {mtl_name}\nusemtl red\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n");
        let mut source = MemorySource::new();
        source.insert("model/a.obj", obj.into_bytes());
        source.insert(mtl_path, RED_MTL);
        source
    }

    #[test]
    fn load_obj_with_mtl_applies_material() {
        for mtl_name in ["shared/b.mtl", r".\SHARED\B.MTL", "../model/shared/b.mtl"] {
            let source = create_source(mtl_name, "model/shared/b.mtl");
            let loaded = load_model_from(&source, "model/a.obj", &LoadOptions::default()).unwrap();
            assert_eq!(loaded.warnings, [""; 0], "{mtl_name}");
            assert_eq!(loaded.model.counts().triangles, 1);
            assert!(loaded.model.primitives()[0].material.base_color.abs_diff_eq(vec4(1.0, 0.0, 0.0, 1.0), 1e-6));
            assert_eq!(loaded.files, ["model/a.obj", "model/shared/b.mtl"].map(PathBuf::from));
        }
    }

    #[test]
    fn load_mtl_outside_model_directory_requires_asset_root() {
        let source = create_source("../shared/b.mtl", "shared/b.mtl");
        let mut options = LoadOptions { strict: true, ..LoadOptions::default() };
        let message = load_model_from(&source, "model/a.obj", &options).unwrap_err().to_string();
        assert!(message.starts_with("model/a.obj: line 1: ../shared/b.mtl is outside"), "{message}");

        options.asset_root = Some("shared".into());
        assert_eq!(load_model_from(&source, "model/a.obj", &options).unwrap().files.len(), 2);
    }

    #[test]
    fn load_missing_model_returns_io_error() {
        let error = load_model_from(&MemorySource::new(), "a.obj", &LoadOptions::default()).unwrap_err();
        assert_eq!((error.kind(), error.path()), (ErrorKind::Io, Some(Path::new("a.obj"))));
    }

    #[test]
    fn read_static_file_returns_borrowed_bytes() {
        let source = create_source("b.mtl", "b.mtl");
        assert_matches!(source.read_file("./b.mtl".as_ref()), Ok(Cow::Borrowed(RED_MTL)));
    }

    #[test]
    fn list_directory_returns_each_child_once() {
        let mut source = MemorySource::new();
        for path in ["a/b/1", "a/b/2", "a/c", "a-b/d", "a.txt"] {
            source.insert(path, Vec::new());
        }
        assert_eq!(source.list_directory("a".as_ref()), ["b", "c"]);
    }
}
