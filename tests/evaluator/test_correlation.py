import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from evaluator.statistics.correlation import CORRELATIONS

ORACLES = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}


@pytest.mark.parametrize("name", CORRELATIONS)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 12)), min_size=3, max_size=40))
def test_a_correlation_is_that_of_scipy(name, pairs):
    x, y = np.transpose(pairs) / 7
    assume(np.ptp(x) and np.ptp(y))
    assert CORRELATIONS[name](x, y) == pytest.approx(ORACLES[name](x, y).statistic, abs=1e-12)
