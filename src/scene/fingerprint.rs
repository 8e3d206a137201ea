//! A hash of everything that determines the rendered frames of a scene.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

use alberti_fs::stamp::compute_checksum;

use super::Scene;

/// A larger file is identified by its size and timestamps, because reading it again would slow every render.
const MAX_CHECKSUM_BYTES: u64 = 16 << 20;

impl Scene {
    /// Hashes the program's version, the scene's text, its options and every file that it read. Returns `None` for an
    /// in-memory model, or if a file is no longer readable.
    pub(crate) fn compute_render_fingerprint(&self) -> Option<u64> {
        if self.has_memory_assets || self.is_bare_model() && self.files.is_empty() {
            return None;
        }
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), &self.text, self.path.file_name()).hash(&mut hasher);
        self.load_options.models.variant.hash(&mut hasher);
        // `Debug` prints every field, and floats exactly.
        let (up, clip) = (&self.load_options.models.up, &self.load_options.clip);
        format!("{:?}", (up, clip, &self.options, &self.camera, &self.selected_cameras, self.size(), &self.recording))
            .hash(&mut hasher);
        self.files.iter().try_for_each(|path| hash_file(path, &mut hasher)).ok()?;
        Some(hasher.finish())
    }
}

fn hash_file(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.file_name().hash(hasher);
    let metadata = path.metadata()?;
    if metadata.is_file() && metadata.len() <= MAX_CHECKSUM_BYTES {
        compute_checksum(path)?.hash(hasher);
        return Ok(());
    }
    (metadata.len(), metadata.modified()?).hash(hasher);
    // Unlike the modification time, the status change time cannot be preserved by a copy.
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec()).hash(hasher);
    }
    Ok(())
}
