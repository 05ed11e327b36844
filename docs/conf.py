"""The Sphinx site. It builds, and reads, without a network."""

from typing import Any

from docutils import nodes
from latex2mathml.converter import convert

import mne_kgti

project = "mne-kgti"
author = "The mne-kgti developers"
copyright = author
release = mne_kgti.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

autodoc_typehints = "none"  # the docstrings give the types in a reader's words
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../tutorials",
    "gallery_dirs": "tutorials",
    "filename_pattern": r"\.py",
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),  # or each plot would print its figure's repr
    "download_all_examples": False,
    "image_srcset": ["2x"],
    "min_reported_time": 3600,
    "remove_config_comments": True,
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_static_path = ["_static"]
html_css_files = ["style.css"]
html_show_sourcelink = False
html_sidebars = {"index": []}
# A second sidebar would squeeze the figures, and clip lines of code.
html_theme_options: dict[str, Any] = {"secondary_sidebar_items": []}
html_math_renderer = "mathml"


def _visit_math(translator: Any, node: nodes.Element) -> None:
    if isinstance(node, nodes.math_block):
        markup = convert(node.astext(), display="block")
        translator.body.append(f'<div class="formula">{markup}</div>')
    else:
        translator.body.append(convert(node.astext()))
    raise nodes.SkipNode


def setup(app: Any) -> None:
    """Write formulas as MathML, which browsers draw without loading a script."""
    app.add_html_math_renderer("mathml", (_visit_math, None), (_visit_math, None))
