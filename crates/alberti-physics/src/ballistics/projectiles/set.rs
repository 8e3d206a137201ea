//! Storage and stepping of a set of projectiles.

use super::free_flight::{Obstacles, PathBounds, ProjectileBlock};
use super::kind::ProjectileKind;
use super::projectile::{Impact, Projectile, ProjectileId, ProjectileMetadata};
use super::trace::ProjectileStep;
use crate::{BodyId, Simulation};
use alberti_core::archive::Archive;
use alberti_core::hash::hash_floats;
use alberti_core::math::Vec3;
use alberti_core::simd::{LANES, iter_set_bits};
use alberti_core::{Invalid, parallel};

/// Blocks per chunk, which is the unit of culling and of parallel work. A chunk fits the L1 cache.
const CHUNK_BLOCKS: usize = 64;
/// A projectile is removed if it expires within this many timesteps. The excess over 1 prevents rounding in `dt` from
/// adding a step to a lifetime that is an integer number of steps.
const EXPIRY_STEPS: f64 = 1.001;
/// The timestep, in seconds, below which rounding errors are compensated. That takes a scalar pass over the set. Above
/// it, a projectile at 1 m/s and 100 m from the origin loses under 0.4% of its motion.
const MAX_COMPENSATED_DT: f32 = 1e-3;

/// The working data of one chunk during a step.
#[derive(Clone, Debug, Default, Archive)]
struct ChunkScratch {
    obstacles: Obstacles,
    /// The bounds of the chunk's paths, if they contain too many obstacles to test individually. The chunk is then
    /// deferred to the occupancy grid pass.
    deferred_bounds: Option<PathBounds>,
    output: ChunkOutput,
}

/// The impacts and removals of one chunk in one step.
#[derive(Clone, Debug, Default, Archive)]
struct ChunkOutput {
    /// Each impact, and its lever arm from the body's center of mass at the time of impact.
    impacts: Vec<(Impact, Vec3)>,
    /// Indices of the projectiles to remove, in ascending order.
    removed_indices: Vec<usize>,
}

/// A view of up to [`CHUNK_BLOCKS`] consecutive blocks.
struct ProjectileChunk<'a> {
    /// Index of the chunk's first projectile in the set.
    start_index: usize,
    blocks: &'a mut [ProjectileBlock],
    min_expiry_times: &'a mut [f64],
    metadata: &'a [ProjectileMetadata],
}

impl ProjectileChunk<'_> {
    /// Advances the chunk by one step. Projectiles from `first_new_index` on may spawn partway through it.
    fn advance(
        &mut self,
        step: &ProjectileStep,
        first_new_index: usize,
        obstacles: Option<&Obstacles>,
        output: &mut ChunkOutput,
    ) {
        let mut trace_masks = [0; CHUNK_BLOCKS];
        for (index, metadata) in self.metadata.iter().enumerate().skip(first_new_index.saturating_sub(self.start_index))
        {
            trace_masks[index / LANES] |= u16::from(metadata.spawn_time > step.start_time) << (index % LANES);
        }
        step.advance_free_flight(self.blocks, self.metadata.len(), obstacles, &mut trace_masks);
        let end_time = step.start_time + EXPIRY_STEPS * f64::from(step.dt);
        for (block_index, (block, metadata)) in self.blocks.iter_mut().zip(self.metadata.chunks(LANES)).enumerate() {
            let mut removed_mask = 0_u16;
            for lane in iter_set_bits(trace_masks[block_index]) {
                match step.trace_projectile(block.get(lane), &metadata[lane], &mut output.impacts) {
                    Some(state) => block.set(lane, state),
                    None => removed_mask |= 1 << lane,
                }
            }
            if self.min_expiry_times[block_index] <= end_time {
                removed_mask |=
                    metadata.iter().rfold(0, |mask, entry| mask << 1 | u16::from(entry.expiry_time() <= end_time));
                let later_times = metadata.iter().map(ProjectileMetadata::expiry_time).filter(|&time| time > end_time);
                self.min_expiry_times[block_index] = later_times.fold(f64::INFINITY, f64::min);
            }
            output
                .removed_indices
                .extend(iter_set_bits(removed_mask).map(|lane| self.start_index + block_index * LANES + lane));
        }
    }
}

/// A set of projectiles of one kind. They collide with a simulation's bodies at any speed, and never with each other.
/// A clone evolves identically to the original.
///
/// ```
/// use alberti_core::math::vec3;
/// use alberti_physics::{Body, Collider, ProjectileKind, Projectiles, Simulation};
///
/// let mut simulation = Simulation::default();
/// let wall = simulation.add(Body::fixed(Collider::cuboid(vec3(0.01, 4.0, 4.0))).at(vec3(50.0, 0.0, 0.0)))?;
/// let mut bullets = Projectiles::new(ProjectileKind::default())?;
/// bullets.fire(vec3(0.0, 1.0, 0.0), vec3(900.0, 0.0, 0.0))?;
/// while !bullets.is_empty() {
///     bullets.step(&mut simulation);
///     simulation.step();
/// }
/// assert_eq!(bullets.impacts()[0].body, wall);
/// # Ok::<(), alberti_physics::Invalid>(())
/// ```
#[derive(Clone, Debug, Archive)]
pub struct Projectiles {
    kind: ProjectileKind,
    blocks: Vec<ProjectileBlock>,
    /// For each block, a lower bound on the expiry times of its projectiles.
    min_expiry_times: Vec<f64>,
    metadata: Vec<ProjectileMetadata>,
    /// What rounding has discarded from each position and velocity. Empty unless the timestep is small.
    remainders: Vec<(Vec3, Vec3)>,
    /// Projectiles from this index on have not been stepped yet.
    first_new_index: usize,
    next_id: u64,
    /// Total simulated time, in seconds.
    elapsed_time: f64,
    impacts: Vec<Impact>,
    chunk_scratch: Vec<ChunkScratch>,
}

impl Projectiles {
    /// The maximum number of projectiles in one set.
    pub const MAX_COUNT: usize = 1 << 24;

    /// Creates an empty set. Fails if `kind` is invalid.
    pub fn new(kind: ProjectileKind) -> Result<Self, Invalid> {
        kind.check()?;
        Ok(Self {
            kind,
            blocks: Vec::new(),
            min_expiry_times: Vec::new(),
            metadata: Vec::new(),
            remainders: Vec::new(),
            first_new_index: 0,
            next_id: 0,
            elapsed_time: 0.0,
            impacts: Vec::new(),
            chunk_scratch: Vec::new(),
        })
    }

    /// Returns the settings that every projectile in the set shares.
    pub fn kind(&self) -> &ProjectileKind {
        &self.kind
    }

    /// Spawns a projectile. Fails if `position` or `velocity` is not finite, or the set is full.
    #[doc(alias = "spawn")]
    pub fn fire(&mut self, position: Vec3, velocity: Vec3) -> Result<ProjectileId, Invalid> {
        self.fire_from(None, position, velocity)
    }

    /// Like [`Projectiles::fire`], but the projectile never hits the body `shooter`.
    pub fn fire_from(
        &mut self,
        shooter: impl Into<Option<BodyId>>,
        position: Vec3,
        velocity: Vec3,
    ) -> Result<ProjectileId, Invalid> {
        Invalid::check_finite(position, "position")?;
        Invalid::check_finite(velocity, "velocity")?;
        if self.len() >= Self::MAX_COUNT {
            return Err(Invalid::new("projectiles", format!("has reached its limit of {} at once", Self::MAX_COUNT)));
        }
        Ok(self.spawn(shooter.into(), (position, velocity), 0.0, self.kind.lifetime))
    }

    /// Adds a projectile that starts from `state`, a position and a velocity, `delay` seconds into the next step.
    pub(in crate::ballistics) fn spawn(
        &mut self,
        shooter: Option<BodyId>,
        state: (Vec3, Vec3),
        delay: f64,
        lifetime: f32,
    ) -> ProjectileId {
        let (index, id) = (self.len(), ProjectileId(self.next_id));
        if index.is_multiple_of(LANES) {
            self.blocks.push(ProjectileBlock::default());
            self.min_expiry_times.push(f64::INFINITY);
        }
        self.metadata.push(ProjectileMetadata { id, shooter, spawn_time: self.elapsed_time + delay, lifetime });
        self.set_state(index, state);
        self.next_id += 1;
        id
    }

    /// Stores a position and velocity, and updates the block's expiry bound. `metadata[index]` must already be set.
    fn set_state(&mut self, index: usize, state: (Vec3, Vec3)) {
        self.blocks[index / LANES].set(index % LANES, state);
        self.min_expiry_times[index / LANES] =
            self.min_expiry_times[index / LANES].min(self.metadata[index].expiry_time());
    }

    fn get_state(&self, index: usize) -> (Vec3, Vec3) {
        self.blocks[index / LANES].get(index % LANES)
    }

    fn swap_remove(&mut self, index: usize) {
        if !self.remainders.is_empty() {
            self.remainders.resize(self.len(), Default::default());
            self.remainders.swap_remove(index);
        }
        self.metadata.swap_remove(index);
        if index < self.len() {
            self.set_state(index, self.get_state(self.len()));
        }
        self.blocks.truncate(self.len().div_ceil(LANES));
        self.min_expiry_times.truncate(self.blocks.len());
    }

    /// Removes the projectiles for which `predicate` returns `false`.
    pub fn retain(&mut self, mut predicate: impl FnMut(Projectile) -> bool) {
        for index in (0..self.len()).rev() {
            if !predicate(self.get_projectile(index)) {
                self.swap_remove(index);
            }
        }
    }

    /// Returns the number of projectiles.
    pub fn len(&self) -> usize {
        self.metadata.len()
    }

    /// Whether there are no projectiles.
    pub fn is_empty(&self) -> bool {
        self.metadata.is_empty()
    }

    /// Iterates over the projectiles. They are in firing order until one is removed.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Projectile> {
        (0..self.len()).map(|index| self.get_projectile(index))
    }

    fn get_projectile(&self, index: usize) -> Projectile {
        let (ProjectileMetadata { id, spawn_time, lifetime, .. }, (position, velocity)) =
            (self.metadata[index], self.get_state(index));
        Projectile { id, position, velocity, age: (self.elapsed_time - spawn_time) as f32, lifetime }
    }

    /// Returns the impacts of the last step, sorted by time. Resting and sliding contacts are not impacts.
    pub fn impacts(&self) -> &[Impact] {
        &self.impacts
    }

    /// Returns a hash of every position and velocity. It is identical on every CPU and thread count.
    pub fn hash(&self) -> u64 {
        hash_floats(
            self.iter().flat_map(|projectile| [projectile.position, projectile.velocity]).flat_map(<[f32; 3]>::from),
        )
    }

    /// Advances the projectiles through the simulation's next step, and applies their impulses. Call it before
    /// [`Simulation::step`]. A large set is processed in parallel on the current thread pool.
    pub fn step(&mut self, simulation: &mut Simulation) {
        self.advance(simulation, true);
        let mut impacts: Vec<_> =
            self.chunk_scratch.iter_mut().flat_map(|scratch| scratch.output.impacts.drain(..)).collect();
        parallel::sort_by_key(&mut impacts, |(impact, _)| impact.time.to_bits());
        self.impacts.clear();
        for (impact, lever_arm) in impacts {
            // Each impulse uses the velocity that the earlier ones produced, so that many impacts in one step cannot
            // accelerate a body beyond the speed of the projectiles.
            let body = &simulation[impact.body];
            if self.kind.applies_impulse_to(body) {
                let velocity_loss = self.kind.compute_velocity_loss(body, lever_arm, impact.normal, impact.velocity);
                simulation.kick_at(impact.body, velocity_loss * self.kind.mass, body.center + lever_arm);
            }
            self.impacts.push(impact);
        }
    }

    /// Advances the projectiles by one step, without applying impulses to bodies.
    pub(in crate::ballistics) fn advance(&mut self, simulation: &mut Simulation, records_impacts: bool) {
        simulation.refresh();
        let step = ProjectileStep::new(simulation, self.kind, self.elapsed_time, records_impacts);
        let first_new_index = self.first_new_index;
        let start_blocks = (step.dt < MAX_COMPENSATED_DT).then(|| self.blocks.clone());
        self.chunk_scratch.resize_with(self.blocks.len().div_ceil(CHUNK_BLOCKS), ChunkScratch::default);
        self.for_each_chunk(|mut chunk, ChunkScratch { obstacles, deferred_bounds, output }| {
            *deferred_bounds = Some(step.compute_path_bounds(chunk.blocks, chunk.metadata.len()))
                .filter(|&bounds| !obstacles.collect_as_list(&step, bounds));
            if deferred_bounds.is_none() {
                chunk.advance(&step, first_new_index, Some(obstacles), output);
            }
        });
        if let Some(bounds) =
            self.chunk_scratch.iter().filter_map(|scratch| scratch.deferred_bounds).reduce(PathBounds::union)
        {
            let obstacles = Obstacles::collect_as_grid(&step, bounds);
            self.for_each_chunk(|mut chunk, scratch| {
                if scratch.deferred_bounds.is_some() {
                    chunk.advance(&step, first_new_index, obstacles.as_ref(), &mut scratch.output);
                }
            });
        }
        if let Some(start_blocks) = start_blocks {
            self.compensate_rounding(&step, &start_blocks);
        }
        self.elapsed_time += f64::from(step.dt);
        // Removal in descending order keeps the remaining indices valid.
        for chunk_index in (0..self.chunk_scratch.len()).rev() {
            while let Some(index) = self.chunk_scratch[chunk_index].output.removed_indices.pop() {
                self.swap_remove(index);
            }
        }
        self.first_new_index = self.len();
    }

    /// Corrects the rounding errors of the `step` that began with `start_blocks`.
    fn compensate_rounding(&mut self, step: &ProjectileStep, start_blocks: &[ProjectileBlock]) {
        self.remainders.resize(self.len(), Default::default());
        let chunks = start_blocks.chunks(CHUNK_BLOCKS).zip(self.blocks.chunks_mut(CHUNK_BLOCKS));
        parallel::for_each(
            chunks.zip(self.remainders.chunks_mut(CHUNK_BLOCKS * LANES)),
            |((start_blocks, blocks), remainders)| {
                for (index, remainders) in remainders.iter_mut().enumerate() {
                    let (start, block, lane) =
                        (&start_blocks[index / LANES], &mut blocks[index / LANES], index % LANES);
                    block.set(lane, step.compensate_rounding(start.get(lane), block.get(lane), remainders));
                }
            },
        );
    }

    /// Calls `process` for every chunk, in parallel.
    fn for_each_chunk(&mut self, process: impl Fn(ProjectileChunk, &mut ChunkScratch) + Sync) {
        let (blocks, expiry_times) =
            (self.blocks.chunks_mut(CHUNK_BLOCKS), self.min_expiry_times.chunks_mut(CHUNK_BLOCKS));
        let chunks =
            blocks.zip(expiry_times).zip(self.metadata.chunks(CHUNK_BLOCKS * LANES)).zip(&mut self.chunk_scratch);
        parallel::for_each(chunks.enumerate(), |(chunk_index, (((blocks, min_expiry_times), metadata), scratch))| {
            let start_index = chunk_index * CHUNK_BLOCKS * LANES;
            process(ProjectileChunk { start_index, blocks, min_expiry_times, metadata }, scratch);
        });
    }
}
