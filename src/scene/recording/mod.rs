//! Input recordings: an append-only, line-based text format.
//!
//! ```text
//! alberti recording 3
//! scene 6f1d0c2a9b3e4d57
//! 0 move 0 1
//! 45 move 0 1 press dash
//! 50 release dash
//! ```
//!
//! Each line gives the input from its step until the next line's step. The last line's step is the last step taken.

mod line;

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use self::line::Line;
use super::player_input::Input;
use crate::archive::Archive;
use alberti_core::{Error, Result};
use alberti_formats::text::Scanner;
use alberti_fs::{make_write_error, read_text, write_atomically};

/// The format that is written.
const FORMAT_VERSION: i64 = 3;
/// The format without named actions. From this one on, the fingerprint covers the models that affect the simulation.
const NO_ACTIONS_FORMAT_VERSION: i64 = 2;
/// The format whose fingerprint covers only the scene file.
const SCENE_ONLY_FORMAT_VERSION: i64 = 1;
/// The maximum number of steps between lines, which bounds how much of a run a truncated file loses.
const MAX_STEPS_PER_LINE: u64 = 15;

/// The input for each step of a run. [`Scene::replay`](crate::scene::Scene::replay) plays it back.
#[derive(Clone, Debug, PartialEq, Archive)]
pub struct Recording {
    pub(super) path: PathBuf,
    /// The fingerprint of the recorded scene; `None` for `scene any`.
    pub(super) scene_fingerprint: Option<u64>,
    /// Whether `scene_fingerprint` covers the models that affect the simulation.
    pub(super) covers_models: bool,
    /// In strictly increasing order of step.
    lines: Vec<Line>,
}

impl Recording {
    /// Loads a recording file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::parse(&read_text(&path)?, path)
    }

    /// Parses the text of a recording. `path` is used only in error messages.
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        let mut recording =
            Self { path: path.as_ref().into(), scene_fingerprint: None, covers_models: false, lines: Vec::new() };
        let mut scanner = Scanner::new_wavefront(text);
        let result = recording.parse_lines(&mut scanner);
        // A crash can truncate the recorder's last line, so an unterminated one is dropped. A handwritten recording
        // (`scene any`) keeps it.
        let is_truncated = recording.scene_fingerprint.is_some() && !text.ends_with(['\n', '\r']);
        match result {
            Ok(()) if is_truncated => _ = recording.lines.pop(),
            Err(error) if !is_truncated || scanner.remaining_bytes().iter().any(|byte| b"\r\n".contains(byte)) => {
                return Err(error.in_file(path).at(scanner.location()));
            }
            _ => {}
        }
        Ok(recording)
    }

    fn parse_lines(&mut self, scanner: &mut Scanner) -> Result<()> {
        if !(scanner.seek_token() && read_keyword(scanner, "alberti") && read_keyword(scanner, "recording")) {
            return Err(Error::invalid_data(format!(
                "not a recording: expected the header `alberti recording {FORMAT_VERSION}`"
            )));
        }
        match scanner
            .read_integer()
            .ok_or_else(|| Error::invalid_data(scanner.unexpected_token_error("the format version")))?
        {
            NO_ACTIONS_FORMAT_VERSION | FORMAT_VERSION => self.covers_models = true,
            SCENE_ONLY_FORMAT_VERSION => {}
            version => {
                return Err(Error::unsupported(format!(
                    "format {version} is not supported; expected format {SCENE_ONLY_FORMAT_VERSION} to {FORMAT_VERSION}"
                )));
            }
        }
        let token = (scanner.seek_token() && read_keyword(scanner, "scene")).then(|| scanner.read_token()).flatten();
        let create_scene_error =
            || Error::invalid_data("expected `scene`, followed by a hexadecimal fingerprint or `any`");
        self.scene_fingerprint = match token.ok_or_else(create_scene_error)? {
            token if token.eq_ignore_ascii_case("any") => None,
            digits => Some(u64::from_str_radix(digits, 16).map_err(|error| create_scene_error().with_source(error))?),
        };
        while scanner.seek_token() {
            let step = scanner
                .read_integer()
                .ok_or_else(|| Error::invalid_data(scanner.unexpected_token_error("a step index")))?;
            let min_step = self.step_count();
            let step = u64::try_from(step).ok().filter(|&step| step >= min_step).ok_or_else(|| {
                Error::invalid_data(format!(
                    "step indices must increase from 0: expected at least {min_step}, got {step}"
                ))
            })?;
            self.lines.push(Line::parse(step, scanner)?);
        }
        Ok(())
    }

    /// The number of recorded steps.
    pub fn step_count(&self) -> u64 {
        self.lines.last().map_or(0, |line| line.step + 1)
    }

    /// The input for the zero-based `step`; `None` after the end of the recording.
    pub fn input_at(&self, step: u64) -> Option<Input> {
        let latest_line = self.lines[..self.lines.partition_point(|line| line.step <= step)].last();
        (step < self.step_count()).then(|| latest_line.map_or_default(|line| line.input_at(step)))
    }
}

/// Whether the next token is `keyword`, ignoring ASCII case.
fn read_keyword(scanner: &mut Scanner, keyword: &str) -> bool {
    scanner.read_token().is_some_and(|token| token.eq_ignore_ascii_case(keyword))
}

/// Writes a recording incrementally. Lines are unbuffered, so the file stays valid if the program crashes.
pub struct Recorder {
    path: PathBuf,
    file: File,
    step_count: u64,
    last_line: Option<Line>,
    /// The text of `last_line`. The buffer is reused.
    text: String,
}

impl Recorder {
    /// Creates or replaces the file at `path`, for the scene with this
    /// [`fingerprint`](crate::scene::Scene::fingerprint).
    pub fn create(path: impl AsRef<Path>, fingerprint: u64) -> Result<Self> {
        write_atomically(&path, |file| write!(file, "alberti recording {FORMAT_VERSION}\nscene {fingerprint:016x}\n"))?;
        let file = File::options().append(true).open(&path).map_err(|error| make_write_error(path.as_ref(), error))?;
        Ok(Self { path: path.as_ref().into(), file, step_count: 0, last_line: None, text: String::new() })
    }

    /// Records the input of the next step. Fails if [`Input::validate`] does.
    pub fn record_input(&mut self, input: &Input) -> Result<()> {
        input.validate().map_err(|error| Error::from(error).in_file(&self.path))?;
        let step = self.step_count;
        self.step_count += 1;
        match &self.last_line {
            Some(line) if step - line.step < MAX_STEPS_PER_LINE && is_bit_identical(&line.input_at(step), input) => {
                Ok(())
            }
            _ => self.write_line(input),
        }
    }

    /// Writes a line for the last step, so that the recording has the exact length of the run. Recording can continue
    /// afterward.
    pub fn finish(&mut self) -> Result<()> {
        match &self.last_line {
            Some(line) if line.step + 1 < self.step_count => self.write_line(&line.input_at(self.step_count - 1)),
            _ => Ok(()),
        }
    }

    fn write_line(&mut self, input: &Input) -> Result<()> {
        let line = self.last_line.get_or_insert_default();
        line.assign(self.step_count - 1, input);
        self.text.clear();
        writeln!(self.text, "{line}").expect("writing to a `String` cannot fail");
        self.file.write_all(self.text.as_bytes()).map_err(|error| make_write_error(&self.path, error))
    }
}

/// Like `==`, but distinguishes the signs of zero.
fn is_bit_identical(first: &Input, second: &Input) -> bool {
    let get_bits = |input: &Input| {
        let (origin, direction) = input.click.map_or_default(|ray| (ray.origin, ray.direction));
        [input.movement.extend(0.0), input.look.extend(0.0), origin, direction]
            .map(|vector| vector.to_array().map(f32::to_bits))
    };
    first == second && get_bits(first) == get_bits(second)
}
