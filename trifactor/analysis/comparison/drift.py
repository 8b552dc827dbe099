"""Measures each cell's drift, and the filter that takes it out.

A cell's noise is modelled as white noise plus a first-order autoregressive process, with the spectrum

    S(ω) = 1 + strength / (1 + (2 timescale sin(ω / 2))²)

Long timescales give a random walk. The cosine transform makes such noise (nearly) independent across
frequencies, so dividing by √S there leaves trials that are (nearly) independent of each other.
"""

import numpy as np
from scipy.fft import dct, idct

from trifactor.analysis.comparison.regression import TREND

TIMESCALES = (0.7, 2.0, 6.0, 20.0, 60.0, 200.0)  # trials
STRENGTHS = 3.0 ** np.arange(-1, 14)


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


def whiten(series: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Filter along the last axis, which is the trials."""
    return idct(dct(series, norm="ortho") * gains, norm="ortho")
