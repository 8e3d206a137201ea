//! Particle emitters. Particles are massless projectiles with random initial states, whose size and opacity depend on
//! their age.

use std::f32::consts::{PI, TAU};

use super::projectiles::{Bounce, ProjectileKind, Projectiles};
use crate::Simulation;
use alberti_core::Invalid;
use alberti_core::archive::Archive;
use alberti_core::invalid::MAX_MAGNITUDE;
use alberti_core::math::{Polar, Vec3};
use alberti_core::rng::Rng;

/// The settings of a particle emitter. Start from [`Emitter::sparks`] or [`Emitter::gas`].
#[doc(alias = "EmitterSettings")]
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Emitter {
    /// Center of the sphere in which particles spawn, in world space.
    pub position: Vec3,
    /// Radius of the spawn sphere, in meters.
    pub radius: f32,
    /// Axis of the emission cone, of any nonzero length; +Y by default.
    pub direction: Vec3,
    /// Half-angle of the emission cone, in radians. At π, particles are emitted in every direction.
    #[doc(alias = "cone_angle")]
    pub spread: f32,
    /// Mean initial speed, in meters per second.
    pub speed: f32,
    /// Maximum relative deviation of each particle's speed and lifetime from the mean, in [0, 1].
    pub variation: f32,
    /// Particles emitted per second, up to 10,000,000.
    pub rate: f32,
    /// Number of additional particles emitted at the start time.
    pub burst: u32,
    /// Delay before emission starts, in seconds.
    #[doc(alias = "start_delay")]
    pub start: f32,
    /// Duration of emission at `rate`, in seconds; infinite by default.
    pub duration: f32,
    /// Initial particle diameter, in meters. It affects only rendering.
    pub size: f32,
    /// Particle diameter at the end of its lifetime, in meters.
    pub end_size: f32,
    /// Motion, lifetime and collision settings. `mass` must be zero: particles apply no impulses.
    pub particle: ProjectileKind,
    /// Seed of the random number generator.
    pub seed: u64,
}

impl Emitter {
    /// Limit on the live particles of one emitter, counted as `burst` plus `rate` times the longest lifetime.
    pub const MAX_PARTICLES: usize = 4_000_000;

    /// Preset: small, fast, short-lived particles that fall and bounce.
    pub fn sparks() -> Self {
        let bounce = Some(Bounce { restitution: 0.4, friction: 0.3 });
        Self {
            position: Vec3::ZERO,
            radius: 0.0,
            direction: Vec3::Y,
            spread: 0.6,
            speed: 5.0,
            variation: 0.4,
            rate: 200.0,
            burst: 0,
            start: 0.0,
            duration: f32::INFINITY,
            size: 0.03,
            end_size: 0.01,
            particle: ProjectileKind { lifetime: 1.5, drag: 0.5, bounce, ..ProjectileKind::default() },
            seed: 0,
        }
    }

    /// Preset: particles that rise at about 1 m/s, drift in the wind, grow, and slide along surfaces.
    #[doc(alias = "smoke")]
    pub fn gas() -> Self {
        let (sparks, bounce) = (Self::sparks(), Some(Bounce { restitution: 0.0, friction: 0.0 }));
        let particle = ProjectileKind { lifetime: 5.0, drag: 1.0, gravity_scale: -0.1, bounce, ..sparks.particle };
        Self { radius: 0.1, speed: 1.0, variation: 0.3, rate: 60.0, size: 0.25, end_size: 1.5, particle, ..sparks }
    }

    /// Returns these settings with `position` replaced.
    #[doc(alias = "with_position")]
    pub fn at(self, position: Vec3) -> Self {
        Self { position, ..self }
    }

    /// Validates the fields, and reports the first that is out of range.
    #[doc(alias = "validate")]
    pub fn check(&self) -> Result<(), Invalid> {
        let Self { direction, spread, duration, particle: ProjectileKind { mass, .. }, .. } = *self;
        self.particle.check()?;
        Invalid::check(
            mass == 0.0,
            "mass",
            format_args!("must be 0 for particles, which apply no impulses, got {mass}"),
        )?;
        Invalid::check_finite(self.position, "position")?;
        Invalid::check_finite(direction, "direction")?;
        Invalid::check(
            direction.try_normalize().is_some(),
            "direction",
            format_args!("must not be zero, got {direction}"),
        )?;
        // `spread` is in radians; the message uses degrees, as scene files do.
        Invalid::check(
            (0.0..=PI).contains(&spread),
            "spread",
            format_args!("must be in [0, 180] degrees, got {:.2}", spread.to_degrees()),
        )?;
        Invalid::check(duration >= 0.0, "duration", format_args!("must be at least 0, got {duration}"))?;
        for (value, range, field) in [
            (self.radius, 0.0..=1e6, "radius"),
            (self.speed, 0.0..=1e6, "speed"),
            (self.variation, 0.0..=1.0, "variation"),
            (self.rate, 0.0..=1e7, "rate"),
            (self.start, 0.0..=MAX_MAGNITUDE, "start"),
            (self.size, 0.0..=1e6, "size"),
            (self.end_size, 0.0..=1e6, "end_size"),
        ] {
            Invalid::check_range(value, range, field)?;
        }
        let (peak_count, limit) = (self.peak_particle_count(), Self::MAX_PARTICLES);
        let continuous_count = peak_count - self.burst as usize;
        Invalid::check(
            peak_count <= limit,
            if continuous_count > self.burst as usize { "rate" } else { "burst" },
            format_args!("produces up to {peak_count} particles at once; the limit is {limit}"),
        )
    }

    /// Returns an upper bound on the number of particles that are alive at one time.
    pub fn peak_particle_count(&self) -> usize {
        let max_lifetime = (self.particle.lifetime * (1.0 + self.variation)).min(self.duration);
        ((self.rate * max_lifetime).ceil() as usize).saturating_add(self.burst as usize)
    }
}

/// A snapshot of one particle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Particle {
    /// Sequence number in emission order, starting at zero.
    pub id: u64,
    /// World-space position of the center, in meters.
    pub position: Vec3,
    /// Velocity, in meters per second.
    pub velocity: Vec3,
    /// Diameter, in meters.
    pub size: f32,
    /// Elapsed fraction of the lifetime, in [0, 1].
    pub age: f32,
    /// Opacity, `1 − smoothstep(age)`.
    pub opacity: f32,
}

/// A particle system: a running emitter and its live particles. A clone evolves identically to the original.
#[doc(alias = "ParticleSystem")]
#[derive(Clone, Debug, Archive)]
pub struct Particles {
    emitter: Emitter,
    /// The emitter's position at the end of the last step.
    previous_position: Vec3,
    projectiles: Projectiles,
    rng: Rng,
    /// Seconds since emission started; negative during the start delay.
    elapsed_time: f64,
    /// Number of particles emitted at `rate` so far. It excludes the burst.
    emitted_count: u64,
}

impl Particles {
    /// Creates a particle system that has no particles yet. Fails if `emitter` is invalid.
    pub fn new(emitter: Emitter) -> Result<Self, Invalid> {
        emitter.check()?;
        let (projectiles, rng) = (Projectiles::new(emitter.particle)?, Rng::new(emitter.seed));
        let elapsed_time = -f64::from(emitter.start);
        Ok(Self { emitter, previous_position: emitter.position, projectiles, rng, elapsed_time, emitted_count: 0 })
    }

    /// Returns the settings, with the current position and direction.
    pub fn emitter(&self) -> &Emitter {
        &self.emitter
    }

    /// Moves the emitter to `position` during the next step. Spawn positions are interpolated along the path.
    pub fn move_to(&mut self, position: Vec3) -> Result<(), Invalid> {
        self.set_emitter(self.emitter.at(position))
    }

    /// Sets the axis of the emission cone.
    pub fn set_direction(&mut self, direction: Vec3) -> Result<(), Invalid> {
        self.set_emitter(Emitter { direction, ..self.emitter })
    }

    fn set_emitter(&mut self, emitter: Emitter) -> Result<(), Invalid> {
        emitter.check().map(|()| self.emitter = emitter)
    }

    /// Emits particles and advances them through the simulation's next step. Call it before [`Simulation::step`].
    /// Bodies are not affected.
    pub fn step(&mut self, simulation: &mut Simulation) {
        let (dt, rate) = (f64::from(simulation.settings.dt), f64::from(self.emitter.rate));
        let (start, end) = (self.elapsed_time, self.elapsed_time + dt);
        if start <= 0.0 && end > 0.0 {
            (0..self.emitter.burst).for_each(|_| self.emit_particle(-start, dt));
        }
        // Each particle spawns at its own time within the step, so that a stream shows no banding.
        let target_count = (end.min(self.emitter.duration.into()) * rate).round() as u64;
        for index in std::mem::replace(&mut self.emitted_count, target_count)..target_count {
            self.emit_particle(((index as f64 + 0.5) / rate - start).clamp(0.0, dt), dt);
        }
        self.projectiles.advance(simulation, false);
        (self.elapsed_time, self.previous_position) = (end, self.emitter.position);
    }

    /// Spawns a particle `delay` seconds into the step, sampling the spawn sphere and the emission cone uniformly.
    fn emit_particle(&mut self, delay: f64, dt: f64) {
        let (Emitter { position, radius, direction, spread, speed, variation, particle, .. }, rng) =
            (self.emitter, &mut self.rng);
        let offset = rng.next_unit_vector() * (radius * libm::cbrtf(rng.next_f32()));
        let (axis, cosine) = (direction.normalize(), rng.next_in_range(libm::cosf(spread)..1.0).min(1.0));
        let radial = Polar { length: (1.0 - cosine * cosine).sqrt(), angle: rng.next_in_range(0.0..TAU) }.to_vector();
        let (right, up) = axis.any_orthonormal_pair();
        let [speed, lifetime] =
            [speed, particle.lifetime].map(|mean| mean * (1.0 + rng.next_in_range(-variation..variation)));
        let velocity = (axis * cosine + right * radial.x + up * radial.y) * speed;
        let position = self.previous_position.lerp(position, (delay / dt) as f32) + offset;
        self.projectiles.spawn(None, (position, velocity), delay, lifetime);
    }

    /// Returns the number of live particles.
    pub fn len(&self) -> usize {
        self.projectiles.len()
    }

    /// Whether there are no live particles.
    pub fn is_empty(&self) -> bool {
        self.projectiles.is_empty()
    }

    /// Iterates over the live particles, in a deterministic order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Particle> {
        let Emitter { size, end_size, .. } = self.emitter;
        self.projectiles.iter().map(move |projectile| {
            let age = (projectile.age / projectile.lifetime).clamp(0.0, 1.0);
            let (size, opacity) = (size + (end_size - size) * age, (1.0 - age) * (1.0 - age) * (1.0 + 2.0 * age));
            Particle {
                id: projectile.id.0,
                position: projectile.position,
                velocity: projectile.velocity,
                size,
                age,
                opacity,
            }
        })
    }

    /// Returns a hash of every position and velocity. It is identical on every CPU and thread count.
    pub fn hash(&self) -> u64 {
        self.projectiles.hash()
    }
}
