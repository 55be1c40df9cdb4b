"""Times one job: kgen and each peer take turns, and only one process runs at a time."""

import json
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from turn import FEWEST_CALLS, MOST_CALLS, TURN_NS, Reply, Request
from workloads import Workload

AVX2, NATIVE = "AVX2", "native"
# The settings that cap PyTorch's own kernels, MKL, oneDNN and FBGEMM.
CAPS = {"ATEN_CPU_CAPABILITY": "avx2"} | dict.fromkeys(
    ("MKL_ENABLE_INSTRUCTIONS", "ONEDNN_MAX_CPU_ISA", "FBGEMM_ENABLE_INSTRUCTIONS"), "AVX2"
)
# With one arena that neither maps nor trims, glibc serves a result from the pages of the previous one, without a fault.
KEEP_PAGES = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(16 * 2**30)}
# A peer that takes this many times as long as another will not win a later round.
OUT_OF_REACH = 2


class Failure(Exception):
    """Something that could not be measured, and why."""


class Server:
    """A server.py. Between turns it is suspended: OpenMP's idle threads spin, and would take cores from whoever is being timed."""

    def __init__(self, python: str, modules: tuple[str, ...], mode: str, threads: int) -> None:
        env = {name: value for name, value in os.environ.items() if name not in CAPS} | KEEP_PAGES | (CAPS if mode == AVX2 else {})
        command = [python, str(Path(__file__).with_name("server.py")), str(threads), *modules]
        self.log = tempfile.TemporaryFile("w+")  # noqa: SIM115 (it lives as long as the process)
        try:
            # If this program is killed, the system hangs up on a suspended process group that it leaves behind.
            self.process = subprocess.Popen(
                command, env=env, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self.log, process_group=0
            )
        except OSError as error:
            raise Failure(f"{python}: {error.strerror}") from error
        self.versions: str = json.loads(self.answer())

    def answer(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        if not line:
            status = self.process.wait()
            self.log.seek(0)
            last_words = self.log.read().strip().rpartition("\n")[2]
            raise Failure(f"the peers' Python ended with status {status}: {last_words}")
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return line

    def turn(self, request: Request) -> Reply:
        assert self.process.stdin
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.stdin.write(json.dumps(request) + "\n")
            self.process.stdin.flush()
        reply: Reply = json.loads(self.answer())
        return reply

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self.log.close()


@dataclass
class Outcome:
    title: str
    variant: str
    kgen_ns: float
    peer_ns: dict[str, dict[str, float]]  # by mode, then by peer

    def winner(self, mode: str) -> str:
        return min(self.peer_ns[mode], key=lambda peer: self.peer_ns[mode][peer])

    def ratio(self, mode: str) -> float:
        return min(self.peer_ns[mode].values()) / self.kgen_ns


def kgen_turn(command: list[str], calls: int, backward: bool) -> tuple[str, float]:
    """Returns the variant that ran, and its median time."""
    done = subprocess.run([*command, "--json", f"--repeat={calls}"], capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(done.stderr.strip() or f"kgen ended with status {done.returncode}")
    timed: dict[str, Any] = json.loads(done.stdout)["backward" if backward else "forward"]
    return timed["variant"], statistics.median(timed["ns"])


def hold(workload: Workload, flags: dict[str, str], kgen: Path, servers: dict[str, Server], rounds: int, folder: Path) -> Outcome:
    """Runs the rounds of one job against a server for each mode. kgen's results go to folder."""
    command = [str(kgen), "run", workload.op, *(f"--{name}={text}" for name, text in flags.items())]
    backward = "grad" in flags
    tolerance = 0.05 if "dtype" in flags else 1e-4

    # This run is not scored. It gives the results to compare with, and how many calls fill a turn.
    variant, estimate = kgen_turn([*command, f"--out={folder}"], FEWEST_CALLS, backward)
    outcome = Outcome(workload.title, variant, math.inf, {mode: {} for mode in servers})
    entrants = [(mode, peer) for mode in servers for peer in workload.peers]
    for number in range(rounds):
        calls = min(max(round(TURN_NS / min(estimate, outcome.kgen_ns)), FEWEST_CALLS), MOST_CALLS)
        outcome.kgen_ns = min(outcome.kgen_ns, kgen_turn(command, calls, backward)[1])
        for mode, peer in entrants:
            reply = servers[mode].turn({"peer": peer, "flags": flags, "expected": str(folder) if number == 0 else ""})
            if "unsupported" in reply:
                print(f"  {workload.title}: without {peer} ({mode}): {reply['unsupported']}", file=sys.stderr)
            elif reply.get("distance", 0) > tolerance:
                raise Failure(f"kgen and {peer} ({mode}) disagree by {reply['distance']:.2g} of the result's norm")
            else:
                outcome.peer_ns[mode][peer] = min(reply["median_ns"], outcome.peer_ns[mode].get(peer, math.inf))
        if not all(outcome.peer_ns.values()):
            raise Failure("none of its peers can run it")
        entrants = [
            (mode, peer) for mode, times in outcome.peer_ns.items() for peer in times if times[peer] <= OUT_OF_REACH * min(times.values())
        ]
    return outcome
