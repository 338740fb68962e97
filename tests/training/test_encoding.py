import numpy as np
import pandas as pd
import pytest
import torch

from renata.errors import InputError
from renata.training.encoding import TableEncoder
from renata.training.networks import Embeddings
from renata.training.recipe import Recipe

TRAIN = pd.DataFrame({"age": [9, 11, None], "job": ["Nurse", "cook", None]})


def fit(rows=TRAIN, **recipe):
    return TableEncoder.fit(rows, Recipe(**{"network": "mlp"} | recipe))


def test_new_rows_are_encoded_as_the_training_rows_were():
    new = pd.DataFrame({"JOB ": ["nurse ", "pilot", None], "Age": ["13", "10", None]})
    assert fit()(new).tolist() == [[3, 0, 0, 1], [0, 0, 0, 0], [0, 1, 0, 0]]


def test_concat_reads_plain_codes_with_numbers_in_order():
    assert fit(network="concat", numbers="categories")(TRAIN).tolist() == [[0, 2], [1, 1], [2, 0]]


def test_shared_deciles_keep_a_mostly_zero_column_apart():
    rows = pd.DataFrame({"age": np.arange(100), "gain": [0] * 95 + [900] * 5})
    counts = fit(rows, numbers="shared_deciles")(rows).sum(axis=0).tolist()
    assert counts == [10] * 10 + [0, 0, 0, 0, 95, 0, 0, 0, 0, 5]


def test_text_in_a_numeric_column_is_named():
    with pytest.raises(InputError, match=r"'age' must hold numbers.*old"):
        fit()(TRAIN.assign(age="old"))


def test_embeddings_are_a_lookup_per_column():
    layer = Embeddings([2, 3], size=4)
    expected = torch.cat([layer.weight[1, :4], layer.weight[4, 4:]])
    assert layer(torch.tensor([[0.0, 1, 0, 0, 1]]))[0].equal(expected)
