package calendar

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// weekOf lists the periods of a week and a day.
func weekOf(t *testing.T, entries ...string) []Period {
	t.Helper()
	var h Hours
	for _, entry := range entries {
		if err := h.Add(entry); err != nil {
			t.Fatal(err)
		}
	}
	var periods []Period
	for at, w := utc(t, "2027-01-06 00:00"), h.Window(time.UTC, nil); at.Day() < 14; {
		p, _ := w.Next(at)
		periods, at = append(periods, p), p.End
	}
	return periods
}

func TestHoursAsPeopleWriteThem(t *testing.T) {
	for plain, forms := range map[string][]string{
		"Mon-Fri 09:00-18:00": {"mon-fri 9am-6pm", "Monday – Friday, 9:00 — 18:00", "Mon to Fri from 9 a.m. until 6 p.m.",
			"weekdays 09.00-18.00", "09:00-18:00 Mon-Fri", "Mon-Fri: 09:00:00-18:00:00", "Mon,Tues,Wed-Thurs and Fri. 9:00-6:00pm",
			"Mon-Fri 9am-noon, noon-6pm", "MON\u00a0-\u00a0FRI\t09:00-18:00"},
		"Sat-Sun 00:00-24:00":                  {"Sat-Sun", "weekends", "Saturdays & Sundays", "Sat/Sun"},
		"Sun-Sat 21:00-24:00":                  {"21:00-00:00", "daily 9pm-midnight", "every day 9pm-12am"},
		"22:00-06:00":                          {"22:00-6:00"},
		"Mon-Fri 09:00-18:00|Sat 10:00-14:00":  {"Mon-Fri 9am-6pm, Sat 10am-2pm"},
		"Fri 18:00-24:00|Sat-Sun|Mon 0:00-9am": {"Fri 18:00 - Mon 09:00"},
	} {
		want := weekOf(t, strings.Split(plain, "|")...)
		for _, form := range forms {
			if got := weekOf(t, form); !slices.Equal(got, want) {
				t.Errorf("%q gives %v, want %v", form, got, want)
			}
		}
	}
}

func TestHoursKeepSeconds(t *testing.T) {
	p := weekOf(t, "10:00:05-10:00:20")[0]
	if p.Start.Second() != 5 || p.End.Sub(p.Start) != 15*time.Second {
		t.Errorf("got %v", p)
	}
}

func TestHoursRefused(t *testing.T) {
	for entry, cause := range map[string]string{
		"": "no days and no times", "Mon-Fir 09:00-18:00": "did you mean Fri?", "Mon-": "no end",
		"9-5": "needs minutes", "9-5pm": "needs minutes", "9:00-5:00": "5:00 needs am or pm", "1:00-5:00pm": "1:00 needs am or pm",
		"09:00": "end time", "09:00-09:00": "00:00-24:00", "09:00-25:00": "later than 24:00", "24:00-02:00": "cannot start",
		"Mon 9am-5pm, Sat": "unclear", "21:00-09:00, Sat": "unclear", "Mon 09:00-18:00 UTC": "not a day",
	} {
		if err := new(Hours).Add(entry); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", entry, err, cause)
		}
	}
}

// checkPeriods follows w across a change of the clocks, and checks what Window promises.
func checkPeriods(t *testing.T, w Window) {
	at := utc(t, "2027-03-27 00:00")
	for i := range 10 {
		p, ok := w.Next(at)
		if !ok || i > 0 && !p.Start.After(at) || !p.End.IsZero() && (!p.End.After(at) || !p.End.After(p.Start)) {
			t.Fatalf("at %v: got %v, %v", at, p, ok)
		}
		if at = p.End; at.IsZero() {
			return
		}
	}
}

func FuzzHours(f *testing.F) {
	for _, seed := range []string{"Mon-Fri 9am-6pm, Sat 10:00-14:00", "Fri 18:00-Mon 09:00", "02:00-01:00 weekends"} {
		f.Add(seed)
	}
	zone := zoneNamed(f, "Europe/London")
	f.Fuzz(func(t *testing.T, entry string) {
		var h Hours
		if h.Add(entry) == nil {
			checkPeriods(t, h.Window(zone, []Date{{2027, time.March, 30}}))
		}
	})
}
