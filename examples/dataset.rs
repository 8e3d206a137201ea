//! Writes a randomized RGB-D dataset: color, depth and instance ids from three cameras, with their calibration.
//!
//! Usage: `cargo run --release --example dataset -- [OUTPUT_DIRECTORY] [SAMPLE_COUNT]`

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use alberti::math::{Color, DMat4, DQuat, Rng, Vec3, dvec3, vec3};
use alberti::model::Shape;
use alberti::render::{Frame, Intrinsics, Renderer};
use alberti::scene::desc::{CameraDesc, LightDesc, ObjectDesc};
use alberti::scene::{ObjectId, RenderOptions, Scene, SceneDesc, Transform};
use alberti::world::World;
use serde_json::{Value, json};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

/// Depth PNG units per meter: millimeters.
const DEPTH_SCALE: f64 = 1000.0;
/// The horizontal radius of a prop, and half its height, in meters.
const PROP_RADIUS: f32 = 0.07;
/// The distance between the cells in which props stand, in meters.
const CELL_SIZE: f32 = 0.28;

fn main() -> Result {
    let mut arguments = std::env::args().skip(1);
    let output_directory = PathBuf::from(arguments.next().unwrap_or("dataset".into()));
    let sample_count: u32 = arguments.next().map_or(Ok(8), |text| text.parse())?;
    fs::create_dir_all(&output_directory)?;

    let mut world = World::new(&Scene::from_desc(&build_scene_desc())?);
    let (mut renderer, mut rng) = (Renderer::new(), Rng::new(1));
    let (mut props, mut samples) = (Vec::new(), Vec::new());
    for sample_index in 0..sample_count {
        props.into_iter().try_for_each(|prop| world.remove(prop))?;
        props = spawn_props(&mut world, &mut rng)?;
        randomize_light_and_gripper(&mut world, &mut rng)?;
        let cameras = write_images(&world, &mut renderer, &output_directory, sample_index)?;
        let objects = world.segments().map(|segment| json!({ "id": segment.instance_id, "name": segment.name() }));
        samples.push(json!({ "objects": Vec::from_iter(objects), "cameras": cameras }));
    }
    let index = json!({ "depth_scale": DEPTH_SCALE, "samples": samples });
    fs::write(output_directory.join("dataset.json"), format!("{index:#}\n"))?;
    println!("wrote {sample_count} samples to {}", output_directory.display());
    Ok(())
}

/// Describes a table, a gripper, a light and three cameras.
fn build_scene_desc() -> SceneDesc {
    let table = ObjectDesc {
        name: Some("table".into()),
        position: Some(dvec3(0.0, -0.025, 0.0)),
        color: Some(Color::rgb(190, 170, 140)),
        ..ObjectDesc::from_shape(Shape::Box { size: vec3(1.6, 0.05, 1.2) })
    };
    let gripper =
        ObjectDesc { name: Some("gripper".into()), ..ObjectDesc::from_shape(Shape::Box { size: Vec3::splat(0.06) }) };
    // The extrinsics [R | t] of a camera that is 1.3 m above the table and looks down.
    let camera_from_world =
        DMat4::from_rotation_translation(DQuat::from_rotation_x(-90_f64.to_radians()), dvec3(0.0, 0.0, 1.3));
    let intrinsics = Intrinsics::new(290.0, 292.0, 161.5, 118.0);
    let cameras = vec![
        CameraDesc::looking_at([0.6, 0.7, 1.1], [0.0, 0.0, 0.0]).with_name("front"),
        CameraDesc::from_opencv(camera_from_world.inverse(), intrinsics, [320, 240]).with_name("overhead"),
        CameraDesc::looking_at([0.0, -0.05, 0.0], [0.0, -0.5, -0.5]).with_name("wrist").with_parent("gripper"),
    ];
    SceneDesc {
        render: RenderOptions { size: Some([320, 240]), ambient: Some(0.3), ..RenderOptions::default() },
        objects: vec![table, gripper],
        lights: vec![LightDesc::directional(dvec3(0.0, -1.0, 0.0))],
        cameras,
        ..SceneDesc::default()
    }
}

/// Spawns a random shape in most cells of a 3×3 grid, so that no two intersect.
fn spawn_props(world: &mut World, rng: &mut Rng) -> Result<Vec<ObjectId>> {
    let (radius, length) = (PROP_RADIUS, 2.0 * PROP_RADIUS);
    let shapes = [
        ("box", Shape::Box { size: vec3(0.1, length, 0.1) }),
        ("sphere", Shape::Sphere { radius }),
        ("cylinder", Shape::Cylinder { radius, length }),
        ("cone", Shape::Cone { radius, length }),
    ];
    let (mut descs, max_offset) = (Vec::new(), 0.5 * CELL_SIZE - radius);
    for cell in 0..9 {
        let Some(&(name, shape)) = shapes.get(rng.next_index(shapes.len() + 1)) else { continue };
        let [x, z] = [cell % 3 - 1, cell / 3 - 1]
            .map(|index| index as f32 * CELL_SIZE + rng.next_in_range(-max_offset..max_offset));
        let [red, green, blue] = [(); 3].map(|()| rng.next_index(256) as u8);
        descs.push(ObjectDesc {
            name: Some(format!("{name} {cell}")),
            position: Some(vec3(x, radius, z).into()),
            rotation: Some([0.0, rng.next_in_range(0.0..360.0).into(), 0.0].into()),
            color: Some(Color::rgb(red, green, blue)),
            ..ObjectDesc::from_shape(shape)
        });
    }
    Ok(world.spawn_all(&descs)?)
}

/// Turns the light, and moves the gripper around the table. The wrist camera follows the gripper.
fn randomize_light_and_gripper(world: &mut World, rng: &mut Rng) -> Result {
    let light = world.lights().next().ok_or("the scene has no light")?;
    let direction = rng.next_unit_vector().with_y(-1.2).into();
    world.set_light(light, &LightDesc { intensity: Some(2.4), ..LightDesc::directional(direction) })?;

    let gripper = world.find_object("gripper").ok_or("the scene has no gripper")?;
    let rotation = DQuat::from_rotation_y(rng.next_in_range(0.0..std::f32::consts::TAU).into());
    let transform = Transform { rotation, ..Transform::from_position(rotation * dvec3(0.0, 0.5, 0.5)) };
    Ok(world.set_transform(gripper, transform)?)
}

/// Renders all cameras in one batch, saves their images, and returns the calibration of each.
fn write_images(world: &World, renderer: &mut Renderer, directory: &Path, sample_index: u32) -> Result<Vec<Value>> {
    let (mut views, mut frames) = (Vec::new(), Vec::new());
    for camera in world.cameras() {
        let view = world.camera_view(camera)?;
        frames.push(Frame::with_aovs(view.size()[0], view.size()[1])?);
        views.push(view);
    }
    let batch = views.iter().zip(&mut frames).map(|(view, frame)| (view.as_view(), frame.into()));
    renderer.render_batch(&mut Vec::from_iter(batch));

    let mut calibrations = Vec::new();
    for ((camera, view), frame) in world.cameras().zip(&views).zip(&frames) {
        let name = world.camera_desc(camera)?.name.as_deref().unwrap_or_default();
        let prefix = format!("{sample_index:04}-{name}");
        frame.save(directory.join(format!("{prefix}-rgb.png")))?;
        frame.save_depth(directory.join(format!("{prefix}-depth.png")), DEPTH_SCALE)?;
        frame.save_ids(directory.join(format!("{prefix}-ids.png")))?;
        // Both matrices are lists of rows, in the OpenCV convention.
        let world_from_camera = view.camera().opencv_pose();
        calibrations.push(json!({
            "name": name,
            "prefix": prefix,
            "size": view.size(),
            "intrinsics": view.camera().intrinsics(view.size()).to_matrix().transpose().to_cols_array_2d(),
            "world_from_camera": world_from_camera.transpose().to_cols_array_2d(),
        }));
    }
    Ok(calibrations)
}
