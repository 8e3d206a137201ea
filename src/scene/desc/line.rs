//! The `[[line]]` tables.

use super::rules::reject_keys;
use super::table::define_desc;
use super::{DescError, ObjectRef};
use crate::math::{Color, DVec3};
use crate::scene::ObjectId;

define_desc! {
    /// An unlit line segment, arrow or dot, which follows the objects that it refers to.
    #[validate = check_relations]
    pub struct LineDesc {
        /// The start: a point, an object's name, or `{ object, offset }`.
        #[required = true]
        pub from: AnchorDesc as PointOrObject,
        /// The end, in the same forms as `from`. Without it, a dot is drawn at `from`.
        pub to: Option<AnchorDesc> as PointOrObject,
        /// The color, which may be translucent. Default: orange.
        pub color: Option<Color>,
        /// The diameter in meters. Default: 0.02.
        pub width: Option<f64> as Positive,
        /// The ends that have an arrowhead: `none`, `from`, `to` or `both`. Default: `none`.
        pub arrow: Option<ArrowEnds>,
        /// Draws the line's perspective image on a plane, instead of the line.
        pub projection: Option<LineProjectionDesc>,
    }
}

define_desc! {
    /// A point that is fixed in the world or relative to an object.
    pub struct AnchorDesc {
        /// The name of the object that the point follows. Default: none, so that `offset` is in world space.
        pub object: Option<ObjectRef>,
        /// The position in the object's local space, in meters. Default: its origin.
        pub offset: Option<DVec3> as Point,
    }
}

define_desc! {
    /// A perspective projection onto a plane.
    pub struct LineProjectionDesc {
        /// The center of projection: a point, an object's name, or `{ object, offset }`.
        #[required = true]
        pub center: AnchorDesc as PointOrObject,
        /// A point on the plane, in the same forms as `center`.
        #[required = true]
        pub plane: AnchorDesc as PointOrObject,
        /// The plane's normal, in the local space of the object of `plane` if it has one.
        #[required = true]
        pub normal: DVec3 as Direction,
    }
}

alberti_core::keyword_enum! {
    /// The ends of a line that have an arrowhead.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum ArrowEnds {
        /// Neither end.
        #[default]
        None = "none",
        /// The start.
        From = "from",
        /// The end.
        To = "to",
        /// Both ends.
        Both = "both",
    }
}

impl LineDesc {
    /// Creates a line between two points or objects.
    pub fn new(from: impl Into<AnchorDesc>, to: impl Into<AnchorDesc>) -> Self {
        Self { from: from.into(), to: Some(to.into()), ..Self::default() }
    }

    /// Iterates over the objects that the line depends on.
    pub(crate) fn iter_objects(&self) -> impl Iterator<Item = &ObjectRef> {
        let projection_anchors = self.projection.iter().flat_map(|projection| [&projection.center, &projection.plane]);
        [&self.from].into_iter().chain(&self.to).chain(projection_anchors).flat_map(|anchor| &anchor.object)
    }

    fn check_relations(&self) -> Result<(), DescError> {
        if self.to.is_none() {
            reject_keys!(self: arrow; "a line with no `to`");
        }
        Ok(())
    }
}

impl AnchorDesc {
    /// Creates the point at `offset` in the local space of `object`.
    pub fn new(object: impl Into<ObjectRef>, offset: impl Into<DVec3>) -> Self {
        Self { object: Some(object.into()), offset: Some(offset.into()) }
    }
}

/// Implements `From` for each listed source type, which converts with `Into` to the value of `$field`.
macro_rules! impl_anchor_from {
    ($field:ident: $($source:ty),+) => {$(
        impl From<$source> for AnchorDesc {
            fn from(value: $source) -> Self {
                Self { $field: Some(value.into()), ..Self::default() }
            }
        }
    )+};
}

impl_anchor_from!(object: ObjectRef, ObjectId, &str, String);
impl_anchor_from!(offset: DVec3, [f64; 3]);
