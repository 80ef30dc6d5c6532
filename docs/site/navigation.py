"""A Sphinx extension that adds what plain Markdown cannot say: the site's contents, and links into the reference."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

import tilefold

_LINKED_PAGE = re.compile(r"^\| \[[^]]+\]\(([\w/-]+)\.md\)", re.MULTILINE)
_PUBLIC_NAME = re.compile(r"tilefold(\.\w+)+")
_ARRAY_API = "docs/api"
_REFERENCE = "docs/reference/"


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """List every page in the sidebar: first in the order of the README's table, and then any that it lacks."""
    if page != app.config.root_doc:
        return
    pages = _LINKED_PAGE.findall(source[0])
    pages.insert(pages.index(_ARRAY_API) + 1, f"{_REFERENCE}index")
    others = app.env.found_docs - {page, *pages}
    pages += sorted(other for other in others if not other.startswith(_REFERENCE))
    source[0] += "\n".join(["", "```{toctree}", ":hidden:", "", *pages, "```", ""])


def link_names(app: Sphinx, document: nodes.document, page: str) -> None:
    """Make code such as `tilefold.median` a link to its entry. On the array API's page, `median` alone is enough."""
    entries = app.env.domains.python_domain.objects
    for code in list(document.findall(nodes.literal)):
        name = code.astext()
        if page == _ARRAY_API and name in tilefold.__all__:
            name = f"tilefold.{name}"
        if not _PUBLIC_NAME.fullmatch(name) or name not in entries:
            continue
        if isinstance(code.parent, nodes.reference | nodes.title):
            continue
        entry = entries[name]
        link = make_refnode(app.builder, page, entry.docname, entry.node_id, code.deepcopy())
        code.replace_self(link)


def skip_bare_fields(app: Sphinx, kind: str, name: str, member: object, *rest: object) -> bool | None:
    """Leave out the fields of named tuples, of which Python says only "Alias for field number 0"."""
    return True if (member.__doc__ or "").startswith("Alias for field number") else None


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", skip_bare_fields)
    app.connect("doctree-resolved", link_names)
