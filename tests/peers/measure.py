"""Measures kgen against PyTorch, pyg-lib, PyG and DGL on this machine's CPU. docs/performance.md gives the method."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import page
from contest import AVX2, NATIVE, Failure, Outcome, Server, hold
from inputs import PUBLIC_GRAPHS, Draw, Graphs, find_graph, spell
from workloads import SUITE

ROOT = Path(__file__).resolve().parents[2]
# Each library is built for a PyTorch of its own, so there are three Pythons. These are what each imports besides PyTorch.
MODULES = {"torch": (), "pyg": ("pyg_lib", "torch_geometric"), "dgl": ("dgl",)}
# The Python of each peer that is not in PyTorch itself.
PYTHONS = {"pyg-lib": "pyg", "PyG": "pyg", "DGL": "dgl"}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--graphs", type=Path, required=True, metavar="FOLDER", help=f"holds {', '.join(PUBLIC_GRAPHS)}, each as .mtx or .mtx.gz")
    add("--groups", nargs="+", choices=SUITE, default=list(SUITE), metavar="GROUP", help=f"any of {', '.join(SUITE)} (default: all)")
    add("--torch-python", default=sys.executable, metavar="PYTHON", help="a Python with PyTorch (default: this one)")
    add("--pyg-python", default=sys.executable, metavar="PYTHON", help="a Python with pyg-lib and PyG (default: this one)")
    add("--dgl-python", default=sys.executable, metavar="PYTHON", help="a Python with DGL (default: this one)")
    modes = [NATIVE, AVX2] if "avx512f" in cpu_field("flags").split() else [AVX2]
    add("--modes", nargs="+", choices=(NATIVE, AVX2), default=modes, help="what both sides may use (default here: %(default)s)")
    add("--kgen", type=Path, metavar="FILE", help="the program to time (default: build cmd/kgen)")
    add("--rounds", type=int, default=3, help="turns that each side gets in a job (default: %(default)s)")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for kgen and the peers alike (default: %(default)s)")
    add("--seed", type=int, default=0, help="of the operands and the synthetic patterns (default: %(default)s)")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--quick", action="store_true", help="check the setup with one round of each group's smallest job")
    either("--write", action="store_true", help="put the figures into docs/performance.md and docs/performance.svg")
    args = parser.parse_args()
    for name, least in ("rounds", 1), ("threads", 1), ("seed", 0):
        if getattr(args, name) < least:
            parser.error(f"--{name} must be at least {least}")
    if args.quick:
        args.rounds = 1
    return args


def cpu_field(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else "unknown"


def go(*words: str | Path) -> str:
    done = subprocess.run(["go", *words], cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"go {words[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()


class Bench:
    """One run of the suite. The servers that it starts end with the stack."""

    def __init__(self, args: argparse.Namespace, stack: ExitStack) -> None:
        self.args, self.stack = args, stack
        built = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        go("build", "-o", built, "./tests/bench/graph", *([] if args.kgen else ["./cmd/kgen"]))
        self.kgen: Path = (args.kgen or built / "kgen").resolve()
        self.graphs = Graphs(args.graphs, built / "graph", args.seed)
        self.started: dict[tuple[str, str], Server] = {}  # by mode and Python
        self.results: page.Results = {mode: {} for mode in args.modes}

    def server(self, mode: str, peer: str) -> Server:
        python = PYTHONS.get(peer, "torch")
        if (mode, python) not in self.started:
            self.started[mode, python] = Server(getattr(self.args, f"{python}_python"), MODULES[python], mode, self.args.threads)
            self.stack.callback(self.started[mode, python].close)
        return self.started[mode, python]

    def measure(self, group: str) -> None:
        peers = {peer for workload in SUITE[group] for peer in workload.peers}
        try:
            servers = {mode: {peer: self.server(mode, peer) for peer in peers} for mode in self.results}
        except Failure as missing:
            print(f"{group} is left out: {missing}", file=sys.stderr)
            return
        print(group, flush=True)
        for workload in SUITE[group][: 1 if self.args.quick else None]:
            draw = Draw(self.graphs, f"{group}/{workload.title}")
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    flags = spell(workload.recipe(draw) | {"workers": self.args.threads}, Path(scratch))
                    for mode, results in self.results.items():
                        outcome = hold(workload, flags, self.kgen, mode, servers[mode], self.args.rounds, Path(scratch, "results"))
                        results.setdefault(group, []).append(outcome)
                        show(mode, outcome)
                except (Failure, ValueError) as error:  # SciPy raises ValueError for a damaged graph
                    raise Failure(f"{group}, {workload.title}: {error}") from error

    def conditions(self) -> str:
        args = self.args
        lines = [
            f"CPU: {cpu_field('model name')} (family {cpu_field('cpu family')}, model {cpu_field('model')}). "
            f"Threads: {args.threads}. Rounds: {args.rounds}. Seed: {args.seed}. Go: {go('version', self.kgen).rpartition(': ')[2]}."
        ]
        first = "Unless a column says otherwise, the mode is" if len(args.modes) > 1 else "The mode is"
        for mode, groups in self.results.items():
            targets = Counter(outcome.target for outcomes in groups.values() for outcome in outcomes)
            widths = sorted({server.width for (of, _), server in self.started.items() if of == mode})
            lines.append(
                f"{first if mode == args.modes[0] else 'In the mode'} {mode}: "
                f"PyTorch uses {' and '.join(widths)}, and kgen {', '.join(f'{name} in {n} jobs' for name, n in targets.most_common())}."
            )
        lines += sorted({f"Peers: {server.versions}." for server in self.started.values()})
        if absent := [group for group in SUITE if group not in self.results[args.modes[0]]]:
            lines.append(f"Not measured: {', '.join(absent)}.")
        return "".join(f"- {line}\n" for line in lines)


def show(mode: str, outcome: Outcome) -> None:
    times = {outcome.variant: outcome.kgen_ns} | {peer: outcome.peer_ns[peer] for peer in outcome.ranked()}
    each = ", ".join(f"{name} {ns / 1e3:.1f} µs" for name, ns in times.items())
    print(f"  {outcome.title:<30} {mode:<6} {page.times(outcome.ratio()):>6}  {each}", flush=True)


def main(args: argparse.Namespace) -> None:
    # What could spoil the run is looked at before it starts.
    for name in PUBLIC_GRAPHS:
        find_graph(args.graphs, name)
    if args.write:
        page.written_by_hand(ROOT / "docs")

    with ExitStack() as stack:
        bench = Bench(args, stack)
        for group in SUITE:
            if group in args.groups:
                bench.measure(group)
        if not any(bench.results.values()):
            raise Failure("the peers of these groups are not installed; see --torch-python, --pyg-python and --dgl-python")
        summary = f"{page.table(bench.results)}\n{bench.conditions()}"
    print(f"\n{summary}", end="")
    if args.write:
        page.rewrite(ROOT / "docs", bench.results, summary)


if __name__ == "__main__":
    if sys.platform != "linux":
        sys.exit("measure.py needs Linux")
    try:
        main(options())
    except (Failure, OSError) as error:
        sys.exit(f"measure.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
