package submitfile

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// mostShared bounds the different terms that are remembered so that later jobs can share them.
const mostShared = 10_000

// output collects the jobs.
type output struct {
	specs     []*roostv1.JobSpec
	terms     map[terms]*roostv1.Terms
	lastTerms terms
	shared    *roostv1.Terms // what lastTerms became
	jobs      int
	bytes     int // of specs within an encoded request
	lastQueue int // the line of the latest queue statement
	applied   int // the last line that had run by then
}

// add appends count copies of j.
func (o *output) add(j *job, count int) error {
	o.jobs += count
	if o.shared == nil || j.terms != o.lastTerms {
		if o.lastTerms, o.shared = j.terms, o.terms[j.terms]; o.shared == nil {
			o.shared = j.terms.proto()
			if len(o.terms) < mostShared {
				o.terms[j.terms] = o.shared
			}
		}
	}
	shared := o.shared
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
