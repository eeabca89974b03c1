package daemon

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/roost-sched/roost/internal/statedir"
	"github.com/roost-sched/roost/negotiator/decide"
)

func TestDamagedSettingsAreRefused(t *testing.T) {
	dir := t.TempDir()
	for _, text := range []string{"", "{}", `{"name": "box"`, `{"name": "box", "cpuz": 4}`, `{"name": "box", "cpus": -1}`} {
		if err := statedir.WriteFile(statedir.Settings(dir), []byte(text)); err != nil {
			t.Fatal(err)
		}
		if _, err := loadSettings(dir); err == nil || !strings.Contains(err.Error(), statedir.Settings(dir)+" is damaged") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestARememberedPolicyThatHasGoneBadOnlyWarns(t *testing.T) {
	dir := t.TempDir()
	policy := filepath.Join(dir, "policy.yaml")
	if err := (Settings{Name: "box", CPUs: 4, Policy: policy}).save(dir); err != nil {
		t.Fatal(err)
	}
	for text, sound := range map[string]bool{"queue: easy\n": true, "queue: hard\n": false} {
		if err := os.WriteFile(policy, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var boot decide.Boot
		s, warnings, err := Options{Dir: dir, Adjust: func(*Settings) {}}.settle(&boot)
		warned := slices.ContainsFunc(warnings, func(w string) bool { return strings.Contains(w, "the stored policy stays in force") })
		if err != nil || s.CPUs != 4 || (boot.Policy != nil) != sound || warned == sound {
			t.Errorf("with %q: settings %+v, boot %+v, warnings %q, error %v", text, s, boot, warnings, err)
		}
	}
}

func TestTheZoneFollowsTZ(t *testing.T) {
	for tz, want := range map[string]string{
		"Asia/Tokyo": "Asia/Tokyo", ":/usr/share/zoneinfo/posix/Asia/Tokyo": "Asia/Tokyo", "": "UTC", "Nowhere/Land": "UTC",
	} {
		if t.Setenv("TZ", tz); localZone() != want {
			t.Errorf("with TZ=%s it is %s", tz, localZone())
		}
	}
}
