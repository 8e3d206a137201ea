//! A frozen camera, seen from outside: its frustum, its image plane with its live image, and what it culls.

use std::sync::Arc;

use crate::math::{Aabb, Affine3, Color, DAabb, DVec3, SimdLevel, Vec2, Vec3, vec2};
use crate::model::{AlphaMode, ColorSpace, Material, Mesh, MeshData, Texture, TextureBinding, WrapMode};
use crate::output::debug_draw::{DebugDraw, ImmediateDebugDraw};
use crate::render::{Antialias, Camera, CullStatus, Frame, Instance, Lens, Renderer, Settings, View};
use crate::window::{CameraController, draw_label};
use crate::world::World;

use super::hud::{MARGIN_PIXELS, TEXT_HEIGHT_PIXELS};
use crate::cli::report::format_count;
use crate::cli::status::Result;

/// The minimum distance to the observer's pivot, as a fraction of the scene's radius. A first-person camera's target is
/// too close to set the flight speed.
const MIN_PIVOT_FRACTION: f32 = 0.25;
/// The depth of a perspective camera's image plane, as a fraction of the distance to the pivot.
const IMAGE_PLANE_FRACTION: f32 = 0.2;
/// The initial height of the observer's view at the image plane, in heights of that plane.
const OBSERVER_MARGIN: f32 = 2.0;
/// The observer's near distance, as a fraction of its initial distance to the image plane.
const OBSERVER_NEAR_FRACTION: f32 = 0.01;
/// The maximum width and height of the live image, which bounds the cost of the second render.
const MAX_IMAGE_PIXELS: u32 = 640;
/// The opacity of the image plane. Below 1, an unlit surface casts no shadow.
const IMAGE_OPACITY: f32 = 0.98;
/// An object that appears smaller than this is marked with a dot instead of its AABB.
const MIN_BOX_PIXELS: f32 = 6.0;
/// The image's corners as fractions of its size, clockwise from the top left.
const IMAGE_CORNERS: [Vec2; 4] = [Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
const FRUSTUM_COLOR: Color = Color::rgb(255, 255, 255);
const FRUSTUM_OUTLINE_COLOR: Color = Color::rgb(0, 0, 0);

/// The label and the color of each status, in the order of the variants.
const LEGEND: [(&str, Color); 4] = [
    ("drawn", Color::rgb(40, 220, 80)),
    ("culled: behind", Color::rgb(255, 60, 60)),
    ("culled: too far", Color::rgb(70, 140, 255)),
    ("culled: outside", Color::rgb(255, 180, 0)),
];

pub struct FrozenFrustum {
    camera: Camera,
    /// The frame size at the time of freezing, which fixes the aspect ratio.
    size: [u32; 2],
    /// The depths of the image plane and of the observer's pivot, in meters.
    image_depth: f32,
    pivot_depth: f32,
    /// The sorted ids of the objects that only the frozen camera hides: those of a first-person player.
    hidden_ids: Vec<u32>,
    /// A second renderer keeps the shadow maps of both views cached.
    renderer: Renderer,
    image: Frame,
    /// The instances of the frozen camera's view, and then of the observer's.
    instances: Vec<Instance>,
    /// The world-space AABB and the status of each object in the last frame.
    objects: Vec<(Aabb, CullStatus)>,
}

impl FrozenFrustum {
    /// Freezes the current camera of `world`, for a frame of `size` pixels.
    pub fn new(world: &mut World, size: [u32; 2], simd: SimdLevel) -> Result<Self> {
        let camera = world.view().camera;
        let target_depth = camera.position.distance(world.camera_target());
        let pivot_depth = target_depth.max(MIN_PIVOT_FRACTION * compute_scene_radius(world));
        let image_depth = match camera.lens {
            Lens::Perspective { .. } => (IMAGE_PLANE_FRACTION * pivot_depth).min(0.5 * camera.far).max(camera.near),
            Lens::Orthographic { .. } => camera.near,
        };
        let was_shown = Vec::from_iter(world.instances().iter().map(is_shown));
        world.set_camera(Some(camera));
        let revealed =
            world.instances().iter().zip(was_shown).filter(|&(instance, was_shown)| is_shown(instance) && !was_shown);
        let hidden_ids = revealed.map(|(instance, _)| instance.object_id).collect();
        let longer_side = size[0].max(size[1]).max(MAX_IMAGE_PIXELS);
        let [width, height] = size.map(|side| (side * MAX_IMAGE_PIXELS).div_ceil(longer_side));
        Ok(Self {
            camera,
            size,
            image_depth,
            pivot_depth: pivot_depth.max(image_depth),
            hidden_ids,
            renderer: Renderer::with_simd(simd),
            image: Frame::new(width, height)?,
            instances: Vec::new(),
            objects: Vec::new(),
        })
    }

    /// Creates a free camera behind the frozen one. It has a perspective lens and no far plane, so that it can show
    /// every culled object.
    pub fn create_observer(&self, world: &World) -> CameraController {
        let [top_left, _, bottom_right, bottom_left] = self.compute_corners(self.image_depth).map(DVec3::as_vec3);
        let fov = match self.camera.lens {
            Lens::Perspective { fov } => fov,
            Lens::Orthographic { .. } => std::f32::consts::FRAC_PI_3,
        };
        let distance = OBSERVER_MARGIN * 0.5 * top_left.distance(bottom_left) / libm::tanf(0.5 * fov);
        let (center, forward) = (top_left.midpoint(bottom_right), self.camera.rotation * Vec3::NEG_Z);
        let camera = Camera {
            position: center - forward * distance,
            rotation: self.camera.rotation,
            lens: Lens::Perspective { fov },
            near: OBSERVER_NEAR_FRACTION * distance,
            ..Camera::default()
        };
        let pivot = center + forward * (self.pivot_depth - self.image_depth);
        CameraController::new(camera, pivot, world.bounds()).with_up_axis(world.up_axis())
    }

    /// Renders the frozen camera's image, and classifies the objects. It overrides the camera of `world`.
    pub fn update(&mut self, world: &mut World, antialias: Antialias) {
        world.set_camera(Some(self.camera));
        let view = world.view();
        self.instances.clear();
        self.instances.extend(view.instances.iter().filter(|instance| is_visible(instance, &self.hidden_ids)).cloned());
        let settings = &Settings { antialias, ..view.settings.clone() };
        self.renderer.render(&View { instances: &self.instances, settings, ..view }, &mut self.image);

        self.objects.clear();
        for instances in world.instances().chunk_by(|a, b| a.object_id == b.object_id) {
            let parts = instances.iter().filter(|instance| is_visible(instance, &self.hidden_ids)).map(|instance| {
                let bounds = instance.mesh.bounds().transformed(&instance.world_from_object);
                (bounds, self.camera.classify_instance(instance, self.size))
            });
            self.objects.extend(parts.reduce(|a, b| (a.0.union(b.0), merge_statuses(a.1, b.1))));
        }
    }

    /// Returns the observer's `instances`, followed by the image plane. A first-person player stays hidden, because it
    /// would enclose the apex of the frustum and occlude the image plane.
    pub fn append_image_plane(&mut self, instances: &[Instance]) -> &[Instance] {
        let image_plane = self.build_image_plane();
        self.instances.clear();
        self.instances.extend(instances.iter().filter(|instance| is_visible(instance, &self.hidden_ids)).cloned());
        self.instances.extend(image_plane);
        &self.instances
    }

    /// Draws the objects' marks, the frustum and the legend over the observer's `frame`.
    pub fn draw(&self, world: &World, frame: &mut Frame) {
        let draw = &mut ImmediateDebugDraw::new(frame, world.view().camera);
        let mut counts = [0; LEGEND.len()];
        for &(bounds, status) in &self.objects {
            let (_, color) = LEGEND[status as usize];
            counts[status as usize] += 1;
            if bounds.size().length() < MIN_BOX_PIXELS * draw.compute_pixel_size(bounds.center()) {
                draw.draw_point(bounds.center().into(), 3.0, color);
            } else {
                draw.draw_aabb(DAabb { min: bounds.min.into(), max: bounds.max.into() }, 1.5, color);
            }
        }
        self.draw_frustum(draw, world, 3.5, FRUSTUM_OUTLINE_COLOR);
        self.draw_frustum(draw, world, 1.5, FRUSTUM_COLOR);
        draw_legend(counts, frame);
    }

    /// Without a far plane, the edges extend past the scene, and the end is open.
    fn draw_frustum(&self, draw: &mut impl DebugDraw, world: &World, width: f32, color: Color) {
        let Camera { position, near, far, lens, .. } = self.camera;
        let end_depth = if far.is_finite() { far } else { 2.0 * (self.pivot_depth + compute_scene_radius(world)) };
        let start_depth = if matches!(lens, Lens::Perspective { .. }) { 0.0 } else { near };
        for (start, end) in self.compute_corners(start_depth).into_iter().zip(self.compute_corners(end_depth)) {
            draw.draw_line(start, end, width, color);
        }
        for depth in [near, self.image_depth, far].into_iter().filter(|depth| depth.is_finite()) {
            draw.draw_polygon(&self.compute_corners(depth), width, color);
        }
        draw.draw_point(position.into(), width + 5.0, color);
    }

    /// Returns the world-space corners of the frustum's cross section at `depth`, in the order of [`IMAGE_CORNERS`].
    fn compute_corners(&self, depth: f32) -> [DVec3; 4] {
        let (size, forward) = (Vec2::from(self.size.map(|side| side as f32)), self.camera.rotation * Vec3::NEG_Z);
        IMAGE_CORNERS.map(|corner| {
            let ray = self.camera.ray(corner * size, self.size);
            ray.at(depth / ray.direction.dot(forward)).into()
        })
    }

    /// Returns `None` if the corners are not finite.
    fn build_image_plane(&self) -> Option<Instance> {
        let mut quad = MeshData { indices: vec![0, 2, 1, 0, 3, 2], ..MeshData::default() };
        quad.positions.extend(self.compute_corners(self.image_depth).map(DVec3::as_vec3));
        quad.uvs[0].extend(IMAGE_CORNERS);
        let texture = Texture::new(self.image.size(), 4, self.image.pixels().as_flattened(), ColorSpace::Srgb).ok()?;
        let material = Material {
            base_color: Vec3::ONE.extend(IMAGE_OPACITY),
            base_color_map: Some(TextureBinding { wrap: [WrapMode::Clamp; 2], ..TextureBinding::new(texture.into()) }),
            alpha_mode: AlphaMode::Blend,
            unlit: true,
            two_sided: true,
            ..Material::default()
        };
        let mesh = Arc::new(Mesh::new(&quad).ok()?);
        Some(Instance { object_id: 0, ..Instance::new(mesh, material.into(), Affine3::IDENTITY) })
    }
}

fn is_shown(instance: &Instance) -> bool {
    instance.world_from_object != Affine3::ZERO && !instance.mesh.bounds().is_empty()
}

fn is_visible(instance: &Instance, hidden_ids: &[u32]) -> bool {
    is_shown(instance) && hidden_ids.binary_search(&instance.object_id).is_err()
}

/// Returns 1 m for a scene without extent.
fn compute_scene_radius(world: &World) -> f32 {
    Some(world.bounds().half_size().length()).filter(|radius| radius.is_normal()).unwrap_or(1.0)
}

/// Returns the status of an object that has parts with the statuses `a` and `b`.
fn merge_statuses(a: CullStatus, b: CullStatus) -> CullStatus {
    match (a, b) {
        (CullStatus::Drawn, _) | (_, CullStatus::Drawn) => CullStatus::Drawn,
        _ if a == b => a,
        _ => CullStatus::Outside,
    }
}

/// Draws the color, the label and the object count of each status at the bottom right.
fn draw_legend(counts: [u64; LEGEND.len()], frame: &mut Frame) {
    let rows = LEGEND.iter().zip(counts).map(|((label, _), count)| format!("  {label:<16}{:>6}", format_count(count)));
    let text = rows.collect::<Vec<_>>().join("\n");
    let frame_size = Vec2::from(frame.size().map(|side| side as f32));
    let top_left = frame_size - MARGIN_PIXELS - Frame::measure_text(&text, TEXT_HEIGHT_PIXELS);
    draw_label(frame, &text, TEXT_HEIGHT_PIXELS, |_| top_left);
    for (row, (_, color)) in LEGEND.into_iter().enumerate() {
        let offset = vec2(0.0, row as f32 + 0.2) * TEXT_HEIGHT_PIXELS;
        frame.rectangle(top_left + offset, Vec2::splat(0.6 * TEXT_HEIGHT_PIXELS), color);
    }
}
