//! The values of fields that have several forms.

use std::fmt;
use std::sync::Arc;

use super::MaterialDesc;
use crate::archive::Archive;
use crate::math::{self, DQuat, DVec2, DVec3, Quat};
use crate::model::{Material, Mesh, Model, Texture};
use crate::scene::{MaterialTemplate, ObjectId};

/// An orientation.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum Rotation {
    /// Euler angles in degrees about X, then Y, then Z.
    Degrees(DVec3),
    /// A nonzero quaternion, which is normalized on use.
    Quaternion(DQuat),
}

impl Rotation {
    /// Converts to a unit quaternion.
    pub fn to_quaternion(self) -> DQuat {
        match self {
            Self::Degrees(degrees) => math::rotation_from_degrees((degrees % 360.0).as_vec3()).as_dquat().normalize(),
            Self::Quaternion(quaternion) => quaternion.normalize(),
        }
    }
}

/// The size of a box or a plane, in meters.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum ShapeSize {
    /// The length of every side.
    Uniform(f64),
    /// A plane's extent along X and the other horizontal axis.
    Plane(DVec2),
    /// A box's extent along X, Y and Z.
    Box(DVec3),
}

/// A reference to an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Archive)]
pub enum ObjectRef {
    /// The object with this `name`.
    Name(String),
    /// An object of a running world. A scene file cannot express it.
    Id(ObjectId),
}

impl ObjectRef {
    /// The name, unless the reference is an id.
    pub fn as_name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for ObjectRef {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name) => name.fmt(formatter),
            Self::Id(id) => id.fmt(formatter),
        }
    }
}

/// An agent's destination.
#[derive(Clone, Debug, PartialEq, Archive)]
pub enum Goal {
    /// The base of an object.
    Object(ObjectRef),
    /// A point, in meters.
    Point(DVec3),
}

/// Where a model comes from.
#[derive(Clone, Debug, Archive)]
pub enum ModelSource {
    /// The path of a model file, relative to [`SceneDesc::directory`](super::SceneDesc::directory).
    Path(String),
    /// A model in memory, by default with the world's up axis. It compares by pointer.
    Memory(Arc<Model>),
}

/// Where a texture comes from.
#[derive(Clone, Debug, Archive)]
pub enum TextureSource {
    /// The path of an image file, relative to [`SceneDesc::directory`](super::SceneDesc::directory).
    Path(String),
    /// A texture in memory, which keeps its own color space. It compares by pointer.
    Memory(Arc<Texture>),
}

/// The value of an object's `material`.
#[derive(Clone, Debug, Archive)]
pub enum MaterialChoice {
    /// The name of one of [`SceneDesc::materials`](super::SceneDesc::materials).
    Named(String),
    /// A material of the object's own.
    Inline(Box<MaterialDesc>),
    /// A material in memory. It compares by pointer.
    Memory(Arc<Material>),
    /// The result of [`MaterialDesc::build_with`], which applies as its desc would. It compares by pointer.
    Template(Arc<MaterialTemplate>),
}

/// Implements `PartialEq`, comparing the variants before `;` by value and those after it by pointer.
macro_rules! impl_partial_eq {
    ($type:ty: $($variant:ident),+; $($shared:ident),+) => {
        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                match (self, other) {
                    $((Self::$variant(ours), Self::$variant(theirs)) => ours == theirs,)+
                    $((Self::$shared(ours), Self::$shared(theirs)) => Arc::ptr_eq(ours, theirs),)+
                    _ => false,
                }
            }
        }
    };
}

impl_partial_eq!(ModelSource: Path; Memory);
impl_partial_eq!(TextureSource: Path; Memory);
impl_partial_eq!(MaterialChoice: Named, Inline; Memory, Template);

/// Implements `From` for each listed source type, which converts with `Into` to the contents of the variant.
macro_rules! impl_from {
    ($($target:ident::$variant:ident: $($source:ty),+;)+) => {$($(
        impl From<$source> for $target {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+)+};
}

impl_from! {
    Rotation::Degrees: DVec3, [f64; 3];
    Rotation::Quaternion: DQuat;
    ShapeSize::Uniform: f64;
    ShapeSize::Plane: DVec2, [f64; 2];
    ShapeSize::Box: DVec3, [f64; 3];
    ObjectRef::Name: &str, String;
    ObjectRef::Id: ObjectId;
    Goal::Object: ObjectRef, ObjectId, &str, String;
    Goal::Point: DVec3, [f64; 3];
    ModelSource::Path: &str, String;
    ModelSource::Memory: Model, Arc<Model>;
    TextureSource::Path: &str, String;
    TextureSource::Memory: Texture, Arc<Texture>;
    MaterialChoice::Named: &str, String;
    MaterialChoice::Inline: MaterialDesc;
    MaterialChoice::Memory: Material, Arc<Material>;
}

impl From<Quat> for Rotation {
    fn from(quaternion: Quat) -> Self {
        Self::Quaternion(quaternion.as_dquat())
    }
}

/// The model has one part, with the default material.
impl From<Arc<Mesh>> for ModelSource {
    fn from(mesh: Arc<Mesh>) -> Self {
        Model::from_part(mesh, Material::default()).into()
    }
}

/// The model has one part, with the default material.
impl From<Mesh> for ModelSource {
    fn from(mesh: Mesh) -> Self {
        Arc::new(mesh).into()
    }
}
