package gpu

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"
)

// watchArg makes a probe report on the devices' use until it is killed.
const watchArg = "watch"

// ReadEvery is the time between readings. NVML reports on its last sample period, which lasts from
// a sixth of a second to one, so reading less often would miss more of a light load.
const ReadEvery = 500 * time.Millisecond

// reading is a line from a watching probe.
type reading struct {
	// Idle lists the UUIDs of the devices that the driver says did nothing.
	Idle []string
}

// Watch passes on readings until ctx ends or the driver fails, and returns why it stopped. A device
// that cannot be read is never among the idle.
func Watch(ctx context.Context, patience time.Duration, read func(idle []string)) error {
	in, _, stop, err := startProbe(ctx, watchArg, nil)
	if err != nil {
		return err
	}
	defer stop()
	for decoder := json.NewDecoder(in); ; {
		var r reading
		err := in.SetReadDeadline(time.Now().Add(ReadEvery + patience))
		if err == nil {
			err = decoder.Decode(&r)
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, os.ErrDeadlineExceeded):
			return errHung
		case err != nil:
			return errors.New("the NVIDIA driver does not report utilisation, or crashed the probe")
		}
		read(r.Idle)
	}
}
