import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from schemas.ngrams import NGrams, inverse_frequencies, keys_of, tf_idf

TEXTS = st.lists(st.text("abé🙂", max_size=9), min_size=1, max_size=6)


@given(TEXTS, TEXTS)
def test_tf_idf_is_that_of_scikit_learn(texts, others):
    texts = [*texts, "abba"]
    oracle = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), sublinear_tf=True).fit(texts)
    names, ngrams = oracle.get_feature_names_out().tolist(), NGrams(texts, 2, 4)
    keys = keys_of(names)
    assert len(keys) == len(ngrams.keys) and ngrams.spelled(keys, "") == names
    ours = tf_idf(NGrams(others, 2, 4).counts(keys), inverse_frequencies(ngrams.counts(keys)))
    assert np.allclose(ours.toarray(), oracle.transform(others).toarray(), atol=1e-6)
