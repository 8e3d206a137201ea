//! ASCII STL: any number of solids, with case-insensitive keywords, arbitrary line breaks and `#` comments.

use super::welder::{INVALID_POSITION, VertexWelder};
use crate::defects::{Attribute, Defects};
use crate::errors::LineLocation;
use crate::memory_guard::GrowthGuard;
use crate::mesh_builder::{ABSENT, BYTES_PER_FACE_VERTEX, FaceVertex, Group, is_valid_position};
use crate::text::{Scanner, try_decode_text};
use alberti_core::math::DVec3;
use alberti_core::{Error, Result};

pub(super) fn read_groups(
    bytes: &[u8],
    welder: &mut VertexWelder,
    defects: &mut Defects,
    warnings: &mut Vec<Error>,
) -> Result<Vec<Group>> {
    let text = try_decode_text(bytes)?;
    // Old exporters pad the file with NUL bytes, or end it with Ctrl-Z.
    let mut scanner = Scanner::new(text.trim_end_matches(['\0', '\x1a']));
    scanner.set_comments(true);
    let mut parser = AsciiParser { scanner, welder, defects, guard: GrowthGuard::default(), face_vertices: Vec::new() };
    let mut solids = Vec::new();
    loop {
        let (solid, has_terminator) = parser.read_solid().map_err(|error| error.at(parser.scanner.location()))?;
        solids.push(solid);
        if parser.scanner.seek_token() {
            continue;
        }
        if !has_terminator {
            let warning = Error::invalid_data("`endsolid` is missing, so the file may be truncated");
            warnings.push(warning.at(parser.scanner.location()));
        }
        return Ok(solids);
    }
}

/// A recursive descent parser. Its errors have no location: the caller adds the scanner's line.
struct AsciiParser<'a> {
    scanner: Scanner<'a>,
    welder: &'a mut VertexWelder,
    defects: &'a mut Defects,
    guard: GrowthGuard,
    /// The vertices of the current facet.
    face_vertices: Vec<FaceVertex>,
}

impl AsciiParser<'_> {
    /// Reads a solid, and returns it with whether it ended with `endsolid`.
    fn read_solid(&mut self) -> Result<(Group, bool)> {
        self.expect_keyword("solid")?;
        let mut solid = Group { name: self.read_name(), ..Group::default() };
        self.guard.add_bytes(size_of::<Group>() + solid.name.len())?;
        loop {
            if self.consume_keyword("facet") {
                self.read_facet()?;
                solid.faces.push(&self.face_vertices, ABSENT);
            } else if self.consume_block_end("solid") {
                self.scanner.read_rest_of_line();
                return Ok((solid, true));
            } else if self.consume_keyword("color") {
                self.scanner.read_rest_of_line();
            } else if solid.faces.count() > 0 && (!self.scanner.seek_token() || self.starts_with("solid")) {
                return Ok((solid, false));
            } else {
                return Err(self.scanner.unexpected_token_error("`facet` or `endsolid`"));
            }
        }
    }

    /// Reads a solid's name: the remainder of the line, up to any facet on that line. Only a `#` that is a whole token
    /// starts a comment here, so that a name may be `Part #2`.
    fn read_name(&mut self) -> String {
        /// Longer names are truncated.
        const MAX_NAME_TOKENS: usize = 64;
        let mut tokens = Vec::new();
        self.scanner.set_comments(false);
        while !self.scanner.at_line_end() && !self.starts_with("facet normal") {
            match self.scanner.read_token() {
                Some("#") => _ = self.scanner.read_rest_of_line(),
                token => tokens.extend(token.filter(|_| tokens.len() < MAX_NAME_TOKENS)),
            }
        }
        self.scanner.set_comments(true);
        tokens.join(" ").replace('\0', "")
    }

    fn read_facet(&mut self) -> Result<()> {
        if self.consume_keyword("normal") {
            // The components are not parsed, because a degenerate facet may have tokens such as `-1.#IND` here.
            let mut last_token = "";
            for _ in 0..3 {
                if self.scanner.seek_token() && !self.starts_with("outer") {
                    last_token = self.scanner.read_token().unwrap_or_default();
                }
            }
            // A comment may follow the last component without a space.
            if last_token.bytes().any(|byte| byte == b'#') && !last_token.contains(".#") {
                self.scanner.read_rest_of_line();
            }
        }
        self.expect_keyword("outer")?;
        self.expect_keyword("loop")?;
        self.face_vertices.clear();
        while self.consume_keyword("vertex") {
            let mut position = DVec3::new(self.read_coordinate()?, self.read_coordinate()?, self.read_coordinate()?);
            if !is_valid_position(position) {
                self.defects.record(Attribute::Position, 1, LineLocation(self.scanner.line()));
                position = INVALID_POSITION;
            }
            self.guard.add_bytes(BYTES_PER_FACE_VERTEX)?;
            self.face_vertices.push(FaceVertex::from_position(self.welder.get_or_insert(position)?));
        }
        if self.face_vertices.len() < 3 {
            return Err(self.scanner.unexpected_token_error("`vertex`"));
        }
        for block in ["loop", "facet"] {
            if !self.consume_block_end(block) {
                return Err(self.scanner.unexpected_token_error(&format!("`end{block}`")));
            }
        }
        Ok(())
    }

    #[inline]
    fn read_coordinate(&mut self) -> Result<f64> {
        self.scanner.read_float_or_nan().ok_or_else(|| self.scanner.unexpected_token_error("a number"))
    }

    #[inline(always)]
    fn starts_with(&self, text: &str) -> bool {
        let lookahead = self.scanner.remaining_bytes().get(..text.len());
        lookahead
            .is_some_and(|lookahead| lookahead == text.as_bytes() || lookahead.eq_ignore_ascii_case(text.as_bytes()))
    }

    /// Consumes the next token if it is `keyword`, and returns whether it was.
    #[inline(always)]
    fn consume_keyword(&mut self, keyword: &str) -> bool {
        self.scanner.seek_token() && self.starts_with(keyword) && self.scanner.consume_token(keyword.len())
    }

    /// Consumes the terminator of `block`, such as `endloop` or `end loop`, and returns whether it was present.
    #[inline(always)]
    fn consume_block_end(&mut self, block: &str) -> bool {
        if !self.scanner.seek_token() || !self.starts_with("end") {
            return false;
        }
        let length = "end".len() + block.len();
        let suffix = self.scanner.remaining_bytes().get("end".len()..length);
        if suffix.is_some_and(|suffix| suffix.eq_ignore_ascii_case(block.as_bytes())) {
            return self.scanner.consume_token(length);
        }
        self.consume_keyword("end") && self.consume_keyword(block)
    }

    #[inline(always)]
    fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        self.consume_keyword(keyword).ok_or_else(|| self.scanner.unexpected_token_error(&format!("`{keyword}`")))
    }
}
