"""The diagnostic codes that docs/output.md promises are those that the program declares."""

import json
import re
from collections import Counter
from pathlib import Path

from harness import FAULTS, UNSUPPORTED, Case, main

REPOSITORY = Path(__file__).resolve().parents[2]

# Any object of type Code<...>, however it is initialised, and the one form that this test can read.
OBJECT = re.compile(r"\bCode<[^;{}()&]*>\s+\w+\s*[{(=]")
ARGUMENTS = re.compile(r'\s*"(\w+)",\s*Severity::(\w+),')
TABLE_ROW = re.compile(r"^\| `(\w+)` \| (\w+) \| \S.* \|$", re.MULTILINE)


def declared():
    """A (code, severity) pair for each declaration under src/."""
    pairs = []
    for path in sorted((REPOSITORY / "src").rglob("*.[ch]pp")):
        source = path.read_text(encoding="utf-8")
        for found in OBJECT.finditer(source):
            arguments = ARGUMENTS.match(source, found.end())
            if not arguments:
                raise ValueError(f"{path}: cannot read the name and severity of {found.group()}")
            pairs.append(arguments.groups())
    return pairs


def documented():
    """A (code, severity) pair for each row of the page's tables of diagnostics."""
    page = (REPOSITORY / "docs" / "output.md").read_text(encoding="utf-8")
    return TABLE_ROW.findall(page.split("\n## Diagnostics\n")[1].split("\n## ")[0])


def repeated_codes(pairs):
    return [code for code, times in Counter(code for code, _ in pairs).items() if times > 1]


class Codes(Case):
    def test_the_page_lists_every_code_with_its_severity(self):
        self.assertIn(("not_supported", "warning"), declared())
        self.assertEqual(set(documented()), set(declared()))

    def test_each_code_is_declared_once_and_listed_once(self):
        self.assertEqual(repeated_codes(declared()), [])
        self.assertEqual(repeated_codes(documented()), [])


class Export(Case):
    def kinds(self, document):
        diagnostics = document["diagnostics"]
        self.assertEqual([each["message"] for each in diagnostics], document["notes"])
        pairs = [(each["code"], each["severity"]) for each in diagnostics]
        self.assertLessEqual(set(pairs), set(documented()))
        return pairs

    def test_an_unsupported_event_is_a_warning(self):
        line = f"-e {FAULTS},{UNSUPPORTED} true"
        document = self.export(line)
        self.assertEqual(self.kinds(document), [("not_supported", "warning")])
        self.assertIn(UNSUPPORTED, document["diagnostics"][0]["message"])
        self.exits(125, f"--strict {line}")

    def test_strict_allows_a_note(self):
        document = self.export(f"--strict -M 'm={FAULTS}/0' true")
        self.assertEqual(self.kinds(document), [("metric_without_value", "note")])

    def test_strict_allows_a_warning_about_a_comparison(self):
        self.ok("-r2 -e duration_time --export-json old.json true")
        document = self.export(f"--strict -r2 -e duration_time,{FAULTS} --baseline old.json true")
        self.assertEqual(self.kinds(document), [("not_in_baseline", "warning")])

    def test_a_clean_run_has_none(self):
        self.assertEqual(self.kinds(self.export(f"-e {FAULTS} true")), [])

    def test_the_text_gives_a_remedy_once_and_the_export_with_each_message(self):
        saved = self.export(f"-e {FAULTS} true")
        messages = ["'a' is absent; run as root", "'b' is absent; run as root",
                    "'x; run' failed", "'z; run' failed", "rank 0; rank 1", "rank 2; rank 1"]
        saved["diagnostics"] = [{"code": "not_supported", "severity": "warning", "message": each}
                                for each in messages]
        (self.folder / "saved.json").write_text(json.dumps(saved))
        text = self.ok("report saved.json --export-json again.json").stdout
        self.assertEqual(re.findall("# note: (.*)", text),
                         [messages[0], "'b' is absent", *messages[2:]])
        self.assertEqual(json.loads(self.read("again.json"))["notes"], messages)


if __name__ == "__main__":
    main()
