"""What the chain files of cosmology's samplers add to a plain table."""

import re
from pathlib import Path


def names_beside(path: Path, width: int) -> list[str] | None:
    """GetDist keeps the names of `root_1.txt` in `root.paramnames`, with a star on derived ones."""
    stem = path.name.partition(".txt")[0]
    for root in (stem, re.sub(r"[_.]\d+$", "", stem)):
        if (beside := path.with_name(f"{root}.paramnames")).is_file():
            lines = filter(str.strip, beside.read_text("utf-8", "replace").splitlines())
            names = ["weight", "minuslogpost", *(line.split()[0].rstrip("*") for line in lines)]
            if len(names) != width:
                raise ValueError(
                    f"{beside} names {len(names) - 2} parameters, but {path} has {width - 2}"
                )
            return names
    return None


def final_rows(data: bytes) -> int | None:
    """CosmoSIS ends a nested sampler's file with the number of last rows that are its sample."""
    found = re.search(rb"^#nsample=([1-9]\d*)\s*$", data[-1000:], re.MULTILINE)
    return int(found[1]) if found else None
