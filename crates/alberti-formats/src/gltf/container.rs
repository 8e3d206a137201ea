//! Parses the container: plain JSON, or the JSON and binary chunks of a GLB file.

use std::borrow::Cow;

use super::document::{Asset, Document, VersionHeader};
use crate::errors::wrap_invalid_data;
use alberti_core::{Error, Result};

const GLB_HEADER_BYTES: usize = 12;
const CHUNK_HEADER_BYTES: usize = 8;

/// Returns the JSON text, and the binary chunk if the file has one.
pub fn split_container(bytes: &[u8]) -> Result<(Cow<'_, str>, Option<&[u8]>)> {
    let (json, binary) = if bytes.starts_with(b"glTF") { split_glb(bytes)? } else { (bytes, None) };
    // Some exporters pad the JSON chunk with NUL bytes instead of spaces.
    let text = match encoding_rs::UTF_8.decode(json).0 {
        Cow::Borrowed(text) => Cow::Borrowed(text.trim_end_matches('\0')),
        Cow::Owned(text) => Cow::Owned(text.trim_end_matches('\0').into()),
    };
    Ok((text, binary))
}

fn split_glb(bytes: &[u8]) -> Result<(&[u8], Option<&[u8]>)> {
    let error_at_offset = |offset: usize, message: String| Error::invalid_data(message).at(format!("byte {offset}"));
    let truncation_error =
        |required: usize| error_at_offset(bytes.len(), format!("the file is truncated: expected {required} bytes"));
    let read_u32 = |offset: usize| {
        let word = bytes.get(offset..).and_then(<[u8]>::first_chunk).ok_or_else(|| truncation_error(offset + 4));
        word.map(|word| u32::from_le_bytes(*word) as usize)
    };

    let (version, length) = (read_u32(4)?, read_u32(8)?);
    if version != 2 {
        return Err(Error::unsupported(format!("unsupported GLB version {version}: expected 2")).at("byte 4"));
    }
    let bytes = bytes.get(..length).ok_or_else(|| truncation_error(length))?;

    let (mut json, mut binary, mut offset) = (None, None, GLB_HEADER_BYTES);
    while offset + CHUNK_HEADER_BYTES <= length {
        let (size, start) = (read_u32(offset)?, offset + CHUNK_HEADER_BYTES);
        let chunk = bytes[start..].get(..size);
        let chunk = chunk.ok_or_else(|| {
            error_at_offset(offset, format!("a chunk of {size} bytes extends past the end of the file"))
        })?;
        match &bytes[offset + 4..start] {
            b"JSON" => json = json.or(Some(chunk)),
            b"BIN\0" => binary = binary.or(Some(chunk)),
            _ => {}
        }
        offset = start + size;
    }
    Ok((json.ok_or_else(|| error_at_offset(GLB_HEADER_BYTES, "there is no JSON chunk".into()))?, binary))
}

pub fn parse_json(json: &str) -> Result<Document> {
    if !json.trim_start().starts_with('{') {
        let reason = if json.trim().is_empty() { "it is empty" } else { "it is neither GLB nor a JSON object" };
        return Err(Error::invalid_data(format!("not a glTF file: {reason}")));
    }
    let mut deserializer = serde_json::Deserializer::from_str(json);
    match serde_path_to_error::deserialize::<_, Document>(&mut deserializer) {
        Ok(document) => {
            deserializer.end().map_err(wrap_invalid_data)?;
            check_version(&document.asset).map(|()| document)
        }
        Err(error) => {
            // Other glTF versions have a different schema, and then the version is the more useful error.
            if let Ok(header) = serde_json::from_str::<VersionHeader>(json) {
                check_version(&header.asset)?;
            }
            let json_path = error.path().clone();
            let error = wrap_invalid_data(error.into_inner());
            Err(if json_path.iter().len() == 0 { error } else { error.at(json_path) })
        }
    }
}

fn check_version(asset: &Asset) -> Result<()> {
    let required = match &asset.min_version {
        Some(version) if version != "2.0" => version,
        _ if asset.version.split('.').next() != Some("2") => &asset.version,
        _ => return Ok(()),
    };
    Err(Error::unsupported(format!("unsupported glTF version {required}: expected 2.0")).at("asset"))
}
