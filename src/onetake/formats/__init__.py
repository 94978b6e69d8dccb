"""What each format version's export holds. A released version's module never changes."""

from onetake.formats import version1, version2, version3

SUMMARIES = {1: version1.summary, 2: version2.summary, 3: version3.summary}
