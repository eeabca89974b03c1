package calendar

import (
	"strings"
	"testing"
	"time"
)

func zoneNamed(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

const stamp = "2006-01-02 15:04"

func utc(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(stamp, text)
	if err != nil {
		t.Fatal(err)
	}
	return at
}

// window reads hours, or "CRON for LENGTH".
func window(t testing.TB, spec string, zone *time.Location, except ...Date) Window {
	t.Helper()
	if schedule, length, ok := strings.Cut(spec, " for "); ok {
		c, err := ParseCron(schedule, zone)
		if err != nil {
			t.Fatal(err)
		}
		d, err := time.ParseDuration(length)
		if err != nil {
			t.Fatal(err)
		}
		return c.Window(d, except)
	}
	var h Hours
	if err := h.Add(spec); err != nil {
		t.Fatal(err)
	}
	return h.Window(zone, except)
}

// next describes w.Next(at) in UTC.
func next(w Window, at time.Time) string {
	p, ok := w.Next(at)
	if !ok {
		return "none"
	}
	start, end := "open", "forever"
	if p.Start.After(at) {
		start = p.Start.UTC().Format(stamp)
	}
	if !p.End.IsZero() {
		end = p.End.UTC().Format(stamp)
	}
	return start + " to " + end
}

func TestNext(t *testing.T) {
	const london, apia = "Europe/London", "Pacific/Apia"
	newYear := []Date{{2027, time.January, 1}}
	for _, c := range []struct {
		name, spec, zone string
		except           []Date
		at, want         string
	}{
		{"the start is inside", "09:00-18:00", london, nil, "2027-01-04 09:00", "open to 2027-01-04 18:00"},
		{"the end is outside", "Mon-Fri 09:00-18:00", london, nil, "2027-01-08 18:00", "2027-01-11 09:00 to 2027-01-11 18:00"},
		{"a night belongs to its evening", "Fri 21:00-09:00", london, nil, "2027-01-08 03:00", "2027-01-08 21:00 to 2027-01-09 09:00"},
		{"days merge", "Fri-Mon", london, nil, "2027-01-06 00:00", "2027-01-08 00:00 to 2027-01-12 00:00"},
		{"a night runs into a holiday", "21:00-09:00", london, newYear, "2027-01-01 03:00", "open to 2027-01-01 09:00"},
		{"none starts on a holiday", "21:00-09:00", london, newYear, "2027-01-01 09:00", "2027-01-02 21:00 to 2027-01-03 09:00"},
		{"a short night", "21:00-09:00", london, nil, "2027-03-27 12:00", "2027-03-27 21:00 to 2027-03-28 08:00"},
		{"a long night", "21:00-09:00", london, nil, "2027-10-30 12:00", "2027-10-30 20:00 to 2027-10-31 09:00"},
		{"hours that are skipped", "01:15-01:45", london, nil, "2027-03-28 00:00", "2027-03-29 00:15 to 2027-03-29 00:45"},
		{"hours that are repeated", "01:15-01:45", london, nil, "2027-10-31 01:00", "2027-11-01 01:15 to 2027-11-01 01:45"},
		{"a gap that is skipped", "02:00-01:00", london, nil, "2027-03-27 12:00", "open to 2027-03-29 00:00"},
		{"a lost day", "09:00-18:00", apia, nil, "2011-12-30 05:00", "2011-12-30 19:00 to 2011-12-31 04:00"},
		{"a firing that is skipped", "30 1 * * * for 15m", london, nil, "2027-03-28 00:00", "2027-03-28 01:00 to 2027-03-28 01:15"},
		{"a length is elapsed time", "0 0 * * * for 3h", london, nil, "2027-10-30 12:00", "2027-10-30 23:00 to 2027-10-31 02:00"},
		{"all hours", "00:00-24:00", london, nil, "2027-01-01 00:00", "open to forever"},
		{"all minutes", "* * * * * for 2m", london, nil, "2027-10-31 01:30", "open to forever"},
		{"all days", "@daily for 24h", london, nil, "2027-10-31 23:30", "open to forever"},
		{"all but a distant day", "* * * * * for 2m", london, []Date{{9000, time.January, 1}}, "2027-01-01 00:00", "open to 9000-01-01 00:01"},
		{"after the last holiday", "daily", london, newYear, "2027-01-01 12:00", "2027-01-02 00:00 to forever"},
		{"a gap in leap years alone", "@yearly for 8760h", "UTC", nil, "2025-06-01 00:00", "open to 2028-12-31 00:00"},
		{"a gap that every spring closes", "0 0 1 1,7 * for 4415h", "Australia/Sydney", nil, "2027-02-01 00:00", "open to forever"},
	} {
		if got := next(window(t, c.spec, zoneNamed(t, c.zone), c.except...), utc(t, c.at)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestWindowsThatNeverChange(t *testing.T) {
	for _, c := range []struct {
		w    Window
		want string
	}{
		{Always(), "open to forever"},
		{Not(Always()), "none"},
		{Not(Not(Always())), "open to forever"},
		{new(Hours).Window(time.UTC, nil), "none"},
		{window(t, "@daily for 0s", time.UTC), "none"},
	} {
		if got := next(c.w, utc(t, "2027-01-01 00:00")); got != c.want {
			t.Errorf("%#v: got %s, want %s", c.w, got, c.want)
		}
	}
}

func BenchmarkNext(b *testing.B) {
	zone := zoneNamed(b, "Europe/London")
	at := utc(b, "2027-01-05 12:00")
	for _, spec := range []string{"Mon-Fri 09:00-18:00", "00:00-24:00", "0 6 1 * * for 2h", "* * * * * for 2m"} {
		w := window(b, spec, zone, Date{2030, time.January, 1})
		b.Run(spec, func(b *testing.B) {
			for b.Loop() {
				w.Next(at)
			}
		})
	}
}
