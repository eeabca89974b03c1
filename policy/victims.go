package policy

import (
	"cmp"
	"math/bits"
	"slices"
)

// harm is what evicting some attempts costs. The criteria, in turn:
//
//  1. How many of them are not opportunistic.
//  2. How many they are.
//  3. The work lost: size times time run.
type harm struct {
	regular, count int
	work           float64
}

func (h harm) compare(o harm) int {
	return cmp.Or(cmp.Compare(h.regular, o.regular), cmp.Compare(h.count, o.count), cmp.Compare(h.work, o.work))
}

func (w *World) harm(at Instant, victims ...*Attempt) harm {
	h := harm{count: len(victims)}
	for _, a := range victims {
		if !w.yielding(a) {
			h.regular++
		}
		h.work += float64(weight(a.Shape.Total())) * at.Sub(a.Start).Seconds()
	}
	return h
}

func total(attempts []*Attempt) (sum Resources) {
	for _, a := range attempts {
		sum = sum.Plus(a.Shape.Need)
	}
	return sum
}

// exactVictims is the most candidates for which every subset is tried. It covers a box of 8 GPUs.
const exactVictims = 8

// victims picks the least harmful candidates that free want, or as much of it as they can. Lost
// work is counted up to the eviction, so that the choice for a later one does not change with the clock.
func (w *World) victims(candidates []*Attempt, want Resources, at Instant) []*Attempt {
	want = want.Min(total(candidates))
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(a *Attempt) bool { return !a.Shape.Need.Shares(want) })
	// Newest first, so that a tie falls the same way in every pass.
	slices.Reverse(candidates)
	if len(candidates) > exactVictims {
		return w.greedyVictims(candidates, want, at)
	}
	best, least := candidates, w.harm(at, candidates...)
	subset := make([]*Attempt, 0, len(candidates))
	for mask := range uint(1) << len(candidates) {
		subset = subset[:0]
		for rest := mask; rest != 0; rest &= rest - 1 {
			subset = append(subset, candidates[bits.TrailingZeros(rest)])
		}
		if total(subset).Covers(want) && w.harm(at, subset...).compare(least) < 0 {
			best, least = slices.Clone(subset), w.harm(at, subset...)
		}
	}
	return best
}

// greedyVictims takes, again and again, the candidate that frees most of what is still wanted,
// then spares those that turn out not to be needed.
func (w *World) greedyVictims(candidates []*Attempt, want Resources, at Instant) []*Attempt {
	var chosen []*Attempt
	for lack := want; lack.Any(); lack = total(chosen).Lacks(want) {
		gain := func(a *Attempt) float64 {
			got := a.Shape.Need.Min(lack)
			part := func(n, of int64) float64 { return float64(n) / float64(max(of, 1)) }
			return part(got.GPUs, lack.GPUs) + part(got.CPUs, lack.CPUs) + part(got.MemoryMiB, lack.MemoryMiB)
		}
		candidates = slices.DeleteFunc(candidates, func(a *Attempt) bool { return gain(a) == 0 || slices.Contains(chosen, a) })
		chosen = append(chosen, slices.MinFunc(candidates, func(a, b *Attempt) int {
			ha, hb := w.harm(at, a), w.harm(at, b)
			return cmp.Or(cmp.Compare(ha.regular, hb.regular), cmp.Compare(gain(b), gain(a)), ha.compare(hb))
		}))
	}
	slices.SortStableFunc(chosen, func(a, b *Attempt) int { return w.harm(at, b).compare(w.harm(at, a)) })
	for i := 0; i < len(chosen); {
		if total(chosen).Minus(chosen[i].Shape.Need).Covers(want) {
			chosen = slices.Delete(chosen, i, i+1)
		} else {
			i++
		}
	}
	return chosen
}
