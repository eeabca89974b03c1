package units

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/internal/limits"
)

func wantError(t *testing.T, input string, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), `"`+input+`"`) {
		t.Errorf("%q: got %v; want an error that quotes it and says %q", input, err, cause)
	}
}

func TestParseDuration(t *testing.T) {
	for want, forms := range map[time.Duration][]string{
		0:                      {"0", "0s", "00:00:00"},
		time.Nanosecond:        {"0.0000000001s"},
		500 * time.Millisecond: {"500ms", ".5s"},
		90 * time.Minute: {"5400s", "1h30m", "1h 30m", "1.5h", "1.5H", "0d1h30m", "01:30:00", " 90\u00a0min ",
			"1 hour, 30 minutes", "1 Hour and 30 mins", "0-1:30"},
		48 * time.Hour:  {"2d", "2-00:00:00", "48:00:00", "2 days"},
		7 * day:         {"1w"},
		limits.Duration: {"3650d"},
	} {
		for _, form := range forms {
			if got, err := ParseDuration(form); got != want || err != nil {
				t.Errorf("ParseDuration(%q) = %v, %v; want %v", form, got, err, want)
			}
		}
	}
	for input, cause := range map[string]string{
		"90": "90s, 90m or 90h", "1:30": "1h30m or 1m30s", "": "empty", "-1h": "negative", "1h30": "30 has no unit",
		"1,5h": "decimal point", "1 month": `unit "month"`, "1h1h": "twice", "00:60:00": "up to 59", "soon": "number",
		"3650d1ns": "too long", "99999999999999999999999w": "too long",
	} {
		_, err := ParseDuration(input)
		wantError(t, input, err, cause)
	}
}

func TestFormatDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0s", 90 * time.Minute: "1h30m", 2 * day: "2d", 40 * time.Second: "40s", 1500 * time.Millisecond: "1.5s",
		day + time.Second: "1d1s", time.Millisecond: "1ms", -time.Hour: "-1h", math.MinInt64: "-106751d23h47m16.854775808s",
	} {
		if got := FormatDuration(d); got != want {
			t.Errorf("FormatDuration(%v) = %q, want %q", d, got, want)
		}
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		d := time.Duration(rng.Int64N(int64(limits.Duration)) >> rng.IntN(58))
		if got, err := ParseDuration(FormatDuration(d)); got != d || err != nil {
			t.Fatalf("%v is written %q and read as %v, %v", d, FormatDuration(d), got, err)
		}
	}
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"1h 30m", "2-00:00:00", "1.5 days", "1:30"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		d, err := ParseDuration(s)
		if err != nil {
			return
		}
		if again, err := ParseDuration(FormatDuration(d)); d < 0 || again != d || err != nil {
			t.Errorf("%q is %v, which is read back as %v, %v", s, d, again, err)
		}
	})
}
