//! A single-pass parser for the statements of an OBJ file.

use std::collections::{BTreeMap, BTreeSet};

use super::attributes::{LineError, VertexAttributes};
use super::libraries::NameReference;
use super::tokens::{normalize_keyword, read_name};
use crate::errors::{LineLocation, append_note};
use crate::memory_guard::GrowthGuard;
use crate::mesh_builder::{ABSENT, BYTES_PER_FACE_VERTEX, FaceVertex, Group, PolygonSoup};
use crate::text::{Scanner, quote_token};
use alberti_core::ErrorKind;
use alberti_core::{Error, Result};

/// The maximum number of distinct object and group names. Further ones share one unnamed node, because some exporters
/// name every face.
const MAX_NAMES: usize = 10_000;
/// The maximum number of distinct warnings about skipped statements.
const MAX_SKIP_WARNINGS: usize = 8;
/// The approximate memory of a group with its name, material and table entries, in bytes.
const BYTES_PER_GROUP: usize = 1024;

pub struct ObjDocument<'a> {
    /// The geometry, whose groups have no materials yet.
    pub soup: PolygonSoup,
    /// For each group, an index into `materials`.
    pub group_materials: Vec<Option<usize>>,
    /// The `usemtl` names that apply to some geometry, in order of first use.
    pub materials: Vec<NameReference<'a>>,
    /// The arguments of the `mtllib` statements.
    pub libraries: Vec<NameReference<'a>>,
}

pub fn parse<'a>(text: &'a str, warnings: &mut Vec<Error>) -> Result<ObjDocument<'a>> {
    let mut parser = ObjParser { smoothing_group: ABSENT, ..ObjParser::default() };
    let mut scanner = Scanner::new_wavefront(text);
    while scanner.seek_token() {
        parser.parse_statement(&mut scanner).map_err(|error| error.at(scanner.location()))?;
        scanner.next_line();
    }
    let ObjParser { attributes, groups, libraries, warnings: mut line_warnings, .. } = parser;
    if let (false, Some(LineError { line, error })) = (attributes.has_positions(), line_warnings.first()) {
        return Err(
            append_note(error.clone(), "the file has no vertices, so it may not be OBJ").at(LineLocation(*line))
        );
    }
    let (group_materials, sorted_indices) =
        groups.group_indices.into_iter().map(|((_, material), index)| (material, index)).unzip();
    let (sorted_indices, mut unsorted_groups): (Vec<usize>, _) = (sorted_indices, groups.groups);
    let sorted_groups = sorted_indices.into_iter().map(|index| std::mem::take(&mut unsorted_groups[index])).collect();
    let soup = attributes.into_polygon_soup(sorted_groups, &mut line_warnings)?;
    warnings.extend(line_warnings.into_iter().map(Error::from));
    Ok(ObjDocument { soup, group_materials, materials: groups.materials, libraries })
}

#[derive(Default)]
struct ObjParser<'a> {
    attributes: VertexAttributes,
    groups: GroupTable<'a>,
    libraries: Vec<NameReference<'a>>,
    smoothing_group: u32,
    has_objects: bool,
    /// The scratch buffer for the vertices of one statement.
    face_vertices: Vec<FaceVertex>,
    /// The messages of the warnings that were emitted for skipped statements.
    skip_messages: BTreeSet<String>,
    warnings: Vec<LineError>,
    guard: GrowthGuard,
    /// The number of groups that `guard` has accounted for.
    guarded_group_count: usize,
}

impl<'a> ObjParser<'a> {
    #[inline(always)]
    fn parse_statement(&mut self, scanner: &mut Scanner<'a>) -> Result<()> {
        let token = scanner.read_token().unwrap_or_default();
        match token.as_bytes() {
            b"v" => self.attributes.read_position(scanner),
            b"vt" => self.attributes.read_uv(scanner),
            b"vn" => self.attributes.read_normal(scanner),
            b"f" => self.parse_face(scanner),
            _ => self.parse_uncommon_statement(token, scanner),
        }
    }

    /// Parses every statement outside the fast path of [`Self::parse_statement`].
    #[inline(never)]
    fn parse_uncommon_statement(&mut self, token: &str, scanner: &mut Scanner<'a>) -> Result<()> {
        let (line, group_count) = (scanner.line(), self.groups.groups.len());
        let new_group_count = group_count - std::mem::replace(&mut self.guarded_group_count, group_count);
        self.guard.add_bytes(new_group_count * BYTES_PER_GROUP)?;
        match &*normalize_keyword(token)? {
            "v" => self.attributes.read_position(scanner)?,
            "vt" => self.attributes.read_uv(scanner)?,
            "vn" => self.attributes.read_normal(scanner)?,
            "f" | "fo" => self.parse_face(scanner)?,
            "l" if self.read_face_vertices(scanner, 2)? => {
                let segments = self.face_vertices.array_windows().map(|[start, end]| [start.position, end.position]);
                self.groups.get_or_create_current().lines.extend(segments);
            }
            "p" if self.read_face_vertices(scanner, 1)? => {
                self.groups
                    .get_or_create_current()
                    .points
                    .extend(self.face_vertices.iter().map(|face_vertex| face_vertex.position));
            }
            "s" => self.smoothing_group = read_smoothing_group(scanner)?,
            "o" => {
                self.has_objects = true;
                self.groups.set_name(read_name(scanner));
            }
            "g" if !self.has_objects => self.groups.set_name(read_name(scanner)),
            "usemtl" => self.groups.set_material(NameReference { name: read_name(scanner), line }),
            "mtllib" => {
                self.guard.add_bytes(size_of::<NameReference>())?;
                self.libraries.push(NameReference { name: read_name(scanner), line });
            }
            "curv" | "surf" => {
                self.warn_skipped(line, ErrorKind::Unsupported, "free-form curves and surfaces are not drawn")
            }
            "" | "l" | "p" | "g" | "mg" | "lod" | "bevel" | "c_interp" | "d_interp" | "usemap" | "maplib"
            | "shadow_obj" | "trace_obj" | "ctech" | "stech" | "vp" | "cstype" | "deg" | "bmat" | "step" | "curv2"
            | "parm" | "trim" | "hole" | "scrv" | "sp" | "end" | "con" => {}
            _ => self.warn_skipped(
                line,
                ErrorKind::Unsupported,
                &format!("{} is not a known statement", quote_token(token)),
            ),
        }
        // A comment or a name ends with its line, but other arguments may continue after a backslash.
        if !token.trim_start_matches('\u{feff}').starts_with('#') {
            while scanner.read_token().is_some() {}
        }
        Ok(())
    }

    #[inline(always)]
    fn parse_face(&mut self, scanner: &mut Scanner) -> Result<()> {
        if self.read_face_vertices(scanner, 3)? {
            self.groups.get_or_create_current().faces.push(&self.face_vertices, self.smoothing_group);
        }
        Ok(())
    }

    /// Reads the remainder of the statement into `self.face_vertices`, and returns whether there are at least
    /// `min_count`.
    #[inline(always)]
    fn read_face_vertices(&mut self, scanner: &mut Scanner, min_count: usize) -> Result<bool> {
        self.face_vertices.clear();
        while !scanner.at_line_end() {
            self.guard.add_bytes(BYTES_PER_FACE_VERTEX)?;
            self.face_vertices.push(self.attributes.read_face_vertex(scanner)?);
        }
        let has_min_count = self.face_vertices.len() >= min_count;
        if scanner.remaining_bytes().is_empty() {
            let attribute_layout = |face_vertex: &FaceVertex| (face_vertex.uv == ABSENT, face_vertex.normal == ABSENT);
            if !has_min_count
                || self.face_vertices.first().map(attribute_layout) != self.face_vertices.last().map(attribute_layout)
            {
                return Err(Error::invalid_data("the file is truncated: it ends inside a statement"));
            }
        } else if !has_min_count {
            self.warn_skipped(
                scanner.line(),
                ErrorKind::InvalidData,
                "faces, lines and points with too few vertices are skipped",
            );
        }
        Ok(has_min_count)
    }

    /// Emits a warning, once for each distinct `message`.
    #[cold]
    fn warn_skipped(&mut self, line: usize, kind: ErrorKind, message: &str) {
        if self.skip_messages.len() < MAX_SKIP_WARNINGS && self.skip_messages.insert(message.to_owned()) {
            self.warnings.push(LineError { line, error: Error::new(kind, message) });
        }
    }
}

fn read_smoothing_group(scanner: &mut Scanner) -> Result<u32> {
    if let Some(number) = scanner.read_integer() {
        // 3ds Max writes a 32-bit mask.
        return Ok((number as u32).min(ABSENT - 1));
    }
    let checkpoint = *scanner;
    match &*scanner.read_token().unwrap_or("off").to_ascii_lowercase() {
        "off" | "null" => Ok(0),
        "on" => Ok(1),
        _ => Err(checkpoint.unexpected_token_error("a smoothing group number or `off`")),
    }
}

/// One group for each pair of a name and a material, regardless of how often the file switches between them.
#[derive(Default)]
struct GroupTable<'a> {
    groups: Vec<Group>,
    /// Indices into `groups`, keyed by name index and material index.
    group_indices: BTreeMap<(usize, Option<usize>), usize>,
    name_indices: BTreeMap<&'a str, usize>,
    material_indices: BTreeMap<&'a str, usize>,
    materials: Vec<NameReference<'a>>,
    name: &'a str,
    material: Option<NameReference<'a>>,
    /// The index of the group for `name` and `material`, once geometry has been added to it.
    current_index: Option<usize>,
}

impl<'a> GroupTable<'a> {
    fn set_name(&mut self, name: &'a str) {
        // Names are truncated because every group stores a copy.
        const MAX_NAME_BYTES: usize = 256;
        let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
        let is_within_limit = self.name_indices.len() < MAX_NAMES || self.name_indices.contains_key(name);
        (self.name, self.current_index) = (if is_within_limit { name } else { "" }, None);
    }

    fn set_material(&mut self, material: NameReference<'a>) {
        (self.material, self.current_index) = (Some(material), None);
    }

    #[inline]
    fn get_or_create_current(&mut self) -> &mut Group {
        let index = self.current_index.unwrap_or_else(|| self.select_group());
        &mut self.groups[index]
    }

    #[cold]
    fn select_group(&mut self) -> usize {
        let next_name_index = self.name_indices.len();
        let name = *self.name_indices.entry(self.name).or_insert(next_name_index);
        let material = self.material.map(|reference| {
            *self.material_indices.entry(reference.name).or_insert_with(|| {
                self.materials.push(reference);
                self.materials.len() - 1
            })
        });
        let index = *self.group_indices.entry((name, material)).or_insert_with(|| {
            self.groups.push(Group { name: self.name.into(), ..Group::default() });
            self.groups.len() - 1
        });
        *self.current_index.insert(index)
    }
}
