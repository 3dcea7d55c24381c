# Every relative link in the project's pages leads to a file and, if it names one, to a heading.
# RUN: %python %s

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page: Path) -> set[str]:
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page: Path, link: str) -> bool:
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    return target.exists() and (not anchor or anchor in anchors(target))


pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("test/*/README.md")]
links = [
    (page, link)
    for page in pages
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    if "://" not in link
]
assert (ROOT / "README.md", "docs/tutorial.md") in links
broken = [f"{page.relative_to(ROOT)}: {link}" for page, link in links if not resolves(page, link)]
assert not broken, "broken links:\n" + "\n".join(broken)
