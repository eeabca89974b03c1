package negotiator

import (
	"maps"
	"slices"
	"sync"

	"google.golang.org/grpc/status"
)

// taskTakeOffice is the task that must succeed before a leader serves anyone.
const taskTakeOffice = "recording the pool's settings"

// faults holds what is wrong with the negotiator's background work, for `roost status`.
type faults struct {
	mu     sync.Mutex
	byTask map[string]error
}

// note records how a task's last try went, and logs a change.
func (n *Negotiator) note(task string, err error) {
	f := &n.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	switch old := f.byTask[task]; {
	case err == nil && old != nil:
		delete(f.byTask, task)
		n.Log.Info("working again", "task", task)
	case err != nil && (old == nil || old.Error() != err.Error()):
		if f.byTask == nil {
			f.byTask = map[string]error{}
		}
		f.byTask[task] = err
		n.Log.Error("failing", "task", task, "error", err)
	}
}

// of returns why a task's last try failed, or nil.
func (f *faults) of(task string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byTask[task]
}

func (f *faults) list() (warnings []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, task := range slices.Sorted(maps.Keys(f.byTask)) {
		warnings = append(warnings, task+" is failing: "+status.Convert(f.byTask[task]).Message())
	}
	return warnings
}
