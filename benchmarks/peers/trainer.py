"""Fine-tune with transformers' Trainer and its default arguments, as its guide shows.

Usage: trainer.py TASK_FOLDER MODEL. Prints its times and dev probabilities as JSON.
"""

import json
import sys
import time
from tempfile import TemporaryDirectory

import pandas as pd
import yaml
from scipy.special import expit
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

folder, name = sys.argv[1:]
with open(f"{folder}/task.yaml") as file:  # noqa: PTH123
    labels = yaml.safe_load(file)["labels"]
tokenizer = AutoTokenizer.from_pretrained(name)
model = AutoModelForSequenceClassification.from_pretrained(
    name, num_labels=len(labels), problem_type="multi_label_classification"
)


def dataset(role: str) -> list[dict]:
    frame = pd.read_csv(f"{folder}/{role}.csv")
    rows = [{"input_ids": ids} for ids in tokenizer(list(frame.text), truncation=True).input_ids]
    for row, cell in zip(rows, frame.get("labels", ()), strict=False):
        row["labels"] = [float(label in cell.split()) for label in labels]
    return rows


with TemporaryDirectory() as checkpoints:
    train = dataset("train")
    arguments = TrainingArguments(checkpoints)
    trainer = Trainer(model, arguments, train_dataset=train, processing_class=tokenizer)
    start = time.perf_counter()
    trainer.train()
    trained = time.perf_counter()
    predicted = len(trainer.predict(dataset("test")).predictions)
    result = {
        "training": len(train) * arguments.num_train_epochs / (trained - start),
        "predicting": predicted / (time.perf_counter() - trained),
        "dev": expit(trainer.predict(dataset("dev")).predictions).tolist(),
    }
print("\n" + json.dumps(result))
