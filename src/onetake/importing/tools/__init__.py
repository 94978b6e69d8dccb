"""Other tools' files. Each tool's module only says what its files hold; the rules are shared."""

from onetake.importing.tools.results import ToolResults, read_results

__all__ = ["ToolResults", "read_results"]
