package chart

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

var monday = time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC)

// entry runs between two hours of monday. An end of 0 is none.
func entry(kind roostv1.CalendarKind, id, owner string, gpus uint32, from, to int, uuids ...string) *roostv1.CalendarEntry {
	e := &roostv1.CalendarEntry{Kind: kind, Id: id, Owner: owner, Node: "node1", Gpus: gpus, GpuUuids: uuids}
	e.Start = timestamppb.New(monday.Add(time.Duration(from-9) * time.Hour))
	if to != 0 {
		e.End = timestamppb.New(monday.Add(time.Duration(to-9) * time.Hour))
	}
	return e
}

func calendar(entries ...*roostv1.CalendarEntry) *roostv1.GetCalendarResponse {
	m := &roostv1.Machine{Name: "node1"}
	for i := range uint32(4) {
		m.Gpus = append(m.Gpus, &roostv1.Gpu{Uuid: fmt.Sprint("g", i), Index: i, Healthy: true, Simulated: true})
	}
	return &roostv1.GetCalendarResponse{Machines: []*roostv1.Machine{m}, Entries: entries}
}

func busyDay() *roostv1.GetCalendarResponse {
	inside := entry(job, "5.0", "user2", 1, 9, 10, "g3")
	inside.InReservation = 1
	workday := entry(rule, "short-jobs", "", 0, 9, 18)
	workday.Note = "allows only jobs of up to 1h"
	return calendar(
		entry(job, "3.0", "user1", 1, 8, 0, "g0"), entry(job, "4.0", "user1", 1, 8, 12, "g1"), inside,
		entry(reservation, "r1", "user2", 1, 9, 13), entry(reservation, "r2", "user3", 2, 12, 16),
		entry(earmark, "6.0", "user1", 3, 16, 19), entry(maintenance, "r3", "root", 4, 20, 21), workday)
}

func TestDraw(t *testing.T) {
	var got strings.Builder
	Draw(&got, busyDay(), monday, 12*time.Hour, 80)
	want := `From Mon 2027-01-04 09:00 UTC; a column is 15m.

              |09:00      |12:00      |15:00      |18:00
node1 (simulated GPUs)
  GPU 0       #3.0 user1##################################xr3x
  GPU 1       #4.0 user1##=r2 user3=======~6.0 user1~~....xr3x
  GPU 2       ............=r2 user3=======~6.0 user1~~....xr3x
  GPU 3       ####=r1 user2===............~6.0 user1~~....xr3x
Rules
  short-jobs  ////////////////////////////////////............

WHAT           ID          OWNER  GPUS  FROM   UNTIL   NOTE
# job          3.0         user1     1  08:00  no end
# job          4.0         user1     1  08:00  12:00
/ rule         short-jobs               09:00  18:00   allows only jobs of up t…
= reservation  r1          user2     1  09:00  13:00
# job          5.0         user2     1  09:00  10:00
= reservation  r2          user3     2  12:00  16:00
~ earmark      6.0         user1     3  16:00  19:00
x maintenance  r3          root      4  20:00  21:00
`
	if got.String() != want {
		t.Errorf("got\n%s\nwant\n%s", &got, want)
	}
}

func TestTheChartFitsAnyTerminalAndLength(t *testing.T) {
	for width := 30; width < 200; width += 7 {
		for _, length := range []time.Duration{time.Minute, 100 * time.Minute, day, 7 * day, 366 * day} {
			var out strings.Builder
			Draw(&out, busyDay(), monday.Add(17*time.Second), length, width)
			for line := range strings.SplitSeq(strings.Split(out.String(), "\n\n")[1], "\n") {
				if text.Width(line) > width {
					t.Fatalf("%s in %d columns gave %q", length, width, line)
				}
			}
		}
	}
}

func TestTheAxisFollowsDaylightSaving(t *testing.T) {
	london, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	// The night is an hour short, so 04:00 is three hours, or 18 columns, after midnight.
	a := newAxis(time.Date(2027, 3, 28, 0, 0, 0, 0, london), 6*time.Hour, 40)
	if got := a.labels(); !strings.HasPrefix(got, "|Sun 28") || strings.Index(got, "|04:00") != 18 {
		t.Errorf("got %q", got)
	}
}

func TestZoomShowsTheLastEnd(t *testing.T) {
	if got := Zoom(calendar(entry(reservation, "r1", "user1", 1, 10, 11)), monday); got < 2*time.Hour || got > 3*time.Hour {
		t.Errorf("got %s for a reservation that ends in 2h", got)
	}
	if got := Zoom(calendar(entry(job, "1.0", "user1", 1, 8, 0)), monday); got != day {
		t.Errorf("got %s with no end in sight", got)
	}
}
