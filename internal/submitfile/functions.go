package submitfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/internal/classad"
	"github.com/roost-sched/roost/internal/lazy"
)

// call is one $FUNCTION(body). A plain $(name) has no function.
type call struct {
	*parser
	function, body string
	line, depth    int
}

// result expands the call, or reports that it is not one and so is ordinary text.
func (c call) result() (value string, ok bool, err error) {
	var f func(call, []string) (string, error)
	switch c.function {
	case "", "ENV":
		return c.variable()
	case "INT", "REAL":
		f = call.formatNumber
	case "CHOICE":
		f = call.choice
	case "SUBSTR":
		f = call.substring
	case "BASENAME", "DIRNAME":
		f = call.pathPart
	case "EVAL":
		f = call.eval
	case "STRING":
		f = call.formatString
	case "RANDOM_CHOICE":
		f = call.randomChoice
	case "RANDOM_INTEGER":
		f = call.randomInteger
	default:
		if c.function[0] != 'F' || strings.Trim(c.function[1:], "fpdnxbqawuFPDNXBQAWU") != "" {
			return "", false, nil
		}
		f = call.fileParts
	}

	// Whether this call's own arguments hold the cluster placeholder decides what it can do.
	outer := c.reads.cluster
	c.reads.cluster = false
	defer func() { c.reads.cluster = c.reads.cluster || outer }()

	body, err := c.expand(c.body, c.line, c.depth)
	if err != nil {
		return "", true, err
	}
	if value, err = f(c, splitOutsideBrackets(body)); err != nil && lineOf(err) == wholeFile {
		err = fmt.Errorf("%s: %w", quote("$"+c.function+"("+c.body+")"), err)
	}
	return value, true, err
}

// variable expands $(name:default) and $ENV(name:default).
func (c call) variable() (value string, ok bool, err error) {
	name, fallback, hasFallback := cutDefault(c.body)
	if strings.Contains(name, "$") {
		if name, err = c.expand(name, c.line, c.depth); err != nil {
			return "", true, err
		}
	}
	if !isName(name) {
		return "", false, nil
	}

	var defined bool
	if c.function == "" {
		value, defined, err = c.lookup(name, c.depth)
	} else {
		value, defined = c.getenv(name)
		err = c.budget.spend(len(c.Environ))
	}
	switch {
	case err != nil || value != "":
	case hasFallback:
		value, err = c.expand(fallback, c.line, c.depth)
	case defined:
	case c.function == "":
		c.warnIfMisspelt(name, c.line)
	default:
		value = "UNDEFINED" // as HTCondor has it
		c.warnOnce("$ENV "+name, c.line, "$ENV("+name+") is not set, and expands to UNDEFINED")
	}
	return value, true, err
}

// cutDefault splits name:default at the first colon outside any nested reference.
func cutDefault(body string) (name, fallback string, found bool) {
	open := 0
	for i := range len(body) {
		switch body[i] {
		case '(':
			open++
		case ')':
			open--
		case ':':
			if open == 0 {
				return body[:i], body[i+1:], true
			}
		}
	}
	return body, "", false
}

// operand is the value of the macro that arg names or, if there is none, arg itself.
func (c call) operand(arg string) (string, error) {
	value, defined, err := c.lookup(arg, c.depth)
	if !defined {
		return arg, nil
	}
	return strings.TrimSpace(value), err
}

func (c call) integerOperand(arg string) (int, error) {
	n, err := c.wholeOperand(arg, math.MinInt32, math.MaxInt32)
	return int(n), err
}

func (c call) wholeOperand(arg string, lowest, highest int64) (int64, error) {
	text, err := c.operand(arg)
	if err != nil {
		return 0, err
	}
	v, err := c.number(text)
	if err != nil {
		return 0, err
	}
	return wholeNumber(text, v, lowest, highest)
}

// printfFormat matches the printf formats that mean the same in C and in Go.
var printfFormat = lazy.Regexp(`^((?:[^%]|%%)*%[-+0# ]*\d{0,3})(\.\d{1,2})?l{0,2}([diuxXofeEgGs])((?:[^%]|%%)*)$`)

// sprintf formats value, if the format has one of the verbs.
func (c call) sprintf(format, verbs string, value any) (string, error) {
	if err := c.budget.spend(8*stepCost + parseCost*len(format)); err != nil {
		return "", err
	}
	parts := printfFormat().FindStringSubmatch(format)
	if parts == nil || !strings.Contains(verbs, parts[3]) {
		return "", fmt.Errorf("%s is not a format with one of the letters %s", quote(format), verbs)
	}
	precision, verb := parts[2], parts[3]
	if n, ok := value.(int64); ok && strings.ContainsAny(verb, "uxXo") {
		value = uint64(n)
	}
	switch verb {
	case "i", "u":
		verb = "d"
	case "g", "G":
		precision = cmp.Or(precision, ".6")
	}
	return fmt.Sprintf(parts[1]+precision+verb+parts[4], value), nil
}

// formatNumber expands $INT(name,format) and $REAL(name,format).
func (c call) formatNumber(args []string) (string, error) {
	text, err := c.operand(args[0])
	if err != nil {
		return "", err
	}
	format := strings.Join(args[1:], ",")
	if c.function == "INT" && c.reads.cluster && text == c.Cluster && (format == "" || format == "%d") {
		return text, nil
	}
	v, err := c.number(text)
	if err != nil {
		return "", err
	}
	x, _ := v.AsReal()
	if c.function == "REAL" {
		text, err := c.sprintf(cmp.Or(format, "%.16G"), "feEgG", x)
		if format != "" && !strings.Contains(text, ".") && !strings.Contains(format, ".") { // as HTCondor has it
			text += ".0"
		}
		return text, err
	}
	if !(math.Abs(x) <= math.MaxInt64) {
		return "", fmt.Errorf("%s is too large", quote(text))
	}
	n, _ := v.AsInt()
	return c.sprintf(cmp.Or(format, "%d"), "diuxXo", n)
}

// eval expands $EVAL(expression). A string loses its quotes.
func (c call) eval(args []string) (string, error) {
	text, err := c.operand(strings.Join(args, ","))
	if err != nil {
		return "", err
	}
	v, err := c.constant(text)
	return v.Text(), err
}

// formatString expands $STRING(name,format). What does not evaluate to a string is taken as it is written.
func (c call) formatString(args []string) (string, error) {
	text, err := c.operand(args[0])
	if err != nil {
		return "", err
	}
	if e, err := c.parseExpression(text); err == nil && strings.Contains(text, `"`) {
		v, constant := classad.Constant(e.Expr)
		if !constant {
			if v, err = c.evaluate(e, nil); err != nil {
				return "", err
			}
		}
		if s, ok := v.AsString(); ok {
			text = s
		}
	}
	if len(args) == 1 {
		return text, nil
	}
	if err := c.checkCluster(); err != nil {
		return "", err
	}
	return c.sprintf(strings.Join(args[1:], ","), "s", text)
}

// list returns the items that are given, or those of the one macro that is.
func (c call) list(args []string) ([]string, error) {
	if len(args) != 1 {
		return args, nil
	}
	text, err := c.operand(args[0])
	return strings.Split(text, ","), err
}

// choice expands $CHOICE(index,list) and $CHOICE(index,item,item,...).
func (c call) choice(args []string) (string, error) {
	index, err := c.integerOperand(args[0])
	if err != nil {
		return "", err
	}
	items, err := c.list(args[1:])
	if err != nil {
		return "", err
	}
	if index < 0 || index >= len(items) {
		return "", fmt.Errorf("the list has no item %d: it has %d, counted from 0", index, len(items))
	}
	return strings.TrimSpace(items[index]), nil
}

func (c call) randomChoice(args []string) (string, error) {
	c.reads.process = true
	items, err := c.list(args)
	return strings.TrimSpace(items[rand.IntN(len(items))]), err
}

// randomInteger expands $RANDOM_INTEGER(min,max,step). Both ends can be drawn.
func (c call) randomInteger(args []string) (string, error) {
	if len(args) != 2 && len(args) != 3 {
		return "", fmt.Errorf("it takes 2 or 3 arguments, not %d", len(args))
	}
	const widest = 1 << 53
	bounds := [3]int64{2: 1}
	for i, arg := range args {
		var err error
		if bounds[i], err = c.wholeOperand(arg, -widest, widest); err != nil {
			return "", err
		}
	}
	lowest, highest, step := bounds[0], bounds[1], bounds[2]
	if lowest > highest || step < 1 {
		return "", errors.New("the minimum must not be above the maximum, nor the step below 1")
	}
	c.reads.process = true
	return strconv.FormatInt(lowest+step*rand.Int64N((highest-lowest)/step+1), 10), nil
}

// substring expands $SUBSTR(name,start,length). Negative numbers count from the end.
func (c call) substring(args []string) (string, error) {
	if len(args) != 2 && len(args) != 3 {
		return "", fmt.Errorf("it takes 2 or 3 arguments, not %d", len(args))
	}
	text, _, err := c.lookup(args[0], c.depth)
	if err != nil {
		return "", err
	}
	start, err := c.integerOperand(args[1]) // this also refuses to cut up the placeholder
	if err != nil {
		return "", err
	}
	text = text[clampIndex(start, len(text)):]
	if len(args) == 2 {
		return text, nil
	}
	length, err := c.integerOperand(args[2])
	return text[:clampIndex(length, len(text))], err
}

// clampIndex reads i as Python reads a slice bound on a list of n.
func clampIndex(i, n int) int {
	if i < 0 {
		i += n
	}
	return min(max(i, 0), n)
}

// pathPart expands $DIRNAME(name) and $BASENAME(name,suffix).
func (c call) pathPart(args []string) (string, error) {
	text, err := c.operand(args[0])
	dir, file := path.Split(unquote(text))
	if c.function == "DIRNAME" {
		return dir, err
	}
	return strings.TrimSuffix(file, strings.Join(args[1:], ",")), err
}

// fileParts expands $Fpnx(name) and its kin, whose letters select the parts of a path.
func (c call) fileParts(args []string) (string, error) {
	letters := strings.ToLower(c.function[1:])
	has := func(set string) bool { return strings.ContainsAny(letters, set) }
	text, err := c.operand(strings.Join(args, ","))
	text = unquote(text)
	if has("u") {
		text = strings.ReplaceAll(text, `\`, "/")
	}
	if has("f") && !path.IsAbs(text) {
		text = strings.TrimSuffix(c.Dir, "/") + "/" + strings.TrimPrefix(text, "./")
	}

	if has("pdnx") {
		dir, file := path.Split(text)
		extension := path.Ext(strings.TrimPrefix(file, "."))
		text = ""
		if has("p") {
			text = dir
		} else if has("d") {
			start := len(dir)
			for range strings.Count(letters, "d") {
				start = strings.LastIndexByte(dir[:max(start-1, 0)], '/') + 1
			}
			text = dir[start:]
		}
		if has("b") && !has("nx") {
			text = strings.TrimSuffix(text, "/")
		}
		if has("n") || has("x") && has("pd") { // a path has no hole in it
			text += strings.TrimSuffix(file, extension)
		} else if has("b") {
			extension = strings.TrimPrefix(extension, ".")
		}
		if has("x") {
			text += extension
		}
	}

	if has("w") {
		text = strings.ReplaceAll(text, "/", `\`)
	}
	switch {
	case has("q") && has("a"):
		text = "'" + text + "'"
	case has("q"):
		text = `"` + text + `"`
	}
	return text, err
}

func (p *parser) getenv(name string) (string, bool) {
	for _, entry := range slices.Backward(p.Environ) {
		if len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name) {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}
