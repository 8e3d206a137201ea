//! Flattens the node hierarchy of the default scene, and expands `EXT_mesh_gpu_instancing`.

use std::collections::BTreeSet;
use std::ops::Range;

use super::accessor::{Accessor, get_validated_count};
use super::context::{Context, Entry};
use super::document::{self, Instancing, Mesh, Scene, Skin};
use crate::limits::MAX_NODE_DEPTH;
use alberti_asset::{Node, NodeTransform};
use alberti_core::limits;
use alberti_core::math::{DAffine3, DMat4, DQuat, DVec3, Vec3, Vec4};
use alberti_core::{Error, Result};

/// The model's nodes, with parents before children, before primitives are assigned to them.
pub struct NodeTree<'a> {
    context: &'a Context<'a>,
    pub nodes: Vec<Node>,
    /// For each document node, its index in `nodes`, or `None` if the model omits it.
    pub node_indices: Vec<Option<usize>>,
    /// The document nodes that are in the scene, each with its index in `nodes`.
    pub scene_nodes: Vec<(Entry<'a, document::Node>, usize)>,
    pub mesh_instances: Vec<MeshInstance<'a>>,
    /// The depth and the `model_from_node` transform of each of `nodes` that comes from the document.
    depths_and_transforms: Vec<(u64, DAffine3)>,
}

/// A reference from a node to a mesh.
pub struct MeshInstance<'a> {
    pub mesh: usize,
    /// The document node, or `None` if the file has no nodes.
    pub desc: Option<Entry<'a, document::Node>>,
    /// The number of GPU instances, or 1 without instancing.
    pub instance_count: usize,
    /// The model nodes that draw the mesh: the node itself, until [`NodeTree::add_instance_nodes`] has added one per
    /// GPU instance.
    pub node_range: Range<usize>,
}

impl<'a> NodeTree<'a> {
    /// Collects the nodes of the default scene and the joints of its skins. A file without scenes uses all its nodes,
    /// and a file without nodes gets one node per mesh.
    pub fn new(context: &'a Context<'a>) -> Result<Self> {
        let document = context.document;
        let (nodes, scene_nodes, mesh_instances, depths_and_transforms) = Default::default();
        let mut tree = Self {
            context,
            nodes,
            node_indices: vec![None; document.nodes.len()],
            scene_nodes,
            mesh_instances,
            depths_and_transforms,
        };
        if !document.scenes.is_empty() || document.scene.is_some() {
            let scene = context.get::<Scene>(document.scene.unwrap_or_default(), "scene")?;
            let roots = scene.nodes.iter().map(|&root| context.get(root, format_args!("{scene}.nodes")));
            tree.add_subtrees(roots.collect::<Result<_>>()?)?;
            tree.add_missing_joints()?;
        } else if document.nodes.is_empty() {
            let create_instance =
                |mesh| MeshInstance { mesh, desc: None, instance_count: 1, node_range: mesh..mesh + 1 };
            tree.mesh_instances = (0..document.meshes.len()).map(create_instance).collect();
            tree.nodes = vec![Node::default(); document.meshes.len()];
        } else {
            let roots = compute_parents(context).into_iter().enumerate().filter(|(_, parent)| parent.is_none());
            tree.add_subtrees(roots.map(|(index, _)| context.get_entry(index)).collect())?;
            if let Some(unreachable) = tree.node_indices.iter().position(Option::is_none) {
                return Err(Error::invalid_data("the node's ancestors form a cycle")
                    .at(context.get_entry::<document::Node>(unreachable)));
            }
        }
        Ok(tree)
    }

    /// Adds the subtrees of `roots` in depth-first order. An explicit stack prevents stack overflow at any depth.
    fn add_subtrees(&mut self, roots: Vec<Entry<'a, document::Node>>) -> Result<()> {
        let context = self.context;
        let mut stack: Vec<_> = roots.into_iter().rev().map(|root| (root, None)).collect();
        while let Some((entry, parent)) = stack.pop() {
            let node = self.add_node(&entry, parent)?;
            for &child in entry.children.iter().rev() {
                stack.push((context.get(child, format_args!("{entry}.children"))?, Some(node)));
            }
            if let Some(mesh) = entry.mesh {
                let mesh = context.get::<Mesh>(mesh, format_args!("{entry}.mesh"))?.index;
                let instance_count =
                    get_instancing(&entry).map_or(Ok(1), |instancing| count_instances(context, &entry, instancing))?;
                let desc = Some(context.get_entry(entry.index));
                self.mesh_instances.push(MeshInstance { mesh, desc, instance_count, node_range: node..node + 1 });
            }
            self.scene_nodes.push((entry, node));
        }
        Ok(())
    }

    /// Adds a node, and returns its index in `nodes`.
    fn add_node(&mut self, entry: &Entry<document::Node>, parent: Option<usize>) -> Result<usize> {
        let index = self.nodes.len();
        if self.node_indices[entry.index].replace(index).is_some() {
            return Err(
                Error::invalid_data("the node is reached twice: it has two parents, or is its own ancestor").at(entry)
            );
        }
        let parent_from_node = read_transform(entry).map_err(|error| error.at(entry))?;
        let (depth, model_from_parent) =
            parent.map_or((0, DAffine3::IDENTITY), |parent| self.depths_and_transforms[parent]);
        limits::check_count("levels of nesting", depth + 1, MAX_NODE_DEPTH).map_err(|error| error.at(entry))?;
        let model_from_node = model_from_parent * parent_from_node.matrix();
        check_transform_range(entry, model_from_node)?;
        self.depths_and_transforms.push((depth + 1, model_from_node));
        self.nodes.push(Node {
            name: entry.name.clone().unwrap_or_default(),
            parent,
            parent_from_node,
            is_hidden: entry.extensions.visibility.as_ref().is_some_and(|extension| extension.visible == Some(false)),
            ..Node::default()
        });
        Ok(index)
    }

    /// Returns the indices of the skins that the mesh instances use.
    pub fn collect_skins(&self) -> Result<BTreeSet<usize>> {
        let skinned = self.mesh_instances.iter().filter_map(|mesh_instance| mesh_instance.desc.as_ref());
        let skins = skinned.filter_map(|node| Some(self.context.get::<Skin>(node.skin?, format_args!("{node}.skin"))));
        skins.map(|skin| skin.map(|skin| skin.index)).collect()
    }

    /// Adds the joints that are not in the scene, as some files omit the skeleton, with their ancestors. Their meshes
    /// are not drawn.
    fn add_missing_joints(&mut self) -> Result<()> {
        let (context, parents) = (self.context, compute_parents(self.context));
        for skin in self.collect_skins()?.into_iter().map(|index| context.get_entry::<Skin>(index)) {
            for &joint in &skin.joints {
                let joint = context.get::<document::Node>(joint, format_args!("{skin}.joints"))?;
                let ancestors = std::iter::successors(Some(joint.index), |&node| parents[node]);
                // A cycle is followed until a node repeats, which `add_node` then rejects.
                let missing_nodes: Vec<_> =
                    ancestors.take_while(|&node| self.node_indices[node].is_none()).take(parents.len() + 1).collect();
                for node in missing_nodes.into_iter().rev() {
                    self.add_node(
                        &context.get_entry(node),
                        parents[node].and_then(|parent| self.node_indices[parent]),
                    )?;
                }
            }
        }
        Ok(())
    }

    /// Adds one node per GPU instance, as a child of the instanced node.
    pub fn add_instance_nodes(&mut self) -> Result<()> {
        let context = self.context;
        let instanced = self
            .mesh_instances
            .iter()
            .filter(|mesh_instance| mesh_instance.desc.as_deref().and_then(get_instancing).is_some());
        self.nodes.reserve_exact(instanced.map(|mesh_instance| mesh_instance.instance_count).sum());
        for mesh_instance in &mut self.mesh_instances {
            let Some(entry) = &mesh_instance.desc else { continue };
            let Some(instancing) = get_instancing(entry) else { continue };
            let translations: Vec<Vec3> = read_instance_attribute(context, entry, instancing, "TRANSLATION")?;
            let rotations: Vec<Vec4> = read_instance_attribute(context, entry, instancing, "ROTATION")?;
            let scales: Vec<Vec3> = read_instance_attribute(context, entry, instancing, "SCALE")?;
            let parent = mesh_instance.node_range.start;
            mesh_instance.node_range = self.nodes.len()..self.nodes.len() + mesh_instance.instance_count;
            for instance in 0..mesh_instance.instance_count {
                let parent_from_node = make_trs_transform(
                    translations.get(instance).map_or(DVec3::ZERO, |translation| translation.as_dvec3()),
                    rotations.get(instance).map(|rotation| rotation.as_dvec4().to_array()),
                    scales.get(instance).map(|scale| scale.as_dvec3().to_array()),
                );
                let parent_from_node = parent_from_node
                    .map_err(|error| error.with_context(format_args!("instance {instance}")).at(entry))?;
                check_transform_range(entry, self.depths_and_transforms[parent].1 * parent_from_node.matrix())?;
                self.nodes.push(Node { parent: Some(parent), parent_from_node, ..Node::default() });
            }
        }
        Ok(())
    }
}

/// Returns the parent index of each document node.
fn compute_parents(context: &Context) -> Vec<Option<usize>> {
    let mut parents = vec![None; context.document.nodes.len()];
    for (index, node) in context.document.nodes.iter().enumerate() {
        for child in node.children.iter().filter(|child| child.0 < context.document.nodes.len()) {
            parents[child.0] = Some(index);
        }
    }
    parents
}

fn get_instancing(node: &document::Node) -> Option<&Instancing> {
    node.extensions.instancing.as_ref().filter(|instancing| !instancing.attributes.is_empty())
}

fn count_instances(context: &Context, node: &Entry<document::Node>, instancing: &Instancing) -> Result<usize> {
    let counts = instancing.attributes.values().map(|&accessor| get_validated_count(context, accessor, node));
    match counts.collect::<Result<Vec<_>>>()?[..] {
        [first, ref rest @ ..] if rest.iter().all(|&count| count == first) => Ok(first),
        _ => Err(Error::invalid_data("the node's instance attributes have different counts").at(node)),
    }
}

/// Reads the instance attribute `name`, or returns an empty vector if it is absent.
fn read_instance_attribute<const N: usize, T: From<[f32; N]>>(
    context: &Context,
    node: &Entry<document::Node>,
    instancing: &Instancing,
    name: &str,
) -> Result<Vec<T>> {
    let Some(&accessor) = instancing.attributes.get(name) else { return Ok(Vec::new()) };
    Accessor::open(context, accessor, format_args!("{node}.extensions.EXT_mesh_gpu_instancing.{name}"), N..=N)?
        .read_all()
}

fn check_transform_range(node: &Entry<document::Node>, model_from_node: DAffine3) -> Result<()> {
    let is_finite = model_from_node.to_cols_array().iter().all(|&value| (value as f32).is_finite());
    is_finite.ok_or_else(|| Error::invalid_data("the node's model-space transform overflows a 32-bit float").at(node))
}

fn read_transform(node: &document::Node) -> Result<NodeTransform> {
    match &node.matrix {
        Some(matrix) => Ok(DAffine3::from_mat4(DMat4::from_cols_array(matrix)).into()),
        None => make_trs_transform(node.translation.into(), node.rotation, node.scale),
    }
}

fn make_trs_transform(
    translation: DVec3,
    rotation: Option<[f64; 4]>,
    scale: Option<[f64; 3]>,
) -> Result<NodeTransform> {
    // Stored quaternions are rounded, and a non-unit quaternion would also scale.
    let rotation = rotation.map_or(DQuat::IDENTITY, |rotation| DQuat::from_array(rotation).normalize());
    if !rotation.is_normalized() {
        return Err(Error::invalid_data("the rotation cannot be normalized to a unit quaternion"));
    }
    Ok(NodeTransform::Decomposed { translation, rotation, scale: scale.map_or(DVec3::ONE, DVec3::from) })
}
