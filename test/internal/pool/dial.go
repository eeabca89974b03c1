package pool

import (
	"context"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// Dial returns a bare gRPC connection that the pool takes to be the user's.
func (u *User) Dial() *grpc.ClientConn {
	p := u.pool
	p.t.Helper()
	conn, err := grpc.NewClient("passthrough:///localhost", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return dialAs(u.UID, p.Socket()) }))
	p.check(err)
	p.t.Cleanup(func() { p.check(conn.Close()) })
	return conn
}

// dialAs changes the user of one thread alone, for as long as it takes to connect: the kernel
// notes who connected then.
func dialAs(uid int, socket string) (net.Conn, error) {
	const unchanged = ^uintptr(0)
	own := os.Geteuid()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, uintptr(uid), unchanged); errno != 0 {
		return nil, errno
	}
	conn, err := net.Dial("unix", socket)
	if _, _, errno := unix.RawSyscall(unix.SYS_SETRESUID, unchanged, uintptr(own), unchanged); errno != 0 {
		panic(errno)
	}
	return conn, err
}
