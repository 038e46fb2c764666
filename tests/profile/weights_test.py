"""--profile gives each function what the program is known to spend in it."""

import math
import os
import subprocess

from profile_case import FAULTS, SOURCES, ProfileCase, main, needs_root, needs_tracepoints

SHARES = {"spin_a": 0.5, "spin_b": 0.3, "spin_c": 0.2}
SPINS = "spin_a=50 spin_b=30 spin_c=20 " * 3


class Shares(ProfileCase):
    def has_known_shares(self, functions):
        total = sum(functions[name]["self"] for name in SHARES)
        self.assertEqual(self.event["unit"], "ns")
        self.assertGreater(total, 0.8 * self.event["total"])
        for name, share in SHARES.items():
            error = math.sqrt(share * (1 - share) / self.event["samples"])
            self.assertAlmostEqual(functions[name]["self"] / total, share, delta=5 * error)
        self.assertAlmostEqual(total, 300e6, delta=100e6)
        return total

    def test_with_frame_pointers(self):
        functions = self.profile(f"--profile cpu-clock:u hot {SPINS}")
        total = self.has_known_shares(functions)
        self.assertGreater(functions["calls_steps"]["inclusive"], 0.99 * total)
        self.assertEqual(self.said("stacks_cut_short"), "")

    def test_without_them_self_is_right_and_the_stacks_are_doubted(self):
        self.has_known_shares(self.profile(f"--profile cpu-clock:u bare {SPINS}"))
        self.assertIn("--call-graph dwarf", self.said("stacks_cut_short"))

    def test_unwinding_needs_none(self):
        functions = self.profile(f"--profile cpu-clock:u --call-graph dwarf bare {SPINS}")
        total = self.has_known_shares(functions)
        for caller in ("calls_steps", "main", "_start"):
            self.assertGreaterEqual(functions[caller]["inclusive"], total)
        self.assertEqual(self.said("stacks_cut_short"), "")

    def test_a_copy_of_too_little_stack_is_noticed(self):
        self.faults("--call-graph dwarf,8 bare touch_a=300")
        self.assertIn("dwarf,65528", self.said("stacks_cut_short"))

    def test_tasks_that_are_shorter_than_a_period_are_noticed(self):
        self.script("many", "for i in $(seq 30); do hot spin_a=1; done")
        self.profile("--profile cpu-clock/period=20000000/u many")
        self.assertIn("cpu-clock", self.said("short_tasks_unsampled"))
        self.profile("--profile cpu-clock:u hot spin_a=30")
        self.assertEqual(self.said("short_tasks_unsampled"), "")

    def test_cycles_are_sampled_or_else_the_clock_is_with_a_note(self):
        self.assertIn("spin_a", self.profile("--profile cycles:u hot spin_a=30"))
        fell_back = self.event["event"] == "cpu-clock:u"
        self.assertEqual((self.event["unit"], bool(self.said("profiled_by_clock"))),
                         ("ns", True) if fell_back else ("", False))


class Counts(ProfileCase):
    def test_five_thousand_faults_read_five_thousand(self):
        for event in (FAULTS, "page-faults/period=1/u"):
            functions = self.profile(f"--profile {event} hot touch_a=5000 touch_b=70")
            self.assertEqual((functions["touch_a"]["self"], functions["touch_b"]["self"]),
                             (5000, 70))
            self.assertEqual(self.event["total"], self.document["counts"][0]["value"])
        lines = (SOURCES / "hot.cpp").read_text().splitlines()
        self.assertIn("void touch_a(", lines[functions["touch_a"]["line"] - 1])
        self.has_shape(self.event, {"event": str, "unit": "", "samples": int, "lost": 0, "runs": 1})
        self.assertEqual(functions["touch_a"]["object"], str(self.folder.resolve() / "hot"))
        self.assertEqual(self.event["functions"][0]["name"], "touch_a")

    def test_samples_are_weighted_by_their_period(self):
        functions = self.profile("--profile page-faults/period=10/u hot touch_a=5000")
        self.assertAlmostEqual(functions["touch_a"]["self"], 5000, delta=10 * os.cpu_count())
        self.assertEqual(self.event["total"], 10 * self.event["samples"])

    def test_the_text_has_a_table_for_each_event(self):
        text = self.ok(f"-e {FAULTS} --profile {FAULTS},cpu-clock:u hot touch_a=5000").stderr
        self.assertRegex(text, r"Profile of page-faults:u: 5\d\d\d in 5\d\d\d samples\n")
        self.assertRegex(text, r"\n +5000 +9\d\.\d% +5000 +9\d\.\d% +touch_a +hot +hot.cpp:\d+\n")
        self.assertRegex(text, r"Profile of cpu-clock:u: ")

    def test_repeats_add_up_and_a_failed_run_is_left_out(self):
        self.assertEqual(self.faults("-r 3 --warmup 1 hot touch_a=200")["touch_a"]["self"], 600)
        self.assertEqual(self.event["runs"], 3)
        self.script("thrice", "hot touch_a=200; echo >>runs; [ $(wc -l <runs) -lt 3 ]")
        event = self.export(f"-e {FAULTS} --profile {FAULTS} -r 5 thrice", 1)["profile"][0]
        own = [each["self"] for each in event["functions"] if each["name"] == "touch_a"]
        self.assertEqual((event["runs"], own), (2, [400]))

    def test_children_that_fork_and_exec_keep_their_names(self):
        self.script("many", "for i in $(seq 40); do hot touch_a=5 fork=0 touch_b=7; done")
        functions = self.faults("many")
        self.assertEqual(functions["touch_a"]["self"], 200)
        # A forked child also faults its code and its stack in again.
        self.assertTrue(280 <= functions["touch_b"]["self"] <= 400, functions["touch_b"])

    def test_a_running_process_whose_file_is_gone(self):
        process = self.waiting("touch_a=400", "wait=0")
        (self.folder / "hot").unlink()
        pipes = f"/proc/{process.pid}/fd/0", f"/proc/{os.getpid()}/fd/{process.stdout.fileno()}"
        self.script("release", "echo >{}; read line <{}".format(*pipes))
        self.assertEqual(self.faults(f"-p {process.pid} release")["touch_a"]["self"], 400)

    def test_it_is_apart_from_the_same_event_under_trace(self):
        functions = self.faults("--trace page-faults/period=1/u hot touch_a=300")
        self.assertEqual(functions["touch_a"]["self"], 300)
        self.assertEqual([each["samples"] for each in self.document["trace"]["events"]],
                         [self.event["samples"]])

    @needs_tracepoints
    def test_a_tracepoint_has_the_stack_of_its_system_call(self):
        functions = self.profile("--profile syscalls:sys_enter_madvise --call-graph dwarf bare "
                                 "touch_a=1 touch_b=1 touch_b=1")
        self.assertEqual([functions[name]["inclusive"] for name in ("touch_a", "touch_b")], [1, 2])

    @needs_root
    def test_it_needs_no_privilege(self):
        self.folder.chmod(0o777)
        self.tool(["cp", "-r", self.program.parents[1] / "lib", "."])
        self.tool(["install", "-D", self.program, "bin/forge-stat"])
        done = subprocess.run(
            "bin/forge-stat -e page-faults --profile page-faults ./hot touch_a=500".split(),
            cwd=self.folder, user=65534, group=65534, extra_groups=[], capture_output=True,
            text=True)
        with open("/proc/sys/kernel/perf_event_paranoid") as level:
            allowed = int(level.read()) <= 2
        self.assertRegex(done.stderr, r" 500 .* touch_a " if allowed else "perf_event_paranoid")


class Flags(ProfileCase):
    def test_mistakes_are_named(self):
        for line, message in (("--call-graph dwarf true", "--call-graph needs --profile"),
                              ("--profile cs --call-graph lbr true", "fp, dwarf, or dwarf,BYTES"),
                              ("--profile cs --debug-dir none true", "a folder that exists"),
                              ("--profile user_time true", "it is a tool event"),
                              ("--profile= true", "--profile")):
            self.assertIn(message, self.exits(125, line).stderr)


main()
