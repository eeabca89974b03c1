package schedd

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	transferv1 "github.com/roost-sched/roost/proto/roost/transfer/v1"
)

func TestWhichSpoolsAreSwept(t *testing.T) {
	const day = 24 * time.Hour
	queued := &transferv1.ListSpoolsResponse{Ids: []string{"queued"}, KeepSeconds: int64(2 * day / time.Second)}
	for id, c := range map[string]struct {
		holds      string
		idle       time.Duration
		busy, kept bool
	}{
		"queued":         {holds: "in", idle: 9 * day, kept: true},
		"justUploaded":   {holds: "in", idle: time.Minute, kept: true},
		"stillUploading": {holds: "in", idle: day, busy: true, kept: true},
		"neverSubmitted": {holds: "in", idle: day},
		"unfetched":      {holds: "out/1.0", idle: day, kept: true},
		"expired":        {holds: "out/1.0", idle: 3 * day},
		"fetched":        {holds: "out", idle: time.Minute},
		"begunMeanwhile": {holds: "out", idle: -time.Minute, kept: true},
		"halfGone.trash": {holds: "out/1.0", idle: time.Minute},
	} {
		area := &spoolArea{dir: t.TempDir(), log: slog.Default()}
		dir := filepath.Join(area.dir, "0-"+id)
		if err := os.MkdirAll(filepath.Join(dir, c.holds), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(dir, time.Time{}, time.Now().Add(-c.idle)); err != nil {
			t.Fatal(err)
		}
		if c.busy {
			area.use(dir)
		}
		area.tidy(dir, queued, time.Now())
		if left, _ := os.ReadDir(area.dir); len(left) > 0 != c.kept {
			t.Errorf("%s: %v is left", id, left)
		}
	}
}
