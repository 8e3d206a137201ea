//! Finds the point closest to a target in an intersection of half-spaces.
//!
//! It is the incremental algorithm of Raimund Seidel, "Small-Dimensional Linear Programming and Convex Hulls Made Easy",
//! 1991. If the solution for the earlier constraints violates the next one, the new solution lies on that constraint's
//! plane, so the problem recurs in one dimension fewer: on a plane, and then on the crease of two planes.

use alberti_core::math::{DVec3, Vec3};

/// The violation that counts as satisfying a constraint, in meters.
const VIOLATION_TOLERANCE: f64 = 1e-6;
/// The sine of the angle below which two planes, or a plane and a crease, are parallel.
const PARALLEL_SINE: f64 = 1e-6;

/// The half-space `normal · displacement ≥ offset`.
#[derive(Clone, Copy, Debug)]
pub(super) struct PlaneConstraint {
    /// A unit vector.
    pub normal: Vec3,
    pub offset: f32,
}

impl PlaneConstraint {
    /// The distance of `point` outside the half-space; negative inside it.
    pub fn compute_violation(&self, point: DVec3) -> f64 {
        f64::from(self.offset) - self.normal.as_dvec3().dot(point)
    }
}

/// Returns the point closest to `target` that satisfies all `planes`; `None` if there is none.
pub(super) fn solve_planes(planes: &[PlaneConstraint], target: Vec3) -> Option<Vec3> {
    let target = target.as_dvec3();
    let solution = add_constraints(planes, target, |first, earlier| {
        let normal = first.normal.as_dvec3();
        let projection = target + normal * first.compute_violation(target);
        add_constraints(earlier, projection, |second, earlier| solve_crease(projection, normal, second, earlier))
    });
    solution.map(DVec3::as_vec3)
}

/// Replaces `point` with `solve_on(plane, earlier planes)` for each plane that it violates.
fn add_constraints(
    planes: &[PlaneConstraint],
    point: DVec3,
    solve_on: impl Fn(&PlaneConstraint, &[PlaneConstraint]) -> Option<DVec3>,
) -> Option<DVec3> {
    planes.iter().enumerate().try_fold(point, |point, (index, plane)| {
        if plane.compute_violation(point) > VIOLATION_TOLERANCE {
            solve_on(plane, &planes[..index])
        } else {
            Some(point)
        }
    })
}

/// Returns the point closest to `point` that satisfies `planes`, on the crease of `second` and the plane through `point`
/// with `normal`.
fn solve_crease(point: DVec3, normal: DVec3, second: &PlaneConstraint, planes: &[PlaneConstraint]) -> Option<DVec3> {
    let (direction, sine) = normal.cross(second.normal.as_dvec3()).normalize_and_length();
    if sine < PARALLEL_SINE {
        return None;
    }
    let origin = point + direction.cross(normal) * (second.compute_violation(point) / sine);
    let (mut min_distance, mut max_distance) = (f64::MIN, f64::MAX);
    for plane in planes {
        let (violation, rate) = (plane.compute_violation(origin), plane.normal.as_dvec3().dot(direction));
        if rate > PARALLEL_SINE {
            min_distance = min_distance.max(violation / rate);
        } else if rate < -PARALLEL_SINE {
            max_distance = max_distance.min(violation / rate);
        } else if violation > VIOLATION_TOLERANCE {
            return None;
        }
    }
    (min_distance <= max_distance + VIOLATION_TOLERANCE)
        .then(|| origin + direction * min_distance.max(0.0).min(max_distance))
}
