import sys

from onetake.cli import main

sys.exit(main())
