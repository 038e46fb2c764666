"""Runs the built program. Each test file takes the build folder, then unittest's arguments."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"

# With ":u" a row has the same name with and without privilege.
FAULTS = "page-faults:u"
CLOCK = "task-clock:u"
UNSUPPORTED = "software/config=9999/u"


def mounted(*words):
    mounts = Path("/proc/mounts").read_text()
    return any(word in mounts for word in words)


ROOT = os.geteuid() == 0
needs_root = unittest.skipUnless(ROOT, "needs root")
needs_cgroups = unittest.skipUnless(ROOT and mounted(" cgroup2 ", "perf_event"),
                                    "needs root and cgroups")
needs_tracepoints = unittest.skipUnless(ROOT and mounted(" tracefs ", " debugfs "),
                                        "needs root and tracefs")


def parse_json(text):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(text, parse_constant=refuse)


def split(line):
    return shlex.split(line) if isinstance(line, str) else list(line)


class Case(unittest.TestCase):
    """A `line` is the program's arguments: a list, or a string to split as a shell would."""

    program = None
    maxDiff = None

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, line, text=""):
        return subprocess.run([self.program, *split(line)], cwd=self.folder, input=text,
                              capture_output=True, encoding="utf-8", timeout=60,
                              env={**os.environ, "LC_ALL": "C",
                                   "PATH": f"{self.folder}:/usr/bin:/bin"})

    def exits(self, status, line, text=""):
        done = self.start(line, text)
        self.assertEqual(done.returncode, status, f"{line}\n{done.stderr}")
        return done

    def ok(self, line, text=""):
        return self.exits(0, line, text)

    def fails(self, line, message, status=125):
        with self.subTest(line=line):
            done = self.start(line)
            self.assertEqual((done.returncode, done.stdout, done.stderr),
                             (status, "", f"forge-stat: {message}\n"))

    def csv(self, line):
        return [row.split(",") for row in self.ok(["-x,", *split(line)]).stderr.splitlines()]

    def export(self, line, status=0, text=""):
        words = split(line)
        at = 1 if words[0] in ("compare", "analyze") else 0
        self.exits(status, [*words[:at], "--export-json", "export.json", *words[at:]], text)
        return parse_json(self.read("export.json"))

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def script(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def sleeper(self):
        """The pid of a process to attach to."""
        process = subprocess.Popen(["sleep", "60"])
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process.pid

    def has_shape(self, value, shape, path="$"):
        """A shape is a type, a literal, a tuple of those to choose from, a dict of the keys that
        must be there, or a list: [] is empty, and [shape] holds one or more of that shape."""
        if isinstance(shape, dict):
            self.assertIs(type(value), dict, path)
            for key, inner in shape.items():
                self.assertIn(key, value, path)
                self.has_shape(value[key], inner, f"{path}.{key}")
        elif isinstance(shape, list) and shape:
            self.assertIs(type(value), list, path)
            self.assertTrue(value, f"{path} is empty")
            for index, element in enumerate(value):
                self.has_shape(element, shape[0], f"{path}[{index}]")
        else:
            choices = shape if isinstance(shape, tuple) else (shape,)
            self.assertTrue(any(type(value) is one or (type(value) is type(one) and value == one)
                                for one in choices), f"{path} is {value!r}, not {shape!r}")


def main():
    if len(sys.argv) < 2:
        sys.exit(f"usage: {sys.argv[0]} BUILD_FOLDER [unittest's arguments]")
    Case.program = Path(sys.argv.pop(1)).resolve() / "bin" / "forge-stat"
    unittest.main()
