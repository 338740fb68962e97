"""A fitted scikit-learn classifier as bytes, through skops and with no pickle.

scikit-learn promises nothing of a model from another release. So the bytes also hold its scores for
some made-up rows, and it opens wherever it gives those again.
"""

import io
import json
import warnings
from contextlib import suppress
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from renata.errors import InputError
from renata.versions import OF_ESTIMATORS, UnfitModel

SCHEMA, TRIAL = "schema.json", "trial.npz"  # in skops' archive: its own file, and ours
TRIAL_ROWS = 32
TOLERANCE = 1e-5  # of a probability. Other processors round otherwise
LIBRARIES = ("scikit-learn", *OF_ESTIMATORS)
LOSS_MODULES = (
    "_loss",
    "sklearn._loss._loss",
)  # one module's name up to scikit-learn 1.8, and since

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
    "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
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
    return np.frombuffer(_with_trial(data, estimator), "uint8")


def load_estimator(stored: np.ndarray) -> Any:
    import skops.io
    from sklearn.base import clone
    from sklearn.exceptions import InconsistentVersionWarning

    try:
        files = _unzipped(stored.tobytes())
        schema = json.loads(files[SCHEMA], object_hook=_with_installed_names)
        data = _zipped(files | {SCHEMA: json.dumps(schema).encode()})
        if not (unknown := _untrusted(data)):
            with warnings.catch_warnings():
                if TRIAL in files:  # which answers that warning
                    warnings.simplefilter("ignore", InconsistentVersionWarning)
                estimator = skops.io.loads(data, TRUSTED)
            clone(estimator)  # fails if it lacks a parameter of the installed class
            if TRIAL in files:
                _repeat_trial(files[TRIAL], estimator)
            return estimator
    except MemoryError:
        raise
    except Exception as error:  # as in saving
        fault = f"this model's estimator is damaged, or is of another version: {error}"
        if isinstance(error, ModuleNotFoundError):
            fault = f"this model needs {error.name}, which is not installed"
        raise UnfitModel(fault, LIBRARIES) from error
    raise UnfitModel(f"this model was not opened, since it would run {unknown}", LIBRARIES)


def _untrusted(data: bytes) -> str:
    import skops.io

    return ", ".join(n for n in skops.io.get_untrusted_types(data=data) if n not in TRUSTED)


def _with_installed_names(node: dict[str, Any]) -> dict[str, Any]:
    """Renamed, and not trusted under both names: today `_loss` could be anybody's module."""
    from sklearn._loss._loss import CyLossFunction

    if node.get("__module__") in LOSS_MODULES:
        return node | {"__module__": CyLossFunction.__module__}
    return node


def _with_trial(data: bytes, estimator: Any) -> bytes:
    """Its rows are drawn, like standardised inputs, and come from nobody's data."""
    trial = io.BytesIO()
    with suppress(AttributeError, ValueError):  # a pipeline may hide its width, or refuse such rows
        shape = TRIAL_ROWS, estimator.n_features_in_
        inputs = np.random.default_rng(0).standard_normal(shape, "float32")
        np.savez(trial, inputs=inputs, scores=estimator.predict_proba(inputs))
        return _zipped(_unzipped(data) | {TRIAL: trial.getvalue()})
    return data


def _repeat_trial(content: bytes, estimator: Any) -> None:
    trial = np.load(io.BytesIO(content))
    scores = estimator.predict_proba(trial["inputs"])
    if not np.allclose(scores, trial["scores"], 0, TOLERANCE, equal_nan=True):
        raise ValueError("it gives other scores than when it was saved")


def _unzipped(data: bytes) -> dict[str, bytes]:
    with ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(files: dict[str, bytes]) -> bytes:
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for name, file in files.items():
            archive.writestr(name, file)
    return content.getvalue()
