package tty

// DetachKeys is how the keys that detach are written for people.
const DetachKeys = "Ctrl-] d"

const (
	prefixKey = 0x1d // Ctrl-]
	ctrlD     = 0x04
)

// Keys picks the detach keys out of what is typed. The prefix typed twice is the prefix itself, and
// before any other key it is passed on with that key.
type Keys struct{ prefixed bool }

// Filter returns what of p is for the job, and whether the user then asked to detach.
func (k *Keys) Filter(p []byte) (forJob []byte, detach bool) {
	for _, c := range p {
		prefixed := k.prefixed
		k.prefixed = !prefixed && c == prefixKey
		switch {
		case k.prefixed:
		case !prefixed || c == prefixKey:
			forJob = append(forJob, c)
		case c == 'd' || c == ctrlD:
			return forJob, true
		default:
			forJob = append(forJob, prefixKey, c)
		}
	}
	return forJob, false
}
