//! The report of `alberti simulate`, and the event log that it is built from.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::time::Duration;

use crate::escape_control_characters;
use crate::math::Vec3;
use crate::pathfinding::AgentStatus;
use crate::physics::{BodyKind, Event, EventKind, Impact, Particles, RigidBody};
use crate::world::{MovingObject, State};
use serde::Serialize;

use super::report::{MAX_LIST_ROWS, format_count, format_quantity, write_list};

/// The maximum number of stored events of each kind. Later events are only counted.
const MAX_STORED_EVENTS: usize = 1000;
/// The number of partial routes whose blocker is reported. Finding one searches the navmesh.
const MAX_EXPLAINED_ROUTES: usize = 100;
/// Names are padded to at most this many characters.
const MAX_NAME_COLUMN_WIDTH: usize = 24;

/// The events so far, each with its scene time in seconds.
#[derive(Default)]
pub struct EventLog {
    contacts: TruncatedList<(f64, Event)>,
    sensor_events: TruncatedList<(f64, Event)>,
    hits: TruncatedList<(f64, String, Impact)>,
}

/// A total count, and the first [`MAX_STORED_EVENTS`] items.
#[derive(Serialize)]
struct TruncatedList<T> {
    count: u64,
    first: Vec<T>,
}

impl<T> Default for TruncatedList<T> {
    fn default() -> Self {
        Self { count: 0, first: Vec::new() }
    }
}

impl<T> TruncatedList<T> {
    fn push(&mut self, item: T) {
        self.count += 1;
        self.first.extend((self.first.len() < MAX_STORED_EVENTS).then_some(item));
    }

    fn map<'a, U>(&'a self, convert: impl FnMut(&'a T) -> U) -> TruncatedList<U> {
        TruncatedList { count: self.count, first: self.first.iter().map(convert).collect() }
    }
}

impl EventLog {
    /// Records the events of the most recent step.
    pub fn record_step(&mut self, state: &State) {
        let step_start_time = state.time() * (1.0 - 1.0 / state.step_count() as f64);
        let mut hits: Vec<_> = state.impacts().collect();
        hits.sort_by(|(_, a), (_, b)| a.time.total_cmp(&b.time));
        hits.into_iter()
            .for_each(|(name, &hit)| self.hits.push((step_start_time + f64::from(hit.time), name.into(), hit)));
        for &event in state.simulation().events() {
            if event.is_sensor {
                self.sensor_events.push((state.time(), event));
            } else if event.kind == EventKind::Began {
                self.contacts.push((state.time(), event));
            }
        }
    }
}

#[derive(Serialize)]
pub struct SimulateReport<'a> {
    hash: String,
    ms_per_step: f64,
    steps: u64,
    time: f64,
    threads: usize,
    simd: &'static str,
    bodies: Vec<BodyRow<'a>>,
    projectiles: Vec<ProjectileRow<'a>>,
    agents: Vec<AgentRow<'a>>,
    particles: usize,
    hits: TruncatedList<HitRow<'a>>,
    contacts: TruncatedList<ContactRow<'a>>,
    #[serde(rename = "sensed")]
    sensor_events: TruncatedList<SensorEventRow<'a>>,
}

#[derive(Serialize)]
struct BodyRow<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    position: [f32; 3],
    rotation: [f32; 4],
    velocity: [f32; 3],
    /// In degrees per second.
    #[serde(rename = "spin")]
    angular_velocity: [f32; 3],
    asleep: bool,
}

#[derive(Serialize)]
struct ProjectileRow<'a> {
    name: &'a str,
    position: [f32; 3],
    velocity: [f32; 3],
}

#[derive(Serialize)]
struct AgentRow<'a> {
    name: &'a str,
    position: [f32; 3],
    rotation: [f32; 4],
    velocity: [f32; 3],
    progress: &'static str,
    /// Whether its route ends short of its destination.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked_by: Option<String>,
}

#[derive(Serialize)]
struct HitRow<'a> {
    time: f64,
    projectile: &'a str,
    body: &'a str,
    point: [f32; 3],
    velocity: [f32; 3],
}

#[derive(Serialize)]
struct ContactRow<'a> {
    time: f64,
    bodies: [&'a str; 2],
    point: [f32; 3],
    speed: f32,
}

#[derive(Serialize)]
struct SensorEventRow<'a> {
    time: f64,
    body: &'a str,
    event: &'static str,
    sensor: &'a str,
}

impl<'a> SimulateReport<'a> {
    /// `step_duration` is the total wall-clock time of the steps.
    pub fn new(state: &'a State, log: &'a EventLog, step_duration: Duration) -> Self {
        let simulation = state.simulation();
        let names: HashMap<_, _> = state.named_bodies().map(|(name, id)| (id, name)).collect();
        Self {
            hash: format!("{:016x}", state.hash()),
            ms_per_step: step_duration.as_secs_f64() * 1e3 / state.step_count().max(1) as f64,
            steps: state.step_count(),
            time: state.time(),
            threads: rayon::current_num_threads(),
            simd: simulation.settings().simd.name(),
            bodies: state.named_bodies().map(|(name, id)| BodyRow::new(name, &simulation[id])).collect(),
            projectiles: (state.movers().filter(|object| object.body.is_none() && object.agent.is_none()))
                .map(|projectile| ProjectileRow {
                    name: projectile.name,
                    position: projectile.position.into(),
                    velocity: projectile.velocity.into(),
                })
                .collect(),
            agents: (state.movers())
                .scan(0, |partial_count, object| Some(AgentRow::new(object, state, partial_count)))
                .flatten()
                .collect(),
            particles: state.particles().iter().map(Particles::len).sum(),
            hits: log.hits.map(|(time, projectile, hit)| HitRow {
                time: *time,
                projectile,
                body: names[&hit.body],
                point: hit.point.into(),
                velocity: hit.velocity.into(),
            }),
            contacts: log.contacts.map(|&(time, Event { bodies, point, speed, .. })| ContactRow {
                time,
                bodies: bodies.map(|id| names[&id]),
                point: point.into(),
                speed,
            }),
            sensor_events: log.sensor_events.map(|&(time, Event { kind, bodies: [a, b], .. })| {
                let [body, sensor] = if simulation[b].is_sensor() { [a, b] } else { [b, a] }.map(|id| names[&id]);
                SensorEventRow { time, body, event: if kind == EventKind::Began { "entered" } else { "left" }, sensor }
            }),
        }
    }
}

impl<'a> BodyRow<'a> {
    fn new(name: &'a str, body: &RigidBody) -> Self {
        Self {
            name,
            kind: match body.kind() {
                BodyKind::Static => "static",
                BodyKind::Kinematic => "kinematic",
                BodyKind::Dynamic => "dynamic",
            },
            position: body.position().into(),
            rotation: body.rotation().into(),
            velocity: body.velocity().into(),
            angular_velocity: body.spin().map(f32::to_degrees).into(),
            asleep: body.is_asleep(),
        }
    }
}

impl<'a> AgentRow<'a> {
    fn new(
        MovingObject { name, agent, position, rotation, velocity, .. }: MovingObject<'a>,
        state: &State,
        partial_count: &mut usize,
    ) -> Option<Self> {
        let progress = match state.crowd().members()[agent?].status() {
            AgentStatus::Walking => "walking",
            AgentStatus::Chasing => "chasing",
            AgentStatus::Standing => "standing",
            AgentStatus::NoRoute => "no route",
        };
        let partial = state.crowd().members()[agent?].is_route_partial();
        *partial_count += usize::from(partial);
        let blocker =
            agent.filter(|_| *partial_count <= MAX_EXPLAINED_ROUTES).and_then(|agent| state.find_route_blocker(agent));
        let blocked_by = blocker.map(|blocker| blocker.to_string());
        Some(Self {
            name,
            position: position.into(),
            rotation: rotation.into(),
            velocity: velocity.into(),
            progress,
            partial,
            blocked_by,
        })
    }
}

impl fmt::Display for SimulateReport<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let movable_bodies: Vec<_> = self.bodies.iter().filter(|body| body.kind != "static").collect();
        let asleep_count = movable_bodies.iter().filter(|body| body.asleep).count();
        let [movable_count, asleep_count, static_count] =
            [movable_bodies.len(), asleep_count, self.bodies.len() - movable_bodies.len()]
                .map(|count| format_count(count as u64));
        writeln!(formatter, "ran       {:.3} s in {}", self.time, format_quantity(self.steps, "step"))?;
        writeln!(formatter, "speed     {:.3} ms per step", self.ms_per_step)?;
        writeln!(formatter, "bodies    {movable_count} that can move ({asleep_count} asleep), {static_count} static")?;
        if !self.agents.is_empty() {
            let mut counts = BTreeMap::new();
            self.agents.iter().for_each(|agent| *counts.entry(agent.progress).or_insert(0) += 1);
            let counts: Vec<_> =
                counts.into_iter().map(|(status, count)| format!("{} {status}", format_count(count))).collect();
            writeln!(formatter, "agents    {}", counts.join(", "))?;
        }
        if self.particles > 0 {
            writeln!(formatter, "particles {}", format_count(self.particles as u64))?;
        }
        writeln!(formatter, "hash      {}", self.hash)?;

        let (bodies, projectiles) =
            (movable_bodies.iter().map(|body| body.name), self.projectiles.iter().map(|projectile| projectile.name));
        let agents = self.agents.iter().map(|agent| agent.name);
        let names = bodies.take(MAX_LIST_ROWS).chain(projectiles.take(MAX_LIST_ROWS)).chain(agents.take(MAX_LIST_ROWS));
        let widths = names.map(|name| escape_control_characters(name).chars().count());
        let width = widths.max().unwrap_or(0).min(MAX_NAME_COLUMN_WIDTH);
        write_list(formatter, "bodies at the end", movable_bodies.len() as u64, &movable_bodies, |body| {
            let motion =
                if body.asleep { "asleep".into() } else { format!("moving {} m/s", format_vector(body.velocity)) };
            format!("{:width$}  at {}  {motion}", escape_control_characters(body.name), format_vector(body.position))
        })?;
        write_list(
            formatter,
            "projectiles at the end",
            self.projectiles.len() as u64,
            &self.projectiles,
            |projectile| {
                format!(
                    "{:width$}  at {}  moving {} m/s",
                    escape_control_characters(projectile.name),
                    format_vector(projectile.position),
                    format_vector(projectile.velocity)
                )
            },
        )?;
        write_list(formatter, "agents at the end", self.agents.len() as u64, &self.agents, |agent| {
            let note = match &agent.blocked_by {
                Some(blocker) => format!(" (partial route: {blocker})"),
                None if agent.partial => " (partial route)".into(),
                None => String::new(),
            };
            format!(
                "{:width$}  at {}  {}{note}",
                escape_control_characters(agent.name),
                format_vector(agent.position),
                agent.progress
            )
        })?;
        write_list(formatter, "hits", self.hits.count, &self.hits.first, |hit| {
            let ([projectile, body], speed) =
                ([hit.projectile, hit.body].map(escape_control_characters), Vec3::from(hit.velocity).length());
            format!("{:7.3} s  at {}  {projectile} hit {body} at {speed:.2} m/s", hit.time, format_vector(hit.point))
        })?;
        write_list(formatter, "contacts", self.contacts.count, &self.contacts.first, |contact| {
            let (ContactRow { time, speed, .. }, [a, b]) = (contact, contact.bodies.map(escape_control_characters));
            format!("{time:7.3} s  {a} collided with {b} at {speed:.2} m/s")
        })?;
        write_list(formatter, "sensor events", self.sensor_events.count, &self.sensor_events.first, |row| {
            format!(
                "{:7.3} s  {} {} {}",
                row.time,
                escape_control_characters(row.body),
                row.event,
                escape_control_characters(row.sensor)
            )
        })
    }
}

/// Formats a vector with three decimals, without a minus sign on a component that rounds to zero.
fn format_vector(components: [f32; 3]) -> String {
    let Vec3 { x, y, z } =
        Vec3::from(components).map(|component| if component.abs() < 0.0005 { 0.0 } else { component });
    format!("[{x:8.3}, {y:8.3}, {z:8.3}]")
}
