"""A provider that streams every reply for some seconds: `KIND SECONDS`. It prints its settings, and ends with its input."""

import json
import sys

from tests.providers import Turn, serve

_PIECES_A_SECOND = 50

if __name__ == "__main__":
    kind, pieces = sys.argv[1], int(sys.argv[2]) * _PIECES_A_SECOND
    with serve(kind, lambda _: Turn("word " * pieces, pieces=pieces, pace=1 / _PIECES_A_SECOND)) as server:
        settings = {"kind": kind, "base_url": server.url, "api_key": server.key, "model": server.model}
        print(json.dumps(settings), flush=True)
        sys.stdin.read()
