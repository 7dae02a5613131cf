"""Seeded fuzzing of the parsers: domains in both forms, laws, CSV files, workbooks and logs.

python -m benchmarks.fuzz --seconds 600       # processor time
python -m benchmarks.fuzz --only law --case 17    # one case again, with its traceback

Each case is a damaged or swollen copy of a sound input, and depends only on the seed and its number.
It must be read, or be refused with an `InputError`, within the limits below.
"""

import argparse
import itertools
import sys
import time
from collections import Counter

from tests.support.damage import READERS, Finding, attempt

CASE_SECONDS, CASE_MEGABYTES = 10, 300


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=READERS)
    parser.add_argument("--case", type=int)
    arguments = parser.parse_args()
    kinds = [arguments.only] if arguments.only else list(READERS)
    if arguments.case is not None:
        for kind in kinds:
            print(kind, attempt(kind, arguments.seed, arguments.case, CASE_SECONDS, CASE_MEGABYTES))
        return 0
    outcomes, spent = {kind: Counter() for kind in kinds}, dict.fromkeys(kinds, 0.0)
    numbers, slowest = {kind: itertools.count() for kind in kinds}, dict.fromkeys(kinds, (0.0, 0))
    while sum(spent.values()) < arguments.seconds:
        kind = min(kinds, key=spent.get)
        number, started = next(numbers[kind]), time.process_time()
        try:
            outcome = attempt(kind, arguments.seed, number, CASE_SECONDS, CASE_MEGABYTES)
        except Finding as finding:
            outcome = "findings"
            print(finding, flush=True)
        seconds = time.process_time() - started
        outcomes[kind][outcome] += 1
        spent[kind] += seconds
        slowest[kind] = max(slowest[kind], (seconds, number))
    print(f"{'':<10}{'read':>8}{'refused':>9}{'findings':>10}  slowest")
    for kind, counts in outcomes.items():
        figures = f"{counts['read']:>8}{counts['refused']:>9}{counts['findings']:>10}"
        print(f"{kind:<10}{figures}  {slowest[kind][0]:.1f} s, case {slowest[kind][1]}")
    return any(counts["findings"] for counts in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
