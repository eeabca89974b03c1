package ids

import (
	"strings"
	"testing"
)

func TestJobIDsRoundTrip(t *testing.T) {
	for _, id := range []string{"12", "12.0", "12.3", "18446744073709551615.4294967295"} {
		if ref, err := ParseJob(id); err != nil || FormatJob(ref) != id {
			t.Errorf("%s reads as %v (%v)", id, ref, err)
		}
	}
}

func TestMalformedJobIDs(t *testing.T) {
	for _, id := range []string{"", ".", "12.", ".3", "1.2.3", "-1", "+1", " 1", "r7", "0x1", "1.4294967296", "18446744073709551616"} {
		if ref, err := ParseJob(id); err == nil || !strings.Contains(err.Error(), "is not a job id") {
			t.Errorf("%q reads as %v (%v)", id, ref, err)
		}
	}
}

func TestReservationIDs(t *testing.T) {
	for _, id := range []string{"r7", "R7", "7"} {
		if n, err := ParseReservation(id); err != nil || Reservation(n) != "r7" {
			t.Errorf("%s reads as %d (%v)", id, n, err)
		}
	}
	for _, id := range []string{"", "r", "r0", "rr7", "r-7", "7.0"} {
		if n, err := ParseReservation(id); err == nil {
			t.Errorf("%q reads as %d", id, n)
		}
	}
}
