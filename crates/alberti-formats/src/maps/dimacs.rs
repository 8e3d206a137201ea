//! Graphs (`.gr`), node coordinates (`.co`) and point-to-point queries (`.p2p`) in the format of the 9th DIMACS
//! Implementation Challenge: Shortest Paths.

use std::path::Path;

use super::parse::{expect_line_end, parse_file, read_bounded_integer};
use super::queries::{Endpoint, Query};
use crate::text::Scanner;
use alberti_core::{Error, Result};

/// The maximum number of nodes, of arcs, and of queries.
const MAX_COUNT: usize = 200_000_000;
/// The maximum number of nodes beyond two per arc. An isolated node takes memory but no space in the file, so the file
/// size does not bound their number.
const MAX_ISOLATED_NODES: usize = 1_000_000;
/// The maximum arc weight, slightly below 2³².
const MAX_WEIGHT: f64 = 4e9;
/// The maximum magnitude of a node coordinate. Integers up to this value are exact in an `f64`.
const MAX_COORDINATE: f64 = 1e15;
/// The size of the shortest arc record, `a 1 2 3` with its line terminator, in bytes.
const MIN_RECORD_BYTES: usize = 8;
/// The keywords that start the problem line of a `.p2p` file.
const P2P_KEYWORDS: [&str; 4] = ["p", "aux", "sp", "p2p"];
const P2P_SYNTAX: &str = "`p aux sp p2p QUERIES`";

/// The contents of a `.gr` file: a weighted directed graph.
#[derive(Clone, Debug, PartialEq)]
pub struct GraphFile {
    /// The number of nodes.
    pub node_count: usize,
    /// The source node, target node and weight of each arc. Node indices are 0-based, unlike those in the file.
    pub arcs: Vec<(u32, u32, f64)>,
}

/// Reads a DIMACS `.gr` file.
pub fn read_graph(path: impl AsRef<Path>) -> Result<GraphFile> {
    parse_file(path.as_ref(), |scanner| {
        expect_problem_line(scanner, &["p", "sp"], "`p sp NODES ARCS`")?;
        let node_count = read_bounded_integer(scanner, "a node count", [1, MAX_COUNT])?;
        let count = read_bounded_integer(scanner, "an arc count", [0, MAX_COUNT])?;
        if node_count > 2 * count + MAX_ISOLATED_NODES {
            return Err(Error::limit_exceeded(format!(
                "{node_count} nodes and {count} arcs leave more isolated nodes than the limit of {MAX_ISOLATED_NODES}"
            )));
        }
        let mut arcs = Vec::with_capacity(count.min(scanner.remaining_bytes().len() / MIN_RECORD_BYTES));
        read_records(scanner, ("a", "`a FROM TO WEIGHT`"), (count, "arcs"), |scanner| {
            let (from, to) = (
                read_bounded_integer(scanner, "a node", [1, node_count])?,
                read_bounded_integer(scanner, "a node", [1, node_count])?,
            );
            let checkpoint = *scanner;
            let weight = scanner.read_float().filter(|weight| (0.0..=MAX_WEIGHT).contains(weight));
            let weight =
                weight.ok_or_else(|| checkpoint.unexpected_token_error(&format!("a weight in [0, {MAX_WEIGHT}]")))?;
            arcs.push((from as u32 - 1, to as u32 - 1, weight));
            Ok(())
        })?;
        Ok(GraphFile { node_count, arcs })
    })
}

/// Reads a DIMACS `.co` file, which must have `node_count` nodes, and returns the x and y of each.
pub fn read_coordinates(path: impl AsRef<Path>, node_count: usize) -> Result<Vec<[f64; 2]>> {
    parse_file(path.as_ref(), |scanner| {
        expect_problem_line(scanner, &["p", "aux", "sp", "co"], "`p aux sp co NODES`")?;
        let count = read_bounded_integer(scanner, "a node count", [1, MAX_COUNT])?;
        if count != node_count {
            return Err(Error::invalid_data(format!(
                "the file has coordinates for {count} nodes, but the graph has {node_count}"
            )));
        }
        let mut coordinates = vec![None; node_count];
        read_records(scanner, ("v", "`v NODE X Y`"), (node_count, "nodes"), |scanner| {
            let node = read_bounded_integer(scanner, "a node", [1, node_count])?;
            let mut read_coordinate = || {
                let checkpoint = *scanner;
                scanner.read_float().filter(|value| value.abs() <= MAX_COORDINATE).ok_or_else(|| {
                    checkpoint.unexpected_token_error(&format!("a coordinate within ±{MAX_COORDINATE:e}"))
                })
            };
            match coordinates[node - 1].replace([read_coordinate()?, read_coordinate()?]) {
                Some(_) => Err(Error::invalid_data(format!("node {node} has duplicate coordinates"))),
                None => Ok(()),
            }
        })?;
        Ok(coordinates.into_iter().flatten().collect())
    })
}

/// Whether the first record is the problem line of a `.p2p` file.
pub(super) fn has_p2p_problem_line(mut scanner: Scanner) -> bool {
    expect_problem_line(&mut scanner, &P2P_KEYWORDS, P2P_SYNTAX).is_ok()
}

/// Parses a `.p2p` file. `resolve` receives each one-based node id as an [`Endpoint::Name`].
pub(super) fn parse_p2p_queries<P>(
    scanner: &mut Scanner,
    resolve: impl Fn(&Endpoint) -> Result<P>,
) -> Result<Vec<Query<P>>> {
    expect_problem_line(scanner, &P2P_KEYWORDS, P2P_SYNTAX)?;
    let count = read_bounded_integer(scanner, "a query count", [1, MAX_COUNT])?;
    let mut queries = Vec::new();
    read_records(scanner, ("q", "`q FROM TO`"), (count, "queries"), |scanner| {
        let mut read_endpoint =
            || resolve(&Endpoint::Name(read_bounded_integer(scanner, "a node", [1, MAX_COUNT])?.to_string()));
        let endpoints = [read_endpoint()?, read_endpoint()?];
        queries.push(Query { line: scanner.line(), endpoints });
        Ok(())
    })?;
    Ok(queries)
}

/// Advances to the next line that is neither blank nor a comment. Returns whether there is one.
#[inline]
fn seek_record(scanner: &mut Scanner) -> bool {
    while scanner.seek_token() {
        if !matches!(scanner.remaining_bytes()[0], b'c' | b'C' | b'#') {
            return true;
        }
        scanner.read_rest_of_line();
    }
    false
}

#[inline]
fn expect_keyword(scanner: &mut Scanner, keyword: &str, syntax: &str) -> Result<()> {
    let checkpoint = *scanner;
    scanner
        .read_token()
        .filter(|token| token.eq_ignore_ascii_case(keyword))
        .map(drop)
        .ok_or_else(|| checkpoint.unexpected_token_error(syntax))
}

fn expect_problem_line(scanner: &mut Scanner, keywords: &[&str], syntax: &str) -> Result<()> {
    seek_record(scanner);
    keywords.iter().try_for_each(|keyword| expect_keyword(scanner, keyword, syntax))
}

/// Reads the remainder of the file, which must be exactly `count` records that start with `keyword`. `syntax` and
/// `plural_name` describe a record in error messages.
fn read_records(
    scanner: &mut Scanner,
    (keyword, syntax): (&str, &str),
    (count, plural_name): (usize, &str),
    mut read_fields: impl FnMut(&mut Scanner) -> Result<()>,
) -> Result<()> {
    expect_line_end(scanner)?;
    for read_count in 0..count {
        if !seek_record(scanner) {
            return Err(Error::invalid_data(format!(
                "the file ends after {read_count} of the {count} {plural_name} that its header declares"
            )));
        }
        expect_keyword(scanner, keyword, syntax)?;
        read_fields(scanner)?;
        expect_line_end(scanner)?;
    }
    if seek_record(scanner) {
        return Err(Error::invalid_data(format!(
            "there are more {plural_name} than the {count} that the header declares"
        )));
    }
    Ok(())
}
