package admission

import (
	"slices"
	"strings"
	"testing"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

func TestStagingIsCheckedByKeyword(t *testing.T) {
	check := func(mode roostv1.StagingMode, s *roostv1.Staging) error {
		return Submission(&roostv1.SubmitRequest{Specs: []*roostv1.JobSpec{{
			Launch: &roostv1.Launch{Command: []string{"x"}, Dir: "/", StagingMode: mode, Staging: s},
		}}})
	}
	const always = roostv1.StagingMode_STAGING_MODE_ALWAYS
	for want, s := range map[string]*roostv1.Staging{
		"transfer_input_files: a name is empty":           {Inputs: []string{""}},
		"no NUL":                                          {Inputs: []string{"a\x00"}},
		`"osdf:///data" is a URL`:                         {Inputs: []string{"osdf:///data"}},
		`transfer_output_remaps: "s3://b/x" is a URL`:     {Remaps: map[string]string{"x": "s3://b/x"}},
		`transfer_output_files: "a/../../x" leaves`:       {Outputs: []string{"a/../../x"}},
		`"/x" is not in the scratch directory`:            {Checkpoints: []string{"/x"}},
		`".roost-job" is a name that`:                     {Inputs: []string{".roost-job/tmp"}, PreserveRelativePaths: true},
		"keeps for itself":                                {Inputs: []string{"a/.roost-job"}},
		"has 10001 names, and the limit is 10000":         {Inputs: slices.Repeat([]string{"a"}, 10_001)},
		"transfer_output_files has 1001 names":            {Outputs: slices.Repeat([]string{"a"}, 1001)},
		"files to transfer take more than the limit of 3": {Inputs: slices.Repeat([]string{strings.Repeat("a", 4000)}, 300)},
	} {
		if err := check(always, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := check(always, &roostv1.Staging{Inputs: []string{"../a", "/b/", "."}, Outputs: []string{"./", "/tmp/x"}, Remaps: map[string]string{"x": "../y"}}); err != nil {
		t.Error(err)
	}
	if check(roostv1.StagingMode_STAGING_MODE_UNSPECIFIED, &roostv1.Staging{}) == nil || check(9, nil) == nil {
		t.Error("staging without a mode passed")
	}
	for _, id := range []string{"", "short", "../../../../etc/cron.d"} {
		if Upload(&roostv1.Spool{Id: id}, nil) == nil {
			t.Errorf("the spool id %q passed", id)
		}
	}
}
