//! Screenshots, which never overwrite a file.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::formats::write_if_absent;
use crate::output::Format;
use crate::render::Frame;

use crate::cli::status::Result;

/// Saves `frame` in the current directory as `STEM-NNN.png`, with the first unused index from 001.
pub fn save_screenshot(frame: &Frame, stem: &OsStr) -> Result<PathBuf> {
    let mut png = Vec::new();
    frame.write(&mut png, Format::Png, 100)?;
    let mut index = 0_u64;
    loop {
        index += 1;
        let mut name = stem.to_owned();
        name.push(format!("-{index:03}.png"));
        if write_if_absent(&name, &png)? {
            return Ok(name.into());
        }
    }
}
