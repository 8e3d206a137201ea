//! The ids of a world's objects, lights, cameras, emitters and lines.

use std::fmt;

use crate::archive::Archive;

/// Identifies an object of a [`World`](crate::world::World). An id is never reused, so that of a removed object is an
/// error wherever it is passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive)]
pub struct ObjectId {
    /// The generation, which is unique among all objects of the world and increases in order of creation.
    pub(crate) generation: u32,
    /// The index of the object's slot, which a later object may reuse.
    pub(crate) index: u32,
}

impl ObjectId {
    /// The value of the object's pixels in the instance id output. Values start at 1, and 0 is the background.
    pub fn instance_id(self) -> u32 {
        self.generation
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "object {}", self.generation)
    }
}

/// Defines an id that is a serial number within one world, so that it is never reused.
macro_rules! define_serial_id {
    ($name:ident, $noun:literal) => {
        #[doc = concat!("Identifies one ", $noun, " of a [`World`](crate::world::World). An id is never reused.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Archive)]
        pub struct $name(pub(crate) u64);

        impl $name {
            /// The id as an integer, for use outside Rust.
            pub fn to_bits(self) -> u64 {
                self.0
            }

            /// The inverse of `to_bits`. A world rejects an id that it has not issued.
            pub fn from_bits(bits: u64) -> Self {
                Self(bits)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                write!(formatter, concat!($noun, " {}"), self.0)
            }
        }
    };
}

define_serial_id!(CameraId, "camera");
define_serial_id!(LightId, "light");
define_serial_id!(LineId, "line");
define_serial_id!(EmitterId, "emitter");
