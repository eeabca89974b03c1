package condor

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/submitfile"
	"github.com/roost-sched/roost/internal/version"
)

// The release of HTCondor whose flags and formats these commands follow. Tools choose flags by it.
const (
	condorVersion = submitfile.CondorVersion
	condorDate    = "2024-08-08"
)

func printVersion(c *call, args []string) error {
	var parts []string
	operands, err := c.parse(args, syntax{
		flags: []flag{
			action("a|rch", "print only the architecture", func() { parts = append(parts, arch()) }),
			action("o|psys", "print only the operating system", func() { parts = append(parts, opSys()) }),
		},
		lacking: map[string]string{"syscall": "Roost has no standard universe"},
	})
	switch {
	case err != nil:
		return err
	case len(operands) > 0:
		return fmt.Errorf("unexpected argument %q", operands[0])
	case len(parts) == 0:
		c.sayVersion()
	}
	for _, part := range parts {
		c.sayf("%s", part)
	}
	return nil
}

func (c *call) sayVersion() {
	c.sayf("$CondorVersion: %s %s BuildID: Roost-%s $", condorVersion, condorDate, version.String())
	c.sayf("$CondorPlatform: %s-%s $", arch(), opSys())
}

func arch() string { return ads.Arch(runtime.GOARCH) }

func opSys() string {
	return cmp.Or(map[string]string{"darwin": "macOS"}[runtime.GOOS], strings.ToUpper(runtime.GOOS))
}
