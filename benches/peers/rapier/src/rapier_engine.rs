//! The Rapier backend, with default settings except that sleeping is disabled, and `length_unit` suits the scene.

use rapier3d::prelude::*;

use crate::quality::{PoseRecord, make_shared_shape};
use crate::scenes::{DENSITY, DT, Scene, SceneName};
use crate::{BoxError, Engine, Options};

pub struct Rapier {
    world: PhysicsWorld,
    handles: Vec<RigidBodyHandle>,
}

impl Engine for Rapier {
    const NAME: &str = "Rapier";

    fn new(scene: &Scene, dt: f32, options: &Options) -> Result<Self, BoxError> {
        let (mut world, mut handles) = (PhysicsWorld::new(), Vec::new());
        world.gravity = Vector::new(0.0, scene.gravity, 0.0);
        world.integration_parameters.dt = dt;
        // Rapier's contacts are springs of a fixed frequency, so a shorter step alone would not stiffen them.
        world.integration_parameters.contact_softness.natural_frequency *= DT / dt;
        world.integration_parameters.static_contact_softness.natural_frequency *= DT / dt;
        if scene.name == SceneName::Tabletop {
            world.integration_parameters.length_unit = options.length_unit;
        }
        world.integration_parameters.warmstart_joints = options.warm_joints;
        let with_material = |collider: ColliderBuilder| {
            collider.density(DENSITY).friction(scene.friction).restitution(scene.restitution)
        };
        for body in &scene.bodies {
            let mut collider = with_material(ColliderBuilder::new(make_shared_shape(body.shape)));
            if body.is_dynamic && !scene.dynamic_pairs_collide {
                let groups = InteractionGroups::all().with_memberships(Group::GROUP_2);
                collider = collider.collision_groups(groups.with_filter(Group::GROUP_1));
            }
            // Rapier applies CCD between fast dynamic bodies and fixed colliders by default.
            let builder = match body.is_dynamic {
                true => RigidBodyBuilder::dynamic().linvel(body.velocity.into()),
                false => RigidBodyBuilder::fixed(),
            };
            let pose = Pose::from_parts(body.position.into(), Rotation::from_array(body.rotation));
            handles.push(world.insert(builder.pose(pose).can_sleep(false), collider).0);
        }
        if !scene.triangles.is_empty() {
            let vertices = scene.vertices.iter().map(|&vertex| vertex.into()).collect();
            let flags = TriMeshFlags::FIX_INTERNAL_EDGES;
            let mesh = ColliderBuilder::trimesh_with_flags(vertices, scene.triangles.clone(), flags)?;
            world.insert(RigidBodyBuilder::fixed(), with_material(mesh));
        }
        for joint in &scene.joints {
            let offset = Vector::from(joint.offset);
            let spherical_joint = SphericalJointBuilder::new().local_anchor1(offset).local_anchor2(-offset);
            world.insert_impulse_joint(
                handles[joint.body_a],
                handles[joint.body_b],
                spherical_joint.contacts_enabled(false),
            );
        }
        Ok(Self { world, handles })
    }

    fn step(&mut self) {
        self.world.step();
    }

    fn poses(&self) -> impl Iterator<Item = PoseRecord> {
        self.handles.iter().map(|&handle| {
            let (position, rotation) = (self.world.bodies[handle].translation(), self.world.bodies[handle].rotation());
            [position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w]
        })
    }
}
