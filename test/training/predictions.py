# RUN: %python %s %t
"""New tables and folders are read as the training data was, and get a table of answers. The report shows some."""

import base64
import io
import re
from pathlib import Path

import numpy as np
from PIL import Image
from runs import build, table
from support import load, refuses, run

NAMES = ["=A1", "<b>", "b, c"]
rows = [f'"{NAMES[i % 3]}",{i % 3 * 2 + i / 100},{i % 5},{"ab"[i % 2]}' for i in range(30)]
Path("train.csv").write_text("\n".join(["kind,size,age,town", *rows]))


def table_model(name, head, loss, label="[0]", unknown=""):
    Path(f"{name}.yaml").write_text(f"""
inputs: {{x: [batch, 2], town: {{shape: [batch], type: i32}}, kind: {{shape: [batch], type: i32}}}}
model: ['features = concat([x, one_hot(town, 2)], -1)', {head}]
train: {{loss: '{loss}', optimizer: {{adam: {{lr: 0.1}}}}, epochs: 200}}
data:
  train:
    x: {{file: train.csv, columns: ['1:3'], missing: drop}}
    town: {{file: train.csv, columns: [town]{unknown}}}
    kind: {{file: train.csv, columns: {label}}}
""")
    run(build(f"{name}.yaml", name, entries="fit,eval,infer"), "train", "--report", f"{name}.html")
    return name


# Other columns, in another order, with a gap and a town that training never saw.
Path("new.csv").write_text("id;age;town;size\n@SUM(A1);1;a;0.1\n-7;2;b;\n007;3;b;4.1\n-2+3;3;c;2.1\n")
THREE, ENTROPY = "'logits = linear(_, 3)'", "cross_entropy(logits, kind)"
refuses(
    "'c' is an unknown class; the classes are 'a', 'b'; say 'unknown: drop'",
    table_model("strict", THREE, ENTROPY),
    "infer",
    "--input",
    "new.csv",
)
run(table_model("lenient", THREE, ENTROPY, unknown=", unknown: -1"), "infer", "--input", "new.csv", "--save", "out.csv")
answers = table("out.csv")
assert list(answers[0]) == ["id", "predicted_kind", "p_<b>", "p_=A1", "p_b, c"], answers[0]
assert [row["id"] for row in answers] == ["'@SUM(A1)", "-7", "007", "'-2+3"]
assert [row["predicted_kind"] for row in answers[:3]] == ["'=A1", "", "b, c"], answers
assert run("lenient", "infer", "--input", "new.csv").stdout == Path("out.csv").read_text()
run("lenient", "infer", "--input", "new.csv", "--save", "out.safetensors")
odds = np.exp(load("out.safetensors")["logits"].astype("f8"))
CHANCES = odds / odds.sum(1, keepdims=True)


def chances():
    return [
        [float(value) for key, value in row.items() if key.startswith("p_")] for row in table("out.csv") if row["p_<b>"]
    ]


np.testing.assert_allclose(chances(), CHANCES, rtol=1e-6)
table_model("soft", THREE + ", 'p = softmax(_)'", ENTROPY, unknown=", unknown: drop")
said = run("soft", "infer", "--input", "new.csv", "--save", "out.csv").stderr
assert "2 of the 4 rows of the input have a missing value or an unknown class" in said, said
np.testing.assert_allclose(chances(), CHANCES[:2], rtol=1e-3)

# Two classes, and none. With no other column, a row's key is its number.
Path("bare.csv").write_text("size,age,town\n1,2,a\n1,2,b\n")
table_model("binary", "'z = linear(_, 1)'", "bce_with_logits(z[:, 0], kind)", label="[town]")
run("binary", "infer", "--input", "bare.csv", "--save", "out.csv")
assert [(row["row"], row["predicted_kind"], round(float(row["p_b"]))) for row in table("out.csv")] == [
    ("0", "a", 0),
    ("1", "b", 1),
]
table_model("line", "'y = linear(_, 1)[:, 0]'", "mse(y, kind)", label="[age]")
run("line", "infer", "--input", "bare.csv", "--save", "out.csv")
assert [round(float(row["y"])) for row in table("out.csv")] == [2, 2]
# A named source keeps the plain table.
run("line", "infer", "--split", "train", "--save", "out.csv")
assert list(table("out.csv")[0]) == ["y"]

page = Path("strict.html").read_text()
assert "<tr><th>&#60;b&#62;<td class='right'>10<td>0<td>0" in page and "<th><b>" not in page
assert "Confusion" not in Path("line.html").read_text()

for i in range(12):
    Path(f"pets/{'ox' if i % 2 else 'cat'}").mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (12, 8), (200 * (i % 2), i, 0)).save(f"pets/{'ox' if i % 2 else 'cat'}/{i:02}.png")
Path("pets.yaml").write_text("""
inputs: {image: [batch, 3, 4, 4], pet: {shape: [batch], type: i32}}
model: ['negative = 1 - image', 'logits = linear(mean(_, [2, 3]), 2)']
outputs: [logits, negative]
train: {loss: 'cross_entropy(logits, pet)', optimizer: {adam: {lr: 0.1}}, epochs: 50}
data: {train: {image: {folder: pets, as: images, fit: crop}, pet: {folder: pets, as: labels}}}
""")
run(build("pets.yaml", "viewer", entries="fit,eval,infer"), "train", "--report", "pets.html")
page = Path("pets.html").read_text()
strips = {
    name: np.array(Image.open(io.BytesIO(base64.b64decode(text))))
    for name, text in re.findall("alt='(.*?)' src='data:image/png;base64,(.*?)'", page)
}
assert strips["image"].shape == (4, 32, 3) and strips["image"][0, -1].tolist() == [200, 9, 0]
assert (strips["negative"] == 255 - strips["image"]).all() and "from the left: cat, cat, cat, cat, ox" in page

assert run("viewer", "eval", "--input", "pets").stdout == run("viewer", "eval").stdout
Image.new("RGB", (9, 9), (200, 0, 0)).save("pets/=loose.bmp")
run("viewer", "infer", "--input", "pets", "--save", "out.csv")
found = {row["file"]: row["predicted_pet"] for row in table("out.csv")}
assert len(found) == 13 and found["pets/cat/00.png"] == "cat" and found["pets/=loose.bmp"] == "ox", found
run("viewer", "infer", "--input", "pets/ox/01.png", "--save", "out.csv")
assert [row["predicted_pet"] for row in table("out.csv")] == ["ox"]
