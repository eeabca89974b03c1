package timeline

// Resources is an amount of a node. A negative field is a deficit.
type Resources struct {
	CPUs, MemoryMiB, GPUs int64
}

// Plus returns r+o.
func (r Resources) Plus(o Resources) Resources {
	return Resources{r.CPUs + o.CPUs, r.MemoryMiB + o.MemoryMiB, r.GPUs + o.GPUs}
}

// Minus returns r-o.
func (r Resources) Minus(o Resources) Resources {
	return Resources{r.CPUs - o.CPUs, r.MemoryMiB - o.MemoryMiB, r.GPUs - o.GPUs}
}

// Min returns the smaller of each field.
func (r Resources) Min(o Resources) Resources {
	return Resources{min(r.CPUs, o.CPUs), min(r.MemoryMiB, o.MemoryMiB), min(r.GPUs, o.GPUs)}
}

// Max returns the larger of each field.
func (r Resources) Max(o Resources) Resources {
	return Resources{max(r.CPUs, o.CPUs), max(r.MemoryMiB, o.MemoryMiB), max(r.GPUs, o.GPUs)}
}

// Covers reports whether r holds need. A deficit of something that is not needed does not matter.
func (r Resources) Covers(need Resources) bool {
	return (need.GPUs <= 0 || r.GPUs >= need.GPUs) &&
		(need.CPUs <= 0 || r.CPUs >= need.CPUs) &&
		(need.MemoryMiB <= 0 || r.MemoryMiB >= need.MemoryMiB)
}

// Lacks returns what must be added to r for it to cover need.
func (r Resources) Lacks(need Resources) Resources {
	lack := func(have, need int64) int64 {
		if need <= 0 {
			return 0
		}
		return max(need-have, 0)
	}
	return Resources{lack(r.CPUs, need.CPUs), lack(r.MemoryMiB, need.MemoryMiB), lack(r.GPUs, need.GPUs)}
}

// Deficit returns how far r is below zero.
func (r Resources) Deficit() Resources { return Resources{}.Minus(r).Max(Resources{}) }

// Shares reports whether r and o both hold some of the same thing.
func (r Resources) Shares(o Resources) bool { return r.Min(o).Any() }

// Any reports whether r holds anything.
func (r Resources) Any() bool { return r.CPUs > 0 || r.MemoryMiB > 0 || r.GPUs > 0 }

// Times returns n times r.
func (r Resources) Times(n int64) Resources {
	return Resources{CPUs: n * r.CPUs, MemoryMiB: n * r.MemoryMiB, GPUs: n * r.GPUs}
}
