"""Linear algebra on series whose last axis is the trials."""

import numpy as np
from scipy import stats

NEGLIGIBLE = 1e-7  # of a series of length 1
TREND = 4  # regressors


def unit_length(series: np.ndarray) -> np.ndarray:
    length = np.linalg.norm(series, axis=-1, keepdims=True)
    return series / np.where(length > 0, length, 1)


def centred(series: np.ndarray) -> np.ndarray:
    """Constant series become exactly 0."""
    return (series - series.mean(axis=-1, keepdims=True)) * (np.ptp(series, axis=-1, keepdims=True) > 0)


def without(series: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What the orthonormal rows of `basis` leave unexplained."""
    return series - (series @ basis.T) @ basis


def basis_of(series: np.ndarray, beyond: np.ndarray | None = None) -> np.ndarray:
    """Orthonormal rows that span `series`, or what they add to the basis `beyond`."""
    series = unit_length(series)
    _, sizes, rows = np.linalg.svd(series if beyond is None else without(series, beyond), full_matrices=False)
    return rows[sizes > NEGLIGIBLE]


def with_trend(covariates: np.ndarray) -> np.ndarray:
    """A constant, a smooth trend over the trials, and then the covariates.

    Cells settle and values are learned from the same moment, the session's start, so no shuffle can tell
    the two apart. Powers of √time take out such curves, along with straight lines and parabolas.
    """
    trend = np.polynomial.legendre.legvander(2 * np.linspace(0, 1, covariates.shape[1]) ** 0.5 - 1, TREND)
    return np.vstack([trend.T, centred(covariates)])


def share_beyond_trend(regressors: np.ndarray, covariates: np.ndarray) -> float:
    """Of what the regressors add to the covariates, the largest share that the trend does not explain."""
    added = basis_of(centred(regressors), basis_of(centred(covariates)))
    return float(np.linalg.norm(without(added, basis_of(with_trend(covariates))), 2) ** 2)


def explained(regressors: np.ndarray, cells: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    """The squared partial correlation, draws × cells, of regressors (columns × draws × trials) with cells.

    The cells have length 1, and are already without the basis `nuisance`.
    """
    columns, draws, trials = regressors.shape
    products = regressors.reshape(-1, trials) @ np.vstack([cells, nuisance]).T
    scores, shared = np.split(products.reshape(columns, draws, -1).swapaxes(0, 1), [len(cells)], axis=2)
    gram = regressors.swapaxes(0, 1) @ regressors.transpose(1, 2, 0) - shared @ shared.swapaxes(1, 2)
    return (scores * (np.linalg.inv(gram + 1e-12 * np.eye(columns)) @ scores)).sum(axis=1)


def variance_inflation(regressors: np.ndarray, cells: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
    """How much noisier each cell is on the trials that decide its fit than on all trials; at least 1.

    A cell that fires more after errors also varies more after errors. A regressor that differs only among
    errors would otherwise look better than its shuffled copies, which also land on the quiet trials.
    """
    fitted = (cells @ regressors.T) @ regressors
    squares = (cells - fitted) ** 2
    variance = np.maximum(squares - without(squares, nuisance), 0)
    deciding = (unit_length(fitted) ** 2 * variance).sum(axis=1)
    return np.maximum(deciding / np.maximum(variance.mean(axis=1), NEGLIGIBLE**2), 1)


def ordinary_p_values(regressors: np.ndarray, cells: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """The F test of ordinary regression, which takes trials for independent. Shown for contrast only."""
    nuisance = basis_of(np.vstack([np.ones(cells.shape[1]), centred(covariates)]))
    basis = basis_of(centred(regressors), nuisance)
    share = ((unit_length(without(cells, nuisance)) @ basis.T) ** 2).sum(axis=1)
    return stats.beta.sf(share, len(basis) / 2, (cells.shape[1] - len(nuisance) - len(basis)) / 2)
