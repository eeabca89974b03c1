package condor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/classad"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
)

// statusQuery is condor_status's flags.
type statusQuery struct {
	*output
	constraints
	order                         []classad.Expr
	compact, gpus, avail, claimed bool
	totalOnly, schedd, submitters bool
}

// entry is a line of condor_status. Only a node's has a Node.
type entry struct {
	*roostv1.Node
	ad ads.Listed
	view
}

func (s *statusQuery) syntax() syntax {
	return syntax{
		operands: "[MACHINE]...",
		flags: slices.Concat([]flag{
			toggle("com|pact", "what each machine has, and has free", &s.compact),
			s.constraintFlag(),
			toggle("gpu|s", "machines with GPUs, and their GPUs", &s.gpus),
			toggle("av|ail", "machines that take jobs and have a CPU free", &s.avail),
			toggle("cl|aimed", "machines that run jobs", &s.claimed),
			toggle("t|otals", "only the totals", &s.totalOnly),
			valued("so|rt", "EXPR", "order by this, and not by name; may be repeated", appendExpr(&s.order)),
			toggle("sc|hedd", "the queue's totals", &s.schedd),
			toggle("subm|itters", "each user's totals", &s.submitters),
			action("start|d slot", "machines (the default)", func() {}),
		}, s.outputFlags(), s.poolFlags()),
		lacking: map[string]string{
			"master collector negotiator any generic subsystem grid defrag storage license ckptsrvr": "Roost has no such ads; see `roost status`",
			"absent offline":                   "a node that is lost is listed, in the state Owner",
			"run":                              "use -claimed, or condor_q -run",
			"state server java vm cod data":    "Roost has no such view; choose attributes with -af",
			"print-format":                     "use -af or -format",
			"direct ads target merge":          "only the pool's own ads can be listed",
			"debug diagnose statistics expert": "there is nothing more to show",
		},
	}
}

func poolStatus(c *call, args []string) error {
	s := &statusQuery{output: newOutput(c)}
	names, err := c.parse(args, s.syntax())
	if err != nil {
		return err
	}
	if err := s.check(); err != nil {
		return err
	}
	queues := s.schedd || s.submitters
	if s.schedd && s.submitters || queues && (s.compact || s.gpus || s.avail || s.claimed) {
		return errors.New("-schedd and -submitters go neither together nor with the flags for machines")
	}
	if err := c.connect(); err != nil {
		return err
	}
	list := s.nodes
	if queues {
		list = s.queues
	}
	entries, err := list()
	if err != nil {
		return err
	}
	if entries, err = s.choose(entries, names); err != nil {
		return err
	}
	switch {
	case s.custom():
		for _, e := range entries {
			s.print("", e.ad)
		}
		s.finish()
	case len(entries) == 0:
	case queues:
		s.printQueues(entries)
	default:
		s.printNodes(entries)
	}
	return nil
}

func (s *statusQuery) nodes() (entries []entry, err error) {
	status, err := s.pool.GetStatus(s.ctx, &roostv1.GetStatusRequest{})
	for _, node := range status.GetNodes() {
		ad := ads.Node(node)
		entries = append(entries, entry{node, ad, view{s.scope(ad)}})
	}
	return entries, err
}

// queues returns an ad for the queue, or one for each owner.
func (s *statusQuery) queues() (entries []entry, err error) {
	kind, prefix, counts := "Submitter", "", map[string]totals{}
	if s.schedd {
		kind, prefix, counts[hostname()] = "Scheduler", "Total", totals{}
	}
	for j, err := range s.jobs(&selection{}, &roostv1.ListJobsRequest{Scope: roostv1.JobScope_JOB_SCOPE_QUEUE, Fold: true}) {
		if err != nil {
			return nil, err
		}
		name := hostname()
		if s.submitters {
			name = j.Owner + "@" + name
		}
		if counts[name] == nil {
			counts[name] = totals{}
		}
		counts[name].add(j)
	}
	for name, t := range counts {
		ad := &classad.Record{}
		for attribute, value := range map[string]classad.Value{
			"MyType": classad.String(kind), "Name": classad.String(name), "Machine": classad.String(hostname()),
			prefix + "RunningJobs": classad.Int(int64(t[ads.StatusRunning])),
			prefix + "IdleJobs":    classad.Int(int64(t[ads.StatusIdle])),
			prefix + "HeldJobs":    classad.Int(int64(t[ads.StatusHeld])),
		} {
			ad.Set(attribute, classad.Literal(value))
		}
		entries = append(entries, entry{nil, ad, view{s.scope(ad)}})
	}
	return entries, nil
}

func (s *statusQuery) choose(entries []entry, names []string) ([]entry, error) {
	is := func(e entry, name string) bool {
		return name == e.text("Name") || !s.submitters && sameHost(name, e.text("Machine"))
	}
	for _, name := range names {
		if !slices.ContainsFunc(entries, func(e entry) bool { return is(e, name) }) {
			return nil, fmt.Errorf("unknown host %s", name)
		}
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return is(e, name) }) ||
			s.gpus && e.number("TotalGPUs") == 0 ||
			s.avail && (e.State != roostv1.NodeState_NODE_STATE_READY || e.number("Cpus") == 0) ||
			s.claimed && e.CpusUsed == 0 ||
			!s.hold(e.Env)
	})
	slices.SortFunc(entries, func(a, b entry) int {
		for _, e := range s.order {
			x, y := a.Eval(e), b.Eval(e)
			xNumber, _ := x.AsReal()
			yNumber, _ := y.AsReal()
			if order := cmp.Or(cmp.Compare(xNumber, yNumber), cmp.Compare(plain(x), plain(y))); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.text("Name"), b.text("Name"))
	})
	if s.limit >= 0 {
		entries = entries[:min(len(entries), s.limit)]
	}
	return entries, nil
}

// column is one of a view of condor_status.
type column struct {
	title string
	right bool
	cell  func(entry) string
}

// unknown fills a cell, so that every line has as many words.
const unknown = "[???]"

func word(title, attribute string) column {
	return column{title, false, func(e entry) string { return cmp.Or(e.text(attribute), unknown) }}
}

func figure(title, attribute string) column {
	c := word(title, attribute)
	c.right = true
	return c
}

func gibibytes(title, attribute string) column {
	return column{title, true, func(e entry) string { return fmt.Sprintf("%.2f", float64(e.number(attribute))/1024) }}
}

func (e entry) platform() string {
	return strings.Replace(e.text("Arch"), "X86_64", "x64", 1) + "/" + e.text("OpSysAndVer")
}

func (e entry) stateCode() string {
	return fmt.Sprintf("%.1s%.1s", e.text("State"), strings.ToLower(e.text("Activity")))
}

func distinct(items []string, none string) string {
	return cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), ","), none)
}

// ofGPUs is a column of the values that a node's GPUs have for a property.
func ofGPUs(title, property string) column {
	return column{title, false, func(e entry) string {
		var values []string
		for _, gpu := range e.Machine.Gpus {
			if value := (view{classad.Env{My: ads.GPU(e.Machine, gpu)}}).text(property); value != "" && gpu.Healthy {
				values = append(values, value)
			}
		}
		return distinct(values, unknown)
	}}
}

func (s *statusQuery) nodeColumns() []column {
	platform, state := column{"Platform", false, entry.platform}, column{"ST", false, entry.stateCode}
	switch {
	case s.gpus && s.compact:
		return []column{word("Machine", "Machine"), platform, figure("FreGPU", "GPUs"), figure("TotGPUs", "TotalGPUs"),
			ofGPUs("Capability", "Capability"), ofGPUs("GPUsMemory", "GlobalMemoryMb"), ofGPUs("DeviceNames", "DeviceName")}
	case s.gpus:
		users := column{"User", false, func(e entry) string {
			var owners []string
			for _, use := range e.GpuUses {
				owners = append(owners, use.Owner)
			}
			return distinct(owners, "_")
		}}
		return []column{word("Name", "Name"), state, users, figure("GPUs", "TotalGPUs"), ofGPUs("GPU-Memory", "GlobalMemoryMb"), ofGPUs("GPU-Name", "DeviceName")}
	case s.compact:
		return []column{word("Machine", "Machine"), platform, figure("Cpus", "TotalCpus"), figure("Gpus", "TotalGPUs"), gibibytes("TotalGb", "TotalMemory"),
			figure("FreCpu", "Cpus"), gibibytes("FreeGb", "Memory"), state}
	}
	// Roost measures neither the load nor the time in an activity. Their columns keep Mem in its place.
	return []column{word("Name", "Name"), word("OpSys", "OpSys"), word("Arch", "Arch"), word("State", "State"), word("Activity", "Activity"),
		figure("LoadAv", "LoadAvg"), figure("Mem", "Memory"), {"ActvtyTime", true, func(entry) string { return unknown }}}
}

func (s *statusQuery) printTable(columns []column, entries []entry) {
	rows, right := make([][]string, 1+len(entries)), []int{}
	for i, c := range columns {
		if rows[0] = append(rows[0], c.title); c.right {
			right = append(right, i)
		}
		for n, e := range entries {
			rows[n+1] = append(rows[n+1], text.Line(c.cell(e)))
		}
	}
	align(rows, right...)
	say := s.fitter()
	for i, row := range rows {
		if say("%s", strings.TrimRight(strings.Join(row, " "), " ")); i == 0 {
			say("")
		}
	}
}

func (s *statusQuery) printNodes(entries []entry) {
	if !s.totalOnly {
		s.printTable(s.nodeColumns(), entries)
	}
	counts, all := map[string]map[string]int{}, map[string]int{}
	for _, e := range entries {
		platform := e.text("Arch") + "/" + e.text("OpSys")
		if s.compact {
			platform = e.platform()
		}
		if counts[platform] == nil {
			counts[platform] = map[string]int{}
		}
		for _, state := range []string{"Total", strings.Replace(e.text("State"), "Drained", "Drain", 1)} {
			counts[platform][state]++
			all[state]++
		}
	}
	states := []string{"Total", "Owner", "Claimed", "Unclaimed", "Matched", "Preempting", " Drain", "Backfill", "BkIdle"}
	line := func(label string, count map[string]int) {
		for _, state := range states {
			label += fmt.Sprintf(" %*d", len(state), count[strings.TrimSpace(state)])
		}
		s.sayf("%s", label)
	}
	width := 2 + len(slices.MaxFunc(slices.Collect(maps.Keys(counts)), func(a, b string) int { return len(a) - len(b) }))
	s.sayf("")
	s.sayf("%*s %s", width, "", strings.Join(states, " "))
	s.sayf("")
	for _, platform := range slices.Sorted(maps.Keys(counts)) {
		line(fmt.Sprintf("%*s", width, platform), counts[platform])
	}
	s.sayf("")
	line(fmt.Sprintf("%*s", width, "Total"), all)
}

func (s *statusQuery) printQueues(entries []entry) {
	columns, sums := []column{word("Name", "Name"), word("Machine", "Machine")}, [][]string{{""}, {"Total"}}
	for _, title := range []string{"RunningJobs", "IdleJobs", "HeldJobs"} {
		attribute, sum := title, int64(0)
		if s.schedd {
			attribute = "Total" + title
		}
		for _, e := range entries {
			sum += e.number(attribute)
		}
		columns = append(columns, figure(title, attribute))
		sums[0], sums[1] = append(sums[0], attribute), append(sums[1], strconv.FormatInt(sum, 10))
	}
	if !s.totalOnly {
		s.printTable(columns, entries)
	}
	align(sums, 0, 1, 2, 3)
	for _, row := range sums {
		s.sayf("")
		s.sayf("%s", strings.Join(row, " "))
	}
}
