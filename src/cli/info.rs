//! `alberti info`: lists the contents and bounds of a scene or a model.

use crate::scene::ClipChoice;
use clap::Args;

use super::info_report::InfoReport;
use super::input::InputArgs;
use super::report::ReportArgs;
use super::status::Result;

#[derive(Args)]
#[command(mut_arg("replay", |arg| arg.hide(true)))]
pub struct InfoArgs {
    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: &InfoArgs) -> Result {
    let scene = args.input.load(Some(ClipChoice::None))?;
    args.report.print(&InfoReport::new(&scene))
}
