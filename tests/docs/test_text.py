"""What the manual's prose points at exists, and the reference is that of today's headers."""

import re
import sys

import pytest
from pages import FENCE, PAGES, REFERENCE, ROOT

sys.path.insert(0, str(ROOT / "tools"))

from reference.headers import parse, public_headers, undocumented
from reference.page import render


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for link in links(page):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    index = prose(PAGES[0]).partition("## Documentation")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in index] == []


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`(\w+/[\w/]*(?:\.\w+)?)`", prose(ROOT / "docs/architecture.md"))
    folders = [ROOT, ROOT / "src", ROOT / "src/backends", ROOT / "include"]
    assert paths
    assert [path for path in paths if not any((it / path).exists() for it in folders)] == []


def test_each_folder_uses_only_those_below_it():
    table = prose(ROOT / "docs/architecture.md").partition("\n## ")[0]
    folders = re.findall(r"`(\w+)/`", "".join(re.findall(r"^\|[^|]*", table, re.M)))
    assert sorted(folders) == sorted(path.name for path in ROOT.glob("src/*") if path.is_dir())
    for place, folder in enumerate(folders):
        for path in ROOT.glob(f"src/{folder}/**/*.*"):
            used = set(re.findall(r'^#include "(\w+)/', path.read_text(), re.M))
            assert used <= {"plait", *folders[place:]}, path


def test_every_environment_variable_and_option_is_described():
    sources = "".join(path.read_text() for path in ROOT.glob("src/**/*.cpp"))
    variables = set(re.findall(r'"(PLAIT_[A-Z_]+)"', sources))
    assert variables == set(re.findall(r"^\| `(PLAIT_\w+)`", prose(ROOT / "docs/devices.md"), re.M))
    options = re.findall(
        r"^(?:option|set)\((PLAIT_\w+)", (ROOT / "CMakeLists.txt").read_text(), re.M
    )
    assert options
    assert [name for name in options if f"`{name}`" not in prose(ROOT / "docs/building.md")] == []


def test_the_reference_is_current():
    is_current = REFERENCE.read_text() == render(public_headers())
    assert is_current, "run ./dev docs"


def test_every_public_declaration_has_a_doc_comment():
    missing = [f"{it.name}: {name}" for it in public_headers() for name in undocumented(it.entries)]
    assert missing == []


def test_a_doc_comment_covers_its_run_and_no_more():
    entries = parse(
        """namespace plait {
        /// Both.
        int first(int a = {});
        inline int second() { return ';'; }

        template <class T = int>
        T bare(T x) { return x; }
        namespace detail { int hidden(); }
        /// A type.
        class Thing {
          int secret_;
         public:
          // Not for users.
          Thing() : secret_{0} {}
        };
        }"""
    )
    assert list(undocumented(entries)) == ["bare", "Thing::Thing"]
