//! The JSON sidecar file that describes the AOVs: the camera, and each object's name, pose and visible pixels.

use std::io::{self, Write};
use std::path::Path;

use alberti_fs::StagedFile;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Result;
use crate::formats::UpAxis;
use crate::math::{DAffine3, DMat4, DQuat, DVec3};
use crate::render::{BufferLengthError, Camera, Intrinsics, Lens, measure_segments};
use crate::scene::transform::decompose_rigid;
use crate::world::{Segment, World};

/// The metadata that is common to all frames of a scene.
///
/// ```
/// use alberti::output::{FrameMetadata, SceneMetadata};
/// use alberti::render::{RenderTarget, Renderer};
/// use alberti::{scene::Scene, world::World};
///
/// let world = World::new(&Scene::parse("[[object]]\nshape = 'box'\nclass_id = 7", "box.toml")?);
/// let (view, mut ids) = (world.view(), vec![0; 64 * 36]);
/// Renderer::new().render_into(&view, &mut RenderTarget::new(64, 36)?.with_object_ids(&mut ids)?);
/// let frame = FrameMetadata::new(0, &world, view.camera, &ids, [64, 36])?;
/// assert!(frame.objects[0].label.class_id == 7 && frame.objects[0].pixel_count > 0);
/// # let directory = tempfile::tempdir()?;
/// # let path = directory.path().join("box.json");
/// SceneMetadata::new(&world, [64, 36]).save(path, [frame])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct SceneMetadata {
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The objects, in ascending order of id. The ids of an edited world may have gaps.
    pub objects: Vec<ObjectLabel>,
    /// Depth file units per meter: 1 for EXR.
    pub depth_scale: f64,
    /// See [`World::file_from_world`].
    pub file_from_world: DAffine3,
    /// The world's up axis.
    pub up: UpAxis,
}

/// The time, the camera and the objects of one rendered frame.
#[derive(Clone, Debug)]
pub struct FrameMetadata {
    /// Zero-based frame index.
    pub index: u32,
    /// Scene time in seconds.
    pub time: f64,
    /// The camera that rendered the frame.
    pub camera: Camera,
    /// Every object, visible or not, in ascending order of id.
    pub objects: Vec<ObjectAnnotation>,
}

/// What one value of the instance id output stands for: an object, or one node of its model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ObjectLabel {
    /// The value in the instance id output.
    pub id: u32,
    /// See [`Segment::name`].
    pub name: String,
    /// The value in the class id output.
    pub class_id: u32,
}

/// The pose and the visible pixels of one object in one frame.
#[derive(Clone, Debug, PartialEq)]
pub struct ObjectAnnotation {
    /// The object's ids and name.
    pub label: ObjectLabel,
    /// See [`Segment::compute_drawn_transform`].
    pub world_from_object: DAffine3,
    /// The number of pixels that have the object's id.
    pub pixel_count: usize,
    /// The left, top, width and height of the bounding box of those pixels, as in COCO; `None` if there are none.
    pub bbox: Option<[u32; 4]>,
}

impl From<Segment<'_>> for ObjectLabel {
    fn from(segment: Segment<'_>) -> Self {
        Self { id: segment.instance_id, name: segment.name().into(), class_id: segment.object.class_id() }
    }
}

impl FrameMetadata {
    /// Describes `world` at its current time. `ids` is the object id image of `size` pixels that `camera` rendered.
    pub fn new(
        index: u32,
        world: &World,
        camera: Camera,
        ids: &[u32],
        size: [u32; 2],
    ) -> Result<Self, BufferLengthError> {
        let regions = measure_segments(ids, size)?;
        let annotate = |segment: Segment| {
            let region = regions.binary_search_by_key(&segment.instance_id, |region| region.id).ok();
            let region = region.map(|index| regions[index]);
            ObjectAnnotation {
                label: segment.into(),
                world_from_object: segment.compute_drawn_transform(),
                pixel_count: region.map_or(0, |region| region.pixel_count),
                bbox: region.map(|region| {
                    let ([left, top], [right, bottom]) = (region.min, region.max);
                    [left, top, right - left, bottom - top]
                }),
            }
        };
        Ok(Self { index, time: world.time(), camera, objects: world.segments().map(annotate).collect() })
    }
}

impl SceneMetadata {
    /// Describes the current objects of `world`, for images of `size` pixels and depths in meters.
    pub fn new(world: &World, size: [u32; 2]) -> Self {
        let objects = world.segments().map(ObjectLabel::from).collect();
        Self { size, objects, depth_scale: 1.0, file_from_world: world.file_from_world(), up: world.up_axis() }
    }

    /// Atomically writes a JSON file with one entry for each of `frames`. It holds one frame in memory at a time.
    pub fn save(&self, path: impl AsRef<Path>, frames: impl IntoIterator<Item = FrameMetadata>) -> Result<()> {
        self.stage(path.as_ref(), frames.into_iter().map(|frame| frame.to_json(self.size)))?.commit()
    }

    /// Like [`Self::save`] for frames that are already JSON text, but the caller commits the file.
    pub(super) fn stage(&self, path: &Path, frames: impl Iterator<Item = io::Result<Vec<u8>>>) -> Result<StagedFile> {
        let conventions = json!({
            "world": format!("metres, right-handed, +{:?} up; file_from_world leads to the coordinates of the input file", self.up),
            "matrices": "lists of rows, which multiply column vectors",
            "camera": "+X right, +Y up, looking along -Z, as in glTF and OpenGL",
            "opencv": "+X right, +Y down, looking along +Z",
            "intrinsics": "pixels, with the centre of the top left one at (0, 0); if orthographic, fx and fy are pixels per metre",
            "depth": "along the camera's axis; metres = value / depth_scale; 0 is the background",
            "normals": "in the world; in PNG, normal = value / 127.5 - 1",
            "ids": "0 is the background",
            "poses": "the matrices of an object include its scale; rotation is a quaternion [x, y, z, w]",
            "bbox": "[left, top, width, height] of the visible pixels",
        });
        let objects = self.objects.iter().map(|label| Ok(serde_json::to_vec(label)?));
        StagedFile::write(path, |writer| {
            write!(writer, "{{\n\"size\": {},\n\"depth_scale\": {},\n", json!(self.size), json!(self.depth_scale))?;
            writeln!(writer, "\"file_from_world\": {},", json!(to_rows(self.file_from_world.into())))?;
            write!(writer, "\"conventions\": {conventions:#},\n\"objects\": ")?;
            write_array(writer, objects)?;
            write!(writer, ",\n\"frames\": ")?;
            write_array(writer, frames)?;
            writeln!(writer, "\n}}")
        })
    }
}

/// Streams a JSON array with one item per line, in constant memory.
fn write_array(writer: &mut dyn Write, items: impl Iterator<Item = io::Result<Vec<u8>>>) -> io::Result<()> {
    write!(writer, "[")?;
    for (index, item) in items.enumerate() {
        write!(writer, "{}\n  ", if index == 0 { "" } else { "," })?;
        writer.write_all(&item?)?;
    }
    write!(writer, "\n]")
}

#[derive(Serialize)]
struct FrameJson<'a> {
    frame: u32,
    time: f64,
    #[serde(flatten)]
    camera: Value,
    objects: Vec<ObjectJson<'a>>,
}

#[derive(Serialize)]
struct ObjectJson<'a> {
    #[serde(flatten)]
    label: &'a ObjectLabel,
    pixel_count: usize,
    bbox: Option<[u32; 4]>,
    position: [f64; 3],
    rotation: [f64; 4],
    scale: [f64; 3],
    world_from_object: [[f64; 4]; 4],
    camera_from_object: [[f64; 4]; 4],
    opencv_from_object: [[f64; 4]; 4],
}

impl FrameMetadata {
    /// Serializes the frame as one line of JSON, for an image of `size` pixels.
    pub(super) fn to_json(&self, size: [u32; 2]) -> io::Result<Vec<u8>> {
        let camera_from_world = compute_camera_from_world(&self.camera);
        let objects = self.objects.iter().map(|object| object_to_json(object, camera_from_world)).collect();
        let camera = camera_to_json(&self.camera, size);
        Ok(serde_json::to_vec(&FrameJson { frame: self.index, time: self.time, camera, objects })?)
    }
}

fn object_to_json(object: &ObjectAnnotation, camera_from_world: DMat4) -> ObjectJson<'_> {
    let (transform, world_from_object) = (object.world_from_object, DMat4::from(object.world_from_object));
    let axes = decompose_rigid(&transform).0.matrix3;
    ObjectJson {
        label: &object.label,
        pixel_count: object.pixel_count,
        bbox: object.bbox,
        position: transform.translation.to_array(),
        rotation: DQuat::from_mat3(&axes).normalize().to_array(),
        scale: std::array::from_fn(|axis| axes.col(axis).dot(transform.matrix3.col(axis))),
        world_from_object: to_rows(world_from_object),
        camera_from_object: to_rows(camera_from_world * world_from_object),
        opencv_from_object: to_rows(to_opencv(camera_from_world * world_from_object)),
    }
}

fn compute_camera_from_world(camera: &Camera) -> DMat4 {
    let rotation = camera.rotation.as_dquat().normalize();
    DMat4::from_quat(rotation.inverse()) * DMat4::from_translation(-camera.position.as_dvec3())
}

/// Converts a transform into glTF camera space to one into OpenCV camera space.
fn to_opencv(camera_from_source: DMat4) -> DMat4 {
    DMat4::from_scale(DVec3::new(1.0, -1.0, -1.0)) * camera_from_source
}

fn camera_to_json(camera: &Camera, size: [u32; 2]) -> Value {
    let (rotation, position) = (camera.rotation.as_dquat().normalize(), camera.position.as_dvec3());
    let camera_from_world = compute_camera_from_world(camera);
    let Intrinsics { focal_length, principal_point } = camera.intrinsics(size);
    json!({
        "projection": if matches!(camera.lens, Lens::Perspective { .. }) { "perspective" } else { "orthographic" },
        "intrinsics": { "fx": focal_length.x, "fy": focal_length.y, "cx": principal_point.x, "cy": principal_point.y },
        "near": camera.near,
        "far": Some(camera.far).filter(|far| far.is_finite()),
        "world_from_camera": to_rows(DMat4::from_rotation_translation(rotation, position)),
        "camera_from_world": to_rows(camera_from_world),
        "opencv_from_world": to_rows(to_opencv(camera_from_world)),
    })
}

/// Converts `matrix` to row-major order.
fn to_rows(matrix: DMat4) -> [[f64; 4]; 4] {
    matrix.transpose().to_cols_array_2d()
}
