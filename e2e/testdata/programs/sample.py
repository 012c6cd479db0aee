import sys

keep_going: int = 1
touched: int = 0


def touch() -> int:
    global touched
    touched += 1
    return 1


def add(a: int, b: int) -> int:
    total = a + b  # @add
    return total


def main() -> int:
    count = 3
    big = "x" * 200_000 + "end"
    pair = {"left": 11, "right": 22}
    result = add(count, 4)  # @call
    result = add(result, 10)  # @again
    print("result", result, sys.argv[1:], flush=True)  # @print

    spins = 0
    while keep_going:
        spins += 1  # @loop
    return 7 + len(big) * len(pair) * 0


sys.exit(main())
