// Job is what a chaos run submits. It records its own life in its working directory.
//
//	job NAME LENGTH obey|ignore
//
// The last word says what it does about SIGTERM.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/roost-sched/roost/test/chaos/record"
)

const signOfLife = 100 * time.Millisecond

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: job NAME LENGTH obey|ignore")
	}
	name, obey := os.Args[1], os.Args[3] == "obey"
	length := must(time.ParseDuration(os.Args[2]))
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	file := must(os.OpenFile(record.File, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644))
	note := func(l record.Line) {
		l.Job, l.Pid, l.At = name, os.Getpid(), record.Now()
		must(file.Write(append(must(json.Marshal(l)), '\n'))) // one write, so that lines never mix
	}

	gpus := strings.FieldsFunc(os.Getenv("ROOST_GPU_UUIDS"), func(r rune) bool { return r == ',' })
	note(record.Line{What: record.Start, Attempt: os.Getenv("ROOST_ATTEMPT"), Node: node(), GPUs: gpus})
	if !lock(name) {
		note(record.Line{What: record.Clash})
	}
	for _, gpu := range gpus {
		if !lock(gpu) {
			note(record.Line{What: record.Clash, GPUs: []string{gpu}})
		}
	}
	for end, tick := time.After(length), time.Tick(signOfLife); ; {
		select {
		case <-stop:
			if note(record.Line{What: record.Signalled}); obey {
				syscall.Exit(128 + int(syscall.SIGTERM))
			}
			continue
		case <-tick:
			if _, err := os.Stat(record.Finish); err != nil {
				note(record.Line{What: record.Alive})
				continue
			}
		case <-end:
		}
		note(record.Line{What: record.Done})
		syscall.Exit(0) // os.Exit lingers for a second in a race build
	}
}

// lock takes a lock that the kernel holds until this process is dead, and reports whether it was free.
func lock(name string) bool {
	fd := must(syscall.Open(name+".lock", syscall.O_RDWR|syscall.O_CREAT, 0o644))
	err := syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil && !errors.Is(err, syscall.EWOULDBLOCK) {
		log.Fatal(err)
	}
	return err == nil
}

// node returns the name of this host, which its one link bears.
func node() string {
	for _, link := range must(net.Interfaces()) {
		if link.Flags&net.FlagUp != 0 && link.Flags&net.FlagLoopback == 0 {
			return link.Name
		}
	}
	return ""
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
