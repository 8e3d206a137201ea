//! The description of a route image.

use crate::math::{DVec3, SimdLevel};

/// A route query and its result, in map coordinates, which are Y-up. The x and y of a 2D map are X and Z.
#[derive(Clone, Debug, PartialEq)]
pub struct RouteQuery {
    /// The start and the goal.
    pub endpoints: [DVec3; 2],
    /// The route, which is empty if none was found.
    pub waypoints: Vec<DVec3>,
}

/// What a map is drawn for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapStyle {
    /// For [`RouteImage::draw_routes`]: costs are in color, and space is left for a legend.
    Routes,
    /// For a [`SearchImage`](super::SearchImage): the map is in neutral colors, over which a search stands out.
    Search,
}

/// The routes to draw on a map, and the image settings. There is one `render_*` method for each kind of map, whose
/// result [`RouteImage::draw_routes`] completes.
#[derive(Clone, Copy, Debug)]
pub struct RouteImage<'a> {
    /// The queries to draw. If it is empty, only the map is drawn.
    pub queries: &'a [RouteQuery],
    /// Short text for the legend, such as the cost of the route.
    pub caption: &'a str,
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The instruction set to render with.
    pub simd: SimdLevel,
    /// The appearance of the map.
    pub style: MapStyle,
}

impl RouteImage<'_> {
    /// The maximum node count of a graph that is drawn with node labels and arrowheads.
    pub const MAX_LABELED_NODES: usize = 100;
}
