"""Puts the measured figures into docs/performance.md and docs/performance.svg."""

from collections import Counter
from pathlib import Path
from statistics import geometric_mean

import chart
from contest import AVX2, NATIVE, Failure, Outcome

BEGIN = "<!-- begin: written by tests/peers/measure.py --write -->\n"
END = "<!-- end: written by tests/peers/measure.py --write -->\n"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.1f}×"


def table(results: dict[str, list[Outcome]], modes: list[str]) -> str:
    columns = {"Group": "---", "Fastest peers": "---", "Mean": "---:"}
    if NATIVE in modes:
        columns["Mean, native"] = "---:"
    columns |= {"Lowest": "---", "Highest": "---"}
    rows = [list(columns), list(columns.values())]
    for group, outcomes in results.items():
        wins = Counter(outcome.winner(AVX2) for outcome in outcomes)
        ranked = sorted(outcomes, key=lambda outcome: outcome.ratio(AVX2))
        means = [times(geometric_mean(outcome.ratio(mode) for outcome in outcomes)) for mode in modes]
        extremes = [f"{times(outcome.ratio(AVX2))} ({outcome.title})" for outcome in (ranked[0], ranked[-1])]
        rows.append([group, ", ".join(peer for peer, _ in wins.most_common()), *means, *extremes])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def written_by_hand(docs: Path) -> tuple[str, str]:
    """Returns the page up to the first marker and from the second, markers included."""
    path = docs / "performance.md"
    before, begin, rest = path.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise Failure(f"{path} needs the line {BEGIN.strip()} and, below it, {END.strip()}")
    return before + begin, end + after


def rewrite(docs: Path, results: dict[str, list[Outcome]], summary: str) -> None:
    before, after = written_by_hand(docs)
    picture = "![The ratio of each job, with the peers held to AVX2](performance.svg)"
    ratios = {group: {outcome.title: outcome.ratio(AVX2) for outcome in outcomes} for group, outcomes in results.items()}
    files = {"performance.svg": chart.draw(ratios), "performance.md": f"{before}\n{summary}\n{picture}\n\n{after}"}
    for name, text in files.items():
        draft = docs / f".{name}.new"
        draft.write_text(text, encoding="utf-8")
        draft.replace(docs / name)
