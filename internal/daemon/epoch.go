package daemon

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/negotiator"
	"github.com/roost-sched/roost/negotiator/decide"
	"github.com/roost-sched/roost/schedd"
)

func epochConfig(dir string, s Settings) negotiator.Config {
	return negotiator.Config{
		Dir: dir, Name: s.Name, Address: s.address(), Boot: decide.Boot{User: schedd.Operator().Name}, Log: slog.New(slog.DiscardHandler),
	}
}

// Restore makes dir the state directory of a lone negotiator that has a backup's state.
func Restore(dir string, backup io.Reader, adjust func(*Settings)) (negotiator.Epoch, error) {
	lock, s, err := claim(dir, adjust)
	if err != nil {
		return negotiator.Epoch{}, err
	}
	defer lock.Close()
	epoch, err := negotiator.Restore(epochConfig(statedir.Negotiator(dir), s), backup)
	if err != nil {
		return epoch, fmt.Errorf("cannot restore from this file: %w", err)
	}
	return epoch, s.save(dir)
}

// Recover makes the stopped negotiator in dir the pool's only one. It returns where its old files now are.
func Recover(dir string) (epoch negotiator.Epoch, kept string, err error) {
	if used, err := statedir.Used(dir); err != nil || !used {
		return epoch, "", errors.Join(fmt.Errorf("there is no pool in %s", dir), err)
	}
	lock, err := statedir.TryLock(dir)
	if err != nil {
		return epoch, "", err
	}
	defer lock.Close()
	if err := statedir.CheckFormat(dir); err != nil {
		return epoch, "", err
	}
	s, err := loadSettings(dir)
	if err != nil {
		return epoch, "", err
	}
	if !s.negotiates() {
		return epoch, "", fmt.Errorf("%s is a %s, and only a negotiator has the pool's state", s.Name, s.Role)
	}
	current := statedir.Negotiator(dir)
	recovered, kept := current+".recovered", current+".before-"+time.Now().UTC().Format("20060102-150405")
	if err := os.RemoveAll(recovered); err != nil { // from a try that was cut short
		return epoch, "", err
	}
	if epoch, err = negotiator.Recover(epochConfig(recovered, s), current); err != nil {
		return epoch, "", err
	}
	// It is now as the first negotiator of a pool is, and issues itself a new certificate. Its
	// remembered policy file is forgotten, in case that is not the one that was in force.
	s.Role, s.Policy = "", ""
	for _, step := range []func() error{
		func() error { return s.save(dir) },
		func() error { return os.RemoveAll(statedir.Member(dir)) },
		func() error { return os.Rename(current, kept) },
		func() error { return os.Rename(recovered, current) },
	} {
		if err := step(); err != nil {
			return epoch, "", err
		}
	}
	return epoch, kept, statedir.SyncDir(dir)
}
