package submitfile

import (
	"fmt"
	"os"
	"path"
	"strings"
)

// entryKind is what "queue matching" looks for.
type entryKind int

const (
	anyEntry entryKind = iota
	onlyFiles
	onlyDirs
)

// diskCost is the work counted for asking the file system one question.
const diskCost = 16 * stepCost

func cutEntryKind(source string) (entryKind, string) {
	end := strings.IndexAny(source, " \t([")
	if end < 0 || source[end] == '[' && !slicePattern().MatchString(source[end:]) {
		return anyEntry, source
	}
	rest := strings.TrimSpace(source[end:])
	switch strings.ToLower(source[:end]) {
	case "files", "file":
		return onlyFiles, rest
	case "dirs", "dir":
		return onlyDirs, rest
	case "any":
		return anyEntry, rest
	}
	return anyEntry, source
}

// match lists what the patterns name, each once. As in HTCondor, a directory ends in a slash.
func (p *parser) match(patterns []string, kind entryKind) ([]string, error) {
	var matches []string
	seen := map[string]bool{}
	for _, pattern := range patterns {
		names, err := p.glob(pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if err := p.budget.spendOnFile(diskCost); err != nil {
				return nil, err
			}
			info, err := os.Stat(absolute(p.Dir, name))
			if err != nil {
				continue
			}
			if info.IsDir() && kind == onlyFiles || !info.IsDir() && (kind == onlyDirs || strings.HasSuffix(name, "/")) {
				continue
			}
			if info.IsDir() {
				name = strings.TrimSuffix(name, "/") + "/"
			}
			if !seen[name] {
				seen[name] = true
				matches = append(matches, name)
			}
		}
	}
	return matches, nil
}

// glob expands the wildcards of a pattern as a shell does; the caller checks that the names
// exist. Unlike filepath.Glob it skips hidden files and keeps the pattern's own spelling.
func (p *parser) glob(pattern string) ([]string, error) {
	names := []string{""}
	for part := range strings.SplitAfterSeq(pattern, "/") {
		wildcard := strings.ReplaceAll(strings.TrimSuffix(part, "/"), "[!", "[^")
		if !strings.ContainsAny(wildcard, `*?[\`) {
			for i := range names {
				names[i] += part
				if err := p.budget.spendOnFile(len(names[i])); err != nil {
					return nil, err
				}
			}
			continue
		}
		if _, err := path.Match(wildcard, ""); err != nil {
			return nil, fmt.Errorf("%s: %w", quote(pattern), err)
		}
		var next []string
		for _, dir := range names {
			entries, _ := os.ReadDir(absolute(p.Dir, dir)) // what cannot be listed matches nothing
			if err := p.budget.spendOnFile(diskCost * (1 + len(entries))); err != nil {
				return nil, err
			}
			for _, entry := range entries {
				name := entry.Name()
				if ok, _ := path.Match(wildcard, name); !ok || name[0] == '.' && wildcard[0] != '.' {
					continue
				}
				if strings.HasSuffix(part, "/") {
					name += "/"
				}
				next = append(next, dir+name)
			}
		}
		names = next
	}
	return names, nil
}
