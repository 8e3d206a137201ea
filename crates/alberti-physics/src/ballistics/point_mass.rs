//! A single point mass, integrated exactly or by explicit or semi-implicit Euler.

use super::flight::Flight;
use alberti_core::Invalid;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::Vec3;

/// A time integration method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Integrator {
    /// Forward Euler: `x += v dt`, then `v += a dt`. It overestimates the height of a trajectory.
    ExplicitEuler,
    /// Symplectic Euler: `v += a dt`, then `x += v dt`. It underestimates the height of a trajectory.
    SemiImplicitEuler,
    /// The closed-form solution, which does not depend on the timestep.
    #[default]
    Exact,
}

/// A point without collision, whose total acceleration is `acceleration + force / mass − drag × velocity`.
///
/// ```
/// use alberti_core::math::Vec3;
/// use alberti_physics::PointMass;
///
/// let mut point = PointMass { acceleration: Vec3::Y * -10.0, ..PointMass::default() };
/// point.step(2.0)?;
/// assert_eq!(point.position.y, -20.0);
/// # Ok::<(), alberti_physics::Invalid>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PointMass {
    /// Position, in meters.
    pub position: Vec3,
    /// Velocity, in meters per second.
    pub velocity: Vec3,
    /// Acceleration that is independent of mass, such as gravity and wind, in meters per second squared.
    pub acceleration: Vec3,
    /// Applied force, in newtons. A step does not clear it.
    pub force: Vec3,
    /// Mass, in kilograms; 1 by default.
    pub mass: f32,
    /// Linear drag coefficient, in 1/s: the `k` in `a = g + w − k v`.
    pub drag: f32,
    /// The integration method of [`PointMass::step`].
    pub integrator: Integrator,
}

impl Default for PointMass {
    fn default() -> Self {
        let [position, velocity, acceleration, force] = [Vec3::ZERO; 4];
        Self { position, velocity, acceleration, force, mass: 1.0, drag: 0.0, integrator: Integrator::default() }
    }
}

impl PointMass {
    /// Validates the fields, and reports the first that is out of range.
    #[doc(alias = "validate")]
    pub fn check(&self) -> Result<(), Invalid> {
        let vectors = [self.position, self.velocity, self.acceleration, self.force];
        for (vector, field) in vectors.into_iter().zip(["position", "velocity", "acceleration", "force"]) {
            Invalid::check_finite(vector, field)?;
        }
        Invalid::check_range(self.mass, 1e-9..=1e18, "mass")?;
        Invalid::check_range(self.drag, 0.0..=1e6, "drag")
    }

    /// Returns the motion model that combines `acceleration`, `force` and `drag`.
    pub fn flight(&self) -> Flight {
        Flight { constant_acceleration: self.acceleration + self.force / self.mass, drag: self.drag }
    }

    /// Advances the state by `dt` seconds. Both Euler methods diverge if `drag × dt` exceeds 2; a later step then
    /// fails, once the state is out of range.
    pub fn step(&mut self, dt: f32) -> Result<(), Invalid> {
        self.check()?;
        Invalid::check_range(dt, 0.0..=MAX_MAGNITUDE, "dt")?;
        let (flight, Self { position, velocity, .. }) = (self.flight(), *self);
        let euler_velocity = velocity + flight.acceleration(velocity) * dt;
        (self.position, self.velocity) = match self.integrator {
            Integrator::ExplicitEuler => (position + velocity * dt, euler_velocity),
            Integrator::SemiImplicitEuler => (position + euler_velocity * dt, euler_velocity),
            Integrator::Exact => flight.after(position, velocity, dt),
        };
        Ok(())
    }
}
