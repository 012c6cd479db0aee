package main

import (
	"fmt"
	"os"
	"strings"
)

var keep_going, touched = 1, 0

type twoInts struct{ left, right int }

func touch() int {
	touched++
	return 1
}

func add(a, b int) int {
	total := a + b // @add
	return total
}

func main() {
	count := 3
	big := strings.Repeat("x", 200000) + "end"
	pair := twoInts{11, 22}
	result := add(count, 4)                           // @call
	result = add(result, 10)                          // @again
	fmt.Printf("result %d %q\n", result, os.Args[1:]) // @print

	for spins := 0; keep_going != 0; spins++ { // @loop
	}
	os.Exit(7 + (len(big)+pair.left+touch())*0)
}
