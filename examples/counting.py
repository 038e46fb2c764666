"""Counts a stretch of a Python program through ctypes, and marks it as a region too.

    python3 counting.py
    forge-stat --regions -e task-clock,page-faults -- python3 counting.py
"""

import ctypes
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import POINTER, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

COUNTED = 0


class Options(ctypes.Structure):
    _fields_ = [("metrics", c_char_p), ("topdown_level", c_int), ("target", c_int), ("id", c_int),
                ("cpus", c_char_p), ("no_user_space_reads", c_int)]


class Metric(ctypes.Structure):
    """The first members of forge_stat_metric."""

    _fields_ = [("name", c_char_p), ("unit", c_char_p), ("value", c_double)]


library = ctypes.CDLL("libforge_stat_c.so.1", use_errno=True)


def declare(name: str, returns: Any, *takes: Any) -> None:
    function = getattr(library, f"forge_stat_{name}")
    function.restype, function.argtypes = returns, takes


declare("open", c_void_p, c_char_p, POINTER(Options))
declare("close", None, c_void_p)
declare("error", c_char_p)
declare("start", None, c_void_p)
declare("stop", None, c_void_p)
declare("read", c_void_p, c_void_p)
declare("event_count", c_size_t, c_void_p)
declare("name", c_char_p, c_void_p, c_size_t)
declare("value", c_int, c_void_p, c_size_t, POINTER(c_uint64))
declare("running_share", c_double, c_void_p, c_size_t)
declare("reason", c_char_p, c_void_p, c_size_t)
declare("get_metric", POINTER(Metric), c_void_p, c_size_t)
declare("region_begin", None, c_char_p)
declare("region_end", None, c_char_p)


@dataclass
class Count:
    name: str
    value: int | None  # None, and never 0, if it was not counted.
    running_share: float
    reason: str


class Counters:
    """Counts the calling thread for as long as a `with` block lasts."""

    def __init__(self, events: str, metrics: str = "") -> None:
        self.handle = library.forge_stat_open(events.encode(), Options(metrics.encode()))
        if not self.handle:
            raise OSError(ctypes.get_errno(), library.forge_stat_error().decode())

    def __enter__(self) -> None:
        library.forge_stat_start(self.handle)

    def __exit__(self, *_: object) -> None:
        library.forge_stat_stop(self.handle)

    def close(self) -> None:
        library.forge_stat_close(self.handle)
        self.handle = None

    def read(self) -> list[Count]:
        results = library.forge_stat_read(self.handle)
        counts = []
        for event in range(library.forge_stat_event_count(results)):
            value = c_uint64()
            counted = library.forge_stat_value(results, event, value) == COUNTED
            counts.append(Count(library.forge_stat_name(results, event).decode(),
                                value.value if counted else None,
                                library.forge_stat_running_share(results, event),
                                library.forge_stat_reason(results, event).decode()))
        return counts

    def metrics(self) -> dict[str, float]:
        """Those of the last read. One that has no value is NaN."""
        values = {}
        index = 0
        while metric := library.forge_stat_get_metric(self.handle, index):
            values[metric.contents.name.decode()] = metric.contents.value
            index += 1
        return values


@contextmanager
def region(name: str) -> Iterator[None]:
    """It does nothing unless the program runs under `forge-stat --regions`."""
    encoded = name.encode()
    library.forge_stat_region_begin(encoded)
    try:
        yield
    finally:
        library.forge_stat_region_end(encoded)


def touch_pages(pages: int) -> None:
    with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
        for page in range(pages):
            memory[page * mmap.PAGESIZE] = 1


def main() -> None:
    counters = Counters("{page-faults,minor-faults,cycles}",
                        metrics="minor_share=100*minor-faults/page-faults")
    with counters, region("touch"):
        touch_pages(1000)
    for count in counters.read():
        print(f"{count.name}: {count.reason if count.value is None else count.value}")
    for name, value in counters.metrics().items():
        print(f"{name}: {value:.1f}")
    counters.close()


if __name__ == "__main__":
    main()
