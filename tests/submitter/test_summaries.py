import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evaluator import load_task, rouge, score
from submitter import make, topics
from tests.build import make_text_task, refusal, write

CORPUS = """id,drug,aspect,text
m1,alpha,taste,"It tastes of sweet mint and lemon. Nothing else to add here today.
The sweet mint taste lasts all day."
m2,alpha,price,"The price is low for a big box. A big box costs very little."
m3,beta,taste;price,"It tastes of bitter chalk to me. The box is very dear."
m4,beta,,An untagged message about nothing much at all.
m5,gamma,,
"""
QUICK = {"iterations": 5}


def tagged_task(corpus=CORPUS, targets="i0,alpha,taste\n", **keys):
    write("corpus.csv", corpus)
    write("test.csv", "id,drug,aspect\n" + targets)
    return make_text_task(["sweet mint"], **{"factors": ["drug", "aspect"]} | keys)


def test_the_built_in_task_works_in_an_empty_folder(run, run_json):
    made = run("submit make --task drug-summaries")
    assert "sample" in made.stdout and "log-likelihood" in made.stderr
    run("submit make --task drug-summaries --system random --out random.csv")
    result = run_json("evaluate compare preds.csv random.csv")
    assert result["sample"] and result["items"] == 30 and result["interval"][0] > 0
    assert run_json("evaluate score preds.csv")["metrics"]["informativeness"] is None
    assert "5 snippets" in run("submit tasks drug-summaries").stdout


@pytest.mark.parametrize(
    ("system", "preset"),
    [("random", None), ("unigram", None), ("unigram", "kl"), ("flda", None), ("flda", "flda-1")],
)
def test_snippets_keep_the_limits_and_trace_to_their_messages(system, preset):
    task = load_task("drug-summaries")
    made = make(task, system, preset=preset, settings=QUICK if system == "flda" else {})
    corpus = pd.read_csv(task.files["corpus"], index_col="id")
    drugs = pd.read_csv(task.files["test"], index_col="id")["drug"]
    for id, summary in made.predictions.items():
        spans = made.sources[id]
        assert summary.split("\n") == [
            corpus["text"][s["message"]][s["start"] : s["end"]] for s in spans
        ]
        assert {corpus["drug"][span["message"]] for span in spans} == {drugs[id]}
        assert 1 <= len(spans) <= 5 and len(summary.split()) <= 150
    assert (
        made.predictions
        == make(task, system, preset=preset, settings=QUICK if system == "flda" else {}).predictions
    )


def test_the_kl_preset_takes_the_candidate_of_least_divergence():
    texts = [
        "a b c d e f g h i j",
        "a a a a a b b b b b",
        "a a a b b c c d e k",
        "l m n o p q r s t u",
    ]
    rows = "".join(f"m{n},alpha,taste,{text}\n" for n, text in enumerate(texts))
    task = tagged_task("id,drug,aspect,text\n" + rows, max_snippets=1)
    target = pd.Series(" ".join(texts).split()).value_counts() + 0.01
    shares = [pd.Series(text.split()).value_counts(normalize=True) for text in texts]
    divergences = [(own * np.log(own / (target / target.sum()))).sum() for own in shares]
    assert make(task, "unigram", preset="kl").predictions["i0"] == texts[np.argmin(divergences)]


def test_a_word_limit_is_never_passed():
    summary = make(tagged_task(rouge={"max_words": 9}), settings=QUICK).predictions["i0"]
    assert "mint" in summary and len(summary.split()) <= 9


def test_a_target_with_no_messages_backs_off_with_a_notice():
    targets = "i0,alpha,smell\ni1,gamma,taste\ni2,beta,\n"
    factors = {"drug": ["alpha", "beta", "gamma"], "aspect": ["taste", "price", "smell"]}
    made = make(tagged_task(targets=targets, factors=factors), settings=QUICK)
    assert {span["message"] for span in made.sources["i0"]} <= {"m1", "m2"} and made.predictions[
        "i1"
    ]
    assert {span["message"] for span in made.sources["i2"]} == {"m3", "m4"}
    assert '2 targets: "i0" and "i1"' in made.notices[0]


@pytest.mark.parametrize(
    ("keys", "arguments", "cause"),
    [
        (
            {"targets": "i0,alpa,taste\n"},
            {},
            'line 2: "alpa" is not a known drug. Did you mean "alpha"?',
        ),
        (
            {"factors": {"drug": ["alpha"], "aspect": ["taste", "price"]}},
            {},
            '"beta" is not a known drug',
        ),
        ({"corpus": "id,drug,aspect,text\n"}, {}, "the table is empty"),
        ({"corpus": "id,drug,aspect,text\nm,alpha,taste,...\n"}, {}, "it has no words"),
        ({"corpus": CORPUS + "m1,beta,,again\n"}, {}, 'share the id "m1"'),
        ({}, {"system": "linear"}, "for a text task"),
        ({}, {"settings": {"iteration": 5}}, 'Did you mean "iterations"?'),
        ({}, {"settings": {"iterations": "many"}}, "whole number"),
        ({}, {"settings": {"constrain": "drugs"}}, 'no factor "drugs"'),
        ({}, {"system": "random", "preset": "kl"}, "no preset"),
        ({}, {"model": "corpus.csv"}, "not a model"),
        ({}, {"save_model": "corpus.csv"}, "overwrite an input"),
    ],
)
def test_bad_input_gets_its_cause(keys, arguments, cause):
    assert cause in refusal(make, tagged_task(**keys), **arguments)


def test_a_saved_model_holds_no_pickle_and_gives_the_same_run(run):
    tagged_task()
    run("submit make --set iterations=20 --set messages=tagged --save-model model.npz")
    assert "Iteration" not in run("submit make --model model.npz --out again.csv").stderr
    assert Path("again.csv").read_bytes() == Path("preds.csv").read_bytes()
    with np.load("model.npz", allow_pickle=False) as archive:
        assert "untag" not in json.loads(archive["header"].tobytes())["stems"]
        assert all(archive[name].dtype != object for name in archive)
    other = tagged_task(CORPUS.replace("gamma", "delta"))
    assert "other factors" in refusal(make, other, model="model.npz")
    with zipfile.ZipFile("pickled.npz", "w") as file, file.open("header.npy", "w") as entry:
        np.save(entry, np.array([{}]), allow_pickle=True)
    assert "not a model" in refusal(topics, "pickled.npz")


def test_topics_show_each_component_and_tuple_as_a_table_and_a_page(run):
    make(tagged_task(CORPUS.replace("beta", "<b>")), settings=QUICK, save_model="model.npz")
    found = topics("model.npz", words=4)
    words = {tuple(topic.tags.values()): topic.words for topic in found.components + found.tuples}
    assert "mint" in words["alpha", "taste"] and "big" in words["alpha", "price"]
    assert "Top words" in run("submit topics model.npz").stdout
    run("submit topics model.npz --out topics.html")
    assert "&lt;b&gt; · taste" in Path("topics.html").read_text()


def test_without_a_corpus_each_item_is_summarized_from_its_own_text():
    write(
        "test.csv",
        "id,text\ni0,Owls hunt mice at night. Owls have big eyes.\ni1,Bees hum in the warm sun.\n",
    )
    task = make_text_task(["owls hunt", "bees hum"], max_snippets=1)
    made = make(task)
    assert made.system == "unigram" and made.predictions["i1"] == "Bees hum in the warm sun."
    assert score(task, made.predictions).metrics["rouge1"] > 0


def test_other_scripts_are_cut_into_sentences_and_summarized():
    corpus = "id,drug,aspect,text\nm1,alpha,taste,味道很甜很好喝。包装盒是蓝色的。\n"
    corpus += "m2,alpha,taste,味道真的很甜。\n"
    made = make(tagged_task(corpus, language="zh", rouge={"max_words": 7}), settings=QUICK)
    assert rouge([made.predictions["i0"]], ["味道很甜"], language="zh")["rouge1_recall"] == [1]


def test_tags_may_be_lists_and_an_endless_sentence_is_cut():
    message = {"id": "m", "drug": "alpha", "aspect": ["taste", "price"], "text": "word " * 200}
    made = make(tagged_task(rouge={"max_words": 10}), "unigram", corpus=[message])
    assert made.predictions["i0"].split() == ["word"] * 10
