"""uprobe:, uretprobe:, usdt: and kprobe: on tests/workload/probed.cpp, whose calls are known."""

import random
import re
import shutil
import signal
import struct
import subprocess
import unittest
from contextlib import ExitStack
from pathlib import Path

from harness import ROOT, Case, main

TRACEFS = Path("/sys/kernel/tracing")
PARSE = "uprobe:./app:parse"
needs_uprobes = unittest.skipUnless(
    ROOT and Path("/sys/bus/event_source/devices/uprobe").exists(), "needs root and uprobes")


class Probed(Case):
    def setUp(self):
        super().setUp()
        shutil.copy(self.program.parent / "probed", self.folder / "app")

    def counts(self, events, command="./app 100 23"):
        document = self.export(f"-e '{events}' -- {command}")
        return [(row["event"], row["value"]) for row in document["counts"]]

    def refuses(self, line, cause):
        done = self.exits(125, line)
        self.assertIn(cause, done.stderr)
        self.assertEqual(done.stdout, "", "the command ran")


class Names(Probed):
    def test_list_shows_functions_and_markers(self):
        names = self.ok("list --names ./app").stdout.splitlines()
        self.assertLessEqual({PARSE, "uprobe:./app:json::load", "uprobe:./app:_ZN4json3addEi",
                              "usdt:./app:server:request", "usdt:./app:server:reply"}, set(names))
        self.assertEqual(self.ok("list --names uprobe:./app:pars").stdout, f"{PARSE}\n")
        self.assertRegex(self.ok("list usdt:./app").stdout, "server:reply .*semaphore; in 2 places")

    def test_a_wrong_name_is_explained(self):
        for event, cause in [("uprobe:./app:prase", "did you mean 'parse'?"),
                             ("uprobe:./app:json::add", "_ZN4json3addEd  json::add(double)"),
                             ("usdt:./app:server:nothing", "has no USDT marker 'server:nothing'"),
                             ("uprobe:./app", "write uprobe:FILE:FUNCTION"),
                             ("uprobe:./absent:parse", "No such file"),
                             ("uprobe:./:parse", "not a regular file"),
                             ("uretprobe:./app:_start", "has no return address"),
                             ("kprobe:vfs_read+4", "the kernel has no function")]:
            with self.subTest(event):
                self.refuses(f"-e {event} -- ./app 1 1", cause)

    def test_an_indirect_function_is_refused_because_its_calls_would_be_missed(self):
        libc = re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text()).group()
        self.refuses(f"-e uprobe:{libc}:memcpy -- ./app 1 1", "is an indirect function")

    def test_a_semaphore_that_the_kernel_would_miss_is_not_counted_as_zero(self):
        # As lld lays out a small program: an earlier, writable segment maps the semaphore's page.
        elf = bytearray((self.folder / "app").read_bytes())
        loads = [at for at in range(64, 64 + 56 * elf[56], 56) if elf[at:at + 4] == b"\1\0\0\0"]
        offset, = struct.unpack_from("<Q", elf, loads[-1] + 8)
        size, = struct.unpack_from("<Q", elf, loads[-1] + 32)
        struct.pack_into("<IQQQQ", elf, loads[0] + 4, 6, 0, 1 << 40, 0, offset + size)
        (self.folder / "app").write_bytes(elf)
        row = self.export("-e usdt:./app:server:request true")["counts"][0]
        self.assertEqual(row["status"], "not_supported")
        self.assertIn("separate-loadable-segments", row["reason"])

    def test_a_damaged_file_is_named(self):
        whole = (self.folder / "app").read_bytes()
        for content, cause in [(b"", "not an ELF file"), (b"#!/bin/sh\n", "not an ELF file"),
                               (whole[:40], "header is damaged"), (whole[:5000], "it is damaged"),
                               (whole[:-100], "it is damaged")]:
            (self.folder / "bad").write_bytes(content)
            for event in "uprobe:./bad:parse", "usdt:./bad:server:request":
                self.refuses(f"-e {event} -- ./app 1 1", "cannot read './bad': ")
                self.refuses(f"list {event}", cause)

    def test_random_damage_never_crashes(self):
        whole = (self.folder / "app").read_bytes()
        chance = random.Random(1)
        for _ in range(60):
            damaged = bytearray(whole)
            # The headers are at the start, and the notes, symbols and sections at the end.
            for _ in range(12):
                damaged[chance.randrange(-5000, 800)] = chance.choice([0, 1, 0x7f, 0xff])
            (self.folder / "bad").write_bytes(damaged)
            self.assertIn(self.start("list ./bad").returncode, (0, 125))


@needs_uprobes
class Counting(Probed):
    def test_calls_in_a_forked_child_count_too(self):
        events = [PARSE, "uretprobe:./app:parse", "uprobe:./app:json::load",
                  "usdt:./app:server:request", "usdt:./app:server:reply"]
        self.assertEqual(self.counts(",".join(events)), [(event, 123) for event in events])

    def test_groups_modifiers_terms_and_globs(self):
        (self.folder / "my café").mkdir()
        (self.folder / "app").rename(self.folder / "my café" / "app")
        at = "uprobe:my café/app"
        self.assertEqual(
            self.counts(f"{{{at}:keep,{at}:keep:u,{at}:parse/name=p/}},{at}:json::add*",
                        "'my café/app' 3 2"),
            [(f"{at}:keep", 1), (f"{at}:keep:u", 1), ("p", 5),
             (f"{at}:_ZN4json3addEd", 0), (f"{at}:_ZN4json3addEi", 1)])

    def test_a_markers_arguments_can_be_filtered(self):
        document = self.export("-e usdt:./app:server:request --filter 'arg1 < 5 && arg2 == -7' "
                               "-- ./app 100 3")
        self.assertEqual(document["counts"][0]["value"], 8)

    def test_samples_are_recorded_and_read_back(self):
        live = self.export(f"--trace {PARSE} --record out.data -- ./app 100 23")
        for document in live, self.export("analyze out.data"):
            self.assertEqual([(each["event"], each["samples"])
                              for each in document["trace"]["events"]], [(PARSE, 123)])

    def test_a_span_is_the_time_in_a_function(self):
        spans = " ".join(f"--trace-span uprobe:./app:{name},uretprobe:./app:{name}"
                         for name in ("nap", "descend"))
        nap, descend = self.export(f"{spans} -- ./app 1 1")["trace"]["spans"]
        self.assertEqual((nap["pairs"], descend["pairs"]), (1, 10))
        self.assertGreaterEqual(nap["max_ns"], 20_000_000)

    def test_a_count_that_may_not_be_of_calls_is_doubted(self):
        for event, codes in [("uprobe:./app:drain", ["probe_counts_jumps"]),
                             ("uretprobe:./app:descend", ["return_probe_and_recursion"]),
                             ("uprobe:./app:descend,uprobe:./app:json::*", [])]:
            found = self.export(f"-e {event} -- ./app 1 1")["diagnostics"]
            self.assertEqual([each["code"] for each in found if "exceptions" not in each["code"]],
                             codes)

    def test_a_profile_takes_a_probe_point_beside_another_event(self):
        document = self.export(f"-e cs --profile {PARSE},page-faults -- ./app 100 23")
        self.assertEqual([each["event"] for each in document["profile"]], [PARSE, "page-faults"])
        self.assertEqual(document["profile"][0]["total"], 123)

    def test_a_command_that_runs_another_file_gets_a_warning(self):
        shutil.copy(self.folder / "app", self.folder / "other")
        done = self.ok(f"compare -r2 -e {PARSE} './app 5 0' './other 5 0'")
        self.assertIn("only the file that it names", done.stderr)

    def test_a_file_that_is_replaced_never_reads_as_zero_in_silence(self):
        replace = "cp app new && mv new app"
        self.refuses(f"-e {PARSE} --pre '{replace}' -- ./app 1 1", "'./app' has changed")
        document = self.export(f"-e {PARSE} -- sh -c '{replace} && ./app 1 1'")
        self.assertEqual(
            [each["code"] for each in document["diagnostics"]], ["probed_file_changed"]
        )

    @unittest.skipIf(Path("/sys/bus/event_source/devices/kprobe").exists(), "this has kprobes")
    def test_a_kernel_without_kprobes_says_so(self):
        row = self.export("-e kprobe:vfs_read true")["counts"][0]
        self.assertEqual((row["status"], row["value"]), ("not_supported", None))
        self.assertIn("CONFIG_KPROBE_EVENTS", row["reason"])


@needs_uprobes
class ClearingUp(Probed):
    def waiting_run(self):
        """A run whose command waits for its input, and the system of its tracepoints."""
        run = subprocess.Popen(
            [self.program, "-x,", "-e", PARSE, "--", "sh", "-c",
             "echo; read line && ./app 100 23"], cwd=self.folder, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(run.__exit__, None, None, None)
        run.stdout.readline()
        locked = "".join(path.read_text() for path in Path(f"/proc/{run.pid}/fdinfo").iterdir())
        owner = int(re.search(r"OFDLCK .* (\d+) \1$", locked, re.MULTILINE).group(1))
        system = f"forge_stat_{owner:015x}"
        self.assertIn(system, self.registered())
        return run, system

    def registered(self):
        return (TRACEFS / "uprobe_events").read_text()

    def tell_kernel(self, line):
        # Python's append mode seeks, which tracefs refuses.
        subprocess.run(["sh", "-c", 'echo "$1" >>"$2"', "sh", line, TRACEFS / "uprobe_events"],
                       check=True)

    def test_an_interrupted_run_leaves_nothing(self):
        run, system = self.waiting_run()
        run.terminate()
        self.assertEqual(run.wait(), 128 + signal.SIGTERM)
        self.assertNotIn(system, self.registered())

    def test_the_next_run_removes_only_what_a_dead_one_left(self):
        alive, alive_system = self.waiting_run()
        # Nothing has these open, so the kernel would let them go.
        idle = [f"{alive_system}/idle", f"forge_stat_mine/p{alive.pid}"]
        with ExitStack() as removals:
            for entry in idle:
                self.tell_kernel(f"p:{entry} {self.folder}/app:0")
                removals.callback(self.tell_kernel, f"-:{entry}")
            killed, killed_system = self.waiting_run()
            killed.kill()
            killed.communicate()

            self.assertEqual(self.counts(PARSE), [(PARSE, 123)])
            self.assertNotIn(killed_system, self.registered())
            for entry in idle:
                self.assertIn(entry, self.registered())
        self.assertRegex(alive.communicate("go\n")[1], f"^123,,{PARSE},")
        self.assertNotIn(alive_system, self.registered())


if __name__ == "__main__":
    main()
