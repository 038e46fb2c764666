"""--regions, on a program whose counts are known: see tests/regions/marked.c."""

import json
import os
import subprocess
import unittest

from harness import CLOCK, FAULTS, Case, main, needs_tracepoints, parse_json

STORES = "mem:0x10000000:w:u"
CALLS = "raw_syscalls:sys_enter"
NESTED = "+outer store3 call3 +inner store5 call5 -inner +other store1 call1 -other -outer"
not_sanitized = unittest.skipIf("FORGE_STAT_SANITIZED" in os.environ,
                                "a sanitizer has page faults and system calls of its own")


class RegionCase(Case):
    def setUp(self):
        super().setUp()
        self.marked = self.program.with_name("marked")
        (self.folder / "marked").symlink_to(self.marked)

    def regions(self, steps, flags=f"-e {STORES}", status=0):
        return self.export(f"--regions {flags} marked {steps}", status)

    def counts(self, document, event=0):
        """The calls and one event's value, by id."""
        return {each["id"]: (each["calls"], each["counts"][event]["value"])
                for each in document["regions"]}

    def warnings(self, document):
        return {each["code"]: each["message"] for each in document["diagnostics"]
                if each["severity"] == "warning"}


class Counts(RegionCase):
    def test_nested_regions_on_eight_threads(self):
        document = self.regions(f"threads8 x100 {NESTED} ; ;", f"--strict -e {STORES}")
        self.assertEqual(self.counts(document), {
            "outer": (800, 7200), "outer/inner": (800, 4000), "outer/other": (800, 800)})
        self.assertEqual([(each["name"], each["parent"]) for each in document["regions"]],
                         [("outer", None), ("inner", "outer"), ("other", "outer")])
        # The program stores once more as it starts.
        self.assertEqual([count["value"] for count in document["counts"]], [7201])

    @needs_tracepoints
    def test_the_markers_own_system_calls_are_taken_off(self):
        for flags in (f"-e {CALLS}", f"-e '<{CALLS},user_time,duration_time>,{STORES},{FAULTS}'",
                      f"-e {CALLS} --timeline t.json", f"-e {CALLS}:D"):
            with self.subTest(flags):
                document = self.regions(f"threads8 x100 {NESTED} ; ;", flags)
                self.assertEqual(self.counts(document), {
                    "outer": (800, 7200), "outer/inner": (800, 4000), "outer/other": (800, 800)})
                cost = document["regions"][1]["counts"][0]["marker_cost"]
                self.assertEqual((cost["taken_off"] % 800, cost["included"]), (0, 0))
                self.assertGreater(cost["taken_off"], 0)

    @needs_tracepoints
    def test_a_filter_applies(self):
        document = self.regions("+a call4 -a", f"-e {CALLS} --filter 'id < 0'")
        self.assertEqual(self.counts(document), {"a": (1, 0)})

    @not_sanitized
    def test_setting_up_a_region_costs_no_page_fault(self):
        steps = " ".join(f"+r{number} fault1 -r{number}" for number in range(300))
        counts = self.counts(self.regions(f"+all {steps} -all", f"-e {FAULTS}"))
        self.assertEqual(counts.pop("all"), (1, 300))
        self.assertEqual(set(counts.values()), {(1, 1)})

    def test_a_cost_that_varies_is_stated(self):
        line = f"--regions -e {CLOCK},user_time,duration_time marked x200 +a -a ; +b spin30 -b"
        document = self.export(line)
        empty, busy = (each["counts"] for each in document["regions"])
        self.assertEqual(empty[0]["marker_cost"]["taken_off"], 0)
        self.assertGreater(empty[0]["marker_cost"]["included"], 0)
        for count in busy:
            self.assertGreater(count["value"], 10e6 if count["event"] == "user_time" else 29e6)
        self.assertIn("marker_cost_included", [each["code"] for each in document["diagnostics"]])
        self.assertRegex(self.ok(line).stderr, r"markers\n +a +200 .*\d%\n +b +1 .*\d%\n")

    def test_by_thread(self):
        document = self.regions("+main store2 threads3 name:worker +job store4 -job ; -main",
                                f"--per-thread -e {STORES}")
        counts = self.counts(document)
        self.assertEqual([(key.split("-")[0], key.split("/")[1], *value)
                          for key, value in counts.items()],
                         [("marked", "main", 1, 2)] + [("worker", "job", 1, 4)] * 3)

    def test_metrics_and_repeats(self):
        document = self.regions(NESTED, f"-r 3 -M \"twice=2*'{STORES}'\"")
        self.assertEqual({each.get("id"): each["runs"] for each in document["metrics"]}, {
            None: [20] * 3, "outer": [18] * 3, "outer/inner": [10] * 3, "outer/other": [2] * 3})

    def test_a_region_that_a_run_lacks_counted_0_there(self):
        self.script("twice", "[ -e seen ] && more='+b store6 -b'; touch seen; marked +a -a $more")
        document = self.export(f"--regions -r 2 -e {STORES} twice")
        self.assertEqual(self.counts(document), {"a": (1, 0), "b": (0.5, 3)})
        self.script("once", "[ -e again ] || marked +a store8 -a; touch again")
        self.assertEqual(self.counts(self.export(f"--regions -r 2 -e {STORES} once")),
                         {"a": (0.5, 4)})

    def test_breakpoints_go_to_the_regions_if_there_are_too_few(self):
        document = self.regions(NESTED, f"-e {STORES},{STORES},{STORES},{FAULTS}")
        self.assertEqual(self.counts(document, 2)["outer"], (1, 9))
        self.assertEqual([count["event"] for count in document["counts"]], [FAULTS])
        self.assertIn("only_in_regions", [each["code"] for each in document["diagnostics"]])

    def test_names_stay_text(self):
        names = ["a/b", "\x1b[2J", "=1,2", 'é"\\']
        steps = [step for name in names for step in (f"+{name}", f"-{name}")]
        line = ["--regions", "-e", STORES, "marked", "+a", "+b", "-b", "-a", *steps]
        document = self.export(line)
        self.assertEqual([each["name"] for each in document["regions"]], ["a", "b", *names])
        self.assertNotIn("\x1b", self.ok(line).stderr + self.ok("report export.json").stdout)
        self.assertEqual({len(row) for row in self.csv(line)}, {8})
        for row in self.ok(["-j", *line]).stderr.splitlines():
            self.assertIn("region", parse_json(row))


class Mishaps(RegionCase):
    def test_a_crash_keeps_the_finished_calls(self):
        document = self.regions("x3 +a store2 -a ; +a +b store7 -b +c store1 crash", status=137)
        self.assertEqual(self.counts(document),
                         {"a": (3, 6), "a/b": (1, 7), "a/c": (0, None)})
        self.assertEqual(list(self.warnings(document)), ["region_not_ended"])
        self.assertIn("'a', 'a/c' begun", self.warnings(document)["region_not_ended"])

    @needs_tracepoints
    def test_wrong_ends_do_not_disturb_the_region_around_them(self):
        document = self.regions("+all +a call2 -a -a -never +lost call3 -all",
                                f"-e {CALLS},{STORES}")
        self.assertEqual(self.counts(document),
                         {"all": (1, 5), "all/a": (1, 2), "all/lost": (0, None)})
        self.assertIn("'a', 'never' ended", self.warnings(document)["region_not_begun"])
        self.assertIn("'all/lost' begun", self.warnings(document)["region_not_ended"])

    def test_forks_and_early_exits_lose_nothing(self):
        document = self.regions(
            "+a store1 -a +b store2 fork +c store4 -c fork +c store8 -c quit ; ; -b "
            "fork +a store16 -a ; threads5 +a store32 -a thread-exit ;", f"--strict -e {STORES}")
        self.assertEqual(self.counts(document), {"a": (7, 177), "b": (1, 2), "b/c": (2, 12)})

    def test_a_child_may_end_what_its_parent_began(self):
        document = self.regions("+a store1 fork store10 -a ; store2 -a", f"--strict -e {STORES}")
        self.assertEqual(self.counts(document), {"a": (2, 13)})

    @needs_tracepoints
    @not_sanitized
    def test_its_calls_then_date_from_the_fork(self):
        for events in (CALLS, f"{CALLS},user_time,{STORES}"):
            steps = "+a +b fork call10 +c call1 -c -b call100 -a ; -b -a"
            counts = self.counts(self.regions(steps, f"--per-process -e {events}"))
            # As a child starts, this program makes two calls of its own.
            child = {key.partition("/")[2]: value for key, value in list(counts.items())[2:]}
            self.assertEqual(child, {"a": (1, 113), "a/b": (1, 13), "a/b/c": (1, 1)})

    def test_a_program_maps_little_more_than_is_in_use(self):
        many = " ".join(f"+{number} -{number}" for number in range(2000))
        self.script("maps", f"marked {many}; marked +last -last print-maps")
        done = self.ok(f"--regions --strict -e {FAULTS} maps")
        spans = [line.split()[0].split("-") for line in done.stdout.splitlines()
                 if "forge-stat-regions" in line]
        self.assertIn(sum(int(end, 16) - int(start, 16) for start, end in spans), range(1, 2**22))
        self.assertRegex(done.stderr, r"\n +1999 +1 +0\n +last +1 +0\n")

    def test_a_launcher_may_close_every_descriptor(self):
        self.script("launch", "exec 63>&-; marked +a store1 -a; marked +a store2 -a")
        (self.folder / "launch").write_text(self.read("launch").replace("/bin/sh", "/bin/bash"))
        self.assertEqual(self.counts(self.export(f"--regions -e {STORES} launch")), {"a": (2, 3)})

    def test_counters_that_a_thread_loses_are_not_counted(self):
        self.script("few", 'ulimit -n 32; exec marked "$@"')
        for command, reason in (("marked +a close-all -a", "closed"),
                                ("marked +a -a close-all fill-descriptors +a -a", "closed"),
                                ("marked +a -a close-all other-thread +a fault5 -a", "closed"),
                                ("marked +a -a switch-off +a fault5 -a", "switched"),
                                ("few threads40 +a -a ';'", "ulimit -n")):
            count = self.export(f"--regions -e {FAULTS} {command}")["regions"][0]["counts"][0]
            self.assertEqual((count["status"], count["value"]), ("not_counted", None))
            self.assertIn(reason, count["reason"])

    def test_a_child_may_close_the_descriptors_that_it_inherits(self):
        document = self.regions("+a store1 -a fork close-all +b store2 -b ; +a store4 -a")
        self.assertEqual(self.counts(document), {"a": (2, 5), "b": (1, 2)})

    def test_a_function_that_the_markers_call_may_have_markers(self):
        self.assertEqual(self.counts(self.regions("marked-close")), {"close": (1, 0)})

    def test_a_region_that_a_run_may_have_left_out_is_not_0_there(self):
        self.script("steps", "[ -e seen ] && exec marked + -; touch seen; exec marked +a store2 -a")
        region = self.export(f"--regions -r 2 -e {STORES} steps")["regions"][0]
        self.assertEqual((region["counts"][0]["runs"], region["incomplete"]), ([2, None], True))

    def test_limits(self):
        many = " ".join(f"+{number} -{number}" for number in range(4100))
        for steps, cause in (("x70 +r ; x70 -r ;", "deeper than 64"), ("+ -", "empty"),
                             (f"+{'n' * 256} -{'n' * 256}", "255 bytes"), (many, "4096")):
            with self.subTest(cause):
                document = self.regions(f"+all store5 {steps} -all")
                self.assertEqual(self.counts(document)["all"], (1, 5))
                self.assertEqual(list(self.warnings(document)), ["regions_left_out"])
                self.assertIn(cause, self.warnings(document)["regions_left_out"])

    def test_a_command_without_markers(self):
        document = self.export(f"--regions -e {FAULTS} true")
        self.assertEqual((document["regions"], list(self.warnings(document))), ([], ["no_regions"]))

    def test_markers_do_nothing_unless_asked(self):
        document = self.export(f"-e {STORES} marked errno -a +b store1")
        self.assertEqual(("regions" in document, document["notes"]), (False, []))
        self.assertEqual(self.ok("--quiet marked errno -a +b").stderr, "")
        self.ok("--regions --strict -e faults:u --pre '! env | grep FORGE_STAT_REG' marked errno")

    def test_a_program_says_so_if_it_cannot_reach_us(self):
        done = subprocess.run([self.marked, "+a", "-a"], capture_output=True, text=True, check=True,
                              env={**os.environ, "FORGE_STAT_REGIONS": f"{os.getpid()}:1:1"})
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"^forge-stat: warning: the regions of process \d+ are not")

    def test_what_it_excludes(self):
        for flags in ("-a", "-p 1", "-I 100", "-D 5", "-i", "--per-core", "--per-thread -r 2"):
            self.assertRegex(self.exits(125, f"--regions {flags} true").stderr, "regions|other ids")


class Saved(RegionCase):
    def test_report_prints_what_the_run_did(self):
        for flags in ("", "-r 2", "-M x=page-faults:u/task-clock:u", "--per-thread"):
            with self.subTest(flags):
                run = self.ok(f"--regions --export-json a.json -e {STORES},{CLOCK} {flags} "
                              f"marked {NESTED}")
                self.assertEqual(self.ok("report a.json --export-json b.json").stdout, run.stderr)
                self.assertEqual(*(json.loads(self.read(name))["regions"]
                                   for name in ("a.json", "b.json")))

    def test_gates_by_region(self):
        slower = NESTED.replace("store5", "store6").replace("store3", "store2")
        self.ok(f"--regions -r 2 -e {STORES} --export-json old.json marked {NESTED}")
        for gate, status in (("@inner>+10%", 1), ("@outer/inner>+25%", 0), ("@outer>+1%", 0),
                             ("@>+1%", 0), (">+1%", 1), ("@absent>+1%", 125), ("@other>0", 1),
                             ("@other>1", 0)):
            with self.subTest(gate):
                flags = f"--regions -r 2 -e {STORES} --fail-if '{STORES}{gate}'"
                self.exits(status, f"{flags} --baseline old.json marked {slower}")
                if gate[-1] == "%":
                    self.exits(status, f"compare {flags} 'marked {NESTED}' 'marked {slower}'")
        self.exits(1, "--regions --fail-if 'calls@a>2' marked x3 +a -a")

    def test_a_gate_does_not_pass_on_a_region_that_vanished_or_lacks_calls(self):
        flags = f"--regions -r 2 -e {STORES}"
        self.ok(f"{flags} --export-json old.json marked +a store1 -a +b -b")
        gate = f"--fail-if '{STORES}>+900%'"
        for status, steps in ((0, "+a store1 -a +b -b"), (125, "+a store1 -a"),
                              (125, "+a store1 -a +b -b +a store1")):
            with self.subTest(steps):
                self.exits(status, f"{flags} {gate} --baseline old.json --export-json new.json "
                                   f"marked {steps}")
                self.exits(status, f"report new.json {gate} --baseline old.json")
        self.exits(125, f"{flags} --fail-if '{STORES}@a>5' marked +a -a +a store9")
        self.exits(0, f"{flags} --fail-if '{STORES}@b>5' marked +b -b +a store9")

    def merged(self, ranks, *flags):
        """The first region of a job whose ranks take these steps."""
        for rank, steps in enumerate(ranks):
            subprocess.run([self.program, "--quiet", "--regions", *flags, "-e", STORES,
                            "--export-dir", self.folder / "job", self.marked, *steps.split()],
                           check=True, env={"OMPI_COMM_WORLD_RANK": str(rank),
                                            "OMPI_COMM_WORLD_SIZE": str(len(ranks))})
        self.ok("report job --export-json job.json")
        region = json.loads(self.read("job.json"))["regions"][0]
        spread = region["counts"][0]["ranks"]
        return [spread[key] for key in ("count", "min", "mean", "max")], region["incomplete"]

    def test_a_rank_that_never_enters_a_region_counts_0_in_its_spread(self):
        self.assertEqual(self.merged(("+a store1 -a", "+a store2 -a", "+b -b", "")),
                         ([4, 0, 0.75, 2], False))

    def test_but_not_if_it_left_calls_out(self):
        self.assertEqual(self.merged(("+a store2 -a", "+ -")), ([1, 2, 2, 2], True))

    def test_nor_if_the_region_is_of_one_process(self):
        self.assertEqual(self.merged(["+a store2 -a"] * 2, "--per-process"), ([1, 2, 2, 2], False))

    def test_compare_saves_each_commands_regions(self):
        document = self.export(f"compare --regions -r 2 -e {STORES} 'marked +a store2 -a' "
                               "'marked +a store3 -a'")
        self.assertEqual([(each["command_index"], each["counts"][0]["runs"])
                          for each in document["regions"]], [(0, [2, 2]), (1, [3, 3])])
        self.exits(1, f"report export.json --fail-if '{STORES}@a>+40%'")

    def test_a_timeline_has_each_call_on_its_thread(self):
        document = self.regions(f"threads2 x50 {NESTED} ; ;",
                                f"--per-thread -e {STORES} --timeline t.json")
        slices = [each for each in json.loads(self.read("t.json"))["traceEvents"]
                  if each["cat"] == "region"]
        threads = {int(each["id"].split("/")[0].split("-")[1]) for each in document["regions"]}
        self.assertEqual({each["tid"] for each in slices}, threads)
        for thread in threads:
            own = [each for each in slices if each["tid"] == thread]
            self.assertEqual([each["name"] for each in own], ["outer", "inner", "other"] * 50)
            for outer, inner in zip(own[::3], own[1::3]):
                self.assertLess(outer["ts"], inner["ts"])
                self.assertLess(inner["ts"] + inner["dur"], outer["ts"] + outer["dur"])


if __name__ == "__main__":
    main()
