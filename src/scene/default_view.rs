//! Selects the initial view direction for a bare model.

use super::framing::{self, FRAMING_FOV, FramingSubject};
use crate::math::{Color, DVec3, Quat, Vec3};
use crate::render::{Camera, Frame, Lens, Renderer, Settings, Shading, View};

/// The ratio of thickness to width below which a model is planar.
const PLANARITY_THRESHOLD: f64 = 0.01;
/// The number of leading vertices from which a candidate plane is chosen.
const PLANE_SAMPLE_COUNT: usize = 1024;
/// The width and height of the test render, in pixels.
const THUMBNAIL_SIZE: u32 = 64;

/// Selects the camera rotation: the three-quarter view, or a head-on view of the visible side of a planar model.
pub(super) fn select_default_rotation(subject: FramingSubject) -> Quat {
    let Some(normal) = find_plane_normal(subject) else {
        return framing::three_quarter_rotation();
    };
    let (front, back) = (Camera::look_rotation(-normal), Camera::look_rotation(normal));
    if count_covered_pixels(subject, back) > 2 * count_covered_pixels(subject, front) { back } else { front }
}

/// Finds the normal of a planar model; `None` if the model is not planar.
pub(crate) fn find_plane_normal(subject: FramingSubject) -> Option<Vec3> {
    find_thin_axis(subject).or_else(|| find_oblique_plane_normal(subject))
}

/// Finds a coordinate axis along which the model's AABB is thin.
fn find_thin_axis(subject: FramingSubject) -> Option<Vec3> {
    let size = subject.bounds.half_size().as_dvec3();
    let is_thin = |&axis: &usize| size[axis] < PLANARITY_THRESHOLD * size[(axis + 1) % 3].min(size[(axis + 2) % 3]);
    (0..3).find(is_thin).filter(|_| !subject.bounds.is_empty()).map(|axis| Vec3::AXES[axis])
}

/// Finds the normal of a plane that contains every vertex, oriented toward the camera of the three-quarter view.
fn find_oblique_plane_normal(subject: FramingSubject) -> Option<Vec3> {
    let points = || {
        subject.instances.iter().flat_map(|instance| {
            instance.mesh.positions().map(|point| instance.world_from_object.transform_point3(point).as_dvec3())
        })
    };
    let find_farthest = |distance: &dyn Fn(DVec3) -> f64| {
        points().take(PLANE_SAMPLE_COUNT).max_by(|&a, &b| distance(a).total_cmp(&distance(b)))
    };
    let origin = points().next()?;
    let first_edge = find_farthest(&|point| point.distance_squared(origin))? - origin;
    let second_edge = find_farthest(&|point| first_edge.cross(point - origin).length_squared())? - origin;
    let normal = first_edge.cross(second_edge).try_normalize()?;
    let tolerance = PLANARITY_THRESHOLD * second_edge.reject_from(first_edge).length();
    let to_camera = (framing::three_quarter_rotation() * Vec3::Z).as_dvec3();
    points()
        .chain(subject.extra_bounds.iter().map(|aabb| aabb.center().as_dvec3()))
        .all(|point| normal.dot(point - origin).abs() < tolerance)
        .then(|| (normal * normal.dot(to_camera).signum()).as_vec3())
}

/// Counts the pixels that the model covers in a thumbnail. Winding, mirroring and two-sided materials all affect which
/// side is culled, and rendering avoids duplicating those rules.
fn count_covered_pixels(subject: FramingSubject, rotation: Quat) -> usize {
    let fit = subject.fit_perspective(rotation, framing::compute_frustum_slopes(FRAMING_FOV, 1.0), None);
    let camera = fit.to_camera(rotation, Lens::Perspective { fov: FRAMING_FOV });
    let settings = Settings { shading: Shading::Unlit, background: Color::NONE, ..Settings::default() };
    let mut thumbnail = Frame::new(THUMBNAIL_SIZE, THUMBNAIL_SIZE).expect("the frame size is valid");
    Renderer::new()
        .render(&View { camera, instances: subject.instances, lights: &[], settings: &settings }, &mut thumbnail);
    thumbnail.pixels().iter().filter(|[.., alpha]| *alpha != 0).count()
}
