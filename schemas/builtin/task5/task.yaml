name: task5
title: Children's disorders reported in tweets (SMM4H 2024 Task 5)
description: >-
  Decide whether the tweet's author reports having a child with ADHD, autism, delayed speech or
  asthma, or only mentions such a disorder.
kind: single-label
labels:
  0: only mentions a disorder
  1: reports having a child with one
positive: 1
default_label: 0
metrics: [f1, precision, recall, micro_f1]
columns:
  id: [tweet_id, id]
  text: text
  answer: label
run_file: prediction_task5.tsv
files: {train: sample/train.csv, dev: sample/dev.csv, test: sample/test.csv, gold: sample/gold.csv}
published:
  - {name: RoBERTa-large (Klein et al. 2024), metrics: {f1: 0.930}}
phases:
  - {name: evaluation, quota: 2, feedback: none}
  - {name: post-evaluation, official: false, feedback: own}
