"""Answers the system calls that the seccomp filter traps.

It opens a real software event in place of each hardware one, and rewrites what is read. So
enabling, inheritance, ids and read formats are the real kernel's.
"""

import ctypes
import errno
import fcntl
import io
import os
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import counters
import linux
from counters import TICK, Event
from models import Model

RECEIVE, SEND, ADD_FD = 0xC0502100, 0xC0182101, 0x40182103
PID_IS_CGROUP, CLOSE_ON_EXEC = 4, 8
TIME_ENABLED, TIME_RUNNING, WITH_ID, AS_GROUP, WITH_LOST = 1, 2, 4, 8, 16
CLOCKS, DUMMY = (0, 1), 9


@dataclass
class Settings:
    watchdog: bool
    fingerprints: bool
    counts: dict[str, int]
    log: TextIO | None


@dataclass
class Call:
    cookie: int
    thread: int
    process: int
    memory: int  # A descriptor.
    arguments: list[int]


def is_open(event: Event) -> bool:
    try:
        with linux.borrow(*event.holder) as file:
            return linux.event_id(file) == event.id
    except OSError:
        return False


def process_of(thread: int) -> int:
    return int(Path(f"/proc/{thread}/status").read_text().split("Tgid:")[1].split()[0])


class Supervisor:
    def __init__(self, listener: int, model: Model, settings: Settings) -> None:
        self.listener = listener
        self.settings = settings
        self.pmus = {pmu.type: pmu for pmu in model.pmus}
        self.events: dict[int, Event] = {}
        self.shares: dict[Event, float] = {}
        self.log_line = ""

    def serve(self) -> None:
        request = bytearray(80)
        fcntl.ioctl(self.listener, RECEIVE, request)
        cookie, thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", request)
        process = process_of(thread)
        result: int | None = 0
        error, why, self.log_line = 0, "", ""
        try:
            with io.FileIO(f"/proc/{thread}/mem", "r+") as memory:
                call = Call(cookie, thread, process, memory.fileno(), arguments)
                result = self.open(call) if number == linux.PERF_EVENT_OPEN else self.read(call)
        except OSError as failure:
            error = failure.errno or errno.EIO
            why = f"{errno.errorcode[error]} ({failure.strerror})"
        if self.log_line and self.settings.log:
            print(self.log_line, "->", why or result, file=self.settings.log, flush=True)
        carry_on = result is None  # The kernel then makes the call itself.
        fcntl.ioctl(self.listener, SEND, struct.pack("QqiI", cookie, result or 0, -error, carry_on))

    def open(self, call: Call) -> int:
        task, cpu, group_fd, how = (ctypes.c_int(word).value for word in call.arguments[1:5])
        size = struct.unpack("I", os.pread(call.memory, 4, call.arguments[0] + 4))[0]
        attr = bytearray(os.pread(call.memory, min(size or 64, 4096), call.arguments[0]))
        kind, _, config, period, _, read_format, flags, _, config1, config2 = struct.unpack_from(
            "II8Q", attr + bytes(8))
        self.log_line = (f"type={kind} config={config:#x} config1={config1:#x} cpu={cpu} "
                         f"group={group_fd} flags={flags:#x}")
        pmu, config = counters.translate(self.pmus, kind, config)
        leader = linux.borrow(call.process, group_fd) if group_fd >= 0 else None
        group = self.events.get(linux.event_id(leader)) if leader else None
        event = Event(pmu, config, config1, config2, flags, read_format, task or call.thread, cpu,
                      group)
        if pmu:
            if period:
                raise linux.refusal(errno.EOPNOTSUPP, "a pretended PMU does not sample")
            counters.check(pmu, event, [each for each in self.members(event) if is_open(each)])
            event.count = (counters.fingerprint(pmu, event) if self.settings.fingerprints
                           else counters.usual_count(pmu, event, self.settings.counts))
            struct.pack_into("IIQ", attr, 0, counters.SOFTWARE, len(attr), DUMMY)
            struct.pack_into("Q", attr, 56, 0)
        elif kind == counters.SOFTWARE and config in CLOCKS and not period:
            event.count = TICK
        target = linux.copy_descriptor(call.process, task) if how & PID_IS_CGROUP else event.task
        try:
            real = linux.syscall(linux.PERF_EVENT_OPEN, bytes(attr), target, cpu,
                                 leader.fileno() if leader else -1, how)
        finally:
            if how & PID_IS_CGROUP:
                os.close(target)
        with io.FileIO(real) as file:
            fd = self.hand_over(call, file, os.O_CLOEXEC if how & CLOSE_ON_EXEC else 0)
            event.id, event.holder = linux.event_id(file), (call.process, fd)
        self.events[event.id], self.shares = event, {}
        return fd

    def hand_over(self, call: Call, file: io.FileIO, flags: int) -> int:
        used = set(map(int, os.listdir(f"/proc/{call.process}/fd")))
        fd = next(number for number in range(linux.FIRST_EVENT_FD, 1 << 20) if number not in used)
        fcntl.ioctl(self.listener, ADD_FD,
                    struct.pack("QIIII", call.cookie, 1, file.fileno(), fd, flags))
        return fd

    def members(self, event: Event) -> list[Event]:
        leader = event.leader
        return [each for each in self.events.values() if each is leader or each.group is leader]

    def share(self, leader: Event) -> float:
        if self.settings.fingerprints:
            return 1
        if leader not in self.shares:
            self.events = {key: event for key, event in self.events.items() if is_open(event)}
            for pmu in (each for each in self.pmus.values() if each.counters):
                rivals = (event for event in self.events.values() if event.pmu is pmu and
                          (event.task, event.cpu) == (leader.task, leader.cpu))
                self.shares |= counters.shares(pmu, rivals, self.settings.watchdog)
        return self.shares.setdefault(leader, 1)

    def read(self, call: Call) -> int | None:
        try:
            file = linux.borrow(call.process, call.arguments[0])
            event = self.events[linux.event_id(file)]
        except (OSError, KeyError):
            return None
        with file:
            data = os.read(file.fileno(), call.arguments[2])
        words, form = list(struct.unpack(f"{len(data) // 8}Q", data)), event.read_format
        share = self.share(event.leader)
        if not words or (event.leader.flags & counters.PINNED and not share):
            return 0  # A pinned group without room reads as the end of a file.
        times = (form & (TIME_ENABLED | TIME_RUNNING)).bit_count()
        stride = 1 + (form & (WITH_ID | WITH_LOST)).bit_count()
        real_time = words[1] if times else event.seen + 1
        for index, member in enumerate(self.members(event) if form & AS_GROUP else [event]):
            if real_time != member.seen:
                member.seen = real_time
                member.enabled += TICK
                member.running += round(TICK * share)
                member.value += round(member.count * round(TICK * share) / TICK)
            if member.pmu or member.count:
                words[1 + times + index * stride if form & AS_GROUP else 0] = member.value
        both = ((TIME_ENABLED, event.enabled), (TIME_RUNNING, event.running))
        words[1:1 + times] = [time for bit, time in both if form & bit]
        return os.pwrite(call.memory, struct.pack(f"{len(words)}Q", *words), call.arguments[1])
