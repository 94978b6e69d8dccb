"""The rules. Start at S, walk with the four arrows, and pick up every coin ($) in few steps.

A maze is a text file in which # is a wall. The score is the number of steps: lower is better.
"""

import json
from collections import deque
from pathlib import Path

MOVES = {"w": (-1, 0), "a": (0, -1), "s": (1, 0), "d": (0, 1)}


class Maze:
    def __init__(self, path):
        self.rows = Path(path).read_text(encoding="utf-8").splitlines()
        cells = {(y, x): c for y, row in enumerate(self.rows) for x, c in enumerate(row)}
        self.floor = {cell for cell, c in cells.items() if c != "#"}
        self.coins = frozenset(cell for cell, c in cells.items() if c == "$")
        [self.start] = (cell for cell, c in cells.items() if c == "S")

    def step(self, cell, move):
        """Where a move leads. Walking into a wall leads nowhere."""
        down, right = MOVES[move]
        target = cell[0] + down, cell[1] + right
        return target if target in self.floor else cell

    def walk(self, route):
        """Where a route ends, and the coins that it leaves."""
        cell, coins = self.start, self.coins
        for move in route:
            cell = self.step(cell, move)
            coins -= {cell}
        return cell, coins

    def routes_from(self, origin):
        """The shortest route to every cell."""
        routes, frontier = {origin: ""}, deque([origin])
        while frontier:
            cell = frontier.popleft()
            for move in MOVES:
                if (target := self.step(cell, move)) not in routes:
                    routes[target] = routes[cell] + move
                    frontier.append(target)
        return routes

    def result(self, route):
        """The JSON that onetake keeps. A route that leaves a coin has no score."""
        if self.walk(route)[1]:
            return json.dumps({"status": "aborted", "reason": "coins are left", "route": route})
        return json.dumps({"score": len(route), "route": route})
