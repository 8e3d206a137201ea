//! Fixtures that the tests share.

pub mod cli_fixture;
pub mod gltf_builder;
pub mod render_fixture;
