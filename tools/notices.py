"""Writes third_party/NOTICES.txt: the licence notices of the crates that the library and the command link on Linux.

Run it after a change of dependencies. With --check, it only says whether the file is current.
"""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICES = ROOT / "third_party/NOTICES.txt"
TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"]
HEADER = """Licence notices of the crates that vulcl is built with. Made by tools/notices.py.

Where a crate offers a choice of licences that includes MIT, this is its MIT notice. The Rust standard library is
under MIT or Apache-2.0; LICENSE-APACHE has the text of the Apache License 2.0.
"""


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments, "--locked"], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def linked() -> set[tuple[str, str]]:
    """The name and version of each crate."""
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "-p", "vulcl-tools", "--edges=normal,no-proc-macro", "--prefix=none", *targets)
    return {(words[0], words[1].removeprefix("v")) for words in map(str.split, tree.splitlines()) if words}


def notice(folder: Path, licence: str, authors: list[str]) -> str:
    starts = ("LICEN", "COPYING", "NOTICE")
    files = sorted(path for path in folder.iterdir() if path.is_file() and path.name.upper().startswith(starts))
    if "AND" not in licence:
        files = [path for path in files if "MIT" in path.name.upper()] or files
    texts = [path.read_text(encoding="utf-8").strip() for path in files]
    return (
        "\n\n".join(texts)
        or f"The crate has no licence file. It names {licence}, and these authors: {', '.join(authors)}."
    )


def text() -> str:
    wanted = linked()
    platforms = [f"--filter-platform={target}" for target in TARGETS]
    crates: dict[str, list[str]] = {}
    for package in json.loads(cargo("metadata", "--format-version=1", *platforms))["packages"]:
        if package["source"] and (package["name"], package["version"]) in wanted:
            own = notice(Path(package["manifest_path"]).parent, package["license"], package["authors"])
            crates.setdefault(own, []).append(f"{package['name']} ({package['license']})")
    sections = sorted("\n".join(sorted(set(names))) + f"\n\n{own}\n" for own, names in crates.items())
    return f"\n{'=' * 80}\n".join([HEADER, *sections])


def main() -> None:
    current = text()
    if sys.argv[1:] != ["--check"]:
        NOTICES.write_text(current, encoding="utf-8")
    elif NOTICES.read_text(encoding="utf-8") != current:
        sys.exit("third_party/NOTICES.txt is out of date: run python3 tools/notices.py")


if __name__ == "__main__":
    main()
