package storage

import (
	"testing"

	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/roost-sched/roost/client"
	roostv1 "github.com/roost-sched/roost/proto/roost/v1"
	"github.com/roost-sched/roost/test/internal/pool"
)

func TestMain(m *testing.M) { pool.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// renamer returns a quick way to add entries to the log that leave the queue no larger.
func renamer(t *testing.T, p *pool.Pool, cluster uint64) func(name string) error {
	t.Helper()
	c, err := client.Dial(t.Context(), p.Addr())
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return func(name string) error {
		_, err := c.EditJobs(t.Context(), &roostv1.EditJobsRequest{
			Jobs: []*roostv1.JobRef{{Cluster: cluster}}, Terms: &roostv1.Terms{Name: name},
			UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"name"}},
		})
		return err
	}
}
