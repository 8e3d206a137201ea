//! Counts the non-finite vertex attributes of one model, for a single warning.

use std::fmt::Display;

use crate::errors::append_note;
use alberti_core::{Error, Result};

/// A kind of vertex attribute.
#[derive(Clone, Copy)]
pub enum Attribute {
    Position,
    Normal,
    Uv,
    Tangent,
    Color,
    MorphDelta,
    JointWeight,
}

/// The singular noun for each [`Attribute`].
const ATTRIBUTE_NAMES: [&str; 7] =
    ["position", "normal", "texture coordinate", "tangent", "color", "morph delta", "joint weight"];

/// The attribute values that are NaN or infinite, and the geometry that was dropped because of them.
#[derive(Default)]
pub struct Defects {
    /// The number of values for each [`Attribute`].
    counts: [u64; ATTRIBUTE_NAMES.len()],
    first_location: Option<String>,
    /// The number of triangles, lines and points that were dropped.
    pub dropped_count: u64,
}

impl Defects {
    /// Records `count` non-finite values of `attribute` at `location`.
    #[cold]
    pub fn record(&mut self, attribute: Attribute, count: usize, location: impl Display) {
        if count > 0 {
            self.counts[attribute as usize] += count as u64;
            self.first_location.get_or_insert_with(|| location.to_string());
        }
    }

    pub fn contains(&self, attribute: Attribute) -> bool {
        self.counts[attribute as usize] > 0
    }

    /// Adds the defects of a later part of the file.
    pub fn merge(&mut self, other: Self) {
        self.counts.iter_mut().zip(other.counts).for_each(|(count, other_count)| *count += other_count);
        self.first_location = self.first_location.take().or(other.first_location);
        self.dropped_count += other.dropped_count;
    }

    /// Emits one warning if there are defects. Fails if all `element_count` triangles, lines and points were dropped.
    pub fn report(&self, element_count: u64, warnings: &mut Vec<Error>) -> Result<()> {
        let Some(location) = &self.first_location else { return Ok(()) };
        let counts: Vec<_> = (self.counts.into_iter().zip(ATTRIBUTE_NAMES).filter(|&(count, _)| count > 0))
            .map(|(count, name)| format!("{count} {name}{}", if count == 1 { "" } else { "s" }))
            .collect();
        let error = Error::invalid_data(format!("values are not finite (NaN or infinite): {}", counts.join(", ")));
        let note = match self.dropped_count {
            0 => "they are replaced".to_owned(),
            count if count == element_count => return Err(append_note(error, "no geometry remains").at(location)),
            count => format!("{count} of {element_count} triangles, lines and points are dropped"),
        };
        warnings.push(append_note(error, note).at(location));
        Ok(())
    }
}
