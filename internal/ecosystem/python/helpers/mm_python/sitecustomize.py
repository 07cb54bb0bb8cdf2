"""Python imports this at its start, in any command of a check. Every version of Python must be able to read it."""

import os
import sys

if sys.version_info >= (3, 8) and ("MM_TEST_SESSION" in os.environ or "MM_PYTHON_COVER" in os.environ):
    import mm_start

    mm_start.start()
