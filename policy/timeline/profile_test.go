package timeline

import (
	"math/rand/v2"
	"testing"
	"time"
)

// ticks is a profile's naive twin: what is free at each instant. The last holds for ever.
type ticks [40]Resources

func (n *ticks) fits(start, end Instant, need Resources) bool {
	for t := start; t == start || t < min(end, Instant(len(n))); t++ {
		if !n[t].Covers(need) {
			return false
		}
	}
	return true
}

// first returns the first instant from start on that passes a test.
func (n *ticks) first(start Instant, test func(Instant) bool) Instant {
	for t := start; t < Instant(len(n)); t++ {
		if test(t) {
			return t
		}
	}
	return Forever
}

func TestProfileAgainstItsTwin(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		amount := func() Resources { return Resources{random.Int64N(3), random.Int64N(3), random.Int64N(3)} }
		span := func() (start, end Instant) {
			if start = Instant(random.IntN(25)); random.IntN(6) == 0 {
				return start, Forever
			}
			return start, start + Instant(random.IntN(12))
		}
		capacity := Resources{6, 6, 6}
		p, naive := New(capacity), new(ticks)
		for i := range naive {
			naive[i] = capacity
		}
		for range 30 {
			start, end := span()
			need, change := amount(), Resources.Minus
			if random.IntN(4) == 0 {
				p.Give(start, end, need)
				change = Resources.Plus
			} else {
				p.Take(start, end, need)
			}
			for i := start; i < min(end, Instant(len(naive))); i++ {
				naive[i] = change(naive[i], need)
			}
			p.Clone().Take(0, Forever, capacity)

			start, end = span()
			need = amount()
			length, least := time.Duration(random.IntN(10)), naive[start]
			for i := start; i < min(end, Instant(len(naive))); i++ {
				least = least.Min(naive[i])
			}
			got := [...]any{p.Free(start), p.Least(start, end), p.FirstShort(start, need), p.Earliest(start, length, need)}
			want := [...]any{
				naive[start], least,
				naive.first(start, func(t Instant) bool { return !naive[t].Covers(need) }),
				naive.first(start, func(t Instant) bool { return naive.fits(t, t.Add(length), need) }),
			}
			if got != want {
				t.Fatalf("seed %d: Free, Least, FirstShort and Earliest are %v, want %v", seed, got, want)
			}
		}
	}
}

func TestInstantsStopAtForever(t *testing.T) {
	farOff := time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, got := range []Instant{Forever.Add(-time.Hour), (Forever - 1).Add(time.Hour), Forever.Ceil(time.Second), At(farOff)} {
		if got != Forever {
			t.Errorf("got %d, want Forever", got)
		}
	}
}
