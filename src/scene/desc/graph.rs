//! The `[graph]` and `[tiles]` tables.

use std::collections::BTreeMap;

use super::DescError;
use super::table::define_desc;
use crate::math::DVec3;

/// The maximum magnitude of a node coordinate in meters. It keeps default edge costs below the maximum.
const MAX_COORDINATE: f64 = 1e9;

define_desc! {
    /// A pathfinding graph.
    #[validate = check_relations]
    pub struct GraphDesc {
        /// The nodes. Each is a name, or a table with a name and a position.
        #[required = true]
        pub nodes: Vec<NodeDesc> as NameOrTable,
        /// The edges between nodes.
        pub edges: Vec<EdgeDesc>,
    }
}

define_desc! {
    /// A node of a pathfinding graph.
    #[validate = check_relations]
    pub struct NodeDesc {
        /// Unique node name.
        #[required = true]
        pub name: String,
        /// Position in meters. Either all nodes or no nodes have one.
        pub position: Option<DVec3> as Point,
    }
}

define_desc! {
    /// An edge of a pathfinding graph.
    #[validate = check_relations]
    pub struct EdgeDesc {
        /// Name of the source node.
        #[required = true]
        pub from: String,
        /// Name of the target node.
        #[required = true]
        pub to: String,
        /// Traversal cost in [0, 4000000000]. Default: the distance, if the nodes have positions.
        pub cost: Option<f64> as Number,
        /// Whether the edge is directed, from `from` to `to`.
        pub one_way: Option<bool>,
    }
}

define_desc! {
    /// A pathfinding grid.
    #[validate = check_relations]
    pub struct TilesDesc {
        /// Rows of ASCII characters from top to bottom, all of the same length.
        #[required = true]
        pub rows: Vec<String>,
        /// Cost per character, in [0.1, 1000] or `blocked`. Default: 1 for `.GS` and space; all others are blocked.
        pub costs: BTreeMap<String, f64> as Cost,
    }
}

impl GraphDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        let has_positions = self.nodes.first().is_some_and(|node| node.position.is_some());
        if let Some(index) = self.nodes.iter().position(|node| node.position.is_some() != has_positions) {
            return Err(DescError::new("", "`position` must be set on all nodes or on none").in_item("nodes", index));
        }
        match self.edges.iter().position(|edge| edge.cost.is_none() && !has_positions) {
            Some(index) => {
                Err(DescError::new("", "an edge requires a `cost` unless the nodes have positions")
                    .in_item("edges", index))
            }
            None => Ok(()),
        }
    }
}

impl NodeDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        let Some(position) = self.position.filter(|position| position.abs().max_element() > MAX_COORDINATE) else {
            return Ok(());
        };
        let message = format!("`position` must be within ±{MAX_COORDINATE} m on each axis, got {position}");
        Err(DescError::new("position", message))
    }
}

impl EdgeDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        let max_cost = crate::pathfinding::GraphMap::MAX_COST;
        let Some(cost) = self.cost.filter(|cost| !(0.0..=max_cost).contains(cost)) else { return Ok(()) };
        Err(DescError::new("cost", format!("`cost` must be in [0, {max_cost}], got {cost}")))
    }
}

impl TilesDesc {
    fn check_relations(&self) -> Result<(), DescError> {
        for (index, row) in self.rows.iter().enumerate() {
            let (width, expected_width) = (row.len(), self.rows[0].len());
            let message = match row.chars().find(|tile| !tile.is_ascii() || tile.is_ascii_control()) {
                Some(character) => format!("a tile must be a printable ASCII character, got {character:?}"),
                None if width == expected_width => continue,
                None => format!("this row has {width} tiles, but the first row has {expected_width}"),
            };
            return Err(DescError::new("", message).in_item("rows", index));
        }
        let Some(tile) = self.costs.keys().find(|tile| tile.len() != 1) else { return Ok(()) };
        let message = format!("a `costs` key must be one ASCII character, got {tile:?}");
        Err(DescError::new("", message).in_entry("costs", tile))
    }
}
