"""Every released key of --export-json, and its type. Later versions may add keys."""

import json
import os

from harness import (CLOCK, FAULTS, FIXTURES, UNSUPPORTED, Case, main, needs_cgroups, needs_root,
                     needs_tracepoints, parse_json)

NUMBER = (int, float)  # A fraction that may happen to be whole.
BOUND = (int, float, None)  # Noisy runs may leave an interval without an end.
MAYBE_INT = (int, None)

DOCUMENT = {"schema": 1, "command": list, "exit_status": int, "elapsed_ns": int,
            "machine": {"kernel": str, "cpu": str, "cpus": int}, "notes": list, "counts": list}
COUNT = {"event": str, "status": "counted", "value": int, "unit": str, "raw": int,
         "enabled_ns": int, "running_ns": int, "kernel_group": int, "reason": None, "runs": [int]}
NO_VALUE = {"value": None, "reason": str, "runs": [None]}
METRIC = {"name": str, "formula": str, "value": NUMBER, "approximate": False, "runs": [NUMBER],
          "unit": "", "pmu": None, "parent": None, "level": None, "over_threshold": None}
OWNER = {"command": str, "command_index": int}
CHANGE = OWNER | {"event": str, "baseline_mean": NUMBER, "mean": NUMBER, "change": NUMBER,
                  "ci_low": BOUND, "ci_high": BOUND,
                  "verdict": ("same", "more", "less", "unclear")}
GATE = OWNER | {"event": str, "condition": str, "outcome": str, "by_mean": bool}

WINDOW = {"start_ns": int, "end_ns": int, "duration_ns": int}
SAMPLED = {"event": str, "status": "sampled", "samples": int, "count": None, "lost": int,
           "per_sec": NUMBER}
SAMPLES = {"window": WINDOW, "samples": int, "lost": int, "per_sec": NUMBER, "events": [SAMPLED],
           "events_omitted": int}
TRACE = SAMPLES | {
    "window_kind": "first_to_last_sample", "truncated": False,
    "cpus": {"observed": int, "median_per_sec": NUMBER, "max_per_sec": NUMBER,
             "max_to_median": NUMBER, "top": [{"cpu": int, "samples": int, "per_sec": NUMBER}]},
    "fields": list, "fields_omitted": int, "spans": list}
FIELD = {"event": str, "field": str, "samples": int, "top": [{"value": int, "samples": int}],
         "other_samples": int, "max_undercount": int,
         "quantiles": {"min": int, "p50": int, "p90": int, "p99": int, "max": int, "exact": bool},
         "histogram": [{"from": int, "to": int, "samples": int}]}
SPAN = {"start": str, "end": str, "key": None, "pairs": int, "unpaired": int, "total_ns": int,
        "p50_ns": int, "p99_ns": int, "max_ns": int}

TASK_NAME = {"pid": MAYBE_INT, "tid": MAYBE_INT, "comm": str}
WAITS = ["wait_p50_ns", "wait_p99_ns", "wait_max_ns", "wait_max_at_ns"]
TASK = TASK_NAME | {"run_ns": int, "switches_in": int, "waits": int, "wait_ns": int,
                    "sleep_ns": int, "blocked_ns": int, "unknown_ns": int, "migrations": int,
                    "waited_behind": list}
SCHED = {"window": {"start_ns": int, "end_ns": int}, "source": "tracepoints", "gaps": int,
         "idle_while_queued_ns": int, "tasks": [TASK],
         "cpus": [{"cpu": int, "busy_ns": int, "idle_ns": int, "unknown_ns": int,
                   "queue_mean": float, "queue_max": int}],
         "migrations": [{"from": int, "to": int, "count": int}]}

LOAD = {"jobs": int, "busy_ns": int, "utilisation": float, "exec_p50_ns": int, "exec_p99_ns": int,
        "exec_max_ns": int, "queued_ns": int, "queued_max_ns": int, "blocked_ns": int,
        "behind_ns": int, "behind_max_ns": int, "depth_mean": float, "depth_max": int,
        "jobs_left_out": int, "lower_bound": bool}
GPU = {"window": WINDOW, "rings": [LOAD | {"device": (str, None), "ring": str}],
       "clients": [LOAD | {"pid": int, "comm": str, "blocked_by": list}],
       "dependencies": int, "cut_at_start": int, "cut_at_end": int, "in_doubt": int}
BLOCKER = {"pid": MAYBE_INT, "comm": (str, None), "ring": (str, None), "waits": int, "ns": int}

SCHED_DATA = FIXTURES / "sched" / "perf.data"


def constant(value):
    return f"-M 'm={value}+0*{FAULTS}'"


class Counts(Case):
    def test_one_run(self):
        document = self.export(f"-e {{{FAULTS},{CLOCK}}},user_time,{UNSUPPORTED} sh -c 'exit 3'", 3)
        self.has_shape(document, DOCUMENT | {"exit_status": 3, "notes": [str]})
        self.assertEqual(document["command"], ["sh", "-c", "exit 3"])
        self.assertEqual(document["machine"]["kernel"], os.uname().release)
        faults, clock, tool, unsupported = document["counts"]
        kernel = COUNT | {"kernel_group": 0, "levels": str}
        self.has_shape(faults, kernel | {"event": FAULTS, "unit": ""})
        self.has_shape(clock, kernel | {"event": CLOCK, "unit": "ns"})
        self.has_shape(tool, COUNT | {"event": "user_time", "unit": "ns", "kernel_group": None})
        self.has_shape(unsupported,
                       COUNT | NO_VALUE | {"status": "not_supported", "kernel_group": None})
        self.assertEqual(faults["runs"], [faults["value"]])
        self.assertRegex(faults["levels"], "^uI?G?$")

    def test_keys_that_are_absent_unless_asked_for(self):
        document = self.export(f"-e {FAULTS} true")
        self.assertEqual(set(document) & {"scope", "metrics", "trace", "sched", "gpu", "margin",
                                          "comparison", "gates", "commands"}, set())
        self.assertEqual(set(document["counts"][0])
                         & {"id", "cgroup", "filter", "pass", "command", "command_index"}, set())
        self.has_shape(self.export("-n true"), DOCUMENT | {"counts": [], "notes": []})

    def test_not_counted(self):
        self.has_shape(self.export(f"-D 20000 -e {FAULTS} true")["counts"],
                       [COUNT | NO_VALUE | {"status": "not_counted"}])

    def test_a_dash_is_stdout(self):
        self.has_shape(parse_json(self.ok("-n --export-json - true").stdout), DOCUMENT)

    def test_words_that_need_escaping(self):
        self.assertEqual(self.export(["-n", "true", b"a\xffb", 'é"\\\n\x01'])["command"],
                         ["true", "a\ufffdb", 'é"\\\n\x01'])

    def test_a_mean_keeps_its_fraction_unless_it_is_a_time(self):
        document = self.export(f"-r7 -e {FAULTS},{CLOCK},duration_time true")
        self.has_shape(document, DOCUMENT | {"counts": [COUNT | {"value": NUMBER,
                                                                 "kernel_group": MAYBE_INT}]})
        faults, *times = document["counts"]
        self.assertEqual(len(faults["runs"]), 7)
        self.assertAlmostEqual(faults["value"], sum(faults["runs"]) / 7)
        self.assertIs(type(faults["value"]), float if sum(faults["runs"]) % 7 else int)
        self.has_shape(times, [{"value": int}])

    def test_passes(self):
        self.has_shape(self.export(f"--no-multiplex -e {FAULTS} true")["counts"], [{"pass": 1}])

    def test_metrics(self):
        self.has_shape(self.export(f"-r2 {constant(0.5)} true")["metrics"],
                       [METRIC | {"name": "m", "formula": f"0.5+0*{FAULTS}", "value": 0.5,
                                  "runs": [0.5]}])
        self.has_shape(self.export(f"-r2 {constant('1/0')} true")["metrics"],
                       [METRIC | {"value": None, "runs": [None]}])

    def scope(self, line):
        return self.export(f"-e {FAULTS} {line}").get("scope")

    def test_scope(self):
        pid = self.sleeper()
        os.mkfifo(self.folder / "fifo")
        for line, scope in [
            ("--no-scale --control fifo:fifo -D 1 -i true",
             ["-i", "-D 1", "--control", "--no-scale"]),
            (f"-p {pid} true", ["-p"]),
            (f"-t {pid} --timeout 10", ["-t", "--timeout 10"]),
            ("--timeout 20000 true", None),
            ("--timeout 10 sleep 20", ["--timeout 10"]),
            ("-I 10 --interval-count 2 sleep 20", ["-I 10 --interval-count 2"]),
            ("-r2 --timeout 500 sh -c 'mkdir once || exec sleep 20'",
             ["--timeout 500 (in 1 of 2 runs)"]),
        ]:
            self.assertEqual(self.scope(line), scope, line)

    @needs_root
    def test_cpus(self):
        cpu = min(os.sched_getaffinity(0))
        self.assertEqual(self.scope("-a true"), ["-a"])
        document = self.export(f"-C {cpu} -A {constant(2)} true")
        place = {"id": f"CPU{cpu}"}
        self.has_shape(document, {"scope": [f"-C {cpu}"], "counts": [COUNT | place],
                                  "metrics": [place]})

    @needs_cgroups
    def test_cgroups(self):
        line = f"-r2 -A {constant(2)} -G /"
        place = {"id": str, "cgroup": "/"}
        self.ok(f"{line} --export-json old.json true")
        # A cgroup may have no count on an idle CPU, so the gate's outcome is not known.
        self.start(f"{line} --baseline old.json --fail-if 'm>+1%' --export-json new.json true")
        self.has_shape(parse_json(self.read("new.json")),
                       {key: [place] for key in ("counts", "metrics", "comparison", "gates")})

    @needs_tracepoints
    def test_filter(self):
        self.has_shape(self.export("-e sched:sched_switch --filter prev_pid==1 true")["counts"],
                       [COUNT | {"filter": "prev_pid==1"}])


class Comparisons(Case):
    def test_a_baseline_and_gates(self):
        old = self.export(f"-r3 {constant(3)} true")
        old["metrics"][0].update(value=2, runs=[2, 2, 2])
        (self.folder / "old.json").write_text(json.dumps(old))
        document = self.export(f"-r3 {constant(3)} --baseline old.json --margin 5% "
                               "--fail-if 'm>+60%' --fail-if 'm>+40%' true", 1)
        self.has_shape(document, DOCUMENT | {"exit_status": 1, "margin": 0.05, "gates": [GATE],
                                             "comparison": [CHANGE | {"command_index": 1}]})
        self.assertNotIn("commands", document)
        change = next(row for row in document["comparison"] if row["event"] == "m")
        self.assertEqual([change[key] for key in ("baseline_mean", "mean", "change", "ci_low",
                                                  "ci_high", "verdict")],
                         [2, 3, 0.5, 0.5, 0.5, "more"])
        self.assertEqual([(gate["condition"], gate["outcome"], gate["by_mean"])
                          for gate in document["gates"]],
                         [("m>+60%", "passed", False), ("m>+40%", "failed", False)])

    def test_a_released_document_is_still_a_baseline(self):
        count = {"event": "duration_time", "status": "counted", "value": 60_000_000_001,
                 "unit": "ns", "raw": 60_000_000_001, "enabled_ns": 1, "running_ns": 1,
                 "kernel_group": None, "reason": None, "runs": [60_000_000_000, 60_000_000_002]}
        (self.folder / "old.json").write_text(json.dumps({
            "schema": 1, "command": ["true"], "exit_status": 0, "elapsed_ns": 60_000_000_001,
            "machine": {"kernel": "6.1.0", "cpu": "any", "cpus": 1}, "notes": [],
            "counts": [count]}))
        self.has_shape(self.export("-r3 -e duration_time --baseline old.json true"),
                       {"notes": [str], "comparison": [
                           CHANGE | {"baseline_mean": 60_000_000_001, "verdict": "less"}]})

    def test_compare(self):
        document = self.export(f"compare -r3 -e duration_time {constant(2)} 'true a' 'true \"b\"'")
        self.has_shape(document, DOCUMENT | {
            "margin": 0.01, "comparison": [CHANGE | {"command": 'true "b"', "command_index": 1}],
            "commands": [{"command": str, "words": [str], "run_elapsed_ns": [int]}],
            "counts": [COUNT | OWNER | {"value": NUMBER, "kernel_group": MAYBE_INT}],
            "metrics": [METRIC | OWNER]})
        self.assertNotIn("gates", document)
        self.assertEqual(document["command"], ["true", "a"])
        self.assertEqual(document["commands"][1]["words"], ["true", "b"])
        self.assertEqual([(row["command_index"], row["event"]) for row in document["counts"]],
                         [(0, "duration_time"), (0, FAULTS), (1, "duration_time"), (1, FAULTS)])
        self.has_shape({row["event"]: row for row in document["comparison"]},
                       {"duration_time": {"baseline_mean": int, "mean": int},
                        "m": {"verdict": "same"}})

    def test_no_interval_from_one_run(self):
        self.has_shape(self.export(f"compare -r1 -e {FAULTS} true true")["comparison"],
                       [CHANGE | {"ci_low": None, "ci_high": None, "verdict": "unclear"}])

    def test_no_value(self):
        document = self.export(f"compare -r2 {constant('1/0')} --fail-if 'm>+1%' true true", 125)
        self.has_shape(document, {"exit_status": 125, "gates": [GATE | {"outcome": "undecided"}]})
        self.has_shape({row["event"]: row for row in document["comparison"]}, {
            "m": dict.fromkeys(["baseline_mean", "mean", "change", "ci_low", "ci_high"])})


class Traces(Case):
    def test_a_recording(self):
        document = self.export(["analyze", FIXTURES / "recorded.data"])
        self.has_shape(document, DOCUMENT | {"command": [], "counts": [], "trace": TRACE | {
            "samples": 25, "per_sec": float, "fields": [], "spans": []}})
        self.assertEqual(document["elapsed_ns"], document["trace"]["window"]["duration_ns"])
        self.assertNotIn("intervals", document["trace"])

    def test_fields(self):
        fields = self.export(["analyze", "--trace-by", "runtime,prev_comm", SCHED_DATA])
        self.has_shape({field["field"]: field for field in fields["trace"]["fields"]}, {
            "runtime": FIELD,
            "prev_comm": FIELD | {"top": [{"value": str, "samples": int}], "quantiles": None,
                                  "histogram": []}})

    def test_numbers_of_64_bits_stay_exact(self):
        for number in (2**64 - 1, -2**63):
            trace = self.export("analyze --trace-by c -",
                                text=f"sh 7 [000] 1.000000: demo:tick: c={number}\n")["trace"]
            # One sample has no rate, and text does not show losses.
            self.has_shape(trace, {
                "per_sec": None, "lost": None, "events": [{"per_sec": None, "lost": None}],
                "cpus": {"median_per_sec": None, "max_per_sec": None},
                "fields": [{"top": [{"value": number}],
                            "quantiles": {"min": number, "max": number}}]})

    def test_spans(self):
        text = "sh 7 [000] 1.000000: a:in: c=1\nsh 7 [000] 1.000002: a:out: c=2\n"
        by_thread, by_key = self.export("analyze --trace-span a:in,a:out --trace-span a:in,a:out,c "
                                        "-", text=text)["trace"]["spans"]
        self.has_shape(by_thread, SPAN | {"start": "a:in", "end": "a:out", "pairs": 1,
                                          "total_ns": 2000})
        self.has_shape(by_key, SPAN | {"key": "c", "pairs": 0, "p50_ns": None, "p99_ns": None,
                                       "max_ns": None})

    def test_live(self):
        trace = self.export(f"-e {FAULTS} --trace page-faults/period=1/u --trace-by comm -I 10000 "
                            "true")["trace"]
        events = {"events": [SAMPLED | {"count": int}]}
        self.has_shape(trace, TRACE | events | {
            "window_kind": "enabled", "fields": [{"field": "comm"}], "intervals_omitted": 0,
            "intervals": [SAMPLES | events]})

    def test_live_units_and_unsupported_events(self):
        trace = self.export(f"-e {FAULTS} --trace {CLOCK},{UNSUPPORTED} true")["trace"]
        self.has_shape({event["event"]: event for event in trace["events"]}, {
            CLOCK: SAMPLED | {"count": int, "unit": "ns"},
            UNSUPPORTED: {"status": "not_supported", "reason": str, "samples": None, "count": None,
                          "lost": None, "per_sec": None}})

    @needs_tracepoints
    def test_live_spans(self):
        span = "sched:sched_process_fork,sched:sched_process_exit"
        document = self.export(f"-e {FAULTS} --trace-span {span} sh -c 'true & wait'")
        self.has_shape(document["trace"]["spans"], [SPAN | {"pairs": 1}])

    def test_sched(self):
        document = self.export(["analyze", "--sched", SCHED_DATA])
        self.has_shape(document, DOCUMENT | {"trace": TRACE, "sched": SCHED})
        tasks = document["sched"]["tasks"]
        for task in tasks:
            self.has_shape(task, dict.fromkeys(WAITS, int if task["waits"] else None))
        self.has_shape(tasks[0], {"pid": int, "tid": int,
                                  "waited_behind": [TASK_NAME | {"ns": int}]})

    def test_live_sched(self):
        sched = self.export(f"-e {FAULTS} --sched sleep 0.01")["sched"]
        self.has_shape(sched, {"source": ("bpf", "tracepoints", "switch_records")})
        known = None if sched["source"] == "switch_records" else int
        self.has_shape(sched, {"idle_while_queued_ns": known, "cpus": list, "migrations": list,
                               "tasks": [TASK | {"blocked_ns": known}]})

    def test_gpu(self):
        document = self.export(["analyze", "--gpu", FIXTURES / "gpu" / "perf.data"])
        self.has_shape(document, DOCUMENT | {"trace": TRACE, "gpu": GPU})
        self.has_shape([blocker for client in document["gpu"]["clients"]
                        for blocker in client["blocked_by"]], [BLOCKER])


if __name__ == "__main__":
    main()
