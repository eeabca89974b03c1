package condor

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/limits"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// settings are those of HTCondor's that tools ask for and that mean something in Roost, which has no
// such configuration. Each returns "" if it has no value here.
var settings = map[string]func(*call) (string, error){
	"HISTORY":                 fixed(func() string { return historyName }),
	"CONDOR_VERSION":          fixed(func() string { return condorVersion }),
	"ARCH":                    fixed(arch),
	"OPSYS":                   fixed(opSys),
	"FULL_HOSTNAME":           fixed(hostname),
	"SCHEDD_NAME":             fixed(hostname),
	"HOSTNAME":                fixed(func() string { short, _, _ := strings.Cut(hostname(), "."); return short }),
	"MAX_JOBS_PER_SUBMISSION": fixed(func() string { return strconv.Itoa(limits.JobsPerSubmission) }),
	"BIN":                     fixed(linksDir),
	"CONDOR_HOST":             leader,
	"COLLECTOR_HOST":          leader,
}

func fixed(value func() string) func(*call) (string, error) {
	return func(*call) (string, error) { return value(), nil }
}

func leader(c *call) (string, error) {
	if c.pool == nil {
		if err := c.connect(); err != nil {
			return "", err
		}
	}
	status, err := c.pool.GetStatus(c.ctx, &roostv1.GetStatusRequest{})
	return status.GetLeader(), err
}

// linksDir returns the directory of the link by which this program was run.
func linksDir() string {
	path, err := exec.LookPath(os.Args[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(path)
}

func configVal(c *call, args []string) error {
	var verbose, dump bool
	names, err := c.parse(args, syntax{
		operands: "NAME...",
		flags: append([]flag{
			toggle("v|erbose", "print NAME = VALUE", &verbose),
			toggle("du|mp", "print all the settings, or those whose names hold a NAME", &dump),
			action("sc|hedd m|aster st|artd col|lector neg|otiator", "ask that daemon; all have the same answers", func() {}),
		}, c.poolFlags()...),
		lacking: map[string]string{
			"set unset rset runset config writeconfig summary": "Roost is configured by its policy file; see `roost policy`",
			"raw expand evaluate default unused":               "Roost's values have no macros or defaults",
		},
	})
	switch {
	case err != nil:
		return err
	case dump:
		names = settingsMatching(names)
	case len(names) == 0:
		return errors.New("name a setting; -dump lists them")
	}
	if len(c.machines) > 0 || c.addr != "" {
		if err := c.connect(); err != nil {
			return err
		}
	}
	var missing error
	for _, name := range names {
		var value string
		if name = strings.ToUpper(name); settings[name] != nil {
			if value, err = settings[name](c); err != nil {
				return err
			}
		}
		switch {
		case value == "":
			c.complainf("Not defined: %s", name)
			missing = errSaid
		case verbose || dump:
			c.sayf("%s = %s", name, value)
		default:
			c.sayf("%s", value)
		}
	}
	return missing
}

func settingsMatching(parts []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(settings)), func(name string) bool {
		return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, strings.ToUpper(part)) })
	})
}
