"""The rules of a pretended PMU: which events it accepts, what they count, and when they run."""

import errno
import hashlib
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

from linux import refusal
from models import SLOTS, TOPDOWN, Pmu

TICK = 10**9
HARDWARE, SOFTWARE, TRACEPOINT, CACHE, RAW, BREAKPOINT = range(6)

# Bits of perf_event_attr's flags.
PINNED, EXCLUDE_USER, EXCLUDE_KERNEL = 1 << 2, 1 << 4, 1 << 5
EXCLUDES = 0xF << 4 | 3 << 19
PRECISION = 3 << 15


@dataclass(eq=False)
class Event:
    pmu: Pmu | None  # None for the kernel's own events.
    config: int
    config1: int
    config2: int
    flags: int
    read_format: int
    task: int
    cpu: int
    group: "Event | None"  # None for a leader.
    count: int = 0  # In one tick.
    id: int = 0
    holder: tuple[int, int] = (0, 0)  # The process and the descriptor that it was given to.
    seen: int = 0  # The real time that it had been enabled for, when it was last read.
    value: int = 0
    enabled: int = 0
    running: int = 0

    @property
    def leader(self) -> "Event":
        return self.group or self


def translate(pmus: dict[int, Pmu], kind: int, config: int) -> tuple[Pmu | None, int]:
    """The PMU that an attr's type and config go to, and its own code for the event."""
    if kind not in (HARDWARE, CACHE):
        if kind not in pmus and kind not in (SOFTWARE, TRACEPOINT, BREAKPOINT):
            raise refusal(errno.ENOENT)
        return pmus.get(kind), config
    pmu, number = pmus.get(config >> 32 or RAW), config & 0xFFFFFFFF
    if not pmu or not pmu.core or (kind == HARDWARE and number not in pmu.generic):
        raise refusal(errno.ENOENT)
    return pmu, pmu.generic[number] if kind == HARDWARE else 1 << 63 | number << 8 | 0xFE


def usual_count(pmu: Pmu, event: Event, chosen: dict[str, int]) -> int:
    key = f"{pmu.name}:{event.config:#x}" + (f":{event.config1:#x}" if event.config1 else "")
    count = chosen.get(key, pmu.counts.get(event.config, 10**6 + zlib.crc32(key.encode()) % 10**8))
    tenths = (0 if event.flags & EXCLUDE_USER else 9) + (0 if event.flags & EXCLUDE_KERNEL else 1)
    return count * tenths // 10


def fingerprint(pmu: Pmu, event: Event) -> int:
    """A count that differs if anything differs that decides what is counted, or where."""
    facts = (pmu.name, event.cpu, event.config, event.config1, event.config2,
             event.flags & (EXCLUDES | PRECISION))
    return 2**40 + int.from_bytes(hashlib.sha256(repr(facts).encode()).digest()[:5], "little")


def fits(pmu: Pmu, configs: list[int]) -> bool:
    """Whether each event can have a counter of its own."""
    allowed = pmu.counters
    if allowed is None:
        return True
    choices = [allowed(config) for config in configs]
    holders: dict[int, int] = {}

    def place(index: int, tried: set[int]) -> bool:
        for counter in choices[index]:
            if counter not in tried:
                tried.add(counter)
                if counter not in holders or place(holders[counter], tried):
                    holders[counter] = index
                    return True
        return False

    return all(place(index, set()) for index in range(len(configs)))


def check(pmu: Pmu, event: Event, members: list[Event]) -> None:
    """Raises the error that opening the event would give, in a group that has these members."""
    if pmu.cpumask and (event.cpu < 0 or event.task != -1):
        raise refusal(errno.EINVAL, "cannot follow a task")
    if not pmu.core and event.flags & EXCLUDES:
        raise refusal(errno.EINVAL, "cannot exclude")
    if pmu.cpus and event.cpu >= 0 and str(event.cpu) != pmu.cpus:
        raise refusal(errno.ENOENT, "another type of core")
    if "slots" in pmu.events and event.config & 0xFFFF in (SLOTS, *TOPDOWN):
        if event.config1 or event.config >> 16:
            raise refusal(errno.EINVAL, "top-down takes no filter")
        if event.config != SLOTS and (event.leader.pmu is not pmu or event.leader.config != SLOTS):
            raise refusal(errno.EINVAL, "needs slots as its leader")
    counted = [(each.pmu, each.config) for each in [*members, event]
               if each.pmu and each.pmu.counters]
    if any(own is not counted[0][0] for own, _ in counted):
        raise refusal(errno.EINVAL, "two PMUs in a group")
    if counted and not fits(counted[0][0], [config for _, config in counted]):
        raise refusal(errno.EINVAL, "too few counters")


def shares(pmu: Pmu, events: Iterable[Event], watchdog: bool) -> dict[Event, float]:
    """The part of the time that each group of one task or CPU runs, by its leader.

    Pinned groups come first, and the rest take turns.
    """
    groups: dict[Event, list[int]] = {}
    for event in events:
        groups.setdefault(event.leader, []).append(event.config)
    result: dict[Event, float] = {}
    held = [pmu.generic[0]] if pmu.core and watchdog else []
    for leader in (each for each in groups if each.flags & PINNED):
        result[leader] = float(fits(pmu, held + groups[leader]))
        held += groups[leader] if result[leader] else []
    order = [each for each in groups if not each.flags & PINNED]
    turns = dict.fromkeys(order, 0)
    for start in range(len(order)):
        placed = list(held)
        for leader in order[start:] + order[:start]:
            placed += groups[leader]
            if not fits(pmu, placed):
                break
            turns[leader] += 1
    result |= {leader: count / len(order) for leader, count in turns.items()}
    return {leader: part * (pmu.task_share if leader.cpu < 0 else 1)
            for leader, part in result.items()}
