# RUN: %python %s %t
"""Tables as NumPy, R and UCI's archive have them, and their missing values."""

import gzip
import json
import subprocess
from pathlib import Path

import numpy as np
from reading import check, rejects, write

TABLE = [[1.5, 2], [4, 5.25]]


def table(name, text, keys=""):
    return f"{{file: {write(name, text)}, {keys}}}"


for name, text in [
    ("t.csv.gz", gzip.compress(b"a,b\n1.5,2\n4,5.25\n")),
    ("t.data", "   a     b\n 1.50  2.00 \n 4.00  5.25\n"),
    ("t.txt.gz", gzip.compress(b"# a b\r\n1.5e0 2\r\n4 5.25\r\n")),
    ("t.csv", "# a,b\n1.5,2\n4,5.25\n"),
    ("t.tsv", '"a"\t"b"\n"1"\t1.5\t2\n"2"\t4\t5.25\n'),
    ("t.txt", '"a" "b"\n"Mazda RX4" 1.5 2\n"Valiant" 4 5.25\n'),
    ("t.dat", "a; b\n1,5; 2\n4; 5,25\n"),
]:
    for keys in ("", "columns: [a, b]", "columns: [0, -1]"):
        check(table(name, text, keys), TABLE)
check(table("t.data", " 1.5  2\n4  5.25\n", "separator: ' '"), TABLE)
check(table("t.data", "1  2\n3 4 5\n", "separator: ' ', missing: 0"), [[1, 0, 2], [3, 4, 5]])
check(table("t.csv", "1.5 2\n4 5.25\n"), TABLE)
check(table("t.data", '1.5   2\t"ford torino 500"\n4.0  5.25\t"amc rebel"\n', "columns: [0, 1]"), TABLE)
check(table("t.txt", "city\tsize\nNew York 2\t1.5\nRome\t4\n", "columns: [1]"), [[1.5], [4]])
check(table("t.dat", b"\0\0\x08\x02\0\0\0\x01\0\0\0\x02\x07\x09"), [[7, 9]])
rejects(table("t.data", "1 2\n3 4\n5\n"), "the row has 1 cell, but the table has 2 when it is split at spaces", 2)
rejects(table("t.csv", "a\n5 kg\n6 kg\n", "columns: [a]"), "'5 kg' is not a plain number", 1)

for words, numbers in [
    ("<=50K >50K <=50K", [0, 1, 0]),
    ("11th 1st-4th HS-grad", [0, 1, 2]),
    ("30-39 5-9 30-39", [0, 1, 0]),
]:
    check({"file": write("t.csv", "x\n" + words.replace(" ", "\n")), "header": True}, np.c_[numbers])
for other in ("caf\u00e9 Noir", "cafe\u0301 noir", "caf\u00e9  noir"):
    source = {"file": write("t.csv", f"x\ncaf\u00e9 noir\n{other}\n"), "header": True}
    rejects(source, "differ only in letter case, spaces or Unicode form", 1)
    check(source | {"classes": ["caf\u00e9 noir", other]}, [[0], [1]])

GAPS = "a,b,kind\n1.5,2,x\nNA,7,y\n4,,?\n6.5,6,\n"
rejects(table("t.csv", GAPS, "columns: [a]"), "'NA' marks a missing value; say 'missing: drop'", 1)
rejects(table("t.csv", GAPS, "columns: [a], missing: most"), "'missing' must be drop, mean, keep or a number", 1)
rejects(table("t.csv", GAPS, "columns: [a], missing: mean"), "takes the training data's means", 1)
check(table("t.csv", GAPS, "columns: [a, b], missing: -1"), [[1.5, 2], [-1, 7], [4, -1], [6.5, 6]])
check(table("t.csv", GAPS, "columns: [b], missing: keep"), [[2], [7], [np.nan], [6]])
rejects({"file": "t.csv", "columns": ["kind"], "missing": "mean"}, "classes have no mean", 1)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


# A row is dropped from every input, and new data gets the means that the weights keep.
Path("gaps.yaml").write_text("""
inputs: {x: [batch, 2], kind: {shape: [batch], type: i32}}
model: ['both = concat([x, cast(kind, f32)[:, None]])', 'logits = linear(x, 2)']
outputs: [both, logits]
train: {loss: 'cross_entropy(logits, kind)', optimizer: sgd, batch: 2, steps: 1}
data:
  train: {x: {file: t.csv, columns: [a, b], missing: mean}, kind: {file: t.csv, columns: [kind], missing: drop}}
""")
run("nnc", "train", "gaps.yaml", "--target=cpu", "-o", "gaps")
done = run("nnc-run", "gaps", "infer", "--split", "train", "--json")
assert json.loads(done.stdout)["outputs"]["both"] == [[1.5, 2, 0], [4, 7, 1]] and "2 of the 4 rows" in done.stderr, done
Path("t.csv").unlink()
new = table("new.csv", "a,b\n100,?\n,200\n", "missing: mean, columns: [a, b]")
done = run("nnc-run", "gaps", "infer", "--input", f"x={new}", "--input", "kind=[0, 0]", "--json")
assert json.loads(done.stdout)["outputs"]["both"] == [[100, 5, 0], [4, 200, 0]], done
