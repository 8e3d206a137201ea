//! Spatial queries: ray casts, shape casts and overlap tests.

use super::collision::{FaceClipper, cast_proxy, compute_separation, compute_time_of_impact};
use super::rigid_body::State;
use super::shape::{ConvexProxy, CoreShape};
use super::{BodyId, BodyKind, Collider, RigidBody, Simulation};
use alberti_core::archive::Archive;
use alberti_core::bvh::SweptAabb;
use alberti_core::math::{Aabb, Affine3, Isometry, Ray, Sphere, Vec3};

/// Upper bound on the radius of a sphere query, in meters. It exceeds the distance between any two bodies, and keeps
/// the query's AABB finite.
const MAX_QUERY_RADIUS: f32 = 1e15;

/// Selects the bodies that a query considers. The default accepts every body except sensors.
#[doc(alias = "QueryFilter")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive)]
pub struct Filter {
    /// Bit mask of the collision layers to exclude.
    #[doc(alias = "ignored_layers", alias = "layer_mask")]
    pub ignores: u32,
    /// One body to exclude, typically the one that the query is made for.
    pub excluded_body: Option<BodyId>,
    /// If set, only bodies of this kind are accepted.
    pub kind: Option<BodyKind>,
    /// Whether sensors are accepted.
    pub include_sensors: bool,
}

impl Filter {
    /// Returns the default filter with `body` excluded.
    pub fn excluding(body: BodyId) -> Self {
        Self { excluded_body: Some(body), ..Self::default() }
    }

    #[inline]
    fn accepts(&self, body: &RigidBody) -> bool {
        let is_excluded = self.excluded_body == Some(body.id) || body.proxy.layer & self.ignores != 0;
        let matches_kind = self.kind.is_none_or(|kind| kind == body.kind) && (self.include_sensors || !body.is_sensor);
        matches_kind && !is_excluded && body.state != State::Removed
    }
}

/// The closest hit of a ray cast or a shape cast.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The body that was hit.
    pub body: BodyId,
    /// Distance traveled, in multiples of the cast's direction vector.
    pub distance: f32,
    /// World-space position on the body's surface.
    pub point: Vec3,
    /// Unit outward normal of the body's surface.
    pub normal: Vec3,
}

impl Simulation {
    /// Broad-phase query: calls `visit` with each body that a swept AABB may intersect. `visit` returns the sweep's
    /// new maximum time.
    #[inline]
    pub(super) fn query_bodies<'a>(
        &'a self,
        sweep: &SweptAabb,
        filter: Filter,
        mut visit: impl FnMut(&'a RigidBody) -> f32,
    ) {
        if !(sweep.center.is_finite() && sweep.velocity.is_finite() && sweep.max_time >= 0.0) {
            return;
        }
        let mut limit = sweep.max_time;
        for tree in [&self.broad_phase.static_tree, &self.broad_phase.dynamic_tree] {
            tree.search(self.settings.simd, &SweptAabb { max_time: limit, ..*sweep }, !filter.ignores, &mut |index| {
                let body = &self.bodies[index as usize];
                limit = if !body.is_dirty && filter.accepts(body) { visit(body) } else { limit };
                limit
            });
        }
        self.dirty_bodies.query(self.settings.simd, &self.bodies, sweep, |index| {
            let body = &self.bodies[index as usize];
            if filter.accepts(body) {
                visit(body);
            }
        });
    }

    /// Like [`Self::query_bodies`], but visits each body's convex proxies. A negative time from `visit` ends the
    /// search of the current body only.
    #[inline]
    fn query_body_proxies<'a>(
        &'a self,
        sweep: SweptAabb,
        filter: Filter,
        mut visit: impl FnMut(BodyId, &ConvexProxy<'a>) -> f32,
    ) {
        let mut limit = sweep.max_time;
        self.query_bodies(&sweep, filter, |body| {
            let visit = |proxy: &ConvexProxy<'a>| {
                limit = visit(body.id, proxy);
                limit
            };
            body.collider.query_proxies(self.settings.simd, &body.world_from_body(), || sweep, visit);
            limit.max(0.0)
        });
    }

    /// Returns the closest hit of `ray` within `max_distance`, in multiples of its direction. A convex shape that
    /// contains the ray's origin is not hit.
    #[doc(alias = "raycast")]
    pub fn cast_ray(&self, ray: Ray, max_distance: f32, filter: Filter) -> Option<Hit> {
        let (mut closest, mut max_distance) = (None, max_distance.clamp(f32::MIN, f32::MAX));
        let sweep = SweptAabb::moving(Aabb::from_points([ray.origin]), ray.direction, max_distance);
        self.query_body_proxies(sweep, filter, |body, proxy| {
            if let Some((distance, normal)) =
                intersect_ray(ray, proxy, max_distance).filter(|hit| hit.0 <= max_distance)
            {
                (closest, max_distance) = (Some(Hit { body, distance, point: ray.at(distance), normal }), distance);
            }
            max_distance
        });
        closest
    }

    /// Shape cast: returns the closest hit of `shape` as it translates from `pose` by up to `max_distance` multiples
    /// of `direction`. A body that it already touches is hit at distance zero, unless they are separating. A mesh or
    /// a plane as `shape` hits nothing.
    #[doc(alias = "cast_shape", alias = "shape_cast", alias = "sweep")]
    pub fn cast(
        &self,
        shape: &Collider,
        pose: Isometry,
        direction: Vec3,
        max_distance: f32,
        filter: Filter,
    ) -> Option<Hit> {
        let (mut closest, mut max_distance) = (None, max_distance.clamp(f32::MIN, f32::MAX));
        shape.for_each_proxy(&compute_shape_transform(shape, pose), |moving| {
            let sweep = SweptAabb::moving(moving.bounds(), direction, max_distance);
            self.query_body_proxies(sweep, filter, |body, target| {
                if let Some((distance, separation, normal)) = cast_proxy(moving, target, direction, max_distance) {
                    let advanced = moving.translated(direction * distance);
                    (closest, max_distance) = (Some((body, normal, separation, [advanced, *target])), distance);
                }
                max_distance
            });
        });
        let (body, normal, separation, [advanced, target]) = closest?;
        let point = separation.witness_point.filter(|_| matches!(advanced.core, CoreShape::Point));
        let point = point
            .unwrap_or_else(|| FaceClipper::default().compute_contact_center(&advanced, &target, &separation))
            + separation.normal * separation.distance;
        Some(Hit { body, distance: max_distance, point, normal })
    }

    /// Overlap query: returns the bodies that `shape` intersects at `pose`, sorted by id. A mesh or a plane as `shape`
    /// intersects nothing.
    #[doc(alias = "overlap_shape")]
    pub fn overlapping(&self, shape: &Collider, pose: Isometry, filter: Filter) -> Vec<BodyId> {
        let mut bodies = Vec::new();
        shape.for_each_proxy(&compute_shape_transform(shape, pose), |query_proxy| {
            let sweep = SweptAabb::stationary(query_proxy.bounds());
            self.query_body_proxies(sweep, filter, |body, proxy| {
                let overlaps = compute_separation(query_proxy, proxy, 0.0).distance <= 0.0;
                bodies.extend(overlaps.then_some(body));
                if overlaps { -1.0 } else { 0.0 }
            });
        });
        bodies.sort_unstable();
        bodies.dedup();
        bodies
    }

    /// Sphere overlap query: returns the bodies that have any point within `radius` meters of `center`, sorted by id.
    #[doc(alias = "overlap_sphere")]
    pub fn within_reach(&self, center: Vec3, radius: f32, filter: Filter) -> Vec<BodyId> {
        if radius < 0.0 {
            return Vec::new();
        }
        self.overlapping(&Collider::sphere(radius.clamp(0.0, MAX_QUERY_RADIUS)), center.into(), filter)
    }
}

/// Returns the transform from the center-of-mass space of `shape` to world space.
fn compute_shape_transform(shape: &Collider, pose: Isometry) -> Affine3 {
    (pose * Isometry::from(shape.center_of_mass)).into()
}

/// Returns the ray parameter at which `ray` enters `proxy`, and the outward normal there.
#[inline]
fn intersect_ray(ray: Ray, proxy: &ConvexProxy, max_distance: f32) -> Option<(f32, Vec3)> {
    match proxy.core {
        CoreShape::Triangle { vertices, normal, .. } => {
            ray.hit_triangle(vertices).map(|hit| (hit.distance, if hit.is_front_face { normal } else { -normal }))
        }
        CoreShape::Point => {
            let is_outside = ray.origin.distance(proxy.center) >= proxy.radius;
            let distance =
                ray.hit_sphere(Sphere { center: proxy.center, radius: proxy.radius }).filter(|_| is_outside)?;
            Some((distance, (ray.at(distance) - proxy.center).normalize_or(Vec3::Y)))
                .filter(|hit| hit.1.dot(ray.direction) < 0.0)
        }
        CoreShape::Box { half_size } => {
            let local_from_world = proxy.axes.transpose();
            let local_ray = Ray {
                origin: local_from_world * (ray.origin - proxy.center),
                direction: local_from_world * ray.direction,
            };
            let distance = local_ray.hit_box(Aabb { min: -half_size, max: half_size })?;
            let (point, face_distances) = (local_ray.at(distance), local_ray.at(distance).abs() - half_size);
            // Among the front-facing faces, select the one that contains the point.
            let face_distances =
                Vec3::select((point * local_ray.direction).cmplt(Vec3::ZERO), face_distances, Vec3::MIN);
            let axis = face_distances.max_position();
            (distance > 0.0 || face_distances[axis] >= 0.0)
                .then(|| (distance, proxy.axes.col(axis) * point[axis].signum()))
        }
        _ => {
            let (distance, separation) =
                compute_time_of_impact(&ConvexProxy::sphere(ray.origin, 0.0), proxy, ray.direction, max_distance, 0.0)?;
            (distance > 0.0 || separation.distance >= 0.0).then_some((distance, -separation.normal))
        }
    }
}
