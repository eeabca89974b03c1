package state

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	joblogv1 "github.com/roost-sched/roost/proto/roost/joblog/v1"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
)

// jobLog holds the events that have yet to reach their files. Each owner on each member has a lane,
// so that one user's hung mount delays nobody else's log.
type jobLog struct {
	last  uint64
	lanes map[string]map[string][]*joblogv1.Event // by origin, then owner
}

// Unwritten returns the events that wait for a member, by owner. Callers must not change it.
func (s *State) Unwritten(origin string) map[string][]*joblogv1.Event { return s.jobLog.lanes[origin] }

func (s *State) applyJobLog(e *logv1.Entry, fx *Effects) {
	for _, event := range e.JobLog {
		if event.Cluster == 0 {
			event.Cluster = s.lastCluster
			if from := e.Submit.GetClusterPlaceholder(); from != "" {
				event.Path = strings.ReplaceAll(event.Path, from, strconv.FormatUint(event.Cluster, 10))
			}
		}
		s.jobLog.last++
		event.Seq, fx.Logged = s.jobLog.last, event
		s.jobLog.put(event)
	}
	if w := e.JobLogWritten; w != nil {
		s.jobLog.drop(w.Origin, w.Owner, func(event *joblogv1.Event) bool { return event.Seq > w.Through })
	}
}

func (l *jobLog) put(e *joblogv1.Event) {
	if l.lanes[e.Origin] == nil {
		l.lanes[e.Origin] = map[string][]*joblogv1.Event{}
	}
	l.lanes[e.Origin][e.Owner] = append(l.lanes[e.Origin][e.Owner], e)
}

// drop forgets a lane's events up to the first that stays.
func (l *jobLog) drop(origin, owner string, stays func(*joblogv1.Event) bool) {
	lane := l.lanes[origin][owner]
	if lane = lane[sort.Search(len(lane), func(i int) bool { return stays(lane[i]) }):]; len(lane) > 0 {
		l.lanes[origin][owner] = lane
	} else if delete(l.lanes[origin], owner); len(l.lanes[origin]) == 0 {
		delete(l.lanes, origin)
	}
}

// prune gives up on a member that has long been away.
func (l *jobLog) prune(before int64) {
	for origin, lanes := range l.lanes {
		for owner := range lanes {
			l.drop(origin, owner, func(e *joblogv1.Event) bool { return e.At >= before })
		}
	}
}

func (l *jobLog) export() (all []*joblogv1.Event) {
	for _, lanes := range l.lanes {
		for _, lane := range lanes {
			all = append(all, lane...)
		}
	}
	slices.SortFunc(all, func(a, b *joblogv1.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	return all
}
