"""Prints the licence notices of all that a package of dabble holds besides dabble itself."""

import json
import re
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Crate = dict[str, Any]
Notice = tuple[str, str]

NOTICE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
COMMENT = re.compile(r"/\*.*?\*/|(?:^[ \t]*//[^\n]*\n)+", re.DOTALL | re.MULTILINE)
LEGAL = re.compile(r"copyright|licensed (under|to)|public domain", re.IGNORECASE)


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def linked_crates() -> list[Crate]:
    """Those in the binary, so neither build tools nor what only tests use."""
    host = output("rustc", "--print", "host-tuple")
    tree = output("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = output(
        "cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", host
    )
    crates = json.loads(metadata)["packages"]
    return [it for it in crates if it["source"] and (it["name"], f"v{it['version']}") in linked]


def standard_text(licence: str) -> str:
    """Fails for a licence that Rust's own documentation has no copy of."""
    sysroot = Path(output("rustc", "--print", "sysroot"))
    return (sysroot / f"share/doc/rust/licenses/{licence}.txt").read_text()


def crate_notices(crate: Crate) -> Iterator[Notice]:
    name = f"{crate['name']} {crate['version']} ({crate['license']}) {crate['repository'] or ''}"
    files = Path(crate["manifest_path"]).parent.rglob("*")
    found = [it for it in sorted(files) if it.is_file() and NOTICE_FILE.match(it.name)]
    for file in found:
        yield name, file.read_text(errors="replace")
    if not found:
        authors = ", ".join(crate["authors"]) or "its authors"
        yield f"{name}, by {authors}", standard_text(crate["license"])


def duckdb_notices(bindings: Crate) -> Iterator[Notice]:
    """The bindings carry DuckDB's source without its licence files, so comments stand in."""
    folder = Path(bindings["manifest_path"]).parent
    lines = (folder / ".duckdb-release").read_text().splitlines()
    pin = dict(line.split("=", 1) for line in lines if line.startswith("DUCKDB_"))
    source = f"https://github.com/duckdb/duckdb/tree/{pin['DUCKDB_RELEASE_COMMIT']}"
    yield f"DuckDB {pin['DUCKDB_RELEASE_VERSION']} (MIT) {source}", (folder / "LICENSE").read_text()
    yield (
        "The libraries within DuckDB",
        "The notices that follow are those in their source files. Their licence files, and those\n"
        f"of ICU and jemalloc, are with DuckDB's source: {source}",
    )
    with tarfile.open(folder / "duckdb.tar.gz") as archive:
        for member in archive:
            library = re.search(r"third_party/([^/]+)/", member.name)
            if library and (file := archive.extractfile(member)):
                comments = COMMENT.findall(file.read().decode(errors="replace"))
                for comment in filter(LEGAL.search, comments):
                    yield f"{library[1]}, within DuckDB", comment


def main() -> None:
    crates = linked_crates()
    notices = list(duckdb_notices(next(it for it in crates if it["name"] == "libduckdb-sys")))
    notices.append(
        ("Rust's standard library, by the Rust Project Developers", standard_text("MIT"))
    )
    notices.extend(notice for crate in crates for notice in crate_notices(crate))

    holders: dict[str, tuple[str, set[str]]] = {}
    for name, text in notices:
        holders.setdefault(" ".join(text.split()), (text, set()))[1].add(name.strip())
    print("dabble is distributed with the software below. Each notice follows those it covers.")
    for text, names in holders.values():
        print("", "=" * 100, *sorted(names), "-" * 100, text.strip("\n"), sep="\n")


if __name__ == "__main__":
    main()
