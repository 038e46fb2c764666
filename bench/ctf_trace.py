#!/usr/bin/env python3
"""Usage: ctf_trace.py FOLDER EVENTS

Writes a made-up kernel trace in the layout of LTTng 2.13, with contexts. On each of four CPUs, two
tasks wake each other in turn.
"""

import struct
import sys
import uuid
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

CPUS = 4
EVENTS_PER_PACKET = 12_000  # About the 1 MiB of LTTng's default.
PAGE = 4096
UUID = uuid.UUID("5d1f3c52-7a40-4c8e-9b16-2e0a6f4d8c31")
PACKET_HEADER = struct.Struct("<I16sIQ6QI")
START_NS = 1_000_000_000
STEP_NS = 2000

METADATA = """/* CTF 1.8 */
typealias integer { size = 8; align = 8; signed = false; } := u8;
typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := letter;
typealias integer { size = 16; align = 8; signed = false; } := u16;
typealias integer { size = 32; align = 8; signed = false; } := u32;
typealias integer { size = 32; align = 8; signed = true; } := s32;
typealias integer { size = 64; align = 8; signed = false; } := u64;
typealias integer { size = 64; align = 8; signed = true; } := s64;
trace {
  major = 1; minor = 8; uuid = "%s"; byte_order = le;
  packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };
};
env {
  domain = "kernel"; kernel_release = "6.1.0"; tracer_name = "lttng-modules";
  tracer_major = 2; tracer_minor = 13; tracer_patchlevel = 9;
};
clock { name = "monotonic"; freq = 1000000000; };
typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; } := ns;
stream {
  id = 0;
  packet.context := struct {
    ns timestamp_begin; ns timestamp_end; u64 content_size; u64 packet_size;
    u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
  };
  event.header := struct { u16 id; ns timestamp; };
  event.context := struct { s32 _pid; s32 _tid; letter _procname[16]; };
};
event {
  name = "sched_waking"; id = 0; stream_id = 0;
  fields := struct { letter _comm[16]; s32 _tid; s32 _prio; s32 _target_cpu; };
};
event {
  name = "sched_switch"; id = 1; stream_id = 0;
  fields := struct {
    letter _prev_comm[16]; s32 _prev_tid; s32 _prev_prio; s64 _prev_state;
    letter _next_comm[16]; s32 _next_tid; s32 _next_prio;
  };
};
"""


def events_of(cpu: int) -> Iterator[tuple[int, bytes]]:
    running, other = (1000 + 2 * cpu, b"ping"), (1001 + 2 * cpu, b"pong")
    for step in count():
        time_ns = START_NS + step * STEP_NS + cpu
        tid, name = running
        start = struct.pack("<HQii16s", step % 2, time_ns, tid, tid, name)
        if step % 2 == 0:
            yield time_ns, start + struct.pack("<16siii", other[1], other[0], 20, cpu)
        else:
            fields = (name, tid, 20, 1, other[1], other[0], 20)
            yield time_ns, start + struct.pack("<16siiq16sii", *fields)
            running, other = other, running


def packets_of(cpu: int, events: int) -> Iterator[bytes]:
    remaining = islice(events_of(cpu), events)
    begin_ns = 0
    for number in count():
        batch = list(islice(remaining, EVENTS_PER_PACKET))
        if not batch:
            return
        body = b"".join(event for _, event in batch)
        content = PACKET_HEADER.size + len(body)
        padding = -content % PAGE
        end_ns = batch[-1][0] + CPUS
        context = (begin_ns, end_ns, content * 8, (content + padding) * 8, number, 0, cpu)
        yield PACKET_HEADER.pack(0xC1FC1FC1, UUID.bytes, 0, cpu, *context) + body + bytes(padding)
        begin_ns = end_ns


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]) / "kernel"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_text(METADATA % UUID)
    for cpu in range(CPUS):
        with (folder / f"channel0_{cpu}").open("wb") as stream:
            stream.writelines(packets_of(cpu, int(sys.argv[2]) // CPUS))


if __name__ == "__main__":
    main()
