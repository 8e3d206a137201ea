//! Grid maps (`.map`) in the format of the Moving AI Lab: Sturtevant, "Benchmarks for Grid-Based Pathfinding", 2012.

use std::path::Path;

use super::parse::{expect_line_end, parse_file, read_bounded_integer};
use crate::text::{Scanner, quote_token};
use alberti_core::{Error, Result};

/// The maximum width and height of a map, in tiles.
const MAX_SIDE: usize = 8192;
/// The tiles that the format defines: ground (`.G`), out of bounds (`@O`), trees (`T`), swamp (`S`) and water (`W`).
const STANDARD_TILES: &[u8] = b".G@OTSW";

/// The contents of a `.map` file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileFile {
    /// The width and height, in tiles.
    pub size: [usize; 2],
    /// One ASCII character per tile, in row-major order from the top left.
    pub characters: Vec<u8>,
}

/// Reads a Moving AI `.map` file. A tile that is neither one of `.G@OTSW` nor in `custom_tiles` is an error.
pub fn read_tiles(path: impl AsRef<Path>, custom_tiles: &[u8]) -> Result<TileFile> {
    let mut is_known = [false; 256];
    STANDARD_TILES.iter().chain(custom_tiles).for_each(|&tile| is_known[usize::from(tile)] = tile.is_ascii());
    parse_file(path.as_ref(), |scanner| {
        let size = read_header(scanner)?;
        Ok(TileFile { size, characters: read_rows(scanner, size, &is_known)? })
    })
}

fn read_header(scanner: &mut Scanner) -> Result<[usize; 2]> {
    let (mut width, mut height) = (None, None);
    loop {
        scanner.seek_token();
        let checkpoint = *scanner;
        match scanner.read_token().unwrap_or_default().to_ascii_lowercase().as_str() {
            "type" => match scanner.read_token() {
                Some(map_type) if !map_type.eq_ignore_ascii_case("octile") => {
                    return Err(Error::unsupported(format!(
                        "unsupported map type {}: expected `octile`",
                        quote_token(map_type)
                    )));
                }
                _ => {}
            },
            "width" if width.is_none() => width = Some(read_bounded_integer(scanner, "a width", [1, MAX_SIDE])?),
            "height" if height.is_none() => height = Some(read_bounded_integer(scanner, "a height", [1, MAX_SIDE])?),
            "map" => break,
            _ => {
                return Err(
                    checkpoint.unexpected_token_error("a header of `type octile`, `height N`, `width N` and `map`")
                );
            }
        }
        expect_line_end(scanner)?;
    }
    expect_line_end(scanner)?;
    Ok([
        width.ok_or_else(|| Error::invalid_data("the header has no `width`"))?,
        height.ok_or_else(|| Error::invalid_data("the header has no `height`"))?,
    ])
}

fn read_rows(scanner: &mut Scanner, [width, height]: [usize; 2], is_known: &[bool; 256]) -> Result<Vec<u8>> {
    let mut characters = Vec::with_capacity(scanner.remaining_bytes().len().min(width * height));
    for y in 0..height {
        if !scanner.seek_token() {
            return Err(Error::invalid_data(format!(
                "the file ends after {y} of the {height} rows that its header declares"
            )));
        }
        let row = scanner.read_rest_of_line();
        if let Some(x) = row.bytes().position(|tile| !is_known[usize::from(tile)]) {
            return Err(Error::invalid_data(match row[x..].chars().next().unwrap_or_default() {
                tile if tile.is_ascii_graphic() => {
                    format!("the tile `{tile}` at {x},{y} is unknown: give it a cost, as in --cost '{tile}=wall'")
                }
                tile => format!("invalid tile {tile:?} at {x},{y}: expected a visible ASCII character"),
            }));
        }
        if row.len() != width {
            return Err(Error::invalid_data(format!(
                "the row is {} tiles wide, but the header declares a width of {width}",
                row.len()
            )));
        }
        characters.extend_from_slice(row.as_bytes());
    }
    if scanner.seek_token() {
        return Err(Error::invalid_data(format!("there are more rows than the {height} that the header declares")));
    }
    Ok(characters)
}
