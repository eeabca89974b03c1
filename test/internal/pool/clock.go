package pool

import (
	"encoding/binary"
	"os"
	"slices"
	"time"

	"github.com/roost-sched/roost/internal/fakeclock"
)

// FakeClock gives a machine that has yet to start a wall clock of its own, which is off by skew.
// Calling set steps it to another skew.
func (p *Pool) FakeClock(skew time.Duration) (set func(time.Duration)) {
	p.t.Helper()
	file, err := os.CreateTemp(p.Root, "clock")
	p.check(err)
	p.t.Cleanup(func() { _ = file.Close() })
	p.binary = Build(p.t, "cmd/roost", "-tags=fakeclock", "-ldflags=-checklinkname=0")
	p.options.Env = append(slices.Clone(p.options.Env), fakeclock.Variable+"="+file.Name())
	set = func(skew time.Duration) {
		_, err := file.WriteAt(binary.NativeEndian.AppendUint64(nil, uint64(skew/time.Second)), 0)
		p.check(err)
	}
	set(skew)
	return set
}
