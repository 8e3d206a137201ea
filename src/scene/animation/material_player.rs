//! Applies the material tracks of an object's clips to its instances.

use std::collections::BTreeMap;
use std::sync::Arc;

use alberti_asset::{Track, TrackValue};

use super::playback::MaterialLock;
use crate::archive::Archive;
use crate::model::{AnimatedMaterial, AnimatedProperty, Material, MaterialProperty, Model};
use crate::render::Instance;

/// Animates one material that several instances of an object may share.
///
/// A renderer holds the material of its last frame to detect changes, so two copies alternate. Neither is reallocated
/// while every update is rendered.
#[derive(Clone, Debug, Archive)]
pub(super) struct MaterialPlayer {
    parameters: AnimatedMaterial,
    /// The index and the property of each track.
    tracks: Vec<(usize, MaterialProperty)>,
    /// The indices among the object's instances. There is at least one.
    pub instance_indices: Vec<usize>,
    /// The material that the instances had before they were animated.
    rest_material: Option<Arc<Material>>,
    /// The material of the last update, and that of the update before it.
    buffers: [Option<Arc<Material>>; 2],
}

impl MaterialPlayer {
    /// Creates a player for each distinct material of `model` that `tracks`, each with its index, animate outside
    /// `lock`.
    pub fn create_all<'a>(
        model: &Model,
        tracks: impl Iterator<Item = (usize, &'a Track)>,
        lock: MaterialLock,
    ) -> Vec<Self> {
        let mut material_tracks = BTreeMap::<usize, Vec<_>>::new();
        for (track_index, track) in tracks {
            if let AnimatedProperty::Material(property) = track.property
                && !lock.contains(property)
            {
                material_tracks.entry(track.target).or_default().push((track_index, property));
            }
        }
        if material_tracks.is_empty() {
            return Vec::new();
        }
        let mut primitive_instances = vec![Vec::new(); model.primitives().len()];
        for (instance_index, primitive) in model.nodes().iter().flat_map(|node| node.primitives.clone()).enumerate() {
            primitive_instances[primitive].push(instance_index);
        }
        let mut players = Vec::<Self>::new();
        for (target, tracks) in material_tracks {
            let source = &model.animated_materials()[target];
            // The primitives may have different copies of the material, such as a single-sided one.
            let mut player_indices = BTreeMap::new();
            for &primitive in source.primitives.iter().filter(|&&primitive| !primitive_instances[primitive].is_empty())
            {
                let address = Arc::as_ptr(&model.primitives()[primitive].material);
                let player_index = *player_indices.entry(address).or_insert_with(|| {
                    let uv_transforms = source.uv_transforms.clone();
                    players.push(Self {
                        parameters: AnimatedMaterial { primitives: Vec::new(), uv_transforms, ..*source },
                        tracks: tracks.clone(),
                        instance_indices: Vec::new(),
                        rest_material: None,
                        buffers: [None, None],
                    });
                    players.len() - 1
                });
                players[player_index].instance_indices.extend(&primitive_instances[primitive]);
            }
        }
        players
    }

    /// Applies `values`, which is indexed by track, to the materials of the object's `instances`.
    pub fn update_instances(&mut self, values: &[TrackValue], instances: &mut [Instance]) {
        let current = &instances[self.instance_indices[0]].material;
        // The caller may have replaced the material, which makes both buffers stale.
        if !self.is_last_output(current) {
            (self.rest_material, self.buffers) = (Some(current.clone()), [None, None]);
        }
        self.buffers.swap(0, 1);
        let buffer = self.buffers[0].get_or_insert_with(|| current.clone());
        let material = Arc::make_mut(buffer);
        for &(track_index, property) in &self.tracks {
            if let Some(value) = values[track_index] {
                self.parameters.set_property(material, property, value.as_vec4());
            }
        }
        self.instance_indices.iter().for_each(|&index| instances[index].material = buffer.clone());
    }

    /// Returns the object's `instances` to their rest material, except those whose material the caller has replaced.
    pub fn restore_instances(&self, instances: &mut [Instance]) {
        let Some(rest_material) = &self.rest_material else { return };
        for &index in &self.instance_indices {
            if self.is_last_output(&instances[index].material) {
                instances[index].material = rest_material.clone();
            }
        }
    }

    fn is_last_output(&self, material: &Arc<Material>) -> bool {
        self.buffers[0].as_ref().is_some_and(|last| Arc::ptr_eq(last, material))
    }
}
