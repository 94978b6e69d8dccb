"""Two solvers for the mazes.

greedy    always walks to the nearest coin
optimal   finds the shortest tour, by dynamic programming over sets of coins
"""

import argparse
import functools
import time

from maze import Maze


def greedy(maze):
    route = ""
    cell, coins = maze.walk(route)
    while coins:
        routes = maze.routes_from(cell)
        route += min((routes[coin] for coin in sorted(coins)), key=len)
        cell, coins = maze.walk(route)
    return route


def optimal(maze):
    routes = {cell: maze.routes_from(cell) for cell in (maze.start, *maze.coins)}

    @functools.cache
    def best(cell, coins):
        tours = (routes[cell][coin] + best(coin, coins - {coin}) for coin in sorted(coins))
        return min(tours, key=len, default="")

    return best(maze.start, maze.coins)


SOLVERS = {"greedy": greedy, "optimal": optimal}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Solve a maze and print the result as JSON.")
    parser.add_argument("solver", choices=SOLVERS)
    parser.add_argument("maze")
    parser.add_argument("--think", type=float, default=0, metavar="S", help="pause, like a model")
    args = parser.parse_args()
    time.sleep(args.think)
    maze = Maze(args.maze)
    print(maze.result(SOLVERS[args.solver](maze)))
