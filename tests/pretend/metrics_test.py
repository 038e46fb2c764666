"""Every metric of a table has the value that perf 6.12 gives it, from fewer groups."""

import json
import math
import re
import tempfile
import unittest
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from harness import (OURS, PERF, TABLES, Run, batches, exported, pretend, sample, stat,
                     table_entries)
from models import MODELS

Values = dict[str, list[float]]  # For each metric, a value for each type of core, in order.

# The elapsed time is real, and so differs between two runs. Each of these metrics is some count
# divided by it, and tells which time perf used.
TIMERS = {"spr": "memory_bandwidth_read", "adl": "tma_info_system_dram_bw_use",
          "zen4": "umc_mem_bandwidth"}


def values_in(run: Run) -> Values:
    found: Values = defaultdict(list)
    for row in run.rows():
        name = re.sub(r"( \((approx|impossible)\))+$", "", row.get("metric-unit", ""))
        value = float(row.get("metric-value", "nan"))
        if math.isfinite(value):
            found[name.split("  ")[-1].strip()].append(value)
    return {name: sorted(values) for name, values in found.items()}


def ours_with(model: str, names: list[str], edits: dict[str, str]) -> Values:
    """Our values, from a copy of the table with these replacements in its formulas."""
    def edited(entry: dict[str, str]) -> dict[str, str]:
        for old, new in edits.items():
            if "MetricExpr" in entry:
                entry["MetricExpr"] = entry["MetricExpr"].replace(old, new)
        return entry

    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "x86", MODELS[model].table)
        folder.mkdir(parents=True)
        (folder.parent / "mapfile.csv").write_text((TABLES / "x86/mapfile.csv").read_text())
        for file in (TABLES / "x86" / folder.name).glob("*.json"):
            text = file.read_text()
            if '"MetricExpr"' in text:
                text = json.dumps([edited(entry) for entry in json.loads(text)])
            (folder / file.name).write_text(text)
        return values_in(pretend(model, [*OURS, "-j", "-a", "-M", ",".join(names), "true"], (),
                                 {"FORGE_STAT_TABLES": root}))


def umasks_as_in_perf(model: str) -> dict[str, str]:
    """perf adds a term's bits to the table's, and so counts another event than a formula names."""
    umasks = {entry["EventName"]: int(entry.get("UMask", "0"), 0)
              for entry in table_entries(model, "EventName") if entry.get("Unit") != "cpu_atom"}
    typed = (match for entry in table_entries(model, "MetricExpr")
             for match in re.finditer(r"@([A-Z][\w.]+)\\,umask\\=(\w+)", entry["MetricExpr"]))
    return {match[0]: rf"@{match[1]}\,umask\={umasks[match[1]] | int(match[2], 0)}"
            for match in typed if int(match[2], 0) & umasks[match[1]] != umasks[match[1]]}


def agree(ours: list[float] | None, perfs: list[float]) -> bool:
    return ours is not None and len(ours) == len(perfs) and all(
        math.isclose(one, other, rel_tol=2e-5, abs_tol=2e-5) for one, other in zip(ours, perfs))


@cache
def timer_in_one_second(model: str) -> float:
    return ours_with(model, [TIMERS[model]], {"duration_time": "1"})[TIMERS[model]][0]


def verdicts(model: str, names: list[str]) -> dict[str, str]:
    asked = ",".join(dict.fromkeys([*names, TIMERS[model]]))
    perfs = values_in(stat(model, PERF, ["-a", "-M", asked]))
    if model != "adl":  # perf prints a metric twice if the table has it twice.
        perfs = {name: values[:1] for name, values in perfs.items()}
    seconds = timer_in_one_second(model) / perfs.get(TIMERS[model], [1])[0]
    same_time = {"duration_time": f"{seconds:.15f}"}
    ours = ours_with(model, names, same_time)
    found = {}
    for name in names:
        if name in perfs and agree(ours.get(name), perfs[name]):
            found[name] = "equal"
        elif len(names) > 1:
            # One metric that perf refuses ends its whole run. It also adds up the counts of
            # unrelated uncore events when they are in several groups.
            found |= verdicts(model, [name])
        elif name not in perfs:
            # perf prints a constant only if no other metric is asked for.
            alone = values_in(stat(model, PERF, ["-a", "-M", name])).get(name)
            if alone:
                found[name] = "equal" if agree(ours.get(name), alone) else f"different: {alone}"
            else:
                found[name] = "only we have a value" if name in ours else "neither has a value"
        elif perfs[name] == [0] and ours_with(model, names, {"#SYSTEM_TSC_FREQ": "0"})[name] == [0]:
            found[name] = "perf asks the real CPU for its frequency, and takes 0 for an answer"
        elif agree(ours_with(model, names, same_time | umasks_as_in_perf(model)).get(name),
                   perfs[name]):
            found[name] = "equal with the unit mask that perf takes"
        else:
            found[name] = f"different: {ours.get(name)}, and in perf {perfs[name]}"
    return found


def smallest_share(run: Run) -> float:
    return min(float(row["pcnt-running"]) for row in run.rows() if "pcnt-running" in row)


def hardware_rows(run: Run) -> list[str]:
    return [row["event"] for row in run.rows() if row.get("unit") == ""]


class Metrics(unittest.TestCase):
    def test_values_are_those_of_perf(self) -> None:
        for model in MODELS:
            with self.subTest(model):
                self.compare(model)

    def compare(self, model: str) -> None:
        names = sample(sorted({e["MetricName"] for e in table_entries(model, "MetricName")}), 8)
        found = {name: verdict for batch in batches(names, 8)
                 for name, verdict in verdicts(model, batch).items()}
        remarks = [f"\n  {name}: {why}" for name, why in found.items() if why != "equal"]
        equal = len(names) - len(remarks)
        print(f"{model}: of {len(names)} metrics, {equal} are equal{''.join(remarks)}", flush=True)
        self.assertEqual([each for each in remarks if "different" in each], [])
        self.assertGreater(equal, 0.5 * len(names))

    def test_a_tables_time_is_in_seconds(self) -> None:
        result = exported("spr", ["-a", "-M", "memory_bandwidth_read"])
        counts = {count["event"]: count for count in result["counts"]}
        megabytes = counts["UNC_M_CAS_COUNT.RD"]["raw"] * 64 / 1e6
        metric = result["metrics"][0]
        self.assertEqual(metric["unit"], "MB/s")
        self.assertAlmostEqual(metric["value"] * counts["duration_time"]["value"] / 1e9 / megabytes,
                               1)

    def test_smt_chooses_the_branch_and_the_other_stays_unopened(self) -> None:
        for smt, event in ((False, "CPU_CLK_UNHALTED.THREAD"),
                           (True, "CPU_CLK_UNHALTED.DISTRIBUTED")):
            options = ["--smt"] if smt else []
            perfs, ours = (stat("spr", program, ["-a", "-M", "tma_info_core_core_clks"], options)
                           for program in (PERF, OURS))
            self.assertEqual(hardware_rows(ours), [event])
            self.assertEqual(values_in(ours)["tma_info_core_core_clks"],
                             values_in(perfs)["tma_info_core_core_clks"])

    def test_every_formula_of_every_table_parses(self) -> None:
        files = (file for folder in ("x86", "arm64") for file in (TABLES / folder).rglob("*.json"))
        documents = (json.loads(file.read_text()) for file in files)
        formulas = sorted({entry[key] for document in documents if isinstance(document, list)
                           for entry in document for key in ("MetricExpr", "MetricThreshold")
                           if key in entry})
        self.assertGreater(len(formulas), 1000)
        with tempfile.TemporaryDirectory() as root:
            Path(root, "x86/every").mkdir(parents=True)
            Path(root, "x86/mapfile.csv").write_text("GenuineIntel-6-8F,v1,every,core\n")
            # A dead branch is parsed, but its events need not exist.
            entries = [{"MetricName": f"m{index}", "MetricExpr": f"{index} if 1 else {formula}"}
                       for index, formula in enumerate(formulas)]
            Path(root, "x86/every/metrics.json").write_text(json.dumps(entries))
            run = pretend("spr", [*OURS, "-j", "-M", "all", "true"], ["--names-only"],
                          {"FORGE_STAT_TABLES": root})
        self.assertEqual(values_in(run).get(f"m{len(formulas) - 1}"), [len(formulas) - 1],
                         run.stderr[-1000:])
        print(f"{len(formulas)} different formulas and thresholds parse", flush=True)


class Packing(unittest.TestCase):
    def test_the_smallest_share_is_at_least_twice_that_of_perf(self) -> None:
        for watchdog in (False, True):
            options = ["--watchdog"] if watchdog else []
            perfs, ours = (stat("spr", program, ["-M", "TopdownL3"], options)
                           for program in (PERF, OURS))
            print(f"TopdownL3 {options}: perf has {len(hardware_rows(perfs))} counters that run at "
                  f"least {smallest_share(perfs)}%, and we {len(hardware_rows(ours))} at "
                  f"{smallest_share(ours)}%", flush=True)
            self.assertGreaterEqual(smallest_share(ours), max(2 * smallest_share(perfs), 5))

    def test_passes_make_every_count_exact_and_no_group_is_split(self) -> None:
        for model, group in (("spr", "TopdownL3"), ("zen4", "PipelineL2")):
            result = exported(model, ["--no-multiplex", "-M", group], ["--watchdog"])
            for count in result["counts"]:
                self.assertEqual((count["status"], count["running_ns"]),
                                 ("counted", count["enabled_ns"]), count["event"])
            self.assertFalse({each["code"] for each in result["diagnostics"]} &
                             {"multiplexed", "group_split", "group_split_by_pass"})

    def test_the_flags_change_the_groups_but_not_the_values(self) -> None:
        names = "tma_l2_bound,tma_l3_bound"
        expected = values_in(stat("spr", PERF, ["-M", names]))
        groups = {}
        for flag in ("--scale", "--metric-no-group", "--metric-no-merge", "--metric-no-threshold"):
            result = exported("spr", [flag, "-M", names])
            for metric in result["metrics"]:
                self.assertTrue(agree([metric["value"]], expected[metric["name"]]), flag)
                self.assertIs(metric["over_threshold"], None if "threshold" in flag else False)
            groups[flag] = sorted(Counter(c["kernel_group"] for c in result["counts"]).values())
        # There are three stalls and the cycles. The thresholds add slots and five of its fractions.
        self.assertEqual(groups, {"--scale": [10], "--metric-no-group": [1, 1, 1, 1, 6],
                                  "--metric-no-merge": [9, 9], "--metric-no-threshold": [4]})


if __name__ == "__main__":
    unittest.main()
