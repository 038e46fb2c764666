"""Every released flag. perf's are in the order in which an ambiguous prefix lists them."""

from typing import NamedTuple


class Flag(NamedTuple):
    name: str
    letter: str = ""
    value: str = ""  # As messages name it. Empty for a switch, and in brackets if optional.
    advice: str = ""  # Only for a flag of perf's that is refused.

    @property
    def needs_value(self):
        return bool(self.value) and not self.value.startswith("[")

    @property
    def opposite(self):
        return self.name[3:] if self.name.startswith("no-") else "no-" + self.name


PERF = [
    Flag("event", "e", "EVENTS"),
    Flag("filter", "", "FILTER"),
    Flag("pfm-events", "", "EVENTS"),
    Flag("detailed", "d"),
    Flag("null", "n"),
    Flag("all-user"),
    Flag("all-kernel"),
    Flag("cputype", "", "TYPE"),
    Flag("metrics", "M", "METRICS"),
    Flag("topdown"),
    Flag("td-level", "", "N"),
    Flag("metric-no-group"),
    Flag("metric-no-merge"),
    Flag("metric-no-threshold"),
    Flag("all-cpus", "a"),
    Flag("cpu", "C", "CPUS"),
    Flag("pid", "p", "PIDS"),
    Flag("tid", "t", "TIDS"),
    Flag("cgroup", "G", "NAMES"),
    Flag("for-each-cgroup", "", "NAMES"),
    Flag("no-inherit", "i"),
    Flag("interval-print", "I", "MS"),
    Flag("interval-count", "", "N"),
    Flag("interval-clear"),
    Flag("summary"),
    Flag("no-csv-summary"),
    Flag("timeout", "", "MS"),
    Flag("delay", "D", "MS"),
    Flag("control", "", "SPEC"),
    Flag("no-aggr", "A"),
    Flag("no-merge"),
    Flag("per-thread"),
    Flag("per-core"),
    Flag("per-cache", "", "[LEVEL]"),
    Flag("per-cluster"),
    Flag("per-die"),
    Flag("per-socket"),
    Flag("per-node"),
    Flag("percore-show-thread"),
    Flag("scale"),
    Flag("repeat", "r", "N"),
    Flag("table"),
    Flag("pre", "", "COMMAND"),
    Flag("post", "", "COMMAND"),
    Flag("sync", "S"),
    Flag("field-separator", "x", "SEP"),
    Flag("json-output", "j"),
    Flag("output", "o", "FILE"),
    Flag("append"),
    Flag("log-fd", "", "FD"),
    Flag("metric-only"),
    Flag("big-num", "B"),
    Flag("quiet"),
    Flag("verbose", "v"),
]

OWN_FORMULAS = "name the events with -e, or write a formula with -M"
NO_BPF = "counting does not use BPF"

REFUSED = [
    Flag("transaction", "T", advice=OWN_FORMULAS),
    Flag("smi-cost", advice=OWN_FORMULAS),
    Flag("iostat", advice=OWN_FORMULAS),
    Flag("record-tpebs", advice=OWN_FORMULAS),
    Flag("bpf-prog", "b", advice=NO_BPF),
    Flag("bpf-counters", advice=NO_BPF),
    Flag("bpf-attr-map", advice=NO_BPF),
    Flag("hybrid-merge", advice="the types of core are merged unless --no-merge is given"),
    Flag("group", "g", advice="put the events in braces: -e '{a,b}'"),
]

HELP = Flag("help", "h")
EXPORT_JSON = Flag("export-json", "", "FILE")

REPORTS = [
    Flag("trace-by", "", "FIELD"),
    Flag("trace-span", "", "A,B[,KEY]"),
    Flag("sched"),
    Flag("syscalls"),
    Flag("gpu"),
    Flag("flamegraph", "", "FILE"),
    Flag("profile", "", "EVENTS"),
    Flag("call-graph", "", "MODE"),
    Flag("debug-dir", "", "DIR"),
    Flag("debuginfod"),
    Flag("timeline", "", "FILE"),
    Flag("wait-threshold", "", "MS"),
]

OURS = [
    Flag("changed-only"),
    Flag("export-dir", "", "DIR"),
    Flag("export-series", "", "FILE"),
    Flag("warmup", "", "N"),
    Flag("no-multiplex"),
    Flag("per-process"),
    Flag("per-comm"),
    Flag("regions"),
    Flag("baseline", "", "FILE"),
    Flag("fail-if", "", "LIMIT"),
    Flag("margin", "", "PERCENT"),
    Flag("export-markdown", "", "FILE"),
    Flag("export-html", "", "FILE"),
    Flag("trace", "", "EVENTS"),
    *REPORTS,
    Flag("mmap-pages", "m", "PAGES"),
    Flag("collector", "", "HOW"),
    Flag("record", "", "FILE"),
    Flag("max-trace-size", "", "SIZE"),
    EXPORT_JSON,
    Flag("explain"),
    Flag("strict"),
    Flag("import-tables", "", "PATH"),
    HELP,
    Flag("version"),
]

STAT = PERF + OURS

SHARED_WITH_COMPARE = """
    event filter pfm-events metrics detailed all-user all-kernel cputype all-cpus cpu no-inherit
    no-multiplex repeat warmup pre post sync margin fail-if output quiet export-json
    export-markdown explain strict help topdown td-level metric-no-group metric-no-merge
    metric-no-threshold baseline changed-only export-html profile call-graph flamegraph
    per-comm regions debug-dir debuginfod""".split()

SHARED_WITH_REPORT = """
    metrics baseline fail-if margin changed-only export-markdown export-html output quiet
    field-separator json-output metric-only table export-json strict help""".split()

SUBCOMMANDS = {
    "stat": STAT,
    "compare": [
        *(flag for flag in STAT if flag.name in SHARED_WITH_COMPARE),
        Flag("time-budget", "", "SEC"),
        Flag("shell", "", "[PROGRAM]"),
        Flag("show-output"),
        Flag("parameter", "P", "NAME=VALUES"),
        Flag("name", "", "TEMPLATE"),
        Flag("command-input", "", "FILE"),
        Flag("command-output", "", "WHERE"),
        Flag("skip-unmatched"),
    ],
    "report": [
        *(flag for flag in STAT if flag.name in SHARED_WITH_REPORT),
        Flag("per-rank"),
        Flag("per-host"),
        Flag("job", "", "ID"),
        Flag("skip-unmatched"),
        Flag("no-big-num"),
    ],
    "analyze": [
        *REPORTS,
        Flag("skip", "", "SEC"),
        Flag("duration", "", "SEC"),
        Flag("output", "o", "FILE"),
        EXPORT_JSON,
        Flag("quiet"),
        Flag("strict"),
        HELP,
    ],
    "list": [Flag("names"), Flag("verbose", "v"), HELP],
    "check": [Flag("tap"), Flag("json", "j"), EXPORT_JSON, Flag("names"), HELP],
}
