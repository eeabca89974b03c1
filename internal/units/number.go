package units

import (
	"math/big"
	"strings"
)

// numberPattern matches a decimal number. The bound on digits keeps exact arithmetic cheap.
const numberPattern = `(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})`

// scale multiplies a match of numberPattern by unit, exactly, and rounds up, so that something is
// never read as nothing: zero often means "no limit".
func scale(number string, unit uint64) *big.Int {
	whole, fraction, _ := strings.Cut(number, ".")
	n, _ := new(big.Int).SetString(whole+fraction, 10)
	n.Mul(n, new(big.Int).SetUint64(unit))
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(len(fraction))), nil)
	if _, rest := n.QuoRem(n, divisor, new(big.Int)); rest.Sign() > 0 {
		n.Add(n, big.NewInt(1))
	}
	return n
}

func isZero(number string) bool { return strings.Trim(number, "0.") == "" }

// tidy lowers the case, and leaves one plain space wherever there was space of any kind.
func tidy(s string) string { return strings.Join(strings.Fields(strings.ToLower(s)), " ") }
