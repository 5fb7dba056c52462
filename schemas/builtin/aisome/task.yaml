name: aisome
title: Concerns about vaccines in tweets (FIRE 2023 AISoMe)
description: Each tweet speaks against vaccines. Decide which concerns it voices.
kind: multi-label
labels:
  unnecessary: vaccines are not needed, or something else works better
  mandatory: nobody should be made to take them
  pharma: drug companies are out for profit, or cannot be trusted
  conspiracy: there is a deeper plot, such as tracking people or a hoax
  political: governments push vaccines for their own ends
  country: the country that a vaccine comes from is the objection
  rushed: they were tested too little, or the data is in doubt
  ingredients: their contents or their technology are the objection
  side-effect: they harm or kill people
  ineffective: they do not work
  religious: religion speaks against them
  none: no reason is given, or another one
exclusive: [none]
metrics: [macro_f1, jaccard]
columns:
  id: id
  text: [tweet, text]
  answer: [preds, labels]
run_file: prediction_aisome.csv
files: {train: sample/train.csv, dev: sample/dev.csv, test: sample/test.csv, gold: sample/gold.csv}
phases:
  - {name: evaluation, quota: 3, feedback: none}
