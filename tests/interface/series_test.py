"""--export-series and the intervals of --export-json, read by pandas, jq and promtool."""

import os
import re
import resource
import shutil
import subprocess
import unittest
from pathlib import Path

from harness import UNSUPPORTED, Case, main, parse_json

PROMTOOL = os.environ.get("FORGE_STAT_PROMTOOL") or shutil.which("promtool")
STORES = "mem:0x10000000/8:w:u"
ODD = '=a,"b"\\c'
EVENTS = ["-e", f"{STORES},{UNSUPPORTED},page-faults/name='{ODD}'/u,{STORES}"]


class Series(Case):
    def stores(self, name, *options):
        """Writes a series of a command that stores 700 times, over several intervals."""
        steps = "store 300 sleep 60 store 400".split()
        self.ok(["-I10", *EVENTS, "--export-series", name, *options, "--",
                 self.program.parent / "workload", *steps])

    def output_of(self, *words, text=None):
        done = subprocess.run(words, cwd=self.folder, input=text, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_pandas_reads_the_csv(self):
        (self.folder / "s.csv").write_text("old\n" * 100_000)
        self.stores("s.csv", "-r2")
        # Debian's pandas is for Debian's Python, which may not be the one that runs this.
        found = parse_json(
            self.output_of(
                "/usr/bin/python3",
                "-c",
                """if True:
            import json, pandas
            frame = pandas.read_csv("s.csv")
            sums = frame.groupby(["run", "event", "status"]).value.sum(min_count=1)
            print(json.dumps({"columns": list(frame),
                              "sums": sums.reset_index().to_json(orient="values"),
                              "types": [str(frame.time.dtype), str(frame.value.dtype)]}))""",
            )
        )
        self.assertEqual(found["columns"][:7], "time event value unit status id cgroup".split())
        self.assertEqual(found["types"], ["float64", "float64"])
        sums = parse_json(found["sums"])
        for run in 1, 2:
            self.assertIn([run, STORES, "counted", 700], sums)
            self.assertIn([run, UNSUPPORTED, "not_supported", None], sums)
        self.assertEqual({row[1] for row in sums}, {STORES, UNSUPPORTED, f"'{ODD}"})

    def test_jq_reads_the_ndjson(self):
        self.stores("s.ndjson", "-M", "twice=2*duration_time")
        found = parse_json(
            self.output_of(
                "jq",
                "-s",
                """group_by(.event) | map({key: .[0].event,
            value: [.[0].kind, (map(.value) | add), (map(.time | type) | unique)]})
            | from_entries""",
                "s.ndjson",
            )
        )
        self.assertEqual(found[STORES], ["event", 700, ["number"]])
        self.assertEqual(found[UNSUPPORTED], ["event", None, ["number"]])
        self.assertEqual(found["twice"][:2], ["metric", 2 * found["duration_time"][1]])
        self.assertIn(ODD, found)

    def test_the_page_for_prometheus_has_sums_and_no_false_zero(self):
        self.stores("s.prom")
        page = self.read("s.prom")
        self.assertIn(f'forge_stat_event_total{{event="{STORES}"}} 700\n', page)
        self.assertEqual(page.count(f'forge_stat_event_total{{event="{STORES}"'), 1)
        self.assertEqual(re.findall(rf'(\w+){{event="{UNSUPPORTED}"', page),
                         ["forge_stat_event_gaps_total"])
        self.assertEqual(os.listdir(self.folder), ["s.prom"])

    @unittest.skipUnless(PROMTOOL or os.environ.get("CI") == "true", "needs promtool")
    def test_promtool_accepts_the_page(self):
        self.stores("s.prom", "-M", "twice=2*duration_time", "-e", "max_rss,task-clock:u")
        self.output_of(PROMTOOL, "check", "metrics", text=self.read("s.prom"))

    def test_files_are_written_while_the_command_runs(self):
        self.ok("-I10 -e faults --export-series s.csv -- sh -c 'until grep -q counted s.csv; "
                "do sleep 0.01; done'")
        # A reader that has the page open keeps a whole one, while the name leads to the next.
        self.ok("-I10 -e faults --export-series s.prom -- sh -c 'until [ -e s.prom ]; do "
                "sleep 0.01; done; ln s.prom first; "
                "while [ s.prom -ef first ]; do sleep 0.01; done'")
        self.assertRegex(self.read("first"), r"\nforge_stat_event_gaps_total\S+ \d\n")

    def test_the_export_keeps_the_intervals(self):
        self.stores("s.ndjson", "--export-json", "all.json")
        intervals = parse_json(self.read("all.json"))["intervals"]
        self.assertEqual(sum(each["counts"][0]["value"] for each in intervals), 700)
        self.assertEqual({each["counts"][1]["value"] for each in intervals}, {None})
        times = {parse_json(line)["time"] for line in self.read("s.ndjson").splitlines()}
        self.assertEqual([each["time_ns"] for each in intervals],
                         [round(time * 1e9) for time in sorted(times)])
        self.assertNotIn("intervals", self.export("-e cs true"))

    def test_memory_does_not_grow_with_the_intervals(self):
        def peak_kib(intervals):
            events = ",".join(f"duration_time/name=d{number}/" for number in range(100))
            line = ["-I1", "--quiet", "-e", events, "--export-series",
                    "s.csv", "--", "sh", "-c", f"until [ $(wc -l <s.csv) -gt {intervals}00 ]; do "
                    "sleep 0.05; done; grep VmHWM /proc/$PPID/status"]
            return int(self.ok(line).stdout.split()[1])

        # Keeping these 40,000 records would take 4 MB.
        few = peak_kib(5)
        (self.folder / "s.csv").unlink()
        self.assertLess(peak_kib(400) - few, 1024)

    def test_a_full_disk_leaves_whole_intervals(self):
        done = subprocess.run(
            [
                self.program,
                "-I5",
                "-e",
                "duration_time",
                "--export-series",
                "s.csv",
                "-r30",
                "true",
            ],
            cwd=self.folder,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
        self.assertEqual(done.returncode, 125)
        self.assertIn("cannot write 's.csv': File too large", done.stderr)
        self.assertRegex(self.read("s.csv"), r"\A(([^,\n]*,){11}[^,\n]*\n){2,}\Z")

    def test_a_mistake_is_refused_before_anything_is_lost(self):
        Path(self.folder, "s.csv").write_text("old")
        self.fails("--export-series s.csv true", "--export-series needs -I")
        self.fails("-I10 --export-series s.txt true",
                   "--export-series takes a file whose name ends in .csv, .ndjson or .prom, "
                   "not 's.txt'")
        self.fails("-I10 -o s.csv --export-series absent/s.prom true",
                   "cannot write 'absent/s.prom': No such file or directory")
        self.exits(125, "-I10 -o s.csv --export-series s.csv true")
        self.exits(127, "-I10 --export-series s.csv ./absent")
        self.assertEqual(self.read("s.csv"), "old")


if __name__ == "__main__":
    main()
