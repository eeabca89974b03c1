package units

import (
	"fmt"
	"testing"
)

func TestParseSize(t *testing.T) {
	for input, want := range map[string]uint64{
		"0": 0, "512M": 512 << 20, "16GB": 16 << 30, "16GiB": 16 << 30, "16 gb": 16 << 30, "16Gi": 16 << 30,
		"1.5G": 3 << 29, "100 bytes": 100, "0.1k": 103, "8191P": 8191 << 50,
	} {
		if got, err := ParseSize(input); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v; want %d", input, got, err, want)
		}
	}
	for input, cause := range map[string]string{
		"16": "16M or 16G", "": "empty", "-1G": "negative", "1,5G": "decimal point", "16 gigs": `unit "gigs"`,
		"1G512M": "one number", "8192P": "too large", "99999999999999999999G": "too large",
	} {
		_, err := ParseSize(input)
		wantError(t, input, err, cause)
	}
}

func TestFormatMiB(t *testing.T) {
	for mib, want := range map[uint64]string{
		0: "0 MiB", 512: "512 MiB", 1023: "1023 MiB", 1024: "1 GiB", 24064: "23.5 GiB", 1<<20 - 1: "1 TiB",
	} {
		if got := FormatMiB(mib); got != want {
			t.Errorf("FormatMiB(%d) = %q, want %q", mib, got, want)
		}
	}
}

func FuzzParseSize(f *testing.F) {
	f.Add("1.5 GiB")
	f.Fuzz(func(t *testing.T, s string) {
		if n, err := ParseSize(s); err == nil {
			if again, err := ParseSize(fmt.Sprintf("%dB", n)); again != n || err != nil {
				t.Errorf("%q is %d, which is read back as %d, %v", s, n, again, err)
			}
		}
	})
}
