"""Print the lowest version that pyproject.toml allows of each dependency, as requirements."""

import sys
import tomllib
from pathlib import Path

EXTRAS = ["serve", "onnx", "cluster", "llm", "neural"]


def main():
    with (Path(__file__).parent.parent / "pyproject.toml").open("rb") as file:
        project = tomllib.load(file)["project"]
    extras = [line for name in EXTRAS for line in project["optional-dependencies"][name]]
    for line in project["dependencies"] + extras:
        if ">=" not in line:
            sys.exit(f"{line} states no lowest version.")
        print(line.replace(">=", "==", 1))


if __name__ == "__main__":
    main()
