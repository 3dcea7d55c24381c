"""Makes up a phone company's customers: train.csv and test.csv, and new.csv with no outcomes and a new plan."""

import csv
import math
import random
from pathlib import Path

PLANS = {"basic": 0.8, "family": -0.9, "prepaid": 1.6, "business": -1.4}
draw = random.Random(0)


def customer(number: int) -> dict[str, object]:
    plan = draw.choice(list(PLANS))
    months, bill, calls = draw.randint(1, 72), draw.gauss(4500, 1500), int(draw.expovariate(0.5))
    # The young and the old leave sooner, and a high bill matters only early on.
    age = draw.randint(18, 80)
    urge = PLANS[plan] + abs(age - 45) / 8 + 0.6 * calls + (bill - 4500) / 700 * (months < 24) - months / 20 - 2
    leaves = draw.random() < 1 / (1 + math.exp(-1.5 * urge))
    return {
        "customer": f"C{number:05}",
        "plan": plan,
        "age": age if draw.random() > 0.1 else "",
        "months": months,
        "bill in cents": round(bill) if draw.random() > 0.05 else "NA",
        "support calls": calls,
        "outcome": "left" if leaves else "stayed",
    }


def save(path: str, rows: list[dict[str, object]], without: str = "") -> None:
    with Path(path).open("w", newline="") as file:
        table = csv.DictWriter(file, [name for name in rows[0] if name != without], extrasaction="ignore")
        table.writeheader()
        table.writerows(rows)


customers = [customer(number) for number in range(9004)]
customers[-1]["plan"] = "student"
save("train.csv", customers[:4000])
save("test.csv", customers[4000:9000])
save("new.csv", customers[9000:], without="outcome")
