package submitfile

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// terms is what a file can set of roostv1.Terms, in a form that can be a map key.
type terms struct {
	name                string
	cpus, gpus          uint32
	memoryMiB, diskKiB  uint64
	ownPriority         int32
	retries, stopSignal uint32
	timeLimit           time.Duration
	notBefore           int64 // Unix seconds
}

func (t terms) proto() *roostv1.Terms {
	out := &roostv1.Terms{
		Name: t.name, Cpus: t.cpus, Gpus: t.gpus, MemoryMib: t.memoryMiB, DiskKib: t.diskKiB,
		OwnPriority: t.ownPriority, Retries: t.retries, StopSignal: t.stopSignal,
	}
	if t.timeLimit != 0 {
		out.TimeLimit = durationpb.New(t.timeLimit)
	}
	if t.notBefore != 0 {
		out.NotBefore = timestamppb.New(time.Unix(t.notBefore, 0))
	}
	return out
}

// output collects the jobs.
type output struct {
	specs     []*roostv1.JobSpec
	terms     map[terms]*roostv1.Terms
	jobs      int
	bytes     int // of specs within an encoded request
	lastQueue int // the line of the latest queue statement
}

// add appends count copies of j.
func (o *output) add(j *job, count int) error {
	o.jobs += count
	shared := o.terms[j.terms]
	if shared == nil {
		shared = j.terms.proto()
		o.terms[j.terms] = shared
	}
	if len(o.specs) > 0 {
		last := o.specs[len(o.specs)-1]
		if last.Terms == shared && last.Hold == j.hold && sameLaunch(last.Launch, j.launch) {
			o.bytes -= protowire.SizeVarint(uint64(last.Count))
			last.Count += uint32(count)
			o.bytes += protowire.SizeVarint(uint64(last.Count))
			return nil
		}
	}

	spec := &roostv1.JobSpec{Count: uint32(count), Terms: shared, Launch: j.launch, Hold: j.hold}
	o.specs = append(o.specs, spec)
	const tagBytes = 1
	if o.bytes += tagBytes + protowire.SizeBytes(proto.Size(spec)); o.bytes > limits.RequestBytes {
		return fmt.Errorf("the first %d jobs already take more than the %d MiB that a submission may have; "+
			"split it, or let the jobs tell themselves apart by $ROOST_PROC instead of $(Process)",
			o.jobs, limits.RequestBytes>>20)
	}
	return nil
}

// sameLaunch first compares the fields in which jobs usually differ, since proto.Equal is slow.
func sameLaunch(a, b *roostv1.Launch) bool {
	return a.Stdout == b.Stdout && slices.Equal(a.Command, b.Command) && proto.Equal(a, b)
}
