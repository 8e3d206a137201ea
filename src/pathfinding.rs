//! Shortest paths on graphs, tile grids and navmeshes, and crowds that follow them.
//!
//! A map is immutable during queries and can be shared among threads. Each thread owns a [`Search`], which holds the
//! scratch buffers.
//!
//! ```
//! use alberti::pathfinding::{Search, TileMap, Tiles};
//!
//! let map = TileMap::new(&Tiles::from_rows(&["...", ".@.", "..."])?);
//! let route = map.route([0, 1], [2, 1], &mut Search::default())?;
//! assert_eq!((route.cost, route.points.len()), (4.0, 4));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use alberti_nav::*;
