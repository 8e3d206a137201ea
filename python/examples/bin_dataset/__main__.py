"""The entry point of `python path/to/bin_dataset`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python puts this directory on the import path, but importing the package requires its parent.
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from bin_dataset.cli import main

    sys.exit(main(sys.argv[1:]))
