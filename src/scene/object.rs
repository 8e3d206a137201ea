//! A scene object: a model with a transform.

use std::collections::HashMap;
use std::sync::Arc;

use super::Scene;
use crate::archive::Archive;
use crate::math::DAffine3;
use crate::model::Model;

/// A model with a transform. A shape is a model with one primitive.
#[derive(Clone, Debug, Archive)]
pub struct Object {
    /// The name in the scene file, or empty.
    pub name: String,
    /// The geometry and materials. Objects with identical ones share a model.
    pub model: Arc<Model>,
    /// The transform from model space to the coordinates of the file that the scene was loaded from.
    pub file_from_model: DAffine3,
}

impl Scene {
    /// The objects that have a shape or a model, in file order. A bare model is one object.
    pub fn objects(&self) -> &[Object] {
        self.objects.get_or_init(|| {
            let (graph, mut models) = (&self.entities.graph, HashMap::new());
            let mut resolver = super::graph::MaterialResolver::default();
            let objects = self.entities.render_list.objects(graph).filter_map(|id| {
                let (node, geometry) = (&graph[id.index], graph[id.index].geometry.as_ref()?);
                let source = &geometry.asset.model;
                let materials =
                    source.primitives().iter().map(|primitive| resolver.resolve(geometry, &primitive.material));
                let materials = Vec::from_iter(materials);
                let key = (Arc::as_ptr(source), Vec::from_iter(materials.iter().map(Arc::as_ptr)));
                let model = models.entry(key).or_insert_with(|| {
                    let mut model = Model::clone(source);
                    model.materials_mut().zip(materials).for_each(|(material, resolved)| *material = resolved);
                    Arc::new(model)
                });
                let name = node.name.as_deref().unwrap_or_default().into();
                Some(Object { name, model: model.clone(), file_from_model: self.compute_file_from_model(node) })
            });
            objects.collect()
        })
    }

    /// The transform from the model of `node` to the coordinates of the loaded file.
    pub(super) fn compute_file_from_model(&self, node: &super::graph::Node) -> DAffine3 {
        let geometry = node.geometry.as_ref().filter(|_| !self.is_bare_model());
        geometry.map_or_default(|geometry| geometry.world_from_model(&node.world_from_object))
    }
}
