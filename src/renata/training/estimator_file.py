"""A fitted scikit-learn classifier as bytes, through skops and with no pickle."""

from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

import numpy as np

from renata.errors import InputError

# Beyond what skops trusts, which is scikit-learn's public estimators. A file can call any of these
# with arguments of its choice, so each is named: a whole package would let in code that does harm.
_TRUSTED_BY_MODULE = {
    "collections": "OrderedDict",
    "lightgbm.basic": "Booster",
    "lightgbm.sklearn": "LGBMClassifier",
    "numpy": "dtype",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._mutual_info": "mutual_info_classif",
    "sklearn.feature_selection._univariate_selection": "f_classif",
    "sklearn.gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels": "ConstantKernel Matern Product RBF Sum WhiteKernel",
    "sklearn.metrics._classification": "accuracy_score balanced_accuracy_score f1_score log_loss",
    "sklearn.metrics._dist_metrics": "EuclideanDistance64 ManhattanDistance64",
    "sklearn.metrics._ranking": "average_precision_score roc_auc_score",
    "sklearn.metrics._scorer": "_PassthroughScorer _Scorer",
    "sklearn.model_selection._split": "KFold StratifiedKFold",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "xgboost.core": "Booster",
    "xgboost.sklearn": "XGBClassifier XGBRFClassifier",
}
TRUSTED = [f"{m}.{name}" for m, names in _TRUSTED_BY_MODULE.items() for name in names.split()]


def dump_estimator(estimator: Any) -> np.ndarray:
    """Refuses one that could not be loaded again."""
    import skops.io  # slow, since it imports all of scikit-learn

    refusal = f"cannot save this {type(estimator).__name__} without pickle"
    try:
        data = skops.io.dumps(estimator, compression=ZIP_DEFLATED)
        if not (unknown := _untrusted(data)):
            skops.io.loads(data, TRUSTED)
    except Exception as error:  # the estimator's own code runs here, and may raise anything
        raise InputError(f"{refusal}: {error}") from error
    if unknown:
        raise InputError(
            f"{refusal}, since loading it would run {unknown}. A saved model can hold most "
            "classifiers and transformers of scikit-learn, XGBoost and LightGBM, and no other code"
        )
    return np.frombuffer(data, "uint8")


def load_estimator(stored: np.ndarray) -> Any:
    import skops.io

    data = stored.tobytes()
    try:
        if not (unknown := _untrusted(data)):
            return skops.io.loads(data, TRUSTED)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this model needs {error.name}, as it was when saved: install it"
        ) from None
    except (BadZipFile, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"this model's estimator is damaged, or is of another version of its library: {error}"
        ) from error
    raise InputError(f"this model was not opened, since it would run {unknown}")


def _untrusted(data: bytes) -> str:
    import skops.io

    return ", ".join(n for n in skops.io.get_untrusted_types(data=data) if n not in TRUSTED)
