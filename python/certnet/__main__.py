"""The `certnet` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line, and return the exit status."""
    # The command handles Ctrl-C itself, and Python's handler would add a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
