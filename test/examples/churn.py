# Follows docs/tables.md, and compares the accuracy with scikit-learn's.
# RUN: rm -rf %t && cp -r %examples/churn %t && cd %t && %python %s

import csv
import re
import subprocess
from pathlib import Path

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PAGE = (Path(__file__).resolve().parents[2] / "docs/tables.md").read_text()
assert f"```yaml\n{Path('churn.yaml').read_text()}```" in PAGE


def without_numbers(text):
    """Processors with other vector widths add in another order."""
    return re.sub(r"\d+\.\d+|(?<=step )\d+", "N", text)


printed = ""
for command, shown in re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", PAGE, flags=re.MULTILINE):
    printed += subprocess.check_output(command, shell=True, stderr=subprocess.STDOUT, text=True)
    assert without_numbers(shown) in without_numbers(printed), (command, printed)
ours = float(re.findall(r"^accuracy: (.*)", printed, flags=re.MULTILINE)[-1])


def read(path):
    rows = list(csv.reader(Path(path).read_text().splitlines()))[1:]
    x = [[row[1], *(np.nan if cell in ("", "NA") else float(cell) for cell in row[2:6])] for row in rows]
    return np.array(x, object), np.array([row[6] == "left" for row in rows])


def accuracy_of_mlp(seed):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = ColumnTransformer([("plan", OneHotEncoder(), [0]), ("numbers", numbers, [1, 2, 3, 4])])
    network = MLPClassifier(
        learning_rate_init=0.003, batch_size=50, early_stopping=True, validation_fraction=0.2, random_state=seed
    )
    return make_pipeline(columns, network).fit(*read("train.csv")).score(*read("test.csv"))


theirs = np.mean([accuracy_of_mlp(seed) for seed in range(5)])
print(ours, theirs)
assert abs(ours - theirs) < 0.01, (ours, theirs)
