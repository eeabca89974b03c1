// Package ids reads and writes the ids that users see: 12.3, 12 and r7.
package ids

import (
	"fmt"
	"strconv"
	"strings"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// ParseJob reads "12.3" as one job and "12" as a whole submission.
func ParseJob(s string) (*roostv1.JobRef, error) {
	first, second, dotted := strings.Cut(s, ".")
	cluster, err := strconv.ParseUint(first, 10, 64)
	if err == nil && !dotted {
		return &roostv1.JobRef{Cluster: cluster}, nil
	}
	proc, procErr := strconv.ParseUint(second, 10, 32)
	if err != nil || procErr != nil {
		return nil, fmt.Errorf("%q is not a job id: write 12.3 for one job, or 12 for all of a submission", s)
	}
	return Ref(cluster, uint32(proc)), nil
}

// Ref names one job.
func Ref(cluster uint64, proc uint32) *roostv1.JobRef {
	return &roostv1.JobRef{Cluster: cluster, Proc: &proc}
}

// FormatJob is the inverse of ParseJob.
func FormatJob(ref *roostv1.JobRef) string {
	if ref == nil || ref.Proc == nil {
		return strconv.FormatUint(ref.GetCluster(), 10)
	}
	return Job(ref.Cluster, *ref.Proc)
}

// Job writes one job's id.
func Job(cluster uint64, proc uint32) string {
	return strconv.FormatUint(cluster, 10) + "." + strconv.FormatUint(uint64(proc), 10)
}

// ParseReservation reads "r7".
func ParseReservation(s string) (uint64, error) {
	id, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(s), "r"), 10, 64)
	if err != nil || id == 0 {
		return 0, fmt.Errorf("%q is not a reservation id, such as r7", s)
	}
	return id, nil
}

// Reservation writes a reservation's id.
func Reservation(id uint64) string { return "r" + strconv.FormatUint(id, 10) }
