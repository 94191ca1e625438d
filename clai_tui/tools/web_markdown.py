"""A program: HTML on stdin, the page's URL and charset as arguments, its content as Markdown on stdout."""

import sys

import trafilatura


def main() -> None:
    url, charset = sys.argv[1:]
    html = sys.stdin.buffer.read()
    markdown = trafilatura.extract(
        html.decode(charset) if charset else html,
        url,
        output_format="markdown",
        favor_recall=True,
        include_links=True,
    )
    sys.stdout.buffer.write((markdown or "").encode())


if __name__ == "__main__":
    main()
