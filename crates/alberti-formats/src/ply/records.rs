//! Decodes the records of a PLY body, in ASCII or in either byte order.

use rayon::prelude::*;

use super::header::{Element, Property, ScalarType};
use crate::errors::LineLocation;
use crate::memory_guard::check_headroom;
use crate::text::{Scanner, quote_token};
use alberti_core::{Error, Result};

/// The minimum number of records per rayon task.
const MIN_TASK_SIZE: usize = 16384;

/// A cursor over the values of the body. Its errors have no location.
pub trait RecordReader: Copy {
    /// Advances to the next record, and returns its position: a line number or a byte offset.
    fn begin_record(&mut self) -> usize;

    fn read_value(&mut self, scalar_type: ScalarType) -> Result<f64>;

    /// The fast path for records that consist of the one property `list`. Appends up to `max_count` records to
    /// `indices`, while they are triangles in the common encoding with indices below `vertex_count`.
    fn read_triangles(&mut self, list: &Property, max_count: usize, vertex_count: u32, indices: &mut Vec<u32>);

    /// The fast path for records of a fixed size. Consumes all records of `element`, or none.
    fn try_read_columns(&mut self, element: &Element) -> Option<Columns<'_>>;

    /// The number of unread bytes.
    fn remaining_size(&self) -> usize;

    /// Finishes the record that began at the position `start`.
    fn end_record(&mut self, start: usize) -> Result<()>;

    /// Whether any data other than padding remains.
    fn has_trailing_data(&mut self) -> bool;

    /// Formats a position from [`Self::begin_record`] as an error location.
    fn format_location(&self, start: usize) -> String;
}

/// The values of one record. Both vectors are indexed by property.
pub struct Record {
    pub scalars: Vec<f64>,
    pub lists: Vec<Vec<f64>>,
}

/// Binary records of a fixed size, whose properties can be decoded in parallel.
pub struct Columns<'a> {
    bytes: &'a [u8],
    record_size: usize,
    is_big_endian: bool,
    /// The offset within a record and the type of each property.
    fields: Vec<(usize, ScalarType)>,
}

impl Columns<'_> {
    /// Returns the values of `properties` in each record.
    pub fn decode<const N: usize>(&self, properties: [usize; N]) -> impl IndexedParallelIterator<Item = [f64; N]> {
        let (fields, is_big_endian) = (properties.map(|property| self.fields[property]), self.is_big_endian);
        self.bytes.par_chunks_exact(self.record_size).with_min_len(MIN_TASK_SIZE).map(move |record| {
            let mut values = [0.0; N];
            for (value, &(offset, scalar_type)) in values.iter_mut().zip(&fields) {
                let (remaining, file_size) = (&record[offset..], 0);
                let result = match is_big_endian {
                    true => BinaryReader::<true> { remaining, file_size }.read_value(scalar_type),
                    false => BinaryReader::<false> { remaining, file_size }.read_value(scalar_type),
                };
                *value = result.expect("a field lies within its record");
            }
            values
        })
    }
}

/// Calls `visit` on every record of `element`. An error gets the record's number and location.
#[inline]
pub fn read_records(
    reader: &mut impl RecordReader,
    element: &Element,
    visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    read_remaining_records(reader, element, 0, visit)
}

/// Like [`read_records`], when the records before `first_index` have already been read.
#[inline]
pub fn read_remaining_records(
    reader: &mut impl RecordReader,
    element: &Element,
    first_index: u64,
    mut visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    let property_count = element.properties.len();
    let mut record = Record { scalars: vec![0.0; property_count], lists: vec![Vec::new(); property_count] };
    // Records without properties occupy no bytes, so the file size does not bound their count.
    for index in first_index..if property_count == 0 { 0 } else { element.count } {
        let start = reader.begin_record();
        if let Err(error) =
            record.read(reader, element).and_then(|()| reader.end_record(start)).and_then(|()| visit(&record))
        {
            let context = format!("{} {} of {}", quote_token(&element.name), index + 1, element.count);
            return Err(error.with_context(context).at(reader.format_location(start)));
        }
    }
    Ok(())
}

impl Record {
    #[inline(always)]
    fn read(&mut self, reader: &mut impl RecordReader, element: &Element) -> Result<()> {
        for ((property, scalar), list) in element.properties.iter().zip(&mut self.scalars).zip(&mut self.lists) {
            *scalar = reader.read_value(property.length_type.unwrap_or(property.scalar_type))?;
            if property.length_type.is_some() {
                let length = *scalar as u32;
                if f64::from(length) != *scalar {
                    return Err(Error::invalid_data(format!(
                        "a list length must be a non-negative integer, got {scalar:?}"
                    )));
                }
                if length > u8::MAX.into() {
                    check_long_list(length, reader.remaining_size())?;
                }
                list.clear();
                for _ in 0..length {
                    list.push(reader.read_value(property.scalar_type)?);
                }
            }
        }
        Ok(())
    }
}

#[cold]
fn check_long_list(length: u32, remaining_size: usize) -> Result<()> {
    /// The approximate bytes per entry, as a value and as a face vertex, in vectors that double as they grow.
    const BYTES_PER_ENTRY: u64 = 64;
    if length as usize > remaining_size {
        return Err(Error::invalid_data(format!("the file is truncated: it cannot hold a list of {length} entries")));
    }
    check_headroom(u64::from(length) * BYTES_PER_ENTRY)
}

#[derive(Clone, Copy)]
pub struct AsciiReader<'a> {
    pub scanner: Scanner<'a>,
    /// The number of lines before the scanner's first line.
    pub header_line_count: usize,
}

impl AsciiReader<'_> {
    #[inline(always)]
    fn try_read_triangle(&mut self, vertex_count: u32) -> Option<[u32; 3]> {
        let (mut lookahead, mut triangle) = (self.scanner, [0; 3]);
        if !lookahead.seek_token() || lookahead.read_integer()? != 3 {
            return None;
        }
        for vertex_index in &mut triangle {
            *vertex_index = u32::try_from(lookahead.read_integer()?).ok().filter(|&index| index < vertex_count)?;
        }
        lookahead.at_line_end().then(|| {
            self.scanner = lookahead;
            triangle
        })
    }
}

impl RecordReader for AsciiReader<'_> {
    #[inline]
    fn begin_record(&mut self) -> usize {
        self.scanner.seek_token();
        self.scanner.line()
    }

    #[inline(always)]
    fn read_value(&mut self, scalar_type: ScalarType) -> Result<f64> {
        // Long lists often span several lines.
        self.scanner.seek_token();
        if !scalar_type.is_float()
            && let Some(integer) = self.scanner.read_integer()
        {
            return Ok(integer as f64);
        }
        self.scanner.read_float_or_nan().ok_or_else(|| self.scanner.unexpected_token_error("a number"))
    }

    fn read_triangles(&mut self, _: &Property, max_count: usize, vertex_count: u32, indices: &mut Vec<u32>) {
        for triangle in std::iter::from_fn(|| self.try_read_triangle(vertex_count)).take(max_count) {
            indices.extend(triangle);
        }
    }

    fn try_read_columns(&mut self, _: &Element) -> Option<Columns<'_>> {
        None
    }

    fn remaining_size(&self) -> usize {
        self.scanner.remaining_bytes().len()
    }

    #[inline]
    fn end_record(&mut self, start: usize) -> Result<()> {
        if self.scanner.at_line_end() {
            return Ok(());
        }
        let comparison = if self.scanner.line() == start { "more" } else { "fewer" };
        Err(Error::invalid_data(format!("the line has {comparison} numbers than the header declares")))
    }

    fn has_trailing_data(&mut self) -> bool {
        !is_padding(self.scanner.remaining_bytes())
    }

    fn format_location(&self, start: usize) -> String {
        LineLocation(self.header_line_count + start).to_string()
    }
}

#[derive(Clone, Copy)]
pub struct BinaryReader<'a, const BIG_ENDIAN: bool> {
    pub remaining: &'a [u8],
    pub file_size: usize,
}

impl<const BIG_ENDIAN: bool> BinaryReader<'_, BIG_ENDIAN> {
    /// Reads the next `N` bytes, and returns them in little-endian order.
    #[inline(always)]
    fn read_le_bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (&(mut bytes), remaining) = self.remaining.split_first_chunk::<N>()?;
        self.remaining = remaining;
        if BIG_ENDIAN {
            bytes.reverse();
        }
        Some(bytes)
    }
}

impl<const BIG_ENDIAN: bool> RecordReader for BinaryReader<'_, BIG_ENDIAN> {
    #[inline]
    fn begin_record(&mut self) -> usize {
        self.file_size - self.remaining.len()
    }

    #[inline(always)]
    fn read_value(&mut self, scalar_type: ScalarType) -> Result<f64> {
        Ok(match scalar_type {
            ScalarType::I8 => i8::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?).into(),
            ScalarType::U8 => u8::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?).into(),
            ScalarType::I16 => i16::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?).into(),
            ScalarType::U16 => u16::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?).into(),
            ScalarType::I32 => i32::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?).into(),
            ScalarType::U32 => u32::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?).into(),
            ScalarType::I64 => i64::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?) as f64,
            ScalarType::U64 => u64::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?) as f64,
            ScalarType::F32 => f32::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?).into(),
            ScalarType::F64 => f64::from_le_bytes(self.read_le_bytes().ok_or_else(truncation_error)?),
        })
    }

    fn read_triangles(&mut self, list: &Property, max_count: usize, vertex_count: u32, indices: &mut Vec<u32>) {
        /// A one-byte length and three 32-bit indices.
        const RECORD_SIZE: usize = 13;
        let (Some(ScalarType::U8), ScalarType::I32 | ScalarType::U32) = (list.length_type, list.scalar_type) else {
            return;
        };
        let records = self.remaining.as_chunks::<RECORD_SIZE>().0;
        let records = &records[..records.len().min(max_count)];
        let get_index = |record: &[u8; RECORD_SIZE], corner: usize| {
            let bytes = record[1..].as_chunks().0[corner];
            if BIG_ENDIAN { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
        };
        // A negative index, reinterpreted as unsigned, exceeds the maximum vertex count.
        let is_triangle = |record: &[u8; RECORD_SIZE]| {
            record[0] == 3 && (0..3).all(|corner| get_index(record, corner) < vertex_count)
        };
        let find_end = |(task, records): (usize, &[[u8; RECORD_SIZE]])| {
            Some(task * MIN_TASK_SIZE + records.iter().position(|record| !is_triangle(record))?)
        };
        let count = records.par_chunks(MIN_TASK_SIZE).enumerate().find_map_first(find_end).unwrap_or(records.len());
        let face_vertices = (0..3 * count).into_par_iter().with_min_len(MIN_TASK_SIZE);
        indices.par_extend(face_vertices.map(|index| get_index(&records[index / 3], index % 3)));
        self.remaining = &self.remaining[count * RECORD_SIZE..];
    }

    fn try_read_columns(&mut self, element: &Element) -> Option<Columns<'_>> {
        let (mut fields, mut record_size) = (Vec::new(), 0);
        for property in &element.properties {
            fields.push(property.length_type.is_none().then_some((record_size, property.scalar_type))?);
            record_size += property.scalar_type.byte_size() as usize;
        }
        let byte_count = usize::try_from(element.count).ok()?.checked_mul(record_size).filter(|&count| count > 0)?;
        let bytes = self.remaining.split_off(..byte_count)?;
        Some(Columns { bytes, record_size, is_big_endian: BIG_ENDIAN, fields })
    }

    fn remaining_size(&self) -> usize {
        self.remaining.len()
    }

    #[inline]
    fn end_record(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn has_trailing_data(&mut self) -> bool {
        !is_padding(self.remaining)
    }

    fn format_location(&self, start: usize) -> String {
        format!("byte {start}")
    }
}

#[cold]
fn truncation_error() -> Error {
    Error::invalid_data("the file is truncated")
}

/// Whether `bytes` contains only whitespace, NUL and Ctrl-Z.
fn is_padding(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1a))
}
