package proc

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Listener returns a loopback address at which a connection to a port reaches a socket of a user's.
func Listener(port, uid int) (netip.AddrPort, bool) {
	// The columns of /proc/net/tcp, and the state of a listening socket.
	const localColumn, stateColumn, uidColumn, listening = 1, 3, 7, "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table) // a kernel without IPv6 lacks the second
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) <= uidColumn || fields[stateColumn] != listening || fields[uidColumn] != strconv.Itoa(uid) {
				continue
			}
			digits, ok := strings.CutSuffix(fields[localColumn], suffix)
			if address := loopbackFor(parseAddress(digits)); ok && address.IsValid() {
				return netip.AddrPortFrom(address, uint16(port)), true
			}
		}
	}
	return netip.AddrPort{}, false
}

// parseAddress reads 32-bit words in the machine's own byte order.
func parseAddress(digits string) netip.Addr {
	raw, _ := hex.DecodeString(digits)
	for word := range slices.Chunk(raw[:len(raw)/4*4], 4) {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	return address.Unmap()
}

func loopbackFor(bound netip.Addr) netip.Addr {
	switch {
	case bound.IsLoopback():
		return bound
	case bound == netip.IPv4Unspecified():
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case bound == netip.IPv6Unspecified():
		return netip.IPv6Loopback()
	}
	return netip.Addr{}
}
