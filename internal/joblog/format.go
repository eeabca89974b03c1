// Package joblog writes and reads HTCondor's job event log.
package joblog

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	joblogv1 "github.com/roost-sched/roost/proto/roost/joblog/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
)

// The numbers that open events.
const (
	Submitted  = 0
	Executing  = 1
	Evicted    = 4
	Terminated = 5
	Aborted    = 9
	Held       = 12
	Released   = 13
)

// terminator is the line that ends an event.
const terminator = "...\n"

// Format returns the text of an event for each of its jobs, with the time in a zone.
func Format(e *joblogv1.Event, zone *time.Location) []string {
	number, body := describe(e)
	if body == "" {
		return nil // a later version's kind
	}
	at := time.Unix(0, e.At).In(zone).Format(time.DateTime)
	texts := make([]string, e.Count)
	for i := range e.Count {
		texts[i] = fmt.Sprintf("%03d (%03d.%03d.000) %s %s%s", number, e.Cluster, e.First+i, at, body, terminator)
	}
	return texts
}

func describe(e *joblogv1.Event) (number int, body string) {
	reason := "\t" + line(e.Reason) + "\n"
	run := usage(e.Run, "Run")
	switch e.Kind {
	case joblogv1.Kind_KIND_SUBMITTED:
		return Submitted, "Job submitted from host: <" + line(e.Origin) + ">\n"
	case joblogv1.Kind_KIND_EXECUTING:
		return Executing, "Job executing on host: <" + line(e.Node) + ">\n\tSlotName: slot1@" + line(e.Node) + "\n"
	case joblogv1.Kind_KIND_EVICTED:
		return Evicted, "Job was evicted.\n\t(0) CPU times\n" + run + traffic
	case joblogv1.Kind_KIND_REQUEUED:
		return Evicted, "Job was evicted.\n\t(0) Job terminated and was requeued\n" + run + traffic + termination(e) + reason
	case joblogv1.Kind_KIND_TERMINATED:
		return Terminated, "Job terminated.\n" + termination(e) + run + usage(e.Total, "Total")
	case joblogv1.Kind_KIND_ABORTED:
		return Aborted, "Job was aborted.\n" + reason
	case joblogv1.Kind_KIND_HELD:
		return Held, fmt.Sprintf("Job was held.\n%s\tCode %d Subcode %d\n", reason, e.HoldCode, e.HoldSubcode)
	case joblogv1.Kind_KIND_RELEASED:
		return Released, "Job was released.\n" + reason
	default:
		return 0, ""
	}
}

func termination(e *joblogv1.Event) string {
	if e.Signal != 0 {
		return fmt.Sprintf("\t(0) Abnormal termination (signal %d)\n\t(0) No core file\n", e.Signal)
	}
	return fmt.Sprintf("\t(1) Normal termination (return value %d)\n", e.ExitCode)
}

// usage has a line for the job, and one for HTCondor's shadow, which Roost does without.
func usage(u *nodev1.Usage, over string) string {
	clock := func(nanoseconds int64) string {
		s := nanoseconds / int64(time.Second)
		return fmt.Sprintf("%d %02d:%02d:%02d", s/86400, s/3600%24, s/60%60, s%60)
	}
	const form = "\t\tUsr %s, Sys %s  -  %s %s Usage\n"
	return fmt.Sprintf(form, clock(u.GetUserCpuTime()), clock(u.GetSystemCpuTime()), over, "Remote") + fmt.Sprintf(form, clock(0), clock(0), over, "Local")
}

// traffic is not counted, but HTCondor's reader gets to an eviction's termination only past these lines.
const traffic = "\t0  -  Run Bytes Sent By Job\n\t0  -  Run Bytes Received By Job\n"

// line keeps a user's text from ending an event or beginning another.
func line(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
