"""Where the cases and fixtures are: inside the package in a wheel, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_SUITE = PACKAGE / "_suite" if (PACKAGE / "_suite").is_dir() else PACKAGE.parent
CASES = _SUITE / "cases"
FIXTURES = _SUITE / "fixtures"
