//! The camera flags, and their application to a scene's camera.

use super::SceneContents;
use super::camera::{CameraKeyframe, CameraPlacement, CameraSetup, ProjectionSetup};
use super::camera_axes::{compute_look_rotation, override_orbit_angles};
use crate::archive::Archive;
use crate::formats::UpAxis;
use crate::math::{DVec3, Quat, Vec3};
use crate::render::Intrinsics;
use crate::{Error, Result};

/// Overrides for a scene's camera. Points are in the coordinates of the loaded file, and angles are in degrees.
#[derive(Clone, Debug, Default, PartialEq, Archive)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[cfg_attr(feature = "cli", command(about = None, long_about = None))]
pub struct CameraOptions {
    /// Camera position, in the file's coordinates
    #[cfg_attr(feature = "cli", arg(long, value_name = "X,Y,Z", value_parser = parsers::parse_point))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true))]
    #[cfg_attr(feature = "cli", arg(conflicts_with_all = ["azimuth", "elevation"]))]
    pub position: Option<DVec3>,

    /// Target point at the center of the image, in the file's coordinates
    #[cfg_attr(feature = "cli", arg(long, visible_alias = "target", value_name = "X,Y,Z"))]
    #[cfg_attr(feature = "cli", arg(value_parser = parsers::parse_point, allow_hyphen_values = true))]
    pub look_at: Option<DVec3>,

    /// Horizontal orbit angle: 0 views from the front and 90 from the right [default: 35]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEGREES", value_parser = parsers::parse_degrees))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    pub azimuth: Option<f32>,

    /// Vertical orbit angle: 0 is horizontal and 90 views from directly above [default: 25]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEGREES", allow_negative_numbers = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = |text: &str| parsers::parse_in_range(text, -90.0, 90.0)))]
    pub elevation: Option<f32>,

    /// Magnification about the image center; below 1 widens the view
    #[cfg_attr(feature = "cli", arg(long, value_name = "FACTOR", allow_negative_numbers = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = |text: &str| parsers::parse_in_range(text, 0.01, 1000.0)))]
    pub zoom: Option<f32>,

    /// Vertical field of view [default: 30, or 60 with a position]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DEGREES", allow_negative_numbers = true))]
    #[cfg_attr(feature = "cli", arg(value_parser = |text: &str| parsers::parse_in_range(text, 0.001, 179.0)))]
    pub fov: Option<f32>,

    /// Use an orthographic projection
    #[cfg_attr(feature = "cli", arg(long, conflicts_with = "fov"))]
    pub orthographic: bool,

    /// Pinhole intrinsics in pixels; as in OpenCV, the center of the top left pixel is 0,0
    #[cfg_attr(feature = "cli", arg(long, value_name = "FX,FY,CX,CY", value_parser = parsers::parse_intrinsics))]
    #[cfg_attr(feature = "cli", arg(allow_hyphen_values = true))]
    #[cfg_attr(feature = "cli", arg(conflicts_with_all = ["fov", "orthographic", "zoom"]))]
    pub intrinsics: Option<Intrinsics>,

    /// Near clip distance
    #[cfg_attr(feature = "cli", arg(long, value_name = "METERS", value_parser = parsers::parse_distance))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    pub near: Option<f32>,

    /// Far clip distance
    #[cfg_attr(feature = "cli", arg(long, value_name = "METERS", value_parser = parsers::parse_distance))]
    #[cfg_attr(feature = "cli", arg(allow_negative_numbers = true))]
    pub far: Option<f32>,

    /// Use a camera of the scene file or of a model. `render` accepts a list or `all`, with {camera} in the output paths
    #[cfg_attr(feature = "cli", arg(long = "camera", value_name = "NAME|INDEX|all"))]
    #[cfg_attr(feature = "cli", arg(conflicts_with_all = ["position", "look_at", "azimuth", "elevation"]))]
    #[cfg_attr(feature = "cli", arg(conflicts_with = "orthographic"))]
    pub cameras: Vec<String>,
}

impl CameraOptions {
    /// Returns an error if the options conflict with each other, independently of any scene.
    pub(super) fn find_conflict(&self) -> Option<Error> {
        if self.position.is_some() && self.position == self.look_at {
            return Some(coincident_target_error());
        }
        check_clip_range(self.near, self.far).err()
    }

    /// Returns `camera` with these overrides applied.
    pub(crate) fn apply_overrides(&self, camera: &CameraSetup, contents: &SceneContents) -> Result<CameraSetup> {
        let mut camera = camera.clone();
        self.override_placement(&mut camera, contents)?;
        camera.is_controller_driven &=
            self.position.or(self.look_at).is_none() && self.azimuth.or(self.elevation).is_none();
        if let Some(intrinsics) = self.intrinsics {
            camera.projection = ProjectionSetup::Calibrated(intrinsics, None);
        } else if let Some(fov) = self.fov {
            camera.projection = ProjectionSetup::Perspective { fov: Some(fov.to_radians()) };
        } else if self.orthographic && !matches!(camera.projection, ProjectionSetup::Orthographic { .. }) {
            camera.projection = ProjectionSetup::Orthographic { height: None };
        }
        camera.zoom = self.zoom.unwrap_or(camera.zoom);
        (camera.near, camera.far) = (self.near.or(camera.near), self.far.or(camera.far));
        check_clip_range(camera.near, camera.far)?;
        Ok(camera)
    }

    fn override_placement(&self, camera: &mut CameraSetup, contents: &SceneContents) -> Result<()> {
        let (placement, up) = (&mut camera.placement, camera.up);
        let is_moved = self.position.or(self.look_at).is_some() || self.azimuth.or(self.elevation).is_some();
        // The options are not relative to a parent, and have no roll.
        if is_moved && camera.parent.take().is_some() {
            *placement = CameraPlacement::three_quarter_view(up);
        } else if is_moved && let CameraPlacement::Pose { position, rotation } = *placement {
            let look_at = position
                + (rotation * Vec3::NEG_Z * contents.framing_subject().compute_target_distance(position.as_vec3()))
                    .as_dvec3();
            *placement = CameraPlacement::Path(vec![CameraKeyframe { time: 0.0, position, look_at }]);
        }
        let to_world = |point| contents.world_from_file.transform_point3(point);
        let look_at = self.look_at.map(to_world);
        if let Some(position) = self.position.map(to_world) {
            let look_at = look_at.or(placement.look_at()).unwrap_or(contents.framing_subject().center().as_dvec3());
            *placement = CameraPlacement::Path(vec![CameraKeyframe { time: 0.0, position, look_at }]);
        }
        match placement {
            CameraPlacement::Path(keyframes) => {
                for keyframe in keyframes {
                    keyframe.look_at = look_at.unwrap_or(keyframe.look_at);
                    let offset = keyframe.position - keyframe.look_at;
                    if offset == DVec3::ZERO {
                        return Err(coincident_target_error());
                    }
                    if let Some(rotation) = self.override_orbit_angles(up, compute_look_rotation(up, -offset.as_vec3()))
                    {
                        keyframe.position = keyframe.look_at + (rotation * Vec3::Z).as_dvec3() * offset.length();
                    }
                }
            }
            CameraPlacement::AutoFramed { rotation, look_at: target, .. } => {
                *rotation = self.override_orbit_angles(up, *rotation).unwrap_or(*rotation);
                *target = look_at.map(|point| point.as_vec3()).or(*target);
            }
            CameraPlacement::Pose { .. } | CameraPlacement::ModelCamera(_) => {}
        }
        Ok(())
    }

    fn override_orbit_angles(&self, up: UpAxis, rotation: Quat) -> Option<Quat> {
        override_orbit_angles(up, rotation, [self.azimuth, self.elevation])
    }
}

fn coincident_target_error() -> Error {
    Error::invalid_argument("the camera's `position` must differ from `look_at`")
}

fn check_clip_range(near: Option<f32>, far: Option<f32>) -> Result<()> {
    match near.zip(far) {
        Some((near, far)) if far <= near => {
            Err(Error::invalid_argument(format!("the camera's `far` must be greater than `near` ({near}), got {far}")))
        }
        _ => Ok(()),
    }
}

/// Parsers for flag values. clap adds the flag and the value to each error message.
#[cfg(feature = "cli")]
mod parsers {
    use crate::math::DVec3;
    use crate::render::Intrinsics;
    use crate::scene::desc::rules::Check;
    use crate::{Error, Result};

    pub fn parse_in_range(text: &str, min: f32, max: f32) -> Result<f32> {
        let number = text.trim().parse().ok().filter(|number| (min..=max).contains(number));
        number.ok_or_else(|| Error::invalid_argument(format!("expected a number in [{min}, {max}]")))
    }

    pub fn parse_degrees(text: &str) -> Result<f32> {
        parse_in_range(text, -1e6, 1e6).map_err(|_| Error::invalid_argument("expected degrees in [-1e6, 1e6]"))
    }

    pub fn parse_distance(text: &str) -> Result<f32> {
        parse_in_range(text, f32::MIN_POSITIVE, 1e15)
            .map_err(|_| Error::invalid_argument("expected a number in (0, 1e15]"))
    }

    /// Parses exactly `N` comma-separated numbers, each in [-1e15, 1e15].
    fn parse_numbers<const N: usize>(text: &str) -> Option<[f64; N]> {
        let parse_number = |text: &str| text.trim().parse().ok().filter(|number: &f64| number.abs() <= 1e15);
        text.split(',').map(parse_number).collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    pub fn parse_point(text: &str) -> Result<DVec3> {
        parse_numbers(text)
            .map(DVec3::from)
            .ok_or_else(|| Error::invalid_argument("expected three numbers, such as 4,2.5,-6"))
    }

    pub fn parse_intrinsics(text: &str) -> Result<Intrinsics> {
        let numbers = parse_numbers(text).map(|numbers| numbers.map(|number| number as f32));
        numbers
            .map(|[fx, fy, cx, cy]| Intrinsics::new(fx, fy, cx, cy))
            .filter(|intrinsics| intrinsics.check().is_ok())
            .ok_or_else(|| {
                Error::invalid_argument(
                    "expected fx,fy,cx,cy in pixels, such as 525,525,319.5,239.5, with fx and fy in [1, 1e7]",
                )
            })
    }
}
