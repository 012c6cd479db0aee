import os
import sys
import time

going: int = 1
rounds: int = 0


def tick(path: str) -> None:
    global rounds
    step = 1
    file = open(path, "a")  # @tick
    file.write(".")
    file.close()
    rounds += step


if __name__ == "__main__":
    print("stdin", len(sys.stdin.read()), "env", os.environ.get("ODD"), *[f"[{a}]" for a in sys.argv[2:]])
    while going:
        tick(sys.argv[1])
        if sys.argv[-1] == "flood":
            print("~" * 100_000)
        else:
            time.sleep(0.01)
    sys.exit(7)
