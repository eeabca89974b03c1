// Package ical writes events as iCalendar (RFC 5545).
package ical

import (
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
)

// Event is one entry of a calendar. Its texts may hold anything.
type Event struct {
	// UID lets a calendar program update the event when the file is imported again.
	UID                            string
	Start, End                     time.Time
	Summary, Description, Location string
	Tentative                      bool
}

// Write writes a whole calendar, made at now.
func Write(w io.Writer, events []Event, now time.Time) error {
	var b strings.Builder
	property := func(name, value string) {
		if value != "" {
			fold(&b, name+":"+value)
		}
	}
	property("BEGIN", "VCALENDAR")
	property("VERSION", "2.0")
	property("PRODID", "-//Roost//Reservations//EN")
	property("X-WR-CALNAME", "GPU reservations")
	// A calendar must hold a component, and a pool may have no reservations.
	if len(events) == 0 {
		b.WriteString("BEGIN:VTIMEZONE\r\nTZID:UTC\r\nBEGIN:STANDARD\r\nDTSTART:19700101T000000\r\n" +
			"TZOFFSETFROM:+0000\r\nTZOFFSETTO:+0000\r\nEND:STANDARD\r\nEND:VTIMEZONE\r\n")
	}
	for _, e := range events {
		status := "CONFIRMED"
		if e.Tentative {
			status = "TENTATIVE"
		}
		property("BEGIN", "VEVENT")
		property("UID", escape(e.UID))
		property("DTSTAMP", utc(now))
		property("DTSTART", utc(e.Start))
		property("DTEND", utc(e.End))
		property("SUMMARY", escape(e.Summary))
		property("DESCRIPTION", escape(e.Description))
		property("LOCATION", escape(e.Location))
		property("STATUS", status)
		property("END", "VEVENT")
	}
	property("END", "VCALENDAR")
	_, err := io.WriteString(w, b.String())
	return err
}

func utc(t time.Time) string { return t.UTC().Format("20060102T150405Z") }

var escaper = strings.NewReplacer(`\`, `\\`, ";", `\;`, ",", `\,`)

func escape(s string) string { return escaper.Replace(text.Line(s)) }

// fold writes a line in pieces of at most 75 bytes, breaking only between characters.
func fold(b *strings.Builder, line string) {
	for room := 75; len(line) > room; room = 74 { // the space that marks a continuation counts
		cut := room
		for !utf8.RuneStart(line[cut]) {
			cut--
		}
		b.WriteString(line[:cut] + "\r\n ")
		line = line[cut:]
	}
	b.WriteString(line + "\r\n")
}
