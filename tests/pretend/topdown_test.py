"""Our own top-down formulas give what the vendors' formulas give, and work in every mode."""

import json
import tempfile
import unittest
from pathlib import Path
from typing import Any

from harness import OURS, PERF, exported, pretend, stat
from models import CYCLES

NO_TABLES = {"FORGE_STAT_TABLES": "/nonexistent"}

# Intel corrects the hardware's fractions by the operations that were dropped, which takes a general
# counter. The small core's bandwidth and latency divide its frontend-bound slots.
CONSISTENT = {"cpu:0x10ad": 0, "cpu_core:0x10ad": 0, "cpu_atom:0x7271": CYCLES,
              "cpu_atom:0x8d71": CYCLES // 4}


def tree_of(result: dict[str, Any]) -> dict[tuple[str, str, int, str | None], float]:
    return {(node["pmu"], node["name"], node["level"], node["parent"]): round(node["percent"], 4)
            for node in result["topdown"]}


class Topdown(unittest.TestCase):
    def counts(self, chosen: dict[str, int]) -> list[str]:
        file = self.enterContext(tempfile.NamedTemporaryFile("w"))
        json.dump(chosen, file)
        file.flush()
        return ["--counts", file.name]

    def test_our_formulas_agree_with_the_vendors(self) -> None:
        for model, nodes in (("spr", 12), ("adl", 22), ("zen4", 13)):
            with self.subTest(model):
                flags, options = ["--td-level", "2"], self.counts(CONSISTENT)
                ours = tree_of(exported(model, flags, options, NO_TABLES))
                self.assertEqual(ours, tree_of(exported(model, flags, options)))
                self.assertEqual(len(ours), nodes)

    def test_a_region_has_the_tree_of_the_same_counts(self) -> None:
        marked = str(Path(OURS[0]).with_name("marked"))
        for model in ("spr", "zen4"):
            with self.subTest(model):
                options = self.counts(CONSISTENT)
                run = pretend(model, [*OURS, "--regions", "--topdown", "--export-json", "-", "--",
                                      marked, "+solve", "-solve"], options, NO_TABLES)
                result = json.loads(run.stdout)
                # The PMU cannot hold the tree's events twice, so the region has them alone.
                self.assertEqual({node.get("id") for node in result["topdown"]}, {"solve"})
                self.assertEqual(tree_of(result),
                                 tree_of(exported(model, ["--topdown"], options, NO_TABLES)))
                self.assertIn("Top-down for solve:", run.stderr)

    def test_so_do_those_for_zen_5_and_skylake(self) -> None:
        # The pretended Zen 4 accepts any code, and so can stand in for them.
        for cpu, flags, nodes in (("AuthenticAMD-26-2-0", ["--td-level", "2"], 13),
                                  ("GenuineIntel-6-55-4", ["--topdown", "-a"], 4)):
            options = self.counts({"cpu:0x1080001a0": CYCLES // 10})
            ours = tree_of(exported("zen4", flags, options, {"PERF_CPUID": cpu} | NO_TABLES))
            self.assertEqual(ours, tree_of(exported("zen4", flags, options, {"PERF_CPUID": cpu})))
            self.assertEqual(len(ours), nodes)

    def test_the_default_events_gain_the_tree_only_where_it_is_free(self) -> None:
        for model, pmus in (("spr", {"cpu"}), ("adl", {"cpu_core"}), ("zen4", set())):
            result = exported(model, ["--strict"], (), NO_TABLES)
            self.assertEqual({node["pmu"] for node in result.get("topdown", [])}, pmus)
            self.assertFalse({each["code"] for each in result["diagnostics"]} &
                             {"multiplexed", "some_cores_only"})
        self.assertEqual(tree_of(exported("spr", []))["cpu", "retiring", 1, None], 40)

    def test_a_first_level_that_does_not_add_up_is_marked(self) -> None:
        options = self.counts({"cpu:0x1000001a0": 0, "cpu:0x100001ea0": 0, "cpu:0x1000060a0": 0})
        result = exported("zen4", ["--topdown"], options, NO_TABLES)
        self.assertIn("metric_impossible", {each["code"] for each in result["diagnostics"]})

    def test_turns_on_one_type_of_core_leave_only_the_ratios(self) -> None:
        for more, expected in (("", CYCLES * 3 // 4), (",TopdownL3", None)):
            result = exported("adl", ["-M", "tma_info_thread_clks,tma_info_thread_ipc" + more])
            values = {each["name"]: each["value"] for each in result["metrics"]}
            self.assertEqual(values["tma_info_thread_clks"], expected)
            self.assertAlmostEqual(values["tma_info_thread_ipc"], 2)
            self.assertEqual(any(each["code"] == "multiplexed" for each in result["diagnostics"]),
                             expected is None)

    def test_a_raw_code_gives_a_formula_a_value_for_each_type_of_core(self) -> None:
        options = self.counts({"cpu_core:0x1234": CYCLES, "cpu_atom:0x1234": 3 * CYCLES})
        result = exported("adl", ["-a", "-M", "x=r1234/cycles"], options)
        self.assertEqual({each["pmu"]: each["value"] for each in result["metrics"]},
                         {"cpu_core": 1, "cpu_atom": 3})

    def test_a_percore_row_is_not_divided_by_one_threads(self) -> None:
        flags = ["-a", "-A", "--percore-show-thread", "-e", "cpu/event=0x3c,percore/,instructions"]
        self.assertEqual({row["metric-unit"] for row in stat("spr", OURS, flags).rows()}, {""})

    def test_csv_and_json_have_the_columns_of_perf(self) -> None:
        for level in ("1", "2"):
            flags = ["--topdown", "--td-level", level]
            perfs, ours = (stat("spr", program, flags).rows()[0] for program in (PERF, OURS))
            self.assertEqual({name: f"{float(value):.1f}" for name, value in ours.items()}, perfs)
            names, values = pretend("spr", [*OURS, "-x,", *flags, "true"]).stderr.splitlines()
            self.assertEqual(dict(zip(names.split(","), values.split(","))), perfs)

    def test_the_tree_follows_the_bottleneck_down(self) -> None:
        slots = 6 * CYCLES
        memory_bound = self.counts({"cpu:0x8700": slots * 75 // 255, "cpu:0x9000947": CYCLES // 4})
        text = pretend("spr", [*OURS, "--td-level", "3", "true"], memory_bound).stderr
        self.assertRegex(text, r"\* +dram_bound +25\.0% +\[#{6} {19}\] +<== bottleneck")
        self.assertIn("Bottleneck: backend_bound > memory_bound > dram_bound. Loads miss", text)
        self.assertNotIn(" l2_bound ", text)
        self.assertEqual(text.count("Top-down"), 1)

    def test_each_type_of_core_and_each_cpu_has_its_own(self) -> None:
        text = pretend("adl", [*OURS, "--topdown", "true"], (), NO_TABLES).stderr
        self.assertRegex(text, r"(?s)cpu_core:.*retiring +40\.0%.*cpu_atom:.*retiring +30\.0%")
        nodes = exported("adl", ["--topdown", "-a", "-A"])["topdown"]
        self.assertEqual({(node["id"], node["pmu"], round(node["percent"]))
                          for node in nodes if node["name"] == "retiring"},
                         {("CPU0", "cpu_core", 40), ("CPU1", "cpu_atom", 30)})
        for flag in ("--per-core", "--per-socket", "--per-die", "--per-node"):
            nodes = exported("zen4", ["--topdown", "-a", flag])["topdown"]
            self.assertEqual({round(n["percent"]) for n in nodes if n["name"] == "retiring"}, {40})

    def test_each_cgroup_has_its_own(self) -> None:
        for flag in ("--cgroup", "--for-each-cgroup"):
            nodes = exported("spr", ["--topdown", "-C", "0-1", flag, "/"])["topdown"]
            self.assertEqual([(node["cgroup"], node["percent"])
                              for node in nodes if node["name"] == "retiring"], [("/", 40)])

    def test_each_interval_has_a_line(self) -> None:
        command = [*OURS, "-j", "--topdown", "-a", "-I", "50", "--interval-count", "2"]
        rows = pretend("spr", command).rows()
        self.assertEqual([row["%  tma_retiring"] for row in rows], ["40.000000"] * 2)

    def test_a_gate_watches_a_node_against_a_baseline(self) -> None:
        flags = [*OURS, "--topdown", "-r", "2"]
        with tempfile.NamedTemporaryFile() as saved:
            pretend("adl", [*flags, "--export-json", saved.name, "true"])
            slower = self.counts({"cpu_atom:0x74": 2 * CYCLES})
            for gate, options, status in (("backend_bound>+5%", self.counts({}), 0),
                                          ("backend_bound>+5%", slower, 1),
                                          ("tma_backend_bound [cpu_core]>+5%", slower, 0)):
                run = pretend("adl", [*flags, "--baseline", saved.name, "--fail-if", gate, "true"],
                              options)
                self.assertEqual(run.status, status, run.stderr)

    def test_compare_has_a_row_for_each_node(self) -> None:
        run = pretend("spr", [*OURS, "compare", "-r", "2", "--topdown", "true", "true"])
        self.assertRegex(run.stdout,
                         r"(?s)tma_retiring +1 true +40 .*tma_retiring +2 true +0% [^\n]* same")

    def test_a_ratio_covers_the_same_cores_in_all_its_operands(self) -> None:
        # Both types of core have a topdown-retiring, and only the big one has slots.
        for target in ("--no-all-cpus", "--all-cpus"):
            result = exported("adl", ["-M", "m=slots / topdown-retiring", target])
            self.assertEqual((result["metrics"][0]["pmu"], result["metrics"][0]["value"]),
                             ("cpu_core", 2.5))
            result = exported("adl", ["--cputype", "atom", "-M", "GHz", target])
            self.assertAlmostEqual(result["metrics"][0]["value"], CYCLES / 1e9)


if __name__ == "__main__":
    unittest.main()
