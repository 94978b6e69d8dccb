"""Write the twenty mazes, from small to large. The seed is fixed, so they are always the same."""

import random
import sys
from pathlib import Path


def carve(width, height, coins, chance):
    """A maze with one way between any two cells, then with some walls knocked out for loops."""
    floor, trail = {(1, 1)}, [(1, 1)]
    while trail:
        y, x = trail[-1]
        around = [(y - 2, x), (y + 2, x), (y, x - 2), (y, x + 2)]
        fresh = [(v, u) for v, u in around if 0 < v < height and 0 < u < width]
        if fresh := [cell for cell in fresh if cell not in floor]:
            v, u = fresh[int(chance() * len(fresh))]
            floor |= {(v, u), ((y + v) // 2, (x + u) // 2)}
            trail.append((v, u))
        else:
            trail.pop()
    inside = [(y, x) for y in range(1, height - 1) for x in range(1, width - 1)]
    floor |= {(y, x) for y, x in inside if (y + x) % 2 and chance() < 0.25}
    shuffled = sorted(sorted(floor), key=lambda _: chance())
    marks = dict.fromkeys(floor, ".") | dict(zip(shuffled, "S" + "$" * coins, strict=False))
    return "".join(
        "".join(marks.get((y, x), "#") for x in range(width)) + "\n" for y in range(height)
    )


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent / "mazes")
    folder.mkdir(exist_ok=True)
    chance = random.Random(7).random  # the one method whose sequence Python promises to keep
    for index in range(20):
        text = carve(9 + 2 * (index // 4), 7 + 2 * (index // 7), 4 + index // 4, chance)
        (folder / f"m{index + 1:02}.txt").write_bytes(text.encode())
