package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/test/internal/pool"
)

// files holds the stored files of a state directory, by relative path.
type files map[string][]byte

// stored leaves out the logs, which a refusal is written to, and what only a running process needs.
func stored(t *testing.T, dir string) files {
	t.Helper()
	all := files{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !slices.Contains([]string{".log", ".pid", ".lock"}, filepath.Ext(path)) {
			all[strings.TrimPrefix(path, dir+"/")], err = os.ReadFile(path)
		}
		return err
	}))
	return all
}

// newest returns the last path that ends with a name, which for a snapshot's file is the newest's.
func (f files) newest(name string) (found string) {
	for _, path := range slices.Sorted(maps.Keys(f)) {
		if filepath.Base(path) == name {
			found = path
		}
	}
	return found
}

// pool returns a pool that is down, with a copy of the files.
func (f files) pool(t *testing.T) *pool.Pool {
	t.Helper()
	p := pool.New(t, pool.Options{})
	for name, data := range f {
		path := filepath.Join(p.State, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)))
	}
	return p
}

// contents is all that a user would miss.
func contents(p *pool.Pool) string {
	var all string
	for _, command := range [][]string{{"q"}, {"show", "1", "2", "3"}, {"history"}, {"policy", "history"}} {
		all += p.Run(append(command, "--json")...).Stdout
	}
	// Their state is left out: a flipped digit in the settings is a smaller node, which puts them at risk.
	for _, r := range p.Reservations() {
		all += fmt.Sprintln(r.ID, r.GPUs, r.Start, r.End)
	}
	return all
}

// A sample is a state directory that was left in some way, and what its pool held.
type sample struct {
	files    files
	contents string
}

// samples returns a state after a clean down and after a kill. Its log has been compacted, so only a
// snapshot has the start of it.
func samples(t *testing.T) map[string]sample {
	const beyondTrailingEntries = 1100
	p := pool.Start(t, pool.Options{GPUs: 2})
	p.Try("wait", p.Script("exit 3", "--count", "3")).Exits(3)
	p.Submit("--hold", "--count", "3", "--", "true")
	p.Reserve("--gpus", "1", "--at", "+2d", "--for", "1h")
	rename := renamer(t, p, 2)
	for i := range beyondTrailingEntries {
		check(t, rename(fmt.Sprint("edit ", i)))
	}
	p.Down()
	p.Up()
	p.Run("wait", p.Script("true"))
	p.Run("rm", "2.1")
	leave := func(how func()) sample {
		held := contents(p)
		how()
		pool.Eventually(t, "the starter to exit", func() bool { return len(p.Processes()) == 0 })
		return sample{stored(t, p.State), held}
	}
	killed := leave(p.Kill)
	p.Up()
	return map[string]sample{"killed": killed, "down": leave(func() { p.Down() })}
}

// flip changes a bit in some bytes that are not zero, since most of a bbolt file is unused.
func flip(seed uint64, count int) func([]byte) []byte {
	return func(data []byte) []byte {
		random := rand.New(rand.NewPCG(seed, 0))
		for left := count; left > 0; {
			if at := random.IntN(len(data)); data[at] != 0 {
				data[at] ^= 1 << random.IntN(8)
				left--
			}
		}
		return data
	}
}

// damages return a file's new contents, or nil to delete it.
var damages = map[string]func([]byte) []byte{
	"missing":   func([]byte) []byte { return nil },
	"emptied":   func(data []byte) []byte { return data[:0] },
	"truncated": func(data []byte) []byte { return data[:len(data)/3] },
	"garbage": func(data []byte) []byte {
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		return data
	},
	"one flip":   flip(1, 1),
	"a few more": flip(2, 3),
	"many flips": flip(3, 40),
}

// refusedOrWhole starts a pool from damaged files, and returns how `up` ended.
func refusedOrWhole(t *testing.T, damaged files, want string) (*pool.Pool, pool.Result) {
	t.Helper()
	p := damaged.pool(t)
	up := p.TryUp()
	if up.Code == 0 {
		if got := contents(p); got != want {
			t.Errorf("the pool came up with\n%.3000s\nin place of\n%.3000s", got, want)
		}
		return p, up
	}
	up.Exits(1).Omits("panic", "goroutine", "runtime error")
	if left := p.Processes(); len(left) > 0 {
		t.Errorf("processes are left: %v", left)
	}
	if !maps.EqualFunc(stored(t, p.State), damaged, bytes.Equal) {
		t.Errorf("files were changed by %v", up)
	}
	return p, up
}

func (s sample) with(path string, damage func([]byte) []byte) files {
	damaged := maps.Clone(s.files)
	if damaged[path] = damage(bytes.Clone(s.files[path])); damaged[path] == nil {
		delete(damaged, path)
	}
	return damaged
}

func TestDamagedState(t *testing.T) {
	t.Parallel()
	for how, s := range samples(t) {
		run := func(name string, test func(*testing.T)) {
			t.Run(how+"/"+name, func(t *testing.T) { t.Parallel(); test(t) })
		}
		for _, file := range []string{"raft.db", "history.db", "state.bin", "meta.json", "format", "settings.json"} {
			for what, damage := range damages {
				run(file+"/"+what, func(t *testing.T) {
					if _, up := refusedOrWhole(t, s.with(s.files.newest(file), damage), s.contents); up.Code != 0 {
						up.Says(file)
					}
				})
			}
		}
		run("history moved away", func(t *testing.T) {
			history := s.files.newest("history.db")
			p, up := refusedOrWhole(t, s.with(history, damages["garbage"]), s.contents)
			up.Exits(1).Says("move it away")
			check(t, os.Rename(filepath.Join(p.State, history), p.Path("history.db")))
			if p.Up(); contents(p) != s.contents {
				t.Errorf("the rebuilt pool has\n%.3000s\nin place of\n%.3000s", contents(p), s.contents)
			}
		})
		run("no snapshots", func(t *testing.T) {
			damaged := maps.Clone(s.files)
			maps.DeleteFunc(damaged, func(path string, _ []byte) bool { return strings.Contains(path, "snapshots/") })
			_, up := refusedOrWhole(t, damaged, s.contents)
			up.Exits(1).Says("snapshots is damaged", "backup")
		})
		for file, c := range map[string]struct{ text, says string }{
			"format":        {"roost state format 99\n", "format 99, from a newer Roost"},
			"settings.json": {`{"name": "another"}`, `names this node "another"`},
		} {
			run(file+"/foreign", func(t *testing.T) {
				_, up := refusedOrWhole(t, s.with(file, func([]byte) []byte { return []byte(c.text) }), s.contents)
				up.Exits(1).Says(file, c.says)
			})
		}
	}
}
