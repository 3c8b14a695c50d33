import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_quick_run_makes_every_picture_and_finds_the_rates(tmp_path):
    command = [sys.executable, ROOT / "examples/talk", "--quick", "--output", tmp_path]
    subprocess.run(command, check=True)
    documented = {path.name for path in (ROOT / "docs/talk").glob("*.png")}
    assert {path.name for path in tmp_path.glob("*.png")} == documented

    text = (tmp_path / "slopes.md").read_text(encoding="utf-8").replace("−", "-")
    header, _, *rows = (line.strip("| ").split(" | ") for line in text.splitlines())
    rows = [row for row in rows if row[1] == "MMD"]
    assert len(rows) == 4
    for row in rows:
        slopes = {
            name: float(cell.split()[0]) for name, cell in zip(header[2:], row[2:], strict=True)
        }
        assert slopes.pop("Independent") > -0.75
        assert max(slopes.values()) < -0.6
        assert max(slopes["MMD descent"], slopes["KSD descent"]) < -1
