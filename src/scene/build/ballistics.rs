//! The ballistics and collision keys shared by projectiles, launchers and emitters.

use std::sync::Arc;

use crate::math::Color;
use crate::model::{AlphaMode, Material};
/// Evaluates to the [`ProjectileKind`](crate::physics::ProjectileKind) described by `$desc`. Absent keys take their
/// values from `$defaults`.
///
/// This is a macro because each desc declares the keys itself, with its own defaults.
macro_rules! build_projectile_kind {
    ($desc:ident, $defaults:expr, $layers:expr) => {{
        use super::values::get_f32_or;
        use crate::physics::{Bounce, Filter, ProjectileKind};

        let defaults: ProjectileKind = $defaults;
        let has_bounce_keys = $desc.restitution.is_some() || $desc.friction.is_some();
        let bounce = defaults.bounce.or(has_bounce_keys.then_some(Bounce { restitution: 0.0, friction: 0.5 }));
        ProjectileKind {
            lifetime: get_f32_or($desc.lifetime, defaults.lifetime),
            drag: get_f32_or($desc.drag, defaults.drag),
            gravity_scale: get_f32_or($desc.gravity_scale, defaults.gravity_scale),
            wind_scale: get_f32_or($desc.wind_scale, defaults.wind_scale),
            bounce: bounce.map(|defaults| Bounce {
                restitution: get_f32_or($desc.restitution, defaults.restitution),
                friction: get_f32_or($desc.friction, defaults.friction),
            }),
            filter: Filter { ignores: $layers.get_mask(&$desc.ignores), ..defaults.filter },
            ..defaults
        }
    }};
}
pub(super) use build_projectile_kind;

pub(super) fn create_projectile_material(color: Color) -> Arc<Material> {
    let base_color = color.to_linear();
    let alpha_mode = if base_color.w < 1.0 { AlphaMode::Blend } else { AlphaMode::Opaque };
    Arc::new(Material { base_color, alpha_mode, roughness: 0.4, ..Material::default() })
}
