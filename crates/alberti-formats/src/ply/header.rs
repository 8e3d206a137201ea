//! The PLY header, which declares the elements of the body and their properties.

use crate::errors::LineLocation;
use crate::limits::MAX_TRIANGLES;
use crate::text::{Scanner, quote_token};
use alberti_core::limits;
use alberti_core::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Ascii,
    LittleEndian,
    BigEndian,
}

/// The data type of a property value.
#[derive(Clone, Copy, PartialEq)]
pub enum ScalarType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

pub struct Property {
    /// The name, in lowercase.
    pub name: String,
    pub scalar_type: ScalarType,
    /// The type of the length prefix if the property is a list, or `None` for a scalar.
    pub length_type: Option<ScalarType>,
}

pub struct Element {
    /// The name, in lowercase.
    pub name: String,
    /// The number of records.
    pub count: u64,
    pub properties: Vec<Property>,
    /// The line number of the declaration.
    pub line: usize,
}

pub struct PlyHeader {
    pub format: Format,
    pub elements: Vec<Element>,
    /// The file name and line number of each `TextureFile` comment.
    pub textures: Vec<(String, usize)>,
    /// The byte offset of the body.
    pub body_offset: usize,
    /// The number of lines in the header.
    pub line_count: usize,
}

impl ScalarType {
    pub fn byte_size(self) -> u64 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    fn parse(name: &str) -> Result<Self> {
        Ok(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" => Self::I64,
            "uint64" => Self::U64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => {
                return Err(Error::invalid_data(format!(
                    "expected a type such as `float` or `uchar`, found {}",
                    quote_token(name)
                )));
            }
        })
    }
}

impl Element {
    /// Returns the index of the first scalar property whose name is in `names`.
    pub fn find_scalar(&self, names: &[&str]) -> Option<usize> {
        self.properties.iter().position(|property| property.length_type.is_none() && names.contains(&&*property.name))
    }

    /// Returns the index of the first list property whose name is in `names`.
    pub fn find_list(&self, names: &[&str]) -> Option<usize> {
        self.properties.iter().position(|property| property.length_type.is_some() && names.contains(&&*property.name))
    }

    /// Returns the indices of `N` scalar properties, each given by its alternative names, if all are present.
    pub fn find_scalars<const N: usize>(&self, names: [&[&str]; N]) -> Option<[usize; N]> {
        names.iter().map(|names| self.find_scalar(names)).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The declaration's line, as an error location.
    pub fn location(&self) -> LineLocation {
        LineLocation(self.line)
    }
}

impl PlyHeader {
    /// Parses the header at the start of `bytes`, and checks its counts against `file_size` and the limits.
    pub fn read(bytes: &[u8], file_size: u64) -> Result<Self> {
        if !bytes.trim_ascii_start().get(..3).is_some_and(|magic| magic.eq_ignore_ascii_case(b"ply")) {
            return Err(Error::invalid_data("not a PLY file: expected the signature `ply`").at("line 1"));
        }
        let truncation_error =
            || Error::invalid_data("the file ends before `end_header`").at(format!("byte {}", bytes.len()));
        let end = find_body_offset(bytes).ok_or_else(truncation_error)?;
        // Exporters that write fixed-width names pad them with NUL bytes.
        let text = String::from_utf8_lossy(&bytes[..end]).replace('\0', " ");
        let mut scanner = Scanner::new(&text);
        let mut header =
            Self { format: Format::Ascii, elements: Vec::new(), textures: Vec::new(), body_offset: end, line_count: 0 };
        while scanner.seek_token() {
            header.line_count = scanner.line();
            header.read_line(&mut scanner).map_err(|error| error.at(scanner.location()))?;
            scanner.next_line();
        }
        header.check_counts(file_size - end as u64)?;
        header.check_limits()?;
        Ok(header)
    }

    fn read_line(&mut self, scanner: &mut Scanner) -> Result<()> {
        let read_lowercase = |scanner: &mut Scanner, description: &str| {
            scanner
                .read_token()
                .map(str::to_ascii_lowercase)
                .ok_or_else(|| Error::invalid_data(format!("expected {description}, found the end of the line")))
        };
        match &*read_lowercase(scanner, "a keyword")? {
            "format" => {
                self.format = match &*read_lowercase(scanner, "a format")? {
                    "ascii" => Format::Ascii,
                    "binary_little_endian" => Format::LittleEndian,
                    "binary_big_endian" => Format::BigEndian,
                    other => {
                        return Err(Error::invalid_data(format!(
                            "unknown format {}: expected `ascii`, `binary_little_endian` or `binary_big_endian`",
                            quote_token(other)
                        )));
                    }
                }
            }
            "element" => {
                let (name, checkpoint) = (read_lowercase(scanner, "a name")?, *scanner);
                let count = scanner.read_integer().and_then(|count| count.try_into().ok());
                let count = count.ok_or_else(|| checkpoint.unexpected_token_error("a count"))?;
                self.elements.push(Element { name, count, properties: Vec::new(), line: scanner.line() });
            }
            "property" => {
                let (length_type, scalar_type) = match &*read_lowercase(scanner, "a type")? {
                    "list" => (
                        Some(ScalarType::parse(&read_lowercase(scanner, "a type")?)?),
                        ScalarType::parse(&read_lowercase(scanner, "a type")?)?,
                    ),
                    scalar_type => (None, ScalarType::parse(scalar_type)?),
                };
                let element =
                    self.elements.last_mut().ok_or_else(|| Error::invalid_data("a property must follow an element"))?;
                element.properties.push(Property {
                    name: read_lowercase(scanner, "a name")?,
                    scalar_type,
                    length_type,
                });
            }
            "comment" | "obj_info" => {
                if scanner.read_token().is_some_and(|token| token.eq_ignore_ascii_case("TextureFile")) {
                    self.textures.push((scanner.read_rest_of_line().trim_matches('"').into(), scanner.line()));
                }
            }
            "ply" | "end_header" => {}
            // Some exporters write their name before the first element without the `comment` keyword.
            _ if self.elements.is_empty() => {}
            other => {
                return Err(Error::invalid_data(format!(
                    "expected `element`, `property` or `end_header`, found {}",
                    quote_token(other)
                )));
            }
        }
        Ok(())
    }

    fn check_limits(&self) -> Result<()> {
        let has_connectivity =
            |element: &Element| element.count > 0 && matches!(&*element.name, "face" | "tristrips" | "edge");
        let is_point_cloud = !self.elements.iter().any(has_connectivity);
        for element in &self.elements {
            let (description, limit) = match &*element.name {
                "vertex" if is_point_cloud => ("points", MAX_TRIANGLES),
                "vertex" => ("vertices", 3 * MAX_TRIANGLES),
                "face" => ("faces", MAX_TRIANGLES),
                "edge" => ("edges", MAX_TRIANGLES),
                _ => continue,
            };
            limits::check_count(description, element.count, limit).map_err(|error| error.at(element.location()))?;
        }
        Ok(())
    }

    fn check_counts(&self, body_size: u64) -> Result<()> {
        // An ASCII value takes at least a digit and a separator. The last value may lack the separator.
        let is_ascii = self.format == Format::Ascii;
        let min_property_size = |property: &Property| {
            if is_ascii { 2 } else { property.length_type.unwrap_or(property.scalar_type).byte_size() }
        };
        let mut remaining_bytes = body_size + u64::from(is_ascii);
        for element @ Element { name, count, .. } in &self.elements {
            let required_bytes = count.saturating_mul(element.properties.iter().map(min_property_size).sum());
            remaining_bytes = remaining_bytes.checked_sub(required_bytes).ok_or_else(|| {
                let name = quote_token(name);
                let message = format!("the file is truncated: it cannot hold {count} records of element {name}");
                Error::invalid_data(message).at(element.location())
            })?;
        }
        Ok(())
    }
}

/// Returns the offset of the first byte after the `end_header` line.
pub fn find_body_offset(bytes: &[u8]) -> Option<usize> {
    let mut lines = bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r'));
    let (mut end, mut has_line_feeds) = (0, false);
    let last_line = lines.find(|line| {
        end += line.len();
        has_line_feeds |= line.ends_with(b"\n");
        line.trim_ascii().eq_ignore_ascii_case(b"end_header")
    })?;
    // If the lines end with CR alone, an LF here is the first byte of the body.
    Some(end + usize::from(has_line_feeds && last_line.ends_with(b"\r") && bytes.get(end) == Some(&b'\n')))
}
