//! A drawn map, over which routes or a search are drawn.

use super::palette::CostPalette;
use crate::math::{DVec3, Vec2};
use crate::output::debug_draw::batched::ScreenProjection;
use crate::render::Frame;

/// The image of a map without routes, from one of the `render_*` methods of [`RouteImage`](super::RouteImage).
pub struct RenderedMap {
    pub(super) frame: Frame,
    pub(super) projection: Box<dyn ScreenProjection>,
    pub(super) palette: CostPalette,
    pub(super) node_layout: NodeLayout,
    /// On tiles under a search: a translucent layer with grid lines and hatching.
    pub(super) tile_markings: Option<Frame>,
    /// On a graph under a search: the name of each node and its center in pixels, to draw over the search tree.
    pub(super) node_labels: Vec<(String, Vec2)>,
}

/// Where the nodes of a search on a map are.
#[derive(Clone, Copy)]
pub(super) enum NodeLayout {
    /// Each tile is a node.
    Tiles { tile_pixels: f32 },
    /// Nodes are points, joined by edges.
    Points { node_count: usize },
}

impl ScreenProjection for Box<dyn ScreenProjection> {
    fn project(&self, point: DVec3) -> Vec2 {
        (**self).project(point)
    }

    fn is_occluded(&self, point: DVec3) -> bool {
        (**self).is_occluded(point)
    }
}
