"""A program: a query on stdin, a proxy and DuckDuckGo's address as arguments, results as JSON on stdout."""

import json
import sys

from ddgs.engines.duckduckgo import Duckduckgo


def main() -> None:
    proxy, url = sys.argv[1:]
    # Not `DDGS().text`, which may send the query to other engines.
    engine = Duckduckgo(proxy=proxy, timeout=20)
    engine.search_url = url
    found = engine.search(sys.stdin.buffer.read().decode())
    if found is None:
        sys.exit("DuckDuckGo gave no result page. It limits automated use: try later, or set up [search].")
    json.dump([{"title": r.title, "url": r.href, "content": r.body} for r in found if r.href], sys.stdout)


if __name__ == "__main__":
    main()
