//! Rigid bodies, joints, buoyancy, projectiles and spatial queries, simulated at a fixed timestep. Results are
//! bit-identical on every CPU and thread count.

mod ballistics;
mod body;
mod body_interface;
mod broad_phase;
mod ccd;
mod character;
mod collider_change;
mod collision;
mod compensation;
mod contact;
mod contact_cache;
mod contact_update;
mod convex_parts;
mod dirty_bodies;
mod energy_limit;
mod event;
mod explosion;
mod forces;
mod impact;
mod integrate;
mod island;
mod joint;
mod joint_interface;
mod manifold;
mod narrow_phase;
mod pair_limit;
mod proxy;
mod proxy_tree;
mod query;
mod removal;
mod reported_contact;
mod restitution;
mod rigid_body;
mod rotation;
mod settings;
mod shape;
mod simulation;
mod sleep;
mod solver;
mod step;
mod step_context;
mod step_scratch;
mod substep_level;
mod substepping;
mod up_axis;
mod water;

pub use ballistics::{
    AimError, Arcs, Bounce, Emitter, Flight, Impact, Integrator, Launch, Particle, Particles, PointMass, Projectile,
    ProjectileId, ProjectileKind, Projectiles,
};
pub use body::{Body, BodyId, BodyKind, Locks};
pub use character::{Character, CharacterContact, CharacterInput, CharacterSettings, VerticalDrive};
pub use contact::Contact;
pub use convex_parts::ConvexPart;
pub use event::{Event, EventKind};
pub use explosion::Explosion;
pub use joint::{Joint, JointId, JointKind, Motor};
pub use query::{Filter, Hit};
pub use rigid_body::RigidBody;
pub use settings::Settings;
pub use shape::Collider;
pub use simulation::Simulation;
pub use water::Water;

pub use alberti_core::Invalid;
