#!/usr/bin/env -S python3 -B
"""Runs a command on a pretended CPU. It needs root, x86-64, two CPUs and Linux 5.19 or later.

Nothing outside the command sees the pretence. A private mount namespace supplies sysfs and
/proc/cpuinfo, and a seccomp filter hands perf_event_open and reads of its descriptors to this
process. Each read that finds an event's time advanced adds one tick: a second, and a fixed count.
"""

import argparse
import json
import os
import re
import select
import signal
import socket
import sys
from pathlib import Path
from typing import NoReturn

import linux
from models import MODELS, Model
from supervisor import Settings, Supervisor

DEVICES = Path("/sys/bus/event_source/devices")


def cover(target: str, text: str) -> None:
    """Shows `text` at `target`, in this mount namespace only."""
    if os.path.exists(target):
        source = DEVICES / "cover"
        source.write_text(text)
        linux.mount(source, target, flags=linux.BIND)
        source.unlink()


def show_machine(model: Model, watchdog: bool, smt: bool) -> None:
    kept = {name: (DEVICES / name).resolve() for name in ("software", "tracepoint", "breakpoint")}
    linux.make_mounts_private()
    linux.mount("none", DEVICES, b"tmpfs")
    for name, real in kept.items():
        (DEVICES / name).symlink_to(real)
    for pmu in model.pmus:
        files = {"type": str(pmu.type), "cpus": pmu.cpus, "cpumask": pmu.cpumask}
        files |= {f"format/{term}": bits for term, bits in pmu.format.items()}
        files |= {f"events/{alias}": terms for alias, terms in pmu.events.items()}
        for name, text in files.items():
            if text:
                path = DEVICES / pmu.name / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")
    info = Path("/proc/cpuinfo").read_text()
    facts = {"vendor_id": model.vendor, "cpu family": model.family, "model": model.model,
             "stepping": model.stepping, "model name": f"Pretended {model.table} @ 2.00GHz"}
    for key, value in facts.items():
        info = re.sub(rf"(?m)^({key}\t+: ).*", rf"\g<1>{value}", info)
    cover("/proc/cpuinfo", info)
    cover("/proc/sys/kernel/nmi_watchdog", f"{watchdog:d}\n")
    cover("/sys/devices/system/cpu/smt/active", f"{smt:d}\n")
    os.environ.setdefault("PERF_CPUID", model.cpuid)


def become_command(options: argparse.Namespace, command: list[str],
                   supervisor: socket.socket | None) -> NoReturn:
    try:
        show_machine(MODELS[options.model], options.watchdog, options.smt)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        if supervisor:
            socket.send_fds(supervisor, [b"x"], [linux.trap_event_calls()])
        os.execvp(command[0], command)
    except OSError as failure:
        print(f"pretend.py: {failure}", file=sys.stderr)
    os._exit(127)


def supervise(options: argparse.Namespace, command: list[str]) -> int:
    settings = Settings(options.watchdog, options.fingerprints,
                        json.load(options.counts) if options.counts else {}, options.log)
    ours, theirs = socket.socketpair()
    child = os.fork()
    if child == 0:
        become_command(options, command, theirs)
    theirs.close()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ended = os.pidfd_open(child)
    for listener in socket.recv_fds(ours, 1, 1)[1]:
        supervisor = Supervisor(listener, MODELS[options.model], settings)
        while ended not in select.select([listener, ended], [], [])[0]:
            try:
                supervisor.serve()
            except (FileNotFoundError, ProcessLookupError):
                pass  # The caller went away.
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


def main() -> int:
    parser = argparse.ArgumentParser(usage="%(prog)s MODEL [options] -- COMMAND...",
                                     description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--watchdog", action="store_true", help="the NMI watchdog holds a counter")
    parser.add_argument("--smt", action="store_true", help="sysfs says that SMT is on")
    parser.add_argument("--log", type=argparse.FileType("w"), help="write a line for each open")
    parser.add_argument("--counts", type=argparse.FileType("r"),
                        help='the counts in a tick, as {"PMU:0xCONFIG[:0xCONFIG1]": count}')
    parser.add_argument("--fingerprints", action="store_true",
                        help="each event counts a hash of its attr, and none is multiplexed")
    parser.add_argument("--names-only", action="store_true",
                        help="pretend only sysfs and the CPU's identity, which costs no time")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options, command = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1:]
    if not command:
        parser.error("a command is needed")
    if options.names_only:
        become_command(options, command, None)
    return supervise(options, command)


if __name__ == "__main__":
    sys.exit(main())
