//! Water volumes, rendered as alpha-blended boxes, and as a tint from inside.

use std::cell::LazyCell;
use std::sync::Arc;

use crate::math::{Aabb, Affine3, Color, Quat, Vec3};
use crate::model::{AlphaMode, Material, Shape};
use crate::render::{Instance, WaterVolume};
use crate::scene::SceneContents;

/// How much smaller than its volume a box is drawn, as a fraction of its shortest side. This prevents z-fighting with
/// the sides of a tank of the same size.
const INSET_FRACTION: f32 = 0.002;

/// Converts the `volumes` whose color is not [`Color::NONE`] to world space.
pub(super) fn list_visible_volumes(
    volumes: &[(Aabb, Color)],
    contents: &SceneContents,
) -> impl Iterator<Item = WaterVolume> {
    (volumes.iter().filter(|(_, color)| *color != Color::NONE))
        .map(|&(bounds, color)| WaterVolume { bounds: contents.translate_to_world(bounds), color })
}

/// Builds an instance for each of `volumes`.
pub(in crate::world) fn build_instances(volumes: &[WaterVolume]) -> impl Iterator<Item = Instance> {
    let build_cube = || Shape::Box { size: Vec3::ONE }.mesh().expect("a cube is a valid mesh");
    let cube = LazyCell::new(move || Arc::new(build_cube()));
    volumes.iter().map(move |WaterVolume { bounds, color }| {
        let material = Material {
            base_color: color.to_linear(),
            roughness: 0.15,
            alpha_mode: AlphaMode::Blend,
            // The surface must also be visible from under water.
            two_sided: true,
            ..Material::default()
        };
        let size = bounds.size() - INSET_FRACTION * bounds.size().min_element();
        let transform = Affine3::from_scale_rotation_translation(size, Quat::IDENTITY, bounds.center());
        Instance { object_id: 0, ..Instance::new(Arc::clone(&cube), Arc::new(material), transform) }
    })
}
