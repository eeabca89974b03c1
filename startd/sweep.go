package startd

import (
	"context"
	"time"
)

// sweep removes kept output that is older than the latest setting: when that arrives, and then
// hourly, or more often for a short one. Without a setting it removes nothing.
func (s *Startd) sweep(ctx context.Context, r *roster, settings <-chan time.Duration) {
	var keep time.Duration
	var next <-chan time.Time
	for {
		select {
		case keep = <-settings:
		case <-next:
		case <-ctx.Done():
			return
		}
		if keep <= 0 {
			continue
		}
		if err := s.spool.Sweep(ctx, time.Now().Add(-keep), r.unlessLive); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot remove old output", "error", err)
		}
		next = time.After(min(max(keep/2, time.Second), time.Hour))
	}
}
