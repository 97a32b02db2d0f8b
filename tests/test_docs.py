import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_table_has_every_cause_and_warning_and_no_other():
    source = "".join(path.read_text() for path in (ROOT / "tb_nan_plugin").rglob("*.py"))
    made = r'\b(?:Cause|RunWarning|Lint|hazards\.setdefault)\(\s*"(\w+)"'
    made += r'|\bHazard\(\s*[\w.]+,\s*"(\w+)"'
    tables = "".join((ROOT / "docs" / page).read_text() for page in ("causes.md", "warnings.md"))
    listed = re.findall(r"^\| `(\w+)` \|", tables, re.MULTILINE)
    assert set(listed) == {one or other for one, other in re.findall(made, source)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], name
