#!/usr/bin/env python3
"""Usage: make_trace_dat.py FILE EVENTS CPUS

Writes a trace.dat of version 6, in which two tasks on each CPU wake each other and switch.
Recording one would change the machine's tracing state.
"""
import struct
import sys
from collections.abc import Iterator

PAGE = 4096
SWITCH, WAKING = 300, 301
CLOCK_OPTION, CLOCK = 4, "[mono]\0"
COMMON = [("unsigned short common_type", 2), ("unsigned char common_flags", 1),
          ("unsigned char common_preempt_count", 1), ("int common_pid", 4)]


def fields(declared: list[tuple[str, int]]) -> str:
    text, offset = "", 0
    for declaration, size in declared:
        signed = int(not declaration.startswith("unsigned"))
        text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
        offset += size
    return text


def sized(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def event_format(name: str, number: int, own: list[tuple[str, int]]) -> bytes:
    names = [declaration.split()[-1].removesuffix("[16]") for declaration, _ in own]
    shown = " ".join(n + {16: "=%s", 8: "=%ld", 4: "=%d"}[size] for n, (_, size) in zip(names, own))
    values = ", ".join("REC->" + n for n in names)
    shown = shown.replace("prev_state=%ld", "prev_state=%s")
    values = values.replace("REC->prev_state", '__print_flags(REC->prev_state, "|", { 1, "S" })')
    return sized(f"name: {name}\nID: {number}\nformat:\n{fields(COMMON)}\n"
                 f'{fields(COMMON + own)[len(fields(COMMON)):]}\nprint fmt: "{shown}", {values}\n')


def description(cpus: int) -> bytes:
    page = fields([(" u64 timestamp", 8), (" local_t commit", 8), (" char data", PAGE - 16)])
    switch = [("char prev_comm[16]", 16), ("pid_t prev_pid", 4), ("int prev_prio", 4),
              ("long prev_state", 8), ("char next_comm[16]", 16), ("pid_t next_pid", 4),
              ("int next_prio", 4)]
    waking = [("char comm[16]", 16), ("pid_t pid", 4), ("int prio", 4), ("int target_cpu", 4)]
    return b"".join([
        b"\x17\x08\x44tracing6\0", struct.pack("<BBI", 0, 8, PAGE),
        b"header_page\0", sized(page), b"header_event\0", sized("# compressed entry header\n"),
        struct.pack("<II", 0, 1), b"sched\0", struct.pack("<I", 2),
        event_format("sched_switch", SWITCH, switch), event_format("sched_waking", WAKING, waking),
        struct.pack("<II", 0, 0),
        sized("".join(f"{1000 + task} worker\n" for task in range(2 * cpus))),
        struct.pack("<I", cpus),
        b"options  \0", struct.pack("<HI", CLOCK_OPTION, len(CLOCK)), CLOCK.encode(), b"\0\0",
        b"flyrecord\0"])


def pages(cpu: int, events: int) -> Iterator[bytes]:
    step_ns = 2000
    cycle = []
    for this, other in [(1000 + 2 * cpu, 1001 + 2 * cpu), (1001 + 2 * cpu, 1000 + 2 * cpu)]:
        for payload in [
                struct.pack("<Ii16siii", WAKING, this, b"worker", other, 120, cpu),
                struct.pack("<Ii16siiq16sii", SWITCH, this, b"worker", this, 120, 1,
                            b"worker", other, 120)]:
            cycle.append(struct.pack("<I", step_ns << 5 | len(payload) // 4) + payload)
    per_page = (PAGE - 16) // len(b"".join(cycle)) * len(cycle)
    for first in range(0, events, per_page):
        data = b"".join(cycle[i % len(cycle)] for i in range(min(per_page, events - first)))
        header = struct.pack("<QQ", 10**9 + first * step_ns + cpu, len(data))
        yield (header + data).ljust(PAGE, b"\0")


def main(path: str, events: int, cpus: int) -> None:
    head = description(cpus)
    with open(path, "wb") as file:
        file.seek((len(head) + 16 * cpus + len(sized(CLOCK)) + PAGE - 1) // PAGE * PAGE)
        for cpu in range(cpus):
            start = file.tell()
            file.writelines(pages(cpu, events // cpus + (cpu < events % cpus)))
            head += struct.pack("<QQ", start, file.tell() - start)
        file.seek(0)
        file.write(head + sized(CLOCK))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
