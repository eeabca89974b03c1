package state

import (
	"time"

	"github.com/roost-sched/roost/policy"
	logv1 "github.com/roost-sched/roost/proto/roost/log/v1"
)

// Receipts are kept far longer than a client retries.
const (
	receiptLife  = time.Hour
	keptReceipts = 50_000
)

type receipts struct {
	byKey map[string]*logv1.Receipt
	byAge []*logv1.Receipt
}

// Receipt returns the answer already given to the request with a key, or nil.
func (s *State) Receipt(key string) *logv1.Receipt { return s.receipts.byKey[key] }

func (r *receipts) add(receipt *logv1.Receipt, now policy.Instant) {
	if receipt.GetKey() != "" {
		receipt.At = int64(now)
		r.keep(receipt)
	}
	for len(r.byAge) > keptReceipts || len(r.byAge) > 0 && now.Sub(policy.Instant(r.byAge[0].At)) > receiptLife {
		delete(r.byKey, r.byAge[0].Key)
		r.byAge = r.byAge[1:]
	}
}

func (r *receipts) keep(receipt *logv1.Receipt) {
	r.byKey[receipt.Key] = receipt
	r.byAge = append(r.byAge, receipt)
}
