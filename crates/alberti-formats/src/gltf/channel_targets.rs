//! Maps the items of the document that channels animate to the model's nodes, materials, lights and cameras.

use std::collections::BTreeMap;

use super::context::Context;
use super::document::{self, TargetPath};
use super::meshes::PlannedPrimitive;
use super::nodes::NodeTree;
use super::pointer::{ChannelTarget, DocumentItem, PointerResolver};
use alberti_asset::{AnimatedMaterial, AnimatedProperty, MaterialProperty, ModelData};
use alberti_core::math::Vec3;
use alberti_core::{Error, Result};

/// The targets of a document's channels.
pub struct ChannelTargets<'a> {
    context: &'a Context<'a>,
    /// The text of the document.
    json: &'a str,
    /// Created for the first pointer.
    resolver: Option<PointerResolver<'a>>,
    /// The values of `AnimationChannel::target` for each item. A material has an entry once it is animated.
    model_indices: BTreeMap<DocumentItem, Vec<usize>>,
    /// The indices of the primitives that use each material of the document.
    material_primitives: BTreeMap<usize, Vec<usize>>,
    pub animated_materials: Vec<AnimatedMaterial>,
}

impl<'a> ChannelTargets<'a> {
    /// Indexes the lights and cameras of `data`, the nodes of `tree`, and the materials of `planned`.
    pub fn new(
        context: &'a Context<'a>,
        json: &'a str,
        tree: &NodeTree,
        planned: &[PlannedPrimitive],
        data: &ModelData,
    ) -> Self {
        let mut model_indices = BTreeMap::<_, Vec<usize>>::new();
        for (node, &index) in tree.node_indices.iter().enumerate() {
            model_indices.entry(DocumentItem::Node(node)).or_default().extend(index);
        }
        for mesh_instance in &tree.mesh_instances {
            // A node's own weights override those of its mesh.
            let desc = mesh_instance.desc.as_ref();
            let mesh_item =
                desc.is_none_or(|node| node.weights.is_empty()).then_some(DocumentItem::Mesh(mesh_instance.mesh));
            for item in mesh_item.into_iter().chain(desc.map(|node| DocumentItem::NodeMesh(node.index))) {
                model_indices.entry(item).or_default().extend(mesh_instance.node_range.clone());
            }
        }
        let descs: BTreeMap<_, _> = tree.scene_nodes.iter().map(|(entry, node)| (*node, entry.item)).collect();
        let lights = (data.lights.iter().enumerate()).filter_map(|(index, light)| {
            Some((DocumentItem::Light(descs[&light.node].extensions.punctual.as_ref()?.light.0), index))
        });
        let cameras = (data.cameras.iter().enumerate())
            .filter_map(|(index, camera)| Some((DocumentItem::Camera(descs[&camera.node].camera?.0), index)));
        lights.chain(cameras).for_each(|(item, index)| model_indices.entry(item).or_default().push(index));
        let mut material_primitives = BTreeMap::<_, Vec<usize>>::new();
        for (index, primitive) in planned.iter().enumerate() {
            if let Some(material) = primitive.material {
                material_primitives.entry(material).or_default().push(index);
            }
        }
        Self { context, json, resolver: None, model_indices, material_primitives, animated_materials: Vec::new() }
    }

    /// The values of `AnimationChannel::target` for `item`. There are none if the model omits it.
    pub fn get_model_indices(&self, item: DocumentItem) -> &[usize] {
        self.model_indices.get(&item).map_or_default(Vec::as_slice)
    }

    /// Returns the target of the channel at `location`, or `None` if the channel is skipped.
    pub fn resolve(
        &mut self,
        desc: &document::Target,
        location: std::fmt::Arguments,
        data: &ModelData,
        warnings: &mut Vec<Error>,
    ) -> Result<Option<ChannelTarget>> {
        if let (TargetPath::Pointer, Some(extension)) = (desc.path, &desc.extensions.pointer) {
            let target = self.resolve_pointer(&extension.pointer, data).map_err(|error| error.at(location))?;
            if target.is_none() {
                let message = format!("the channel is skipped because {:?} is not drawn", extension.pointer);
                warnings.push(Error::unsupported(message).at(location));
            }
            return Ok(target);
        }
        let Some(node) = desc.node else { return Ok(None) };
        let node = self.context.get::<document::Node>(node, location)?.index;
        let (item, property) = match desc.path {
            TargetPath::Translation => (DocumentItem::Node(node), AnimatedProperty::Translation),
            TargetPath::Rotation => (DocumentItem::Node(node), AnimatedProperty::Rotation),
            TargetPath::Scale => (DocumentItem::Node(node), AnimatedProperty::Scale),
            TargetPath::Weights => (DocumentItem::NodeMesh(node), AnimatedProperty::MorphWeights),
            TargetPath::Pointer | TargetPath::Other => return Ok(None),
        };
        Ok(Some(ChannelTarget { item, property }))
    }

    /// Resolves `pointer`, and adds the material that it targets to `animated_materials`.
    fn resolve_pointer(&mut self, pointer: &str, data: &ModelData) -> Result<Option<ChannelTarget>> {
        let resolver = match &mut self.resolver {
            Some(resolver) => resolver,
            unset => unset.insert(PointerResolver::new(self.context, self.json)?),
        };
        let target = resolver.resolve(pointer)?;
        let Some(ChannelTarget {
            item: item @ DocumentItem::Material(index),
            property: AnimatedProperty::Material(property),
        }) = target
        else {
            return Ok(target);
        };
        let desc = &self.context.document.materials[index];
        let model_index = self.model_indices.entry(item).or_insert_with(|| {
            let strength = desc.extensions.emissive_strength.as_ref().and_then(|extension| extension.emissive_strength);
            self.animated_materials.push(AnimatedMaterial {
                primitives: self.material_primitives.remove(&index).unwrap_or_default(),
                emissive_color: Vec3::from(desc.emissive_factor).max(Vec3::ZERO),
                emissive_strength: strength.unwrap_or(1.0).max(0.0),
                uv_transforms: Vec::new(),
            });
            vec![self.animated_materials.len() - 1]
        })[0];
        let material = &mut self.animated_materials[model_index];
        match property {
            MaterialProperty::UvOffset(map) | MaterialProperty::UvRotation(map) | MaterialProperty::UvScale(map)
                if material.uv_transforms.iter().all(|&(listed, _)| listed != map) =>
            {
                material.uv_transforms.push((map, resolver.read_uv_transform(pointer)?));
            }
            // If the emissive texture is missing, the factor alone would make the whole surface emit light.
            MaterialProperty::EmissiveColor | MaterialProperty::EmissiveStrength
                if desc.emissive_texture.is_some()
                    && (material.primitives.first())
                        .is_some_and(|&primitive| data.primitives[primitive].material.emissive_map.is_none()) =>
            {
                return Ok(None);
            }
            _ => {}
        }
        Ok(target)
    }
}
