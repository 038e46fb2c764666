"""perf reads our recordings with their symbols, and we read its recordings as it does."""

import shutil
from collections import Counter
from pathlib import Path

from profile_case import FAULTS, SOURCES, ProfileCase, main, needs_root

RECORD = f"perf record -q --no-bpf-event -e {FAULTS} -c 1"


class Recordings(ProfileCase):
    def perf_report(self, file):
        """Each function's own weight by its object and its name, if perf has one for it."""
        text = self.tool(f"perf report -i {file} --stdio -q --no-children --no-demangle -g none "
                         "--no-inline -F period,dso,sym -t | -w 20,200,4000")
        weights = Counter()
        for line in self.demangled(text).splitlines():
            if line.count("|") < 2:
                continue
            weight, dso, name = (each.strip() for each in line.split("|", 2))
            if not name[4:].startswith("0x"):
                weights[dso.replace(".kallsyms", ""), name[4:].split("@@")[0]] += int(weight)
        return weights

    def demangled(self, text):
        (self.folder / "report").write_text(text)
        return self.tool(["sh", "-c", "c++filt --no-verbose <report"])

    def agrees_with_perf(self, file):
        self.profile(f"analyze --profile {file}")
        ours = [each for each in self.event["functions"]
                if each["name"] not in ("[unknown]", "[plt]") and each["self"]]
        theirs = Counter({key: weight for key, weight in self.perf_report(file).items()
                          if not key[1].endswith("@plt")})
        self.assertEqual([each["self"] for each in ours[:20]],
                         [weight for _, weight in theirs.most_common(20)])
        renamed = []
        for each in ours[:20]:
            names = [name for (dso, name), weight in theirs.items()
                     if (dso, weight) == (Path(each["object"]).name, each["self"])]
            self.assertTrue(names, (each, theirs))
            # c++filt puts a template's return type before its name.
            if not any(name.endswith(each["name"]) for name in names):
                renamed.append(each)
        # A function of libc may have several names, and perf calls free cfree.
        self.assertEqual([each for each in renamed if "/libc.so" not in each["object"]], [])

    @needs_root  # Newer kernels refuse perf its stacks otherwise.
    def test_the_top_twenty_of_a_real_build(self):
        build = f"g++ -O2 -c {SOURCES}/hot.cpp {SOURCES}/hot_plugin.cpp"
        self.tool(f"perf record -q --no-bpf-event -N -g -e cpu-clock -o a.data {build}")
        self.agrees_with_perf("a.data")
        self.assertGreater(len(self.event["functions"]), 40)

    def test_perf_names_the_functions_in_ours(self):
        for flag in (f"--profile {FAULTS}", "--trace page-faults/period=1/u"):
            self.ok(f"-e {FAULTS} {flag} --record a.data hot touch_a=500")
            self.assertEqual(self.perf_report("a.data")["hot", "touch_a"], 500)
            self.assertEqual(self.profile("analyze --profile a.data")["touch_a"]["self"], 500)
        build_id = self.tool("perf buildid-list -i hot").strip()
        self.assertIn(build_id, self.tool("perf script -i a.data --show-mmap-events"))

    @needs_root
    def test_perf_names_the_kernel_in_ours(self):
        self.ok(f"-e {FAULTS} --profile cpu-clock --record a.data hot" + " touch_a=2000" * 8)
        self.agrees_with_perf("a.data")

    @needs_root
    def test_each_form_of_perfs_recording(self):
        for options in ("-g", "-g -z", "-g --buildid-mmap", "-g -B", "--call-graph dwarf,1024"):
            with self.subTest(options=options):
                self.tool(f"{RECORD} -N {options} -o a.data ./hot touch_a=300")
                functions = self.profile("analyze --profile page-faults a.data")
                self.assertEqual(functions["touch_a"]["self"], 300)
                self.assertGreaterEqual(functions["main"]["inclusive"], 300)

    def test_the_pipe_form_which_has_no_stacks_here(self):
        self.tool(["sh", "-c", f"{RECORD} -o - ./hot touch_a=300 >a.data"])
        function = self.profile("analyze a.data --profile")["touch_a"]
        self.assertEqual((function["self"], function["inclusive"]), (300, None))
        self.assertIn("perf record -g", self.said("stacks_missing"))

    def test_a_file_that_was_rebuilt_during_or_after_perfs_recording(self):
        shutil.copy(self.folder / "hot", self.folder / "first")
        self.tool([*f"{RECORD} -N -o a.data sh -c".split(), "./hot touch_a=300; mv bare hot"])
        self.profile("analyze --profile a.data")
        self.is_unknown("hot", "rebuilt")
        self.tool(f"{RECORD} -N -o a.data ./hot touch_a=300")
        shutil.copy(self.folder / "first", self.folder / "hot")
        self.profile("analyze --profile a.data")
        self.is_unknown("hot", "rebuilt")

    def test_an_event_that_the_recording_lacks(self):
        self.ok(f"-e {FAULTS} --profile cpu-clock:u --record a.data hot spin_a=20")
        self.assertIn("spin_a", self.profile("analyze --profile cycles a.data"))
        self.assertIn("the recording lacks it", self.said("profiled_by_clock"))
        self.fails("analyze --profile branches a.data",
                   "--profile: the recording has no event 'branches', but 'cpu-clock:u'")

    def test_text_has_no_addresses(self):
        document = self.export("analyze --profile -", text="a 1 [0] 1.0: 5 cycles: 1 f (a)\n")
        self.assertNotIn("profile", document)
        self.assertIn("addresses_missing", [each["code"] for each in document["diagnostics"]])


main()
