package daemon

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/roost-sched/roost/internal/leader"
	"github.com/roost-sched/roost/internal/statedir"
	clusterv1 "github.com/roost-sched/roost/proto/roost/cluster/v1"
	nodev1 "github.com/roost-sched/roost/proto/roost/node/v1"
	"github.com/roost-sched/roost/startd"
)

// signOffPatience covers an election, since this machine may have led.
const signOffPatience = 5 * time.Second

// signOff hands a stopped node's results to the negotiators on other machines, if there are any, so
// that its jobs need not wait for its lease. The node keeps them too, for its next start.
func signOff(ctx context.Context, dir string) (told bool, err error) {
	s, err := loadSettings(dir)
	if err != nil {
		return false, err
	}
	m, err := loadMembership(dir, s.Role != "")
	if err != nil {
		return false, err
	}
	others := slices.DeleteFunc(m.negotiators, func(n *clusterv1.Negotiator) bool { return n.Name == s.Name })
	if len(others) == 0 {
		return false, nil
	}
	results, err := startd.Results(statedir.Node(dir))
	if err != nil {
		return false, err
	}
	conn := leader.Follow(leader.Config{
		Name: s.Name, Credentials: &m.credentials, Negotiators: others,
		Remember: func([]*clusterv1.Negotiator) {}, Log: slog.New(slog.DiscardHandler),
	})
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, signOffPatience)
	defer cancel()
	for {
		_, err := nodev1.NewNodeServiceClient(conn).SignOff(ctx, &nodev1.SignOffRequest{Results: results})
		switch status.Code(err) {
		case codes.OK:
			return true, nil
		case codes.Unavailable:
			time.Sleep(firstRetry)
		case codes.DeadlineExceeded:
			return false, errors.New("no leader answers")
		default:
			return false, errors.New(status.Convert(err).Message())
		}
	}
}
