//! `alberti.Camera`.

use std::f64::consts::PI;
use std::sync::{Mutex, MutexGuard, PoisonError};

use alberti::math::{DMat3, DMat4, DVec3};
use alberti::render::{Frame, Intrinsics};
use alberti::scene::desc::{CameraDesc, ProjectionKind};
use pyo3::prelude::*;

use crate::arguments::{Any, FromArgument, parse};
use crate::arrays::{Array, create_matrix};
use crate::errors::{ArgumentNames, OrRaise, create_value_error};
use crate::pickling::impl_pickling;
use crate::tables::deserialize_arguments;
use crate::world::ObjectKey;

pub const ARGUMENT_NAMES: ArgumentNames = &[("fov", "fov_y"), ("height", "orthographic_height")];

/// An image size, a projection and a pose. A camera belongs to no world.
///
/// The projection is a vertical field of view `fov_y` in radians, the 3×3 camera matrix `intrinsics` in OpenCV's pixel
/// coordinates, or an `orthographic_height` in meters.
///
/// The pose is the 4×4 matrix `pose`, from camera to world, or a `position` and a `look_at` point. With neither, the camera
/// frames the whole world from `azimuth` and `elevation`. With the `convention` "gltf" a camera looks along -Z with +Y up,
/// and with "opencv" along +Z with +Y down. With a `parent` object, the pose is relative to that object.
#[pyclass(frozen, module = "alberti")]
pub struct Camera(Mutex<CameraData>);

/// The parent is apart from the desc, because its id depends on the world.
pub type CameraData = (CameraDesc, Option<ObjectKey>);

#[pymethods]
impl Camera {
    #[new]
    #[pyo3(signature = (
        width, height, *, fov_y=None, intrinsics=None, orthographic_height=None, near=None, far=None, pose=None,
        position=None, look_at=None, azimuth=None, elevation=None, convention=None, parent=None
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keyword arguments")]
    fn new(
        width: Any,
        height: Any,
        fov_y: Option<Any>,
        intrinsics: Option<Any>,
        orthographic_height: Option<Any>,
        near: Option<Any>,
        far: Option<Any>,
        pose: Option<Any>,
        position: Option<Any>,
        look_at: Option<Any>,
        azimuth: Option<Any>,
        elevation: Option<Any>,
        convention: Option<Any>,
        parent: Option<Any>,
    ) -> PyResult<Self> {
        parse!(width: ImageSide, height: ImageSide, fov_y: Option<f64>, intrinsics: Option<Intrinsics>);
        parse!(orthographic_height: Option<f64>, near: Option<f64>, far: Option<f64>, pose: Option<DMat4>);
        parse!(position: Option<DVec3>, look_at: Option<DVec3>, azimuth: Option<f64>, elevation: Option<f64>);
        parse!(parent: Option<ObjectKey>);
        if let Some(fov_y) = fov_y.filter(|&fov_y| fov_y <= 0.0 || fov_y >= PI) {
            return Err(create_value_error("fov_y", format_args!("must be in (0, π) radians, got {fov_y}")));
        }
        let desc = CameraDesc {
            size: Some([width.0, height.0]),
            projection: orthographic_height.map(|_| ProjectionKind::Orthographic),
            fov: fov_y.map(f64::to_degrees),
            intrinsics,
            height: orthographic_height,
            near,
            far,
            pose,
            position,
            look_at,
            azimuth: azimuth.map(f64::to_degrees),
            elevation: elevation.map(f64::to_degrees),
            ..deserialize_arguments(&[("convention", &convention)])?
        };
        desc.validate().or_raise_as(ARGUMENT_NAMES).map(|()| Self(Mutex::new((desc, parent))))
    }

    /// The image width in pixels.
    #[getter]
    fn width(&self) -> u32 {
        self.get_size()[0]
    }

    /// The image height in pixels.
    #[getter]
    fn height(&self) -> u32 {
        self.get_size()[1]
    }

    /// The 4×4 matrix from camera to world, or `None` if the pose was given in another way. It can be set.
    ///
    /// `Frame.camera_pose` has the matrix of any camera.
    #[getter]
    fn get_pose<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        let pose = self.lock().0.pose;
        pose.map(|pose| create_matrix(py, pose.transpose().to_cols_array_2d())).transpose()
    }

    #[setter]
    fn set_pose(&self, pose: Any) -> PyResult<()> {
        parse!(pose: DMat4);
        self.set_placement(CameraDesc::from_pose(pose))
    }

    /// Moves the camera to `position`, and turns it toward `target` without roll.
    fn look_at(&self, position: Any, target: Any) -> PyResult<()> {
        parse!(position: DVec3, target: DVec3);
        self.set_placement(CameraDesc::looking_at(position, target))
    }

    fn __repr__(&self) -> String {
        format!("<alberti.Camera {}x{}>", self.width(), self.height())
    }
}

impl_pickling!(Camera, |_py, camera| camera.get_data(), |data| Camera(Mutex::new(data)));

impl Camera {
    pub fn get_data(&self) -> CameraData {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, CameraData> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get_size(&self) -> [u32; 2] {
        self.lock().0.size.unwrap_or_default()
    }

    fn set_placement(&self, CameraDesc { pose, position, look_at, .. }: CameraDesc) -> PyResult<()> {
        let mut data = self.lock();
        let desc = CameraDesc { pose, position, look_at, azimuth: None, elevation: None, ..data.0.clone() };
        desc.validate().or_raise_as(&[("look_at", "target")]).map(|()| data.0 = desc)
    }
}

/// A width or a height in pixels.
pub struct ImageSide(pub u32);

impl FromArgument for ImageSide {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        let (side, max_side) = (u32::from_argument(value, name)?, Frame::MAX_DIMENSION);
        ((1..=max_side).contains(&side).then_some(Self(side)))
            .ok_or_else(|| create_value_error(name, format_args!("must be in [1, {max_side}] pixels, got {side}")))
    }
}

impl FromArgument for DMat4 {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        Array::read_finite(value, name, &[4, 4]).map(|rows| Self::from_cols_slice(rows.as_slice()).transpose())
    }
}

impl FromArgument for Intrinsics {
    fn from_argument(value: &Any, name: &str) -> PyResult<Self> {
        let matrix = DMat3::from_cols_slice(Array::read_finite(value, name, &[3, 3])?.as_slice()).transpose();
        Self::from_matrix(matrix.as_mat3())
            .ok_or_else(|| create_value_error(name, "must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], without skew"))
    }
}
