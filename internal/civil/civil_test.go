package civil

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// TestIn walks real time across each change, and checks that every reading maps to the first instant
// at which the clock had reached it.
func TestIn(t *testing.T) {
	for name, days := range map[string][]string{
		"Europe/London":       {"2027-03-28", "2027-10-31", "2040-12-31"},
		"America/Havana":      {"2024-03-10", "2024-11-03"}, // changes at midnight
		"Australia/Lord_Howe": {"2027-04-04", "2027-10-03"}, // by half an hour
		"Pacific/Apia":        {"2011-12-30"},               // skipped the day
		"Pacific/Kwajalein":   {"1969-09-30"},               // repeated 23 hours
	} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, day := range days {
			date, err := ParseDate(day)
			if err != nil {
				t.Fatal(err)
			}
			start := (date - 2*Day).UTC().In(zone)
			reading := Of(start)
			for now := start; now.Sub(start) < 96*time.Hour; now = now.Add(time.Minute) {
				for ; reading <= Of(now); reading += 60 {
					if got := reading.In(zone); !got.Equal(now) {
						t.Fatalf("%s: %v is at %v, want %v", name, reading.UTC(), got, now)
					}
				}
			}
		}
	}
}

func TestMidnightBefore1970(t *testing.T) {
	date := Date(1969, time.July, 20)
	if got := (date + 100).Midnight(); got != date {
		t.Errorf("got %v, want %v", got.UTC(), date.UTC())
	}
}

func TestParseClock(t *testing.T) {
	for text, want := range map[string]Time{
		"0:00": 0, "12am": 0, "midnight": 0, "12:30 AM": 1800, "12pm": Day / 2, "Noon": Day / 2,
		"9.30": 34200, "2 p.m.": 50400, "14:00:30": 50430, "24:00": Day,
	} {
		if got, err := ParseClock(text); got != want || err != nil {
			t.Errorf("ParseClock(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"9": "needs minutes", "13pm": "1 to 12", "0am": "1 to 12", "9:60": "up to 59", "24:01": "later than", "9:5": "not a time",
	} {
		if _, err := ParseClock(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseClock(%q): %v; want %q", text, err, want)
		}
	}
}
