//! Route images of navmeshes and waypoint graphs, in an orthographic three-quarter view of their scene.

use std::sync::Arc;

use rayon::prelude::*;

use super::canvas::RouteCanvas;
use super::palette::CostPalette;
use super::project_to_surface::{SurfaceProjector, triangulate_fan};
use super::rendered_map::RenderedMap;
use super::route_image::RouteImage;

use crate::math::{Aabb, Affine3, Color, DAabb, DVec3, Vec2, Vec3, Vec4, vec3};
use crate::model::{AlphaMode, Light, LightKind, Material, Mesh, MeshData};
use crate::output::debug_draw::NavigationGraph;
use crate::output::debug_draw::batched::ScreenProjection;
use crate::output::debug_draw::overlay_mesh::BACKGROUND_COLOR;
use crate::pathfinding::Ground;
use crate::render::{Antialias, Camera, Frame, FrameSizeError, Instance, Lens, Settings, Shading, View};
use crate::scene::{Scene, UprightBasis};

/// The direction toward the camera: elevation 52°, azimuth 27° from +Z.
const TO_CAMERA: Vec3 = vec3(0.28, 0.79, 0.55);
/// The maximum number of height samples across a level, for projecting its navmesh onto the surface.
const MAX_SAMPLES_PER_AXIS: f64 = 300.0;
/// The color for a cost of 1. That of tile maps is too light to be visible when it is blended over a level.
const NAVMESH_UNIT_COST_COLOR: Color = Color::rgb(0x48, 0xc8, 0xb0);
const NAVMESH_OPACITY: f32 = 0.55;
/// The base depth bias, as a multiple of the world-space size of a pixel.
const DEPTH_BIAS_PIXELS: f32 = 4.0;
/// The position for a point behind the near plane, far outside the image.
const OFFSCREEN_PIXEL: Vec2 = Vec2::splat(-1e4);

/// A camera that frames a level, and the depth buffer that it renders.
struct LevelView {
    camera: Camera,
    /// The rotation from map coordinates, which are upright, to world space.
    basis: UprightBasis,
    /// The translation that follows it.
    world_from_map: DVec3,
    /// The rendered scene, with its depth AOV.
    frame: Frame,
    /// The distance in meters by which a point may be behind the depth buffer without being occluded.
    depth_bias: f32,
}

impl LevelView {
    /// Frames the level geometry of `scene` and `extra_points`, which are in map coordinates. Decorative objects are
    /// ignored, because they may extend far beyond the level.
    fn new(
        scene: &Scene,
        extra_points: impl Iterator<Item = DVec3>,
        canvas: &RouteCanvas,
    ) -> Result<Self, FrameSizeError> {
        let (basis, world_from_map) = (scene.upright_basis(), scene.contents.world_from_file.translation);
        let rotation = basis.orient_rotation(Camera::look_rotation(-TO_CAMERA));
        let level = scene.navigation().build_level(&scene.navigation().walker);
        let vertices = level.triangles.iter().chain(level.solids.iter().flatten()).flatten().copied();
        let points = vertices.chain(extra_points).map(|point| (basis.to_world(point) + world_from_map).as_vec3());
        let bounds = Aabb::from_points(points.map(|point| rotation.inverse() * point));
        let ((viewport_center, viewport_size), size) = (canvas.viewport(), canvas.size());
        // The lower limits keep the scale finite for a degenerate level.
        let diagonal = bounds.size().length().max(1e-3);
        let pixels_per_meter =
            (viewport_size / bounds.size().truncate().max(Vec2::splat(1e-3 * diagonal))).min_element();
        let distance = diagonal + size.y / pixels_per_meter;
        let camera = Camera {
            position: rotation
                * (bounds.center() + vec3(0.0, (viewport_center.y - 0.5 * size.y) / pixels_per_meter, distance)),
            rotation,
            lens: Lens::Orthographic { height: size.y / pixels_per_meter },
            near: 0.01 * distance,
            far: 2.0 * distance,
            ..Camera::default()
        };
        let frame = Frame::with_aovs(size.x as u32, size.y as u32)?;
        Ok(Self { camera, basis, world_from_map, frame, depth_bias: DEPTH_BIAS_PIXELS / pixels_per_meter })
    }

    fn to_world(&self, point: DVec3) -> Vec3 {
        (self.basis.to_world(point) + self.world_from_map).as_vec3()
    }

    /// Renders the desaturated scene and `navmesh_instance` to `canvas`, and keeps the depth for occlusion tests.
    fn render_scene(
        &mut self,
        scene: &Scene,
        navmesh_instance: Option<Instance>,
        canvas: &mut RouteCanvas,
    ) -> Result<(), FrameSizeError> {
        let instances: Vec<_> =
            scene.contents.flattened.instances.iter().map(desaturate_instance).chain(navmesh_instance).collect();
        let kind = LightKind::Directional { direction: self.basis.to_world(vec3(0.45, -0.85, -0.3)) };
        let lights = [Light {
            kind,
            color: Vec3::ONE,
            intensity: 2.3,
            attenuation: Light::INVERSE_SQUARE,
            casts_shadows: false,
        }];
        let settings = Settings {
            shading: Shading::Flat,
            background: BACKGROUND_COLOR,
            ambient: 0.3,
            antialias: Antialias::Msaa4x,
            ..Settings::default()
        };
        let view = View { camera: self.camera, instances: &instances, lights: &lights, settings: &settings };
        canvas.renderer.reserve_buffers(&view, &self.frame)?;
        canvas.renderer.render(&view, &mut self.frame);
        canvas.frame.pixels_mut().copy_from_slice(self.frame.pixels());
        self.darken_depth_edges(canvas.frame.pixels_mut());
        Ok(())
    }

    /// Darkens the pixels where the second difference of depth is large, horizontally or vertically. Floors at
    /// different heights have the same shading, and would otherwise be indistinguishable.
    fn darken_depth_edges(&self, pixels: &mut [[u8; 4]]) {
        let (width, depths) = (self.frame.size()[0] as usize, self.frame.depths());
        let depth = |index: usize| depths[index].min(self.camera.far);
        for index in width..pixels.len().saturating_sub(width) {
            let second_difference = |stride: usize| depth(index - stride) + depth(index + stride) - 2.0 * depth(index);
            if [1, width].into_iter().any(|stride| second_difference(stride) > 2.0 * self.depth_bias) {
                pixels[index][..3].iter_mut().for_each(|channel| *channel -= *channel / 3);
            }
        }
    }

    /// Builds a translucent mesh of `polygons`, each given with its cost. It is offset toward the camera by the depth
    /// bias, so that the floor does not intersect it.
    fn create_navmesh_instance(
        &self,
        projector: &SurfaceProjector,
        polygons: &[(Vec<DVec3>, f32)],
        palette: &CostPalette,
    ) -> Option<Instance> {
        let tessellate = |(vertices, cost): &(Vec<DVec3>, f32)| {
            let mut triangles = Vec::new();
            // An impassable polygon has no walkable surface of its own, and would be projected onto another floor.
            if cost.is_finite() {
                projector.project_polygon(vertices, &mut triangles)
            } else {
                triangles.extend(triangulate_fan(vertices))
            }
            (triangles, palette.get_color(*cost).to_linear().with_w(NAVMESH_OPACITY))
        };
        let mut mesh = MeshData::default();
        for (triangles, color) in polygons.par_iter().map(tessellate).collect::<Vec<_>>() {
            mesh.positions.extend(triangles.as_flattened().iter().map(|&vertex| self.to_world(vertex)));
            mesh.colors.resize(mesh.positions.len(), color);
        }
        mesh.indices = (0..mesh.positions.len() as u32).collect();
        let material = Material { alpha_mode: AlphaMode::Blend, two_sided: true, unlit: true, ..Material::default() };
        let offset = Affine3::from_translation(self.basis.to_world(TO_CAMERA.normalize()) * self.depth_bias);
        Some(Instance::new(Mesh::new(&mesh).ok()?.into(), material.into(), offset))
    }

    /// Returns the segments of `polyline` that have no occluded endpoint.
    fn collect_visible_segments(&self, polyline: Vec<DVec3>) -> Vec<[DVec3; 2]> {
        let visible: Vec<_> = polyline.into_iter().map(|point| (!self.is_occluded(point)).then_some(point)).collect();
        visible.array_windows().filter_map(|&[start, end]| Some([start?, end?])).collect()
    }
}

impl ScreenProjection for LevelView {
    fn project(&self, point: DVec3) -> Vec2 {
        self.camera.project(self.to_world(point), self.frame.size()).unwrap_or(OFFSCREEN_PIXEL)
    }

    fn is_occluded(&self, point: DVec3) -> bool {
        let ([width, height], pixel) = (self.frame.size(), self.project(point).as_uvec2());
        let depth = self.frame.depths()[(pixel.y.min(height - 1) * width + pixel.x.min(width - 1)) as usize];
        (self.camera.position - self.to_world(point)).dot(self.basis.to_world(TO_CAMERA.normalize()))
            > depth + self.depth_bias
    }
}

/// Returns `instance` with a nearly gray, single-sided material. Back-face culling then exposes interiors through
/// ceilings and walls that face inward.
fn desaturate_instance(instance: &Instance) -> Instance {
    let Material { base_color, alpha_mode, .. } = *instance.material;
    let base_color = base_color.lerp(Vec4::splat(0.6).with_w(base_color.w), 0.7);
    Instance { material: Arc::new(Material { base_color, alpha_mode, ..Material::default() }), ..instance.clone() }
}

impl RouteImage<'_> {
    /// Renders a scene or a bare model, with the `navmesh` that was built from it.
    pub fn render_navmesh(&self, scene: &Scene, navmesh: &Ground) -> Result<RenderedMap, FrameSizeError> {
        let (mut canvas, polygons) = (RouteCanvas::new(self)?, navmesh.polygons().collect::<Vec<_>>());
        let vertices = || polygons.iter().flat_map(|(vertices, _)| vertices.iter().copied());
        let cell_size = navmesh.surface().cell_size();
        let sample_spacing =
            (DAabb::from_points(vertices()).size().max_element() / MAX_SAMPLES_PER_AXIS).max(2.0 * cell_size);
        let mut view = LevelView::new(scene, vertices(), &canvas)?;
        // Sampling and voxelization both move the projected navmesh off the true surface.
        view.depth_bias += (0.5 * sample_spacing + 2.0 * cell_size) as f32;

        let palette = CostPalette::new(polygons.iter().map(|&(_, cost)| cost), NAVMESH_UNIT_COST_COLOR, self.style);
        let navmesh_instance =
            view.create_navmesh_instance(&SurfaceProjector { navmesh, sample_spacing }, &polygons, &palette);
        view.render_scene(scene, navmesh_instance, &mut canvas)?;

        let mut graph = NavigationGraph::default();
        graph.add_navmesh(navmesh, UprightBasis::default());
        let edge_projector = SurfaceProjector { navmesh, sample_spacing: 3.0 * sample_spacing };
        let segments: Vec<_> = (graph.collect_edges_if_complete().into_par_iter())
            .map(|edge| view.collect_visible_segments(edge_projector.project_segment(edge)))
            .collect();
        let visible_nodes = graph.nodes().iter().filter(|&&node| !view.is_occluded(node));
        let node_pixels: Vec<_> = visible_nodes.map(|&node| view.project(node)).collect();
        canvas.draw_search_graph(&view, segments.into_iter().flatten(), &node_pixels);
        Ok(canvas.into_map(view, palette, graph.nodes().len()))
    }

    /// Like [`RouteImage::render_graph`], but draws the graph over the objects of `scene`.
    pub fn render_waypoint_graph(
        &self,
        scene: &Scene,
        nodes: &[DVec3],
        edges: &[[u32; 2]],
        node_name: impl Fn(u32) -> String,
    ) -> Result<RenderedMap, FrameSizeError> {
        let mut canvas = RouteCanvas::new(self)?;
        let points = nodes.iter().copied().chain(self.queries.iter().flat_map(|query| query.endpoints));
        let mut view = LevelView::new(scene, points, &canvas)?;
        view.render_scene(scene, None, &mut canvas)?;
        canvas.draw_graph_map(&view, nodes, edges, node_name);
        Ok(canvas.into_map(view, CostPalette::default(), nodes.len()))
    }
}
