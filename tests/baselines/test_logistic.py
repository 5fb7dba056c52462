import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from baselines.logistic import fit_logistic


@pytest.mark.parametrize("items", [6, 300, 5_000])
@pytest.mark.parametrize("noise", [0, 1])
def test_each_column_is_the_fit_of_scikit_learn(items, noise, monkeypatch):
    rng = np.random.default_rng(items)
    cells = rng.random((items, 200)) < 1 / np.arange(1, 201) ** 0.7
    matrix = sparse.csc_array(cells / np.sqrt(cells.sum(axis=1, keepdims=True)), dtype=np.float32)
    signal = matrix @ rng.normal(size=(200, 3)) + noise * rng.normal(size=(items, 3))
    truth = signal >= np.sort(signal, axis=0)[[items // 2, -1 - items // 20, -1], range(3)]
    costs = (0.5 / np.where(truth, truth.mean(0), 1 - truth.mean(0))).astype(np.float32)
    costs[rng.integers(items), :] = 0
    scales = rng.lognormal(size=(200, 3)).astype(np.float32)
    weights = fit_logistic(matrix, truth, costs, scales**-2)
    monkeypatch.setattr("baselines.logistic._TOLERANCE", 1e-8)
    patient = fit_logistic(matrix, truth, costs, scales**-2)
    for column, scale in enumerate(scales.T):
        scaled = matrix.toarray().astype(float) * scale
        oracle = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-9)
        oracle.fit(scaled, truth[:, column], costs[:, column])
        expected = oracle.predict_proba(scaled)[:, 1]
        assert np.abs(expit(matrix @ weights[:, column]) - expected).mean() < 0.002
        assert np.abs(expit(matrix @ patient[:, column]) - expected).max() < 0.001
