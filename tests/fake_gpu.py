"""Tensors without values that keep a GPU's rules, in forward and backward passes, with no driver.

They live on torch's meta device, which alone would let a CPU tensor into `@` or `conv2d`.
"""

import sys
from contextlib import contextmanager
from traceback import walk_stack

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from renata.training.backbones import BATCH_PIXELS
from renata.training.device import send

DEVICE = torch.device("meta")
aten = torch.ops.aten


class FakeGpu(TorchDispatchMode):
    """It refuses to mix devices. Reading a value, which waits for a GPU, is counted and gives 1."""

    def __init__(self):
        super().__init__()
        self.waits = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        tensors = [leaf for leaf in tree_leaves((arguments, options)) if torch.is_tensor(leaf)]
        if any(tensor.is_meta for tensor in tensors):
            if operation.overloadpacket is aten.to:  # which only inference mode leaves whole
                with self:
                    return operation.decompose(*arguments, **options)
            is_read = operation is aten._local_scalar_dense.default
            if is_read or (operation is aten._to_copy.default and _is_cpu(options.get("device"))):
                self.waits += 1
                ones = torch.ones(tensors[0].shape, dtype=options.get("dtype") or tensors[0].dtype)
                return ones.item() if is_read else ones
            if operation is not aten.copy_.default and any(t.is_cpu and t.ndim for t in tensors):
                raise RuntimeError(f"{operation} got tensors on two devices")
        elif operation is aten._to_copy.default and options.get("device") == DEVICE:
            # Only `send` pins memory, without which a copy to a GPU waits for it.
            self.waits += all(frame.f_code is not send.__code__ for frame, _ in walk_stack(None))
        return operation(*arguments, **options)


def _is_cpu(device):
    return device is not None and device.type == "cpu"


@contextmanager
def fake_gpu(monkeypatch):
    """Inside, it is the best device of every module that has been imported."""
    for name, module in list(sys.modules.items()):
        if name.startswith("renata.") and hasattr(module, "best_device"):
            monkeypatch.setattr(module, "best_device", lambda: DEVICE)
    monkeypatch.setitem(BATCH_PIXELS, DEVICE.type, BATCH_PIXELS["cuda"])
    monkeypatch.setattr(
        torch, "autocast", lambda *_, **__: torch.set_grad_enabled(torch.is_grad_enabled())
    )
    # Fused ones refuse the device. AdamW is named, or torch would copy Adam's stand-in for good.
    for optimizer in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD):
        monkeypatch.setattr(optimizer, "step", _no_step)
    with FakeGpu() as mode:
        yield mode


def _no_step(optimizer):
    optimizer._opt_called = True  # or a schedule warns
