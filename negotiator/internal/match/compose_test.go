package match

import (
	"testing"

	"github.com/roost-sched/roost/internal/classad"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestALargeArraysDemandsAreFolded(t *testing.T) {
	const placeholder = "123456789012345"
	for requirement, want := range map[string]string{
		`Machine == strcat("n", ProcId % 4)`:    `[Requirements = Machine == "n3"]`,
		`Machine == Want && TARGET.Cpus > 1`:    `[Requirements = Machine == "n7" && TARGET.Cpus > 1]`,
		`Cpus - (1 - ProcId) > -ProcId`:         `[Requirements = Cpus - -6 > -7]`,
		`ProcId > 3 ? HasA : HasB`:              `[Requirements = true ? HasA : HasB]`,
		`time() > ProcId + 1`:                   `[Requirements = time() > 8]`,
		`random(ProcId) == 0`:                   `[Requirements = random(ProcId) == 0; ProcId = 7]`,
		`Dice == 0`:                             `[Requirements = Dice == 0; Dice = random(6)]`,
		`ClusterId % 2 == 0`:                    `[Requirements = ClusterId % 2 == 0; ClusterId = 12]`,
		`size(GlobalJobId) > 0`:                 `[Requirements = size(GlobalJobId) > 0; GlobalJobId = "roost#12.7#0"]`,
		placeholder + ` % 2 == 0`:               `[Requirements = ` + placeholder + ` % 2 == 0]`,
		`countMatches(Want, AvailableGPUs) > 0`: `[Requirements = countMatches(Want, AvailableGPUs) > 0; Want = strcat("n", ProcId); ProcId = 7]`,
	} {
		c := Composer{Placeholder: placeholder}
		got, _ := c.Compose(&roostv1.Job{
			Cluster: Unnumbered, Proc: 7, SubmissionSize: foldFrom, Terms: &roostv1.Terms{Requirements: requirement},
			Launch: &roostv1.Launch{Attributes: map[string]string{"Want": `strcat("n", ProcId)`, "Dice": "random(6)"}},
		})
		ad, err := classad.ParseRecord(want)
		if got = Number(got, 12); err != nil || got != ad.String() {
			t.Errorf("%s becomes %s, want %s (%v)", requirement, got, want, err)
		}
	}
}
