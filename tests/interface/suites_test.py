"""compare with parameters, names, a baseline and limits, on a workload whose stores are known."""

import re

from harness import Case, main

STORES = "mem:0x10000000/8:w:u"


class SuiteCase(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "work").symlink_to(self.program.parent / "workload")

    def suite(self, sizes, extra=0):
        """Benchmark s-N stores N times, and s-200 `extra` times more."""
        self.script("bench", f"[ $1 = 200 ] && exec work store {200 + extra}; exec work store $1")
        return f"compare -r2 -e {STORES} -P n={sizes} --name s-{{n}} 'bench {{n}}'"

    def save(self, sizes):
        self.ok(f"{self.suite(sizes)} --export-json main.json")


class Sweeps(SuiteCase):
    def test_parameters_multiply_and_name_the_commands(self):
        document = self.export(f"compare -r2 -e {STORES} -P a=10..30..10 -P b=1,2 "
                               "--name {a}+{b} 'work store {a} store {b}'")
        self.assertEqual([each["name"] for each in document["commands"]],
                         ["10+1", "10+2", "20+1", "20+2", "30+1", "30+2"])
        self.assertEqual(document["commands"][3]["parameters"], {"a": "20", "b": "2"})
        self.assertEqual([row["value"] for row in document["counts"]], [11, 12, 21, 22, 31, 32])

    def test_rows_carry_names_and_share_a_unit(self):
        text = self.ok("compare -r2 -e duration_time --name quick --name slow true 'sleep 0.02'")
        units = re.findall(r"duration_time +(quick|slow) .*? ± [\d.]+ (\w+)", text.stdout)
        self.assertEqual(units, [("quick", units[0][1]), ("slow", units[0][1])])

    def test_mistakes_are_named(self):
        for line, cause in [
            ("-P n=1..2 true", "no command uses"),
            ("-P n=1..2 -P n=3 'echo {n}'", "twice"),
            ("-P n=1..200 -P m=1..200 'echo {n} {m}'", "10000"),
            ("-P n=1..2 --name a 'echo {n}'", "'a'"),
            ("-P n 'echo {n}'", "NAME="),
        ]:
            self.assertIn(cause, self.exits(125, f"compare {line}").stderr, line)


class Gates(SuiteCase):
    gate = f"--baseline main.json --fail-if '{STORES}>+2%'"

    def test_each_benchmark_is_compared_with_its_namesake(self):
        self.save("100,200,300")
        document = self.export(f"{self.suite('300,200,100', 24)} {self.gate} "
                               "--export-markdown pr.md", 1)
        self.assertEqual([(row["name"], row["change"]) for row in document["comparison"]],
                         [("s-300", 0), ("s-200", 0.12), ("s-100", 0)])
        self.assertEqual([gate["outcome"] for gate in document["gates"]],
                         ["passed", "failed", "passed"])
        lines = self.read("pr.md").splitlines()
        self.assertRegex(lines[0], rf"^\W*1 of 3 failed\W+s-200`, `{STORES}` \+12\.0%")
        bold = [line for line in lines if line.startswith("|") and "**" in line]
        self.assertEqual([("s-200" in line) for line in bold], [True])

    def test_no_gate_passes_on_a_new_or_a_vanished_benchmark(self):
        self.save("100,200")
        for sizes, added, gone in [("100,200,300", ["s-300"], []), ("100", [], ["s-200"])]:
            document = self.export(f"{self.suite(sizes)} {self.gate}", 125)
            self.assertEqual((document["new_benchmarks"], document["vanished_benchmarks"]),
                             (added, gone))
            self.ok(f"{self.suite(sizes)} {self.gate} --skip-unmatched")
        self.exits(125, f"{self.suite('400')} {self.gate} --skip-unmatched")

    def test_a_failed_suite_leaves_its_baseline_alone(self):
        self.save("100,200")
        before = self.read("main.json")
        self.exits(1, f"{self.suite('100,200', 50)} {self.gate} --export-json main.json")
        self.assertEqual(self.read("main.json"), before)

    def test_absolute_limits(self):
        document = self.export(f"{self.suite('100,2000')} --fail-if '{STORES}>1k'", 1)
        self.assertEqual([gate["outcome"] for gate in document["gates"]], ["passed", "failed"])
        self.ok(f"-e {STORES} --fail-if '{STORES}>100' work store 100")
        self.exits(1, f"-e {STORES} --fail-if '{STORES}>100' work store 101")
        for limit, status in [("max_rss>1G", 0), ("max_rss>4K", 1), ("duration_time>1min", 0),
                              ("duration_time>10ms", 1), ("duration_time>10", 125),
                              ("max_rss>1s", 125)]:
            self.exits(status, f"-e max_rss,duration_time --fail-if '{limit}' sleep 0.02")

    def test_changed_only_leaves_out_the_other_rows(self):
        events = f"-e {STORES},page-faults/name=steady/u --margin 20"
        text = self.ok(
            f"compare -r4 {events} --changed-only 'work store 10' 'work store 20'"
        ).stdout
        self.assertIn(STORES, text)
        self.assertNotIn("steady", text)


class Streams(SuiteCase):
    def test_each_run_reads_the_whole_input(self):
        (self.folder / "in").write_text("abc")
        self.ok("compare -r2 -e cs --shell --command-input in 'cat >>seen' 'cat >>seen'")
        self.assertEqual(self.read("seen"), "abc" * 4)
        self.assertIn("destroy", self.exits(125, "compare --command-input in -o in cat cat").stderr)

    def test_the_output_goes_where_it_is_told(self):
        for where, seen in [("null", "/dev/null"), ("pipe", "pipe:")]:
            self.ok(f"compare -r1 -e cs --shell --command-output {where} "
                    "'seq 100000' 'to=$(readlink /proc/$$/fd/1); echo $to >seen'")
            self.assertIn(seen, self.read("seen"))
        done = self.ok("compare -r1 -e cs --command-output inherit -o report 'echo a' 'echo b'")
        self.assertEqual(done.stdout, "a\nb\n")

    def test_grep_gets_a_warning_unless_it_writes_to_a_pipe(self):
        (self.folder / "in").write_text("1\n")
        line = "compare -r1 -e cs 'grep 1 in' 'grep -m1 1 in'"
        self.assertIn("--command-output pipe", self.ok(line).stderr)
        self.assertEqual(self.ok(f"{line} --command-output pipe").stderr, "")


if __name__ == "__main__":
    main()
