"""Child processes that do not outlive the process that started them."""

import ctypes
import signal
import sys

PR_SET_PDEATHSIG = 1  # from linux/prctl.h


def die_with_parent() -> None:
    """Call it in the child. An orphan would write on in the checkpoints of its retry."""
    if sys.platform == "linux":  # no other system has this call
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a pool's worker would take up its next job
