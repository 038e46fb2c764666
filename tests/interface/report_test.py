"""`report` on one file: our own, against what the run printed, and perf's, against perf."""

import json
import os
import re
import shutil
import subprocess

from harness import CLOCK, FAULTS, FIXTURES, UNSUPPORTED, Case, main, needs_root, parse_json

RELEASED = FIXTURES.parent / "command" / "fixtures"
ONE = RELEASED / "export-v1.json"
SEVERAL = RELEASED / "compare-v1.json"

CSV = """\
1.50,msec,task-clock,1500000,100.00,0.012,CPUs utilized
2000,,cycles:u,750000,50.00,,
3000,,cpu/event=0xc0,umask=0x1/,1500000,100.00,40.0,%  tma_retiring
,,,,,60.0,%  tma_backend_bound
<not supported>,,branches,0,100.00,,
<not counted>,,cache-misses,0,0.00,,
12.25,Joules,power/energy-pkg/,1500000,100.00,,
"""
VALUES = [1500000, 2000, 3000, None, None, 12.25]


class ReportCase(Case):
    def write(self, name, text, encoding="utf-8"):
        (self.folder / name).write_bytes(text.encode(encoding))
        return name

    def document(self, line):
        return parse_json(self.ok(f"report --export-json - {line}").stdout)

    def values(self, line):
        return [row["value"] for row in self.document(line)["counts"]]


class Ours(ReportCase):
    def test_prints_what_the_run_printed(self):
        events = f"-e {{{FAULTS},{CLOCK}}},user_time,{UNSUPPORTED} -M 'm={FAULTS}/{CLOCK},n=m/0'"
        for form in ("", "-x,", "-j", "--metric-only"):
            for runs in ("", "-r 3"):
                self.ok(f"{form} {runs} {events} -o live --export-json saved.json true")
                live = self.read("live").split("\n", 0 if form == "-j" else 2)[-1]
                self.assertEqual(self.ok(f"report {form} saved.json").stdout, live)

    @needs_root
    def test_prints_the_rows_of_cpus(self):
        for flags in ("-A -j", "--per-socket -x,"):
            live = self.ok(f"-a {flags} -e cs,task-clock --export-json saved.json true").stderr
            self.assertEqual(self.ok(f"report {flags.split()[1]} saved.json").stdout, live)

    def test_prints_the_intervals(self):
        live = self.ok(
            f"-x, -I 20 --summary -e {FAULTS},{CLOCK} --export-json saved.json sleep 0.05"
        ).stderr
        self.assertEqual(self.ok("report -x, saved.json").stdout, live)

    def test_the_first_releases_files(self):
        self.assertRegex(
            self.ok(f"report {ONE}").stdout,
            r"(?s)\(2 runs\).* 54 +faults:u .*<not supported>"
            r".* 21.25 msec task-clock:u.*no such event",
        )
        self.assertRegex(self.ok(f"report {SEVERAL}").stdout, r"(?s)instructions:u.*\+9\.7%.*ipc")
        self.assertIn(
            "workload loop 1100000,1132808,,instructions:u,",
            self.ok(f"report -x, {SEVERAL}").stdout,
        )
        self.exits(1, f"report {SEVERAL} --fail-if 'instructions:u>+9%'")
        self.ok(f"report {SEVERAL} --fail-if 'instructions:u>+10%'")

    def test_new_formulas(self):
        [metric] = self.document(f"-M 'm=page-faults*2' {ONE}")["metrics"]
        self.assertEqual((metric["value"], metric["runs"]), (108, [108, 108]))
        metrics = self.document(f"-M CPI {SEVERAL}")["metrics"]
        self.assertEqual(sorted(each["value"] for each in metrics), [0.5, 0.5, 2, 2])
        self.assertIn("needs 'instructions'", self.exits(125, f"report -M IPC {ONE}").stderr)

    def test_gates_on_two_files(self):
        self.write("new.json", ONE.read_text().replace("54", "60"))
        line = f"report new.json --baseline {ONE} -M 'm=2*faults:u'"
        self.assertIn(
            "+11", self.ok(f"{line} --fail-if 'faults:u>+12%' --export-markdown pr.md").stdout
        )
        self.assertIn("faults:u", self.read("pr.md"))
        self.exits(1, f"{line} --fail-if 'm>+11%'")
        self.write("new.json", ONE.read_text().replace('"exit_status": 0', '"exit_status": 1'))
        self.assertIn("status 1", self.ok("report new.json").stdout)
        self.exits(125, f"{line} --fail-if 'faults:u>+12%'")

    def test_nothing_is_dropped_in_silence_or_made_up(self):
        document = json.loads(ONE.read_text())
        del document["elapsed_ns"], document["counts"][1]["raw"]
        document |= {
            "later": [1],
            "metrics": [{"name": "lone", "id": "x", "value": 1.5, "runs": [1.5]}],
        }
        text = self.ok(f"report {self.write('edited.json', json.dumps(document))}").stdout
        self.assertNotIn("elapsed", text)
        self.assertRegex(text, "(?s)holds 'later'.*'x lone' is 1.5")
        again = self.document("edited.json")
        self.assertEqual(
            [again["elapsed_ns"], again["counts"][1]["raw"], again["later"]], [None, None, [1]]
        )

    def test_prints_the_reports_of_a_recording(self):
        live = self.ok(
            f"analyze --sched --export-json saved.json {FIXTURES}/sched/perf.data"
        ).stdout
        self.assertIn(live.strip(), self.ok("report saved.json").stdout)

    def test_refusals(self):
        for line, cause in [
            ("", "takes a saved file"),
            ("none.json", "No such file"),
            (".", "no results"),
            (f"{FIXTURES}/recorded.data", "analyze"),
            (f"{ONE} -o {ONE}", "written over"),
        ]:
            self.assertIn(cause, self.exits(125, f"report {line}").stderr)


class PerfText(ReportCase):
    def test_csv(self):
        document = self.document(self.write("perf.csv", CSV))
        self.assertEqual([row["value"] for row in document["counts"]], VALUES)
        self.assertEqual(
            [row["status"] for row in document["counts"][3:5]], ["not_supported", "not_counted"]
        )
        self.assertEqual((document["elapsed_ns"], document["counts"][1]["raw"]), (None, None))
        self.assertEqual([(each["name"], each["value"]) for each in document["metrics"]],
                         [("tma_retiring", 40), ("tma_backend_bound", 60)])
        self.assertRegex(
            self.ok("report perf.csv").stdout, r"cycles:u +# +0.001 GHz \(approx\) +\(50.00%\)"
        )

    def test_as_people_save_it(self):
        semicolons = CSV.replace(",", ";").replace(";umask", ",umask")
        for text, encoding in [
            (CSV.replace("\n", "\r\n"), "utf-8-sig"),
            (CSV, "utf-16"),
            (CSV.replace(",", "\t"), "utf-8"),
            (semicolons.replace(".", ","), "utf-8"),
            ("make: done\n" + semicolons, "utf-8"),
        ]:
            self.assertEqual(self.values(self.write("perf.csv", text, encoding)), VALUES)
        self.assertIn("skipped: 1", self.ok("report perf.csv").stdout)
        for text, cause in [
            (CSV[:-20], "line 7"),
            (CSV.replace(".", ","), "decimal commas"),
            (CSV.replace("2000", "2.00E+03"), "spreadsheet"),
            (CSV.replace("2000", "2.000"), "grouped"),
        ]:
            self.assertIn(cause, self.exits(125, f"report {self.write('bad.csv', text)}").stderr)

    def test_intervals_add_up_and_appended_runs_are_runs(self):
        lines = ("1.0,CPU0,5,,cs,9,100.00,,\n2.0,CPU0,<not counted>,,cs,0,100.00,,\n"
                 "2.5,CPU0,7,,cs,9,100.00,,\n")
        document = self.document(self.write("perf.csv", lines))
        self.assertEqual([document["counts"][0]["value"], document["elapsed_ns"]], [12, 2500000000])
        self.assertEqual(
            self.values(self.write("perf.csv", lines.replace("0,100.00", "0,0.00"))), [None]
        )
        for heading in ("", "# started on Monday\n\n"):
            self.write("perf.csv", "".join(f"{heading}{n},,cs,9,100.00,,\n" for n in (5, 6, 10)))
            self.assertEqual(self.document("perf.csv")["counts"][0]["runs"], [5, 6, 10])

    def test_doubts_about_a_baseline_are_passed_on(self):
        self.write("old.csv", "make: done\n50,,faults:u,9.00%,9,100.00,,\n")
        self.assertRegex(self.ok(f"report {ONE} --baseline old.csv").stderr,
                         "(?s)in the baseline, .*last run.*in the baseline, .*skipped")

    def test_our_own_lines_keep_their_commands_apart(self):
        self.write("lines", self.ok(f"report -j {SEVERAL}").stdout)
        self.assertEqual({len(row["runs"]) for row in self.document("lines")["counts"]}, {1})

    def test_as_a_baseline(self):
        self.write("old.csv", "50,,faults:u,9,100.00,,\n")
        self.write("new.csv", "54,,faults:u,0.50%,9,100.00,,\n")
        for new in (ONE, "new.csv"):
            done = self.ok(f"report {new} --baseline old.csv --fail-if 'faults:u>+9%'")
            self.assertIn("one value", done.stderr)
            self.assertRegex(done.stdout, r"passed: 'faults:u' is \+8\.0%\n")
            self.assertNotIn("machine differs", done.stderr)
            self.exits(1, f"report {new} --baseline old.csv --fail-if 'faults:u>+7%'")
        self.write("few.csv", f"1,,{FAULTS},9,100.00,,\n")
        gate = f"-r 2 -e {FAULTS} --baseline few.csv --fail-if '{FAULTS}>+100%'"
        self.exits(1, f"{gate} true")
        self.exits(1, f"compare {gate} true")
        self.exits(125, f"-r 2 -e {FAULTS} --baseline few.csv --export-json few.csv true")


class RealPerf(ReportCase):
    def perf(self, line):
        if not shutil.which("perf") and os.environ.get("CI") != "true":
            self.skipTest("needs perf")
        return subprocess.run(f"LC_ALL=C perf stat {line}", shell=True, cwd=self.folder, check=True,
                              capture_output=True, encoding="utf-8").stderr

    def rows(self, text, before=0):
        """The places, values, units and events. perf gives a time with fewer digits."""
        return [
            [field.strip() for field in line.split(",")[: before + 3]]
            for line in text.replace("cycles:uH", "cycles:u").splitlines()
            if not line.startswith("#")
        ]

    def test_record_in_a_file_and_in_a_pipe(self):
        events = f"-e {CLOCK},{FAULTS},cycles:u -- true"
        for line in (f"record -x, -o perf.data {events}", f"record {events} | cat >perf.data"):
            self.perf(line)
            truth = self.rows(self.perf("-x, report -i perf.data"))
            self.assertEqual(self.rows(self.ok("report -x, perf.data").stdout), truth)
            whole = (self.folder / "perf.data").read_bytes()
            (self.folder / "perf.data").write_bytes(whole[:700])
            self.assertIn("cut short", self.exits(125, "report perf.data").stderr)

    @needs_root
    def test_record_of_cpus_and_intervals(self):
        # perf 6.12 prints a table here, whatever -x says.
        row = re.compile(r"(\d+\.\d{9})[ ,]+(CPU\d+)[ ,]+(\d+)[ ,]+cs")
        printed = self.perf("record -x, -a -A -I 20 --interval-count 2 -e cs -o perf.data")
        truth = row.findall(printed)
        self.assertEqual(len(truth), 2 * os.cpu_count())
        self.assertEqual(row.findall(self.ok("report -x, perf.data").stdout), truth)
        # perf reads the counters once more after the last interval.
        self.assertGreaterEqual(sum(self.values("perf.data")), sum(int(one[2]) for one in truth))

    def test_csv_and_json(self):
        for form in ("-x,", "-x,  -r 2", "-j", "-j -r 2"):
            self.perf(f"{form} -o out -e {CLOCK},{FAULTS} -- true")
            last = self.read("out").splitlines()[-1]
            faults = json.loads(last)["counter-value"] if "-j" in form else last.split(",")[0]
            self.assertEqual(self.values("out")[1], float(faults))


if __name__ == "__main__":
    main()
