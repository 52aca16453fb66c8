// Keeps the garbage collector busy while a loop with no calls has to be preempted by signal.
package main

import (
	"fmt"
	"runtime"
)

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

func (t *tree) size() int {
	if t == nil {
		return 0
	}
	return 1 + t.left.size() + t.right.size()
}

func main() {
	go func() {
		for {
		}
	}()
	sizes := make(chan int)
	for worker := 0; worker < 4; worker++ {
		go func() {
			sum := 0
			for round := 0; round < 6; round++ {
				sum += grow(17).size()
				runtime.GC()
			}
			sizes <- sum
		}()
	}
	fmt.Println(<-sizes + <-sizes + <-sizes + <-sizes)
}
