//! The examples at the end of each `--help`.

use clap::Command;

/// Appends examples to the help of `command` and, recursively, of its subcommands.
pub fn append_examples(command: Command) -> Command {
    let existing_help = command.get_after_help().map_or_default(|help| format!("{help}\n\n"));
    let available = get_examples(command.get_name())
        .iter()
        .filter(|(_, arguments)| cfg!(feature = "window") || !arguments.starts_with("preview"));
    let examples: Vec<_> =
        available.map(|(description, arguments)| format!("  # {description}\n  alberti {arguments}")).collect();
    command.after_help(format!("{existing_help}Examples:\n{}", examples.join("\n"))).mut_subcommands(append_examples)
}

/// Returns the description and arguments of each example.
fn get_examples(command: &str) -> &'static [(&'static str, &'static str)] {
    match command {
        "alberti" => &[
            ("Render a built-in scene; `alberti scenes` lists them", "render showcase -o showcase.png"),
            ("Render a model with automatic framing and lighting", "render model.glb -o model.png"),
            ("Write scene.toml, a scene of your own", "new"),
            ("View it in a window, which reloads when you save", "preview scene.toml"),
        ],
        "new" => &[
            ("Write the starter scene to scene.toml", "new"),
            ("Copy a built-in scene to edit", "new game.toml --from arena"),
        ],
        "scenes" => &[("List them", "scenes"), ("Open one by its name", "render tower -o tower.png --time 1.4")],
        "render" => &[
            ("An image at one time", "render showcase -o showcase.png --size 1920x1080 --time 2.5"),
            ("A video of a scene's physics", "render tower -o tower.gif --size 640x360"),
            (
                "An image sequence of one orbit around a model",
                "render model.glb -o 'turn/{frame}.png' --turntable --frames 36",
            ),
            (
                "A batch of transparent thumbnails",
                "render a.obj b.stl -o '{name}.webp' --size 256x256 --background none",
            ),
            ("Depth and object ids too", "render shapes -o shapes.png --depth depth.exr --ids ids.png"),
            ("Exit with status 3 if the image has changed", "render shapes -o new.png --reference shapes.png"),
        ],
        "preview" => &[
            ("View a model", "preview model.glb"),
            ("Play a built-in scene, and record the input", "preview arena --record run.txt"),
            ("Replay that recording", "preview arena --replay run.txt"),
        ],
        "bench" => &[
            ("Time a scene's camera path", "bench showcase --size 1920x1080"),
            ("Time an orbit of a model on one thread", "bench model.glb --threads 1 --frames 60 --json"),
        ],
        "info" => &[("Triangles, bounds, materials and clips", "info model.glb"), ("As JSON", "info village --json")],
        "simulate" => &[
            ("Report the final state", "simulate tower"),
            (
                "Every step as CSV, and the trajectories as an image",
                "simulate throw --time 2 --trace throw.csv --plot throw.png",
            ),
        ],
        "path" => &[
            ("Draw a route through a scene", "path village --from -12,0,6 --to 12,0,6 -o route.png"),
            ("Cross tiles, where swamp costs four times as much", "path maze.map --from 3,4 --to 40,22 --cost S=4"),
            ("Run a batch of queries on a graph", "path roads.gr --queries queries.txt --json"),
        ],
        "schema" => &[("Write it next to your scenes", "schema -o scene.schema.json")],
        "completions" => &[
            ("Bash, with bash-completion", "completions bash > ~/.local/share/bash-completion/completions/alberti"),
            ("Zsh, where ~/.zfunc is in $fpath", "completions zsh > ~/.zfunc/_alberti"),
            ("Fish", "completions fish > ~/.config/fish/completions/alberti.fish"),
            ("PowerShell, as a line of your profile", "completions powershell | Out-String | Invoke-Expression"),
        ],
        _ => &[],
    }
}
