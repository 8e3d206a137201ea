//! Breakout. Move the paddle with the arrow keys, and serve with Space.

use alberti::math::{Vec3, dvec3, vec3};
use alberti::model::Shape;
use alberti::physics::BodyKind;
use alberti::scene::desc::{BodyDesc, ObjectDesc};
use alberti::scene::{Scene, SceneDesc};
use alberti::window::{Rules, play};
use alberti::world::{Input, World};

const COLUMN_COUNT: usize = 10;
const ROW_COLORS: [&str; 5] = ["tomato", "orange", "gold", "mediumseagreen", "dodgerblue"];
const BALL_COUNT: u32 = 3;

#[derive(Default)]
struct Breakout {
    bricks_broken: usize,
    balls_lost: u32,
    is_served: bool,
}

impl Rules for Breakout {
    fn step(&mut self, world: &mut World, input: &Input) {
        let [ball, paddle] = ["ball", "paddle"].map(|name| world.body(name).expect("the scene defines this body"));
        for body in world.met_by("ball", "brick") {
            let is_removed = world.find_object_by_body(body).is_some_and(|brick| world.remove(brick).is_ok());
            self.bricks_broken += usize::from(is_removed);
        }
        let simulation = world.simulation_mut();
        if simulation[ball].position().y < -2.0 {
            (self.balls_lost, self.is_served) = (self.balls_lost + 1, false);
        }
        let direction = if self.is_served {
            // Enforce a minimum vertical component, or the ball could bounce between the side walls forever.
            let direction = simulation[ball].velocity().normalize_or(Vec3::Y);
            direction.with_y(direction.y.abs().max(0.25).copysign(direction.y))
        } else {
            simulation.set_pose(ball, (simulation[paddle].position() + Vec3::Y * 0.6).into());
            self.is_served = input.jump;
            if input.jump { vec3(0.3, 1.0, 0.0) } else { Vec3::ZERO }
        };
        simulation.set_velocity(ball, direction.normalize_or_zero() * (9.0 + 0.1 * self.bricks_broken as f32));
    }

    fn status(&self) -> String {
        let hint = if self.is_served { "" } else { "\nSpace serves" };
        format!("Score {}\nBalls {}{hint}", 10 * self.bricks_broken, BALL_COUNT - self.balls_lost)
    }

    fn ending(&self) -> Option<String> {
        let has_won = self.bricks_broken == COLUMN_COUNT * ROW_COLORS.len();
        (has_won || self.balls_lost == BALL_COUNT)
            .then(|| if has_won { "You cleared the wall!" } else { "Game over" }.into())
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut desc = SceneDesc::parse(include_str!("breakout.toml"), "breakout.toml")?;
    for (row, color) in ROW_COLORS.iter().enumerate() {
        for column in 0..COLUMN_COUNT {
            desc.objects.push(ObjectDesc {
                name: Some(format!("brick {row} {column}")),
                position: Some(dvec3(1.6 * column as f64 - 7.2, 11.5 - 0.7 * row as f64, 0.0)),
                color: Some(color.parse()?),
                body: Some(BodyDesc::new(BodyKind::Static)),
                ..ObjectDesc::from_shape(Shape::Box { size: vec3(1.5, 0.6, 0.6) })
            });
        }
    }
    Ok(play::<Breakout>("Breakout", &Scene::from_desc(&desc)?)?)
}
