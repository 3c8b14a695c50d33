"""What can be read off the text of a Stan program."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

_COMMENT_OR_STRING = r'//[^\n]*|/\*.*?\*/|"[^"]*"'
_INCLUDE = re.compile(rf'{_COMMENT_OR_STRING}|#include\s+["<]?([^\s">]+)[">]?', re.DOTALL)
_NAME = re.compile(r"[A-Za-z]\w*")
_ASSIGNMENT = re.compile(r"(\w+)\s*(?:\[[^=;]*\])?\s*(?:[-+*/]|\.[*/])?=(?!=)([^;]*);")
_REAL_ARGUMENT = re.compile(r"[(,]\s*(?:array\s*\[[\s,]*\]\s*)?(?:real|\w*vector|matrix)\s+(\w+)")
_SIZE = re.compile(r"\b(?:size|rows|cols|num_elements|dims)\s*\(\s*\w+\s*\)")
_CLOSING = {"(": ")", "{": "}"}


def read_program(path: Path, stanc_flags: Sequence[str] = ()) -> str:
    """The program with each #include replaced by its file, if that is found."""
    lists = re.findall(r"--include-paths[=\0]([^\0]*)", "\0".join(stanc_flags))
    folders = [path.parent / name for names in [".", *lists] for name in names.split(",")]

    def expanded(file: Path, within: tuple[Path, ...]) -> str:
        def included(match: re.Match[str]) -> str:
            files = (folder / match[1] for folder in folders if match[1])
            found = next(filter(Path.is_file, files), None)
            return expanded(found, (*within, file.resolve())) + "\n" if found else match[0]

        if file.resolve() in within:
            raise ValueError(f"{file} includes itself")
        return _INCLUDE.sub(included, file.read_text("utf-8-sig", errors="replace"))

    return expanded(path, ())


def blocks_of(program: str) -> dict[str, str]:
    """The body of each block, by names such as "transformed data", less comments and strings."""
    text, blocks = re.sub(_COMMENT_OR_STRING, " ", program, flags=re.DOTALL), {}
    while (start := text.find("{")) >= 0:
        end = _past_bracket(text, start)
        blocks[" ".join(text[:start].split())] = text[start + 1 : end - 1]
        text = text[end:]
    return blocks


def typed_names(declarations: str) -> list[tuple[str, str]]:
    """Such as ("simplex", "p") for `array[2] simplex[K] p;`."""
    bare, count = declarations, 1
    while count:
        bare, count = re.subn(r"<[^;]*>|\[[^\[\]]*\]|\barray\b", " ", bare)
    words = (_NAME.findall(declaration) for declaration in bare.split(";"))
    return [(kind, name) for kind, *names in filter(None, words) for name in names]


def observed_names(program: str) -> set[str]:
    """Those that the model gives a distribution, as in `y[i] ~ ...` or `normal_lpdf(y | ...)`."""
    model, indices = blocks_of(program).get("model", ""), r"\s*(?:\[[^;~|]*\]\s*)?"
    found = re.findall(rf"(\w+){indices}~|_lu?p[dm]f\s*\(\s*(\w+){indices}\|", model)
    return {left or argument for left, argument in found}


def has_branching_recursion(program: str) -> bool:
    """Whether a loop of the log density branches on a parameter and carries values along."""
    blocks = blocks_of(program)
    functions = blocks.get("functions", "")
    density = blocks.get("transformed parameters", "") + blocks.get("model", "")
    density = _SIZE.sub("1", density + _called(functions, density))
    varying = {name for _, name in typed_names(blocks.get("parameters", ""))}
    varying.update(_REAL_ARGUMENT.findall(functions))
    assignments = [
        (name, set(_NAME.findall(value))) for name, value in _ASSIGNMENT.findall(density)
    ]
    while more := {name for name, used in assignments if used & varying} - varying:
        varying |= more
    for _, body in _statements("for|while", density):
        conditions = " ".join(condition for condition, _ in _statements("if", body))
        carried = {name for name, _ in _ASSIGNMENT.findall(body)} - {"target"}
        carried -= set(re.findall(r"(?:\breal|\bint|\])\s+(\w+)\s*[=;]", body))  # its own locals
        if carried and varying.intersection(_NAME.findall(conditions)):
            return True
    return False


def _called(functions: str, code: str) -> str:
    """The bodies of the functions that `code` reaches."""
    bodies, reached = {}, ""
    for heading, body in blocks_of(functions).items():
        if name := re.search(r"(\w+?)(?:_lp[dm]f)?\s*\([^;]*$", heading):
            bodies[name[1]] = body
    while name_used := next((n for n in bodies if re.search(rf"\b{n}", code + reached)), None):
        reached += bodies.pop(name_used)
    return reached


def _statements(keywords: str, code: str) -> Iterator[tuple[str, str]]:
    """The condition and the body of each statement that starts with one of `keywords`."""
    for match in re.finditer(rf"\b(?:{keywords})\s*(?=\()", code):
        start = _past_bracket(code, match.end())
        first = re.compile(r"[{;]|$").search(code, start)
        assert first, "the end always matches"
        end = _past_bracket(code, first.start()) if first[0] == "{" else first.end()
        yield code[match.end() : start], code[start:end]


def _past_bracket(text: str, start: int) -> int:
    depth = 0
    for match in re.compile(rf"[{text[start]}{_CLOSING[text[start]]}]").finditer(text, start):
        depth += 1 if match[0] == text[start] else -1
        if depth == 0:
            return match.end()
    return len(text)
