"""What the tests of --profile share."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "interface"))
from harness import Case, main, needs_root, needs_tracepoints, split  # noqa: E402, F401

SOURCES = Path(__file__).resolve().parent
FAULTS = "page-faults:u"


class ProfileCase(Case):
    """Each test has its own copies of `hot`, `bare` (without frame pointers) and `plugin.so`."""

    def setUp(self):
        super().setUp()
        build = self.program.parents[1]
        shutil.copy(build / "bin/hot", self.folder)
        shutil.copy(build / "bin/hot_without_frame_pointers", self.folder / "bare")
        shutil.copy(build / "tests/profile/libhot_plugin.so", self.folder / "plugin.so")
        self.settle()

    def settle(self):
        """A file without a build id is doubted if it changed within a tick of being loaded."""
        time.sleep(0.02)

    def tool(self, line):
        done = subprocess.run(split(line), cwd=self.folder, capture_output=True, timeout=100,
                              encoding="utf-8", errors="replace",
                              env={"PATH": "/usr/bin:/bin", "HOME": str(self.folder)})
        self.assertEqual(done.returncode, 0, f"{line}\n{done.stderr}")
        return done.stdout

    def profile(self, line, text=""):
        """The first event's functions by name. It keeps the whole export in self.document."""
        words = split(line)
        if words[0] != "analyze":
            words = ["-e", FAULTS, *words]
        self.document = self.export(words, text=text)
        self.event = self.document["profile"][0]
        self.assertEqual(sum(each["self"] for each in self.event["functions"]), self.event["total"])
        # The loader has a _start too, so of two with one name the larger is taken.
        return {each["name"]: each
                for each in sorted(self.event["functions"], key=lambda one: one["inclusive"] or 0)}

    def faults(self, line, text=""):
        return self.profile(f"--profile {FAULTS} {line}", text)

    def said(self, code):
        return " ".join(each["message"] for each in self.document["diagnostics"]
                        if each["code"] == code)

    def is_unknown(self, name, cause, least=300):
        """Nothing in that file has a name, and a note gives the cause."""
        own = [each for each in self.event["functions"] if each["object"].endswith("/" + name)]
        self.assertEqual([each["name"] for each in own], ["[unknown]"])
        self.assertGreaterEqual(own[0]["self"], least)
        self.assertRegex(self.said("symbols_unknown"), f"/{name}'[^:]*: [^:]*{cause}")

    def waiting(self, *steps):
        """Starts `hot`, which does the steps once it has read a line."""
        process = subprocess.Popen([self.folder / "hot", "wait=0", *steps], stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE)
        for undo in (process.stdin.close, process.stdout.close, process.wait, process.kill):
            self.addCleanup(undo)
        process.stdout.readline()
        return process
