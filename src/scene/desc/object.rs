//! The `[[object]]` tables.

use super::rules::{reject_key, reject_keys};
use super::table::define_desc;
use super::{
    AgentDesc, BodyDesc, ControllerDesc, ControllerKind, DescError, DoorDesc, KeyframeInterpolation, KeyframeRepeat,
    LauncherDesc, LocomotionDesc, MaterialChoice, ModelSource, ObjectRef, PoseKeyframeDesc, Rotation, ShapeSize,
    SwingDesc, TriggerDesc,
};
use crate::formats::UpAxis;
use crate::math::{Color, DVec3};
use crate::model::Shape;
use crate::physics::BodyKind;
use crate::scene::ClipChoice;

define_desc! {
    /// A shape, a model, or a group that only transforms its children.
    #[validate = check_relations]
    pub struct ObjectDesc {
        /// Unique object name.
        pub name: Option<String>,
        /// Name of the parent object, whose transform is applied after this object's.
        pub parent: Option<ObjectRef>,
        /// Primitive shape, centered on `position` with its axis along the up axis.
        pub shape: Option<ShapeKind>,
        /// Path of a glTF, GLB, OBJ, STL or PLY file, instead of `shape`.
        pub model: Option<ModelSource>,
        /// The model's up axis, which is rotated to the world's. Default: `z` for STL, otherwise `y`.
        pub up: Option<UpAxis>,
        /// Name of one of a glTF model's material variants. Default: the model's default materials.
        pub variant: Option<String>,
        /// Animation clip to play: a name, a zero-based index, `all` or `none`. Default: `none`.
        pub clip: Option<ClipChoice>,
        /// Playback speed, in clip seconds per scene second. Default: 1.
        pub clip_speed: Option<f64> as Number,
        /// Clip time at scene time 0, in seconds. Default: 0.
        pub clip_offset: Option<f64> as Number,
        /// Whether the clip loops. Default: true.
        pub clip_loop: Option<bool>,
        /// Selects an idle, walk or run clip by the object's ground speed.
        pub locomotion: Option<Box<LocomotionDesc>>,
        /// Size in meters: one length, `[x, y, z]` for a box, or `[x, z]` for a plane (Z-up: `[x, y]`). Default: 1.
        pub size: Option<ShapeSize>,
        /// Radius of a sphere, capsule, cylinder, cone or torus, in meters. Default: 0.5.
        pub radius: Option<f64> as Positive,
        /// Length of a cylinder, a cone, or a capsule without its caps, in meters. Default: 1.
        pub length: Option<f64> as NonNegative,
        /// Minor radius of a torus, in meters. Default: `radius` / 4.
        pub tube_radius: Option<f64> as Positive,
        /// Position in meters. Default: `[0, 0, 0]`.
        pub position: Option<DVec3> as Point,
        /// Euler angles in degrees about X, then Y, then Z; or a quaternion `[x, y, z, w]`.
        pub rotation: Option<Rotation>,
        /// Scale factor: one number or `[x, y, z]`. A negative factor mirrors. Default: 1.
        pub scale: Option<DVec3> as Scale,
        /// Overrides the base color of `material`, or of each of a model's materials.
        pub color: Option<Color>,
        /// A material name or an inline material table.
        pub material: Option<MaterialChoice>,
        /// Adds a rigid body.
        pub body: Option<BodyDesc>,
        /// Poses that the object follows as a kinematic body. A door is closed at the first and open at the last.
        pub keyframes: Option<Vec<PoseKeyframeDesc>>,
        /// Interpolation between `keyframes`. Default: `linear`.
        pub keyframe_interpolation: Option<KeyframeInterpolation>,
        /// What follows the last of `keyframes`. Default: `hold`.
        pub keyframe_repeat: Option<KeyframeRepeat>,
        /// Whether the object is excluded from the navmesh. Default: the parent's value, or false.
        pub decoration: Option<bool>,
        /// Makes the object an obstacle for agents that can open and close.
        pub door: Option<Box<DoorDesc>>,
        /// Makes the object a sensor that opens doors, shows a message or teleports what enters it.
        pub trigger: Option<Box<TriggerDesc>>,
        /// Makes the object a pathfinding agent.
        pub agent: Option<Box<AgentDesc>>,
        /// Makes the object respond to player input.
        pub controller: Option<Box<ControllerDesc>>,
        /// Lets the player launch projectiles from the object.
        pub launcher: Option<Box<LauncherDesc>>,
        /// Gives the player a melee attack on bodies in front of the object.
        pub swing: Option<Box<SwingDesc>>,
        /// Whether the object and its descendants are rendered. Default: true.
        pub visible: Option<bool>,
        /// The value of the object's pixels in the class id output. Default: the parent's, or 0.
        pub class_id: Option<u32>,
        /// Whether each mesh node of `model` has its own instance id. Default: false.
        pub node_ids: Option<bool>,
    }
}

alberti_core::keyword_enum! {
    /// The type of a primitive shape.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum ShapeKind {
        /// A box with a `size`.
        Box = "box",
        /// A sphere with a `radius`.
        Sphere = "sphere",
        /// A capsule with a `radius` and a `length`.
        Capsule = "capsule",
        /// A cylinder with a `radius` and a `length`.
        Cylinder = "cylinder",
        /// A cone with a `radius` and a `length`.
        Cone = "cone",
        /// A rectangle in the XZ plane with a `size`.
        Plane = "plane",
        /// A torus with a `radius` and a `tube_radius`.
        Torus = "torus",
    }
}

impl ShapeKind {
    /// The shape's name in error messages.
    fn display_name(self) -> &'static str {
        match self {
            Self::Box => "a box",
            Self::Sphere => "a sphere",
            Self::Capsule => "a capsule",
            Self::Cylinder => "a cylinder",
            Self::Cone => "a cone",
            Self::Plane => "a plane",
            Self::Torus => "a torus",
        }
    }

    /// The object keys that set the shape's dimensions.
    fn dimension_keys(self) -> &'static [&'static str] {
        match self {
            Self::Box | Self::Plane => &["size"],
            Self::Sphere => &["radius"],
            Self::Capsule | Self::Cylinder | Self::Cone => &["radius", "length"],
            Self::Torus => &["radius", "tube_radius"],
        }
    }
}

/// The default `radius` of a shape, in meters.
const DEFAULT_RADIUS: f32 = 0.5;

impl ObjectDesc {
    /// Creates an object with the type and the dimensions of `shape`.
    pub fn from_shape(shape: Shape) -> Self {
        let (kind, size, radius, length, tube_radius) = match shape {
            Shape::Box { size } => (ShapeKind::Box, Some(size.as_dvec3().into()), None, None, None),
            Shape::Plane { size } => (ShapeKind::Plane, Some(size.as_dvec2().into()), None, None, None),
            Shape::Sphere { radius } => (ShapeKind::Sphere, None, Some(radius), None, None),
            Shape::Capsule { radius, length } => (ShapeKind::Capsule, None, Some(radius), Some(length), None),
            Shape::Cylinder { radius, length } => (ShapeKind::Cylinder, None, Some(radius), Some(length), None),
            Shape::Cone { radius, length } => (ShapeKind::Cone, None, Some(radius), Some(length), None),
            Shape::Torus { radius, tube_radius } => (ShapeKind::Torus, None, Some(radius), None, Some(tube_radius)),
        };
        let [radius, length, tube_radius] = [radius, length, tube_radius].map(|value| value.map(f64::from));
        Self { shape: Some(kind), size, radius, length, tube_radius, ..Self::default() }
    }

    /// Creates an object that shows a model: a path, a [`Model`](crate::model::Model) or a
    /// [`Mesh`](crate::model::Mesh).
    pub fn from_model(model: impl Into<ModelSource>) -> Self {
        Self { model: Some(model.into()), ..Self::default() }
    }

    /// Whether the object responds to player input.
    pub(crate) fn is_player(&self) -> bool {
        self.controller.is_some() || self.launcher.is_some() || self.swing.is_some()
    }

    /// Whether the simulation can move the object, or depends on it without a further call.
    pub(crate) fn can_move(&self) -> bool {
        self.is_player()
            || self.agent.is_some()
            || self.door.is_some()
            || self.trigger.is_some()
            || self.keyframes.is_some()
            || self.locomotion.is_some()
            || self.body.as_ref().is_some_and(|body| body.kind != Some(BodyKind::Static))
    }

    /// Returns `shape` with its dimensions, or `None` for a model or a group.
    pub fn resolve_shape(&self) -> Option<Shape> {
        let radius = self.radius.map_or(DEFAULT_RADIUS, |radius| radius as f32);
        let length = self.length.map_or(1.0, |length| length as f32);
        let size = match self.size.unwrap_or(ShapeSize::Uniform(1.0)) {
            ShapeSize::Uniform(side) => DVec3::splat(side),
            ShapeSize::Plane(sides) => sides.extend(0.0),
            ShapeSize::Box(sides) => sides,
        };
        Some(match self.shape? {
            ShapeKind::Box => Shape::Box { size: size.as_vec3() },
            ShapeKind::Sphere => Shape::Sphere { radius },
            ShapeKind::Capsule => Shape::Capsule { radius, length },
            ShapeKind::Cylinder => Shape::Cylinder { radius, length },
            ShapeKind::Cone => Shape::Cone { radius, length },
            ShapeKind::Plane => Shape::Plane { size: size.truncate().as_vec2() },
            ShapeKind::Torus => {
                Shape::Torus { radius, tube_radius: self.tube_radius.map_or(radius / 4.0, |radius| radius as f32) }
            }
        })
    }

    fn check_relations(&self) -> Result<(), DescError> {
        self.check_geometry()?;
        self.check_trigger()?;
        self.check_keyframes()?;
        self.check_controller()?;
        if let Some(body) = &self.body {
            let preset_kind = self.controller.as_ref().and_then(|controller| controller.kind.body_kind());
            let is_walker =
                self.controller.as_ref().is_some_and(|controller| controller.kind == ControllerKind::Walker);
            let body = if is_walker { &BodyDesc { mass: None, ..body.clone() } } else { body };
            body.check_kind_keys(preset_kind.or(body.kind)).map_err(|error| error.in_field("body"))?;
        }
        if self.door.is_some()
            && self.keyframes.is_none()
            && self.body.as_ref().is_some_and(|body| !body.is_static_obstacle())
        {
            return Err(DescError::new("body", "a door's `body` must be static and not a sensor"));
        }
        let Some(agent) = &self.agent else { return Ok(()) };
        reject_key(&self.door, "door", "an agent")?;
        if agent.count.is_some() {
            reject_key(&self.body, "body", "an agent with a `count`")?;
        }
        self.body.as_ref().is_none_or(|body| body.kind == Some(BodyKind::Kinematic)).ok_or_else(|| {
            DescError::new("body", "an agent's `body` must be kinematic").with_help("add `type = \"kinematic\"`")
        })
    }

    fn check_geometry(&self) -> Result<(), DescError> {
        match (self.shape, &self.model) {
            (Some(shape), model) => {
                reject_key(model, "model", "an object with a `shape`")?;
                let (context, keys) = (shape.display_name(), shape.dimension_keys());
                self.reject_model_keys(context)?;
                self.reject_dimension_keys(context, keys)
                    .map_err(|error| error.with_help(format!("use `{}`", keys.join("` and `"))))?;
                self.check_dimensions()
            }
            (None, Some(source)) => {
                if matches!(source, ModelSource::Memory(_)) {
                    reject_keys!(self: variant; "an in-memory model");
                }
                self.reject_dimension_keys("a model", &[]).map_err(|error| error.with_help("use `scale`"))?;
                if self.clip.is_none() {
                    reject_keys!(self: clip_speed, clip_offset, clip_loop; "an object with no `clip`");
                }
                Ok(())
            }
            (None, None) => {
                let context = "an object with no `shape` or `model`";
                self.reject_dimension_keys(context, &[])?;
                reject_keys!(self: color, material; context);
                self.reject_model_keys(context)
            }
        }
    }

    fn check_dimensions(&self) -> Result<(), DescError> {
        match (self.resolve_shape(), self.size) {
            (Some(Shape::Cylinder { length, .. } | Shape::Cone { length, .. }), _) if !length.is_normal() => {
                Err(DescError::new("length", format!("`length` must be greater than 0, got {length}")))
            }
            (Some(Shape::Box { .. }), Some(ShapeSize::Plane(_))) => {
                Err(DescError::new("size", "a box's `size` must be one length or three, [x, y, z]"))
            }
            (Some(Shape::Plane { .. }), Some(ShapeSize::Box(_))) => {
                Err(DescError::new("size", "a plane's `size` must be one length or two, [x, z]"))
            }
            (Some(Shape::Torus { radius, tube_radius }), _) if tube_radius > radius => {
                let message = format!("`tube_radius` must be at most `radius` ({radius}), got {tube_radius}");
                Err(DescError::new("tube_radius", message))
            }
            _ => Ok(()),
        }
    }

    fn check_controller(&self) -> Result<(), DescError> {
        let Some(controller) = &self.controller else { return Ok(()) };
        let name = controller.kind.display_name();
        let Some(required_kind) = controller.kind.body_kind() else {
            return self.agent.is_some().ok_or_else(|| {
                DescError::new("controller", "a `send` controller requires an `agent`").with_help("add `agent = {}`")
            });
        };
        reject_keys!(self: agent, door; name);
        let Some(body) = &self.body else { return Ok(()) };
        if body.kind.is_some_and(|kind| kind != required_kind) {
            let keyword = if required_kind == BodyKind::Dynamic { "dynamic" } else { "kinematic" };
            let message = format!("`type` must be \"{keyword}\" for the body of {name}");
            return Err(DescError::new("body.type", message).with_help("remove `type`"));
        }
        if controller.mass.is_some() {
            reject_key(&body.mass, "mass", "a walker whose `controller` has a `mass`")
                .map_err(|error| error.in_field("body"))?;
        }
        if controller.kind == ControllerKind::Ship {
            reject_key(&body.drag, "drag", name)
                .map_err(|error| error.with_help("use its controller's `friction`").in_field("body"))?;
        }
        Ok(())
    }

    fn reject_model_keys(&self, context: &str) -> Result<(), DescError> {
        reject_keys!(self: up, variant, clip, clip_speed, clip_offset, clip_loop, locomotion, node_ids; context);
        Ok(())
    }

    fn reject_dimension_keys(&self, context: &str, allowed_keys: &[&str]) -> Result<(), DescError> {
        let keys = [
            ("size", self.size.map(drop)),
            ("radius", self.radius.map(drop)),
            ("length", self.length.map(drop)),
            ("tube_radius", self.tube_radius.map(drop)),
        ];
        keys.iter()
            .filter(|(key, _)| !allowed_keys.contains(key))
            .try_for_each(|(key, value)| reject_key(value, key, context))
    }
}
