//! The glTF 2.0 and GLB loader, following the Khronos glTF 2.0 Specification.

mod accessor;
mod animation;
mod back_faces;
mod cameras_lights;
mod channel_targets;
mod container;
mod context;
mod document;
mod draco;
mod extensions;
mod lobes;
mod materials;
mod meshes;
mod meshopt;
mod nodes;
mod parallel;
mod pointer;
mod primitive_mode;
mod spec_gloss;
mod textures;

use std::collections::BTreeMap;
use std::ops::Range;

use std::sync::Arc;

use self::channel_targets::ChannelTargets;
use self::context::Context;
use self::meshes::PlannedPrimitive;
use self::nodes::{MeshInstance, NodeTree};
use self::parallel::map_in_parallel;
use crate::asset_resolver::AssetResolver;
use crate::defects::Defects;
use crate::errors::wrap_invalid_data;
use crate::limits::{MAX_PRIMITIVE_INSTANCES, MAX_TRIANGLES};
use crate::variant::VariantChoice;
use alberti_asset::{Model, ModelData, Node, Primitive, Skin};
use alberti_core::limits;
use alberti_core::{Error, Result};

/// Loads the file's default scene with the materials of `variant`, and sets `variant_names` to the names of all its
/// variants. Meshes, materials and images that the scene does not use are not read.
pub(crate) fn load(
    bytes: &[u8],
    resolver: &AssetResolver,
    variant: VariantChoice,
    variant_names: &mut Vec<String>,
    warnings: &mut Vec<Error>,
) -> Result<Model> {
    let (json, binary_chunk) = container::split_container(bytes)?;
    let document = container::parse_json(&json)?;
    let context = &Context::new(&document, binary_chunk, resolver);
    extensions::check_extensions(context, warnings)?;
    *variant_names = document.extensions.variants.variants.iter().map(|variant| variant.name.clone()).collect();

    let mut tree = NodeTree::new(context)?;
    let planned = meshes::plan_primitives(
        context,
        &tree.mesh_instances.iter().map(|instance| instance.mesh).collect(),
        variant.find_index(variant_names)?,
        warnings,
    )?;
    let geometry_memory = check_geometry_limits(context, &tree.mesh_instances, &planned)?;
    let used_materials = planned.iter().filter_map(|primitive| primitive.material).collect();
    let materials = materials::MaterialPlan::new(context, &used_materials, warnings)?;
    context.reserve_memory("scene", geometry_memory.saturating_add(materials.estimate_memory()))?;

    tree.add_instance_nodes()?;
    let primitives = build_primitives(context, &planned, materials, warnings)?;
    let skins = assign_node_meshes(context, &mut tree, &planned, &primitives)?;
    let (cameras, lights) =
        (cameras_lights::read_cameras(context, &tree, warnings)?, cameras_lights::read_lights(context, &tree)?);
    let mut data = ModelData {
        nodes: std::mem::take(&mut tree.nodes),
        primitives,
        skins,
        cameras,
        lights,
        ..ModelData::default()
    };
    if !document.animations.is_empty() {
        let mut targets = ChannelTargets::new(context, &json, &tree, &planned, &data);
        data.clips = animation::read_clips(context, &data, &mut targets, warnings)?;
        data.animated_materials = targets.animated_materials;
    }
    back_faces::cull_back_faces(&mut data);
    Model::from_data(data).map_err(wrap_invalid_data)
}

/// Checks the instanced primitive and triangle counts against their limits, and returns the approximate memory of the
/// meshes and nodes, in bytes.
fn check_geometry_limits(
    context: &Context,
    mesh_instances: &[MeshInstance],
    planned: &[PlannedPrimitive],
) -> Result<u64> {
    let mut instance_counts = BTreeMap::<_, u64>::new();
    for mesh_instance in mesh_instances {
        let count = instance_counts.entry(mesh_instance.mesh).or_default();
        *count = count.saturating_add(mesh_instance.instance_count as u64);
    }
    let (mut instance_total, mut triangle_total, mut memory_bytes) = (0_u64, 0_u64, 0_u64);
    for (&mesh, &count) in &instance_counts {
        let (primitives, mesh_entry) =
            (&planned[find_primitive_range(mesh, planned)], context.get_entry::<document::Mesh>(mesh));
        instance_total = instance_total.saturating_add(count.saturating_mul(primitives.len().max(1) as u64));
        limits::check_count("primitive instances", instance_total, MAX_PRIMITIVE_INSTANCES)
            .map_err(|error| error.at(&mesh_entry))?;
        for primitive in primitives {
            triangle_total = triangle_total.saturating_add(primitive.element_count().saturating_mul(count.max(1)));
            memory_bytes = memory_bytes.saturating_add(primitive.estimate_memory());
        }
        limits::check_count("triangles across all instances", triangle_total, MAX_TRIANGLES)
            .map_err(|error| error.at(&mesh_entry))?;
        let node_bytes = size_of::<Node>() + count_morph_targets(&mesh_entry) * size_of::<f32>();
        memory_bytes = memory_bytes.saturating_add(count * node_bytes as u64);
    }
    Ok(memory_bytes)
}

fn build_primitives(
    context: &Context,
    planned: &[PlannedPrimitive],
    materials: materials::MaterialPlan,
    warnings: &mut Vec<Error>,
) -> Result<Vec<Primitive>> {
    let (materials, meshes) =
        rayon::join(|| materials.build(), || map_in_parallel(planned, |primitive| primitive.build(context)));
    let (materials, mut meshes, mut defects) = (materials?, meshes?, Defects::default());
    meshes.iter_mut().for_each(|(.., mesh_defects)| defects.merge(std::mem::take(mesh_defects)));
    defects.report(planned.iter().map(PlannedPrimitive::element_count).sum(), warnings)?;
    let primitives = planned.iter().zip(meshes).map(|(primitive, (mesh, origin, _))| Primitive {
        mesh: Arc::new(mesh),
        material: Arc::clone(&materials[&primitive.material]),
        origin,
    });
    Ok(primitives.collect())
}

/// Assigns each mesh node its primitives, morph weights and skin, and returns the skins.
fn assign_node_meshes(
    context: &Context,
    tree: &mut NodeTree,
    planned: &[PlannedPrimitive],
    primitives: &[Primitive],
) -> Result<Vec<Skin>> {
    let skin_indices = Vec::from_iter(tree.collect_skins()?);
    let skins = skin_indices.iter().map(|&index| animation::read_skin(context, tree, &context.get_entry(index)));
    let skins: Vec<_> = skins.collect::<Result<_>>()?;
    let target_counts: Vec<_> = context.document.meshes.iter().map(count_morph_targets).collect();
    for mesh_instance in &tree.mesh_instances {
        let (mesh, primitive_range) = (
            context.get_entry::<document::Mesh>(mesh_instance.mesh),
            find_primitive_range(mesh_instance.mesh, planned),
        );
        let node_weights = mesh_instance.desc.as_ref().map(|node| &node.weights).filter(|weights| !weights.is_empty());
        let weights = node_weights.unwrap_or(&mesh.weights).iter().copied().chain(std::iter::repeat(0.0));
        let skin = mesh_instance.desc.as_ref().and_then(|node| skin_indices.binary_search(&node.skin?.0).ok());
        if let Some(skin) = skin
            && let Some(index) =
                primitive_range.clone().find(|&index| primitives[index].mesh.joint_count() > skins[skin].joints.len())
        {
            let (joint, count) = (primitives[index].mesh.joint_count() - 1, skins[skin].joints.len());
            let message = format!("joint {joint} is out of range: skins[{}] has {count} joints", skin_indices[skin]);
            return Err(Error::invalid_data(message).at(&planned[index]));
        }
        for node in &mut tree.nodes[mesh_instance.node_range.clone()] {
            (node.primitives, node.skin) = (primitive_range.clone(), skin);
            node.morph_weights = weights.clone().take(target_counts[mesh.index]).collect();
        }
    }
    Ok(skins)
}

fn count_morph_targets(mesh: &document::Mesh) -> usize {
    mesh.primitives.iter().map(|primitive| primitive.targets.len()).max().unwrap_or(0)
}

/// Returns the index range of the primitives of `mesh` in `planned`, which is sorted by mesh.
fn find_primitive_range(mesh: usize, planned: &[PlannedPrimitive]) -> Range<usize> {
    let find_start = |mesh| planned.partition_point(|primitive| primitive.mesh < mesh);
    find_start(mesh)..find_start(mesh + 1)
}
