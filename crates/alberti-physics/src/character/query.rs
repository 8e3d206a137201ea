//! Distance queries and shape casts of a character's cylinder.
//!
//! The queried shape is the *core*: the cylinder shrunk by the skin width. At rest the core is one skin width from its
//! surroundings, so the nominal cylinder touches them, and passes an opening of exactly its size. A cast stops at half
//! that distance, so that motion along a surface, or across the seams of a floor, does not hit it.

use super::{CharacterContact, CharacterSettings};
use crate::collision::{FaceClipper, Separation, compute_separation};
use crate::rotation::integrate_rotation;
use crate::shape::{ConvexProxy, CoreShape, SupportFace};
use crate::{BodyId, BodyKind, Filter, RigidBody, Simulation};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Affine3, Mat3, Quat, Vec3};

/// The skin width near the origin, in meters.
const SKIN_WIDTH: f32 = 0.005;
/// The minimum skin width, as a fraction of the largest coordinate: at least 8 units in the last place.
const SKIN_ROUNDING_FRACTION: f32 = 8.0 * f32::EPSILON;
/// The maximum skin width, as a fraction of the radius or of half the height.
const MAX_SKIN_FRACTION: f32 = 0.1;
/// The distance at which a cast stops, in skin widths.
const CAST_CLEARANCE: f32 = 0.5;
/// The error that is accepted in a distance, in skin widths.
const DISTANCE_TOLERANCE: f32 = 0.005;
/// After this many iterations a cast reports a hit, which errs on the early side.
const MAX_CAST_ITERATIONS: usize = 32;
/// The angle added to `max_slope`, in radians, so that a slope exactly at the limit is walkable despite rounding.
const SLOPE_TOLERANCE: f32 = 0.5_f32.to_radians();
/// The cosine of the steepest slope that can be walkable: about 89.5°.
const MIN_WALKABLE_COSINE: f32 = 0.008;

/// The time at which a query sees the bodies whose motion is [predicted](CharacterQuery::is_moving).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StepTime {
    Start,
    End,
}

/// One convex part of a body.
#[derive(Clone, Copy)]
pub(super) struct Obstacle<'a> {
    pub body: &'a RigidBody,
    pub proxy: ConvexProxy<'a>,
}

/// The first hit of a cast.
#[derive(Clone, Copy)]
pub(super) struct CastHit {
    pub contact: CharacterContact,
    /// The fraction of the displacement that is free.
    pub fraction: f32,
    /// The distance along the normal that restores the skin width, in meters.
    pub pushback: f32,
}

/// A character's shape, and its view of the simulation during one step.
#[derive(Clone, Copy)]
pub(super) struct CharacterQuery<'a> {
    pub simulation: &'a Simulation,
    pub settings: &'a CharacterSettings,
    body: &'a RigidBody,
    /// The body that the character stood on after the last step.
    pub ground_body: Option<BodyId>,
    /// In meters.
    pub skin_width: f32,
    /// The minimum component of a walkable normal along the up axis.
    pub cos_max_slope: f32,
    /// The core, at the origin.
    core: ConvexProxy<'a>,
}

impl<'a> CharacterQuery<'a> {
    pub fn new(
        simulation: &'a Simulation,
        settings: &'a CharacterSettings,
        body: &'a RigidBody,
        ground_body: Option<BodyId>,
    ) -> Self {
        let half_height = 0.5 * settings.height;
        let skin_width = SKIN_WIDTH
            .max(SKIN_ROUNDING_FRACTION * body.center.abs().max_element())
            .min(MAX_SKIN_FRACTION * settings.radius.min(half_height));
        let (tangent, _) = settings.up.any_orthonormal_pair();
        let core = ConvexProxy {
            core: CoreShape::Cylinder { radius: settings.radius - skin_width, half_length: half_height - skin_width },
            radius: 0.0,
            center: Vec3::ZERO,
            axes: Mat3::from_cols(tangent, settings.up, tangent.cross(settings.up)),
        };
        let cos_max_slope = libm::cosf(settings.max_slope + SLOPE_TOLERANCE).max(MIN_WALKABLE_COSINE);
        Self { simulation, settings, body, ground_body, skin_width, cos_max_slope, core }
    }

    /// Returns the query for a thin disc at the bottom of the cylinder, and its offset from the cylinder's center.
    pub fn to_foot_disc(self) -> (Self, Vec3) {
        let (CharacterSettings { up, radius, height, .. }, skin_width) = (*self.settings, self.skin_width);
        let core = CoreShape::Cylinder { radius: radius - skin_width, half_length: skin_width };
        (Self { core: ConvexProxy { core, ..self.core }, ..self }, up * (2.0 * skin_width - 0.5 * height))
    }

    pub fn get_core_at(&self, center: Vec3) -> ConvexProxy<'a> {
        self.core.translated(center)
    }

    pub fn is_walkable(&self, normal: Vec3) -> bool {
        normal.dot(self.settings.up) >= self.cos_max_slope
    }

    /// Whether `body` moves in the next step in a way that is known beforehand, and that the character must follow.
    pub fn is_moving(&self, body: &RigidBody) -> bool {
        (body.kind == BodyKind::Kinematic || (body.is_dynamic() && self.ground_body == Some(body.id)))
            && (body.velocity != Vec3::ZERO || body.angular_velocity != Vec3::ZERO)
    }

    /// Whether the character pushes `body` away instead of stepping onto it: it is loose, small and light.
    pub fn is_pushable(&self, body: &RigidBody) -> bool {
        body.is_dynamic()
            && self.ground_body != Some(body.id)
            && body.joint_count == 0
            && body.collider.bounding_radius < 0.5 * self.settings.height
            && body.mass < self.settings.mass
            && body.mass * body.friction * self.simulation.settings.gravity.length() < self.settings.max_push_force
    }

    /// The rotation of `body` during the next step, at its current angular velocity.
    pub fn predict_rotation(&self, body: &RigidBody) -> Quat {
        integrate_rotation(Quat::IDENTITY, body.angular_velocity * self.simulation.settings.dt)
    }

    /// The displacement of the point of `body` at `point` during the next step; zero unless the body is moving.
    pub fn predict_displacement(&self, body: &RigidBody, point: Vec3) -> Vec3 {
        if !self.is_moving(body) {
            return Vec3::ZERO;
        }
        let arm = point - body.center;
        body.velocity * self.simulation.settings.dt + (self.predict_rotation(body) * arm - arm)
    }

    /// Visits each obstacle that may come within a few skin widths as the core moves from `start` by `displacement`.
    pub fn for_each_obstacle(
        &self,
        start: Vec3,
        displacement: Vec3,
        time: StepTime,
        mut visit: impl FnMut(Obstacle<'a>),
    ) {
        let settings = &self.simulation.settings;
        let bounds = self.get_core_at(start).bounds().swept(displacement).expanded(4.0 * self.skin_width);
        // The broad phase's AABB of a body covers its motion during the next step.
        self.simulation.query_bodies(&SweptAabb::stationary(bounds), Filter::excluding(self.body.id), |body| {
            if !self.body.should_collide(body) {
                return 0.0;
            }
            let (mut world_from_body, mut bounds) = (body.world_from_body(), bounds);
            if self.is_moving(body) && time == StepTime::End {
                let rotation = (self.predict_rotation(body) * body.rotation).normalize();
                world_from_body =
                    Affine3::from_rotation_translation(rotation, body.center + body.velocity * settings.dt);
            } else if self.is_moving(body) {
                let angle = body.angular_velocity.length() * settings.dt;
                bounds = bounds.swept(-self.predict_displacement(body, start)).expanded(angle * bounds.size().length());
            }
            let visit_proxy = |proxy: &ConvexProxy<'a>| {
                visit(Obstacle { body, proxy: *proxy });
                0.0
            };
            body.collider.query_proxies(settings.simd, &world_from_body, || SweptAabb::stationary(bounds), visit_proxy);
            0.0
        });
    }

    /// The additional distance that is kept from `body`, in meters. If the character's kinematic body touched a
    /// dynamic one, the solver would push that with unlimited force.
    pub fn get_padding(&self, body: &RigidBody) -> f32 {
        if body.is_dynamic() { self.skin_width } else { 0.0 }
    }

    /// Computes the separation of the core at `center` from `obstacle`, less its padding.
    pub fn compute_separation(&self, center: Vec3, obstacle: &Obstacle) -> Separation {
        let (core, up) = (self.get_core_at(center), self.settings.up);
        let mut separation = compute_separation(&core, &obstacle.proxy, f32::MAX);
        // GJK converges only asymptotically on a cylinder, so an exact face normal is preferred to its result.
        let mut face = SupportFace::default();
        obstacle.proxy.compute_support_face(-separation.normal, &mut face);
        let axes = [up * separation.normal.dot(up).signum(), -face.normal];
        // A half-space has no support point along other axes, and its separation is exact.
        for axis in axes.into_iter().filter(|_| !matches!(obstacle.proxy.core, CoreShape::HalfSpace)) {
            let candidate = Separation::along_axis(axis, &core, &obstacle.proxy);
            if axis != Vec3::ZERO
                && candidate.distance > separation.distance - 0.1 * DISTANCE_TOLERANCE * self.skin_width
            {
                separation = Separation { witness_point: separation.witness_point, ..candidate };
            }
        }
        Separation { distance: separation.distance - self.get_padding(obstacle.body), ..separation }
    }

    /// Conservative advancement: returns the fraction of `displacement` at which the core comes within `clearance` of
    /// `obstacle`, and the separation there. `separation` is that at `start`.
    pub fn advance_to_obstacle(
        &self,
        (start, displacement): (Vec3, Vec3),
        obstacle: &Obstacle,
        mut separation: Separation,
        clearance: f32,
    ) -> Option<(f32, Separation)> {
        let (mut fraction, tolerance) = (0.0, DISTANCE_TOLERANCE * self.skin_width);
        for _ in 0..MAX_CAST_ITERATIONS {
            let (approach, gap) = (displacement.dot(separation.normal), separation.distance - clearance);
            if approach <= tolerance || gap > approach * (1.0 - fraction) {
                return None;
            }
            if gap <= tolerance {
                break;
            }
            fraction += gap / approach;
            separation = self.compute_separation(start + displacement * fraction, obstacle);
        }
        Some((fraction, separation))
    }

    /// Returns the first hit of the core as it moves from `start` by `displacement`.
    pub fn cast(&self, start: Vec3, displacement: Vec3) -> Option<CastHit> {
        if displacement == Vec3::ZERO {
            return None;
        }
        let (mut closest, clearance) = (None::<(f32, Separation, Obstacle)>, CAST_CLEARANCE * self.skin_width);
        self.for_each_obstacle(start, displacement, StepTime::End, |obstacle| {
            let separation = self.compute_separation(start, &obstacle);
            // The solver moves a pushable body out of the character.
            if separation.distance < -self.skin_width && self.is_pushable(obstacle.body) {
                return;
            }
            if let Some((fraction, separation)) =
                self.advance_to_obstacle((start, displacement), &obstacle, separation, clearance)
                && closest.is_none_or(|(closest_fraction, ..)| fraction < closest_fraction)
            {
                closest = Some((fraction, separation, obstacle));
            }
        });
        let (fraction, separation, obstacle) = closest?;
        let contact = self.create_contact(start + displacement * fraction, &obstacle, separation);
        let pushback =
            self.skin_width - separation.distance.max((CAST_CLEARANCE - DISTANCE_TOLERANCE) * self.skin_width);
        Some(CastHit { contact, fraction, pushback })
    }

    pub fn create_contact(&self, center: Vec3, obstacle: &Obstacle, separation: Separation) -> CharacterContact {
        let separation = Separation { distance: separation.distance + self.get_padding(obstacle.body), ..separation };
        let point =
            FaceClipper::default().compute_contact_center(&self.get_core_at(center), &obstacle.proxy, &separation);
        CharacterContact {
            body: obstacle.body.id,
            point: point + separation.normal * separation.distance,
            normal: Vec3::ZERO - separation.normal,
        }
    }
}
