package trace

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

const csvSample = `user,submit_time,duration,gpus,cpus,memory,time_limit,class
bo,1h,01:30:00,2,8,1.5G,2h,Interactive
ada,30m,3h,,,,1h,batch
cy,2h,0s,1,1,1G,,batch
`

func TestCSVAsPeopleSaveIt(t *testing.T) {
	want := Trace{
		Jobs: []Job{
			{User: "ada", Run: time.Hour, Limit: time.Hour, CPUs: 1},
			{User: "bo", Submit: 30 * time.Minute, Run: 90 * time.Minute, Limit: 2 * time.Hour, CPUs: 8, GPUs: 2, MemoryMiB: 1536, Interactive: true},
		},
		Dropped: map[string]int{droppedNoRun: 1},
	}
	wide := []byte{0xff, 0xfe}
	for _, u := range utf16.Encode([]rune(csvSample)) {
		wide = append(wide, byte(u), byte(u>>8))
	}
	head, _, _ := strings.Cut(csvSample, "\n")
	for _, text := range []string{
		csvSample,
		string(wide),
		"\ufeff" + strings.ReplaceAll(csvSample, "\n", "\r\n"),
		"sep=;\n;;;\n" + strings.ReplaceAll(csvSample, ",", ";"),
		strings.ReplaceAll(csvSample, ",", "\t"),
		strings.ReplaceAll(csvSample, ",", " , "),
		"Jobs, by user\n\n" + csvSample + ",,,\n# joined, by cat\n" + head,
		"Class,Time Limit (h),Mem [GiB],NCPUS,num_gpu,RunTimeMin,ARRIVAL_S,\"Owner\"\n" +
			"interactive,2,\"1,5\",8,2,90,3 600,bo\ngrid,1,NA,1,0,180,1800,ada\n,UNLIMITED,,,,,0,cy",
	} {
		checkTrace(t, text, want)
	}
}

func TestUnitOfBareNumbers(t *testing.T) {
	for _, c := range []struct {
		header      string
		unit        time.Duration
		submit, run time.Duration
		notes       []string
	}{
		{"submit_time,duration", time.Second, 6 * time.Second, 1500 * time.Millisecond, nil},
		{"submit_time_min,duration_h", time.Second, 6 * time.Minute, 90 * time.Minute, nil},
		{"submit_time,duration", 0, 6 * time.Minute, 90 * time.Second,
			[]string{"the numbers in submit_time, duration have no unit, so minutes were assumed; --unit changes that"}},
		{"submit_time_s,duration", 0, 6 * time.Second, 90 * time.Second,
			[]string{"the numbers in duration have no unit, so minutes were assumed; --unit changes that"}},
	} {
		got := mustRead(t, "user,"+c.header+"\na,4,1\nb,10,1.5", Options{Unit: c.unit})
		if j := got.Jobs[1]; j.Submit != c.submit || j.Run != c.run || !slices.Equal(got.Notes, c.notes) || !got.Start.IsZero() {
			t.Errorf("%s in %v: got %+v", c.header, c.unit, got)
		}
	}
}

func TestDates(t *testing.T) {
	want := time.Date(2027, 1, 4, 13, 0, 0, 0, time.UTC)
	for _, date := range []string{
		"2027-01-04T13:00:00Z", "2027-01-04T08:00:00.000-05:00", "2027-01-04 13:00:00 UTC", "2027-01-04 15:00:00+02",
		"2027-01-04 14:00", "2027/1/4 14:00:00", "04.01.2027 14:00", "Jan 4, 2027 2:00 PM", "04-Jan-2027 14:00",
		"1799067600",
		"1/4/2027 14:00;1h\nb;1/13/2027 0:00",
		"4/1/2027 14:00;1h\nb;13/1/2027 0:00",
	} {
		got := mustRead(t, "user;submit_time;duration\na;"+date+";1h", Options{Zone: time.FixedZone("", 3600)})
		if !got.Start.Equal(want) || got.Notes != nil {
			t.Errorf("%q: got %v with the notes %q", date, got.Start, got.Notes)
		}
	}
}

func TestAssumptionsAreNoted(t *testing.T) {
	got := mustRead(t, "user,submit,duration,memory,class,gpuz\n,2027-01-04,1h,100,gold,4", Options{})
	notes := strings.Join(got.Notes, "\n")
	for _, want := range []string{`user "unknown"`, "as UTC", "MiB were assumed", "read as batch", `not used: "gpuz"`} {
		if !strings.Contains(notes, want) {
			t.Errorf("the notes lack %q:\n%s", want, notes)
		}
	}
}
