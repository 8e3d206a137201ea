//! Converts skins and animation clips.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::accessor::{Accessor, get_validated_count};
use super::channel_targets::ChannelTargets;
use super::context::{Context, Entry};
use super::document::{self, Animation, AnimationSampler};
use super::nodes::NodeTree;
use super::pointer::{ChannelTarget, DocumentItem};
use alberti_asset::{AnimatedProperty, AnimationChannel, AnimationClip, Interpolation, ModelData, Skin, SkinJoint};
use alberti_core::math::{DAffine3, DMat4};
use alberti_core::{Error, Result};

/// The `componentType` of an accessor of unsigned bytes.
const UNSIGNED_BYTE: usize = 5121;

pub fn read_skin(context: &Context, tree: &NodeTree, skin: &Entry<document::Skin>) -> Result<Skin> {
    let mut matrices: Vec<[f32; 16]> = Vec::new();
    if let Some(index) = skin.inverse_bind_matrices {
        let accessor = Accessor::open(context, index, format_args!("{skin}.inverseBindMatrices"), 16..=16)?;
        let (joint_count, matrix_count) = (skin.joints.len(), accessor.count());
        if matrix_count < joint_count {
            return Err(Error::invalid_data(format!(
                "the skin has {joint_count} joints, but {matrix_count} inverse bind matrices"
            ))
            .at(skin));
        }
        matrices = accessor.read_selected(&Vec::from_iter(0..joint_count as u32))?;
    }
    let joints = skin.joints.iter().enumerate().map(|(index, &joint)| {
        let joint = context.get::<document::Node>(joint, format_args!("{skin}.joints"))?;
        let matrix =
            matrices.get(index).map_or(DMat4::IDENTITY, |matrix| DMat4::from_cols_array(&matrix.map(f64::from)));
        let node = tree.node_indices[joint.index].expect("the tree contains the joints of every skin in use");
        Ok(SkinJoint { node, joint_from_mesh: DAffine3::from_mat4(matrix) })
    });
    Ok(Skin { joints: joints.collect::<Result<_>>()? })
}

/// An animation channel whose keyframes have not been read.
struct PlannedChannel<'a> {
    clip: usize,
    sampler_index: usize,
    sampler: &'a AnimationSampler,
    item: DocumentItem,
    property: AnimatedProperty,
    /// The number of components per output element.
    component_count: usize,
}

/// Reads every clip, omitting the channels whose targets are not in `data`.
pub fn read_clips(
    context: &Context,
    data: &ModelData,
    targets: &mut ChannelTargets,
    warnings: &mut Vec<Error>,
) -> Result<Vec<AnimationClip>> {
    let planned = plan_channels(context, data, targets, warnings)?;
    let mut accessor_sizes = BTreeMap::new();
    for (accessor, component_count) in planned
        .iter()
        .flat_map(|channel| [(channel.sampler.input, 1), (channel.sampler.output, channel.component_count)])
    {
        accessor_sizes.insert(
            accessor.0,
            (context.document.accessors[accessor.0].count.0 * component_count * size_of::<f32>()) as u64,
        );
    }
    let channels = planned
        .iter()
        .map(|channel| (targets.get_model_indices(channel.item).len() * size_of::<AnimationChannel>()) as u64);
    context.reserve_memory("animations", accessor_sizes.into_values().chain(channels).fold(0, u64::saturating_add))?;

    let create_clip =
        |desc: &Animation| AnimationClip { name: desc.name.clone().unwrap_or_default(), channels: Vec::new() };
    let mut clips: Vec<_> = context.document.animations.iter().map(create_clip).collect();
    // Channels that share an accessor share one allocation.
    let (mut time_cache, mut value_cache) = (BTreeMap::new(), BTreeMap::new());
    for PlannedChannel { clip, sampler_index, sampler, item, property, component_count } in planned {
        let location = format_args!("animations[{clip}].samplers[{sampler_index}]");
        let input = Accessor::open(context, sampler.input, format_args!("{location}.input"), 1..=1)?;
        let output = Accessor::open(
            context,
            sampler.output,
            format_args!("{location}.output"),
            component_count..=component_count,
        )?;
        let times = get_or_read(&mut time_cache, sampler.input.0, || read_times(&input))?;
        let values = get_or_read(&mut value_cache, sampler.output.0, || match component_count {
            1 => output.read_all::<1, [f32; 1]>().map(Vec::into_flattened),
            2 => output.read_all::<2, [f32; 2]>().map(Vec::into_flattened),
            3 => output.read_all::<3, [f32; 3]>().map(Vec::into_flattened),
            _ => output.read_all::<4, [f32; 4]>().map(Vec::into_flattened),
        })?;
        let interpolation = match sampler.interpolation {
            document::Interpolation::Step => Interpolation::Step,
            document::Interpolation::Linear => Interpolation::Linear,
            document::Interpolation::CubicSpline => Interpolation::CubicSpline,
        };
        let create_channel = |&target| AnimationChannel {
            target,
            property,
            interpolation,
            times: times.clone(),
            values: values.clone(),
        };
        clips[clip].channels.extend(targets.get_model_indices(item).iter().map(create_channel));
    }
    Ok(clips)
}

fn plan_channels<'a>(
    context: &Context<'a>,
    data: &ModelData,
    targets: &mut ChannelTargets,
    warnings: &mut Vec<Error>,
) -> Result<Vec<PlannedChannel<'a>>> {
    let mut planned = Vec::new();
    for (clip, animation) in context.document.animations.iter().enumerate() {
        for (index, channel) in animation.channels.iter().enumerate() {
            let location = format_args!("animations[{clip}].channels[{index}]");
            let target = targets.resolve(&channel.target, location, data, warnings)?;
            let Some(ChannelTarget { item, property }) = target else { continue };
            let Some(&first_target) = targets.get_model_indices(item).first() else { continue };
            let sampler_index = channel.sampler.0;
            let sampler = animation.samplers.get(sampler_index);
            let sampler = sampler.ok_or_else(|| {
                Error::invalid_data(format!("the animation has no sampler {sampler_index}")).at(location)
            })?;

            let keyframe_count = get_validated_count(context, sampler.input, location)?;
            let target_count = if property == AnimatedProperty::MorphWeights {
                data.nodes[first_target].morph_weights.len()
            } else {
                1
            };
            if keyframe_count == 0 || target_count == 0 {
                continue;
            }
            let values_per_keyframe =
                target_count * if sampler.interpolation == document::Interpolation::CubicSpline { 3 } else { 1 };
            let (required_count, output) = (
                keyframe_count.saturating_mul(values_per_keyframe),
                context.get::<document::Accessor>(sampler.output, location)?,
            );
            if property == AnimatedProperty::Visibility
                && (output.component_type.0 != UNSIGNED_BYTE || sampler.interpolation != document::Interpolation::Step)
            {
                let message = "`visible` requires STEP interpolation and an output accessor of unsigned bytes";
                return Err(Error::invalid_data(message).at(location));
            }
            if output.count.0 != required_count {
                return Err(Error::invalid_data(format!(
                    "{keyframe_count} keyframes require {required_count} output values, but {output} has {}",
                    output.count.0
                ))
                .at(location));
            }
            let component_count = property.component_count();
            planned.push(PlannedChannel { clip, sampler_index, sampler, item, property, component_count });
        }
    }
    Ok(planned)
}

/// Reads keyframe times, in seconds. A time earlier than its predecessor is clamped to the predecessor.
fn read_times(input: &Accessor) -> Result<Vec<f32>> {
    let mut times = input.read_all::<1, [f32; 1]>()?.into_flattened();
    for keyframe in 1..times.len() {
        if times[keyframe] < times[keyframe - 1] {
            times[keyframe] = times[keyframe - 1];
        }
    }
    Ok(times)
}

/// Returns the cached values of `accessor`, calling `read` on first use.
fn get_or_read(
    cache: &mut BTreeMap<usize, Arc<[f32]>>,
    accessor: usize,
    read: impl FnOnce() -> Result<Vec<f32>>,
) -> Result<Arc<[f32]>> {
    if let Some(values) = cache.get(&accessor) {
        return Ok(values.clone());
    }
    Ok(cache.entry(accessor).or_insert(read()?.into()).clone())
}
