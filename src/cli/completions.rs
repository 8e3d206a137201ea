//! `alberti completions`: prints a shell completion script.

use clap::{Args, Command};
use clap_complete::Shell;

use super::report;
use super::status::Result;

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell to generate the script for
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &CompletionsArgs, mut command: Command) -> Result {
    // The generator panics on a write error, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "alberti", &mut script);
    // With the second colon, zsh would complete a flag after `render INPUT` as an additional input.
    report::print_result(String::from_utf8(script)?.replace("'*::more", "'*:more"))
}
