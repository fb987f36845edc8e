"""Runs the peaktag command, which lies beside the library."""

import os
import signal
import sys

from ._abi import COMMAND


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # as a shell would leave it, and Python does not
    os.execv(COMMAND, ["peaktag", *sys.argv[1:]])


if __name__ == "__main__":
    main()
