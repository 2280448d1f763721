"""MkDocs hooks that build the site from the same Markdown files that GitHub shows."""

import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
PUBLISHED = ("*.md", "LICENSE", "docs/*", "examples/*.md", "src/**/*.md", "tools/site_search.js")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Each page keeps its path in the repository, so that no link needs rewriting."""
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = sorted(path.relative_to(ROOT) for pattern in PUBLISHED for path in ROOT.glob(pattern))
    pages = [File(str(path), str(ROOT), config.site_dir, False) for path in paths]
    return Files([*theme, *pages])


def on_page_markdown(markdown: str, **_: Any) -> str:
    r"""In a table, GitHub needs a bar in code written as ``\|``, and MkDocs needs it bare."""
    return re.sub(r"`[^`\n]+`", lambda code: code[0].replace(r"\|", "|"), markdown)
