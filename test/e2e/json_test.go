package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/test/internal/pool"
)

type object = map[string]any

// hasFields checks that an object has each field, with a value of this form: a literal, or string,
// number, time, array or object.
func hasFields(t *testing.T, what string, got any, fields string) {
	t.Helper()
	values, _ := got.(object)
	for field := range strings.FieldsSeq(fields) {
		name, want, _ := strings.Cut(field, "=")
		value, present := values[name]
		literal, _ := json.Marshal(value) // it was decoded from JSON
		if !present || string(literal) != want && formOf(value) != want {
			t.Errorf("%s: want %s in %v", what, field, got)
		}
	}
}

func formOf(value any) string {
	switch v := value.(type) {
	case string:
		if _, err := time.Parse(time.RFC3339, v); err == nil {
			return "time"
		}
		return "string"
	case float64:
		return "number"
	case []any:
		return "array"
	case object:
		return "object"
	}
	return ""
}

func TestTheJSONThatScriptsDependOn(t *testing.T) {
	t.Parallel()
	p := pool.Start(t, pool.Options{GPUs: 2})
	one := func(args ...string) (o object) { p.JSON(&o, args...); return o }
	first := func(args ...string) object {
		var list []object
		if p.JSON(&list, args...); len(list) == 0 {
			t.Fatalf("%v lists nothing", args)
		}
		return list[0]
	}
	for _, args := range [][]string{{"q"}, {"history"}, {"reservation", "list"}} {
		equal(t, "an empty listing", p.Run(append(args, "--json")...).Stdout, "[]\n")
	}
	job := []string{"--count", "2", "--gpus", "1", "--memory", "1G", "--time", "90s", "--hold", "--", "true"}
	const asked = `id="1.0" owner=string class="batch" command=["true"] dir=string cpus=1 memory_mib=1024 gpus=1 nodes=1 time_limit_s=90 `
	const details = " env=object stdin=string stdout=null stderr=null log=null disk_kib=null attributes=object"
	hasFields(t, "dry run", first(append([]string{"submit", "--dry-run"}, job...)...), asked+details)
	hasFields(t, "submit", one(append([]string{"submit"}, job...)...), "cluster=1 count=2")
	hasFields(t, "q", first("q"), asked+`state="held" reason=string attempts=0 placements=[] exit_code=null submitted_at=time started_at=null ended_at=null`)
	hasFields(t, "why", one("why", "1.0"), `id="1.0" reason=string expected_start=null guaranteed=false`)
	hasFields(t, "edit", one("edit", "1", "--priority", "5"), "count=2")
	hasFields(t, "release", one("release", "1"), "count=2 stopping=0")
	const ended = asked + `state="completed" attempts=1 exit_code=0 submitted_at=time started_at=time ended_at=time`
	hasFields(t, "wait", first("wait", "1"), ended)
	hasFields(t, "history", first("history", "1.0"), ended)
	shown := first("show", "1.0")
	hasFields(t, "show", shown, ended+details)
	hasFields(t, "a placement", shown["placements"].([]any)[0], "node=string gpu_uuids=array simulated=true")
	hasFields(t, "logs", one("logs", "1.0"), `id="1.0" stdout="" stderr=""`)

	const reservation = `id="r1" owner=string gpus=2 placements=array start=time end=time state="upcoming"`
	hasFields(t, "reserve", one("reserve", "--gpus", "2", "--at", "+1h", "--for", "1h"), reservation)
	hasFields(t, "reservation list", first("reservation", "list"), reservation)

	status := one("status")
	hasFields(t, "status", status, "leader=string nodes=array")
	node := status["nodes"].([]any)[0].(object)
	hasFields(t, "a node", node, `name=string state="ready" labels=object`)
	hasFields(t, "a GPU", node["gpus"].([]any)[0], "uuid=string model=string memory_mib=number simulated=true healthy=true")
	equal(t, "stdout of a refusal", p.Try("show", "9", "--json").Exits(1).Stdout, "")
}
