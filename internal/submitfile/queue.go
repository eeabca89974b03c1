package submitfile

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/roost-sched/roost/internal/limits"
	"github.com/roost-sched/roost/internal/units"
)

// queueStatement is: queue [count] [variables in|from|matching source].
type queueStatement struct {
	line      int
	count     int
	variables []string
	verb      string // empty for a plain count
	source    string
	table     bool // only commas separate an item's values
}

var errTooManyJobs = fmt.Errorf("a submission may have at most %s", units.Count(limits.JobsPerSubmission, "job"))

func (p *parser) queue(text string, line int) error {
	if err := p.runAppended(); err != nil {
		return err
	}
	p.output.lastQueue, p.output.applied = line, p.lines.line
	q, err := p.parseQueue(text, line)
	if err != nil {
		return fmt.Errorf("queue: %w", err)
	}
	items := []item{{}}
	if q.verb != "" {
		if items, err = p.items(&q); err != nil {
			return fmt.Errorf("queue: %w", err)
		}
	}
	jobs := len(items) * q.count
	if p.output.jobs+jobs > limits.JobsPerSubmission {
		return errTooManyJobs
	}
	if jobs == 0 {
		p.warnOnce(fmt.Sprint("queue ", line), line, "this queue statement makes no job")
		return nil
	}

	if q.verb != "" && len(q.variables) == 0 {
		q.variables = []string{"Item"}
	}
	variables := make([]*macro, len(q.variables))
	for i, name := range q.variables {
		m, err := p.define(name)
		if err != nil {
			return err
		}
		// The variable lasts for this statement only.
		defer func(value string, line int) { m.value, m.line = value, line }(m.value, m.line)
		m.line, m.used = line, true
		variables[i] = m
	}
	defer func() { p.position.row, p.position.step = 0, 0 }()
	for _, it := range items {
		if err := p.queueItem(it, variables, &q); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) queueItem(it item, variables []*macro, q *queueStatement) error {
	if err := p.budget.spendOnFile(len(variables) * stepCost); err != nil {
		return err
	}
	rest := it.text
	for i, m := range variables {
		if m.value = rest; i < len(variables)-1 {
			m.value, rest = cutField(rest, q.table)
		}
		p.noteMentions(m.value)
		p.warnIfIgnored(m)
	}
	for step := 0; step < q.count; {
		p.position = position{process: p.output.jobs, step: step, row: it.index}
		p.reads = reads{}
		j, err := p.buildJob()
		if err != nil {
			return err
		}
		// A job that read neither its number nor a random one stands for all the rest.
		alike := q.count - step
		if p.reads.process {
			alike = 1
		}
		if err := p.output.add(j, alike); err != nil {
			return err
		}
		step += alike
	}
	return nil
}

// cutField splits an item's first value, which ends at a comma or, unless in a table, at blanks, from the others.
func cutField(text string, table bool) (field, rest string) {
	if table {
		field, rest, _ = strings.Cut(text, ",")
		return strings.TrimSpace(field), strings.TrimSpace(rest)
	}
	end := strings.IndexAny(text, ", \t")
	if end < 0 {
		return text, ""
	}
	rest = strings.TrimPrefix(strings.TrimLeft(text[end:], " \t"), ",")
	return text[:end], strings.TrimLeft(rest, " \t")
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func (p *parser) parseQueue(text string, line int) (queueStatement, error) {
	q := queueStatement{line: line, count: 1}
	p.reads = reads{}
	text, err := p.expand(text, line, 0)
	if err != nil {
		return q, err
	}
	if err := p.checkCluster(); err != nil {
		return q, err
	}

	var count string
	count, q.verb, q.source = cutVerb(text)
	if q.verb != "" {
		words := splitList(count)
		first := len(words)
		for first > 0 && isName(words[first-1]) && (isLetter(words[first-1][0]) || words[first-1][0] == '_') {
			first--
			count = count[:strings.LastIndex(count, words[first])]
		}
		count, q.variables = strings.TrimRight(count, ", \t"), words[first:]
	}
	if count = strings.TrimSpace(count); count == "" {
		return q, nil
	}
	if x, ok := parseDecimal(count); ok && x > limits.JobsPerSubmission {
		return q, errTooManyJobs
	}
	v, err := p.number(count)
	if x, _ := v.AsReal(); err != nil {
		return q, err
	} else if x > limits.JobsPerSubmission {
		return q, errTooManyJobs
	}
	n, err := wholeNumber(count, v, 0, limits.JobsPerSubmission)
	q.count = int(n)
	return q, err
}

// cutVerb splits text around its first word that is in, from or matching.
func cutVerb(text string) (before, verb, after string) {
	for i := 0; i < len(text); i++ {
		n := nameLength(text[i:])
		switch word := strings.ToLower(text[i : i+n]); word {
		case "in", "from", "matching":
			return text[:i], word, strings.TrimSpace(text[i+n:])
		}
		i += n
	}
	return text, "", ""
}
