//! Builds the pathfinding graph.

use std::collections::HashMap;

use crate::pathfinding::{Edge, GraphMap};
use crate::scene::NamedGraph;
use crate::scene::desc::{DescError, GraphDesc, NodeDesc};

impl GraphDesc {
    pub(crate) fn build_graph(&self) -> Result<NamedGraph, DescError> {
        let mut index_by_name = HashMap::new();
        let names = super::map_items("nodes", &self.nodes, |index, NodeDesc { name, .. }| {
            match index_by_name.insert(name, index as u32) {
                Some(_) => Err(DescError::new("", format!("an earlier node is already named `{name}`"))),
                None => Ok(name.clone()),
            }
        })?;
        let positions: Vec<_> = self.nodes.iter().filter_map(|node| node.position).collect();
        let find_node = |name: &String, key| {
            index_by_name.get(name).copied().ok_or_else(|| {
                DescError::new(key, format!("no node is named `{name}`"))
                    .with_suggestion(name, names.iter().map(String::as_str))
            })
        };
        let mut edges = Vec::new();
        super::map_items("edges", &self.edges, |_, edge| {
            let (from, to) = (find_node(&edge.from, "from")?, find_node(&edge.to, "to")?);
            let cost = edge.cost.unwrap_or_else(|| positions[from as usize].distance(positions[to as usize]));
            edges.push(Edge { from, to, cost });
            edges.extend((edge.one_way != Some(true)).then_some(Edge { from: to, to: from, cost }));
            Ok(())
        })?;
        let map = if positions.is_empty() {
            GraphMap::new(names.len(), &edges)
        } else {
            GraphMap::with_positions(positions, &edges)
        };
        Ok(NamedGraph { names, map: map.map_err(DescError::from_invalid)? })
    }
}
