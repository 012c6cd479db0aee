package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

var going, rounds = 1, 0

func tick(path string) {
	step := 1
	file, _ := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600) // @tick
	file.WriteString(".")
	file.Close()
	rounds += step
}

func main() {
	input, _ := io.ReadAll(os.Stdin)
	fmt.Printf("stdin %d env %s [%s]\n", len(input), os.Getenv("ODD"), strings.Join(os.Args[2:], "] ["))
	for going != 0 {
		tick(os.Args[1])
		if os.Args[len(os.Args)-1] == "flood" {
			fmt.Println(strings.Repeat("~", 100000))
		} else {
			time.Sleep(10 * time.Millisecond)
		}
	}
	os.Exit(7)
}
