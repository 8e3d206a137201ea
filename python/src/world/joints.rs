//! Joints and their motors.

use alberti::math::DVec3;
use alberti::physics::{JointId, Motor};
use alberti::scene::desc::{JointDesc, JointKind};
use pyo3::prelude::*;
use toml::{Table, Value};

use super::keys::resolve_all;
use super::{ObjectKey, World};
use crate::arguments::{Any, Parse, parse};
use crate::errors::{OrRaise, create_id_error, create_value_error};
use crate::tables::deserialize;

#[pymethods]
impl World {
    /// Joins the bodies of two objects in their current poses, or one to the world, and returns the joint's id.
    ///
    /// `type` is "ball", "hinge", "slider", "fixed" or "spring". `anchor` and `axis` are in world coordinates. `limits` are
    /// relative to the current pose, in radians or meters; those of a spring bound its length. A spring runs from `anchor`
    /// to `end`, and has a rest `length`, a `stiffness` in N/m and a `damping` in N·s/m. With `collide`, the two bodies
    /// still collide.
    #[pyo3(signature = (
        r#type, bodies, *, anchor=None, axis=None, limits=None, end=None, length=None, stiffness=None, damping=None,
        collide=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn add_joint(
        &self,
        r#type: Any,
        bodies: Any,
        anchor: Option<Any>,
        axis: Option<Any>,
        limits: Option<Any>,
        end: Option<Any>,
        length: Option<Any>,
        stiffness: Option<Any>,
        damping: Option<Any>,
        collide: Option<Any>,
    ) -> PyResult<u64> {
        let table =
            Table::from_iter([("type".into(), r#type.parse("type")?), ("bodies".into(), Value::Array(Vec::new()))]);
        let (py, JointDesc { kind, .. }) = (bodies.py(), deserialize(table, "")?);
        parse!(bodies: Vec<ObjectKey>, anchor: Option<DVec3>, axis: Option<DVec3>, limits: Option<[f64; 2]>);
        parse!(end: Option<DVec3>, length: Option<f64>, stiffness: Option<f64>, damping: Option<f64>, collide: Option<bool>);
        let limits = limits.map(|limits| if kind == JointKind::Hinge { limits.map(f64::to_degrees) } else { limits });
        self.edit(py, |world| {
            let joint = JointDesc::new(kind, resolve_all(&bodies, world, "bodies")?);
            let desc = JointDesc { anchor, axis, limits, end, length, stiffness, damping, collide, ..joint };
            world.add_joint(&desc).map(JointId::to_bits).or_raise()
        })
    }

    /// Removes a joint.
    fn remove_joint(&self, py: Python, joint: Any) -> PyResult<()> {
        self.remove_item(py, joint, "joint", |world, bits| world.remove_joint(JointId::from_bits(bits)))
    }

    /// The ids of all joints, in order of creation until one is removed.
    #[getter]
    fn joints(&self, py: Python) -> PyResult<Vec<u64>> {
        self.read(py, |world| Ok(world.simulation().joints().map(|(id, ..)| id.to_bits()).collect()))
    }

    /// Returns a hinge's angle in radians or a slider's distance, relative to the initial pose, or a spring's length.
    fn get_joint_position(&self, py: Python, joint: Any) -> PyResult<f32> {
        parse!(joint: u64);
        let position = self.read(py, |world| Ok(world.simulation().joint_position(JointId::from_bits(joint))))?;
        position.ok_or_else(|| create_id_error("joint", "joint", joint))
    }

    /// Drives a hinge or a slider at `velocity` rad/s or m/s, with at most `max_force` N·m or N. A `max_force` of 0 frees it.
    fn set_joint_motor(&self, py: Python, joint: Any, velocity: Any, max_force: Any) -> PyResult<()> {
        parse!(joint: u64, velocity: f32, max_force: f32);
        let (id, motor) = (JointId::from_bits(joint), Motor { speed: velocity, strength: max_force });
        self.edit(py, |world| {
            world.simulation().contains_joint(id).ok_or_else(|| create_id_error("joint", "joint", joint))?;
            world
                .simulation()
                .joint_axis(id)
                .ok_or_else(|| create_value_error("joint", "must be a hinge or a slider"))?;
            world.simulation_mut().set_motor(id, (max_force != 0.0).then_some(motor)).ok_or_else(|| {
                create_value_error(
                    "velocity",
                    format_args!("and `max_force` are out of range: {velocity} and {max_force}"),
                )
            })
        })
    }
}
