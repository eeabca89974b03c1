package submitfile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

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
		f = call.number
	case "CHOICE":
		f = call.choice
	case "SUBSTR":
		f = call.substring
	case "BASENAME", "DIRNAME":
		f = call.pathPart
	case "EVAL", "STRING", "RANDOM_CHOICE", "RANDOM_INTEGER":
		return "", true, unsupported("$"+c.function+"()", "")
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
	args := strings.Split(body, ",")
	for i := range args {
		args[i] = strings.TrimSpace(args[i])
	}
	if value, err = f(c, args); err != nil && lineOf(err) == wholeFile {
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
	text, err := c.operand(arg)
	if err != nil {
		return 0, err
	}
	n, err := c.integer(text, -1<<31, 1<<31-1)
	return int(n), err
}

// numberFormat matches the printf formats that mean the same in C and in Go.
var numberFormat = lazy.Regexp(`^([^%]*%[-+0 ]*\d{0,3}(?:\.\d{1,2})?)l{0,2}([dixXofeE])([^%]*)$`)

// number expands $INT(name,format) and $REAL(name,format).
func (c call) number(args []string) (string, error) {
	text, err := c.operand(args[0])
	if err != nil {
		return "", err
	}
	format := strings.Join(args[1:], ",")
	if c.function == "INT" && c.reads.cluster && text == c.Cluster && (format == "" || format == "%d") {
		return text, nil
	}
	x, err := c.real(text)
	if err != nil {
		return "", err
	}
	if c.function == "REAL" && format == "" {
		return fmt.Sprintf("%.16G", x), nil
	}
	if err := c.budget.spend(8 * stepCost); err != nil {
		return "", err
	}
	parts := numberFormat().FindStringSubmatch(cmp.Or(format, "%d"))
	if parts == nil || strings.ContainsAny(parts[2], "feE") != (c.function == "REAL") {
		return "", unsupported("the format "+quote(format), "")
	}
	format = parts[1] + strings.Replace(parts[2], "i", "d", 1) + parts[3]
	if c.function == "REAL" {
		return fmt.Sprintf(format, x), nil
	}
	n, err := truncate(text, x)
	if n < 0 && strings.ContainsAny(parts[2], "xXo") {
		return fmt.Sprintf(format, uint64(n)), err
	}
	return fmt.Sprintf(format, n), err
}

// choice expands $CHOICE(index,list) and $CHOICE(index,item,item,...).
func (c call) choice(args []string) (string, error) {
	index, err := c.integerOperand(args[0])
	if err != nil {
		return "", err
	}
	items := args[1:]
	if len(items) == 1 {
		list, err := c.operand(items[0])
		if err != nil {
			return "", err
		}
		items = strings.Split(list, ",")
	}
	if index < 0 || index >= len(items) {
		return "", fmt.Errorf("the list has no item %d: it has %d, counted from 0", index, len(items))
	}
	return strings.TrimSpace(items[index]), nil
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
	start, err := c.integerOperand(args[1])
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
	if has("wu") || strings.Count(letters, "d") > 1 {
		return "", unsupported("the letters w, u and dd of $F()", "")
	}
	text, err := c.operand(strings.Join(args, ","))
	text = unquote(text)
	if has("f") && !path.IsAbs(text) {
		text = strings.TrimSuffix(c.Dir, "/") + "/" + text
	}

	if has("pdnx") {
		dir, file := path.Split(text)
		extension := path.Ext(file)
		text = ""
		if has("p") {
			text = dir
		} else if has("d") {
			text = dir[strings.LastIndexByte(strings.TrimSuffix(dir, "/"), '/')+1:]
		}
		if has("b") && !has("nx") {
			text = strings.TrimSuffix(text, "/")
		}
		if has("n") {
			text += strings.TrimSuffix(file, extension)
		} else if has("b") {
			extension = strings.TrimPrefix(extension, ".")
		}
		if has("x") {
			text += extension
		}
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
