package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

// reserveAhead is Reserve for a paced story, in which the time may pass before the pool is asked.
func reserveAhead(u *pool.User, lead, length time.Duration, flags ...string) (r pool.Reservation, err error) {
	at := time.Now().Add(lead).Truncate(time.Second).Add(time.Second)
	got := u.Try(append([]string{"reserve", "--json", "--at", at.Format(time.RFC3339), "--for", length.String()}, flags...)...)
	if got.Code != 0 {
		return r, errors.New(got.Stderr)
	}
	got.Decode(&r)
	return r, nil
}

// onTime reports a moment that was missed, or came more than a unit late.
func onTime(what string, at, due time.Time, unit time.Duration) error {
	if at.IsZero() {
		return fmt.Errorf("%s never came", what)
	}
	if late := at.Sub(due); late > unit {
		return fmt.Errorf("%s was %v late", what, late)
	}
	return nil
}

// firstAt returns the time of the first note, or the zero time.
func firstAt(notes []note) time.Time {
	if len(notes) == 0 {
		return time.Time{}
	}
	return notes[0].at
}

func TestAReservationIsBackfilledHandedOverAndEnded(t *testing.T) {
	t.Parallel()
	paced(t, func(unit time.Duration) error {
		grace := 2 * unit
		s := start(t, pool.Options{GPUs: 4, Policy: fmt.Sprintf("batch: {grace: %v, min_run: 0s}", grace)})
		reserver, trainer, sweeper := s.AsOrSelf("daemon"), s.AsOrSelf("bin"), s.AsOrSelf("nobody")

		// Two GPUs are taken for an hour, and a third by a job that has no limit and ignores SIGTERM.
		steady := submit(trainer, "gate steady", "--gpus", "2", "--time", "1h")
		victim := submit(trainer, "[ $ROOST_ATTEMPT = 2 ] || stubborn", "--gpus", "1")
		s.awaitNote(steady, 1, "start")
		s.awaitNote(victim, 1, "alive")
		// The rest are held, so that little is left to do once the reservation's clock runs. The whole
		// box will be earmarked for when that hour is over, which the long job would delay.
		wide := submit(sweeper, "", "--hold", "--gpus", "4", "--time", "10m")
		long := submit(trainer, "", "--hold", "--gpus", "1", "--time", "20h")
		short := submit(sweeper, "", "--hold", "--gpus", "1", "--time", (2 * unit).String())
		tooLong := submit(sweeper, "", "--hold", "--gpus", "1", "--time", "30m")

		r, err := reserveAhead(reserver, 9*unit, 5*unit, "--gpus", "2")
		if err != nil {
			return err
		}
		s.Run("release", wide, long, short, tooLong)
		queued := reserver.Try(witness("stubborn", "submit", "--quiet", "--gpus", "2", "--reservation", r.ID)...)
		if time.Until(r.Start) < 2*unit+grace {
			return errors.New("the set-up left no room to backfill")
		}
		owners := strings.TrimSpace(queued.Exits(0).Stdout) + ".0"

		ended := s.Await(owners, "failed")
		began := firstAt(s.notes(owners, "start"))
		if began.IsZero() {
			return errors.New("the owner's job never ran")
		}
		inOrder(t, "the reserved time before the owner's start", r.Start, began)
		inOrder(t, "the victim's last sign of life before the owner's start", s.lastSeen(victim), began)
		if ended.Attempts != 1 || !strings.Contains(ended.Reason, "reservation ended") {
			t.Errorf("the owner's job ended as %+v", ended)
		}

		// What fits before the earmark takes the GPUs back; what does not still waits.
		s.Run("wait", tooLong)
		inOrder(t, "the reservation's end before a job too long for the gap", r.End, s.awaitNote(tooLong, 1, "start").at)
		equal(t, "starts of the job that would delay the earmark", len(s.notes(long, "start")), 0)
		s.open("steady")
		s.Run("wait", steady, wide, long, victim)
		inOrder(t, "the earmarked job before the long one", s.Job(wide).StartedAt, s.Job(long).StartedAt)
		s.ranOnce(steady)
		equal(t, "the victim's attempts", s.Job(victim).Attempts, 2)
		equal(t, "the reservation", s.Reservations("--all")[0].State, "ended")
		return errors.Join(
			onTime("the backfilled job", firstAt(s.notes(short, "start")), r.Start.Add(-grace-unit), unit),
			onTime("the victim's signal", firstAt(s.notes(victim, "term")), r.Start.Add(-grace), unit),
			onTime("the victim's use of its grace", r.Start, s.lastSeen(victim), unit),
			onTime("the owner's start", began, r.Start, unit),
			onTime("the owner's signal", firstAt(s.notes(owners, "term")), r.End.Add(-grace), unit),
			onTime("the owner's end", s.lastSeen(owners), r.End, unit),
		)
	})
}

func TestAJobThatDidNotNameItsReservationIsRequeuedAtTheEnd(t *testing.T) {
	t.Parallel()
	paced(t, func(unit time.Duration) error {
		policy := fmt.Sprintf("batch: {grace: %v}\nreservations: {warn: [%v]}", unit, 2*unit)
		s := start(t, pool.Options{GPUs: 1, Policy: policy})
		owner, guest := s.AsOrSelf("daemon"), s.AsOrSelf("bin")
		r := owner.Reserve("--gpus", "1", "--for", (5 * unit).String(), "--with", guest.Name)
		job := submit(guest, "[ $ROOST_ATTEMPT = 2 ] || gate never", "--gpus", "1")
		if _, err := s.awaitStart(job); err != nil {
			return err
		}
		if inside := s.Job(job).InReservation; inside != r.ID || time.Until(r.End) < 2*unit {
			return fmt.Errorf("the job is in %q, %v before the end", inside, time.Until(r.End))
		}
		equal(t, "attempts", s.Await(job, "completed").Attempts, 2)
		inOrder(t, "the end before the second attempt", r.End, s.awaitNote(job, 2, "start").at)
		want := []string{"reservation-made", "reservation-started", "reservation-warning", "reservation-ended"}
		if got := kindsOf(s.Events(), r.ID); !slices.Equal(got, want) {
			return fmt.Errorf("the events are %v, want %v", got, want)
		}
		return nil
	})
}
