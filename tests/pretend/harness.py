"""Runs perf 6.12 and forge-stat on a pretended CPU, for the tests that compare them.

scripts/test pretend sets FORGE_STAT, FORGE_STAT_PERF and FORGE_STAT_TABLES. SWEEP=all takes
everything in place of a sample, and SEED chooses another sample.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models import MODELS

PERF = [os.environ["FORGE_STAT_PERF"]]
OURS = [os.environ["FORGE_STAT"]]
TABLES = Path(os.environ["FORGE_STAT_TABLES"])
WHOLE_SWEEP = os.environ.get("SWEEP") == "all"


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    opens: list[str]  # A line for each call of perf_event_open, with its result.

    def rows(self) -> list[dict[str, str]]:
        """What `stat -j` printed."""
        lines = (line for line in self.stderr.splitlines() if line.startswith("{"))
        return [json.loads(line, parse_float=str, parse_int=str) for line in lines]


def pretend(model: str, command: Sequence[str], options: Sequence[str] = (),
            environment: dict[str, str] | None = None) -> Run:
    """`options` are those of pretend.py, such as --smt."""
    # libpfm4 asks the real CPU what it is, so its names would depend on the machine.
    variables = os.environ | {"LC_ALL": "C", "LIBPFM_FORCE_PMU": "perf"} | (environment or {})
    with tempfile.NamedTemporaryFile("r") as log:
        done = subprocess.run(
            [sys.executable, "-B", str(Path(__file__).with_name("pretend.py")), model, *options,
             "--log", log.name, "--", *command],
            capture_output=True, text=True, env=variables, timeout=300, check=False)
        return Run(done.returncode, done.stdout, done.stderr, log.read().splitlines())


def stat(model: str, program: list[str], flags: Sequence[str], options: Sequence[str] = ()) -> Run:
    """`program` is PERF or OURS."""
    return pretend(model, [*program, "stat", "-j", *flags, "--", "true"], options)


def exported(model: str, flags: Sequence[str], options: Sequence[str] = (),
             environment: dict[str, str] | None = None) -> dict[str, Any]:
    """What forge-stat's --export-json writes."""
    run = pretend(model, [*OURS, *flags, "--export-json", "-", "--", "true"], options, environment)
    assert run.status == 0, run.stderr
    document: dict[str, Any] = json.loads(run.stdout)
    return document


def table_entries(model: str, key: str) -> list[dict[str, str]]:
    """The entries that have `key`, EventName or MetricName, read without forge-stat's help."""
    files = sorted((TABLES / "x86" / MODELS[model].table).glob("*.json"))
    documents = (json.loads(file.read_text()) for file in files)
    return [entry for document in documents if isinstance(document, list)
            for entry in document if key in entry]


def sample(names: Sequence[str], size: int) -> list[str]:
    """The same ones in every run, or all of them in the whole sweep."""
    if WHOLE_SWEEP or len(names) <= size:
        return list(names)
    return sorted(random.Random(os.environ.get("SEED", "1")).sample(sorted(names), size))


def batches(names: Sequence[str], size: int) -> Iterator[list[str]]:
    return (list(names[start:start + size]) for start in range(0, len(names), size))
