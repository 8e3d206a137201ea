//! The navmesh of a scene or a bare model.

use crate::Error;
use crate::formats::maps::Endpoint;
use crate::math::{DMat3, DVec3, dvec3};
use crate::output::{RenderedMap, RouteImage};
use crate::pathfinding::{Algorithm, Ground, Prepare, Search, TracedRoute, Walker};
use crate::render::FrameSizeError;
use crate::scene::Scene;
use crate::world::World;

use super::args::PathArgs;
use super::map::{NAVMESH_THRESHOLDS, NavigationMap, PreprocessThresholds, ReportPoint, RouteResult};
use crate::cli::report::{format_quantity, format_suggestion};
use crate::cli::status;

/// Map coordinates have +Y up, regardless of the up axis of the file.
pub struct LevelMap<'a> {
    scene: &'a Scene,
    navmesh: Ground,
    walker: Walker,
    /// A rotation by 90 degrees, or the identity.
    file_from_map: DMat3,
    /// The Y of the lowest navmesh vertex.
    min_height: f64,
}

impl<'a> LevelMap<'a> {
    pub fn new(scene: &'a Scene, args: &PathArgs) -> status::Result<Self> {
        let costs: Vec<_> = args.cost.iter().map(|(region, factor)| (region.as_str(), *factor)).collect();
        let walker = args.override_agent_settings(scene.navigation().walker)?;
        let navmesh = scene.navigation().bake_navmesh(&walker, &costs);
        let navmesh = navmesh.map_err(|invalid| Error::from(invalid).in_file(&args.input.path))?;
        let file_from_map = if scene.is_bare_model() {
            World::new(scene).file_from_world().matrix3
        } else {
            scene.upright_basis().world_from_upright()
        };
        let vertices = navmesh.polygons().flat_map(|(vertices, _)| vertices);
        let min_height = vertices.fold(f64::MAX, |min_height, vertex| min_height.min(vertex.y));
        Ok(Self { scene, navmesh, walker, file_from_map, min_height })
    }

    /// Returns the lowest walkable point at two horizontal file coordinates. If there is none, returns the point at
    /// the height of the nearest walkable surface.
    fn find_lowest_floor(&self, [first, second]: [f64; 2]) -> DVec3 {
        let file_point = match self.file_from_map.y_axis.abs().max_position() {
            0 => dvec3(0.0, first, second),
            1 => dvec3(first, 0.0, second),
            _ => dvec3(first, second, 0.0),
        };
        let point = (self.file_from_map.transpose() * file_point).with_y(self.min_height);
        let fallback = || point.with_y(self.navmesh.find_nearest_point(point).unwrap_or(point).y);
        self.navmesh.surface_points_at(point.x, point.z).first().copied().unwrap_or_else(fallback)
    }
}

impl NavigationMap for LevelMap<'_> {
    type Point = DVec3;

    const PREPROCESS_THRESHOLDS: PreprocessThresholds = NAVMESH_THRESHOLDS;

    fn describe(&self) -> String {
        format!("a level with {}", format_quantity(self.navmesh.nodes().len() as u64, "node"))
    }

    fn resolve_location(&self, location: &Endpoint) -> crate::Result<DVec3> {
        match *location {
            Endpoint::Point2(coordinates) => Ok(self.find_lowest_floor(coordinates)),
            Endpoint::Point3(point) => Ok(self.file_from_map.transpose() * DVec3::from(point)),
            // The object itself is usually an obstacle, so the endpoint is the nearest walkable point.
            Endpoint::Name(ref name) => match self
                .scene
                .navigation()
                .find_foot_position(name)
                .map(|position| self.scene.upright_basis().to_upright(position))
            {
                Some(position) => Ok(self.navmesh.find_nearest_point(position).unwrap_or(position)),
                None => Err(Error::invalid_argument(format!(
                    "expected x,y or x,y,z or an object's name, got {location}{}",
                    format_suggestion(name, self.scene.navigation().object_names())
                ))),
            },
        }
    }

    fn preprocess(&mut self, level: Prepare) {
        self.navmesh.prepare(level);
    }

    fn find_route(&self, [start, goal]: [DVec3; 2], search: &mut Search) -> RouteResult<DVec3> {
        self.navmesh.route(start, goal, search)
    }

    fn describe_blocker(&self, endpoints: [DVec3; 2]) -> Option<String> {
        self.scene.navigation().find_blocker(&self.navmesh, &self.walker, endpoints).map(|blocker| blocker.to_string())
    }

    fn trace_search(&self, [start, goal]: [DVec3; 2], algorithm: Algorithm) -> TracedRoute<DVec3> {
        self.navmesh.trace_search(start, goal, algorithm)
    }

    fn to_report_point(&self, point: DVec3) -> ReportPoint {
        // Adding 0 turns -0 into +0.
        ReportPoint::Position((self.file_from_map * point + 0.0).to_array().into())
    }

    fn to_position(&self, point: DVec3) -> DVec3 {
        point
    }

    fn render(&self, image: &RouteImage) -> Result<RenderedMap, FrameSizeError> {
        image.render_navmesh(self.scene, &self.navmesh)
    }
}
