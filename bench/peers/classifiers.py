"""What an engineer would try on new bearings without this package, each fitted to the fault's type."""

import numpy as np
from scipy.ndimage import median_filter
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from dctn_ext.analysis.spectra import envelope_spectrum
from dctn_ext.experiments.papers.dctn.peer_classifiers import time_features
from dctn_ext.models.orders.evidence import PARTS

_BANDS = [(0.05, 0.1), (0.1, 0.2), (0.2, 0.3), (0.3, 0.45)]  # of the sampling rate
_SLIP = 0.012


def envelope_features(windows, fs, examples):
    """(N, 4 bands * 3 orders): the mean log of an order's first three harmonics over the running median."""
    features = []
    for low, high in _BANDS:
        hertz, amplitudes = envelope_spectrum(windows, fs, (low * fs, high * fs), "hann")
        for amplitude, example in zip(amplitudes, examples, strict=True):
            lines = [[k * example.geometry.orders[part] * example.rpm / 60 for k in (1, 2, 3)] for part in PARTS]
            near = hertz < 1.3 * np.max(lines)
            ratio = amplitude[near] / median_filter(amplitude[near], 41, mode="mirror")
            peaks = [[ratio[abs(hertz[near] - f) <= max(_SLIP * f, hertz[1])].max() for f in row] for row in lines]
            features.append(np.log(peaks).mean(1))
    return np.hstack(np.reshape(features, (len(_BANDS), len(windows), -1)))


def linear(seed):
    """Features of (windows, fs, examples), and the classifier of them."""
    return envelope_features, make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def forest(seed):
    def features(windows, fs, examples):
        return np.hstack([time_features(windows), envelope_features(windows, fs, examples)])

    return features, RandomForestClassifier(300, random_state=seed)


def minirocket(seed):
    """With the classifier that its authors use, on windows that are scaled as ours are."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    def features(windows, fs, examples):
        return scale(windows, axis=1)[:, None].astype(np.float32)

    ridge = RidgeClassifierCV(np.logspace(-3, 3, 10))
    return features, make_pipeline(MiniRocket(random_state=seed, n_jobs=-1), StandardScaler(with_mean=False), ridge)


PEERS = {"linear model": linear, "random forest": forest, "MiniRocket": minirocket}
