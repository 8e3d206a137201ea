//! The reported result of frustum culling, against known positions and the renderer's triangle counts.

use alberti::math::{Affine3, Vec3, vec3};
use alberti::model::{Material, Shape};
use alberti::render::{Camera, CullStatus, Frame, Instance, Lens, Renderer, Settings, View};

#[test]
fn status_matches_position_and_renderer() {
    let perspective = Camera { lens: Lens::Perspective { fov: 90_f32.to_radians() }, far: 20.0, ..Camera::default() };
    let orthographic = Camera { lens: Lens::Orthographic { height: 10.0 }, ..perspective };
    let infinite = Camera { far: f32::INFINITY, ..perspective };
    let mesh = std::sync::Arc::new(Shape::Box { size: Vec3::splat(2.0) }.mesh().unwrap());
    for (position, expected_statuses) in [
        (vec3(0.0, 0.0, -5.0), [CullStatus::Drawn; 3]),
        (vec3(0.0, 0.0, -20.5), [CullStatus::Drawn; 3]),
        (vec3(0.0, 0.0, 5.0), [CullStatus::Behind; 3]),
        (vec3(0.0, 9.0, -5.0), [CullStatus::Outside; 3]),
        (vec3(9.0, 0.0, -15.0), [CullStatus::Drawn, CullStatus::Outside, CullStatus::Drawn]),
        (vec3(0.0, 0.0, -22.0), [CullStatus::TooFar, CullStatus::TooFar, CullStatus::Drawn]),
    ] {
        let instances = &[Instance::new(mesh.clone(), Material::default().into(), Affine3::from_translation(position))];
        for (camera, expected) in [perspective, orthographic, infinite].into_iter().zip(expected_statuses) {
            assert_eq!(camera.classify_instance(&instances[0], [128, 128]), expected, "{position}, {camera:?}");
            let view = View { camera, instances, lights: &[], settings: &Settings::default() };
            let stats = Renderer::new().render(&view, &mut Frame::new(128, 128).unwrap());
            assert_eq!(stats.triangles_drawn > 0, expected == CullStatus::Drawn, "{position}, {camera:?}");
        }
    }
}
