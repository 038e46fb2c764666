"""The corners of perf's grammar, where general-purpose parsers do something else."""

import re

from harness import (CLOCK, FAULTS, FIXTURES, Case, main, needs_cgroups, needs_root,
                     needs_tracepoints, parse_json)

AWKWARD = ["-", "--", "-1", "-j", "--quiet", "--help", "-h", "a,b", ",", "[a,b]", "[]", "[[a]]",
           "{}", '"a"', "'a'", "`a`", '"', "a=b", "=", "==", "%%", "++", " ", "a b", "\\n", "@a",
           "/a", "true", "stat", "list", "compare"]
WHOLE = "takes a whole number from 0 to 2147483647"
COUNT = f"-e {FAULTS}"


class Values(Case):
    def separates_with(self, words, separator):
        with self.subTest(words=words):
            row = self.ok([*words, "-e", "duration_time", "true"]).stderr
            fields = [r"\d+", "ns", "duration_time", r"\d+", r"100\.00", ".*"]
            self.assertRegex(row, r"\A" + re.escape(separator).join(fields) + r"\n\Z")

    def test_a_value_arrives_as_typed(self):
        for value in AWKWARD:
            for words in (["-x", value], [f"-x{value}"], ["--field-separator", value],
                          [f"--field-separator={value}"], [f"--field={value}"]):
                self.separates_with(words, value)

    def test_in_every_subcommand(self):
        for value in AWKWARD:
            self.fails(["compare", "a", "--warmup", value], f"--warmup {WHOLE}, not '{value}'")
            self.fails(["analyze", "a", f"--timeline={value}"],
                       f"--timeline takes a name ending in .html, .json or .json.gz, not '{value}'")
        self.ok("check --export-json --tap foreign-leader")
        self.assertEqual(parse_json(self.read("--tap"))["schema"], 1)

    def test_in_a_flag_that_may_be_repeated(self):
        for value in AWKWARD:
            self.fails(["-p", value], f"-p takes ids separated by commas, not '{value}'")
        self.assertRegex(self.exits(125, "-e [cs,cs] true").stderr,
                         r"\Aforge-stat: unknown event '\[cs'\n  \[cs,cs\]\n")

    def test_backslash_t_is_a_tab(self):
        self.separates_with(["-x", "\\t"], "\t")

    def test_empty_values(self):
        for flags in ("--pre ''", "--pre=", "--post ''", "--post="):
            self.assertEqual(self.ok(f"-n {flags} echo ran").stdout, "ran\n")
        self.fails("--field-separator= true",
                   "--field-separator takes at least one character, not ''")
        self.fails("--repeat= 3", f"--repeat {WHOLE}, not ''")
        self.fails("--quiet= true", "--quiet takes no value")

    def test_a_hook_that_looks_like_a_flag(self):
        self.assertRegex(self.exits(125, "-n --pre --quiet true").stderr,
                         r"forge-stat: --pre '--quiet' failed with status \d+\n\Z")

    def test_a_hook_keeps_its_quotes(self):
        done = self.ok(["-n", "--pre", "'echo' '[a,b]'", '--post="echo" "c=%%"', "true"])
        self.assertEqual(done.stdout, "[a,b]\nc=%%\n")

    def test_a_delay_of_minus_one(self):
        for flag in ("-D -1", "-D-1", "--delay -1", "--delay=-1"):
            self.fails(f"{flag} true",
                       "-D -1 needs --control: nothing else could start the counting")

    def test_numbers_are_decimal(self):
        self.assertEqual(self.ok("-n -r 010 echo").stdout, "\n" * 10)

    def test_output_to_a_dash_is_the_usual_stream(self):
        done = self.ok(f"-o - -x, {COUNT} true")
        self.assertEqual((done.stdout, done.stderr.split(",")[2]), ("", FAULTS))
        self.assertIn(FAULTS, self.ok(f"compare -o - -r2 {COUNT} true true").stdout)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_switch_takes_no_truth_value(self):
        for value in ("true", "false", "0", "1"):
            self.fails(f"--scale={value} true", "--scale takes no value")
        self.fails("-j=1 true", "unknown option '-=': see --help")
        self.exits(1, "-n --quiet false")

    def test_per_cache_never_takes_the_next_word(self):
        self.fails("--per-cache L2",
                   "-A and --per-* divide the counts by CPU, so they need -a or -C")
        for flag in ("--per-cache=L2", "--per-cache=l1", "--per-cache="):
            self.ok(f"{flag} --help")
        for value in ("2", "L0", "L10", "true"):
            self.fails(f"--per-cache={value}",
                       f"--per-cache takes a cache level such as L2, not '{value}'")

    def test_shell_never_takes_the_next_word(self):
        def words(flag):
            document = self.export(f"compare -r1 {COUNT} {flag} 'true a' 'true b'")
            return document["commands"][0]["words"]

        self.assertEqual(words(""), ["true", "a"])
        self.assertEqual(words("--shell"), ["/bin/sh", "-c", "true a"])
        self.assertEqual(words("--shell="), ["/bin/sh", "-c", "true a"])
        self.assertEqual(words("--shell=bash"), ["bash", "-c", "true a"])
        self.assertEqual(words("--shell=bash --shell"), ["/bin/sh", "-c", "true a"])
        for shell in ("bash", "/bin/sh"):
            self.fails(f"compare --shell {shell} true true",
                       f"--shell takes its value after =, as in --shell={shell}")


class Order(Case):
    def plan(self, line):
        return self.ok(f"--explain {line}").stdout

    def test_detail_adds_up(self):
        marks = ["L1-dcache-loads", "dTLB-loads", "L1-dcache-prefetches"]
        for flags, level in [("", 0), ("-d", 1), ("-dd", 2), ("-d --detailed", 2), ("-ddd", 3),
                             ("-dddd", 3), ("-dd --no-detailed", 0), ("-dd --no-detailed -d", 1)]:
            plan = self.plan(flags)
            self.assertEqual([mark for mark in marks if mark in plan], marks[:level], flags)

    def test_bundles(self):
        self.assertEqual(self.ok("-nr3 echo").stdout, "\n" * 3)
        self.assertEqual(self.ok("-nr 2 echo").stdout, "\n" * 2)
        self.assertRegex(self.ok(f"-vx, -e{FAULTS} true").stderr,
                         rf"(?ms)^kernel group 0$.*^\d+,,{FAULTS},")
        self.fails("-r=3 true", f"-r {WHOLE}, not '=3'")
        self.fails("-rv true", f"-r {WHOLE}, not 'v'")
        self.fails("-vr", "-r needs a value: N")
        self.fails("-v- true", "unknown option '--': see --help")
        self.fails("-quiet true", "unknown option '-q': see --help")

    @needs_root
    def test_a_bundle_of_switches(self):
        self.assertRegex(self.csv(f"-aA {COUNT} true")[0][0], r"^CPU\d+$")

    def test_the_last_value_wins(self):
        self.assertEqual(self.ok("-n -r 5 --repeat 2 --pre 'echo a' --pre 'echo b' true").stdout,
                         "b\nb\n")
        self.assertIn(f";{FAULTS};", self.ok(f"-x, -x';' {COUNT} true").stderr)
        self.ok("-n -o a -o b true")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["b"])

    def test_every_value_is_checked_in_turn(self):
        self.fails("-r x -r 2 true", f"-r {WHOLE}, not 'x'")
        self.fails("-r x -I y --xyzzy", f"-r {WHOLE}, not 'x'")
        self.fails("-I y -r x --xyzzy", f"-I {WHOLE}, not 'y'")
        self.fails("--xyzzy -r x", "unknown option '--xyzzy': see --help")
        self.fails("-r x --all", f"-r {WHOLE}, not 'x'")
        self.fails("-r x -I", f"-r {WHOLE}, not 'x'")

    def test_the_last_form_of_a_switch_wins(self):
        self.assertEqual(self.csv(f"-j --no-json-output {COUNT} true")[0][2], FAULTS)
        self.fails("--no-json-output -j -x , true", "-x and -j exclude each other")
        self.assertEqual(self.ok("-n --no-quiet --quiet --quiet true").stderr, "")
        self.assertIn("elapsed", self.ok("-n --quiet --no-quiet true").stderr)
        for flags, scope in [("-i --inherit", None), ("--inherit -i", ["-i"]),
                             ("--no-scale --scale", None), ("--scale --no-scale", ["--no-scale"]),
                             ("-a --no-all-cpus", None), ("-A --aggr", None)]:
            self.assertEqual(self.export(f"{flags} {COUNT} true").get("scope"), scope, flags)

    def test_an_opposite_undoes_only_its_own_aggregation(self):
        self.fails("--per-core --no-per-die -A",
                   "-A cannot be combined with another of -A and --per-*")
        self.ok("--per-core --per-core --no-per-core -A --help")

    def test_events_and_metrics_keep_their_order(self):
        rows = self.csv(f"-e {CLOCK} -M m=minor-faults:u -e {FAULTS},{CLOCK} --event max_rss true")
        self.assertEqual([row[2] for row in rows],
                         [CLOCK, "minor-faults:u", FAULTS, CLOCK, "max_rss"])

    def test_a_filter_needs_its_event(self):
        for flags in ("--filter a -e cs", "-e cs -M IPC --filter a", "--pfm-events x --filter a",
                      "--trace cs -M IPC --filter a"):
            self.fails(flags, "--filter must follow the -e or --trace that names its tracepoint")

    @needs_tracepoints
    def test_a_filter_belongs_to_the_event_before_it(self):
        plan = self.plan("-e sched:sched_switch --filter prev_pid==1 --filter next_pid==2 "
                         "--trace sched:sched_waking --filter pid==3 -e sched:sched_process_exit "
                         "-e sched:sched_wakeup --filter pid==4")
        self.assertEqual(dict(re.findall(r"sched:(\w+) .* filter='(.*)'", plan)),
                         {"sched_switch": "(prev_pid==1) && (next_pid==2)",
                          "sched_waking": "pid==3", "sched_wakeup": "pid==4"})

    @needs_cgroups
    def test_a_cgroup_belongs_to_the_events_before_it(self):
        for flags, cgroups in [("-e cs -G / -e cs", ["/", ""]), ("-e cs,cs -G /", ["/", "/"]),
                               ("-e cs,cs -G ,/", ["", "/"]),
                               ("-e cs -G '' -e cs -G /", ["", "/"])]:
            self.assertEqual([row[3] for row in self.csv(f"{flags} true")], cgroups, flags)
        self.fails("-G / -e cs true",
                   "-G names more cgroups (1) than events (0): each follows its event's -e")

    def test_help_waits_for_the_other_flags(self):
        for start in ("", "compare", "analyze", "list", "check"):
            self.fails(f"{start} --help --xyzzy", "unknown option '--xyzzy': see --help")
        self.fails("--help -r x", f"-r {WHOLE}, not 'x'")
        self.fails("--version -r", "-r needs a value: N")
        usage = self.ok("--help").stdout
        for line in ("--help -x, -j", "--version --help", "--help false", "--help -h"):
            self.assertEqual(self.ok(line).stdout, usage)
        for line in ("-h -h", "-vh"):
            self.assertEqual(self.ok(line).stdout, self.ok("-h").stdout)


class Words(Case):
    def test_the_command_gets_its_words_untouched(self):
        self.script("show", r"""printf '<%s>' "$@" """)
        words = [*AWKWARD, "", "-e", "cs", "--", "--rep", "3", "--version", "--xyzzy", "--"]
        for start in (["-n"], ["-n", "--"], ["stat", "-n"], ["stat"], ["--"], []):
            for arguments in (words, ["--", "a"], ["--help"]):
                self.assertEqual(self.ok([*start, "show", *arguments]).stdout,
                                 "".join(f"<{word}>" for word in arguments))

    def test_odd_names_of_commands(self):
        for line, name in [("-n -", "-"), ("-n -- --", "--"), ("-n -- -n", "-n"), ("-- -1", "-1"),
                           ("-n ++", "++"), ("-n %%", "%%"), ("-n [a,b]", "[a,b]"),
                           ("-n a=b", "a=b"), ("-- --help", "--help"), ("comp", "comp")]:
            self.fails(line, f"cannot run '{name}': command not found", 127)

    def test_a_negative_number_is_a_flag(self):
        for start in ("", "compare a b", "analyze", "list", "check"):
            self.fails(f"{start} -1", "unknown option '-1': see --help")

    def test_a_subcommand_is_only_the_first_word(self):
        for name in ("stat", "compare", "analyze", "list", "check"):
            self.script(name, "echo program")
            for start in ("--", "-n", "stat"):
                self.assertEqual(self.ok(f"{start} {name}").stdout, "program\n")

    def test_stat_record_and_report(self):
        for name in ("record", "report"):
            self.script(name, "echo program")
            for start in ("", "stat", "stat -n"):
                if (start, name) == ("", "report"):
                    continue
                self.fails(f"{start} {name} -- true",
                           f"perf's `stat {name}` is not supported: save counts with "
                           "--export-json, and print them or perf's file with `forge-stat report`. "
                           "To run a program of that name, put -- before it")
            self.assertEqual(self.ok(f"stat -n -- {name}").stdout, "program\n")

    def test_compare_takes_flags_anywhere(self):
        texts = ["true [a,b]", "true -r 5", "'true'"]
        document = self.export(["compare", texts[0], "-r", "2", texts[1], "-e", FAULTS, texts[2]])
        self.assertEqual([(one["command"], len(one["run_elapsed_ns"]))
                          for one in document["commands"]], [(text, 2) for text in texts])

    def test_compare_takes_no_flags_after_two_dashes(self):
        for words, name in [("-- true --quiet", "--quiet"), ("true -- true -r2", "-r2"),
                            ("true -- --", "--"), ("true -", "-"), ("true [a,b]", "[a,b]"),
                            ("true ++", "++"), ("true list", "list")]:
            self.fails(f"compare {COUNT} {words}", f"cannot run '{name}': command not found", 127)

    def test_analyze_takes_flags_anywhere(self):
        recording = FIXTURES / "recorded.data"
        self.assertIn("25 samples", self.ok(["analyze", recording]).stdout)
        self.assertEqual(self.ok(["analyze", recording, "--quiet"]).stdout, "")
        self.fails(["analyze", "--", recording, "--quiet"],
                   "analyze takes one recording: see analyze --help")
        self.fails("analyze -- --quiet", "cannot open '--quiet': No such file or directory")

    def test_list_and_check_take_no_flags_after_two_dashes(self):
        self.assertEqual(self.ok("list max_rss --names").stdout, "max_rss\n")
        self.assertEqual(self.ok("list -- max_rss --names").stdout, "Tool events:\n  max_rss\n")
        self.assertIn("no rule matches '--names'", self.exits(125, "check -- reset --names").stderr)

    def test_analyze_reads_a_dash_from_standard_input(self):
        sample = "sh 7 [000] 1.000000: demo:tick: c=1\n"
        self.assertEqual(self.export("analyze - --quiet", text=sample)["trace"]["samples"], 1)

    def test_list_and_check_take_flags_anywhere(self):
        for words in ("--names user_time max_rss", "user_time --names max_rss",
                      "user_time max_rss --names", "--names -- user_time max_rss"):
            self.assertEqual(self.ok(f"list {words}").stdout.split()[:2], ["user_time", "max_rss"])
        for words in ("--names foreign group-read", "foreign --names group-read",
                      "foreign group-read --names", "--names -- foreign group-read"):
            self.assertEqual(self.ok(f"check {words}").stdout, "foreign-leader\ngroup-read\n")

    def test_a_pattern_keeps_its_brackets(self):
        self.assertEqual(self.ok("check --names '[f,x]oreign-leade[r]'").stdout, "foreign-leader\n")


if __name__ == "__main__":
    main()
