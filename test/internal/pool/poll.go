package pool

import (
	"testing"
	"time"
)

// Patience bounds every wait. It is there to end a hung test, and measures nothing.
const Patience = 90 * time.Second

// Eventually returns once done is true, and fails the test if it does not become so.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !poll(done) {
		t.Fatalf("waited %v for %s", Patience, what)
	}
}

func poll(done func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; !done(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
