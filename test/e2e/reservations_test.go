package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

func TestOneOfSimultaneousRequestsWinsTheLastGPU(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2})
	at := p.Reserve("--gpus", "1", "--at", "+2h", "--for", "1h").Start.Format(time.RFC3339)
	var requests []*pool.Running
	for _, name := range slices.Repeat([]string{"nobody", "daemon", "bin"}, 2) {
		requests = append(requests, p.AsOrSelf(name).Background("reserve", "--gpus", "1", "--at", at, "--for", "1h"))
	}
	won := 0
	for _, request := range requests {
		if got := request.Wait(); got.Code == 0 {
			won++
		} else {
			got.Exits(1).Says("reservation r", "The earliest time that works")
		}
	}
	equal(t, "winners", won, 1)
	equal(t, "reservations", len(p.Reservations()), 2)
}

func TestNextExtendAndRelease(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 4})
	early, late := p.AsOrSelf("daemon"), p.AsOrSelf("nobody")
	first := early.Reserve("--gpus", "3", "--for", "1h")
	equal(t, "the share of CPUs", first.CPUs, 12)
	late.Try("reserve", "--gpus", "2", "--for", "1h").Exits(1).Says(first.ID, early.Name, "--at next")
	second := late.Reserve("--gpus", "2", "--at", "next", "--for", "1h")
	if gap := second.Start.Sub(first.End); gap < 0 || gap > time.Second {
		t.Errorf("the next time is %v after the first reservation's end", gap)
	}

	early.Try("reservation", "extend", first.ID, "10m").Exits(1).Says(second.ID)
	var extended pool.Reservation
	late.JSON(&extended, "reservation", "extend", second.ID, "30m")
	equal(t, "the new end", extended.End, second.End.Add(30*time.Minute))

	job := p.AsOrSelf("bin").Script("true", "--gpus", "4", "--time", "10m")
	p.Run("why", job).Says("reservation " + first.ID)
	early.Run("reservation", "release", first.ID)
	p.Run("wait", job)
	equal(t, "reservations", p.Reservations(), []pool.Reservation{extended})
	p.Run("reservation", "show", first.ID).Says("released")
}

func TestAnUnusedReservationIsLentAndTakenBack(t *testing.T) {
	t.Parallel()
	s := start(t, pool.Options{GPUs: 1, Policy: pool.QuickPolicy + "reservations: {lend_after: 2s}"})
	owner, other := s.As("daemon"), s.As("nobody")
	r := owner.Reserve("--gpus", "1", "--for", "1h")
	ordinary := submit(other, "", "--gpus", "1", "--time", "1m")
	borrower := submit(other, "stubborn", "--gpus", "1", "--opportunistic")
	inOrder(t, "lend_after before the loan", r.Start.Add(2*time.Second), s.awaitNote(borrower, 1, "alive").at)
	equal(t, "state", s.Reservations()[0].State, "lent")

	own := submit(owner, "gate never", "--gpus", "1")
	began := s.awaitNote(own, 1, "start")
	inOrder(t, "the borrower's end before the owner's start", s.lastSeen(borrower), began.at)
	equal(t, "state", s.Reservations()[0].State, "active")
	equal(t, "the borrower", s.Job(borrower).State, "idle")
	equal(t, "attempts of the ordinary job", s.Job(ordinary).Attempts, 0)
	s.Run("events").Says("reservation-lent", "reservation-reclaimed")
}

func TestARecurringReservation(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1, Policy: "timezone: Asia/Tokyo\nreservations: {horizon: 5d}"})
	u := p.AsOrSelf("nobody")
	// Half a day away, so that no occurrence begins during the test.
	first := time.Now().Add(12 * time.Hour).Truncate(time.Hour)
	const tokyo = 9
	u.Reserve("--gpus", "1", "--every", fmt.Sprintf("0 %d * * *", (first.UTC().Hour()+tokyo)%24), "--for", "1h")
	booked := u.Reservations()
	if len(booked) != 5 {
		t.Fatalf("five days hold %+v", booked)
	}
	for day, r := range booked {
		equal(t, "start of "+r.ID, r.Start, first.Add(time.Duration(day)*24*time.Hour))
	}
	u.Run("reservation", "release", booked[1].ID)
	equal(t, "occurrences left", len(u.Reservations()), 4)
	u.Run("reservation", "release", booked[0].ID, "--series")
	equal(t, "occurrences left", len(u.Reservations()), 0)
}

func TestMaintenanceClosesTheNode(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 1})
	r := p.Reserve("--maintenance", "--for", "1h")
	job := p.Script("true", "--time", "1m")
	p.Run("why", job).Says("is idle", "maintenance "+r.ID)
	equal(t, "expected start", p.Job(job).ExpectedStart, r.End)
	p.Try("reserve", "--gpus", "1", "--for", "10m").Exits(1).Says("maintenance " + r.ID)
	p.Run("reservation", "release", r.ID)
	p.Run("wait", job)
}

func TestAReservationThatLosesItsGPUsIsAtRisk(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2})
	p.Reserve("--gpus", "2", "--at", "+2h", "--for", "1h")
	for _, step := range []struct{ gpus, state string }{{"1", "at-risk"}, {"2", "upcoming"}} {
		p.Down()
		p.Up("--fake-gpus", step.gpus)
		pool.Eventually(t, "the state "+step.state, func() bool { return p.Reservations()[0].State == step.state })
	}
	p.Run("events").Says("reservation-at-risk")
}

func TestTheCalendar(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2})
	u := p.AsOrSelf("nobody")
	job := p.Script("sleep 600", "--gpus", "1", "--time", "3h")
	p.Await(job, "running")
	r := u.Reserve("--gpus", "2", "--at", "+6h", "--for", "4h")
	drawn := p.Run("calendar", "--days", "1").Says(r.ID, u.Name, job+".0")
	for _, row := range []string{`GPU \d +#1.0.*#\.+=r1.*=\.+\n`, `GPU \d +\.+=r1.*=\.+\n`} {
		if !regexp.MustCompile(row).MatchString(drawn.Stdout) {
			t.Errorf("no row is like %s in\n%s", row, drawn.Stdout)
		}
	}
	const stamp = "20060102T150405Z\r\n"
	p.Run("calendar", "--ics").Says("BEGIN:VCALENDAR\r\n", "DTSTART:"+r.Start.Format(stamp), "DTEND:"+r.End.Format(stamp), "END:VCALENDAR\r\n")
}
