"""The columns of -x and -j, the text that scripts read, and the formats of check."""

import re
from pathlib import Path

from harness import (CLOCK, FAULTS, UNSUPPORTED, Case, main, needs_cgroups, needs_root,
                     parse_json)

WHOLE = r"\d+"
TIME = r"\d+\.\d{9}"
SIX = r"\d+\.\d{6}"
SPREAD = r"\d+\.\d\d%"
STARTED = r"# started on \w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}\n\n"
TWO_METRICS = f"-M 'a=2+0*{FAULTS},b=0.5+0*{FAULTS}'"

# The flag, its JSON key and the form of its ids. These also say how many CPUs a row adds up.
PLACES = [("--per-core", "core", r"S\d+-D-?\d+-C\d+"),
          ("--per-cluster", "cluster", r"S\d+-D-?\d+-CLS-?\d+"),
          ("--per-die", "die", r"S\d+-D-?\d+"),
          ("--per-socket", "socket", r"S\d+"),
          ("--per-node", "node", r"N\d+")]
if Path("/sys/devices/system/cpu/cpu0/cache/index0/level").exists():
    PLACES += [("--per-cache", "cache", r"S\d+-D-?\d+-L\d-ID\d+"),
               ("--per-cache=L1", "cache", r"S\d+-D-?\d+-L1-ID\d+")]


def fields(before=(), after_event=()):
    # A kernel may say that a cgroup's event ran for only part of the time.
    share = r"\d+\.\d\d" if "/" in after_event else r"100\.00"
    return [*before, WHOLE, "", FAULTS, *after_event, WHOLE, share, "", ""]


class Csv(Case):
    def match(self, rows, *patterns):
        """With one pattern, every row has that form. Otherwise there is one for each row."""
        self.assertTrue(rows)
        patterns = patterns * len(rows) if len(patterns) == 1 else patterns
        self.assertEqual(len(rows), len(patterns), rows)
        for row, pattern in zip(rows, patterns):
            self.assertRegex(",".join(row), "^" + ",".join(pattern) + "$")

    def test_plain(self):
        self.match(self.csv(f"-e {CLOCK},{FAULTS},user_time,{UNSUPPORTED} true"),
                   [r"\d+\.\d\d", "msec", CLOCK, WHOLE, r"100\.00", r"\d+\.\d{3}", "CPUs utilized"],
                   [WHOLE, "", FAULTS, WHOLE, r"100\.00", r"\d+\.\d{3}", "[KMG]?/sec"],
                   [WHOLE, "ns", "user_time", WHOLE, r"100\.00", "[^,]*", "[^,]*"],
                   ["<not supported>", "", UNSUPPORTED, "0", r"100\.00", "", ""])

    def test_not_counted(self):
        self.match(self.csv(f"-D 20000 -e {FAULTS} true"),
                   ["<not counted>", "", FAULTS, "0", r"\d+\.00", "", ""])

    def test_repeats(self):
        self.match(self.csv(f"-r2 -e {FAULTS} true"), fields(after_event=[SPREAD]))

    def test_intervals(self):
        line = f"-I 10000 -e {FAULTS}"
        self.match(self.csv(f"{line} true"), fields([TIME]))
        self.match(self.csv(f"{line} --summary true"), fields([TIME]), fields(["summary"]))
        self.match(self.csv(f"{line} --summary --no-csv-summary true"), fields([TIME]), fields())

    def test_metrics(self):
        self.match(self.csv(f"{TWO_METRICS} true"),
                   [*fields()[:-2], r"2\.000", "a"], [""] * 5 + [r"0\.500", "b"])
        self.match(self.csv(f"-r2 {TWO_METRICS} true")[1:], [""] * 6 + [r"0\.500", "b"])

    def test_metric_only(self):
        self.assertEqual(self.csv(f"--metric-only {TWO_METRICS} true"),
                         [["a", "b"], ["2.000", "0.500"]])
        self.match(self.csv(f"--metric-only -I 10000 {TWO_METRICS} true"),
                   ["time", "a", "b"], [TIME, r"2\.000", r"0\.500"])

    def test_threads(self):
        pid = self.sleeper()
        self.match(self.csv(f"--per-thread -t {pid} -e {FAULTS} true"),
                   [f"sleep-{pid}", r"(\d+|<not counted>)", *fields()[1:]])

    @needs_root
    def test_places(self):
        self.match(self.csv(f"-a -A -e {FAULTS} true"), fields([r"CPU\d+"]))
        for flag, key, form in PLACES:
            self.match(self.csv(f"-a {flag} -e {FAULTS} true"), fields([form, WHOLE]))
            self.assertEqual(self.csv(f"-a {flag} --metric-only {TWO_METRICS} true")[0],
                             [key, "cpus", "a", "b"])
        self.match(self.csv(f"-a --per-socket -I 10000 -e {FAULTS} true"),
                   fields([TIME, r"S\d+", WHOLE]))

    @needs_cgroups
    def test_cgroups(self):
        for flag in ("-G /", "--for-each-cgroup /"):
            self.match(self.csv(f"-e {FAULTS} {flag} true"), fields(after_event=["/"]))
        self.match(self.csv(f"-r2 -e {FAULTS} -G / true"), fields(after_event=["/", SPREAD]))


def members(before=None, after_event=None):
    return {**(before or {}), "counter-value": SIX, "unit": "", "event": FAULTS,
            **(after_event or {}), "event-runtime": int, "pcnt-running": float,
            "metric-value": r"0\.000000", "metric-unit": ""}


class JsonLines(Case):
    def match(self, line, *shapes):
        """A shape holds every key, in order, with a type or the pattern of a string."""
        rows = [parse_json(row) for row in self.ok(f"-j {line}").stderr.splitlines()]
        self.assertTrue(rows)
        shapes = shapes * len(rows) if len(shapes) == 1 else shapes
        self.assertEqual([list(row) for row in rows], [list(shape) for shape in shapes])
        for row, shape in zip(rows, shapes):
            for key, wanted in shape.items():
                self.assertIs(type(row[key]), str if isinstance(wanted, str) else wanted, key)
                if isinstance(wanted, str):
                    self.assertRegex(row[key], f"^{wanted}$", key)

    def test_plain(self):
        self.match(f"-e {CLOCK},{FAULTS},{UNSUPPORTED} true",
                   members() | {"unit": "msec", "event": CLOCK, "metric-value": SIX,
                                "metric-unit": "CPUs utilized"},
                   members() | {"metric-value": SIX, "metric-unit": "[KMG]?/sec"},
                   members() | {"counter-value": "<not supported>", "event": UNSUPPORTED})

    def test_not_counted(self):
        self.match(f"-D 20000 -e {FAULTS} true", members() | {"counter-value": "<not counted>"})

    def test_perfs_spacing(self):
        self.assertRegex(self.ok(f"-j -e {FAULTS} true").stderr,
                         rf'\A\{{"counter-value" : "\d+\.000000", "unit" : "", "event" : "{FAULTS}"'
                         r', "event-runtime" : \d+, "pcnt-running" : 100\.00, ')

    def test_repeats(self):
        self.match(f"-r2 -e {FAULTS} true", members(after_event={"variance": float}))

    def test_intervals(self):
        self.match(f"-I 10000 -e {FAULTS} true", members({"interval": float}))
        self.match(f"-I 10000 --summary -e {FAULTS} true", members({"interval": float}), members())

    def test_metrics(self):
        self.match(f"{TWO_METRICS} true",
                   members() | {"metric-value": r"2\.000000", "metric-unit": "a"},
                   {"metric-value": r"0\.500000", "metric-unit": "b"})

    def test_metric_only(self):
        self.match(f"--metric-only {TWO_METRICS} true", {"a": r"2\.000000", "b": r"0\.500000"})
        self.match(f"--metric-only -I 10000 {TWO_METRICS} true",
                   {"interval": float, "a": SIX, "b": SIX})
        self.match(f"--metric-only -e {FAULTS} true", {"metric-value": "none"})

    def test_threads(self):
        pid = self.sleeper()
        self.match(f"--per-thread -p {pid} -e {FAULTS} true",
                   members({"thread": f"sleep-{pid}"}) | {"counter-value": str})

    @needs_root
    def test_places(self):
        self.match(f"-a -A -e {FAULTS} true", members({"cpu": WHOLE}))
        for flag, key, form in PLACES:
            self.match(f"-a {flag} -e {FAULTS} true", members({key: form, "aggregate-number": int}))
        self.match(f"-a -A -I 10000 -e {FAULTS} true", members({"interval": float, "cpu": WHOLE}))

    @needs_cgroups
    def test_cgroups(self):
        self.match(f"-r2 -e {FAULTS} -G / true",
                   members(after_event={"cgroup": "/", "variance": float}))


class Text(Case):
    def test_the_table_in_a_file(self):
        done = self.ok(f"-o out -e {CLOCK},{FAULTS},{UNSUPPORTED} true a")
        self.assertEqual((done.stdout, done.stderr), ("", ""))
        self.assertRegex(self.read("out"), (
            rf"\A{STARTED}\n Performance counter stats for 'true a':\n\n"
            rf" +\d+\.\d\d msec {CLOCK} +# +\d+\.\d{{3}} CPUs utilized\n"
            rf" +\d+ +{FAULTS} +# +\d+\.\d{{3}} [KMG]?/sec\n"
            rf" +<not supported> +{UNSUPPORTED}\n\n"
            rf" +{TIME} seconds time elapsed\n\n +{TIME} seconds user\n +{TIME} seconds sys\n\n"
            rf"# note: '{UNSUPPORTED}' not supported: .+\n(# note: .+\n)*\Z"))

    def test_repeats(self):
        self.assertRegex(self.ok(f"-r2 -e {FAULTS} true").stderr, (
            r"\A\n Performance counter stats for 'true' \(2 runs\):\n\n"
            rf" +\d+ +{FAULTS}( +\( \+- +{SPREAD} \))?\n\n"
            rf" +[\d.]+ \+- [\d.]+ seconds time elapsed +\( \+- +{SPREAD} \)\n"))

    def test_intervals(self):
        self.assertRegex(self.ok(f"-I 10000 -e {FAULTS} true").stderr,
                         rf"\A# +time +counts unit events\n +{TIME} +\d+ +{FAULTS}\n\Z")

    def test_only_text_and_csv_say_when_they_started(self):
        self.ok(f"-x, -o out -e {FAULTS} true")
        self.ok(f"-x, -o out --append -e {FAULTS} true")
        self.assertRegex(self.read("out"), rf"\A({STARTED}\d+,,{FAULTS},.*\n){{2}}\Z")
        self.ok(f"-j -o out -e {FAULTS} true")
        self.assertEqual(parse_json(self.read("out"))["event"], FAULTS)

    def test_as_rustc_perf_calls_it(self):
        done = self.ok(f"stat '-x;' -e {FAULTS},{UNSUPPORTED} --log-fd 1 echo -n")
        self.assertRegex(done.stdout, rf"\A\d+;;{FAULTS};\d+;100\.00;;\n<not supported>;.*\n\Z")
        self.assertRegex(done.stderr, rf"\Aforge-stat: note: '{UNSUPPORTED}' not supported: ")

    def test_as_jmh_calls_it(self):
        done = self.ok(f"stat --log-fd 2 --field-separator , --event {UNSUPPORTED} -I 100 true")
        self.assertRegex(done.stderr, rf"\A({TIME},<not supported>,,{UNSUPPORTED},.*\n)+\Z")

    def test_as_toplev_calls_it(self):
        self.assertEqual([row[2] for row in self.csv(f"-e {{{FAULTS},dummy:u}}:e true")],
                         [FAULTS, "dummy:u"])


class Check(Case):
    RULES = """
        foreign-leader member-as-leader member-other-cpu member-other-task member-other-clock
        member-other-inherit member-pinned member-exclusive unknown-event msr-excludes
        breakpoint-slots group-size short-buffer map-inherited members-follow-leader group-read
        starts-at-once disabled-member late-enable reset-keeps-times leader-closed bound-to-cpu
        user-only-zero throttled-member enable-on-exec member-on-exec shielded-exec
        reset-keeps-children inherited-reads member-after-fork launcher-reuse oversized-group
        full-group multiplexing pinned-overflow pinned-after-exit user-reads""".split()

    def test_names(self):
        self.assertEqual(set(self.RULES) - set(self.ok("check --names").stdout.splitlines()), set())

    def test_json(self):
        texts = [self.ok(f"check {flag} foreign-leader").stdout
                 for flag in ("--json", "-j", "--export-json -")]
        self.ok("check --tap --export-json out foreign-leader")
        for document in map(parse_json, [*texts, self.read("out")]):
            self.has_shape(document, {
                "schema": 1, "machine": [{"id": str, "detail": str}],
                "rules": [{"id": "foreign-leader", "outcome": "pass", "statement": str,
                           "expected": "EBADF", "seen": "EBADF"}],
                "summary": {"pass": 1, "differs": 0, "skip": 0, "fail": 0}})
            answer = {"available": bool}
            self.has_shape({fact["id"]: fact for fact in document["machine"]}, {
                "kernel": {}, "cpu": {}, "pmus": {}, "paranoid": {"value": int},
                "user-mode": answer, "kernel-mode": answer, "whole-cpus": answer,
                "counters": answer, "user-space-reads": answer, "tracefs": answer,
                "background-release": answer, "tables": answer, "bpf": answer})
            for fact in document["machine"]:
                if fact.get("available") is False:
                    self.has_shape(fact, {"remedy": str})

    def test_a_rule_that_needs_a_pmu(self):
        rule = parse_json(self.start("check -j oversized-group").stdout)["rules"][0]
        skipped = rule["outcome"] == "skip"
        self.has_shape(rule, {"reason": str} if skipped else {"expected": str, "seen": str})
        tap = self.start("check --tap oversized-group").stdout
        self.assertEqual(bool(re.search("(?m)^ok 1 oversized-group # SKIP .", tap)), skipped)

    def test_tap(self):
        lines = self.ok("check --tap foreign-leader member-as-leader").stdout.splitlines()
        self.assertEqual([line for line in lines if not line.startswith("#")],
                         ["TAP version 13", "1..2", "ok 1 foreign-leader", "ok 2 member-as-leader"])
        self.assertEqual(lines[-1], "# 2 rules: 2 passed, 0 differed, 0 skipped, 0 failed")


if __name__ == "__main__":
    main()
