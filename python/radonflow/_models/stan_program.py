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


def read_program(path: Path, folders: Sequence[Path], within: tuple[Path, ...] = ()) -> str:
    """The program with each #include replaced by its file, from the first of `folders`."""
    if path.resolve() in within:
        raise ValueError(f"{path} includes itself")

    def included(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        for folder in folders:
            if (folder / match[1]).is_file():
                return read_program(folder / match[1], folders, (*within, path.resolve())) + "\n"
        raise ValueError(f"{path} includes {match[1]}, which was not found")

    return _INCLUDE.sub(included, path.read_text("utf-8-sig", errors="replace"))


def blocks_of(program: str) -> dict[str, str]:
    """The body of each block, by names such as "transformed data", less comments and strings."""
    text, blocks = re.sub(_COMMENT_OR_STRING, " ", program, flags=re.DOTALL), {}
    while (start := text.find("{")) >= 0:
        end = _past_bracket(text, start)
        blocks[" ".join(text[:start].split())] = text[start + 1 : end - 1]
        text = text[end:]
    return blocks


def has_branching_recursion(program: str) -> bool:
    """Whether a loop of the log density branches on a parameter and carries values along."""
    blocks = blocks_of(program)
    functions = blocks.get("functions", "")
    density = blocks.get("transformed parameters", "") + blocks.get("model", "")
    density = _SIZE.sub("1", density + _called(functions, density))
    varying = {*_declared(blocks.get("parameters", "")), *_REAL_ARGUMENT.findall(functions)}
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


def _declared(block: str) -> list[str]:
    return re.findall(r"(\w+)\s*[,;]", re.sub(r"<[^;]*>|\[[^\[\]]*\]", " ", block))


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
