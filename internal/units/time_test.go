package units

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/roost-sched/roost/internal/limits"
)

func london(t testing.TB, rfc3339 string) time.Time {
	t.Helper()
	zone, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	at, err := time.Parse(time.RFC3339, rfc3339)
	if err != nil {
		t.Fatal(err)
	}
	return at.In(zone)
}

const wednesdayNoon = "2026-12-30T12:00:00Z"

func TestParseTime(t *testing.T) {
	now := london(t, wednesdayNoon)
	for want, forms := range map[string][]string{
		wednesdayNoon:          {"now", "noon", "12:00", "wed 12pm"},
		"2026-12-30T13:30:00Z": {"+90m", "in 1.5 hours", "1:30 pm", "Today 13:30"},
		"2026-12-30T14:00:30Z": {"14:00:30"},
		"2026-12-30T09:00:00Z": {"today 9am"},
		"2026-12-31T00:00:00Z": {"tomorrow", "midnight", "24:00", "thursday"},
		"2026-12-31T09:00:00Z": {"9am", "09:00", "tomorrow 9am", "09:00 tomorrow", "tomorrow at 9 AM"},
		"2027-01-04T00:00:00Z": {"2027-01-04", "2027/1/4"},
		"2027-01-04T09:00:00Z": {"mon 09:00", "Monday, 9am", "2027-01-04 09:00", "2027-01-04T09:00", "2027-01-04T09:00:00Z",
			"2027-01-04 10:00:00+01:00", "09:00 on Mon 4 Jan", "4 January 2027 9am", "Mon 2027-01-04 09:00 GMT"},
		"2027-01-06T09:00:00Z": {"wed 9am"},
		"2027-03-28T01:00:00Z": {"2027-03-28 01:30"}, // skipped
		"2027-10-31T00:30:00Z": {"2027-10-31 01:30"}, // repeated
	} {
		for _, form := range forms {
			if got, err := ParseTime(form, now); !got.Equal(london(t, want)) || got.Location() != now.Location() || err != nil {
				t.Errorf("ParseTime(%q) = %v, %v; want %s", form, got, err, want)
			}
		}
	}
	for input, cause := range map[string]string{
		"": "empty", "14": "ambiguous", "90m": "starts with +", "+90": "without a unit", "25:00": "later than 24:00",
		"tomorow 9am": "did you mean tomorrow", "04/01/2027": "year-month-day", "2027-02-30": "no day",
		"tue 2027-01-04": "is a Monday", "fri midnight": "00:00", "2027-01-04 09:00 EST": "read in GMT", "2099-01-01": "too far",
	} {
		_, err := ParseTime(input, now)
		wantError(t, input, err, cause)
	}
}

func TestARepeatedTimeHappensOnce(t *testing.T) {
	secondPass := london(t, "2027-10-31T01:10:00Z")
	if got, err := ParseTime("01:30", secondPass); !got.Equal(london(t, "2027-11-01T01:30:00Z")) || err != nil {
		t.Errorf("got %v, %v; want the next day", got, err)
	}
}

func TestFormatTime(t *testing.T) {
	now := london(t, wednesdayNoon)
	for at, want := range map[string]string{
		"2026-12-30T13:00:00Z": "13:00",
		"2026-12-30T12:30:05Z": "12:30:05",
		"2026-12-30T13:30:05Z": "13:30",
		"2026-12-31T09:00:00Z": "09:00 tomorrow",
		"2026-12-28T09:00:00Z": "09:00 on Mon 28 Dec",
		"2027-07-05T08:00:00Z": "09:00 on Mon 5 Jul 2027",
	} {
		if got := FormatTime(london(t, at).UTC(), now); got != want {
			t.Errorf("FormatTime(%s) = %q, want %q", at, got, want)
		}
	}
	for at, want := range map[string]string{
		"2027-01-04T09:00:00Z": "Mon 2027-01-04 09:00 GMT",
		"2027-07-05T08:00:05Z": "Mon 2027-07-05 09:00:05 BST",
	} {
		if got := FormatFullTime(london(t, at)); got != want {
			t.Errorf("FormatFullTime(%s) = %q, want %q", at, got, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"tomorrow 9am", "+90m", "09:00 on Mon 4 Jan", "Mon 2027-01-04 09:00 GMT", wednesdayNoon} {
		f.Add(seed)
	}
	now := london(f, wednesdayNoon)
	f.Fuzz(func(t *testing.T, s string) {
		if got, err := ParseTime(s, now); err == nil && (got.Sub(now) > limits.Duration || got.Location() != now.Location()) {
			t.Errorf("%q is %v", s, got)
		}
	})
}
