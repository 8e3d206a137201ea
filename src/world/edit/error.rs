//! The error of a rejected edit.

use std::fmt;

use crate::physics::JointId;
use crate::scene::{CameraId, DescError, EmitterId, LightId, LineId, ObjectId};
use crate::{Error, ErrorKind};

/// The reason why an edit or a lookup failed. The world is unchanged.
#[derive(Debug)]
#[non_exhaustive]
pub enum EditError {
    /// The object has been removed.
    StaleObject(ObjectId),
    /// The camera, or its parent, has been removed.
    StaleCamera(CameraId),
    /// The light has been removed.
    StaleLight(LightId),
    /// The line, or one of its objects, has been removed.
    StaleLine(LineId),
    /// The emitter has been removed.
    StaleEmitter(EmitterId),
    /// The joint, or one of its bodies, has been removed.
    StaleJoint(JointId),
    /// `parent` is `object` or one of its descendants.
    ParentCycle {
        /// The object that was to be attached.
        object: ObjectId,
        /// The requested parent.
        parent: ObjectId,
    },
    /// A slice does not have one element for each object.
    LengthMismatch {
        /// The name of the slice.
        argument: &'static str,
        /// The number of objects.
        expected: usize,
        /// The length of the slice.
        actual: usize,
    },
    /// A value is invalid, or an asset cannot be loaded. [`DescError::path`] names the field or argument.
    InvalidValue(DescError),
}

impl fmt::Display for EditError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let format_stale = |id: &dyn fmt::Display| format!("{id} has been removed, or is not in this world");
        formatter.write_str(&match self {
            Self::StaleObject(id) => format_stale(id),
            Self::StaleCamera(id) => format_stale(id),
            Self::StaleLight(id) => format_stale(id),
            Self::StaleLine(id) => format_stale(id),
            Self::StaleEmitter(id) => format_stale(id),
            Self::StaleJoint(_) => format_stale(&"the joint"),
            Self::ParentCycle { object, parent } => format!("{parent} as the `parent` of {object} would form a cycle"),
            Self::LengthMismatch { argument, expected, actual } => {
                format!("`{argument}` must have {expected} elements, one for each object, got {actual}")
            }
            Self::InvalidValue(error) => error.to_string(),
        })
    }
}

impl std::error::Error for EditError {}

impl From<DescError> for EditError {
    fn from(error: DescError) -> Self {
        Self::InvalidValue(error)
    }
}

impl From<EditError> for Error {
    fn from(error: EditError) -> Self {
        match error {
            EditError::InvalidValue(error) => error.into(),
            _ => Self::new(ErrorKind::InvalidArgument, &error).with_source(error),
        }
    }
}
