"""What the README tells a new user to do must work."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
LINKS = re.findall(r"\]\(([^)#]+)[^)]*\)", README)


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_the_example_finds_the_network(capsys):
    code = re.search(r"```python\n(.*?)```", README, re.DOTALL)[1]
    assert len(code.splitlines()) == 5
    plt.close("all")
    exec(code, names := {})
    # An empty graph would get 10.5% wrong.
    assert float(re.search(r"([\d.]+)% of the pairs", capsys.readouterr().out)[1]) < 2
    texts = [text.get_text() for text in plt.gcf().axes[0].texts]
    assert f"{(names['con'].get_data() > 0).sum()} edges" in texts
    plt.close("all")


def test_the_command_turns_an_edf_into_a_report(data_dir, tmp_path):
    (edf,) = (data_dir / "eegbci").glob("*.edf")
    (tmp_path / "recording.edf").symlink_to(edf.resolve())
    arguments = shlex.split(re.search(r"\.venv/bin/mne-kgti (run .*)", README)[1])
    subprocess.run(
        [sys.executable, "-m", "mne_kgti", *arguments], cwd=tmp_path, check=True
    )
    report = (tmp_path / "results" / "report.html").read_text("utf-8")
    assert "over 64 channels" in report
    assert report.count("data:image/") >= 5


def test_links_lead_somewhere():
    local = [link for link in LINKS if "://" not in link]
    assert "docs/_static/graph.png" in local
    assert not [link for link in local if not (ROOT / link).exists()]


def test_every_page_is_listed():
    signposts = {"index.md", "guide.md", "evidence.md", "changelog.md"}
    pages = {path.name for path in (ROOT / "docs").glob("*.md")} - signposts
    assert not [page for page in pages if f"docs/{page}" not in LINKS]
