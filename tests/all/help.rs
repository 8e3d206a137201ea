//! The examples in `--help`, and shell completions.

use alberti::math::SimdLevel;

use crate::support::cli_fixture::CliFixture;

/// Returns the subcommands that `--help` lists, except `help`.
fn list_commands(fixture: &CliFixture) -> Vec<String> {
    let help = fixture.run_command("--help");
    let rows = help.lines().skip_while(|&line| line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> = rows.map(|row| row.split_whitespace().next().unwrap().to_owned()).collect();
    assert!(names.len() >= 10, "{help}");
    names.into_iter().filter(|name| name != "help").collect()
}

#[test]
fn help_examples_of_every_command_parse() {
    let fixture = CliFixture::new();
    // An unsupported SIMD level makes the command fail immediately after argument parsing.
    let unsupported_level = ["neon", "avx2"].into_iter().find(|name| SimdLevel::from_name(name).is_none()).unwrap();
    for command in list_commands(&fixture).into_iter().chain([String::new()]) {
        let help = fixture.run_command(&format!("{command} --help"));
        let (_, examples) = help.split_once("\nExamples:\n").unwrap();
        assert!(examples.contains(&format!("  alberti {command}")), "{help}");
        for line in examples.lines().filter(|line| !line.starts_with("  # ")) {
            let arguments =
                line.strip_prefix("  alberti ").unwrap().split(['>', '|']).next().unwrap().replace('\'', "");
            fixture.assert_failure(&format!("{arguments} --simd {unsupported_level}"), 1, &["this CPU cannot run"]);
        }
    }
}

#[test]
fn completions_for_each_shell_include_commands_and_flags() {
    let fixture = CliFixture::new();
    let commands = list_commands(&fixture);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = fixture.run_command(&format!("completions {shell}"));
        for token in commands.iter().map(String::as_str).chain(["skip-existing", "any-angle"]) {
            assert!(script.contains(token), "{shell} completions do not contain {token}");
        }
    }
    assert!(fixture.run_command("completions zsh").contains("'*:more"), "flags must be completed after an input path");
}
