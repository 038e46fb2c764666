"""compare --profile finds the function that was changed."""

import shutil

from profile_case import FAULTS, ProfileCase, main


class Comparing(ProfileCase):
    def changes(self, event, old, new, runs=4):
        shutil.copy(self.folder / "hot", self.folder / "new")
        self.settle()
        document = self.export(["compare", f"-r{runs}", "-e", FAULTS, "--profile", event,
                                "-o", "report", f"hot {old}", f"new {new}"])
        return document["profile_comparison"]

    def test_planted_faults_come_first_with_their_exact_number(self):
        first, second, *rest = self.changes(FAULTS, "touch_a=1000 touch_b=200",
                                            "touch_a=900 touch_b=500")
        self.assertEqual([(each["name"], each["baseline_mean"], each["mean"], each["verdict"])
                          for each in (first, second)],
                         [("touch_b", 200, 500, "more"), ("touch_a", 1000, 900, "less")])
        self.assertEqual(first["change"], 1.5)
        self.assertRegex(self.read("report"), r"(?s)touch_b.*touch_a")

    def test_planted_time_comes_first(self):
        first = self.changes("cpu-clock:u", "spin_a=30 spin_b=10", "spin_a=30 spin_b=40", 8)[0]
        self.assertEqual((first["name"], first["verdict"]), ("spin_b", "more"))
        self.assertAlmostEqual(first["mean"] - first["baseline_mean"], 30e6, delta=15e6)


main()
