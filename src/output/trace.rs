//! The CSV trace of a simulation.

use std::io::{self, Write};

use rayon::prelude::*;

use crate::escape_control_characters;
use crate::world::{MovingObject, State};

/// The number of rows that one rayon task formats.
const ROWS_PER_CHUNK: usize = 128;
/// The number of chunks that are formatted before they are written, which bounds memory use.
const CHUNKS_PER_BATCH: usize = 64;
/// The typical length of a row, for preallocation.
const ESTIMATED_ROW_BYTES: usize = 160;

/// Streams one CSV row per step for each moving body and projectile.
pub struct TraceWriter<W>(W);

impl<W: Write> TraceWriter<W> {
    /// Writes the header row.
    pub fn new(mut writer: W) -> io::Result<Self> {
        writeln!(writer, "step,time,name,x,y,z,qx,qy,qz,qw,vx,vy,vz").map(|()| Self(writer))
    }

    /// Writes the rows for the current step of `state`.
    pub fn write_step(&mut self, state: &State) -> io::Result<()> {
        // Rounding to nanoseconds avoids times such as 0.30000000000000004.
        let row_prefix = format!("{},{}", state.step_count(), (state.time() * 1e9).round() / 1e9);
        let (mut objects, mut batch) = (state.movers(), Vec::new());
        loop {
            batch.clear();
            batch.extend(objects.by_ref().take(CHUNKS_PER_BATCH * ROWS_PER_CHUNK));
            if batch.is_empty() {
                return Ok(());
            }
            // Formatting the floats takes several times as long as the simulation step, so it runs in parallel.
            let chunks: io::Result<Vec<_>> =
                batch.par_chunks(ROWS_PER_CHUNK).map(|objects| format_rows(&row_prefix, objects)).collect();
            chunks?.iter().try_for_each(|chunk| self.0.write_all(chunk))?;
        }
    }
}

fn format_rows(row_prefix: &str, objects: &[MovingObject]) -> io::Result<Vec<u8>> {
    let mut text = Vec::with_capacity(ESTIMATED_ROW_BYTES * objects.len());
    for MovingObject { name, position, rotation, velocity, .. } in objects {
        write!(text, "{row_prefix},{}", escape_field(name))?;
        for value in position.to_array().into_iter().chain(rotation.to_array()).chain(velocity.to_array()) {
            // `Debug` prints the shortest digits that round-trip, with an exponent for tiny values. Adding 0 turns -0
            // into +0.
            write!(text, ",{:?}", value + 0.0)?;
        }
        text.push(b'\n');
    }
    Ok(text)
}

/// Escapes `text` as a single-line CSV field that a spreadsheet does not evaluate as a formula.
fn escape_field(text: &str) -> String {
    let prefix = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    let text = format!("{prefix}{}", escape_control_characters(text));
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
