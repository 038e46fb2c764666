"""Where names come from, and that none is ever wrong."""

import http.server
import os
import random
import re
import struct
import threading
from pathlib import Path
from unittest import mock

from profile_case import FAULTS, ProfileCase, main, needs_root

PLUGIN = {"shapes::grow<int>(int)": 110, "crate::Pool<u8>::fill": 120, "crate::pool::drain": 130}


class Names(ProfileCase):
    def test_a_library_that_was_loaded_and_unloaded_with_cpp_and_rust_names(self):
        functions = self.faults("hot plugin=./plugin.so")
        self.assertEqual({name: functions[name]["self"] for name in PLUGIN}, PLUGIN)
        self.assertTrue(functions["run_plugin"]["object"].endswith("/plugin.so"))

    def test_generated_code_is_named_by_its_map_file(self):
        done = self.ok(f"-e {FAULTS} --profile {FAULTS} --record a.data hot jit=300")
        path = Path(done.stdout.strip())
        self.addCleanup(path.unlink, missing_ok=True)
        self.assertRegex(done.stderr, r" 300 .* JS:\*made </script> a.js:1 +\[jit\]")
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().split(b"\n")[1] + b"\r\nzz\r\n")
        self.assertEqual(self.profile("analyze --profile a.data")["JS:*made </script> a.js:1"]
                         ["self"], 300)
        path.unlink()
        self.profile("analyze --profile a.data")
        self.has_shape(self.event["functions"][0], {"name": "[unknown]", "object": "[jit]"})
        self.assertIn("/tmp/perf-PID.map", self.said("symbols_unknown"))

    @needs_root
    def test_the_kernel_has_its_own_names(self):
        functions = self.profile("--profile cpu-clock hot" + " touch_a=2000" * 8)
        kernel = {name for name, each in functions.items() if each["object"] == "[kernel]"}
        symbols = Path("/proc/kallsyms").read_text().split()
        if int(symbols[0], 16) == 0 and int(symbols[symbols.index("_text") - 2], 16) == 0:
            return self.assertIn("kptr_restrict", self.said("symbols_unknown"))
        self.assertIn("handle_mm_fault", kernel)
        self.assertLessEqual(kernel - {"[unknown]"}, set(symbols))
        self.assertGreater(functions["touch_a"]["inclusive"], functions["touch_a"]["self"])


class DebugFiles(ProfileCase):
    def setUp(self):
        super().setUp()
        self.id = re.search(r"Build ID: (\w+)", self.tool("readelf -n hot")).group(1)
        self.debug_file = self.folder / f"debug/.build-id/{self.id[:2]}/{self.id[2:]}.debug"
        self.debug_file.parent.mkdir(parents=True)
        self.tool(["objcopy", "--only-keep-debug", "hot", self.debug_file])
        self.tool("strip hot")

    def test_one_is_found_by_its_build_id(self):
        self.assertNotIn("touch_a", self.faults("hot touch_a=300"))
        self.assertIn("debug package", self.said("symbols_unknown"))
        function = self.faults("--debug-dir debug hot touch_a=300")["touch_a"]
        self.assertEqual((function["self"], Path(function["file"]).name), (300, "hot.cpp"))

    def test_that_of_another_build_is_not_used(self):
        self.tool(["objcopy", "--only-keep-debug", "bare", self.debug_file])
        self.assertNotIn("touch_a", self.faults("--debug-dir debug hot touch_a=300"))

    def test_a_server_is_asked_only_on_request(self):
        asked = []
        files = {f"/buildid/{self.id}/debuginfo": self.debug_file.read_bytes()}

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200 if self.path in files else 404)
                self.end_headers()
                self.wfile.write(files.get(self.path, b""))

            def log_message(self, *_):
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        with mock.patch.dict(os.environ, DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}",
                             DEBUGINFOD_CACHE_PATH=str(self.folder / "cache"), no_proxy="*"):
            self.assertNotIn("touch_a", self.faults("hot touch_a=300"))
            self.assertEqual(asked, [])
            self.assertEqual(self.faults("--debuginfod hot touch_a=300")["touch_a"]["self"], 300)


class ChangedFiles(ProfileCase):
    def after(self, change):
        self.script("steps", f"hot touch_a=300; {change}")
        return self.faults("steps")

    def drop_build_ids(self):
        for name in ("hot", "bare"):
            self.tool(f"objcopy --remove-section .note.gnu.build-id {name}")
        self.settle()

    def test_a_deleted_file(self):
        self.after("rm hot")
        self.is_unknown("hot", "deleted")

    def test_a_pipe_in_its_place(self):
        self.after("rm hot; mkfifo hot")
        self.is_unknown("hot", "deleted")

    def test_a_rebuilt_file(self):
        self.after("cp bare hot")
        self.is_unknown("hot", "rebuilt")

    def test_without_a_build_id_written_over_with_its_old_time(self):
        self.drop_build_ids()
        self.assertEqual(self.after(":")["touch_a"]["self"], 300)
        self.after("cp -p bare hot")
        self.is_unknown("hot", "rebuilt")

    def test_without_a_build_id_replaced_by_an_older_file(self):
        self.drop_build_ids()
        self.after("mv bare hot")
        self.is_unknown("hot", "rebuilt")

    def test_two_builds_at_one_path_are_kept_apart(self):
        functions = self.after("mv bare hot; hot touch_b=200")
        self.assertEqual(functions["touch_b"]["self"], 200)
        self.assertNotIn("touch_a", functions)


class DamagedFiles(ProfileCase):
    def setUp(self):
        super().setUp()
        self.ok(f"-e {FAULTS} --profile {FAULTS} --call-graph dwarf,512 --record a.data "
                "hot touch_a=300")
        self.whole = (self.folder / "hot").read_bytes()

    def analyze(self, content):
        (self.folder / "hot").write_bytes(content)
        functions = self.profile("analyze --profile a.data")
        self.assertGreaterEqual(self.event["total"], 300)
        return functions

    def test_one_that_is_cut_short_has_no_names(self):
        for size in (0, 70, 1000, len(self.whole) // 2):
            self.analyze(self.whole[:size])
            self.is_unknown("hot", "")

    def test_a_crash_in_libdw_costs_only_what_it_was_reading(self):
        crashing = self.program.parents[1] / "tests/profile/libcrashing_libdw.so"
        with mock.patch.dict(os.environ, LD_PRELOAD=str(crashing)):
            function = self.analyze(self.whole)["touch_a"]
        self.assertEqual((function["self"], function["line"]), (300, None))

    def test_garbage_in_any_section_or_its_header_is_survived(self):
        table, = struct.unpack_from("<Q", self.whole, 40)
        count, = struct.unpack_from("<H", self.whole, 60)
        parts = [struct.unpack_from("<QQ", self.whole, table + 64 * each + 24)
                 for each in range(1, count)]
        parts = [(start, size) for start, size in parts
                 if size > 64 and start + size <= len(self.whole)] + [(table, 64 * count)] * 4
        for seed in range(int(os.environ.get("DAMAGES", 8))):
            chance = random.Random(seed)
            content = bytearray(self.whole)
            for start, size in chance.sample(parts, 6):
                for _ in range(size // 30):
                    content[start + chance.randrange(size)] = chance.randrange(256)
            with self.subTest(seed=seed):
                self.analyze(content)


main()
