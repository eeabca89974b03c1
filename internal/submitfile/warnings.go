package submitfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/roost-sched/roost/internal/suggest"
)

// maxWarnings keeps a generated file from flooding the terminal.
const maxWarnings = 100

type warning struct {
	line int
	text string
}

type warnings struct {
	list []warning
	// topics are those already looked into.
	topics map[string]bool
	// mentioned are the keys that some reference names. It covers references that are never
	// expanded, such as those in ignored keywords.
	mentioned map[string]bool
}

func newWarnings() warnings {
	return warnings{topics: map[string]bool{}, mentioned: map[string]bool{}}
}

func (p *parser) warnOnce(topic string, line int, text string) {
	if w := &p.warnings; !w.topics[topic] {
		w.topics[topic] = true
		w.list = append(w.list, warning{line, text})
	}
}

// shown is a macro's name as users write it.
func (m *macro) shown() string {
	if m.isAttribute() {
		return "+" + m.name[len(attributePrefix):]
	}
	return m.name
}

func (p *parser) warnIfIgnored(m *macro) {
	k := ignoredByKey[m.key]
	if k == nil || m.value == "" || k.alreadySo == "*" || p.warnings.topics[m.key] ||
		slices.Contains(strings.Fields(k.alreadySo), strings.ToLower(m.value)) {
		return
	}
	text := m.shown() + " is ignored by this version of Roost"
	if k.consequence != "" {
		text += ": " + k.consequence
	}
	p.warnOnce(m.key, m.line, text)
}

// warnIfMisspelt looks into a reference to an undefined macro. Most are optional settings and
// deserve no warning, but a slip in $(Process) has every job write to the same file.
func (p *parser) warnIfMisspelt(name string, line int) {
	topic := "$" + name
	if p.warnings.topics[topic] || len(p.warnings.topics) > 10*maxWarnings {
		return
	}
	if meant, ok := suggest.Closest(strings.ToLower(name), []string{"cluster", "clusterid", "process", "procid"}); ok {
		p.warnOnce(topic, line, fmt.Sprintf("$(%s) is not defined and expands to nothing; did you mean $(%s)?", name, meant))
	}
	p.warnings.topics[topic] = true
}

// noteMentions records the names that the references in text begin with.
func (p *parser) noteMentions(text string) {
	for {
		_, after, found := strings.Cut(text, "$")
		if !found {
			return
		}
		text = after
		if inside, ok := strings.CutPrefix(text[nameLength(text):], "("); ok {
			p.warnings.mentioned[strings.ToLower(inside[:nameLength(inside)])] = true
		}
	}
}

// report adds the warnings that only the whole file can tell, and formats all.
func (p *parser) report() []string {
	var idle []*macro
	for _, m := range p.macros {
		if m.line > p.output.applied || !m.used && m.value != "" && !p.warnings.mentioned[m.key] && ignoredByKey[m.key] == nil {
			idle = append(idle, m)
		}
	}
	slices.SortFunc(idle, func(a, b *macro) int { return cmp.Or(a.line-b.line, strings.Compare(a.key, b.key)) })
	list := p.warnings.list
	total := len(list) + len(idle)
	for _, m := range idle[:min(len(idle), maxWarnings)] {
		list = append(list, warning{m.line, p.whyIdle(m)})
	}
	slices.SortStableFunc(list, func(a, b warning) int { return a.line - b.line })

	var texts []string
	for _, w := range list[:min(len(list), maxWarnings)] {
		texts = append(texts, p.place(w.line)+": "+w.text)
	}
	if total > len(texts) {
		texts = append(texts, fmt.Sprintf("%s: %d more warnings are not shown", p.place(wholeFile), total-len(texts)))
	}
	return texts
}

func (p *parser) whyIdle(m *macro) string {
	if m.line > p.output.applied {
		return m.shown() + " is set after the last queue statement, so it applies to no job"
	}
	if s, ok := spellingByKey[m.key]; ok {
		if winner := p.setting(s.keyword); winner != m {
			return m.name + " is overridden by " + winner.shown()
		}
		return m.name + " applies to no job"
	}
	text := m.name + " is not a keyword that Roost knows, and is never used as a macro"
	if meant, ok := suggest.Closest(m.key, keywordNames); ok {
		text += "; did you mean " + meant + "?"
	}
	return text
}
