"""A scorer for `onetake score`: walk a recorded route, and print how many steps it took."""

import json
import os
import sys
from pathlib import Path

from maze import Maze

answer = json.loads(Path(os.environ["ONETAKE_ANSWER"]).read_text(encoding="utf-8"))
_, coins = Maze(os.environ["ONETAKE_PATH"]).walk(answer["route"])
if coins:
    sys.exit("the route leaves a coin, so it has no score")
print(len(answer["route"]))
