//! Explains a table header that conflicts with an earlier definition, which the TOML parser reports without a location
//! for that definition.

use toml::de::{DeTable, DeValue};

/// Returns a message and a suggested fix if the line at byte `offset` of `text` is a table header whose key is already
/// defined.
pub(super) fn explain_redefinition(text: &str, offset: usize) -> Option<(String, String)> {
    let (preceding_text, remainder) = text.split_at(text[..offset].rfind('\n')? + 1);
    let header = remainder.lines().next().map(str::trim).filter(|line| line.starts_with('['))?;
    let (header_root, document_root) = (DeTable::parse(header).ok()?, DeTable::parse(preceding_text).ok()?);
    let (mut header_table, mut table) = (header_root.get_ref(), document_root.get_ref());
    loop {
        let (header_key, header_value) = header_table.iter().next()?;
        let (key, value) = table.iter().find(|(key, _)| key.get_ref() == header_key.get_ref())?;
        let (name, line) = (key.get_ref(), text[..key.span().start].matches('\n').count() + 1);
        let is_inline = text[key.span().end..].trim_start().starts_with('=');
        let child_header = header_value.get_ref().as_table().filter(|child| !child.is_empty() && !is_inline);
        (header_table, table) = match (child_header, value.get_ref()) {
            (Some(child_header), DeValue::Table(child)) => (child_header, child),
            (Some(child_header), DeValue::Array(tables)) => (child_header, tables.last()?.get_ref().as_table()?),
            (_, DeValue::Array(_)) if is_inline => {
                return Some((
                    format!("a table header cannot extend the inline list `{name} = [...]` on line {line}"),
                    "move this table into that list as `{ key = value, ... }`, or give every entry a header".into(),
                ));
            }
            _ => {
                let message = format!("duplicate key: `{name}` is already defined on line {line}");
                return Some((message, format!("move this table's keys to the definition on line {line}")));
            }
        };
    }
}
