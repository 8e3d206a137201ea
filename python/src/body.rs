//! `alberti.RigidBody`.

use alberti::archive::Archive;
use alberti::math::DVec3;
use alberti::scene::desc::BodyDesc;
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::arguments::{Any, FromArgument, parse};
use crate::errors::{ArgumentNames, OrRaise};
use crate::pickling::impl_pickling;
use crate::tables::deserialize_arguments;

const ARGUMENT_NAMES: ArgumentNames = &[
    ("velocity", "linear_velocity"),
    ("spin", "angular_velocity"),
    ("drag", "linear_damping"),
    ("spin_drag", "angular_damping"),
];

/// The description of a rigid body, for `World.add_object`.
///
/// `type` is "dynamic", "kinematic" or "static". The body collides as its object is drawn, unless `collider` is "box",
/// "sphere", "capsule", "cylinder", "hull", "mesh" or "plane". Its mass follows from `density`, 1000 kg/m³ by default,
/// unless `mass` is given. Damping is in 1/s. It does not collide with bodies whose `layer` it `ignores`. A `sensor` only
/// reports overlaps. `lock` is as in a scene file, such as "rotation" or "2d".
#[pyclass(frozen, module = "alberti")]
#[derive(Archive)]
pub struct RigidBody(BodyDesc);

#[pymethods]
impl RigidBody {
    #[new]
    #[pyo3(signature = (
        r#type=None, *, collider=None, mass=None, density=None, friction=None, restitution=None, linear_velocity=None,
        angular_velocity=None, linear_damping=None, angular_damping=None, gravity_scale=None, layer=None, ignores=None,
        sensor=None, lock=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn new<'py>(
        r#type: Option<Any<'py>>,
        collider: Option<Any<'py>>,
        mass: Option<Any<'py>>,
        density: Option<Any<'py>>,
        friction: Option<Any<'py>>,
        restitution: Option<Any<'py>>,
        linear_velocity: Option<Any<'py>>,
        angular_velocity: Option<Any<'py>>,
        linear_damping: Option<Any<'py>>,
        angular_damping: Option<Any<'py>>,
        gravity_scale: Option<Any<'py>>,
        layer: Option<Any<'py>>,
        ignores: Option<Any<'py>>,
        sensor: Option<Any<'py>>,
        lock: Option<Any<'py>>,
    ) -> PyResult<Self> {
        parse!(linear_velocity: Option<DVec3>, angular_velocity: Option<DVec3>);
        parse!(linear_damping: Option<f64>, angular_damping: Option<f64>);
        let desc = BodyDesc {
            velocity: linear_velocity,
            spin: angular_velocity.map(|radians| radians.map(f64::to_degrees)),
            drag: linear_damping,
            spin_drag: angular_damping,
            ..deserialize_arguments(&[
                ("type", &r#type),
                ("collider", &collider),
                ("mass", &mass),
                ("density", &density),
                ("friction", &friction),
                ("restitution", &restitution),
                ("gravity_scale", &gravity_scale),
                ("layer", &layer),
                ("ignores", &ignores),
                ("sensor", &sensor),
                ("lock", &lock),
            ])?
        };
        desc.validate().or_raise_as(ARGUMENT_NAMES).map(|()| Self(desc))
    }
}

impl_pickling!(RigidBody);

/// A `RigidBody`, or only its type.
impl FromArgument for BodyDesc {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        if value.is_instance_of::<PyString>() {
            return crate::tables::deserialize(
                toml::Table::from_iter([("type".into(), value.to_string().into())]),
                name,
            );
        }
        Py::<RigidBody>::from_argument(value, name).map(|body| body.get().0.clone())
    }
}
