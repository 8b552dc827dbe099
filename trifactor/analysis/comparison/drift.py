"""Measures each cell's drift, and the filter that takes it out.

A cell's noise is modelled as white noise plus a first-order autoregressive process, with the spectrum

    S(ω) = 1 + strength / (1 + (2 timescale sin(ω / 2))²)

Long timescales give a random walk. The cosine transform makes such noise (nearly) independent across
frequencies, so dividing by √S there leaves trials that are (nearly) independent of each other.
"""

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import gaussian_filter1d

from trifactor.analysis.comparison.regression import TREND, basis_of, centred, with_trend, without

TIMESCALES = (0.7, 2.0, 6.0, 20.0, 60.0, 200.0)  # trials
STRENGTHS = 3.0 ** np.arange(-1, 14)
GAIN_SMOOTHING = 10.0  # trials


def drift_filters(residuals: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For detrended cells × trials: each filter that suits some cell best, and the cells that it suits."""
    trials = residuals.shape[1]
    roughness = 2 * np.sin(np.pi * np.arange(trials) / (2 * trials))
    shapes = [1 / (1 + (timescale * roughness) ** 2) for timescale in TIMESCALES]
    spectra = np.array([np.ones(trials), *(1 + each * shape for shape in shapes for each in STRENGTHS)])
    # Whittle's likelihood, without the lowest frequencies, which detrending has emptied.
    power, rest = dct(residuals, norm="ortho")[:, TREND:] ** 2, spectra[:, TREND:]
    best = (np.log(power @ (1 / rest).T) + np.log(rest).mean(axis=1)).argmin(axis=1)
    return [(spectra[each] ** -0.5, np.flatnonzero(best == each)) for each in np.unique(best)]


def with_steady_gain(cells: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """Take out the part of a rate's response to the covariates that waxes and wanes with the rate itself.

    A cell whose rate doubles also answers a reward twice as strongly. Left in, that passes for coding
    anything that sets early rewards apart from late ones. Signed responses have no such rate, and stay.
    """
    trend = basis_of(with_trend(covariates[:0]))
    basis, level = basis_of(centred(covariates), trend), cells.mean(axis=1, keepdims=True)
    if not len(basis):
        return cells
    response = (cells @ basis.T) @ basis
    is_rate = (cells.min(axis=1, keepdims=True) >= 0) & (level > 0)
    gain = centred(gaussian_filter1d(cells - response, GAIN_SMOOTHING)) / np.where(is_rate, level, np.inf)
    change = without(gain * response, np.vstack([trend, basis]))
    # 0 if the drift adds to the rate, and 1 if it multiplies it.
    share = (change * cells).sum(axis=1) / np.maximum((change**2).sum(axis=1), np.finfo(float).tiny)
    return cells - np.clip(share, 0, 1)[:, None] * change


def whiten(series: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Filter along the last axis, which is the trials."""
    return idct(dct(series, norm="ortho") * gains, norm="ortho")
