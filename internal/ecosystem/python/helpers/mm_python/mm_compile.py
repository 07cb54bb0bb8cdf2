"""Compiles the files that are named, and prints each error. One that is missing is passed over."""

import os
import sys
import warnings


def error_in(name: str) -> str:
    try:
        with open(name, "rb") as file:
            compile(file.read(), name, "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{name}:{error.lineno or 1}:{error.offset or 1}: {type(error).__name__}: {error.msg}\n"
    except ValueError as error:  # a null byte
        return f"{name}:1:1: SyntaxError: {error}\n"
    return ""


warnings.simplefilter("ignore")
errors = "".join(error_in(os.path.normpath(name)) for name in sys.argv[1:] if os.path.isfile(name))
print(errors, end="")
sys.exit(bool(errors))
