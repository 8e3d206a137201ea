//! The `[[light]]` tables.

use super::rules::reject_keys;
use super::table::define_desc;
use super::{DescError, ObjectRef};
use crate::math::{Color, DVec3};
use crate::scene::Switch;

define_desc! {
    /// A light source.
    #[validate = check_relations]
    pub struct LightDesc {
        /// Light type. A directional light has no falloff; point and spot lights have inverse-square falloff.
        #[key = "type"]
        #[required = true]
        pub kind: LightKind,
        /// Light color. Default: white.
        pub color: Option<Color>,
        /// Intensity. The default, π, renders a surface facing the light in its base color (at 1 m, with falloff).
        pub intensity: Option<f64> as NonNegative,
        /// Point and spot (required): position in meters.
        pub position: Option<DVec3> as Point,
        /// Directional and spot: direction in which the light travels. Default: down.
        pub direction: Option<DVec3> as Direction,
        /// Point and spot: distance in meters at which the intensity reaches 0. Default: infinite.
        pub range: Option<f64> as Positive,
        /// Point and spot: `[c, l, q]`, which divides the intensity by c + l d + q d² at d meters. Default: `[0, 0, 1]`.
        pub attenuation: Option<DVec3> as Point,
        /// Spot: angle from the axis at which falloff begins, in degrees. Default: 0.
        pub inner_angle: Option<f64> as ConeAngle,
        /// Spot: angle from the axis at which the intensity reaches 0, in degrees. Default: 45.
        pub outer_angle: Option<f64> as ConeAngle,
        /// Whether the light casts shadows. Default: on.
        pub shadows: Option<Switch>,
        /// Unique light name.
        pub name: Option<String>,
        /// Name of the object that the light is attached to. `position` and `direction` are then relative to it.
        pub parent: Option<ObjectRef>,
    }
}

alberti_core::keyword_enum! {
    /// The type of a light.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum LightKind {
        /// Parallel rays, with no falloff.
        #[default]
        Directional = "directional",
        /// Rays in all directions from `position`.
        Point = "point",
        /// A cone of rays from `position`.
        Spot = "spot",
    }
}

impl LightDesc {
    /// Creates a white directional light that travels along `direction`.
    pub fn directional(direction: DVec3) -> Self {
        Self { kind: LightKind::Directional, direction: Some(direction), ..Self::default() }
    }

    /// Creates a white point light.
    pub fn point(position: DVec3) -> Self {
        Self { kind: LightKind::Point, position: Some(position), ..Self::default() }
    }

    /// Creates a white spot light that points along `direction`.
    pub fn spot(position: DVec3, direction: DVec3) -> Self {
        Self { kind: LightKind::Spot, direction: Some(direction), ..Self::point(position) }
    }

    /// Returns the inner and outer cone angles in radians.
    pub(crate) fn resolve_cone_angles(&self) -> [f32; 2] {
        [self.inner_angle.unwrap_or(0.0), self.outer_angle.unwrap_or(45.0)].map(|degrees| degrees.to_radians() as f32)
    }

    fn check_relations(&self) -> Result<(), DescError> {
        match self.kind {
            LightKind::Directional => {
                reject_keys!(self: position, range, attenuation, inner_angle, outer_angle; "a directional light");
                return Ok(());
            }
            LightKind::Point => reject_keys!(self: direction, inner_angle, outer_angle; "a point light"),
            LightKind::Spot => {}
        }
        if let Some(value) = self.attenuation.filter(|value| value.min_element() < 0.0 || value.max_element() < 1e-9) {
            let message = format!("`attenuation` must have a positive coefficient and no negative one, got {value}");
            return Err(DescError::new("attenuation", message));
        }
        let [inner, outer] = self.resolve_cone_angles();
        if inner >= outer {
            let (inner, outer) = (inner.to_degrees(), outer.to_degrees());
            let message =
                format!("`inner_angle` ({inner:.1} degrees) must be less than `outer_angle` ({outer:.1} degrees)");
            return Err(DescError::new(
                if self.inner_angle.is_some() { "inner_angle" } else { "outer_angle" },
                message,
            ));
        }
        self.position.is_some().ok_or_else(|| DescError::new("type", "a point or spot light requires a `position`"))
    }
}
