"""Usage: check_layers.py SOURCE_FOLDER

Checks that each file includes only the layers that its own may use, and has its layer's namespace.
A layer is a folder, and the forge_stat_layer call in its CMakeLists.txt says which others it uses.
"""

import graphlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

Layers = dict[str, set[str]]

# Everything uses their names, so these layers' namespaces are inline.
INLINE_LAYERS = {"base", "result"}

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">]+)', re.MULTILINE)
NOT_CODE = re.compile(
    r"""
      R"(\w*)\(.*?\)\1"                  # a raw string
    | "(?:\\.|[^"\\\n])*"                # a string
    | \b\d[\w']*                         # a number, which may have digit separators
    | '(?:\\.|[^'\\\n])+'                # a character
    | //[^\n]* | /\*.*?\*/               # a comment
    | ^[ \t]*\#(?:\\\n|[^\n])*           # a preprocessor line
    """,
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
BRACE = re.compile(r"\bnamespace\s+([\w:\s]+?)\s*\{|[{}]")


def declared_uses(folder: Path) -> set[str]:
    build_file = folder / "CMakeLists.txt"
    text = re.sub(r"#.*", "", build_file.read_text()) if build_file.exists() else ""
    call = re.search(rf"forge_stat_layer\(\s*{folder.name}\s[^)]*?\bUSES\s([^)]*)\)", text)
    words = call[1].split() if call else []
    # The next keyword ends the list.
    return set(itertools.takewhile(lambda word: not word.isupper(), words))


def reachable_layers(uses: Layers) -> Layers:
    """Maps each layer to itself and all that it uses, directly or not."""
    reachable: Layers = {}
    for layer in graphlib.TopologicalSorter(uses).static_order():
        reachable[layer] = {layer}.union(*(reachable[used] for used in uses[layer]))
    return reachable


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def include_faults(text: str, layer: str, reachable: Layers) -> Iterator[tuple[int, str]]:
    for match in INCLUDE.finditer(text):
        quoted, path = match[1] == '"', match[2]
        top = path.split("/")[0]
        if ".." in path.split("/") or (quoted and top not in reachable and top != "forge_stat"):
            yield line_of(match), f'"{path}" must be named by its path from the source folder.'
        elif "/" in path and top in reachable and top not in reachable[layer]:
            yield line_of(match), f'The layer {layer} includes "{path}", but does not use {top}.'


def outermost_namespaces(code: str) -> Iterator[tuple[int, str]]:
    depth = 0
    for match in BRACE.finditer(code):
        if depth == 0 and match[1]:
            yield line_of(match), " ".join(match[1].split())
        depth += -1 if match[0] == "}" else 1


def namespace_faults(text: str, file: Path, layer: str) -> Iterator[tuple[int, str]]:
    if file.name == "main.cpp" or file.suffix in (".c", ".h"):
        return
    own = f"forge_stat::{'inline ' if layer in INLINE_LAYERS else ''}{layer}"
    public = {"forge_stat", "forge_stat::impl"} if layer == "api" else set()
    code = NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), text)
    opened = list(outermost_namespaces(code))
    if code.strip() and not opened:
        yield 1, f"The file does not open the namespace {own}."
    for line, name in opened:
        if name != own and not name.startswith(own + "::") and name not in public:
            yield line, f"The namespace is {name}, but must be {own}."


def faults(source: Path) -> Iterator[str]:
    uses = {each.name: declared_uses(each) for each in sorted(source.iterdir()) if each.is_dir()}
    for layer, used in uses.items():
        for name in sorted(used - uses.keys()):
            used.remove(name)
            yield f"{source / layer}/CMakeLists.txt: It uses {name}, which is not a layer."
    try:
        reachable = reachable_layers(uses)
    except graphlib.CycleError as error:
        yield f"{source}: The layers form a cycle: {' uses '.join(reversed(error.args[1]))}."
        return
    for layer in uses:
        for file in sorted((source / layer).rglob("*")):
            if file.suffix not in (".c", ".h", ".cpp", ".hpp") or "node_modules" in file.parts:
                continue
            text = file.read_text(encoding="utf-8")
            found = [*include_faults(text, layer, reachable), *namespace_faults(text, file, layer)]
            yield from (f"{file}:{line}: {message}" for line, message in found)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
