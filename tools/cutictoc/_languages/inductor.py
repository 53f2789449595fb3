"""Sends the launches of `torch.compile` to the copies of its Triton kernels, and lets those kernels have regions."""

import dis
import importlib
import json
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from cutictoc._ptx.rewrite import Request
from cutictoc._ptx.syntax import RefusedError

from . import probing, triton_copies
from .kernels import NO_PTX
from .patches import Wrapper, wrap_method
from .probing import Copies, Loaded, Original
from .triton_launches import plainly

_copies: "WeakKeyDictionary[Any, Copies]" = WeakKeyDictionary()


def install(heuristics: ModuleType) -> None:
    wrap_method(heuristics.CachingAutotuner, "bench", plainly)
    # Inductor's own launcher never calls Triton's. Its callers hold `run` already, but read `function` each time.
    kernel = importlib.import_module("torch._inductor.runtime.static_triton_launcher").StaticallyLaunchedCudaKernel
    kernel.function = property(_function, lambda self, value: vars(self).update(function=value))


def _function(kernel: Any) -> int | None:
    function: int | None = vars(kernel)["function"]
    recording = probing.current()
    if function is None or recording is None or not triton_copies.is_wanted(recording):
        return function

    def name() -> str:
        return triton_copies.name_for(kernel.name, kernel.hash, {"num_warps": str(kernel.num_warps)})

    loaded = _copies.setdefault(kernel, Copies()).choose(
        recording,
        lambda: Original(name(), function, 32 * kernel.num_warps, kernel.shared),
        lambda request: _load_copy(kernel, name(), request, recording.batches),
    )
    return loaded.function if loaded else function


def _load_copy(kernel: Any, name: str, request: Request, batches: bool) -> Loaded | None:
    """The kernel keeps only its hash, so its PTX comes from Triton's cache."""
    import torch
    from torch._inductor.runtime.runtime_utils import triton_cache_dir, triton_hash_to_path_key

    folder = Path(triton_cache_dir(torch.cuda.current_device()), triton_hash_to_path_key(kernel.hash))
    file = next(folder.glob("*.ptx"), None)
    if file is None:
        raise RefusedError(NO_PTX)
    metadata = json.loads(file.with_suffix(".json").read_bytes())
    return triton_copies.load_copy(file.read_text(encoding="utf-8"), name, None, metadata, request, batches)


def keep_regions(wrapper: ModuleType) -> None:
    """Inductor copies a user's kernel to a file of its own, with only the imports that it knows of."""
    name = "user_defined_triton_kernel_transitive_closure_source_code"
    if hasattr(wrapper, name):
        wrap_method(wrapper, name, _with_imports)


def _with_imports(original: Wrapper, kernel: Any, /, *arguments: Any, **named: Any) -> str:
    imports: dict[str, None] = {}
    pending, seen = [kernel], {id(kernel)}
    while pending:
        function = pending.pop().fn
        for name in (each.argval for each in dis.Bytecode(function) if each.opname == "LOAD_GLOBAL"):
            value = function.__globals__.get(name)
            if isinstance(value, ModuleType) and value.__name__ == "cutictoc.triton":
                imports[f"import cutictoc.triton as {name}"] = None
            elif isinstance(value, ModuleType) and value.__name__ == "cutictoc":
                imports[f"import cutictoc.triton, cutictoc as {name}"] = None
            elif isinstance(value, type) and value.__module__ == "cutictoc.triton":
                imports[f"from cutictoc.triton import region as {name}"] = None
            elif type(value).__name__ == "JITFunction" and id(value) not in seen:
                seen.add(id(value))
                pending.append(value)
    return str(original(kernel, *arguments, **named)) + "".join(f"\n{each}\n" for each in imports)
