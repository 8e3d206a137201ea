//! The `alberti` command.

fn main() -> std::process::ExitCode {
    alberti::cli::run_command(std::env::args_os()).into()
}
