//! The axis-aligned view of a trajectory plot, with its grid lines and tick labels.

use crate::math::{Aabb, Color, DVec3, Mat3, Quat, Vec2, Vec3, vec2};
use crate::output::debug_draw::batched::ScreenProjection;
use crate::output::debug_draw::overlay_mesh::{BACKGROUND_COLOR, FOREGROUND_COLOR, OverlayMesh};
use crate::render::{Camera, Lens};
use crate::scene::UprightBasis;
use crate::world::round_up_to_nice_number;

/// Width and height in pixels.
pub const IMAGE_SIZE: [u32; 2] = [1280, 720];
/// The top left and bottom right corners of the area that shows the world, in pixels. The legend is to its right.
pub const VIEWPORT: [Vec2; 2] = [vec2(84.0, 40.0), vec2(1050.0, 660.0)];
/// The fraction of the viewport that the trajectories span. The rest is margin.
const VIEWPORT_FILL_FRACTION: f32 = 0.88;
const GRID_COLOR: Color = Color::rgb(0xb4, 0xba, 0xc2);
const MIN_GRID_SPACING_PIXELS: f32 = 64.0;
/// The view is top-down if vertical travel is less than this fraction of the travel along both X and Z.
const TOP_VIEW_MAX_TRAVEL_RATIO: f32 = 0.25;
/// The view is from the side, not the front, if the Z extent exceeds this multiple of the X extent.
const SIDE_VIEW_MIN_EXTENT_RATIO: f32 = 1.5;
/// The minimum visible extent in meters, and as a fraction of the distance from the origin. At a higher zoom, `f32`
/// positions would be visibly quantized.
const MIN_EXTENT_METERS: f32 = 1e-3;
const MIN_RELATIVE_EXTENT: f32 = 1e-4;
/// The fraction of the unused height by which a side view is raised, to show sky instead of space below the ground.
const VERTICAL_SHIFT_FRACTION: f32 = 0.4;

/// An orthographic view along a world axis, with the same scale horizontally and vertically.
pub struct Chart {
    /// The index and sign (±1) of the world axes that point right and up in the image.
    axes: [(usize, f32); 2],
    /// The world-space point at the center of the viewport.
    center: Vec3,
    pixels_per_meter: f32,
}

impl Chart {
    /// Chooses the front, side or top view that best shows trajectories within `bounds`. `max_travel` is the maximum
    /// extent of any one trajectory along each axis.
    pub fn fit(bounds: Aabb, max_travel: Vec3, basis: UprightBasis) -> Self {
        let (size, max_travel) = (basis.to_upright(bounds).size(), basis.to_upright(max_travel).abs());
        let axes = match size {
            _ if max_travel.y < TOP_VIEW_MAX_TRAVEL_RATIO * max_travel.x.min(max_travel.z) => [(0, 1.0), (2, -1.0)],
            Vec3 { x, z, .. } if z > SIDE_VIEW_MIN_EXTENT_RATIO * x => [(2, -1.0), (1, 1.0)],
            _ => [(0, 1.0), (1, 1.0)],
        };
        let min_extent = (MIN_RELATIVE_EXTENT * bounds.center().length()).max(MIN_EXTENT_METERS);
        let extent = Vec2::from(axes.map(|(axis, _)| size[axis].max(min_extent)));
        let available_pixels = VIEWPORT_FILL_FRACTION * (VIEWPORT[1] - VIEWPORT[0]);
        let pixels_per_meter = (available_pixels / extent).min_element();
        let unused_height = if axes[1].0 == 1 { available_pixels.y / pixels_per_meter - extent.y } else { 0.0 };
        let axes = axes.map(|(axis, sign): (usize, f32)| {
            let direction = basis.to_world(Vec3::AXES[axis] * sign);
            (direction.abs().max_position(), direction.element_sum())
        });
        Self {
            axes,
            center: bounds.center() + basis.up() * (VERTICAL_SHIFT_FRACTION * unused_height),
            pixels_per_meter,
        }
    }

    /// Projects a world-space point to pixels.
    pub fn project_f32(&self, point: Vec3) -> Vec2 {
        let [right, up] = self.axes.map(|(axis, sign)| (point - self.center)[axis] * sign);
        VIEWPORT[0].midpoint(VIEWPORT[1]) + vec2(right, -up) * self.pixels_per_meter
    }

    /// Creates the camera that matches [`Chart::project_f32`], with a depth range that contains `bounds`.
    pub fn create_camera(&self, bounds: Aabb) -> Camera {
        let [right, up] = self.axes.map(|(axis, sign)| Vec3::AXES[axis] * sign);
        let (back, size) = (right.cross(up), Vec2::from(IMAGE_SIZE.map(|length| length as f32)));
        let distance =
            bounds.union(Aabb::from_points([self.center])).size().dot(back.abs()) + size.y / self.pixels_per_meter;
        let center_offset = (0.5 * size - VIEWPORT[0].midpoint(VIEWPORT[1])) / self.pixels_per_meter;
        Camera {
            position: self.center + right * center_offset.x - up * center_offset.y + back * distance,
            rotation: Quat::from_mat3(&Mat3::from_cols(right, up, back)).normalize(),
            lens: Lens::Orthographic { height: size.y / self.pixels_per_meter },
            near: 1e-3 * distance,
            far: 2.0 * distance,
            ..Camera::default()
        }
    }

    /// Masks everything outside the viewport, then draws grid lines at round coordinates and their tick labels.
    pub fn draw_grid(&self, overlay: &mut OverlayMesh) {
        let ([min, max], image_size) = (VIEWPORT, Vec2::from(IMAGE_SIZE.map(|length| length as f32)));
        overlay.add_rectangle(Vec2::ZERO, image_size.with_x(min.x), BACKGROUND_COLOR);
        overlay.add_rectangle(Vec2::ZERO, image_size.with_y(min.y), BACKGROUND_COLOR);
        overlay.add_rectangle(vec2(max.x, 0.0), image_size, BACKGROUND_COLOR);
        overlay.add_rectangle(vec2(0.0, max.y), image_size, BACKGROUND_COLOR);
        let spacing = round_up_to_nice_number(f64::from(MIN_GRID_SPACING_PIXELS / self.pixels_per_meter));
        // The bias keeps an exact power of ten from rounding up to one more decimal.
        let decimals = (-libm::log10(spacing) - 1e-6).ceil().max(0.0) as usize;
        for (screen_axis, (world_axis, _)) in self.axes.into_iter().enumerate() {
            let center_tick = (f64::from(self.center[world_axis]) / spacing).round();
            let max_tick = (max.x / MIN_GRID_SPACING_PIXELS) as i32;
            for value in (-max_tick..=max_tick).map(|tick| (center_tick + f64::from(tick)) * spacing + 0.0) {
                let pixel = self.project_f32(Vec3::AXES[world_axis] * value as f32)[screen_axis].floor() + 0.5;
                let (endpoints, anchor, alignment) = match screen_axis {
                    0 => ([min.with_x(pixel), max.with_x(pixel)], vec2(pixel, max.y + 16.0), 0.5),
                    _ => ([min.with_y(pixel), max.with_y(pixel)], vec2(min.x - 8.0, pixel), 1.0),
                };
                let text = if value.abs() < 1e6 { format!("{value:.decimals$}") } else { format!("{value:e}") };
                if (min[screen_axis]..max[screen_axis]).contains(&pixel) {
                    overlay.add_polyline(&endpoints, if value == 0.0 { 2.0 } else { 1.0 }, GRID_COLOR);
                    overlay.add_label(&text, anchor, alignment);
                }
            }
            let (anchor, alignment) =
                [(vec2(min.midpoint(max).x, max.y + 42.0), 0.5), (min - vec2(8.0, 20.0), 1.0)][screen_axis];
            overlay.add_label(["x (m)", "y (m)", "z (m)"][world_axis], anchor, alignment);
        }
        overlay.add_polyline(&[min, min.with_x(max.x), max, min.with_y(max.y), min], 1.5, FOREGROUND_COLOR);
    }
}

impl ScreenProjection for Chart {
    fn project(&self, point: DVec3) -> Vec2 {
        self.project_f32(point.as_vec3())
    }
}
