"""The machines that can be pretended: their sysfs, their counters and their synthetic counts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

CYCLES = 3_060_000_000  # In one tick. A multiple of 255, so that top-down fractions are exact.
SLOTS = 0x400
TOPDOWN = range(0x8000, 0x8800, 0x100)
FIXED, METRIC = 32, 48  # Counter numbers: general from 0, fixed from 32, top-down bytes from 48.

Format = dict[str, str]
Counters = Callable[[int], list[int]]  # From a config to the counters that can hold it.


@dataclass
class Pmu:
    name: str
    type: int
    format: Format
    events: dict[str, str] = field(default_factory=dict)
    cpus: str = ""  # A hybrid core PMU's CPUs.
    cpumask: str = ""  # Set for a PMU that cannot follow a task.
    core: bool = False
    counters: Counters | None = None  # None: there is no limit.
    generic: dict[int, int] = field(default_factory=dict)  # From PERF_COUNT_HW_* to a config.
    counts: dict[int, int] = field(default_factory=dict)  # From a config to its count in a tick.
    task_share: float = 1.0  # The part of a task's time that is spent on this PMU's CPUs.


@dataclass
class Model:
    vendor: str
    family: int
    model: int
    stepping: int
    table: str  # Its folder among the x86 tables.
    pmus: list[Pmu]

    @property
    def cpuid(self) -> str:
        return f"{self.vendor}-{self.family}-{self.model:X}-{self.stepping:X}"


def first(count: int) -> list[int]:
    return list(range(count))


def any_of(count: int) -> Counters:
    return lambda _config: first(count)


def golden_cove(config: int) -> list[int]:
    code, pair = config & 0xFF, config & 0xFFFF
    if config in TOPDOWN:
        return [METRIC + (config >> 8 & 7)]
    if config in (0x100, 0x300, SLOTS):
        return [FIXED + {0x100: 0, 0x300: 2, SLOTS: 3}[config]]
    if config in (0xC0, 0x3C, 0x13C):
        return [FIXED + {0xC0: 0, 0x3C: 1, 0x13C: 2}[config]] + first(8)
    if pair in (0x4A4, 0x8A4, 0x2CD) or code == 0xCE:
        return [0]
    low = 0 < code < 0x90 and code not in (0x2E, 0x3C)
    return first(4 if low or code >> 4 == 0xD or pair in (0x1A3, 0x2A3, 0x8A3) else 8)


def gracemont(config: int) -> list[int]:
    if config == 0x300:
        return [FIXED + 2]
    fixed = {0xC0: 0, 0x3C: 1, 0x13C: 2}.get(config)
    return ([] if fixed is None else [FIXED + fixed]) + first(6)


BASIC = dict(event="config:0-7", umask="config:8-15", edge="config:18", inv="config:23")
X86 = dict(BASIC, cmask="config:24-31")
INTEL = dict(X86, pc="config:19", offcore_rsp="config1:0-63", ldlat="config1:0-15")
BOX = dict(BASIC, thresh="config:24-31")
FREE_RUNNING = dict(event="config:0-7", umask="config:8-15")
GENERIC_NAMES = {0: "cpu-cycles", 1: "instructions", 2: "cache-references", 3: "cache-misses",
                 4: "branch-instructions", 5: "branch-misses", 6: "bus-cycles",
                 7: "stalled-cycles-frontend", 9: "ref-cycles"}
INTEL_GENERIC = {0: 0x3C, 1: 0xC0, 2: 0x4F2E, 3: 0x412E, 4: 0xC4, 5: 0xC5, 6: 0x13C, 9: 0x300}
INTEL_COUNTS = {0x3C: CYCLES, 0xC0: 2 * CYCLES, 0x300: 2 * 10**9, 0x13C: 2 * 10**9,
                0xC4: 10**9, 0xC5: 2 * 10**7, 0x4F2E: 4 * 10**7, 0x412E: 10**7}


def aliases(generic: dict[int, int], others: dict[str, int]) -> dict[str, str]:
    named = {GENERIC_NAMES[number]: config for number, config in generic.items()} | others
    return {name: f"event={config & 0xFF | config >> 32 << 8:#04x},umask={config >> 8 & 0xFF:#04x}"
            for name, config in named.items()}


def big_core() -> Pmu:
    names = "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound"
    in_255ths = (102, 17, 51, 85, 17, 14, 34, 51)
    named = {"slots": SLOTS} | {f"topdown-{n}": c for n, c in zip(names.split(), TOPDOWN)}
    counts = INTEL_COUNTS | {SLOTS: 6 * CYCLES, 0x1A4: 6 * CYCLES}
    counts |= {config: 6 * CYCLES * part // 255 for config, part in zip(TOPDOWN, in_255ths)}
    return Pmu("cpu", 4, dict(INTEL, frontend="config1:0-23"), aliases(INTEL_GENERIC, named),
               core=True, counters=golden_cove, generic=INTEL_GENERIC, counts=counts)


def small_core() -> Pmu:
    named = {"topdown-retiring": 0xC2, "topdown-bad-spec": 0x73, "topdown-fe-bound": 0x71,
             "topdown-be-bound": 0x74}
    percents = zip(named.values(), (30, 10, 25, 35))
    counts = INTEL_COUNTS | {config: 5 * CYCLES * part // 100 for config, part in percents}
    return Pmu("cpu_atom", 20, INTEL, aliases(INTEL_GENERIC, named), cpus="1", core=True,
               counters=gracemont, generic=INTEL_GENERIC, counts=counts, task_share=0.25)


def zen4_core() -> Pmu:
    generic = {0: 0x76, 1: 0xC0, 2: 0xFF60, 3: 0x964, 4: 0xC2, 5: 0xC3, 7: 0xA9, 9: 0x100000120}
    slots = 6 * CYCLES
    counts = {0x76: CYCLES, 0xC0: 2 * CYCLES, 0xC2: 10**9, 0xC3: 2 * 10**7, 0xFF60: 4 * 10**7,
              0x964: 10**7, 0x1000001A0: slots // 5, 0x100001EA0: slots * 3 // 10,
              0x1000060A0: slots // 20, 0xC1: slots * 2 // 5, 0x7AA: slots * 45 // 100}
    return Pmu("cpu", 4, dict(X86, event="config:0-7,32-35"), aliases(generic, {}), core=True,
               counters=any_of(6), generic=generic, counts=counts)


def fixed_function(name: str, number: int, events: dict[str, int], cpumask: str = "") -> Pmu:
    return Pmu(name, number, {"event": "config:0-63"},
               {alias: f"event={code:#04x}" for alias, code in events.items()}, cpumask=cpumask)


def residencies(*states: int) -> dict[str, int]:
    return {f"c{state}-residency": code for code, state in enumerate(states)}


def common_pmus(intel: bool) -> list[Pmu]:
    msr = fixed_function("msr", 21, dict(tsc=0, aperf=1, mperf=2, smi=4))
    msr.counts = {0: 2 * 10**9, 1: CYCLES, 2: 2 * 10**9, 4: 0}
    domains = {"energy-pkg": 2} | ({"energy-ram": 3} if intel else {})
    power = fixed_function("power", 22, domains, "0")
    power.counts = {2: 42 << 32, 3: 5 << 32}
    for name in domains:
        power.events |= {name + ".scale": repr(2.0**-32), name + ".unit": "Joules"}
    if not intel:
        return [msr, power]
    return [msr, power, fixed_function("cstate_pkg", 23, residencies(2, 3, 6, 7, 8, 9, 10), "0"),
            fixed_function("cstate_core", 24, residencies(1, 3, 6, 7), "0-1")]


def intel_uncore(pairs: dict[str, Format], singles: dict[str, Format]) -> list[Pmu]:
    named = [(f"{kind}_{unit}", form) for kind, form in pairs.items() for unit in (0, 1)]
    return [Pmu(f"uncore_{name}", 30 + index, form, cpumask="0", counters=any_of(4))
            for index, (name, form) in enumerate(named + list(singles.items()))]


# The CXL units are left out, so that some of the table's events have no PMU.
def server_uncore() -> list[Pmu]:
    wide = dict(BOX, umask="config:8-15,32-55")
    cha = dict(BOX, umask="config:8-15,32-63", tid_en="config:16", filter_tid="config1:0-9")
    iio = dict(BOX, thresh="config:24-35", ch_mask="config:36-47", fc_mask="config:48-50")
    return intel_uncore(dict(cha=cha, imc=BOX, irp=BOX, m2pcie=BOX, m2m=wide, upi=wide, m3upi=wide,
                             iio=iio, m2hbm=wide, mchbm=BOX, mdf=BOX,
                             iio_free_running=FREE_RUNNING), dict(pcu=BOX, ubox=BOX))


def client_uncore() -> list[Pmu]:
    return intel_uncore(dict(arb=X86, imc=FREE_RUNNING, imc_free_running=FREE_RUNNING),
                        dict(clock=dict(event="config:0-7")))


def amd_uncore() -> list[Pmu]:
    l3 = dict(event="config:0-7", umask="config:8-15", coreid="config:42-44",
              enallslices="config:46", enallcores="config:47", sliceid="config:48-50",
              threadmask="config:56-57")
    df = dict(event="config:0-7,32-37", umask="config:8-15,24-27")
    umc = dict(event="config:0-7", rdwrmask="config:8-9")
    boxes = (("amd_l3", l3, 6), ("amd_df", df, 16), ("amd_umc_0", umc, 4), ("amd_umc_1", umc, 4))
    return [Pmu(name, 30 + index, form, cpumask="0", counters=any_of(count))
            for index, (name, form, count) in enumerate(boxes)]


MODELS = {
    "spr": Model("GenuineIntel", 6, 0x8F, 4, "sapphirerapids",
                 [big_core(), *common_pmus(True), *server_uncore()]),
    "adl": Model("GenuineIntel", 6, 0x97, 2, "alderlake",
                 [replace(big_core(), name="cpu_core", cpus="0", task_share=0.75), small_core(),
                  *common_pmus(True), *client_uncore()]),
    "zen4": Model("AuthenticAMD", 25, 0x11, 1, "amdzen4",
                  [zen4_core(), *common_pmus(False), *amd_uncore()]),
}
