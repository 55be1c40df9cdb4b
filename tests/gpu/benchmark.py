"""Times kgen beside PyTorch on one GPU, after checking that their results agree.

PyTorch's time is between two CUDA events. kgen's ops return when they have finished, so its
time is that of the whole call, with the launch and the wait. That favours PyTorch by a few
microseconds; the column "waited" is PyTorch timed as kgen is. Times are medians.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

# Relative to the norm of the result. Both sides round, and sum in their own order.
TOLERANCE = {torch.float64: 1e-11, torch.float32: 1e-5, torch.float16: 2e-3}
# The geometric means to reach on an H100. That of softmax is against a copy, the others against PyTorch.
TARGETS = {"softmax": 0.85, "sparse-softmax": 5.0, "spmm": 1.2, "sddmm": 1.2}


@dataclass
class Case:
    op: str
    name: str
    inputs: dict[str, Tensor]  # by the flag of kgen run; a sparse one is CSR
    peer: Callable[[], Tensor]


@dataclass
class Result:
    op: str
    name: str
    variant: str
    kgen_us: float
    torch_us: float
    torch_waited_us: float
    copy_us: float | None  # of as many bytes as the op must read and write

    @property
    def score(self) -> float:
        return (self.copy_us or self.torch_us) / self.kgen_us


def matrix(rows: int, cols: int, places: Tensor, dtype: torch.dtype) -> Tensor:
    """Returns a CSR matrix with random values at the distinct row-major places."""
    places = places.unique()
    ptr = torch.searchsorted(places, torch.arange(rows + 1) * cols)
    values = torch.randn(len(places), dtype=dtype)
    return torch.sparse_csr_tensor(ptr.int(), (places % cols).int(), values, (rows, cols), device=places.device)


def graphs(shrink: int) -> Iterator[tuple[str, Tensor]]:
    """Yields square matrices. Node ⌊n·u^skew⌋ of a uniform u gives degrees by a power law."""
    for name, nodes, degree, skew in ("short rows", 1_000_000, 4, 1), ("uniform", 200_000, 32, 1), ("hubs", 200_000, 32, 3):
        n = nodes // shrink
        row, col = (torch.randperm(n)[(n * torch.rand(n * degree, dtype=torch.float64) ** skew).long()] for _ in range(2))
        yield name, matrix(n, n, row * n + col, torch.float32)


def softmax_cases(shrink: int) -> Iterator[Case]:
    for dtype in torch.float32, torch.float16:
        for length in 128, 1024, 4096, 32768:
            x = torch.randn(max(1, 2**27 // shrink // length), length, dtype=dtype)
            yield Case("softmax", f"{dtype} {list(x.shape)}", {"x": x}, partial(torch.softmax, x, -1))


def sparse_softmax_cases(shrink: int) -> Iterator[Case]:
    def case(name: str, a: Tensor) -> Case:
        coo = a.to_sparse_coo().coalesce()
        return Case("sparse-softmax", name, {"pattern": a, "x": a.values()}, partial(torch.sparse.softmax, coo, 1))

    # The sizes of the table that PyTorch published with torch.sparse.softmax.
    for rows in 32, 512:
        for density in 0.01, 0.05, 0.1:
            places = torch.randperm(rows * 10_000)[: round(rows * 10_000 * density)]
            yield case(f"f64 {rows} x 10000, density {density}", matrix(rows, 10_000, places, torch.float64))
    for name, a in graphs(shrink):
        yield case(name, a)


def product_cases(op: str, shrink: int) -> Iterator[Case]:
    """On a GPU these calls reach cuSPARSE. They are given their outputs, as kgen is."""
    for name, a in graphs(shrink):
        for width in 16, 64, 256:
            x, y = torch.randn(2, a.shape[0], width)
            if op == "spmm":
                yield Case(op, f"{name}, width {width}", {"pattern": a, "x": x}, partial(torch.addmm, y, a, x, beta=0, out=y))
            else:
                out = a.clone()
                peer = partial(torch.sparse.sampled_addmm, out, x, y.T, beta=0, out=out)
                yield Case(op, f"{name}, width {width}", {"pattern": a, "x": x, "y": y}, peer)


CASES: dict[str, Callable[[int], Iterator[Case]]] = {
    "softmax": softmax_cases,
    "sparse-softmax": sparse_softmax_cases,
    "spmm": partial(product_cases, "spmm"),
    "sddmm": partial(product_cases, "sddmm"),
}


def waited_us(call: Callable[[], Tensor], repeat: int) -> float:
    times = []
    for _ in range(1 + repeat):
        start = time.perf_counter()
        if call().is_cuda:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times[1:])


def events_us(call: Callable[[], Tensor], repeat: int) -> float:
    if not call().is_cuda:
        return waited_us(call, repeat)
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(repeat)]
    for start, end in events:
        start.record()
        call()
        end.record()
    torch.cuda.synchronize()
    return 1e3 * statistics.median(float(start.elapsed_time(end)) for start, end in events)


def save(stem: Path, tensor: Tensor) -> Path:
    tensor = tensor.cpu()
    if tensor.layout == torch.strided:
        np.save(stem, tensor.numpy())
        return stem.with_suffix(".npy")
    ptr, col, data = (part.numpy() for part in (tensor.crow_indices(), tensor.col_indices(), tensor.values()))
    np.savez(stem, format=b"csr", shape=tensor.shape, indptr=ptr, indices=col, data=data)
    return stem.with_suffix(".npz")


def measure(case: Case, kgen: str, repeat: int) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--{flag}={save(Path(folder, flag), tensor)}" for flag, tensor in case.inputs.items()]
        command = [kgen, "run", case.op, *flags, "--device=cuda", f"--repeat={repeat}", "--json", f"--out={folder}"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{case.op}, {case.name}: {done.stderr.strip()}")
        got = torch.from_numpy(np.load(Path(folder, "out.npy")))
    want = case.peer()
    if want.layout != torch.strided:
        want = want.coalesce().values() if want.is_sparse else want.values()
    error = float((got.to(want.device).double().reshape(want.shape) - want).norm() / want.double().norm())
    if not error <= TOLERANCE[want.dtype]:
        sys.exit(f"{case.op}, {case.name}: kgen and PyTorch differ by {error:.1e} of the norm")
    step = json.loads(done.stdout)["forward"]
    copy = events_us(partial(want.copy_, case.inputs["x"]), repeat) if case.op == "softmax" else None
    kgen_us = statistics.median(step["ns"]) / 1e3
    return Result(case.op, case.name, step["variant"], kgen_us, events_us(case.peer, repeat), waited_us(case.peer, repeat), copy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--op", action="append", choices=CASES, help="default: all")
    parser.add_argument("--kgen", default="kgen", help="the program")
    parser.add_argument("--repeat", type=int, default=50, help="timed calls of each case")
    parser.add_argument("--json", type=Path, help="also write the results to this file")
    parser.add_argument("--rehearse", action="store_true", help="small cases, PyTorch on the CPU: for the stand-in")
    args = parser.parse_args()
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    if not args.rehearse and not torch.cuda.is_available():
        sys.exit("PyTorch sees no GPU: install a CUDA build of it, or pass --rehearse")
    warnings.filterwarnings("ignore", "Sparse")
    torch.set_default_device("cpu" if args.rehearse else "cuda")
    card = "a rehearsal, whose times mean nothing" if args.rehearse else torch.cuda.get_device_name()
    print(f"PyTorch {torch.__version__}, {card}")

    results: list[Result] = []
    for op in args.op or CASES:
        torch.manual_seed(0)
        print(f"\n{op:34}{'kgen us':>11}{'PyTorch us':>11}{'waited':>11}{'speed-up':>9}{'of copy' if op == 'softmax' else '':>9}")
        for case in CASES[op](500 if args.rehearse else 1):
            r = measure(case, args.kgen, 1 if args.rehearse else args.repeat)
            results.append(r)
            times = f"{r.kgen_us:11.1f}{r.torch_us:11.1f}{r.torch_waited_us:11.1f}{r.torch_us / r.kgen_us:9.2f}"
            print(f"{r.name:34}{times}" + (f"{r.score:9.2f}" if r.copy_us else ""), flush=True)
        mean = statistics.geometric_mean(r.score for r in results if r.op == op)
        print(f"geometric mean {mean:.2f}; the target on an H100 is {TARGETS[op]}")
    if args.json:
        args.json.write_text(json.dumps({"card": card, "torch": torch.__version__, "results": [asdict(r) for r in results]}, indent=1))


if __name__ == "__main__":
    main()
