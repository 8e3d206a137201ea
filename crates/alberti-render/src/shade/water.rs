//! The tint of the water volume that contains the camera.
//!
//! By the Beer-Lambert law, a color fades to the water's exponentially with the length of the view ray inside the
//! volume. The slab method of Kay and Kajiya (1986) gives that length.

use super::batch::{ALPHA, Batch, ColorEncoding, DISPLAY};
use crate::pass::Tile;
use crate::settings::WaterVolume;
use crate::view_transform::ViewTransform;
use alberti_core::math::{Mat3, Vec2, Vec3};
use alberti_core::simd::*;

/// Lower bound of the magnitude of a ray's components, so that a ray parallel to a face does not divide by zero.
const MIN_RAY_COMPONENT: f32 = 1e-20;
/// Lower bound of the transmittance over the reference distance, which keeps its logarithm finite.
const MIN_TRANSMITTANCE: f32 = 1.0 / 512.0;

/// The water around the camera. Lengths are in camera-space units.
#[derive(Clone, Copy)]
pub struct ViewWater {
    /// The linear display color of infinitely deep water.
    pub color: Vec3,
    /// The base-2 logarithm of the transmittance over one unit.
    log_transmittance: f32,
    /// The minimum and maximum of the volume along the world's axes, relative to the camera.
    bounds: [Vec3; 2],
    world_from_camera: Mat3,
    is_perspective: bool,
}

impl ViewWater {
    /// Finds the first of `volumes` that contains the camera.
    pub fn find_at_camera(volumes: &[WaterVolume], view_transform: &ViewTransform) -> Option<Self> {
        let &ViewTransform { camera_position, units_per_meter, is_perspective, .. } = view_transform;
        let volume = volumes.iter().find(|volume| volume.bounds.contains(camera_position))?;
        let color = volume.color.to_linear();
        Some(Self {
            color: color.truncate() * color.w,
            log_transmittance: libm::log2f((1.0 - color.w).max(MIN_TRANSMITTANCE))
                / (WaterVolume::REFERENCE_DISTANCE * units_per_meter),
            bounds: [volume.bounds.min, volume.bounds.max].map(|corner| (corner - camera_position) * units_per_meter),
            world_from_camera: view_transform.view_rotation.transpose(),
            is_perspective,
        })
    }

    /// Returns the opacity of the water along the view ray through the camera-space `point`. The ray ends at
    /// `max_fraction` times the distance to `point`.
    #[inline(always)]
    pub fn compute_opacity<S: Simd>(&self, point: Vec3s<S>, max_fraction: f32) -> Floats<S> {
        let simd = point.x.simd;
        let (zero, one) = (splat_f32(simd, 0.0), splat_f32(simd, 1.0));
        let origin = if self.is_perspective { Vec3s::from_scalar(zero) } else { Vec3s::new(point.x, point.y, zero) };
        let (ray, origin) =
            ((point - origin).transformed(&self.world_from_camera), origin.transformed(&self.world_from_camera));
        let (mut entry, mut exit) = (zero, splat_f32(simd, max_fraction));
        for (axis, [origin, ray]) in [[origin.x, ray.x], [origin.y, ray.y], [origin.z, ray.z]].into_iter().enumerate() {
            let ray_recip = one / ray.abs().max_deterministic(MIN_RAY_COMPONENT).copysign(ray);
            let (to_min, to_max) =
                ((-origin + self.bounds[0][axis]) * ray_recip, (-origin + self.bounds[1][axis]) * ray_recip);
            entry = entry.max_deterministic(to_min.min_deterministic(to_max));
            exit = exit.min_deterministic(to_min.max_deterministic(to_max));
        }
        let length = (exit - entry).max_deterministic(0.0) * ray.dot(ray).sqrt();
        one - exp2(length * self.log_transmittance)
    }

    /// Shades `batch`, whose samples no opaque surface covers, with the water in front of the background.
    #[inline(never)]
    pub fn shade_background<S: Simd>(&self, simd: S, tile: &Tile, batch: &mut Batch) {
        let view_transform = &tile.pass.view_transform;
        let origin = Vec2::new(tile.origin[0] as f32, tile.origin[1] as f32) + 0.5 - view_transform.principal_point;
        let step = Vec2::new(1.0, -1.0) / view_transform.focal_length;
        batch.encoding = ColorEncoding::Display;
        kernel!(simd, {
            for packet in 0..batch.packet_count() {
                let [column, row] = batch.get_per_lane_pixels(simd, packet);
                let point = Vec3s::new(
                    (to_floats(column) + origin.x) * step.x,
                    (to_floats(row) + origin.y) * step.y,
                    splat_f32(simd, -1.0),
                );
                batch.set_color(packet, DISPLAY, Vec3s::splat(simd, self.color));
                batch.set_channel(packet, ALPHA, self.compute_opacity(point, f32::MAX));
            }
        });
    }
}
