//! glTF skins, morph targets, animations, cameras and lights.

use std::assert_matches;

use alberti::math::{Affine3, Mat4, Vec3, dvec3, vec3};
use alberti::model::{AnimatedProperty, Interpolation, Lens, LightKind};
use serde_json::json;

use crate::support::gltf_builder::GltfBuilder;

/// The rectangle with a morph target, two joint sets, a skin whose joints are outside the scene, and an animation.
fn make_rigged_rectangle() -> GltfBuilder {
    let mut gltf = GltfBuilder::rectangle();
    for set in 0..2_u8 {
        let view = gltf.add_buffer_view(&[[set, 0, 0, 0]; 5]);
        let joints =
            gltf.add_accessor(json!({ "bufferView": view, "componentType": 5121, "count": 5, "type": "VEC4" }));
        let weights = gltf.add_float_accessor(&[[0.5, 0.0, 0.0, 0.0]; 5]);
        gltf = gltf
            .with_value(&format!("/meshes/0/primitives/0/attributes/JOINTS_{set}"), json!(joints))
            .with_value(&format!("/meshes/0/primitives/0/attributes/WEIGHTS_{set}"), json!(weights));
    }
    let position_deltas = gltf.add_float_accessor(&[[0.0, 0.0, 4.0]; 5]);
    let matrices =
        gltf.add_float_accessor(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_Y)].map(|m| m.to_cols_array()));
    let times = gltf.add_float_accessor(&[[0.0], [2.0], [1.0]]);
    let (translations, weights) =
        (gltf.add_float_accessor(&[[1.0, 2.0, 3.0]; 9]), gltf.add_float_accessor(&[[0.0], [1.0], [0.5]]));
    let clip = json!({
        "name": "wave",
        "samplers": [
            { "input": times, "output": translations, "interpolation": "CUBICSPLINE" },
            { "input": times, "output": weights, "interpolation": "STEP" },
        ],
        "channels": [
            { "sampler": 0, "target": { "node": 1, "path": "translation" } },
            { "sampler": 1, "target": { "node": 0, "path": "weights" } },
            { "sampler": 0, "target": { "node": 3, "path": "scale" } },
            { "sampler": 0, "target": { "path": "pointer" } },
        ],
    });
    let nodes =
        json!([{ "mesh": 0, "skin": 0 }, { "name": "tip" }, { "name": "root", "children": [1], "mesh": 0 }, {}]);
    gltf.with_value("/meshes/0/primitives/0/targets", json!([{ "POSITION": position_deltas }]))
        .with_value("/meshes/0/weights", json!([0.25]))
        .with_value("/nodes", nodes)
        .with_value("/skins", json!([{ "joints": [2, 1], "inverseBindMatrices": matrices }]))
        .with_value("/animations", json!([clip]))
}

#[test]
fn skins_and_morph_targets_are_loaded() {
    let model = make_rigged_rectangle().load().unwrap().model;
    let joints = &model.skins()[0].joints;
    assert_eq!(Vec::from_iter(joints.iter().map(|joint| &*model.nodes()[joint.node].name)), ["root", "tip"]);
    assert_eq!((joints[1].joint_from_mesh.translation, model.counts().triangles), (dvec3(0.0, -1.0, 0.0), 2));
    assert_eq!((model.nodes()[0].skin, &model.nodes()[0].morph_weights[..]), (Some(0), &[0.25][..]));

    let (mesh, joint_matrices) =
        (&model.primitives()[0].mesh, [Affine3::IDENTITY, Affine3::from_translation(Vec3::X * 2.0)]);
    let mut deformed = (**mesh).clone();
    mesh.deform_into(&mut deformed, &joint_matrices, &[0.25]);
    assert_eq!(deformed.bounds().max, vec3(4.0, 2.0, 1.0));

    let model = make_rigged_rectangle().with_value("/nodes/0/weights", json!([1])).load().unwrap().model;
    assert_eq!(model.nodes()[0].morph_weights, [1.0]);
}

#[test]
fn clip_keeps_only_channels_with_loaded_targets() {
    let model = make_rigged_rectangle().load().unwrap().model;
    let clip = &model.clips()[0];
    let channels = clip.channels.iter().map(|channel| (channel.target, channel.property, channel.interpolation));
    let expected = [
        (2, AnimatedProperty::Translation, Interpolation::CubicSpline),
        (0, AnimatedProperty::MorphWeights, Interpolation::Step),
    ];
    assert_eq!((&*clip.name, Vec::from_iter(channels)), ("wave", expected.into()));
    assert_eq!((&*clip.channels[1].times, &*clip.channels[1].values), (&[0.0, 2.0, 2.0][..], &[0.0, 1.0, 0.5][..]));
}

#[test]
fn invalid_skin_or_animation_error_has_json_path() {
    for (pointer, value, expected) in [
        ("/skins/0/joints", json!([2]), "primitives[0]: joint 1 is out of range: skins[0] has 1"),
        ("/skins/0/joints", json!([1, 2, 3]), "skins[0]: the skin has 3 joints, but 2 inverse bind matrices"),
        ("/skins/0/joints", json!([9]), "skins[0].joints: nodes[9] does not exist"),
        ("/nodes/1/children", json!([2]), "the node is reached twice"),
        ("/animations/0/channels/0/sampler", json!(2), "animations[0].channels[0]: the animation has no sampler 2"),
        (
            "/animations/0/samplers/0/interpolation",
            json!("LINEAR"),
            "3 keyframes require 3 output values, but accessors[9] has 9",
        ),
        ("/accessors/6/count", json!(4), "targets[0].POSITION has 4 elements, but POSITION has 5"),
    ] {
        make_rigged_rectangle().with_value(pointer, value).assert_load_error(expected);
    }
    make_rigged_rectangle().assert_survives_corruption();
}

#[test]
fn cameras_and_lights_are_attached_to_nodes() {
    let cameras = json!([
        { "name": "wide", "perspective": { "yfov": 1.5, "znear": 0.5 } },
        { "orthographic": { "xmag": 1, "ymag": 2, "znear": 0, "zfar": 9 } },
        { "perspective": { "yfov": 0, "znear": 0.5 } },
    ]);
    let spot = json!({ "type": "spot", "intensity": 30, "color": [1, 0, 0], "spot": { "outerConeAngle": 0.5 } });
    let light_extension = json!({ "KHR_lights_punctual": { "light": 0 } });
    let loaded = GltfBuilder::rectangle()
        .with_value("/cameras", cameras)
        .with_value("/extensions", json!({ "KHR_lights_punctual": { "lights": [spot] } }))
        .with_value(
            "/nodes",
            json!([{ "camera": 1, "children": [1, 2] }, { "camera": 0, "extensions": light_extension }, { "camera": 2 }]),
        )
        .load()
        .unwrap();
    let cameras = loaded.model.cameras().iter().map(|camera| (&*camera.name, camera.node, camera.lens, camera.far));
    let expected =
        [("wide", 1, Lens::Perspective { fov: 1.5 }, f32::INFINITY), ("", 0, Lens::Orthographic { height: 4.0 }, 9.0)];
    assert_eq!(Vec::from_iter(cameras), expected);
    assert!(loaded.warnings[0].contains("cameras[2]: the camera is skipped"));
    let spot = &loaded.model.lights()[0];
    assert_eq!((spot.node, spot.light.color, spot.light.intensity), (1, Vec3::X, 30.0));
    assert_matches!(spot.light.kind, LightKind::Spot { direction: Vec3::NEG_Z, outer_angle: 0.5, .. });
}
