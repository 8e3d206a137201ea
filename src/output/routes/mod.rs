//! Images of a navigation map, its search graph, and routes and searches on it.

mod canvas;
mod level;
mod palette;
mod project_to_surface;
mod rendered_map;
mod route_image;
mod search;
mod top_down;

pub use rendered_map::RenderedMap;
pub use route_image::{MapStyle, RouteImage, RouteQuery};
pub use search::{SearchImage, TracedQuery};
