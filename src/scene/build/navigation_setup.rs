//! Creation of a scene's pathfinding data: graph, grid, default agent size, cost regions and off-mesh links.

use super::map_items;
use crate::math::DAabb;
use crate::pathfinding::Walker;
use crate::scene::NavigationData;
use crate::scene::desc::{DescError, GraphDesc, SceneDesc, TilesDesc};
use crate::scene::navigation::Region;
use crate::world::Entities;

/// Builds the pathfinding data, without the level and the doors. `link_lines` has the line number of each link, or is
/// empty if there is no scene file.
pub(super) fn build_navigation(
    desc: &SceneDesc,
    link_lines: &[usize],
    entities: &Entities,
) -> Result<NavigationData, DescError> {
    let graph = &entities.graph;
    let mut regions = map_items("region", &desc.regions, |_, region| {
        let slot = region.object.as_ref().map(|object| entities.resolve_object(object, "object")).transpose()?;
        region.build_region(
            slot.map(|slot| (graph.compute_footprint(slot), graph.compute_upright_bounds(slot))),
            graph.basis,
        )
    })?;
    let water_bounds = desc.waters.iter().map(|water| graph.basis.to_upright(water.build_water().0.bounds));
    regions.extend(
        water_bounds.map(|bounds| Region::from_water(DAabb { min: bounds.min.into(), max: bounds.max.into() })),
    );
    let links = desc
        .links
        .iter()
        .enumerate()
        .map(|(index, link)| (link.build_link(graph.basis), link_lines.get(index).copied()));
    let walker = desc.walking.clone().unwrap_or_default().build_walker(Walker::default());
    Ok(NavigationData {
        graph: desc.graph.as_ref().map(GraphDesc::build_graph).transpose().map_err(|error| error.in_field("graph"))?,
        tiles: desc.tiles.as_ref().map(TilesDesc::build_grid).transpose().map_err(|error| error.in_field("tiles"))?,
        walker: walker.map_err(|error| error.in_field("walking"))?,
        has_explicit_radius: desc.walking.as_ref().is_some_and(|walking| walking.radius.is_some()),
        regions,
        links: links.collect(),
        ..NavigationData::default()
    })
}
