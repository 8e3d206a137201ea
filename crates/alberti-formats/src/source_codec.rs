//! The archived form of a reference to an [`AssetSource`].

use std::sync::Arc;

use alberti_core::archive::{Archive, FieldCodec, Layout, Reader, Writer};
use alberti_core::{Error, Result};

use crate::{AssetSource, FileSystemSource, MemorySource};

/// Archives a [`MemorySource`] with its files, and a [`FileSystemSource`] without them. Other sources are unsupported.
pub struct SourceCodec;

impl FieldCodec<Arc<dyn AssetSource>> for SourceCodec {
    /// Writes the source in the encoding of an `Option<MemorySource>`, where `None` is the file system.
    fn write_archive(source: &Arc<dyn AssetSource>, writer: &mut Writer) {
        writer.write_shared(source, |source, writer| {
            let Some(source) = source.as_any() else {
                return writer.set_error(Error::unsupported(
                    "a custom `AssetSource` cannot be archived: use `FileSystemSource` or `MemorySource`",
                ));
            };
            let memory_source = source.downcast_ref::<MemorySource>();
            memory_source.is_some().write_archive(writer);
            if let Some(memory_source) = memory_source {
                memory_source.write_archive(writer);
            }
        });
    }

    fn read_archive(reader: &mut Reader) -> Result<Arc<dyn AssetSource>> {
        reader.read_shared::<dyn AssetSource>(|reader| {
            Ok(match Option::<MemorySource>::read_archive(reader)? {
                Some(source) => Arc::new(source),
                None => Arc::new(FileSystemSource),
            })
        })
    }

    fn describe_layout(layout: &mut Layout) {
        layout.add_type("AssetSource", &[Option::<MemorySource>::describe_layout]);
    }
}
