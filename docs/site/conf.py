"""Sphinx's settings for `make docs`.

The source folder is the repository's root, so a relative link means the same on the site as on a git host.
"""

import sys
from pathlib import Path

import tilefold

sys.path.insert(0, str(Path(__file__).parent))

project = "tilefold"
release = tilefold.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosectionlabel",
    "sphinx.ext.napoleon",
    "sphinxcontrib.mermaid",
    "navigation",
]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**"]
exclude_patterns = [".*", "build", "docs/site"]

# Every link that leads nowhere is a warning, and `make docs` fails on any warning.
nitpicky = True

# The pages are Markdown as git hosts read it, with their anchors and their diagrams.
myst_heading_anchors = 6
myst_fence_as_directive = ["mermaid"]

# A docstring links to a page's section as :ref:`docs/api:Accuracy`.
autosectionlabel_prefix_document = True
suppress_warnings = ["autosectionlabel.*"]  # A page may repeat a heading, as the changelog does.

# The reference has each module's `__all__`. Its types are those in the docstrings, which are words and not links.
autodoc_typehints = "none"
default_role = "literal"
toc_object_entries_show_parents = "hide"
napoleon_google_docstring = False
napoleon_use_param = False
napoleon_use_rtype = False

smartquotes = False  # The quotes and dashes in these pages are mostly those of code and options.

html_theme = "furo"
html_title = f"tilefold {release}"
html_extra_path = ["index.html"]
html_show_copyright = False
html_show_sourcelink = False
