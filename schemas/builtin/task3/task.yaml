name: task3
title: Effects of outdoor spaces on social anxiety, in Reddit posts (SMM4H 2024 Task 3)
description: >-
  Each Reddit post holds a keyword for an outdoor space or activity. Decide how being outdoors
  affects the poster's social anxiety.
kind: single-label
labels:
  0: unrelated, as the keyword does not stand for the poster being outdoors
  1: being outdoors has a positive effect
  2: being outdoors has a neutral effect or none
  3: being outdoors has a negative effect
aliases: {4: 0}  # The task's prose calls unrelated 4, and its files use 0.
default_label: 0
metrics: [macro_f1, macro_precision, macro_recall, accuracy]
columns:
  id: [id, post_id]
  text: text
  answer: Label
run_file: prediction_task3.tsv
files: {train: sample/train.csv, dev: sample/dev.csv, test: sample/test.csv, gold: sample/gold.csv}
phases:
  - {name: evaluation, quota: 3, feedback: none}
