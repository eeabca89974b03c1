package ical

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func TestWrite(t *testing.T) {
	start := time.Date(2027, 1, 4, 9, 0, 0, 0, time.FixedZone("", 3600))
	long := strings.Repeat("日本", 40)
	var out strings.Builder
	err := Write(&out, []Event{{UID: "r7@roost", Start: start, End: start.Add(time.Hour), Summary: "a,b;c\\\r\nEND:VEVENT", Description: long}}, start)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(out.String(), "\r\n") {
		if len(line) > 75 || !utf8.ValidString(line) || strings.ContainsAny(line, "\r\n") {
			t.Errorf("bad line %q", line)
		}
	}
	unfolded := strings.ReplaceAll(out.String(), "\r\n ", "")
	for _, want := range []string{
		"UID:r7@roost", "DTSTART:20270104T080000Z", "DTEND:20270104T090000Z", `SUMMARY:a\,b\;c\\\\r\\nEND:VEVENT`,
		"DESCRIPTION:" + long, "END:VEVENT\r\nEND:VCALENDAR",
	} {
		if !strings.Contains(unfolded, "\r\n"+want+"\r\n") {
			t.Errorf("no %q in\n%s", want, unfolded)
		}
	}
}

func TestAnEmptyCalendarHasAComponent(t *testing.T) {
	var out strings.Builder
	if err := Write(&out, nil, time.Now()); err != nil || !strings.Contains(out.String(), "BEGIN:VTIMEZONE") {
		t.Errorf("got %q, %v", &out, err)
	}
}
