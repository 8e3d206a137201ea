//! Drive with the arrow keys. Each meter driven above the speed limit scores a point, but starts a police pursuit.

use alberti::math::{Color, dvec3, vec2, vec3};
use alberti::model::Shape;
use alberti::physics::BodyKind;
use alberti::render::Frame;
use alberti::scene::desc::{BodyDesc, ObjectDesc};
use alberti::scene::{Scene, SceneDesc};
use alberti::window::{Rules, play};
use alberti::world::{Input, World};

/// The speed limit in meters per second.
const SPEED_LIMIT: f32 = 10.0;
/// The time that the pursuit continues after the car drops below the speed limit.
const PURSUIT_TIMEOUT_SECONDS: f32 = 8.0;

#[derive(Default)]
struct Chase {
    score: f32,
    speed: f32,
    /// The remaining pursuit time in seconds.
    pursuit_seconds: f32,
    is_caught: bool,
}

impl Rules for Chase {
    fn step(&mut self, world: &mut World, _: &Input) {
        let (car, dt) = (
            &world.simulation()[world.body("you").expect("the scene defines this body")],
            world.simulation().settings().dt,
        );
        // Speed is the magnitude of the velocity, independent of the car's heading.
        let car_position = car.position().as_dvec3();
        self.speed = car.velocity().length();
        self.pursuit_seconds =
            if self.speed > SPEED_LIMIT { PURSUIT_TIMEOUT_SECONDS } else { self.pursuit_seconds - dt };
        self.score += if self.speed > SPEED_LIMIT { self.speed * dt } else { 0.0 };
        let police = world.state_mut().crowd_mut();
        for agent_index in (0..police.members().len()).filter(|_| self.pursuit_seconds > 0.0) {
            police.chase(agent_index, car_position);
            self.is_caught |= police.members()[agent_index].position().distance(car_position) < 3.3;
        }
    }

    fn status(&self) -> String {
        let warning = if self.pursuit_seconds > 0.0 { "\nWanted!" } else { "" };
        format!("Score {:.0}\nSpeed {:.0}, limit {SPEED_LIMIT}{warning}", self.score, self.speed)
    }

    fn ending(&self) -> Option<String> {
        self.is_caught.then(|| format!("Caught, with {:.0} points", self.score))
    }

    /// Draws a minimap in the top right corner.
    fn draw(&self, world: &World, frame: &mut Frame) {
        let map_center = vec2(frame.size()[0] as f32 - 98.0, 98.0);
        frame.rectangle(map_center - 78.0, vec2(156.0, 156.0), Color([10, 14, 24, 170]));
        for mover in world.state().movers() {
            let color = if mover.name == "you" { Color::rgb(255, 215, 0) } else { Color::rgb(90, 150, 255) };
            frame.circle(map_center + 1.5 * vec2(mover.position.x, mover.position.z), 4.0, color);
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut desc = SceneDesc::parse(include_str!("chase.toml"), "chase.toml")?;
    for block in 0..16 {
        let (x, z, height) = (24 * (block % 4) - 36, 24 * (block / 4) - 36, 2 + block * 7 % 4);
        desc.objects.push(ObjectDesc {
            position: Some(dvec3(x.into(), 0.0, z.into())),
            color: Some(["#c98f6b", "#9db07c", "#8fa6c2"][block as usize % 3].parse()?),
            body: Some(BodyDesc::new(BodyKind::Static)),
            ..ObjectDesc::from_shape(Shape::Box { size: vec3(14.0, 2.0 * height as f32, 14.0) })
        });
    }
    Ok(play::<Chase>("Chase", &Scene::from_desc(&desc)?)?)
}
