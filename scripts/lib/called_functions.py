"""Usage: called_functions.py PROGRAM ARGUMENT...

Runs a position-independent program one instruction at a time, and prints the mangled names of its
own functions that ran, sorted.
"""

import bisect
import ctypes
import os
import subprocess
import sys
from pathlib import Path

PTRACE_TRACEME = 0
PTRACE_SINGLESTEP = 9
libc = ctypes.CDLL(None)


def executed_offsets(command: list[str]) -> set[int]:
    pid = os.fork()
    if pid == 0:
        libc.ptrace(PTRACE_TRACEME, 0, None, None)
        os.execv(command[0], command)
    os.waitpid(pid, 0)
    base = int(Path(f"/proc/{pid}/maps").read_text().split("-")[0], 16)
    state = os.open(f"/proc/{pid}/syscall", os.O_RDONLY)
    offsets = set()
    while True:
        # The last word is the program counter.
        offsets.add(int(os.pread(state, 256, 0).split()[-1], 16) - base)
        libc.ptrace(PTRACE_SINGLESTEP, pid, None, None)
        status = os.waitpid(pid, 0)[1]
        if not os.WIFSTOPPED(status):
            return offsets if status == 0 else sys.exit(f"{command[0]} failed.")


def called_functions(command: list[str]) -> list[str]:
    offsets = sorted(executed_offsets(command))
    listing = subprocess.check_output(["nm", "--print-size", command[0]], text=True)
    names = set()
    for words in map(str.split, listing.splitlines()):
        if len(words) == 4 and words[2] in "tTwW":
            start, size = int(words[0], 16), int(words[1], 16)
            if bisect.bisect_left(offsets, start) < bisect.bisect_left(offsets, start + size):
                names.add(words[3])
    return sorted(names)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("\n".join(called_functions(sys.argv[1:])))
