//! A plot of the trajectories of bodies and projectiles, over the initial state of the scene.

mod chart;

use std::collections::BTreeMap;

use self::chart::{Chart, IMAGE_SIZE, VIEWPORT};
use super::debug_draw::DebugDraw;
use super::debug_draw::batched::{BatchedDebugDraw, ScreenProjection};
use super::debug_draw::overlay_mesh::{BACKGROUND_COLOR, FOREGROUND_COLOR, OverlayMesh};
use crate::math::{Aabb, Color, DVec3, SimdLevel, Vec3, vec2};
use crate::render::{Antialias, EnvironmentLight, Frame, Renderer, Settings, View};
use crate::scene::Scene;
use crate::world::{State, World, round_up_to_nice_number};

/// Above this count, objects are subsampled uniformly.
const MAX_TRAJECTORIES: usize = 400;
/// Above this count, the steps of a trajectory are subsampled uniformly.
const MAX_SAMPLES: u64 = 2000;
/// The approximate maximum number of time markers on a trajectory.
const MAX_TIME_MARKERS: f64 = 40.0;
/// Consecutive samples that are closer than this are merged.
const MIN_SEGMENT_PIXELS: f32 = 2.0;
/// A body that is at least this large, such as an infinite plane, does not affect the view.
const MAX_BODY_EXTENT_METERS: f32 = 1e9;
/// The number of characters of a name that fit in the legend.
const MAX_LEGEND_NAME_LENGTH: usize = 17;
const TIME_MARKER_PIXELS: f32 = 6.0;
/// The diameter of the disk at the end of a trajectory and of the ring at its start.
const END_MARKER_PIXELS: f32 = 12.0;
const START_MARKER_HOLE_PIXELS: f32 = 7.0;
/// Composited over the scene, so that the trajectories have more contrast than it.
const FADE_COLOR: Color = Color([0xff, 0xff, 0xff, 0x78]);
const EDGE_ON_SURFACE_COLOR: Color = Color::rgb(0x70, 0x74, 0x7a);
const TRAJECTORY_COLORS: [Color; 10] = [
    Color::rgb(0x00, 0x62, 0xc4),
    Color::rgb(0xe0, 0x52, 0x00),
    Color::rgb(0x00, 0x8f, 0x5a),
    Color::rgb(0xc4, 0x1e, 0x8e),
    Color::rgb(0xd4, 0xa0, 0x00),
    Color::rgb(0x62, 0x3a, 0xc0),
    Color::rgb(0x00, 0xa6, 0xc4),
    Color::rgb(0x80, 0x4a, 0x24),
    Color::rgb(0x7c, 0xa8, 0x00),
    Color::rgb(0x20, 0x20, 0x20),
];

/// Records and draws the trajectories of moving bodies and projectiles. Its memory use is bounded for any step count.
pub struct TrajectoryPlot {
    /// Keyed by the index of the moving object.
    trajectories: BTreeMap<usize, Trajectory>,
    /// The number of moving objects in the scene.
    object_count: usize,
    /// One in this many objects is recorded.
    object_stride: usize,
    /// The total number of steps in the simulation.
    step_count: u64,
    steps_per_sample: u64,
    steps_per_time_marker: u64,
    /// Bounds the trajectories, and their bodies at the first and last steps.
    bounds: Aabb,
}

#[derive(Default)]
struct Trajectory {
    name: String,
    samples: Vec<Vec3>,
    time_markers: Vec<Vec3>,
    /// The most recent position, which may be later than the last sample.
    last_position: Vec3,
}

impl TrajectoryPlot {
    /// Creates an empty plot for a simulation of `scene` that runs for `step_count` steps.
    pub fn new(scene: &Scene, step_count: u64) -> Self {
        let (object_count, dt) = (scene.entities.state.count_moving_objects(), scene.simulation_setup.dt);
        let time_marker_seconds = round_up_to_nice_number(step_count.max(1) as f64 * dt / MAX_TIME_MARKERS);
        Self {
            trajectories: BTreeMap::new(),
            object_count,
            object_stride: object_count.div_ceil(MAX_TRAJECTORIES).max(1),
            step_count,
            steps_per_sample: step_count.div_ceil(MAX_SAMPLES).max(1),
            steps_per_time_marker: ((time_marker_seconds / dt).round() as u64).max(1),
            bounds: Aabb::EMPTY,
        }
    }

    /// Records the positions in `state`. Call it before the first step and after every step.
    pub fn record_step(&mut self, state: &State) {
        let step = state.step_count();
        for object in state.movers().filter(|object| object.index.is_multiple_of(self.object_stride)) {
            let position = object.position;
            let trajectory = (self.trajectories.entry(object.index))
                .or_insert_with(|| Trajectory { name: object.name.into(), ..Trajectory::default() });
            let is_sample_step = trajectory.samples.is_empty() || step.is_multiple_of(self.steps_per_sample);
            if is_sample_step && trajectory.samples.last() != Some(&position) {
                trajectory.samples.push(position);
            }
            if step.is_multiple_of(self.steps_per_time_marker) {
                trajectory.time_markers.push(position);
            }
            trajectory.last_position = position;
            self.bounds = self.bounds.union(Aabb::from_points([position]));
            if let Some(body) = object.body.filter(|_| step == 0 || step == self.step_count) {
                let body_bounds = state.simulation()[body].bounds();
                if body_bounds.size().max_element() < MAX_BODY_EXTENT_METERS {
                    self.bounds = self.bounds.union(body_bounds);
                }
            }
        }
    }

    /// Renders the trajectories over the initial state of `scene`, at 1280x720 pixels.
    pub fn render(&self, scene: &Scene, simd: SimdLevel) -> Frame {
        let (mut world, mut renderer, mut overlay) =
            (World::new(scene), Renderer::with_simd(simd), OverlayMesh::default());
        let bounds = [self.bounds, world.bounds()].into_iter().find(|bounds| !bounds.is_empty());
        let extents =
            self.trajectories.values().map(|trajectory| Aabb::from_points(trajectory.samples.iter().copied()).size());
        let chart = Chart::fit(
            bounds.unwrap_or(Aabb::from_points([Vec3::ZERO])),
            extents.fold(Vec3::ZERO, Vec3::max),
            scene.upright_basis(),
        );
        let mut frame = render_background(&mut world, &chart, &mut renderer);
        chart.draw_grid(&mut overlay);
        draw_edge_on_surfaces(&world, &chart, &mut overlay);
        let drawn_names = self.draw_trajectories(&chart, &mut overlay);
        self.draw_legend(&drawn_names, scene.simulation_setup.dt, &mut overlay);
        overlay.draw(&mut frame, &mut renderer, 1.0);
        frame
    }

    /// Draws the trajectories that move visibly, and returns their names in the order of their colors.
    fn draw_trajectories(&self, chart: &Chart, overlay: &mut OverlayMesh) -> Vec<&str> {
        let moving: Vec<_> = (self.trajectories.values())
            .map(|trajectory| (trajectory, trajectory.simplify(chart)))
            .filter(|(_, polyline)| {
                polyline.len() > 2 || chart.project(polyline[0]).distance(chart.project(polyline[1])) > 1.0
            })
            .collect();
        let (is_dense, mut draw) = (moving.len() > TRAJECTORY_COLORS.len(), BatchedDebugDraw::new(overlay, chart));
        let (line_width, marker_scale) = if is_dense { (1.4, 0.5) } else { (2.4, 1.0) };
        for ((trajectory, polyline), &color) in moving.iter().zip(TRAJECTORY_COLORS.iter().cycle()) {
            draw.draw_polyline(polyline, line_width, color);
            for &marker in trajectory.time_markers.iter().filter(|_| !is_dense) {
                draw.draw_point(marker.into(), TIME_MARKER_PIXELS, color);
            }
            draw.draw_point(polyline[polyline.len() - 1], END_MARKER_PIXELS * marker_scale, color);
            draw.draw_point(polyline[0], END_MARKER_PIXELS * marker_scale, color);
            draw.draw_point(polyline[0], START_MARKER_HOLE_PIXELS * marker_scale, BACKGROUND_COLOR);
        }
        moving.iter().map(|(trajectory, _)| trajectory.name.as_str()).collect()
    }

    /// Draws the legend for the trajectories in `names`. `dt` is the duration of a step in seconds.
    fn draw_legend(&self, names: &[&str], dt: f64, overlay: &mut OverlayMesh) {
        let is_dense = names.len() > TRAJECTORY_COLORS.len();
        let mut row_origins = (0..).map(|row| vec2(VIEWPORT[1].x + 24.0, VIEWPORT[0].y + 10.0 + 24.0 * row as f32));
        // Adds the label of the next row, and returns the center of its symbol.
        let mut add_row = |overlay: &mut OverlayMesh, text: &str| {
            let origin = row_origins.next().expect("the iterator is infinite");
            overlay.add_label(text, origin + vec2(26.0, 0.0), 0.0);
            origin + vec2(8.0, 0.0)
        };
        for (name, color) in names.iter().zip(TRAJECTORY_COLORS).filter(|_| !is_dense) {
            let center = add_row(overlay, &name.chars().take(MAX_LEGEND_NAME_LENGTH).collect::<String>());
            overlay.add_polyline(&[center - vec2(9.0, 0.0), center + vec2(9.0, 0.0)], 4.0, color);
        }
        match (names.len(), self.object_stride) {
            (0, _) => _ = add_row(overlay, "nothing moved"),
            (count, 1) if is_dense => _ = add_row(overlay, &format!("{count} paths")),
            (_, 1) => {}
            (count, _) => _ = add_row(overlay, &format!("{count} of {}", self.object_count)),
        }
        add_row(overlay, "");
        // Rounds to four significant digits.
        let to_seconds = |steps: u64| format!("{:.3e}", steps as f64 * dt).parse().unwrap_or(0.0_f64);
        let center = add_row(overlay, "start");
        overlay.add_disk(center, END_MARKER_PIXELS, FOREGROUND_COLOR);
        overlay.add_disk(center, START_MARKER_HOLE_PIXELS, BACKGROUND_COLOR);
        if !is_dense {
            let center = add_row(overlay, &format!("every {} s", to_seconds(self.steps_per_time_marker)));
            overlay.add_disk(center, TIME_MARKER_PIXELS, FOREGROUND_COLOR);
        }
        let center = add_row(overlay, &format!("end, by {} s", to_seconds(self.step_count)));
        overlay.add_disk(center, END_MARKER_PIXELS, FOREGROUND_COLOR);
    }
}

impl Trajectory {
    /// Radial-distance simplification in screen space. The result has at least the two endpoints.
    fn simplify(&self, chart: &Chart) -> Vec<DVec3> {
        let mut samples: Vec<_> = self.samples.iter().map(|&sample| (sample, chart.project_f32(sample))).collect();
        samples.dedup_by(|(_, pixel), (_, previous_pixel)| pixel.distance(*previous_pixel) < MIN_SEGMENT_PIXELS);
        samples.into_iter().map(|(sample, _)| sample).chain([self.last_position]).map(DVec3::from).collect()
    }
}

/// Renders the scene, faded, on the background color.
fn render_background(world: &mut World, chart: &Chart, renderer: &mut Renderer) -> Frame {
    world.set_size(IMAGE_SIZE);
    world.set_camera(Some(chart.create_camera(world.bounds())));
    let scene_settings = world.view().settings.clone();
    let environment =
        scene_settings.environment_light.clone().map(|environment| EnvironmentLight { visible: false, ..environment });
    let settings = Settings {
        background: BACKGROUND_COLOR,
        environment_light: environment,
        fog: None,
        water_volumes: Default::default(),
        shadows: false,
        ambient_occlusion_radius: None,
        antialias: Antialias::Msaa4x,
        ..scene_settings
    };
    let mut frame = Frame::new(IMAGE_SIZE[0], IMAGE_SIZE[1]).expect("`IMAGE_SIZE` is a valid frame size");
    let mut fade_layer = frame.clone();
    fade_layer.pixels_mut().fill(FADE_COLOR.0);
    renderer.render(&View { settings: &settings, ..world.view() }, &mut frame);
    frame.composite(&fade_layer, 1.0);
    frame
}

/// Draws a line for each floor or wall that is viewed edge-on, and therefore covers no pixel.
fn draw_edge_on_surfaces(world: &World, chart: &Chart, overlay: &mut OverlayMesh) {
    const MIN_LENGTH_PIXELS: f32 = 8.0;
    for instance in world.instances() {
        let bounds = instance.mesh.bounds().transformed(&instance.world_from_object);
        let [start, end] = [bounds.min, bounds.max].map(|corner| chart.project_f32(corner));
        let (min, max) = (start.min(end).max(VIEWPORT[0]), start.max(end).min(VIEWPORT[1]));
        if (start - end).abs().min_element() < 1.0 && min.cmple(max).all() && min.distance(max) > MIN_LENGTH_PIXELS {
            overlay.add_polyline(&[min, max], 2.0, EDGE_ON_SURFACE_COLOR);
        }
    }
}
