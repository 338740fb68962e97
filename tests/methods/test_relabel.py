from dataclasses import replace

import pytest
import toy

from renata.training.method import Method


@pytest.mark.parametrize(("kept", "state"), [(0, "held out"), (5, "thinned")])
def test_copies_bring_the_cell_up_to_the_size_of_its_neighbour(kept, state, monkeypatch):
    task = toy.task_of(*[toy.gaussians([[40, 30], [kept, 20]])] * 2)
    task = replace(task, cells=task.cells.model_copy(update={"lacking": [(1, 0, state)]}))
    monkeypatch.setattr(Method, "learn", classmethod(lambda _, task, settings: task.train))
    rows = toy.model("relabel", task)
    assert task.cells.count(rows.labels, rows.groups).tolist() == [[40, 30], [40, 20]]
