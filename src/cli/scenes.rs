//! `alberti scenes`: lists the built-in scenes.

use std::fmt;

use crate::scene::ShippedScene;
use serde::Serialize;

use super::report::ReportArgs;
use super::status::Result;

#[derive(Serialize)]
struct ScenesReport {
    scenes: Vec<SceneEntry>,
}

#[derive(Serialize)]
struct SceneEntry {
    name: &'static str,
    summary: String,
}

pub fn run(args: &ReportArgs) -> Result {
    let scenes = ShippedScene::all().iter().map(|scene| SceneEntry { name: scene.name, summary: scene.summary() });
    args.print(&ScenesReport { scenes: scenes.collect() })
}

impl fmt::Display for ScenesReport {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let width = self.scenes.iter().map(|scene| scene.name.len()).max().unwrap_or(0);
        self.scenes.iter().try_for_each(|SceneEntry { name, summary }| writeln!(formatter, "{name:width$}  {summary}"))
    }
}
