package calendar

import (
	"strings"
	"testing"
	"time"
)

func TestCronAfter(t *testing.T) {
	const friday = "2027-01-01 00:00"
	for _, c := range []struct{ spec, after, want string }{
		{"@daily", friday, "2027-01-02 00:00"},
		{"@Weekly", friday, "2027-01-03 00:00"},
		{"0 9 * * 7", friday, "2027-01-03 09:00"},
		{"0 9 * * 6-7", "2027-01-02 09:00", "2027-01-03 09:00"},
		{"0 9 * * sat-mon", "2027-01-03 09:00", "2027-01-04 09:00"},
		{"0 9 * March Tuesday", friday, "2027-03-02 09:00"},
		{"5/20 * * * ?", "2027-01-01 00:05", "2027-01-01 00:25"},
		{"0 0 13 * mon", friday, "2027-01-04 00:00"},
		{"0 0 29 2 *", "2096-03-01 00:00", "2104-02-29 00:00"},
	} {
		schedule, err := ParseCron(c.spec, time.UTC)
		if err != nil {
			t.Fatal(err)
		}
		if got, ok := schedule.After(utc(t, c.after)); !ok || !got.Equal(utc(t, c.want)) {
			t.Errorf("%q after %s: got %v, want %s", c.spec, c.after, got, c.want)
		}
	}
}

func TestCronRefused(t *testing.T) {
	for spec, cause := range map[string]string{
		"": "empty", "TZ=": "time zone", "TZ=UTC": "time zone", "CRON_TZ=UTC 0 6 * * *": "time zone",
		"@every 0s": "@every has no", "@dayly": "did you mean @daily?", "@reboot": "only names",
		"0 0 30 2 *": "never fires", "0 0 6 * * *": "has 6", "60 * * * *": `minute "60"`, "0 0 L * *": `day "l"`,
		"0 0 * * 8": `weekday "8"`, ", * * * *": "minute", "*/0 * * * *": "step", "*/90 * * * *": "step",
		"0 22-6 * * *": "backwards", strings.Repeat("1,", 600) + "1 * * * *": "longer than",
	} {
		if _, err := ParseCron(spec, time.UTC); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", spec, err, cause)
		}
	}
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{"*/5 1-3 * * 5-7", "@monthly", "0 0 29 feb *", "TZ=UTC"} {
		f.Add(seed, uint32(7200))
	}
	zone := zoneNamed(f, "Europe/London")
	f.Fuzz(func(t *testing.T, spec string, seconds uint32) {
		c, err := ParseCron(spec, zone)
		if err != nil {
			return
		}
		w := c.Window(time.Duration(1+seconds%1e8)*time.Second, nil)
		checkPeriods(t, w)
		at := utc(t, "2027-03-28 00:59")
		firing, ok := c.After(at)
		if p, _ := w.Next(firing); !ok || !firing.After(at) || !p.Contains(firing) {
			t.Errorf("it fires at %v, %v, and the period then is %v", firing, ok, p)
		}
	})
}
