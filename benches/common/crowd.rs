//! A model of skinned, animated characters.

use std::f32::consts::TAU;
use std::sync::Arc;

use alberti::math::{DAffine3, DVec3, Quat, dvec3, vec2};
use alberti::model::{
    AnimatedProperty, AnimationChannel, AnimationClip, Interpolation, JointInfluence, Material, Mesh, Model, ModelData,
    Node, Primitive, Shape, Skin, SkinJoint,
};

const JOINT_COUNT: usize = 20;
/// The height of a character, in meters.
const HEIGHT: f32 = 2.0;
/// The distance between consecutive joints, in meters.
const BONE_LENGTH: f32 = HEIGHT / JOINT_COUNT as f32;
/// The keyframes are evenly spaced over a clip of one second.
const KEYFRAME_COUNT: u8 = 31;

/// A square grid of characters on a floor, 1.5 m apart. Each has its own skeleton, and its own phase in the shared
/// clip.
pub fn crowd(characters_per_side: usize) -> Model {
    let floor = Shape::Plane { size: vec2(4.0, 4.0) * characters_per_side as f32 }.mesh_data();
    let part = |mesh| Primitive { mesh: Arc::new(mesh), material: Arc::new(Material::default()), origin: DVec3::ZERO };
    let mut data = ModelData {
        primitives: vec![part(Mesh::new(&floor).expect("a valid mesh")), part(make_character_mesh())],
        nodes: vec![Node { primitives: 0..1, ..Node::default() }],
        clips: vec![AnimationClip::default()],
        ..ModelData::default()
    };
    for character in 0..characters_per_side * characters_per_side {
        let [x, z] = [character % characters_per_side, character / characters_per_side]
            .map(|cell| 1.5 * (cell as f64 - (characters_per_side - 1) as f64 / 2.0));
        let mut skin = Skin::default();
        for joint in 0..JOINT_COUNT {
            let (node, parent) = (data.nodes.len(), skin.joints.last().map(|joint| joint.node));
            let offset = if parent.is_some() { DVec3::Y * f64::from(BONE_LENGTH) } else { dvec3(x, 0.0, z) };
            let parent_from_node = DAffine3::from_translation(offset).into();
            data.nodes.push(Node { parent, parent_from_node, ..Node::default() });
            let joint_from_mesh = DAffine3::from_translation(DVec3::NEG_Y * f64::from(BONE_LENGTH) * joint as f64);
            skin.joints.push(SkinJoint { node, joint_from_mesh });
            data.clips[0].channels.push(make_sway_channel(node, character as f32 + 0.4 * joint as f32));
        }
        data.nodes.push(Node { primitives: 1..2, skin: Some(character), ..Node::default() });
        data.skins.push(skin);
    }
    Model::from_data(data).expect("a valid model")
}

/// A vertical ellipsoid of about 4,000 triangles. Each vertex is weighted to its four nearest joints.
fn make_character_mesh() -> Mesh {
    let mut data = Shape::Sphere { radius: 1.0 }.mesh_data();
    let mut influences = Vec::new();
    for (position, normal) in data.positions.iter_mut().zip(&mut data.normals) {
        *position = (*position * 0.3).with_y((position.y + 1.0) * HEIGHT / 2.0);
        *normal = (*normal / 0.3).with_y(normal.y * 2.0 / HEIGHT);
        let joint_coordinate = position.y / BONE_LENGTH;
        let joints = [0, 1, 2, 3].map(|offset| (joint_coordinate as u16).clamp(1, JOINT_COUNT as u16 - 3) - 1 + offset);
        influences.push(JointInfluence {
            joints,
            weights: joints.map(|joint| 1.0 / (1.0 + (f32::from(joint) - joint_coordinate).abs())),
        });
    }
    data.influences.push(influences);
    Mesh::new(&data).expect("a valid mesh")
}

fn make_sway_channel(node: usize, phase: f32) -> AnimationChannel {
    let times: Arc<[f32]> =
        (0..KEYFRAME_COUNT).map(|keyframe| f32::from(keyframe) / f32::from(KEYFRAME_COUNT - 1)).collect();
    let rotations = times.iter().map(|time| Quat::from_rotation_z(0.12 * libm::sinf(TAU * time + phase)));
    let values = rotations.flat_map(|rotation| rotation.to_array()).collect();
    AnimationChannel {
        target: node,
        property: AnimatedProperty::Rotation,
        interpolation: Interpolation::Linear,
        times,
        values,
    }
}
