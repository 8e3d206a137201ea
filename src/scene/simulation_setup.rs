//! The constant part of a scene's simulation: its timestep and its scheduled events.

use std::sync::Arc;

use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{Aabb, Color};
use crate::model::Material;
use crate::physics::{Explosion, Projectiles};

/// The default timestep, in seconds.
pub(super) const DEFAULT_DT: f64 = 1.0 / 60.0;

/// A scene's timestep, water and scheduled events.
#[derive(Clone, Debug, Archive)]
pub(crate) struct SimulationSetup {
    /// The world's up axis: Y or Z.
    pub up: UpAxis,
    /// The timestep in seconds. The simulation's own is an `f32`, whose rounding error would accumulate in a clock.
    pub dt: f64,
    /// The default duration of a run, in seconds; zero if nothing can move.
    pub duration: f64,
    pub water_volumes: Vec<(Aabb, Color)>,
    /// `(step, explosion)`, sorted by step. An event is due after `step` steps.
    pub explosions: Vec<(u64, Explosion)>,
    /// `(step, index into projectiles)`, sorted by step.
    pub launches: Vec<(u64, usize)>,
    pub projectiles: Vec<ProjectileSetup>,
}

/// A `[[projectile]]` of the scene.
#[derive(Clone, Debug, Archive)]
pub(crate) struct ProjectileSetup {
    pub name: String,
    /// A set that holds only this projectile, in its launch state.
    pub initial_set: Projectiles,
    pub material: Arc<Material>,
    /// The time in seconds at which it reaches its target, or its launch time if it has no target.
    pub arrival_time: f64,
}

impl SimulationSetup {
    /// Creates a setup with the timestep `dt`, and no water or events.
    pub fn new(dt: f64, up: UpAxis) -> Self {
        Self {
            up,
            dt,
            duration: 0.0,
            water_volumes: Vec::new(),
            explosions: Vec::new(),
            launches: Vec::new(),
            projectiles: Vec::new(),
        }
    }

    /// Whether anything in the scene's simulation can move.
    pub fn is_dynamic(&self) -> bool {
        self.duration > 0.0
    }

    /// Returns the minimum number of steps that reach `seconds`, and the fraction of the last step that precedes it.
    pub fn count_steps_to(&self, seconds: f64) -> (u64, f32) {
        count_steps(seconds, self.dt)
    }
}

/// Like [`SimulationSetup::count_steps_to`], for steps of `dt` seconds.
pub(super) fn count_steps(seconds: f64, dt: f64) -> (u64, f32) {
    /// A time within this many steps of a step's end snaps to that end, which absorbs rounding errors.
    const TOLERANCE: f64 = 1e-6;
    let exact_steps = (seconds / dt).max(0.0);
    let step_count = (exact_steps - TOLERANCE).ceil();
    (
        step_count as u64,
        if step_count - exact_steps < TOLERANCE { 1.0 } else { (1.0 - (step_count - exact_steps)) as f32 },
    )
}
