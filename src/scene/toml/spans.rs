//! Conversion between field paths and byte ranges of a scene file.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::scene::desc::PathSegment;

fn parse_root(text: &str) -> Option<Spanned<DeValue<'_>>> {
    DeTable::parse(text).ok().map(|root| Spanned::new(0..0, DeValue::Table(root.into_inner())))
}

/// Returns the span of the value at `path`. If that is absent, it is the span of its nearest enclosing value.
pub(super) fn find_span(text: &str, path: &[PathSegment]) -> Range<usize> {
    let Some(root) = parse_root(text) else { return 0..0 };
    let mut value = &root;
    for segment in path {
        // The path of an only camera has no index.
        if let (PathSegment::Key(_), DeValue::Array(items)) = (segment, value.get_ref())
            && let [item] = &items[..]
            && item.get_ref().as_table().is_some()
        {
            value = item;
        }
        let child = match segment {
            // A controller implies a body.
            PathSegment::Key(key) if key == "body" => value.get_ref().get("body").or(value.get_ref().get("controller")),
            PathSegment::Key(key) => value.get_ref().get(key.as_str()),
            PathSegment::Index(index) => value.get_ref().get(*index),
        };
        let Some(child) = child else { break };
        value = child;
    }
    value.span()
}

/// Returns the path of the innermost key or value that contains the byte at `offset`. It is empty if there is none, or
/// if `text` has a syntax error.
pub(super) fn find_path(text: &str, offset: usize) -> Vec<PathSegment> {
    let mut path = parse_root(text).and_then(|root| find_reversed_path(&root, offset)).unwrap_or_default();
    path.reverse();
    path
}

/// The span of a table with a header is only that header, so every table is searched. The parser limits the depth.
fn find_reversed_path(value: &Spanned<DeValue>, offset: usize) -> Option<Vec<PathSegment>> {
    let child = match value.get_ref() {
        DeValue::Table(table) => table.iter().find_map(|(key, child)| {
            let path = find_reversed_path(child, offset).or(key.span().contains(&offset).then(Vec::new))?;
            Some((path, PathSegment::Key(key.get_ref().to_string())))
        }),
        DeValue::Array(items) => (items.iter().enumerate())
            .find_map(|(index, item)| Some((find_reversed_path(item, offset)?, PathSegment::Index(index)))),
        _ => None,
    };
    let Some((mut path, segment)) = child else { return value.span().contains(&offset).then(Vec::new) };
    path.push(segment);
    Some(path)
}

/// Returns the line number of each `[[link]]`. Links are validated only when a navmesh is built, after loading.
pub(crate) fn find_link_lines(text: &str) -> Vec<usize> {
    let root = parse_root(text);
    let links = root.as_ref().and_then(|root| root.get_ref().get("link")?.get_ref().as_array());
    let (mut scanned_offset, mut line) = (0, 1);
    let lines = links.into_iter().flat_map(|links| links.iter()).map(|link| {
        let start = link.span().start.max(scanned_offset);
        (line, scanned_offset) = (line + text[scanned_offset..start].matches('\n').count(), start);
        line
    });
    lines.collect()
}
