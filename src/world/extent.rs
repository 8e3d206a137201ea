//! How far a simulation extends in time and space, for a scene's default duration and framing.

use super::State;
use crate::math::Aabb;

impl State {
    /// Whether anything can move.
    pub(crate) fn can_move(&self) -> bool {
        self.movers().next().is_some()
            || self.setup.projectiles.len() + self.emitters.len() + self.players.len() > 0
            || self.agents.doors.get_last_event_step().is_some()
    }

    /// The time of the last scheduled event, in seconds.
    pub(crate) fn find_last_event_time(&self) -> f64 {
        let steps = self.setup.explosions.iter().map(|&(step, _)| step).chain(self.agents.doors.get_last_event_step());
        (steps.map(|step| step as f64 * self.setup.dt))
            .chain(self.particles.iter().map(|particles| particles.emitter().start.into()))
            .chain(self.setup.projectiles.iter().map(|projectile| projectile.arrival_time))
            .chain([self
                .keyframes
                .find_end_time(self.agents.doors.get_last_event_step().unwrap_or(0) as f64 * self.setup.dt)])
            .fold(0.0, f64::max)
    }

    /// The AABBs that a camera should frame besides the objects: water volumes, launch points, and the first half of
    /// each emitter's particle trajectory.
    pub(crate) fn iter_effect_bounds(&self) -> impl Iterator<Item = Aabb> {
        let launch_bounds = self.setup.projectiles.iter().flat_map(|setup| {
            let radius = setup.initial_set.kind().radius;
            setup.initial_set.iter().map(move |projectile| Aabb::from_points([projectile.position]).expanded(radius))
        });
        let emitter_bounds = self.particles.iter().map(|particles| {
            let emitter = particles.emitter();
            let (flight, velocity) =
                (emitter.particle.flight(self.simulation.settings()), emitter.direction * emitter.speed);
            let (midlife_position, _) = flight.after(emitter.position, velocity, 0.5 * emitter.particle.lifetime);
            Aabb::from_points([emitter.position, midlife_position]).expanded(emitter.radius + 0.5 * emitter.size)
        });
        self.setup.water_volumes.iter().map(|&(bounds, _)| bounds).chain(launch_bounds).chain(emitter_bounds)
    }
}
