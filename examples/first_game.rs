//! Collect every coin. Move with W, A, S and D, and jump with Space.

use alberti::math::{Color, vec3};
use alberti::model::Shape;
use alberti::physics::BodyKind;
use alberti::scene::desc::{BodyDesc, CameraRigKind, ControllerDesc, ControllerKind, ObjectDesc};
use alberti::scene::{Scene, SceneDesc};
use alberti::window::{Rules, play};
use alberti::world::{Input, World};

#[derive(Default)]
struct Coins(usize);

impl Rules for Coins {
    fn step(&mut self, world: &mut World, _: &Input) {
        for body in world.met_by("player", "coin") {
            self.0 += usize::from(world.find_object_by_body(body).is_some_and(|coin| world.remove(coin).is_ok()));
        }
    }

    fn status(&self) -> String {
        format!("Coins: {} of 3", self.0)
    }

    fn ending(&self) -> Option<String> {
        (self.0 == 3).then(|| "You found them all!".into())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let create_object = |name: &str, shape: Shape, position: [f64; 3], color: Color| ObjectDesc {
        name: Some(name.into()),
        position: Some(position.into()),
        color: Some(color),
        ..ObjectDesc::from_shape(shape)
    };
    let (solid, ball) = (BodyDesc::new(BodyKind::Static), Shape::Sphere { radius: 0.5 });
    let sensor = BodyDesc { sensor: Some(true), ..solid.clone() };
    let camera = Some(CameraRigKind::Following);
    let controller = Box::new(ControllerDesc { kind: ControllerKind::Walker, camera, ..ControllerDesc::default() });

    let floor =
        create_object("floor", Shape::Box { size: vec3(20.0, 1.0, 20.0) }, [0.0, -0.5, 0.0], "darkseagreen".parse()?);
    let player =
        create_object("player", Shape::Capsule { radius: 0.5, length: 1.0 }, [0.0, 1.0, 4.0], "silver".parse()?);
    let mut objects =
        vec![ObjectDesc { body: Some(solid), ..floor }, ObjectDesc { controller: Some(controller), ..player }];
    for (index, position) in [[0.0, 1.0, 0.0], [4.0, 1.0, 0.0], [4.0, 2.0, -4.0]].into_iter().enumerate() {
        let coin = create_object(&format!("coin {index}"), ball, position, "gold".parse()?);
        objects.push(ObjectDesc { body: Some(sensor.clone()), ..coin });
    }
    Ok(play::<Coins>("Coins", &Scene::from_desc(&SceneDesc { objects, ..SceneDesc::default() })?)?)
}
