//! Projectile launchers and melee swings.

use std::collections::VecDeque;

use super::camera_rig::LookAngles;
use crate::archive::Archive;
use crate::math::{Isometry, Ray, Vec3};
use crate::model::Input;
use crate::physics::{BodyId, BodyKind, Filter, Impact, Projectiles, Simulation};
use crate::scene::{CameraRigKind, Launcher, Player, Swing};

/// The maximum number of impacts on static bodies that a launcher keeps, for rendering stuck arrows.
const MAX_STATIC_IMPACTS: usize = 32;

/// The weapon that caused a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive)]
pub enum Weapon {
    /// A projectile from the object's `launcher`.
    Launcher,
    /// The object's melee `swing`.
    Swing,
}

/// A hit by a launcher's projectile or by a swing.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct WeaponHit {
    /// The weapon that caused the hit.
    pub weapon: Weapon,
    /// The body that was hit. [`State::name_of`](crate::world::State::name_of) returns its name.
    pub body: BodyId,
    /// The hit point in world space.
    pub point: Vec3,
}

#[derive(Clone, Debug, Archive)]
pub(in crate::world) struct WeaponState {
    /// The launcher's projectiles that are in flight; `None` without a launcher.
    pub projectiles: Option<Projectiles>,
    /// The impacts of projectiles that stopped in static bodies, most recent first.
    pub static_impacts: VecDeque<Impact>,
    /// The hits of the last step.
    pub hits: Vec<WeaponHit>,
    /// The remaining cooldown of the launcher and of the swing, in steps.
    cooldowns: [u64; 2],
}

impl WeaponState {
    pub(super) fn new(player: &Player) -> Self {
        let projectiles = player.launcher.as_ref().map(|launcher| launcher.projectiles.clone());
        Self { projectiles, static_impacts: VecDeque::new(), hits: Vec::new(), cooldowns: [0; 2] }
    }

    /// Triggers each weapon that `input` requests and whose cooldown has expired.
    pub(super) fn apply_input(
        &mut self,
        player: &Player,
        (player_pose, look_angles): (Isometry, &LookAngles),
        player_body: Option<BodyId>,
        input: &Input,
        simulation: &mut Simulation,
    ) {
        self.cooldowns = self.cooldowns.map(|cooldown| cooldown.saturating_sub(1));
        let (aim_pose, filter) = (
            look_angles.compute_aim_pose(player, player_pose),
            Filter { excluded_body: player_body, ..Filter::default() },
        );
        if let (Some(launcher), Some(projectiles)) = (&player.launcher, &mut self.projectiles)
            && input.fire
            && self.cooldowns[0] == 0
        {
            let click = input.click.filter(|_| !player.has_camera_rig(CameraRigKind::FirstPerson));
            let aimed_velocity =
                click.and_then(|ray| launcher.compute_aimed_velocity(ray, aim_pose, simulation, filter));
            // Projectiles inherit a dynamic body's velocity, or a ship could overtake its own projectiles.
            let dynamic_body =
                player_body.and_then(|id| simulation.get(id)).filter(|body| body.kind() == BodyKind::Dynamic);
            let forward_velocity = aim_pose.rotation * Vec3::NEG_Z * launcher.speed
                + dynamic_body.map_or(Vec3::ZERO, |body| body.velocity());
            projectiles.fire_from(player_body, aim_pose.position, aimed_velocity.unwrap_or(forward_velocity)).ok();
            self.cooldowns[0] = launcher.cooldown_steps;
        }
        if let Some(swing) = player.swing.filter(|_| input.swing && self.cooldowns[1] == 0) {
            let swing_pose = Isometry::new(player_pose.point(player.bounds.center()), player_pose.rotation);
            swing.apply_hits(swing_pose, simulation, filter, &mut self.hits);
            self.cooldowns[1] = swing.cooldown_steps;
        }
    }

    /// Advances the projectiles through the step that `simulation` is about to take.
    pub(super) fn step_projectiles(&mut self, simulation: &mut Simulation) {
        let Some(projectiles) = &mut self.projectiles else { return };
        projectiles.step(simulation);
        for impact in projectiles.impacts() {
            self.hits.push(WeaponHit { weapon: Weapon::Launcher, body: impact.body, point: impact.point });
            if projectiles.kind().bounce.is_none() && simulation[impact.body].kind() == BodyKind::Static {
                self.static_impacts.push_front(*impact);
                self.static_impacts.truncate(MAX_STATIC_IMPACTS);
            }
        }
    }

    pub(super) fn hashes(&self) -> impl Iterator<Item = u64> {
        self.cooldowns.into_iter().chain(self.projectiles.as_ref().map(Projectiles::hash))
    }
}

impl Launcher {
    /// Computes the low-arc launch velocity from `aim_pose` to the point where `ray` hits a body, or else the plane
    /// that the player moves in. If that point is out of range, the velocity points directly at it.
    fn compute_aimed_velocity(
        &self,
        ray: Ray,
        aim_pose: Isometry,
        simulation: &Simulation,
        filter: Filter,
    ) -> Option<Vec3> {
        let up = aim_pose.rotation * Vec3::Y;
        let plane_distance = Some((aim_pose.position - ray.origin).dot(up) / ray.direction.dot(up));
        let body_distance = simulation.cast_ray(ray, f32::INFINITY, filter).map(|hit| hit.distance);
        let target =
            ray.at(body_distance.or(plane_distance.filter(|distance| distance.is_finite() && *distance > 0.0))?);
        match self.projectiles.kind().flight(simulation.settings()).aim_at_speed(aim_pose.position, target, self.speed)
        {
            Ok(arcs) => Some(arcs.low.velocity),
            Err(_) => Some((target - aim_pose.position).try_normalize()? * self.speed),
        }
    }
}

impl Swing {
    /// Applies the impulse to each body that is within range of `pose`, inside the arc and not occluded by a static
    /// body, and appends it to `hits`.
    fn apply_hits(self, pose: Isometry, simulation: &mut Simulation, filter: Filter, hits: &mut Vec<WeaponHit>) {
        let (forward, up) = (pose.rotation * Vec3::NEG_Z, pose.rotation * Vec3::Y);
        let static_filter = Filter { kind: Some(BodyKind::Static), ..filter };
        for id in simulation.within_reach(pose.position, self.range, filter) {
            let body = &simulation[id];
            // A static body is often large, so its center can be far from the part that is in range.
            let is_static = body.kind() == BodyKind::Static;
            let target = if is_static { body.bounds().closest_point(pose.position) } else { body.center() };
            let offset = target - pose.position;
            let Some(direction) = offset.reject_from_normalized(up).try_normalize() else { continue };
            let ray = Ray::new(pose.position, offset);
            let is_occluded = simulation.cast_ray(ray, 1.0, static_filter).is_some_and(|hit| hit.body != id);
            if direction.dot(forward).max(-1.0) >= self.cos_half_arc && !is_occluded {
                let surface_hit = simulation.cast_ray(ray, 1.0, filter).filter(|hit| hit.body == id);
                hits.push(WeaponHit {
                    weapon: Weapon::Swing,
                    body: id,
                    point: surface_hit.map_or(target, |hit| hit.point),
                });
                simulation.kick(id, direction * self.impulse);
            }
        }
    }
}
