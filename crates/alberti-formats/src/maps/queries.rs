//! Path query files: one start and goal per line, a Moving AI Lab scenario (`.scen`), or DIMACS queries (`.p2p`).

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use super::dimacs::{has_p2p_problem_line, parse_p2p_queries};
use super::parse::parse_file;
use crate::text::quote_token;
use alberti_core::{Error, Result};

/// The maximum magnitude of a coordinate.
const MAX_COORDINATE: f64 = 1e12;
/// The terms from which column headers such as `start_x` are composed.
const START_TERMS: [&str; 3] = ["from", "start", "source"];
const GOAL_TERMS: [&str; 4] = ["to", "goal", "end", "target"];
const AXIS_TERMS: [&str; 3] = ["x", "y", "z"];

/// The start or goal of a path query, not yet resolved against a map.
#[derive(Clone, Debug, PartialEq)]
pub enum Endpoint {
    /// A node's name or id, or an object's name.
    Name(String),
    /// A 2D point, written `x,y`.
    Point2([f64; 2]),
    /// A 3D point, written `x,y,z`.
    Point3([f64; 3]),
}

/// A path query whose start and goal have the type `P`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Query<P> {
    /// The 1-based line number in the query file.
    pub line: usize,
    /// The start, then the goal.
    pub endpoints: [P; 2],
}

impl Endpoint {
    fn parse_point(fields: &[&str]) -> Option<Self> {
        let parse_coordinate = |field: &str| field.parse().ok().filter(|number: &f64| number.abs() <= MAX_COORDINATE);
        match *fields {
            [x, y] => Some(Self::Point2([parse_coordinate(x)?, parse_coordinate(y)?])),
            [x, y, z] => Some(Self::Point3([parse_coordinate(x)?, parse_coordinate(y)?, parse_coordinate(z)?])),
            _ => None,
        }
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().trim_matches('"');
        let is_name = !text.is_empty() && !text.contains(',');
        (Self::parse_point(&split_fields(text)).or_else(|| is_name.then(|| Self::Name(text.into()))))
            .ok_or_else(|| Error::invalid_argument("expected x,y or x,y,z, or a node"))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => formatter.write_str(&quote_token(name)),
            Self::Point2([x, y]) => write!(formatter, "{x},{y}"),
            Self::Point3([x, y, z]) => write!(formatter, "{x},{y},{z}"),
        }
    }
}

/// Reads a file with one start and goal per line, a DIMACS `.p2p` file, or a Moving AI `.scen` file, whose map size
/// must equal `grid_size` (the width and height in tiles, or `None` if the map is not a grid).
///
/// `resolve` converts each endpoint to a location on the map. The file and the line are added to its error.
pub fn read_queries<P>(
    path: impl AsRef<Path>,
    grid_size: Option<[usize; 2]>,
    resolve: impl Fn(&Endpoint) -> Result<P>,
) -> Result<Vec<Query<P>>> {
    let extension = path.as_ref().extension().unwrap_or_default();
    let mut is_scenario = extension.eq_ignore_ascii_case("scen");
    parse_file(path.as_ref(), |scanner| {
        if extension.eq_ignore_ascii_case("p2p") || has_p2p_problem_line(*scanner) {
            return parse_p2p_queries(scanner, resolve);
        }
        let mut queries = Vec::new();
        while scanner.seek_token() {
            let row = scanner.read_rest_of_line();
            let fields = split_fields(row);
            if fields.first().is_none_or(|field| is_comment(field)) {
                continue;
            }
            if queries.is_empty() && is_version_row(&fields) {
                is_scenario = true;
                continue;
            }
            let endpoints =
                if is_scenario { parse_scenario_row(&fields, grid_size) } else { parse_query_row(row, &fields) };
            match endpoints.and_then(|[start, goal]| Ok([resolve(&start)?, resolve(&goal)?])) {
                Ok(endpoints) => queries.push(Query { line: scanner.line(), endpoints }),
                // The row is parsed as a query first, because nodes may be named `start` and `goal`.
                Err(error) if queries.is_empty() => check_header_row(&fields, error)?,
                Err(error) => return Err(error),
            }
        }
        if queries.is_empty() { Err(Error::invalid_data("the file contains no query")) } else { Ok(queries) }
    })
}

fn split_fields(text: &str) -> Vec<&str> {
    let is_separator = |character: char| character.is_whitespace() || ",;\"()[]".contains(character);
    text.split(is_separator).filter(|field| !field.is_empty()).collect()
}

fn is_version_row(fields: &[&str]) -> bool {
    matches!(fields, [field, number] if field.eq_ignore_ascii_case("version") && number.parse::<f64>().is_ok())
}

/// Whether a row is a comment. Spreadsheet error values, such as `#N/A` and `#REF!`, are not.
fn is_comment(first_field: &str) -> bool {
    first_field.starts_with('#') && first_field != "#N/A" && !first_field.ends_with(['!', '?'])
}

/// Accepts a header row whose columns are in the expected order. Returns `query_error` if the row is not a header.
fn check_header_row(fields: &[&str], query_error: Error) -> Result<()> {
    let lowercase_fields: Vec<_> =
        fields.iter().map(|field| field.trim_end_matches(['0', '1', '2']).to_lowercase()).collect();
    let parts: Vec<_> = lowercase_fields.iter().flat_map(|field| field.split(['_', '-'])).collect();
    if !parts.iter().all(|part| [&START_TERMS[..], &GOAL_TERMS, &AXIS_TERMS].iter().any(|names| names.contains(part))) {
        return Err(query_error);
    }
    let (start, goal) = parts.split_at(parts.len() / 2);
    let is_valid_endpoint = |endpoint_terms: &[&str], forbidden_terms: &[&str]| {
        !endpoint_terms.iter().any(|part| forbidden_terms.contains(part))
            && endpoint_terms.iter().filter(|part| AXIS_TERMS.contains(part)).is_sorted_by(|a, b| a < b)
    };
    let is_in_order = is_valid_endpoint(start, &GOAL_TERMS) && is_valid_endpoint(goal, &START_TERMS);
    is_in_order.ok_or_else(|| Error::invalid_data("the columns must be the start and then the goal, each with x first"))
}

fn parse_query_row(row: &str, fields: &[&str]) -> Result<[Endpoint; 2]> {
    let split_at_separator = |separator: char| {
        let mut parts = row.split(separator).filter(|part| !part.trim().is_empty());
        let endpoints = [parts.next()?.parse().ok()?, parts.next()?.parse().ok()?];
        parts.next().is_none().then_some(endpoints)
    };
    let split_in_half = || {
        let (start, goal) = fields.split_at(fields.len() / 2);
        let endpoints = [Endpoint::parse_point(start)?, Endpoint::parse_point(goal)?];
        (start.len() == goal.len()).then_some(endpoints)
    };
    (['\t', ';', ' ', ','].into_iter().find_map(split_at_separator).or_else(split_in_half)).ok_or_else(|| {
        Error::invalid_data(format!(
            "expected a start and a goal, such as `3,4 10,2`, `3 4 10 2` or two nodes, found {}",
            quote_token(row)
        ))
    })
}

fn parse_scenario_row(fields: &[&str], grid_size: Option<[usize; 2]>) -> Result<[Endpoint; 2]> {
    let [width, height] = grid_size.ok_or_else(|| Error::invalid_data("a Moving AI scenario requires a tile map"))?;
    // The fields are counted from the end, because the map's name may contain spaces.
    let last_fields = fields.last_chunk::<7>().filter(|_| fields.len() >= 9);
    let pairs = last_fields.and_then(|last_fields| {
        Some([0, 2, 4].map(|index| Endpoint::parse_point(&last_fields[index..index + 2])))
            .zip(last_fields[6].parse::<f64>().ok())
    });
    let Some(([Some(Endpoint::Point2(size)), Some(start), Some(goal)], _)) = pairs else {
        return Err(Error::invalid_data(
            "expected a bucket, a map, its width and height, x and y of start and goal, and a length",
        ));
    };
    if size != [width as f64, height as f64] {
        return Err(Error::invalid_data(format!(
            "the query is for a map of {}x{} tiles, but the map is {width}x{height}",
            size[0], size[1]
        )));
    }
    Ok([start, goal])
}
