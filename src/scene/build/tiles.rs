//! Builds the pathfinding grid.

use crate::pathfinding::Tiles;
use crate::scene::desc::{DescError, TilesDesc};

impl TilesDesc {
    pub(crate) fn build_grid(&self) -> Result<Tiles, DescError> {
        let mut tiles = Tiles::from_rows(&self.rows).map_err(|invalid| DescError::from_invalid_at("rows", invalid))?;
        for (tile, &cost) in &self.costs {
            let result = tiles.set_cost(tile.as_bytes()[0], cost as f32);
            result.map_err(|invalid| DescError::from_invalid_at("", invalid).in_entry("costs", tile))?;
        }
        Ok(tiles)
    }
}
