"""--export-dir, and the report on a job's ranks: written by hand, and from a real Open MPI."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

from harness import FAULTS, ROOT, Case, main, parse_json

STORES = "mem:0x10000000/8:w:u"


def count(event, value, **more):
    status = "not_supported" if value is None else "counted"
    return {"event": event, "status": status, "value": value, "unit": "", "runs": [value],
            "raw": value or 0, "enabled_ns": 10, "running_ns": 10} | more


class JobCase(Case):
    def rank(self, rank, counts, host="a", ranks=4, job="7.0", cpu="Xeon", to="run", **more):
        machine = {"kernel": "6.1", "cpu": cpu, "cpus": 8, "host": host, "rank": rank,
                   "ranks": ranks, "job": job}
        path = self.folder / to / f"{host}.{job}.{rank}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            json.dumps(
                {
                    "schema": 1,
                    "command": ["solver"],
                    "exit_status": 0,
                    "elapsed_ns": 100,
                    "machine": machine,
                    "counts": counts,
                }
                | more
            )
        )
        return path

    def merged(self, line="run"):
        return parse_json(self.ok(f"report --export-json - {line}").stdout)

    def warnings(self, document):
        return {each["code"]: each["message"] for each in document["diagnostics"]
                if each["severity"] == "warning"}

    def four_ranks(self, to="run", extra=0, runs=1):
        for rank, (cycles, instructions) in enumerate(
            [(100, 400), (100, 100), (700, 350), (100, 150)]
        ):
            self.rank(rank, [count("cycles", cycles + extra, runs=[cycles + extra] * runs),
                             count("instructions", instructions, runs=[instructions] * runs)],
                      host="ab"[rank // 2], to=to,
                      metrics=[{"name": "IPC", "formula": "instructions/cycles",
                                "value": instructions / (cycles + extra), "runs": []}])


class Merging(JobCase):
    def test_sums_spreads_and_metrics_of_the_sums(self):
        self.four_ranks()
        document = self.merged("-M 'twice=2*IPC' run")
        self.assertEqual(document["diagnostics"], [])
        self.assertEqual(document["counts"][0]["value"], 1000)
        self.assertEqual(document["counts"][0]["ranks"] | {"imbalance": 1.8}, {
            "count": 4, "min": 100, "mean": 250, "max": 700, "max_rank": 2, "max_host": "b",
            "imbalance": 1.8, "absent": 0})
        # The mean of the four ratios is 1.75.
        self.assertEqual([(each["name"], each["value"]) for each in document["metrics"]],
                         [("IPC", 1), ("twice", 2)])
        self.assertRegex(
            self.ok("report run").stdout,
            r"(?s)4 ranks on 2 hosts.*cycles +4 +100 +250.00 +700 +180.00% +rank 2 on b",
        )
        self.assertEqual(self.ok("report -x, run").stdout.splitlines()[0],
                         "1000,,cycles,40,100.00,,,4,100,250.00,700,2,b,180.00")
        line = parse_json(self.ok("report -j run").stdout.splitlines()[0])
        self.assertEqual((line["max"], line["max-rank"], line["pcnt-imbalance"]), (700, 2, 180))

    def test_a_merged_result_opens_again(self):
        self.four_ranks()
        first = self.ok("report --export-json all.json run").stdout
        self.assertEqual(self.ok("report all.json").stdout, first)
        self.assertIn(
            "among the results", self.exits(125, "report --export-json run/all.json run").stderr
        )

    def test_rows_by_rank_and_host(self):
        self.four_ranks()
        for flag, wanted in [("--per-rank", {"0": 4, "1": 1, "2": 0.5, "3": 1.5}),
                             ("--per-host", {"a": 2.5, "b": 0.625})]:
            metrics = self.merged(f"{flag} run")["metrics"]
            self.assertEqual({each["id"]: each["value"] for each in metrics}, wanted)
        self.assertRegex(
            self.ok("report -j --per-host run").stdout,
            r'\A\{"host" : "a", "counter-value" : "200\.',
        )

    def test_whole_machine_events_count_once_for_each_host(self):
        for rank in range(4):
            where = {"host": "ab"[rank // 2], "elapsed_ns": 100 + rank}
            self.rank(
                rank,
                [
                    count("cycles", 1),
                    count("duration_time", 100 + rank, unit="ns"),
                    count("power/energy-pkg/", 10.25 + rank, unit="Joules", whole_machine=True),
                ],
                **where,
            )
            self.rank(rank, [count("cycles", 10 + rank)], to="all", scope=["-a"], **where)
            self.rank(rank, [count("cycles", 10 + rank)], to="own", scope=[f"-C {rank}"], **where)
        self.assertEqual(
            [row["value"] for row in self.merged()["counts"]], [4, 101 + 103, 11.25 + 13.25]
        )
        self.assertIn("24.50 Joules", self.ok("report run").stdout)
        self.assertEqual(self.merged("all")["counts"][0]["value"], 11 + 13)
        self.assertEqual(
            [row["value"] for row in self.merged("--per-host all")["counts"]], [11, 13]
        )
        self.assertEqual(self.merged("own")["counts"][0]["value"], 46)
        self.assertIn("once for each host", self.ok("report all").stdout)

    def test_missing_failed_foreign_and_damaged_files_are_named(self):
        self.rank(0, [count("cycles", 1)], ranks=6)
        self.rank(1, [count("cycles", 2)], ranks=6, exit_status=139)
        original = self.rank(4, [count("cycles", 4)], ranks=6, cpu="EPYC")
        shutil.copy(original, self.folder / "run/copy.json")
        self.rank(2, [count("cycles", 1000)], ranks=6, job="6.0")
        (self.folder / "run/cut.json").write_text('{"schema": 1, "comm')
        document = self.merged()
        self.assertEqual(document["counts"][0]["value"], 7)
        warnings = self.warnings(document)
        for code, words in {
            "ranks_missing": "3 of 6 ranks .*: ranks 2-3, 5$",
            "ranks_failed": "status 139 in rank 1$",
            "files_of_another_job": "a.6.0.2.json",
            "files_unreadable": "cut.json",
            "ranks_repeated": "same rank",
            "ranks_differ": "'EPYC' in rank 4$",
        }.items():
            self.assertRegex(warnings.pop(code), words)
        self.assertEqual(warnings, {})
        self.exits(125, "report --strict run")
        self.assertEqual(self.merged("--job 6.0 run")["counts"][0]["value"], 1000)
        self.exits(125, "report --job 5.0 run")

    def test_a_sum_of_some_ranks_feeds_no_metric(self):
        self.rank(0, [count("cycles", 10, levels="uk"), count("instructions", 10, levels="uk")])
        self.rank(1, [count("cycles", 10, levels="uk"), count("instructions", None)])
        self.rank(2, [count("instructions", 10, levels="uk"), count("cycles", 10, levels="u")])
        self.rank(3, [count("cycles", 10, levels="uk")])
        document = self.merged("-M IPC run")
        self.assertEqual(
            [(row["value"], row["ranks"]["count"]) for row in document["counts"]],
            [(30, 3), (20, 2)],
        )
        self.assertIsNone(document["metrics"][0]["value"])
        self.assertRegex(" ".join(document["notes"]),
                         "'cycles' missing from rank 2,.*'instructions' missing from ranks 1, 3,")
        self.ok("report --export-json all.json run")
        self.assertNotIn("insn per cycle", self.ok("report all.json").stdout)

    def test_old_files_of_a_job_without_an_id_are_named(self):
        os.utime(self.rank(0, [count("cycles", 1)], ranks=2, job=None), (1000, 1000))
        self.rank(1, [count("cycles", 1)], ranks=2, job=None)
        self.assertIn("rank 0 ended long before", self.warnings(self.merged())["ranks_apart"])

    def test_gates_need_whole_jobs(self):
        self.four_ranks("old", runs=2)
        self.four_ranks("new", extra=25, runs=2)
        self.ok("report new --baseline old --fail-if 'cycles>+11%'")
        self.exits(1, "report new --baseline old --fail-if 'cycles>+9%'")
        (self.folder / "new/b.7.0.2.json").unlink()
        for line in ("new --baseline old", "old --baseline new"):
            self.assertIn(
                "rank 2", self.exits(125, f"report {line} --fail-if 'cycles>+9999%'").stderr
            )

    def test_one_run_of_each_job_is_enough_but_they_must_be_alike(self):
        self.four_ranks("old")
        self.four_ranks("new", extra=25)
        gate = "--baseline old --fail-if 'cycles>+11%'"
        self.assertIn("one value", self.ok(f"report new {gate}").stderr)
        self.exits(1, "report new --baseline old --fail-if 'cycles>+9%'")
        for rank in range(2):
            self.rank(rank, [count("cycles", 1)], ranks=2, to="fewer")
        self.assertIn("on 4 ranks", self.exits(125, f"report fewer {gate}").stderr)
        self.rank(0, [count("cycles", 9000)], job="8.0", to="new")
        self.assertIn("another job", self.exits(125, f"report new {gate}").stderr)
        self.ok(f"report new --job 7.0 {gate}")

    def test_no_gate_passes_on_a_rank_that_was_cut_off(self):
        self.rank(0, [count("cycles", 1)], ranks=3)
        self.rank(1, [count("cycles", 1)], ranks=3)
        self.rank(2, [count("cycles", 1)], ranks=3, scope=["--timeout 50"])
        self.assertIn("rank 2", self.exits(125, "report run --fail-if 'cycles>100'").stderr)


class Exporting(JobCase):
    def launched(self, line, **variables):
        return subprocess.run(
            [self.program, "--quiet", "-e", FAULTS, *line.split(), "true"],
            cwd=self.folder,
            env={"PATH": "/usr/bin:/bin"} | variables,
            capture_output=True,
            encoding="utf-8",
            check=True,
        )

    def test_each_launchers_variables(self):
        slurm = {"SLURM_PROCID": "5", "SLURM_NTASKS": "8", "SLURM_JOB_ID": "41"}
        step = slurm | {"SLURM_STEP_ID": "2"}
        ompi = {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2", "PMIX_NAMESPACE": "x"}
        host = socket.gethostname()
        for index, (variables, wanted) in enumerate([
                ({}, (None, None, None)), (step, (5, 8, "41.2")), (step | ompi, (1, 2, "x")),
                ({"PMI_RANK": "3", "PMI_SIZE": "4"}, (3, 4, None)),
                (slurm | {"ENVIRONMENT": "BATCH"}, (None, None, None))]):
            for _ in range(2):
                self.launched(f"--export-dir new/{index}", **variables)
            [path] = (self.folder / f"new/{index}").iterdir()
            machine = parse_json(path.read_text())["machine"]
            self.assertEqual(
                [machine[key] for key in ("host", "rank", "ranks", "job")], [host, *wanted]
            )

    def test_processes_without_a_rank_keep_each_others_files(self):
        self.launched(f"--export-dir run {self.program} --quiet -n --export-dir run")
        self.assertEqual(len(list((self.folder / "run").iterdir())), 2)

    def test_a_folder_that_cannot_be_made_stops_the_run(self):
        (self.folder / "file").touch()
        self.assertEqual(self.exits(125, "--export-dir file/run echo ran").stdout, "")

    def test_shared_files_get_a_warning(self):
        rank = {"PMI_RANK": "3", "PMI_SIZE": "4"}
        for line in ("-o all.csv", "--export-json all.json"):
            self.assertIn("--export-dir", self.launched(line, **rank).stderr)
            self.assertEqual(self.launched(line, PMI_RANK="0", PMI_SIZE="1").stderr, "")
        for line in ("-o out.3", "-o /dev/null", "--append -o all.csv", "--export-dir run"):
            self.assertEqual(self.launched(line, **rank).stderr, "")


class OpenMpi(JobCase):
    def run_job(self, *flags):
        # mpirun listens on every interface, so it gets a network that has only loopback.
        isolated = ["unshare", "--net", *([] if ROOT else ["--map-root-user"]),
                    "sh", "-c", 'PATH=$PATH:/sbin ip link set lo up && exec "$@"', "sh"]
        if os.environ.get("CI") != "true":
            if not shutil.which("mpicc.openmpi") or subprocess.run([*isolated, "true"]).returncode:
                self.skipTest("needs Open MPI, ip and network namespaces")
        source = Path(__file__).resolve().with_name("mpi_solver.c")
        lib = self.program.parents[1] / "lib"
        subprocess.run(["mpicc.openmpi", "-o", self.folder / "solver", source,
                        f"-I{source.parents[2]}/include", f"-L{lib}", f"-Wl,-rpath,{lib}",
                        "-lforge_stat_c"], check=True)
        done = subprocess.run(
            [*isolated, "mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-np", "4",
             "--mca", "pml", "ob1", "--mca", "btl", "self,vader", self.program, "--quiet",
             *flags, "--export-dir", "run", "--", "./solver"],
            cwd=self.folder, capture_output=True, encoding="utf-8", timeout=200)
        self.assertEqual((done.returncode, done.stdout), (0, "10000\n"), done.stderr)

    def test_regions_add_up_over_the_ranks(self):
        self.run_job("--regions", "-e", f"{STORES},{'raw_syscalls:sys_enter' if ROOT else STORES}")
        solve, calls = self.merged("--strict run")["regions"]
        self.assertEqual([(each["id"], each["calls"]) for each in (solve, calls)],
                         [("solve", 4), ("solve/system calls", 4)])
        self.assertEqual([solve["counts"][0]["value"], calls["counts"][0]["value"]], [10000, 0])
        if ROOT:
            spread = calls["counts"][1]["ranks"]
            self.assertEqual([solve["counts"][1]["value"], spread["min"], spread["max"]],
                             [100, 10, 40])
        by_rank = self.merged("--per-rank run")["regions"]
        self.assertEqual({each["id"]: each["counts"][0]["value"] for each in by_rank[::2]},
                         {f"{rank}/solve": 1000 * (rank + 1) for rank in range(4)})

    def test_a_real_job(self):
        self.run_job("-e", f"<user_time,{STORES}>")
        document = self.merged("--strict run")
        stores = document["counts"][1]
        self.assertEqual(
            [
                stores["value"],
                *(stores["ranks"][key] for key in ("count", "min", "mean", "max", "max_rank")),
            ],
            [10000, 4, 1000, 2500, 4000, 3],
        )
        self.assertTrue(
            parse_json(next((self.folder / "run").iterdir()).read_text())["machine"]["job"]
        )


if __name__ == "__main__":
    main()
