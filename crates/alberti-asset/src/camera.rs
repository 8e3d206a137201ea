//! Camera projections, and the cameras that a model file defines.

use alberti_core::archive::Archive;

/// The projection of a camera.
#[doc(alias = "Projection")]
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub enum Lens {
    /// View rays diverge from the camera position.
    Perspective {
        /// The vertical field of view, in radians.
        fov: f32,
    },
    /// View rays are parallel.
    Orthographic {
        /// The height of the view volume, in meters.
        height: f32,
    },
}

/// A camera attached to a node of a model. It is at the node's origin, and looks along the node's -Z with +Y up.
#[derive(Clone, Debug, Archive)]
pub struct NodeCamera {
    /// The name in the source file, or empty.
    pub name: String,
    /// The index of the node that the camera is attached to.
    pub node: usize,
    /// The projection.
    pub lens: Lens,
    /// The width of the view divided by its height, if the file specifies it. A narrower image extends the view
    /// vertically, so that it is not cropped.
    pub aspect_ratio: Option<f32>,
    /// The distance to the near clip plane, in meters.
    pub near: f32,
    /// The distance to the far clip plane, in meters. It may be infinite.
    pub far: f32,
}
