"""Importing other tools' results: all of a source or none of it, and no row twice."""

from onetake.evidence.importing.importer import import_into, import_results
from onetake.evidence.importing.options import ImportOptions
from onetake.evidence.importing.planning import Import

__all__ = ["Import", "ImportOptions", "import_into", "import_results"]
