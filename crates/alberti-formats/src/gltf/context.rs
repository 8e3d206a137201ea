//! The state shared while a glTF file is loaded: bounds-checked index lookup, and lazily read buffers.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::Deref;

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use percent_encoding::percent_decode_str;

use super::document::{Buffer, BufferView, Document, JsonInteger, TopLevelItem};
use super::meshopt;
use crate::asset_resolver::AssetResolver;
use crate::errors::wrap_invalid_data;
use crate::limits::MemoryBudget;
use alberti_core::limits;
use alberti_core::{Error, Result};

/// A document with access to its binary data, shared by all threads.
pub struct Context<'a> {
    pub document: &'a Document,

    binary_chunk: Option<&'a [u8]>,
    pub resolver: &'a AssetResolver<'a>,
    /// The contents of each buffer, read on first use.
    buffers: Vec<OnceLock<Result<Cow<'static, [u8]>>>>,
    /// The contents of each meshopt-compressed buffer view, decoded on first use.
    decoded_views: Vec<OnceLock<Result<Vec<u8>>>>,
    /// The indices of each sparse accessor, read once regardless of how many primitives share it.
    pub sparse_indices: Vec<OnceLock<Result<Vec<u32>>>>,
    budget: MemoryBudget,
}

/// An item of a top-level array with its index. It displays as its JSON path, such as `meshes[2]`.
pub struct Entry<'a, T> {
    pub index: usize,
    pub item: &'a T,
}

impl<T> Deref for Entry<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item
    }
}

impl<T: TopLevelItem> Display for Entry<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}[{}]", T::KEY, self.index)
    }
}

/// The reason that a URI could not be read.
pub enum UriError {
    /// The resource is missing, unreadable or not permitted. For an image, this is only a warning.
    Unavailable(Error),
    /// The data URI is malformed, or the file exceeds the memory budget.
    Fatal(Error),
}

impl<'a> Context<'a> {
    pub fn new(document: &'a Document, binary_chunk: Option<&'a [u8]>, resolver: &'a AssetResolver<'a>) -> Self {
        let buffers = document.buffers.iter().map(|_| OnceLock::new()).collect();
        let decoded_views = document.buffer_views.iter().map(|_| OnceLock::new()).collect();
        let sparse_indices = document.accessors.iter().map(|_| OnceLock::new()).collect();
        Self {
            document,
            binary_chunk,
            resolver,
            buffers,
            decoded_views,
            sparse_indices,
            budget: MemoryBudget::default(),
        }
    }

    /// Reserves `bytes` from the memory budget for the item at `location`, and checks that they can be allocated.
    pub fn reserve_memory(&self, location: impl Display, bytes: u64) -> Result<()> {
        self.budget
            .try_reserve(bytes)
            .and_then(|()| limits::check_available_memory(bytes))
            .map_err(|error| error.at(location))
    }

    /// Returns the item at `index`. `location` is the JSON path of the reference, for the error.
    pub fn get<T: TopLevelItem>(
        &self,
        JsonInteger(index): JsonInteger,
        location: impl Display,
    ) -> Result<Entry<'a, T>> {
        let array = T::get_array(self.document);
        let missing_item_error = || {
            Error::invalid_data(format!("{}[{index}] does not exist: the array has {} items", T::KEY, array.len()))
                .at(location)
        };
        Ok(Entry { index, item: array.get(index).ok_or_else(missing_item_error)? })
    }

    /// Returns the item at an index that [`Context::get`] has already validated.
    pub fn get_entry<T: TopLevelItem>(&self, index: usize) -> Entry<'a, T> {
        Entry { index, item: &T::get_array(self.document)[index] }
    }

    /// Returns the bytes of a buffer view, decompressed if necessary.
    pub fn read_view(&self, view: &Entry<BufferView>) -> Result<&[u8]> {
        let Some(compression) = &view.extensions.meshopt else {
            return self.read_buffer_range(view, view.buffer, view.byte_offset, view.byte_length);
        };
        let decoded = self.decoded_views[view.index].get_or_init(|| {
            let bytes =
                self.read_buffer_range(view, compression.buffer, compression.byte_offset, compression.byte_length)?;
            self.reserve_memory(view, (compression.count.0 as u64).saturating_mul(compression.byte_stride.0 as u64))?;
            let wrap_decode_error = |error| wrap_invalid_data(error).with_context("invalid meshopt data").at(view);
            meshopt::decode_view(compression, bytes).map_err(wrap_decode_error)
        });
        decoded.as_deref().map_err(Error::clone)
    }

    fn read_buffer_range(
        &self,
        view: &Entry<BufferView>,
        buffer: JsonInteger,
        offset: JsonInteger,
        length: JsonInteger,
    ) -> Result<&[u8]> {
        let buffer = self.get::<Buffer>(buffer, format_args!("{view}.buffer"))?;
        let bytes = self.read_buffer(&buffer)?;
        let (start, end) = (offset.0, offset.0.saturating_add(length.0));
        let overrun_error = || {
            Error::invalid_data(format!("the view ends at byte {end}, but {buffer} has only {} bytes", bytes.len()))
                .at(view)
        };
        bytes.get(start..end).ok_or_else(overrun_error)
    }

    fn read_buffer(&self, buffer: &Entry<Buffer>) -> Result<&[u8]> {
        let locate_error = |(UriError::Unavailable(error) | UriError::Fatal(error))| error.at(buffer);
        let bytes: &[u8] = match (&buffer.uri, self.binary_chunk) {
            (Some(uri), _) => {
                let result = self.buffers[buffer.index].get_or_init(|| self.read_uri(uri).map_err(locate_error));
                result.as_ref().map_err(Error::clone)?
            }
            (None, Some(chunk)) if buffer.index == 0 => chunk,
            (None, _) => {
                return Err(Error::invalid_data("the buffer has no uri, and no GLB chunk holds its data").at(buffer));
            }
        };
        if bytes.len() < buffer.byte_length.0 {
            let name =
                buffer.uri.as_deref().filter(|uri| strip_data_scheme(uri).is_none()).unwrap_or("the buffer's data");
            let message = format!("{name} is truncated: it has {} of {} bytes", bytes.len(), buffer.byte_length.0);
            return Err(Error::invalid_data(message).at(buffer));
        }
        Ok(bytes)
    }

    /// Returns the payload of a data URI, or the contents of the file that a relative or `file:` URI names.
    pub fn read_uri(&self, uri: &str) -> Result<Cow<'static, [u8]>, UriError> {
        if let Some(data) = strip_data_scheme(uri) {
            return decode_data_uri(data).map(Cow::Owned).map_err(UriError::Fatal);
        }
        if uri.split_once("://").is_some_and(|(scheme, _)| !scheme.eq_ignore_ascii_case("file")) {
            let message = format!("{uri} is not a file in the model's directory");
            return Err(UriError::Unavailable(Error::unsupported(message)));
        }
        // Some exporters do not escape a percent sign in a file name, so the undecoded URI is tried second.
        let name = percent_decode_str(uri).decode_utf8_lossy();
        let result = self.resolver.read(&name).or_else(|error| match name == uri {
            true => Err(error),
            false => self.resolver.read(uri).map_err(|_| error),
        });
        let bytes = result.map_err(UriError::Unavailable)?;
        self.budget.try_reserve(bytes.len() as u64).map_err(UriError::Fatal)?;
        Ok(bytes)
    }
}

/// Returns the text after `data:` if `uri` is a data URI.
pub fn strip_data_scheme(uri: &str) -> Option<&str> {
    uri.split_at_checked("data:".len()).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("data:")).map(|(_, data)| data)
}

fn decode_data_uri(data: &str) -> Result<Vec<u8>> {
    let (media_type, payload) = data.split_once(',').ok_or_else(|| Error::invalid_data("the data URI has no comma"))?;
    let payload: Cow<[u8]> = percent_decode_str(payload).into();
    if media_type.to_ascii_lowercase().ends_with(";base64") {
        STANDARD_PAD_INDIFFERENT
            .decode(payload)
            .map_err(|error| wrap_invalid_data(error).with_context("the data URI is not valid base64"))
    } else {
        Ok(payload.into_owned())
    }
}
