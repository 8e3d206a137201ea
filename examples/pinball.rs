//! Pinball. Launch with Space, and operate the flippers with the left and right arrow keys.

use alberti::math::{Vec3, vec3};
use alberti::scene::Scene;
use alberti::window::{Rules, play};
use alberti::world::{Input, World};

/// The ball's position at the bottom of the launch lane.
const LAUNCH_POSITION: Vec3 = vec3(4.35, 0.25, 0.0);
const BALL_COUNT: u32 = 3;

#[derive(Default)]
struct Pinball {
    score: u32,
    balls_lost: u32,
    is_ready_to_launch: bool,
}

impl Rules for Pinball {
    fn step(&mut self, world: &mut World, input: &Input) {
        let (ball, bumpers) =
            (world.body("ball").expect("the scene defines this body"), world.met_by("ball", "bumper"));
        let simulation = world.simulation_mut();
        let (position, velocity) = (simulation[ball].position(), simulation[ball].velocity());
        for bumper in bumpers {
            let normal = (position - simulation[bumper].position()).normalize();
            simulation.set_velocity(ball, velocity.reject_from(normal) + normal * 8.0);
            self.score += 100;
        }
        self.is_ready_to_launch = position.distance(LAUNCH_POSITION) < 0.3;
        if self.is_ready_to_launch && input.jump {
            // Vary the launch speed with the step count, so that launches differ but stay deterministic.
            simulation.set_velocity(ball, Vec3::Y * (17.0 + (simulation.steps() % 30) as f32 * 0.1));
        }
        if position.y < -1.5 {
            simulation.set_pose(ball, LAUNCH_POSITION.into());
            simulation.set_velocity(ball, Vec3::ZERO);
            self.balls_lost += 1;
        }
    }

    fn status(&self) -> String {
        format!(
            "Score {}\nBalls {}{}",
            self.score,
            BALL_COUNT - self.balls_lost,
            if self.is_ready_to_launch { "\nSpace launches" } else { "" }
        )
    }

    fn ending(&self) -> Option<String> {
        (self.balls_lost == BALL_COUNT).then(|| format!("Game over: {} points", self.score))
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Ok(play::<Pinball>("Pinball", &Scene::parse(include_str!("pinball.toml"), "pinball.toml")?)?)
}
