//! [`Archive`] for strings and paths.

use std::path::PathBuf;

use super::{Archive, Layout, Reader, Writer};
use crate::{Error, Result};

impl Archive for String {
    fn write_archive(&self, writer: &mut Writer) {
        writer.write_slice(self.as_bytes());
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        Self::from_utf8(Vec::read_archive(reader)?)
            .map_err(|source| Error::invalid_data("the archive has a string that is not UTF-8").with_source(source))
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("String", &[]);
    }
}

/// On systems other than Unix, the path must be valid Unicode.
impl Archive for PathBuf {
    fn write_archive(&self, writer: &mut Writer) {
        if cfg!(not(unix)) && self.to_str().is_none() {
            writer.set_error(Error::unsupported("a path that is not valid Unicode cannot be archived").in_file(self));
        }
        writer.write_slice(self.as_os_str().as_encoded_bytes());
    }

    fn read_archive(reader: &mut Reader) -> Result<Self> {
        cfg_select! {
            unix => {
                use std::os::unix::ffi::OsStringExt;
                Vec::read_archive(reader).map(|bytes| std::ffi::OsString::from_vec(bytes).into())
            }
            _ => String::read_archive(reader).map(Self::from),
        }
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("PathBuf", &[]);
    }
}
