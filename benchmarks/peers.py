"""The methods that KernelGraph is compared with. Each gives [source, target]."""

import numpy as np
from scipy import stats


def _discoveries(pvalue):
    pairs = ~np.eye(len(pvalue), dtype=bool)
    edges = np.zeros_like(pairs)
    edges[pairs] = stats.false_discovery_control(pvalue[pairs].clip(0, 1)) <= 0.05
    return edges


def granger_edges(x, n_lags):
    """Run the F test of linear conditional Granger causality."""
    x = stats.zscore(x, axis=1)
    n, n_times = x.shape
    past = np.stack([x[:, n_lags - k : n_times - k] for k in range(1, n_lags + 1)], 1)
    past, now = past.reshape(n * n_lags, -1), x[:, n_lags:]
    inverse = np.linalg.pinv(past @ past.T, hermitian=True)
    coef = inverse @ past @ now.T
    dof = now.shape[1] - len(past)
    variance = np.sum((now - coef.T @ past) ** 2, axis=1) / dof
    pvalue = np.empty((n, n))
    for source in range(n):
        own = slice(source * n_lags, (source + 1) * n_lags)
        wald = np.sum(coef[own] * np.linalg.solve(inverse[own, own], coef[own]), axis=0)
        pvalue[source] = stats.f.sf(wald / n_lags / variance, n_lags, dof)
    return _discoveries(pvalue)


def pcmci_edges(x, n_lags):
    """Run tigramite's PCMCI with partial correlation, with Bonferroni over lags."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    frame = DataFrame(stats.zscore(x, axis=1).T)
    result = PCMCI(frame, ParCorr()).run_pcmci(tau_min=1, tau_max=n_lags)
    return _discoveries(n_lags * result["p_matrix"][:, :, 1:].min(axis=2))
