//! Output path patterns, and the checks on output paths that run before rendering.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};

use alberti_fs::parent_directory;

use crate::{Error, ErrorKind, Result};

/// The first three depend on the input path.
const PLACEHOLDERS: [&str; 4] = ["{name}", "{ext}", "{folder}", "{frame}"];
/// `{frame}` is zero-padded to at least this many digits.
const MIN_FRAME_DIGITS: usize = 4;

/// A path with placeholders for components of the input path, for the camera and for the frame index.
#[derive(Clone, Debug)]
pub(super) struct PathPattern(pub PathBuf);

impl PathPattern {
    pub fn has_frame_placeholder(&self) -> bool {
        self.contains("{frame}")
    }

    pub fn has_camera_placeholder(&self) -> bool {
        self.contains("{camera}")
    }

    /// Substitutes only `{camera}`. `file_name` must not contain braces.
    pub fn with_camera(&self, file_name: &str) -> Self {
        self.0.to_str().map_or_else(|| self.clone(), |pattern| Self(pattern.replace("{camera}", file_name).into()))
    }

    pub fn has_input_placeholder(&self) -> bool {
        PLACEHOLDERS[..3].iter().any(|placeholder| self.contains(placeholder))
    }

    /// Whether `{frame}` is adjacent to another placeholder, so that frame 10001 of `a` could collide with frame 0001
    /// of `a1`.
    pub fn is_ambiguous(&self) -> bool {
        self.contains("}{frame}") || self.contains("{frame}{")
    }

    fn contains(&self, text: &str) -> bool {
        self.0.to_str().is_some_and(|pattern| pattern.contains(text))
    }

    /// Substitutes the placeholders. `frame_index` is padded to the width of the last index, `frame_count - 1`.
    pub fn expand(&self, input: &Path, frame_index: u32, frame_count: u32) -> PathBuf {
        let Some(mut remainder) = self.0.to_str() else { return self.0.clone() };
        let digit_count = (frame_count - 1).to_string().len().max(MIN_FRAME_DIGITS);
        let mut path = OsString::new();
        // A single pass leaves braces in the input's name unexpanded.
        while let Some((offset, placeholder)) =
            PLACEHOLDERS.iter().filter_map(|&text| Some((remainder.find(text)?, text))).min()
        {
            path.push(&remainder[..offset]);
            match placeholder {
                "{name}" => path.push(input.file_stem().unwrap_or_default()),
                "{ext}" => path.push(input.extension().unwrap_or_default()),
                "{folder}" => path.push(resolve_path(parent_directory(input)).file_name().unwrap_or_default()),
                _ => path.push(format!("{frame_index:0digit_count$}")),
            }
            remainder = &remainder[offset + placeholder.len()..];
        }
        path.push(remainder);
        path.into()
    }

    /// Substitutes the placeholders as for a single frame.
    pub fn expand_first_frame(&self, input: &Path) -> PathBuf {
        self.expand(input, 0, 1)
    }
}

/// Returns a key that is equal for all paths that could name the same file, on a case-insensitive file system too.
pub(super) fn to_collision_key(path: &Path) -> String {
    resolve_path(path).to_string_lossy().to_lowercase()
}

/// Resolves symbolic links and `..`. Unlike [`Path::canonicalize`], it accepts components that do not exist yet.
fn resolve_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let path = path::absolute(path).unwrap_or_else(|_| path.into());
        match (path.parent().map(resolve_path), path.file_name()) {
            (Some(directory), Some(name)) => directory.join(name),
            (Some(directory), None) => parent_directory(&directory).into(),
            (None, _) => path,
        }
    })
}

/// The canonical paths of input files, which must not be overwritten.
#[derive(Default)]
pub(super) struct ProtectedInputs(BTreeSet<PathBuf>);

impl ProtectedInputs {
    pub fn new<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self(inputs.into_iter().filter_map(|input| input.canonicalize().ok()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn check_output(&self, output: &Path) -> Result<()> {
        if output.canonicalize().is_ok_and(|target| self.0.contains(&target)) {
            let message = "is read by the scene, so it will not be overwritten: choose another output path";
            return Err(Error::invalid_argument(message).in_file(output));
        }
        Ok(())
    }
}

/// Fails if `output` resolves to the same file as one of `inputs`.
pub fn check_not_input(output: &Path, inputs: &[PathBuf]) -> Result<()> {
    ProtectedInputs::new(inputs).check_output(output)
}

/// Fails if two output paths resolve to the same file.
pub fn check_distinct_outputs(first: &Path, second: &Path) -> Result<()> {
    (to_collision_key(first) != to_collision_key(second))
        .ok_or_else(|| Error::invalid_argument("would be written twice: give each output its own path").in_file(second))
}

/// Fails unless the extension of `output` is `expected`, ignoring ASCII case.
pub fn check_extension(output: &Path, expected: &str) -> Result<()> {
    output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(expected)).ok_or_else(|| {
        Error::invalid_argument(format!("cannot be written: the file name must end in .{expected}")).in_file(output)
    })
}

/// Fails if `output` is a directory or a read-only file, or if its parent directory is missing or not writable.
pub fn check_writable(output: &Path) -> Result<()> {
    let create_error = |reason: &str| Error::new(ErrorKind::Io, format!("cannot be written: {reason}")).in_file(output);
    let directory = parent_directory(output);
    match output.metadata() {
        Ok(metadata) if metadata.is_dir() => Err(create_error("it is a directory")),
        Ok(metadata) if metadata.permissions().readonly() => Err(create_error("it is read-only")),
        Ok(_) => Ok(()),
        Err(error) if !directory.is_dir() => {
            Err(create_error(&format!("there is no directory {}", directory.display())).with_source(error))
        }
        // The error's own text would name the temporary file.
        Err(_) => tempfile::tempfile_in(directory)
            .map(drop)
            .map_err(|error| create_error(&error.kind().to_string()).with_source(error)),
    }
}

/// Creates the parent directory of `output` and its ancestors, if they are missing.
pub(super) fn create_parent_directories(output: &Path) -> Result<()> {
    let directory = parent_directory(output);
    if directory.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(directory).map_err(|error| Error::io("its directory cannot be created", error).in_file(output))
}
