//! Scene descriptions: plain data for everything that a scene file can say.
//!
//! Each struct is a table of the scene format, with the names and units of its keys. `None` is an absent key, which
//! selects the documented default. Two kinds of name differ: the key `type` is the field `kind`, and the lists of a
//! [`SceneDesc`] are plural. The paths in a [`DescError`] use the keys.
//!
//! ```
//! use alberti::math::dvec3;
//! use alberti::model::Shape;
//! use alberti::physics::BodyKind;
//! use alberti::scene::desc::{BodyDesc, ObjectDesc};
//! use alberti::scene::{Scene, SceneDesc};
//!
//! let ball = ObjectDesc {
//!     position: Some(dvec3(0.0, 2.0, 0.0)),
//!     body: Some(BodyDesc::new(BodyKind::Dynamic)),
//!     ..ObjectDesc::from_shape(Shape::Sphere { radius: 0.5 })
//! };
//! let mut desc = SceneDesc { objects: vec![ball], ..SceneDesc::default() };
//! assert_eq!(Scene::from_desc(&desc)?.bounds().max.y, 2.5);
//!
//! desc.objects[0].radius = Some(f64::NAN);
//! assert_eq!(desc.validate().unwrap_err().path(), "object[0].radius");
//! # Ok::<(), alberti::Error>(())
//! ```

mod agent;
mod body;
mod camera;
mod controller;
mod emitter;
mod error;
mod graph;
mod joint;
mod keyframes;
mod level;
mod light;
mod line;
mod locomotion;
mod material;
mod object;
mod physics;
mod projectile;
pub(crate) mod rules;
mod scene;
mod table;
mod trigger;
mod values;
mod weapon;

pub use agent::AgentDesc;
pub use body::{BodyDesc, ColliderKind};
pub(crate) use camera::locate_camera_error;
pub use camera::{CameraConvention, CameraDesc, KeyframeDesc, ProjectionKind};
pub use controller::{CameraRigKind, ControllerDesc, ControllerKind, FlipperSide};
pub use emitter::{EmitterDesc, ParticleKind};
pub use error::DescError;
pub(crate) use error::{PathSegment, format_path};
pub use graph::{EdgeDesc, GraphDesc, NodeDesc, TilesDesc};
pub use joint::{JointDesc, JointKind, MotorDesc};
pub use keyframes::{KeyframeInterpolation, KeyframeRepeat, PoseKeyframeDesc};
pub use level::{DoorDesc, LinkDesc, RegionDesc, WalkingDesc};
pub use light::{LightDesc, LightKind};
pub use line::{AnchorDesc, ArrowEnds, LineDesc, LineProjectionDesc};
pub use locomotion::LocomotionDesc;
pub use material::{AlphaKind, MaterialDesc};
pub use object::{ObjectDesc, ShapeKind};
pub use physics::{ExplosionDesc, PhysicsDesc, WaterDesc};
pub use projectile::{ArcKind, ProjectileDesc};
pub use scene::SceneDesc;
pub use trigger::TriggerDesc;
pub use values::{Goal, MaterialChoice, ModelSource, ObjectRef, Rotation, ShapeSize, TextureSource};
pub use weapon::{LauncherDesc, ProjectileShape, SwingDesc};
