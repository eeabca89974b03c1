//go:build fakeclock

package fakeclock

/*
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile int64_t *skew;

static int skewed(clockid_t clock, struct timespec *t) {
	int status = syscall(SYS_clock_gettime, clock, t);
	if (clock == CLOCK_REALTIME) t->tv_sec += *skew;
	return status;
}

static uintptr_t follow(void *seconds) {
	skew = seconds;
	return (uintptr_t)skewed;
}
*/
import "C"

import (
	"os"
	"syscall"
	"unsafe"
)

//go:linkname clockGettime runtime.vdsoClockgettimeSym
var clockGettime uintptr

func init() {
	path := os.Getenv(Variable)
	if path == "" {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	seconds, err := syscall.Mmap(int(file.Fd()), 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	clockGettime = uintptr(C.follow(unsafe.Pointer(&seconds[0])))
}
