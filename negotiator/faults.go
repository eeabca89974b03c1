package negotiator

import (
	"maps"
	"slices"
	"sync"
)

// faults holds what is wrong with the negotiator's background work, for `roost status`.
type faults struct {
	mu     sync.Mutex
	byTask map[string]string
}

// note records how a task's last try went, and logs a change.
func (n *Negotiator) note(task string, err error) {
	f := &n.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	switch old, failing := f.byTask[task]; {
	case err == nil && failing:
		delete(f.byTask, task)
		n.Log.Info("working again", "task", task)
	case err != nil && old != err.Error():
		if f.byTask == nil {
			f.byTask = map[string]string{}
		}
		f.byTask[task] = err.Error()
		n.Log.Error("failing", "task", task, "error", err)
	}
}

func (f *faults) list() (warnings []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, task := range slices.Sorted(maps.Keys(f.byTask)) {
		warnings = append(warnings, task+" is failing: "+f.byTask[task])
	}
	return warnings
}
