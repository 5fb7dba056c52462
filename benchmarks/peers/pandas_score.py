"""The scorer that organizers write today: ``pandas_score.py GOLD RUN KIND``."""

import json
import sys

import pandas as pd
from sklearn import metrics


def read(path: str) -> pd.DataFrame:
    if path.endswith(".jsonl"):
        return pd.read_json(path, lines=True)
    return pd.read_excel(path) if path.endswith(".xlsx") else pd.read_csv(path)


both = read(sys.argv[1]).merge(read(sys.argv[2]), on="id")
gold, run = both["label_x"], both["label_y"]
if sys.argv[3] == "multi-label":
    from sklearn.preprocessing import MultiLabelBinarizer

    binarizer = MultiLabelBinarizer()
    gold, run = binarizer.fit_transform(gold.str.split()), binarizer.transform(run.str.split())
scores = {
    "macro_f1": metrics.f1_score(gold, run, average="macro", zero_division=0),
    "macro_precision": metrics.precision_score(gold, run, average="macro", zero_division=0),
    "macro_recall": metrics.recall_score(gold, run, average="macro", zero_division=0),
    "accuracy": metrics.accuracy_score(gold, run),
}
print(json.dumps(scores))
