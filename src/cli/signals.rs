//! Removes temporary output files when the process receives a termination signal.

use std::io::{self, IsTerminal};
use std::{fs, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub fn install_handlers() -> io::Result<()> {
    let hangup = (!is_hangup_ignored()).then_some(SIGHUP);
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup))?;
    let handler_thread = thread::Builder::new().spawn(move || {
        // With SIGXFSZ caught, a write that exceeds `ulimit -f` returns an error, as on a full disk.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            crate::formats::remove_temp_files();
            // Terminating by the signal, unlike calling `exit`, also stops an enclosing shell loop.
            emulate_default_handler(signal).ok();
        }
    });
    handler_thread.map(drop)
}

/// Whether SIGHUP was inherited as ignored, as under `nohup`. A handler would override that.
fn is_hangup_ignored() -> bool {
    let status = fs::read("/proc/self/status").unwrap_or_default();
    let ignored_mask = String::from_utf8_lossy(&status)
        .lines()
        .find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    // Without procfs, the redirection of standard error is the only evidence of `nohup`.
    ignored_mask.map_or_else(|| !io::stderr().is_terminal(), |mask| mask & (1 << (SIGHUP - 1)) != 0)
}
