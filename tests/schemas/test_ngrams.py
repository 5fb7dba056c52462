import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from schemas.ngrams import NGrams, Symbols, inverse_frequencies, keys_of, tf_idf

TEXTS = st.lists(st.text("abé🙂", max_size=9), min_size=1, max_size=6)


@given(TEXTS, TEXTS)
def test_tf_idf_is_that_of_scikit_learn(texts, others):
    texts = [*texts, "abba"]
    oracle = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True).fit(texts)
    names, ngrams = oracle.get_feature_names_out().tolist(), NGrams(Symbols.of(texts), 2, 4)
    keys = keys_of(names)
    assert len(keys) == len(ngrams.keys) and ngrams.spelled(keys, "") == names
    ours = tf_idf(
        NGrams(Symbols.of(others), 2, 4).counts(keys), inverse_frequencies(ngrams.counts(keys))
    )
    assert np.allclose(ours.toarray(), oracle.transform(others).toarray(), atol=1e-6)


@given(st.lists(st.text("ab, \n🙂", max_size=12), max_size=6))
def test_cutting_each_distinct_word_gives_what_cutting_each_text_does(texts):
    tokens = re.compile(r"\w+|,").findall
    cut = Symbols.between_spaces(texts).cut(tokens)
    assert [cut.names[place] for place in cut.places] == [t for text in texts for t in tokens(text)]
    assert cut.lengths.tolist() == [len(tokens(text)) for text in texts]
