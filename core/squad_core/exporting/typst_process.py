"""The program that runs typst: `typst_process.py MAIN CHINESE_FONT plain|archival` prints a PDF.

A long report takes a gigabyte, which typst keeps. In a process of its own, that cannot harm the runs being driven.
"""

import sys
from pathlib import Path

import typst

if __name__ == "__main__":
    main, chinese, archival = Path(sys.argv[1]), sys.argv[2], sys.argv[3] == "archival"
    try:
        content = typst.compile(
            main,
            root=main.parent,
            sys_inputs={"chinese": chinese},
            pdf_standards="a-2b" if archival else "1.7",
        )
    except typst.TypstError as error:
        sys.stderr.buffer.write(error.diagnostic.encode())
        sys.exit(1)
    sys.stdout.buffer.write(content)
