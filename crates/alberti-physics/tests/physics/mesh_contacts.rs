//! Contacts with many triangles of a mesh at once.

use alberti_core::math::{Vec3, vec3};
use alberti_physics::{Body, Collider, Locks, Settings, Simulation};

/// A slab lies over 40 triangles, all within its contact margin. Whichever of them is raised must support it.
#[test]
fn every_overlapped_triangle_can_support_a_body() {
    const TRIANGLE_COUNT: usize = 40;
    const RAISED_HEIGHT: f32 = 0.015;
    for raised_index in 0..TRIANGLE_COUNT {
        let triangles = (0..TRIANGLE_COUNT).map(|index| {
            let height = if index == raised_index { RAISED_HEIGHT } else { 0.0 };
            let corner = vec3(0.1 * (index % 8) as f32 - 0.4, height, 0.1 * (index / 8) as f32 - 0.25);
            [corner, corner + Vec3::Z * 0.08, corner + Vec3::X * 0.08]
        });
        let mut simulation = Simulation::new(Settings::default()).unwrap();
        simulation.add(Body::fixed(Collider::mesh(triangles).unwrap())).unwrap();
        let slab = Body::dynamic(Collider::cuboid(vec3(1.0, 0.5, 1.0))).at(Vec3::Y * (0.25 + RAISED_HEIGHT));
        let slab = simulation.add(Body { locks: Locks { rotation: [true; 3], ..Locks::default() }, ..slab }).unwrap();
        (0..30).for_each(|_| simulation.step());
        let height = simulation[slab].position().y - 0.25;
        assert!((height - RAISED_HEIGHT).abs() < 0.005, "raised_index = {raised_index}: height = {height}");
    }
}
