"""A provider that streams every reply for some seconds: `KIND SECONDS`. It prints its settings, and ends with its input.

With `silent` for the seconds, it sends a few words and then nothing for a minute.
"""

import json
import sys

from tests.providers import Turn, serve

_PIECES_A_SECOND = 50

if __name__ == "__main__":
    kind, seconds = sys.argv[1:]
    pieces, pace = (
        (2, 60.0) if seconds == "silent" else (int(seconds) * _PIECES_A_SECOND, 1 / _PIECES_A_SECOND)
    )
    with serve(kind, lambda _: Turn("word " * max(pieces, 8), pieces=pieces, pace=pace)) as server:
        settings = {"kind": kind, "base_url": server.url, "api_key": server.key, "model": server.model}
        print(json.dumps(settings), flush=True)
        sys.stdin.read()
