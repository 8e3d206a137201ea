//! File system access for alberti's loaders and encoders: size-limited reads and atomic writes.

mod atomic_write;
mod read;
pub mod stamp;

pub use atomic_write::{StagedFile, TempFile, make_write_error, remove_temp_files, write_atomically, write_if_absent};
pub use read::{parent_directory, read_bytes, read_large_file_prefix, read_regular_file, read_text};
