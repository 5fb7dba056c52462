name: drug-summaries
title: Summaries of forum messages about medicines, by drug, route and aspect
description: >-
  From a corpus of forum messages, some of them tagged, pick the five snippets that best inform a
  report's passage on one aspect of a drug, taken by one route or by any. The sample is about invented
  medicines, and gives no advice on real ones.
kind: text
language: en
metrics: [rouge1_recall, rouge2_recall, informativeness]
rouge: {stem: true, references: mean, max_words: 150}
max_snippets: 5
ratings:
  scale: [1, 5]
  unit: snippet
  criteria:
    informativeness: How well would this snippet inform the reference passage?
factors: [drug, route, aspect]
columns:
  answer: summary
files:
  corpus: sample/corpus.csv
  dev: sample/dev.csv
  test: sample/test.csv
  gold: sample/gold.csv
