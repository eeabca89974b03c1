// Package eventjson is the JSON form of an event, which `roost events --json` prints and hooks receive.
package eventjson

import (
	"time"

	"github.com/roost-sched/roost/internal/ids"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// Event has null for what does not apply.
type Event struct {
	Seq         uint64    `json:"seq"`
	At          time.Time `json:"at"`
	Kind        string    `json:"kind"`
	Owner       *string   `json:"owner"`
	Job         *string   `json:"job"`
	Reservation *string   `json:"reservation"`
	Text        string    `json:"text"`
}

// New converts an event.
func New(e *roostv1.Event) Event {
	out := Event{Seq: e.GetSeq(), At: e.GetAt().AsTime(), Kind: e.GetKind(), Text: e.GetText()}
	if e.GetOwner() != "" {
		out.Owner = &e.Owner
	}
	if e.GetJob() != nil {
		out.Job = new(ids.FormatJob(e.Job))
	}
	if e.GetReservation() != 0 {
		out.Reservation = new(ids.Reservation(e.Reservation))
	}
	return out
}
