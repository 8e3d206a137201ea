//! The alberti backend, with default settings except that sleeping is disabled.

use alberti_core::math::{Quat, Vec3};
use alberti_physics::{Body, BodyId, BodyKind, Collider, Joint, JointKind, Settings, Simulation};

use crate::quality::PoseRecord;
use crate::scenes::{DENSITY, Scene, Shape};
use crate::{BoxError, Engine, Options};

pub struct Alberti {
    simulation: Simulation,
    ids: Vec<BodyId>,
}

impl Engine for Alberti {
    const NAME: &str = "alberti";

    fn new(scene: &Scene, dt: f32, _: &Options) -> Result<Self, BoxError> {
        let settings = Settings { gravity: Vec3::Y * scene.gravity, dt, sleep: false, ..Settings::default() };
        let (mut simulation, mut ids) = (Simulation::new(settings)?, Vec::new());
        let with_material = |kind, collider| Body {
            density: DENSITY,
            friction: scene.friction,
            restitution: scene.restitution,
            ..Body::new(kind, collider)
        };
        for body in &scene.bodies {
            let collider = match body.shape {
                Shape::Sphere(radius) => Collider::sphere(radius),
                Shape::Capsule(radius, half_length) => Collider::capsule(radius, 2.0 * half_length),
                Shape::Cuboid(half_size) => Collider::cuboid(2.0 * Vec3::from(half_size)),
            };
            let layer = u32::from(body.is_dynamic && !scene.dynamic_pairs_collide);
            ids.push(simulation.add(Body {
                position: body.position.into(),
                rotation: Quat::from_array(body.rotation),
                velocity: body.velocity.into(),
                layer,
                ignores: layer << 1,
                ..with_material(if body.is_dynamic { BodyKind::Dynamic } else { BodyKind::Static }, collider)
            })?);
        }
        if !scene.triangles.is_empty() {
            let get_positions = |triangle: &[u32; 3]| triangle.map(|index| scene.vertices[index as usize].into());
            simulation
                .add(with_material(BodyKind::Static, Collider::mesh(scene.triangles.iter().map(get_positions))?))?;
        }
        for joint in &scene.joints {
            let anchor = Vec3::from(scene.bodies[joint.body_a].position) + Vec3::from(joint.offset);
            simulation.add_joint(Joint::new(JointKind::Ball, ids[joint.body_a], ids[joint.body_b], anchor))?;
        }
        Ok(Self { simulation, ids })
    }

    fn step(&mut self) {
        self.simulation.step();
    }

    fn poses(&self) -> impl Iterator<Item = PoseRecord> {
        self.ids.iter().map(|&id| {
            let (position, rotation) = (self.simulation[id].position(), self.simulation[id].rotation());
            [position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w]
        })
    }
}
