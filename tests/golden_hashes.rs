//! Golden hashes of frames, physics and crowds, which every CPU must reproduce at every SIMD level.
//!
//! They detect change only; the other tests check correctness. After an intended change, replace `golden_hashes.txt`
//! with the table that the failure prints.

use std::fmt::Write;

use alberti::math::{SimdLevel, vec2};
use alberti::render::{Antialias, Frame, Renderer, Settings, Shading, View, Wireframe};
use alberti::scene::Scene;
use alberti::world::{Input, State, World};

/// The path of each rendered scene, and the time of its frame in seconds.
const RENDERED_SCENES: [(&str, f64); 9] = [
    ("scenes/showcase.toml", 5.0),
    ("scenes/materials.toml", 0.0),
    ("scenes/three-lights.toml", 0.0),
    ("scenes/arena.toml", 0.5),
    ("scenes/floating.toml", 0.9),
    ("scenes/smoke.toml", 1.3),
    ("tests/data/obj/textured.obj", 0.0),
    ("tests/data/obj/vertex_colours.obj", 0.0),
    ("tests/data/gltf/quantized.gltf", 0.0),
];

/// Scenes that cover rigid bodies, joints, water, projectiles, crowds and controllers.
const SIMULATED_SCENES: [&str; 10] =
    ["tower", "chain", "floating", "throw", "gate", "village", "two-floors", "arena", "diver", "ship"];

/// Returns the CRC-32 of the pixels and AOVs of one frame.
fn compute_frame_hash(world: &World, level: SimdLevel, modify_settings: impl Fn(&mut Settings)) -> u32 {
    let (mut frame, mut settings) = (Frame::with_aovs(157, 91).unwrap(), world.view().settings.clone());
    modify_settings(&mut settings);
    Renderer::with_simd(level).render(&View { settings: &settings, ..world.view() }, &mut frame);
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(frame.pixels().as_flattened());
    hasher.update(bytemuck::cast_slice(frame.depths()));
    hasher.update(bytemuck::cast_slice(frame.normals()));
    hasher.update(bytemuck::cast_slice(frame.object_ids()));
    hasher.finalize()
}

/// Returns the state hash after 300 steps of scripted player input.
fn compute_state_hash(scene: &Scene, level: SimdLevel) -> u64 {
    let mut state = State::with_simd(scene, level);
    for step in 0..300 {
        let (movement, look) = (vec2(if step < 100 { 0.0 } else { 0.5 }, 1.0), vec2(0.004, 0.0));
        state.step(&Input { movement, look, jump: step % 70 == 60, fire: step % 50 == 10, ..Input::default() });
    }
    state.hash()
}

#[test]
fn frames_and_states_at_every_simd_level_match_golden_hashes() {
    let rendered_scenes = RENDERED_SCENES.map(|(path, seconds)| (path, Scene::load(path).unwrap(), seconds));
    let simulated_scenes = SIMULATED_SCENES.map(|name| (name, Scene::load(format!("scenes/{name}.toml")).unwrap()));
    for level in SimdLevel::available() {
        let mut table = String::new();
        for (path, scene, seconds) in &rendered_scenes {
            let mut world = World::with_simd(scene, level);
            world.seek(*seconds);
            let default_hash = compute_frame_hash(&world, level, |_| {});
            let lambert_hash = compute_frame_hash(&world, level, |settings| {
                (settings.shading, settings.antialias) = (Shading::Lambert, Antialias::Off);
            });
            let wireframe_hash = compute_frame_hash(&world, level, |settings| settings.wireframe = Wireframe::Over);
            writeln!(table, "frames {path} {default_hash:08x} {lambert_hash:08x} {wireframe_hash:08x}").unwrap();
        }
        for (name, scene) in &simulated_scenes {
            writeln!(table, "state {name} {:016x}", compute_state_hash(scene, level)).unwrap();
        }
        let expected_table = include_str!("golden_hashes.txt");
        assert!(table.lines().eq(expected_table.lines()), "hashes at SIMD level {level} differ:\n{table}");
        println!("{level} on {} matches", std::env::consts::ARCH);
    }
}
