"""`python -m squad_tui` is `agent-squad`."""

import sys

from squad_tui.cli import main

sys.exit(main())
