package condor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/roost-sched/roost/cmd/roost/internal/text"
	"github.com/roost-sched/roost/internal/ads"
	"github.com/roost-sched/roost/internal/classad"
)

// output is the flags that replace a listing's own view, and the printing that they ask for.
type output struct {
	*call
	// limit is negative for none.
	limit int
	wide  bool
	// columns is what -wide:N gave.
	columns int

	// form is set for whole ads, of which attributes are shown if there are any.
	form       *form
	attributes []string
	// alwaysOpen has a form's opening and closing printed even around nothing.
	alwaysOpen bool

	fields []field
	// modifiers holds the letters of all the -af flags, and auto is whether there was one.
	modifiers string
	auto      bool
	// rows wait for the widths of the columns, where there are headings.
	rows    [][]string
	printed int
}

// field is one value of -af or -format.
type field struct {
	label  string
	expr   classad.Expr
	format printf
}

func newOutput(c *call) *output { return &output{call: c, limit: -1} }

func (o *output) outputFlags() []flag {
	whole := func(name string) flag {
		return action(name, "print whole ads as "+strings.ToUpper(name), func() { o.form = forms[name] })
	}
	return []flag{
		{spelling: "l|ong", qualifier: "FORM", help: "print whole ads; FORM is long, new, json, jsonl or xml", set: func(name string, _ []string) error {
			if o.form = forms[cmp.Or(name, "long")]; o.form == nil {
				return fmt.Errorf("%q is not long, new, json, jsonl or xml", name)
			}
			return nil
		}},
		whole("json"), whole("jsonl"), whole("xml"),
		valued("at|tributes", "NAME,...", "print only these of whole ads", func(list string) error {
			o.attributes = append(o.attributes, strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))...)
			return nil
		}),
		{spelling: "af auto|format", qualifier: "jlhVr,tng", values: "EXPR...", set: o.addAuto,
			help: "print values: with id, labels, headings; quoted, raw; after commas, tabs, newlines; with gaps"},
		{spelling: "f|ormat", values: "FORMAT EXPR", help: "print a value as printf does", set: func(_ string, values []string) error {
			format, err := parsePrintf(values[0])
			if err != nil {
				return err
			}
			return o.addField(values[1], format)
		}},
		valued("lim|it", "N", "print at most N", storeNumber(&o.limit, -1)),
		{spelling: "w|ide", qualifier: "WIDTH", help: "do not cut lines to fit the terminal", set: func(width string, _ []string) error {
			if o.wide = true; width == "" {
				return nil
			}
			return storeNumber(&o.columns, 0)(width)
		}},
	}
}

func (o *output) addAuto(modifiers string, exprs []string) error {
	if unknown := strings.Trim(modifiers, "jlhVr,tng"); unknown != "" {
		return fmt.Errorf("the modifier %q is not one of jlhVr,tng", unknown[:1])
	}
	o.auto, o.modifiers = true, o.modifiers+modifiers
	format := printf{verb: 'v'}
	if strings.Contains(modifiers, "r") {
		format.verb = 'r'
	} else if strings.Contains(modifiers, "V") {
		format.verb = 'V'
	}
	for _, s := range exprs {
		if strings.Contains(modifiers, "l") {
			format.before = text.Line(s) + " = "
		}
		if err := o.addField(s, format); err != nil {
			return err
		}
	}
	return nil
}

func (o *output) addField(s string, format printf) error {
	f := field{label: text.Line(s), format: format}
	var err error
	if format.verb != 0 { // beside plain text, scripts put anything
		f.expr, err = parseExpr(s)
	}
	o.fields = append(o.fields, f)
	return err
}

func (o *output) check() error {
	if o.form != nil && len(o.fields) > 0 {
		return errors.New("-af and -format do not go with -long, -json or -xml, whose attributes -attributes chooses")
	}
	return nil
}

// custom reports whether the flags replace the command's own view.
func (o *output) custom() bool { return o.form != nil || len(o.fields) > 0 }

func (o *output) has(modifier string) bool { return strings.Contains(o.modifiers, modifier) }

// print prints one ad. id is a job's, and empty for anything else.
func (o *output) print(id string, ad ads.Listed) {
	defer func() { o.printed++ }()
	if o.form != nil {
		lead := o.form.between
		if o.printed == 0 {
			lead = o.form.opening
		}
		fmt.Fprint(o.out, lead, o.form.ad(sorted(ad.All(), o.attributes)))
		return
	}
	var row []string
	switch {
	case id == "" || !o.has("j"):
	case o.has("h"):
		row = append(row, idCell(id))
	case o.has("l"):
		row = append(row, "ID = "+id)
	default:
		row = append(row, id)
	}
	for _, f := range o.fields {
		row = append(row, f.format.apply(o.scope(ad), f.expr))
	}
	if o.has("h") {
		o.rows = append(o.rows, row)
	} else {
		o.printRow(row)
	}
}

func (o *output) printRow(row []string) {
	if !o.auto {
		fmt.Fprint(o.out, strings.Join(row, ""))
		return
	}
	var lead, after string
	before := " "
	switch {
	case o.has("n"):
		after = "\n"
	case o.has(","):
		after = ","
	}
	if o.has("g") {
		if lead = "\n"; o.has("n") {
			before = ""
		}
	}
	if o.has("t") {
		before = "\t"
	}
	fmt.Fprint(o.out, lead, strings.Join(row, after+before), "\n")
}

// finish prints what had to wait for the last ad.
func (o *output) finish() {
	if o.form != nil {
		if o.printed == 0 && o.alwaysOpen {
			fmt.Fprint(o.out, o.form.opening)
		}
		if o.printed > 0 || o.alwaysOpen {
			fmt.Fprint(o.out, o.form.closing)
		}
	}
	if !o.has("h") {
		return
	}
	var headings []string
	if len(o.rows) > 0 && len(o.rows[0]) > len(o.fields) {
		headings = append(headings, " ID")
	}
	for _, f := range o.fields {
		headings = append(headings, f.label)
	}
	rows := slices.Insert(o.rows, 0, headings)
	align(rows)
	for _, row := range rows {
		o.printRow(row)
	}
}

// align pads the cells of each column to one width, on the left in the columns that are named.
func align(rows [][]string, right ...int) {
	for column := range rows[0] {
		width := 0
		for _, row := range rows {
			width = max(width, uniseg.StringWidth(row[column]))
		}
		for _, row := range rows {
			padding := strings.Repeat(" ", width-uniseg.StringWidth(row[column]))
			if slices.Contains(right, column) {
				row[column] = padding + row[column]
			} else {
				row[column] += padding
			}
		}
	}
}

// idCell writes a job's id with the dot in a fixed column.
func idCell(id string) string {
	cluster, proc, _ := strings.Cut(id, ".")
	return fmt.Sprintf("%4s.%-3s", cluster, proc)
}

// fitter returns a function that prints a line of a view, cut to the terminal's width unless -wide is given.
func (o *output) fitter() func(format string, args ...any) {
	width := o.columns
	if file, ok := o.stdout.(*os.File); ok && !o.wide {
		width, _, _ = term.GetSize(int(file.Fd())) // what is not a terminal has no width
	}
	return func(format string, args ...any) {
		line := text.Line(fmt.Sprintf(format, args...))
		if width > 0 {
			line = text.Cut(line, width)
		}
		fmt.Fprintln(o.out, line)
	}
}

// view reads an ad's attributes for a command's own view. What is undefined is empty, or 0.
type view struct{ classad.Env }

func (v view) text(name string) string {
	if value := v.Attr(name); !value.IsUndefined() {
		return plain(value)
	}
	return ""
}

func (v view) number(name string) int64 {
	n, _ := v.Attr(name).AsInt()
	return n
}
