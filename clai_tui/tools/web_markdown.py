"""A program: HTML on stdin, the page's URL and charset as arguments, its content as Markdown on stdout."""

import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import ATX, MarkdownConverter

_NOT_CONTENT = (
    "script, style, template, svg, iframe, nav, body > footer, [role=navigation], [role=contentinfo]"
)
_DEEPEST_NESTING = 20_000


def to_markdown(html: bytes, url: str, charset: str | None) -> str:
    """Only what the page itself marks as not being content is left out: a guess could drop the answer."""
    page = BeautifulSoup(html, "lxml", from_encoding=charset)
    title = page.head.title.get_text(" ", strip=True) if page.head and page.head.title else ""
    base = page.select_one("base[href]")
    url = _absolute(url, str(base["href"])) if base else url
    mains = page.select("main, [role=main]")
    content = mains[0] if len(mains) == 1 else page.body
    if content is None:
        return ""
    for element in content.select(_NOT_CONTENT):
        element.extract()
    for element in content.select("a[href], img[src]"):
        _make_absolute(element, "href" if element.name == "a" else "src", url)
    converter = MarkdownConverter(
        heading_style=ATX, bullets="-", escape_underscores=False, table_infer_header=True
    )
    text = converter.convert_soup(content).strip()
    return f"# {title}\n\n{text}" if text and title and not content.h1 else text


def _make_absolute(element: Tag, attribute: str, url: str) -> None:
    target = str(element[attribute]).strip()
    element[attribute] = "" if target.startswith(("#", "data:", "javascript:")) else _absolute(url, target)


def _absolute(url: str, target: str) -> str:
    with suppress(ValueError):
        return urljoin(url, target)
    return target


if __name__ == "__main__":
    sys.setrecursionlimit(_DEEPEST_NESTING)  # unclosed tags nest deeply
    markdown = to_markdown(sys.stdin.buffer.read(), sys.argv[1], sys.argv[2] or None)
    sys.stdout.buffer.write(markdown.encode(errors="replace"))
