//! Velocities, forces and impulses.

use alberti::math::{DQuat, Isometry, Vec3};
use alberti::physics::{BodyId, Explosion, RigidBody, Settings, Simulation};
use pyo3::prelude::*;

use super::{ObjectKey, World};
use crate::arguments::{Any, parse};
use crate::arrays::{create_matrix, create_vector};
use crate::errors::{OrRaise, create_value_error};

const DYNAMIC: &str = "a dynamic body";
const MOVING: &str = "a dynamic or kinematic body";

#[pymethods]
impl World {
    /// The gravitational acceleration in m/s². It can be set.
    #[getter]
    fn get_gravity<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        self.read(py, |world| Ok(world.simulation().settings().gravity)).map(|gravity| convert_vector(py, gravity))
    }

    #[setter]
    fn set_gravity(&self, py: Python, gravity: Any) -> PyResult<()> {
        parse!(gravity: Vec3);
        self.edit(py, |world| {
            let settings = Settings { gravity, ..*world.simulation().settings() };
            world.simulation_mut().set_settings(settings).or_raise()
        })
    }

    /// Returns the mass of an object's body in kilograms. It is infinite unless the body is dynamic.
    fn get_mass(&self, object: Any) -> PyResult<f32> {
        self.read_body(object, RigidBody::mass)
    }

    /// Returns whether steps skip an object's body because it is at rest.
    fn is_sleeping(&self, object: Any) -> PyResult<bool> {
        self.read_body(object, RigidBody::is_asleep)
    }

    /// Returns the velocity of the center of mass of an object's body, in m/s.
    fn get_linear_velocity<'py>(&self, py: Python<'py>, object: Any) -> PyResult<Any<'py>> {
        self.read_body(object, RigidBody::velocity).map(|velocity| convert_vector(py, velocity))
    }

    /// Returns the angular velocity of an object's body about the world's axes, in rad/s.
    fn get_angular_velocity<'py>(&self, py: Python<'py>, object: Any) -> PyResult<Any<'py>> {
        self.read_body(object, RigidBody::spin).map(|velocity| convert_vector(py, velocity))
    }

    /// Returns the linear and the angular velocities of the bodies of N `objects`, each of shape (N, 3).
    fn get_velocities<'py>(&self, py: Python<'py>, objects: Any) -> PyResult<(Any<'py>, Any<'py>)> {
        parse!(objects: Vec<ObjectKey>);
        let (linear, angular): (Vec<_>, Vec<_>) = self.read(py, |world| {
            let get_velocities =
                |body: &RigidBody| (body.velocity().as_dvec3().to_array(), body.spin().as_dvec3().to_array());
            objects.iter().map(|key| Ok(get_velocities(&world.simulation()[key.get_body(world, "objects")?]))).collect()
        })?;
        Ok((create_matrix(py, linear)?, create_matrix(py, angular)?))
    }

    /// Sets the linear velocity of an object's body, in m/s.
    fn set_linear_velocity(&self, object: Any, velocity: Any) -> PyResult<()> {
        parse!(velocity: Vec3);
        self.edit_body(object, MOVING, |simulation, body| simulation.set_velocity(body, velocity))
    }

    /// Sets the angular velocity of an object's body about the world's axes, in rad/s.
    fn set_angular_velocity(&self, object: Any, velocity: Any) -> PyResult<()> {
        parse!(velocity: Vec3);
        self.edit_body(object, MOVING, |simulation, body| simulation.set_spin(body, velocity))
    }

    /// Applies a `force` in newtons during the next step, at a `point` in the world or else at the center of mass.
    #[pyo3(signature = (object, force, point=None))]
    fn apply_force(&self, object: Any, force: Any, point: Option<Any>) -> PyResult<()> {
        parse!(force: Vec3, point: Option<Vec3>);
        self.edit_body(object, DYNAMIC, |simulation, body| {
            simulation.push_at(body, force, point.unwrap_or(simulation[body].center()))
        })
    }

    /// Applies a `torque` in newton meters during the next step.
    fn apply_torque(&self, object: Any, torque: Any) -> PyResult<()> {
        parse!(torque: Vec3);
        self.edit_body(object, DYNAMIC, |simulation, body| simulation.push(body, Vec3::ZERO, torque))
    }

    /// Applies an `impulse` in newton seconds, at a `point` in the world or else at the center of mass.
    #[pyo3(signature = (object, impulse, point=None))]
    fn apply_impulse(&self, object: Any, impulse: Any, point: Option<Any>) -> PyResult<()> {
        parse!(impulse: Vec3, point: Option<Vec3>);
        self.edit_body(object, DYNAMIC, |simulation, body| {
            simulation.kick_at(body, impulse, point.unwrap_or(simulation[body].center()))
        })
    }

    /// Makes a kinematic body reach a pose in the world during the next step, pushing dynamic bodies aside.
    #[pyo3(signature = (object, position, orientation=None))]
    fn set_kinematic_target(&self, object: Any, position: Any, orientation: Option<Any>) -> PyResult<()> {
        parse!(position: Vec3, orientation: Option<DQuat>);
        self.edit_body(object, "a kinematic body", |simulation, body| {
            let rotation = orientation.map_or(simulation[body].rotation(), |rotation| rotation.normalize().as_quat());
            simulation.move_to(body, Isometry { position, rotation })
        })
    }

    /// Pushes the bodies within `radius` away from `center`. A light body at the center gains `speed` m/s.
    fn apply_explosion(&self, py: Python, center: Any, radius: Any, speed: Any) -> PyResult<()> {
        parse!(center: Vec3, radius: f32, speed: f32);
        self.edit(py, |world| world.simulation_mut().explode(Explosion { center, radius, speed }).or_raise())
    }
}

impl World {
    fn read_body<T: Send>(&self, object: Any, get_value: fn(&RigidBody) -> T) -> PyResult<T> {
        let py = object.py();
        parse!(object: ObjectKey);
        self.read(py, |world| Ok(get_value(&world.simulation()[object.get_body(world, "object")?])))
    }

    /// Applies `edit`, which returns `false` unless the body is of the `expected` type.
    fn edit_body(
        &self,
        object: Any,
        expected: &str,
        edit: impl FnOnce(&mut Simulation, BodyId) -> bool + Send,
    ) -> PyResult<()> {
        let py = object.py();
        parse!(object: ObjectKey);
        self.edit(py, |world| {
            let body = object.get_body(world, "object")?;
            edit(world.simulation_mut(), body).ok_or_else(|| {
                create_value_error("object", format_args!("must have {expected}, but object {object} does not"))
            })
        })
    }
}

pub fn convert_vector(py: Python, vector: Vec3) -> Any {
    create_vector(py, vector.as_dvec3().to_array())
}
