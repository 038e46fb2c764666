"""The exit statuses."""

import signal

from harness import FAULTS, FIXTURES, UNSUPPORTED, Case, main

COMPARE = f"compare -r3 -e {FAULTS}"


class Statuses(Case):
    def test_the_commands_own(self):
        for status in (0, 1, 2, 42, 125, 126, 127, 255):
            for flags in ("", "-r2", "-j", "--quiet"):
                self.exits(status, f"-e {FAULTS} {flags} sh -c 'exit {status}'")
            self.exits(status, f"{COMPARE} --shell true 'exit {status}'")

    def test_a_signal(self):
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGUSR1):
            self.exits(128 + number, f"-e {FAULTS} sh -c 'kill -{int(number)} $$'")
        self.exits(128 + signal.SIGKILL, f"{COMPARE} --shell true 'kill -9 $$'")

    def test_a_signal_is_passed_on_and_the_counts_printed(self):
        done = self.exits(128 + signal.SIGTERM,
                          f"-e {FAULTS} sh -c 'kill -TERM $PPID; exec sleep 20'")
        self.assertIn(FAULTS, done.stderr)

    def test_a_command_that_cannot_run(self):
        (self.folder / "plain").write_text("")
        for start in (f"-e {FAULTS}", f"{COMPARE} true"):
            self.fails(f"{start} ./plain", "cannot run './plain': Permission denied", 126)
            self.fails(f"{start} ./absent", "cannot run './absent': No such file or directory", 127)

    def test_a_command_that_forge_stat_ended(self):
        self.ok("-n --timeout 10 sleep 20")
        self.ok(f"-e {FAULTS} -I 10 --interval-count 1 sleep 20")

    def test_an_unsupported_event_fails_only_when_strict(self):
        self.ok(f"-e {UNSUPPORTED} true")
        self.ok(f"--strict -e {FAULTS} true")
        self.fails(f"--strict -e {UNSUPPORTED} echo ran",
                   f"--strict: '{UNSUPPORTED}' not supported: this kernel has no such event")
        self.exits(125, f"--explain --strict -e {UNSUPPORTED}")

    def test_own_failures(self):
        self.fails("-n --pre false true", "--pre 'false' failed with status 1")
        self.fails("-n --quiet --post 'exit 3' true", "--post 'exit 3' failed with status 3")
        self.fails("-n -o absent/a true", "cannot open 'absent/a': No such file or directory")
        self.fails("-n --log-fd 99 true", "--log-fd: descriptor 99 is not open for writing")
        self.fails("analyze absent", "cannot open 'absent': No such file or directory")
        for flags in ("-e xyzzy", "-M xyzzy", "-o /dev/full", "--baseline absent"):
            self.assertRegex(self.exits(125, f"{flags} true").stderr, r"\Aforge-stat: ")

    def test_gates(self):
        for formula, limit, status in [("2", "m>+1%", 0), ("2", "m>-1%", 1), ("2", "n>+1%", 125),
                                       ("2/0", "m>+1%", 125)]:
            self.exits(status, f"compare -r3 -M 'm={formula}+0*{FAULTS}' --fail-if '{limit}' "
                       "true true")

    def test_a_recording_that_was_cut_short(self):
        whole = (FIXTURES / "sched" / "perf.data").read_bytes()
        (self.folder / "cut.data").write_bytes(whole[:len(whole) // 2])
        self.ok("analyze cut.data")
        self.exits(125, "analyze --strict cut.data")

    def test_a_list_with_no_match(self):
        done = self.ok("list xyzzy")
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr,
                         r"\Aforge-stat: nothing that this machine can count matches 'xyzzy'\n")


if __name__ == "__main__":
    main()
