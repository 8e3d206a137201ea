//! The `[camera]` table, or the `[[camera]]` tables.

use super::rules::{Check, ImageSize, OneOrMany, reject_key, reject_keys};
use super::table::define_desc;
use super::{DescError, ObjectRef, Rotation};
use crate::math::{DMat3, DMat4, DVec3};
use crate::render::Intrinsics;
use crate::scene::RenderOptions;

/// The maximum error of an element of RᵀR in a rigid pose. It accepts a rotation that is rounded to three decimals.
const RIGIDITY_TOLERANCE: f64 = 2e-3;
/// The maximum magnitude of a focal length or of a coordinate of the principal point, in pixels.
const MAX_INTRINSIC_PIXELS: f32 = 1e7;

define_desc! {
    /// A camera's pose and projection.
    #[validate = check_relations]
    pub struct CameraDesc {
        /// Unique camera name, for `--camera` and for `{camera}` in output paths.
        pub name: Option<String>,
        /// Name of the object that the camera is attached to. Its pose, `look_at` and `path` are then relative to it.
        pub parent: Option<ObjectRef>,
        /// Width and height of this camera's image in pixels, such as "640x480". Default: the `size` of `[render]`.
        pub size: Option<[u32; 2]> as ImageSize,
        /// Projection type. Default: `perspective`.
        pub projection: Option<ProjectionKind>,
        /// Perspective only: vertical field of view in degrees. Default: 60, or 30 with automatic framing.
        pub fov: Option<f64> as FieldOfView,
        /// Pinhole intrinsics in pixels, instead of `fov`: `[fx, fy, cx, cy]`, or the 3 rows of the camera matrix K.
        pub intrinsics: Option<Intrinsics>,
        /// Magnification about the image center; below 1 widens the view. Default: 1.
        pub zoom: Option<f64> as Zoom,
        /// Orthographic only: height of the view volume in meters. Default: fits the scene.
        pub height: Option<f64> as Positive,
        /// Near clip distance in meters. Default: scaled to the scene.
        pub near: Option<f64> as Positive,
        /// Far clip distance in meters. Default: beyond all geometry.
        pub far: Option<f64> as Positive,
        /// Camera position in meters. Default: a three-quarter view that frames the scene.
        pub position: Option<DVec3> as Point,
        /// Target point, at the center of the image. Default: the center of the scene.
        pub look_at: Option<DVec3> as Point,
        /// Orientation, instead of `look_at`: degrees about X, then Y, then Z, or a quaternion `[x, y, z, w]`.
        pub rotation: Option<Rotation>,
        /// The rigid 4×4 camera-to-world matrix, instead of `position` and `rotation`. A scene file lists its rows.
        pub pose: Option<DMat4>,
        /// The camera axes that `rotation` and `pose` refer to. Default: `gltf`.
        pub convention: Option<CameraConvention>,
        /// Automatic framing: horizontal angle in degrees; 0 views from the front and 90 from the right. Default: 35.
        pub azimuth: Option<f64> as Number,
        /// Automatic framing: vertical angle in degrees; 90 views from directly above. Default: 25.
        pub elevation: Option<f64> as Elevation,
        /// Keyframes of an animated camera, instead of `position`.
        pub path: Option<Vec<KeyframeDesc>>,
    }
}

define_desc! {
    /// A keyframe of an animated camera.
    pub struct KeyframeDesc {
        /// Keyframe time in seconds. Times must be strictly increasing.
        #[required = true]
        pub time: f64 as Number,
        /// Camera position at this keyframe, in meters.
        #[required = true]
        pub position: DVec3 as Point,
        /// Target point at this keyframe. Default: the camera's `look_at`.
        pub look_at: Option<DVec3> as Point,
    }
}

alberti_core::keyword_enum! {
    /// The type of a camera's projection.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum ProjectionKind {
        /// A perspective projection with a `fov`.
        Perspective = "perspective",
        /// A parallel projection with a `height`.
        Orthographic = "orthographic",
    }
}

alberti_core::keyword_enum! {
    /// The directions of a camera's local axes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub enum CameraConvention {
        /// +X right, +Y up, looking along -Z, as in glTF and OpenGL.
        #[default]
        Gltf = "gltf",
        /// +X right, +Y down, looking along +Z.
        OpenCv = "opencv",
    }
}

impl CameraDesc {
    /// Creates a camera at `position` that faces `target` without roll.
    pub fn looking_at(position: impl Into<DVec3>, target: impl Into<DVec3>) -> Self {
        Self { position: Some(position.into()), look_at: Some(target.into()), ..Self::default() }
    }

    /// Creates a camera that frames the scene from the given angles, in degrees.
    pub fn from_angles(azimuth: f64, elevation: f64) -> Self {
        Self { azimuth: Some(azimuth), elevation: Some(elevation), ..Self::default() }
    }

    /// Creates a camera from a rigid pose in the glTF convention.
    pub fn from_pose(world_from_camera: DMat4) -> Self {
        Self { pose: Some(world_from_camera), ..Self::default() }
    }

    /// Creates a calibrated camera for an image of `size` pixels. `world_from_camera` is in the OpenCV convention: it
    /// is the inverse of the extrinsic matrix `[R | t]`.
    pub fn from_opencv(world_from_camera: DMat4, intrinsics: Intrinsics, size: [u32; 2]) -> Self {
        let convention = Some(CameraConvention::OpenCv);
        Self { convention, intrinsics: Some(intrinsics), size: Some(size), ..Self::from_pose(world_from_camera) }
    }

    /// Returns the camera with this `name`.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Returns the camera attached to `parent`.
    pub fn with_parent(self, parent: impl Into<ObjectRef>) -> Self {
        Self { parent: Some(parent.into()), ..self }
    }

    fn check_relations(&self) -> Result<(), DescError> {
        self.check_projection()?;
        self.check_placement()?;
        self.check_path()
    }

    fn check_projection(&self) -> Result<(), DescError> {
        if let [Some(near), Some(far)] = [self.near, self.far].map(|key| key.map(|distance| distance as f32))
            && far <= near
        {
            return Err(DescError::new("far", format!("`far` must be greater than `near` ({near}), got {far}")));
        }
        if self.projection == Some(ProjectionKind::Orthographic) {
            reject_key(&self.fov, "fov", "an orthographic camera").map_err(|error| error.with_help("use `height`"))?;
            reject_keys!(self: intrinsics; "an orthographic camera");
            if self.parent.is_some() && self.height.is_none() {
                return Err(DescError::new("projection", "an orthographic camera with a `parent` requires a `height`"));
            }
        } else {
            reject_key(&self.height, "height", "a perspective camera")
                .map_err(|error| error.with_help("add projection = \"orthographic\""))?;
        }
        if self.intrinsics.is_some() {
            reject_keys!(self: fov, zoom; "a camera with `intrinsics`");
        }
        Ok(())
    }

    fn check_placement(&self) -> Result<(), DescError> {
        if self.pose.is_some() {
            reject_keys!(self: position, rotation, look_at, path, azimuth, elevation; "a camera with a `pose`");
        }
        if self.rotation.is_some() {
            reject_keys!(self: look_at, path, azimuth, elevation; "a camera with a `rotation`");
        }
        if self.position.is_some() || self.path.is_some() || self.parent.is_some() {
            reject_keys!(self: azimuth, elevation; "a camera with a `position`, a `path` or a `parent`");
        }
        Ok(())
    }

    fn check_path(&self) -> Result<(), DescError> {
        let Some(path) = &self.path else { return Ok(()) };
        reject_keys!(self: position; "a camera with a `path`");
        let mut previous_time = None;
        for (index, &KeyframeDesc { time, .. }) in path.iter().enumerate() {
            let message = match previous_time.replace(time) {
                Some(previous) if time <= previous => {
                    format!("`time` must be greater than the previous keyframe's ({previous}), got {time}")
                }
                _ if time < 0.0 => format!("`time` must be at least 0 seconds, got {time}"),
                _ => continue,
            };
            return Err(DescError::new("time", message).in_item("path", index));
        }
        (!path.is_empty()).ok_or_else(|| DescError::new("path", "`path` must have at least 1 keyframe"))
    }
}

/// Prefixes the path of `error` with the index of its camera, unless that is the only one of `camera_count`.
pub(crate) fn locate_camera_error(error: DescError, index: usize, camera_count: usize) -> DescError {
    if camera_count == 1 { error } else { error.in_item("", index) }
}

impl Check<OneOrMany> for Vec<CameraDesc> {
    fn check(&self) -> Result<(), DescError> {
        (self.iter().enumerate()).try_for_each(|(index, camera)| {
            camera.validate().map_err(|error| locate_camera_error(error, index, self.len()))
        })
    }
}

impl Check<ImageSize> for [u32; 2] {
    fn check(&self) -> Result<(), DescError> {
        let options = RenderOptions { size: Some(*self), ..RenderOptions::default() };
        options.validate().map_err(|error| DescError::new("", error.message()))
    }
}

impl Check for Intrinsics {
    fn check(&self) -> Result<(), DescError> {
        let ([fx, fy], [cx, cy]) = (self.focal_length.to_array(), self.principal_point.to_array());
        let is_in_range = [fx, fy, cx, cy].iter().all(|value| value.abs() <= MAX_INTRINSIC_PIXELS);
        (is_in_range && fx.min(fy) >= 1.0).ok_or_else(|| {
            let expected = "expected fx and fy in [1, 1e7] and cx and cy in [-1e7, 1e7] pixels";
            DescError::new("", format_args!("{expected}, got {:?}", [fx, fy, cx, cy]))
        })
    }
}

/// Accepts a rotation followed by a translation.
impl Check for DMat4 {
    fn check(&self) -> Result<(), DescError> {
        self.to_cols_array().iter().try_for_each(<f64 as Check<super::rules::Number>>::check)?;
        let (axes, last_row) = (DMat3::from_mat4(*self), self.row(3));
        if !last_row.abs_diff_eq(DMat4::IDENTITY.w_axis, RIGIDITY_TOLERANCE) {
            let message = format!("the last row of a pose must be [0, 0, 0, 1], got {last_row}");
            return Err(
                DescError::new("", message).with_help("the translation is the last column: transpose the matrix")
            );
        }
        if !(axes.transpose() * axes).abs_diff_eq(DMat3::IDENTITY, RIGIDITY_TOLERANCE) {
            return Err(DescError::new("", "a pose must be rigid, but this matrix has a scale or a shear"));
        }
        (axes.determinant() > 0.0)
            .ok_or_else(|| DescError::new("", "a pose must be rigid, but this matrix has a reflection"))
    }
}
