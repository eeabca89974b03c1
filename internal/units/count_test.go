package units

import "testing"

func TestCount(t *testing.T) {
	for _, c := range []struct {
		n          int
		noun, want string
	}{
		{0, "job", "0 jobs"}, {1, "GPU", "1 GPU"}, {2, "GPU", "2 GPUs"}, {1000, "job", "1,000 jobs"},
		{1234567, "day", "1,234,567 days"}, {-100, "retry", "-100 retries"}, {3, "process", "3 processes"},
	} {
		if got := Count(c.n, c.noun); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
