package submitfile

import (
	"fmt"
	"path"
	"strings"
)

// splitEnvironment reads either of HTCondor's syntaxes: the new one is in double quotes, the
// old one has semicolons between its entries.
func splitEnvironment(text string) ([]string, error) {
	var entries []string
	if strings.HasPrefix(text, `"`) {
		var err error
		if entries, err = splitQuoted(text); err != nil {
			return nil, err
		}
	} else {
		for entry := range strings.SplitSeq(text, ";") {
			if entry = strings.TrimLeftFunc(entry, isBlank); entry != "" {
				entries = append(entries, entry)
			}
		}
	}
	for _, entry := range entries {
		if strings.IndexByte(entry, '=') < 1 {
			return nil, fmt.Errorf("%s is not of the form NAME=VALUE", quote(entry))
		}
	}
	return entries, checkLengths(entries)
}

// environmentCache keeps the last getenv list's result, which is nearly always the next job's too.
type environmentCache struct {
	list    string
	entries []string
}

// inherited returns the submitter's variables that a getenv list selects. Its names ignore
// case and may hold *. One that starts with ! excludes, and exclusions alone leave all the rest.
func (p *parser) inherited(list string) ([]string, error) {
	if list == p.lastEnv.list {
		return p.lastEnv.entries, nil
	}
	var include, exclude []string
	for _, word := range splitList(strings.ToLower(strings.ReplaceAll(unquote(list), ";", ","))) {
		pattern, excluded := strings.CutPrefix(word, "!")
		if !isName(strings.ReplaceAll(pattern, "*", "_")) {
			return nil, fmt.Errorf("%s is not true, false or a list of variables", quote(list))
		}
		if excluded {
			exclude = append(exclude, pattern)
		} else {
			include = append(include, pattern)
		}
	}
	if err := p.budget.spend(len(p.Environ) * (len(list) + stepCost)); err != nil {
		return nil, err
	}
	var entries []string
	for _, entry := range p.Environ {
		name, _, ok := strings.Cut(entry, "=")
		name = strings.ToLower(name)
		if ok && name != "" && (len(include) == 0 || matchesAny(include, name)) && !matchesAny(exclude, name) {
			entries = append(entries, entry)
		}
	}
	p.lastEnv = environmentCache{list, entries}
	return entries, nil
}

func matchesAny(patterns []string, name string) bool {
	for _, pattern := range patterns {
		if ok, _ := path.Match(pattern, name); ok {
			return true
		}
	}
	return false
}

// mergeEnvironments lists each variable once, with the last value given for it.
func mergeEnvironments(lists ...[]string) []string {
	var merged []string
	index := map[string]int{}
	for _, list := range lists {
		for _, entry := range list {
			name, _, _ := strings.Cut(entry, "=")
			if i, ok := index[name]; ok {
				merged[i] = entry
				continue
			}
			index[name] = len(merged)
			merged = append(merged, entry)
		}
	}
	return merged
}
