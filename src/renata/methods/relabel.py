"""A control for augmentation: a missing cell is filled with relabelled copies of its group's rows.

No new image is made, so what the missing cell gains, its neighbour pays for. An edit has
taught something only where it does better, in that cell and in the one that it starts from.
"""

from dataclasses import replace

import numpy as np

from renata.spec import Spec
from renata.training.learner import Task
from renata.training.method import Method, NetworkModel


class Relabel(Method):
    description = "a control: copies of its group's other rows fill the missing cell, with no GAN"

    @classmethod
    def learn(cls, task: Task, settings: Spec) -> NetworkModel:
        rows = task.train
        sizes = task.cells.count(rows.labels, rows.groups)
        chosen, labels = [np.arange(len(rows))], [rows.labels]
        is_lacking = (sizes == 0) & sizes.any(axis=1, keepdims=True)
        for cell in task.cells.missing:  # a thinned one too
            is_lacking[cell] = True
        for label, group in np.argwhere(is_lacking):
            sources = np.flatnonzero((rows.groups == group) & (rows.labels != label))
            wanted = sizes[:, group].max() - sizes[label, group]
            drawn = np.random.default_rng(task.seed).permutation(sources)[:wanted]
            chosen.append(drawn)
            labels.append(np.full(len(drawn), label))
        filled = replace(rows.where(np.concatenate(chosen)), labels=np.concatenate(labels))
        return super().learn(replace(task, train=filled), settings)
