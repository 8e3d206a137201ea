//! The validation errors of meshes, models and textures.

use std::fmt;

/// Defines an error type that holds only a message.
macro_rules! define_message_error {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(pub(crate) String);

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }

        impl std::error::Error for $name {}
    };
}

define_message_error! {
    /// The error for a [`MeshData`](crate::MeshData) with mismatched lengths, non-finite values or invalid indices.
    MeshError
}

define_message_error! {
    /// The error for a [`ModelData`](crate::ModelData) with invalid indices, node order or keyframes.
    ModelError
}

define_message_error! {
    /// The error for a texture size or channel count that is out of range or does not match the pixel data.
    TextureError
}
