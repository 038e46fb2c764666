"""The system calls of x86-64 Linux that Python has no function for."""

import ctypes
import fcntl
import io
import os
import struct
from pathlib import Path

READ, PERF_EVENT_OPEN, SECCOMP, PIDFD_GETFD = 0, 298, 317, 438
FIRST_EVENT_FD = 300  # Events get descriptors from here up, so that other reads are not trapped.
BIND, RECURSIVELY_PRIVATE = 1 << 12, 1 << 14 | 1 << 18

libc = ctypes.CDLL(None, use_errno=True)


def refusal(code: int, why: str = "") -> OSError:
    return OSError(code, why or os.strerror(code))


def checked(result: int) -> int:
    if result < 0:
        raise refusal(ctypes.get_errno())
    return result


def syscall(*arguments: int | bytes) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return checked(libc.syscall(*words))


def mount(source: str | Path, target: str | Path, kind: bytes = b"", flags: int = 0) -> None:
    checked(libc.mount(os.fsencode(source), os.fsencode(target), kind, ctypes.c_ulong(flags), None))


def make_mounts_private() -> None:
    checked(libc.unshare(0x20000))
    mount("none", "/", flags=RECURSIVELY_PRIVATE)


def trap_event_calls() -> int:
    """Returns a descriptor to which perf_event_open, and reads of its descriptors, now go."""
    load, equal, at_least, give = 0x20, 0x15, 0x35, 0x06
    x86_64, notify, allow = 0xC000003E, 0x7FC00000, 0x7FFF0000
    program = [(load, 0, 0, 4), (equal, 0, 6, x86_64), (load, 0, 0, 0),
               (equal, 3, 0, PERF_EVENT_OPEN), (equal, 0, 3, READ), (load, 0, 0, 16),
               (at_least, 0, 1, FIRST_EVENT_FD), (give, 0, 0, notify), (give, 0, 0, allow)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    new_listener, wait_killable = 8, 32
    return syscall(SECCOMP, 1, new_listener | wait_killable,
                   struct.pack("HP", len(program), ctypes.addressof(code)))


def copy_descriptor(process: int, fd: int) -> int:
    """Of another process. The caller closes it."""
    with io.FileIO(os.pidfd_open(process)) as handle:
        return syscall(PIDFD_GETFD, handle.fileno(), fd, 0)


def borrow(process: int, fd: int) -> io.FileIO:
    """The same as a file, which cannot be a folder."""
    return io.FileIO(copy_descriptor(process, fd))


def event_id(fd: int | io.FileIO) -> int:
    return int(struct.unpack("Q", fcntl.ioctl(fd, 0x80082407, bytes(8)))[0])
