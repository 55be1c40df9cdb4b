"""Measures kgen against PyTorch, pyg-lib and PyG on this machine's CPU. docs/performance.md gives the method."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import page
from contest import AVX2, NATIVE, Failure, Outcome, Server, hold
from inputs import PUBLIC_GRAPHS, Draw, find_graph, spell
from workloads import SUITE

ROOT = Path(__file__).resolve().parents[2]
# What a group's peers import besides PyTorch. These groups run in --pyg-python.
PYG_MODULES = {"segment-softmax": ("pyg_lib",), "gat": ("pyg_lib", "torch_geometric")}


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--graphs", type=Path, required=True, metavar="FOLDER", help=f"holds {', '.join(PUBLIC_GRAPHS)}, each as .mtx or .mtx.gz")
    add("--groups", nargs="+", choices=SUITE, default=list(SUITE), metavar="GROUP", help=f"any of {', '.join(SUITE)} (default: all)")
    add("--torch-python", default=sys.executable, metavar="PYTHON", help="a Python with PyTorch (default: this one)")
    add("--pyg-python", default=sys.executable, metavar="PYTHON", help="a Python with pyg-lib and PyG (default: this one)")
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
        self.modes = [AVX2, NATIVE] if "avx512f" in cpu_field("flags").split() else [AVX2]
        self.kgen: Path = (args.kgen or Path(stack.enter_context(tempfile.TemporaryDirectory()), "kgen")).resolve()
        if not args.kgen:
            go("build", "-o", self.kgen, "./cmd/kgen")
        self.go_version = go("version", self.kgen).rpartition(": ")[2]
        self.started: dict[tuple[str, ...], dict[str, Server]] = {}

    def servers(self, group: str) -> dict[str, Server]:
        modules = PYG_MODULES.get(group, ())
        if modules not in self.started:
            python, servers = self.args.pyg_python if modules else self.args.torch_python, {}
            for mode in self.modes:
                servers[mode] = Server(python, modules, mode, self.args.threads)
                self.stack.callback(servers[mode].close)
            self.started[modules] = servers
        return self.started[modules]

    def measure(self, group: str, servers: dict[str, Server]) -> list[Outcome]:
        outcomes = []
        for workload in SUITE[group][: 1 if self.args.quick else None]:
            draw = Draw(self.args.graphs, self.args.seed, f"{group}/{workload.title}")
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    flags = spell(workload.recipe(draw) | {"workers": self.args.threads}, Path(scratch))
                    outcomes.append(hold(workload, flags, self.kgen, servers, self.args.rounds, Path(scratch, "results")))
                except (Failure, ValueError) as error:  # SciPy raises ValueError for a damaged graph
                    raise Failure(f"{group}, {workload.title}: {error}") from error
            show(outcomes[-1])
        return outcomes

    def conditions(self, measured: list[str]) -> str:
        args = self.args
        lines = [
            f"CPU: {cpu_field('model name')} (family {cpu_field('cpu family')}, model {cpu_field('model')}), "
            f"{'with' if NATIVE in self.modes else 'without'} AVX-512. Threads: {args.threads}. Rounds: {args.rounds}. Seed: {args.seed}.",
            f"kgen: built with {self.go_version}.",
        ]
        for modules, servers in sorted(self.started.items()):
            users = " ".join(group for group in measured if modules and PYG_MODULES.get(group) == modules)
            lines.append(f"Peers{f' of {users}' if users else ''}: {servers[AVX2].versions}.")
        if absent := [group for group in SUITE if group not in measured]:
            lines.append(f"Not measured: {', '.join(absent)}.")
        return "".join(f"- {line}\n" for line in lines)


def show(outcome: Outcome) -> None:
    print(f"  {outcome.title:<30} kgen   {outcome.kgen_ns / 1e3:10.1f} µs  {outcome.variant}")
    for mode, peers in outcome.peer_ns.items():
        each = ", ".join(f"{peer} {peers[peer] / 1e3:.1f} µs" for peer in sorted(peers, key=lambda peer: peers[peer]))
        print(f"  {'':<30} {mode:<6} {page.times(outcome.ratio(mode)):>13}  {each}", flush=True)


def main(args: argparse.Namespace) -> None:
    # What could spoil the run is looked at before it starts.
    for name in PUBLIC_GRAPHS:
        find_graph(args.graphs, name)
    if args.write:
        page.written_by_hand(ROOT / "docs")

    results: dict[str, list[Outcome]] = {}
    with ExitStack() as stack:
        bench = Bench(args, stack)
        for group in (group for group in SUITE if group in args.groups):
            try:
                servers = bench.servers(group)
            except Failure as missing:
                print(f"{group} is left out: {missing}", file=sys.stderr)
                continue
            print(group, flush=True)
            results[group] = bench.measure(group, servers)
    if not results:
        raise Failure("no peer is installed for these groups; see --torch-python and --pyg-python")
    summary = f"{page.table(results, bench.modes)}\n{bench.conditions(list(results))}"
    print(f"\n{summary}", end="")
    if args.write:
        page.rewrite(ROOT / "docs", results, summary)


if __name__ == "__main__":
    if sys.platform != "linux":
        sys.exit("measure.py needs Linux")
    try:
        main(options())
    except (Failure, OSError) as error:
        sys.exit(f"measure.py: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
