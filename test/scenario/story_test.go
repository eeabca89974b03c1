package scenario

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

const policyDir = "../../deploy/policies"

// step is a line of a story, with the indented lines under it.
type step struct {
	line  int
	words []string
	block string
}

var word = regexp.MustCompile(`"[^"]*"|\S+`)

func parse(text string) (steps []step) {
	for i, line := range strings.Split(text, "\n") {
		switch {
		case line == "" || line[0] == '#':
		case line[0] == ' ' && len(steps) > 0:
			steps[len(steps)-1].block += strings.TrimPrefix(line, "  ") + "\n"
		default:
			words := word.FindAllString(line, -1)
			for j := range words {
				words[j] = strings.Trim(words[j], `"`)
			}
			steps = append(steps, step{line: i + 1, words: words})
		}
	}
	return steps
}

// failure ends a story. It travels as a panic, so that a panic of the planner gets a line too.
type failure string

func failf(format string, args ...any) { panic(failure(fmt.Sprintf(format, args...))) }

func check(err error) {
	if err != nil {
		failf("%v", err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// play runs a story. An error begins with the line's number. A lenient story may leave refusals
// unmentioned, and ends by draining the queue.
func play(text string, lenient bool) (err error) {
	line := 0
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("%d: %s", line, r)
		default:
			err = fmt.Errorf("%d: panic: %v\n%s", line, r, debug.Stack())
		}
	}()
	w := newWorld()
	expectations := 0
	for _, s := range parse(text) {
		if w.refusal != nil && s.words[0] != "refused" && !lenient {
			break
		}
		line = s.line
		if expect := expecters[s.words[0]]; expect != nil {
			expect(w, s.words[1:])
			expectations++
		} else {
			w.act(s)
		}
	}
	w.checkReplica()
	switch {
	case lenient:
		w.drain()
	case w.refusal != nil:
		failf("refused: %v", w.refusal)
	case expectations == 0:
		return errors.New("1: the story expects nothing")
	}
	return nil
}

func stories(t *testing.T) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, path := range must(filepath.Glob("testdata/*.story")) {
		texts[path] = string(must(os.ReadFile(path)))
	}
	if len(texts) == 0 {
		t.Fatal("there are no stories")
	}
	return texts
}

func TestStories(t *testing.T) {
	for path, text := range stories(t) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".story"), func(t *testing.T) {
			t.Parallel()
			if err := play(text, false); err != nil {
				t.Errorf("%s:%v", path, err)
			}
		})
	}
}

func TestEveryShippedPolicyHasAStory(t *testing.T) {
	texts := stories(t)
	for _, file := range must(os.ReadDir(policyDir)) {
		path := "testdata/cookbook-" + strings.TrimSuffix(file.Name(), ".yaml") + ".story"
		if !slices.Contains(strings.Split(texts[path], "\n"), "policy "+file.Name()) {
			t.Errorf("%s does not load %s", path, file.Name())
		}
	}
}
