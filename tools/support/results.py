"""Reads the results that lit wrote, for tools/test."""

import argparse
import json
from pathlib import Path

SLOWEST = 10
# What lit says of a test that lacks only this feature. One that is unsupported for another reason has failed.
WAITS_FOR_ALL = "Test requires the following unavailable features: all-tests"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["describe", "count"], help="'count' prints how many passed and failed")
    parser.add_argument("results", type=Path)
    options = parser.parse_args()

    chosen = [test for test in json.loads(options.results.read_text())["tests"] if test["code"] != "EXCLUDED"]
    due = [test for test in chosen if (test["code"], test.get("output", "").strip()) != ("UNSUPPORTED", WAITS_FOR_ALL)]
    failures = [test for test in due if test["code"] != "PASS"]
    if options.what == "count":
        print(len(due) - len(failures), len(failures))
        return

    print("The slowest tests:")
    for test in sorted(due, key=lambda test: test["elapsed"] or 0, reverse=True)[:SLOWEST]:
        print(f"{test['elapsed'] or 0:7.1f} s  {test['name']}")
    for test in failures:
        print(f"{test['code']}: {test['name']}")
    if len(due) < len(chosen):
        print(f"`tools/test --all` adds {len(chosen) - len(due)} tests.")


if __name__ == "__main__":
    main()
