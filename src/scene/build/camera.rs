//! Builds cameras.

use crate::formats::UpAxis;
use crate::math::{DMat3, DQuat, DVec3, Quat};
use crate::render::Camera;
use crate::scene::ObjectId;
use crate::scene::camera::{CameraKeyframe, CameraPlacement, CameraSetup, ProjectionSetup};
use crate::scene::camera_axes::{override_orbit_angles, rotate_to_world};
use crate::scene::desc::{CameraConvention, CameraDesc, DescError, KeyframeDesc, ProjectionKind, Rotation};
use crate::scene::framing::three_quarter_rotation;

/// The space that a camera's desc refers to.
#[derive(Clone, Copy)]
pub(crate) struct CameraSpace {
    pub parent: Option<ObjectId>,
    pub up: UpAxis,
    /// The default `look_at`.
    pub center: DVec3,
    /// The point that becomes the origin of the camera's placement.
    pub origin: DVec3,
}

impl CameraDesc {
    /// Returns the camera's initial position or else its target, in file coordinates, if the desc has either.
    pub(crate) fn find_reference_point(&self) -> Option<DVec3> {
        let first_keyframe = self.path.as_ref().and_then(|path| path.first());
        let point = first_keyframe.map(|keyframe| keyframe.position).or(self.find_position()).or(self.look_at);
        point.filter(|_| self.parent.is_none())
    }

    pub(crate) fn build_camera(&self, space: CameraSpace) -> Result<CameraSetup, DescError> {
        let [near, far, height, zoom] =
            [self.near, self.far, self.height, self.zoom].map(|key| key.map(|value| value as f32));
        let projection = match (self.intrinsics, self.projection.unwrap_or(ProjectionKind::Perspective)) {
            (Some(intrinsics), _) => ProjectionSetup::Calibrated(intrinsics, self.size),
            (None, ProjectionKind::Perspective) => {
                ProjectionSetup::Perspective { fov: self.fov.map(|degrees| degrees.to_radians() as f32) }
            }
            (None, ProjectionKind::Orthographic) => ProjectionSetup::Orthographic { height },
        };
        let setup = CameraSetup::new(self.build_placement(space)?, space.up);
        Ok(CameraSetup {
            parent: space.parent,
            size: self.size,
            projection,
            zoom: zoom.unwrap_or(1.0),
            near,
            far,
            ..setup
        })
    }

    /// Returns the `position`, or the translation of the `pose`.
    fn find_position(&self) -> Option<DVec3> {
        self.position.or(self.pose.map(|pose| pose.w_axis.truncate()))
    }

    /// Returns the rotation in the glTF convention, unless the camera faces a target point.
    fn find_rotation(&self) -> Option<Quat> {
        let is_aligned_with_parent = self.parent.is_some() && self.look_at.is_none() && self.path.is_none();
        let rotation = (self.pose.map(|pose| DQuat::from_mat3(&DMat3::from_mat4(pose)).normalize()))
            .or(self.rotation.map(Rotation::to_quaternion))
            .or(is_aligned_with_parent.then_some(DQuat::IDENTITY))?;
        Some(match self.convention.unwrap_or_default() {
            CameraConvention::Gltf => rotation.as_quat(),
            CameraConvention::OpenCv => rotation.as_quat() * Camera::GLTF_FROM_OPENCV,
        })
    }

    fn build_placement(
        &self,
        CameraSpace { parent, up, center, origin }: CameraSpace,
    ) -> Result<CameraPlacement, DescError> {
        let build_keyframe = |&KeyframeDesc { time, position, look_at }: &KeyframeDesc| {
            let look_at = look_at.or(self.look_at).unwrap_or(center);
            if position == look_at {
                let message = format!("the camera's `position` must differ from `look_at`, but both are {look_at}");
                return Err(DescError::new("position", message).with_help("change `position` or `look_at`"));
            }
            Ok(CameraKeyframe { time, position: position - origin, look_at: look_at - origin })
        };
        let position = self.find_position().or(parent.map(|_| DVec3::ZERO));
        Ok(match (&self.path, position, self.find_rotation()) {
            (Some(path), ..) => {
                CameraPlacement::Path(super::map_items("path", path, |_, keyframe| build_keyframe(keyframe))?)
            }
            (None, Some(position), Some(rotation)) => CameraPlacement::Pose { position: position - origin, rotation },
            (None, Some(position), None) => {
                CameraPlacement::Path(vec![build_keyframe(&KeyframeDesc { time: 0.0, position, look_at: None })?])
            }
            (None, None, rotation) => {
                let rotation = rotation.unwrap_or_else(|| rotate_to_world(up, three_quarter_rotation()));
                let degrees = [self.azimuth, self.elevation].map(|key| key.map(|angle| (angle % 360.0) as f32));
                let rotation = override_orbit_angles(up, rotation, degrees).unwrap_or(rotation);
                let look_at = self.look_at.map(|point| (point - origin).as_vec3());
                CameraPlacement::AutoFramed { rotation, look_at, orbits: false }
            }
        })
    }
}
