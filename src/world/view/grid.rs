//! The ground grid: lines that fade with distance from the center.

use std::sync::Arc;

use crate::math::{Aabb, Affine3, Color, DVec3, Quat, Vec3, vec3};
use crate::model::{AlphaMode, Material, Mesh, MeshData, Topology};
use crate::render::Instance;
use crate::scene::UprightBasis;

/// The radius of the grid, as a multiple of the scene's bounding radius.
const RADIUS_SCALE: f32 = 2.5;
/// The approximate maximum number of cells from the center to the edge.
const MAX_CELLS_PER_RADIUS: f32 = 24.0;
/// The number of cells between major lines.
const MAJOR_LINE_INTERVAL: f64 = 5.0;
/// The opacity of a minor line and of a major line, at the center.
const OPACITIES: [f32; 2] = [0.3, 0.65];
/// The linear green value of the background above which lines are dark instead of light.
const LIGHT_BACKGROUND_THRESHOLD: f32 = 0.15;

/// Builds a grid under `bounds`. Its lines lie at round distances from `origin`, and contrast with `background`.
pub(in crate::world) fn build_instance(
    bounds: Aabb,
    origin: DVec3,
    basis: UprightBasis,
    background: Color,
) -> Option<Instance> {
    let (bounds, origin) = (basis.to_upright(bounds), basis.to_upright(origin));
    let bounds = if bounds.is_empty() { Aabb { min: vec3(-1.0, 0.0, -1.0), max: Vec3::ONE } } else { bounds };
    let scene_radius = Some(bounds.half_size().as_dvec3().length() as f32).filter(|radius| radius.is_normal())?;
    let spacing = round_up_to_nice_number(f64::from(RADIUS_SCALE * scene_radius / MAX_CELLS_PER_RADIUS));
    let center_cell = ((bounds.center().as_dvec3() - origin) / spacing).round();
    let radius_in_cells = RADIUS_SCALE * scene_radius / spacing as f32;

    let mut lines = MeshData { topology: Topology::Lines, ..MeshData::default() };
    let max_cell = radius_in_cells as i32 + 1;
    for (offset_axis, line_axis) in [(0, 2), (2, 0)] {
        for line in -max_cell..=max_cell {
            let is_major = (center_cell[offset_axis] + f64::from(line)) % MAJOR_LINE_INTERVAL == 0.0;
            for cell in -max_cell..=max_cell {
                let point = Vec3::AXES[offset_axis] * line as f32 + Vec3::AXES[line_axis] * cell as f32;
                let falloff = (1.0 - point.length_squared() / (radius_in_cells * radius_in_cells)).max(0.0);
                let index = lines.positions.len() as u32;
                lines.positions.push(basis.to_world(point));
                lines.colors.push(Vec3::ONE.extend(OPACITIES[usize::from(is_major)] * falloff * falloff));
                if cell > -max_cell && falloff + lines.colors[index as usize - 1].w > 0.0 {
                    lines.indices.extend([index - 1, index]);
                }
            }
        }
    }

    let is_background_light = background == Color::NONE || background.to_linear().y > LIGHT_BACKGROUND_THRESHOLD;
    let base_color = Vec3::splat(if is_background_light { 0.02 } else { 0.4 }).extend(1.0);
    let material = Material { base_color, alpha_mode: AlphaMode::Blend, unlit: true, ..Material::default() };
    let center = basis.to_world((origin + center_cell * spacing).as_vec3().with_y(bounds.min.y));
    let transform = Affine3::from_scale_rotation_translation(Vec3::splat(spacing as f32), Quat::IDENTITY, center);
    Some(Instance { object_id: 0, ..Instance::new(Arc::new(Mesh::new(&lines).ok()?), Arc::new(material), transform) })
}

/// Rounds `min_length` up to a "nice number": 1, 2 or 5 times a power of ten (Paul Heckbert, "Nice Numbers for Graph
/// Labels", Graphics Gems, 1990).
pub(crate) fn round_up_to_nice_number(min_length: f64) -> f64 {
    let power = libm::pow(10.0, libm::log10(min_length).floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|&length| length >= min_length).unwrap_or(10.0 * power)
}
