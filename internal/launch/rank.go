package launch

import (
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

const rankField = "{rank}"

// Rank is one node's part in a job on several.
type Rank struct {
	Number, Nodes int
	GPUs          uint32
	MasterAddr    string
	MasterPort    uint32
}

// ForRank returns a stored description with a rank's own variables and output files, to be resolved.
func ForRank(l *roostv1.Launch, r Rank) *roostv1.Launch {
	out := proto.CloneOf(l)
	set := func(value any, names ...string) {
		for _, name := range names {
			out.Env = append(out.Env, fmt.Sprint(name, "=", value))
		}
	}
	// RANK, LOCAL_RANK and WORLD_SIZE are for one process on each node. torchrun takes its options
	// from PET_*, and sets those three afresh for its workers.
	set(r.Number, "ROOST_NODE_RANK", "NODE_RANK", "GROUP_RANK", "RANK", "PET_NODE_RANK")
	set(r.Nodes, "ROOST_NODES", "NNODES", "WORLD_SIZE", "PET_NNODES")
	set(0, "LOCAL_RANK")
	set(r.MasterAddr, "MASTER_ADDR", "PET_MASTER_ADDR")
	set(r.MasterPort, "MASTER_PORT", "PET_MASTER_PORT")
	set(max(r.GPUs, 1), "PET_NPROC_PER_NODE")
	out.Stdout, out.Stderr = r.path(l.Stdout, l.ExpandPaths), r.path(l.Stderr, l.ExpandPaths)
	return out
}

// path keeps ranks that share a file system out of one another's files.
func (r Rank) path(path string, expand bool) string {
	number := strconv.Itoa(r.Number)
	device := strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
	switch {
	case expand && strings.Contains(path, rankField):
		return strings.ReplaceAll(path, rankField, number)
	case r.Number == 0 || path == "" || device:
		return path
	default:
		return path + "." + number
	}
}
