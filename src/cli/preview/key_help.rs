//! The lists of key bindings, for the window, the terminal and `--help`.

use crate::window::Controls;

const CAMERA_BINDINGS: &str = "\
left drag        orbit; while flying, look around
right drag       pan (also middle, or Shift and left)
wheel            zoom
W A S D, Q E     fly, go down and up; Shift is faster
arrows           look around
click            pick an object";

const PICK_BINDING: &str = "Ctrl and click   pick an object";
const MODE_SWITCH_BINDING: &str = "Tab              switch between playing and a free camera";

const COMMON_BINDINGS: &str = "\
Enter, N         pause or resume; single-step
R                restart, with the scene's camera
V                look through the scene's next camera
Z                freeze the frustum, and fly out of it
1 2 3            show wireframe, colliders and joints, velocities
4 5              show the route graph, agents' routes
I                show frame time and counts
H, F1            show these keys
P                save a screenshot in the current directory
Esc              quit";

/// Lists the bindings of the scene's controller if `is_controller_active`, or else those of the free camera.
pub fn format_active_bindings(is_controller_active: bool, has_controller: bool) -> String {
    let sections = [
        (is_controller_active, Controls::HELP),
        (is_controller_active, PICK_BINDING),
        (!is_controller_active, CAMERA_BINDINGS),
        (has_controller, MODE_SWITCH_BINDING),
        (true, COMMON_BINDINGS),
    ];
    sections.into_iter().filter_map(|(is_active, text)| is_active.then_some(text)).collect::<Vec<_>>().join("\n")
}

/// Lists the bindings of both modes, for `--help`.
pub fn format_all_bindings() -> String {
    let indent = |lines: &str| lines.replace('\n', "\n  ");
    let camera_bindings = indent(&format_active_bindings(false, false));
    let controller_bindings = indent(&[Controls::HELP, PICK_BINDING, MODE_SWITCH_BINDING].join("\n"));
    format!("Controls:\n  {camera_bindings}\n\nIn a scene with a controller:\n  {controller_bindings}")
}
