//! A scene's camera description, independent of the image size.

use std::ops::RangeInclusive;

use super::ObjectId;
use super::camera_axes::{compute_look_rotation, rotate_to_world};
use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{DVec3, Quat, Vec3};
use crate::render::Intrinsics;

/// The duration of one orbit around a bare model.
pub(crate) const ORBIT_PERIOD_SECONDS: f64 = 12.0;

/// A scene's camera. Values that are `None` are derived from the scene's bounds.
#[derive(Clone, Debug, PartialEq, Archive)]
pub(crate) struct CameraSetup {
    /// In the space of `parent`, or else in world space.
    pub placement: CameraPlacement,
    pub parent: Option<ObjectId>,
    pub up: UpAxis,
    /// The camera's own image width and height, in pixels.
    pub size: Option<[u32; 2]>,
    pub projection: ProjectionSetup,
    /// The magnification that is applied after framing.
    pub zoom: f32,
    pub near: Option<f32>,
    pub far: Option<f32>,
    /// Whether a controller's camera rig overrides `placement`.
    pub is_controller_driven: bool,
}

#[derive(Clone, Debug, PartialEq, Archive)]
pub(crate) enum CameraPlacement {
    /// At least one keyframe, sorted by time.
    Path(Vec<CameraKeyframe>),
    /// A fixed pose, which may have roll.
    Pose { position: DVec3, rotation: Quat },
    /// The position is fitted so that the whole scene is visible with `rotation`. If `orbits` is set, the camera starts
    /// there and orbits indefinitely.
    AutoFramed { rotation: Quat, look_at: Option<Vec3>, orbits: bool },
    /// An index among the cameras stored in the models.
    ModelCamera(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub(crate) enum ProjectionSetup {
    /// `fov` is the vertical field of view, in radians.
    Perspective { fov: Option<f32> },
    /// `height` is the height of the view volume, in meters.
    Orthographic { height: Option<f32> },
    /// A perspective projection with explicit intrinsics, and the image size that they refer to if that is fixed.
    Calibrated(Intrinsics, Option<[u32; 2]>),
}

/// A keyframe of a camera path: a time in seconds and two world-space points.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub(crate) struct CameraKeyframe {
    pub time: f64,
    pub position: DVec3,
    pub look_at: DVec3,
}

impl CameraKeyframe {
    pub fn rotation(self, up: UpAxis) -> Quat {
        compute_look_rotation(up, (self.look_at - self.position).as_vec3())
    }
}

impl CameraPlacement {
    /// The three-quarter view of the whole scene.
    pub fn three_quarter_view(up: UpAxis) -> Self {
        let rotation = rotate_to_world(up, super::framing::three_quarter_rotation());
        Self::AutoFramed { rotation, look_at: None, orbits: false }
    }

    /// The initial look-at point, if one was specified.
    pub fn look_at(&self) -> Option<DVec3> {
        match self {
            Self::Path(keyframes) => Some(keyframes[0].look_at),
            Self::AutoFramed { look_at, .. } => look_at.map(|point| point.as_dvec3()),
            Self::Pose { .. } | Self::ModelCamera(_) => None,
        }
    }
}

impl CameraSetup {
    /// Creates a perspective camera with the default field of view and clip planes.
    pub(crate) fn new(placement: CameraPlacement, up: UpAxis) -> Self {
        Self {
            placement,
            parent: None,
            up,
            size: None,
            projection: ProjectionSetup::Perspective { fov: None },
            zoom: 1.0,
            near: None,
            far: None,
            is_controller_driven: false,
        }
    }

    /// The time range of the camera's motion, in seconds.
    pub(super) fn time_range(&self) -> RangeInclusive<f64> {
        match &self.placement {
            CameraPlacement::Path(keyframes) => keyframes[0].time..=keyframes[keyframes.len() - 1].time,
            CameraPlacement::AutoFramed { orbits: true, .. } => 0.0..=ORBIT_PERIOD_SECONDS,
            CameraPlacement::Pose { .. } | CameraPlacement::AutoFramed { .. } | CameraPlacement::ModelCamera(_) => {
                0.0..=0.0
            }
        }
    }

    /// Whether the camera is auto-framed and not zoomed in, so that the image contains the whole scene.
    pub(crate) fn frames_whole_scene(&self) -> bool {
        matches!(self.placement, CameraPlacement::AutoFramed { .. }) && self.zoom <= 1.0 && !self.is_controller_driven
    }

    /// Whether a controller's camera rig moves this camera, if it is the default one.
    pub(crate) fn accepts_rig(&self) -> bool {
        self.parent.is_none() && !matches!(self.placement, CameraPlacement::Pose { .. })
    }

    /// Whether the camera orbits a bare model.
    pub(crate) fn is_orbiting(&self) -> bool {
        matches!(self.placement, CameraPlacement::AutoFramed { orbits: true, .. })
    }
}
