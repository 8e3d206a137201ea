//! Resolves the file references in a model, confined to the model's directory and the asset root.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use percent_encoding::percent_decode_str;

use crate::asset_source::{AssetSource, EntryKind, normalize_lexically};
use crate::errors::{append_note, wrap_read_error};
use crate::texture_cache::TextureCache;
use alberti_core::parallel::lock;
use alberti_core::{Error, ErrorKind, Result};
use alberti_fs::parent_directory;

/// The subdirectories in which exporters and download sites store a model's images.
const TEXTURE_DIRECTORIES: [&str; 8] =
    ["textures", "texture", "tex", "maps", "images", "img", "materials", "sourceimages"];
/// The maximum number of trailing path components that the fallback search matches.
const MAX_SUFFIX_COMPONENTS: usize = 8;
/// The maximum length of a reference, in bytes: `PATH_MAX` on Linux.
const MAX_PATH_BYTES: usize = 4096;

/// Resolves and reads the files that one model references, and records which were read. Shared by all threads.
pub(crate) struct AssetResolver<'a> {
    source: &'a dyn AssetSource,
    model_path: &'a Path,
    pub texture_cache: &'a TextureCache,
    /// The directories that may be read: the model's directory, then the asset root if there is one.
    roots: Vec<RootDirectory>,
    /// For each directory searched so far, its entry names by their lowercase form.
    listings: Mutex<BTreeMap<PathBuf, BTreeMap<String, OsString>>>,
    /// The substitution warnings, keyed by message so that their order does not depend on thread timing.
    warnings: Mutex<BTreeMap<String, Error>>,
    read_paths: Mutex<BTreeSet<PathBuf>>,
}

/// Three forms of the path of a directory that may be read.
struct RootDirectory {
    /// The path as the caller passed it.
    original: PathBuf,
    /// The absolute path, with symbolic links unresolved.
    absolute: PathBuf,
    /// The absolute path, with symbolic links resolved.
    canonical: PathBuf,
}

/// A file inside a root directory. Two references to the same file resolve to equal values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ResolvedAsset {
    canonical: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum LookupError {
    NotFound,
    OutsideRoots,
}

impl<'a> AssetResolver<'a> {
    pub fn new(
        source: &'a dyn AssetSource,
        model_path: &'a Path,
        asset_root: Option<&Path>,
        texture_cache: &'a TextureCache,
    ) -> Result<Self> {
        let open_root = |original: &Path| {
            let paths = source.make_absolute(original).and_then(|path| Ok((path, source.canonicalize(original)?)));
            let (absolute, canonical) = paths.map_err(|error| Error::io("cannot be read", error).in_file(original))?;
            Ok(RootDirectory { original: original.to_owned(), absolute, canonical })
        };
        let roots = [parent_directory(model_path)].into_iter().chain(asset_root).map(open_root);
        Ok(Self {
            source,
            model_path,
            texture_cache,
            roots: roots.collect::<Result<_>>()?,
            listings: Mutex::default(),
            warnings: Mutex::default(),
            read_paths: Mutex::default(),
        })
    }

    pub fn model_path(&self) -> &Path {
        self.model_path
    }

    /// Resolves `name` relative to the model and reads the file. The error message includes the file's name.
    pub fn read(&self, name: &str) -> Result<Cow<'static, [u8]>> {
        self.read_resolved(&self.resolve(name, None)?)
    }

    /// Resolves `name` relative to `referrer`, or to the model if that is `None`. The error message includes `name`,
    /// and does not reveal whether a file exists outside the root directories.
    ///
    /// The lookup is case-insensitive and accepts both `/` and `\`. If the path does not exist, a file found by
    /// [`Self::search_fallbacks`] is substituted with a warning.
    pub fn resolve(&self, name: &str, referrer: Option<&ResolvedAsset>) -> Result<ResolvedAsset> {
        if name.len() > MAX_PATH_BYTES {
            let message = format!("a file name is {} bytes long; the limit is {MAX_PATH_BYTES}", name.len());
            return Err(Error::limit_exceeded(message));
        }
        let path = parse_reference(name);
        let mut directories: Vec<&Path> = referrer.iter().map(|asset| parent_directory(&asset.canonical)).collect();
        directories.extend(self.roots.iter().map(|root| &*root.canonical));
        directories.dedup();

        let lookup_error = match self.resolve_path(&directories[0].join(&path)) {
            Ok(canonical) => return Ok(ResolvedAsset { canonical }),
            // On Unix, a Windows drive letter would otherwise be reported as a missing subdirectory.
            Err(_) if path.as_bytes().get(1) == Some(&b':') => LookupError::OutsideRoots,
            Err(lookup_error) => lookup_error,
        };
        let message = match lookup_error {
            LookupError::NotFound => format!("{name} cannot be read: there is no such file"),
            LookupError::OutsideRoots => {
                format!("{name} is outside the model's directory (--asset-root allows another directory)")
            }
        };
        self.substitute(Error::new(ErrorKind::Io, message), self.search_fallbacks(&path, &directories))
    }

    /// After [`Self::resolve`] has failed with `error`, tries `alternative_name` in the model's directory.
    pub fn resolve_alternative(&self, error: Error, alternative_name: Option<&str>) -> Result<ResolvedAsset> {
        let fallback = alternative_name.and_then(|name| self.resolve_path(&self.roots[0].canonical.join(name)).ok());
        self.substitute(error, fallback)
    }

    /// Reads `asset` and records its path. The error message includes that path.
    pub fn read_resolved(&self, asset: &ResolvedAsset) -> Result<Cow<'static, [u8]>> {
        let path = self.get_display_path(asset);
        let bytes = self.source.read_file(&asset.canonical);
        let bytes = bytes.map_err(|error| wrap_read_error(format_args!("{} cannot be read", path.display()), error))?;
        lock(&self.read_paths).insert(path);
        Ok(bytes)
    }

    /// Returns the path of `asset`, starting with its root directory as the caller passed it.
    pub fn get_display_path(&self, asset: &ResolvedAsset) -> PathBuf {
        let rebase =
            |root: &RootDirectory| Some(root.original.join(asset.canonical.strip_prefix(&root.canonical).ok()?));
        self.roots.iter().find_map(rebase).unwrap_or_else(|| asset.canonical.clone())
    }

    /// Removes and returns one warning for each substituted file, sorted by message.
    pub fn take_warnings(&self) -> Vec<Error> {
        std::mem::take(&mut *lock(&self.warnings)).into_values().collect()
    }

    /// Returns the display path of every file that was read.
    pub fn into_read_paths(self) -> BTreeSet<PathBuf> {
        self.read_paths.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns `fallback` and records `error` as a warning, or returns `error` if there is no fallback.
    fn substitute(&self, error: Error, fallback: Option<PathBuf>) -> Result<ResolvedAsset> {
        let Some(canonical) = fallback else { return Err(error) };
        let asset = ResolvedAsset { canonical };
        let warning = append_note(error, format_args!("{} is used instead", self.get_display_path(&asset).display()));
        lock(&self.warnings).insert(warning.message().to_owned(), warning);
        Ok(asset)
    }

    /// Finds the longest suffix of `path` that names a file in one of `directories`. Failing that, looks for the file
    /// name in their [`TEXTURE_DIRECTORIES`] and in the subdirectory named after the model.
    fn search_fallbacks(&self, path: &str, directories: &[&Path]) -> Option<PathBuf> {
        let components = path.rsplit('/').filter(|component| !matches!(*component, "" | "."));
        let mut components: Vec<_> =
            components.take_while(|&component| component != "..").take(MAX_SUFFIX_COMPONENTS).collect();
        components.reverse();
        let file_name = *components.last()?;
        let suffixes = (0..components.len()).map(|start| components[start..].iter().collect::<PathBuf>());
        let subdirectories = TEXTURE_DIRECTORIES.iter().map(OsStr::new).chain(self.model_path.file_stem());
        let is_file = |canonical: &PathBuf| self.source.get_entry_kind(canonical) == Some(EntryKind::File);
        suffixes.chain(subdirectories.map(|directory| Path::new(directory).join(file_name))).find_map(|candidate| {
            directories.iter().find_map(|directory| self.resolve_path(&directory.join(&candidate)).ok().filter(is_file))
        })
    }

    /// Canonicalizes the absolute `path` one component at a time from a root directory, so that no directory outside
    /// the roots is searched.
    fn resolve_path(&self, path: &Path) -> Result<PathBuf, LookupError> {
        // Letting the source resolve `..` would reveal which directories exist outside the roots.
        let path = normalize_lexically(path);
        let split_path = self.roots.iter().find_map(|root| {
            Some((root, path.strip_prefix(&root.canonical).or_else(|_| path.strip_prefix(&root.absolute)).ok()?))
        });
        let (root, relative_path) = split_path.ok_or(LookupError::OutsideRoots)?;
        relative_path.iter().try_fold(root.canonical.clone(), |directory, name| {
            let entry = self.find_entry(&directory, name).ok_or(LookupError::NotFound)?;
            if self.source.get_entry_kind(&entry) != Some(EntryKind::Symlink) {
                return Ok(entry);
            }
            let is_inside_roots = |target: &PathBuf| self.roots.iter().any(|root| target.starts_with(&root.canonical));
            self.source.canonicalize(&entry).ok().filter(is_inside_roots).ok_or(LookupError::OutsideRoots)
        })
    }

    /// Finds the entry `name` in `directory`: an exact match if there is one, otherwise a case-insensitive match.
    fn find_entry(&self, directory: &Path, name: &OsStr) -> Option<PathBuf> {
        let exact_path = directory.join(name);
        if self.source.get_entry_kind(&exact_path).is_some() {
            return Some(exact_path);
        }
        let mut listings = lock(&self.listings);
        let listing = listings.entry(directory.to_owned()).or_insert_with(|| self.index_directory(directory));
        listing.get(&to_lowercase(name)).map(|name| directory.join(name))
    }

    /// Maps the lowercase form of each entry name in `directory` to the actual name.
    fn index_directory(&self, directory: &Path) -> BTreeMap<String, OsString> {
        let mut names = self.source.list_directory(directory);
        // Among names that differ only in case, sorting selects the same one on every machine.
        names.sort_unstable();
        names.into_iter().map(|name| (to_lowercase(&name), name)).collect()
    }
}

/// Converts a file name or a `file:` URI to a path with forward slashes.
fn parse_reference(name: &str) -> String {
    let name = name.replace('\\', "/");
    let Some((_, uri)) = name.split_at_checked(5).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("file:")) else {
        return name;
    };
    percent_decode_str(uri.strip_prefix("//localhost").unwrap_or(uri)).decode_utf8_lossy().into_owned()
}

fn to_lowercase(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase()
}
