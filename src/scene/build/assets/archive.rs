//! The archived form of the cache of models in memory, whose keys are addresses.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use super::ModelAsset;
use crate::Result;
use crate::archive::{Archive, FieldCodec, Layout, Reader, Writer};

type MemoryModels = HashMap<usize, Weak<ModelAsset>>;

/// Archives the assets that are alive, and indexes them by the addresses of the restored models.
pub(super) struct MemoryModelsCodec;

impl FieldCodec<MemoryModels> for MemoryModelsCodec {
    fn write_archive(models: &MemoryModels, writer: &mut Writer) {
        Vec::from_iter(models.values().filter_map(Weak::upgrade)).write_archive(writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<MemoryModels> {
        let assets = Vec::<Arc<ModelAsset>>::read_archive(reader)?;
        Ok(assets.iter().map(|asset| (Arc::as_ptr(&asset.model).addr(), Arc::downgrade(asset))).collect())
    }

    fn describe_layout(layout: &mut Layout) {
        Vec::<Arc<ModelAsset>>::describe_layout(layout);
    }
}
