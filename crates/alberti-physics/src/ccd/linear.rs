//! The sweep of compact bodies: linear shape casts that ignore rotation.

use super::criteria::{INNER_SPHERE_FRACTION, MAX_BOUNCES, can_hit, is_fast};
use super::scratch::SweepOutput;
use crate::collision::{Separation, compute_first_contact, compute_separation, correct_internal_edge};
use crate::contact_cache::ContactCache;
use crate::integrate::StepMotion;
use crate::proxy_tree::ProxyTree;
use crate::restitution::{ImpulseResponse, compute_collision_impulse};
use crate::shape::{ConvexProxy, CoreShape};
use crate::solver::Solvers;
use crate::step_context::StepContext;
use crate::{Event, EventKind, RigidBody};
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Aabb, Affine3, Vec3};

/// The outward bias of a sliding motion, as a fraction of its length, so that rounding cannot hit the surface again.
const SLIDE_BIAS: f32 = 1e-4;

/// The remaining part of a body's motion in this step.
struct SweepSegment<'a> {
    body: &'a RigidBody,
    /// The displacement so far, in meters.
    traveled: Vec3,
    displacement: Vec3,
    /// The fraction of the step that remains.
    remaining_fraction: f32,
    /// Whether to sweep only a sphere inside each convex part, because contacts already handle the surface.
    uses_inner_sphere: bool,
}

struct SweepHit<'a> {
    /// The time of impact, as a fraction of the segment.
    time: f32,
    body: &'a RigidBody,
    gap: Separation,
    /// The moving convex part at the time of impact, and the part that it hits.
    parts: [ConvexProxy<'a>; 2],
}

impl<'a> SweepSegment<'a> {
    /// Returns the fraction of the step that remains when the body's parabola meets the plane with `normal`, which this
    /// segment, its chord, meets at `time`.
    #[inline]
    fn compute_fraction_after_impact(&self, time: f32, normal: Vec3, dt: f32) -> f32 {
        let fraction = self.remaining_fraction;
        let (distance, curvature) =
            (self.displacement.dot(normal), 0.5 * self.body.velocity_delta.dot(normal) * dt * fraction * fraction);
        if curvature <= 0.0 || distance <= 0.0 {
            return fraction * (1.0 - time);
        }
        // The root of `speed t + curvature t² = distance × time`.
        let (speed, target) = (distance - curvature, distance * time);
        let impact_speed = (speed * speed + 4.0 * curvature * target).sqrt();
        let root =
            if speed > 0.0 { 2.0 * target / (speed + impact_speed) } else { 0.5 * (impact_speed - speed) / curvature };
        fraction * (1.0 - root).max(0.0)
    }

    /// Finds the earliest hit among the bodies in `tree`. `get_displacement` returns a body's motion over the whole
    /// step.
    #[inline]
    fn find_first_hit(
        &self,
        tree: &ProxyTree,
        context: StepContext<'a>,
        get_displacement: impl Fn(&RigidBody) -> Vec3,
    ) -> Option<SweepHit<'a>> {
        let (body, level, mut first) = (self.body, context.settings.simd, None);
        let (center, depth, mut hit_fraction) =
            (body.center + self.traveled, if self.uses_inner_sphere { 0.0 } else { body.slop() }, 1.0);
        let sweep = SweptAabb::moving(
            Aabb::from_points([center]).expanded(body.collider.bounding_radius),
            self.displacement,
            1.0,
        );
        tree.search(level, &sweep, !body.proxy.ignores, &mut |other| {
            let other = &context.bodies[other as usize];
            if !can_hit(body, other, context) {
                return hit_fraction;
            }
            let other_displacement = get_displacement(other);
            let other_transform = Affine3::from_mat3_translation(
                other.axes,
                other.center + other_displacement * (1.0 - self.remaining_fraction),
            );
            let displacement = self.displacement - other_displacement * self.remaining_fraction;
            body.collider.for_each_proxy(&Affine3::from_mat3_translation(body.axes, center), |piece| {
                let inner_sphere = compute_inner_sphere(piece, center);
                let piece = if self.uses_inner_sphere { &inner_sphere } else { piece };
                let max_fraction = hit_fraction;
                other.collider.query_proxies(
                    level,
                    &other_transform,
                    || SweptAabb::moving(piece.bounds(), displacement, max_fraction),
                    |second| {
                        let cast = |piece: &ConvexProxy<'a>, depth: f32| {
                            Some((*piece, compute_first_contact(piece, second, displacement, hit_fraction, depth)?))
                        };
                        // A shape that starts deep in a thin wall may appear to be leaving through the far side.
                        let may_tunnel = !matches!(piece.core, CoreShape::Point);
                        if let Some((piece, (time, gap))) =
                            cast(piece, depth).or_else(|| may_tunnel.then(|| cast(&inner_sphere, 0.0))?)
                        {
                            let moved = piece.translated(displacement * time);
                            let face = correct_internal_edge(&moved, second, &gap)
                                .filter(|face| face.normal.dot(displacement) > 0.0);
                            (first, hit_fraction) = (
                                Some(SweepHit { time, body: other, gap: face.unwrap_or(gap), parts: [moved, *second] }),
                                time,
                            );
                        }
                        hit_fraction
                    },
                );
            });
            hit_fraction
        });
        first
    }
}

/// Returns a sphere well inside `piece`. It is centered on the body's center of mass if that is inside, since rotation
/// does not move that point.
#[inline]
fn compute_inner_sphere<'a>(piece: &ConvexProxy, center: Vec3) -> ConvexProxy<'a> {
    let depth = if piece.center == center {
        0.0
    } else {
        -compute_separation(&ConvexProxy::sphere(center, 0.0), piece, 0.0).distance
    };
    if depth > 0.0 {
        ConvexProxy::sphere(center, INNER_SPHERE_FRACTION * depth)
    } else {
        ConvexProxy::sphere(piece.center, INNER_SPHERE_FRACTION * piece.inner_radius())
    }
}

/// Whether the body's inner spheres would hit a static body within `displacement`.
pub fn is_blocked_by_static(body: &RigidBody, displacement: Vec3, context: StepContext) -> bool {
    let segment =
        SweepSegment { body, traveled: Vec3::ZERO, displacement, remaining_fraction: 1.0, uses_inner_sphere: true };
    is_fast(body, displacement)
        && segment.find_first_hit(&context.broad_phase.static_tree, context, |_| Vec3::ZERO).is_some()
}

/// Sweeps a dynamic body along `step_motion`, and deflects that at each static body that it hits.
pub fn sweep_body(
    body: &RigidBody,
    step_motion: &mut StepMotion,
    (context, solvers): (StepContext, &Solvers),
    contact_cache: &ContactCache,
    output: &mut SweepOutput,
) {
    let (dt, first_event) = (context.settings.dt, output.events.len());
    let uses_inner_sphere = step_motion.is_constrained || body.is_deeply_penetrating;
    let mut segment = SweepSegment {
        body,
        traveled: Vec3::ZERO,
        displacement: step_motion.displacement,
        remaining_fraction: 1.0,
        uses_inner_sphere,
    };
    // The paths before and after an earlier bounce are different line segments.
    let bounce_fraction = body.bounce_state.time / dt;
    if bounce_fraction > 0.0 && !uses_inner_sphere {
        let traveled = (step_motion.displacement - body.bounce_state.linear_offset) * bounce_fraction
            + body.bounce_state.linear_offset;
        if !is_blocked_by_static(body, traveled, context) {
            segment = SweepSegment {
                traveled,
                displacement: step_motion.displacement - traveled,
                remaining_fraction: 1.0 - bounce_fraction,
                ..segment
            };
        }
    }
    for _ in 0..MAX_BOUNCES {
        let static_hit = segment.find_first_hit(&context.broad_phase.static_tree, context, |_| Vec3::ZERO);
        let time = static_hit.as_ref().map_or(1.0, |static_hit| static_hit.time);
        // Away from its predicted path, the body has no speculative contacts with moving bodies. It stops at the first,
        // and their contact begins in the next step.
        // Stopping a body with joints would pull them apart.
        if body.joint_count == 0
            && is_fast(body, segment.displacement)
            && is_fast(body, segment.traveled + segment.displacement - body.displacement)
        {
            let get_displacement = |other: &RigidBody| {
                if other.is_asleep() { Vec3::ZERO } else { solvers.get_step_motion(other, dt).displacement }
            };
            let dynamic_hit = SweepSegment { uses_inner_sphere: true, ..segment }.find_first_hit(
                &context.broad_phase.dynamic_tree,
                context,
                get_displacement,
            );
            if let Some(dynamic_hit) = dynamic_hit
                .filter(|dynamic_hit| dynamic_hit.time < time && dynamic_hit.gap.normal.dot(segment.displacement) > 0.0)
            {
                segment.traveled += segment.displacement * dynamic_hit.time;
                break;
            }
        }
        segment.traveled += segment.displacement * time;
        let Some(SweepHit { body: obstacle, gap, parts, .. }) = static_hit else { break };
        let bounce_fraction = match step_motion.is_constrained {
            true => segment.remaining_fraction * (1.0 - time),
            false => segment.compute_fraction_after_impact(time, gap.normal, dt),
        };
        (segment.displacement, segment.remaining_fraction) =
            (segment.displacement * (1.0 - time), segment.remaining_fraction * (1.0 - time));

        let point = output.clipper.compute_contact_center(&parts[0], &parts[1], &gap);
        let arm = if segment.uses_inner_sphere { Vec3::ZERO } else { point - body.center - segment.traveled };
        let (response, friction) = (ImpulseResponse::new(body, arm), (body.friction * obstacle.friction).sqrt());
        let velocity = step_motion.velocity_before_end(body, bounce_fraction) + step_motion.angular_velocity.cross(arm);
        let restitution = body.restitution.max(obstacle.restitution);
        let (linear_change, angular_change) = response.velocity_changes(-compute_collision_impulse(
            gap.normal,
            velocity,
            restitution,
            friction,
            |direction| response.point_velocity_change(direction),
        ));
        (step_motion.velocity, step_motion.angular_velocity) =
            (step_motion.velocity + linear_change, step_motion.angular_velocity + angular_change);
        step_motion.rotation_vector += angular_change * (bounce_fraction * dt);
        segment.displacement += linear_change * (bounce_fraction * dt);
        let speed = velocity.dot(gap.normal).max(0.0);
        let is_reported = output.events[first_event..].iter().any(|event| event.bodies[1] == obstacle.id)
            || contact_cache.is_touching(obstacle.id.index);
        if !is_reported {
            output.events.push(Event {
                point,
                normal: gap.normal,
                speed,
                ..Event::new(EventKind::Began, body, obstacle)
            });
        }

        // A vertex may have bounced while the center moves on. If the inner sphere also moves inward, the body slides.
        let inward = segment.displacement.dot(gap.normal);
        if inward > 0.0 && (std::mem::replace(&mut segment.uses_inner_sphere, true) || body.rotation_radius == 0.0) {
            segment.displacement -=
                gap.normal * body.linear_mask * (inward + SLIDE_BIAS * segment.displacement.length());
        }
    }
    step_motion.displacement = segment.traveled;
}
