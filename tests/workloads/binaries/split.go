// heavy 75%, part 25%. In a C symbol, ".part" would mark a clone.
package main

import "time"

type mixer struct{ state uint64 }

func (m *mixer) stir(steps int) {
	state := m.state
	for i := 0; i < steps; i++ {
		state = state*state + 7
	}
	m.state = state
}

//go:noinline
func (m *mixer) heavy() {
	m.stir(300000) // heavy call
}

//go:noinline
func part(m *mixer) {
	m.stir(100000)
}

func main() {
	var m mixer
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		m.heavy()
		part(&m)
	}
}
