package tty

import "testing"

func TestOnlyTheDetachKeysAreKeptFromTheJob(t *testing.T) {
	for _, c := range []struct {
		typed, forJob string
		detach        bool
	}{
		{"ls d\r", "ls d\r", false},
		{"ab\x1dd", "ab", true},
		{"\x1d\x04", "", true},
		{"\x1d\x1dd", "\x1dd", false},
		{"\x1dxd", "\x1dxd", false},
	} {
		var keys Keys
		var forJob []byte
		var detach bool
		for _, key := range []byte(c.typed) {
			passed, asked := keys.Filter([]byte{key})
			forJob, detach = append(forJob, passed...), detach || asked
		}
		if string(forJob) != c.forJob || detach != c.detach {
			t.Errorf("%q gives %q and detach %v", c.typed, forJob, detach)
		}
	}
}
