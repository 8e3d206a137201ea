//! The OBJ vertex attribute arrays (`v`, `vt` and `vn`), and the indices that refer to them.

use crate::defects::{Attribute, Defects};
use crate::errors::{LineLocation, append_note};
use crate::memory_guard::{GrowthGuard, check_headroom};
use crate::mesh_builder::{ABSENT, FaceVertex, Group, PolygonSoup, color_from_normalized, is_valid_position};
use crate::text::{Scanner, parse_integer_prefix};
use alberti_core::math::{DVec3, Vec2, Vec3};
use alberti_core::{Error, Result};

/// An error or warning with its line number, which is not yet set as its location.
#[derive(Clone)]
pub struct LineError {
    pub line: usize,
    pub error: Error,
}

impl From<LineError> for Error {
    fn from(LineError { line, error }: LineError) -> Self {
        error.at(LineLocation(line))
    }
}

#[derive(Default)]
pub struct VertexAttributes {
    positions: AttributeArray<DVec3>,
    uvs: AttributeArray<Vec2>,
    normals: AttributeArray<Vec3>,
    /// The unscaled color of each position, up to the last position that has one. NaN marks a position without a color.
    colors: Vec<Vec3>,
    defects: Defects,
    guard: GrowthGuard,
}

#[derive(Default)]
struct AttributeArray<T> {
    values: Vec<T>,
    /// The largest 1-based index that was used before its entry was defined, and the line of that use.
    max_forward_reference: (u32, usize),
    /// The line of the first index that was used while `values` was empty.
    first_empty_reference_line: Option<usize>,
    /// The first negative index that was used while `values` was empty, and its line.
    first_unresolved_reference: Option<(i64, usize)>,
    /// The indices of the entries that are not numbers, in increasing order. They are errors only if they are
    /// referenced.
    invalid_entries: Vec<(u32, LineError)>,
}

/// The maximum number of invalid entries in one array. A file with more is rejected even if none is referenced.
const MAX_INVALID_ENTRIES: usize = 10_000;

impl VertexAttributes {
    /// Reads `x y z`, optionally followed by a weight, which only curves use, or by `r g b` with or without alpha.
    #[inline]
    pub fn read_position(&mut self, scanner: &mut Scanner) -> Result<()> {
        self.guard.add_bytes(size_of::<DVec3>() + size_of::<Vec3>())?;
        let mut position = DVec3::ZERO;
        for axis in 0..3 {
            let Some(number) = scanner.read_float_or_nan() else { return self.positions.push_invalid(scanner) };
            position[axis] = number;
        }
        if !is_valid_position(position) {
            self.defects.record(Attribute::Position, 1, LineLocation(scanner.line()));
        }
        self.positions.values.push(position);
        if scanner.at_line_end() { Ok(()) } else { self.read_color(scanner) }
    }

    fn read_color(&mut self, scanner: &mut Scanner) -> Result<()> {
        let (mut numbers, mut count) = ([0.0; 4], 0);
        while !scanner.at_line_end() {
            let number =
                numbers.get_mut(count).ok_or_else(|| scanner.unexpected_token_error("at most seven numbers"))?;
            *number = scanner.read_float_or_nan().ok_or_else(|| scanner.unexpected_token_error("a number"))? as f32;
            count += 1;
        }
        match count {
            1 => {}
            2 => return Err(scanner.unexpected_token_error("a third color component")),
            _ => {
                self.colors.resize(self.positions.values.len() - 1, Vec3::NAN);
                let mut color = Vec3::from_slice(&numbers);
                if !color.is_finite() {
                    self.defects.record(Attribute::Color, 1, LineLocation(scanner.line()));
                    color = Vec3::NAN;
                }
                self.colors.push(color);
            }
        }
        Ok(())
    }

    /// Reads `u` and an optional `v`.
    #[inline]
    pub fn read_uv(&mut self, scanner: &mut Scanner) -> Result<()> {
        self.guard.add_bytes(size_of::<Vec2>())?;
        let mut uv = Vec2::ZERO;
        for axis in 0..2 {
            match scanner.read_float_or_nan() {
                Some(number) => uv[axis] = number as f32,
                None if axis == 1 && scanner.at_line_end() => {}
                None => return self.uvs.push_invalid(scanner),
            }
        }
        if !uv.is_finite() {
            self.defects.record(Attribute::Uv, 1, LineLocation(scanner.line()));
        }
        self.uvs.values.push(uv);
        Ok(())
    }

    /// Reads `x y z`.
    #[inline]
    pub fn read_normal(&mut self, scanner: &mut Scanner) -> Result<()> {
        self.guard.add_bytes(size_of::<Vec3>())?;
        let mut normal = Vec3::ZERO;
        for axis in 0..3 {
            normal[axis] =
                scanner.read_float_or_nan().ok_or_else(|| scanner.unexpected_token_error("a number"))? as f32;
        }
        if !normal.is_finite() {
            self.defects.record(Attribute::Normal, 1, LineLocation(scanner.line()));
        }
        self.normals.values.push(normal);
        Ok(())
    }

    /// Reads `position`, `position/uv`, `position//normal` or `position/uv/normal`.
    #[inline(always)]
    pub fn read_face_vertex(&mut self, scanner: &mut Scanner) -> Result<FaceVertex> {
        let (bytes, line) = (scanner.remaining_bytes(), scanner.line());
        let syntax_error =
            |scanner: &Scanner| scanner.unexpected_token_error("a face vertex such as 7, 7/2, 7//3 or 7/2/3");
        let Some((position, mut length)) = parse_integer_prefix(bytes) else { return Err(syntax_error(scanner)) };
        let mut optional_indices = [0; 2];
        for optional_index in &mut optional_indices {
            if bytes.get(length) != Some(&b'/') {
                break;
            }
            let (value, digit_count) = parse_integer_prefix(&bytes[length + 1..]).unwrap_or_default();
            *optional_index = value;
            length += 1 + digit_count;
        }
        if !scanner.consume_token(length) {
            return Err(syntax_error(scanner));
        }
        // Some exporters write the index 0 for an absent texture coordinate or normal.
        Ok(FaceVertex {
            position: self.positions.resolve_index(position, line, "vertex")?,
            uv: if optional_indices[0] == 0 {
                ABSENT
            } else {
                self.uvs.resolve_optional_index(optional_indices[0], line, "texture coordinate")?
            },
            normal: if optional_indices[1] == 0 {
                ABSENT
            } else {
                self.normals.resolve_optional_index(optional_indices[1], line, "normal")?
            },
        })
    }

    pub fn has_positions(&self) -> bool {
        !self.positions.values.is_empty()
    }

    /// Validates forward references and invalid entries, which requires the whole file, and builds the polygon soup.
    pub fn into_polygon_soup(mut self, mut groups: Vec<Group>, warnings: &mut Vec<LineError>) -> Result<PolygonSoup> {
        self.drop_undefined_attributes(&mut groups, warnings);
        let positions = (groups.iter()).flat_map(|group| {
            [&group.faces.positions, group.lines.as_flattened(), &group.points].into_iter().flatten()
        });
        let point_cloud_indices = 0..if groups.is_empty() { self.positions.values.len() as u32 } else { 0 };
        let uvs = groups.iter().flat_map(|group| group.faces.uvs.iter().copied());
        Ok(PolygonSoup {
            positions: self.positions.finish("vertex", positions.copied().chain(point_cloud_indices), warnings)?,
            uvs: self.uvs.finish("texture coordinate", uvs, warnings)?,
            normals: self.normals.finish("normal", [].into_iter(), warnings)?,
            colors: {
                check_headroom(size_of_val(&self.colors[..]) as u64)?;
                // Some exporters use the range [0, 255]. Others use [0, 1] but slightly exceed it.
                let is_byte_range = self.colors.iter().any(|color| color.cmpge(Vec3::splat(2.0)).any());
                let full_scale = if is_byte_range { 255.0 } else { 1.0 };
                self.colors.iter().map(|color| color_from_normalized((color.as_dvec3() / full_scale).into())).collect()
            },
            groups,
            defects: self.defects,
        })
    }

    /// Removes the faces' references to `vt` or `vn` if the file has no such statement, with one warning.
    fn drop_undefined_attributes(&mut self, groups: &mut [Group], warnings: &mut Vec<LineError>) {
        let uv_indices = groups.iter_mut().map(|group| &mut group.faces.uvs);
        let uvs = self.uvs.drop_references_if_empty(uv_indices, "vt");
        let normal_indices = groups.iter_mut().map(|group| &mut group.faces.normals);
        let normals = self.normals.drop_references_if_empty(normal_indices, "vn");
        let (lines, counts): (Vec<_>, Vec<_>) = uvs.into_iter().chain(normals).unzip();
        if let Some(line) = lines.into_iter().min() {
            let message = format!("{} are ignored: the file defines none", counts.join(" and "));
            warnings.push(LineError { line, error: Error::invalid_data(message) });
        }
    }
}

impl<T: Default> AttributeArray<T> {
    /// Converts an OBJ index to a 0-based index. A positive index is 1-based, and a negative index is relative to the
    /// current end of the array.
    #[inline(always)]
    fn resolve_index(&mut self, obj_index: i64, line: usize, attribute_name: &str) -> Result<u32> {
        let count = self.values.len() as i64;
        let index = if obj_index < 0 { count + obj_index } else { obj_index - 1 };
        if (0..count).contains(&index) {
            Ok(index as u32)
        } else {
            self.record_forward_reference(obj_index, line, attribute_name)
        }
    }

    /// Like [`Self::resolve_index`], for an attribute that the file may turn out not to define.
    #[inline(always)]
    fn resolve_optional_index(&mut self, obj_index: i64, line: usize, attribute_name: &str) -> Result<u32> {
        if self.values.is_empty() {
            self.first_empty_reference_line.get_or_insert(line);
            if obj_index < 0 {
                self.first_unresolved_reference.get_or_insert((obj_index, line));
                return Ok(0);
            }
        }
        self.resolve_index(obj_index, line, attribute_name)
    }

    /// Clears `index_arrays` if this array is referenced but has no entries. Returns the line of the first reference,
    /// and a description such as "6 `vt` indices".
    fn drop_references_if_empty<'a>(
        &mut self,
        index_arrays: impl Iterator<Item = &'a mut Vec<u32>>,
        keyword: &str,
    ) -> Option<(usize, String)> {
        let line = self.first_empty_reference_line.filter(|_| self.values.is_empty())?;
        *self = Self::default();
        let count = index_arrays.flat_map(std::mem::take).filter(|&index| index != ABSENT).count();
        (count > 0).then(|| (line, format!("{count} `{keyword}` indices")))
    }

    #[cold]
    fn record_forward_reference(&mut self, obj_index: i64, line: usize, attribute_name: &str) -> Result<u32> {
        let Ok(obj_index @ 1..) = u32::try_from(obj_index) else {
            return Err(self.out_of_range_error(obj_index, attribute_name));
        };
        if obj_index > self.max_forward_reference.0 {
            self.max_forward_reference = (obj_index, line);
        }
        Ok(obj_index - 1)
    }

    fn out_of_range_error(&self, obj_index: i64, attribute_name: &str) -> Error {
        Error::invalid_data(match self.values.len() {
            0 => format!("{attribute_name} {obj_index} is out of range: the file defines none"),
            count => format!("{attribute_name} {obj_index} is out of range: expected 1 to {count}"),
        })
    }

    /// Adds a placeholder for an entry whose invalid token is at `scanner`. A missing token or a decimal comma is an
    /// immediate error.
    #[cold]
    fn push_invalid(&mut self, scanner: &Scanner) -> Result<()> {
        let error = scanner.unexpected_token_error("a number");
        if { *scanner }.read_token().is_none_or(|token| token.contains(','))
            || self.invalid_entries.len() == MAX_INVALID_ENTRIES
        {
            return Err(error);
        }
        self.invalid_entries.push((self.values.len() as u32, LineError { line: scanner.line(), error }));
        self.values.push(T::default());
        Ok(())
    }

    fn finish(
        self,
        attribute_name: &str,
        referenced: impl Iterator<Item = u32>,
        warnings: &mut Vec<LineError>,
    ) -> Result<Vec<T>> {
        if let Some((obj_index, line)) = self.first_unresolved_reference {
            let message = format!("{attribute_name} {obj_index} is out of range: none precedes it");
            return Err(Error::invalid_data(message).at(LineLocation(line)));
        }
        let (obj_index, line) = self.max_forward_reference;
        if obj_index as usize > self.values.len() {
            return Err(self.out_of_range_error(obj_index.into(), attribute_name).at(LineLocation(line)));
        }
        if let Some((_, LineError { line, error })) = self.invalid_entries.first() {
            let referenced =
                referenced.filter_map(|index| self.invalid_entries.binary_search_by_key(&index, |entry| entry.0).ok());
            if let Some(first) = referenced.min() {
                return Err(self.invalid_entries[first].1.clone().into());
            }
            let error = append_note(error.clone(), format_args!("this {attribute_name} is not referenced"));
            warnings.push(LineError { line: *line, error });
        }
        Ok(self.values)
    }
}
