"""Importing other tools' results: all of a source or none of it, and no row twice."""

from onetake.importing.importer import import_into, import_results
from onetake.importing.options import ImportOptions
from onetake.importing.planning import Import

__all__ = ["Import", "ImportOptions", "import_into", "import_results"]
