//! Break crates and collect their coins. Move with W, A, S and D, run with Shift, jump with Space, break a crate with
//! X, and drop another with Tab.

use alberti::Invalid;
use alberti::math::{Color, DVec3, Rng, Vec3, dvec2, dvec3, vec3};
use alberti::model::Shape;
use alberti::physics::BodyKind;
use alberti::scene::desc::*;
use alberti::scene::{Background, ObjectId, Scene};
use alberti::window::{InputMap, Key, Rules, play};
use alberti::world::{EditError, Input, World};

/// The number of steps between two crates, while there are fewer than `MAX_CRATE_COUNT`.
const SPAWN_INTERVAL_STEPS: u64 = 45;
const MAX_CRATE_COUNT: usize = 14;

#[derive(Default)]
struct Crates {
    crates: Vec<ObjectId>,
    coins: Vec<ObjectId>,
    score: u32,
}

impl Crates {
    fn update(&mut self, world: &mut World, input: &Input) -> Result<(), EditError> {
        let (player, step) = (world.find_object("player").expect("the scene has a player"), world.state().step_count());
        world.set_walker_speed(player, if input.is_held("run") { 4.5 } else { 1.4 })?;
        if input.was_pressed("spawn") || step % SPAWN_INTERVAL_STEPS == 1 && self.crates.len() < MAX_CRATE_COUNT {
            let mut rng = Rng::new(step);
            let position = vec3(rng.next_in_range(-4.0..6.0), 6.0, rng.next_in_range(-6.0..2.0));
            self.crates.push(spawn_crate(world, position.into(), rng.next_in_range(0.0..90.0).into())?);
        }
        let hits = Vec::from_iter(world.state().strikes().filter_map(|(_, hit)| world.find_object_by_body(hit.body)));
        for broken in self.crates.extract_if(.., |object| hits.contains(object)) {
            let position = world.object(broken)?.transform().position.with_y(0.7);
            world.remove(broken)?;
            for offset in [dvec3(-0.6, 0.0, 0.0), dvec3(0.6, 0.0, 0.0), dvec3(0.0, 0.0, -0.9)] {
                self.coins.push(world.spawn(&describe_coin(position + offset))?);
            }
        }
        let touched = Vec::from_iter(world.met_by("player", "").into_iter().flat_map(|b| world.find_object_by_body(b)));
        for coin in self.coins.extract_if(.., |object| touched.contains(object)) {
            world.remove(coin)?;
            self.score += 1;
        }
        Ok(())
    }
}

impl Rules for Crates {
    fn bind_actions(input_map: &mut InputMap) -> Result<(), Invalid> {
        input_map.bind("run", Key::LeftShift)?.bind("spawn", Key::Tab).map(drop)
    }

    fn step(&mut self, world: &mut World, input: &Input) {
        self.update(world, input).expect("the descs are valid and the ids are live");
    }

    fn status(&self) -> String {
        format!("Coins: {}", self.score)
    }
}

/// Describes a box, with a body of type `kind` if that is set.
fn describe_box(size: Vec3, position: DVec3, color: &str, kind: Option<BodyKind>) -> ObjectDesc {
    let (position, color, body) = (Some(position), color.parse().ok(), kind.map(BodyDesc::new));
    ObjectDesc { position, color, body, ..ObjectDesc::from_shape(Shape::Box { size }) }
}

/// Spawns a box with a batten along each of its twelve edges. `yaw` is in degrees.
fn spawn_crate(world: &mut World, position: DVec3, yaw: f64) -> Result<ObjectId, EditError> {
    let desc = describe_box(Vec3::splat(0.8), position, "#c8914f", Some(BodyKind::Dynamic));
    let id = world.spawn(&ObjectDesc { rotation: Some([0.0, yaw, 0.0].into()), ..desc })?;
    for (axis, corner) in (0..12).map(|edge| (edge / 4, edge % 4)) {
        let (mut size, mut offset) = (Vec3::splat(0.12), DVec3::ZERO);
        (size[axis], offset[(axis + 1) % 3], offset[(axis + 2) % 3]) =
            (0.84, [-0.36, 0.36][corner % 2], [-0.36, 0.36][corner / 2]);
        world.spawn(&ObjectDesc { parent: Some(id.into()), ..describe_box(size, offset, "#7d4f27", None) })?;
    }
    Ok(id)
}

fn describe_coin(position: DVec3) -> ObjectDesc {
    let turn = [(0.0, 0.0), (1.5, 360.0)].map(|(time, yaw)| PoseKeyframeDesc::from_rotation(time, [90.0, yaw, 0.0]));
    let gold = MaterialDesc { emissive: "#6b4a00".parse().ok(), roughness: Some(0.3), ..MaterialDesc::default() };
    ObjectDesc {
        position: Some(position),
        color: "gold".parse().ok(),
        material: Some(gold.into()),
        body: Some(BodyDesc { sensor: Some(true), ..BodyDesc::default() }),
        keyframes: Some(turn.into()),
        keyframe_repeat: Some(KeyframeRepeat::Loop),
        ..ObjectDesc::from_shape(Shape::Cylinder { radius: 0.24, length: 0.06 })
    }
}

fn build_scene() -> alberti::Result<Scene> {
    let mut desc = SceneDesc { directory: env!("CARGO_MANIFEST_DIR").into(), ..SceneDesc::default() };
    desc.render.background = Some(Background::Color(Color::rgb(156, 199, 238)));
    let checker = Some([Color::rgb(134, 181, 101), Color::rgb(121, 169, 90)]);
    let mut ground = describe_box(vec3(24.0, 1.0, 24.0), dvec3(0.0, -0.5, 0.0), "white", Some(BodyKind::Static));
    ground.material = Some(MaterialDesc { checker, repeat: Some(dvec2(6.0, 6.0)), ..MaterialDesc::default() }.into());
    let terrace = describe_box(vec3(8.0, 2.0, 4.5), dvec3(-4.0, 1.0, -9.25), "#d9cdb4", Some(BodyKind::Static));

    let mut lift = describe_box(vec3(2.0, 0.2, 2.0), DVec3::ZERO, "#d8503c", None);
    let heights = [(0.0, 0.0), (1.0, 0.0), (3.0, 1.9), (4.0, 1.9)];
    lift.keyframes = Some(heights.map(|(time, y)| PoseKeyframeDesc::from_position(time, [-5.9, y, -6.0])).into());
    lift.keyframe_interpolation = Some(KeyframeInterpolation::Smooth);
    lift.keyframe_repeat = Some(KeyframeRepeat::PingPong);

    let player = ObjectDesc {
        name: Some("player".into()),
        position: Some(dvec3(0.0, 0.0, 4.0)),
        controller: Some(ControllerDesc { camera: Some(CameraRigKind::Following), ..Default::default() }.into()),
        swing: Some(Box::default()),
        locomotion: Some(Box::default()),
        ..ObjectDesc::from_model("scenes/models/character.gltf")
    };
    desc.objects = vec![ground, terrace, lift, player];
    for (x, z) in [(-12.0, 0.0), (12.0, 0.0), (0.0, -12.0), (0.0, 12.0)] {
        let size = if x == 0.0 { vec3(25.0, 1.6, 1.0) } else { vec3(1.0, 1.6, 23.0) };
        desc.objects.push(describe_box(size, dvec3(x, 0.8, z), "#4d7d46", Some(BodyKind::Static)));
    }
    Scene::from_desc(&desc)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Ok(play::<Crates>("Crates", &build_scene()?)?)
}
