"""Runs in a peer's Python: server.py THREADS [MODULE…].

Imports the modules and prints their versions, then takes a turn for each Request on standard input. A message is a line of JSON.
"""

import importlib
import json
import re
import statistics
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from time import perf_counter_ns

import numpy as np
import torch
from calls import PEERS, Command
from torch import Tensor
from turn import FEWEST_CALLS, MOST_CALLS, TURN_NS, Reply, Request


def versions(modules: list[str]) -> str:
    titles = {"torch": "PyTorch", "pyg_lib": "pyg-lib", "torch_geometric": "PyG"}
    found = [f"{titles[name]} {importlib.import_module(name).__version__}" for name in (*modules, "torch")]
    if mkl := re.search(r"Math Kernel Library Version (\S+?)(-| )", torch.__config__.show()):
        found.append(f"MKL {mkl[1]}")
    return ", ".join(found)


def distance(theirs: Tensor, path: Path) -> float:
    ours, theirs = torch.from_numpy(np.load(path)), theirs.detach()
    if ours.shape != theirs.shape:
        return float("inf")
    theirs = theirs.to(ours.dtype if ours.dtype == torch.float64 else torch.float32)
    gap, size = (torch.linalg.vector_norm(t, dtype=torch.float64) for t in (ours - theirs, theirs))
    return float((gap / size).nan_to_num(float("inf")))


def median_ns(run: Callable[[], object]) -> float:
    durations: list[int] = []
    deadline = perf_counter_ns() + TURN_NS
    for count in range(1, MOST_CALLS + 1):
        before = perf_counter_ns()
        run()
        after = perf_counter_ns()
        durations.append(after - before)
        if count >= FEWEST_CALLS and after >= deadline:
            break
    return statistics.median(durations)


def take_turn(request: Request) -> Reply:
    try:
        prepared = PEERS[request["peer"]](Command(request["flags"]))
        results = prepared.results(prepared.run())  # also the warm-up call
    except RuntimeError as error:  # how PyTorch refuses a dtype or a layout
        return {"unsupported": str(error).partition("\n")[0]}
    reply: Reply = {}
    if request["expected"]:
        reply["distance"] = max(distance(t, Path(request["expected"], f"{name}.npy")) for name, t in results.items())
    del results  # the timed calls then reuse its pages
    reply["median_ns"] = median_ns(prepared.run)
    return reply


if __name__ == "__main__":
    warnings.filterwarnings("ignore")  # every sparse layout announces that it is in beta
    torch.set_num_threads(int(sys.argv[1]))
    print(json.dumps(versions(sys.argv[2:])), flush=True)
    for message in sys.stdin:
        print(json.dumps(take_turn(json.loads(message))), flush=True)
