"""Usage: make_ranks.py EXPORT FOLDER RANKS

Writes the files of a job with 64 ranks on each host, as copies of one real export. Each count of
rank R is R + 1, so that the sums are known.
"""

import json
import sys
from pathlib import Path


def main(export: str, folder: str, ranks: int) -> None:
    document = json.loads(Path(export).read_text(encoding="utf-8"))
    Path(folder).mkdir(parents=True, exist_ok=True)
    for rank in range(ranks):
        host = f"node{rank // 64}"
        document["machine"].update(host=host, rank=rank, ranks=ranks, job="1.0")
        for count in document["counts"]:
            if count["status"] == "counted":
                count.update(value=rank + 1, raw=rank + 1, runs=[rank + 1])
        Path(folder, f"{host}.rank{rank}.json").write_text(json.dumps(document, indent=2),
                                                           encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
