"""Each flag's name, letter, value, opposite and prefixes, and what it refuses."""

import re

from flag_table import OURS, PERF, REFUSED, STAT, SUBCOMMANDS
from harness import Case, main

# Every long spelling that comes from perf, and the flag that it belongs to.
PERF_FORMS = {name: flag for flag in PERF + REFUSED
              for name in ([flag.name] if flag.needs_value else [flag.name, flag.opposite])}

# As in perf, a prefix never drops a flag's "no-": --me does not reach --merge.
SHORTENED = [name for name, flag in PERF_FORMS.items()
             if name == flag.name or name.startswith("no-")]

STAT_NAMES = {*PERF_FORMS, *(flag.name for flag in OURS)}


def prefixes(names):
    return sorted({name[:length] for name in names for length in range(1, len(name))})


def choices(prefix):
    return [name for name in SHORTENED if name.startswith(prefix)]


def refusal(flag):
    letter = f" (-{flag.letter})" if flag.letter else ""
    return f"perf's option --{flag.name}{letter} is not supported: {flag.advice}"


class FlagCase(Case):
    def reaches(self, subcommand, typed, name, flag):
        """A misused flag is named in full, which shows where `typed` led."""
        if flag.advice:
            self.fails([subcommand, f"--{typed}"], refusal(flag))
        elif flag.needs_value:
            self.fails([subcommand, f"--{typed}"], f"--{name} needs a value: {flag.value}")
        elif not flag.value:
            self.fails([subcommand, f"--{typed}=1"], f"--{name} takes no value")
        elif name == "per-cache":
            self.fails([f"--{typed}=1"], "--per-cache takes a cache level such as L2, not '1'")
        elif name == "no-per-cache":
            self.ok(["--per-cache", f"--{typed}", "--explain", "-n"])
        else:
            self.ok([subcommand, f"--{typed}=1", "--help"])

    def is_unknown(self, subcommand, typed):
        with self.subTest(subcommand=subcommand, typed=typed):
            self.assertRegex(self.exits(125, [subcommand, f"--{typed}"]).stderr,
                             rf"\Aforge-stat: (unknown option '--{typed}'|option '--{typed}' is "
                             rf"for [a-z, ]+, not for {subcommand}): "
                             r"(see --help|did you mean '--[a-z-]+'\?)\n\Z")


class Names(FlagCase):
    def test_long_names(self):
        for subcommand, flags in SUBCOMMANDS.items():
            for flag in flags:
                # A recording has its events already, so they may be left out.
                if (subcommand, flag.name) != ("analyze", "profile"):
                    self.reaches(subcommand, flag.name, flag.name, flag)

    def test_letters(self):
        for subcommand, flags in SUBCOMMANDS.items():
            for flag in (flag for flag in flags if flag.letter):
                if flag.needs_value:
                    self.fails([subcommand, f"-{flag.letter}"],
                               f"-{flag.letter} needs a value: {flag.value}")
                else:
                    self.fails([subcommand, f"-{flag.letter}Z"], "unknown option '-Z': see --help")

    def test_a_switch_takes_no_word(self):
        for subcommand, flags in SUBCOMMANDS.items():
            for flag in (flag for flag in flags if not flag.needs_value):
                self.fails([subcommand, f"--{flag.name}", "-Z"], "unknown option '-Z': see --help")

    def test_opposites_of_perfs_switches(self):
        for flag in (flag for flag in PERF + REFUSED if not flag.needs_value):
            self.reaches("stat", flag.opposite, flag.opposite, flag)

    def test_nothing_else_has_an_opposite(self):
        for subcommand, flags in SUBCOMMANDS.items():
            for flag in flags:
                if subcommand != "stat" or not (flag.opposite in PERF_FORMS
                                                or choices(flag.opposite)):
                    self.is_unknown(subcommand, flag.opposite)

    def test_refused_flags(self):
        for flag in REFUSED:
            words = [f"--{flag.name}", f"--{flag.name}=1"]
            words += [f"-{flag.letter}", f"-{flag.letter}1", f"-v{flag.letter}"] * len(flag.letter)
            for word in words:
                self.fails([word, "true"], refusal(flag))

    def test_a_flag_of_another_subcommand_says_whose_it_is(self):
        self.fails("compare --null", "option '--null' is for stat, not for compare: see --help")
        self.fails("-P n=1,2 true", "option '-P' is for compare, not for stat: see --help")
        self.fails("check --strict", "option '--strict' is for stat, compare, analyze and report, "
                   "not for check: see --help")

    def test_subcommands_do_not_take_stats_flags(self):
        for line in ("compare table", "compare null", "compare timeout", "compare version",
                     "analyze event", "analyze trace", "list explain", "check strict"):
            self.is_unknown(*line.split())

    def test_help_names_every_flag(self):
        for start, flags in [("", STAT), *SUBCOMMANDS.items()]:
            with self.subTest(subcommand=start):
                done = self.ok(f"{start} --help")
                self.assertEqual(done.stderr, "")
                wanted = {f"--{flag.name}" for flag in flags}
                wanted |= {f"-{flag.letter}" for flag in flags if flag.letter}
                self.assertEqual(wanted - set(re.findall(r"[\w-]+", done.stdout)), set())

    def test_the_short_help_fits_a_screen_and_names_only_real_flags(self):
        for start in ("", *SUBCOMMANDS):
            with self.subTest(subcommand=start):
                brief = self.ok(f"{start} -h").stdout
                self.assertLessEqual(len(brief.splitlines()), 24)
                width = 80 if start in ("", "stat") else 100
                self.assertLessEqual(max(map(len, brief.splitlines())), width)
                full = self.ok(f"{start} --help").stdout
                self.assertEqual([flag for flag in re.findall(r"--[\w-]+", brief)
                                  if flag not in full], [])

    def test_version(self):
        for line in ("--version", "stat --version", "--version -x, -j"):
            self.assertRegex(self.ok(line).stdout, r"\Aforge-stat \d+\.\d+\.\d+\n\Z")


class Prefixes(FlagCase):
    def test_every_prefix_of_perfs_flags(self):
        for prefix in prefixes(SHORTENED):
            names = choices(prefix)
            if prefix in STAT_NAMES:
                continue
            if len(names) == 1:
                self.reaches("stat", prefix, names[0], PERF_FORMS[names[0]])
            else:
                self.fails([f"--{prefix}"], f"option '--{prefix}' is ambiguous: it could be "
                           + " ".join(f"--{name}" for name in names))

    def test_examples(self):
        for typed, name in [("e", "event"), ("o", "output"), ("j", "json-output"), ("q", "quiet"),
                            ("ver", "verbose"), ("tim", "timeout"), ("rep", "repeat"),
                            ("tra", "transaction"), ("recor", "record-tpebs"),
                            ("h", "hybrid-merge"), ("no-sc", "no-scale"), ("no-mer", "no-merge")]:
            self.reaches("stat", typed, name, PERF_FORMS[name])
        self.fails("--all", "option '--all' is ambiguous: it could be "
                   "--all-user --all-kernel --all-cpus")
        self.fails("--interval=5", "option '--interval' is ambiguous: it could be "
                   "--interval-print --interval-count --interval-clear")

    def test_a_prefix_takes_its_value(self):
        for line in ("--rep x", "--rep=x"):
            self.fails(line, "--repeat takes a whole number from 0 to 2147483647, not 'x'")

    def test_other_flags_of_stat_have_none(self):
        for prefix in prefixes(STAT_NAMES):
            if prefix not in STAT_NAMES and not choices(prefix):
                self.is_unknown("stat", prefix)

    def test_other_subcommands_have_none(self):
        for subcommand in ("compare", "analyze", "report", "list", "check"):
            names = {flag.name for flag in SUBCOMMANDS[subcommand]}
            for prefix in prefixes(names):
                if prefix not in names:
                    self.is_unknown(subcommand, prefix)

    def test_suggestions(self):
        for start, typed, name in [("", "evnt", "event"), ("", "explai", "explain"),
                                   ("", "QUIET", "quiet"), ("", "no_scale", "no-scale"),
                                   ("", "inheri", "inherit"), ("", "topdwn", "topdown"),
                                   ("compare", "shel", "shell"), ("analyze", "shed", "sched"),
                                   ("list", "nmes", "names"), ("check", "jsn", "json")]:
            for value in ("", "=1"):
                self.fails(f"{start} --{typed}{value}",
                           f"unknown option '--{typed}': did you mean '--{name}'?")
        for subcommand in SUBCOMMANDS:
            self.fails([subcommand, "--xyzzy"], "unknown option '--xyzzy': see --help")
        self.fails("---event", "unknown option '---event': did you mean '--event'?")


class Refusals(Case):
    def test_bad_values(self):
        whole = "a whole number from 0 to 2147483647"
        seconds = "a number of seconds, such as 1.5"
        for flags, wanted, values in [
            ("-r,--repeat,--warmup,-I,--interval-count,--timeout,--log-fd,compare -r", whole,
             ["", "x", "-1", "1.5", "0x10", "+1", "2147483648", "true"]),
            ("-D,--delay", "a whole number from -1 to 2147483647", ["-2", "1s"]),
            ("-p,-t,--pid", "ids separated by commas", ["", "0", "1,", "-1", "[1,2]"]),
            ("-C,--cpu", "a list of CPUs such as 0-3,8", ["", "x", "3-1"]),
            ("-x,--field-separator", "at least one character", [""]),
            ("--margin,compare --margin", "a percentage such as 0.5%", ["", "-1%", "%%"]),
            ("-m,--mmap-pages", "a number of pages, or a size such as 16M, up to 1G", ["0", "2G"]),
            ("--max-trace-size", "a size such as 500000, 64K, 256M or 2G", ["0", "1T"]),
            ("--timeline,analyze --timeline", "a name ending in .html, .json or .json.gz", ["a"]),
            ("--trace-by,analyze --trace-by", "the name of a field, or comm, pid, tid or cpu",
             ["", "a,,b"]),
            ("--wait-threshold", "a number of milliseconds, such as 1.5", ["-1", "x"]),
            ("compare --time-budget,analyze --skip,analyze --duration", seconds, ["", "-1", "inf"]),
            ("-e cs --filter", "an expression", ["", " "]),
        ]:
            for words in map(str.split, flags.split(",")):
                for value in values:
                    self.fails([*words, value], f"{words[-1]} takes {wanted}, not '{value}'")
        self.fails("--fail-if cs", "--fail-if 'cs': it has no > or <\n"
                   "  write it as 'EVENT>+2%', 'EVENT<-2%' or 'EVENT>100M', in quotes")
        self.fails("--control x true", "--control takes fd:CTL[,ACK] or fifo:CTL[,ACK], not 'x'")
        self.fails("analyze" + " --trace-by a" * 17, "--trace-by may be given at most 16 times")

    def test_contradictions(self):
        needs_baseline = " needs --baseline, or the subcommand compare"
        needs_trace = " needs events to sample: name them with --trace"
        for line, message in [
            ("", "nothing to count: give a command, or see --help"),
            ("stat", "nothing to count: give a command, or see --help"),
            ("--all-user --all-kernel true", "--all-user and --all-kernel exclude each other"),
            ("-n -e cs true", "--null counts no events, so it excludes -e, -M and -d"),
            ("-nd true", "--null counts no events, so it excludes -e, -M and -d"),
            ("-G a --for-each-cgroup b true", "-G and --for-each-cgroup exclude each other"),
            ("-p 1 -t 1 true", "-p and -t exclude each other"),
            ("-G a -p 1 true",
             "cgroups are counted on CPUs, so they exclude -p, -t and --per-thread"),
            ("--per-thread -C 0 true", "--per-thread needs a command, -p, -t or -a"),
            ("-A true", "-A and --per-* divide the counts by CPU, so they need -a or -C"),
            ("-A --per-core", "--per-core cannot be combined with another of -A and --per-*"),
            ("--per-die -A", "-A cannot be combined with another of -A and --per-*"),
            ("--interval-count 1 true", "--interval-count needs -I"),
            ("-D -1 true", "-D -1 needs --control: nothing else could start the counting"),
            ("-r 2", "-r needs a command to repeat"),
            ("--warmup 1", "--warmup needs a command to repeat"),
            ("--no-multiplex", "--no-multiplex needs a command to repeat"),
            ("--no-multiplex -I 10 true", "--no-multiplex joins the totals of several runs, so it "
             "excludes -I and tracing, which follow one"),
            ("--table true", "--table needs -r"),
            ("-x, -j true", "-x and -j exclude each other"),
            ("-o a --log-fd 1 true", "-o and --log-fd exclude each other"),
            ("-o a --export-json a true",
             "-o and --export-json name the same file, 'a': each needs a file of its own"),
            ("-n --baseline a true",
             "--null counts nothing to compare with --baseline: use -e duration_time"),
            ("--fail-if 'cs>+1%' true", "--fail-if" + needs_baseline),
            ("--margin 1 true", "--margin" + needs_baseline),
            ("--export-markdown a true", "--export-markdown" + needs_baseline),
            ("--trace-by cpu true", "--trace-by" + needs_trace),
            ("--record a true", "--record" + needs_trace),
            ("-m 4 true", "-m" + needs_trace),
            ("--max-trace-size 1M true",
             "--max-trace-size limits the file of --record, so it needs that"),
            ("--wait-threshold 1 true", "--wait-threshold needs --timeline"),
            ("compare", "compare takes two or more commands, each in quotes: see compare --help"),
            ("compare a", "compare takes two or more commands, each in quotes: see compare --help"),
            ("compare true ''", "command 2 is empty"),
            ("compare -r 2 --time-budget 1 a b", "-r and --time-budget exclude each other"),
            ("analyze", "analyze takes one recording: see analyze --help"),
            ("analyze a b", "analyze takes one recording: see analyze --help"),
            ("analyze -o a a", "writing 'a' would destroy the recording"),
            ("analyze --duration 0 a", "--duration must be more than 0"),
            ("check --tap -j",
             "TAP and JSON cannot share stdout; use --tap with --export-json FILE"),
            ("check xyzzy", "no rule matches 'xyzzy'; `forge-stat check --names` lists them"),
            ("check group-raed", "no rule matches 'group-raed'; did you mean 'group-read'?"),
        ]:
            self.fails(line, message)


if __name__ == "__main__":
    main()
