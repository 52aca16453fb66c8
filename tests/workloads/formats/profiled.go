// Writes cpu.pprof and heap.pprof with Go's own profiler.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"time"
)

var kept [][]int

func mix(x int) int { return x*x + x>>3 + 7 }

//go:noinline
func fill(count int) []int {
	numbers := make([]int, count)
	for i := 1; i < count; i++ {
		for round := 0; round < 50; round++ {
			numbers[i] = mix(numbers[i] + numbers[i-1])
		}
	}
	return numbers
}

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	if err := pprof.StartCPUProfile(create("cpu.pprof")); err != nil {
		panic(err)
	}
	for start := time.Now(); time.Since(start) < time.Second || len(kept) < 20; {
		numbers := fill(100000)
		sort.Ints(numbers)
		kept = append(kept, append([]int(nil), numbers[:50000]...))
	}
	pprof.StopCPUProfile()
	runtime.GC()
	if err := pprof.WriteHeapProfile(create("heap.pprof")); err != nil {
		panic(err)
	}
}
