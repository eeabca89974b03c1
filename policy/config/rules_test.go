package config

import "testing"

func TestDescribe(t *testing.T) {
	for rule, want := range map[string]string{
		"max_time: 1h":                               "limits batch and grid jobs to 1h",
		"jobs: batch, deny: true":                    "keeps batch jobs out",
		"leave_gpus: 1":                              "leaves 1 GPU free of batch and grid jobs",
		"jobs: batch, yield_to: interactive":         "starts batch jobs only while no session waits",
		"jobs: grid, yield_to: [interactive, batch]": "starts grid jobs only while no batch job or session waits",
		"jobs: [grid, reservations], deny: true":     "keeps grid jobs out, even in reservations",
	} {
		if got := parse(t, "rules: {"+rule+"}").Rules[0].Describe(); got != want {
			t.Errorf("%s: got %q, want %q", rule, got, want)
		}
	}
}
