//! The archived form of a reference to an environment.

use std::sync::{Arc, LazyLock};

use alberti_core::Result;
use alberti_core::archive::{Archive, FieldCodec, Layout, Reader, Writer};

use super::{Environment, SKY, STUDIO};

/// Archives a built-in environment by name, and any other with its textures.
pub struct EnvironmentCodec;

#[derive(Archive)]
enum ArchivedEnvironment {
    Studio,
    Sky,
    Custom(Arc<Environment>),
}

impl FieldCodec<Arc<Environment>> for EnvironmentCodec {
    fn write_archive(environment: &Arc<Environment>, writer: &mut Writer) {
        let is_same = |builtin| LazyLock::get(builtin).is_some_and(|builtin| Arc::ptr_eq(builtin, environment));
        let archived = if is_same(&STUDIO) {
            ArchivedEnvironment::Studio
        } else if is_same(&SKY) {
            ArchivedEnvironment::Sky
        } else {
            ArchivedEnvironment::Custom(environment.clone())
        };
        archived.write_archive(writer);
    }

    fn read_archive(reader: &mut Reader) -> Result<Arc<Environment>> {
        Ok(match ArchivedEnvironment::read_archive(reader)? {
            ArchivedEnvironment::Studio => Environment::studio(),
            ArchivedEnvironment::Sky => Environment::sky(),
            ArchivedEnvironment::Custom(environment) => environment,
        })
    }

    fn describe_layout(layout: &mut Layout) {
        ArchivedEnvironment::describe_layout(layout);
    }
}
