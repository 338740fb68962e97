"""`FairClassifier`: a method of this package as a scikit-learn classifier."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from renata.api.frames import as_frame, as_table, as_vectors, attribute_columns, dataset_of
from renata.api.messages import without_params
from renata.api.predict import table_inputs, warn_of_far_rows
from renata.errors import InputError
from renata.experiment.fitting import Choice, fit_for_use, fit_without_groups
from renata.experiment.models import SavedModel, model_file
from renata.experiment.runs import find_method
from renata.partition.attributes import key
from renata.partition.study import Study
from renata.training.encoding import TableEncoder
from renata.training.estimator import EstimatorModel
from renata.training.learner import Model

CELL_COLUMNS = ["label", "group", "rows", "accuracy", "low", "high", "forecast"]


class FairClassifier(ClassifierMixin, BaseEstimator):
    """Serves every label in every group, also where the data has no row of such a cell.

    `method` is "auto" for the recommended one, a method's name, or a dict of a name and settings,
    such as {"method": "ad", "beta": [0.5, 1.0]}. `estimator` is a scikit-learn classifier for the
    method to work around. `random_state` draws the held-out rows and the seeds.

    After `fit`, `cells_` has each cell's accuracy on held-out rows, with its 95% interval. Where
    its column `forecast` is true, the cell has no rows, and the accuracy is a forecast.
    """

    __metadata_request__fit: ClassVar = {"sensitive_features": True, "person": True}

    def __init__(
        self, method: str | dict[str, Any] = "auto", estimator: Any = None, random_state: Any = None
    ) -> None:
        self.method, self.estimator, self.random_state = method, estimator, random_state

    def fit(self, X: Any, y: Any, sensitive_features: Any = None, person: Any = None) -> Self:
        """Several sensitive columns are intersected. A `person`'s rows stay on one side."""
        with _as_input_error():
            # It records the columns, so it is kept from `self` until the fit has succeeded.
            fitted = type(self)(self.method, self.estimator, self.random_state)
            frame = fitted._frame(X, reset=True)
            classes, labels = _labels(y, frame)
            model = self._fit_model(frame, labels, sensitive_features, person)
        card = model.card.model_copy(update={"classes": classes.tolist(), "inputs": [*frame]})
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(fitted.__dict__)
        return self._holding(replace(model, card=card), classes)

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. They are for equally common labels, so not risks."""
        scores = self._scored(X).drop(columns="decision").to_numpy()
        return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        codes = self._scored(X)["decision"].to_numpy()
        return self.classes_[codes]

    def save(self, path: str | Path) -> None:
        """As one safetensors file, for `renata.load` and `renata predict`."""
        check_is_fitted(self)
        self.model_.save(Path(path))

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        is_frame = isinstance(X, pd.DataFrame)
        if is_frame and X.empty:
            raise InputError(f"X is shaped {X.shape}: it needs rows and columns")
        options = {} if is_frame else {"dtype": None, "ensure_all_finite": "allow-nan"}
        return as_frame(validate_data(self, X, reset=reset, skip_check_array=is_frame, **options))

    def _fit_model(
        self, frame: pd.DataFrame, labels: pd.Series, sensitive: Any, person: Any
    ) -> SavedModel:
        seed, rows = _seed(self.random_state), len(frame)
        line = self.method if isinstance(self.method, dict) else {"method": self.method}
        people = None if person is None else attribute_columns(person, "person", rows).iloc[:, 0]
        if sensitive is None:
            dataset = dataset_of(frame, pd.DataFrame(index=frame.index), people)
            model = fit_without_groups(labels, Choice(line, dataset, self.estimator, seed))
            _warn(
                "with no `sensitive_features` this is a plain model, and no cell is measured. In a "
                "Pipeline or a search, call sklearn.set_config(enable_metadata_routing=True)"
            )
            return model

        groups = attribute_columns(sensitive, "sensitive_features", rows)
        columns = groups.add_suffix(" (group)").assign(**{str(labels.name): labels.astype(str)})
        dataset = dataset_of(frame, columns, people)
        study = {
            "dataset": "X",
            "label": {"column": labels.name, "values": [*labels.cat.categories]},
            "protected": [{"column": name} for name in columns.columns[:-1]],
            "split": {"seed": seed},
        }
        choice = Choice(line, dataset, self.estimator, seed, protected_columns=[*groups])
        if find_method(name := choice.run.method).needs_group_at_inference:
            raise InputError(f"'{name}' needs each row's group to predict: use it in `renata fit`")
        fitted = fit_for_use(Study.parse(study, "y"), choice, compare=False)
        for reason, count in fitted.counts.left_out.items():
            _warn(f"left out: {count:,} rows {reason}")
        return fitted.model

    def _holding(self, model: SavedModel, classes: np.ndarray) -> Self:
        self.model_, self.classes_ = model, classes
        cells = pd.DataFrame(model.card.cells, columns=CELL_COLUMNS)
        self.cells_ = cells.assign(label=classes[cells["label"].to_numpy(int)])
        return self

    def _scored(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        model, card = self.model_, self.model_.card
        with _as_input_error():
            frame = self._frame(X, reset=False)
            if card.kind == "features":
                warn_of_far_rows(model, vectors := as_vectors(frame), _warn)
                return model.predict(vectors)
            if hasattr(self, "feature_names_in_"):  # an array then goes by position
                frame.columns = self.feature_names_in_
            table = as_table(frame).recoded(card.missing, card.blank)
            return model.predict(table_inputs(model, table, _warn))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _repr_html_(self) -> Any:
        """A property, as scikit-learn's is, so that it is absent under `display="text"`."""
        diagram = super()._repr_html_
        if not hasattr(self, "cells_"):
            return diagram
        return lambda: diagram() + self.cells_.to_html(index=False, float_format="{:.1%}".format)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | ({"text/html": self._repr_html_()} if "text/html" in bundle else {})


def load(path: str | Path) -> FairClassifier:
    """A model that `save`, `renata fit` or a pipeline wrote. It runs no code from the file."""
    model = SavedModel.load(model_file(Path(path)))
    card = model.card
    if card.encoder is None or card.needs_group:
        needs = "each row's group" if card.needs_group else "pictures"
        raise InputError(f"the model in {path} needs {needs}: score with `renata predict`")
    method = {k: v for k, v in card.method.items() if k not in ("data", "filtered")}
    classifier = FairClassifier(method or "auto", _estimator_in(model.model), card.seed)
    if isinstance(card.encoder, TableEncoder):
        names = card.inputs or [column.name for column in card.encoder.columns]
    elif len(names := card.columns) != len(card.encoder.mean):
        names = [f"x{position}" for position in range(len(card.encoder.mean))]
    classifier.n_features_in_ = len(names)
    if not all(re.fullmatch(r"x\d+", name) for name in names):
        classifier.feature_names_in_ = np.array(names, object)
    return classifier._holding(model, np.array(card.classes or card.labels))


def _estimator_in(model: Model) -> Any:
    """An unfitted copy, so that fitting a loaded classifier again trains the same kind."""
    if isinstance(model, EstimatorModel):
        return clone(model.estimator)
    parts = (_estimator_in(part) for part in model.state().values() if isinstance(part, Model))
    return next((found for found in parts if found is not None), None)


def _labels(y: Any, frame: pd.DataFrame) -> tuple[np.ndarray, pd.Series]:
    """The classes, and each row's as a category of text."""
    if y is None:
        raise InputError("FairClassifier requires y to be passed, but the target y is None")
    name, y = getattr(y, "name", None), column_or_1d(y, warn=True)
    if len(y) != len(frame):
        raise InputError(f"y has {len(y):,} rows, and X has {len(frame):,}")
    if (is_unknown := pd.isna(y)).any():
        raise InputError(f"y is NaN or empty in data row {is_unknown.argmax() + 1}: drop such rows")
    check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    classes, codes = np.unique(y, return_inverse=True)
    names = [*map(str, classes)]
    if len(names) < 2:
        raise InputError(f"y holds one class, '{names[0]}', and a classifier needs two")
    if (is_alike := pd.Index(map(key, names)).duplicated()).any():
        raise InputError(f"y spells '{names[is_alike.argmax()]}' in two ways: choose one")
    if isinstance(name, str) and key(name) in map(key, frame.columns):
        raise InputError(f"the label '{name}' is an input too: drop it from X")
    return classes, pd.Series(pd.Categorical.from_codes(codes, names), name="y (label)")


def _seed(random_state: Any) -> int:
    """With none, a fresh one: drawing from NumPy's global generator would move it."""
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 8))
    try:
        return int(np.random.default_rng(random_state).integers(2**31 - 8))
    except (TypeError, ValueError):
        raise InputError("`random_state` is None, a whole number from 0, or a generator") from None


def _warn(text: str) -> None:
    warnings.warn(without_params(text), stacklevel=2)


@contextmanager
def _as_input_error() -> Iterator[None]:
    """scikit-learn's own refusals too."""
    try:
        yield
    except InputError as error:
        raise InputError(without_params(str(error)).replace("`features`", "X")) from None
    except ValueError as error:
        raise InputError(str(error)) from error
