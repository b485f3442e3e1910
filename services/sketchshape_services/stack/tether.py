"""Run as `python tether.py PARENT_PID COMMAND…`: becomes the command, which Linux kills when that parent dies.

`preexec_fn` cannot do this. It runs gRPC's fork handlers in the child, where they sometimes abort.
"""

import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    parent, *command = sys.argv[1:]
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == int(parent):
        os.execvp(command[0], command)
