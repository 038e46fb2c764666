"""Every event of a table is opened as perf 6.12 opens it.

Each pretended event counts a hash of its attr and its CPU. So two rows are equal only if both
programs opened the same attrs, on the same PMUs and CPUs, and added them up and scaled them alike.
"""

import math
import re
import unittest
from collections import Counter
from functools import cache

from harness import OURS, PERF, Run, batches, pretend, sample, stat, table_entries
from models import MODELS

Value = tuple[float, str]  # With its unit.


def count(model: str, program: list[str], events: list[str]) -> Run:
    return stat(model, program, ["-a", "-e", ",".join(events)], ["--fingerprints"])


def labelled(event: str, label: str) -> str:
    """perf renames rows, and prints one for each type of core, unless a term names them."""
    if "/" in event:
        return re.sub(r"/(\w*)$", rf",name={label}/\1", event)
    name, _, modifiers = event.partition(":")
    return f"{name}/name={label}/{modifiers}"


def values(model: str, program: list[str], events: list[str]) -> dict[str, Value | None]:
    """What each event counted. Those that the program refuses, or cannot count, give None."""
    if not events:
        return {}
    run = count(model, program, [labelled(event, f"e{i}") for i, event in enumerate(events)])
    if run.status != 0 and len(events) > 1:
        half = len(events) // 2
        return values(model, program, events[:half]) | values(model, program, events[half:])
    result: dict[str, Value | None] = dict.fromkeys(events)
    for row in run.rows():
        label = re.search(r"\be(\d+)\b", row.get("event", ""))
        if label and not row["counter-value"].startswith("<"):
            event = events[int(label[1])]
            result[event] = ((result[event] or (0, ""))[0] + float(row["counter-value"]),
                             row["unit"])
    return result


def agree(one: Value | None, other: Value | None) -> bool:
    if one is None or other is None:
        return one is other
    return one[1] == other[1] and math.isclose(one[0], other[0], rel_tol=1e-13, abs_tol=0.02)


@cache
def table_names(model: str) -> list[str]:
    return sorted({entry["EventName"].lower() for entry in table_entries(model, "EventName")})


@cache
def listed(model: str) -> list[str]:
    return pretend(model, [*OURS, "list", "--names", "vendor"], ["--names-only"]).stdout.split()


def core_events(model: str, without: str) -> list[str]:
    """Each as "PMU/NAME", if the table does not set that field of it."""
    return [f"{entry.get('Unit', 'cpu')}/{entry['EventName']}"
            for entry in table_entries(model, "EventName")
            if entry.get("Unit", "cpu").startswith("cpu") and without not in entry
            and entry.get("EventCode", "0x00") != "0x00"]


class Events(unittest.TestCase):
    def compare(self, model: str, what: str, events: list[str]) -> None:
        tally: Counter[str] = Counter()
        differences = []
        for batch in batches(events, 64):
            perfs = values(model, PERF, batch)
            ours = values(model, OURS, [event for event in batch if perfs[event]])
            for event in batch:
                mine = ours[event] if perfs[event] else values(model, OURS, [event])[event]
                tally["equal" if perfs[event] else "refused"] += agree(perfs[event], mine)
                if not agree(perfs[event], mine):
                    differences.append(event)
        print(f"{model}, {what}: of {len(events)}, {tally['equal']} are equal and "
              f"{tally['refused']} are refused by both", flush=True)
        self.assertFalse(differences, self.opens_of(model, differences[:3]))
        self.assertGreater(tally["equal"], 0.9 * len(events))

    def opens_of(self, model: str, events: list[str]) -> str:
        return "".join(f"\n{event} in {program[0]}:\n" +
                       "\n".join(sorted(set(count(model, program, [event]).opens)))
                       for event in events for program in (PERF, OURS))

    def test_names_alone(self) -> None:
        for model in MODELS:
            with self.subTest(model):
                self.compare(model, "names", sample(listed(model), 192))

    def test_names_on_a_pmu_with_modifiers_and_terms(self) -> None:
        endings = ("/", "/u", "/kH", ",cmask=3/", ",cmask=1,inv/u", "/pp", "/G", "/uH")
        for model in MODELS:
            with self.subTest(model):
                events = sample(core_events(model, without="CounterMask"), 64)
                self.compare(model, "terms", [event + endings[index % len(endings)]
                                              for index, event in enumerate(events)])

    def test_uncore_names_on_a_family_and_on_one_unit(self) -> None:
        self.compare("spr", "units", ["uncore_imc/unc_m_cas_count.rd/", "imc/unc_m_cas_count.wr/",
                                      "uncore_imc_1/unc_m_cas_count.rd/",
                                      "cha/unc_cha_tor_occupancy.ia_miss_drd,thresh=1/"])

    def test_names_as_typed_in_a_group_with_tool_events(self) -> None:
        names = ["MEM_LOAD_RETIRED.L3_MISS", "uops_issued.any:u", "inst_retired.any"]
        perfs = count("spr", PERF, ["{" + ",".join(names) + "}"]).rows()
        ours = count("spr", OURS, ["<user_time," + ",".join(names) + ">"]).rows()
        self.assertEqual([row["event"] for row in ours], ["user_time", *names])
        self.assertEqual([float(row["counter-value"]) for row in ours[1:]],
                         [float(row["counter-value"]) for row in perfs])

    def test_a_typed_term_replaces_the_tables_value_where_perf_combines_them(self) -> None:
        typed, replaced, combined = ("cpu/exe_activity.3_ports_util,umask=0x80/",
                                     "cpu/event=0xa6,umask=0x80/", "cpu/event=0xa6,umask=0x88/")
        perfs = values("spr", PERF, [typed, replaced, combined])
        self.assertEqual(perfs[typed], perfs[combined])
        self.assertEqual(values("spr", OURS, [typed])[typed], perfs[replaced])

    def test_k_counts_the_host_only_where_perf_adds_guests(self) -> None:
        typed, host = "uops_issued.any:k", "uops_issued.any:kH"
        perfs = values("spr", PERF, [typed, host])
        self.assertNotEqual(perfs[typed], perfs[host])
        self.assertEqual(values("spr", OURS, [typed])[typed], perfs[host])

    def test_an_uncore_unit_counts_once_where_perf_counts_it_for_each_chosen_cpu(self) -> None:
        def cpus(program: list[str]) -> set[str]:
            run = stat("zen4", program, ["-C", "0-1", "-e", "l3_xi_sampled_latency.all"])
            return {line.split()[3] for line in run.opens if line.startswith("type=30 ")}

        self.assertEqual(cpus(PERF), {"cpu=0", "cpu=1"})
        self.assertEqual(cpus(OURS), {"cpu=0"})

    def test_what_list_leaves_out_is_not_supported_and_unknown_to_perf(self) -> None:
        for model in MODELS:
            with self.subTest(model):
                names = sample(sorted(set(table_names(model)) - set(listed(model))), 4)
                print(f"{model}: {len(names)} names without a PMU were tried", flush=True)
                self.assertEqual(bool(names), model == "spr")
                self.assertEqual(values(model, PERF, names), dict.fromkeys(names))
                rows = count(model, OURS, ["duration_time", *names]).rows()
                self.assertEqual([row["counter-value"] for row in rows[1:]],
                                 ["<not supported>"] * len(names))


if __name__ == "__main__":
    unittest.main()
