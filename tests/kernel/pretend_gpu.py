"""A pretend GPU, for machines that have none. It computes on the CPU, and keeps track of where each tensor would be.

It refuses what CUDA refuses: mixing devices, exceeding its memory, and touching the host within a captured step.
It says nothing of CUDA's own kernels, speed, allocator or graphs.
"""

import weakref
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch import Tensor
from torch._C import _functorch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from kernel.engine.stepping import PackStage
from kernel.training import hardware

CUDA = torch.device("cuda", 0)
WHERE = {"device": CUDA, "is_cuda": True, "is_cpu": False}
MAY_MIX = {"copy_", "__set__", "_has_compatible_shallow_copy_type"}
INDEXING = {"__getitem__", "__setitem__"}
READS_BACK = {"item", "tolist", "nonzero", "unique", "__bool__", "__int__", "__float__", "__index__"}


def storage_of(tensor):
    while _functorch.is_functorch_wrapped_tensor(tensor):
        tensor = _functorch.get_unwrapped(tensor)
    return tensor.untyped_storage()


def tensors_in(*trees):
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, Tensor)]


def is_on_card(tensor):
    return hasattr(storage_of(tensor), "on_card")


class Memory(TorchDispatchMode):
    """Counts what each operator allocates while `on_card` is set, the backward pass included."""

    def __init__(self, size):
        super().__init__()
        self.size, self.used, self.peak, self.on_card = size, 0, 0, False

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = self.compute(operator, args, kwargs or {})
        if self.on_card:
            given = [storage_of(tensor) for tensor in tensors_in(args, kwargs)]
            for storage in map(storage_of, tensors_in(result)):
                if not any(storage is other for other in given):
                    self.take(storage)
        return result

    def compute(self, operator, args, kwargs):
        return operator(*args, **kwargs)

    def take(self, storage):
        if not hasattr(storage, "on_card"):
            if self.used + storage.nbytes() > self.size:
                raise torch.OutOfMemoryError("The pretend GPU is full.")
            storage.on_card, self.used = True, self.used + storage.nbytes()
            self.peak = max(self.peak, self.used)
            weakref.finalize(storage, self._give_back, storage.nbytes())

    def _give_back(self, size):
        self.used -= size


class Placement(TorchFunctionMode):
    def __init__(self, memory):
        super().__init__()
        self.kv_cache, self.capturing = memory, False

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name, tensors = dict(kwargs or {}), function.__name__, tensors_in(args, kwargs)
        on_card = any(map(is_on_card, tensors))
        if name == "__get__" and on_card and function.__self__.__name__ in WHERE:
            return WHERE[function.__self__.__name__]
        if name in ("to", "cpu"):
            device, dtype = torch._C._nn._parse_to(*args[1:] or ["cpu"] * (name == "cpu"), **_without_copy(kwargs))[:2]
            if device is not None:
                moves = (device.type == "cuda") != is_on_card(args[0])
                assert not (moves and self.capturing), "A captured step moves a tensor."
                with self._making(device.type == "cuda"):
                    return args[0].to(dtype or args[0].dtype, copy=moves or kwargs.get("copy", False))
        elif kwargs.get("device") is not None and (on_card := torch.device(kwargs["device"]).type == "cuda"):
            assert not (name in ("tensor", "as_tensor") and self.capturing), "A captured step copies from the host."
            with self._making(True):
                made = function(*args, **kwargs | {"device": "cpu"})
                return made if is_on_card(made) else made.detach().clone().requires_grad_(made.requires_grad)
        elif on_card:
            self._check(name, args, tensors)
        with self._making(on_card):
            return function(*args, **kwargs)

    def _check(self, name, args, tensors):
        mixed = any(tensor.dim() and not is_on_card(tensor) for tensor in tensors)
        indices = tensors_in(args[1]) if name in INDEXING else []
        if name in INDEXING:  # the host may index the card, and a slice may be written across
            written = tensors_in(args[2:]) if indices else []
            allowed = all(map(is_on_card, written)) if is_on_card(args[0]) else not any(map(is_on_card, indices))
        else:
            allowed = name in MAY_MIX
        assert allowed or not mixed, f"{name} mixes devices."
        assert name not in ("numpy", "__array__"), "numpy is given a tensor that is on the card."
        waits = mixed or name in READS_BACK or any(index.dtype == torch.bool for index in indices)
        assert not (waits and self.capturing), f"A captured step waits for the host in {name}."

    @contextmanager
    def _making(self, on_card):
        before, self.kv_cache.on_card = self.kv_cache.on_card, on_card
        try:
            yield
        finally:
            self.kv_cache.on_card = before


def _without_copy(kwargs):
    return {key: value for key, value in kwargs.items() if key != "copy"}


@contextmanager
def pretend_gpu(size=2**33):
    """Within this, the device is an old card of `size` bytes: no bf16 and no compiling. Yields its `Memory`."""
    memory = Memory(size)
    placement = Placement(memory)

    def capture(stage):
        def replay():
            with patch.object(placement, "capturing", True):
                stage._step()

        return SimpleNamespace(replay=replay)

    event = SimpleNamespace(synchronize=lambda: None)
    card = {
        "is_bf16_supported": lambda **how: False,
        "get_device_name": lambda device: "a pretend GPU",
        "get_device_capability": lambda: (6, 1),
        "get_per_process_memory_fraction": lambda device: 1.0,
        "mem_get_info": lambda device: (size - memory.used, size),
        "memory_reserved": lambda device: memory.used,
        "memory_allocated": lambda device: memory.used,
        "current_stream": lambda: SimpleNamespace(record_event=lambda: event),
    }
    with (
        patch.object(hardware, "choose_device", lambda wanted: CUDA),  # libraries would remember `is_available`
        patch.multiple(torch.cuda, **card),
        patch.object(torch.backends.cudnn, "is_acceptable", lambda tensor: False),  # It has no kernels for the host.
        patch.object(PackStage, "_capture", capture),
        memory,
        placement,
    ):
        yield memory
