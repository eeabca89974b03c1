package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// cpuTime sums a process's threads, in nanoseconds: /proc/PID/stat counts only in ticks of 10 ms.
func cpuTime(pid int) (total time.Duration, err error) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is sound
	if len(threads) == 0 {
		return 0, fmt.Errorf("process %d has no scheduler statistics", pid)
	}
	for _, path := range threads {
		var ran time.Duration
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = fmt.Sscan(string(text), &ran)
		}
		if err != nil {
			return 0, err
		}
		total += ran
	}
	return total, nil
}

// residentMiB counts mapped files too, the program among them, as ps does.
func residentMiB(pid int) (float64, error) {
	var kib float64
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err == nil {
		_, rest, _ := strings.Cut(string(status), "VmRSS:")
		_, err = fmt.Sscan(rest, &kib)
	}
	return kib / 1024, err
}
