"""Prints those of its arguments that this Python environment does not satisfy, without the network.

The argument `--project` stands for the dependencies in pyproject.toml, and `--build` for what builds the package.
With `--all`, satisfied ones are printed too.
"""

import sys
from importlib import metadata
from pathlib import Path

# A new environment holds only pip, so its own copies of these parsers serve.
from pip._vendor import tomli
from pip._vendor.packaging.requirements import Requirement


def is_satisfied(requirement: Requirement) -> bool:
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


def main(wanted: list[str]) -> None:
    project = tomli.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    groups = {"--project": project["project"]["dependencies"], "--build": project["build-system"]["requires"]}
    wanted = [text for each in wanted for text in groups.get(each, [each])]
    for text in wanted:
        if text != "--all" and ("--all" in wanted or not is_satisfied(Requirement(text))):
            print(text)


if __name__ == "__main__":
    main(sys.argv[1:])
