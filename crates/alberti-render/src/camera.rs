//! Camera pose, projection and OpenCV-style intrinsics.

use crate::view_transform::{ClipRows, ViewTransform, floor_to_power_of_two};
use alberti_asset::Lens;
use alberti_core::archive::Archive;
use alberti_core::math::{Mat3, Mat4, Quat, Ray, Vec2, Vec3, Vec4, vec2};

/// A pose and a projection. The camera looks along its local -Z axis, with its local +Y axis up.
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Camera {
    /// Position in world space, in meters.
    pub position: Vec3,
    /// Rotates camera-space directions into world space.
    pub rotation: Quat,
    /// The perspective or orthographic projection.
    #[doc(alias = "projection")]
    pub lens: Lens,
    /// Distance to the near plane, in meters. It must be positive for a perspective lens.
    pub near: f32,
    /// Distance to the far plane, in meters. It may be infinite for a perspective lens.
    pub far: f32,
    /// Offset of the principal point right of and below the image center, as fractions of the width and height.
    pub lens_shift: Vec2,
    /// Ratio of the horizontal to the vertical focal length, fx / fy. It is 1 for square pixels.
    pub focal_length_ratio: f32,
}

/// The intrinsic parameters of a pinhole camera, in pixels. As in OpenCV, the center of the top left pixel is (0, 0).
#[derive(Clone, Copy, Debug, PartialEq, Archive)]
pub struct Intrinsics {
    /// The focal lengths fx and fy.
    pub focal_length: Vec2,
    /// The principal point, cx and cy.
    pub principal_point: Vec2,
}

impl Intrinsics {
    /// Creates intrinsics from the focal lengths and the principal point, in pixels.
    pub fn new(fx: f32, fy: f32, cx: f32, cy: f32) -> Self {
        Self { focal_length: vec2(fx, fy), principal_point: vec2(cx, cy) }
    }

    /// Converts the camera matrix K. Returns `None` unless its rows are `[fx, 0, cx]`, `[0, fy, cy]` and `[0, 0, 1]`.
    pub fn from_matrix(matrix: Mat3) -> Option<Self> {
        let intrinsics = Self::new(matrix.x_axis.x, matrix.y_axis.y, matrix.z_axis.x, matrix.z_axis.y);
        (intrinsics.to_matrix() == matrix).then_some(intrinsics)
    }

    /// Returns the camera matrix K.
    pub fn to_matrix(self) -> Mat3 {
        let Self { focal_length, principal_point } = self;
        Mat3::from_cols(Vec3::X * focal_length.x, Vec3::Y * focal_length.y, principal_point.extend(1.0))
    }
}

/// A camera at the origin, looking along -Z.
impl Default for Camera {
    fn default() -> Self {
        Self::looking_at(Vec3::ZERO, Vec3::NEG_Z)
    }
}

impl Camera {
    /// Creates a camera at `position` that faces `target` without roll. It has a vertical field of view of 60°, a near
    /// plane at 0.01 m and no far plane.
    #[doc(alias = "look_at")]
    pub fn looking_at(position: Vec3, target: Vec3) -> Self {
        let lens = Lens::Perspective { fov: 60_f32.to_radians() };
        Self {
            position,
            rotation: Self::look_rotation(target - position),
            lens,
            near: 0.01,
            far: f32::INFINITY,
            lens_shift: Vec2::ZERO,
            focal_length_ratio: 1.0,
        }
    }

    /// The rotation between OpenCV's camera axes and glTF's: 180° about X. It is its own inverse.
    pub const GLTF_FROM_OPENCV: Quat = Quat::from_xyzw(1.0, 0.0, 0.0, 0.0);

    /// Creates a camera from a rigid pose in the glTF convention: +X right, +Y up, looking along -Z. Its projection is
    /// that of [`Camera::looking_at`].
    pub fn from_pose(world_from_camera: Mat4) -> Self {
        let rotation = Quat::from_mat3(&Mat3::from_mat4(world_from_camera)).normalize();
        Self { position: world_from_camera.w_axis.truncate(), rotation, ..Self::default() }
    }

    /// Like [`Camera::from_pose`], in the OpenCV convention: +X right, +Y down, looking along +Z. The pose is the
    /// inverse of the extrinsic matrix `[R | t]`.
    pub fn from_opencv_pose(world_from_camera: Mat4) -> Self {
        let camera = Self::from_pose(world_from_camera);
        Self { rotation: camera.rotation * Self::GLTF_FROM_OPENCV, ..camera }
    }

    /// Returns `world_from_camera` in the glTF convention.
    pub fn pose(&self) -> Mat4 {
        Mat4::from_rotation_translation(self.rotation, self.position)
    }

    /// Returns `world_from_camera` in the OpenCV convention.
    pub fn opencv_pose(&self) -> Mat4 {
        Mat4::from_rotation_translation(self.rotation * Self::GLTF_FROM_OPENCV, self.position)
    }

    /// Returns this camera with the perspective projection that has `intrinsics` in a frame of `size` pixels.
    pub fn with_intrinsics(self, intrinsics: Intrinsics, size: [u32; 2]) -> Self {
        let (focal_length, principal_point) = (intrinsics.focal_length, intrinsics.principal_point);
        let size = Vec2::from(size.map(|side| side as f32));
        let lens = Lens::Perspective { fov: 2.0 * libm::atanf(0.5 * size.y / focal_length.y) };
        Self {
            lens,
            lens_shift: (principal_point + 0.5) / size - 0.5,
            focal_length_ratio: focal_length.x / focal_length.y,
            ..self
        }
    }

    /// Returns the intrinsics in a frame of `size` pixels. For an orthographic lens, the focal lengths are in pixels
    /// per meter.
    pub fn intrinsics(&self, size: [u32; 2]) -> Intrinsics {
        let view_transform = self.to_view_transform(size);
        let scale = if view_transform.is_perspective { 1.0 } else { view_transform.units_per_meter };
        Intrinsics {
            focal_length: view_transform.focal_length * scale,
            principal_point: view_transform.principal_point - 0.5,
        }
    }

    /// Returns the rotation that looks along `direction` without roll. When looking straight down, world -Z is up in
    /// the image.
    pub fn look_rotation(direction: Vec3) -> Quat {
        let back = (-direction).as_dvec3().normalize_or(Vec3::Z.as_dvec3()).as_vec3();
        let right = Vec3::Y.cross(back).normalize_or(Vec3::X);
        Quat::from_mat3(&Mat3::from_cols(right, back.cross(right), back)).normalize()
    }

    /// Returns the world-space view ray through `pixel` in a frame of `size` pixels, with a unit direction. It is the
    /// inverse of [`Camera::project`].
    #[doc(alias = "unproject")]
    pub fn ray(&self, pixel: Vec2, size: [u32; 2]) -> Ray {
        let intrinsics = self.intrinsics(size);
        let offset =
            ((pixel - 0.5 - intrinsics.principal_point) / intrinsics.focal_length * Vec2::new(1.0, -1.0)).extend(0.0);
        match self.lens {
            Lens::Perspective { .. } => Ray::new(self.position, self.rotation * (offset - Vec3::Z).normalize()),
            Lens::Orthographic { .. } => Ray::new(self.position + self.rotation * offset, self.rotation * Vec3::NEG_Z),
        }
    }

    /// Projects a world-space `point` to pixels in a frame of `size`: origin top left, +Y down, centers at
    /// half-integers. Returns `None` if the point is closer than the near plane.
    pub fn project(&self, point: Vec3, size: [u32; 2]) -> Option<Vec2> {
        let view_transform = self.to_view_transform(size);
        view_transform.project_to_pixel(view_transform.transform_to_camera(point))
    }
}

/// The camera-space unit of a perspective lens, in multiples of the near distance, before rounding to a power of two.
const UNIT_PER_NEAR_DISTANCE: f32 = 64.0;

impl Camera {
    /// Computes the view and projection for a frame of `size` pixels.
    pub(crate) fn to_view_transform(self, size: [u32; 2]) -> ViewTransform {
        let extent = vec2(size[0] as f32, size[1] as f32);
        let (is_perspective, scale) = match self.lens {
            Lens::Perspective { .. } => (true, self.near * UNIT_PER_NEAR_DISTANCE),
            Lens::Orthographic { height } => (false, height),
        };
        let units_per_meter = floor_to_power_of_two(scale.recip());
        let focal_length = vec2(self.focal_length_ratio, 1.0)
            * (match self.lens {
                Lens::Perspective { fov } => 0.5 * extent.y / libm::tanf(0.5 * fov),
                Lens::Orthographic { height } => extent.y / (height * units_per_meter),
            });

        let (z, w) = if is_perspective { (Vec4::W, Vec4::NEG_Z) } else { (Vec4::Z, Vec4::W) };
        let to_inverse_depth =
            |meters: f32| if is_perspective { (meters * units_per_meter).recip() } else { -meters * units_per_meter };
        let uncropped = ViewTransform {
            size: [0; 2],
            center_pixel: [0; 2],
            camera_position: self.position,
            view_rotation: Mat3::from_quat(self.rotation).transpose(),
            units_per_meter,
            is_perspective,
            focal_length,
            principal_point: extent * (self.lens_shift + 0.5),
            clip_from_camera: ClipRows { z, w, ..ClipRows::default() },
            near: to_inverse_depth(self.near),
            far: to_inverse_depth(self.far),
            lod_tolerance: 0.0,
        };
        uncropped.zoom_and_crop(1.0, Vec2::ZERO, size.map(|side| side as i32))
    }
}
