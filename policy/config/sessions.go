package config

import "github.com/roost-sched/roost/internal/units"

func (r *reader) interactive(f field, s *Interactive) {
	fields, _ := r.mapping(f, interactiveKeys)
	r.duration(fields["default_time"], positive, &s.DefaultTime)
	r.duration(fields["preempt_after"], anyOrNever, &s.PreemptAfter)
	r.duration(fields["give_up_after"], positiveOrNever, &s.GiveUpAfter)
	if s.PreemptAfter != Never && s.GiveUpAfter <= s.PreemptAfter {
		r.fail(fields["give_up_after"].line,
			"give_up_after (%s) removes a session before preempt_after (%s) can make room for it; make it the longer of the two",
			units.FormatDuration(s.GiveUpAfter), units.FormatDuration(s.PreemptAfter))
	}
	r.duration(fields["max_unattached"], positiveOrNone, &s.MaxUnattached)
	if r.duration(fields["max_time"], positiveOrNone, &s.MaxTime) && s.MaxTime > 0 && s.DefaultTime > s.MaxTime {
		if fields["default_time"].present() {
			r.fail(fields["default_time"].line, "default_time (%s) is longer than max_time (%s); shorten it",
				units.FormatDuration(s.DefaultTime), units.FormatDuration(s.MaxTime))
		}
		s.DefaultTime = s.MaxTime
	}
	if text, ok := r.text(fields["max_per_user"]); ok {
		n, ok := positiveNumber(text)
		if s.MaxPerUser = int(n); !ok || float64(s.MaxPerUser) != n {
			r.fail(fields["max_per_user"].line, "max_per_user cannot be %.60q; use a whole number above 0, or remove it for no limit", text)
		}
	}
}

func (r *reader) idleTimeout(f field, t *IdleTimeout) {
	fields, clean := r.mapping(f, idleKeys)
	before := len(r.errs)
	r.duration(fields["max"], positiveOrNone, &t.Max)
	r.duration(fields["fallback"], positiveOrNone, &t.Fallback)
	if t.Force = r.yes(fields["force"]); t.Force && t.Fallback == 0 {
		t.Fallback = t.Max
	}
	switch {
	case !clean || len(r.errs) > before:
	case t.Max > 0 && t.Fallback > t.Max:
		r.fail(fields["fallback"].line, "fallback (%s) is longer than max (%s); shorten it",
			units.FormatDuration(t.Fallback), units.FormatDuration(t.Max))
	case t.Force && t.Fallback == 0:
		r.fail(fields["force"].line, "force has no timeout to enforce; add a fallback or a max")
	}
}
