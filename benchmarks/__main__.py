"""Runs the benchmarks, each topic in a process of its own so that none warms another up.

    python -m benchmarks [TOPIC ...]

With no topic, all run. `python -m benchmarks.TOPIC` takes that topic's own options.
"""

import argparse
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def topics() -> list[str]:
    """The modules that have a `main`. They are not imported, as each loads its own peers."""
    modules = sorted(HERE.glob("[!_]*.py"))
    return [path.stem for path in modules if "\ndef main(" in path.read_text(encoding="utf-8")]


def main() -> None:
    known = topics()
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time hornbeam and peers.")
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"any of {', '.join(known)}")
    wanted = parser.parse_args().topics or known
    if unknown := [topic for topic in wanted if topic not in known]:
        parser.error(f"there is no topic {unknown[0]!r}; choose from {', '.join(known)}")

    failed = []
    for topic in wanted:
        print(f"\n## {topic}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{topic}"]
        if subprocess.run(command, cwd=HERE.parent).returncode:
            failed.append(topic)
    if failed:
        sys.exit(f"These did not finish: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
