"""Play a maze by hand.

onetake run results --as me --interactive -- python play.py '{path}'
"""

import os
import sys
from pathlib import Path

from maze import MOVES, Maze


def draw(maze, route):
    me, coins = maze.walk(route)
    for y, row in enumerate(maze.rows):
        marks = (
            "@" if (y, x) == me else "$" if (y, x) in coins else "#" if c == "#" else "."
            for x, c in enumerate(row)
        )
        print(" ".join(marks))
    print(f"steps: {len(route)}   coins left: {len(coins)}")


def play(maze):
    """The route that was walked. It stops at the last coin, at q, or at the end of input."""
    print("You are @. Pick up every $ in as few steps as you can.")
    print("Type moves and press Enter: w up, a left, s down, d right. q gives up.")
    route = ""
    while True:
        draw(maze, route)
        try:
            keys = input("> ").lower()
        except EOFError:
            return route
        except KeyboardInterrupt:
            sys.exit(130)
        for key in keys:
            if key == "q":
                return route
            cell, _ = maze.walk(route)
            if key in MOVES and maze.step(cell, key) != cell:
                route += key
            if not maze.walk(route)[1]:
                print(f"All coins in {len(route)} steps.")
                return route


if __name__ == "__main__":
    maze = Maze(sys.argv[1])
    result = maze.result(play(maze))
    if "ONETAKE_RESULT" in os.environ:
        Path(os.environ["ONETAKE_RESULT"]).write_text(result, encoding="utf-8")
    else:
        print(result)
