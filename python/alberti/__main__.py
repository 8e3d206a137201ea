"""The `alberti` command."""

import sys

from alberti._native import run_command


def main() -> int:
    """Runs the command with the arguments of the process, and returns its exit status."""
    return run_command(["alberti", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
