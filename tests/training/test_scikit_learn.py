"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from dctn_ext import DCTNClassifier, ELCNNClassifier

ESTIMATORS = [
    DCTNClassifier(image_size=8, num_scales=8, pretrain_epochs=1, finetune_epochs=1, verbose=False),
    ELCNNClassifier(epochs=2, verbose=False),
]
CONSTANT_ROWS = ["estimators_dtypes", "classifier_data_not_an_array", "fit2d_1feature"]
WORDING = ["n_features_in_after_fitting", "complex_data", "estimators_empty_data_messages", "fit2d_predict1d"]
EXPECTED = {f"check_{name}": "a constant window is refused" for name in CONSTANT_ROWS} | {
    f"check_{name}": "the ValueError speaks of windows and samples, not of features" for name in WORDING
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=lambda _: EXPECTED)
def test_the_estimator_contract(estimator, check, monkeypatch):
    monkeypatch.setattr("dctn_ext.training.windows.SHORTEST_WINDOW", 1)  # the checks' rows have a few columns
    check(estimator)
